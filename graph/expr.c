/* The pool of expressions, and what is known of each one's value. */
#include "graph/expr.h"

#include "support/integers.h"

#include <string.h>

enum { MOST_LANES = 64 };

const char *expr_op_name(ExprOp op) {
#define X(id, name, operands) name,
    static const char *const names[] = {EXPR_OPS(X)};
#undef X
    return names[op];
}

static uint64_t bits_up_to(int64_t max) {
    return max == 0 ? 0 : UINT64_MAX >> __builtin_clzll((uint64_t)max);
}

Bounds bounds_of(int64_t min, int64_t max, int64_t multiple_of) {
    uint64_t high = min < 0 ? UINT64_MAX : bits_up_to(max);
    return (Bounds){min, max, high & -(uint64_t)alignment_of(multiple_of, INT64_C(1) << 62)};
}

Bounds bounds_unknown(ScalarType type) {
    if (type == SCALAR_BOOL)
        return bounds_of(0, 1, 1);
    return type == SCALAR_I32 ? bounds_of(INT32_MIN, INT32_MAX, 1)
                              : bounds_of(INT64_MIN, INT64_MAX, 1);
}

static int low_zeros(Bounds bounds) {
    return __builtin_ctzll(bounds.ones | UINT64_C(1) << 62);
}

/* Saturates, because index arithmetic does not overflow. */
static Bounds clamped(ScalarType type, __int128 min, __int128 max, uint64_t ones) {
    Bounds limit = bounds_unknown(type);
    Bounds bounds = bounds_of((int64_t)MIN(MAX(min, limit.min), limit.max),
                              (int64_t)MAX(MIN(max, limit.max), limit.min), 1);
    bounds.ones &= ones;
    if (bounds.min >= 0)
        bounds.max = MIN(bounds.max, (int64_t)bounds.ones);
    return bounds;
}

static Bounds product_bounds(ScalarType type, Bounds a, Bounds b) {
    __int128 corners[] = {(__int128)a.min * b.min, (__int128)a.min * b.max, (__int128)a.max * b.min,
                          (__int128)a.max * b.max};
    uint64_t ones = b.min == b.max && is_power_of_two(b.min)
                        ? a.ones << log2_of(b.min)
                        : UINT64_MAX << MIN(low_zeros(a) + low_zeros(b), 62);
    return clamped(type, MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                   MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])), ones);
}

static Bounds operation_bounds(ExprOp op, ScalarType type, Bounds a, Bounds b, Bounds c) {
    uint64_t either = a.ones | b.ones, aligned = UINT64_MAX << MIN(low_zeros(a), low_zeros(b));
    int64_t low = MAX(a.min, 0), high = MAX(a.max, 0);
    switch (op) {
    case EXPR_ADD:
        return clamped(type, (__int128)a.min + b.min, (__int128)a.max + b.max,
                       a.ones & b.ones ? aligned : either);
    case EXPR_SUBTRACT:
        return clamped(type, (__int128)a.min - b.max, (__int128)a.max - b.min, aligned);
    case EXPR_DISTANCE: return clamped(type, 0, (__int128)a.max - b.min, aligned);
    case EXPR_MULTIPLY: return product_bounds(type, a, b);
    case EXPR_DIVIDE: return bounds_of(low / b.max, high / b.min, 1);
    case EXPR_REMAINDER: return bounds_of(0, b.min - 1, 1);
    case EXPR_SHIFT_RIGHT: return clamped(type, low >> b.min, high >> b.min, a.ones >> b.min);
    case EXPR_AND: return clamped(type, 0, MIN(a.min < 0 ? b.max : a.max, b.max), a.ones & b.ones);
    case EXPR_XOR: return clamped(type, 0, INT64_MAX, either);
    case EXPR_LESS: return bounds_of(a.max < b.min, a.min < b.max, 1);
    case EXPR_QUOTIENT: return bounds_of(0, high, 1);
    case EXPR_MIN: return clamped(type, MIN(a.min, b.min), MIN(a.max, b.max), either);
    case EXPR_MAX: return clamped(type, MAX(a.min, b.min), MAX(a.max, b.max), either);
    case EXPR_SELECT: return clamped(type, MIN(b.min, c.min), MAX(b.max, c.max), b.ones | c.ones);
    case EXPR_CONVERT:
    case EXPR_FROM_LANE: return clamped(type, a.min, a.max, a.ones);
    case EXPR_COUNT_LANES: return bounds_of(0, MOST_LANES, 1);
    case EXPR_SCAN_ADD: return clamped(type, low, (__int128)high * b.max, UINT64_MAX);
    case EXPR_SCAN_MAX: return clamped(type, low, high, a.ones);
    default: return bounds_unknown(type);
    }
}

