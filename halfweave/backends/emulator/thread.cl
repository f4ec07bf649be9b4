// One thread, up to its end or until it has to wait. A later call resumes it. `translation.py` fills in the blanks.

typedef struct {
    uint resume_at;
    ushort x, y, z;
    bool has_exited;
    $saved_registers
} Thread;

static inline __attribute__((always_inline)) int run_thread(
    Block *restrict block, Warp *restrict warp, __global Thread *restrict thread,
    uint number, uint thread_x, uint thread_y, uint thread_z
) {
    const ulong variables = block->variables, parameters = block->parameters, shared_memory = block->shared_memory;
    const ulong local_memory = block->local_memory + (WAITS ? number * LOCAL_BYTES : 0);
    const uint lane = number % 32;
    uint misaligned = 0, far_shared = 0, state = EXITED;
    bool carry = 0;
    $registers
#if WAITS
    switch (thread->resume_at) { $resume_points }
#endif
$statements
leave:
    block->misaligned |= misaligned;
    block->far_shared |= far_shared;
    return state;
}

static uint start_threads(const Block *block, __global Thread *threads) {
    uint count = 0;
    FOR (uint z = 0; z < block->size[2]; z++) {
        FOR (uint y = 0; y < block->size[1]; y++) {
            FOR (uint x = 0; x < block->size[0]; x++) {
                __global Thread *thread = threads + count++;
                thread->x = x, thread->y = y, thread->z = z, thread->resume_at = 0, thread->has_exited = false;
            }
        }
    }
    return count;
}
