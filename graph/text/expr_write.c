#include "graph/text/expr_text.h"

#include "graph/text/fields.h"
#include "support/parse.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Text *text;
    const ExprPool *pool;
    ExprNamer *namer;
    void *context;
} Writer;

enum { SUM = 5, PRODUCT = 6 };

int expr_precedence(ExprOp op) {
    static const int precedences[EXPR_OP_COUNT] = {[EXPR_XOR] = 1,
                                                   [EXPR_AND] = 2,
                                                   [EXPR_LESS] = 3,
                                                   [EXPR_SHIFT_RIGHT] = 4,
                                                   [EXPR_ADD] = SUM,
                                                   [EXPR_SUBTRACT] = SUM,
                                                   [EXPR_MULTIPLY] = PRODUCT,
                                                   [EXPR_DIVIDE] = PRODUCT,
                                                   [EXPR_REMAINDER] = PRODUCT};
    return precedences[op];
}

/* In the fewest digits that read back the same. A sign tells inf and nan from names. */
static void add_float(Text *text, double value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    char digits[32];
    double read = NAN;
    for (int count = 6; count <= 17 && read != value; count++) {
        (void)snprintf(digits, sizeof digits, isfinite(value) ? "%.*g" : "%+.*g", count, value);
        parse_number(digits, &read);
    }
    uselocale(callers);
    freelocale(plain);
    text_printf(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

static void add_literal(Text *text, const Expr *leaf, bool is_widened) {
    bool is_operand = leaf->op == EXPR_OPERAND, is_float = scalar_is_float(leaf->type);
    text_add(text, is_operand ? "$" : "");
    if (is_float && !is_operand)
        add_float(text, expr_float_value(leaf));
    else
        text_add_integer(text, leaf->value);
    if (leaf->type != (is_operand || is_float ? SCALAR_F32 : SCALAR_I32) && !is_widened)
        text_printf(text, "_%s", scalar_type_name(leaf->type));
}

/* An infix operation gets brackets unless its precedence is at least `bare_from`. */
static void add_part(const Writer *writer, ExprId id, int depth, int bare_from) {
    Text *text = writer->text;
    const Expr *node = expr_at(writer->pool, id);
    const char *name = writer->namer(writer->context, id, depth);
    int count = expr_operand_count(node->op), precedence = expr_precedence(node->op);
    if (name) {
        text_add(text, name);
    } else if (!count) {
        add_literal(text, node, false);
    } else if (!precedence) {
        text_add(text,
                 node->op == EXPR_CONVERT ? scalar_type_name(node->type) : expr_op_name(node->op));
        for (int i = 0; i < count; i++) {
            text_add(text, i ? ", " : "(");
            add_part(writer, node->operand[i], depth + 1, 0);
        }
        text_add(text, ")");
    } else {
        /* Few readers know the precedences below a sum's. */
        int tighter = node->op == EXPR_LESS ? SUM : precedence == SUM ? PRODUCT : PRODUCT + 1;
        Expr right = *expr_at(writer->pool, node->operand[1]);
        bool is_integer = right.op == EXPR_CONSTANT && !scalar_is_float(right.type);
        bool subtracts =
            is_integer && node->op == EXPR_ADD && right.value < 0 && right.value > INT32_MIN;
        text_add(text, precedence < bare_from ? "(" : "");
        add_part(writer, node->operand[0], depth + 1, precedence >= SUM ? precedence : tighter);
        text_printf(text, " %s ", subtracts ? "-" : expr_op_name(node->op));
        right.value = subtracts ? -right.value : right.value;
        if (is_integer)
            add_literal(text, &right, right.type == SCALAR_I64);
        else
            add_part(writer, node->operand[1], depth + 1, tighter);
        text_add(text, precedence < bare_from ? ")" : "");
    }
}

void expr_write(Text *text, const ExprPool *pool, ExprId id, ExprNamer *namer, void *context) {
    add_part(&(Writer){text, pool, namer, context}, id, 0, 0);
}
