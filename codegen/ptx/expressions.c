#include "codegen/ptx/printer.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    RegisterKind kind;
    const char *number, *natural, *bits;
} types[] = {
    [SCALAR_BOOL] = {REGISTER_PREDICATE, "pred", "pred", "pred"},
    [SCALAR_I32] = {REGISTER_32, "s32", "u32", "b32"},
    [SCALAR_I64] = {REGISTER_64, "s64", "u64", "b64"},
    [SCALAR_F32] = {REGISTER_32, "f32", "f32", "b32"},
    [SCALAR_F64] = {REGISTER_64, "f64", "f64", "b64"},
};

/* Each takes the operands in order, and its type as a suffix. */
static const struct {
    const char *on_integers, *on_floats;
} opcodes[EXPR_OP_COUNT] = {
    [EXPR_ADD] = {"add", "add.rn"},
    [EXPR_SUBTRACT] = {"sub", "sub.rn"},
    [EXPR_DISTANCE] = {"sub", NULL},
    [EXPR_MULTIPLY] = {"mul.lo", "mul.rn"},
    [EXPR_DIVIDE] = {"div", NULL},
    [EXPR_REMAINDER] = {"rem", NULL},
    [EXPR_SHIFT_RIGHT] = {"shr", NULL},
    [EXPR_AND] = {"and", NULL},
    [EXPR_XOR] = {"xor", NULL},
    [EXPR_LESS] = {"setp.lt", "setp.lt"},
    [EXPR_MIN] = {"min", "min.NaN"},
    [EXPR_MAX] = {"max", "max.NaN"},
    [EXPR_FMA] = {NULL, "fma.rn"},
    [EXPR_ABS] = {"abs", "abs"},
    [EXPR_RECIPROCAL] = {NULL, "rcp.approx.ftz"},
    [EXPR_SQRT] = {NULL, "sqrt.approx.ftz"},
    [EXPR_EXP2] = {NULL, "ex2.approx.ftz"},
    [EXPR_LOG2] = {NULL, "lg2.approx.ftz"},
};

static const char *constant(Printer *printer, const Expr *node) {
    if (node->type == SCALAR_BOOL)
        return ptx_compute(printer, REGISTER_PREDICATE, "setp.ne.s32", "%d, 0", (int)node->value);
    if (node->type == SCALAR_F64)
        return ptx_text(printer, "0d%016" PRIX64, node->value);
    if (node->type != SCALAR_F32)
        return ptx_text(printer, "%" PRId64, node->value);
    float value = (float)expr_float_value(node);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ptx_text(printer, "0f%08X", bits);
}

static const char *index_register(Printer *printer, DimId dim) {
    DimKind kind = dim_at(&printer->graph->coordinates, dim)->kind;
    switch (kind) {
    case DIM_WORKGROUP_X: return ptx_compute(printer, REGISTER_32, "mov.u32", "%%ctaid.x");
    case DIM_WORKGROUP_Y: return ptx_compute(printer, REGISTER_32, "mov.u32", "%%ctaid.y");
    case DIM_WORKGROUP_Z: return ptx_compute(printer, REGISTER_32, "mov.u32", "%%ctaid.z");
    case DIM_WAVE:
        return printer->graph->ping_pong && dim.index == printer->graph->wave.index
                   ? ptx_compute(printer, REGISTER_32, "and.b32", "%%wave, %d",
                                 graph_waves(printer->graph) - 1)
                   : "%wave";
    case DIM_LANE: return "%lane";
    case DIM_RING:
    case DIM_SCALAR:
    case DIM_LOOP: return ptx_text(printer, "%%index%u", dim.index);
    default: graph_fail(printer->graph, HEDDLE_INTERNAL, "an address still has a derived index");
    }
}

static const char *select_if_nan(Printer *printer, ScalarType type, const char *const tested[2],
                                 const char *then, const char *otherwise) {
    const char *is_nan =
        ptx_compute(printer, REGISTER_PREDICATE, "setp.nan.f64", "%s, %s", tested[0], tested[1]);
    return ptx_compute(printer, types[type].kind, ptx_text(printer, "selp.%s", types[type].bits),
                       "%s, %s, %s", then, otherwise, is_nan);
}

