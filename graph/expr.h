/* Expressions: hash-consed, folded as they are built, and carrying what is known of their value.
 *
 * Index arithmetic is taken not to overflow, as in C; sums and products of data may wrap, since
 * nothing is known of data. Quotients, remainders and shifts are of non-negative values, and a
 * mask is not negative. */
#pragma once

#include "support/text.h"

#include <stdbool.h>

/* name, operands */
#define EXPR_OPS(X)                                                                                \
    X(EXPR_CONSTANT, "constant", 0)                                                                \
    X(EXPR_ARGUMENT, "argument", 0) /* the kernel argument at byte `value` */                      \
    X(EXPR_INDEX, "index", 0)       /* the index in dimension `value` */                           \
    X(EXPR_OPERAND, "operand", 0)   /* an element of an Assign's operand number `value` */         \
    X(EXPR_ADD, "+", 2)                                                                            \
    X(EXPR_SUBTRACT, "-", 2)                                                                       \
    X(EXPR_DISTANCE, "distance", 2) /* a difference known not to be negative */                    \
    X(EXPR_MULTIPLY, "*", 2)                                                                       \
    X(EXPR_DIVIDE, "/", 2)    /* by a positive number, but no constant power of two */             \
    X(EXPR_REMAINDER, "%", 2) /* by such a constant */                                             \
    X(EXPR_SHIFT_RIGHT, ">>", 2)                                                                   \
    X(EXPR_AND, "&", 2)                                                                            \
    X(EXPR_XOR, "^", 2)                                                                            \
    X(EXPR_LESS, "<", 2)                                                                           \
    X(EXPR_QUOTIENT, "quotient", 3) /* dividend, and a Divisor's multiplier and shift */           \
    X(EXPR_LOAD, "load", 3)         /* an i32 at base + offset, or 0 unless offset < limit */      \
    X(EXPR_MIN, "min", 2)           /* NaN wins */                                                 \
    X(EXPR_MAX, "max", 2)                                                                          \
    X(EXPR_SELECT, "select", 3)                                                                    \
    X(EXPR_CONVERT, "convert", 1) /* to an integer: nearest, saturating */                         \
    X(EXPR_FMA, "fma", 3)                                                                          \
    X(EXPR_ABS, "abs", 1)                                                                          \
    X(EXPR_RECIPROCAL, "rcp", 1) /* this and the next three are the hardware's approximations */   \
    X(EXPR_SQRT, "sqrt", 1)                                                                        \
    X(EXPR_EXP2, "exp2", 1)                                                                        \
    X(EXPR_LOG2, "log2", 1)                                                                        \
    X(EXPR_LDEXP, "ldexp", 2)                                                                      \
    X(EXPR_FROM_LANE, "from_lane", 2)     /* an i32, as it is in the wave's lane of this number */ \
    X(EXPR_COUNT_LANES, "count_lanes", 1) /* in which a condition holds */                         \
    /* Of what is not negative, in this lane and those below; for so many lanes, a power of two.   \
     */                                                                                            \
    X(EXPR_SCAN_ADD, "scan_add", 2)                                                                \
    X(EXPR_SCAN_MAX, "scan_max", 2)

typedef enum {
#define X(id, name, operands) id,
    EXPR_OPS(X)
#undef X
        EXPR_OP_COUNT
} ExprOp;

typedef enum { SCALAR_BOOL, SCALAR_I32, SCALAR_I64, SCALAR_F32, SCALAR_F64 } ScalarType;

/* What a value may depend on. With none of these it is the same all through a wave's life. */
enum {
    VARIES_BY_LANE = 1,
    VARIES_BY_ELEMENT = 2, /* on which of a lane's elements an operation is at */
    VARIES_BY_OPERAND = 4,
    VARIES_BY_LOOP = 8, /* shifted left by the loop's depth */
    MAX_LOOP_DEPTH = 8,
    VARIES_BY_ANY_LOOP = (VARIES_BY_LOOP << MAX_LOOP_DEPTH) - VARIES_BY_LOOP,
    VARIES_BY_MEMORY = VARIES_BY_LOOP << MAX_LOOP_DEPTH,
    VARIES_BY_OTHER_LANES = VARIES_BY_MEMORY << 1 /* so a whole wave must compute it together */
};

/* Index 0 is none. An expression is newer than its operands. */
typedef struct {
    uint32_t index;
} ExprId;

/* Of an integer. */
typedef struct {
    int64_t min, max;
    uint64_t ones; /* the bits that may be set */
} Bounds;

typedef struct {
    uint8_t op, type; /* ExprOp, ScalarType */
    uint16_t varies;
    ExprId operand[3];
    int64_t value; /* of a float constant, the bits of a double */
    Bounds bounds;
} Expr;

typedef struct {
    Arena *arena;
    Vec(Expr) nodes;
    uint32_t *slots; /* open addressing, a power of two long */
    uint32_t slot_count;
} ExprPool;

/* Valid until the next expression is built. */
static inline const Expr *expr_at(const ExprPool *pool, ExprId id) {
    return &pool->nodes.at[id.index];
}

static inline bool scalar_is_float(ScalarType type) {
    return type >= SCALAR_F32;
}

static inline bool expr_op_scans(ExprOp op) {
    return op == EXPR_SCAN_ADD || op == EXPR_SCAN_MAX;
}

