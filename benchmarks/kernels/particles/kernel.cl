// Push particles through a field that is interpolated from a grid. Positions are in cells.
__kernel void particles(__global const double *x, __global const double *v, __global const double *field,
                        __global double *next_x, __global double *next_v)
{
    size_t i = get_global_id(0);
    int cell = (int)x[i];
    double weight = x[i] - cell;
    double speed = v[i] + 0.03125 * (field[cell] + weight * (field[cell + 1] - field[cell]));
    next_v[i] = speed;
    next_x[i] = x[i] + 0.5 * speed;
}
