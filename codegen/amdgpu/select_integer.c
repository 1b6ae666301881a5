/* Instructions for integers and conditions. What lanes share goes to the scalar unit. */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"

static const struct {
    Opcode scalar, vector;
} integer_opcodes[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {s_add_i32, v_add_u32},      [EXPR_SUBTRACT] = {s_sub_i32, v_sub_u32},
    [EXPR_DISTANCE] = {s_sub_i32, v_sub_u32}, [EXPR_MULTIPLY] = {s_mul_i32, v_mul_lo_u32},
    [EXPR_AND] = {s_and_b32, v_and_b32},      [EXPR_XOR] = {s_xor_b32, v_xor_b32},
    [EXPR_MIN] = {s_min_i32, v_min_i32},      [EXPR_MAX] = {s_max_i32, v_max_i32},
};

static Operand integer(Selector *selector, Opcode scalar, Opcode vector, Operand result, Operand a,
                       Operand b) {
    if (!is_vector(selector, a) && !is_vector(selector, b) && !is_vector(selector, result))
        return emit_scalar(selector, scalar, result, a, b);
    bool reversed = vector >= v_lshlrev_b32 && vector <= v_ashrrev_i32;
    return emit_vector(selector, vector, result, reversed ? b : a, reversed ? a : b, NO_OPERAND);
}

Operand emit_integer(Selector *selector, ExprOp op, Operand result, Operand a, Operand b) {
    return integer(selector, integer_opcodes[op].scalar, integer_opcodes[op].vector, result, a, b);
}

static Operand multiply_high(Selector *selector, Operand result, Operand a, Operand b) {
    return integer(selector, s_mul_hi_u32, v_mul_hi_u32, result, a, b);
}

Operand emit_shift_right(Selector *selector, Operand result, Operand a, Operand shift) {
    return integer(selector, s_lshr_b32, v_lshrrev_b32, result, a, shift);
}

static bool fits(const Selector *selector, ExprId expr, int bits) {
    Bounds bounds = expr_at(selector->pool, expr)->bounds;
    return bounds.min >= 0 && bounds.max >> bits == 0;
}

static Operand quotient(Selector *selector, Operand result, Operand dividend, Operand multiplier,
                        Operand shift) {
    Operand doubled = emit_integer(selector, EXPR_ADD, NO_OPERAND, dividend, dividend);
    return emit_shift_right(selector, result,
                            multiply_high(selector, NO_OPERAND, doubled, multiplier), shift);
}

static Operand divide(Selector *selector, const Expr *node, Operand result) {
    Operand dividend = value_of(selector, node->operand[0]);
    int64_t by = expr_at(selector->pool, node->operand[1])->value;
    /* Rounding 2^32 / by up errs by less than 1 / by for so small a dividend. */
    if (fits(selector, node->operand[0], 31 - log2_of(by)))
        return multiply_high(selector, result, dividend,
                             constant((uint32_t)ceil_div(INT64_C(1) << 32, by)));
    Divisor divisor = divisor_of((uint32_t)by);
    return quotient(selector, result, dividend, constant(divisor.multiplier),
                    constant(divisor.shift));
}

static Operand multiply(Selector *selector, const Expr *node, Operand result) {
    Operand a = value_of(selector, node->operand[0]), b = value_of(selector, node->operand[1]);
    if (is_vector(selector, a) && b.kind == OPERAND_CONSTANT && is_power_of_two(b.value))
        return integer(selector, s_lshl_b32, v_lshlrev_b32, result, a,
                       constant((uint32_t)log2_of(b.value)));
    bool small = fits(selector, node->operand[0], 24) && fits(selector, node->operand[1], 24);
    return integer(selector, s_mul_i32, small ? v_mul_u32_u24 : v_mul_lo_u32, result, a, b);
}

static Operand add(Selector *selector, const Expr *node, Operand result) {
    for (int side = 0; side < 2; side++) {
        Expr term = *expr_at(selector->pool, node->operand[side]);
        int64_t factor;
        if (term.op != EXPR_MULTIPLY || term.varies != node->varies ||
            !(term.varies & VARIES_BY_LANE) ||
            !expr_is_constant(selector->pool, term.operand[1], &factor) || !is_power_of_two(factor))
            continue;
        Operand shifted = value_of(selector, term.operand[0]);
        return emit_vector(selector, v_lshl_add_u32, result, shifted,
                           constant((uint32_t)log2_of(factor)),
                           value_of(selector, node->operand[!side]));
    }
    Operand a = value_of(selector, node->operand[0]);
    return emit_integer(selector, EXPR_ADD, result, a, value_of(selector, node->operand[1]));
}

static bool is_scalar_comparison(const Selector *selector, const Expr *node) {
    return node->op == EXPR_LESS && !(node->varies & VARIES_BY_LANE) &&
           expr_at(selector->pool, node->operand[0])->type == SCALAR_I32;
}

void evaluate_to_scc(Selector *selector, ExprId condition) {
    Expr node = *expr_at(selector->pool, condition);
    bool compares = is_scalar_comparison(selector, &node);
    Operand a = compares ? value_of(selector, node.operand[0]) : value_of(selector, condition);
    Operand b = compares ? value_of(selector, node.operand[1]) : constant(0);
    emit(selector, compares ? s_cmp_lt_i32 : s_cmp_lg_u64, NO_OPERAND, a, b, NO_OPERAND);
}

