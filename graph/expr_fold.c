/* The constructors of expressions, which fold integer ones as they go.
 *
 * The rules aim at one form: a sum whose constant is outermost, so that the addresses of an
 * unrolled operation share their registers and differ in the instruction's offset. Each rule
 * either moves a constant or a sum outward or applies an operation to a smaller operand, and none
 * undoes another, so folding ends. Float expressions keep the order they were written in. */
#include "graph/expr.h"

#include "support/integers.h"

static const ExprId none = {0};

static ScalarType type_of(const ExprPool *pool, ExprId id) {
    return expr_at(pool, id)->type;
}

static Bounds bounds(const ExprPool *pool, ExprId id) {
    return expr_at(pool, id)->bounds;
}

static unsigned loops(const ExprPool *pool, ExprId id) {
    return expr_at(pool, id)->varies & VARIES_BY_ANY_LOOP;
}

static ExprId keep(ExprPool *pool, ExprOp op, ExprId a, ExprId b) {
    return expr_intern(pool, op, type_of(pool, a), a, b, none);
}

static ExprId with_constant(ExprPool *pool, ExprOp op, ExprId a, int64_t value) {
    ScalarType type = value == (int32_t)value ? type_of(pool, a) : SCALAR_I64;
    return expr_binary(pool, op, a, expr_constant(pool, type, value));
}

/* Whether `id` is `rest op constant`. */
static bool match(const ExprPool *pool, ExprId id, ExprOp op, ExprId *rest, int64_t *constant) {
    const Expr *node = expr_at(pool, id);
    *rest = node->operand[0];
    return node->op == op && expr_is_constant(pool, node->operand[1], constant);
}

/* Whether `id` is a sum of two non-negative terms. */
static bool match_sum(const ExprPool *pool, ExprId id, ExprId *x, ExprId *y) {
    const Expr *node = expr_at(pool, id);
    *x = node->operand[0];
    *y = node->operand[1];
    return node->op == EXPR_ADD && bounds(pool, *x).min >= 0 && bounds(pool, *y).min >= 0;
}

static ExprId fold_add(ExprPool *pool, ExprId a, ExprId b) {
    ExprId x;
    int64_t c, d;
    if (expr_is_constant(pool, b, &d)) {
        if (match(pool, a, EXPR_ADD, &x, &c))
            return expr_plus(pool, x, expr_compute(EXPR_ADD, c, d, 0));
        return d == 0 ? a : keep(pool, EXPR_ADD, a, b);
    }
    if (match(pool, a, EXPR_ADD, &x, &c))
        return expr_plus(pool, expr_add(pool, x, b), c);
    if (match(pool, b, EXPR_ADD, &x, &c))
        return expr_plus(pool, expr_add(pool, a, x), c);
    return keep(pool, EXPR_ADD, a, b);
}

static ExprId fold_subtract(ExprPool *pool, ExprId a, ExprId b) {
    ExprId x;
    int64_t c;
    if (a.index == b.index)
        return expr_constant(pool, type_of(pool, a), 0);
    if (expr_is_constant(pool, b, &c))
        return expr_plus(pool, a, -c);
    if (match(pool, a, EXPR_ADD, &x, &c))
        return expr_plus(pool, expr_subtract(pool, x, b), c);
    if (match(pool, b, EXPR_ADD, &x, &c))
        return expr_plus(pool, expr_subtract(pool, a, x), -c);
    return keep(pool, EXPR_SUBTRACT, a, b);
}

/* Whether a product with `factor` is better taken term by term: it then parts what a loop changes
 * from what it does not. */
static bool distributes(const ExprPool *pool, ExprId sum, ExprId factor) {
    const Expr *node = expr_at(pool, sum);
    int64_t c;
    return node->op == EXPR_ADD && !loops(pool, factor) &&
           (expr_is_constant(pool, node->operand[1], &c) ||
            loops(pool, node->operand[0]) != loops(pool, node->operand[1]));
}

