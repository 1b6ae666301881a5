/* Folded expressions against the same ones worked out step by step. */
#include "graph/expr.h"
#include "support/integers.h"
#include "support/random.h"

#include <criterion/criterion.h>

enum { LEAVES = 5, TERMS = 40, SAMPLES = 12, SEEDS = 1500 };

typedef struct {
    ExprId expr;
    int64_t value[SAMPLES];
    bool defined[SAMPLES]; /* nothing overflowed, and nothing negative was divided */
} Term;

typedef struct {
    Arena arena;
    ExprPool pool;
    Random random;
    Term terms[TERMS];
    int count, sample;
} Forest;

static int64_t between(Forest *forest, int64_t least, int64_t most) {
    return random_between(&forest->random, least, most);
}

static void add_leaf(Forest *forest) {
    static const unsigned varies[LEAVES] = {0, VARIES_BY_LANE, VARIES_BY_ELEMENT, VARIES_BY_LOOP,
                                            VARIES_BY_LOOP << 1};
    int64_t multiple = 1 << between(forest, 0, 8) / 3 * 2;
    int64_t min = between(forest, 0, 3) ? 0 : between(forest, -9, 9);
    int64_t max = min + (1 << between(forest, 1, 8)) - between(forest, 0, 1);
    Term *term = &forest->terms[forest->count];
    term->expr =
        expr_leaf(&forest->pool, EXPR_INDEX, SCALAR_I32, forest->count, varies[forest->count],
                  bounds_of(min * multiple, max * multiple, multiple));
    for (int s = 0; s < SAMPLES; s++) {
        int64_t end = between(forest, 0, 3);
        term->value[s] = multiple * (end == 0 ? min : end == 1 ? max : between(forest, min, max));
        term->defined[s] = true;
    }
    forest->count++;
}

static Term constant(Forest *forest, int64_t least) {
    int64_t power = 1 << between(forest, 0, 7), choice = between(forest, 0, 3);
    int64_t value = MAX(choice < 2 ? power - choice : between(forest, least, 100), least);
    Term term = {.expr = expr_int(&forest->pool, value)};
    for (int s = 0; s < SAMPLES; s++)
        term.value[s] = value, term.defined[s] = true;
    return term;
}

static Term earlier(Forest *forest) {
    int oldest = between(forest, 0, 1) ? MAX(forest->count - 3, 0) : 0;
    return forest->terms[between(forest, oldest, forest->count - 1)];
}

/* False where the operation is not defined. */
static bool work_out(ExprOp op, int64_t a, int64_t b, int64_t c, int64_t *result) {
    switch (op) {
    case EXPR_ADD: *result = a + b; return true;
    case EXPR_SUBTRACT: *result = a - b; return true;
    case EXPR_DISTANCE: *result = a - b; return a >= b;
    case EXPR_MULTIPLY: *result = a * b; return true;
    case EXPR_DIVIDE: *result = a / b; return a >= 0;
    case EXPR_REMAINDER: *result = a % b; return a >= 0;
    case EXPR_AND: *result = a & b; return true;
    case EXPR_XOR: *result = a ^ b; return a >= 0 && b >= 0;
    case EXPR_MIN: *result = a < b ? a : b; return true;
    case EXPR_MAX: *result = a < b ? b : a; return true;
    case EXPR_SELECT: *result = a < b ? c : a; return true;
    default: *result = a; return true;
    }
}

static void add_operation(Forest *forest) {
    static const ExprOp ops[] = {EXPR_ADD,       EXPR_ADD,      EXPR_ADD,      EXPR_SUBTRACT,
                                 EXPR_DISTANCE,  EXPR_MULTIPLY, EXPR_MULTIPLY, EXPR_DIVIDE,
                                 EXPR_REMAINDER, EXPR_AND,      EXPR_XOR,      EXPR_MIN,
                                 EXPR_MAX,       EXPR_SELECT,   EXPR_CONVERT};
    ExprPool *pool = &forest->pool;
    ExprOp op = ops[between(forest, 0, COUNT_OF(ops) - 1)];
    Term a = earlier(forest), c = earlier(forest), *term = &forest->terms[forest->count];
    Term b = op == EXPR_DIVIDE || op == EXPR_REMAINDER ? constant(forest, 1)
             : op == EXPR_AND                          ? constant(forest, 0)
             : between(forest, 0, 1)                   ? constant(forest, -20)
                                                       : earlier(forest);
    term->expr =
        op == EXPR_SELECT    ? expr_select(pool, expr_less(pool, a.expr, b.expr), c.expr, a.expr)
        : op == EXPR_CONVERT ? expr_convert(pool, between(forest, SCALAR_I32, SCALAR_I64), a.expr)
                             : expr_binary(pool, op, a.expr, b.expr);
    bool ever = false;
    for (int s = 0; s < SAMPLES; s++) {
        term->defined[s] = a.defined[s] && b.defined[s] && (op != EXPR_SELECT || c.defined[s]) &&
                           work_out(op, a.value[s], b.value[s], c.value[s], &term->value[s]) &&
                           term->value[s] > -(1 << 24) && term->value[s] < 1 << 24;
        ever |= term->defined[s];
    }
    forest->count += ever;
}

