/* The constructors of expressions trust their callers, so each use of one is checked first. */
#include "graph/text/expr_text.h"

#include "graph/text/fields.h"
#include "support/integers.h"
#include "support/parse.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NESTED = 600, MAX_DEPTH = 1024, MAX_STEPS = 2048, MAX_TREE = 1 << 14 };

#define NAME_CHARACTERS "0123456789._#abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct {
    ExprReader *reader;
    const YamlNode *node;
    const char *next;
} Parser;

#define refuse(parser, ...) yaml_fail((parser)->reader->yaml, (parser)->node, __VA_ARGS__)

/* The operands' types that the back ends have instructions for, as letters by ScalarType. */
static const char TYPE_LETTERS[] = "bilfd";
static const char *const signatures[EXPR_OP_COUNT] = {
    [EXPR_ADD] = "ii il li ll ff dd",
    [EXPR_MULTIPLY] = "ii il li ll ff dd",
    [EXPR_SUBTRACT] = "ii li ff dd",
    [EXPR_DISTANCE] = "ii",
    [EXPR_DIVIDE] = "ii",
    [EXPR_REMAINDER] = "ii",
    [EXPR_SHIFT_RIGHT] = "ii",
    [EXPR_AND] = "ii bb",
    [EXPR_XOR] = "ii",
    [EXPR_LESS] = "ii ff dd",
    [EXPR_QUOTIENT] = "iii",
    [EXPR_LOAD] = "lii",
    [EXPR_FROM_LANE] = "ii",
    [EXPR_COUNT_LANES] = "b",
    [EXPR_SCAN_ADD] = "ii",
    [EXPR_SCAN_MAX] = "ii",
    [EXPR_MIN] = "ii ff dd",
    [EXPR_MAX] = "ii ff dd",
    [EXPR_SELECT] = "bii bff bdd",
    [EXPR_CONVERT] = "ii il if id li ll fi ff fd di df dd bi", /* from, to */
    [EXPR_FMA] = "fff ddd",
    [EXPR_ABS] = "f d",
    [EXPR_RECIPROCAL] = "f d",
    [EXPR_SQRT] = "f",
    [EXPR_EXP2] = "f",
    [EXPR_LOG2] = "f",
    [EXPR_LDEXP] = "di",
};

size_t name_length(const char *text) {
    return isalpha((unsigned char)*text) || *text == '_' ? strspn(text, NAME_CHARACTERS) : 0;
}

static char peek(Parser *parser) {
    parser->next += strspn(parser->next, " \t\n");
    return *parser->next;
}

static bool take(Parser *parser, const char *token) {
    bool found = peek(parser) && strncmp(parser->next, token, strlen(token)) == 0;
    parser->next += found ? strlen(token) : 0;
    return found;
}

static _Noreturn void expected(const Parser *parser, const char *what) {
    if (!*parser->next)
        refuse(parser, "'%.80s' ends where %s should follow; in {} or [], a comma needs quotes",
               parser->node->text, what);
    refuse(parser, "expected %s at '%.40s'", what, parser->next);
}

static char *take_word(Parser *parser, size_t length) {
    char *word = arena_new(parser->reader->yaml->arena, char, length + 1);
    memcpy(word, parser->next, length);
    parser->next += length;
    return word;
}

static bool is_type_name(const char *name, ScalarType *type) {
    for (unsigned i = 0; scalar_type_name(i); i++)
        if (strcmp(name, scalar_type_name(i)) == 0) {
            *type = i;
            return true;
        }
    return false;
}

/* Passes walk an integer expression as a tree, and others by recursion; and through indices. */
static ExprId checked(const Parser *parser, ExprId id) {
    ExprReader *reader = parser->reader;
    const Graph *graph = reader->graph;
    while (reader->sizes.count < graph->exprs.nodes.count) {
        const Expr *node = &graph->exprs.nodes.at[reader->sizes.count];
        bool is_integer = node->type == SCALAR_I32 || node->type == SCALAR_I64;
        ExprSize size = {0};
        if (node->op == EXPR_INDEX)
            size = reader->sizes.at[graph->coordinates.dims.at[node->value].definition.index];
        size.as_tree = 0;
        for (int i = 0; i < expr_operand_count(node->op); i++) {
            ExprSize part = reader->sizes.at[node->operand[i].index];
            size.steps = is_integer ? size.steps + part.steps : MAX(size.steps, part.steps);
            size.depth = MAX(size.depth, part.depth);
            size.as_tree += part.as_tree;
        }
        size.steps = expr_is_opaque(node) ? 0 : size.steps;
        if (is_integer && (node->bounds.min > node->bounds.max || node->bounds.max == INT64_MIN))
            refuse(parser, "'%.80s' overflows, or is negative where it must not be",
                   parser->node->text);
        vec_push(reader->yaml->arena, reader->sizes,
                 {size.depth + 1, MIN(size.steps, MAX_TREE) + 1, MIN(size.as_tree, MAX_TREE) + 1});
    }
    /* Lowering multiplies what a program may have. */
    uint32_t most = graph->last_pass ? MAX_TREE : MAX_STEPS;
    if (reader->sizes.at[id.index].steps > most || reader->sizes.at[id.index].depth > MAX_DEPTH)
        refuse(parser, "an expression can have %u steps, %d deep; assign a part of it to a value",
               most, MAX_DEPTH);
    return id;
}

