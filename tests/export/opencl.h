/* The little of OpenCL that the hosts call, so that the tests need no development package. */
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef void *cl_platform_id, *cl_device_id, *cl_context, *cl_command_queue, *cl_program, *cl_kernel, *cl_mem;

enum { CL_TRUE = 1, CL_DEVICE_TYPE_CPU = 2, CL_MEM_COPY_HOST_PTR = 32, CL_PLATFORM_NAME = 0x902 };

cl_int clGetPlatformIDs(cl_uint, void **, cl_uint *);
cl_int clGetPlatformInfo(void *, cl_uint, size_t, void *, size_t *);
cl_int clGetDeviceIDs(void *, uint64_t, cl_uint, void **, cl_uint *);
void *clCreateContext(void *, cl_uint, void **, void *, void *, cl_int *);
void *clCreateCommandQueue(void *, void *, uint64_t, cl_int *);
void *clCreateProgramWithSource(void *, cl_uint, const char **, size_t *, cl_int *);
cl_int clBuildProgram(void *, cl_uint, void **, char *, void *, void *);
void *clCreateKernel(void *, const char *, cl_int *);
void *clCreateBuffer(void *, uint64_t, size_t, void *, cl_int *);
cl_int clSetKernelArg(void *, cl_uint, size_t, void *);
cl_int clEnqueueNDRangeKernel(void *, void *, cl_uint, size_t *, size_t *, size_t *, cl_uint, void *, void *);
cl_int clEnqueueReadBuffer(void *, void *, cl_uint, size_t, size_t, void *, cl_uint, void *, void *);
