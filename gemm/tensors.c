/* A GEMM's operands as tensors, for the tile at hand. */
#include "gemm/parts.h"

#include "graph/staging_geometry.h"
#include "support/types.h"

int gemm_tile_rows(const GemmClass *kernel, GemmOperand operand) {
    const OperandClass *class = &kernel->operands[operand];
    if (kernel->part == PART_REPACK)
        return MAX(kernel->tile[0], kernel->tile[1]);
    GemmAxis outer = operand_axis(operand, class->role, !class->inner);
    int together = class->shape == SHAPE_SWIZZLED ? SWIZZLED_ROWS : 1;
    return kernel->tile[outer] / (outer == AXIS_K ? class->block : together);
}

void gemm_tma_tile(const GemmClass *kernel, GemmOperand operand, int tma_tile[2]) {
    const OperandClass *class = &kernel->operands[operand];
    tma_tile[class->inner] =
        target_by_id(kernel->target)->tma_row_bytes * 8 / type_bits(class->type);
    tma_tile[!class->inner] =
        !role_is_in_product(class->role)
            ? result_tma_rows(kernel->tile[1] / kernel->waves[1], type_bits(class->type))
            : gemm_tile_rows(kernel, operand) >> kernel->cluster_log2[!operand_rows[operand].side];
}

static ExprId operand_argument(Gemm *gemm, GemmArgument argument, GemmOperand operand,
                               Bounds bounds) {
    return gemm_argument_of(gemm, argument, operand, gemm_operand_name(operand), bounds);
}

/* That of a packed operand follows from its extent, which leaves room among the preloaded
 * arguments. */
static ExprId leading_dimension(Gemm *gemm, GemmOperand operand, const Tensor *tensor,
                                int alignment) {
    ExprPool *pool = gemm->pool;
    LdClass class = gemm->kernel->operands[operand].ld_class;
    int64_t most = class == LD_NARROW ? gemm->graph->target->access_bytes - 1
                                      : near_ld_limit(gemm_tile_rows(gemm->kernel, operand));
    Bounds known = bounds_of(0, class == LD_FAR ? MAX_BYTES : most, alignment);
    if (operand_rows[operand].ld.name || class == LD_FAR || gemm->kernel->sliced)
        return operand_argument(gemm, ARG_LD, operand, known);
    ExprId ld = tensor->inner ? tensor->extent[1] : gemm->size[operand_rows[operand].side];
    if (tensor->swizzled)
        ld = expr_times(pool, expr_ceil_over(pool, ld, SWIZZLED_BLOCKS),
                        SWIZZLED_BLOCKS * SWIZZLED_ROWS);
    ld = expr_at_most(pool, expr_times(pool, ld, type_bits(tensor->type) / 8), known.max);
    return expr_binary(pool, EXPR_AND, ld, expr_int(pool, (int64_t)known.ones));
}

/* Of A or B: the clusters along the other's axis all read the same tiles. */
static void describe_readers(Gemm *gemm, int side, Tensor *tensor) {
    enum { MOST_READERS = 1024 };
    ExprPool *pool = gemm->pool;
    int tile = gemm->kernel->tile[!side] << gemm->kernel->cluster_log2[!side];
    ExprId reader = expr_over(pool, gemm->tile.origin[!side], tile);
    ExprId readers = expr_ceil_over(pool, gemm->size[!side], tile);
    bool once = gemm->kernel->read_once[side];
    if (side && gemm->kernel->cluster_log2[0])
        tensor->sharer_stride = 1 << gemm->kernel->cluster_log2[1];
    tensor->reader = once ? expr_int(pool, 0) : expr_modulo(pool, reader, MOST_READERS);
    tensor->readers = once ? expr_int(pool, 1) : expr_at_most(pool, readers, MOST_READERS);
}

