/* What every host does first: find the device, and build the kernel `k`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_int status;
#define CHECKED(call) (call); if (status) return fprintf(stderr, "line %d: OpenCL error %d\n", __LINE__, status), 1

static char *text_of(const char *path)
{
    char *text = (char *)calloc(1 << 20, 1);
    FILE *file = fopen(path, "rb");
    if (!file || !fread(text, 1, (1 << 20) - 1, file))
        exit(2);
    fclose(file);
    return text;
}

static int set_up(const char *platform, const char *file, char *options)
{
    cl_platform_id platforms[16];
    cl_uint found, chosen = 0;
    CHECKED(status = clGetPlatformIDs(16, platforms, &found));
    for (cl_uint at = 0; at < found; at++) {
        char name[256];
        clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, platform))
            chosen = at;
    }
    cl_device_id device;
    CHECKED(status = clGetDeviceIDs(platforms[chosen], CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = CHECKED(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    queue = CHECKED(clCreateCommandQueue(context, device, 0, &status));
    const char *source = text_of(file);
    cl_program program = CHECKED(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    CHECKED(status = clBuildProgram(program, 1, &device, options, NULL, NULL));
    kernel = CHECKED(clCreateKernel(program, "k", &status));
    return 0;
}
