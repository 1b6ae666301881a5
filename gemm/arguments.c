/* A GEMM's arguments as expressions, and its operands as tensors. */
#include "gemm/parts.h"

#include "support/integers.h"
#include "support/types.h"

#include <string.h>

typedef struct {
    uint8_t *dwords;
    int count;
} EarlyList;

static void add_early(EarlyList *list, size_t offset, int dwords) {
    for (int i = 0; i < dwords && list->count + dwords - i <= EARLY_DWORDS; i++)
        list->dwords[list->count++] = (uint8_t)(offset / 4 + (size_t)i);
}

static size_t operand_offset(GemmOperand operand) {
    return offsetof(GemmArguments, operands) + operand * sizeof(OperandArgument);
}

size_t gemm_argument_bytes(const GemmClass *kernel) {
    GemmOperand end = GEMM_OPERAND_COUNT;
    bool trims = target_by_id(kernel->target)->tma_row_bytes;
    while (trims && end && !kernel->operands[end - 1].type)
        end--;
    return operand_offset(end);
}

int gemm_map_offset(const GemmClass *kernel, GemmOperand operand, bool edge) {
    enum { MAP_ALIGNMENT = 64 };
    int number = (edge ? 0 : 2) + (operand == GEMM_D ? 2 : (int)operand);
    return (int)round_up((int64_t)gemm_argument_bytes(kernel), MAP_ALIGNMENT) +
           number * TENSOR_MAP_BYTES;
}

/* Pairs come first, which keeps them even. */
void gemm_early_arguments(const GemmClass *kernel, uint8_t dwords[EARLY_DWORDS]) {
    EarlyList list = {memset(dwords, 0, EARLY_DWORDS), 0};
    for (int side = 0; side < 2; side++) {
        add_early(&list, operand_offset(GEMM_A + side), 2);
        if (kernel->batched)
            add_early(&list, operand_offset(GEMM_A + side) + offsetof(OperandArgument, stride), 2);
        else if (gemm_has_block_scale(kernel, side))
            add_early(&list, operand_offset(GEMM_SCALE_A + side), 2);
    }
    for (int side = 0; side < 2; side++)
        add_early(&list, operand_offset(GEMM_A + side) + offsetof(OperandArgument, pitch), 1);
    add_early(&list, offsetof(GemmArguments, size), 3);
}

ExprId gemm_argument(Gemm *gemm, const char *name, size_t offset, ScalarType type, Bounds bounds) {
    size_t dwords = (size_t)scalar_dwords(type);
    for (size_t i = 0; i + dwords <= EARLY_DWORDS; i++)
        if (gemm->early[i] == offset / 4 && gemm->early[i + dwords - 1] == offset / 4 + dwords - 1)
            return graph_add_argument(gemm->graph, name, 4 * i, type, bounds);
    return graph_add_argument(gemm->graph, name, offset, type, bounds);
}

RuntimeDivisor gemm_divisor(Gemm *gemm, const char *name, size_t offset) {
    Graph *graph = gemm->graph;
    size_t divisor = offset + offsetof(DivisorArgument, divisor);
    ExprId value = gemm_argument(gemm, name, offset, SCALAR_I32, bounds_of(1, INT32_MAX, 1));
    ExprId multiplier = gemm_argument(gemm, arena_printf(&graph->arena, "%s.multiplier", name),
                                      divisor, SCALAR_I32, bounds_unknown(SCALAR_I32));
    ExprId shift =
        gemm_argument(gemm, arena_printf(&graph->arena, "%s.shift", name),
                      divisor + offsetof(Divisor, shift), SCALAR_I32, bounds_of(0, 31, 1));
    return (RuntimeDivisor){value, multiplier, shift};
}

static const char *const operand_names[GEMM_OPERAND_COUNT] = {
    "a",      "b",      "c",      "d",      "bias",   "scaleA", "scaleB",
    "scaleC", "scaleD", "input0", "input1", "input2", "input3"};

const char *gemm_operand_name(GemmOperand operand) {
    return operand_names[operand];
}

int gemm_tile_rows(const GemmClass *kernel, GemmOperand operand) {
    bool scale = operand == GEMM_SCALE_A || operand == GEMM_SCALE_B;
    if (kernel->part == PART_REPACK)
        return MAX(kernel->tile[0], kernel->tile[1]);
    if (operand > GEMM_B && !scale)
        return kernel->tile[1];
    int side = operand == GEMM_B || operand == GEMM_SCALE_B;
    if (kernel->operands[operand].shape == SHAPE_SWIZZLED)
        return kernel->tile[side] / SCALE_BLOCK_LENGTH;
    return kernel->k_inner[side] ? kernel->tile[side]
                                 : kernel->tile[2] / (scale ? SCALE_BLOCK_LENGTH : 1);
}

