/* Tiles in registers, and arithmetic on their elements. */
#include "codegen/ptx/printer.h"

#include "support/types.h"

static HeddleType type_of(const Printer *printer, Slice slice) {
    return value_at(printer->graph, slice.value)->type;
}

const char *ptx_element(Printer *printer, Slice slice, int number) {
    return ptx_text(printer, "%%v%d_%d", slice.value.index, slice.first + number);
}

void ptx_declare_values(const Graph *graph, Text *header) {
    for (uint32_t i = 1; i < graph->values.count; i++) {
        ValueId id = {(uint16_t)i};
        const Value *value = value_at(graph, id);
        if (value->layout.index)
            text_printf(header, "\t.reg .b%d %%v%d_<%d>; // %s\n", ptx_register_bits(value->type),
                        id.index, value_elements(graph, id), value->name);
    }
}

const char *ptx_pack(Printer *printer, Slice slice, int first) {
    int bits = type_bits(type_of(printer, slice));
    const char *word = ptx_element(printer, slice, first);
    if (bits == 16)
        return ptx_compute(printer, REGISTER_32, "mov.b32", "{%s, %s}", word,
                           ptx_element(printer, slice, first + 1));
    for (int i = 1; i < 32 / bits; i++)
        word = ptx_compute(printer, REGISTER_32, "bfi.b32", "%s, %s, %d, %d",
                           ptx_element(printer, slice, first + i), word, i * bits, bits);
    return word;
}

void ptx_unpack(Printer *printer, Slice slice, int first, const char *word) {
    int bits = type_bits(type_of(printer, slice));
    if (bits == 16)
        ptx_emit(printer, "mov.b32 {%s, %s}, %s", ptx_element(printer, slice, first),
                 ptx_element(printer, slice, first + 1), word);
    else if (bits == 32 || bits == 4)
        for (int i = 0; i < 32 / bits; i++)
            ptx_emit(printer, "shr.u32 %s, %s, %d", ptx_element(printer, slice, first + i), word,
                     i * bits);
    else
        for (int i = 0; i < 32 / bits; i++)
            ptx_emit(printer, "bfe.u32 %s, %s, %d, %d", ptx_element(printer, slice, first + i),
                     word, i * bits, bits);
}

static _Noreturn void refuse(Printer *printer, HeddleType type) {
    graph_fail(printer->graph, HEDDLE_UNSUPPORTED, "Heddle has no arithmetic on %s for %s",
               type_name(type), printer->graph->target->name);
}

static const char *fp8_name(HeddleType type) {
    return type == HEDDLE_F8 ? "e4m3x2" : "e5m2x2";
}

/* To the type in which an Assign sees it. */
static const char *widen(Printer *printer, HeddleType type, const char *element) {
    switch (type) {
    case HEDDLE_F64:
    case HEDDLE_F32:
    case HEDDLE_I32: return element;
    case HEDDLE_I4:
    case HEDDLE_F4:
    case HEDDLE_E8M0: return ptx_widen_code(printer, type, element);
    case HEDDLE_I8: return ptx_compute(printer, REGISTER_32, "bfe.s32", "%s, 0, 8", element);
    case HEDDLE_BF16: return ptx_compute(printer, REGISTER_32, "cvt.f32.bf16", "%s", element);
    case HEDDLE_F16: return ptx_compute(printer, REGISTER_32, "cvt.f32.f16", "%s", element);
    case HEDDLE_F8:
    case HEDDLE_BF8:
        element = ptx_compute(printer, REGISTER_16, "cvt.u16.u32", "%s", element);
        element = ptx_compute(printer, REGISTER_32,
                              ptx_text(printer, "cvt.rn.f16x2.%s", fp8_name(type)), "%s", element);
        return widen(printer, HEDDLE_F16,
                     ptx_compute(printer, REGISTER_16, "cvt.u16.u32", "%s", element));
    default: refuse(printer, type);
    }
}

static void narrow(Printer *printer, HeddleType type, const char *element, const char *value) {
    if (type_bits(type) >= 32) {
        ptx_emit(printer, "mov.b%d %s, %s", type_bits(type), element, value);
    } else if (type == HEDDLE_I8) {
        ptx_emit(printer, "max.s32 %s, %s, -128", element,
                 ptx_compute(printer, REGISTER_32, "min.s32", "%s, 127", value));
    } else if (type == HEDDLE_E8M0) {
        const char *magnitude =
            ptx_compute(printer, REGISTER_32, "and.b32", "%s, 0x7FFFFFFF", value);
        const char *raised =
            ptx_compute(printer, REGISTER_32, "add.u32", "%s, 0x7FFFFF", magnitude);
        ptx_emit(printer, "min.u32 %s, %s, 255", element,
                 ptx_compute(printer, REGISTER_32, "shr.u32", "%s, 23", raised));
    } else if (type_bits(type) == 16) {
        ptx_emit(printer, "cvt.rn.%s.f32 %s, %s", type_name(type), element, value);
    } else if (type == HEDDLE_F8 || type == HEDDLE_BF8) {
        const char *opcode = ptx_text(printer, "cvt.rn.satfinite.%s.f32", fp8_name(type));
        ptx_emit(printer, "cvt.u32.u16 %s, %s", element,
                 ptx_compute(printer, REGISTER_16, opcode, "0f00000000, %s", value));
    } else {
        refuse(printer, type);
    }
}