void expr_check_definition(const ExprReader *reader, const YamlNode *node, ExprId id) {
    const Expr *index = expr_at(&reader->graph->exprs, id);
    if (index->type != SCALAR_I32 && index->type != SCALAR_I64)
        yaml_fail(reader->yaml, node, "a coordinate is an integer");
    if (index->varies & VARIES_BY_OPERAND || reader->sizes.at[id.index].as_tree > MAX_TREE)
        yaml_fail(reader->yaml, node, "a coordinate has no $ operand, and at most %d steps",
                  MAX_TREE);
}

static void check_types(const Parser *parser, ExprOp op, const ExprId *operands, ScalarType to) {
    const Graph *graph = parser->reader->graph;
    Text names = {.arena = parser->reader->yaml->arena};
    char letters[4] = {[1] = op == EXPR_CONVERT ? TYPE_LETTERS[to] : 0};
    for (int i = 0; i < expr_operand_count(op); i++)
        letters[i] = TYPE_LETTERS[expr_at(&graph->exprs, operands[i])->type];
    /* Only the passes for sm_90a may count a condition. */
    if (strstr(signatures[op], letters) && (strcmp(letters, "bi") != 0 || graph->last_pass))
        return;
    for (int i = 0; i < expr_operand_count(op); i++)
        text_printf(&names, "%s%s", i ? ", " : "",
                    scalar_type_name(expr_at(&graph->exprs, operands[i])->type));
    refuse(parser, "'%s' does not take %s, in '%.80s'",
           op == EXPR_CONVERT ? scalar_type_name(to) : expr_op_name(op), text_string(&names),
           parser->node->text);
}

static void check_constant(const Parser *parser, ExprOp op, const ExprId *operands) {
    const ExprPool *pool = &parser->reader->graph->exprs;
    bool divides = op == EXPR_DIVIDE || op == EXPR_REMAINDER;
    int64_t value, least = divides, most = divides ? INT32_MAX : 31;
    bool is_known = expr_is_constant(pool, operands[1], &value);
    if (op == EXPR_DIVIDE && !is_known) {
        if (expr_at(pool, operands[1])->bounds.min < 1)
            refuse(parser, "'/' needs a constant on its right, or a number known to be at least 1");
    } else if ((divides || op == EXPR_SHIFT_RIGHT) &&
               (!is_known || value < least || value > most)) {
        refuse(parser, "'%s' needs a constant from %d to %d on its right", expr_op_name(op),
               (int)least, (int)most);
    }
    int lanes = parser->reader->graph->target->lanes;
    if (expr_op_scans(op) && (!is_known || !is_power_of_two(value) || value > lanes))
        refuse(parser, "'%s' needs a constant power of two, up to %d, for its lanes",
               expr_op_name(op), lanes);
    if (op == EXPR_SUBTRACT && expr_at(pool, operands[0])->type == SCALAR_I64 && !is_known)
        refuse(parser, "only a constant can be subtracted from an i64");
    for (int i = 0; op == EXPR_AND && i < 2; i++)
        if (expr_is_constant(pool, operands[i], &value) && value < 0)
            refuse(parser, "a mask cannot be negative");
}

static ExprId apply(const Parser *parser, ExprOp op, const ExprId operands[3], ScalarType to) {
    ExprPool *pool = &parser->reader->graph->exprs;
    check_types(parser, op, operands, to);
    check_constant(parser, op, operands);
    ExprId id = op == EXPR_CONVERT ? expr_convert(pool, to, operands[0])
                                   : expr_apply(pool, op, operands[0], operands[1], operands[2]);
    const Expr *node = expr_at(pool, id);
    if ((op == EXPR_LOAD || expr_op_crosses_lanes(op) || node->type == SCALAR_I64) &&
        node->varies & VARIES_BY_OPERAND)
        refuse(parser, "a look at other lanes, a load or an i64 cannot depend on a $ operand");
    return checked(parser, id);
}

