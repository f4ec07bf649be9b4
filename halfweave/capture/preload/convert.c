/* Convert elements between the program's types and a variant's, with the functions of the exported header. */
#include "preload.h"

#include <fenv.h>
#include <math.h>

#include "conversions.h"

#include "arrays.h"

#include "fitted.h"

enum { BLOCK = 512 }; /* elements of a struct that are converted field by field, so that they stay in the cache */

static const size_t size_of[] = {
    [BYTES] = 1,   [DOUBLE] = 8, [FLOAT] = 4,       [HALF] = 2, [BFLOAT16] = 2,
    [FIXED16] = 2, [FIXED8] = 1, [SCALED_HALF] = 2, [E4M3] = 1, [E5M2] = 1,
};

static bool is_fitted(Format format)
{
    return format >= FIXED16;
}

static bool has_offset(Format format)
{
    return format == FIXED16 || format == FIXED8;
}

Conversion *next_conversion(Answer *answer)
{
    size_t run_count = next_word(answer);
    if (!run_count)
        return NULL;
    Conversion *conversion = zeroed(sizeof *conversion + run_count * sizeof(Run));
    conversion->run_count = run_count;
    conversion->id = next_word(answer);
    conversion->old_size = next_word(answer);
    conversion->new_size = next_word(answer);
    conversion->rounded_to = next_word(answer);
    for (Run *run = conversion->runs; run < conversion->runs + run_count; run++) {
        run->old_offset = next_word(answer);
        run->new_offset = next_word(answer);
        run->count = next_word(answer);
        run->old_format = next_word(answer);
        run->new_format = next_word(answer);
        run->scale = halfweave_from_bits(next_word(answer));
        run->offset = halfweave_from_bits(next_word(answer));
    }
    return conversion;
}

/* A packed struct's numbers may lie anywhere, hence memcpy. */
static inline double load(const char *from, Format format)
{
    union {
        double wide;
        float single;
        uint16_t bits;
    } number;
    if (format == DOUBLE) {
        memcpy(&number, from, sizeof number.wide);
        return number.wide;
    }
    if (format == FLOAT) {
        memcpy(&number, from, sizeof number.single);
        return number.single;
    }
    memcpy(&number, from, sizeof number.bits);
    return format == HALF ? halfweave_half_to_double(number.bits) : halfweave_bfloat16_to_double(number.bits);
}

static void save(char *to, Format format, double value)
{
    if (format == DOUBLE) {
        memcpy(to, &value, sizeof value);
    } else if (format == FLOAT) {
        float single = (float)value;
        memcpy(to, &single, sizeof single);
    } else {
        uint16_t bits = format == HALF ? halfweave_half_from_double(value) : halfweave_bfloat16_from_double(value);
        memcpy(to, &bits, sizeof bits);
    }
}

#define CONVERT_IF(format, name)                                  \
    if (run.new_format == format && run.old_format == DOUBLE)     \
        name##_from_doubles(to, from, count, run.scale, run.offset); \
    if (run.new_format == format && run.old_format == FLOAT)      \
        name##_from_floats(to, from, count, run.scale, run.offset); \
    if (run.old_format == format && run.new_format == DOUBLE)     \
        name##_to_doubles(to, from, count, run.scale, run.offset); \
    if (run.old_format == format && run.new_format == FLOAT)      \
        name##_to_floats(to, from, count, run.scale, run.offset);

/* Only floats and doubles get fitted formats. */
static void convert_fitted(Run run, void *to, const void *from, size_t count)
{
    CONVERT_IF(FIXED16, halfweave_fixed16)
    CONVERT_IF(FIXED8, halfweave_fixed8)
    CONVERT_IF(SCALED_HALF, halfweave_scaled_half)
    CONVERT_IF(E4M3, halfweave_e4m3)
    CONVERT_IF(E5M2, halfweave_e5m2)
}

static void convert_numbers(Run run, void *to, const void *from, size_t count)
{
    Format old = run.old_format, new = run.new_format;
    if (old == new)
        memcpy(to, from, count * size_of[old]);
    else if (is_fitted(old) || is_fitted(new))
        convert_fitted(run, to, from, count);
    else if (old == DOUBLE && new == FLOAT)
        halfweave_float_from_doubles(to, from, count);
    else if (old == DOUBLE && new == HALF)
        halfweave_half_from_doubles(to, from, count);
    else if (old == DOUBLE && new == BFLOAT16)
        halfweave_bfloat16_from_doubles(to, from, count);
    else if (old == FLOAT && new == DOUBLE)
        halfweave_float_to_doubles(to, from, count);
    else if (old == FLOAT && new == HALF)
        halfweave_half_from_floats(to, from, count);
    else if (old == FLOAT && new == BFLOAT16)
        halfweave_bfloat16_from_floats(to, from, count);
    else if (old == HALF && new == DOUBLE)
        halfweave_half_to_doubles(to, from, count);
    else if (old == HALF && new == FLOAT)
        halfweave_half_to_floats(to, from, count);
    else if (old == BFLOAT16 && new == DOUBLE)
        halfweave_bfloat16_to_doubles(to, from, count);
    else if (old == BFLOAT16 && new == FLOAT)
        halfweave_bfloat16_to_floats(to, from, count);
    else
        for (size_t at = 0; at < count; at++)
            save((char *)to + at * size_of[new], new, load((const char *)from + at * size_of[old], old));
}