int gemm_result_tma_rows(int group_columns) {
    return (int)alignment_of(group_columns, 64);
}

void gemm_tma_tile(const GemmClass *kernel, GemmOperand operand, int box[2]) {
    int inner = operand != GEMM_D && kernel->k_inner[operand];
    box[inner] =
        target_by_id(kernel->target)->tma_row_bytes * 8 / type_bits(kernel->operands[operand].type);
    box[!inner] = operand == GEMM_D
                      ? gemm_result_tma_rows(kernel->tile[1] / kernel->waves[1])
                      : gemm_tile_rows(kernel, operand) >> kernel->cluster_log2[operand == GEMM_A];
}

static ExprId operand_argument(Gemm *gemm, GemmOperand operand, const char *field, size_t offset,
                               Bounds bounds) {
    Graph *graph = gemm->graph;
    offset += operand_offset(operand);
    return gemm_argument(gemm, arena_printf(&graph->arena, "%s%s", operand_names[operand], field),
                         offset, bounds.max > INT32_MAX ? SCALAR_I64 : SCALAR_I32, bounds);
}

static ExprId packed_scale_pitch(ExprPool *pool, const Tensor *scales, Bounds known) {
    ExprId pitch = scales->extent[scales->inner];
    if (scales->swizzled)
        pitch = expr_times(pool, expr_ceil_over(pool, pitch, 8), 256);
    return expr_binary(pool, EXPR_AND, expr_at_most(pool, pitch, known.max),
                       expr_int(pool, (int64_t)known.ones));
}

Tensor gemm_tensor(Gemm *gemm, GemmOperand operand, ExprId extent_0, ExprId extent_1, int inner) {
    OperandClass class = gemm->kernel->operands[operand];
    const Target *target = gemm->graph->target;
    int alignment = class.aligned ? target->copy_alignment : 1;
    Bounds anywhere = bounds_of(0, MAX_BYTES, alignment);
    Tensor tensor = {operand_names[operand], class.type, .inner = class.shape == SHAPE_PER_COLUMN,
                     .swizzled = class.shape == SHAPE_SWIZZLED};
    tensor.pointer = operand_argument(gemm, operand, "", 0, anywhere);
    if (class.shape == SHAPE_PER_ROW || class.shape >= SHAPE_MATRIX)
        tensor.extent[0] = extent_0;
    if (class.shape >= SHAPE_PER_COLUMN)
        tensor.extent[1] = extent_1;
    if (class.shape < SHAPE_MATRIX)
        return tensor;

    int64_t max_pitch = class.pitch == LD_FAR ? MAX_BYTES
                        : class.pitch == LD_NARROW
                            ? target->access_bytes - 1
                            : near_ld_limit(gemm_tile_rows(gemm->kernel, operand));
    tensor.inner = tensor.swizzled ? 1 : inner;
    Bounds pitch = bounds_of(0, max_pitch, alignment);
    /* Block scales are packed, which leaves room among the early arguments. */
    if (class.type == HEDDLE_E8M0 && class.pitch != LD_FAR && !gemm->kernel->sliced)
        tensor.ld_bytes = packed_scale_pitch(gemm->pool, &tensor, pitch);
    else
        tensor.ld_bytes =
            operand_argument(gemm, operand, ".pitch", offsetof(OperandArgument, pitch), pitch);
    if (gemm_uses_tma(gemm->kernel, operand)) {
        tensor.map_offset = gemm_map_offset(gemm->kernel, operand, false);
        tensor.layer = gemm->kernel->batched ? gemm->batch : expr_int(gemm->pool, 0);
    }
    if (tensor.map_offset || (operand == GEMM_D && gemm->kernel->stages_result))
        gemm_tma_tile(gemm->kernel, operand, tensor.tma_tile);
    if (gemm->kernel->batched) {
        ExprId stride =
            operand_argument(gemm, operand, ".stride", offsetof(OperandArgument, stride), anywhere);
        tensor.pointer =
            expr_add(gemm->pool, tensor.pointer, expr_multiply(gemm->pool, gemm->batch, stride));
    }
    return tensor;
}
