#include "support/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef enum {
    SPECIALS_IEEE,    /* the top exponent holds Inf and NaN */
    SPECIALS_TOP_NAN, /* only the top magnitude is NaN */
    SPECIALS_FNUZ,    /* NaN takes the place of -0 */
    SPECIALS_NONE
} Specials;

typedef struct {
    int fraction_bits, bias;
    uint32_t sign, largest; /* the sign bit; the code of the largest finite value */
    Specials specials;
} Format;

static const Format formats[TYPE_COUNT] = {
    [HEDDLE_F32] = {23, 127, 0x80000000, 0x7F7FFFFF, SPECIALS_IEEE},
    [HEDDLE_XF32] = {23, 127, 0x80000000, 0x7F7FFFFF, SPECIALS_IEEE},
    [HEDDLE_F16] = {10, 15, 0x8000, 0x7BFF, SPECIALS_IEEE},
    [HEDDLE_BF16] = {7, 127, 0x8000, 0x7F7F, SPECIALS_IEEE},
    [HEDDLE_F8] = {3, 7, 0x80, 0x7E, SPECIALS_TOP_NAN},
    [HEDDLE_BF8] = {2, 15, 0x80, 0x7B, SPECIALS_IEEE},
    [HEDDLE_F6] = {3, 1, 0x20, 0x1F, SPECIALS_NONE},
    [HEDDLE_BF6] = {2, 3, 0x20, 0x1F, SPECIALS_NONE},
    [HEDDLE_F4] = {1, 1, 0x8, 0x7, SPECIALS_NONE},
    [HEDDLE_F8_FNUZ] = {3, 8, 0x80, 0x7F, SPECIALS_FNUZ},
    [HEDDLE_BF8_FNUZ] = {2, 16, 0x80, 0x7F, SPECIALS_FNUZ},
};

enum { F64_FRACTION_BITS = 52, F64_BIAS = 1023, E8M0_BIAS = 127, E8M0_NAN = 0xFF };

typedef union {
    double value;
    uint64_t code;
} F64;

static double power_of_two(int exponent) {
    return (F64){.code = (uint64_t)(exponent + F64_BIAS) << F64_FRACTION_BITS}.value;
}

static double decode_float(const Format *format, uint32_t code) {
    uint32_t magnitude = code & (format->sign - 1), one = 1U << format->fraction_bits;
    double sign = code & format->sign ? -1 : 1;
    if (format->specials == SPECIALS_FNUZ && sign < 0 && magnitude == 0)
        return NAN;
    if (magnitude > format->largest) {
        bool infinite = format->specials == SPECIALS_IEEE && magnitude == format->largest + 1;
        return copysign(infinite ? INFINITY : NAN, sign);
    }
    int exponent = (int)(magnitude >> format->fraction_bits);
    uint32_t significand = exponent ? one | (magnitude & (one - 1)) : 2 * magnitude;
    return sign * significand * power_of_two(exponent - format->bias - format->fraction_bits);
}

double number_decode(HeddleType type, uint64_t code) {
    switch (type) {
    case HEDDLE_F64: return (F64){.code = code}.value;
    case HEDDLE_I4: return (double)(code & 15);
    case HEDDLE_I8: return (int8_t)code;
    case HEDDLE_I32: return (int32_t)code;
    case HEDDLE_E8M0:
        return (uint8_t)code == E8M0_NAN ? NAN : power_of_two((uint8_t)code - E8M0_BIAS);
    default: return decode_float(&formats[type], (uint32_t)code);
    }
}

double number_max(HeddleType type) {
    switch (type) {
    case HEDDLE_F64: return DBL_MAX;
    case HEDDLE_I4: return 15;
    case HEDDLE_I8: return INT8_MAX;
    case HEDDLE_I32: return INT32_MAX;
    case HEDDLE_E8M0: return number_decode(type, E8M0_NAN - 1);
    default: return number_decode(type, formats[type].largest);
    }
}

double number_least_normal(HeddleType type) {
    return ldexp(1, 1 - formats[type].bias);
}

