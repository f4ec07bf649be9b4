// Run a grid. Each work-item takes whole blocks, in their order, so that a block may wait for an earlier one.

static __attribute__((noinline)) void run_blocks(__global Launch *launch, ulong worker) {
    ulong scratch = launch->scratch + worker * launch->scratch_bytes;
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
        FOR (ulong offset = 0; offset < shared_bytes; offset += 8) AT(64, scratch + SHARED_START + offset) = 0;
        run_block(&block, threads);
        if (block.misaligned) stop(&block, MISALIGNED);
        if (block.far_shared) stop(&block, ILLEGAL_ADDRESS);
    }
}

// The runtimes make several copies of a kernel's own body, and would try to vectorise it.
#ifdef cl_intel_vec_len_hint
__attribute__((intel_vec_len_hint(1)))
#endif
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run_grid(ulong launch) {
    run_blocks((__global Launch *)launch, get_global_id(0));
}
