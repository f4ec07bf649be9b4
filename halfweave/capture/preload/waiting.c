/* Wait for the device where the program would not have, without waiting for ever on one of its user events. */
#include "preload.h"

#include <unistd.h>

enum { POLL_MICROSECONDS = 1000, MOST_POLLS = 5000 };

static atomic_int open_user_events;

cl_event clCreateUserEvent(cl_context context, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_event event = CALL(clCreateUserEvent, context, status);
    if (event)
        open_user_events++;
    return event;
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status)
{
    if (!event)
        return CL_INVALID_EVENT;
    cl_int status = CALL(clSetUserEventStatus, event, execution_status);
    if (status == CL_SUCCESS)
        open_user_events--;
    return status;
}

/* Another thread may yet set the user event, so this gives it some seconds. */
static bool marker_ends(Wait wait)
{
    cl_event marker;
    if (CALL(clEnqueueMarkerWithWaitList, wait.queue, wait.count, wait.events, &marker) != CL_SUCCESS)
        return true; /* the program's own command is refused too */
    CALL(clFlush, wait.queue);
    bool ends = false;
    for (int polls = 0; !ends && polls < MOST_POLLS; polls++) {
        cl_int state = CL_COMPLETE;
        CALL(clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        ends = state <= CL_COMPLETE || !open_user_events;
        if (!ends)
            usleep(POLL_MICROSECONDS);
    }
    CALL(clReleaseEvent, marker);
    return ends;
}

bool can_block(Wait wait)
{
    return !open_user_events || ((!wait.count || marker_ends(wait)) && marker_ends((Wait){.queue = wait.queue}));
}

bool wait_for(Wait wait)
{
    if (!can_block(wait))
        return false;
    if (wait.count && wait.events && wait.events[0])
        DRIVER(clWaitForEvents, wait.events[0])(wait.count, wait.events);
    CALL(clFinish, wait.queue);
    return true;
}

bool wait_for_memory(Memory *memory)
{
    for (size_t at = 0; at < MOST_QUEUES && memory->queues[at]; at++)
        if (!wait_for((Wait){.queue = memory->queues[at]}))
            return false;
    return true;
}

/* Where the device shares the host's memory, programs look at their own arrays after these two. */

cl_int clFinish(cl_command_queue queue)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    cl_int status = CALL(clFinish, queue);
    show_host_memory();
    return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    if (!count || !events)
        return CL_INVALID_VALUE;
    if (!events[0])
        return CL_INVALID_EVENT;
    cl_int status = DRIVER(clWaitForEvents, events[0])(count, events);
    show_host_memory();
    return status;
}