static const char *convert(Printer *printer, ScalarType to, ScalarType from, const char *value) {
    if (from == SCALAR_BOOL)
        return ptx_compute(printer, types[to].kind, ptx_text(printer, "selp.%s", types[to].bits),
                           "%s, 0, %s",
                           to == SCALAR_F32   ? "0f3F800000"
                           : to == SCALAR_F64 ? "0d3FF0000000000000"
                                              : "1",
                           value);
    const char *rounding = !scalar_is_float(to) ? (scalar_is_float(from) ? ".rni" : "")
                           : from == SCALAR_F32 ? ""
                                                : ".rn";
    const char *converted = ptx_compute(
        printer, types[to].kind,
        ptx_text(printer, "cvt%s.%s.%s", rounding, types[to].number, types[from].number), "%s",
        value);
    /* Only from f32 does NaN become 0 by itself. */
    return from == SCALAR_F64 && !scalar_is_float(to)
               ? select_if_nan(printer, to, (const char *[]){value, value}, "0", converted)
               : converted;
}

/* Of f64, in two steps, each of whose powers of two is normal. */
static const char *times_power_of_two(Printer *printer, const char *x, const char *exponent) {
    enum { BIAS = 1023, FRACTION_BITS = 52 };
    const char *half = ptx_compute(printer, REGISTER_32, "shr.s32", "%s, 1", exponent);
    const char *parts[] = {half,
                           ptx_compute(printer, REGISTER_32, "sub.s32", "%s, %s", exponent, half)};
    for (int i = 0; i < 2; i++) {
        const char *biased =
            ptx_compute(printer, REGISTER_64, "mad.wide.s32", "%s, 1, %d", parts[i], BIAS);
        x = ptx_compute(
            printer, REGISTER_64, "mul.rn.f64", "%s, %s", x,
            ptx_compute(printer, REGISTER_64, "shl.b64", "%s, %d", biased, FRACTION_BITS));
    }
    return x;
}

/* The dividend is below 2^31, so doubling it makes the shift by 31 a product's high half. */
static const char *quotient(Printer *printer, const char *const *operands) {
    const char *doubled = ptx_compute(printer, REGISTER_32, "shl.b32", "%s, 1", operands[0]);
    const char *high =
        ptx_compute(printer, REGISTER_32, "mul.hi.u32", "%s, %s", doubled, operands[1]);
    return ptx_compute(printer, REGISTER_32, "shr.u32", "%s, %s", high, operands[2]);
}

/* The assembler would divide in earnest, even by a constant. */
static const char *divide(Printer *printer, const Expr *node) {
    ExprPool *pool = printer->pool;
    ExprId dividend = node->operand[0], by = node->operand[1];
    Divisor divisor = divisor_of((uint32_t)expr_at(pool, by)->value);
    const char *operands[] = {ptx_expr(printer, dividend),
                              ptx_text(printer, "%u", divisor.multiplier),
                              ptx_text(printer, "%u", divisor.shift)};
    const char *whole = quotient(printer, operands);
    return node->op == EXPR_DIVIDE ? whole
                                   : ptx_compute(printer, REGISTER_32, "mad.lo.s32", "%s, -%s, %s",
                                                 whole, ptx_expr(printer, by), operands[0]);
}

static const char *load_index(Printer *printer, const char *const *operands) {
    const char *offset = ptx_compute(printer, REGISTER_32, "mov.b32", "%s", operands[1]);
    const char *inside =
        ptx_compute(printer, REGISTER_PREDICATE, "setp.lt.s32", "%s, %s", offset, operands[2]);
    const char *address =
        ptx_compute(printer, REGISTER_64, "mad.wide.s32", "%s, 1, %s", offset, operands[0]);
    const char *index = ptx_compute(printer, REGISTER_32, "mov.b32", "0");
    ptx_emit(printer, "@%s ld.global.b32 %s, [%s]", inside, index, address);
    return index;
}

static const char *from_table(Printer *printer, const Expr *node, ScalarType type,
                              const char *const *operands) {
    ExprOp op = node->op;
    const char *opcode = scalar_is_float(type) ? opcodes[op].on_floats : opcodes[op].on_integers;
    if (!opcode)
        graph_fail(printer->graph, HEDDLE_UNSUPPORTED, "PTX has no %s for %s", expr_op_name(op),
                   types[type].number);
    const char *suffix = types[type].number;
    if (op == EXPR_AND || op == EXPR_XOR)
        suffix = types[type].bits;
    else if (op == EXPR_DIVIDE || op == EXPR_REMAINDER || op == EXPR_SHIFT_RIGHT)
        suffix = types[type].natural;
    int count = expr_operand_count(op);
    return ptx_compute(printer, types[node->type].kind, ptx_text(printer, "%s.%s", opcode, suffix),
                       "%s%s%s%s%s", operands[0], count > 1 ? ", " : "", operands[1],
                       count > 2 ? ", " : "", operands[2]);
}

