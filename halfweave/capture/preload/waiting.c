/* Wait for the device where the program would not have, without waiting for ever on one of its user events. */
#include "preload.h"

#include <unistd.h>

enum { POLL_MICROSECONDS = 1000, MOST_POLLS = 5000 };

/* Of the user events that have no status yet: all, and those that a command waits for. */
static atomic_int unset_events, awaited_events;
static char is_new, is_awaited; /* their addresses are the objects of those events */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cl_event clCreateUserEvent(cl_context context, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_event event = CALL(clCreateUserEvent, context, status);
    if (event && !replace_object(event, UNSET_EVENT, &is_new))
        unset_events++;
    return event;
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status)
{
    if (!event)
        return CL_INVALID_EVENT;
    pthread_mutex_lock(&lock);
    void *state = replace_object(event, UNSET_EVENT, NULL);
    unset_events -= state != NULL;
    awaited_events -= state == &is_awaited;
    pthread_mutex_unlock(&lock);
    return CALL(clSetUserEventStatus, event, execution_status);
}

Wait wait_of(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    for (cl_uint at = 0; unset_events && events && at < count; at++) {
        pthread_mutex_lock(&lock);
        if (find_object(events[at], UNSET_EVENT) == &is_new) {
            replace_object(events[at], UNSET_EVENT, &is_awaited);
            awaited_events++;
        }
        pthread_mutex_unlock(&lock);
    }
    return (Wait){queue, count, events};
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
        ends = state <= CL_COMPLETE || !awaited_events;
        if (!ends)
            usleep(POLL_MICROSECONDS);
    }
    CALL(clReleaseEvent, marker);
    return ends;
}

bool can_block(Wait wait)
{
    return !awaited_events || ((!wait.count || marker_ends(wait)) && marker_ends((Wait){.queue = wait.queue}));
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

/* Commands that only matter here for what they wait for. */

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *events, cl_event *event)
{
    wait_of(queue, count, events);
    return queue ? CALL(clEnqueueMarkerWithWaitList, queue, count, events, event) : CL_INVALID_COMMAND_QUEUE;
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *events, cl_event *event)
{
    wait_of(queue, count, events);
    return queue ? CALL(clEnqueueBarrierWithWaitList, queue, count, events, event) : CL_INVALID_COMMAND_QUEUE;
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    wait_of(queue, count, events);
    return queue ? CALL(clEnqueueWaitForEvents, queue, count, events) : CL_INVALID_COMMAND_QUEUE;
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint buffer_count, const cl_mem *buffers, cl_flags flags,
                                  cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    wait_of(queue, count, events);
    return CALL(clEnqueueMigrateMemObjects, queue, buffer_count, buffers, flags, count, events, event);
}

/* The program's own waits. */

cl_int clFinish(cl_command_queue queue)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    cl_int status = CALL(clFinish, queue);
    after_waiting();
    wait_for_callbacks();
    return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    if (!count || !events)
        return CL_INVALID_VALUE;
    if (!events[0])
        return CL_INVALID_EVENT;
    cl_int status = DRIVER(clWaitForEvents, events[0])(count, events);
    after_waiting();
    wait_for_callbacks();
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_uint name, size_t size, void *value, size_t *written)
{
    if (!event)
        return CL_INVALID_EVENT;
    cl_int status = CALL(clGetEventInfo, event, name, size, value, written);
    if (status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && value && *(cl_int *)value == CL_COMPLETE)
        after_waiting();
    return status;
}