/* By member, so that a key can stay in registers. */
static inline bool is_same(const Expr *a, const Expr *b) {
    return a->value == b->value && a->operand[0].index == b->operand[0].index &&
           a->operand[1].index == b->operand[1].index &&
           a->operand[2].index == b->operand[2].index && a->op == b->op && a->type == b->type &&
           a->varies == b->varies;
}

static inline uint32_t *find_slot(const ExprPool *pool, const Expr *key) {
    uint64_t hash = key->op + 32U * key->type + (uint64_t)key->value * 0x9E3779B97F4A7C15;
    for (int i = 0; i < 3; i++)
        hash = (hash ^ key->operand[i].index) * 0xFF51AFD7ED558CCD;
    for (uint32_t at = (uint32_t)(hash >> 36);; at++) {
        uint32_t *slot = &pool->slots[at & (pool->slot_count - 1)];
        if (!*slot || is_same(&pool->nodes.at[*slot], key))
            return slot;
    }
}

static void grow(ExprPool *pool) {
    uint32_t slot_count = MAX(pool->slot_count * 4, 4096);
    vec_reserve(pool->arena, pool->nodes, slot_count / 2);
    pool->slots = arena_new(pool->arena, uint32_t, slot_count);
    pool->slot_count = slot_count;
    if (pool->nodes.count == 0)
        pool->nodes.at[pool->nodes.count++] = (Expr){0};
    for (uint32_t i = 1; i < pool->nodes.count; i++)
        *find_slot(pool, &pool->nodes.at[i]) = i;
}

static inline void make_room(ExprPool *pool) {
    if (pool->nodes.count * 2 >= pool->slot_count)
        grow(pool);
}

static ExprId insert(ExprPool *pool, uint32_t *slot, const Expr *node) {
    *slot = pool->nodes.count++;
    pool->nodes.at[*slot] = *node;
    return (ExprId){*slot};
}

ExprId expr_leaf(ExprPool *pool, ExprOp op, ScalarType type, int64_t value, unsigned varies,
                 Bounds bounds) {
    make_room(pool);
    Expr node = {(uint8_t)op, (uint8_t)type, (uint16_t)varies, .value = value, .bounds = bounds};
    uint32_t *slot = find_slot(pool, &node);
    return *slot ? (ExprId){*slot} : insert(pool, slot, &node);
}

ExprId expr_intern(ExprPool *pool, ExprOp op, ScalarType type, ExprId a, ExprId b, ExprId c) {
    make_room(pool);
    const Expr *x = expr_at(pool, a), *y = expr_at(pool, b), *z = expr_at(pool, c);
    Expr node = {(uint8_t)op, (uint8_t)type, x->varies | y->varies | z->varies,
                 .operand = {a, b, c}};
    node.varies |= op == EXPR_LOAD ? VARIES_BY_MEMORY : 0;
    if (expr_op_crosses_lanes(op))
        node.varies = (x->varies & ~VARIES_BY_LANE) | y->varies | VARIES_BY_OTHER_LANES |
                      (expr_op_scans(op) ? VARIES_BY_LANE : 0);
    uint32_t *slot = find_slot(pool, &node);
    if (*slot)
        return (ExprId){*slot};
    if (scalar_is_float(type) || scalar_is_float(x->type)) {
        node.bounds = bounds_unknown(type);
        return insert(pool, slot, &node);
    }
    node.bounds = operation_bounds(op, type, x->bounds, y->bounds, z->bounds);
    if (node.bounds.min == node.bounds.max)
        return expr_constant(pool, type, node.bounds.min);
    return insert(pool, slot, &node);
}

