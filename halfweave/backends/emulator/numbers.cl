// PTX's floating-point formats and rounding modes, made of integers and of IEEE arithmetic that rounds to nearest.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define OVERLOADED __attribute__((overloadable))

enum { NEAREST, TO_ZERO, DOWN, UP };

static bool is_negative(double x) { return as_long(x) < 0; }
static bool is_finite(double x) { return fabs(x) <= DBL_MAX; }
static int sign_of(double x) { return (x > 0) - (x < 0); }
static bool rounds_away(double x, int mode) { return mode == (is_negative(x) ? DOWN : UP); }

// Formats narrower than float

// A runtime that has half arithmetic also has the processor's own conversions. Others' built-ins are slow.
static float from_f16(ushort bits) {
#ifdef cl_khr_fp16
    return vload_half(0, (const half *)&bits);
#else
    uint magnitude = bits & 0x7fff;
    uint normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    uint subnormal = as_uint((int)magnitude * 0x1p-24f);
    return as_float((magnitude < 0x400 ? subnormal : normal) | (uint)(bits & 0x8000) << 16);
#endif
}

static float from_bf16(ushort bits) { return as_float((uint)bits << 16); }
static float from_e5m2(uchar bits) { return from_f16(bits << 8); }

static float from_e4m3(uchar bits) {
    return (bits & 0x7f) == 0x7f ? NAN : 256 * from_f16((bits & 0x80) << 8 | (bits & 0x7f) << 7);
}

// The bits of `x` in a narrow format, rounded once. `infinity` has the bits of the first value beyond its range.
static uint narrow(double x, int exponent_bits, int fraction_bits, uint infinity, int mode) {
    int sign_bit = exponent_bits + fraction_bits;
    ulong bits = as_ulong(x) & LONG_MAX;
    int exponent = (int)(bits >> 52) - 1023 + (1 << (exponent_bits - 1)) - 1;
    int dropped = min(52 - fraction_bits + max(1 - exponent, 0), 63);
    ulong significand = (bits & ((1UL << 52) - 1)) | (mode == NEAREST || bits ? 1UL << 52 : 0);
    ulong unit = 1UL << dropped;
    ulong bias = mode == NEAREST ? unit / 2 - 1 + (significand >> dropped & 1) : rounds_away(x, mode) ? unit - 1 : 0;
    uint magnitude = (uint)((significand + bias) >> dropped) + (max(exponent - 1, 0) << fraction_bits);
    bool may_overflow = mode == NEAREST || rounds_away(x, mode) || !is_finite(x);
    uint rounded = (uint)is_negative(x) << sign_bit | min(magnitude, may_overflow ? infinity : infinity - 1);
    return x != x ? (1U << sign_bit) - 1 : rounded;
}

static OVERLOADED ushort to_f16(double x, int mode) { return narrow(x, 5, 10, 0x7c00, mode); }
static OVERLOADED ushort to_bf16(double x, int mode) { return narrow(x, 8, 7, 0x7f80, mode); }
static uchar to_e5m2(double x, int mode) { return narrow(x, 5, 2, 0x7c, mode); }
static uchar to_e4m3(double x, int mode) { return narrow(x, 4, 3, 0x7f, mode); }

static OVERLOADED ushort to_f16(float x, int mode) {
    if (mode != NEAREST) return to_f16((double)x, mode);
    ushort bits;
#ifdef cl_khr_fp16
    vstore_half_rte(x, 0, (half *)&bits);
#else
    uint magnitude = as_uint(fabs(x));
    uint normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint subnormal = as_uint(fabs(x) + 0.5f) - as_uint(0.5f);  // whose last bit has the worth of the smallest half
    bits = (as_uint(x) >> 16 & 0x8000) | (fabs(x) < 0x1p-14f ? subnormal : normal < 0x7c00 ? normal : 0x7c00);
#endif
    return x != x ? 0x7fff : bits;
}

