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
    const Target *target = target_by_id(kernel->target);
    int row = target->tma_row_bytes * 8 / type_bits(class->type);
    /* Weights that are widened may have less than that in a K step. */
    tma_tile[class->inner] =
        operand == GEMM_A && class->inner ? (int)gcd(row, kernel->tile[AXIS_K]) : row;
    if (role_is_in_product(class->role))
        tma_tile[!class->inner] =
            gemm_tile_rows(kernel, operand) >> kernel->cluster_log2[!operand_rows[operand].side];
    else if (warpgroup_axis(target, kernel->waves[0]))
        tma_tile[1] = target->matrix_rows;
    else
        tma_tile[1] =
            result_slot_columns(kernel->tile[1] / kernel->waves[1], type_bits(class->type), 0);
}

/* -1 if it has none. */
static int axis_along(const GemmClass *kernel, GemmOperand operand, GemmAxis along) {
    const OperandClass *class = &kernel->operands[operand];
    for (int axis = 0; axis < 2; axis++)
        if (shape_varies_along(class->shape, axis) &&
            operand_axis(operand, class->role, axis) == along)
            return axis;
    return -1;
}

int gemm_ragged_map_axis(const GemmClass *kernel, GemmOperand operand) {
    if (!kernel->grouping || (operand == GEMM_B && !kernel->groups_along_k))
        return -1;
    return axis_along(kernel, operand, kernel->groups_along_k ? AXIS_K : AXIS_N);
}

static ExprId operand_argument(Gemm *gemm, GemmArgument argument, GemmOperand operand,
                               Bounds bounds) {
    return gemm_argument_of(gemm, argument, operand, gemm_operand_name(operand), bounds);
}

/* Each half has its own pointer and tensor maps. */
static int half_at_hand(const Gemm *gemm, GemmOperand operand) {
    return (int)operand + (gemm->half && gemm->kernel->operands[operand].has_halves ? OF_UPS : 0);
}

ExprId gemm_indices(Gemm *gemm, GemmOperand operand) {
    return operand_argument(gemm, ARG_POINTER, operand, bounds_of(0, MAX_BYTES, sizeof(int32_t)));
}

ExprId gemm_origin(Gemm *gemm, GemmOperand operand, GemmAxis axis) {
    bool divides = axis == AXIS_N && gemm->kernel->operands[operand].repeats;
    return expr_over(gemm->pool, gemm->tile.origin[axis],
                     divides ? gemm->kernel->gather_divisor : 1);
}

/* That of a packed operand follows from its extent, which leaves room among the preloaded
 * arguments. */
