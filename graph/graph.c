#include "graph/graph.h"

#include "support/integers.h"
#include "support/types.h"

void graph_init(Graph *graph) {
    *graph = (Graph){.control.arena = &graph->arena,
                     .exprs.arena = &graph->arena,
                     .coordinates.exprs = &graph->exprs};
}

#define COPY_VEC(arena, vec, length) \
    ((vec).at = arena_copy(arena, (vec).at, length, sizeof *(vec).at), (vec).capacity = (length))

#define COPY_NAMED(arena, vec, name)                                          \
    do {                                                                      \
        COPY_VEC(arena, vec, (vec).count);                                    \
        VEC_EACH (item, vec)                                                  \
            item->name = item->name ? arena_string(arena, item->name) : NULL; \
    } while (0)

void graph_copy(Graph *to, const Graph *from) {
    Graph copy = *from;
    Arena *arena = &to->arena;
    COPY_VEC(arena, copy.operations, copy.operations.count);
    COPY_VEC(arena, copy.exprs.nodes, copy.exprs.nodes.capacity);
    copy.exprs.slots =
        arena_copy(arena, copy.exprs.slots, copy.exprs.slot_count, sizeof *copy.exprs.slots);
    COPY_NAMED(arena, copy.coordinates.dims, name);
    COPY_VEC(arena, copy.coordinates.edges, copy.coordinates.edges.count);
    COPY_NAMED(arena, copy.tiles, tensor.name);
    COPY_NAMED(arena, copy.values, name);
    COPY_VEC(arena, copy.layouts, copy.layouts.count);
    COPY_NAMED(arena, copy.buffers, name);
    COPY_NAMED(arena, copy.arguments, name);
    copy.name = copy.name ? arena_string(arena, copy.name) : NULL;
    copy.last_pass = copy.last_pass ? arena_string(arena, copy.last_pass) : NULL;
    copy.exprs.arena = arena;
    copy.coordinates.exprs = &to->exprs;
    copy.control = to->control;
    copy.arena = to->arena;
    *to = copy;
}

void graph_start_kernel(Graph *graph, const Target *target, const char *name, int waves_0,
                        int waves_1, int waves_k) {
    static const char *const names[] = {"workgroup_x", "workgroup_y", "workgroup_z"};
    Coordinates *coordinates = &graph->coordinates;
    graph->target = target;
    graph->name = arena_string(&graph->arena, name);
    graph->waves[0] = waves_0;
    graph->waves[1] = waves_1;
    graph->waves_k = waves_k;
    graph->cluster = graph->resident = 1;
    static const DimKind kinds[] = {DIM_WORKGROUP_X, DIM_WORKGROUP_Y, DIM_WORKGROUP_Z};
    for (int i = 0; i < 3; i++)
        graph->workgroup[i] =
            coordinates_source(coordinates, names[i], kinds[i], i ? 1 << 16 : 1 << 26, 0);
    graph->wave = coordinates_source(coordinates, "wave", DIM_WAVE, graph_waves(graph), 0);
    graph->lane = coordinates_source(coordinates, "lane", DIM_LANE, target->lanes, VARIES_BY_LANE);
    vec_push(&graph->arena, graph->tiles, (Tile){0});
    vec_push(&graph->arena, graph->values, (Value){0});
    vec_push(&graph->arena, graph->layouts, (Layout){0});
    vec_push(&graph->arena, graph->buffers, (Buffer){0});
    graph->kernel = graph_add_operation(graph, OP_KERNEL, &(Operation){0});
}

NodeId graph_add_operation(Graph *graph, OpKind kind, const Operation *operation) {
    NodeId node = control_add_node(&graph->control, kind, NULL);
    while (graph->operations.count <= node.index)
        vec_push(&graph->arena, graph->operations, *operation);
    return node;
}

static uint16_t next_handle(Graph *graph, uint32_t count, uint32_t limit, const char *what) {
    if (count > limit)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a kernel can have at most %u %s", limit, what);
    return (uint16_t)count;
}

TileId graph_add_tile(Graph *graph, Tile tile) {
    TileId id = {next_handle(graph, graph->tiles.count, UINT16_MAX, "tiles")};
    vec_push(&graph->arena, graph->tiles, tile);
    return id;
}

ValueId graph_add_value(Graph *graph, Value value) {
    ValueId id = {next_handle(graph, graph->values.count, UINT16_MAX - 1, "values")};
    vec_push(&graph->arena, graph->values, value);
    return id;
}

LayoutId graph_add_layout(Graph *graph, Layout layout) {
    LayoutId id = {next_handle(graph, graph->layouts.count, UINT16_MAX, "layouts")};
    vec_push(&graph->arena, graph->layouts, layout);
    return id;
}

BufferId graph_add_buffer(Graph *graph, Buffer buffer) {
    BufferId id = {next_handle(graph, graph->buffers.count, MAX_BUFFERS, "LDS buffers")};
    vec_push(&graph->arena, graph->buffers, buffer);
    return id;
}

