/* Instructions for floats and conversions, which only the vector unit has. */
#include "codegen/amdgpu/isel.h"

#include "support/types.h"

static const struct {
    Opcode f32, f64;
} float_opcodes[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {v_add_f32, v_add_f64},      [EXPR_SUBTRACT] = {v_sub_f32, v_add_f64},
    [EXPR_MULTIPLY] = {v_mul_f32, v_mul_f64}, [EXPR_MIN] = {v_minimum3_f32, v_min_f64},
    [EXPR_MAX] = {v_maximum3_f32, v_max_f64}, [EXPR_FMA] = {v_fma_f32, v_fma_f64},
    [EXPR_ABS] = {.f32 = v_and_b32},          [EXPR_RECIPROCAL] = {v_rcp_f32, v_rcp_f64},
    [EXPR_SQRT] = {.f32 = v_sqrt_f32},        [EXPR_EXP2] = {.f32 = v_exp_f32},
    [EXPR_LOG2] = {.f32 = v_log_f32},         [EXPR_LDEXP] = {.f64 = v_ldexp_f64},
};

ExprId modified_source(const ExprPool *pool, const Expr *node, int source) {
    const Expr *operand = expr_at(pool, node->operand[source]);
    bool takes_modifiers =
        node->type == SCALAR_F32 && (node->op == EXPR_MIN || node->op == EXPR_MAX);
    return takes_modifiers && operand->op == EXPR_ABS && operand->varies & VARIES_BY_OPERAND
               ? operand->operand[0]
               : node->operand[source];
}

static Operand float_source(InstructionSelector *isel, const Expr *node, int source) {
    ExprId plain = modified_source(isel->pool, node, source);
    Operand value = value_of(isel, plain);
    if (plain.index == node->operand[source].index)
        return value;
    value = in_vgprs(isel, value, 1);
    value.absolute = true;
    return value;
}

Operand compute_float(InstructionSelector *isel, const Expr *node, Operand result) {
    Operand a = float_source(isel, node, 0), b = float_source(isel, node, 1);
    Operand c = value_of(isel, node->operand[2]);
    bool wide = node->type == SCALAR_F64, extreme = node->op == EXPR_MIN || node->op == EXPR_MAX;
    if (node->op == EXPR_ABS && wide) {
        result = or_new_vgprs(isel, result, node->type);
        emit_move(isel, part_of(result, 0, 1), part_of(a, 0, 1));
        emit_integer(isel, EXPR_AND, part_of(result, 1, 1), part_of(a, 1, 1), constant(INT32_MAX));
        return result;
    }
    if (node->op == EXPR_ABS)
        b = constant(INT32_MAX);
    if (wide && node->op == EXPR_SUBTRACT && b.kind == OPERAND_REGISTERS)
        b.negated = true;
    /* The f64 instructions prefer a number to a NaN. This comes first, since the result may take an
     * operand's place. */
    Operand either_nan = NO_OPERAND;
    if (extreme && wide)
        either_nan =
            emit_vector(isel, v_cmp_u_f64, new_registers(isel, FILE_SGPR, 2), a, b, NO_OPERAND);
    result = emit_vector(isel, wide ? float_opcodes[node->op].f64 : float_opcodes[node->op].f32,
                         or_new_vgprs(isel, result, node->type), a, b, extreme && !wide ? b : c);
    if (extreme && wide) {
        Operand high = part_of(result, 1, 1);
        emit_vector(isel, v_cndmask_b32, high, high, constant(UINT32_MAX), either_nan);
    }
    return result;
}

/* Cuts an f64 to f32's precision, setting the last bit if any was lost. Rounding that to a narrower
 * type gives what rounding the f64 would. */
static Operand round_to_odd(InstructionSelector *isel, Operand wide) {
    enum { LOST = (1 << 29) - 1 };
    Operand odd = new_registers(isel, FILE_VGPR, 2), low = part_of(odd, 0, 1);
    emit_move(isel, odd, wide);
    Operand lost = emit_integer(isel, EXPR_AND, NO_OPERAND, low, constant(LOST));
    Operand carried = emit_integer(isel, EXPR_ADD, NO_OPERAND, lost, constant(LOST));
    emit_vector(isel, v_lshl_or_b32, low, carried, constant(0), low);
    emit_integer(isel, EXPR_AND, low, low, constant(~(uint32_t)LOST));
    return odd;
}

static bool is_narrowed_again(const InstructionSelector *isel, const Expr *conversion) {
    const Operation *assign = isel->assign;
    return assign && type_bits(value_at(isel->graph, assign->result.value)->type) < 32 &&
           expr_at(isel->pool, assign->assign.formula)->operand[0].index ==
               conversion->operand[0].index;
}

Operand compute_conversion(InstructionSelector *isel, const Expr *node, Operand result) {
    ScalarType from = expr_at(isel->pool, node->operand[0])->type;
    Operand a = value_of(isel, node->operand[0]);
    if (from == SCALAR_I64)
        return a;
    bool wide = from == SCALAR_F64 || node->type == SCALAR_F64;
    Opcode opcode = from == SCALAR_F64 ? v_cvt_f32_f64 : v_cvt_f64_f32;
    if (from == SCALAR_I32) {
        opcode = wide ? v_cvt_f64_i32 : v_cvt_f32_i32;
    } else if (node->type == SCALAR_I32) {
        opcode = wide ? v_cvt_i32_f64 : v_cvt_i32_f32;
        a = emit_vector(isel, wide ? v_rndne_f64 : v_rndne_f32,
                        or_new_vgprs(isel, NO_OPERAND, from), a, NO_OPERAND, NO_OPERAND);
    } else if (from == SCALAR_F64 && is_narrowed_again(isel, node)) {
        a = round_to_odd(isel, a);
    }
    return emit_vector(isel, opcode, or_new_vgprs(isel, result, node->type), a, NO_OPERAND,
                       NO_OPERAND);
}
