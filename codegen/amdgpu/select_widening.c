/* Instructions that widen and narrow codes two at a time. They take only the exponent of their
 * scale, so any scale but E8M0 is applied in f32. */
#include "codegen/amdgpu/isel.h"
#include "graph/widening.h"
#include "support/types.h"

enum { ONE = 0x3F800000, FRACTION_BITS = 23, LOW_NIBBLES = 0x0F0F0F0F };

static Opcode pair_opcode(HeddleType from, HeddleType to) {
    static const Opcode by_type[][3] = {
        {NO_OPCODE, v_cvt_scalef32_pk_f32_fp8, v_cvt_scalef32_pk_f32_bf8},
        {v_cvt_scalef32_pk_f16_fp4, v_cvt_scalef32_pk_f16_fp8, v_cvt_scalef32_pk_f16_bf8},
        {v_cvt_scalef32_pk_bf16_fp4, v_cvt_scalef32_pk_bf16_fp8, v_cvt_scalef32_pk_bf16_bf8}};
    return by_type[to == HEDDLE_F32   ? 0
                   : to == HEDDLE_F16 ? 1
                                      : 2][from == HEDDLE_F4   ? 0
                                           : from == HEDDLE_F8 ? 1
                                                               : 2];
}

static Operand vector(InstructionSelector *isel, Opcode opcode, Operand a, Operand b, Operand c) {
    return emit_vector(isel, opcode, NO_OPERAND, a, b, c);
}

/* Of the pair that starts at this bit of the register. */
static Operand convert_pair(InstructionSelector *isel, HeddleType from, HeddleType to,
                            Operand result, Operand held, int bit, Operand scale) {
    result = result.kind ? result : new_registers(isel, FILE_VGPR, 2);
    emit(isel, pair_opcode(from, to), result, held, scale, NO_OPERAND)->high =
        (uint8_t)(bit / (2 * type_bits(from)));
    return result;
}

static Operand as_exponent(InstructionSelector *isel, Operand held, int bit) {
    if (bit)
        held = vector(isel, v_bfe_u32, held, constant((uint32_t)bit), constant(8));
    return vector(isel, v_lshlrev_b32, constant(FRACTION_BITS), held, NO_OPERAND);
}

Operand widen_code(InstructionSelector *isel, HeddleType type, Operand held, int bit) {
    enum { ONE_IN_F8 = 0x38 };
    if (type == HEDDLE_E8M0) {
        Operand one = in_vgprs(isel, constant(ONE_IN_F8), 1);
        return part_of(convert_pair(isel, HEDDLE_F8, HEDDLE_F32, NO_OPERAND, one, 0,
                                    as_exponent(isel, held, bit)),
                       0, 1);
    }
    Operand nibble = vector(isel, v_bfe_u32, held, constant((uint32_t)bit), constant(4));
    if (type == HEDDLE_I4)
        return nibble;
    Operand pair = convert_pair(isel, type, HEDDLE_BF16, new_registers(isel, FILE_VGPR, 1), nibble,
                                0, constant(ONE));
    return vector(isel, v_lshlrev_b32, constant(16), pair, NO_OPERAND);
}

void narrow_codes(InstructionSelector *isel, HeddleType type, Operand result, const Operand *parts,
                  int count) {
    if (type == HEDDLE_E8M0) {
        Operand magnitude = vector(isel, v_and_b32, constant(INT32_MAX), parts[0], NO_OPERAND);
        Operand raised =
            emit_integer(isel, EXPR_ADD, NO_OPERAND, magnitude, constant((1 << FRACTION_BITS) - 1));
        emit_integer(isel, EXPR_MIN, result,
                     emit_shift_right(isel, NO_OPERAND, raised, constant(FRACTION_BITS)),
                     constant(UINT8_MAX));
        return;
    }
    for (int i = 0; i < count; i += 2) {
        Instruction *pair =
            emit(isel, v_cvt_scalef32_pk_fp4_f32, result, parts[i], parts[i + 1], constant(ONE));
        pair->high = (uint8_t)(i / 2);
        pair->sources[SOURCE_HIDDEN] = i ? result : NO_OPERAND;
    }
}

static Operand element_registers(InstructionSelector *isel, Slice slice, int element, int *bit) {
    return slice_registers(isel, (Slice){slice.value, (uint16_t)(slice.first + element), 1}, bit);
}

/* The operand of the Assign at hand that is this slice, as its formula sees it. */
static ExprId operand_of(InstructionSelector *isel, Slice slice) {
    int number = 0;
    while (isel->assign->operands[number].value.index != slice.value.index)
        number++;
    return expr_operand(isel->pool, scalar_type_of(value_at(isel->graph, slice.value)->type),
                        number);
}

static void pack_pair(InstructionSelector *isel, int element, Operand low, Operand high) {
    Slice result = isel->assign->result;
    bool is_f16 = value_at(isel->graph, result.value)->type == HEDDLE_F16;
    emit_vector(isel, is_f16 ? v_cvt_pk_f16_f32 : v_cvt_pk_bf16_f32,
                element_registers(isel, result, element, NULL), low, high, NO_OPERAND);
}

