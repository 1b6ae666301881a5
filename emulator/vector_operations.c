/* What each vector ALU instruction computes in one lane (CDNA4 ISA 12.7 to 12.11).
 *
 * Sources arrive as integers a, b and c (i, j and k where the sign matters) or as doubles x, y and
 * z. A double holds every narrower float, and rounds a sum, product, quotient or root of them
 * harmlessly. Transcendentals are correctly rounded here, and within an ulp on the chip. */
#include "emulator/vector.h"

#include "support/numbers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static double fused(EmuType type, double x, double y, double z) {
    return type.bits == 32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

/* A NaN gives way to a number, and -0 is less than +0. */
static double lesser(double x, double y) {
    return isnan(y) || x < y || (x == y && signbit(x)) ? x : y;
}

static double greater(double x, double y) {
    return isnan(y) || x > y || (x == y && signbit(y)) ? x : y;
}

static double median(double x, double y, double z) {
    if (isnan(x) || isnan(y) || isnan(z))
        return lesser(lesser(x, y), z);
    return greater(lesser(x, y), lesser(greater(x, y), z));
}

static double unless_nan(double x, double y, double z, double result) {
    return isnan(x) || isnan(y) || isnan(z) ? NAN : result;
}

static double fraction(EmuType type, double x) {
    double below_one = number_decode(type.real, number_encode(type.real, 1) - 1),
           part = x - floor(x);
    return part > below_one ? below_one : part;
}

static double mantissa(double x) {
    int unused;
    return frexp(x, &unused);
}

static int exponent(double x) {
    return isfinite(x) && x != 0 ? ilogb(x) + 1 : 0;
}

static int compare_reals(double x, double y) {
    return x < y ? IF_LESS : x == y ? IF_EQUAL : x > y ? IF_GREATER : IF_UNORDERED;
}

/* The bit of v_cmp_class's mask that stands for this code. */
static int class_of(EmuType type, uint64_t code) {
    uint64_t magnitude = code & low_bits(type.bits - 1U),
             infinity = number_encode(type.real, INFINITY);
    uint64_t least_normal = infinity & -infinity;
    if (magnitude > infinity)
        return (magnitude & least_normal >> 1) != 0;
    int rank = (magnitude > 0) + (magnitude >= least_normal) + (magnitude == infinity);
    return code & ~low_bits(type.bits - 1U) ? 5 - rank : 6 + rank;
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
    uint64_t result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        uint64_t selector = selectors >> shift & 0xFF;
        bool ones = selector > 12 || (selector / 4 == 2 && bytes >> (selector % 4 * 16 + 15) & 1);
        result |= (selector < 8 ? bytes >> 8 * selector & 0xFF : ones ? 0xFF : 0) << shift;
    }
    return result;
}