ExprId graph_add_argument(Graph *graph, const char *name, size_t offset, ScalarType type,
                          Bounds bounds) {
    ExprId expr = expr_leaf(&graph->exprs, EXPR_ARGUMENT, type, (int64_t)offset, 0, bounds);
    vec_push(&graph->arena, graph->arguments, (Argument){name, expr});
    graph->argument_bytes =
        MAX(graph->argument_bytes, (uint32_t)offset + 4U * (uint32_t)scalar_dwords(type));
    return expr;
}

const char *graph_pointer_name(const Graph *graph, ExprId pointer) {
    VEC_EACH (argument, graph->arguments)
        if (argument->expr.index == pointer.index)
            return argument->name;
    const Expr *sum = expr_at(&graph->exprs, pointer);
    if (sum->op != EXPR_ADD)
        return NULL;
    const char *name = graph_pointer_name(graph, sum->operand[0]);
    return name ? name : graph_pointer_name(graph, sum->operand[1]);
}

void value_vary_with(Value *value, const Value *other) {
    for (int axis = 0; axis < 2; axis++) {
        if (other->uniform_along[axis])
            continue;
        bool is_first = value->uniform_along[axis];
        value->block[axis] =
            is_first ? other->block[axis] : MIN(value->block[axis], other->block[axis]);
        value->uniform_along[axis] = false;
    }
}

int value_share(const Graph *graph, ValueId value, int axis) {
    const Layout *layout = layout_of(graph, value);
    int block = value_at(graph, value)->block[axis];
    if (!layout->count[axis])
        return 1; /* it has no layout */
    if (value_at(graph, value)->uniform_along[axis])
        return layout->count[axis];
    if (block <= 1)
        return 1;
    Spread spread = layout->spread[axis];
    int span = layout->count[axis] / spread.held * spread.period;
    return MAX((int)gcd(span, block) / spread.period, 1) * spread.held;
}

int value_elements(const Graph *graph, ValueId value) {
    const int *count = layout_of(graph, value)->count;
    return count[0] / value_share(graph, value, 0) * (count[1] / value_share(graph, value, 1));
}

int value_run(const Graph *graph, ValueId value) {
    const Layout *layout = layout_of(graph, value);
    return value_share(graph, value, layout->run_axis) > 1 ? 1 : layout->run;
}

int value_fragment(const Graph *graph, ValueId value) {
    const Layout *layout = layout_of(graph, value);
    return value_share(graph, value, layout->run_axis) > 1 ? 1 : layout->fragment;
}

int value_element_bits(const Graph *graph, ValueId value) {
    int bits = type_bits(value_at(graph, value)->type);
    int run = value_run(graph, value);
    /* Four nibbles lie together too, in half of their register. */
    return run * bits % 32 == 0 ? bits : bits == 4 && run == 4 ? 8 : 32;
}

FragmentIndex index_fragments(Graph *graph) {
    FragmentIndex index = {
        .values = arena_alloc(&graph->arena, graph->values.count, sizeof *index.values)};
    EACH_VALUE (value, graph) {
        /* Staging leaves values that nothing names. */
        if (!value_at(graph, value)->layout.index)
            continue;
        index.values[value.index].first = index.count;
        index.values[value.index].elements = value_fragment(graph, value);
        index.count += (uint32_t)(value_elements(graph, value) / value_fragment(graph, value));
    }
    return index;
}

ScalarType scalar_type_of(HeddleType type) {
    if (type_is_integer(type))
        return SCALAR_I32;
    return type == HEDDLE_F64 ? SCALAR_F64 : SCALAR_F32;
}

MatrixShape graph_matrix_shape(Graph *graph, HeddleType a, HeddleType b) {
    MatrixShape shape;
    if (graph->rounds_to_tf32 && a == HEDDLE_F32 && b == a)
        a = b = HEDDLE_XF32;
    if (!graph->target->matrix_shape(a, b, graph->matrix_rows, &shape))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%s has no %dx%d matrix instruction for %s by %s",
                   graph->target->name, graph->matrix_rows, graph->matrix_rows, type_name(a),
                   type_name(b));
    return shape;
}

HeddleType multiply_type(const Graph *graph, const Operation *multiply, int side) {
    BufferId buffer = multiply->multiply.buffers[side];
    return buffer.index ? buffer_at(graph, buffer)->type
                        : value_at(graph, multiply->operands[side].value)->type;
}

const int *multiply_size(const Graph *graph, const Operation *multiply, int side) {
    BufferId buffer = multiply->multiply.buffers[side];
    return buffer.index ? buffer_at(graph, buffer)->size
                        : value_at(graph, multiply->operands[side].value)->size;
}

MatrixShape multiply_shape(Graph *graph, const Operation *multiply) {
    return graph_matrix_shape(graph, multiply_type(graph, multiply, 0),
                              multiply_type(graph, multiply, 1));
}

unsigned operation_varies(const Graph *graph, NodeId node) {
    PayloadExprs exprs = operation_exprs(kind_of(graph, node), operation_at(graph, node));
    unsigned varies = 0;
    for (int i = 0; i < exprs.count; i++)
        varies |= expr_at(&graph->exprs, *exprs.at[i])->varies;
    return varies;
}