/* Cuts an f64 to f32's precision, setting the last bit if any was lost. Rounding that to a narrower
 * type gives what rounding the f64 would. */
static const char *round_to_odd(Printer *printer, const char *wide) {
    enum { LOST = (1 << 29) - 1 };
    const char *carried =
        ptx_compute(printer, REGISTER_64, "add.s64", "%s, %d",
                    ptx_compute(printer, REGISTER_64, "and.b64", "%s, %d", wide, LOST), LOST);
    const char *odd =
        ptx_compute(printer, REGISTER_64, "and.b64", "%s, %d",
                    ptx_compute(printer, REGISTER_64, "or.b64", "%s, %s", wide, carried), ~LOST);
    return ptx_compute(printer, REGISTER_32, "cvt.rn.f32.f64", "%s", odd);
}

static const char *evaluate(Printer *printer, const Operation *assign, int number) {
    printer->element_scope = ptx_open_scope(printer);
    for (int i = 0; assign->operands[i].value.index; i++) {
        Slice operand = assign->operands[i];
        printer->operands[i] =
            widen(printer, type_of(printer, operand),
                  ptx_element(printer, operand, operand.count == 1 ? 0 : number));
    }
    Expr last = *expr_at(printer->pool, assign->assign.formula);
    bool rounds_twice = last.op == EXPR_CONVERT && last.type == SCALAR_F32 &&
                        expr_at(printer->pool, last.operand[0])->type == SCALAR_F64 &&
                        type_bits(type_of(printer, assign->result)) < 32;
    const char *value = rounds_twice ? round_to_odd(printer, ptx_expr(printer, last.operand[0]))
                                     : ptx_expr(printer, assign->assign.formula);
    printer->open_scopes.at[printer->element_scope] = false;
    return value;
}

static const char *permute(Printer *printer, const char *low, const char *high, int selector) {
    return ptx_compute(printer, REGISTER_32, "prmt.b32", "%s, %s, 0x%X", low, high, selector);
}

/* Of whole values, in blocks of 4x4. The assembler sees that the packing and unpacking cancel
 * those of the accesses on either side. */
static void transpose_bytes(Printer *printer, const Operation *assign) {
    Slice result = assign->result;
    const Layout *layout = layout_of(printer->graph, result.value);
    int along = layout->count[layout->run_axis], across = layout->count[!layout->run_axis];
    if (type_bits(type_of(printer, result)) != 8 || (along | across) % 4)
        refuse(printer, type_of(printer, result));
    for (int row = 0; row < across; row += 4)
        for (int place = 0; place < along; place += 4) {
            const char *words[4], *pairs[4];
            for (int i = 0; i < 4; i++)
                words[i] = ptx_pack(printer, assign->operands[0], (place + i) * across + row);
            for (int i = 0; i < 4; i++)
                pairs[i] = permute(printer, words[i & 2], words[i | 1], i & 1 ? 0x7362 : 0x5140);
            for (int i = 0; i < 4; i++)
                ptx_unpack(
                    printer, result, (row + i) * along + place,
                    permute(printer, pairs[i / 2], pairs[2 + i / 2], i & 1 ? 0x7632 : 0x5410));
        }
}

void ptx_assign(Printer *printer, const Operation *assign) {
    Slice result = assign->result;
    HeddleType type = type_of(printer, result);
    if (layout_of(printer->graph, result.value)->before_trade.index) {
        transpose_bytes(printer, assign);
        return;
    }
    if (ptx_widen_pairs(printer, assign))
        return;
    for (int i = 0; i < result.count; i++) {
        const char *value = evaluate(printer, assign, i);
        if (type_bits(type) != 16 || i + 1 == result.count) {
            narrow(printer, type, ptx_element(printer, result, i), value);
            continue;
        }
        const char *next = evaluate(printer, assign, i + 1);
        const char *opcode = ptx_text(printer, "cvt.rn.%sx2.f32", type_name(type));
        ptx_unpack(printer, result, i++,
                   ptx_compute(printer, REGISTER_32, opcode, "%s, %s", next, value));
    }
}

static void shuffle_word(Printer *printer, const char *to, const char *from, int lane_bits) {
    ptx_emit(printer, "shfl.sync.bfly.b32 %s, %s, %d, 31, -1", to, from, lane_bits);
}

void ptx_shuffle(Printer *printer, const Operation *shuffle) {
    for (int i = 0; i < shuffle->result.count; i++) {
        const char *to = ptx_element(printer, shuffle->result, i),
                   *from = ptx_element(printer, shuffle->operands[0], i);
        if (type_of(printer, shuffle->result) != HEDDLE_F64) {
            shuffle_word(printer, to, from, shuffle->shuffle.lane_bits);
            continue;
        }
        const char *low = ptx_register(printer, REGISTER_32),
                   *high = ptx_register(printer, REGISTER_32);
        ptx_emit(printer, "mov.b64 {%s, %s}, %s", low, high, from);
        shuffle_word(printer, low, low, shuffle->shuffle.lane_bits);
        shuffle_word(printer, high, high, shuffle->shuffle.lane_bits);
        ptx_emit(printer, "mov.b64 %s, {%s, %s}", to, low, high);
    }
}
