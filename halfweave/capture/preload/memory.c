/* Keep track of the program's buffers, sub-buffers, images and samplers. */
#include "preload.h"

/* What one of the program's handles stands for. */
typedef struct {
    Range range;
    atomic_int references;
} View;

static atomic_uint_fast64_t last_id;

Range whole_of(cl_mem handle)
{
    View *view = find_object(handle, VIEW);
    return view ? view->range : (Range){0};
}

Range range_of(cl_mem handle, size_t offset, size_t size)
{
    Range whole = whole_of(handle);
    if (!whole.memory || whole.memory->region[0] || !size || offset > whole.size || size > whole.size - offset)
        return (Range){0};
    return (Range){whole.memory, whole.start + offset, size};
}

void note_queue(Memory *memory, cl_command_queue queue)
{
    for (size_t at = 0; at < MOST_QUEUES; at++) {
        cl_command_queue known = memory->queues[at];
        if (!known && atomic_compare_exchange_strong(&memory->queues[at], &known, queue)) {
            CALL(clRetainCommandQueue, queue);
            return;
        }
        if (known == queue)
            return;
    }
    /* Once a queue is empty, it need not be remembered. */
    CALL(clRetainCommandQueue, queue);
    cl_command_queue forgotten = atomic_exchange(&memory->queues[MOST_QUEUES - 1], queue);
    wait_for((Wait){.queue = forgotten});
    CALL(clReleaseCommandQueue, forgotten);
}

Range to_read(Range range, Wait wait)
{
    if (range.memory) {
        note_queue(range.memory, wait.queue);
        end_look(range.memory, wait, false);
        clear_if_fresh(range.memory, wait);
        range.memory->is_fresh = false;
    }
    return range;
}

Range to_overwrite(Range range, Wait wait)
{
    if (range.memory && range.size == range.memory->size)
        range.memory->is_fresh = false;
    return to_read(range, wait);
}

static void add_view(cl_mem handle, Range range)
{
    View *view = zeroed(sizeof *view);
    view->range = range;
    view->references = 1;
    range.memory->views++;
    free(replace_object(handle, SAMPLER, NULL)); /* one that had this address */
    replace_object(handle, VIEW, view);
}

static void add_memory(cl_mem handle, cl_flags flags, size_t size, const size_t region[3], cl_image_format format,
                       cl_uint axes)
{
    Memory *memory = zeroed(sizeof *memory);
    memory->handle = handle;
    memory->id = ++last_id;
    memory->size = size;
    memcpy(memory->region, region, sizeof memory->region);
    memory->is_host_memory = flags & CL_MEM_USE_HOST_PTR;
    memory->is_fresh = !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR));
    memory->is_stale = true;
    memory->handed_over = NO_DATA;
    add_view(handle, (Range){memory, 0, size});
    RECORD(NEW_MEMORY, memory->id, size, memory->is_host_memory, axes, format.order, format.type, region[0], region[1],
           region[2]);
}

static cl_mem added_buffer(cl_mem handle, cl_flags flags, size_t size)
{
    if (handle && settings.folder)
        add_memory(handle, flags, size, (size_t[3]){0}, (cl_image_format){0}, 0);
    return handle;
}