static void widen_floats(InstructionSelector *isel, const Widening *widening) {
    bool in_f32 = widening->scale_type && widening->scale_type != HEDDLE_E8M0;
    Operand scale = constant(ONE);
    int bit;
    if (in_f32) {
        scale = value_of(isel, operand_of(isel, widening->scale));
    } else if (widening->scale_type) {
        Operand held = slice_registers(isel, widening->scale, &bit);
        scale = as_exponent(isel, held, bit);
    }
    for (int i = 0; i < widening->codes.count; i += 2) {
        Operand held = element_registers(isel, widening->codes, i, &bit);
        if (!in_f32) {
            convert_pair(isel, widening->from, widening->to,
                         element_registers(isel, isel->assign->result, i, NULL), held, bit, scale);
            continue;
        }
        Operand pair =
            convert_pair(isel, widening->from, HEDDLE_F32, NO_OPERAND, held, bit, constant(ONE));
        Operand low = vector(isel, v_mul_f32, scale, part_of(pair, 0, 1), NO_OPERAND);
        pack_pair(isel, i, low, vector(isel, v_mul_f32, scale, part_of(pair, 1, 1), NO_OPERAND));
    }
}

/* Whether the MFMAs leave gaps for packed instructions, since each weight meets few columns. */
static bool has_few_columns(const Graph *graph) {
    EACH_NODE (node, &graph->control)
        if (kind_of(graph, node) == OP_MULTIPLY)
            return value_at(graph, operation_at(graph, node)->result.value)->size[1] <=
                   32 * graph->waves[1];
    return false;
}

/* So many registers, of which the first has the value. */
static Operand first_of(InstructionSelector *isel, ExprId expr, int count) {
    if (count == 1)
        return value_of(isel, expr);
    Operand registers = new_registers(isel, FILE_VGPR, count);
    evaluate_into(isel, expr, part_of(registers, 0, 1));
    return registers;
}

/* A byte that holds only a nibble q is q / 512 in E4M3. Both q * scale and zero * scale are exact.
 */
static void widen_nibbles(InstructionSelector *isel, const Widening *widening) {
    enum { TIMES_512 = ONE + (9 << FRACTION_BITS) };
    ExprPool *pool = isel->pool;
    ExprId factor =
        widening->scale_type ? operand_of(isel, widening->scale) : expr_float(pool, SCALAR_F32, 1);
    ExprId zero =
        widening->zero.value.index
            ? expr_convert(pool, SCALAR_F32,
                           expr_subtract(pool, expr_int(pool, 0), operand_of(isel, widening->zero)))
            : expr_float(pool, SCALAR_F32, -widening->fixed_zero);
    bool packs = has_few_columns(isel->graph);
    Operand scale = first_of(isel, factor, 1 + packs),
            offset = first_of(isel, expr_multiply(pool, zero, factor), 1 + packs);
    scale.broadcast = offset.broadcast = packs;
    Operand times_512 = evaluate(isel, expr_int(pool, TIMES_512), AS_SGPR);
    for (int first = 0; first < widening->codes.count; first += 8) {
        Operand held = element_registers(isel, widening->codes, first, NULL);
        Operand nibbles[] = {held, vector(isel, v_lshrrev_b32, constant(4), held, NO_OPERAND)};
        for (int odd = 0; odd < 2; odd++)
            nibbles[odd] = vector(isel, v_and_b32, constant(LOW_NIBBLES), nibbles[odd], NO_OPERAND);
        for (int half = 0; half < 2; half++) {
            Operand pairs[2], weights[2];
            for (int odd = 0; odd < 2; odd++)
                pairs[odd] = convert_pair(isel, HEDDLE_F8, HEDDLE_F32, NO_OPERAND, nibbles[odd],
                                          16 * half, times_512);
            for (int odd = 0; odd < 2 && packs; odd++)
                pairs[odd] = emit_vector(isel, v_pk_fma_f32, new_registers(isel, FILE_VGPR, 2),
                                         pairs[odd], scale, offset);
            for (int i = 0; i < 2; i++) {
                for (int odd = 0; odd < 2; odd++) {
                    weights[odd] = part_of(pairs[odd], i, 1);
                    if (!packs)
                        weights[odd] = vector(isel, v_fma_f32, weights[odd], scale, offset);
                }
                pack_pair(isel, first + 4 * half + 2 * i, weights[0], weights[1]);
            }
        }
    }
}

bool select_widening(InstructionSelector *isel, const Operation *assign) {
    Widening widening;
    if (!find_widening(isel->graph, assign, &widening) || widening.from == HEDDLE_I8 ||
        value_element_bits(isel->graph, widening.codes.value) != type_bits(widening.from) ||
        (widening.from == HEDDLE_I4 && widening.scale_type == HEDDLE_F32) ||
        (widening.from == HEDDLE_F4 && widening.scale_type && widening.scale_type != HEDDLE_E8M0))
        return false;
    (widening.from == HEDDLE_I4 ? widen_nibbles : widen_floats)(isel, &widening);
    return true;
}
