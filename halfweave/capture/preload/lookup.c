/* Give this library's functions also to a program that opens OpenCL at run time and looks them up. */
#include "preload.h"

#include <ctype.h>
#include <dlfcn.h>

typedef void *(*Lookup)(void *, const char *);

static Lookup real_dlsym(void)
{
    static _Atomic(Lookup) found;
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    for (size_t at = 0; !found && at < sizeof versions / sizeof *versions; at++)
        found = (Lookup)dlvsym(RTLD_NEXT, "dlsym", versions[at]);
    return found;
}

static __attribute__((noinline)) void *opencl_function(void *library, const char *name)
{
    void *theirs = real_dlsym()(library, name);
    if (!theirs)
        return NULL;
    Dl_info own;
    dladdr((void *)opencl_function, &own);
    void *ours = real_dlsym()(dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
    dlerror(); /* the caller's lookup has not failed */
    return ours ? ours : theirs;
}

__attribute__((visibility("default"))) void *dlsym(void *restrict library, const char *restrict name)
{
    if (library != RTLD_NEXT && name[0] == 'c' && name[1] == 'l' && isupper((unsigned char)name[2]))
        return opencl_function(library, name);
    /* RTLD_NEXT goes by the return address, so this has to stay a tail call. */
    return real_dlsym()(library, name);
}

static void refuse_command_buffer(void)
{
    stop("it uses a command buffer, whose launches and copies cannot be seen");
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    void *function = platform ? CALL(clGetExtensionFunctionAddressForPlatform, platform, name) : NULL;
    if (function && settings.applies && !strcmp(name, "clCreateCommandBufferKHR"))
        return (void *)refuse_command_buffer;
    return function;
}
