#ifndef HALFWEAVE_FITTED
#define HALFWEAVE_FITTED

/* A stored number stands for number * scale + offset. A value out of range reads back as a NaN or an infinity. Bytes
   of zero stand for the offset, so fill a buffer with an encoded zero, and not with memset. */
typedef int16_t halfweave_fixed16;
typedef int8_t halfweave_fixed8;
typedef uint16_t halfweave_scaled_half;
typedef uint8_t halfweave_e4m3;
typedef uint8_t halfweave_e5m2;

static inline double halfweave_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t halfweave_bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Adding 1.5 * 2^52 rounds to an integer. Counted from the lowest value, all that is out of range is then a large
   unsigned number, and so is a NaN. */
static inline int halfweave_to_fixed(double value, double scale, double offset, int largest)
{
    const double rounder = 6755399441055744.0;
    const uint64_t steps = halfweave_bits_of(value * (1 / scale) + (rounder - offset / scale))
                         - halfweave_bits_of(rounder) + (uint64_t)largest;
    return steps <= 2 * (uint64_t)largest ? (int)steps - largest : -largest - 1;
}

static inline double halfweave_from_fixed(int code, double scale, double offset, int largest)
{
    const uint64_t nan = code < -largest ? (uint64_t)0x7ff8 << 48 : 0;
    return halfweave_from_bits(halfweave_bits_of(code * scale + offset) | nan);
}

/* Rounds once, to nearest even. `overflow` and `nan` are codes without their sign. */
static inline uint8_t halfweave_to_float8(double value, int fraction_bits, unsigned overflow, unsigned nan)
{
    const int bias = (1 << (6 - fraction_bits)) - 1, dropped = 52 - fraction_bits;
    const uint64_t one = 1, bits = halfweave_bits_of(value), size = bits << 1 >> 1;
    const uint64_t rebiased = (uint64_t)(1023 - bias) << 52;
    /* The last bit of this number is worth one subnormal step. */
    const uint64_t rounder = (uint64_t)(1023 + 1 - bias + dropped) << 52;
    const uint64_t subnormal = halfweave_bits_of(halfweave_from_bits(size) + halfweave_from_bits(rounder)) - rounder;
    const uint64_t normal = (size - rebiased + (one << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    const uint64_t code = size < rebiased + (one << 52) ? subnormal : normal < overflow ? normal : overflow;
    return (uint8_t)(bits >> 63 << 7 | (size > (uint64_t)0x7ff << 52 ? nan : code));
}

static inline double halfweave_from_float8(unsigned code, int fraction_bits, unsigned overflow, unsigned nan)
{
    const int bias = (1 << (6 - fraction_bits)) - 1;
    const unsigned size = code & 0x7f;
    uint64_t bits = ((uint64_t)size << (52 - fraction_bits)) + ((uint64_t)(1023 - bias) << 52);
    if (size >> fraction_bits == 0)
        bits = halfweave_bits_of(size * halfweave_from_bits((uint64_t)(1023 + 1 - bias - fraction_bits) << 52));
    if (size >= overflow)
        bits = (uint64_t)(size == overflow && overflow != nan ? 0x7ff0 : 0x7ff8) << 48;
    return halfweave_from_bits(bits | (uint64_t)(code >> 7) << 63);
}

/* One value. The scaled formats have no offset. */
#define HALFWEAVE_VALUE(name, encoded, decoded)                                          \
    static inline name name##_from_double(double value, double scale, double offset)     \
    {                                                                                    \
        (void)offset;                                                                    \
        return (name)(encoded);                                                          \
    }                                                                                    \
    static inline double name##_to_double(name code, double scale, double offset)        \
    {                                                                                    \
        (void)offset;                                                                    \
        return decoded;                                                                  \
    }

HALFWEAVE_VALUE(halfweave_fixed16, halfweave_to_fixed(value, scale, offset, 32767), halfweave_from_fixed(code, scale, offset, 32767))
HALFWEAVE_VALUE(halfweave_fixed8, halfweave_to_fixed(value, scale, offset, 127), halfweave_from_fixed(code, scale, offset, 127))
HALFWEAVE_VALUE(halfweave_scaled_half, halfweave_half_from_double(value * (1 / scale)), halfweave_half_to_double(code) * scale)
HALFWEAVE_VALUE(halfweave_e4m3, halfweave_to_float8(value * (1 / scale), 3, 0x7f, 0x7f), halfweave_from_float8(code, 3, 0x7f, 0x7f) * scale)
HALFWEAVE_VALUE(halfweave_e5m2, halfweave_to_float8(value * (1 / scale), 2, 0x7c, 0x7e), halfweave_from_float8(code, 2, 0x7c, 0x7e) * scale)

/* Whole arrays. Each of these functions converts the numbers from `first` on, one at a time. */
#define HALFWEAVE_REST(name, host)                                                                                   \
    static inline void name##_rest_from_##host(name *to, const host *from, size_t first, size_t count, double scale, \
                                               double offset)                                                        \
    {                                                                                                                \
        for (size_t at = first; at < count; at++)                                                                    \
            to[at] = name##_from_double(from[at], scale, offset);                                                    \
    }                                                                                                                \
    static inline void name##_rest_to_##host(host *to, const name *from, size_t first, size_t count, double scale,   \
                                             double offset)                                                          \
    {                                                                                                                \
        for (size_t at = first; at < count; at++)                                                                    \
            to[at] = (host)name##_to_double(from[at], scale, offset);                                                \
    }
