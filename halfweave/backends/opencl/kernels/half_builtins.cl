/* It only has to build. */
__kernel void with_builtins(__global const half *a, __global float4 *out) { out[0] = convert_float4(vload4(0, a)); }
