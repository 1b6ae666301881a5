#include "graph/coordinates.h"

#include "support/integers.h"

#include <string.h>

static DimId add_dim(Coordinates *graph, Dim dim, ScalarType type, unsigned varies, Bounds bounds) {
    if (graph->dims.count == 0)
        vec_push(graph->exprs->arena, graph->dims, (Dim){0});
    DimId id = {graph->dims.count};
    dim.index = bounds.min == bounds.max
                    ? expr_constant(graph->exprs, type, bounds.min)
                    : expr_leaf(graph->exprs, EXPR_INDEX, type, id.index, varies, bounds);
    vec_push(graph->exprs->arena, graph->dims, dim);
    return id;
}

DimId coordinates_source(Coordinates *graph, const char *name, DimKind kind, int64_t size,
                         unsigned varies) {
    return add_dim(graph, (Dim){.name = name, .kind = kind, .size = size}, SCALAR_I32, varies,
                   bounds_of(0, size - 1, 1));
}

DimId coordinates_scalar(Coordinates *graph, const char *name, unsigned varies) {
    return add_dim(graph, (Dim){.name = name, .kind = DIM_SCALAR}, SCALAR_I32,
                   varies | VARIES_BY_MEMORY, bounds_unknown(SCALAR_I32));
}

static DimId derive(Coordinates *graph, const char *name, int64_t size, ExprId definition) {
    Expr known = *expr_at(graph->exprs, definition);
    return add_dim(graph, (Dim){.name = name, .size = size, .definition = definition}, known.type,
                   known.varies, known.bounds);
}

static DimId add_edge(Coordinates *graph, CoordinateEdgeKind kind, const DimId *inputs,
                      DimId output) {
    CoordinateEdge edge = {.kind = kind, .outputs = {output}};
    memcpy(edge.inputs, inputs, sizeof edge.inputs);
    vec_push(graph->exprs->arena, graph->edges, edge);
    return output;
}

static int64_t size_from_bounds(const Coordinates *graph, ExprId definition) {
    int64_t max = expr_at(graph->exprs, definition)->bounds.max;
    return max < INT32_MAX ? max + 1 : 0;
}

DimId coordinates_tile(Coordinates *graph, const char *name, const DimId *digits) {
    ExprId index = dim_index(graph, digits[0]);
    int64_t size = dim_at(graph, digits[0])->size;
    for (const DimId *digit = digits + 1; digit->index; digit++) {
        int64_t radix = dim_at(graph, *digit)->size;
        index = expr_add(graph->exprs, expr_times(graph->exprs, index, radix),
                         dim_index(graph, *digit));
        size *= radix;
    }
    return add_edge(graph, COORDINATE_TILE, digits, derive(graph, name, size, index));
}

void coordinates_flatten(Coordinates *graph, DimId whole, const int64_t *sizes, DimId *digits) {
    CoordinateEdge edge = {.kind = COORDINATE_FLATTEN, .inputs = {whole}};
    Dim source = *dim_at(graph, whole);
    int count = 0;
    while (sizes[count])
        count++;
    int64_t below = 1;
    for (int i = count; i >= 0; i--) {
        ExprId digit = expr_over(graph->exprs, source.index, below);
        int64_t size = i ? sizes[i - 1] : ceil_div(source.size, below);
        if (i)
            digit = expr_modulo(graph->exprs, digit, size);
        edge.outputs[i] = digits[i] = derive(graph, source.name, size, digit);
        below *= size;
    }
    vec_push(graph->exprs->arena, graph->edges, edge);
}

DimId coordinates_join(Coordinates *graph, const char *name, const DimId *parts,
                       const ExprId *strides) {
    ExprId sum = expr_int(graph->exprs, 0);
    for (int i = 0; parts[i].index; i++)
        sum = expr_add(graph->exprs, sum,
                       expr_multiply(graph->exprs, dim_index(graph, parts[i]), strides[i]));
    return add_edge(graph, COORDINATE_JOIN, parts,
                    derive(graph, name, size_from_bounds(graph, sum), sum));
}

DimId coordinates_join_constant(Coordinates *graph, const char *name, const DimId *parts,
                                const int64_t *strides) {
    ExprId exprs[MAX_EDGE_DIMS] = {0};
    for (int i = 0; parts[i].index; i++)
        exprs[i] = expr_int(graph->exprs, strides[i]);
    return coordinates_join(graph, name, parts, exprs);
}

/* Lists the dimensions that an expression mentions, as far as an edge has room for them. */
static void list_dims(const Coordinates *graph, ExprId expr, DimId *dims) {
    const Expr *node = expr_at(graph->exprs, expr);
    for (int i = 0; i < expr_operand_count(node->op); i++)
        list_dims(graph, node->operand[i], dims);
    for (int i = 0; node->op == EXPR_INDEX && i < MAX_EDGE_DIMS; i++)
        if (!dims[i].index || dims[i].index == node->value) {
            dims[i].index = (uint32_t)node->value;
            return;
        }
}

