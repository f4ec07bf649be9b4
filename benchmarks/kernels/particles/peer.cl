__kernel void particles(__global const T_x *x, __global const T_v *v, __global const T_field *field,
                        __global T_next_x *next_x, __global T_next_v *next_v)
{
    size_t i = get_global_id(0);
    int cell = (int)V(x[i]);
    LET(weight, V(x[i]) - cell);
    LET(speed, V(v[i]) + 0.03125f * (V(field[cell]) + V(weight) * (V(field[cell + 1]) - V(field[cell]))));
    next_v[i] = TO(T_next_v, speed);
    next_x[i] = TO(T_next_x, V(x[i]) + 0.5f * V(speed));
}
