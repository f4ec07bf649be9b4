/* Prints the seconds of 20,000 small launches, or with "move", those of writing and of reading 256 MiB. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *SOURCE = "__kernel void advance(__global const double *from, __global double *to, int step)\n"
                            "{ to[get_global_id(0)] = from[get_global_id(0)] / 2 + step % 3; }\n";

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint found = 0;
    clGetPlatformIDs(8, platforms, &found);
    for (cl_uint at = 0; at < found && count > 2; at++) {
        char name[256];
        clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, words[1]))
            clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL))
        return 1;
    cl_kernel kernel = clCreateKernel(program, "advance", NULL);

    int moves = !strcmp(words[2], "move");
    size_t items = 256, bytes = moves ? 1 << 28 : items * sizeof(double);
    double *values = malloc(bytes);
    for (size_t at = 0; at < bytes / sizeof(double); at++)
        values[at] = at % 1000 / 7.0;
    cl_mem fields[2];
    for (int field = 0; field < 2; field++)
        fields[field] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, NULL);

    double start = now();
    for (int step = 0; step < (moves ? 1 : 20000); step++) {
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &fields[step % 2]);
        clSetKernelArg(kernel, 1, sizeof(cl_mem), &fields[1 - step % 2]);
        clSetKernelArg(kernel, 2, sizeof step, &step);
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL))
            return 1;
    }
    clFinish(queue);
    if (moves) {
        start = now();
        clEnqueueWriteBuffer(queue, fields[0], CL_TRUE, 0, bytes, values, 0, NULL, NULL);
        printf("%f ", now() - start);
        start = now();
    }
    if (clEnqueueReadBuffer(queue, fields[0], CL_TRUE, 0, bytes, values, 0, NULL, NULL))
        return 1;
    printf("%f\n", now() - start);
    return 0;
}