static OVERLOADED ushort to_bf16(float x, int mode) {
    if (mode != NEAREST) return to_bf16((double)x, mode);
    return x != x ? 0x7fff : (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16;
}

// Modifiers

static ushort flush_f16(ushort bits) { return bits & 0x7c00 ? bits : bits & 0x8000; }
static ushort flush_bf16(ushort bits) { return bits & 0x7f80 ? bits : bits & 0x8000; }
static float flush_f32(float x) { return fabs(x) < FLT_MIN ? as_float(as_uint(x) & 0x80000000) : x; }
static double flush_f64(double x) { return fabs(x) < DBL_MIN ? as_double(as_long(x) & LONG_MIN) : x; }
static double saturate(double x) { return x > 1 ? 1 : x > 0 ? x : 0; }
static double relu(double x) { return x <= 0 ? 0 : x; }
static double keep_finite(double x, double largest) { return x > largest ? largest : x < -largest ? -largest : x; }

// A NaN loses against a number, and -0 is less than +0.
static float min_float(float a, float b) {
    return a == b ? as_float(as_uint(a) | as_uint(b)) : a < b || b != b ? a : b;
}

static float max_float(float a, float b) {
    return a == b ? as_float(as_uint(a) & as_uint(b)) : a > b || b != b ? a : b;
}

static double min_double(double a, double b) {
    return a == b ? as_double(as_ulong(a) | as_ulong(b)) : a < b || b != b ? a : b;
}

static double max_double(double a, double b) {
    return a == b ? as_double(as_ulong(a) & as_ulong(b)) : a > b || b != b ? a : b;
}

// Directed rounding: start from the nearest value, and move by one if the exact value lies on the wrong side of it.

// What to add to the bits of `nearest`. `side` is the sign of the exact value minus that.
static int step_for(double nearest, int side, int mode) {
    int outwards = is_negative(nearest) ? -side : side;
    return rounds_away(nearest, mode) ? outwards > 0 : -(outwards < 0);
}

static float to_f32(double x, int mode) {
    float nearest = x;
    return as_float(as_int(nearest) + step_for(nearest, (x > nearest) - (x < nearest), mode));
}

static double directed(double nearest, int side, int mode) {
    return as_double(as_long(nearest) + step_for(nearest, side, mode));
}

static double error_of_sum(double a, double b, double sum) {
    double part_of_b = sum - a;
    return (a - (sum - part_of_b)) + (b - part_of_b);
}

// Opposite numbers add up to -0 when rounding down, and to +0 otherwise.
static double zero_sum(double a, double b, int mode) {
    bool has_sign = mode == DOWN ? is_negative(a) || is_negative(b) : is_negative(a) && is_negative(b);
    return as_double((ulong)has_sign << 63);
}

// The last bit says whether the sum is inexact, so that it rounds to any narrower format as the exact one would.
static double sum_to_odd(double a, double b, int mode) {
    double sum = a + b, error = error_of_sum(a, b, sum);
    if (mode == DOWN && sum == 0) return zero_sum(a, b, mode);
    bool moves = (error < 0 || error > 0) && !(as_long(sum) & 1);
    return as_double(as_long(sum) + (moves ? (is_negative(error) == is_negative(sum) ? 1 : -1) : 0));
}

// The sign of a * b + c - result, exactly. `result` is 0, or the nearest double to a * b + c.
static __attribute__((noinline)) int side_of(double a, double b, double c, double result) {
    if (!is_finite(a) || !is_finite(b) || !is_finite(c)) return 0;
    if (!is_finite(result)) return -sign_of(result);
    if (a == 0 || b == 0) return sign_of(c - result);

    // Scale the product to about 1, where nothing overflows or underflows.
    int exponent_a, exponent_b, exponent_c;
    a = frexp(a, &exponent_a);
    b = frexp(b, &exponent_b);
    double fraction_c = frexp(c, &exponent_c);
    int scale = exponent_a + exponent_b, far = 200;
    if (c != 0 && exponent_c - scale > far) return sign_of(a * b);
    c = ldexp(fraction_c, max(exponent_c - scale, -far));
    double terms[4] = {fma(a, b, -(a * b)), a * b, c, -ldexp(result, -scale)};

    // Make the terms not overlap, from the smallest to the largest. The last that is not 0 then has the sum's sign.
    int side = 0;
    for (int last = 2; last < 4; last++) {
        for (int i = 0; i < last; i++) {
            double sum = terms[last] + terms[i];
            terms[i] = error_of_sum(terms[last], terms[i], sum);
            terms[last] = sum;
        }
    }
    for (int i = 0; i < 4; i++) side = terms[i] != 0 ? sign_of(terms[i]) : side;
    return side;
}

static double fma_f64(double a, double b, double c, int mode) {
    double nearest = fma(a, b, c);
    int side = side_of(a, b, c, nearest);
    return nearest == 0 && side == 0 ? zero_sum(a * b, c, mode) : directed(nearest, side, mode);
}

static double add_f64(double a, double b, int mode) {
    double sum = a + b;
    if (sum == 0) return zero_sum(a, b, mode);
    if (!is_finite(sum)) return is_finite(a) && is_finite(b) ? directed(sum, -sign_of(sum), mode) : sum;
    double error = fabs(a) > fabs(b) ? b - (sum - a) : a - (sum - b);
    return directed(sum, sign_of(error), mode);
}

static double mul_f64(double a, double b, int mode) { return directed(a * b, side_of(a, b, 0, a * b), mode); }
static double sqrt_f64(double a, int mode) { return directed(sqrt(a), side_of(-sqrt(a), sqrt(a), a, 0), mode); }

static double div_f64(double a, double b, int mode) {
    double nearest = a / b;
    if (!is_finite(a) || !is_finite(b) || b == 0) return nearest;
    return directed(nearest, is_finite(nearest) ? side_of(-nearest, b, a, 0) * sign_of(b) : -sign_of(nearest), mode);
}

// Approximate instructions. The hardware's tables are not published, so only the steps around them are followed.

static float div_approx(float a, float b) {
    return fabs(b) < FLT_MIN ? (float)((double)a / b) : a * flush_f32(1.0 / b);
}

// The hardware takes an angle in turns, as a float.
static double coarse_angle(float x) { return 2 * M_PI * to_f32((double)x * 0x1.45f306p-3f, TO_ZERO); }
static double upper_word(double x) { return x != x ? x : as_double(as_ulong(x) >> 32 << 32); }
