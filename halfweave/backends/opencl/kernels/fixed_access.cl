/* One spelling of fixed16, in one width. The first kernel checks it, and the stencil times it. */
typedef $stored __attribute__((aligned(2))) hw_anywhere;
#define AT(pointer, index) (*(__global hw_anywhere *)((pointer) + (index)))
__kernel void check(__global const $stored *codes, __global $float *decoded, __global const $float *x, __global $stored *encoded)
{
    int i = get_global_id(0);
    decoded[i] = $decode(codes[i]);
    encoded[i] = $encode(x[i]);
}
__kernel $hint void smooth(__global short *a, __global short *b)
{
    int n = $side + 2, i = (get_global_id(1) + 1) * n + get_global_id(0) * $lanes + 1;
    AT(b, i) = $encode(0.25f * ($decode(AT(a, i - 1)) + $decode(AT(a, i + 1)) + $decode(AT(a, i - n)) + $decode(AT(a, i + n))));
}
#undef AT
