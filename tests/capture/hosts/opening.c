/* A host that is not linked with OpenCL, and looks each function up. Its argument is a platform's name. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define FOUND(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int count, char **words)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_platform_id platforms[8];
    cl_device_id device = NULL;
    cl_uint found = 0;
    FOUND(clGetPlatformIDs)(8, platforms, &found);
    for (cl_uint at = 0; at < found && count > 1; at++) {
        char name[256];
        FOUND(clGetPlatformInfo)(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, words[1]))
            FOUND(clGetDeviceIDs)(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    cl_context context = FOUND(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = FOUND(clCreateCommandQueue)(context, device, 0, NULL);
    const char *source = "kernel void twice(global float *x) { x[0] *= 2; }";
    cl_program program = FOUND(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    FOUND(clBuildProgram)(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = FOUND(clCreateKernel)(program, "twice", NULL);

    float value = 3;
    cl_mem x = FOUND(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    FOUND(clSetKernelArg)(kernel, 0, sizeof x, &x);
    FOUND(clEnqueueTask)(queue, kernel, 0, NULL, NULL);
    FOUND(clEnqueueReadBuffer)(queue, x, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    printf("%g\n", value);
    return 0;
}