/* The code of a magnitude as if the exponent had no upper limit. */
static uint64_t round_magnitude(int fraction_bits, int bias, double magnitude) {
    uint64_t code = (F64){.value = magnitude}.code, one = 1ULL << F64_FRACTION_BITS;
    int exponent = (int)(code >> F64_FRACTION_BITS) - F64_BIAS + bias;
    int dropped = F64_FRACTION_BITS - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > F64_FRACTION_BITS + 1)
        return 0;
    uint64_t significand = one | (code & (one - 1)), odd = significand >> dropped & 1;
    uint64_t rounded = (significand + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
    return rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) << fraction_bits);
}

static uint32_t encode_nan(const Format *format, uint32_t sign) {
    switch (format->specials) {
    case SPECIALS_IEEE: return sign | (format->largest + 1) | 1U << (format->fraction_bits - 1);
    case SPECIALS_TOP_NAN: return sign | (format->largest + 1);
    case SPECIALS_FNUZ: return format->sign;
    default: return 0;
    }
}

static uint32_t encode_float(const Format *format, double value) {
    uint32_t sign = signbit(value) ? format->sign : 0;
    if (isnan(value))
        return encode_nan(format, sign);
    uint64_t magnitude = round_magnitude(format->fraction_bits, format->bias, fabs(value));
    if (magnitude <= format->largest)
        return magnitude == 0 && format->specials == SPECIALS_FNUZ ? 0 : sign | (uint32_t)magnitude;
    if (format->specials == SPECIALS_IEEE)
        return sign | (format->largest + 1);
    return format->specials == SPECIALS_NONE ? sign | format->largest : encode_nan(format, sign);
}

static uint64_t encode_integer(HeddleType type, double value) {
    double most = number_max(type);
    double least = type == HEDDLE_I4 ? 0 : -most - 1;
    int64_t rounded = isnan(value) ? 0 : (int64_t)rint(fmin(fmax(value, least), most));
    return (uint64_t)rounded & ((1ULL << type_bits(type)) - 1);
}

static uint64_t encode_e8m0(double value) {
    if (!(value > 0))
        return E8M0_NAN;
    /* Code 0 is a power of two like the rest, so the format is a float's with one more bias. */
    uint64_t code = round_magnitude(0, E8M0_BIAS + 1, value);
    return code > E8M0_NAN ? E8M0_NAN : code - (code > 0);
}

uint64_t number_encode(HeddleType type, double value) {
    switch (type) {
    case HEDDLE_F64: return (F64){.value = value}.code;
    case HEDDLE_I4:
    case HEDDLE_I8:
    case HEDDLE_I32: return encode_integer(type, value);
    case HEDDLE_E8M0: return encode_e8m0(value);
    default: return encode_float(&formats[type], value);
    }
}

uint64_t number_encode_saturating(HeddleType type, double value) {
    bool integer = type_is_integer(type);
    double most = number_max(type);
    return number_encode(type, !integer && fabs(value) > most ? copysign(most, value) : value);
}

typedef struct {
    int64_t first_byte;
    size_t bytes;
    int shift;
    uint64_t mask;
} Field;

static Field field_of(int bits, int64_t index) {
    int within = (int)(index % 8) * bits; /* eight elements fill whole bytes */
    return (Field){index / 8 * bits + within / 8, (size_t)(within % 8 + bits + 7) / 8, within % 8,
                   UINT64_MAX >> (64 - bits)};
}

static uint64_t load_field(const void *base, Field field) {
    uint64_t word = 0;
    for (size_t i = 0; i < field.bytes; i++)
        word |= (uint64_t)((const uint8_t *)base + field.first_byte)[i] << 8 * i;
    return word;
}

uint64_t packed_get(const void *base, int bits, int64_t index) {
    Field field = field_of(bits, index);
    return load_field(base, field) >> field.shift & field.mask;
}

void packed_set(void *base, int bits, int64_t index, uint64_t code) {
    Field field = field_of(bits, index);
    uint64_t others = bits % 8 ? load_field(base, field) & ~(field.mask << field.shift) : 0;
    uint64_t word = others | (code & field.mask) << field.shift;
    memcpy((char *)base + field.first_byte, &word, field.bytes);
}

void element_set(HeddleType type, void *base, int64_t index, double value) {
    int bits = type_bits(type);
    packed_set(base, bits, index,
               bits <= 8 ? number_encode_saturating(type, value) : number_encode(type, value));
}
