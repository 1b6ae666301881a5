#include "numbers.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint8_t bytes, exponent_bits, fraction_bits; /* an integer has neither */
} Format;

static Format format_of(HeddleType type) {
    switch (type) {
    case HEDDLE_F64: return (Format){8, 11, 52};
    case HEDDLE_F32: return (Format){4, 8, 23};
    case HEDDLE_F16: return (Format){2, 5, 10};
    case HEDDLE_BF16: return (Format){2, 8, 7};
    case HEDDLE_F8: return (Format){1, 4, 3};
    case HEDDLE_BF8: return (Format){1, 5, 2};
    case HEDDLE_I32: return (Format){4};
    default: return (Format){0};
    }
}

size_t element_bytes(HeddleType type) {
    return format_of(type).bytes;
}

double rounding_error(HeddleType type) {
    Format format = format_of(type);
    return format.fraction_bits ? ldexp(0.5, -format.fraction_bits) : 0;
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A float of 16 bits or fewer. */
static double decode(HeddleType type, unsigned bits) {
    Format format = format_of(type);
    unsigned leading_one = 1U << format.fraction_bits, fraction = bits & (leading_one - 1);
    int top = (1 << format.exponent_bits) - 1, exponent = (int)(bits >> format.fraction_bits) & top;
    double sign = bits >> (format.exponent_bits + format.fraction_bits) ? -1 : 1;
    /* E4M3 has no infinity, and uses its top exponent for numbers too. */
    if (exponent == top && (type != HEDDLE_F8 || fraction == leading_one - 1))
        return fraction ? NAN : sign * INFINITY;
    return sign * (exponent ? leading_one + fraction : 2 * fraction) *
           power_of_two(exponent - (top / 2) - format.fraction_bits);
}

double read_element(HeddleType type, const void *element) {
    switch (type) {
    case HEDDLE_F64: return *(const double *)element;
    case HEDDLE_F32: return *(const float *)element;
    case HEDDLE_I32: return *(const int32_t *)element;
    case HEDDLE_F16:
    case HEDDLE_BF16: return decode(type, *(const uint16_t *)element);
    case HEDDLE_F8:
    case HEDDLE_BF8: return decode(type, *(const uint8_t *)element);
    default: return NAN;
    }
}
