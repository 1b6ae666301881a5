#include "gemm/blocks.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/status.h"

#include <inttypes.h>

static const char *const field_names[] = {"blocks_a", "blocks_b"};

static HeddleBlocks *blocks_of(const HeddleGemm *gemm, GemmOperand operand) {
    const HeddleBlocks *of_side = operand_rows[operand].side ? &gemm->blocks_b : &gemm->blocks_a;
    return (HeddleBlocks *)(uintptr_t)(operand == GEMM_BLOCK_SCALE_D ? &gemm->blocks_d : of_side);
}

static bool is_fp8(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8;
}

static bool is_set(const HeddleBlocks *blocks) {
    return blocks->rows || blocks->length || blocks->type || blocks->row_stride ||
           blocks->block_stride || blocks->batch_stride;
}

static HeddleStatus check_widened(const HeddleGemm *gemm, const HeddleBlocks *blocks) {
    if (blocks->length != MX_BLOCK && blocks->length != 2 * MX_BLOCK &&
        blocks->length != LONG_BLOCK)
        return fail(HEDDLE_UNSUPPORTED, "a scale of A can be for 32, 64 or 128 values of k, not %d",
                    blocks->length);
    if (blocks->type != HEDDLE_F32 && blocks->type != HEDDLE_E8M0 && blocks->type != HEDDLE_F16 &&
        blocks->type != HEDDLE_BF16)
        return fail(HEDDLE_UNSUPPORTED, "A's block scales can be f32, f16, bf16 or e8m0, not %s",
                    type_name(blocks->type));
    if (gemm->zero_points && blocks->block_stride > 1)
        return fail(HEDDLE_UNSUPPORTED, "with zero points, the scales of a row of A lie together");
    return HEDDLE_OK;
}

static HeddleStatus check_scaled_sums(const HeddleGemm *gemm, int side,
                                      const HeddleBlocks *blocks) {
    HeddleScale other = side ? gemm->scale_a : gemm->scale_b;
    if (!is_fp8(gemm->type_a) || !is_fp8(gemm->type_b))
        return fail(
            HEDDLE_UNSUPPORTED,
            "%c cannot have blockwise scales in %s by %s: they are for fp8 by fp8, and for an "
            "A of i4, f4, i8 or fp8 by a 16-bit B",
            'A' + side, type_name(gemm->type_a), type_name(gemm->type_b));
    if (blocks->length != LONG_BLOCK || blocks->type != HEDDLE_F32)
        return fail(HEDDLE_UNSUPPORTED,
                    "in fp8 by fp8, a blockwise scale is f32 and for %d values of k, but %c's is "
                    "%s and for %d",
                    LONG_BLOCK, 'A' + side, type_name(blocks->type), blocks->length);
    if (other == HEDDLE_SCALE_BLOCK || other == HEDDLE_SCALE_BLOCK_SWIZZLED)
        return fail(HEDDLE_UNSUPPORTED, "%c has blockwise scales, so %c cannot have MX ones",
                    'A' + side, 'B' - side);
    if (side && blocks->rows > 1 && gemm_is_routed(gemm))
        return fail(HEDDLE_UNSUPPORTED,
                    "with groups or indices, each column of B needs scales of its own");
    return HEDDLE_OK;
}

