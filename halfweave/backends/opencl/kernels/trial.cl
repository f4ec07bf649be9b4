/* Shows whether the device runs a kernel at all. */
__kernel void trial(__global int *out) { out[get_global_id(0)] = 3 * get_global_id(0); }
