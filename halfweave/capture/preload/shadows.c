/* Keep buffers in a variant's formats.

   A buffer's type is not known until a kernel gets it. So a launch that needs a range of it in another format gets a
   shadow: a second buffer with the converted elements. Shadows never overlap. A kernel that needs the range in any
   other format has it converted back first.

   A program may use a buffer for other types later, as a memory pool does. So what the host writes also goes into the
   program's own buffer as it is, and only what a kernel has had since is converted back. */
#include "shadows.h"

#include <stdio.h>

enum { CHUNK_BYTES = 1 << 20 };

pthread_mutex_t shadows_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(Shadow *) on_host;
static char *old_chunk, *new_chunk, *own_chunk, *rounded_chunk;
static size_t chunk_bytes;

void check_conversion(cl_int status)
{
    if (status != CL_SUCCESS)
        stop("a buffer cannot be converted for the variant: OpenCL error %d", status);
}

void check_wait(bool has_ended)
{
    if (!has_ended)
        stop("a buffer has to be converted for the variant, and its commands wait for a user event");
}

Elements elements_in(Shadow *shadow, Range range)
{
    Range own = shadow->range;
    size_t start = range.start > own.start ? range.start : own.start;
    size_t end = range.start + range.size < own.start + own.size ? range.start + range.size : own.start + own.size;
    if (start >= end)
        return (Elements){shadow, 0, 0};
    size_t size = shadow->conversion->old_size, first = (start - own.start) / size;
    return (Elements){shadow, first, (end - own.start + size - 1) / size - first};
}

bool has_current(Elements elements)
{
    const Shadow *shadow = elements.shadow;
    bool overlaps = elements.first < shadow->current_end && shadow->current_first < elements.first + elements.count;
    return overlaps && memchr(shadow->is_current + elements.first, true, elements.count);
}

void set_current(Elements elements, bool is_current)
{
    Shadow *shadow = elements.shadow;
    size_t end = elements.first + elements.count;
    if (!is_current && !has_current(elements))
        return;
    memset(shadow->is_current + elements.first, is_current, elements.count);
    if (!shadow->current_end || elements.first < shadow->current_first)
        shadow->current_first = elements.first;
    if (end > shadow->current_end)
        shadow->current_end = end;
}

static void forget_current(Shadow *shadow)
{
    memset(shadow->is_current + shadow->current_first, false, shadow->current_end - shadow->current_first);
    shadow->current_first = shadow->current_end = 0;
}

static size_t elements_in_chunk(const Conversion *conversion)
{
    size_t larger = conversion->old_size > conversion->new_size ? conversion->old_size : conversion->new_size;
    if (chunk_bytes < larger || !chunk_bytes) {
        free(old_chunk);
        chunk_bytes = (larger / CHUNK_BYTES + 1) * CHUNK_BYTES;
        old_chunk = zeroed(4 * chunk_bytes);
        new_chunk = old_chunk + chunk_bytes;
        own_chunk = new_chunk + chunk_bytes;
        rounded_chunk = own_chunk + chunk_bytes;
    }
    return chunk_bytes / larger;
}

/* As many as fit into a chunk, after those that are done. */
static Elements next_chunk(Elements elements, size_t done)
{
    size_t most = elements_in_chunk(elements.shadow->conversion), left = elements.count - done;
    return (Elements){elements.shadow, elements.first + done, left < most ? left : most};
}

static void read_own(Elements elements, void *data, cl_command_queue queue)
{
    Range range = elements.shadow->range;
    size_t size = elements.shadow->conversion->old_size;
    check_conversion(CALL(clEnqueueReadBuffer, queue, range.memory->handle, CL_TRUE, range.start + elements.first * size,
                          elements.count * size, data, 0, NULL, NULL));
}

void to_shadow(const Shadow *shadow, void *to, const void *from, size_t elements)
{
    static bool has_told;
    to_variant(shadow->conversion, to, from, elements);
    if (!has_told && !shadow->has_integers && exceeds_range(shadow->conversion, to, from, elements)) {
        has_told = true;
        fputs("halfweave: the program puts values into a buffer that its fitted format does not hold, so kernels read "
              "them as NaNs or infinities. The export's CHANGES.md has the range of each.\n", stderr);
    }
    if (shadow->has_integers) /* so that it shows if a kernel puts 0 in an integer's place */
        make_underflows_negative(shadow->conversion, to, from, elements);
}

