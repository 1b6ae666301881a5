/* Instructions for integers and conditions. What lanes share goes to the scalar unit. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"

static const struct {
    Opcode scalar, vector;
} integer_opcodes[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {s_add_i32, v_add_u32},      [EXPR_SUBTRACT] = {s_sub_i32, v_sub_u32},
    [EXPR_DISTANCE] = {s_sub_i32, v_sub_u32}, [EXPR_MULTIPLY] = {s_mul_i32, v_mul_lo_u32},
    [EXPR_AND] = {s_and_b32, v_and_b32},      [EXPR_XOR] = {s_xor_b32, v_xor_b32},
    [EXPR_MIN] = {s_min_i32, v_min_i32},      [EXPR_MAX] = {s_max_i32, v_max_i32},
};

static Operand integer(InstructionSelector *isel, Opcode scalar, Opcode vector, Operand result,
                       Operand a, Operand b) {
    if (!is_vector(isel, a) && !is_vector(isel, b) && !is_vector(isel, result))
        return emit_scalar(isel, scalar, result, a, b);
    bool reversed = opcodes[vector].flags & REVERSED;
    return emit_vector(isel, vector, result, reversed ? b : a, reversed ? a : b, NO_OPERAND);
}

Operand emit_integer(InstructionSelector *isel, ExprOp op, Operand result, Operand a, Operand b) {
    return integer(isel, integer_opcodes[op].scalar, integer_opcodes[op].vector, result, a, b);
}

static Operand multiply_high(InstructionSelector *isel, Operand result, Operand a, Operand b) {
    return integer(isel, s_mul_hi_u32, v_mul_hi_u32, result, a, b);
}

Operand emit_shift_right(InstructionSelector *isel, Operand result, Operand a, Operand shift) {
    return integer(isel, s_lshr_b32, v_lshrrev_b32, result, a, shift);
}

static bool fits(const InstructionSelector *isel, ExprId expr, int bits) {
    Bounds bounds = expr_at(isel->pool, expr)->bounds;
    return bounds.min >= 0 && bounds.max >> bits == 0;
}

static Operand quotient(InstructionSelector *isel, Operand result, Operand dividend,
                        Operand multiplier, Operand shift) {
    Operand doubled = emit_integer(isel, EXPR_ADD, NO_OPERAND, dividend, dividend);
    return emit_shift_right(isel, result, multiply_high(isel, NO_OPERAND, doubled, multiplier),
                            shift);
}

/* A little under 2^32 / by in f32, and then by one Newton step less than 2 under. */
static Operand inverse_of(InstructionSelector *isel, Operand by) {
    enum { JUST_UNDER_2_TO_32 = 0x4F7FFFF8 };
    Operand inverse = emit_vector(isel, v_cvt_f32_i32, NO_OPERAND, by, NO_OPERAND, NO_OPERAND);
    inverse = emit_vector(isel, v_rcp_f32, NO_OPERAND, inverse, NO_OPERAND, NO_OPERAND);
    inverse =
        emit_vector(isel, v_mul_f32, NO_OPERAND, constant(JUST_UNDER_2_TO_32), inverse, NO_OPERAND);
    inverse = emit_vector(isel, v_cvt_u32_f32, NO_OPERAND, inverse, NO_OPERAND, NO_OPERAND);
    if (!is_vector(isel, by))
        inverse = emit_vector(isel, v_readfirstlane_b32, new_registers(isel, FILE_SGPR, 1), inverse,
                              NO_OPERAND, NO_OPERAND);
    Operand error = emit_integer(isel, EXPR_MULTIPLY, NO_OPERAND, inverse,
                                 emit_integer(isel, EXPR_SUBTRACT, NO_OPERAND, constant(0), by));
    return emit_integer(isel, EXPR_ADD, NO_OPERAND, inverse,
                        multiply_high(isel, NO_OPERAND, inverse, error));
}

/* The dividend is below 2^31, so the first guess is at most 1 short. */
static Operand divide_by_variable(InstructionSelector *isel, Operand result, Operand dividend,
                                  Operand by) {
    Operand guess = emit_integer(isel, EXPR_ADD, NO_OPERAND, constant(1),
                                 multiply_high(isel, NO_OPERAND, dividend, inverse_of(isel, by)));
    Operand rest = emit_integer(isel, EXPR_SUBTRACT, NO_OPERAND, dividend,
                                emit_integer(isel, EXPR_MULTIPLY, NO_OPERAND, guess, by));
    return emit_integer(isel, EXPR_ADD, result, guess,
                        integer(isel, s_ashr_i32, v_ashrrev_i32, NO_OPERAND, rest, constant(31)));
}

