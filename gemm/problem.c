#include "gemm/problem.h"

#include "gemm/epilogue.h"
#include "gemm/operands.h"
#include "gemm/overlap.h"
#include "support/integers.h"
#include "support/sized.h"
#include "support/types.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Few enough that an offset in bits, of any type, fits in 63. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* A matrix of the request, with the fields that may need their defaults. */
typedef struct {
    const char *name, *ld_name, *stride_name;
    HeddleType type;
    int64_t rows, columns;
    int64_t *ld, *stride;
} Matrix;

static HeddleStatus check_sizes(const HeddleGemm *gemm) {
    const char *const names[] = {"m", "n", "k", "the batch count"};
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->k, gemm->batch};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] < 0)
            return fail(HEDDLE_INVALID, "%s is %" PRId64 ", below 0", names[i], sizes[i]);
    return HEDDLE_OK;
}

static HeddleStatus settle_type(HeddleType *type, HeddleType otherwise, const char *name) {
    if (*type == HEDDLE_TYPE_NONE)
        *type = otherwise;
    if (*type == HEDDLE_TYPE_NONE)
        return fail(HEDDLE_INVALID, "%s is not set", name);
    if ((unsigned)*type >= TYPE_COUNT)
        return fail(HEDDLE_INVALID, "%s is %d, which is no HeddleType", name, (int)*type);
    if (*type == HEDDLE_E8M0)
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
    TRY(settle_type(&gemm->type_a, HEDDLE_TYPE_NONE, "type_a"));
    TRY(settle_type(&gemm->type_b, gemm->type_a, "type_b"));
    TRY(settle_type(&gemm->type_d, HEDDLE_TYPE_NONE, "type_d"));
    TRY(settle_type(&gemm->type_c, gemm->type_d, "type_c"));
    TRY(settle_type(&gemm->compute_type, usual_compute_type(gemm->type_a), "compute_type"));
    if (gemm->bias_type != HEDDLE_TYPE_NONE)
        TRY(settle_type(&gemm->bias_type, HEDDLE_TYPE_NONE, "bias_type"));
    HeddleType *stored[] = {&gemm->type_a, &gemm->type_b, &gemm->type_c, &gemm->type_d,
                            &gemm->bias_type};
    for (size_t i = 0; i < COUNT_OF(stored); i++)
        if (*stored[i] == HEDDLE_XF32)
            *stored[i] = HEDDLE_F32;
    return HEDDLE_OK;
}

