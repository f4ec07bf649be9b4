/* A host with each kind of call. Its arguments are a part of a platform's name, and the folder of the sources.

   With EDITED, it is the host that CHANGES.md asks for when all sites are in float. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef EDITED
typedef float real;
#define FIRST_SOURCE "axpy.cl"
#else
typedef double real;
#define FIRST_SOURCE "calls.cl"
#endif

typedef struct {
    real position, speed;
    int id;
} Particle;

typedef struct {
    int steps;
    real dt;
} Settings;

enum { N = 256, BYTES = N * sizeof(real) };

static cl_context context;
static cl_device_id device;
static cl_command_queue queue;
static cl_program first, second;
static cl_int status;

#define CHECK(call) check(call, __LINE__)
#define SET(kernel, position, value) CHECK(clSetKernelArg(kernel, position, sizeof(value), &(value)))

static void check(cl_int code, int line)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "error %d in line %d\n", code, line);
        exit(9);
    }
}

static cl_program build(const char *folder, const char *name, const char *more)
{
    static char text[1 << 16];
    char path[4096], options[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    const char *parts[] = {text, text + size / 2};
    cl_program program = clCreateProgramWithSource(context, 2, parts, (size_t[]){size / 2, size - size / 2}, &status);
    snprintf(options, sizeof options, "-I %s %s", folder, more);
    CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL));
    return program;
}

static void ramp(real *values, int count, int seed)
{
    for (int i = 0; i < count; i++)
        values[i] = seed + i / 7.0;
}

static cl_mem buffer_of(int seed)
{
    real values[N];
    ramp(values, N, seed);
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, values, &status);
}

static void print(const char *title, const real *values, int count)
{
    printf("%s:", title);
    for (int i = 0; i < count; i++)
        printf(" %a", (double)values[i]);
    printf("\n");
}

static void show(const char *title, cl_mem buffer, int count)
{
    real values[N];
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(real), values, 0, NULL, NULL));
    print(title, values, count);
}

static void launch(cl_command_queue on, cl_kernel kernel, size_t offset, size_t items, size_t group)
{
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, &offset, &items, group ? &group : NULL, 0, NULL, NULL));
    clReleaseKernel(kernel);
}

static void axpy(cl_command_queue on, cl_mem x, cl_mem y, size_t offset, size_t items)
{
    cl_kernel kernel = clCreateKernel(first, "axpy", NULL);
    real a = 1.1;
    SET(kernel, 0, x);
    SET(kernel, 1, y);
    SET(kernel, 2, a);
    launch(on, kernel, offset, items, 0);
}

static void writes(void)
{
    real values[N];
    cl_mem x = buffer_of(1), y = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    ramp(values, N, 2);
    CHECK(clEnqueueWriteBuffer(queue, y, CL_FALSE, 0, BYTES, values, 0, NULL, NULL));
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueWriteBuffer(queue, y, CL_TRUE, 5 * sizeof(real), 9 * sizeof(real), values, 0, NULL, NULL));
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueReadBuffer(queue, y, CL_FALSE, 3 * sizeof(real), 20 * sizeof(real), values, 0, NULL, NULL));
    clFinish(queue);
    print("writes", values, 20);
}

static void maps(void)
{
    cl_mem x = buffer_of(3), y = buffer_of(4);
    axpy(queue, x, y, 0, N);
    real *mapped = clEnqueueMapBuffer(queue, y, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &status);
    ramp(mapped + 10, 30, 5);
    CHECK(clEnqueueUnmapMemObject(queue, y, mapped, 0, NULL, NULL));
    axpy(queue, x, y, 0, N);
    mapped = clEnqueueMapBuffer(queue, y, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, &status);
    print("maps", mapped, N);
    CHECK(clEnqueueUnmapMemObject(queue, y, mapped, 0, NULL, NULL));
}

static void copies_and_fills(void)
{
    cl_mem x = buffer_of(6), y = buffer_of(7), copy = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    real pattern = 0.3;
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueCopyBuffer(queue, y, x, 8 * sizeof(real), 0, 100 * sizeof(real), 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, y, &pattern, sizeof pattern, 4 * sizeof(real), 50 * sizeof(real), 0, NULL, NULL));
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueCopyBuffer(queue, y, copy, 0, 0, BYTES, 0, NULL, NULL));
    show("copies and fills", copy, N);
}

static void rectangles(void)
{
    cl_mem x = buffer_of(8), y = buffer_of(9);
    real values[12];
    size_t origin[] = {2 * sizeof(real), 1, 0}, none[3] = {0}, region[] = {4 * sizeof(real), 3, 1}, pitch = BYTES / 16;
    ramp(values, 12, 10);
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueWriteBufferRect(queue, x, CL_TRUE, origin, none, region, pitch, 0, 0, 0, values, 0, NULL, NULL));
    axpy(queue, x, y, 0, N);
    CHECK(clEnqueueReadBufferRect(queue, y, CL_TRUE, origin, none, region, pitch, 0, 0, 0, values, 0, NULL, NULL));
    print("rectangles", values, 12);
}

static void sub_buffers(void)
{
    cl_mem x = buffer_of(11), y = buffer_of(12);
    cl_buffer_region region = {BYTES / 2, BYTES / 2};
    cl_mem half = clCreateSubBuffer(y, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    CHECK(status);
    axpy(queue, x, y, 0, N);
    axpy(queue, x, half, 0, N / 2);
    show("sub-buffers", y, N);
}

static void host_pointers(void)
{
    real *values = aligned_alloc(4096, 4096);
    ramp(values, N, 13);
    cl_mem y = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, values, &status);
    axpy(queue, buffer_of(14), y, 0, N);
    void *mapped = clEnqueueMapBuffer(queue, y, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, &status);
    print("host pointers", values, N);
    CHECK(clEnqueueUnmapMemObject(queue, y, mapped, 0, NULL, NULL));
}

static void offsets_and_programs(void)
{
    cl_mem y = buffer_of(15);
    axpy(queue, buffer_of(16), y, 64, 128);
    cl_kernel kernel = clCreateKernel(second, "scale", NULL);
    SET(kernel, 0, y);
    launch(queue, kernel, 0, N, 0);
    show("offsets and programs", y, N);
}

static void swaps_and_local_memory(void)
{
    cl_mem fields[] = {buffer_of(17), buffer_of(18)}, sums = buffer_of(0);
    for (int step = 0; step < 41; step++) {
        cl_kernel kernel = clCreateKernel(first, "smooth", NULL);
        SET(kernel, 0, fields[step % 2]);
        SET(kernel, 1, fields[1 - step % 2]);
        launch(queue, kernel, 0, N, 0);
    }
    cl_kernel kernel = clCreateKernel(first, "sum", NULL);
    SET(kernel, 0, fields[1]);
    SET(kernel, 1, sums);
    CHECK(clSetKernelArg(kernel, 2, 16 * sizeof(real), NULL));
    launch(queue, kernel, 0, N, 16);
    show("swaps and local memory", sums, N / 16);
}

static void structs(void)
{
    static Particle particles[N];
    for (int i = 0; i < N; i++)
        particles[i] = (Particle){i / 3.0, 1 + i / 9.0, i};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof particles, particles, &status);
    Settings settings = {3, 0.1};
    cl_kernel kernel = clCreateKernel(first, "move", NULL);
    SET(kernel, 0, buffer);
    SET(kernel, 1, settings);
    launch(queue, kernel, 0, N, 0);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof particles, particles, 0, NULL, NULL));
    printf("structs: %a %a %d\n", (double)particles[7].position, (double)particles[N - 1].speed, particles[9].id);
}

static void images(void)
{
    float pixels[8 * 4 * 4];
    for (int i = 0; i < 8 * 4 * 4; i++)
        pixels[i] = i / 11.0f;
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
    cl_mem picture = clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &status), row = buffer_of(0);
    CHECK(clEnqueueWriteImage(queue, picture, CL_TRUE, (size_t[3]){0}, (size_t[]){8, 4, 1}, 0, 0, pixels, 0, NULL, NULL));
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &status);
    cl_kernel kernel = clCreateKernel(first, "sample", NULL);
    SET(kernel, 0, picture);
    SET(kernel, 1, sampler);
    SET(kernel, 2, row);
    launch(queue, kernel, 0, 32, 0);
    show("images", row, 32);
}

static void *on_own_queue(void *buffers)
{
    cl_mem *own = buffers;
    cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, NULL);
    for (int step = 0; step < 5; step++)
        axpy(own_queue, own[0], own[1], 0, N);
    clFinish(own_queue);
    return NULL;
}

static void threads(void)
{
    cl_mem buffers[2][2] = {{buffer_of(19), buffer_of(20)}, {buffer_of(21), buffer_of(22)}};
    pthread_t both[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&both[i], NULL, on_own_queue, buffers[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(both[i], NULL);
    show("first thread", buffers[0][1], N);
    show("second thread", buffers[1][1], N);
}

int main(int count, char **words)
{
    cl_platform_id platforms[8];
    cl_uint found = 0;
    clGetPlatformIDs(8, platforms, &found);
    for (cl_uint at = 0; at < found && count > 2; at++) {
        char name[256];
        clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strstr(name, words[1]))
            clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    first = build(words[2], FIRST_SOURCE, "-DSHIFT=2");
    second = build(words[2], "scale.cl", "");

    writes();
    maps();
    copies_and_fills();
    rectangles();
    sub_buffers();
    host_pointers();
    offsets_and_programs();
    swaps_and_local_memory();
    structs();
    images();
    threads();
    return 0;
}