static inline void copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size,
                                size_t count)
{
    for (size_t at = 0; at < count; at++)
        memcpy(to + at * to_stride, from + at * from_stride, size);
}

/* With a constant size, each memcpy is one move. */
static void copy_field(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size, size_t count)
{
    if (size == 2)
        copy_strided(to, to_stride, from, from_stride, 2, count);
    else if (size == 4)
        copy_strided(to, to_stride, from, from_stride, 4, count);
    else if (size == 8)
        copy_strided(to, to_stride, from, from_stride, 8, count);
    else
        copy_strided(to, to_stride, from, from_stride, size, count);
}

/* One run of up to BLOCK elements. Each of its numbers is gathered from all of them, converted and scattered. */
static void convert_run(Run run, char *to, size_t to_size, const char *from, size_t from_size, size_t elements)
{
    double before[BLOCK], after[BLOCK];
    size_t old = size_of[run.old_format], new = size_of[run.new_format];
    to += run.new_offset;
    from += run.old_offset;
    if (run.old_format == run.new_format) {
        copy_field(to, to_size, from, from_size, run.count * old, elements);
        return;
    }
    for (size_t number = 0; number < run.count; number++) {
        copy_field((char *)before, old, from + number * old, from_size, old, elements);
        convert_numbers(run, after, before, elements);
        copy_field(to + number * new, to_size, (char *)after, new, new, elements);
    }
}

static Run reversed(Run run)
{
    return (Run){run.new_offset, run.old_offset, run.count, run.new_format, run.old_format, run.scale, run.offset};
}

static void convert(const Conversion *conversion, bool backwards, char *to, const char *from, size_t elements)
{
    size_t from_size = backwards ? conversion->new_size : conversion->old_size;
    size_t to_size = backwards ? conversion->old_size : conversion->new_size;
    Run first = backwards ? reversed(conversion->runs[0]) : conversion->runs[0];
    if (conversion->rounded_to != BYTES) { /* which only a scalar argument is */
        for (size_t at = 0; at < elements; at++) {
            char rounded[sizeof(double)];
            save(rounded, conversion->rounded_to, load(from + at * from_size, first.old_format));
            save(to + at * to_size, first.new_format, load(rounded, conversion->rounded_to));
        }
        return;
    }
    if (from_size == size_of[first.old_format] && to_size == size_of[first.new_format]) {
        convert_numbers(first, to, from, elements);
        return;
    }
    for (size_t done = 0; done < elements; done += BLOCK) {
        size_t count = elements - done < BLOCK ? elements - done : BLOCK;
        memset(to + done * to_size, 0, count * to_size); /* the padding */
        for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++)
            convert_run(backwards ? reversed(*run) : *run, to + done * to_size, to_size, from + done * from_size,
                        from_size, count);
    }
}

/* A program that was built with -ffast-math flushes subnormal numbers, and any may have chosen another rounding. */
static void convert_as_measured(const Conversion *conversion, bool backwards, void *to, const void *from, size_t elements)
{
    fenv_t programs;
    fegetenv(&programs);
    fesetenv(FE_DFL_ENV);
    convert(conversion, backwards, to, from, elements);
    fesetenv(&programs);
}

void to_variant(const Conversion *conversion, void *to, const void *from, size_t elements)
{
    convert_as_measured(conversion, false, to, from, elements);
}

void from_variant(const Conversion *conversion, void *to, const void *from, size_t elements)
{
    convert_as_measured(conversion, true, to, from, elements);
}

/* A small integer's bits are those of a subnormal number, and a negative one's are those of a NaN. */
static bool has_integer_bits(const char *data, Format format, size_t stride, size_t count)
{
    bool is_found = false;
    if (format == DOUBLE) {
        for (size_t at = 0; at < count; at++) {
            uint64_t bits;
            memcpy(&bits, data + at * stride, sizeof bits);
            is_found |= (bits - 1 < (1ull << 52)) | (bits > 0xfff8ull << 48);
        }
    } else if (format == FLOAT) {
        for (size_t at = 0; at < count; at++) {
            uint32_t bits;
            memcpy(&bits, data + at * stride, sizeof bits);
            is_found |= (bits - 1 < (1u << 23)) | (bits > 0xffc0u << 16);
        }
    }
    return is_found;
}

