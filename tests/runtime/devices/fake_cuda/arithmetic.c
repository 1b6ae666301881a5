/* Instructions on one thread's registers. */
#include "ptx.h"

#include <float.h>
#include <math.h>

typedef enum {
    ADD,
    SUBTRACT,
    MULTIPLY,
    MULTIPLY_HIGH,
    MULTIPLY_ADD,
    MULTIPLY_ADD_WIDE,
    DIVIDE,
    REMAINDER,
    MINIMUM,
    MAXIMUM,
    MINIMUM_OR_NAN,
    MAXIMUM_OR_NAN,
    ABSOLUTE,
    AND,
    OR,
    XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    EXTRACT,
    INSERT,
    PERMUTE,
    LOOK_UP,
    POPULATION,
    LESS,
    GREATER,
    EQUAL,
    UNEQUAL,
    UNORDERED,
    RECIPROCAL,
    ROOT,
    POWER,
    LOGARITHM
} Operation;

static int64_t extended(uint64_t value, int bits, bool is_signed) {
    return is_signed ? (int64_t)(value << (64 - bits)) >> (64 - bits)
                     : (int64_t)low_bits(value, bits);
}

static uint64_t on_bits(Operation operation, const int64_t x[4]) {
    uint64_t result = 0, bytes = (uint64_t)x[1] << 32 | (uint32_t)x[0];
    for (int i = 0; operation == LOOK_UP && i < 8; i++)
        if (x[3] >> i & 1)
            result |= (i & 4 ? x[0] : ~x[0]) & (i & 2 ? x[1] : ~x[1]) & (i & 1 ? x[2] : ~x[2]);
    for (int i = 0; operation == PERMUTE && i < 4; i++) {
        uint64_t byte = bytes >> 8 * (x[2] >> 4 * i & 7) & 0xFF;
        result |= (x[2] >> 4 * i & 8 ? byte / 128 * 0xFF : byte) << 8 * i;
    }
    if (operation != INSERT)
        return result;
    uint64_t field = low_bits(UINT64_MAX, (int)x[3]) << x[2];
    return (x[1] & ~field) | ((uint64_t)x[0] << x[2] & field);
}

static uint64_t on_integers(Operation operation, PtxType type, const int64_t x[4]) {
    uint64_t a = x[0], b = x[1];
    switch (operation) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case MULTIPLY_HIGH: return a * b >> 32;
    case MULTIPLY_ADD:
    case MULTIPLY_ADD_WIDE: return a * b + x[2];
    case DIVIDE: return a / b;
    case REMAINDER: return a % b;
    case MINIMUM: return MIN(x[0], x[1]);
    case MAXIMUM: return MAX(x[0], x[1]);
    case ABSOLUTE: return x[0] < 0 ? -a : a;
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case SHIFT_LEFT: return a << b;
    case SHIFT_RIGHT: return type.is_signed ? (uint64_t)(x[0] >> b) : a >> b;
    case EXTRACT: return extended(a >> b, (int)x[2], type.is_signed);
    case POPULATION: return __builtin_popcountll(a);
    case LESS: return x[0] < x[1];
    case GREATER: return x[0] > x[1];
    case EQUAL: return a == b;
    case UNEQUAL: return a != b;
    default: return on_bits(operation, x);
    }
}

static double lesser(double a, double b) {
    return a < b || isnan(b) || (a == b && signbit(a)) ? a : b;
}

/* They flush denormals, and that for f64 has only the upper word. */
static double approximate(Operation operation, HeddleType format, double x) {
    double least = format == HEDDLE_F64 ? DBL_MIN : FLT_MIN;
    x = fabs(x) < least ? copysign(0, x) : x;
    x = operation == RECIPROCAL ? 1 / x
        : operation == ROOT     ? sqrt(x)
        : operation == POWER    ? exp2(x)
                                : log2(x);
    if (format == HEDDLE_F64)
        x = number_decode(format, number_encode(format, x) >> 32 << 32);
    return fabs(x) < least ? copysign(0, x) : x;
}

static double on_floats(Operation operation, HeddleType format, const double x[4]) {
    switch (operation) {
    case ADD: return x[0] + x[1];
    case SUBTRACT: return x[0] - x[1];
    case MULTIPLY: return x[0] * x[1];
    case MULTIPLY_ADD:
        return format == HEDDLE_F32 ? fmaf((float)x[0], (float)x[1], (float)x[2])
                                    : fma(x[0], x[1], x[2]);
    case MINIMUM: return lesser(x[0], x[1]);
    case MAXIMUM: return -lesser(-x[0], -x[1]);
    case MINIMUM_OR_NAN: return isunordered(x[0], x[1]) ? NAN : lesser(x[0], x[1]);
    case MAXIMUM_OR_NAN: return isunordered(x[0], x[1]) ? NAN : -lesser(-x[0], -x[1]);
    case ABSOLUTE: return fabs(x[0]);
    case LESS: return x[0] < x[1];
    case UNORDERED: return isunordered(x[0], x[1]);
    default: return approximate(operation, format, x[0]);
    }
}