void convert_in(Elements elements, const char *data, cl_command_queue queue)
{
    Shadow *shadow = elements.shadow;
    const Conversion *conversion = shadow->conversion;
    size_t old = conversion->old_size, new = conversion->new_size;
    if (elements.count * old == shadow->range.size)
        shadow->has_integers = false;
    Elements chunk;
    for (size_t done = 0; done < elements.count; done += chunk.count) {
        chunk = next_chunk(elements, done);
        const char *own = data ? data + done * old : old_chunk;
        if (!data)
            read_own(chunk, old_chunk, queue);
        shadow->has_integers = shadow->has_integers || may_hold_integers(conversion, own, chunk.count);
        to_shadow(shadow, new_chunk, own, chunk.count);
        if (shadow->as_given)
            memcpy(shadow->as_given + chunk.first * new, new_chunk, chunk.count * new);
        check_conversion(CALL(clEnqueueWriteBuffer, queue, shadow->buffer, CL_TRUE, chunk.first * new, chunk.count * new,
                              new_chunk, 0, NULL, NULL));
    }
    check_conversion(CALL(clFinish, queue)); /* a blocking write only has to have taken the data */
}

static void tell_if_out_of_range(const Conversion *conversion, const char *data, size_t elements)
{
    static bool has_told;
    if (has_told || !is_out_of_range(conversion, data, elements))
        return;
    has_told = true;
    fputs("halfweave: the program gets values that are not finite from a buffer in a fitted format. "
          "The export's CHANGES.md has the range that each holds.\n", stderr);
}

/* It leaves the last chunk, as the shadow has it, in `new_chunk`. */
void convert_out(Elements elements, char *data, cl_command_queue queue, cl_event *event)
{
    const Conversion *conversion = elements.shadow->conversion;
    size_t old = conversion->old_size, new = conversion->new_size;
    Elements chunk;
    for (size_t done = 0; done < elements.count; done += chunk.count) {
        chunk = next_chunk(elements, done);
        check_conversion(CALL(clEnqueueReadBuffer, queue, elements.shadow->buffer, CL_TRUE, chunk.first * new,
                              chunk.count * new, new_chunk, 0, NULL, done + chunk.count == elements.count ? event : NULL));
        from_variant(conversion, data + done * old, new_chunk, chunk.count);
        tell_if_out_of_range(conversion, data + done * old, chunk.count);
    }
}

/* All that is out of a fitted range has one code, so that code does not show whether a kernel has stored it. */
static bool may_have_changed(const Conversion *conversion, size_t at)
{
    size_t offset = at * conversion->old_size;
    return is_out_of_range(conversion, old_chunk + offset, 1) && !may_hold_integers(conversion, own_chunk + offset, 1);
}

/* Put the program's own bytes into `old_chunk` wherever no kernel has changed `new_chunk`. Tell if one has. */
static bool keep_unchanged(Elements chunk, cl_command_queue queue)
{
    const Shadow *shadow = chunk.shadow;
    size_t old = shadow->conversion->old_size, new = shadow->conversion->new_size;
    char *before = shadow->as_given ? shadow->as_given + chunk.first * new : rounded_chunk;
    read_own(chunk, own_chunk, queue);
    if (!shadow->as_given)
        to_shadow(shadow, before, own_chunk, chunk.count);
    bool is_in_range = !is_out_of_range(shadow->conversion, old_chunk, chunk.count);
    if (is_in_range && !memcmp(before, new_chunk, chunk.count * new))
        return false;
    for (size_t at = 0; at < chunk.count; at++) {
        bool is_same = before[at * new] == new_chunk[at * new] && !memcmp(before + at * new, new_chunk + at * new, new);
        if (is_same && (is_in_range || !may_have_changed(shadow->conversion, at)))
            memcpy(old_chunk + at * old, own_chunk + at * old, old);
    }
    memcpy(before, new_chunk, chunk.count * new);
    return true;
}

static void write_back(Elements elements, cl_command_queue queue)
{
    const Shadow *shadow = elements.shadow;
    size_t old = shadow->conversion->old_size;
    Elements chunk;
    for (size_t done = 0; done < elements.count; done += chunk.count) {
        chunk = next_chunk(elements, done);
        convert_out(chunk, old_chunk, queue, NULL);
        if (!keeps_unchanged(shadow) || keep_unchanged(chunk, queue))
            check_conversion(CALL(clEnqueueWriteBuffer, queue, shadow->range.memory->handle, CL_TRUE,
                                  shadow->range.start + chunk.first * old, chunk.count * old, old_chunk, 0, NULL, NULL));
    }
}

