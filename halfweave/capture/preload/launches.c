/* Launches: record them, and give a variant's kernel its buffers and its sizes. */
#include "preload.h"

static bool overlap(Range first, Range second)
{
    return first.memory && first.memory == second.memory && first.start < second.start + second.size &&
           second.start < first.start + first.size;
}

static bool are_alike(const Kernel *kernel, size_t first, size_t second)
{
    Range ranges[] = {kernel->arguments[first].range, kernel->arguments[second].range};
    const Conversion *conversions[] = {conversion_at(kernel, first), conversion_at(kernel, second)};
    if (ranges[0].start != ranges[1].start || ranges[0].size != ranges[1].size)
        return false;
    return conversions[0] && conversions[1] ? conversions[0]->id == conversions[1]->id : conversions[0] == conversions[1];
}

static void check_overlaps(const Kernel *kernel)
{
    const KernelPlan *plan = kernel->plan;
    for (size_t second = 0; second < plan->parameter_count; second++) {
        for (size_t first = 0; first < second; first++) {
            if (!overlap(kernel->arguments[first].range, kernel->arguments[second].range))
                continue;
            bool is_converted = conversion_at(kernel, first) || conversion_at(kernel, second);
            bool was_measured = first < 64 && plan->parameters[second].same_buffers >> first & 1;
            bool is_alike = are_alike(kernel, first, second);
            if ((is_converted && !is_alike) || (plan->width > 1 && !(was_measured && is_alike)))
                stop("'%s' gets overlapping memory for '%s' and '%s', which the variant was not made for", plan->name,
                     plan->parameters[first].name, plan->parameters[second].name);
        }
    }
}

static cl_int set_shadows(cl_kernel handle, const Kernel *kernel, Wait wait)
{
    for (cl_uint position = 0; position < kernel->argument_count; position++) {
        const Argument *argument = &kernel->arguments[position];
        const Conversion *conversion = conversion_at(kernel, position);
        if (!conversion) {
            if (argument->range.memory)
                drop_shadows(argument->range, wait);
        } else if (argument->kind == MEMORY) {
            if (!argument->range.memory)
                return CL_INVALID_MEM_OBJECT; /* it has been released */
            if (argument->range.memory->has_image_view)
                stop("'%s' gets a buffer for '%s' that an image shares, so it cannot be converted", kernel->plan->name,
                     kernel->plan->parameters[position].name);
            cl_mem shadow = shadow_for(argument->range, conversion, wait);
            cl_int status = CALL(clSetKernelArg, handle, position, sizeof shadow, &shadow);
            if (status != CL_SUCCESS)
                return status;
        }
    }
    return CL_SUCCESS;
}

static void check_grid_for_vectors(const Kernel *kernel, Grid grid)
{
    const KernelPlan *plan = kernel->plan;
    for (cl_uint axis = 0; grid.offset && axis < grid.dimensions; axis++)
        if (grid.offset[axis])
            stop("'%s' is launched with a global offset, which its vector form cannot take", plan->name);
    Word local = grid.local ? grid.local[0] : 0, passed = 0;
    if (plan->local_size && plan->local_size != local)
        stop("'%s' is launched with a local size of %zu, and its vector form needs %zu", plan->name, (size_t)local,
             plan->local_size);
    if (!plan->local_size_is_at)
        return;
    const Argument *argument = &kernel->arguments[plan->local_size_is_at - 1];
    if (argument->kind == VALUE && argument->size <= sizeof passed)
        memcpy(&passed, argument->bytes, argument->size);
    if (passed != local)
        stop("'%s' is launched with a local size of %zu, and its vector form needs that of '%s'", plan->name,
             (size_t)local, plan->parameters[plan->local_size_is_at - 1].name);
}

static cl_int enqueue(cl_kernel handle, Grid grid, Wait wait, cl_event *event)
{
    return CALL(clEnqueueNDRangeKernel, wait.queue, handle, grid.dimensions, grid.offset, grid.global, grid.local,
                wait.count, wait.events, event);
}

/* Whole groups, rounded up. The kernel gets the undivided size as its last argument. */
static cl_int enqueue_with_vectors(cl_kernel handle, const Kernel *kernel, Grid grid, Wait wait, cl_event *event)
{
    if (!grid.global || !grid.dimensions || grid.dimensions > 3 || (grid.local && !grid.local[0]))
        return enqueue(handle, grid, wait, event); /* which the driver refuses */
    check_grid_for_vectors(kernel, grid);
    uint64_t items = grid.global[0];
    size_t group = grid.local ? grid.local[0] : 1, for_group = group * kernel->plan->width, global[3];
    memcpy(global, grid.global, grid.dimensions * sizeof *global);
    global[0] = (items + for_group - 1) / for_group * group;
    grid.global = global;
    cl_int status = CALL(clSetKernelArg, handle, kernel->argument_count, sizeof items, &items);
    return status == CL_SUCCESS ? enqueue(handle, grid, wait, event) : status;
}

static cl_int enqueue_in_variant(cl_kernel handle, const Kernel *kernel, Grid grid, Wait wait, cl_event *event)
{
    check_overlaps(kernel);
    pthread_mutex_lock(&shadows_lock);
    cl_int status = set_shadows(handle, kernel, wait);
    if (status == CL_SUCCESS && kernel->plan->width > 1)
        status = enqueue_with_vectors(handle, kernel, grid, wait, event);
    else if (status == CL_SUCCESS)
        status = enqueue(handle, grid, wait, event);
    pthread_mutex_unlock(&shadows_lock);
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *events,
                              cl_event *event)
{
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    Wait wait = wait_of(queue, count, events);
    Grid grid = {dimensions, offset, global, local};
    Kernel *kernel = find_object(handle, KERNEL);
    if (!kernel)
        return enqueue(handle, grid, wait, event);

    Argument *end = kernel->arguments + kernel->argument_count;
    for (Argument *argument = kernel->arguments; argument < end; argument++) {
        argument->range = argument->kind == MEMORY ? whole_of(argument->memory) : (Range){0};
        if (argument->range.memory) {
            note_queue(argument->range.memory, queue);
            end_look(argument->range.memory, wait, true);
            clear_if_fresh(argument->range.memory, wait);
        }
    }
    if (settings.applies)
        record_device(queue);
    Word number = begin_launch(kernel, wait);
    cl_int status =
        settings.applies ? enqueue_in_variant(handle, kernel, grid, wait, event) : enqueue(handle, grid, wait, event);
    if (number && status == CL_SUCCESS)
        record_launch(number, kernel, grid, wait);
    for (Argument *argument = kernel->arguments; argument < end; argument++) {
        if (argument->range.memory) {
            argument->range.memory->is_fresh = false;
            watch(argument->range.memory, queue);
        }
    }
    return status;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *events, cl_event *event)
{
    const size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, count, events, event);
}
