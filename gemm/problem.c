#include "gemm/problem.h"

#include "gemm/blocks.h"
#include "gemm/epilogue.h"
#include "gemm/experts.h"
#include "gemm/operands.h"
#include "gemm/overlap.h"
#include "gemm/training.h"
#include "support/integers.h"
#include "support/sized.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static HeddleStatus check_sizes(const HeddleGemm *gemm) {
    const char *const names[] = {"m", "n", "k", "the batch count"};
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->k, gemm->batch};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] < 0)
            return fail(HEDDLE_INVALID, "%s is %" PRId64 ", below 0", names[i], sizes[i]);
    return HEDDLE_OK;
}

static HeddleStatus check_type(HeddleType type, const char *name) {
    if (type == HEDDLE_TYPE_NONE)
        return fail(HEDDLE_INVALID, "%s is not set", name);
    if ((unsigned)type >= TYPE_COUNT)
        return fail(HEDDLE_INVALID, "%s is %d, which is no HeddleType", name, (int)type);
    if (type == HEDDLE_E8M0)
        return fail(HEDDLE_INVALID, "%s is e8m0, which only block scales can be", name);
    return HEDDLE_OK;
}

HeddleType usual_compute_type(HeddleType input) {
    switch (input) {
    case HEDDLE_F64:
    case HEDDLE_XF32: return input;
    case HEDDLE_I8: return HEDDLE_I32;
    default: return HEDDLE_F32;
    }
}

static HeddleStatus settle_types(HeddleGemm *gemm) {
    /* Quantising C takes no product. */
    if (!gemm->type_a && !gemm->k && gemm->blocks_d.length)
        gemm->type_a = HEDDLE_BF16;
    gemm->type_b = gemm->type_b ? gemm->type_b : gemm->type_a;
    gemm->type_c = gemm->type_c ? gemm->type_c : gemm->type_d;
    gemm->compute_type = gemm->compute_type
                             ? gemm->compute_type
                             : usual_compute_type(gemm_widens(gemm) ? gemm->type_b : gemm->type_a);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const OperandRow *row = &operand_rows[operand];
        if (row->asking != ASKED_BY_TYPE)
            continue;
        HeddleType *type = &GEMM_FIELD(HeddleType, gemm, row->asked);
        if (*type || !role_is_optional(row->role))
            TRY(check_type(*type, row->asked.name));
        if (*type == HEDDLE_XF32)
            *type = HEDDLE_F32;
    }
    return check_type(gemm->compute_type, "compute_type");
}

static HeddleStatus check_scales(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    HeddleScale mode = GEMM_FIELD(const HeddleScale, gemm, operand_rows[operand].asked);
    GemmOperand scaled = GEMM_A + operand_rows[operand].side;
    const char *name = gemm_operand_title(scaled);
    if ((unsigned)mode > HEDDLE_SCALE_BLOCKWISE)
        return fail(HEDDLE_INVALID, "%s's scale is %d, which is no HeddleScale", name, (int)mode);
    if (mode < HEDDLE_SCALE_BLOCK || mode == HEDDLE_SCALE_BLOCKWISE)
        return HEDDLE_OK;
    HeddleType type = operand_as_asked(problem, scaled).type;
    int block = operand_as_asked(problem, operand).block;
    if (type_bits(type) > 8 || type_is_integer(type))
        return fail(HEDDLE_UNSUPPORTED, "block scales need 8-, 6- or 4-bit floats, but %s is %s",
                    name, type_name(type));
    if (gemm->k % block)
        return fail(HEDDLE_UNSUPPORTED, "block scales need k to be a multiple of %d, not %" PRId64,
                    block, gemm->k);
    /* They are not shared by a batch, even when their operand is. */
    if ((double)MAX(MAX(gemm->m, gemm->n), gemm->gathered_columns) * (double)gemm->k *
            (double)MAX(gemm->batch, 1) >
        (double)MAX_ELEMENTS)
        return fail(HEDDLE_INVALID, "the byte count of the block scales overflows");
    return HEDDLE_OK;
}

static HeddleStatus settle_activation(HeddleGemm *gemm) {
    float *bounds = gemm->activation_arg;
    if ((unsigned)gemm->activation > HEDDLE_CLAMP)
        return fail(HEDDLE_INVALID, "the activation is %d, which is no HeddleActivation",
                    (int)gemm->activation);
    if (gemm->activation != HEDDLE_CLAMP)
        bounds[0] = bounds[1] = 0;
    else if (bounds[0] == 0 && bounds[1] == 0)
        return fail(HEDDLE_INVALID, "the activation is a clamp, but its bounds are not set: "
                                    "activation_arg is 0 to 0, which would make every result 0");
    if (!islessequal(bounds[0], bounds[1]))
        return fail(HEDDLE_INVALID, "cannot clamp to the range from %g to %g", bounds[0],
                    bounds[1]);
    return HEDDLE_OK;
}