static inline bool expr_op_crosses_lanes(ExprOp op) {
    return op == EXPR_FROM_LANE || op == EXPR_COUNT_LANES || expr_op_scans(op);
}

static inline int scalar_dwords(ScalarType type) {
    return type == SCALAR_I64 || type == SCALAR_F64 ? 2 : 1;
}

Bounds bounds_of(int64_t min, int64_t max, int64_t multiple_of);
Bounds bounds_unknown(ScalarType type);

ExprId expr_constant(ExprPool *pool, ScalarType type, int64_t value);
ExprId expr_int(ExprPool *pool, int64_t value);
ExprId expr_float(ExprPool *pool, ScalarType type, double value);
ExprId expr_zero(ExprPool *pool, ScalarType type);
/* An element of an Assign's operand. */
ExprId expr_operand(ExprPool *pool, ScalarType type, int number);
ExprId expr_leaf(ExprPool *pool, ExprOp op, ScalarType type, int64_t value, unsigned varies,
                 Bounds bounds);

/* Any operation but a leaf or a conversion; unused operands are none. An i32 beside an i64 is
 * widened. The named constructors below call this. */
ExprId expr_apply(ExprPool *pool, ExprOp op, ExprId a, ExprId b, ExprId c);
ExprId expr_convert(ExprPool *pool, ScalarType type, ExprId a);

ExprId expr_unary(ExprPool *pool, ExprOp op, ExprId a);
ExprId expr_binary(ExprPool *pool, ExprOp op, ExprId a, ExprId b);
ExprId expr_add(ExprPool *pool, ExprId a, ExprId b);
ExprId expr_subtract(ExprPool *pool, ExprId a, ExprId b);
ExprId expr_multiply(ExprPool *pool, ExprId a, ExprId b);
ExprId expr_less(ExprPool *pool, ExprId a, ExprId b);
ExprId expr_select(ExprPool *pool, ExprId condition, ExprId then, ExprId otherwise);
/* Element `first + index` of `count` i32 that the kernel does not write; 0 past their end. `index`
 * is small and not negative, and lanes share `first`. */
ExprId expr_load(ExprPool *pool, ExprId pointer, ExprId first, ExprId index, ExprId count);
/* As it is `distance` lanes below this one, or `otherwise` where there is no such lane. */
ExprId expr_from_lower_lane(ExprPool *pool, ExprId value, ExprId lane, int distance,
                            ExprId otherwise);
/* Of conditions, where none means true. */
ExprId expr_both(ExprPool *pool, ExprId a, ExprId b);

ExprId expr_plus(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_times(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_over(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_ceil_over(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_round_up(ExprPool *pool, ExprId a, int64_t multiple);
ExprId expr_modulo(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_at_most(ExprPool *pool, ExprId a, int64_t constant);
ExprId expr_at_least(ExprPool *pool, ExprId a, int64_t constant);
/* To the range from 0 to `most`. */
ExprId expr_clamp(ExprPool *pool, ExprId a, ExprId most);
/* Whether 0 <= index < count. */
ExprId expr_is_below(ExprPool *pool, ExprId index, ExprId count);

static inline bool expr_is_constant(const ExprPool *pool, ExprId id, int64_t *value) {
    const Expr *node = expr_at(pool, id);
    *value = node->value;
    return id.index && node->op == EXPR_CONSTANT && !scalar_is_float(node->type);
}

double expr_float_value(const Expr *constant);
/* The largest power of two, up to `limit`, known to divide it. */
int64_t expr_alignment(const ExprPool *pool, ExprId id, int64_t limit);

/* A sum taken apart. A part without terms is none. */
typedef struct {
    ExprId varying, fixed;
    int64_t constant;
} ExprParts;

/* `varying` gets the terms that depend on any of `varies`. */
ExprParts expr_split(ExprPool *pool, ExprId sum, unsigned varies);

/* It comes from memory or other lanes, and no pass walks into it as a tree. */
bool expr_is_opaque(const Expr *node);
/* The same operation on other operands. */
ExprId expr_rebuild(ExprPool *pool, ExprId id, const ExprId operands[3]);
/* Takes time in the size of the expression as a tree, so it is for small ones. */
ExprId expr_replace(ExprPool *pool, ExprId id, ExprId leaf, ExprId replacement);

/* A run-time divisor from 1 to 2^31 - 1, as the two numbers that EXPR_QUOTIENT multiplies by. */
typedef struct {
    uint32_t multiplier, shift;
} Divisor;
Divisor divisor_of(uint32_t value);

/* One integer operation on known values. */
int64_t expr_compute(ExprOp op, int64_t a, int64_t b, int64_t c);
/* An integer expression, given its leaves. */
int64_t expr_evaluate(const ExprPool *pool, ExprId id,
                      int64_t (*leaf)(const Expr *leaf, void *context), void *context);

/* For the folding rules: the node as it stands, with its bounds worked out. */
ExprId expr_intern(ExprPool *pool, ExprOp op, ScalarType type, ExprId a, ExprId b, ExprId c);
const char *expr_op_name(ExprOp op);

static inline int expr_operand_count(ExprOp op) {
#define X(id, name, operands) operands,
    static const uint8_t counts[] = {EXPR_OPS(X)};
#undef X
    return counts[op];
}