static bool compute(Thread *thread, const Instruction *in) {
    Operation operation = in->opcode->variant;
    PtxType type = in->types[0];
    bool compares = operation >= LESS && operation <= UNORDERED,
         is_wide = operation == MULTIPLY_ADD_WIDE;
    uint64_t result = 0;
    if (!type.format) {
        int64_t x[4] = {0};
        for (int i = 1; i < in->count; i++)
            x[i - 1] =
                extended(get(thread, in, i), is_wide && i == 3 ? 64 : type.bits, type.is_signed);
        result = low_bits(on_integers(operation, type, x), is_wide ? 64 : type.bits);
    }
    for (int half = 0; type.format && half <= type.is_pair; half++) {
        double x[4] = {0};
        for (int i = 1; i < in->count; i++)
            x[i - 1] =
                number_decode(type.format, low_bits(get(thread, in, i) >> half * 16, type.bits));
        double value = on_floats(operation, type.format, x);
        result |= (compares ? (uint64_t)value : number_encode(type.format, value)) << half * 16;
    }
    put(thread, in, 0, result);
    return true;
}

static uint64_t converted(PtxType to, PtxType from, uint64_t bits) {
    int64_t integer = extended(bits, from.bits, from.is_signed);
    if (!from.format && !to.format)
        return low_bits(integer, to.bits);
    double x =
        from.format ? number_decode(from.format, low_bits(bits, from.bits)) : (double)integer;
    if (to.format)
        return (to.bits == 8 ? number_encode_saturating : number_encode)(to.format, x);
    return isnan(x) ? (uint64_t)(from.format == HEDDLE_F64) << 31 : number_encode(HEDDLE_I32, x);
}

/* Of two sources, the first goes to the upper half. */
static bool convert(Thread *thread, const Instruction *in) {
    PtxType from = in->types[0], to = in->types[1];
    uint64_t result = converted(to, from, get(thread, in, in->count - 1));
    if (to.is_pair)
        result |= converted(to, from, get(thread, in, 1) >> (from.is_pair ? from.bits : 0))
                  << to.bits;
    put(thread, in, 0, result);
    return true;
}

/* Either side may be a list of parts. */
static bool move(Thread *thread, const Instruction *in) {
    int bits = in->types[0].bits, from = in->operands[1].count, to = in->operands[0].count;
    uint64_t whole = 0;
    for (int i = 0; i < from; i++)
        whole |= low_bits(term_of(thread, in, 1, i), bits / from) << i * bits / from;
    for (int i = 0; i < to; i++)
        put(thread, in, i, low_bits(whole >> i * bits / to, bits / to));
    return true;
}

static bool choose(Thread *thread, const Instruction *in) {
    put(thread, in, 0, low_bits(get(thread, in, get(thread, in, 3) ? 1 : 2), in->types[0].bits));
    return true;
}

static bool branch(Thread *thread, const Instruction *in) {
    thread->next = (uint32_t)get(thread, in, 0) - 1;
    return true;
}

static bool end(Thread *thread, const Instruction *in) {
    if (thread->stores.done < thread->stores.waiting.count)
        FAULT(thread, in, "a copy from LDS may still be under way");
    return thread->has_ended = true;
}

#define COMPUTE(prefix, operation) {prefix, compute, .variant = operation}

const Opcode arithmetic_opcodes[] = {{"mov", move},
                                     {"cvta", move},
                                     {"cvt", convert},
                                     {"selp", choose},
                                     {"bra", branch},
                                     {"ret", end},
                                     COMPUTE("add", ADD),
                                     COMPUTE("sub", SUBTRACT),
                                     COMPUTE("mul.hi", MULTIPLY_HIGH),
                                     COMPUTE("mul", MULTIPLY),
                                     COMPUTE("mad.wide", MULTIPLY_ADD_WIDE),
                                     COMPUTE("mad.lo", MULTIPLY_ADD),
                                     COMPUTE("fma", MULTIPLY_ADD),
                                     COMPUTE("div", DIVIDE),
                                     COMPUTE("rem", REMAINDER),
                                     COMPUTE("min.NaN", MINIMUM_OR_NAN),
                                     COMPUTE("max.NaN", MAXIMUM_OR_NAN),
                                     COMPUTE("min", MINIMUM),
                                     COMPUTE("max", MAXIMUM),
                                     COMPUTE("abs", ABSOLUTE),
                                     COMPUTE("and", AND),
                                     COMPUTE("or", OR),
                                     COMPUTE("xor", XOR),
                                     COMPUTE("shl", SHIFT_LEFT),
                                     COMPUTE("shr", SHIFT_RIGHT),
                                     COMPUTE("bfe", EXTRACT),
                                     COMPUTE("bfi", INSERT),
                                     COMPUTE("prmt", PERMUTE),
                                     COMPUTE("lop3", LOOK_UP),
                                     COMPUTE("popc", POPULATION),
                                     COMPUTE("setp.lt", LESS),
                                     COMPUTE("setp.gt", GREATER),
                                     COMPUTE("setp.eq", EQUAL),
                                     COMPUTE("setp.ne", UNEQUAL),
                                     COMPUTE("setp.nan", UNORDERED),
                                     COMPUTE("rcp", RECIPROCAL),
                                     COMPUTE("sqrt", ROOT),
                                     COMPUTE("ex2", POWER),
                                     COMPUTE("lg2", LOGARITHM),
                                     {0}};