/* As an infinity it would turn zeros into NaN, and small sums into infinities. */
static HeddleStatus check_coefficient(const HeddleGemm *gemm, const char *name, double value) {
    if (gemm->compute_type == HEDDLE_F64 || !isfinite(value) || isfinite((float)value))
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID, "%s is %g, but it is applied in f32, which ends at %g", name, value,
                FLT_MAX);
}

HeddleStatus coefficients_check(const HeddleGemm *gemm, double alpha, double beta) {
    TRY(check_coefficient(gemm, "alpha", alpha));
    return check_coefficient(gemm, "beta", beta);
}

static HeddleStatus settle_alignment(HeddleGemm *gemm) {
    if (gemm->alignment && !is_power_of_two(gemm->alignment))
        return fail(HEDDLE_INVALID, "the alignment is %u, not a power of two", gemm->alignment);
    bool is_stated = gemm->alignment;
    gemm->alignment = (uint32_t)alignment_of(gemm->alignment, FULL_ALIGNMENT);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        uint8_t *own = &OWN_ALIGNMENT(gemm, operand);
        /* No launch could check a default. */
        if (!*own && !is_stated && is_pointer_array(gemm, operand))
            *own = 1;
        if (*own && !is_power_of_two(*own))
            return fail(HEDDLE_INVALID, "the alignment of %s is %d, not a power of two",
                        gemm_operand_title(operand), *own);
        *own = MIN(*own, FULL_ALIGNMENT) == gemm->alignment ? 0 : MIN(*own, FULL_ALIGNMENT);
    }
    return HEDDLE_OK;
}

/* Whether count * step + rest is at most MAX_ELEMENTS; none of them is negative. */
static bool fits(int64_t count, int64_t step, int64_t rest) {
    return (__int128)count * step + rest <= MAX_ELEMENTS;
}

/* Fills in the defaults of its leading dimension and stride. */
static HeddleStatus settle_matrix(HeddleGemm *gemm, GemmOperand operand, const Storage *matrix) {
    const OperandRow *row = &operand_rows[operand];
    const char *name = gemm_operand_title(operand);
    int64_t *given_ld = &GEMM_FIELD(int64_t, gemm, row->ld);
    int64_t *given_stride = &GEMM_FIELD(int64_t, gemm, row->stride);
    int64_t ld = *given_ld ? *given_ld : MAX(matrix->rows, 1), stride = *given_stride;
    int64_t batch = ragged_axis(gemm, matrix, operand) < 0 ? gemm->batch : 1;
    if (matrix->shape != SHAPE_MATRIX) {
        *given_ld = *given_stride = 0;
        return HEDDLE_OK;
    }
    if (is_pointer_array(gemm, operand) || (operand == GEMM_AUX && !stride))
        stride = HEDDLE_PACKED;
    if (ld < matrix->rows)
        return fail(HEDDLE_INVALID, "%s is %" PRId64 ", less than the %" PRId64 " stored %s of %s",
                    row->ld.name, ld, matrix->rows, gemm->row_major ? "columns" : "rows", name);
    if (stride < HEDDLE_PACKED)
        return fail(HEDDLE_INVALID, "%s is %" PRId64 ", below 0", row->stride.name, stride);
    bool small = fits(MAX(matrix->columns, 1), ld, 0);
    if (batch <= 1)
        stride = 0;
    else if (small && stride == HEDDLE_PACKED)
        stride = ld * matrix->columns;
    if (!small || !fits(MAX(batch - 1, 0), stride, ld * matrix->columns))
        return fail(HEDDLE_INVALID,
                    "the byte count of %s overflows: %" PRId64 " x %" PRId64 " with %s %" PRId64
                    " and a batch of %" PRId64 " spans more than 2^56 elements",
                    name, matrix->rows, matrix->columns, row->ld.name, ld, batch);
    int bits = type_bits(matrix->type);
    bool bad_ld = matrix->columns > 1 && ld * bits % 8;
    if (matrix->rows && (bad_ld || stride * bits % 8))
        return fail(HEDDLE_UNSUPPORTED,
                    "%s is %" PRId64
                    ", but each column of %s must start on a byte, and %s has %d bits",
                    bad_ld ? row->ld.name : row->stride.name, bad_ld ? ld : stride, name,
                    type_name(matrix->type), bits);
    *given_ld = ld;
    *given_stride = stride;
    return HEDDLE_OK;
}

static HeddleStatus settle_operand(Problem *problem, GemmOperand operand) {
    const OperandRow *row = &operand_rows[operand];
    if (row->asking == ASKED_BY_MODE)
        TRY(check_scales(problem, operand));
    problem->operands[operand] = operand_as_asked(problem, operand);
    if (problem->operands[operand].shape == SHAPE_BLOCKS)
        TRY(settle_block_strides(problem, operand));
    if (row->ld.name)
        TRY(settle_matrix(&problem->gemm, operand, &problem->operands[operand]));
    return gemm_is_plain(&problem->gemm) ? HEDDLE_OK : check_expert_operand(problem, operand);
}

