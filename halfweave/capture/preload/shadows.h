/* What shadows.c and shortcuts.c share. */
#pragma once

#include "preload.h"

typedef struct Shadow {
    struct Shadow *next;
    struct Shadow *next_on_host;
    Range range; /* whole elements */
    const Conversion *conversion;
    cl_mem buffer;
    bool is_on_host;   /* the host can use its range without telling OpenCL */
    char *as_given;    /* then, what the shadow held when the two were last alike */
    bool has_integers; /* by the look of the program's bytes */
    /* For each element, whether the program's own buffer is up to date. None is outside these bounds. */
    char *is_current;
    size_t current_first, current_end;
} Shadow;

/* Some of a shadow's elements. */
typedef struct {
    Shadow *shadow;
    size_t first, count;
} Elements;

/* Whether an element that no kernel has changed keeps its bytes, and is not rounded. */
static inline bool keeps_unchanged(const Shadow *shadow)
{
    return shadow->is_on_host || shadow->has_integers;
}

void to_shadow(const Shadow *, void *to, const void *from, size_t elements);
Elements elements_in(Shadow *, Range); /* those that have a byte in it */
bool lock_if_shadowed(Range);
void check_conversion(cl_int status);
void check_wait(bool has_ended);
bool has_current(Elements);
void set_current(Elements, bool is_current);
void convert_in(Elements, const char *data, cl_command_queue); /* from the host's `data`, or else the own buffer */
void convert_out(Elements, char *data, cl_command_queue, cl_event *);
