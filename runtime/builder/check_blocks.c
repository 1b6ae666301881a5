/* Values and tiles whose elements stand for blocks. Only a file can hold them, and only in the
 * three ways that GEMMs use them: to scale a Multiply, to widen its A, and to quantise a result. */
#include "runtime/builder/builder.h"

#include "graph/verify.h"
#include "support/integers.h"
#include "support/types.h"

enum { SHORTEST_BLOCK = 32, LONGEST_BLOCK = 128 };

static bool is_length(int length) {
    return is_power_of_two(length) && length >= SHORTEST_BLOCK && length <= LONGEST_BLOCK;
}

static bool has_blocks(const Value *value) {
    return value->block[0] || value->block[1];
}

static bool is_loaded_in_k_loop(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (operation->result.value.index == value.index &&
            !tile_at(graph, operation->tile)->follows_k)
            return false;
    }
    return true;
}

static bool is_plain_matrix(const Tensor *tensor) {
    return tensor->extent[0].index && tensor->extent[1].index && !tensor->swizzled &&
           !tensor->may_overrun && !tensor->map_offset && !tensor->tma_tile[0];
}

static bool loads_blocks(const Tile *tile, const Value *value) {
    const Tensor *tensor = &tile->tensor;
    const int *block = tensor->block;
    bool is_narrow = tensor->type == HEDDLE_F16 || tensor->type == HEDDLE_BF16 ||
                     tensor->type == HEDDLE_E8M0 || tensor->type == HEDDLE_I8;
    return tile->follows_k && is_plain_matrix(tensor) && is_length(block[1]) &&
           (is_narrow ? block[0] == 1 && tensor->inner
                      : tensor->type == HEDDLE_F32 && (block[0] == 1 || is_length(block[0]))) &&
           value->block[0] == block[0] && value->block[1] == block[1];
}

static bool stores_blocks(const Tile *tile, const Value *value) {
    const Tensor *tensor = &tile->tensor;
    return is_plain_matrix(tensor) && !value->block[1] && is_length(value->block[0]) &&
           tensor->block[0] == value->block[0] && tensor->block[1] == 1 &&
           tile->size[0] % tensor->block[0] == 0 && tensor->type == value->type &&
           (value->type == HEDDLE_F32 || value->type == HEDDLE_E8M0);
}

static bool scales_sums(const Graph *graph, const Operation *multiply) {
    bool holds = !has_blocks(value_at(graph, multiply->result.value));
    for (int side = 0; side < 2; side++) {
        const Value *operand = value_at(graph, multiply->operands[side].value);
        ValueId id = multiply->operands[MULTIPLY_SCALE_A + side].value;
        const Value *scale = value_at(graph, id);
        holds &= is_small_float(operand->type) && type_bits(operand->type) == 8 &&
                 !has_blocks(operand) &&
                 (!id.index ||
                  (scale->type == HEDDLE_F32 && scale->block[1] == LONGEST_BLOCK &&
                   scale->size[0] == operand->size[0] && scale->size[1] == operand->size[1]));
    }
    return holds;
}

static bool widens(const Graph *graph, const Operation *assign) {
    const Value *result = value_at(graph, assign->result.value);
    bool holds = !has_blocks(result) &&
                 is_widened_to(value_at(graph, assign->operands[0].value)->type, result->type);
    EACH_OPERAND (operand, assign)
        holds = holds && is_loaded_in_k_loop(graph, operand->value) &&
                (operand != assign->operands) == has_blocks(value_at(graph, operand->value));
    return holds;
}

static bool computes_by_blocks(const Graph *graph, const Operation *assign) {
    const Value *result = value_at(graph, assign->result.value);
    Value expected = {.uniform_along = {true, true}};
    bool holds = !result->block[1] && (type_bits(result->type) >= 8 || result->type == HEDDLE_F4) &&
                 (result->type != HEDDLE_E8M0 || result->block[0]);
    EACH_OPERAND (operand, assign) {
        const Value *value = value_at(graph, operand->value);
        holds &= !value->block[1] && type_bits(value->type) >= 8;
        value_vary_with(&expected, value);
    }
    return holds && result->block[0] == expected.block[0];
}

static bool reduces_blocks(const Graph *graph, const Operation *operation) {
    const Value *result = value_at(graph, operation->result.value);
    bool holds = operation->reduce.scope == ACROSS_WORKGROUP && !operation->reduce.axis &&
                 is_length(result->block[0]) && result->size[0] % result->block[0] == 0 &&
                 !result->block[1];
    EACH_OPERAND (operand, operation) {
        const Value *value = value_at(graph, operand->value);
        holds &= !has_blocks(value) && type_bits(value->type) >= 8;
    }
    return holds;
}

static bool is_known_use(const Graph *graph, OpKind kind, const Operation *operation) {
    const Tile *tile = tile_at(graph, operation->tile);
    const Value *data = value_at(graph, operation_data(operation).value);
    switch (kind) {
    case OP_LOAD_TILED: return loads_blocks(tile, data);
    case OP_STORE_TILED: return stores_blocks(tile, data);
    case OP_MULTIPLY: return scales_sums(graph, operation);
    case OP_ASSIGN: return computes_by_blocks(graph, operation);
    case OP_REDUCE: return reduces_blocks(graph, operation);
    default: return false;
    }
}

bool check_quantised(Graph *graph, NodeId node) {
    OpKind kind = kind_of(graph, node);
    const Operation *operation = operation_at(graph, node);
    const Tensor *tensor = &tile_at(graph, operation->tile)->tensor;
    const Value *first = value_at(graph, operation->operands[0].value);
    if (kind == OP_ASSIGN && widens(graph, operation))
        return true;
    bool any = tensor->block[0] || tensor->block[1] || tensor->in_words ||
               has_blocks(value_at(graph, operation->result.value));
    EACH_OPERAND (operand, operation)
        any |= has_blocks(value_at(graph, operand->value));
    if (any) {
        graph_require(graph, node, is_known_use(graph, kind, operation), HEDDLE_INVALID,
                      "blocks of 32 to 128 scale a Multiply, widen its A, or quantise a result");
        return true;
    }
    if (kind == OP_STORE_TILED)
        return first->type == HEDDLE_F4 && tensor->type == HEDDLE_F4 && !tensor->inner;
    return tensor->type == HEDDLE_I4 && tile_at(graph, operation->tile)->follows_k;
}