static ExprId fold_multiply(ExprPool *pool, ExprId a, ExprId b) {
    int64_t c, d;
    bool by_constant = expr_is_constant(pool, b, &d);
    if (by_constant && d == 1)
        return a;
    for (int side = 0; side < 2; side++) {
        ExprId x, term = side ? b : a, factor = side ? a : b;
        Expr node = *expr_at(pool, term);
        if (distributes(pool, term, factor))
            return expr_add(pool, expr_multiply(pool, node.operand[0], factor),
                            expr_multiply(pool, node.operand[1], factor));
        if (match(pool, term, EXPR_MULTIPLY, &x, &c) &&
            (by_constant || loops(pool, x) > loops(pool, factor)))
            return expr_multiply(pool, x, expr_times(pool, factor, c));
    }
    return keep(pool, EXPR_MULTIPLY, a, b);
}

/* Whether adding x and y carries nothing out of the bits in `low`. */
static bool no_carry(const ExprPool *pool, ExprId x, ExprId y, uint64_t low) {
    return (bounds(pool, x).ones & bounds(pool, y).ones & low) == 0;
}

static bool is_constant_or_within(const ExprPool *pool, ExprId id, uint64_t bits) {
    return expr_at(pool, id)->op == EXPR_CONSTANT || (bounds(pool, id).ones & ~bits) == 0;
}

static ExprId fold_shift(ExprPool *pool, ExprId a, int64_t shift) {
    uint64_t low = (UINT64_C(1) << shift) - 1;
    ExprId x, y;
    int64_t c, step = (int64_t)low + 1;
    if (shift == 0)
        return a;
    if (match_sum(pool, a, &x, &y)) {
        if (no_carry(pool, x, y, low) &&
            (is_constant_or_within(pool, x, low) || is_constant_or_within(pool, y, low) ||
             loops(pool, x) != loops(pool, y)))
            return expr_add(pool, expr_over(pool, x, step), expr_over(pool, y, step));
        if (expr_is_constant(pool, y, &c) && c >= step)
            return expr_plus(pool, expr_over(pool, expr_plus(pool, x, c % step), step), c / step);
    }
    if (match(pool, a, EXPR_MULTIPLY, &x, &c) && c > 0 && (c % step == 0 || step % c == 0))
        return c >= step ? expr_times(pool, x, c / step) : expr_over(pool, x, step / c);
    if (match(pool, a, EXPR_SHIFT_RIGHT, &x, &c) && c + shift < 31)
        return expr_over(pool, x, step << c);
    return keep(pool, EXPR_SHIFT_RIGHT, a, expr_int(pool, shift));
}

static ExprId fold_mask(ExprPool *pool, ExprId a, ExprId b, int64_t mask) {
    uint64_t reach = bounds_of(0, mask, 1).ones;
    ExprId x, y;
    int64_t c;
    if ((bounds(pool, a).ones & ~(uint64_t)mask) == 0)
        return a;
    if (match_sum(pool, a, &x, &y)) {
        if (no_carry(pool, x, y, reach) && (is_constant_or_within(pool, x, ~(uint64_t)mask) ||
                                            is_constant_or_within(pool, y, ~(uint64_t)mask)))
            return expr_add(pool, expr_binary(pool, EXPR_AND, x, b),
                            expr_binary(pool, EXPR_AND, y, b));
        if (expr_is_constant(pool, y, &c) && (uint64_t)c > reach)
            return expr_binary(pool, EXPR_AND, expr_plus(pool, x, c & (int64_t)reach), b);
    }
    if (match(pool, a, EXPR_AND, &x, &c))
        return with_constant(pool, EXPR_AND, x, c & mask);
    return keep(pool, EXPR_AND, a, b);
}

static ExprId fold_xor(ExprPool *pool, ExprId a, ExprId b) {
    if ((bounds(pool, a).ones & bounds(pool, b).ones) == 0)
        return expr_add(pool, a, b);
    for (int side = 0; side < 2; side++) {
        ExprId x, sum = side ? b : a, other = side ? a : b;
        int64_t c;
        if (!match(pool, sum, EXPR_ADD, &x, &c) || c < 0 || bounds(pool, x).ones & (uint64_t)c)
            continue;
        int64_t untouched = c & ~(int64_t)bounds(pool, other).ones;
        if (untouched)
            return expr_plus(pool,
                             expr_binary(pool, EXPR_XOR, expr_plus(pool, x, c - untouched), other),
                             untouched);
    }
    return keep(pool, EXPR_XOR, a, b);
}