/* Arrays of images, and images that share a buffer's memory, stay unknown. */
static cl_mem added_image(cl_mem handle, cl_flags flags, cl_mem buffer)
{
    if (!handle || !settings.folder)
        return handle;
    Range shared = whole_of(buffer);
    if (shared.memory) {
        if (shared.memory->shadows)
            stop("it makes an image from a buffer that the variant has in another format");
        shared.memory->has_image_view = true;
        shared.memory->is_fresh = false; /* it may be filled through the image */
    }
    cl_uint type = 0;
    CALL(clGetMemObjectInfo, handle, CL_MEM_TYPE, sizeof type, &type, NULL);
    cl_uint axes = type == CL_MEM_OBJECT_IMAGE1D ? 1 : type == CL_MEM_OBJECT_IMAGE2D ? 2 : 3;
    if (buffer || (axes == 3 && type != CL_MEM_OBJECT_IMAGE3D))
        return handle;

    cl_image_format format = {0};
    size_t size = 0, region[3] = {1, 1, 1};
    CALL(clGetImageInfo, handle, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    CALL(clGetImageInfo, handle, CL_IMAGE_ELEMENT_SIZE, sizeof size, &size, NULL);
    for (cl_uint axis = 0; axis < axes; axis++) {
        CALL(clGetImageInfo, handle, CL_IMAGE_WIDTH + axis, sizeof *region, &region[axis], NULL);
        size *= region[axis];
    }
    add_memory(handle, flags, size, region, format, axes);
    return handle;
}

/* This library reads and writes memory that the program has promised to leave alone. */
static cl_flags accessible(cl_flags flags)
{
    cl_flags promises = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
    return settings.folder ? flags & ~promises : flags;
}

cl_mem clCreateBuffer(cl_context context, cl_flags flags, size_t size, void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    return added_buffer(CALL(clCreateBuffer, context, accessible(flags), size, data, status), flags, size);
}

cl_mem clCreateBufferWithProperties(cl_context context, const uint64_t *properties, cl_flags flags, size_t size,
                                    void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_mem handle = CALL(clCreateBufferWithProperties, context, properties, accessible(flags), size, data, status);
    /* A property may share it with another API. */
    return properties && properties[0] ? handle : added_buffer(handle, flags, size);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_flags flags, cl_uint type, const void *info, cl_int *status)
{
    if (!buffer)
        return refused(status, CL_INVALID_MEM_OBJECT);
    cl_mem handle = CALL(clCreateSubBuffer, buffer, flags, type, info, status);
    const cl_buffer_region *region = info;
    Range range = handle ? range_of(buffer, region->origin, region->size) : (Range){0};
    if (range.memory) {
        if (!range.memory->has_sub_buffers)
            CALL(clRetainMemObject, buffer);
        range.memory->has_sub_buffers = true;
        add_view(handle, range);
    }
    return handle;
}

cl_mem clCreateImage2D(cl_context context, cl_flags flags, const cl_image_format *format, size_t width, size_t height,
                       size_t row_pitch, void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_mem handle = CALL(clCreateImage2D, context, accessible(flags), format, width, height, row_pitch, data, status);
    return added_image(handle, flags, NULL);
}

cl_mem clCreateImage3D(cl_context context, cl_flags flags, const cl_image_format *format, size_t width, size_t height,
                       size_t depth, size_t row_pitch, size_t slice_pitch, void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_mem handle = CALL(clCreateImage3D, context, accessible(flags), format, width, height, depth, row_pitch,
                         slice_pitch, data, status);
    return added_image(handle, flags, NULL);
}

cl_mem clCreateImage(cl_context context, cl_flags flags, const cl_image_format *format, const cl_image_desc *shape,
                     void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_mem handle = CALL(clCreateImage, context, accessible(flags), format, shape, data, status);
    return added_image(handle, flags, handle ? shape->buffer : NULL);
}

cl_mem clCreateImageWithProperties(cl_context context, const uint64_t *properties, cl_flags flags,
                                   const cl_image_format *format, const cl_image_desc *shape, void *data, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_mem handle = CALL(clCreateImageWithProperties, context, properties, accessible(flags), format, shape, data, status);
    return properties && properties[0] ? handle : added_image(handle, flags, handle ? shape->buffer : NULL);
}

cl_int clRetainMemObject(cl_mem handle)
{
    if (!handle)
        return CL_INVALID_MEM_OBJECT;
    View *view = find_object(handle, VIEW);
    if (view)
        view->references++;
    return CALL(clRetainMemObject, handle);
}

static void forget(Memory *memory)
{
    stop_watching(memory);
    release_shadows(memory);
    RECORD(RELEASE, memory->id);
    for (size_t at = 0; at < MOST_QUEUES && memory->queues[at]; at++) {
        cl_command_queue queue = memory->queues[at];
        CALL(clReleaseCommandQueue, queue);
    }
    if (memory->has_sub_buffers)
        CALL(clReleaseMemObject, memory->handle);
    free(memory);
}

cl_int clReleaseMemObject(cl_mem handle)
{
    if (!handle)
        return CL_INVALID_MEM_OBJECT;
    View *view = find_object(handle, VIEW);
    if (view && !--view->references) {
        replace_object(handle, VIEW, NULL);
        if (!--view->range.memory->views)
            forget(view->range.memory);
        free(view);
    }
    return CALL(clReleaseMemObject, handle);
}

/* Its object is whether coordinates are normalised, the addressing mode and the filter. */
static cl_sampler added_sampler(cl_sampler handle)
{
    if (!handle || !settings.folder)
        return handle;
    cl_uint *modes = zeroed(3 * sizeof *modes);
    for (cl_uint at = 0; at < 3; at++)
        CALL(clGetSamplerInfo, handle, CL_SAMPLER_NORMALIZED_COORDS + at, sizeof *modes, &modes[at], NULL);
    free(replace_object(handle, SAMPLER, modes));
    return handle;
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_uint addressing, cl_uint filter, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    return added_sampler(CALL(clCreateSampler, context, normalized, addressing, filter, status));
}

cl_sampler clCreateSamplerWithProperties(cl_context context, const uint64_t *properties, cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    return added_sampler(CALL(clCreateSamplerWithProperties, context, properties, status));
}