static void describe_to_tma(Gemm *gemm, GemmOperand operand, Tensor *tensor) {
    const GemmClass *kernel = gemm->kernel;
    tensor->layer = kernel->batched ? gemm->tile.group : expr_int(gemm->pool, 0);
    tensor->map_offset = gemm_argument_offset(gemm, ARG_TENSOR_MAP, operand, ENCODED_BY_DEVICE);
    /* A group starts anywhere, so its last tile has no fixed number of rows. */
    if (tensor->inner && !(kernel->policy == TILES_GROUPED && operand == GEMM_B))
        tensor->edge_map_offset =
            gemm_argument_offset(gemm, ARG_EDGE_MAP, operand, ENCODED_BY_DEVICE);
    if (role_is_in_product(kernel->operands[operand].role))
        describe_readers(gemm, operand_rows[operand].side, tensor);
}

/* The element at hand of each matrix of the batch, as one row. That of a vector is a scalar. */
static Tensor tensor_across_batch(Gemm *gemm, GemmOperand operand) {
    ExprPool *pool = gemm->pool;
    OperandClass class = gemm->kernel->operands[operand];
    Bounds anywhere = bounds_of(0, MAX_BYTES, 1);
    Tensor tensor = {gemm_operand_name(operand), class.type};
    tensor.pointer = operand_argument(gemm, ARG_POINTER, operand, anywhere);
    for (int axis = 0; axis < 2; axis++) {
        if (!shape_varies_along(class.shape, axis))
            continue;
        ExprId step = class.shape == SHAPE_MATRIX && axis != class.inner
                          ? operand_argument(gemm, ARG_LD, operand, anywhere)
                          : expr_constant(pool, SCALAR_I64, type_bits(class.type) / 8);
        ExprId index = gemm->tile.element[operand_axis(operand, class.role, axis)];
        tensor.pointer = expr_add(pool, tensor.pointer, expr_multiply(pool, index, step));
    }
    if (class.shape < SHAPE_MATRIX)
        return tensor;
    tensor.extent[0] = gemm->tile.end[0], tensor.extent[1] = gemm->tile.end[1];
    tensor.ld_bytes = operand_argument(gemm, ARG_STRIDE, operand,
                                       bounds_of(0, near_ld_limit(gemm->kernel->tile[1]), 1));
    return tensor;
}

Tensor gemm_tensor(Gemm *gemm, GemmOperand operand) {
    const GemmClass *kernel = gemm->kernel;
    if (kernel->policy == TILES_IN_LANES)
        return tensor_across_batch(gemm, operand);
    ExprPool *pool = gemm->pool;
    OperandClass class = kernel->operands[operand];
    int alignment = class.aligned ? gemm->graph->target->copy_alignment : 1;
    Bounds anywhere = bounds_of(0, MAX_BYTES, alignment);
    Tensor tensor = {gemm_operand_name(operand), class.type, .inner = class.inner,
                     .swizzled = class.shape == SHAPE_SWIZZLED};
    tensor.pointer = operand_argument(gemm, ARG_POINTER, operand, anywhere);
    for (int axis = 0; axis < 2; axis++) {
        GemmAxis along = operand_axis(operand, class.role, axis);
        /* A tensor map knows only the whole tensor's edge. */
        ExprId end = along == AXIS_K || class.by_tma ? gemm->size[along] : gemm->tile.end[along];
        if (shape_varies_along(class.shape, axis))
            tensor.extent[axis] = expr_over(pool, end, along == AXIS_K ? class.block : 1);
    }
    if (class.shape < SHAPE_MATRIX)
        return tensor;
    tensor.ld_bytes = leading_dimension(gemm, operand, &tensor, alignment);
    if (class.by_tma)
        describe_to_tma(gemm, operand, &tensor);
    if (class.by_tma || (operand == GEMM_D && kernel->stages_result))
        gemm_tma_tile(kernel, operand, tensor.tma_tile);
    if (kernel->batched) {
        ExprId stride = operand_argument(gemm, ARG_STRIDE, operand, anywhere);
        tensor.pointer =
            expr_add(pool, tensor.pointer, expr_multiply(pool, gemm->tile.group, stride));
    }
    return tensor;
}

TileId gemm_output_tile(Gemm *gemm, const Tensor *tensor, const ExprId origin[2]) {
    return build_tile(&gemm->builder, tensor, origin,
                      (int[]){gemm->kernel->tile[0], gemm->kernel->tile[1]});
}
