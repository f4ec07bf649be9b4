// What a thread sees of its launch, its block and its warp. Addresses are the host's own.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// Unrolling the scheduler's loops would take longer than the rest of a build.
#define FOR _Pragma("clang loop unroll(disable) vectorize(disable)") for

// `launches.py` fills it in.
typedef struct {
    ulong fault, failed_condition, next_block, fences;
    ulong variables, parameters, scratch, scratch_bytes, threads_offset, local_offset, shared_bytes, dynamic_bytes;
    ulong grid[3], block[3];
} Launch;

typedef struct {
    __global Launch *launch;
    ulong variables, parameters, shared_memory, local_memory;
    uint grid[3], size[3], index[3];
    uint misaligned, far_shared;  // gathered from all addresses, which is quicker than a branch at each access
    bool has_stopped;
    uint votes_for, votes_against, counted_for, counted_against;  // at the coming barrier, and at the last
    ulong clock;
} Block;

// Why a thread has returned to the scheduler.
enum { EXITED, AT_BARRIER, AT_COLLECTIVE, CONVERGING, STATES };

typedef struct {
    uint ready, released, lanes_in[STATES];
    uint wanted[32];  // the mask of a lane's collective, or the place where it converges
    bool has_partial_masks;  // or else all of its collectives so far were for the whole warp
    struct { ulong of[32]; } posted, seen;  // the operands of the coming collective, and of the last
} Warp;

#define WAIT(point, reason) thread->resume_at = point; state = reason; goto leave; resume_##point:

static void stop(Block *block, ulong fault) {
    block->launch->fault = fault;
    block->has_stopped = true;
}

// Memory

typedef uchar __attribute__((may_alias, aligned(1))) Bits8;
typedef ushort __attribute__((may_alias, aligned(1))) Bits16;
typedef uint __attribute__((may_alias, aligned(1))) Bits32;
typedef ulong __attribute__((may_alias, aligned(1))) Bits64;

#define AT(bits, address) (*(__global Bits##bits *)(address))
#define VOLATILE_AT(bits, address) (*(volatile __global Bits##bits *)(address))

// An offset that is far outside wraps around, so that it cannot reach the host's own data.
static ulong in_shared_memory(ulong shared_memory, uint offset, uint *far_shared) {
    offset += SHARED_REACH;
    *far_shared |= offset & -(4 * SHARED_REACH);
    return shared_memory - SHARED_REACH + (offset & (4 * SHARED_REACH - 1));
}

// These tell whether they have stored. A misaligned address is a fault that is noted elsewhere.
static bool swap_64(ulong address, ulong old, ulong new) {
    return address % 8 || atom_cmpxchg((volatile __global ulong *)address, old, new) == old;
}

static bool swap_32(ulong address, uint old, uint new) {
    return address % 4 || atomic_cmpxchg((volatile __global uint *)address, old, new) == old;
}

static bool swap_16(ulong address, ushort old, ushort new) {
    uint shift = address % 4 * 8, neighbour = VOLATILE_AT(32, address & -4UL) & ~(0xffffU << shift);
    return address % 2 || swap_32(address & -4UL, neighbour | (uint)old << shift, neighbour | (uint)new << shift);
}

static void fence(Block *block) { atom_inc(&block->launch->fences); }

// Barriers and collectives

static void count_votes(Block *block) {
    block->counted_for = block->votes_for;
    block->counted_against = block->votes_against;
    block->votes_for = block->votes_against = 0;
}

static void post(Warp *warp, uint lane, uint mask, ulong value) {
    warp->wanted[lane] = mask;
    warp->posted.of[lane] = value;
    if (mask != UINT_MAX) warp->has_partial_masks = true;
}

static uint lanes_that_posted(const Warp *warp, ulong value) {
    uint lanes = 0;
    FOR (int lane = 0; lane < 32; lane++) lanes |= (uint)(warp->seen.of[lane] == value) << lane;
    return lanes;
}

static uint posted_by(const Warp *warp, uint lane) { return warp->released >> lane & 1 ? warp->seen.of[lane] : 0; }
