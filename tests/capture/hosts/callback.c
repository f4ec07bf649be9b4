/* A host whose event callback enqueues a read behind further launches. Its argument is a platform's name. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ITEMS = 1 << 20 };

static cl_command_queue queue;
static cl_mem buffer;
static double first;
static atomic_bool was_called;

static void read_back(cl_event event, cl_int status, void *unused)
{
    clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof first, &first, 0, NULL, NULL);
    was_called = 1;
}

int main(int count, char **words)
{
    alarm(60);
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint found = 0;
    clGetPlatformIDs(8, platforms, &found);
    for (cl_uint at = 0; at < found && count > 1; at++) {
        char name[256];
        clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, words[1]))
            clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    const char *source = "kernel void set(global double *x) { x[get_global_id(0)] = 1.5; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "set", NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(double), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    for (int launch = 0; launch < 30; launch++) {
        cl_event event;
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, &event);
        if (launch == 20)
            clSetEventCallback(event, CL_COMPLETE, read_back, NULL);
    }
    clFlush(queue);
    while (!was_called)
        usleep(100);
    clFinish(queue);
    printf("%g\n", first);
    return 0;
}
