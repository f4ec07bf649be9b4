/* Reads, writes, copies, fills and maps of buffers. */
#include "preload.h"

typedef struct Mapping {
    struct Mapping *next;
    void *pointer;
    Range range;
    bool is_writable;
    Word before; /* where the trace has what it held when it was mapped */
} Mapping;

static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *data,
                           cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Range range = to_read(range_of(buffer, offset, size), wait);
    bool is_recorded = records_read(range, wait);
    cl_int status = CL_SUCCESS;
    if (!read_shadow(range, data, wait, event)) {
        update_from_shadows(range, wait);
        status = CALL(clEnqueueReadBuffer, queue, buffer, blocks || is_recorded, offset, size, data, count, events, event);
    }
    if (is_recorded && status == CL_SUCCESS)
        record_read(range, data);
    if (blocks)
        after_waiting();
    return status;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void *data, cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Range range = to_overwrite(range_of(buffer, offset, size), wait);
    bool is_recorded = records_write(range, wait) && wait_for(wait);
    cl_int status = CL_SUCCESS;
    if (!write_shadow(range, data, wait, event)) {
        update_from_shadows(range, wait);
        status = CALL(clEnqueueWriteBuffer, queue, buffer, blocks, offset, size, data, count, events, event);
        update_shadows(range, wait);
    }
    if (is_recorded && status == CL_SUCCESS)
        record_write(range, data, NO_DATA);
    if (blocks)
        after_waiting();
    return status;
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Range source = to_read(range_of(from, from_offset, size), wait);
    Range target = to_read(range_of(to, to_offset, size), wait);
    bool is_recorded = records_copy(source, target, wait);
    cl_int status = CL_SUCCESS;
    if (!copy_shadow(source, target, wait, event)) {
        update_from_shadows(source, wait);
        update_from_shadows(target, wait);
        status = CALL(clEnqueueCopyBuffer, queue, from, to, from_offset, to_offset, size, count, events, event);
        update_shadows(target, wait);
    }
    if (is_recorded && status == CL_SUCCESS)
        record_copy(source, target);
    return status;
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint count, const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Range range = to_overwrite(range_of(buffer, offset, size), wait);
    if (fill_shadow(range, pattern, pattern_size, wait, event))
        return CL_SUCCESS;
    bool is_recorded = records_write(range, wait);
    update_from_shadows(range, wait);
    cl_int status = CALL(clEnqueueFillBuffer, queue, buffer, pattern, pattern_size, offset, size, count, events, event);
    update_shadows(range, wait);
    if (is_recorded && status == CL_SUCCESS)
        RECORD(FILL, range.memory->id, range.start, range.size, store(pattern, pattern_size), pattern_size);
    return status;
}

static void add_mapping(Range range, void *pointer, bool is_writable, Word before)
{
    Mapping *mapping = zeroed(sizeof *mapping);
    pthread_mutex_lock(&mappings_lock);
    *mapping = (Mapping){range.memory->mappings, pointer, range, is_writable, before};
    range.memory->mappings = mapping;
    pthread_mutex_unlock(&mappings_lock);
}

static Mapping *take_mapping(Memory *memory, void *pointer)
{
    pthread_mutex_lock(&mappings_lock);
    Mapping *list = memory->mappings, **link = &list;
    while (*link && (*link)->pointer != pointer)
        link = &(*link)->next;
    Mapping *mapping = *link;
    if (mapping)
        *link = mapping->next;
    memory->mappings = list;
    pthread_mutex_unlock(&mappings_lock);
    return mapping;
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event *events, cl_event *event, cl_int *status)
{
    if (!queue)
        return refused(status, CL_INVALID_COMMAND_QUEUE);
    Wait wait = wait_of(queue, count, events);
    Range range = to_read(range_of(buffer, offset, size), wait);
    /* With no flag, drivers allow both. */
    bool reads = flags & CL_MAP_READ || !flags, writes = flags != CL_MAP_READ;
    bool shows_results = !(flags & CL_MAP_WRITE_INVALIDATE_REGION) && records_read(range, wait);
    update_from_shadows(range, wait);
    void *pointer = CALL(clEnqueueMapBuffer, queue, buffer, blocks || shows_results, flags, offset, size, count, events,
                         event, status);
    if (pointer && shows_results && reads)
        record_read(range, pointer);
    if (pointer && range.memory) {
        bool needs_before = writes && shows_results && settings.record == RECORD_ALL;
        add_mapping(range, pointer, writes, needs_before ? store(pointer, size) : NO_DATA);
    }
    if (blocks)
        after_waiting();
    return pointer;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void *pointer, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Memory *memory = to_read(whole_of(handle), wait).memory;
    Mapping *mapping = memory ? take_mapping(memory, pointer) : NULL;
    Range written = mapping && mapping->is_writable ? mapping->range : (Range){0};
    if (records_write(written, wait) && wait_for(wait))
        record_write(written, pointer, mapping->before);
    update_from_shadows(written, wait); /* a kernel may have had it while it was mapped */
    cl_int status = CALL(clEnqueueUnmapMemObject, queue, handle, pointer, count, events, event);
    update_shadows(written, wait);
    free(mapping);
    return status;
}