static int64_t leaf_value(const Expr *leaf, void *context) {
    const Forest *forest = context;
    return forest->terms[leaf->value].value[forest->sample];
}

static int64_t evaluate(Forest *forest, ExprId expr) {
    return expr.index ? expr_evaluate(&forest->pool, expr, leaf_value, forest) : 0;
}

static void check_term(Forest *forest, const Term *term, int seed) {
    Bounds bounds = expr_at(&forest->pool, term->expr)->bounds;
    ExprParts parts = expr_split(&forest->pool, term->expr, VARIES_BY_LANE);
    for (forest->sample = 0; forest->sample < SAMPLES; forest->sample++) {
        if (!term->defined[forest->sample])
            continue;
        int64_t value = term->value[forest->sample];
        const char *fault =
            evaluate(forest, term->expr) != value      ? "the folded expression"
            : value < bounds.min || value > bounds.max ? "its range"
            : (uint64_t)value & ~bounds.ones           ? "its known bits"
            : evaluate(forest, parts.varying) + evaluate(forest, parts.fixed) + parts.constant !=
                        value ||
                    expr_at(&forest->pool, parts.fixed)->varies & VARIES_BY_LANE
                ? "its split"
                : NULL;
        if (fault)
            cr_assert_fail("seed %d, term %td: %s (%s) is wrong for %ld", seed,
                           term - forest->terms, fault,
                           expr_op_name(expr_at(&forest->pool, term->expr)->op), value);
    }
}

Test(expr, folding_keeps_values_and_bounds_hold) {
    static Forest forest;
    for (int seed = 0; seed < SEEDS; seed++) {
        forest.pool = (ExprPool){.arena = &forest.arena};
        forest.random = (Random){(uint64_t)seed};
        for (forest.count = 0; forest.count < LEAVES;)
            add_leaf(&forest);
        while (forest.count < TERMS)
            add_operation(&forest);
        for (int i = 0; i < TERMS; i++)
            check_term(&forest, &forest.terms[i], seed);
        arena_free(&forest.arena);
    }
}

Test(expr, equal_expressions_are_one_and_constants_move_outward) {
    Arena arena = {0};
    ExprPool *pool = &(ExprPool){.arena = &arena};
    ExprId lane = expr_leaf(pool, EXPR_INDEX, SCALAR_I32, 1, VARIES_BY_LANE, bounds_of(0, 63, 1));
    ExprId size = expr_leaf(pool, EXPR_ARGUMENT, SCALAR_I32, 0, 0, bounds_of(8, 4096, 8));
    cr_expect_eq(expr_add(pool, lane, size).index, expr_add(pool, size, lane).index);
    cr_expect_eq(expr_modulo(pool, lane, 64).index, lane.index);
    cr_expect_eq(expr_over(pool, lane, 64).index, expr_int(pool, 0).index);
    cr_expect_eq(expr_alignment(pool, expr_times(pool, size, 6), 1024), 16);
    ExprId address = expr_times(pool, expr_add(pool, expr_plus(pool, lane, 3), size), 16);
    cr_expect_eq(expr_split(pool, address, VARIES_BY_LANE).constant, 48);
    /* The pool grows, and still knows its first expressions. */
    ExprId first = expr_plus(pool, size, 1);
    for (int i = 2; i < 10000; i++)
        expr_plus(pool, size, i);
    cr_expect_eq(expr_plus(pool, size, 1).index, first.index);
    arena_free(&arena);
}

Test(expr, a_divisor_gives_every_quotient) {
    Random random = {1};
    for (int trial = 0; trial < 20000; trial++) {
        int64_t power = INT64_C(1) << trial % 32;
        int64_t by = trial < 96 ? power + trial / 32 - 1 : random_between(&random, 1, power);
        by = MIN(MAX(by, 1), INT32_MAX);
        Divisor divisor = divisor_of((uint32_t)by);
        int64_t top = INT32_MAX / by * by;
        int64_t dividends[] = {
            0, by - 1, by, top, top - 1, INT32_MAX, random_between(&random, 0, INT32_MAX)};
        for (size_t i = 0; i < COUNT_OF(dividends); i++)
            if (expr_compute(EXPR_QUOTIENT, dividends[i], divisor.multiplier, divisor.shift) !=
                dividends[i] / by)
                cr_assert_fail("%ld / %ld", dividends[i], by);
    }
}
