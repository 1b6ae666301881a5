/* Narrow weights on their way from LDS to a matrix instruction. A nibble lies at the bottom of its
 * register.
 *
 * A warpgroup's instruction wants two neighbours of every eight in each lane. The register of an
 * even nibble also holds its neighbour: i4 has their byte in both halves, and f4 has it once, with
 * the neighbour's sign all over the top byte.
 *
 * For a wave's own instruction, a lane takes whole words, and a nibble has the later ones above it.
 */
#include "graph/widening.h"
#include "codegen/ptx/printer.h"
#include "support/types.h"

enum { BOTH_HALVES = 0x10001, LANES_IN_ROW = 4 };

#define WORD(opcode, ...) ptx_compute(printer, REGISTER_32, opcode, __VA_ARGS__)

void ptx_read_broadcast(Printer *printer, Slice codes, const char *address) {
    ExprPool *pool = printer->pool;
    HeddleType type = value_at(printer->graph, codes.value)->type;
    int bits = type_bits(type);
    ExprId place = expr_modulo(pool, index_of(printer->graph, printer->graph->lane), LANES_IN_ROW);
    int step = bits == 8 ? 0x22 : type == HEDDLE_I4 ? 0x101 : 0x1001;
    int first = bits == 8 ? 0x10 : type == HEDDLE_I4 ? 0x4040 : 0x8440;
    const char *bytes = ptx_expr(printer, expr_plus(pool, expr_times(pool, place, step), first)),
               *words[4];
    for (int i = 0; i < 4; i++)
        words[i] = ptx_register(printer, REGISTER_32);
    ptx_emit(printer, "ld.shared.v4.b32 {%s, %s, %s, %s}, [%s]", words[0], words[1], words[2],
             words[3], address);
    for (int i = 0; i < codes.count; i += 2) {
        const char *even = ptx_element(printer, codes, i);
        ptx_emit(printer, "prmt.b32 %s, %s, %s, %s", even, words[i * bits / 8],
                 bits == 8 ? words[i + 1] : "0", bytes);
        ptx_emit(printer, "shr.u32 %s, %s, %d", ptx_element(printer, codes, i + 1), even, bits);
    }
}

/* Code 0 is the denormal 2^-127. Code 255 would be an infinity, which times zero is NaN. */
const char *ptx_widen_code(Printer *printer, HeddleType type, const char *element) {
    if (type == HEDDLE_I4)
        return WORD("and.b32", "%s, 15", element);
    if (type == HEDDLE_E8M0) {
        const char *power = WORD("max.u32", "%s, 0x400000", WORD("shl.b32", "%s, 23", element));
        return WORD("fma.rn.f32", "%s, 0f00000000, %s", power, power);
    }
    const char *spread = WORD("mul.lo.u32", "%s, 0x10400000", WORD("and.b32", "%s, 15", element));
    return WORD("mul.rn.f32", "%s, 0f7E800000", WORD("and.b32", "%s, 0x81C00000", spread));
}

static const char *pair_of(Printer *printer, int half) {
    return WORD("mov.b32", "0x%X", (unsigned)half * BOTH_HALVES);
}

static const char *times(Printer *printer, HeddleType type, const char *a, const char *b) {
    return b ? WORD(ptx_text(printer, "mul.rn.%sx2", type_name(type)), "%s, %s", a, b) : a;
}

/* In both halves; NULL if there is none. */
static const char *scale_pair(Printer *printer, const Widening *widening) {
    if (!widening->scale_type)
        return NULL;
    const char *scale = ptx_element(printer, widening->scale, 0);
    if (widening->scale_type != HEDDLE_E8M0)
        return WORD("mov.b32", "{%s, %s}", scale, scale);
    const char *power = WORD("max.u32", "%s, 0x400040", WORD("mul.lo.u32", "%s, 0x800080", scale));
    return WORD("fma.rn.bf16x2", "%s, %s, %s", power, pair_of(printer, 0), power);
}

static const char *zero_point(Printer *printer, const Widening *widening) {
    return widening->zero.value.index ? ptx_element(printer, widening->zero, 0)
                                      : WORD("mov.b32", "%d", widening->fixed_zero);
}

/* Two nibbles, one in each half of a register, and the two elements that they become. */
typedef struct {
    const char *codes;
    int mask; /* of where they lie in it */
    int first, second;
} Pair;

enum { LOW_NIBBLES = 0xF000F, HIGH_NIBBLES = 0xF000F0, NEIGHBOURS = 0xF0000F };

