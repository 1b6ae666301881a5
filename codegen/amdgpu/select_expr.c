/* Instructions for expressions. Integers that lanes share go to the scalar unit. Each expression is
 * computed once for as long as its scope is open, and before the loop if the loop leaves it alone.
 */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"

#include <string.h>

static const struct {
    Opcode scalar, vector, f32, f64;
} plain[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {s_add_i32, v_add_u32, v_add_f32, v_add_f64},
    [EXPR_SUBTRACT] = {s_sub_i32, v_sub_u32, v_sub_f32, v_add_f64},
    [EXPR_DISTANCE] = {.scalar = s_sub_i32, v_sub_u32},
    [EXPR_MULTIPLY] = {s_mul_i32, v_mul_lo_u32, v_mul_f32, v_mul_f64},
    [EXPR_AND] = {.scalar = s_and_b32, v_and_b32},
    [EXPR_XOR] = {.scalar = s_xor_b32, v_xor_b32},
    [EXPR_MIN] = {s_min_i32, v_min_i32, v_minimum3_f32, v_min_f64},
    [EXPR_MAX] = {s_max_i32, v_max_i32, v_maximum3_f32, v_max_f64},
    [EXPR_FMA] = {.f32 = v_fma_f32, v_fma_f64},
    [EXPR_ABS] = {.f32 = v_and_b32},
    [EXPR_RECIPROCAL] = {.f32 = v_rcp_f32, v_rcp_f64},
    [EXPR_SQRT] = {.f32 = v_sqrt_f32},
    [EXPR_EXP2] = {.f32 = v_exp_f32},
    [EXPR_LOG2] = {.f32 = v_log_f32},
    [EXPR_LDEXP] = {.f64 = v_ldexp_f64},
};

static Known look_up(Selector *selector, ExprId expr, Form form);

static Operand value_of(Selector *selector, ExprId expr) {
    return expr.index ? look_up(selector, expr, AS_COMPUTED).low : NO_OPERAND;
}

static Operand integer(Selector *selector, Opcode scalar, Opcode vector, Operand result, Operand a,
                       Operand b) {
    if (!is_vector(selector, a) && !is_vector(selector, b) && !is_vector(selector, result))
        return emit_scalar(selector, scalar, result, a, b);
    bool reversed = vector >= v_lshlrev_b32 && vector <= v_ashrrev_i32;
    return emit_vector(selector, vector, result, reversed ? b : a, reversed ? a : b, NO_OPERAND);
}

static Operand apply(Selector *selector, ExprOp op, Operand result, Operand a, Operand b) {
    return integer(selector, plain[op].scalar, plain[op].vector, result, a, b);
}

static Operand multiply_high(Selector *selector, Operand result, Operand a, Operand b) {
    return integer(selector, s_mul_hi_u32, v_mul_hi_u32, result, a, b);
}

static Operand shift_right(Selector *selector, Operand result, Operand a, Operand shift) {
    return integer(selector, s_lshr_b32, v_lshrrev_b32, result, a, shift);
}

static bool fits(const Selector *selector, ExprId expr, int bits) {
    Bounds bounds = expr_at(selector->pool, expr)->bounds;
    return bounds.min >= 0 && bounds.max >> bits == 0;
}

static Operand quotient(Selector *selector, Operand result, Operand dividend, Operand multiplier,
                        Operand shift) {
    Operand doubled = apply(selector, EXPR_ADD, NO_OPERAND, dividend, dividend);
    return shift_right(selector, result, multiply_high(selector, NO_OPERAND, doubled, multiplier),
                       shift);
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
    return apply(selector, EXPR_ADD, result, a, value_of(selector, node->operand[1]));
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
    bool floats = scalar_is_float(expr_at(selector->pool, node->operand[0])->type);
    return emit_vector(selector, floats ? v_cmp_lt_f32 : v_cmp_lt_i32, mask, a, b, NO_OPERAND);
}

