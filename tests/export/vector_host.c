/* A host that knows of the variant only what its header says, and what the JSON gave for ITEMS, LOCAL and its own
   arguments: the platform, the kernel's file and the build options. */
#include "k_host.h"
#include "setup.h"

int main(int count, char **arguments)
{
    if (count != 4 || set_up(arguments[1], arguments[2], arguments[3]))
        return 1;

    static float values[ITEMS];
    static k_x_t x[ITEMS];
    static k_out_t out[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        values[i] = (float)(i / 7.0);
    k_x_from_floats(x, values, ITEMS);
    cl_mem x_buffer = CHECKED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, &status));
    cl_mem out_buffer = CHECKED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof out, out, &status));
    CHECKED(status = clSetKernelArg(kernel, 0, sizeof x_buffer, &x_buffer));
    CHECKED(status = clSetKernelArg(kernel, 1, sizeof out_buffer, &out_buffer));
#ifdef k_ADDED_ARGUMENT
    k_added_argument_t items = ITEMS;
    CHECKED(status = clSetKernelArg(kernel, k_ADDED_ARGUMENT, sizeof items, &items));
#endif
    size_t global = k_global_size(ITEMS, LOCAL), local = LOCAL;
    CHECKED(status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    CHECKED(status = clEnqueueReadBuffer(queue, out_buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    k_out_to_floats(values, out, ITEMS);
    for (int i = 0; i < ITEMS; i++)
        printf("%a\n", values[i]);
    return 0;
}