ExprId expr_constant(ExprPool *pool, ScalarType type, int64_t value) {
    if (type == SCALAR_I32)
        value = (int32_t)value;
    return expr_leaf(pool, EXPR_CONSTANT, type, value, 0, (Bounds){value, value, (uint64_t)value});
}

ExprId expr_int(ExprPool *pool, int64_t value) {
    return expr_constant(pool, value == (int32_t)value ? SCALAR_I32 : SCALAR_I64, value);
}

ExprId expr_float(ExprPool *pool, ScalarType type, double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return expr_leaf(pool, EXPR_CONSTANT, type, bits, 0, bounds_unknown(type));
}

ExprId expr_operand(ExprPool *pool, ScalarType type, int number) {
    return expr_leaf(pool, EXPR_OPERAND, type, number, VARIES_BY_OPERAND | VARIES_BY_LANE,
                     bounds_unknown(type));
}

ExprId expr_zero(ExprPool *pool, ScalarType type) {
    return scalar_is_float(type) ? expr_float(pool, type, 0) : expr_constant(pool, type, 0);
}

double expr_float_value(const Expr *constant) {
    double value;
    memcpy(&value, &constant->value, sizeof value);
    return value;
}

int64_t expr_alignment(const ExprPool *pool, ExprId id, int64_t limit) {
    return MIN(INT64_C(1) << low_zeros(expr_at(pool, id)->bounds), limit);
}

/* With s = ceil(log2 d) and m = ceil(2^(31+s) / d), n m >> (31+s) is n / d for every n < 2^31. */
Divisor divisor_of(uint32_t value) {
    uint32_t shift = (uint32_t)ceil_log2(value);
    return (Divisor){(uint32_t)ceil_div(INT64_C(1) << (31 + shift), value), shift};
}

int64_t expr_compute(ExprOp op, int64_t a, int64_t b, int64_t c) {
    switch (op) {
    case EXPR_ADD: return (int64_t)((uint64_t)a + (uint64_t)b);
    case EXPR_SUBTRACT:
    case EXPR_DISTANCE: return (int64_t)((uint64_t)a - (uint64_t)b);
    case EXPR_MULTIPLY: return (int64_t)((uint64_t)a * (uint64_t)b);
    case EXPR_DIVIDE: return a / MAX(b, 1);
    case EXPR_REMAINDER: return a % MAX(b, 1);
    case EXPR_SHIFT_RIGHT: return a >> b;
    case EXPR_AND: return a & b;
    case EXPR_XOR: return a ^ b;
    case EXPR_LESS: return a < b;
    case EXPR_QUOTIENT: return (int64_t)((uint64_t)a * (uint32_t)b >> (31 + c));
    case EXPR_MIN: return MIN(a, b);
    case EXPR_MAX: return MAX(a, b);
    case EXPR_SELECT: return a ? b : c;
    default: return a;
    }
}

bool expr_is_opaque(const Expr *node) {
    bool is_linear = node->op == EXPR_ADD || node->op == EXPR_SUBTRACT || node->op == EXPR_INDEX ||
                     node->op == EXPR_MULTIPLY || node->op == EXPR_CONVERT;
    unsigned lanes = node->varies & (VARIES_BY_OTHER_LANES | VARIES_BY_LANE);
    /* A scan of a lane's own entries takes one running maximum after another. */
    bool scans = node->op == EXPR_MAX && lanes & VARIES_BY_OTHER_LANES;
    return expr_op_crosses_lanes(node->op) || node->op == EXPR_LOAD || scans ||
           (lanes == VARIES_BY_OTHER_LANES && !is_linear);
}

int64_t expr_evaluate(const ExprPool *pool, ExprId id,
                      int64_t (*leaf)(const Expr *leaf, void *context), void *context) {
    const Expr *node = expr_at(pool, id);
    if (expr_is_opaque(node))
        return MAX(node->bounds.min, MIN(node->bounds.max, 0));
    if (expr_operand_count(node->op) == 0)
        return node->op == EXPR_CONSTANT ? node->value : leaf(node, context);
    int64_t values[3] = {0};
    for (int i = 0; i < expr_operand_count(node->op); i++)
        values[i] = expr_evaluate(pool, node->operand[i], leaf, context);
    return expr_compute(node->op, values[0], values[1], values[2]);
}