/* A number, or $ and an operand's number; either with a type after an underscore. */
static ExprId parse_literal(Parser *parser) {
    ExprPool *pool = &parser->reader->graph->exprs;
    const char *start = parser->next, *end = start + 1 + strspn(start + 1, NAME_CHARACTERS);
    if (end[-1] == 'e' && (*end == '-' || *end == '+'))
        end += 1 + strspn(end + 1, NAME_CHARACTERS);
    char *word = take_word(parser, (size_t)(end - start)), *suffix = strchr(word, '_');
    if (suffix)
        *suffix++ = '\0';
    bool is_operand = *word == '$', is_whole = !word[1 + strspn(word + 1, "0123456789")];
    ScalarType type = is_operand || !is_whole ? SCALAR_F32 : SCALAR_I32;
    int64_t integer = 0;
    double number = 0;
    bool is_valid = !suffix || is_type_name(suffix, &type);
    if (is_operand)
        is_valid &= parse_integer(word + 1, &integer) && integer < MAX_OPERANDS &&
                    type != SCALAR_BOOL && type != SCALAR_I64;
    else if (scalar_is_float(type))
        is_valid &= parse_number(word, &number);
    else
        is_valid &= parse_integer(word, &integer) &&
                    (!suffix ||
                     (integer >= bounds_unknown(type).min && integer <= bounds_unknown(type).max));
    if (!is_valid)
        refuse(parser, "'%.*s' is no %s", (int)MIN(end - start, 40), start,
               is_operand ? "operand" : "number");
    if (is_operand)
        return expr_operand(pool, type, (int)integer);
    if (scalar_is_float(type))
        return expr_float(pool, type, number);
    return suffix ? expr_constant(pool, type, integer) : expr_int(pool, integer);
}

static ExprId parse_infix(Parser *parser, int least_precedence);

static ExprId parse_call(Parser *parser, const char *name) {
    ScalarType to = SCALAR_BOOL;
    ExprOp op = is_type_name(name, &to) ? EXPR_CONVERT : EXPR_OP_COUNT;
    for (ExprOp known = 0; known < EXPR_OP_COUNT; known++)
        if (signatures[known] && known != EXPR_CONVERT && strcmp(name, expr_op_name(known)) == 0)
            op = known;
    if (op == EXPR_OP_COUNT)
        refuse(parser, "there is no function '%.40s'", name);
    ExprId operands[3] = {0};
    for (int i = 0, count = expr_operand_count(op); i < count; i++) {
        operands[i] = parse_infix(parser, 1);
        if (!take(parser, i + 1 < count ? "," : ")"))
            expected(parser, i + 1 < count ? "','" : "')'");
    }
    return apply(parser, op, operands, to);
}

static ExprId parse_primary(Parser *parser) {
    if (take(parser, "(")) {
        ExprId inside = parse_infix(parser, 1);
        if (!take(parser, ")"))
            expected(parser, "')'");
        return inside;
    }
    if (*parser->next && strchr("0123456789+-$", *parser->next))
        return checked(parser, parse_literal(parser));
    if (!name_length(parser->next))
        expected(parser, "a name or a number");
    const char *name = take_word(parser, name_length(parser->next));
    return take(parser, "(")
               ? parse_call(parser, name)
               : checked(parser, parser->reader->look_up(parser->reader, parser->node, name));
}

static ExprId parse_infix(Parser *parser, int least_precedence) {
    if (++parser->reader->nesting > MAX_NESTED)
        refuse(parser, "an expression can nest %d deep, and cannot contain itself", MAX_NESTED);
    ExprId left = parse_primary(parser);
    for (ExprOp op = 0; op < EXPR_OP_COUNT; op++)
        if (expr_precedence(op) >= least_precedence && take(parser, expr_op_name(op))) {
            ExprId operands[3] = {left, parse_infix(parser, expr_precedence(op) + 1)};
            left = apply(parser, op, operands, SCALAR_BOOL);
            op = 0;
        }
    parser->reader->nesting--;
    return left;
}

ExprId expr_read(ExprReader *reader, const YamlNode *node) {
    Parser parser = {reader, node, yaml_text(reader->yaml, node, "an expression", "")};
    ExprId id = parse_infix(&parser, 1);
    if (peek(&parser))
        expected(&parser, "an operator");
    return id;
}