static ExprId fold_divide(ExprPool *pool, ExprId a, ExprId b, int64_t divisor) {
    ExprId x, y;
    int64_t c;
    if (is_power_of_two(divisor))
        return fold_shift(pool, a, log2_of(divisor));
    if (match_sum(pool, a, &x, &y) && expr_is_constant(pool, y, &c) && c >= divisor)
        return expr_plus(pool, expr_over(pool, expr_plus(pool, x, c % divisor), divisor),
                         c / divisor);
    return keep(pool, EXPR_DIVIDE, a, b);
}

static ExprId fold_remainder(ExprPool *pool, ExprId a, ExprId b, int64_t divisor) {
    ExprId x, y;
    int64_t c;
    Bounds known = bounds(pool, a);
    if (is_power_of_two(divisor))
        return with_constant(pool, EXPR_AND, a, divisor - 1);
    if (known.min >= 0 && known.min / divisor == known.max / divisor)
        return expr_plus(pool, a, -(known.min / divisor * divisor));
    if (match_sum(pool, a, &x, &y) && expr_is_constant(pool, y, &c) && c >= divisor)
        return expr_modulo(pool, expr_plus(pool, x, c % divisor), divisor);
    return keep(pool, EXPR_REMAINDER, a, b);
}

/* The limit, which lanes share, takes the constant. */
static ExprId fold_less(ExprPool *pool, ExprId a, ExprId b) {
    ExprId x;
    int64_t c;
    if (match(pool, a, EXPR_ADD, &x, &c))
        return expr_less(pool, x, expr_plus(pool, b, -c));
    return expr_intern(pool, EXPR_LESS, SCALAR_BOOL, a, b, none);
}

static ExprId fold_binary(ExprPool *pool, ExprOp op, ExprId a, ExprId b) {
    int64_t c;
    bool by_constant = expr_is_constant(pool, b, &c);
    Bounds x = bounds(pool, a), y = bounds(pool, b);
    switch (op) {
    case EXPR_ADD: return fold_add(pool, a, b);
    case EXPR_SUBTRACT: return fold_subtract(pool, a, b);
    case EXPR_DISTANCE: return by_constant && c == 0 ? a : keep(pool, op, a, b);
    case EXPR_MULTIPLY: return fold_multiply(pool, a, b);
    case EXPR_DIVIDE: return by_constant ? fold_divide(pool, a, b, c) : keep(pool, op, a, b);
    case EXPR_REMAINDER: return fold_remainder(pool, a, b, c);
    case EXPR_SHIFT_RIGHT: return fold_shift(pool, a, c);
    case EXPR_AND: return by_constant ? fold_mask(pool, a, b, c) : keep(pool, op, a, b);
    case EXPR_XOR: return fold_xor(pool, a, b);
    case EXPR_LESS: return fold_less(pool, a, b);
    default:
        if (x.max <= y.min || y.max <= x.min)
            return (x.max <= y.min) == (op == EXPR_MIN) ? a : b;
        return keep(pool, op, a, b);
    }
}

static bool commutes(ExprOp op) {
    return op == EXPR_ADD || op == EXPR_MULTIPLY || op == EXPR_AND || op == EXPR_XOR ||
           op == EXPR_MIN || op == EXPR_MAX;
}

/* By what they say and not by their age, so that a graph read from text compiles as it did. */
static bool sorts_after(const ExprPool *pool, ExprId a, ExprId b) {
    const Expr *x = expr_at(pool, a), *y = expr_at(pool, b);
    if (x->varies != y->varies)
        return x->varies > y->varies;
    if (x->op != y->op)
        return x->op > y->op;
    for (int i = 0; i < 3; i++)
        if (x->operand[i].index != y->operand[i].index)
            return sorts_after(pool, x->operand[i], y->operand[i]);
    return x->value != y->value ? x->value > y->value : x->type > y->type;
}

static void widen_alike(ExprPool *pool, ExprId *a, ExprId *b) {
    if (type_of(pool, *a) < type_of(pool, *b))
        *a = expr_convert(pool, type_of(pool, *b), *a);
    else if (type_of(pool, *b) < type_of(pool, *a))
        *b = expr_convert(pool, type_of(pool, *a), *b);
}

