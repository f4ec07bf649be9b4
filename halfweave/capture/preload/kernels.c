/* Keep track of kernels and their arguments, and repack values for a variant. */
#include "preload.h"

static Kernel *add_kernel(cl_kernel handle, const KernelPlan *plan)
{
    cl_uint count = 0;
    CALL(clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (plan->width > 1)
        count--;
    if (plan->parameter_count && plan->parameter_count != count)
        stop("the variant's '%s' takes %u arguments on this device, and was measured with %zu", plan->name, count,
             plan->parameter_count);
    Kernel *kernel = zeroed(sizeof *kernel + count * sizeof(Argument));
    kernel->plan = plan;
    kernel->argument_count = count;
    /* Every way to make a kernel leads here, so one is forgotten only when another takes its address. */
    Kernel *earlier = replace_object(handle, KERNEL, kernel);
    for (size_t position = 0; earlier && position < earlier->argument_count; position++)
        free(earlier->arguments[position].bytes);
    free(earlier);
    return kernel;
}

static void set_argument(Argument *argument, Argument given)
{
    void *bytes = argument->bytes;
    if (given.bytes) {
        if (!bytes || argument->kind == LOCAL || argument->size != given.size) {
            free(bytes);
            bytes = zeroed(given.size);
        }
        memcpy(bytes, given.bytes, given.size);
    } else {
        free(bytes);
        bytes = NULL;
    }
    *argument = given;
    argument->bytes = bytes;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    if (!program)
        return refused(status, CL_INVALID_PROGRAM);
    cl_program built = program_to_run(program);
    cl_kernel handle = CALL(clCreateKernel, built, name, status);
    if (handle && settings.folder)
        add_kernel(handle, plan_of(program, name));
    return handle;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint most, cl_kernel *handles, cl_uint *count)
{
    if (!program)
        return CL_INVALID_PROGRAM;
    cl_program built = program_to_run(program);
    cl_uint made = 0;
    cl_int status = CALL(clCreateKernelsInProgram, built, most, handles, &made);
    for (cl_uint at = 0; status == CL_SUCCESS && handles && settings.folder && at < made; at++) {
        size_t size = 0;
        CALL(clGetKernelInfo, handles[at], CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
        char *name = zeroed(size + 1);
        CALL(clGetKernelInfo, handles[at], CL_KERNEL_FUNCTION_NAME, size, name, NULL);
        add_kernel(handles[at], plan_of(program, name));
        free(name);
    }
    if (count && status == CL_SUCCESS)
        *count = made;
    return status;
}

cl_kernel clCloneKernel(cl_kernel source, cl_int *status)
{
    if (!source)
        return refused(status, CL_INVALID_KERNEL);
    cl_kernel handle = CALL(clCloneKernel, source, status);
    Kernel *original = find_object(source, KERNEL);
    if (handle && original) {
        Kernel *clone = add_kernel(handle, original->plan);
        for (size_t position = 0; position < clone->argument_count; position++)
            set_argument(&clone->arguments[position], original->arguments[position]);
    }
    return handle;
}

cl_int clGetKernelInfo(cl_kernel handle, cl_uint name, size_t size, void *value, size_t *written)
{
    if (!handle)
        return CL_INVALID_KERNEL;
    cl_int status = CALL(clGetKernelInfo, handle, name, size, value, written);
    /* The program knows nothing of the argument that vectors add. */
    Kernel *kernel = name == CL_KERNEL_NUM_ARGS ? find_object(handle, KERNEL) : NULL;
    if (kernel && value && status == CL_SUCCESS)
        *(cl_uint *)value = kernel->argument_count;
    return status;
}

/* Only its bytes tell what an argument is. No number is the address of a live object by chance. */
static Argument argument_of(size_t size, const void *value)
{
    if (!value)
        return (Argument){.kind = LOCAL, .size = size}; /* or a null pointer */
    void *handle = NULL, *modes;
    if (size == sizeof handle)
        memcpy(&handle, value, size);
    if (handle && find_object(handle, VIEW))
        return (Argument){.kind = MEMORY, .memory = handle};
    if (handle && (modes = find_object(handle, SAMPLER)))
        return (Argument){.kind = SAMPLER_VALUE, .size = 3 * sizeof(cl_uint), .bytes = modes};
    return (Argument){.kind = VALUE, .size = size, .bytes = (void *)value};
}

static cl_int set_converted(cl_kernel handle, const Kernel *kernel, cl_uint position, Argument argument)
{
    const Parameter *parameter = &kernel->plan->parameters[position];
    const Conversion *conversion = parameter->conversion;
    if (parameter->kind == BUFFER_PARAMETER) {
        static const cl_mem null;
        bool is_null = argument.size == sizeof null && (!argument.bytes || !memcmp(argument.bytes, &null, sizeof null));
        if (argument.kind != MEMORY && !is_null)
            stop("'%s' gets memory for '%s' that is shared with another API, and cannot be converted",
                 kernel->plan->name, parameter->name);
        return CALL(clSetKernelArg, handle, position, sizeof null, &null); /* each launch sets the shadow */
    }
    size_t elements = (argument.size + conversion->old_size - 1) / conversion->old_size;
    if (parameter->kind == LOCAL_PARAMETER)
        return CALL(clSetKernelArg, handle, position, elements * conversion->new_size, argument.bytes);
    if (argument.kind != VALUE || argument.size % conversion->old_size)
        return CL_INVALID_ARG_SIZE;
    void *converted = zeroed(elements * conversion->new_size);
    to_variant(conversion, converted, argument.bytes, elements);
    cl_int status = CALL(clSetKernelArg, handle, position, elements * conversion->new_size, converted);
    free(converted);
    return status;
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint position, size_t size, const void *value)
{
    if (!handle)
        return CL_INVALID_KERNEL;
    Kernel *kernel = find_object(handle, KERNEL);
    if (!kernel)
        return CALL(clSetKernelArg, handle, position, size, value);
    if (position >= kernel->argument_count)
        return CL_INVALID_ARG_INDEX;
    Argument argument = argument_of(size, value);
    cl_int status = conversion_at(kernel, position) ? set_converted(handle, kernel, position, argument)
                                                    : CALL(clSetKernelArg, handle, position, size, value);
    if (status == CL_SUCCESS)
        set_argument(&kernel->arguments[position], argument);
    return status;
}

cl_int clSetKernelArgSVMPointer(cl_kernel handle, cl_uint position, const void *pointer)
{
    if (!handle)
        return CL_INVALID_KERNEL;
    Kernel *kernel = find_object(handle, KERNEL);
    if (kernel && position < kernel->argument_count) {
        if (conversion_at(kernel, position) || kernel->plan->width > 1)
            stop("'%s' gets shared virtual memory for '%s', which the variant cannot take", kernel->plan->name,
                 kernel->plan->parameters[position].name);
        set_argument(&kernel->arguments[position], (Argument){.kind = SHARED_POINTER});
    }
    return CALL(clSetKernelArgSVMPointer, handle, position, pointer);
}
