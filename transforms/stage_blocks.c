/* Scales and zero points that stand for blocks go through LDS, with their K step.
 *
 * No matrix instruction applies such scales. So a Multiply that has them becomes one for each block
 * of k, whose sum an Assign scales and adds. */
#include "support/types.h"
#include "transforms/passes.h"
#include "transforms/storage.h"

BlockTile block_geometry(const Graph *graph, const Tile *tile) {
    const Tensor *tensor = &tile->tensor;
    int bytes = type_bits(tensor->type) / 8;
    bool is_long = tensor->has_long_words && tensor->in_words && bytes < WORD_BYTES &&
                   graph->target->copies_any_span;
    int word = is_long ? graph->target->access_bytes : WORD_BYTES;
    int64_t alignment = MIN(expr_alignment(&graph->exprs, tensor->ld_bytes, word),
                            expr_alignment(&graph->exprs, tensor->pointer, word));
    return block_tile(tile->size, tensor->block, bytes, word,
                      tensor->in_words ? MAX((int)alignment, bytes) : 0);
}

ExprId first_block_column(Graph *graph, const Tile *tile) {
    return expr_over(&graph->exprs, index_of(graph, tile->origin[1]), tile->tensor.block[1]);
}

ExprId block_row_skew(Graph *graph, BufferId id, ExprId row) {
    ExprPool *pool = &graph->exprs;
    const Buffer *buffer = buffer_at(graph, id);
    if (!buffer->skew.index)
        return expr_int(pool, 0);
    ExprId of_row =
        expr_multiply(pool, expr_modulo(pool, row, buffer->word_bytes), buffer->row_skew);
    return expr_modulo(pool, expr_add(pool, of_row, buffer->skew), buffer->word_bytes);
}

ExprId block_lds_offset(Graph *graph, BufferId id, ExprId row, ExprId column) {
    ExprPool *pool = &graph->exprs;
    const Buffer *buffer = buffer_at(graph, id);
    int strides[2];
    strides[buffer->inner] = type_bits(buffer->type) / 8;
    strides[!buffer->inner] = buffer->row_bytes;
    ExprId start =
        expr_add(pool, expr_times(pool, row, strides[0]), block_row_skew(graph, id, row));
    return expr_add(pool, start, expr_times(pool, column, strides[1]));
}

static BufferId add_block_buffer(Graph *graph, const Tile *tile) {
    ExprPool *pool = &graph->exprs;
    const Tensor *tensor = &tile->tensor;
    BlockTile blocks = block_geometry(graph, tile);
    int bytes = type_bits(tensor->type) / 8;
    if (blocks.count[1] > 1 && blocks.block[1] < tensor->block[1])
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a K step of %d cuts the blocks of %d of %s unevenly",
                   tile->size[1], tensor->block[1], tensor->name);
    Buffer buffer = {tensor->name,
                     tensor->type,
                     {tile->size[0], tile->size[1]},
                     .inner = bytes < WORD_BYTES,
                     .rows = blocks.rows,
                     .row_bytes = blocks.row_bytes,
                     .stages = 1,
                     .block = {blocks.block[0], blocks.block[1]},
                     .word_bytes = blocks.word_bytes};
    if (blocks.row_alignment < blocks.word_bytes) {
        ExprId mask = expr_int(pool, blocks.word_bytes - blocks.row_alignment);
        ExprId start = expr_times(pool, first_block_column(graph, tile), bytes);
        if (expr_alignment(pool, tensor->pointer, blocks.word_bytes) < blocks.word_bytes)
            start = expr_add(
                pool, start,
                expr_binary(pool, EXPR_AND, expr_convert(pool, SCALAR_I32, tensor->pointer), mask));
        buffer.skew = expr_binary(pool, EXPR_AND, start, mask);
        buffer.row_skew =
            expr_binary(pool, EXPR_AND, expr_convert(pool, SCALAR_I32, tensor->ld_bytes), mask);
    }
    return graph_add_buffer(graph, buffer);
}

/* One column of a side's scales, for each element of the sum. */
static ValueId read_scales(Rewrite *body, const Operation *multiply, int side, BufferId buffer,
                           ExprId column) {
    Graph *graph = body->graph;
    Value scales = *value_at(graph, multiply->operands[MULTIPLY_SCALE_A + side].value);
    const int *size = value_at(graph, multiply->result.value)->size;
    Value vector = {scales.name, scales.type, .size = {size[0], size[1]}};
    vector.uniform_along[!side] = true;
    vector.block[side] = scales.block[0];
    Operation read = {
        .result.value = graph_add_value(graph, vector), .buffer = buffer, .access.column = column};
    rewrite_add(body, OP_LOAD_LDS, &read);
    return read.result.value;
}

