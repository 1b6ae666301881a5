#include "graph/builder.h"

#include "graph/widening.h"
#include "support/integers.h"
#include "support/types.h"

static NodeId append(Builder *builder, OpKind kind, const Operation *operation) {
    NodeId node = graph_add_operation(builder->graph, kind, operation);
    __auto_type open = &builder->open[builder->depth];
    if (open->last.index)
        control_add_edge(&builder->graph->control, EDGE_SEQUENCE, open->last, node);
    else
        control_add_edge(&builder->graph->control, open->kind, open->parent, node);
    open->last = node;
    return node;
}

Builder builder_start(Graph *graph) {
    return (Builder){.graph = graph, .open[0] = {graph->kernel, .kind = EDGE_BODY}};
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
                   .uniform_along = {!from->origin[0].index, !from->origin[1].index},
                   .block = {from->tensor.block[0], from->tensor.block[1]}};
    Operation load = {.result.value = graph_add_value(builder->graph, value), .tile = tile};
    append(builder, OP_LOAD_TILED, &load);
    return load.result.value;
}

void build_store(Builder *builder, TileId tile, ValueId value) {
    append(builder, OP_STORE_TILED, &(Operation){.operands[0].value = value, .tile = tile});
}

/* One lane makes a single element's access, and LDS takes what it got to the others. */
ValueId build_atomic_add(Builder *builder, TileId tile, ValueId value) {
    Operation add = {.operands[0].value = value, .tile = tile};
    Value before = *value_at(builder->graph, value);
    if (before.size[0] * before.size[1] == 1)
        add.result.value = graph_add_value(builder->graph, before);
    append(builder, OP_ATOMIC_ADD, &add);
    if (!add.result.value.index)
        return add.result.value;
    return build_load_lds(builder, build_store_lds(builder, add.result.value));
}

void build_atomic_max(Builder *builder, TileId tile, ValueId value) {
    append(builder, OP_ATOMIC_MAX, &(Operation){.operands[0].value = value, .tile = tile});
}

void build_fence(Builder *builder) {
    append(builder, OP_FENCE, &(Operation){0});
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
    if (number == MAX_FORMULA_VALUES)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a formula can read at most %d values", number);
    formula->operands[number] = value;
    formula->count = MAX(formula->count, number + 1);
    return expr_operand(&graph->exprs, scalar_type_of(value_at(graph, value)->type), number);
}

static void append_formula(Builder *builder, OpKind kind, const Formula *formula,
                           Operation operation) {
    for (int i = 0; i < formula->count; i++)
        operation.operands[i].value = formula->operands[i];
    append(builder, kind, &operation);
}

void build_update(Builder *builder, ValueId value, const Formula *formula, ExprId expr) {
    Graph *graph = builder->graph;
    ScalarType type = scalar_type_of(value_at(graph, value)->type);
    append_formula(builder, OP_ASSIGN, formula,
                   (Operation){.result.value = value,
                               .assign.formula = expr_convert(&graph->exprs, type, expr)});
}

static ValueId add_broadcast(Graph *graph, const char *name, HeddleType type,
                             const Formula *formula) {
    const int *size = value_at(graph, formula->operands[0])->size;
    Value value = {name, type, {size[0], size[1]}, .uniform_along = {true, true}};
    for (int i = 0; i < formula->count; i++)
        value_vary_with(&value, value_at(graph, formula->operands[i]));
    return graph_add_value(graph, value);
}

ValueId build_broadcast(Builder *builder, const char *name, HeddleType type, const Formula *formula,
                        ExprId expr) {
    ValueId value = add_broadcast(builder->graph, name, type, formula);
    build_update(builder, value, formula, expr);
    return value;
}

ValueId build_zeros(Builder *builder, HeddleType type, const int size[2]) {
    Graph *graph = builder->graph;
    ValueId value = graph_add_value(graph, (Value){"sum", type, .size = {size[0], size[1]}});
    build_update(builder, value, &(Formula){0}, expr_zero(&graph->exprs, scalar_type_of(type)));
    return value;
}

