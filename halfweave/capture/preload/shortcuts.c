/* Reads, writes, copies and fills that work on a shadow directly, which saves converting there and back. */
#include "shadows.h"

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

/* Whether the shadow alone tells what they hold. */
static bool are_only_in_shadow(Elements elements)
{
    return elements.count && !keeps_unchanged(elements.shadow) && !has_current(elements);
}

bool read_shadow(Range range, void *data, Wait wait, cl_event *event)
{
    if (!data || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    bool is_done = are_only_in_shadow(elements);
    if (is_done) {
        check_wait(wait_for(wait));
        convert_out(elements, data, wait.queue, event);
    }
    pthread_mutex_unlock(&shadows_lock);
    return is_done;
}

bool write_shadow(Range range, const void *data, Wait wait, cl_event *event)
{
    if (!data || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    if (elements.count) {
        check_wait(wait_for(wait)); /* an earlier command may still be reading into `data` */
        check_conversion(CALL(clEnqueueWriteBuffer, wait.queue, range.memory->handle, CL_TRUE, range.start, range.size,
                              data, 0, NULL, event));
        convert_in(elements, data, wait.queue);
        set_current(elements, true);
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
    if (are_only_in_shadow(from) && to.count && !keeps_unchanged(to.shadow) &&
        from.shadow->conversion->id == to.shadow->conversion->id) {
        size_t size = from.shadow->conversion->new_size;
        is_done = CALL(clEnqueueCopyBuffer, wait.queue, from.shadow->buffer, to.shadow->buffer, from.first * size,
                       to.first * size, from.count * size, wait.count, wait.events, event) == CL_SUCCESS;
    }
    if (is_done)
        set_current(to, false);
    pthread_mutex_unlock(&shadows_lock);
    return is_done;
}

enum { LONGEST_PATTERN = 128 }; /* of OpenCL's */

/* `repeated` holds so many of the program's elements. Its own buffer is left out if the shadow loses nothing. */
static bool fill_elements(Range range, Elements elements, const char *repeated, size_t count, Wait wait, cl_event *event)
{
    Shadow *shadow = elements.shadow;
    size_t old = shadow->conversion->old_size, new = shadow->conversion->new_size;
    _Alignas(16) char converted[LONGEST_PATTERN], back[LONGEST_PATTERN];
    shadow->has_integers |= may_hold_integers(shadow->conversion, repeated, count);
    to_shadow(shadow, converted, repeated, count);
    from_variant(shadow->conversion, back, converted, count);
    bool fills_own = shadow->has_integers || memcmp(back, repeated, count * old);

    /* The driver refuses a pattern whose size is no power of two. */
    cl_event filled;
    if (CALL(clEnqueueFillBuffer, wait.queue, shadow->buffer, converted, count * new, elements.first * new,
             elements.count * new, wait.count, wait.events, fills_own ? &filled : event) != CL_SUCCESS)
        return false;
    set_current(elements, fills_own);
    if (!fills_own)
        return true;
    cl_int status = CALL(clEnqueueFillBuffer, wait.queue, range.memory->handle, repeated, count * old, range.start,
                         range.size, 1, &filled, event);
    CALL(clReleaseEvent, filled);
    return status == CL_SUCCESS;
}

bool fill_shadow(Range range, const void *pattern, size_t pattern_size, Wait wait, cl_event *event)
{
    bool is_valid = pattern && pattern_size && pattern_size <= LONGEST_PATTERN && range.size % pattern_size == 0;
    if (!is_valid || !lock_if_shadowed(range))
        return false;
    Elements elements = exactly(range);
    const Conversion *conversion = elements.count && !elements.shadow->is_on_host ? elements.shadow->conversion : NULL;
    bool is_done = false;
    if (conversion) {
        size_t old = conversion->old_size, period = pattern_size > old ? pattern_size : old, count = period / old;
        bool fits = period <= LONGEST_PATTERN && count * conversion->new_size <= LONGEST_PATTERN;
        if (fits && period % old == 0 && period % pattern_size == 0) {
            _Alignas(16) char repeated[LONGEST_PATTERN];
            for (size_t at = 0; at < period; at += pattern_size)
                memcpy(repeated + at, pattern, pattern_size);
            is_done = fill_elements(range, elements, repeated, count, wait, event);
        }
    }
    pthread_mutex_unlock(&shadows_lock);
    return is_done;
}
