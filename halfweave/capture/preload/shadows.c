/* Keep buffers in a variant's formats.

   A buffer's type is not known until a kernel gets it. So the program's own buffer stays as it is, and a launch that
   needs a range of it in another format gets a shadow: a second buffer with the converted elements. From then on the
   shadow holds that range's values. Shadows never overlap. A kernel that needs the range in any other format has it
   converted back first. */
#include "preload.h"

enum { CHUNK_BYTES = 1 << 20 };

typedef struct Shadow {
    struct Shadow *next;
    struct Shadow *next_on_host; /* among those whose ranges the host can look at without telling OpenCL */
    Range range;                 /* whole elements */
    const Conversion *conversion;
    cl_mem buffer;
} Shadow;

/* Some of a shadow's elements. */
typedef struct {
    Shadow *shadow;
    size_t first, count;
} Elements;

pthread_mutex_t shadows_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(Shadow *) on_host;
static void *old_chunk, *new_chunk;
static size_t chunk_bytes;

static void check(cl_int status)
{
    if (status != CL_SUCCESS)
        stop("a buffer cannot be converted for the variant: OpenCL error %d", status);
}

static void check_wait(bool has_ended)
{
    if (!has_ended)
        stop("a buffer has to be converted for the variant, and its commands wait for a user event");
}

/* The elements that have a byte in the range. */
static Elements elements_in(Shadow *shadow, Range range)
{
    Range own = shadow->range;
    size_t start = range.start > own.start ? range.start : own.start;
    size_t end = range.start + range.size < own.start + own.size ? range.start + range.size : own.start + own.size;
    if (start >= end)
        return (Elements){shadow, 0, 0};
    size_t size = shadow->conversion->old_size, first = (start - own.start) / size;
    return (Elements){shadow, first, (end - own.start + size - 1) / size - first};
}

/* The elements that make up exactly this range, or none. */
static Elements exactly(Range range)
{
    for (Shadow *shadow = range.memory ? range.memory->shadows : NULL; shadow; shadow = shadow->next) {
        Elements found = elements_in(shadow, range);
        size_t size = shadow->conversion->old_size;
        if (found.count * size == range.size && shadow->range.start + found.first * size == range.start)
            return found;
    }
    return (Elements){0};
}

static size_t elements_in_chunk(const Conversion *conversion)
{
    size_t larger = conversion->old_size > conversion->new_size ? conversion->old_size : conversion->new_size;
    if (chunk_bytes < larger || !chunk_bytes) {
        free(old_chunk);
        free(new_chunk);
        chunk_bytes = larger > CHUNK_BYTES ? larger : CHUNK_BYTES;
        old_chunk = zeroed(chunk_bytes);
        new_chunk = zeroed(chunk_bytes);
    }
    return chunk_bytes / larger;
}

/* Fill a shadow's elements from the host's `data`, or else from the program's buffer. */
static void convert_in(Elements elements, const char *data, cl_command_queue queue, cl_event *event)
{
    const Shadow *shadow = elements.shadow;
    const Conversion *conversion = shadow->conversion;
    size_t old = conversion->old_size, new = conversion->new_size, step = elements_in_chunk(conversion);
    for (size_t done = 0; done < elements.count; done += step) {
        size_t first = elements.first + done, count = elements.count - done < step ? elements.count - done : step;
        if (!data)
            check(CALL(clEnqueueReadBuffer, queue, shadow->range.memory->handle, CL_TRUE,
                       shadow->range.start + first * old, count * old, old_chunk, 0, NULL, NULL));
        to_variant(conversion, new_chunk, data ? data + done * old : old_chunk, count);
        check(CALL(clEnqueueWriteBuffer, queue, shadow->buffer, CL_TRUE, first * new, count * new, new_chunk, 0, NULL,
                   done + count == elements.count ? event : NULL));
    }
    check(CALL(clFinish, queue)); /* a blocking write only has to have taken the data */
}