bool may_hold_integers(const Conversion *conversion, const void *data, size_t elements)
{
    for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++)
        for (size_t number = 0; run->old_format != run->new_format && number < run->count; number++)
            if (has_integer_bits((const char *)data + run->old_offset + number * size_of[run->old_format],
                                 run->old_format, conversion->old_size, elements))
                return true;
    return false;
}

void make_underflows_negative(const Conversion *conversion, char *converted, const char *data, size_t elements)
{
    static const char zero[sizeof(double)];
    static const double negative_zero = -0.0;
    for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++) {
        size_t old = size_of[run->old_format], new = size_of[run->new_format];
        Run from_double = {.old_format = DOUBLE, .new_format = run->new_format, .scale = 1};
        double negative[1];
        bool has_negative_zero = run->old_format != run->new_format && !has_offset(run->new_format);
        if (has_negative_zero)
            convert_numbers(from_double, negative, &negative_zero, 1);
        for (size_t at = 0; has_negative_zero && at < elements; at++) {
            for (size_t number = 0; number < run->count; number++) {
                char *to = converted + at * conversion->new_size + run->new_offset + number * new;
                const char *from = data + at * conversion->old_size + run->old_offset + number * old;
                if (!memcmp(to, zero, new) && memcmp(from, zero, old))
                    memcpy(to, negative, new);
            }
        }
    }
}

bool keeps_zeros(const Conversion *conversion)
{
    for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++)
        if (run->offset != 0)
            return false;
    return true;
}

static bool are_finite(const char *data, Format format, size_t stride, size_t count)
{
    /* The upper 32 bits have the exponent of both formats. */
    const uint32_t exponent = format == DOUBLE ? 0x7ff00000 : 0x7f800000;
    const size_t upper = format == DOUBLE && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 4 : 0;
    bool is_found = false;
    for (size_t at = 0; at < count; at++) {
        uint32_t bits;
        memcpy(&bits, data + at * stride + upper, sizeof bits);
        is_found |= (bits & exponent) == exponent;
    }
    return !is_found;
}

bool is_out_of_range(const Conversion *conversion, const void *data, size_t elements)
{
    for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++)
        for (size_t number = 0; is_fitted(run->new_format) && number < run->count; number++)
            if (!are_finite((const char *)data + run->old_offset + number * size_of[run->old_format], run->old_format,
                            conversion->old_size, elements))
                return true;
    return false;
}

/* Whether one number of a run, in any of the elements, reads back as a NaN or an infinity that it was not. */
static bool is_any_lost(const Conversion *conversion, const Run *run, size_t number, const char *converted,
                        const char *data, size_t elements)
{
    Run decoding = reversed(*run);
    decoding.new_format = DOUBLE;
    const size_t old = size_of[run->old_format], new = size_of[run->new_format];
    converted += run->new_offset + number * new;
    data += run->old_offset + number * old;
    for (size_t done = 0; done < elements; done += BLOCK) {
        const size_t count = elements - done < BLOCK ? elements - done : BLOCK;
        double stored[BLOCK], decoded[BLOCK];
        copy_field((char *)stored, new, converted + done * conversion->new_size, conversion->new_size, new, count);
        convert_fitted(decoding, decoded, stored, count);
        if (are_finite((const char *)decoded, DOUBLE, sizeof(double), count))
            continue;
        for (size_t at = 0; at < count; at++) {
            double value = load(data + (done + at) * conversion->old_size, run->old_format);
            if (!isfinite(decoded[at]) && !isnan(value) && decoded[at] != value)
                return true;
        }
    }
    return false;
}

static bool are_zeros(const char *data, Format format, size_t stride, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if (load(data + at * stride, format) != 0)
            return false;
    return true;
}

/* Zeros alone are a scratch buffer's, which no kernel is likely to read. */
bool exceeds_range(const Conversion *conversion, const void *converted, const void *data, size_t elements)
{
    for (const Run *run = conversion->runs; run < conversion->runs + conversion->run_count; run++) {
        for (size_t number = 0; is_fitted(run->new_format) && number < run->count; number++) {
            const char *first = (const char *)data + run->old_offset + number * size_of[run->old_format];
            if (!are_zeros(first, run->old_format, conversion->old_size, elements) &&
                is_any_lost(conversion, run, number, converted, data, elements))
                return true;
        }
    }
    return false;
}
