/* Decide what goes into a trace.

   What the host puts into a buffer is not recorded until a captured launch needs it. Until then the buffer is stale,
   and at that point it is read from the device. A command that is not recorded, such as a launch that was not asked
   for, makes a buffer stale again. What captured launches had left in it counts as read back then. */
#include "preload.h"

static atomic_uint_fast64_t launches;

static bool captures(void)
{
    return settings.record == RECORD_ALL && is_recording();
}

static bool may_wait(bool has_ended)
{
    if (!has_ended)
        give_up_recording(USER_EVENT);
    return has_ended;
}

static bool transfer_whole(Memory *memory, void *data, Wait wait, bool reads)
{
    const size_t origin[3] = {0};
    cl_mem handle = memory->handle;
    cl_int status;
    if (!may_wait(wait_for(wait)))
        return false;
    if (memory->region[0] && reads)
        status = CALL(clEnqueueReadImage, wait.queue, handle, CL_TRUE, origin, memory->region, 0, 0, data, 0, NULL, NULL);
    else if (memory->region[0])
        status = CALL(clEnqueueWriteImage, wait.queue, handle, CL_TRUE, origin, memory->region, 0, 0, data, 0, NULL, NULL);
    else if (reads)
        status = CALL(clEnqueueReadBuffer, wait.queue, handle, CL_TRUE, 0, memory->size, data, 0, NULL, NULL);
    else
        status = CALL(clEnqueueWriteBuffer, wait.queue, handle, CL_TRUE, 0, memory->size, data, 0, NULL, NULL);
    if (status != CL_SUCCESS || CALL(clFinish, wait.queue) != CL_SUCCESS)
        give_up_recording(NO_ACCESS);
    return is_recording();
}

void *copy_of_whole(Memory *memory, Wait wait)
{
    if (memory->size > settings.most_bytes) {
        give_up_recording(OVER_LIMIT);
        return NULL;
    }
    void *data = zeroed(memory->size);
    if (transfer_whole(memory, data, wait, true))
        return data;
    free(data);
    return NULL;
}

static Word store_whole(Memory *memory, Wait wait)
{
    void *data = copy_of_whole(memory, wait);
    Word position = data ? store(data, memory->size) : NO_DATA;
    free(data);
    return position;
}

bool record_hosts_change(Memory *memory, const void *before, Wait wait)
{
    void *now = captures() && !memory->is_stale ? copy_of_whole(memory, (Wait){.queue = wait.queue}) : NULL;
    bool has_changed = now && memcmp(before, now, memory->size);
    if (has_changed) {
        Range whole = {memory, 0, memory->size};
        record_read(whole, before);
        record_write(whole, now, store(before, memory->size));
    }
    free(now);
    return has_changed;
}

/* New memory may hold anything, and a replay starts from zeros. */
void clear_if_fresh(Memory *memory, Wait wait)
{
    if (!memory->is_fresh || !is_recording())
        return;
    void *zeros = zeroed(memory->size);
    transfer_whole(memory, zeros, (Wait){.queue = wait.queue}, false);
    free(zeros);
}

static void record_if_stale(Memory *memory, Wait wait)
{
    if (!memory->is_stale || !captures())
        return;
    /* Only what the host fills directly can depend on the command's own events. */
    if (!is_shared_with_host(memory, wait.queue) && may_wait(wait_for_memory(memory)))
        wait = (Wait){.queue = wait.queue};
    Word position = memory->is_fresh ? ZEROS : store_whole(memory, wait);
    RECORD(WRITE, memory->id, 0, memory->size, position, memory->handed_over);
    memory->handed_over = NO_DATA;
    memory->is_stale = false;
}

bool records_read(Range range, Wait wait)
{
    if (!range.memory || !range.memory->was_on_device || !is_recording())
        return false;
    range.memory->is_read_by_calls = true;
    return may_wait(can_block(wait));
}

bool records_write(Range range, Wait wait)
{
    if (!range.memory || !captures())
        return false;
    range.memory->handed_over = NO_DATA; /* which no longer tells what it held before */
    return !range.memory->is_stale && may_wait(can_block(wait));
}

void record_read(Range range, const void *data)
{
    RECORD(READ, range.memory->id, range.start, range.size, store(data, range.size), (Word)pthread_self());
}

void record_write(Range range, const void *data, Word before)
{
    RECORD(WRITE, range.memory->id, range.start, range.size, store(data, range.size), before);
}

static Word read_whole(Memory *memory, Wait wait)
{
    Word position = store_whole(memory, wait);
    RECORD(READ, memory->id, 0, memory->size, position, (Word)pthread_self());
    return position;
}

void record_whole_read(Memory *memory, Wait wait)
{
    if (memory && memory->was_on_device && is_recording())
        read_whole(memory, wait);
}