#define HALFWEAVE_ARRAYS_BY(name, host, encoded, decoded)                                                            \
    static inline void name##_from_##host##s(name *to, const host *from, size_t count, double scale, double offset)  \
    {                                                                                                                \
        name##_rest_from_##host(to, from, encoded, count, scale, offset);                                            \
    }                                                                                                                \
    static inline void name##_to_##host##s(host *to, const name *from, size_t count, double scale, double offset)    \
    {                                                                                                                \
        name##_rest_to_##host(to, from, decoded, count, scale, offset);                                              \
    }
#define HALFWEAVE_PLAIN_ARRAYS(name, host) HALFWEAVE_REST(name, host) HALFWEAVE_ARRAYS_BY(name, host, 0, 0)

#ifdef HALFWEAVE_AVX2
/* The formats of 16 bits take four numbers at a time. */
HALFWEAVE_AVX2 __m256d halfweave_load_4_double(const double *from) { return _mm256_loadu_pd(from); }
HALFWEAVE_AVX2 __m256d halfweave_load_4_float(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
HALFWEAVE_AVX2 void halfweave_store_4_double(double *to, __m256d values) { _mm256_storeu_pd(to, values); }
HALFWEAVE_AVX2 void halfweave_store_4_float(float *to, __m256d values) { _mm_storeu_ps(to, _mm256_cvtpd_ps(values)); }

/* A NaN, and what no int holds, become the lowest int. */
HALFWEAVE_AVX2 __m128i halfweave_fixed16_encode_4(__m256d scaled, double steps)
{
    const __m256d rounded = _mm256_round_pd(scaled, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    const __m128i codes = _mm256_cvtpd_epi32(_mm256_sub_pd(rounded, _mm256_set1_pd(steps)));
    const __m128i too_high = _mm_cmpgt_epi32(codes, _mm_set1_epi32(32767));
    return _mm_packs_epi32(_mm_blendv_epi8(codes, _mm_set1_epi32(-32768), too_high), codes);
}

HALFWEAVE_AVX2 __m256d halfweave_fixed16_decode_4(__m128i stored, double steps)
{
    const __m128i codes = _mm_cvtepi16_epi32(stored);
    const __m256i nan = _mm256_cvtepi32_epi64(_mm_cmpeq_epi32(codes, _mm_set1_epi32(-32768)));
    return _mm256_or_pd(_mm256_add_pd(_mm256_cvtepi32_pd(codes), _mm256_set1_pd(steps)), _mm256_castsi256_pd(nan));
}

HALFWEAVE_AVX2 __m128i halfweave_scaled_half_encode_4(__m256d scaled, double steps)
{
    double values[4];
    (void)steps;
    _mm256_storeu_pd(values, scaled);
    return _mm_cvtps_ph(halfweave_round_to_odd(values), _MM_FROUND_TO_NEAREST_INT);
}

HALFWEAVE_AVX2 __m256d halfweave_scaled_half_decode_4(__m128i stored, double steps)
{
    (void)steps;
    return _mm256_cvtps_pd(_mm_cvtph_ps(stored));
}

/* Each gives the number that it has converted. */
#define HALFWEAVE_QUICK_ARRAYS(name, host)                                                                           \
    HALFWEAVE_REST(name, host)                                                                                       \
    HALFWEAVE_AVX2 size_t name##_avx2_from_##host(name *to, const host *from, size_t count, double scale,            \
                                                  double offset)                                                     \
    {                                                                                                                \
        const __m256d inverse = _mm256_set1_pd(1 / scale);                                                           \
        for (size_t at = 0; at + 4 <= count; at += 4) {                                                              \
            const __m256d scaled = _mm256_mul_pd(halfweave_load_4_##host(from + at), inverse);                       \
            _mm_storel_epi64((__m128i *)(void *)(to + at), name##_encode_4(scaled, offset / scale));                 \
        }                                                                                                            \
        return count - count % 4;                                                                                    \
    }                                                                                                                \
    HALFWEAVE_AVX2 size_t name##_avx2_to_##host(host *to, const name *from, size_t count, double scale,              \
                                                double offset)                                                       \
    {                                                                                                                \
        for (size_t at = 0; at + 4 <= count; at += 4) {                                                              \
            const __m128i stored = _mm_loadl_epi64((const __m128i *)(const void *)(from + at));                      \
            const __m256d numbers = name##_decode_4(stored, offset / scale);                                         \
            halfweave_store_4_##host(to + at, _mm256_mul_pd(numbers, _mm256_set1_pd(scale)));                        \
        }                                                                                                            \
        return count - count % 4;                                                                                    \
    }                                                                                                                \
    HALFWEAVE_ARRAYS_BY(name, host,                                                                                  \
                        __builtin_cpu_supports("avx2") ? name##_avx2_from_##host(to, from, count, scale, offset) : 0, \
                        __builtin_cpu_supports("avx2") ? name##_avx2_to_##host(to, from, count, scale, offset) : 0)
#else
#define HALFWEAVE_QUICK_ARRAYS HALFWEAVE_PLAIN_ARRAYS
#endif

HALFWEAVE_QUICK_ARRAYS(halfweave_fixed16, double)
HALFWEAVE_QUICK_ARRAYS(halfweave_fixed16, float)
HALFWEAVE_QUICK_ARRAYS(halfweave_scaled_half, double)
HALFWEAVE_QUICK_ARRAYS(halfweave_scaled_half, float)
HALFWEAVE_PLAIN_ARRAYS(halfweave_fixed8, double)
HALFWEAVE_PLAIN_ARRAYS(halfweave_fixed8, float)
HALFWEAVE_PLAIN_ARRAYS(halfweave_e4m3, double)
HALFWEAVE_PLAIN_ARRAYS(halfweave_e4m3, float)
HALFWEAVE_PLAIN_ARRAYS(halfweave_e5m2, double)
HALFWEAVE_PLAIN_ARRAYS(halfweave_e5m2, float)

#endif
