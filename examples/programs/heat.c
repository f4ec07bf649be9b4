/* Heat spreads over a plate of hot and cold squares. Build it with: cc heat.c -o heat -lOpenCL */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 2048, STEPS = 40 };

static const char *SOURCE =
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "__kernel void spread(__global const double *now, __global double *next, int side, double rate)\n"
    "{\n"
    "    int x = get_global_id(0) + 1, y = get_global_id(1) + 1, at = y * side + x;\n"
    "    double around = now[at - 1] + now[at + 1] + now[at - side] + now[at + side];\n"
    "    next[at] = now[at] + rate * (around - 4 * now[at]);\n"
    "}\n";

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: OpenCL error %d\n", what, status);
        exit(1);
    }
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "no platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "no device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "the context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "the queue");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "the build");
    cl_kernel spread = clCreateKernel(program, "spread", NULL);

    size_t bytes = sizeof(double) * SIDE * SIDE;
    double *plate = malloc(bytes);
    for (int at = 0; at < SIDE * SIDE; at++)
        plate[at] = (at / SIDE / 16 + at % SIDE / 16) % 2 ? 90.1 : 20.3;
    cl_mem fields[2];
    for (int field = 0; field < 2; field++) {
        fields[field] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, plate, &status);
        check(status, "a buffer");
    }

    int side = SIDE;
    double rate = 0.2;
    size_t inner[] = {SIDE - 2, SIDE - 2};
    clSetKernelArg(spread, 2, sizeof side, &side);
    clSetKernelArg(spread, 3, sizeof rate, &rate);
    for (int step = 0; step < STEPS; step++) {
        clSetKernelArg(spread, 0, sizeof(cl_mem), &fields[step % 2]);
        clSetKernelArg(spread, 1, sizeof(cl_mem), &fields[1 - step % 2]);
        check(clEnqueueNDRangeKernel(queue, spread, 2, NULL, inner, NULL, 0, NULL, NULL), "a launch");
    }
    check(clEnqueueReadBuffer(queue, fields[STEPS % 2], CL_TRUE, 0, bytes, plate, 0, NULL, NULL), "the read");
    printf("After %d steps, the middle of a hot square is at %.6f degrees.\n", STEPS, plate[1000 * SIDE + 1016]);
    return 0;
}
