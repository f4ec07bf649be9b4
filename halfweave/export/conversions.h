#ifndef HALFWEAVE_CONVERSIONS
#define HALFWEAVE_CONVERSIONS

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bits, not numbers: never assign a number to one of these. */
typedef uint16_t halfweave_half;
typedef uint16_t halfweave_bfloat16;

/* Rounds once, to nearest even. A float is a double too, so this serves both. */
static inline uint16_t halfweave_narrow(double value, int fraction_bits)
{
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const uint64_t one = 1, infinity = (uint64_t)(0x7fff >> fraction_bits << fraction_bits);
    uint64_t bits, sign, magnitude, significand, rounded;
    int exponent, shift;
    memcpy(&bits, &value, sizeof bits);
    sign = bits >> 63 << 15;
    magnitude = bits << 1 >> 1;
    if (magnitude > (uint64_t)0x7ff << 52)
        return (uint16_t)(sign | infinity | one << (fraction_bits - 1));
    exponent = (int)(magnitude >> 52) - 1023 + bias;
    shift = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (shift > 53)
        return (uint16_t)sign;
    significand = (magnitude & ((one << 52) - 1)) | one << 52;
    rounded = (significand + (one << (shift - 1)) - 1 + (significand >> shift & 1)) >> shift;
    /* The leading bit of a normal value, and a carry, add to the exponent. */
    if (exponent > 1)
        rounded += (uint64_t)(exponent - 1) << fraction_bits;
    return (uint16_t)(sign | (rounded < infinity ? rounded : infinity));
}

/* Exact. */
static inline double halfweave_widen(uint16_t narrow, int fraction_bits)
{
    const int bias = (1 << (14 - fraction_bits)) - 1, exponent = (narrow & 0x7fff) >> fraction_bits;
    const uint64_t fraction = narrow & ((1u << fraction_bits) - 1);
    uint64_t bits;
    double value;
    if (exponent == 0)
        bits = (uint64_t)(1023 + 1 - bias - fraction_bits) << 52;
    else
        bits = (uint64_t)(exponent > 2 * bias ? 0x7ff : 1023 + exponent - bias) << 52 | fraction << (52 - fraction_bits);
    memcpy(&value, &bits, sizeof value);
    if (exponent == 0)
        value *= (double)fraction;
    /* A branch on the sign would be mispredicted. */
    memcpy(&bits, &value, sizeof bits);
    bits |= (uint64_t)(narrow >> 15) << 63;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline halfweave_half halfweave_half_from_double(double value) { return halfweave_narrow(value, 10); }
static inline double halfweave_half_to_double(halfweave_half bits) { return halfweave_widen(bits, 10); }
static inline halfweave_bfloat16 halfweave_bfloat16_from_double(double value) { return halfweave_narrow(value, 7); }
static inline double halfweave_bfloat16_to_double(halfweave_bfloat16 bits) { return halfweave_widen(bits, 7); }

#endif
