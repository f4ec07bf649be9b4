/* The part of OpenCL that this library calls or stands in for, so that building it needs no development package. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint, cl_bool;
typedef uint64_t cl_flags;
typedef void *cl_platform_id, *cl_device_id, *cl_context, *cl_command_queue, *cl_mem, *cl_sampler, *cl_program,
    *cl_kernel, *cl_event;
typedef void (*BuildCallback)(cl_program, void *);
typedef void (*EventCallback)(cl_event, cl_int, void *);

typedef struct {
    cl_uint order, type;
} cl_image_format;

typedef struct {
    cl_uint type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    cl_uint levels, samples;
    cl_mem buffer;
} cl_image_desc;

typedef struct {
    size_t origin, size;
} cl_buffer_region;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_TRUE = 1,

    CL_INVALID_VALUE = -30,
    CL_INVALID_CONTEXT = -34,
    CL_INVALID_COMMAND_QUEUE = -36,
    CL_INVALID_MEM_OBJECT = -38,
    CL_INVALID_PROGRAM = -44,
    CL_INVALID_KERNEL = -48,
    CL_INVALID_ARG_INDEX = -49,
    CL_INVALID_ARG_SIZE = -51,
    CL_INVALID_EVENT = -58,

    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_USE_HOST_PTR = 1 << 3,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_MEM_HOST_WRITE_ONLY = 1 << 7,
    CL_MEM_HOST_READ_ONLY = 1 << 8,
    CL_MEM_HOST_NO_ACCESS = 1 << 9,
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,
    CL_MAP_WRITE_INVALIDATE_REGION = 1 << 2,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_QUEUE_CONTEXT = 0x1090,
    CL_QUEUE_DEVICE = 0x1091,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE3D = 0x10F2,
    CL_MEM_OBJECT_IMAGE1D = 0x10F4,
    CL_MEM_TYPE = 0x1100,
    CL_IMAGE_FORMAT = 0x1110,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_IMAGE_WIDTH = 0x1114, /* the height and the depth follow */
    CL_SAMPLER_NORMALIZED_COORDS = 0x1152, /* the addressing mode and the filter follow */
    CL_PROGRAM_CONTEXT = 0x1161,
    CL_PROGRAM_SOURCE = 0x1164,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_NUM_KERNELS = 0x1167,
    CL_PROGRAM_KERNEL_NAMES = 0x1168,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
};

/* Every OpenCL object starts with a pointer to its driver's table of functions. Calling on through that works under
   any loader, also one that the program has opened privately. */
#define CALL(name, object, ...) DRIVER(name, object)(object, ##__VA_ARGS__)
#define DRIVER(name, object) ((__typeof__(&name))(*(void *const *const *)(object))[SLOT_##name])

