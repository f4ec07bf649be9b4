"""The largest eigenvalue of a matrix, by power iteration. The host normalises, and decides when to stop."""

import numpy as np
import pyopencl as cl

SIZE = 2048
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void multiply(__global const double *matrix, __global const double *vector, __global double *product, int size)
{
    int row = get_global_id(0);
    double sum = 0;
    for (int column = 0; column < size; column++)
        sum += matrix[column * size + row] * vector[column];
    product[row] = sum;
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
multiply = cl.Program(context, SOURCE).build().multiply

points = np.linspace(0, 1, SIZE)
covariance = np.exp(-np.abs(points[:, None] - points) / 0.05)
matrix = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=covariance)
vector, product = (cl.Buffer(context, cl.mem_flags.READ_WRITE, points.nbytes) for _ in range(2))

guess, eigenvalue = np.full(SIZE, SIZE**-0.5), 0.0
for _ in range(200):
    cl.enqueue_copy(queue, vector, guess)
    multiply(queue, (SIZE,), None, matrix, vector, product, np.int32(SIZE))
    cl.enqueue_copy(queue, guess, product)
    earlier, eigenvalue = eigenvalue, float(np.linalg.norm(guess))
    guess /= eigenvalue
    if abs(eigenvalue - earlier) < 1e-5 * eigenvalue:
        break
print(f"The largest eigenvalue is {eigenvalue:.6f}.")