/* Put a shadow's elements into the host's `data`, or else into the program's buffer. */
static void convert_out(Elements elements, char *data, cl_command_queue queue, cl_event *event)
{
    const Shadow *shadow = elements.shadow;
    const Conversion *conversion = shadow->conversion;
    size_t old = conversion->old_size, new = conversion->new_size, step = elements_in_chunk(conversion);
    for (size_t done = 0; done < elements.count; done += step) {
        size_t first = elements.first + done, count = elements.count - done < step ? elements.count - done : step;
        check(CALL(clEnqueueReadBuffer, queue, shadow->buffer, CL_TRUE, first * new, count * new, new_chunk, 0, NULL,
                   done + count == elements.count ? event : NULL));
        from_variant(conversion, data ? data + done * old : old_chunk, new_chunk, count);
        if (!data)
            check(CALL(clEnqueueWriteBuffer, queue, shadow->range.memory->handle, CL_TRUE,
                       shadow->range.start + first * old, count * old, old_chunk, 0, NULL, NULL));
    }
    check(CALL(clFinish, queue));
}

static void free_shadow(Shadow *shadow)
{
    Memory *memory = shadow->range.memory;
    if (memory->shadows == shadow)
        memory->shadows = shadow->next;
    for (Shadow *other = memory->shadows; other; other = other->next)
        if (other->next == shadow)
            other->next = shadow->next;
    if (on_host == shadow)
        on_host = shadow->next_on_host;
    for (Shadow *other = on_host; other; other = other->next_on_host)
        if (other->next_on_host == shadow)
            other->next_on_host = shadow->next_on_host;
    CALL(clReleaseMemObject, shadow->buffer);
    free(shadow);
}

static void drop_shadow(Shadow *shadow)
{
    Memory *memory = shadow->range.memory;
    check_wait(wait_for_memory(memory));
    convert_out(elements_in(shadow, shadow->range), NULL, memory->queues[0], NULL);
    free_shadow(shadow);
}

void drop_shadows(Range range, Wait wait)
{
    for (Shadow *shadow = range.memory->shadows, *next; shadow; shadow = next) {
        next = shadow->next;
        if (elements_in(shadow, range).count) {
            check_wait(wait_for(wait));
            drop_shadow(shadow);
        }
    }
}