static ExprId leading_dimension(Gemm *gemm, GemmOperand operand, const Tensor *tensor,
                                int alignment) {
    ExprPool *pool = gemm->pool;
    LdClass class = gemm->kernel->operands[operand].ld_class;
    int64_t most = class == LD_NARROW ? gemm->graph->target->access_bytes - 1
                                      : near_ld_limit(gemm_tile_rows(gemm->kernel, operand));
    if (gemm->kernel->operands[operand].indices && class == LD_NEAR &&
        (tensor->inner || !tensor->block[0] || operand == GEMM_BLOCK_SCALE_D))
        most = INT64_C(1) << gemm->kernel->operands[operand].ld_log2;
    Bounds known = bounds_of(0, class == LD_FAR ? MAX_BYTES : most, alignment);
    if (operand_rows[operand].ld.name || tensor->block[0] || class == LD_FAR ||
        gemm->kernel->sliced || gemm->kernel->gate || gemm->kernel->grouping ||
        tensor_is_indexed(tensor))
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

/* A tensor map has a fixed edge. So a ragged one has a layer for each place where a group can end,
 * and each layer starts just far enough back for its edge to fall there. */
static void end_map_with_group(Gemm *gemm, int axis, Tensor *tensor) {
    ExprPool *pool = gemm->pool;
    const ScheduledTile *tile = &gemm->tile;
    bool along_k = gemm->kernel->groups_along_k;
    ExprId end = along_k ? tile->k_end : tile->end[AXIS_N];
    ExprId back = expr_subtract(pool, expr_int(pool, RAGGED_EDGE), end);
    tensor->map_origin[axis] = along_k ? expr_add(pool, back, tile->k_begin) : back;
    tensor->layer = expr_over(pool, end, axis == tensor->inner ? gemm->kernel->group_unit : 1);
}

static void describe_to_tma(Gemm *gemm, GemmOperand operand, Tensor *tensor) {
    const GemmClass *kernel = gemm->kernel;
    int of = half_at_hand(gemm, operand), ragged = gemm_ragged_map_axis(kernel, operand);
    tensor->layer = kernel->operands[operand].strided ? gemm->tile.group : expr_int(gemm->pool, 0);
    tensor->map_offset = gemm_argument_offset(gemm, ARG_TENSOR_MAP, of, ENCODED_BY_DEVICE);
    if (ragged >= 0)
        end_map_with_group(gemm, ragged, tensor);
    /* A group starts anywhere, so its last tile has no fixed number of rows. */
    if (tensor->inner && !(operand == GEMM_B && kernel->grouping && !kernel->groups_along_k))
        tensor->edge_map_offset = gemm_argument_offset(gemm, ARG_EDGE_MAP, of, ENCODED_BY_DEVICE);
    if (role_is_in_product(kernel->operands[operand].role))
        describe_readers(gemm, operand_rows[operand].side, tensor);
}

/* A vector's elements become rows of their own. */
static void follow_indices(Gemm *gemm, GemmOperand operand, Tensor *tensor) {
    const GemmClass *kernel = gemm->kernel;
    OperandClass class = kernel->operands[operand];
    ExprId stored =
        operand_argument(gemm, ARG_STORED_COLUMNS, class.indices, bounds_of(1, MAX_GEMM_SIZE, 1));
    tensor->stored_rows = class.ld_class == LD_FAR
                              ? stored
                              : expr_at_most(gemm->pool, stored, near_row_limit(class.ld_log2));
    if (kernel->operands[class.indices].type)
        tensor->indices = gemm_indices(gemm, class.indices);
    if (class.indices == GEMM_GATHER)
        tensor->index_divisor = kernel->gather_divisor;
    if (class.shape == SHAPE_PER_COLUMN) {
        tensor->inner = 0;
        tensor->ld_bytes = expr_int(gemm->pool, type_bits(class.type) / 8);
    }
}

/* Axis 1 of an operand of the product runs along k. */
static void start_at_group(Gemm *gemm, int block, Tensor *tensor) {
    ExprPool *pool = gemm->pool;
    int bits = type_bits(tensor->type),
        together = tensor->inner ? 8 / (int)alignment_of(bits, 8) : 1;
    ExprId first =
        expr_convert(pool, SCALAR_I64, expr_over(pool, gemm->tile.k_begin, block * together));
    ExprId step = tensor->inner ? expr_int(pool, together * bits / 8) : tensor->ld_bytes;
    tensor->pointer = expr_add(pool, tensor->pointer, expr_multiply(pool, first, step));
}

static ExprId end_along(Gemm *gemm, GemmOperand operand, GemmAxis along) {
    ExprPool *pool = gemm->pool;
    const ScheduledTile *tile = &gemm->tile;
    if (along == AXIS_K)
        return tile->k_end.index
                   ? expr_at_least(pool, expr_subtract(pool, tile->k_end, tile->k_begin), 0)
                   : gemm->size[AXIS_K];
    if (along == AXIS_N && gemm->kernel->operands[operand].repeats)
        return expr_ceil_over(pool, tile->end[AXIS_N], gemm->kernel->gather_divisor);
    return tile->end[along];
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

/* Gates and ups that alternate each have half of a block's rows. */
static void describe_blocks(Gemm *gemm, GemmOperand operand, Tensor *tensor) {
    const OperandClass *class = &gemm->kernel->operands[operand];
    bool is_shared = gemm->kernel->gates_interleave && role_is_in_product(class->role) &&
                     !operand_rows[operand].side && class->row_block > 1;
    tensor->block[0] = class->row_block >> is_shared;
    tensor->block[1] = class->block;
    tensor->in_words = class->in_words;
    tensor->has_long_words = class->has_long_words;
}

/* It comes as two i32. The masks change no pointer that is as aligned as was promised, and let the
 * passes know that it is. */
static ExprId pointer_from_array(Gemm *gemm, GemmOperand operand, int alignment) {
    ExprPool *pool = gemm->pool;
    ExprId matrix = gemm->kernel->batched ? gemm->tile.group : expr_int(pool, 0), words[2];
    ExprId first = expr_times(pool, expr_at_most(pool, matrix, MAX_GEMM_SIZE / 2), 2);
    const char *name = arena_printf(&gemm->graph->arena, "%s_array", gemm_operand_name(operand));
    ExprId array = gemm_argument_of(gemm, ARG_POINTER, operand, name,
                                    bounds_of(0, MAX_BYTES, sizeof(int64_t)));
    for (int i = 0; i < 2; i++)
        words[i] = expr_load(pool, array, first, expr_int(pool, i), expr_plus(pool, first, 2));
    ExprId low = expr_binary(pool, EXPR_AND, words[0], expr_int(pool, INT32_MAX & -alignment));
    ExprId high = expr_binary(pool, EXPR_AND, words[1], expr_int(pool, (MAX_BYTES >> 32) - 1));
    ExprId sign = expr_select(pool, expr_less(pool, words[0], expr_int(pool, 0)), expr_int(pool, 1),
                              expr_int(pool, 0));
    high = expr_convert(pool, SCALAR_I64, expr_add(pool, expr_times(pool, high, 2), sign));
    return expr_add(pool, expr_times(pool, high, INT64_C(1) << 31), low);
}

Tensor gemm_tensor(Gemm *gemm, GemmOperand operand) {
    const GemmClass *kernel = gemm->kernel;
    if (kernel->policy == TILES_IN_LANES)
        return tensor_across_batch(gemm, operand);
    ExprPool *pool = gemm->pool;
    OperandClass class = kernel->operands[operand];
    int alignment = class.aligned ? gemm->graph->target->copy_alignment : 1;
    bool has_blocks = class.shape == SHAPE_BLOCKS;
    if (has_blocks && !(class.aligned && class.has_long_words))
        alignment = class.aligned ? WORD_BYTES : type_bits(class.type) / 8;
    Bounds anywhere = bounds_of(0, MAX_BYTES, alignment);
    int of = half_at_hand(gemm, operand);
    const char *name = arena_printf(&gemm->graph->arena, "%s%s", gemm_operand_name(operand),
                                    of & OF_UPS ? "_ups" : "");
    Tensor tensor = {name, class.type, .inner = class.inner,
                     .pitch = class.has_halves && kernel->gates_interleave && !class.inner ? 2 : 0,
                     .swizzled = class.shape == SHAPE_SWIZZLED};
    tensor.pointer = class.in_array ? pointer_from_array(gemm, operand, alignment)
                                    : gemm_argument_of(gemm, ARG_POINTER, of, name, anywhere);
    for (int axis = 0; axis < 2; axis++) {
        GemmAxis along = operand_axis(operand, class.role, axis);
        if (shape_varies_along(class.shape, axis))
            tensor.extent[axis] = expr_over(pool, end_along(gemm, operand, along),
                                            along == AXIS_K && !has_blocks ? class.block : 1);
    }
    if (has_blocks)
        describe_blocks(gemm, operand, &tensor);
    if (class.indices)
        follow_indices(gemm, operand, &tensor);
    if (class.shape >= SHAPE_MATRIX)
        tensor.ld_bytes = leading_dimension(gemm, operand, &tensor, alignment);
    if (class.by_tma)
        describe_to_tma(gemm, operand, &tensor);
    if (class.by_tma || class.staged)
        gemm_tma_tile(kernel, operand, tensor.tma_tile);
    if (class.strided) {
        ExprId stride = operand_argument(gemm, ARG_STRIDE, operand, anywhere);
        tensor.pointer =
            expr_add(pool, tensor.pointer, expr_multiply(pool, gemm->tile.group, stride));
    }
    if (gemm->tile.k_end.index && role_is_in_product(class.role))
        start_at_group(gemm, class.block, &tensor);
    return tensor;
}

TileId gemm_output_tile(Gemm *gemm, const Tensor *tensor, const ExprId origin[2]) {
    return build_tile(&gemm->builder, tensor, origin,
                      (int[]){gemm->kernel->tile[0], gemm->kernel->tile[1]});
}
