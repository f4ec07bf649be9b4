#ifndef HALFWEAVE_ARRAYS
#define HALFWEAVE_ARRAYS

/* Whole arrays, which must not overlap. On x86-64, GCC and Clang take eight numbers at a time if the processor has
   AVX2 and F16C, with no compiler flag. Define HALFWEAVE_PORTABLE for plain C alone. Both round alike, unless the host
   program flushes subnormal floats to zero. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(HALFWEAVE_PORTABLE)
#include <immintrin.h>

#define HALFWEAVE_AVX2 static inline __attribute__((target("avx2,f16c")))

HALFWEAVE_AVX2 __m256 halfweave_load_doubles(const double *from)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(from + 4)), _mm256_cvtpd_ps(_mm256_loadu_pd(from)));
}

/* Rounded to odd at 13 bits. A float holds that exactly, and rounding it to 16 bits is like rounding only once. */
HALFWEAVE_AVX2 __m128 halfweave_round_to_odd(const double *from)
{
    const __m256i dropped = _mm256_set1_epi64x(((int64_t)1 << 40) - 1);
    const __m256i bits = _mm256_castpd_si256(_mm256_loadu_pd(from));
    const __m256i sticky = _mm256_add_epi64(_mm256_and_si256(bits, dropped), dropped);
    return _mm256_cvtpd_ps(_mm256_castsi256_pd(_mm256_andnot_si256(dropped, _mm256_or_si256(bits, sticky))));
}

HALFWEAVE_AVX2 __m256 halfweave_load_odd(const double *from)
{
    return _mm256_set_m128(halfweave_round_to_odd(from + 4), halfweave_round_to_odd(from));
}

HALFWEAVE_AVX2 __m256 halfweave_load_halves(const halfweave_half *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(const void *)from));
}

HALFWEAVE_AVX2 __m256 halfweave_load_bfloat16s(const halfweave_bfloat16 *from)
{
    const __m256i bits = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(const void *)from));
    return _mm256_castsi256_ps(_mm256_slli_epi32(bits, 16));
}

HALFWEAVE_AVX2 void halfweave_store_doubles(double *to, __m256 values)
{
    _mm256_storeu_pd(to, _mm256_cvtps_pd(_mm256_castps256_ps128(values)));
    _mm256_storeu_pd(to + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(values, 1)));
}

HALFWEAVE_AVX2 void halfweave_store_halves(halfweave_half *to, __m256 values)
{
    _mm_storeu_si128((__m128i *)(void *)to, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

HALFWEAVE_AVX2 void halfweave_store_bfloat16s(halfweave_bfloat16 *to, __m256 values)
{
    const __m256i bits = _mm256_castps_si256(values), upper = _mm256_srli_epi32(bits, 16);
    const __m256i bias = _mm256_add_epi32(_mm256_and_si256(upper, _mm256_set1_epi32(1)), _mm256_set1_epi32(0x7fff));
    const __m256i magnitude = _mm256_and_si256(bits, _mm256_set1_epi32(0x7fffffff));
    const __m256i rounded = _mm256_blendv_epi8(_mm256_srli_epi32(_mm256_add_epi32(bits, bias), 16),
                                               _mm256_or_si256(upper, _mm256_set1_epi32(0x40)), /* a NaN stays one */
                                               _mm256_cmpgt_epi32(magnitude, _mm256_set1_epi32(0x7f800000)));
    const __m128i packed = _mm_packus_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1));
    _mm_storeu_si128((__m128i *)(void *)to, packed);
}

/* Every processor with AVX2 has F16C. */
#define HALFWEAVE_ARRAY(name, To, From, convert, load, store)                   \
    HALFWEAVE_AVX2 void name##_avx2(To *to, const From *from, size_t count)     \
    {                                                                           \
        for (size_t at = 0; at < count; at += 8)                                \
            store(to + at, load(from + at));                                    \
    }                                                                           \
    static inline void name(To *to, const From *from, size_t count)             \
    {                                                                           \
        const size_t rest = __builtin_cpu_supports("avx2") ? count % 8 : count; \
        if (rest < count)                                                       \
            name##_avx2(to, from, count - rest);                                \
        to += count - rest;                                                     \
        from += count - rest;                                                   \
        for (size_t at = 0; at < rest; at++)                                    \
            to[at] = (To)convert(from[at]);                                     \
    }
#else
#define HALFWEAVE_ARRAY(name, To, From, convert, load, store)                   \
    static inline void name(To *to, const From *from, size_t count)             \
    {                                                                           \
        for (size_t at = 0; at < count; at++)                                   \
            to[at] = (To)convert(from[at]);                                     \
    }
#endif

HALFWEAVE_ARRAY(halfweave_half_from_doubles, halfweave_half, double, halfweave_half_from_double, halfweave_load_odd, halfweave_store_halves)
HALFWEAVE_ARRAY(halfweave_half_from_floats, halfweave_half, float, halfweave_half_from_double, _mm256_loadu_ps, halfweave_store_halves)
HALFWEAVE_ARRAY(halfweave_half_to_doubles, double, halfweave_half, halfweave_half_to_double, halfweave_load_halves, halfweave_store_doubles)
HALFWEAVE_ARRAY(halfweave_half_to_floats, float, halfweave_half, halfweave_half_to_double, halfweave_load_halves, _mm256_storeu_ps)
HALFWEAVE_ARRAY(halfweave_bfloat16_from_doubles, halfweave_bfloat16, double, halfweave_bfloat16_from_double, halfweave_load_odd, halfweave_store_bfloat16s)
HALFWEAVE_ARRAY(halfweave_bfloat16_from_floats, halfweave_bfloat16, float, halfweave_bfloat16_from_double, _mm256_loadu_ps, halfweave_store_bfloat16s)
HALFWEAVE_ARRAY(halfweave_bfloat16_to_doubles, double, halfweave_bfloat16, halfweave_bfloat16_to_double, halfweave_load_bfloat16s, halfweave_store_doubles)
HALFWEAVE_ARRAY(halfweave_bfloat16_to_floats, float, halfweave_bfloat16, halfweave_bfloat16_to_double, halfweave_load_bfloat16s, _mm256_storeu_ps)
HALFWEAVE_ARRAY(halfweave_float_from_doubles, float, double, (float), halfweave_load_doubles, _mm256_storeu_ps)
HALFWEAVE_ARRAY(halfweave_float_to_doubles, double, float, (double), _mm256_loadu_ps, halfweave_store_doubles)

#endif