static HeddleStatus check_scale(HeddleScale scale, HeddleType type, int64_t k, const char *name) {
    if ((unsigned)scale > HEDDLE_SCALE_BLOCK_SWIZZLED)
        return fail(HEDDLE_INVALID, "%s's scale is %d, which is no HeddleScale", name, (int)scale);
    if (scale < HEDDLE_SCALE_BLOCK)
        return HEDDLE_OK;
    if (type_bits(type) > 8 || type == HEDDLE_I8)
        return fail(HEDDLE_UNSUPPORTED, "block scales need 8-, 6- or 4-bit floats, but %s is %s",
                    name, type_name(type));
    if (k % SCALE_BLOCK_LENGTH)
        return fail(HEDDLE_UNSUPPORTED, "block scales need k to be a multiple of %d, not %" PRId64,
                    SCALE_BLOCK_LENGTH, k);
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

static HeddleStatus settle_alignment(HeddleGemm *gemm) {
    if (gemm->alignment && !is_power_of_two(gemm->alignment))
        return fail(HEDDLE_INVALID, "the alignment is %u, not a power of two", gemm->alignment);
    gemm->alignment = (uint32_t)alignment_of(gemm->alignment, FULL_ALIGNMENT);
    return HEDDLE_OK;
}

/* Whether count * step + rest is at most MAX_ELEMENTS; none of them is negative. */
static bool fits(int64_t count, int64_t step, int64_t rest) {
    return (__int128)count * step + rest <= MAX_ELEMENTS;
}

static HeddleStatus settle_matrix(const Matrix *matrix, int64_t batch) {
    int64_t ld = *matrix->ld ? *matrix->ld : MAX(matrix->rows, 1), stride = *matrix->stride;
    if (ld < matrix->rows)
        return fail(HEDDLE_INVALID,
                    "%s is %" PRId64 ", less than the %" PRId64 " stored rows of %s",
                    matrix->ld_name, ld, matrix->rows, matrix->name);
    if (stride < HEDDLE_PACKED)
        return fail(HEDDLE_INVALID, "%s is %" PRId64 ", below 0", matrix->stride_name, stride);
    bool small = fits(MAX(matrix->columns, 1), ld, 0);
    if (batch <= 1)
        stride = 0;
    else if (small && stride == HEDDLE_PACKED)
        stride = ld * matrix->columns;
    if (!small || !fits(MAX(batch - 1, 0), stride, ld * matrix->columns))
        return fail(HEDDLE_INVALID,
                    "the byte count of %s overflows: %" PRId64 " x %" PRId64 " with %s %" PRId64
                    " and a batch of %" PRId64 " spans more than 2^56 elements",
                    matrix->name, matrix->rows, matrix->columns, matrix->ld_name, ld, batch);
    int bits = type_bits(matrix->type);
    bool bad_ld = matrix->columns > 1 && ld * bits % 8;
    if (matrix->rows && (bad_ld || stride * bits % 8))
        return fail(HEDDLE_UNSUPPORTED,
                    "%s is %" PRId64
                    ", but each column of %s must start on a byte, and %s has %d bits",
                    bad_ld ? matrix->ld_name : matrix->stride_name, bad_ld ? ld : stride,
                    matrix->name, type_name(matrix->type), bits);
    *matrix->ld = ld;
    *matrix->stride = stride;
    return HEDDLE_OK;
}

static HeddleStatus settle_matrices(HeddleGemm *gemm, const HeddleEpilogue *epilogue) {
    int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    const Matrix matrices[] = {
        {"A", "lda", "stride_a", gemm->type_a, gemm->trans_a ? k : m, gemm->trans_a ? m : k,
         &gemm->lda, &gemm->stride_a},
        {"B", "ldb", "stride_b", gemm->type_b, gemm->trans_b ? n : k, gemm->trans_b ? k : n,
         &gemm->ldb, &gemm->stride_b},
        {"D", "ldd", "stride_d", gemm->type_d, m, n, &gemm->ldd, &gemm->stride_d},
        {"C", "ldc", "stride_c", gemm->type_c, m, n, &gemm->ldc, &gemm->stride_c},
    };
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        TRY(settle_matrix(&matrices[i], gemm->batch));
    for (uint32_t i = 0; i < HEDDLE_MAX_EPILOGUE_INPUTS; i++) {
        Matrix input = {gemm_operand_name(GEMM_INPUT + i),
                        "ld_input",
                        "stride_input",
                        epilogue->inputs[i].type,
                        m,
                        n,
                        &gemm->ld_input[i],
                        &gemm->stride_input[i]};
        if (epilogue->inputs[i].shape == HEDDLE_INPUT_MATRIX)
            TRY(settle_matrix(&input, gemm->batch));
        else
            *input.ld = *input.stride = 0;
    }
    /* Block scales are not shared by a batch, even when their operand is. */
    if (MAX(gemm->scale_a, gemm->scale_b) >= HEDDLE_SCALE_BLOCK &&
        (double)MAX(m, n) * (double)k * (double)gemm->batch > (double)MAX_ELEMENTS)
        return fail(HEDDLE_INVALID, "the byte count of the block scales overflows");
    return HEDDLE_OK;
}

/* Matrices of a batch may interleave, as attention heads do, but two results need two places. */
static bool outputs_overlap(const HeddleGemm *gemm) {
    if (gemm->m == 0 || gemm->n == 0 || gemm->batch < 2)
        return false;
    /* If any two results meet, the first meets a later one. */
    Region first = {0, gemm->m, gemm->n, gemm->ldd, .batch = 1}, later = first;
    later.start = later.stride = gemm->stride_d;
    later.batch = gemm->batch - 1;
    return regions_overlap(&first, &later) != OVERLAP_NONE;
}

static void drop_what_cannot_matter(HeddleGemm *gemm) {
    if (gemm->batch == 0) {
        gemm->m = 0;
        gemm->batch = 1;
    }
    if (gemm->alpha == 0)
        gemm->k = 0;
    if (gemm->k == 0)
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_NONE;
    if (gemm->beta == 0)
        gemm->scale_c = false;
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
    TRY(check_sizes(ours));
    TRY(settle_types(ours));
    TRY(check_scale(ours->scale_a, ours->type_a, ours->k, "A"));
    TRY(check_scale(ours->scale_b, ours->type_b, ours->k, "B"));
    TRY(settle_activation(ours));
    TRY(settle_alignment(ours));
    TRY(settle_matrices(ours, &problem->epilogue));
    if (outputs_overlap(ours))
        return fail(HEDDLE_INVALID,
                    "stride_d is %" PRId64 ", so the %" PRId64 " results (%" PRId64 " x %" PRId64
                    ", ldd %" PRId64 ") would overlap",
                    ours->stride_d, ours->batch, ours->m, ours->n, ours->ldd);
    drop_what_cannot_matter(ours);
    return HEDDLE_OK;
}