static uint64_t truth_table(int table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static int64_t dot_integers(EmuType type, int64_t a, int64_t b) {
    int64_t sum = 0;
    for (int shift = 0; shift < 32; shift += type.bits)
        sum += integer_of(type, (uint64_t)a >> shift) * integer_of(type, (uint64_t)b >> shift);
    return sum;
}

static uint64_t sum_distances(EmuType type, uint64_t a, uint64_t b) {
    uint64_t sum = 0;
    for (int shift = 0; shift < 32; shift += type.bits)
        sum += (uint64_t)labs(integer_of(type, a >> shift) - integer_of(type, b >> shift));
    return sum;
}

static double dot_reals(EmuType type, uint64_t a, uint64_t b) {
    return number_decode(type.real, a & 0xFFFF) * number_decode(type.real, b & 0xFFFF) +
           number_decode(type.real, a >> 16) * number_decode(type.real, b >> 16);
}

static uint64_t saturate(int64_t value, int bits, bool is_signed) {
    int64_t most = (int64_t)low_bits((uint64_t)bits - is_signed);
    return (uint64_t)MIN(MAX(value, is_signed ? -most - 1 : 0), most) & low_bits((uint64_t)bits);
}

static uint64_t f16_toward_zero(double x) {
    uint64_t code = number_encode(HEDDLE_F16, x);
    return code - (fabs(number_decode(HEDDLE_F16, code)) > fabs(x));
}

static uint64_t with_carry(uint64_t sum, bool *carry) {
    *carry = sum >> 32 & 1;
    return sum;
}

static uint64_t multiply_add(EmuType type, uint64_t product, uint64_t addend, bool *bit_64) {
    __int128 sum =
        type.is_signed ? (__int128)(int64_t)product + (int64_t)addend : (__int128)product + addend;
    *bit_64 = sum >> 64 & 1;
    return (uint64_t)sum;
}

/* Division scales its operands by this power of two, out of reach of denormals and overflow. The
 * ISA's pseudocode does not undo its own scaling, so these follow its prose. */
static int division_scale(EmuType type) {
    return 2 * type.bits;
}

static double scale_division(EmuType type, double x, double denominator, double numerator,
                             bool *rescale) {
    if (denominator == 0 || numerator == 0)
        return NAN;
    bool single = type.bits == 32;
    double least = single ? FLT_MIN : DBL_MIN, up = ldexp(x, division_scale(type)),
           down = ldexp(x, -division_scale(type));
    bool huge_denominator = fabs(denominator) > 1 / least,
         tiny_quotient = fabs(numerator / denominator) < least;
    bool huge_quotient = exponent(numerator) - exponent(denominator) >= (single ? 96 : 768);
    *rescale = huge_quotient || tiny_quotient;
    if (huge_quotient)
        return x == denominator ? up : x;
    if (fabs(denominator) < least)
        return up;
    if (huge_denominator)
        return !tiny_quotient || x == denominator ? down : x;
    if (tiny_quotient)
        return x == numerator ? up : x;
    return fabs(numerator) < ldexp(least, single ? 23 : 53) ? up : x;
}

static double finish_division(EmuType type, double x, double y, double quotient, bool rescale) {
    if (!rescale)
        return fused(type, x, y, quotient);
    int scale = fabs(quotient) >= 1 ? division_scale(type) : -division_scale(type);
    return (double)ldexpl((long double)x * y + quotient, scale);
}

static double fix_division(double quotient, double denominator, double numerator) {
    bool special =
        !isfinite(denominator) || !isfinite(numerator) || denominator == 0 || numerator == 0;
    return special || isnan(quotient) ? numerator / denominator
                                      : copysign(quotient, numerator / denominator);
}

/* I takes and gives integers, R reals; B takes reals and gives bits. */
/* clang-format off */
#define VECTOR_OPERATIONS(I, R, B)                                                              \
    I(mov,           "TT",    a)                                                                \
    I(cndmask,       "TTTm",  c ? b : a)                                                        \
    I(add,           "TTT",   a + b)                                                            \
    I(sub,           "TTT",   a - b)                                                            \
    I(subrev,        "TTT",   b - a)                                                            \
    I(add_co,        "T>TT",  with_carry(a + b, flag))                                          \
    I(sub_co,        "T>TT",  with_carry(a - b, flag))                                          \
    I(subrev_co,     "T>TT",  with_carry(b - a, flag))                                          \
    I(addc_co,       "T>TTm", with_carry(a + b + c, flag))                                      \
    I(subb_co,       "T>TTm", with_carry(a - b - c, flag))                                      \
    I(subbrev_co,    "T>TTm", with_carry(b - a - c, flag))                                      \
    I(add3,          "TTTT",  a + b + c)                                                        \
    I(mul,           "STT",   a * b)                                                            \
    I(mul_lo,        "TTT",   a * b)                                                            \
    I(mul_hi,        "STT",   a * b >> 32)                                                      \
    I(mad,           "STTS",  a * b + c)                                                        \
    I(mad_legacy,    "TTTT",  a * b + c)                                                        \
    I(mad_wide,      "S>TTS", multiply_add(type, a * b, c, flag))                               \
    I(min,           "TTT",   MIN(i, j))                                                        \
    I(max,           "TTT",   MAX(i, j))                                                        \
    I(min3,          "TTTT",  MIN(MIN(i, j), k))                                                \
    I(max3,          "TTTT",  MAX(MAX(i, j), k))                                                \
    I(med3,          "TTTT",  MAX(MIN(i, j), MIN(MAX(i, j), k)))                                \
    I(sad,           "uuuu",  sum_distances(type, a, b) + c)                                    \
    I(not,           "TT",    ~a)                                                               \
    I(and,           "TTT",   a & b)                                                            \
    I(or,            "TTT",   a | b)                                                            \
    I(xor,           "TTT",   a ^ b)                                                            \
    I(xnor,          "TTT",   ~(a ^ b))                                                         \
    I(or3,           "TTTT",  a | b | c)                                                        \
    I(and_or,        "TTTT",  (a & b) | c)                                                      \
    I(xad,           "TTTT",  (a ^ b) + c)                                                      \
    I(bitop3,        "TTTT",  truth_table(lanes->option, a, b, c))                              \
    I(lshlrev,       "TTT",   b << (a & (type.bits - 1U)))                                      \
    I(lshrrev,       "TTT",   shift_right(type, j, i))                                          \
    I(ashrrev,       "TTT",   shift_right(type, j, i))                                          \
    I(lshl_add,      "TTuT",  (a << (type.bits == 32 ? b & 31 : b % 8 > 4 ? 0 : b % 8)) + c)    \
    I(add_lshl,      "TTTT",  (a + b) << (c & 31))                                              \
    I(lshl_or,       "TTTT",  a << (b & 31) | c)                                                \
    I(bfe,           "TTuu",  bit_field(type, i, j, k & 31))                                    \
    I(bfi,           "TTTT",  (a & b) | (~a & c))                                               \
    I(bfm,           "TTT",   low_bits(a & 31) << (b & 31))                                     \
    I(alignbit,      "TTTT",  (a << 32 | b) >> (c & 31))                                        \
    I(alignbyte,     "TTTT",  (a << 32 | b) >> 8 * (c & 3))                                     \
    I(perm,          "TTTT",  permute_bytes(a << 32 | b, c))                                    \
    I(bfrev,         "TT",    reverse_bits(a, 32))                                              \
    I(ffbh,          "TT",    leading_bit(type, i))                                             \
    I(ffbl,          "TT",    lowest_bit(a))                                                    \
    I(bcnt,          "TTT",   b + (uint64_t)__builtin_popcountll(a))                            \
    I(mbcnt_lo,      "TTT",   b + (uint64_t)__builtin_popcountll(a & low_bits(lane)))           \
    I(mbcnt_hi,      "TTT",   b + (uint64_t)__builtin_popcountll(a << 32 & low_bits(lane)))     \
    I(dot,           "SuuS",  dot_integers(type, i, j) + k)                                     \
    I(dotc,          "Suu+",  dot_integers(type, i, j) + k)                                     \
    I(cvt,           "ST",    a)                                                                \
    I(cvt_off,       "uT",    number_encode(HEDDLE_F32, (double)i / 16))                        \
    I(cvt_pk,        "uTT",   saturate(i, 16, type.is_signed) | saturate(j, 16, type.is_signed) << 16) \
    I(cmp,           "mTT",   (compare_integers(type, i, j) & lanes->option) != 0)              \
    R(add,           "TTT",   x + y)                                                            \
    R(sub,           "TTT",   x - y)                                                            \
    R(subrev,        "TTT",   y - x)                                                            \
    R(mul,           "TTT",   x * y)                                                            \
    R(mul_legacy,    "TTT",   x == 0 || y == 0 ? 0 : x * y)                                     \
    R(fma,           "TTTT",  fused(type, x, y, z))                                             \
    R(fmac,          "TTT+",  fused(type, x, y, z))                                             \
    R(min,           "TTT",   lesser(x, y))                                                     \
    R(max,           "TTT",   greater(x, y))                                                    \
    R(min3,          "TTTT",  lesser(lesser(x, y), z))                                          \
    R(max3,          "TTTT",  greater(greater(x, y), z))                                        \
    R(med3,          "TTTT",  median(x, y, z))                                                  \
    R(minimum3,      "TTTT",  unless_nan(x, y, z, lesser(lesser(x, y), z)))                     \
    R(maximum3,      "TTTT",  unless_nan(x, y, z, greater(greater(x, y), z)))                   \
    R(trunc,         "TT",    trunc(x))                                                         \
    R(ceil,          "TT",    ceil(x))                                                          \
    R(floor,         "TT",    floor(x))                                                         \
    R(rndne,         "TT",    rint(x))                                                          \
    R(fract,         "TT",    fraction(type, x))                                                \
    R(exp,           "TT",    exp2(x))                                                          \
    R(log,           "TT",    log2(x))                                                          \
    R(rcp,           "TT",    1 / x)                                                            \
    R(rsq,           "TT",    1 / sqrt(x))                                                      \
    R(sqrt,          "TT",    sqrt(x))                                                          \
    R(sin,           "TT",    sin(2 * M_PI * (x - rint(x))))                                    \
    R(cos,           "TT",    cos(2 * M_PI * (x - rint(x))))                                    \
    R(ldexp,         "TTi",   ldexp(x, type.bits == 16 ? (int16_t)j : (int)j))                  \
    R(frexp_mant,    "TT",    mantissa(x))                                                      \
    R(div_scale,     "T>TTT", scale_division(type, x, y, z, flag))                              \
    R(div_fmas,      "TTTTv", finish_division(type, x, y, z, lanes->source[3].integer[lane]))   \
    R(div_fixup,     "TTTT",  fix_division(x, y, z))                                            \
    R(dot,           "Suuf",  dot_reals(type, a, b) + z)                                        \
    R(dotc,          "Suu+",  dot_reals(type, a, b) + z)                                        \
    R(cvt,           "ST",    x)                                                                \
    R(cvt_flr,       "ST",    floor(x))                                                         \
    R(cvt_rpi,       "ST",    floor(x + 0.5))                                                   \
    B(frexp_exp,     "ST",    exponent(x))                                                      \
    B(cvt_pkrtz,     "uTT",   f16_toward_zero(x) | f16_toward_zero(y) << 16)                    \
    B(pack,          "uTT",   number_encode(HEDDLE_F16, x) | number_encode(HEDDLE_F16, y) << 16) \
    B(cmp,           "mTT",   (compare_reals(x, y) & lanes->option) != 0)                       \
    B(class,         "mTu",   b >> class_of(type, a) & 1)
/* clang-format on */

#define DEFINE(function, field, Type, expression)                                               \
    static void function(Lanes *lanes) {                                                        \
        __attribute__((unused)) const EmuType type = lanes->type;                               \
        for (uint64_t lane = 0; lane < LANES; lane++) {                                         \
            __attribute__((unused)) int64_t i = lanes->source[0].integer[lane],                 \
                                            j = lanes->source[1].integer[lane],                 \
                                            k = lanes->source[2].integer[lane];                 \
            __attribute__((unused)) uint64_t a = (uint64_t)i, b = (uint64_t)j, c = (uint64_t)k; \
            __attribute__((unused)) double x = lanes->source[0].real[lane],                     \
                                           y = lanes->source[1].real[lane],                     \
                                           z = lanes->source[2].real[lane];                     \
            __attribute__((unused)) bool *flag = &lanes->flag[lane];                            \
            lanes->result.field[lane] = (Type)(expression);                                     \
        }                                                                                       \
    }
#define DEFINE_I(stem, signature, result) DEFINE(integer_##stem, integer, int64_t, result)
#define DEFINE_R(stem, signature, result) DEFINE(real_##stem, real, double, result)
#define DEFINE_B(stem, signature, result) DEFINE(real_##stem, integer, int64_t, result)
VECTOR_OPERATIONS(DEFINE_I, DEFINE_R, DEFINE_B)

#define ROW_I(stem, signature, result) {#stem, signature, false, false, integer_##stem},
#define ROW_R(stem, signature, result) {#stem, signature, true, true, real_##stem},
#define ROW_B(stem, signature, result) {#stem, signature, true, false, real_##stem},
static const VectorOperation operations[] = {VECTOR_OPERATIONS(ROW_I, ROW_R, ROW_B)};

const VectorOperation *find_vector_operation(const char *stem, bool on_reals) {
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (operations[i].on_reals == on_reals && operations[i].stem[0] == stem[0] &&
            !strcmp(operations[i].stem, stem))
            return &operations[i];
    return NULL;
}
