/* Narrow weights on their way from LDS to a matrix instruction, which wants two neighbours of every
 * eight in each lane.
 *
 * A nibble lies at the bottom of its register. That of an even one also holds its neighbour: i4 has
 * their byte in both halves, and f4 has it once, with the neighbour's sign all over the top byte.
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

/* The nibbles stay where they are: under 1024, whose last bit is 1, and under 64, with 1/16. */
static void i4_to_f16(Printer *printer, const Widening *widening, Slice result) {
    const char *scale = scale_pair(printer, widening), *powers = WORD("mov.b32", "0x54006400");
    const char *zero =
        WORD("mad.lo.u32", "%s, 0x100001, %s", zero_point(printer, widening), powers);
    for (int i = 0; i < result.count; i += 2) {
        const char *pair = WORD("lop3.b32", "%s, 0xF0000F, %s, 0xEA",
                                ptx_element(printer, widening->codes, i), powers);
        ptx_unpack(printer, result, i,
                   times(printer, HEDDLE_F16, WORD("sub.rn.f16x2", "%s, %s", pair, zero), scale));
    }
}

/* The upper nibble reaches into the exponent, but the least exponent goes on as denormals do. So
 * they are q * 2^-133 and q * 2^-129, of which the largest factor leaves q / 64. */
static void i4_to_bf16(Printer *printer, const Widening *widening, Slice result) {
    enum { SIXTY_FOUR = 0x4280, MINUS_TWO_TO_127 = 0xFF00 };
    const char *scale =
        times(printer, HEDDLE_BF16, pair_of(printer, SIXTY_FOUR), scale_pair(printer, widening));
    const char *factors = WORD("mov.b32", "0x7D007F00");
    const char *zero =
        times(printer, HEDDLE_BF16,
              WORD("mul.lo.u32", "%s, %d", zero_point(printer, widening), BOTH_HALVES),
              pair_of(printer, MINUS_TWO_TO_127));
    for (int i = 0; i < result.count; i += 2) {
        const char *pair =
            WORD("and.b32", "%s, 0xF0000F", ptx_element(printer, widening->codes, i));
        pair = WORD("fma.rn.bf16x2", "%s, %s, %s", pair, factors, zero);
        ptx_unpack(printer, result, i, times(printer, HEDDLE_BF16, pair, scale));
    }
}

/* One product moves the magnitudes to the bottom of the exponents and keeps the upper sign, and a
 * shift moves the lower one. Each leaves zeros where the other has those. */
static void f4_to_bf16(Printer *printer, const Widening *widening, Slice result) {
    enum { TWO_TO_126 = 0x7E80 };
    const char *scale = scale_pair(printer, widening), *bias = pair_of(printer, TWO_TO_126);
    for (int i = 0; i < result.count; i += 2) {
        const char *byte = ptx_element(printer, widening->codes, i);
        const char *magnitudes = WORD("mul.lo.u32", "%s, 0x40040", byte);
        const char *pair = WORD("lop3.b32", "%s, %s, 0x81C081C0, 0xA8", magnitudes,
                                WORD("shl.b32", "%s, 12", byte));
        ptx_unpack(printer, result, i,
                   times(printer, HEDDLE_BF16, times(printer, HEDDLE_BF16, pair, bias), scale));
    }
}

bool ptx_widen_pairs(Printer *printer, const Operation *assign) {
    Widening widening;
    if (!find_widening(printer->graph, assign, &widening))
        return false;
    bool is_bf16 = widening.to == HEDDLE_BF16;
    if (widening.scale_type && widening.scale_type != widening.to &&
        !(is_bf16 && widening.from == HEDDLE_F4 && widening.scale_type == HEDDLE_E8M0))
        return false;
    if (widening.from == HEDDLE_I4)
        (is_bf16 ? i4_to_bf16 : i4_to_f16)(printer, &widening, assign->result);
    else if (widening.from == HEDDLE_F4 && is_bf16)
        f4_to_bf16(printer, &widening, assign->result);
    else
        return false;
    return true;
}