static Pair pair_at(Printer *printer, const Widening *widening, int number) {
    if (value_run(printer->graph, widening->codes.value) < 2 * PAIRED_APART)
        return (Pair){ptx_element(printer, widening->codes, 2 * number), NEIGHBOURS, 2 * number,
                      2 * number + 1};
    int first = number / PAIRED_APART * 2 * PAIRED_APART + number % PAIRED_APART;
    return (Pair){ptx_element(printer, widening->codes, first & ~1),
                  first % 2 ? HIGH_NIBBLES : LOW_NIBBLES, first, first + PAIRED_APART};
}

/* One constant for a half whose nibble is its lowest, and another for one whose is the next. */
static const char *by_place(Printer *printer, Pair pair, int low, int high) {
    return WORD("mov.b32", "0x%04X%04X", pair.mask >> 16 == 0xF ? low : high,
                pair.mask & 1 ? low : high);
}

/* The nibbles stay where they are: under 1024, whose last bit is 1, or under 64, with 1/16. */
static const char *i4_to_f16(Printer *printer, Pair pair, const char *zero) {
    const char *powers = by_place(printer, pair, 0x6400, 0x5400);
    const char *biased = WORD("lop3.b32", "%s, 0x%X, %s, 0xEA", pair.codes, pair.mask, powers);
    return WORD("sub.rn.f16x2", "%s, %s", biased,
                WORD("mad.lo.u32", "%s, %s, %s", zero, by_place(printer, pair, 1, 16), powers));
}

/* The higher nibble reaches into the exponent, but the least exponent goes on as denormals do. So
 * they are q * 2^-133 or q * 2^-129, of which the largest factor leaves q / 64. */
static const char *i4_to_bf16(Printer *printer, Pair pair, const char *zero) {
    enum { MINUS_TWO_TO_127 = 0xFF00 };
    zero = times(printer, HEDDLE_BF16, WORD("mul.lo.u32", "%s, %d", zero, BOTH_HALVES),
                 pair_of(printer, MINUS_TWO_TO_127));
    const char *tiny = WORD("and.b32", "%s, 0x%X", pair.codes, pair.mask);
    return WORD("fma.rn.bf16x2", "%s, %s, %s", tiny, by_place(printer, pair, 0x7F00, 0x7D00), zero);
}

/* A product moves the magnitudes to the bottom of the exponents, and the signs to the top. Of
 * neighbours it keeps the upper sign, and a shift moves the lower one. */
static const char *f4_to_bf16(Printer *printer, Pair pair) {
    enum { TWO_TO_126 = 0x7E80 };
    const char *tiny;
    if (pair.mask == NEIGHBOURS) {
        const char *magnitudes = WORD("mul.lo.u32", "%s, 0x40040", pair.codes);
        tiny = WORD("lop3.b32", "%s, %s, 0x81C081C0, 0xA8", magnitudes,
                    WORD("shl.b32", "%s, 12", pair.codes));
    } else {
        const char *spread =
            WORD("mul.lo.u32", "%s, 0x%X", WORD("and.b32", "%s, 0x%X", pair.codes, pair.mask),
                 pair.mask == LOW_NIBBLES ? 0x1040 : 0x104);
        tiny = WORD("and.b32", "%s, 0x81C081C0", spread);
    }
    return times(printer, HEDDLE_BF16, tiny, pair_of(printer, TWO_TO_126));
}

bool ptx_widen_pairs(Printer *printer, const Operation *assign) {
    enum { SIXTY_FOUR = 0x4280 };
    Widening widening;
    if (!find_widening(printer->graph, assign, &widening))
        return false;
    bool is_bf16 = widening.to == HEDDLE_BF16;
    if (widening.scale_type && widening.scale_type != widening.to &&
        !(is_bf16 && widening.from == HEDDLE_F4 && widening.scale_type == HEDDLE_E8M0))
        return false;
    if (widening.from != HEDDLE_I4 && (widening.from != HEDDLE_F4 || !is_bf16))
        return false;
    const char *scale = scale_pair(printer, &widening), *zero = zero_point(printer, &widening);
    if (widening.from == HEDDLE_I4 && is_bf16)
        scale = times(printer, HEDDLE_BF16, pair_of(printer, SIXTY_FOUR), scale);
    for (int i = 0; i < assign->result.count / 2; i++) {
        Pair pair = pair_at(printer, &widening, i);
        const char *plain = widening.from == HEDDLE_F4 ? f4_to_bf16(printer, pair)
                            : is_bf16                  ? i4_to_bf16(printer, pair, zero)
                                                       : i4_to_f16(printer, pair, zero);
        ptx_emit(printer, "mov.b32 {%s, %s}, %s", ptx_element(printer, assign->result, pair.first),
                 ptx_element(printer, assign->result, pair.second),
                 times(printer, widening.to, plain, scale));
    }
    return true;
}