static Operand divide(InstructionSelector *isel, const Expr *node, Operand result) {
    Operand dividend = value_of(isel, node->operand[0]);
    if (expr_at(isel->pool, node->operand[1])->op != EXPR_CONSTANT)
        return divide_by_variable(isel, result, dividend, value_of(isel, node->operand[1]));
    int64_t by = expr_at(isel->pool, node->operand[1])->value;
    /* Rounding 2^32 / by up errs by less than 1 / by for so small a dividend. */
    if (fits(isel, node->operand[0], 31 - log2_of(by)))
        return multiply_high(isel, result, dividend,
                             constant((uint32_t)ceil_div(INT64_C(1) << 32, by)));
    Divisor divisor = divisor_of((uint32_t)by);
    return quotient(isel, result, dividend, constant(divisor.multiplier), constant(divisor.shift));
}

/* The last register is a spare. They start as they would be before iteration 0. */
static void rotate_ring(InstructionSelector *isel, int stages, int64_t bytes) {
    Operand ring = new_registers(isel, FILE_SGPR, stages + 1);
    InsertionPoint here = isel->at;
    isel->at = isel->before_loop;
    for (int i = 0; i < stages; i++)
        emit_move(isel, part_of(ring, i, 1),
                  constant((uint32_t)((i + stages - 1) % stages * bytes)));
    isel->at = here;
    emit_move(isel, part_of(ring, stages, 1), part_of(ring, 0, 1));
    for (int i = 0; i < stages; i++)
        emit_move(isel, part_of(ring, i, 1), part_of(ring, i + 1, 1));
    isel->ring = (StageRing){part_of(ring, 0, stages), bytes};
}

/* A loop needs the offsets of about three stages. Rotating them all takes a third of the
 * instructions that the remainders would. */
static Operand offset_of_stage(InstructionSelector *isel, const Expr *product) {
    enum { MOST_STAGES = 7 };
    ExprPool *pool = isel->pool;
    Expr remainder = *expr_at(pool, product->operand[0]);
    int64_t bytes, stages;
    if (!isel->loop_varies || isel->at.block != isel->loop_block ||
        isel->program->scalar_pressure || remainder.op != EXPR_REMAINDER ||
        !expr_is_constant(pool, product->operand[1], &bytes) ||
        !expr_is_constant(pool, remainder.operand[1], &stages) || stages > MOST_STAGES)
        return NO_OPERAND;
    ExprParts step = expr_split(pool, remainder.operand[0], isel->loop_varies);
    if (step.varying.index != isel->counter.index || step.fixed.index || step.constant < 0)
        return NO_OPERAND;
    if (!isel->ring.bytes)
        rotate_ring(isel, (int)stages, bytes);
    if (isel->ring.bytes != bytes || isel->ring.registers.count != stages)
        return NO_OPERAND;
    return part_of(isel->ring.registers, (int)(step.constant % stages), 1);
}

static Operand multiply(InstructionSelector *isel, const Expr *node, Operand result) {
    Operand offset = offset_of_stage(isel, node);
    if (offset.kind)
        return offset;
    Operand a = value_of(isel, node->operand[0]), b = value_of(isel, node->operand[1]);
    if (is_vector(isel, a) && b.kind == OPERAND_CONSTANT && is_power_of_two(b.value))
        return integer(isel, s_lshl_b32, v_lshlrev_b32, result, a,
                       constant((uint32_t)log2_of(b.value)));
    bool small = fits(isel, node->operand[0], 24) && fits(isel, node->operand[1], 24);
    return integer(isel, s_mul_i32, small ? v_mul_u32_u24 : v_mul_lo_u32, result, a, b);
}

static Operand add(InstructionSelector *isel, const Expr *node, Operand result) {
    for (int side = 0; side < 2; side++) {
        Expr term = *expr_at(isel->pool, node->operand[side]);
        int64_t operand;
        if (term.op != EXPR_MULTIPLY || term.varies != node->varies ||
            !(term.varies & VARIES_BY_LANE) ||
            !expr_is_constant(isel->pool, term.operand[1], &operand) || !is_power_of_two(operand))
            continue;
        Operand shifted = value_of(isel, term.operand[0]);
        return emit_vector(isel, v_lshl_add_u32, result, shifted,
                           constant((uint32_t)log2_of(operand)),
                           value_of(isel, node->operand[!side]));
    }
    Operand a = value_of(isel, node->operand[0]);
    return emit_integer(isel, EXPR_ADD, result, a, value_of(isel, node->operand[1]));
}