/* Bring the program's own buffer up to date. */
static void update_own(Elements elements, cl_command_queue queue)
{
    const char *flags = elements.shadow->is_current, *end = flags + elements.first + elements.count;
    for (const char *from = flags + elements.first, *to; (from = memchr(from, false, end - from)); from = to) {
        to = memchr(from, true, end - from);
        to = to ? to : end;
        write_back((Elements){elements.shadow, from - flags, to - from}, queue);
    }
    check_conversion(CALL(clFinish, queue));
    set_current(elements, true);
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
    for (Shadow *other = shadow->is_on_host ? on_host : NULL; other; other = other->next_on_host)
        if (other->next_on_host == shadow)
            other->next_on_host = shadow->next_on_host;
    CALL(clReleaseMemObject, shadow->buffer);
    free(shadow->is_current);
    free(shadow->as_given);
    free(shadow);
}

static void drop_shadow(Shadow *shadow)
{
    Memory *memory = shadow->range.memory;
    check_wait(wait_for_memory(memory));
    update_own(elements_in(shadow, shadow->range), memory->queues[0]);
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

static Shadow *new_shadow(Range range, const Conversion *conversion, Wait wait)
{
    Memory *memory = range.memory;
    size_t count = range.size / conversion->old_size, bytes = count * conversion->new_size;
    cl_context context = NULL;
    cl_int status;
    check_conversion(CALL(clGetCommandQueueInfo, wait.queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    Shadow *shadow = zeroed(sizeof *shadow);
    *shadow = (Shadow){.next = memory->shadows, .range = range, .conversion = conversion, .is_current = zeroed(count)};
    shadow->is_on_host = is_shared_with_host(memory, wait.queue);
    shadow->as_given = shadow->is_on_host ? zeroed(bytes) : NULL;
    shadow->buffer = CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status != CL_SUCCESS)
        stop("the device has no room for a converted buffer of %zu bytes: OpenCL error %d", bytes, status);

    /* Only what the host fills directly can depend on the launch's own events. */
    check_wait((!shadow->is_on_host || wait_for(wait)) && wait_for_memory(memory));
    /* Some programs count on the zeros that new memory mostly holds. */
    if (memory->is_fresh && !keeps_zeros(conversion)) {
        char *zeros = zeroed(range.size);
        convert_in((Elements){shadow, 0, count}, zeros, wait.queue);
        free(zeros);
    } else if (memory->is_fresh) {
        static const char zeros[16];
        size_t pattern = bytes % sizeof zeros ? 1 : sizeof zeros;
        check_conversion(CALL(clEnqueueFillBuffer, wait.queue, shadow->buffer, zeros, pattern, 0, bytes, 0, NULL, NULL));
        check_conversion(CALL(clFinish, wait.queue));
    } else {
        convert_in((Elements){shadow, 0, count}, NULL, wait.queue);
    }
    memory->shadows = shadow;
    if (shadow->is_on_host) {
        shadow->next_on_host = on_host;
        on_host = shadow;
        memory->had_shadow_on_host = true;
    }
    return shadow;
}

cl_mem shadow_for(Range range, const Conversion *conversion, Wait wait)
{
    range.size -= range.size % conversion->old_size;
    for (Shadow *shadow = range.memory->shadows; shadow; shadow = shadow->next) {
        bool is_same_range = shadow->range.start == range.start && shadow->range.size == range.size;
        if (!is_same_range || shadow->conversion->id != conversion->id)
            continue;
        if (!shadow->is_on_host && range.memory->mappings && is_shared_with_host(range.memory, wait.queue))
            break; /* it has been mapped since, and stays so */
        forget_current(shadow);
        return shadow->buffer;
    }
    drop_shadows(range, wait);
    return range.size ? new_shadow(range, conversion, wait)->buffer : NULL;
}

void drop_shadows_on_host(void)
{
    if (!on_host)
        return;
    pthread_mutex_lock(&shadows_lock);
    while (on_host)
        drop_shadow(on_host);
    pthread_mutex_unlock(&shadows_lock);
}

bool lock_if_shadowed(Range range)
{
    if (!range.memory || !range.memory->shadows)
        return false;
    pthread_mutex_lock(&shadows_lock);
    return true;
}

void release_shadows(Memory *memory)
{
    /* A program may release a buffer on a thread of the driver's, which a thread with the lock could be waiting for. */
    bool needs_lock = memory->had_shadow_on_host;
    if (needs_lock)
        pthread_mutex_lock(&shadows_lock);
    for (Shadow *shadow; (shadow = memory->shadows);) {
        if (shadow->is_on_host)
            drop_shadow(shadow); /* the host's array outlasts the buffer */
        else
            free_shadow(shadow);
    }
    if (needs_lock)
        pthread_mutex_unlock(&shadows_lock);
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
        if (shadows) {
            convert_in(elements, NULL, wait.queue);
            set_current(elements, true);
        } else {
            update_own(elements, wait.queue);
        }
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