ValueId build_position(Builder *builder, const int size[2], int axis) {
    Value value = {axis ? "column" : "row",
                   HEDDLE_I32,
                   {size[0], size[1]},
                   .uniform_along = {axis == 1, axis == 0}};
    Operation position = {.result.value = graph_add_value(builder->graph, value),
                          .place.axis = axis};
    append(builder, OP_POSITION, &position);
    return position.result.value;
}

ValueId build_reduction(Builder *builder, const Formula *formula, Reduce reduce) {
    static const HeddleType types[] = {
        [SCALAR_I32] = HEDDLE_I32, [SCALAR_F32] = HEDDLE_F32, [SCALAR_F64] = HEDDLE_F64};
    Graph *graph = builder->graph;
    ValueId value = add_broadcast(graph, "reduced",
                                  types[expr_at(&graph->exprs, reduce.formula)->type], formula);
    if (value_at(graph, value)->uniform_along[reduce.axis])
        graph_fail(graph, HEDDLE_INVALID, "the formula is the same all along axis %d", reduce.axis);
    value_at(graph, value)->uniform_along[reduce.axis] = scope_has_axis(reduce.scope);
    append_formula(builder, OP_REDUCE, formula,
                   (Operation){.result.value = value, .reduce = reduce});
    return value;
}

ValueId build_block_reduction(Builder *builder, const Formula *formula, Reduce reduce, int length) {
    ValueId value = build_reduction(builder, formula, reduce);
    value_at(builder->graph, value)->uniform_along[reduce.axis] = false;
    value_at(builder->graph, value)->block[reduce.axis] = length;
    return value;
}

ExprId build_read_scalar(Builder *builder, ValueId value) {
    Graph *graph = builder->graph;
    unsigned loop = builder->loop_depth ? VARIES_BY_LOOP << (builder->loop_depth - 1) : 0;
    const char *name = arena_printf(&graph->arena, "scalar%u", graph->operations.count);
    DimId dim = coordinates_scalar(&graph->coordinates, name, loop);
    append(builder, OP_READ_SCALAR, &(Operation){.operands[0].value = value, .scalar.dim = dim});
    return index_of(graph, dim);
}

ValueId build_multiply(Builder *builder, ValueId sum, const ValueId operands[2],
                       const ValueId scales[2]) {
    Graph *graph = builder->graph;
    Operation multiply = {.result.value = sum, .multiply.overwrites = !sum.index};
    for (int side = 0; side < 2; side++) {
        multiply.operands[MULTIPLY_A + side].value = operands[side];
        multiply.operands[MULTIPLY_SCALE_A + side].value = scales[side];
    }
    if (!sum.index)
        multiply.result.value =
            graph_add_value(graph, (Value){"product", multiply_shape(graph, &multiply).result,
                                           .size = {value_at(graph, operands[0])->size[0],
                                                    value_at(graph, operands[1])->size[0]}});
    append(builder, OP_MULTIPLY, &multiply);
    return multiply.result.value;
}

static void open_body(Builder *builder, OpKind kind, const Operation *operation) {
    if (builder->depth == MAX_NESTING)
        graph_fail(builder->graph, HEDDLE_UNSUPPORTED, "loops and ifs nest at most %d deep",
                   MAX_NESTING);
    NodeId node = append(builder, kind, operation);
    builder->depth++;
    builder->open[builder->depth] = (__typeof__(*builder->open)){node, .kind = EDGE_BODY};
}

static ExprId open_loop(Builder *builder, const char *name, ExprId count, bool over_k) {
    Graph *graph = builder->graph;
    ExprPool *pool = &graph->exprs;
    if (builder->loop_depth == MAX_LOOP_DEPTH)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "loops nest at most %d deep", MAX_LOOP_DEPTH);
    bool may_be_empty = expr_at(pool, count)->bounds.min < 1;
    if (may_be_empty)
        build_if(builder, expr_less(pool, expr_int(pool, 0), count));
    /* At least 2, so that the counter stays an expression of its own. */
    int64_t size = MAX(expr_at(pool, count)->bounds.max, 2);
    DimId counter = coordinates_source(&graph->coordinates, name, DIM_LOOP, size,
                                       VARIES_BY_LOOP << builder->loop_depth++);
    open_body(builder, OP_FOR_LOOP,
              &(Operation){.loop = {expr_at_least(pool, count, 1), counter, .over_k = over_k}});
    builder->open[builder->depth].is_guarded = may_be_empty;
    return index_of(graph, counter);
}