/* Matrices of a batch may interleave, as attention heads do, but two results need two places. */
static HeddleStatus check_results_apart(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    const OperandRow *row = &operand_rows[operand];
    const Storage *result = &problem->operands[operand];
    if (gemm->m == 0 || gemm->n == 0 || gemm->batch < 2 || gemm_groups_columns(gemm) ||
        !role_is_written(result->role))
        return HEDDLE_OK;
    /* If any two results meet, the first meets a later one. */
    int64_t ld = GEMM_FIELD(const int64_t, gemm, row->ld);
    Region first = {0, result->rows, result->columns, ld, .batch = 1}, later = first;
    later.start = later.stride = GEMM_FIELD(const int64_t, gemm, row->stride);
    later.batch = gemm->batch - 1;
    if (regions_overlap(&first, &later) == OVERLAP_NONE)
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID,
                "%s is %" PRId64 ", so the %" PRId64 " results (%" PRId64 " x %" PRId64
                ", %s %" PRId64 ") would overlap",
                row->stride.name, later.stride, gemm->batch, gemm->m, gemm->n, row->ld.name, ld);
}

static HeddleStatus check_layout(const HeddleGemm *gemm) {
    if (gemm->pointer_arrays && gemm_is_routed(gemm))
        return fail(HEDDLE_UNSUPPORTED, "arrays of pointers go with no groups or indices");
    if (gemm->pointer_arrays && gemm->gate)
        return fail(HEDDLE_UNSUPPORTED, "arrays of pointers go with no gate");
    if (gemm->row_major && (!gemm_is_plain(gemm) || gemm_widens(gemm) || gemm->blocks_d.length ||
                            gemm->batch_invariant))
        return fail(HEDDLE_UNSUPPORTED,
                    "gates, groups, indices, narrow weights, a quantised D and batch invariance "
                    "need each token to be a column in memory, so they cannot be row-major");
    return HEDDLE_OK;
}

static void drop_what_cannot_matter(HeddleGemm *gemm) {
    if (gemm->batch == 0) {
        gemm->m = 0;
        gemm->batch = 1;
    }
    if (gemm->alpha == 0 && !gemm_sums_factor(gemm))
        gemm->k = 0;
    if (gemm->k == 0) {
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_NONE;
        gemm->blocks_a = gemm->blocks_b = (HeddleBlocks){0};
        gemm->zero_points = gemm->alpha_vector = false;
    }
    if (gemm->beta == 0)
        gemm->scale_c = false;
    if ((gemm->type_a != HEDDLE_F8 && gemm->type_a != HEDDLE_BF8) || gemm_is_quantised(gemm))
        gemm->fast_accumulation = false;
}

HeddleStatus gemm_read(const HeddleGemm *given, HeddleGemm *gemm) {
    return SIZED_READ(HeddleGemm, stride_input, gemm, given);
}

HeddleStatus config_read(const HeddleConfig *given, HeddleConfig *config) {
    return SIZED_READ(HeddleConfig, band, config, given);
}

HeddleStatus problem_from_gemm(const HeddleGemm *gemm, Problem *problem) {
    HeddleGemm *ours = &problem->gemm;
    TRY(gemm_read(gemm, ours));
    memset(&problem->epilogue, 0, sizeof problem->epilogue);
    if (ours->epilogue)
        TRY(epilogue_copy(ours->epilogue, &problem->epilogue));
    ours->epilogue = NULL;
    for (size_t i = 0; i < sizeof ours->alignments.reserved; i++)
        if (ours->alignments.reserved[i])
            return fail(HEDDLE_UNSUPPORTED, "the HeddleGemm sets an alignment newer than Heddle %s",
                        HEDDLE_VERSION);
    TRY(check_sizes(ours));
    TRY(settle_types(ours));
    ours->alpha = ours->device_alpha ? 1 : ours->alpha;
    ours->beta = ours->device_beta ? 1 : ours->beta;
    TRY(coefficients_check(ours, ours->alpha, ours->beta));
    TRY(settle_activation(ours));
    TRY(settle_experts(ours));
    TRY(settle_blocks(ours));
    TRY(settle_training(ours));
    TRY(check_layout(ours));
    TRY(settle_alignment(ours));
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        TRY(settle_operand(problem, operand));
    TRY(check_results_apart(problem, GEMM_D));
    TRY(check_results_apart(problem, GEMM_AUX));
    drop_what_cannot_matter(ours);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        operand_lay_out(problem, operand);
    return HEDDLE_OK;
}
