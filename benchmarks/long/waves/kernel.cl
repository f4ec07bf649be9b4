// A 2-D electromagnetic field on a staggered grid, driven along one edge.
__kernel void drive(__global double *ez, double strength, int n)
{
    int row = get_global_id(0);
    ez[row * n + 1] += strength;
}

__kernel void magnetic(__global double *hx, __global double *hy, __global const double *ez, double courant, int n)
{
    int at = get_global_id(1) * n + get_global_id(0);
    double here = ez[at];
    hx[at] -= courant * (ez[at + n] - here);
    hy[at] += courant * (ez[at + 1] - here);
}

__kernel void electric(__global double *ez, __global const double *hx, __global const double *hy,
                       __global const double *permittivity, double courant, int n)
{
    int at = (get_global_id(1) + 1) * n + get_global_id(0) + 1;
    double curl = hy[at] - hy[at - 1] - hx[at] + hx[at - n];
    ez[at] += courant * curl / permittivity[at];
}
