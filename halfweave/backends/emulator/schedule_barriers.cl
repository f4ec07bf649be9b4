// Run a block whose threads wait only at barriers: each thread up to the next barrier, and then all again.

static void run_block(Block *block, __global Thread *threads) {
    uint count = start_threads(block, threads);
    for (bool any_waits = true; any_waits && !block->has_stopped; count_votes(block)) {
        any_waits = false;
        FOR (uint number = 0; number < count; number++) {
            __global Thread *thread = threads + number;
            if (thread->has_exited) continue;
            thread->has_exited = run_thread(block, 0, thread, number, thread->x, thread->y, thread->z) == EXITED;
            any_waits |= !thread->has_exited;
        }
    }
}