ExprId expr_apply(ExprPool *pool, ExprOp op, ExprId a, ExprId b, ExprId c) {
    int64_t x, y;
    bool a_known = expr_is_constant(pool, a, &x);
    if (op == EXPR_SELECT) {
        widen_alike(pool, &b, &c);
        if (a_known || b.index == c.index)
            return a_known && !x ? c : b;
        return expr_intern(pool, op, type_of(pool, b), a, b, c);
    }
    if (op == EXPR_FROM_LANE && !(expr_at(pool, a)->varies & VARIES_BY_LANE))
        return a;
    if (expr_op_scans(op) && bounds(pool, b).max == 1)
        return a;
    if (op == EXPR_LOAD || expr_op_crosses_lanes(op))
        return expr_intern(pool, op, SCALAR_I32, a, b, c);
    if (scalar_is_float(type_of(pool, a)) || op == EXPR_QUOTIENT)
        return expr_intern(pool, op, op == EXPR_LESS ? SCALAR_BOOL : type_of(pool, a), a, b, c);
    widen_alike(pool, &a, &b);
    bool b_known = expr_is_constant(pool, b, &y);
    if (a_known && b_known)
        return expr_constant(pool, op == EXPR_LESS ? SCALAR_BOOL : type_of(pool, a),
                             expr_compute(op, x, y, 0));
    if (commutes(op) && !b_known && (a_known || sorts_after(pool, a, b)))
        return fold_binary(pool, op, b, a);
    return fold_binary(pool, op, a, b);
}

ExprId expr_convert(ExprPool *pool, ScalarType type, ExprId a) {
    Expr node = *expr_at(pool, a);
    if (node.type == type)
        return a;
    /* f64 holds every i32. */
    if (type == SCALAR_I32 && node.type == SCALAR_F64 && node.op == EXPR_CONVERT &&
        type_of(pool, node.operand[0]) == type)
        return node.operand[0];
    if (scalar_is_float(type) || scalar_is_float(node.type))
        return expr_intern(pool, EXPR_CONVERT, type, a, none, none);
    if (node.op == EXPR_CONSTANT)
        return expr_constant(pool, type, node.value);
    if (node.op == EXPR_CONVERT && type_of(pool, node.operand[0]) == type)
        return node.operand[0];
    /* A wide sum or product of a loop's counter can shed its invariant part. */
    if (type == SCALAR_I64 && loops(pool, a) && (node.op == EXPR_ADD || node.op == EXPR_MULTIPLY))
        return expr_binary(pool, node.op, expr_convert(pool, type, node.operand[0]),
                           expr_convert(pool, type, node.operand[1]));
    return expr_intern(pool, EXPR_CONVERT, type, a, none, none);
}

ExprId expr_unary(ExprPool *pool, ExprOp op, ExprId a) {
    return expr_apply(pool, op, a, none, none);
}

ExprId expr_binary(ExprPool *pool, ExprOp op, ExprId a, ExprId b) {
    return expr_apply(pool, op, a, b, none);
}

ExprId expr_add(ExprPool *pool, ExprId a, ExprId b) {
    return expr_binary(pool, EXPR_ADD, a, b);
}

ExprId expr_subtract(ExprPool *pool, ExprId a, ExprId b) {
    return expr_binary(pool, EXPR_SUBTRACT, a, b);
}

ExprId expr_multiply(ExprPool *pool, ExprId a, ExprId b) {
    return expr_binary(pool, EXPR_MULTIPLY, a, b);
}

ExprId expr_less(ExprPool *pool, ExprId a, ExprId b) {
    return expr_binary(pool, EXPR_LESS, a, b);
}

ExprId expr_select(ExprPool *pool, ExprId condition, ExprId then, ExprId otherwise) {
    return expr_apply(pool, EXPR_SELECT, condition, then, otherwise);
}

ExprId expr_load(ExprPool *pool, ExprId pointer, ExprId first, ExprId index, ExprId count) {
    /* One reach for all lets neighbouring loads share their limit, and so go out together. */
    enum { BYTES = sizeof(int32_t), USUAL_REACH = 1 << 16 };
    ExprId inside = expr_at_least(pool, first, 0);
    ExprId left = expr_at_least(pool, expr_subtract(pool, count, inside), 0);
    left = expr_select(pool, expr_less(pool, first, expr_int(pool, 0)), expr_int(pool, 0),
                       expr_at_most(pool, left, MAX(bounds(pool, index).max + 1, USUAL_REACH)));
    ExprId base =
        expr_add(pool, pointer, expr_times(pool, expr_convert(pool, SCALAR_I64, inside), BYTES));
    return expr_apply(pool, EXPR_LOAD, base, expr_times(pool, index, BYTES),
                      expr_times(pool, left, BYTES));
}