static bool is_scalar_comparison(const InstructionSelector *isel, const Expr *node) {
    return node->op == EXPR_LESS && !(node->varies & VARIES_BY_LANE) &&
           expr_at(isel->pool, node->operand[0])->type == SCALAR_I32;
}

void evaluate_to_scc(InstructionSelector *isel, ExprId condition) {
    Expr node = *expr_at(isel->pool, condition);
    bool compares = is_scalar_comparison(isel, &node);
    Operand a = compares ? value_of(isel, node.operand[0]) : value_of(isel, condition);
    Operand b = compares ? value_of(isel, node.operand[1]) : constant(0);
    emit(isel, compares ? s_cmp_lt_i32 : s_cmp_lg_u64, NO_OPERAND, a, b, NO_OPERAND);
}

static Operand lane_mask(InstructionSelector *isel, ExprId expr, const Expr *node) {
    Operand mask = new_registers(isel, FILE_SGPR, 2);
    if (is_scalar_comparison(isel, node)) {
        evaluate_to_scc(isel, expr);
        return emit_scalar(isel, s_cselect_b64, mask, constant(UINT32_MAX), constant(0));
    }
    Operand a = value_of(isel, node->operand[0]), b = value_of(isel, node->operand[1]);
    if (node->op == EXPR_AND)
        return emit_scalar(isel, s_and_b64, mask, a, b);
    ScalarType type = expr_at(isel->pool, node->operand[0])->type;
    Opcode opcode = type == SCALAR_F64   ? v_cmp_lt_f64
                    : type == SCALAR_F32 ? v_cmp_lt_f32
                                         : v_cmp_lt_i32;
    return emit_vector(isel, opcode, mask, a, b, NO_OPERAND);
}

Operand compute_select(InstructionSelector *isel, const Expr *node, Operand result) {
    Operand then = value_of(isel, node->operand[1]);
    Operand otherwise = value_of(isel, node->operand[2]);
    if (node->varies & VARIES_BY_LANE || scalar_is_float(node->type) || is_vector(isel, result)) {
        Operand mask = value_of(isel, node->operand[0]);
        result = or_new_vgprs(isel, result, node->type);
        for (int i = 0; i < result.count; i++)
            emit_vector(isel, v_cndmask_b32, part_of(result, i, 1), part_of(otherwise, i, 1),
                        part_of(then, i, 1), mask);
        return result;
    }
    evaluate_to_scc(isel, node->operand[0]);
    return emit_scalar(isel, s_cselect_b32, result, then, otherwise);
}

static Operand from_lane(InstructionSelector *isel, const Expr *node) {
    Operand value = evaluate(isel, node->operand[0], AS_VGPR);
    if (!(node->varies & VARIES_BY_LANE))
        return emit(isel, v_readlane_b32, new_registers(isel, FILE_SGPR, 1), value,
                    value_of(isel, node->operand[1]), NO_OPERAND)
            ->result;
    Operand address = evaluate(isel, expr_times(isel->pool, node->operand[1], 4), AS_VGPR);
    return emit(isel, ds_bpermute_b32, new_registers(isel, FILE_VGPR, 1), address, value,
                NO_OPERAND)
        ->result;
}

/* The steps across rows of 16 lanes leave some rows alone, so all but the first work in place. */
static Operand scan(InstructionSelector *isel, const Expr *node) {
    Operand value = evaluate(isel, node->operand[0], AS_VGPR),
            so_far = new_registers(isel, FILE_VGPR, 1);
    for (int step = 0; 1 << step < expr_at(isel->pool, node->operand[1])->value;
         step++, value = so_far)
        emit(isel, node->op == EXPR_SCAN_ADD ? v_add_u32_dpp : v_max_i32_dpp, so_far, value, value,
             NO_OPERAND)
            ->high = (uint8_t)step;
    return so_far;
}