void hand_over(Memory *memory, Wait wait, bool changes)
{
    if (!memory || !captures())
        return;
    if (memory->was_on_device) {
        Word position = read_whole(memory, wait);
        memory->handed_over = changes ? position : NO_DATA;
    }
    if (changes) {
        memory->was_on_device = false;
        memory->is_stale = true;
    }
}

bool records_copy(Range source, Range target, Wait wait)
{
    if (source.memory && target.memory && source.memory->was_on_device && is_recording()) {
        record_if_stale(target.memory, wait);
        return true;
    }
    if (!target.memory || !captures() || target.memory->is_stale)
        return false;
    if (source.memory) {
        record_if_stale(source.memory, wait);
        return true;
    }
    hand_over(target.memory, wait, true);
    return false;
}

void record_copy(Range source, Range target)
{
    RECORD(COPY, source.memory->id, source.start, target.memory->id, target.start, source.size);
    target.memory->was_on_device |= source.memory->was_on_device;
}

void record_device(cl_command_queue queue)
{
    static atomic_flag is_recorded = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_recorded))
        return;
    char device_name[512] = "", platform_name[512] = "";
    cl_device_id device = NULL;
    cl_platform_id platform = NULL;
    CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    CALL(clGetDeviceInfo, device, CL_DEVICE_NAME, sizeof device_name - 1, device_name, NULL);
    CALL(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    CALL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    free(ask("device", platform_name, device_name, NULL).all);
}

/* To type what is read back, it is enough to know each parameter that a buffer is passed to. */
static bool has_new_use(const Kernel *kernel)
{
    bool is_any_new = false;
    for (size_t position = 0; position < kernel->argument_count; position++) {
        Range range = kernel->arguments[position].range;
        if (!range.memory)
            continue;
        Word use = kernel->plan->number << 16 | position;
        bool is_new = true;
        for (size_t at = 0; at < KEPT_USES; at++)
            is_new &= range.memory->uses[at] != use;
        if (is_new)
            range.memory->uses[range.memory->use_count++ % KEPT_USES] = use;
        is_any_new |= is_new || range.size != range.memory->size;
    }
    return is_any_new;
}

static void hand_over_at_end(void *view)
{
    Memory *memory = ((Range *)view)->memory;
    if (memory->was_on_device && may_wait(wait_for_memory(memory)))
        hand_over(memory, (Wait){.queue = memory->queues[0]}, true);
    memory->is_stale = true;
}

Word begin_launch(Kernel *kernel, Wait wait)
{
    if (!is_recording())
        return 0;
    Word number = ++launches;
    if (!captures())
        return has_new_use(kernel) ? number : 0;
    bool is_wanted = kernel->plan->is_captured && number >= settings.first_launch && number <= settings.last_launch;
    if (number == settings.last_launch + 1)
        for_each_object(VIEW, hand_over_at_end);
    for (Argument *argument = kernel->arguments; argument < kernel->arguments + kernel->argument_count; argument++) {
        if (argument->range.memory && is_wanted)
            record_if_stale(argument->range.memory, wait);
        else
            hand_over(argument->range.memory, wait, true);
    }
    return is_wanted ? number : 0;
}

static size_t words_for(size_t bytes)
{
    return (bytes + sizeof(Word) - 1) / sizeof(Word);
}

/* Each argument is its kind and its size, and then its bytes, or for memory its id and its start. */
static Word *add_argument(Word *at, const Argument *argument)
{
    *at++ = argument->kind;
    if (argument->kind == MEMORY) {
        Range range = argument->range;
        *at++ = range.size;
        *at++ = range.memory ? range.memory->id : 0;
        *at++ = range.start;
        return at;
    }
    *at++ = argument->size;
    if (argument->kind != VALUE && argument->kind != SAMPLER_VALUE)
        return at;
    memcpy(at, argument->bytes, argument->size);
    return at + words_for(argument->size);
}

void record_launch(Word number, const Kernel *kernel, Grid grid, Wait wait)
{
    record_device(wait.queue);
    size_t most_words = 3 + 3 * grid.dimensions;
    for (size_t position = 0; position < kernel->argument_count; position++) {
        const Argument *argument = &kernel->arguments[position];
        most_words += 4 + (argument->kind == LOCAL ? 0 : words_for(argument->size));
    }
    Word *words = zeroed(most_words * sizeof(Word)), *at = words;
    *at++ = number;
    *at++ = kernel->plan->number;
    *at++ = grid.dimensions;
    for (cl_uint axis = 0; axis < grid.dimensions; axis++) {
        *at++ = grid.offset ? grid.offset[axis] : 0;
        *at++ = grid.global ? grid.global[axis] : 0;
        *at++ = grid.local ? grid.local[axis] : 0;
    }
    for (size_t position = 0; position < kernel->argument_count; position++) {
        const Argument *argument = &kernel->arguments[position];
        at = add_argument(at, argument);
        if (argument->range.memory)
            argument->range.memory->was_on_device = true;
    }
    record(LAUNCH, words, at - words);
    free(words);
}
