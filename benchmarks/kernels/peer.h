// For Kernel Tuner, which defines each T_name as double, float or half. These give its kernels the meaning and the
// speed of woven ones: half is storage only, and reaches memory by the processor's own conversion from float.
#ifndef cl_khr_fp16
#define cl_khr_fp16 1 // NVIDIA's driver has half, and does not say so
#endif
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define V(x) (1.0f * (x))
#define TO_double(x) (double)(x)
#define TO_float(x) (float)(x)
#define TO_half(x) (half)(float)(x)
#define TO_FORMAT(format, x) TO_##format(x)
#define TO(format, x) TO_FORMAT(format, x)
#define LET(name, x) T_##name name = TO(T_##name, x)
