/* A host as a user would write it with the exported header. It prints its outputs exactly. */
#include "k_host.h"
#include "setup.h"

enum { N = 64 };

int main(int count, char **arguments)
{
    if (count != 2 || set_up(arguments[1], "k.cl", text_of("build-options.txt")))
        return 1;

    static k_bodies_t bodies[N];
    static k_field_t field[N];
    static k_out_t out[N];
    for (int i = 0; i < N; i++) {
        bodies[i].tag = (int8_t)i;
        bodies[i].mass = k_Body_mass_from_double((i + 1) / 7.0);
        for (int lane = 0; lane < 3; lane++) {
            bodies[i].at[lane] = k_Body_at_from_double((float)(i / 3.0));
            field[i].s[lane] = k_field_from_double(i / 11.0);
        }
        bodies[i].springs[1].stiffness = k_Spring_stiffness_from_double((float)0.3);
    }
    /* Just above a tie between two halves: by way of float it would round down. */
    k_step_t step = k_step_from_double(1 + 1.0 / 2048 + 1e-12);
    void *data[] = {bodies, field, out};
    size_t sizes[] = {sizeof bodies, sizeof field, sizeof out}, items = N;
    cl_mem buffers[3];
    for (cl_uint at = 0; at < 3; at++) {
        buffers[at] = CHECKED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[at], data[at], &status));
        CHECKED(status = clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]));
    }
    CHECKED(status = clSetKernelArg(kernel, 3, sizeof step, &step));
    CHECKED(status = clSetKernelArg(kernel, 4, N * sizeof(k_shared_t), NULL));
    CHECKED(status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    CHECKED(status = clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    for (int i = 0; i < N; i++)
        printf("%a\n", k_out_to_double(out[i]));
    return 0;
}
