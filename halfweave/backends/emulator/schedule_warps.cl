// Run a block whose threads also wait for lanes of their warp. The warps take turns, each up to its next wait.
// So they keep abreast much as on a GPU, and one that polls memory lets the others run.

// The lanes at collectives that have all their members. Those that have exited are not waited for.
static uint complete_collectives(const Warp *warp) {
    uint complete = 0;
    if (warp->lanes_in[AT_COLLECTIVE] == ~warp->lanes_in[EXITED] && !warp->has_partial_masks) {
        return warp->lanes_in[AT_COLLECTIVE];
    }
    FOR (uint left = warp->lanes_in[AT_COLLECTIVE]; left;) {
        uint mask = warp->wanted[31 - clz(left)], arrived = left;
        FOR (int lane = 0; lane < 32; lane++) {
            if (warp->wanted[lane] != mask) arrived &= ~(1U << lane);
        }
        left &= ~arrived;
        if (!(mask & ~arrived & ~warp->lanes_in[EXITED])) complete |= arrived;
    }
    return complete;
}

// Letting those go first is how lanes that have diverged meet again.
static uint lanes_furthest_behind(const Warp *warp) {
    uint lanes = 0, earliest = UINT_MAX;
    FOR (int lane = 0; lane < 32; lane++) {
        if (!(warp->lanes_in[CONVERGING] >> lane & 1) || warp->wanted[lane] > earliest) continue;
        if (warp->wanted[lane] < earliest) lanes = 0;
        earliest = warp->wanted[lane];
        lanes |= 1U << lane;
    }
    return lanes;
}

static void release_lanes(Warp *warp) {
    uint lanes = complete_collectives(warp);
    if (lanes) {
        warp->seen = warp->posted;
    } else if (warp->lanes_in[CONVERGING]) {
        lanes = lanes_furthest_behind(warp);
    }
    warp->lanes_in[AT_COLLECTIVE] &= ~lanes;
    warp->lanes_in[CONVERGING] &= ~lanes;
    warp->ready = warp->released = lanes;
}

static __attribute__((noinline)) void run_warp(
    Block *restrict block, Warp *restrict warp, __global Thread *restrict threads, uint first
) {
    uint ready = warp->ready;
    if (!ready) return;
    FOR (uint lane = 0; lane < 32; lane++) {
        if (!(ready >> lane & 1)) continue;
        __global Thread *thread = threads + first + lane;
        int state = run_thread(block, warp, thread, first + lane, thread->x, thread->y, thread->z);
        warp->lanes_in[state] |= 1U << lane;
    }
    release_lanes(warp);
}

// No thread is ready. Tell whether any is afterwards.
static bool pass_barrier(Block *block, Warp *warps, uint count) {
    uint ready = 0;
    FOR (Warp *warp = warps; warp < warps + count; warp++) {
        if (warp->lanes_in[AT_COLLECTIVE]) stop(block, DEADLOCK);
        ready |= warp->ready = warp->lanes_in[AT_BARRIER];
        warp->lanes_in[AT_BARRIER] = 0;
    }
    count_votes(block);
    return ready;
}

static void start_warps(Warp *warps, uint count) {
    FOR (uint first = 0; first < count; first += 32) {
        Warp *warp = warps + first / 32;
        for (int state = 0; state < STATES; state++) warp->lanes_in[state] = 0;
        warp->has_partial_masks = false;
        warp->ready = low_bits(min(count - first, 32U));
        warp->lanes_in[EXITED] = ~warp->ready;
    }
}

static void run_block(Block *block, __global Thread *threads) {
    Warp warps[32];
    uint thread_count = start_threads(block, threads), count = (thread_count + 31) / 32;
    start_warps(warps, thread_count);
    while (!block->has_stopped) {
        uint ready = 0;
        FOR (uint number = 0; number < count; number++) {
            run_warp(block, warps + number, threads, 32 * number);
            ready |= warps[number].ready;
        }
        if (!ready && !block->has_stopped && !pass_barrier(block, warps, count)) break;
    }
}