ExprId expr_from_lower_lane(ExprPool *pool, ExprId value, ExprId lane, int distance,
                            ExprId otherwise) {
    ExprId lower = expr_at_least(pool, expr_plus(pool, lane, -distance), 0);
    return expr_select(pool, expr_less(pool, lane, expr_int(pool, distance)), otherwise,
                       expr_binary(pool, EXPR_FROM_LANE, value, lower));
}

ExprId expr_clamp(ExprPool *pool, ExprId a, ExprId most) {
    return expr_binary(pool, EXPR_MIN, expr_at_least(pool, a, 0), most);
}

ExprId expr_is_below(ExprPool *pool, ExprId index, ExprId count) {
    return expr_both(pool, expr_less(pool, expr_int(pool, -1), index),
                     expr_less(pool, index, count));
}

ExprId expr_both(ExprPool *pool, ExprId a, ExprId b) {
    if (!a.index || !b.index)
        return a.index ? a : b;
    return expr_binary(pool, EXPR_AND, a, b);
}

ExprId expr_plus(ExprPool *pool, ExprId a, int64_t constant) {
    return constant == 0 ? a : with_constant(pool, EXPR_ADD, a, constant);
}

ExprId expr_times(ExprPool *pool, ExprId a, int64_t constant) {
    return constant == 1 ? a : with_constant(pool, EXPR_MULTIPLY, a, constant);
}

ExprId expr_over(ExprPool *pool, ExprId a, int64_t constant) {
    return constant == 1 ? a : with_constant(pool, EXPR_DIVIDE, a, constant);
}

ExprId expr_ceil_over(ExprPool *pool, ExprId a, int64_t constant) {
    return expr_over(pool, expr_plus(pool, a, constant - 1), constant);
}

ExprId expr_round_up(ExprPool *pool, ExprId a, int64_t multiple) {
    return expr_times(pool, expr_ceil_over(pool, a, multiple), multiple);
}

ExprId expr_modulo(ExprPool *pool, ExprId a, int64_t constant) {
    return with_constant(pool, EXPR_REMAINDER, a, constant);
}

ExprId expr_at_most(ExprPool *pool, ExprId a, int64_t constant) {
    return with_constant(pool, EXPR_MIN, a, constant);
}

ExprId expr_at_least(ExprPool *pool, ExprId a, int64_t constant) {
    return with_constant(pool, EXPR_MAX, a, constant);
}

static void gather_terms(ExprPool *pool, ExprId id, unsigned varies, ExprParts *parts) {
    Expr node = *expr_at(pool, id);
    if (node.op == EXPR_CONSTANT) {
        parts->constant += node.value;
    } else if (node.op == EXPR_ADD &&
               (node.varies & varies || expr_at(pool, node.operand[1])->op == EXPR_CONSTANT)) {
        gather_terms(pool, node.operand[0], varies, parts);
        gather_terms(pool, node.operand[1], varies, parts);
    } else {
        ExprId *part = node.varies & varies ? &parts->varying : &parts->fixed;
        *part = part->index ? expr_add(pool, *part, id) : id;
    }
}

ExprParts expr_split(ExprPool *pool, ExprId sum, unsigned varies) {
    ExprParts parts = {0};
    gather_terms(pool, sum, varies, &parts);
    return parts;
}

ExprId expr_rebuild(ExprPool *pool, ExprId id, const ExprId operands[3]) {
    const Expr *node = expr_at(pool, id);
    if (node->op == EXPR_CONVERT)
        return expr_convert(pool, node->type, operands[0]);
    return expr_apply(pool, node->op, operands[0], operands[1], operands[2]);
}

ExprId expr_replace(ExprPool *pool, ExprId id, ExprId leaf, ExprId replacement) {
    Expr node = *expr_at(pool, id);
    if (id.index == leaf.index)
        return replacement;
    if (!expr_operand_count(node.op) || !(node.varies & expr_at(pool, leaf)->varies))
        return id;
    for (int i = 0; i < expr_operand_count(node.op); i++)
        node.operand[i] = expr_replace(pool, node.operand[i], leaf, replacement);
    return expr_rebuild(pool, id, node.operand);
}
