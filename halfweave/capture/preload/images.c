/* Commands on images, and native kernels. A trace has only what they read and what they leave behind, as a whole. */
#include "preload.h"

static Range as_source(cl_mem handle, Wait wait)
{
    Range range = to_read(whole_of(handle), wait);
    hand_over(range.memory, wait, false);
    update_from_shadows(range, wait);
    return range;
}

static Range as_target(cl_mem handle, Wait wait)
{
    Range range = to_read(whole_of(handle), wait);
    hand_over(range.memory, wait, true);
    update_from_shadows(range, wait);
    return range;
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                          const size_t *region, size_t row_pitch, size_t slice_pitch, void *data, cl_uint count,
                          const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    record_whole_read(to_read(whole_of(image), wait).memory, wait);
    cl_int status =
        CALL(clEnqueueReadImage, queue, image, blocks, origin, region, row_pitch, slice_pitch, data, count, events, event);
    if (blocks)
        after_waiting();
    return status;
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                           const size_t *region, size_t row_pitch, size_t slice_pitch, const void *data, cl_uint count,
                           const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    as_target(image, wait_of(queue, count, events));
    return CALL(clEnqueueWriteImage, queue, image, blocks, origin, region, row_pitch, slice_pitch, data, count, events,
                event);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *region, cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    as_target(image, wait_of(queue, count, events));
    return CALL(clEnqueueFillImage, queue, image, colour, origin, region, count, events, event);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_flags flags, const size_t *origin,
                        const size_t *region, size_t *row_pitch, size_t *slice_pitch, cl_uint count,
                        const cl_event *events, cl_event *event, cl_int *status)
{
    if (!queue)
        return refused(status, CL_INVALID_COMMAND_QUEUE);
    Wait wait = wait_of(queue, count, events);
    if (flags & CL_MAP_READ)
        record_whole_read(to_read(whole_of(image), wait).memory, wait);
    if (flags != CL_MAP_READ)
        as_target(image, wait);
    void *pointer = CALL(clEnqueueMapImage, queue, image, blocks, flags, origin, region, row_pitch, slice_pitch, count,
                         events, event, status);
    if (blocks)
        after_waiting();
    return pointer;
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *region, cl_uint count, const cl_event *events,
                          cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    as_source(from, wait);
    as_target(to, wait);
    return CALL(clEnqueueCopyImage, queue, from, to, from_origin, to_origin, region, count, events, event);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                                  const size_t *region, size_t offset, cl_uint count, const cl_event *events,
                                  cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    record_whole_read(to_read(whole_of(image), wait).memory, wait); /* the buffer may be on the way to the host */
    Range target = as_target(buffer, wait);
    cl_int status = CALL(clEnqueueCopyImageToBuffer, queue, image, buffer, origin, region, offset, count, events, event);
    update_shadows(target, wait);
    return status;
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                  const size_t *origin, const size_t *region, cl_uint count, const cl_event *events,
                                  cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    as_source(buffer, wait);
    as_target(image, wait);
    return CALL(clEnqueueCopyBufferToImage, queue, buffer, image, offset, origin, region, count, events, event);
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void (*function)(void *), void *arguments, size_t size,
                             cl_uint buffer_count, const cl_mem *buffers, const void **places, cl_uint count,
                             const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    for (cl_uint at = 0; buffers && at < buffer_count; at++)
        as_target(buffers[at], wait);
    cl_int status =
        CALL(clEnqueueNativeKernel, queue, function, arguments, size, buffer_count, buffers, places, count, events, event);
    for (cl_uint at = 0; buffers && at < buffer_count; at++)
        update_shadows(whole_of(buffers[at]), wait);
    return status;
}
