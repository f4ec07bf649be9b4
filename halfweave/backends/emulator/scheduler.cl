// Run a grid. Each work-item takes whole blocks, in their order, and calls `run_thread` for their threads.
// A thread that has to wait for others returns, and a later call resumes it.

#if WAITS

#define TURNS 64  // that a warp gets at a time, so that one which polls memory lets the others run

// The lanes at collectives that have all their members. Those that have exited are not waited for.
static uint complete_collectives(const Warp *warp) {
    uint complete = 0;
    for (uint left = warp->lanes_in[AT_COLLECTIVE]; left;) {
        uint mask = warp->wanted[31 - clz(left)], arrived = 0;
        for (int lane = 0; lane < 32; lane++) arrived |= (uint)(warp->wanted[lane] == mask) << lane;
        arrived &= left;
        left &= ~arrived;
        if (!(mask & ~arrived & ~warp->lanes_in[EXITED])) complete |= arrived;
    }
    return complete;
}

// Letting those go first is how lanes that have diverged meet again.
static uint lanes_furthest_behind(const Warp *warp) {
    uint lanes = 0, earliest = UINT_MAX;
    for (int lane = 0; lane < 32; lane++) {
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
        for (int lane = 0; lane < 32; lane++) warp->seen[lane] = warp->posted[lane];
    } else if (warp->lanes_in[CONVERGING]) {
        lanes = lanes_furthest_behind(warp);
    }
    warp->lanes_in[AT_COLLECTIVE] &= ~lanes;
    warp->lanes_in[CONVERGING] &= ~lanes;
    warp->ready = warp->released = lanes;
}

static void run_warp(Block *block, Warp *warp, __global Thread *threads, uint first) {
    for (int turn = 0; warp->ready && turn < TURNS; turn++) {
        uint ready = warp->ready;
#pragma unroll 1
        for (uint lane = 0; lane < 32; lane++) {
            if (!(ready >> lane & 1)) continue;
            __global Thread *thread = threads + first + lane;
            int state = run_thread(block, warp, thread, first + lane, thread->x, thread->y, thread->z);
            warp->lanes_in[state] |= 1U << lane;
        }
        release_lanes(warp);
    }
}

// No thread is ready. Tell whether any is afterwards.
static bool pass_barrier(Block *block, Warp *warps, uint count) {
    uint ready = 0;
    for (Warp *warp = warps; warp < warps + count; warp++) {
        if (warp->lanes_in[AT_COLLECTIVE]) stop(block, DEADLOCK);
        ready |= warp->ready = warp->lanes_in[AT_BARRIER];
        warp->lanes_in[AT_BARRIER] = 0;
    }
    block->counted_for = block->votes_for;
    block->counted_against = block->votes_against;
    block->votes_for = block->votes_against = 0;
    return ready;
}

static void start_threads(const Block *block, Warp *warps, __global Thread *threads) {
    uint count = 0;
    for (uint z = 0; z < block->size[2]; z++) {
        for (uint y = 0; y < block->size[1]; y++) {
            for (uint x = 0; x < block->size[0]; x++) {
                __global Thread *thread = threads + count++;
                thread->x = x, thread->y = y, thread->z = z, thread->resume_at = 0;
            }
        }
    }
    for (uint first = 0; first < count; first += 32) {
        Warp *warp = warps + first / 32;
        for (int state = 0; state < STATES; state++) warp->lanes_in[state] = 0;
        warp->ready = low_bits(min(count - first, 32U));
        warp->lanes_in[EXITED] = ~warp->ready;
    }
}

static void run_block(Block *block, __global Thread *threads) {
    Warp warps[32];
    uint count = (block->size[0] * block->size[1] * block->size[2] + 31) / 32;
    start_threads(block, warps, threads);
    while (!block->has_stopped) {
        uint ready = 0;
        for (uint number = 0; number < count; number++) {
            run_warp(block, warps + number, threads, 32 * number);
            ready |= warps[number].ready;
        }
        if (!ready && !block->has_stopped && !pass_barrier(block, warps, count)) break;
    }
}

#else

static void run_block(Block *block, __global Thread *threads) {
    uint number = 0;
    for (uint z = 0; z < block->size[2]; z++) {
        for (uint y = 0; y < block->size[1]; y++) {
#pragma unroll 1
            for (uint x = 0; x < block->size[0]; x++) run_thread(block, 0, 0, number++, x, y, z);
        }
    }
}

#endif

#ifdef cl_intel_vec_len_hint
__attribute__((intel_vec_len_hint(1)))
#endif
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run_grid(ulong address) {
    __global Launch *launch = (__global Launch *)address;
    ulong scratch = launch->scratch + get_global_id(0) * launch->scratch_bytes;
    Block block = {launch, launch->variables, launch->parameters, scratch, scratch + launch->local_offset};
    for (int axis = 0; axis < 3; axis++) {
        block.grid[axis] = launch->grid[axis];
        block.size[axis] = launch->block[axis];
    }
    ulong blocks = launch->grid[0] * launch->grid[1] * launch->grid[2], shared_bytes = launch->shared_bytes;
    __global Thread *threads = (__global Thread *)(scratch + launch->threads_offset);

    while (!VOLATILE_AT(64, &launch->fault)) {
        ulong number = atom_inc(&launch->next_block);
        if (number >= blocks) break;
        block.index[0] = number % block.grid[0];
        block.index[1] = number / block.grid[0] % block.grid[1];
        block.index[2] = number / block.grid[0] / block.grid[1];
        // What a block finds in shared memory must not depend on which blocks ran here before it.
        for (ulong offset = 0; offset < shared_bytes; offset += 8) AT(64, scratch + SHARED_START + offset) = 0;
        run_block(&block, threads);
        if (block.misaligned) stop(&block, MISALIGNED);
        if (block.far_shared) stop(&block, ILLEGAL_ADDRESS);
    }
}
