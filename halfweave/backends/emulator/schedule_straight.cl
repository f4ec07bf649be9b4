// Run a block whose threads never wait, one thread after another.

static void run_block(Block *block, __global Thread *threads) {
    uint number = 0;
    FOR (uint z = 0; z < block->size[2]; z++) {
        FOR (uint y = 0; y < block->size[1]; y++) {
            FOR (uint x = 0; x < block->size[0]; x++) run_thread(block, 0, 0, number++, x, y, z);
        }
    }
}
