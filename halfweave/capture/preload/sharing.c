/* Memory that the host reads and writes without telling OpenCL: its own arrays, and buffers that stay mapped.

   That works only where the device shares the host's memory. The host can count on results there once it has waited
   for a command, so that is when they are converted back, and when a trace takes a look at them. A look goes into the
   trace as a read only if no launch follows, or if the host changes the memory first. */
#include "preload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(Memory *) watched;

bool is_shared_with_host(const Memory *memory, cl_command_queue queue)
{
    if (!memory->is_host_memory && !memory->mappings)
        return false;
    cl_device_id device = NULL;
    cl_bool is_unified = CL_TRUE;
    if (CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL) == CL_SUCCESS)
        CALL(clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified, NULL);
    return is_unified;
}

static bool is_worth_a_look(const Memory *memory)
{
    return is_recording() && memory->was_on_device && (memory->mappings || !memory->is_read_by_calls);
}

void watch(Memory *memory, cl_command_queue queue)
{
    if (!is_worth_a_look(memory) || !is_shared_with_host(memory, queue))
        return;
    pthread_mutex_lock(&lock);
    if (!memory->is_watched) {
        memory->is_watched = true;
        memory->next_watched = watched;
        watched = memory;
    }
    pthread_mutex_unlock(&lock);
}

void after_waiting(void)
{
    drop_shadows_on_host();
    if (!watched)
        return;
    pthread_mutex_lock(&lock);
    for (Memory *memory = watched; memory; memory = memory->next_watched)
        if (!memory->seen && is_worth_a_look(memory) && wait_for_memory(memory))
            memory->seen = copy_of_whole(memory, (Wait){.queue = memory->queues[0]});
    pthread_mutex_unlock(&lock);
}

/* What it held at the last look, if there was one, for the caller to free. */
static void *take_look(Memory *memory, bool goes_on_watching)
{
    if (!memory->is_watched)
        return NULL;
    pthread_mutex_lock(&lock);
    void *seen = memory->seen;
    memory->seen = NULL;
    if (seen || !goes_on_watching) {
        memory->is_watched = false;
        if (watched == memory)
            watched = memory->next_watched;
        for (Memory *other = watched; other; other = other->next_watched)
            if (other->next_watched == memory)
                other->next_watched = memory->next_watched;
    }
    pthread_mutex_unlock(&lock);
    return seen;
}

void end_look(Memory *memory, Wait wait, bool is_launch)
{
    void *seen = take_look(memory, true);
    if (seen && !record_hosts_change(memory, seen, wait) && !is_launch)
        record_read((Range){memory, 0, memory->size}, seen);
    free(seen);
}

void stop_watching(Memory *memory)
{
    if (memory->is_watched && !memory->seen && is_worth_a_look(memory))
        after_waiting(); /* the host's array outlasts the buffer, and it may wait later */
    void *seen = take_look(memory, false);
    if (seen)
        record_read((Range){memory, 0, memory->size}, seen);
    free(seen);
}

static __attribute__((destructor)) void record_last_looks(void)
{
    if (pthread_mutex_trylock(&lock))
        return; /* a thread has been cut off in the middle of one */
    for (Memory *memory = watched; memory; memory = memory->next_watched)
        if (memory->seen)
            record_read((Range){memory, 0, memory->size}, memory->seen);
    watched = NULL;
    pthread_mutex_unlock(&lock);
}
