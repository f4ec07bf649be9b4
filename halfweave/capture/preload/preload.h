/* The library that `capture` and `apply` preload into a program. docs/architecture.md describes how it works. */
#pragma once

#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

typedef uint64_t Word; /* what messages and traces are made of */

/* What a command waits for. */
typedef struct {
    cl_command_queue queue;
    cl_uint count;
    const cl_event *events;
} Wait;

/* parent.c: the settings, and the questions that the `halfweave` process answers. */

typedef struct {
    const char *folder; /* with that process's socket, and for traces; NULL if the library has nothing to do */
    bool applies;
    enum { RECORD_NOTHING, RECORD_READS, RECORD_ALL } record;
    Word first_launch, last_launch; /* that are captured, counting from 1 */
    Word most_bytes;                /* of data in a trace */
} Settings;

extern Settings settings;

typedef struct {
    const char *at, *end;
    char *all; /* for the caller to free */
} Answer;

Answer ask(const char *question, ...); /* the question's texts end with NULL */
Word next_word(Answer *);
char *next_text(Answer *); /* a copy */
_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t size);
void *refused(cl_int *status, cl_int code);

/* objects.c: what is known of each OpenCL object, by its handle. */

typedef enum { VIEW, SAMPLER, PROGRAM, KERNEL, UNSET_EVENT } ObjectKind;

void *find_object(void *handle, ObjectKind);
void *replace_object(void *handle, ObjectKind, void *object); /* gives the earlier one; NULL as `object` removes it */
void for_each_object(ObjectKind, void (*visit)(void *));

/* convert.c: between the elements that the program knows, and those that a variant's kernel takes. */

typedef enum { BYTES, DOUBLE, FLOAT, HALF, BFLOAT16, FIXED16, FIXED8, SCALED_HALF, E4M3, E5M2 } Format;

/* Numbers of one format that follow each other in an element. */
typedef struct {
    size_t old_offset, new_offset, count;
    Format old_format, new_format;
    double scale, offset; /* of the one that is fitted, if any */
} Run;

typedef struct {
    Word id; /* equal for equal conversions */
    size_t old_size, new_size;
    Format rounded_to; /* on the way to the new format, or BYTES */
    size_t run_count;
    Run runs[];
} Conversion;

Conversion *next_conversion(Answer *); /* NULL if the type stays */
void to_variant(const Conversion *, void *to, const void *from, size_t elements);
void from_variant(const Conversion *, void *to, const void *from, size_t elements);
bool may_hold_integers(const Conversion *, const void *data, size_t elements); /* where it expects floating point */
void make_underflows_negative(const Conversion *, char *converted, const char *data, size_t elements); /* zeros */
bool keeps_zeros(const Conversion *); /* bytes of zero stand for zero in the variant too */
/* Whether a fitted format lost a value of `data` on the way to `converted`. */
bool exceeds_range(const Conversion *, const void *converted, const void *data, size_t elements);
bool is_out_of_range(const Conversion *, const void *data, size_t elements); /* not finite, from a fitted format */

/* memory.c: buffers, sub-buffers and images. */

enum { MOST_QUEUES = 8, KEPT_USES = 16 };

typedef struct Memory {
    cl_mem handle;
    Word id;
    size_t size;
    size_t region[3];      /* of an image */
    atomic_int views;      /* the program's handles for it and its sub-buffers */
    bool has_sub_buffers;  /* so this library holds a reference too */
    bool has_image_view;   /* an image was made from it */
    bool is_host_memory;   /* CL_MEM_USE_HOST_PTR */
    bool is_fresh;         /* nothing has put data into it yet */
    _Atomic(cl_command_queue) queues[MOST_QUEUES]; /* that have used it */
    _Atomic(struct Mapping *) mappings;

    /* For capture. */
    bool is_stale;      /* the trace does not tell what it holds */
    bool was_on_device; /* a recorded launch or copy has had it, since it was last handed over */
    Word handed_over;   /* where the trace has what it held then */
    Word uses[KEPT_USES], use_count; /* the latest kernel parameters that it was passed to */
    bool is_read_by_calls;
    atomic_bool is_watched; /* by sharing.c */
    struct Memory *next_watched;
    void *seen; /* what it held when the host last waited */

    /* For apply. */
    _Atomic(struct Shadow *) shadows;
    bool had_shadow_on_host;
} Memory;

typedef struct {
    Memory *memory; /* NULL for what this library does not know, and for a range that the driver will refuse */
    size_t start, size;
} Range;

Range whole_of(cl_mem);
Range range_of(cl_mem, size_t offset, size_t size);
/* Every command calls one of these for each range that it touches. */
Range to_read(Range, Wait);
Range to_overwrite(Range, Wait);
void note_queue(Memory *, cl_command_queue);

/* waiting.c: blocking where the program would not have. */