ExprId build_loop(Builder *builder, const char *name, ExprId count) {
    return open_loop(builder, name, count, false);
}

ExprId build_k_loop(Builder *builder, ExprId count) {
    return open_loop(builder, "k_step", count, true);
}

void build_end_loop(Builder *builder) {
    builder->loop_depth--;
    builder->depth -= 1 + builder->open[builder->depth].is_guarded;
}

void build_if(Builder *builder, ExprId condition) {
    open_body(builder, OP_CONDITIONAL, &(Operation){.conditional.condition = condition});
}

void build_if_any_lane(Builder *builder, ValueId flag) {
    open_body(builder, OP_CONDITIONAL, &(Operation){.operands[0].value = flag});
}

void build_else(Builder *builder) {
    builder->open[builder->depth].kind = EDGE_ELSE;
    builder->open[builder->depth].last = (NodeId){0};
}

void build_end_if(Builder *builder) {
    builder->depth--;
}

static ValueId load_step(Builder *builder, const Product *product, const Tensor *tensor, int side,
                         ExprId step, int length) {
    Graph *graph = builder->graph;
    ExprId origin[] = {product->origin[side], expr_times(&graph->exprs, step, length)};
    TileId tile = build_tile(builder, tensor, origin, (int[]){product->size[side], length});
    tile_at(graph, tile)->starts_inside = product->starts_inside;
    tile_at(graph, tile)->follows_k =
        operation_at(graph, builder->open[builder->depth].parent)->loop.over_k;
    return build_load(builder, tile);
}

static ValueId load_scales(Builder *builder, const Product *product, const Tensor *tensor, int side,
                           ExprId step) {
    if (!tensor->pointer.index)
        return (ValueId){0};
    int together = tensor->block[1] ? 1 : builder->graph->target->scale_block;
    return load_step(builder, product, tensor, side, step, product->step / together);
}

HeddleType product_sum_type(Graph *graph, const Product *product) {
    HeddleType first = product->operand[0].type, second = product->operand[1].type;
    return graph_matrix_shape(graph, is_widened_to(first, second) ? second : first, second).result;
}

/* Scales first: they are small, and a pipeline wants them no later than their operands. */
void build_product_loads(Builder *builder, const Product *product, ExprId counter,
                         ValueId operands[2], ValueId scales[2]) {
    ExprId step = expr_add(&builder->graph->exprs, product->first_step, counter);
    for (int side = 0; side < 2; side++)
        if (product->operand[side].pointer.index)
            scales[side] = load_scales(builder, product, &product->scale[side], side, step);
    ValueId zeros = load_scales(builder, product, &product->zero, 0, step);
    for (int side = 0; side < 2; side++)
        if (product->operand[side].pointer.index)
            operands[side] =
                load_step(builder, product, &product->operand[side], side, step, product->step);
    HeddleType wide = value_at(builder->graph, operands[1])->type;
    if (is_widened_to(product->operand[0].type, wide)) {
        operands[0] = build_widening(builder, wide, operands[0], scales[0], zeros);
        scales[0] = (ValueId){0};
    }
}

ValueId build_product(Builder *builder, const Product *product) {
    ValueId sum = build_zeros(builder, product_sum_type(builder->graph, product), product->size);
    ValueId operands[2] = {0}, scales[2] = {0};
    build_product_loads(builder, product, build_k_loop(builder, product->step_count), operands,
                        scales);
    build_multiply(builder, sum, operands, scales);
    build_end_loop(builder);
    return sum;
}