/* A function with its position in that table. Those that this library defines are exported. */
#define FUNCTION(slot, result, name, ...) \
    enum { SLOT_##name = slot };          \
    __attribute__((visibility("default"))) result name(__VA_ARGS__)

#define QUERY cl_uint, size_t, void *, size_t *
#define EVENTS cl_uint, const cl_event *, cl_event *
#define SIZES const size_t *

FUNCTION(1, cl_int, clGetPlatformInfo, cl_platform_id, QUERY);
FUNCTION(3, cl_int, clGetDeviceInfo, cl_device_id, QUERY);
FUNCTION(10, cl_int, clRetainCommandQueue, cl_command_queue);
FUNCTION(11, cl_int, clReleaseCommandQueue, cl_command_queue);
FUNCTION(12, cl_int, clGetCommandQueueInfo, cl_command_queue, QUERY);
FUNCTION(14, cl_mem, clCreateBuffer, cl_context, cl_flags, size_t, void *, cl_int *);
FUNCTION(15, cl_mem, clCreateImage2D, cl_context, cl_flags, const cl_image_format *, size_t, size_t, size_t, void *,
         cl_int *);
FUNCTION(16, cl_mem, clCreateImage3D, cl_context, cl_flags, const cl_image_format *, size_t, size_t, size_t, size_t,
         size_t, void *, cl_int *);
FUNCTION(17, cl_int, clRetainMemObject, cl_mem);
FUNCTION(18, cl_int, clReleaseMemObject, cl_mem);
FUNCTION(20, cl_int, clGetMemObjectInfo, cl_mem, QUERY);
FUNCTION(21, cl_int, clGetImageInfo, cl_mem, QUERY);
FUNCTION(22, cl_sampler, clCreateSampler, cl_context, cl_bool, cl_uint, cl_uint, cl_int *);
FUNCTION(25, cl_int, clGetSamplerInfo, cl_sampler, QUERY);
FUNCTION(26, cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **, SIZES, cl_int *);
FUNCTION(28, cl_int, clRetainProgram, cl_program);
FUNCTION(29, cl_int, clReleaseProgram, cl_program);
FUNCTION(30, cl_int, clBuildProgram, cl_program, cl_uint, const cl_device_id *, const char *, BuildCallback, void *);
FUNCTION(32, cl_int, clGetProgramInfo, cl_program, QUERY);
FUNCTION(33, cl_int, clGetProgramBuildInfo, cl_program, cl_device_id, QUERY);
FUNCTION(34, cl_kernel, clCreateKernel, cl_program, const char *, cl_int *);
FUNCTION(35, cl_int, clCreateKernelsInProgram, cl_program, cl_uint, cl_kernel *, cl_uint *);
FUNCTION(38, cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void *);
FUNCTION(39, cl_int, clGetKernelInfo, cl_kernel, QUERY);
FUNCTION(41, cl_int, clWaitForEvents, cl_uint, const cl_event *);
FUNCTION(42, cl_int, clGetEventInfo, cl_event, QUERY);
FUNCTION(43, cl_int, clRetainEvent, cl_event);
FUNCTION(44, cl_int, clReleaseEvent, cl_event);
FUNCTION(46, cl_int, clFlush, cl_command_queue);
FUNCTION(47, cl_int, clFinish, cl_command_queue);
FUNCTION(48, cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *, EVENTS);
FUNCTION(49, cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *, EVENTS);
FUNCTION(50, cl_int, clEnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, EVENTS);
FUNCTION(51, cl_int, clEnqueueReadImage, cl_command_queue, cl_mem, cl_bool, SIZES, SIZES, size_t, size_t, void *,
         EVENTS);
FUNCTION(52, cl_int, clEnqueueWriteImage, cl_command_queue, cl_mem, cl_bool, SIZES, SIZES, size_t, size_t, const void *,
         EVENTS);
FUNCTION(53, cl_int, clEnqueueCopyImage, cl_command_queue, cl_mem, cl_mem, SIZES, SIZES, SIZES, EVENTS);
FUNCTION(54, cl_int, clEnqueueCopyImageToBuffer, cl_command_queue, cl_mem, cl_mem, SIZES, SIZES, size_t, EVENTS);
FUNCTION(55, cl_int, clEnqueueCopyBufferToImage, cl_command_queue, cl_mem, cl_mem, size_t, SIZES, SIZES, EVENTS);
FUNCTION(56, void *, clEnqueueMapBuffer, cl_command_queue, cl_mem, cl_bool, cl_flags, size_t, size_t, EVENTS, cl_int *);
FUNCTION(57, void *, clEnqueueMapImage, cl_command_queue, cl_mem, cl_bool, cl_flags, SIZES, SIZES, size_t *, size_t *,
         EVENTS, cl_int *);
FUNCTION(58, cl_int, clEnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, EVENTS);
FUNCTION(59, cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, SIZES, SIZES, SIZES, EVENTS);
FUNCTION(60, cl_int, clEnqueueTask, cl_command_queue, cl_kernel, EVENTS);
FUNCTION(61, cl_int, clEnqueueNativeKernel, cl_command_queue, void (*)(void *), void *, size_t, cl_uint, const cl_mem *,
         const void **, EVENTS);
FUNCTION(63, cl_int, clEnqueueWaitForEvents, cl_command_queue, cl_uint, const cl_event *);
FUNCTION(81, cl_int, clSetEventCallback, cl_event, cl_int, EventCallback, void *);
FUNCTION(82, cl_mem, clCreateSubBuffer, cl_mem, cl_flags, cl_uint, const void *, cl_int *);
FUNCTION(84, cl_event, clCreateUserEvent, cl_context, cl_int *);
FUNCTION(85, cl_int, clSetUserEventStatus, cl_event, cl_int);
FUNCTION(86, cl_int, clEnqueueReadBufferRect, cl_command_queue, cl_mem, cl_bool, SIZES, SIZES, SIZES, size_t, size_t,
         size_t, size_t, void *, EVENTS);
FUNCTION(87, cl_int, clEnqueueWriteBufferRect, cl_command_queue, cl_mem, cl_bool, SIZES, SIZES, SIZES, size_t, size_t,
         size_t, size_t, const void *, EVENTS);
FUNCTION(88, cl_int, clEnqueueCopyBufferRect, cl_command_queue, cl_mem, cl_mem, SIZES, SIZES, SIZES, size_t, size_t,
         size_t, size_t, EVENTS);
FUNCTION(96, cl_mem, clCreateImage, cl_context, cl_flags, const cl_image_format *, const cl_image_desc *, void *,
         cl_int *);
FUNCTION(102, cl_int, clEnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t, EVENTS);
FUNCTION(103, cl_int, clEnqueueFillImage, cl_command_queue, cl_mem, const void *, SIZES, SIZES, EVENTS);
FUNCTION(104, cl_int, clEnqueueMigrateMemObjects, cl_command_queue, cl_uint, const cl_mem *, cl_flags, EVENTS);
FUNCTION(105, cl_int, clEnqueueMarkerWithWaitList, cl_command_queue, EVENTS);
FUNCTION(106, cl_int, clEnqueueBarrierWithWaitList, cl_command_queue, EVENTS);
FUNCTION(107, void *, clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *);
FUNCTION(133, cl_sampler, clCreateSamplerWithProperties, cl_context, const uint64_t *, cl_int *);
FUNCTION(134, cl_int, clSetKernelArgSVMPointer, cl_kernel, cl_uint, const void *);
FUNCTION(137, cl_kernel, clCloneKernel, cl_kernel, cl_int *);
FUNCTION(146, cl_mem, clCreateBufferWithProperties, cl_context, const uint64_t *, cl_flags, size_t, void *, cl_int *);
FUNCTION(147, cl_mem, clCreateImageWithProperties, cl_context, const uint64_t *, cl_flags, const cl_image_format *,
         const cl_image_desc *, void *, cl_int *);