/* Makes the scales the Assign's operands from number 2 on, and returns their product. That is made
 * beforehand where many elements share it. */
static ExprId join_scales(Rewrite *body, Operation *assign, const ValueId scales[2]) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ExprId first = expr_operand(pool, SCALAR_F32, 2);
    assign->operands[2].value = scales[!scales[0].index];
    if (!scales[0].index || !scales[1].index)
        return first;
    Value both = *value_at(graph, scales[0]);
    value_vary_with(&both, value_at(graph, scales[1]));
    if (MAX(both.block[0], both.block[1]) <= 1) {
        assign->operands[3].value = scales[1];
        return expr_multiply(pool, first, expr_operand(pool, SCALAR_F32, 3));
    }
    both.name = "scales";
    assign->operands[2].value = graph_add_value(graph, both);
    ExprId product =
        expr_multiply(pool, expr_operand(pool, SCALAR_F32, 0), expr_operand(pool, SCALAR_F32, 1));
    rewrite_add(
        body, OP_ASSIGN,
        &(Operation){assign->operands[2], {{scales[0]}, {scales[1]}}, .assign.formula = product});
    return first;
}

static void scale_sums(Rewrite *body, const Operation *whole, const BufferId buffers[2]) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ValueId total = whole->result.value;
    int length =
        value_at(graph, whole->operands[MULTIPLY_SCALE_A + !buffers[0].index].value)->block[1];
    int depth = multiply_depth(graph, whole), count = depth / length;
    if (depth % length)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a wave's %d values of k are not whole blocks of %d",
                   depth, length);
    ExprId first = expr_times(
        pool, expr_over(pool, index_of(graph, graph->wave), graph->waves[0] * graph->waves[1]),
        count);
    for (int i = 0; i < count; i++) {
        Value part = *value_at(graph, total);
        part.name = "block_sum";
        Operation multiply = {{graph_add_value(graph, part)},
                              {whole->operands[0], whole->operands[1]},
                              .multiply = {true, .k_begin = i * length, .k_end = (i + 1) * length}};
        rewrite_add(body, OP_MULTIPLY, &multiply);
        ExprId column = expr_plus(pool, first, graph->descends_k ? count - 1 - i : i);
        ValueId scales[2] = {0};
        for (int side = 0; side < 2; side++)
            if (buffers[side].index)
                scales[side] = read_scales(body, whole, side, buffers[side], column);
        Operation assign = {.result.value = total, .operands = {{total}, multiply.result}};
        ExprId scale = join_scales(body, &assign, scales);
        assign.assign.formula = expr_apply(pool, EXPR_FMA, expr_operand(pool, SCALAR_F32, 1), scale,
                                           expr_operand(pool, SCALAR_F32, 0));
        rewrite_add(body, OP_ASSIGN, &assign);
    }
}

static bool is_computed_with(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control)
        EACH_OPERAND (operand, operation_at(graph, node))
            if (operand->value.index == value.index && kind_of(graph, node) != OP_MULTIPLY)
                return true;
    return false;
}

static BufferId stage_load(Rewrite *body, const Operation *load) {
    Graph *graph = body->graph;
    BufferId buffer = add_block_buffer(graph, tile_at(graph, load->tile));
    rewrite_add(body, OP_COPY_TO_LDS, &(Operation){.tile = load->tile, .buffer = buffer});
    if (is_computed_with(graph, load->result.value))
        rewrite_add(body, OP_LOAD_LDS, &(Operation){load->result, .buffer = buffer});
    return buffer;
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
    BufferId *buffer_of = arena_new(&graph->arena, BufferId, graph->values.count);
    VEC_EACH (node, body->old) {
        Operation operation = *operation_at(graph, *node);
        const Tile *tile = tile_at(graph, operation.tile);
        BufferId scales[] = {buffer_of[operation.operands[MULTIPLY_SCALE_A].value.index],
                             buffer_of[operation.operands[MULTIPLY_SCALE_B].value.index]};
        if (tile->follows_k && tile->tensor.block[1]) {
            buffer_of[operation.result.value.index] = stage_load(body, &operation);
        } else if (kind_of(graph, *node) == OP_MULTIPLY && (scales[0].index || scales[1].index)) {
            scale_sums(body, &operation, scales);
        } else {
            rewrite_keep(body, *node);
            continue;
        }
        control_remove_node(&graph->control, *node);
    }
}

void stage_blocks(Graph *graph) {
    VEC_EACH (tile, graph->tiles)
        if (tile->follows_k && tile->tensor.block[1]) {
            rewrite_bodies(graph, stage_body);
            return;
        }
}
