/* Copy and fill, a word for each work-item. */
__kernel void copy(__global uint *to, __global const uint *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
__kernel void fill(__global uint *to, uint word) { to[get_global_id(0)] = word; }