static Operand choose(Selector *selector, const Expr *node, Operand result) {
    Operand then = value_of(selector, node->operand[1]);
    Operand otherwise = value_of(selector, node->operand[2]);
    if (node->varies & VARIES_BY_LANE || scalar_is_float(node->type) || is_vector(selector, result))
        return emit_vector(selector, v_cndmask_b32, result, otherwise, then,
                           value_of(selector, node->operand[0]));
    evaluate_to_scc(selector, node->operand[0]);
    return emit_scalar(selector, s_cselect_b32, result, then, otherwise);
}

static Operand compute_integer(Selector *selector, ExprId expr, const Expr *node, Operand result) {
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
    case EXPR_SHIFT_RIGHT: return shift_right(selector, result, a, b);
    case EXPR_QUOTIENT:
        return quotient(selector, result, a, b, value_of(selector, node->operand[2]));
    case EXPR_REMAINDER: {
        Operand whole = value_of(
            selector, expr_binary(selector->pool, EXPR_DIVIDE, node->operand[0], node->operand[1]));
        return apply(selector, EXPR_SUBTRACT, result, a,
                     apply(selector, EXPR_MULTIPLY, NO_OPERAND, whole, b));
    }
    default: return apply(selector, node->op, result, a, b);
    }
}

static Operand or_new_vgprs(Selector *selector, Operand result, ScalarType type) {
    return result.kind ? result : new_registers(selector, FILE_VGPR, scalar_dwords(type));
}

static Operand compute_float(Selector *selector, const Expr *node, Operand result) {
    Operand a = value_of(selector, node->operand[0]), b = value_of(selector, node->operand[1]);
    Operand c = value_of(selector, node->operand[2]);
    bool wide = node->type == SCALAR_F64, extreme = node->op == EXPR_MIN || node->op == EXPR_MAX;
    if (node->op == EXPR_ABS)
        b = constant(INT32_MAX);
    if (wide && node->op == EXPR_SUBTRACT && b.kind == OPERAND_REGISTERS)
        b.negated = true;
    /* The f64 instructions prefer a number to a NaN. This comes first, since the result may take an
     * operand's place. */
    Operand either_nan = NO_OPERAND;
    if (extreme && wide)
        either_nan = emit_vector(selector, v_cmp_u_f64, new_registers(selector, FILE_SGPR, 2), a, b,
                                 NO_OPERAND);
    result =
        emit_vector(selector, wide ? plain[node->op].f64 : plain[node->op].f32,
                    or_new_vgprs(selector, result, node->type), a, b, extreme && !wide ? b : c);
    if (extreme && wide) {
        Operand high = part_of(result, 1, 1);
        emit_vector(selector, v_cndmask_b32, high, high, constant(UINT32_MAX), either_nan);
    }
    return result;
}

static Operand convert(Selector *selector, const Expr *node, Operand result) {
    ScalarType from = expr_at(selector->pool, node->operand[0])->type;
    Operand a = value_of(selector, node->operand[0]);
    if (from == SCALAR_I64)
        return a;
    bool wide = from == SCALAR_F64 || node->type == SCALAR_F64;
    Opcode opcode = from == SCALAR_F64 ? v_cvt_f32_f64 : v_cvt_f64_f32;
    if (from == SCALAR_I32) {
        opcode = wide ? v_cvt_f64_i32 : v_cvt_f32_i32;
    } else if (node->type == SCALAR_I32) {
        opcode = wide ? v_cvt_i32_f64 : v_cvt_i32_f32;
        a = emit_vector(selector, wide ? v_rndne_f64 : v_rndne_f32,
                        or_new_vgprs(selector, NO_OPERAND, from), a, NO_OPERAND, NO_OPERAND);
    }
    return emit_vector(selector, opcode, or_new_vgprs(selector, result, node->type), a, NO_OPERAND,
                       NO_OPERAND);
}

static Known halves(Operand pair) {
    return (Known){.low = part_of(pair, 0, 1), .high = part_of(pair, 1, 1)};
}