static HeddleStatus settle_side(HeddleGemm *gemm, int side) {
    HeddleBlocks *blocks = blocks_of(gemm, GEMM_SCALE_A + side);
    HeddleScale *mode = side ? &gemm->scale_b : &gemm->scale_a;
    bool widens = !side && gemm_widens(gemm);
    if (*mode != HEDDLE_SCALE_BLOCKWISE && is_set(blocks))
        return fail(HEDDLE_INVALID, "%s is set, but scale_%c is not HEDDLE_SCALE_BLOCKWISE",
                    field_names[side], 'a' + side);
    if (widens && *mode == HEDDLE_SCALE_BLOCK_SWIZZLED)
        return fail(HEDDLE_UNSUPPORTED, "with a 16-bit B, A's scales cannot be pre-swizzled");
    if (widens && *mode == HEDDLE_SCALE_BLOCK && !type_is_integer(gemm->type_a)) {
        *mode = HEDDLE_SCALE_BLOCKWISE;
        *blocks = (HeddleBlocks){1, MX_BLOCK, HEDDLE_E8M0};
    }
    if (*mode != HEDDLE_SCALE_BLOCKWISE)
        return HEDDLE_OK;
    blocks->rows = (int16_t)(blocks->rows ?: 1);
    blocks->type = blocks->type
                       ?: widens && type_is_integer(gemm->type_a) ? gemm->type_b
                                                                  : HEDDLE_F32;
    if ((unsigned)blocks->type >= TYPE_COUNT)
        return fail(HEDDLE_INVALID, "%s.type is %d, which is no HeddleType", field_names[side],
                    (int)blocks->type);
    if (blocks->length <= 0)
        return fail(HEDDLE_INVALID, "%c's scales are blockwise, but %s.length is %d", 'A' + side,
                    field_names[side], blocks->length);
    if (blocks->rows != 1 && blocks->rows != LONG_BLOCK)
        return fail(HEDDLE_UNSUPPORTED, "a scale of %c can be for 1 or %d rows, not %d", 'A' + side,
                    LONG_BLOCK, blocks->rows);
    if (blocks->rows > 1 && blocks->type != HEDDLE_F32)
        return fail(HEDDLE_UNSUPPORTED, "a scale for %d rows is f32, not %s", blocks->rows,
                    type_name(blocks->type));
    return widens ? check_widened(gemm, blocks) : check_scaled_sums(gemm, side, blocks);
}

static HeddleStatus settle_result(HeddleGemm *gemm) {
    HeddleBlocks *blocks = &gemm->blocks_d;
    if (!is_set(blocks))
        return HEDDLE_OK;
    blocks->rows = (int16_t)(blocks->rows ?: 1);
    blocks->type = blocks->type ?: blocks->length == MX_BLOCK ? HEDDLE_E8M0 : HEDDLE_F32;
    if (blocks->rows != 1 || (blocks->length != MX_BLOCK && blocks->length != LONG_BLOCK))
        return fail(HEDDLE_UNSUPPORTED, "D can be quantised in blocks of 1x32 or 1x128, not %dx%d",
                    blocks->rows, blocks->length);
    if (blocks->type != HEDDLE_F32 && blocks->type != HEDDLE_E8M0)
        return fail(HEDDLE_UNSUPPORTED, "D's block scales can be only f32 or e8m0");
    if (!is_fp8(gemm->type_d) && gemm->type_d != HEDDLE_F4)
        return fail(HEDDLE_UNSUPPORTED, "a D with block scales can be f8, bf8 or f4, not %s",
                    type_name(gemm->type_d));
    if (gemm->compute_type == HEDDLE_F64 || gemm->type_c == HEDDLE_F64)
        return fail(HEDDLE_UNSUPPORTED, "D is quantised from f32, so nothing can be f64");
    if (gemm->type_d == HEDDLE_F4 && gemm->m / gemm_halves(gemm) % MX_BLOCK)
        return fail(HEDDLE_UNSUPPORTED, "a D of f4 needs a multiple of %d rows, not %" PRId64,
                    MX_BLOCK, gemm->m / gemm_halves(gemm));
    if (gemm->scattered_columns && blocks->block_stride > 1)
        return fail(HEDDLE_UNSUPPORTED, "with a scatter, the scales of a column of D lie together");
    return HEDDLE_OK;
}

HeddleStatus settle_blocks(HeddleGemm *gemm) {
    if (gemm->type_a == HEDDLE_I4 ? !gemm_widens(gemm) : gemm->type_b == HEDDLE_I4)
        return fail(HEDDLE_UNSUPPORTED,
                    "i4 is for A, with a B of f16 or bf16; here A is %s and B is %s",
                    type_name(gemm->type_a), type_name(gemm->type_b));
    if (gemm_widens(gemm) && !gemm->trans_a)
        return fail(HEDDLE_UNSUPPORTED,
                    "an A of %s by a B of %s must be transposed, so that k runs along its memory",
                    type_name(gemm->type_a), type_name(gemm->type_b));
    if (gemm_widens(gemm) && gemm->groups_along_k)
        return fail(HEDDLE_UNSUPPORTED, "groups along k are for an A and a B of the same width");
    TRY(settle_side(gemm, 0));
    TRY(settle_side(gemm, 1));
    TRY(settle_result(gemm));
    if (gemm->zero_points && (gemm->type_a != HEDDLE_I4 || gemm->blocks_a.rows != 1))
        return fail(HEDDLE_INVALID,
                    "zero points are for an A of i4 with blockwise scales for each row");
    return HEDDLE_OK;
}