Operand compute_integer(InstructionSelector *isel, ExprId expr, const Expr *node, Operand result) {
    switch (node->op) {
    case EXPR_ADD: return add(isel, node, result);
    case EXPR_MULTIPLY: return multiply(isel, node, result);
    case EXPR_DIVIDE: return divide(isel, node, result);
    case EXPR_FROM_LANE: return from_lane(isel, node);
    case EXPR_SCAN_ADD:
    case EXPR_SCAN_MAX: return scan(isel, node);
    case EXPR_COUNT_LANES:
        return emit_scalar(isel, s_bcnt1_i32_b64, NO_OPERAND, value_of(isel, node->operand[0]),
                           NO_OPERAND);
    default: break;
    }
    if (node->type == SCALAR_BOOL)
        return lane_mask(isel, expr, node);
    Operand a = value_of(isel, node->operand[0]), b = value_of(isel, node->operand[1]);
    switch (node->op) {
    case EXPR_SHIFT_RIGHT: return emit_shift_right(isel, result, a, b);
    case EXPR_QUOTIENT: return quotient(isel, result, a, b, value_of(isel, node->operand[2]));
    case EXPR_REMAINDER: {
        Operand whole = value_of(
            isel, expr_binary(isel->pool, EXPR_DIVIDE, node->operand[0], node->operand[1]));
        return emit_integer(isel, EXPR_SUBTRACT, result, a,
                            emit_integer(isel, EXPR_MULTIPLY, NO_OPERAND, whole, b));
    }
    default: return emit_integer(isel, node->op, result, a, b);
    }
}

Known halves(Operand pair) {
    return (Known){.low = part_of(pair, 0, 1), .high = part_of(pair, 1, 1)};
}

static bool is_zero(Operand operand) {
    return operand.kind == OPERAND_CONSTANT && operand.value == 0;
}

Operand as_pair(InstructionSelector *isel, Known value) {
    if (value.low.kind == OPERAND_REGISTERS && value.high.kind == OPERAND_REGISTERS &&
        value.low.value == value.high.value)
        return part_of(value.low, 0, 2);
    Operand pair = new_registers(isel, file_of(isel, value.low), 2);
    emit_move(isel, part_of(pair, 0, 1), value.low);
    emit_move(isel, part_of(pair, 1, 1), value.high);
    return pair;
}

static Known multiply_wide(InstructionSelector *isel, const Expr *node, Known a, Known b) {
    if (node->bounds.min >= 0 && node->bounds.max <= UINT32_MAX)
        return (Known){.low = emit_integer(isel, EXPR_MULTIPLY, NO_OPERAND, a.low, b.low),
                       .high = constant(0)};
    Known product =
        halves(new_registers(isel, node->varies & VARIES_BY_LANE ? FILE_VGPR : FILE_SGPR, 2));
    emit_integer(isel, EXPR_MULTIPLY, product.low, a.low, b.low);
    multiply_high(isel, product.high, a.low, b.low);
    for (int side = 0; side < 2; side++)
        if (!is_zero(side ? b.high : a.high))
            emit_integer(isel, EXPR_ADD, product.high, product.high,
                         emit_integer(isel, EXPR_MULTIPLY, NO_OPERAND, side ? b.high : a.high,
                                      side ? a.low : b.low));
    return product;
}

/* Addresses are sums and products of widened indices, so there are no other 64-bit operations. */
Known compute_wide(InstructionSelector *isel, const Expr *node, Operand result) {
    Known a = look_up(isel, node->operand[0], AS_COMPUTED);
    if (node->op == EXPR_CONVERT)
        return (Known){.low = a.low,
                       .high = node->bounds.min >= 0 ? constant(0)
                                                     : integer(isel, s_ashr_i32, v_ashrrev_i32,
                                                               NO_OPERAND, a.low, constant(31))};
    Known b = look_up(isel, node->operand[1], AS_COMPUTED);
    if (node->op == EXPR_MULTIPLY)
        return multiply_wide(isel, node, a, b);
    if (node->op != EXPR_ADD)
        graph_fail(isel->graph, HEDDLE_INTERNAL, "no 64-bit instruction for '%s'",
                   expr_op_name(node->op));
    if (node->varies & VARIES_BY_LANE) {
        Operand left = as_pair(isel, a), right = as_pair(isel, b);
        return halves(emit_vector(isel, v_lshl_add_u64, or_new_vgprs(isel, result, SCALAR_I64),
                                  left, constant(0), right));
    }
    Known sum = halves(result.kind ? result : new_registers(isel, FILE_SGPR, 2));
    emit_scalar(isel, s_add_u32, sum.low, a.low, b.low);
    emit_scalar(isel, s_addc_u32, sum.high, a.high, b.high);
    return sum;
}
