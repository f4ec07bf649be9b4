/* Reads, writes and copies of rectangles in buffers. They are recorded row by row. */
#include "preload.h"

typedef struct {
    size_t start, row_pitch, slice_pitch;
    const size_t *region;
} Rectangle;

static Rectangle rectangle_of(const size_t *origin, const size_t *region, size_t row_pitch, size_t slice_pitch)
{
    row_pitch = row_pitch ? row_pitch : region[0];
    slice_pitch = slice_pitch ? slice_pitch : region[1] * row_pitch;
    return (Rectangle){origin[2] * slice_pitch + origin[1] * row_pitch + origin[0], row_pitch, slice_pitch, region};
}

static size_t rows_in(Rectangle rectangle)
{
    return rectangle.region[1] * rectangle.region[2];
}

static size_t start_of_row(Rectangle rectangle, size_t row)
{
    size_t rows = rectangle.region[1];
    return rectangle.start + row / rows * rectangle.slice_pitch + row % rows * rectangle.row_pitch;
}

static Range row_of(cl_mem buffer, Rectangle rectangle, size_t row)
{
    return range_of(buffer, start_of_row(rectangle, row), rectangle.region[0]);
}

/* From its first byte to its last. */
static Range span_of(cl_mem buffer, Rectangle rectangle)
{
    if (!rows_in(rectangle))
        return (Range){0};
    size_t end = start_of_row(rectangle, rows_in(rectangle) - 1) + rectangle.region[0];
    return range_of(buffer, rectangle.start, end - rectangle.start);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                               size_t host_row_pitch, size_t host_slice_pitch, void *data, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    if (!queue || !origin || !host_origin || !region)
        return queue ? CL_INVALID_VALUE : CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Rectangle device = rectangle_of(origin, region, row_pitch, slice_pitch);
    Rectangle host = rectangle_of(host_origin, region, host_row_pitch, host_slice_pitch);
    Range span = to_read(span_of(buffer, device), wait);
    bool is_recorded = records_read(span, wait);
    update_from_shadows(span, wait);
    cl_int status = CALL(clEnqueueReadBufferRect, queue, buffer, blocks || is_recorded, origin, host_origin, region,
                         row_pitch, slice_pitch, host_row_pitch, host_slice_pitch, data, count, events, event);
    for (size_t row = 0; is_recorded && status == CL_SUCCESS && row < rows_in(device); row++)
        record_read(row_of(buffer, device, row), (char *)data + start_of_row(host, row));
    if (blocks)
        after_waiting();
    return status;
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                                const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void *data, cl_uint count,
                                const cl_event *events, cl_event *event)
{
    if (!queue || !origin || !host_origin || !region)
        return queue ? CL_INVALID_VALUE : CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Rectangle device = rectangle_of(origin, region, row_pitch, slice_pitch);
    Rectangle host = rectangle_of(host_origin, region, host_row_pitch, host_slice_pitch);
    Range span = to_read(span_of(buffer, device), wait);
    bool is_recorded = records_write(span, wait) && wait_for(wait);
    update_from_shadows(span, wait);
    cl_int status = CALL(clEnqueueWriteBufferRect, queue, buffer, blocks, origin, host_origin, region, row_pitch,
                         slice_pitch, host_row_pitch, host_slice_pitch, data, count, events, event);
    update_shadows(span, wait);
    for (size_t row = 0; is_recorded && status == CL_SUCCESS && row < rows_in(device); row++)
        record_write(row_of(buffer, device, row), (const char *)data + start_of_row(host, row), NO_DATA);
    if (blocks)
        after_waiting();
    return status;
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *region, size_t from_row_pitch,
                               size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    if (!queue || !from_origin || !to_origin || !region)
        return queue ? CL_INVALID_VALUE : CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Rectangle source = rectangle_of(from_origin, region, from_row_pitch, from_slice_pitch);
    Rectangle target = rectangle_of(to_origin, region, to_row_pitch, to_slice_pitch);
    Range source_span = to_read(span_of(from, source), wait), target_span = to_read(span_of(to, target), wait);
    bool is_recorded = records_copy(source_span, target_span, wait);
    update_from_shadows(source_span, wait);
    update_from_shadows(target_span, wait);
    cl_int status = CALL(clEnqueueCopyBufferRect, queue, from, to, from_origin, to_origin, region, from_row_pitch,
                         from_slice_pitch, to_row_pitch, to_slice_pitch, count, events, event);
    update_shadows(target_span, wait);
    for (size_t row = 0; is_recorded && status == CL_SUCCESS && row < rows_in(source); row++)
        record_copy(row_of(from, source, row), row_of(to, target, row));
    return status;
}