/* The operand's axis along which its blocks have their length. */
static int long_axis(OperandRole role) {
    return role_is_in_product(role);
}

Storage blocks_as_asked(const HeddleGemm *gemm, GemmOperand operand, OperandRole role) {
    const HeddleBlocks *blocks = blocks_of(gemm, operand);
    int along = long_axis(role), size[2];
    size[along] = MAX(blocks->length, 1);
    size[!along] = MAX(blocks->rows, 1);
    Storage storage = {role == ROLE_ZERO_POINT ? HEDDLE_I8 : blocks->type ?: HEDDLE_F32, role, SHAPE_BLOCKS,
                       .block = size[1], .row_block = size[0]};
    int64_t counts[2];
    for (int axis = 0; axis < 2; axis++)
        counts[axis] = ceil_div(operand_length(gemm, &storage, operand, axis), size[axis]);
    /* The stride of a single row or block says nothing. */
    bool rows_lie_together =
        counts[along] > 1 &&
        (blocks->row_stride == 1 ? blocks->block_stride != 1
                                 : counts[!along] <= 1 && blocks->block_stride > 1);
    storage.inner = along != rows_lie_together;
    storage.rows = counts[storage.inner];
    storage.columns = counts[!storage.inner];
    int64_t ld = rows_lie_together ? blocks->block_stride : blocks->row_stride;
    storage.ld = ld && storage.columns > 1 ? ld : storage.rows;
    return storage;
}

static bool is_batched(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand) {
    int64_t owners_stride = operand_rows[operand].side ? gemm->stride_b : gemm->stride_a;
    return gemm->batch > 1 && ragged_axis(gemm, storage, operand) < 0 &&
           (owners_stride || storage->role == ROLE_QUANTISER ||
            blocks_of(gemm, operand)->batch_stride);
}

HeddleStatus settle_block_strides(Problem *problem, GemmOperand operand) {
    HeddleGemm *gemm = &problem->gemm;
    HeddleBlocks *blocks = blocks_of(gemm, operand);
    Storage *storage = &problem->operands[operand];
    const char *name = gemm_operand_title(operand);
    bool by_row = storage->inner == long_axis(storage->role);
    int64_t along = by_row ? blocks->block_stride : blocks->row_stride;
    if (MIN(MIN(blocks->row_stride, blocks->block_stride), blocks->batch_stride) < 0)
        return fail(HEDDLE_INVALID, "a stride of %s is below 0", name);
    if (along > 1 && storage->rows > 1)
        return fail(HEDDLE_UNSUPPORTED,
                    "the row stride or the block stride of %s must be 1, but they are %" PRId64
                    " and %" PRId64,
                    name, blocks->row_stride, blocks->block_stride);
    if (storage->ld < storage->rows)
        return fail(HEDDLE_INVALID,
                    "the %s stride of %s is %" PRId64 ", less than the %" PRId64
                    " scales that lie together",
                    by_row ? "row" : "block", name, storage->ld, storage->rows);
    if (!by_row && storage->type != HEDDLE_F32)
        return fail(HEDDLE_UNSUPPORTED, "%s is %s, so those of a row must lie together", name,
                    type_name(storage->type));
    __int128 each = (__int128)storage->ld * storage->columns;
    __int128 stride = !is_batched(gemm, storage, operand) ? 0 : blocks->batch_stride ?: each;
    if (each > MAX_ELEMENTS || each + stride * MAX(gemm->batch - 1, 0) > MAX_ELEMENTS)
        return fail(HEDDLE_INVALID, "the byte count of %s overflows", name);
    if (stride && storage->role == ROLE_QUANTISER && stride < each - storage->ld + storage->rows)
        return fail(HEDDLE_INVALID,
                    "the batch stride of %s is %" PRId64 ", so those of two matrices would overlap",
                    name, blocks->batch_stride);
    storage->stride = blocks->batch_stride = (int64_t)stride;
    storage->batch = stride ? gemm->batch : 1;
    blocks->row_stride = by_row ? storage->ld : 1;
    blocks->block_stride = by_row ? 1 : storage->ld;
    return HEDDLE_OK;
}