static bool shares_host_memory(cl_command_queue queue)
{
    cl_device_id device = NULL;
    cl_bool is_unified = CL_TRUE;
    check(CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
    CALL(clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified, NULL);
    return is_unified;
}

static Shadow *new_shadow(Range range, const Conversion *conversion, Wait wait)
{
    Memory *memory = range.memory;
    size_t count = range.size / conversion->old_size, bytes = count * conversion->new_size;
    cl_context context = NULL;
    cl_int status;
    check(CALL(clGetCommandQueueInfo, wait.queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    Shadow *shadow = zeroed(sizeof *shadow);
    *shadow = (Shadow){.next = memory->shadows, .range = range, .conversion = conversion};
    shadow->buffer = CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status != CL_SUCCESS)
        stop("the device has no room for a converted buffer of %zu bytes: OpenCL error %d", bytes, status);

    check_wait(wait_for(wait) && wait_for_memory(memory));
    if (memory->is_fresh) {
        /* Some programs count on the zeros that new memory mostly holds. */
        static const char zeros[16];
        size_t pattern = bytes % sizeof zeros ? 1 : sizeof zeros;
        check(CALL(clEnqueueFillBuffer, wait.queue, shadow->buffer, zeros, pattern, 0, bytes, 0, NULL, NULL));
        check(CALL(clFinish, wait.queue));
    } else {
        convert_in((Elements){shadow, 0, count}, NULL, wait.queue, NULL);
    }
    memory->shadows = shadow;
    if (memory->is_host_memory && shares_host_memory(wait.queue)) {
        shadow->next_on_host = on_host;
        on_host = shadow;
    }
    return shadow;
}

cl_mem shadow_for(Range range, const Conversion *conversion, Wait wait)
{
    range.size -= range.size % conversion->old_size;
    for (Shadow *shadow = range.memory->shadows; shadow; shadow = shadow->next)
        if (shadow->conversion->id == conversion->id && shadow->range.start == range.start &&
            shadow->range.size == range.size)
            return shadow->buffer;
    drop_shadows(range, wait);
    return range.size ? new_shadow(range, conversion, wait)->buffer : NULL;
}

void show_host_memory(void)
{
    if (!on_host)
        return;
    pthread_mutex_lock(&shadows_lock);
    while (on_host)
        drop_shadow(on_host);
    pthread_mutex_unlock(&shadows_lock);
}

void release_shadows(Memory *memory)
{
    /* A program may release a buffer in a callback, which a thread with the lock could be waiting for. */
    bool needs_lock = memory->is_host_memory;
    if (needs_lock)
        pthread_mutex_lock(&shadows_lock);
    for (Shadow *shadow = memory->shadows, *next; shadow; shadow = next) {
        next = shadow->next;
        if (needs_lock) {
            free_shadow(shadow);
        } else {
            CALL(clReleaseMemObject, shadow->buffer);
            free(shadow);
        }
    }
    if (needs_lock)
        pthread_mutex_unlock(&shadows_lock);
}

static bool lock_if_shadowed(Range range)
{
    if (!range.memory || !range.memory->shadows)
        return false;
    pthread_mutex_lock(&shadows_lock);
    return true;
}

static void update(Range range, Wait wait, bool shadows)
{
    if (!lock_if_shadowed(range))
        return;
    for (Shadow *shadow = range.memory->shadows; shadow; shadow = shadow->next) {
        Elements elements = elements_in(shadow, range);
        if (!elements.count)
            continue;
        check_wait(wait_for(wait));
        if (shadows)
            convert_in(elements, NULL, wait.queue, NULL);
        else
            convert_out(elements, NULL, wait.queue, NULL);
    }
    pthread_mutex_unlock(&shadows_lock);
}

void update_from_shadows(Range range, Wait wait)
{
    update(range, wait, false);
}

void update_shadows(Range range, Wait wait)
{
    update(range, wait, true);
}

bool read_shadow(Range range, void *data, Wait wait, cl_event *event)
{
    if (!data || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    if (elements.count) {
        check_wait(wait_for(wait));
        convert_out(elements, data, wait.queue, event);
    }
    pthread_mutex_unlock(&shadows_lock);
    return elements.count;
}

bool write_shadow(Range range, const void *data, Wait wait, cl_event *event)
{
    if (!data || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    if (elements.count) {
        check_wait(wait_for(wait)); /* an earlier command may still be reading into `data` */
        convert_in(elements, data, wait.queue, event);
    }
    pthread_mutex_unlock(&shadows_lock);
    return elements.count;
}

bool copy_shadow(Range source, Range target, Wait wait, cl_event *event)
{
    if (!lock_if_shadowed(source))
        return false;
    Elements from = exactly(source), to = exactly(target);
    bool is_done = false;
    if (from.count && to.count && from.shadow->conversion->id == to.shadow->conversion->id) {
        size_t size = from.shadow->conversion->new_size;
        is_done = CALL(clEnqueueCopyBuffer, wait.queue, from.shadow->buffer, to.shadow->buffer, from.first * size,
                       to.first * size, from.count * size, wait.count, wait.events, event) == CL_SUCCESS;
    }
    pthread_mutex_unlock(&shadows_lock);
    return is_done;
}

bool fill_shadow(Range range, const void *pattern, size_t pattern_size, Wait wait, cl_event *event)
{
    enum { LONGEST = 128 }; /* of OpenCL's patterns */
    bool is_valid = pattern && pattern_size && pattern_size <= LONGEST && range.size % pattern_size == 0;
    if (!is_valid || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    const Conversion *conversion = elements.count ? elements.shadow->conversion : NULL;
    bool is_done = false;
    if (conversion) {
        size_t old = conversion->old_size, new = conversion->new_size;
        size_t period = pattern_size > old ? pattern_size : old, count = period / old;
        if (period % old == 0 && period % pattern_size == 0 && period <= LONGEST && count * new <= LONGEST) {
            _Alignas(16) char repeated[LONGEST], converted[LONGEST];
            for (size_t at = 0; at < period; at += pattern_size)
                memcpy(repeated + at, pattern, pattern_size);
            to_variant(conversion, converted, repeated, count);
            /* The driver refuses a pattern whose size is no power of two. */
            is_done = CALL(clEnqueueFillBuffer, wait.queue, elements.shadow->buffer, converted, count * new,
                           elements.first * new, elements.count * new, wait.count, wait.events, event) == CL_SUCCESS;
        }
    }
    pthread_mutex_unlock(&shadows_lock);
    return is_done;
}
