/* Tell the `halfweave` process of each build, and build a variant's text in the program's place if it gives one. */
#include "preload.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    atomic_int references;
    Word build;        /* its number there, or 0 before it is built */
    cl_program woven;  /* the program's own stays unbuilt until it asks for its binary */
    char *own_options; /* for that */
    KernelPlan *plans; /* which kernels keep, so they are never freed */
} Program;

static pthread_mutex_t plans_lock = PTHREAD_MUTEX_INITIALIZER;
static Program without_source;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                                     cl_int *status)
{
    if (!context)
        return refused(status, CL_INVALID_CONTEXT);
    cl_program handle = CALL(clCreateProgramWithSource, context, count, texts, lengths, status);
    if (handle && settings.folder) {
        Program *program = zeroed(sizeof *program);
        program->references = 1;
        replace_object(handle, PROGRAM, program);
    }
    return handle;
}

cl_int clRetainProgram(cl_program handle)
{
    if (!handle)
        return CL_INVALID_PROGRAM;
    Program *program = find_object(handle, PROGRAM);
    if (program)
        program->references++;
    return CALL(clRetainProgram, handle);
}

static void forget_build(Program *program)
{
    if (program->woven)
        CALL(clReleaseProgram, program->woven);
    free(program->own_options);
    program->woven = program->own_options = NULL;
    program->plans = NULL;
}

cl_int clReleaseProgram(cl_program handle)
{
    if (!handle)
        return CL_INVALID_PROGRAM;
    Program *program = find_object(handle, PROGRAM);
    if (program && !--program->references) {
        replace_object(handle, PROGRAM, NULL);
        forget_build(program);
        free(program);
    }
    return CALL(clReleaseProgram, handle);
}

cl_program program_to_run(cl_program handle)
{
    Program *program = find_object(handle, PROGRAM);
    return program && program->woven ? program->woven : handle;
}

static Answer ask_about_build(cl_program handle, const char *options)
{
    size_t size = 0;
    CALL(clGetProgramInfo, handle, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = zeroed(size + 1), *folder = getcwd(NULL, 0);
    CALL(clGetProgramInfo, handle, CL_PROGRAM_SOURCE, size, source, NULL);
    Answer answer = ask("build", folder ? folder : "/", options, source, NULL);
    free(folder);
    free(source);
    return answer;
}

static cl_program build_woven(cl_program handle, cl_uint device_count, const cl_device_id *devices, Answer *answer)
{
    const char *text = next_text(answer);
    char *options = next_text(answer);
    cl_context context = NULL;
    cl_int status;
    CALL(clGetProgramInfo, handle, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    cl_program woven = CALL(clCreateProgramWithSource, context, 1, &text, NULL, &status);
    if (woven)
        status = CALL(clBuildProgram, woven, device_count, devices, options, NULL, NULL);
    if (status != CL_SUCCESS)
        stop("the variant does not build on the program's device (OpenCL error %d); export it again there", status);
    free((void *)text);
    free(options);
    return woven;
}

cl_int clBuildProgram(cl_program handle, cl_uint device_count, const cl_device_id *devices, const char *options,
                      BuildCallback notify, void *user_data)
{
    if (!handle)
        return CL_INVALID_PROGRAM;
    Program *program = find_object(handle, PROGRAM);
    if (program) {
        forget_build(program);
        Answer answer = ask_about_build(handle, options ? options : "");
        program->build = next_word(&answer);
        if (next_word(&answer)) {
            program->woven = build_woven(handle, device_count, devices, &answer);
            program->own_options = strdup(options ? options : "");
        }
        free(answer.all);
    }
    if (!program || !program->woven)
        return CALL(clBuildProgram, handle, device_count, devices, options, notify, user_data);
    if (notify)
        notify(handle, user_data);
    return CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program handle, cl_uint name, size_t size, void *value, size_t *written)
{
    if (!handle)
        return CL_INVALID_PROGRAM;
    Program *program = find_object(handle, PROGRAM);
    /* A program that keeps its binary for later runs must get that of its own source. */
    if (program && program->own_options && (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES)) {
        CALL(clBuildProgram, handle, 0, NULL, program->own_options, NULL, NULL);
        free(program->own_options);
        program->own_options = NULL;
    }
    if (name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES)
        handle = program_to_run(handle);
    return CALL(clGetProgramInfo, handle, name, size, value, written);
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_uint name, size_t size, void *value,
                             size_t *written)
{
    if (!handle)
        return CL_INVALID_PROGRAM;
    cl_program built = program_to_run(handle);
    return CALL(clGetProgramBuildInfo, built, device, name, size, value, written);
}

static KernelPlan *ask_about_kernel(Word build, const char *name)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, build);
    Answer answer = ask("kernel", number, name, NULL);
    KernelPlan *plan = zeroed(sizeof *plan);
    plan->name = strdup(name);
    plan->number = next_word(&answer);
    plan->is_captured = next_word(&answer);
    plan->width = next_word(&answer);
    plan->local_size = next_word(&answer);
    plan->local_size_is_at = next_word(&answer);
    plan->parameter_count = next_word(&answer);
    plan->parameters = zeroed(plan->parameter_count * sizeof(Parameter));
    for (Parameter *parameter = plan->parameters; parameter < plan->parameters + plan->parameter_count; parameter++) {
        parameter->name = next_text(&answer);
        parameter->kind = next_word(&answer);
        parameter->same_buffers = next_word(&answer);
        parameter->conversion = next_conversion(&answer);
    }
    free(answer.all);
    return plan;
}

/* Some programs make a new kernel object for each launch, so the answer is kept. */
const KernelPlan *plan_of(cl_program handle, const char *name)
{
    Program *program = find_object(handle, PROGRAM);
    if (!program)
        program = &without_source;
    pthread_mutex_lock(&plans_lock);
    KernelPlan *plan = program->plans;
    while (plan && strcmp(plan->name, name))
        plan = plan->next;
    if (!plan) {
        plan = ask_about_kernel(program->build, name);
        plan->next = program->plans;
        program->plans = plan;
    }
    pthread_mutex_unlock(&plans_lock);
    return plan;
}