static const char *scan(Printer *printer, const Expr *node) {
    ExprPool *pool = printer->pool;
    ExprId value = node->operand[0], lane = index_of(printer->graph, printer->graph->lane);
    for (int distance = 1; distance < expr_at(pool, node->operand[1])->value; distance *= 2)
        value = expr_binary(pool, node->op == EXPR_SCAN_ADD ? EXPR_ADD : EXPR_MAX, value,
                            expr_from_lower_lane(pool, value, lane, distance, expr_int(pool, 0)));
    return ptx_expr(printer, value);
}

static const char *compute(Printer *printer, const Expr *node) {
    if ((node->op == EXPR_DIVIDE || node->op == EXPR_REMAINDER) && node->type == SCALAR_I32 &&
        expr_at(printer->pool, node->operand[1])->op == EXPR_CONSTANT)
        return divide(printer, node);
    if (expr_op_scans(node->op))
        return scan(printer, node);
    const char *operands[] = {"", "", ""};
    for (int i = 0; i < expr_operand_count(node->op); i++)
        operands[i] = ptx_expr(printer, node->operand[i]);
    ScalarType from = expr_at(printer->pool, node->operand[0])->type;
    RegisterKind kind = types[node->type].kind;
    const char *bits = types[node->type].bits;
    /* The f64 forms pass over NaN. */
    if (node->type == SCALAR_F64 && (node->op == EXPR_MIN || node->op == EXPR_MAX))
        return select_if_nan(printer, SCALAR_F64, operands, "0d7FF8000000000000",
                             ptx_compute(printer, kind,
                                         node->op == EXPR_MIN ? "min.f64" : "max.f64", "%s, %s",
                                         operands[0], operands[1]));
    if (node->type == SCALAR_F64 && node->op == EXPR_LDEXP)
        return times_power_of_two(printer, operands[0], operands[1]);
    switch (node->op) {
    case EXPR_CONSTANT: return constant(printer, node);
    case EXPR_ARGUMENT:
        return ptx_compute(printer, kind, ptx_text(printer, "ld.param.%s", bits), "[arguments+%d]",
                           (int)node->value);
    case EXPR_INDEX: return index_register(printer, (DimId){(uint32_t)node->value});
    case EXPR_OPERAND: return printer->operands[node->value];
    case EXPR_CONVERT: return convert(printer, node->type, from, operands[0]);
    case EXPR_QUOTIENT: return quotient(printer, operands);
    case EXPR_LOAD: return load_index(printer, operands);
    case EXPR_FROM_LANE:
        return ptx_compute(printer, kind, "shfl.sync.idx.b32", "%s, %s, 31, -1", operands[0],
                           operands[1]);
    case EXPR_COUNT_LANES:
        return ptx_compute(
            printer, kind, "popc.b32", "%s",
            ptx_compute(printer, kind, "vote.sync.ballot.b32", "%s, -1", operands[0]));
    case EXPR_SELECT:
        return ptx_compute(printer, kind, ptx_text(printer, "selp.%s", bits), "%s, %s, %s",
                           operands[1], operands[2], operands[0]);
    default: return from_table(printer, node, from, operands);
    }
}

const char *ptx_expr(Printer *printer, ExprId id) {
    while (printer->computed.count <= id.index)
        vec_push(&printer->graph->arena, printer->computed, (Computed){0});
    Computed known = printer->computed.at[id.index];
    Expr node = *expr_at(printer->pool, id);
    /* Hoisted work comes before the loop's scopes, although they are open. */
    if (known.operand && printer->open_scopes.at[known.scope] &&
        (known.scope <= printer->scope || node.varies & VARIES_BY_OPERAND))
        return known.operand;
    unsigned loop = ptx_begin_hoisting(printer, node.varies);
    const char *operand = compute(printer, &node);
    printer->computed.at[id.index] = (Computed){
        operand, node.varies & VARIES_BY_OPERAND ? printer->element_scope : printer->scope};
    ptx_end_hoisting(printer, loop);
    return operand;
}

const char *ptx_guard(Printer *printer, ExprId condition) {
    int64_t holds;
    if (!condition.index || (expr_is_constant(printer->pool, condition, &holds) && holds))
        return "";
    return ptx_text(printer, "@%s ", ptx_expr(printer, condition));
}

const char *ptx_lds_address(Printer *printer, ExprId offset) {
    ExprParts parts = expr_split(printer->pool, offset, 0);
    const char *base = parts.fixed.index ? ptx_compute(printer, REGISTER_32, "add.s32", "%%lds, %s",
                                                       ptx_expr(printer, parts.fixed))
                                         : "%lds";
    return ptx_text(printer, "%s+%d", base, (int)parts.constant);
}
