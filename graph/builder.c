#include "graph/builder.h"

#include "support/integers.h"
#include "support/types.h"

static NodeId append(Builder *builder, OpKind kind, const Operation *operation) {
    NodeId node = graph_add_operation(builder->graph, kind, operation);
    NodeId parent = builder->open[builder->depth].parent, last = builder->open[builder->depth].last;
    control_add_edge(&builder->graph->control, last.index ? EDGE_SEQUENCE : EDGE_BODY,
                     last.index ? last : parent, node);
    builder->open[builder->depth].last = node;
    return node;
}

Builder builder_start(Graph *graph) {
    return (Builder){.graph = graph, .open[0].parent = graph->kernel};
}

TileId build_tile(Builder *builder, const Tensor *tensor, const ExprId origin[2],
                  const int size[2]) {
    Tile tile = {.tensor = *tensor, .size = {size[0], size[1]}};
    for (int axis = 0; axis < 2; axis++)
        if (tensor->extent[axis].index)
            tile.origin[axis] =
                coordinates_split(&builder->graph->coordinates, "origin", origin[axis]);
    return graph_add_tile(builder->graph, tile);
}

ValueId build_load(Builder *builder, TileId tile) {
    const Tile *from = tile_at(builder->graph, tile);
    Value value = {from->tensor.name, from->tensor.type, .size = {from->size[0], from->size[1]},
                   .uniform_along = {!from->origin[0].index, !from->origin[1].index}};
    Operation load = {.result.value = graph_add_value(builder->graph, value), .tile = tile};
    append(builder, OP_LOAD_TILED, &load);
    return load.result.value;
}

void build_store(Builder *builder, TileId tile, ValueId value) {
    append(builder, OP_STORE_TILED, &(Operation){.operands[0].value = value, .tile = tile});
}

BufferId build_store_lds(Builder *builder, ValueId value) {
    const Value *from = value_at(builder->graph, value);
    Buffer buffer = {from->name, from->type, .size = {from->size[0], from->size[1]}, .stages = 1};
    Operation store = {.operands[0].value = value,
                       .buffer = graph_add_buffer(builder->graph, buffer)};
    append(builder, OP_STORE_LDS, &store);
    return store.buffer;
}

ValueId build_load_lds(Builder *builder, BufferId buffer) {
    const Buffer *from = buffer_at(builder->graph, buffer);
    Value value = {from->name, from->type, .size = {from->size[0], from->size[1]}};
    Operation load = {.result.value = graph_add_value(builder->graph, value), .buffer = buffer};
    append(builder, OP_LOAD_LDS, &load);
    return load.result.value;
}

ExprId formula_element(Graph *graph, Formula *formula, ValueId value) {
    int number = 0;
    while (number < formula->count && formula->operands[number].index != value.index)
        number++;
    if (number == MAX_OPERANDS - 1)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a formula can read at most %d values", number);
    formula->operands[number] = value;
    formula->count = MAX(formula->count, number + 1);
    return expr_operand(&graph->exprs, scalar_type_of(value_at(graph, value)->type), number);
}

void build_update(Builder *builder, ValueId value, const Formula *formula, ExprId expr) {
    Graph *graph = builder->graph;
    ScalarType type = scalar_type_of(value_at(graph, value)->type);
    Operation assign = {.result.value = value, .expr = expr_convert(&graph->exprs, type, expr)};
    for (int i = 0; i < formula->count; i++)
        assign.operands[i].value = formula->operands[i];
    append(builder, OP_ASSIGN, &assign);
}

ValueId build_broadcast(Builder *builder, const char *name, HeddleType type, const Formula *formula,
                        ExprId expr) {
    const int *size = value_at(builder->graph, formula->operands[0])->size;
    Value value = {name, type, {size[0], size[1]}, .uniform_along = {true, true}};
    for (int i = 0; i < formula->count; i++)
        for (int axis = 0; axis < 2; axis++)
            value.uniform_along[axis] &=
                value_at(builder->graph, formula->operands[i])->uniform_along[axis];
    ValueId id = graph_add_value(builder->graph, value);
    build_update(builder, id, formula, expr);
    return id;
}

ValueId build_zeros(Builder *builder, HeddleType type, const int size[2]) {
    Graph *graph = builder->graph;
    ValueId value = graph_add_value(graph, (Value){"sum", type, .size = {size[0], size[1]}});
    build_update(builder, value, &(Formula){0}, expr_zero(&graph->exprs, scalar_type_of(type)));
    return value;
}

ExprId build_loop(Builder *builder, const char *name, ExprId count) {
    Graph *graph = builder->graph;
    if (builder->depth == MAX_LOOP_DEPTH)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "loops nest at most %d deep", MAX_LOOP_DEPTH);
    /* At least 2, so that the counter stays an expression of its own. */
    int64_t size = MAX(expr_at(&graph->exprs, count)->bounds.max, 2);
    DimId counter = coordinates_source(&graph->coordinates, name, DIM_LOOP, size,
                                       VARIES_BY_LOOP << builder->depth);
    NodeId loop = append(builder, OP_FOR_LOOP, &(Operation){.expr = count, .counter = counter});
    builder->depth++;
    builder->open[builder->depth].parent = loop;
    builder->open[builder->depth].last = (NodeId){0};
    return index_of(graph, counter);
}

void build_end_loop(Builder *builder) {
    builder->depth--;
}

static ValueId load_step(Builder *builder, const Tensor *tensor, ExprId row, int rows, ExprId step,
                         int length) {
    ExprId origin[] = {row, expr_times(&builder->graph->exprs, step, length)};
    return build_load(builder, build_tile(builder, tensor, origin, (int[]){rows, length}));
}

ValueId build_product(Builder *builder, const Product *product) {
    Graph *graph = builder->graph;
    MatrixShape shape =
        graph_matrix_shape(graph, product->operand[0].type, product->operand[1].type);
    Operation multiply = {.result.value = build_zeros(builder, shape.result, product->size)};
    ExprId counter = build_loop(builder, "k_step", product->step_count);
    operation_at(graph, builder->open[builder->depth].parent)->is_k_loop = true;
    ExprId step = expr_add(&graph->exprs, product->first_step, counter);
    /* Scales first: they are small, and a pipeline wants them no later than their operands. */
    for (int side = 0; side < 2; side++)
        if (product->scale[side].pointer.index)
            multiply.operands[MULTIPLY_SCALE_A + side].value =
                load_step(builder, &product->scale[side], product->origin[side],
                          product->size[side], step, product->step / SCALE_BLOCK_LENGTH);
    for (int side = 0; side < 2; side++)
        multiply.operands[MULTIPLY_A + side].value =
            load_step(builder, &product->operand[side], product->origin[side], product->size[side],
                      step, product->step);
    append(builder, OP_MULTIPLY, &multiply);
    build_end_loop(builder);
    return multiply.result.value;
}