DimId coordinates_split(Coordinates *graph, const char *name, ExprId definition) {
    DimId inputs[MAX_EDGE_DIMS] = {0};
    list_dims(graph, definition, inputs);
    bool same = expr_at(graph->exprs, definition)->op == EXPR_INDEX;
    return add_edge(graph, same ? COORDINATE_PASS_THROUGH : COORDINATE_SPLIT, inputs,
                    derive(graph, name, size_from_bounds(graph, definition), definition));
}

DimId coordinates_swizzle(Coordinates *graph, DimId column, DimId row, uint32_t group) {
    Dim plain = *dim_at(graph, column);
    unsigned varies = expr_at(graph->exprs, plain.index)->varies |
                      expr_at(graph->exprs, dim_index(graph, row))->varies;
    Dim dim = {.name = "swizzled", .size = plain.size, .definition = plain.index};
    DimId output = add_dim(graph, dim, SCALAR_I32, varies, bounds_of(0, plain.size - 1, 1));
    add_edge(graph, COORDINATE_SWIZZLE, DIMS(column, row), output);
    graph->edges.at[graph->edges.count - 1].swizzle_group = group;
    return output;
}

/* Row bits that move by the same distance take one shift and one mask together. */
static ExprId apply_pattern(ExprPool *pool, const SwizzlePattern *pattern, ExprId row) {
    ExprId flips = expr_int(pool, 0);
    for (int distance = 1 - SWIZZLE_BITS; distance < SWIZZLE_BITS; distance++) {
        int mask = 0;
        for (int bit = MAX(distance, 0); bit < SWIZZLE_BITS; bit++)
            mask |= pattern->flips[bit] & 1 << (bit - distance);
        if (!mask)
            continue;
        int down = MAX(distance, 0), up = MAX(-distance, 0);
        ExprId bits = expr_binary(pool, EXPR_AND, expr_over(pool, row, 1 << down),
                                  expr_int(pool, mask >> up));
        flips = expr_binary(pool, EXPR_XOR, flips, expr_times(pool, bits, 1 << up));
    }
    return flips;
}

void coordinates_set_swizzle(Coordinates *graph, uint32_t group, const SwizzlePattern *pattern) {
    VEC_EACH (edge, graph->edges)
        if (edge->kind == COORDINATE_SWIZZLE && edge->swizzle_group == group)
            graph->dims.at[edge->outputs[0].index].definition = expr_binary(
                graph->exprs, EXPR_XOR, dim_index(graph, edge->inputs[0]),
                apply_pattern(graph->exprs, pattern, dim_index(graph, edge->inputs[1])));
}

void walk_bind(Walk *walk, ExprId element, ExprId counter, ExprId iteration) {
    walk->binding++;
    if (element.index != walk->element.index)
        walk->element_binding = walk->binding;
    if (counter.index != walk->counter.index || iteration.index != walk->iteration.index)
        walk->loop_binding = walk->binding;
    walk->element = element;
    walk->counter = counter;
    walk->iteration = iteration;
}

static ExprId resolve_index(Walk *walk, ExprId expr) {
    const Dim *dim = &walk->graph->dims.at[expr_at(walk->graph->exprs, expr)->value];
    if (dim->kind == DIM_DERIVED)
        return walk_resolve(walk, dim->definition);
    if (dim->kind == DIM_ELEMENT && walk->element.index)
        return walk->element;
    return expr.index == walk->counter.index && walk->iteration.index ? walk->iteration : expr;
}

/* Unrolled operations differ in little, so most parts are built from what they were last time. */
static ExprId resolve_anew(Walk *walk, ExprId expr, uint32_t binding) {
    ExprPool *pool = walk->graph->exprs;
    ExprOp op = expr_at(pool, expr)->op;
    struct WalkResult result = walk->results.at[expr.index];
    bool differs = !result.expr.index;
    for (int i = 0; i < expr_operand_count(op); i++) {
        ExprId operand = walk_resolve(walk, expr_at(pool, expr)->operand[i]);
        differs |= operand.index != result.operands[i].index;
        result.operands[i] = operand;
    }
    if (op == EXPR_INDEX)
        result.expr = resolve_index(walk, expr);
    else if (differs)
        result.expr = expr_rebuild(pool, expr, result.operands);
    result.binding = binding;
    walk->results.at[expr.index] = result;
    return result.expr;
}

ExprId walk_resolve(Walk *walk, ExprId expr) {
    ExprPool *pool = walk->graph->exprs;
    const Expr *node = expr_at(pool, expr);
    if (node->op != EXPR_INDEX && !expr_operand_count(node->op))
        return expr;
    while (walk->results.count <= expr.index)
        vec_push(pool->arena, walk->results, (struct WalkResult){0});
    /* A result lasts until something that it varies by is bound otherwise. */
    uint32_t binding = MAX(node->varies & VARIES_BY_ELEMENT ? walk->element_binding : 0,
                           node->varies & VARIES_BY_ANY_LOOP ? walk->loop_binding : 0);
    const struct WalkResult *known = &walk->results.at[expr.index];
    return known->expr.index && known->binding == binding ? known->expr
                                                          : resolve_anew(walk, expr, binding);
}