static Operand lane_mask(Selector *selector, ExprId expr, const Expr *node) {
    Operand mask = new_registers(selector, FILE_SGPR, 2);
    if (is_scalar_comparison(selector, node)) {
        evaluate_to_scc(selector, expr);
        return emit_scalar(selector, s_cselect_b64, mask, constant(UINT32_MAX), constant(0));
    }
    Operand a = value_of(selector, node->operand[0]), b = value_of(selector, node->operand[1]);
    if (node->op == EXPR_AND)
        return emit_scalar(selector, s_and_b64, mask, a, b);
    ScalarType type = expr_at(selector->pool, node->operand[0])->type;
    Opcode opcode = type == SCALAR_F64   ? v_cmp_lt_f64
                    : type == SCALAR_F32 ? v_cmp_lt_f32
                                         : v_cmp_lt_i32;
    return emit_vector(selector, opcode, mask, a, b, NO_OPERAND);
}

Operand compute_select(Selector *selector, const Expr *node, Operand result) {
    Operand then = value_of(selector, node->operand[1]);
    Operand otherwise = value_of(selector, node->operand[2]);
    if (node->varies & VARIES_BY_LANE || scalar_is_float(node->type) ||
        is_vector(selector, result)) {
        Operand mask = value_of(selector, node->operand[0]);
        result = or_new_vgprs(selector, result, node->type);
        for (int i = 0; i < result.count; i++)
            emit_vector(selector, v_cndmask_b32, part_of(result, i, 1), part_of(otherwise, i, 1),
                        part_of(then, i, 1), mask);
        return result;
    }
    evaluate_to_scc(selector, node->operand[0]);
    return emit_scalar(selector, s_cselect_b32, result, then, otherwise);
}

Operand compute_integer(Selector *selector, ExprId expr, const Expr *node, Operand result) {
    switch (node->op) {
    case EXPR_ADD: return add(selector, node, result);
    case EXPR_MULTIPLY: return multiply(selector, node, result);
    case EXPR_DIVIDE: return divide(selector, node, result);
    default: break;
    }
    if (node->type == SCALAR_BOOL)
        return lane_mask(selector, expr, node);
    Operand a = value_of(selector, node->operand[0]), b = value_of(selector, node->operand[1]);
    switch (node->op) {
    case EXPR_SHIFT_RIGHT: return emit_shift_right(selector, result, a, b);
    case EXPR_QUOTIENT:
        return quotient(selector, result, a, b, value_of(selector, node->operand[2]));
    case EXPR_REMAINDER: {
        Operand whole = value_of(
            selector, expr_binary(selector->pool, EXPR_DIVIDE, node->operand[0], node->operand[1]));
        return emit_integer(selector, EXPR_SUBTRACT, result, a,
                            emit_integer(selector, EXPR_MULTIPLY, NO_OPERAND, whole, b));
    }
    default: return emit_integer(selector, node->op, result, a, b);
    }
}

Known halves(Operand pair) {
    return (Known){.low = part_of(pair, 0, 1), .high = part_of(pair, 1, 1)};
}

static bool is_zero(Operand operand) {
    return operand.kind == OPERAND_CONSTANT && operand.value == 0;
}

Operand as_pair(Selector *selector, Known value) {
    if (value.low.kind == OPERAND_REGISTERS && value.high.kind == OPERAND_REGISTERS &&
        value.low.value == value.high.value)
        return part_of(value.low, 0, 2);
    Operand pair = new_registers(selector, file_of(selector, value.low), 2);
    emit_move(selector, part_of(pair, 0, 1), value.low);
    emit_move(selector, part_of(pair, 1, 1), value.high);
    return pair;
}

static Known multiply_wide(Selector *selector, const Expr *node, Known a, Known b) {
    if (node->bounds.min >= 0 && node->bounds.max <= UINT32_MAX)
        return (Known){.low = emit_integer(selector, EXPR_MULTIPLY, NO_OPERAND, a.low, b.low),
                       .high = constant(0)};
    Known product =
        halves(new_registers(selector, node->varies & VARIES_BY_LANE ? FILE_VGPR : FILE_SGPR, 2));
    emit_integer(selector, EXPR_MULTIPLY, product.low, a.low, b.low);
    multiply_high(selector, product.high, a.low, b.low);
    for (int side = 0; side < 2; side++)
        if (!is_zero(side ? b.high : a.high))
            emit_integer(selector, EXPR_ADD, product.high, product.high,
                         emit_integer(selector, EXPR_MULTIPLY, NO_OPERAND, side ? b.high : a.high,
                                      side ? a.low : b.low));
    return product;
}

/* Addresses are sums and products of widened indices, so there are no other 64-bit operations. */
Known compute_wide(Selector *selector, const Expr *node, Operand result) {
    Known a = look_up(selector, node->operand[0], AS_COMPUTED);
    if (node->op == EXPR_CONVERT)
        return (Known){.low = a.low,
                       .high = node->bounds.min >= 0 ? constant(0)
                                                     : integer(selector, s_ashr_i32, v_ashrrev_i32,
                                                               NO_OPERAND, a.low, constant(31))};
    Known b = look_up(selector, node->operand[1], AS_COMPUTED);
    if (node->op == EXPR_MULTIPLY)
        return multiply_wide(selector, node, a, b);
    if (node->op != EXPR_ADD)
        graph_fail(selector->graph, HEDDLE_INTERNAL, "no 64-bit instruction for '%s'",
                   expr_op_name(node->op));
    if (node->varies & VARIES_BY_LANE) {
        Operand left = as_pair(selector, a), right = as_pair(selector, b);
        return halves(emit_vector(selector, v_lshl_add_u64,
                                  or_new_vgprs(selector, result, SCALAR_I64), left, constant(0),
                                  right));
    }
    Known sum = halves(result.kind ? result : new_registers(selector, FILE_SGPR, 2));
    emit_scalar(selector, s_add_u32, sum.low, a.low, b.low);
    emit_scalar(selector, s_addc_u32, sum.high, a.high, b.high);
    return sum;
}
