__kernel void matvec(__global const T_a *a, __global const T_b *b, __global const T_x *x,
                     __global const T_bias *bias, __global T_y *y, int columns)
{
    int row = get_global_id(0), rows = get_global_size(0);
    LET(sum, 0.0f);
    for (int column = 0; column < columns; column++) {
        LET(entry, V(a[column * rows + row]) + 0.015625f * V(b[column * rows + row]));
        sum = TO(T_sum, V(sum) + V(entry) * V(x[column]));
    }
    y[row] = TO(T_y, V(sum) + V(bias[row]));
}
