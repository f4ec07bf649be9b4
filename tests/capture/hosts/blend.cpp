// A C++ host whose objects are released after `main`. Its arguments are a platform's name, and the kernel's file.
//
// With EDITED, it is the host that CHANGES.md asks for with x in bfloat16, y in half, a in float, and vectors.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#ifdef EDITED
#include "blend_host.h"
#endif

static cl_context context;
static std::vector<std::shared_ptr<_cl_mem>> buffers;

static cl_device_id device_of(const std::string &platform)
{
    cl_platform_id platforms[8];
    cl_device_id device = nullptr;
    cl_uint found = 0;
    clGetPlatformIDs(8, platforms, &found);
    for (cl_uint at = 0; at < found; at++) {
        char name[256];
        clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, nullptr);
        if (name == platform)
            clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    }
    return device;
}

template <typename T> static cl_mem buffer_of(std::vector<T> &values)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T), values.data(), nullptr);
    buffers.emplace_back(buffer, clReleaseMemObject);
    return buffer;
}

int main(int, char **words)
{
    cl_device_id device = device_of(words[1]);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    std::stringstream file;
    file << std::ifstream(words[2]).rdbuf();
    std::string source = file.str();
    const char *text = source.c_str();
    cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    cl_kernel kernel = clCreateKernel(program, "blend", nullptr);

    size_t items = 1020, group = 20; // no multiple of the group times the vectors' width
    std::vector<double> x(items), y(items);
    for (size_t i = 0; i < items; i++) {
        x[i] = i / 7.0;
        y[i] = 1 / (i + 3.0);
    }
#ifdef EDITED
    std::vector<blend_x_t> device_x(items);
    std::vector<blend_y_t> device_y(items);
    blend_x_from_doubles(device_x.data(), x.data(), items);
    blend_y_from_doubles(device_y.data(), y.data(), items);
    float a = 0.3;
    cl_ulong undivided = items;
    clSetKernelArg(kernel, 3, sizeof undivided, &undivided);
    size_t global = (items / 8 / group + 1) * group;
#else
    std::vector<double> &device_x = x, &device_y = y;
    double a = 0.3;
    size_t global = items;
#endif
    cl_mem from = buffer_of(device_x), to = buffer_of(device_y);
    clSetKernelArg(kernel, 0, sizeof from, &from);
    clSetKernelArg(kernel, 1, sizeof to, &to);
    clSetKernelArg(kernel, 2, sizeof a, &a);
    for (int step = 0; step < 3; step++)
        if (clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &group, 0, nullptr, nullptr))
            return 1;
    clEnqueueReadBuffer(queue, to, CL_TRUE, 0, items * sizeof device_y[0], device_y.data(), 0, nullptr, nullptr);
#ifdef EDITED
    blend_y_to_doubles(y.data(), device_y.data(), items);
#endif
    for (double value : y)
        std::printf("%a\n", value);
}