Wait wait_of(cl_command_queue, cl_uint count, const cl_event *); /* every command calls this */
bool can_block(Wait);            /* false if that would never end, as a user event is in the way */
bool wait_for(Wait);             /* for the events, and for all that is in the queue */
bool wait_for_memory(Memory *);  /* for all queues that have used it */

void wait_for_callbacks(void); /* callbacks.c */

/* sharing.c: memory that the host uses without calls. */

bool is_shared_with_host(const Memory *, cl_command_queue);
void watch(Memory *, cl_command_queue);        /* after a launch */
void after_waiting(void);                      /* the host has learnt that a command has ended */
void end_look(Memory *, Wait, bool is_launch); /* before any command on it */
void stop_watching(Memory *);

/* kernels.c */

typedef struct {
    const char *name;
    enum { VALUE_PARAMETER, BUFFER_PARAMETER, LOCAL_PARAMETER } kind;
    Conversion *conversion;
    Word same_buffers; /* for a kernel with vectors, a bit for each position that was measured with the same buffer */
} Parameter;

/* What the `halfweave` process says about a kernel of one build. */
typedef struct KernelPlan {
    struct KernelPlan *next;
    const char *name;
    Word number;
    bool is_captured;
    size_t width;             /* of its vectors, or 1 */
    size_t local_size;        /* that its vectors take for granted, or 0 */
    size_t local_size_is_at;  /* one more than the position of an argument that they take for the local size, or 0 */
    size_t parameter_count;   /* 0 unless it is the variant's */
    Parameter *parameters;
} KernelPlan;

typedef struct {
    enum { UNSET, VALUE, LOCAL, MEMORY, SAMPLER_VALUE, SHARED_POINTER } kind;
    size_t size;
    void *bytes;
    cl_mem memory;
    Range range; /* during a launch */
} Argument;

typedef struct {
    const KernelPlan *plan;
    size_t argument_count;
    Argument arguments[];
} Kernel;

typedef struct {
    cl_uint dimensions;
    const size_t *offset, *global, *local;
} Grid;

static inline const Conversion *conversion_at(const Kernel *kernel, size_t position)
{
    return position < kernel->plan->parameter_count ? kernel->plan->parameters[position].conversion : NULL;
}

const KernelPlan *plan_of(cl_program, const char *name); /* programs.c */
cl_program program_to_run(cl_program);                   /* programs.c */

/* trace.c: the files of a capture. halfweave/capture/trace.py reads them. */

typedef enum { NEW_MEMORY = 1, RELEASE, WRITE, READ, COPY, FILL, LAUNCH, PROBLEM } RecordKind;
typedef enum { OVER_LIMIT, DISK_FULL, USER_EVENT, NO_ACCESS } Problem;

#define ZEROS ((Word)-1)   /* in place of the position of data that is all zeros */
#define NO_DATA ((Word)-2)
#define RECORD(kind, ...) record(kind, (Word[]){__VA_ARGS__}, sizeof (Word[]){__VA_ARGS__} / sizeof(Word))

bool is_recording(void);
void record(RecordKind, const Word *, size_t count);
Word store(const void *data, size_t size);
void give_up_recording(Problem);

/* recording.c: what goes into a trace. */

void clear_if_fresh(Memory *, Wait);
void *copy_of_whole(Memory *, Wait); /* for the caller to free, or NULL if the recording has failed */
bool record_hosts_change(Memory *, const void *before, Wait); /* tells whether there is one */
bool records_read(Range, Wait);
bool records_write(Range, Wait);
void record_read(Range, const void *data);
void record_write(Range, const void *data, Word before);
void record_whole_read(Memory *, Wait);
bool records_copy(Range source, Range target, Wait);
void record_copy(Range source, Range target);
void hand_over(Memory *, Wait, bool changes); /* to a command that is not recorded */
Word begin_launch(Kernel *, Wait);            /* gives the launch's number, or 0 if it is not recorded */
void record_device(cl_command_queue);
void record_launch(Word number, const Kernel *, Grid, Wait);

/* shadows.c: buffers in a variant's formats. */

extern pthread_mutex_t shadows_lock;

cl_mem shadow_for(Range, const Conversion *, Wait); /* the caller holds the lock for this one and the next */
void drop_shadows(Range, Wait);
void release_shadows(Memory *);
void drop_shadows_on_host(void);
/* Around a command that works on the program's own buffer. */
void update_from_shadows(Range, Wait);
void update_shadows(Range, Wait);

/* shortcuts.c: these work on a shadow directly, and tell whether they could. */

bool read_shadow(Range, void *data, Wait, cl_event *);
bool write_shadow(Range, const void *data, Wait, cl_event *);
bool copy_shadow(Range source, Range target, Wait, cl_event *);
bool fill_shadow(Range, const void *pattern, size_t pattern_size, Wait, cl_event *);