static bool is_zero(Operand operand) {
    return operand.kind == OPERAND_CONSTANT && operand.value == 0;
}

static Operand as_pair(Selector *selector, Known value) {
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
        return (Known){.low = apply(selector, EXPR_MULTIPLY, NO_OPERAND, a.low, b.low),
                       .high = constant(0)};
    Known product =
        halves(new_registers(selector, node->varies & VARIES_BY_LANE ? FILE_VGPR : FILE_SGPR, 2));
    apply(selector, EXPR_MULTIPLY, product.low, a.low, b.low);
    multiply_high(selector, product.high, a.low, b.low);
    for (int side = 0; side < 2; side++)
        if (!is_zero(side ? b.high : a.high))
            apply(selector, EXPR_ADD, product.high, product.high,
                  apply(selector, EXPR_MULTIPLY, NO_OPERAND, side ? b.high : a.high,
                        side ? a.low : b.low));
    return product;
}

/* Addresses are sums and products of widened indices, so there are no other 64-bit operations. */
static Known compute_wide(Selector *selector, const Expr *node, Operand result) {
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

/* Groups of arguments are fetched at the kernel's start, where their latencies overlap. */
static Operand argument(Selector *selector, int dword, int count) {
    if (dword + count <= PRELOADED_DWORDS)
        return part_of(selector->preloaded, dword, count);
    Known *group = &selector->argument_groups[dword / ARGUMENT_GROUP_DWORDS];
    if (!still_known(selector, group)) {
        Position here = selector->at;
        if (selector->program->thrift != THRIFT_RECOMPUTE)
            selector->at = (Position){0};
        *group = (Known){new_registers(selector, FILE_SGPR, ARGUMENT_GROUP_DWORDS),
                         .scope = selector->at.scope};
        emit(selector, s_load_dwordx8, group->low, selector->argument_pointer,
             constant((uint32_t)(dword - dword % ARGUMENT_GROUP_DWORDS) * 4), NO_OPERAND);
        selector->at = here;
    }
    return part_of(group->low, dword % ARGUMENT_GROUP_DWORDS, count);
}

static Operand hardware_index(Selector *selector, DimId dim) {
    const Graph *graph = selector->graph;
    int lanes = graph->target->lanes;
    if (dim.index == graph->lane.index)
        return graph_threads(graph) == lanes
                   ? selector->thread
                   : apply(selector, EXPR_AND, NO_OPERAND, selector->thread,
                           constant((uint32_t)lanes - 1));
    if (dim.index != graph->wave.index)
        return selector->dims[dim.index];
    Operand first = emit(selector, v_readfirstlane_b32, new_registers(selector, FILE_SGPR, 1),
                         selector->thread, NO_OPERAND, NO_OPERAND)
                        ->result;
    return shift_right(selector, NO_OPERAND, first, constant((uint32_t)log2_of(lanes)));
}

static Known compute_constant(Selector *selector, const Expr *node) {
    Known bits = {.low = constant((uint32_t)node->value),
                  .high = constant((uint32_t)((uint64_t)node->value >> 32))};
    if (node->type == SCALAR_F32) {
        float value = (float)expr_float_value(node);
        memcpy(&bits.low.value, &value, sizeof value);
    } else if (node->type == SCALAR_BOOL) {
        bits.low.value = -bits.low.value;
    } else if (node->type == SCALAR_F64 && node->value) {
        bits.low = as_pair(selector, bits);
    }
    return bits;
}

/* `result` is a wish: the value may come back elsewhere. */
static Known compute(Selector *selector, ExprId expr, Operand result) {
    Expr node = *expr_at(selector->pool, expr);
    Operand value;
    switch (node.op) {
    case EXPR_CONSTANT: return compute_constant(selector, &node);
    case EXPR_ARGUMENT:
        value = argument(selector, (int)node.value / 4, scalar_dwords(node.type));
        return node.type == SCALAR_I64 ? halves(value) : (Known){.low = value};
    case EXPR_INDEX: return (Known){.low = hardware_index(selector, (DimId){(uint32_t)node.value})};
    case EXPR_OPERAND: return (Known){.low = read_operand_element(selector, (int)node.value)};
    default: break;
    }
    if (node.type == SCALAR_I64)
        return compute_wide(selector, &node, result);
    if (node.op == EXPR_CONVERT)
        value = convert(selector, &node, result);
    else if (node.op == EXPR_SELECT)
        value = choose(selector, &node, result);
    else if (scalar_is_float(node.type))
        value = compute_float(selector, &node, result);
    else
        value = compute_integer(selector, expr, &node, result);
    return (Known){.low = value};
}

static Known *entry(Selector *selector, ExprId expr, Form form) {
    while (selector->known.count <= expr.index)
        vec_push(selector->arena, selector->known, (struct KnownForms){0});
    return &selector->known.at[expr.index].form[form];
}

static bool leaves_loop(const Selector *selector, ExprId expr) {
    return selector->loop_varies &&
           !(expr_at(selector->pool, expr)->varies & (selector->loop_varies | VARIES_BY_OPERAND));
}

/* What is made only of operands with one element holds for a whole Assign. */
static uint32_t operand_scope(Selector *selector, ExprId expr) {
    Expr node = *expr_at(selector->pool, expr);
    bool single = node.op != EXPR_OPERAND || selector->assign->operands[node.value].count == 1;
    for (int i = 0; i < expr_operand_count(node.op); i++)
        single &= !(expr_at(selector->pool, node.operand[i])->varies & VARIES_BY_OPERAND) ||
                  entry(selector, node.operand[i], AS_COMPUTED)->scope == selector->assign_scope;
    return single ? selector->assign_scope : selector->element_scope;
}

static Known change_form(Selector *selector, ExprId expr, Form form) {
    ScalarType type = expr_at(selector->pool, expr)->type;
    Known value = look_up(selector, expr, AS_COMPUTED);
    Operand whole = type == SCALAR_I64 ? as_pair(selector, value) : value.low;
    if (form == AS_VGPR)
        return (Known){.low = in_vgprs(selector, whole, scalar_dwords(type))};
    return (Known){.low = emit_scalar(selector, s_mov_b32, NO_OPERAND, whole, NO_OPERAND)};
}

static Known look_up(Selector *selector, ExprId expr, Form form) {
    if (still_known(selector, entry(selector, expr, form)))
        return *entry(selector, expr, form);
    Position here = selector->at;
    bool effect = selector->effect;
    bool of_operands = expr_at(selector->pool, expr)->varies & VARIES_BY_OPERAND;
    if (leaves_loop(selector, expr))
        selector->at = selector->before_loop;
    selector->effect = of_operands;
    Known value = form == AS_COMPUTED ? compute(selector, expr, NO_OPERAND)
                                      : change_form(selector, expr, form);
    value.scope = of_operands ? operand_scope(selector, expr) : selector->at.scope;
    selector->at = here;
    selector->effect = effect;
    return *entry(selector, expr, form) = value;
}

Operand evaluate(Selector *selector, ExprId expr, Form form) {
    return look_up(selector, expr, form).low;
}

void evaluate_into(Selector *selector, ExprId expr, Operand result) {
    bool reuse = still_known(selector, entry(selector, expr, AS_COMPUTED)) ||
                 leaves_loop(selector, expr) || file_of(selector, result) == FILE_AGPR;
    Known value = reuse ? look_up(selector, expr, AS_COMPUTED) : compute(selector, expr, result);
    if (value.low.kind == OPERAND_REGISTERS && value.low.value == result.value &&
        value.low.first == result.first)
        return;
    if (expr_at(selector->pool, expr)->type != SCALAR_I64) {
        emit_move(selector, result, value.low);
        return;
    }
    emit_move(selector, part_of(result, 0, 1), value.low);
    emit_move(selector, part_of(result, 1, 1), value.high);
}
