/* cuBLASLt. Like Heddle, it promotes fp8 sums unless the problem asks for fast accumulation. */
#include "gemm/problem.h"
#include "support/numbers.h"
#include "support/types.h"
#include "tests/bench/cublaslt/duel.h"

#include <cublasLt.h>

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c, d;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    uint64_t alpha, beta; /* of the compute type */
    bool lacks_c;         /* which an fp8 D cannot stand in for */
} Matmul;

static HeddleStatus status_of(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS
               ? HEDDLE_OK
               : fail(HEDDLE_DEVICE_ERROR, "cuBLASLt: %s", cublasLtGetStatusString(status));
}

#define CHECK(call) require(&duel->arena, status_of(call))

void rival_open(Duel *duel) {
    cublasLtHandle_t handle;
    CHECK(cublasLtCreate(&handle));
    duel->library = handle;
}

static const cudaDataType_t types[TYPE_COUNT] = {
    [HEDDLE_F64] = CUDA_R_64F,   [HEDDLE_F32] = CUDA_R_32F,    [HEDDLE_F16] = CUDA_R_16F,
    [HEDDLE_BF16] = CUDA_R_16BF, [HEDDLE_F8] = CUDA_R_8F_E4M3, [HEDDLE_I8] = CUDA_R_8I,
    [HEDDLE_I32] = CUDA_R_32I};

static cublasLtMatrixLayout_t layout(Duel *duel, HeddleType type, int64_t rows, int64_t columns,
                                     bool transposed, int32_t batch) {
    int64_t stride = rows * columns, ld = transposed ? columns : rows;
    cublasLtMatrixLayout_t made;
    CHECK(cublasLtMatrixLayoutCreate(&made, types[type], ld, stride / ld, ld));
    CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                           sizeof batch));
    CHECK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                           &stride, sizeof stride));
    return made;
}

static cublasStatus_t choose(Duel *duel, const Matmul *matmul, int most,
                             cublasLtMatmulHeuristicResult_t *choices, int *found) {
    return cublasLtMatmulAlgoGetHeuristic(duel->library, matmul->operation, matmul->a, matmul->b,
                                          matmul->c, matmul->d, matmul->preference, most, choices,
                                          found);
}

static HeddleStatus launch(Duel *duel, void *prepared, const HeddleOperands *operands) {
    const Matmul *matmul = prepared;
    if (operands->aux)
        TRY(status_of(cublasLtMatmulDescSetAttribute(
            matmul->operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER,
            (const void *)&operands->aux, sizeof(void *))));
    return status_of(cublasLtMatmul(
        duel->library, matmul->operation, &matmul->alpha, operands->a, matmul->a, operands->b,
        matmul->b, &matmul->beta, matmul->lacks_c ? NULL : operands->d, matmul->c, operands->d,
        matmul->d, &matmul->choice.algo, operands->workspace, WORKSPACE_BYTES, duel->stream));
}

HeddleStatus rival_choose_and_launch(Duel *duel, void *prepared, const HeddleOperands *operands) {
    Matmul *matmul = prepared;
    int found;
    TRY(status_of(choose(duel, matmul, 1, &matmul->choice, &found)));
    return launch(duel, matmul, operands);
}

#define SET(attribute, Type, value)                                                           \
    CHECK(cublasLtMatmulDescSetAttribute(matmul->operation, CUBLASLT_MATMUL_DESC_##attribute, \
                                         (const void *)&(Type){value}, sizeof(Type)))

static cublasLtEpilogue_t epilogue_of(const HeddleGemm *gemm) {
    if (gemm->gradient)
        return gemm->bias_gradient_type ? CUBLASLT_EPILOGUE_DGELU_BGRAD : CUBLASLT_EPILOGUE_DGELU;
    if (gemm->bias_gradient_type)
        return gemm->bias_source == HEDDLE_BIAS_SOURCE_A ? CUBLASLT_EPILOGUE_BGRADA
                                                         : CUBLASLT_EPILOGUE_BGRADB;
    return gemm->aux_type ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

static void describe_epilogue(Duel *duel, const HeddleGemm *gemm, Matmul *matmul) {
    HeddleOperands operands = duel_operands(duel, gemm, 0);
    SET(EPILOGUE, cublasLtEpilogue_t, epilogue_of(gemm));
    if (operands.bias || operands.bias_gradient)
        SET(BIAS_POINTER, void *, duel->vector);
    if (gemm->amax)
        SET(AMAX_D_POINTER, void *, duel->vector);
    if (gemm->aux_type) {
        SET(EPILOGUE_AUX_POINTER, void *, operands.aux);
        SET(EPILOGUE_AUX_LD, int64_t, gemm->m);
    }
}

static void describe(Duel *duel, const HeddleGemm *gemm, Matmul *matmul) {
    HeddleType sums = usual_compute_type(gemm->type_a);
    element_set(sums, &matmul->alpha, 0, 1);
    element_set(sums, &matmul->beta, 0, gemm->beta);
    CHECK(cublasLtMatmulDescCreate(&matmul->operation,
                                   gemm->compute_type == HEDDLE_XF32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                   : sums == HEDDLE_F64              ? CUBLAS_COMPUTE_64F
                                   : sums == HEDDLE_I32              ? CUBLAS_COMPUTE_32I
                                                                     : CUBLAS_COMPUTE_32F,
                                   types[sums]));
    describe_epilogue(duel, gemm, matmul);
    SET(TRANSA, cublasOperation_t, gemm->trans_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    SET(TRANSB, cublasOperation_t, gemm->trans_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (gemm->scale_a) {
        SET(A_SCALE_POINTER, float *, duel->one);
        SET(B_SCALE_POINTER, float *, duel->one);
        SET(FAST_ACCUM, int8_t, gemm->fast_accumulation);
    }
    matmul->a = layout(duel, gemm->type_a, gemm->m, gemm->k, gemm->trans_a, gemm->batch);
    matmul->b = layout(duel, gemm->type_a, gemm->k, gemm->n, gemm->trans_b, gemm->batch);
    matmul->c = layout(duel, gemm->type_c ?: gemm->type_d, gemm->m, gemm->n, false, gemm->batch);
    matmul->lacks_c = gemm->type_c;
    matmul->d = layout(duel, gemm->type_d, gemm->m, gemm->n, false, gemm->batch);
    CHECK(cublasLtMatmulPreferenceCreate(&matmul->preference));
    CHECK(cublasLtMatmulPreferenceSetAttribute(matmul->preference,
                                               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &(uint64_t){WORKSPACE_BYTES}, sizeof(uint64_t)));
}

int rival_prepare(Duel *duel, const HeddleGemm *gemm, Contender choices[RIVAL_CHOICES]) {
    Matmul common = {0};
    cublasLtMatmulHeuristicResult_t results[RIVAL_CHOICES];
    int found = 0, count = 0;
    describe(duel, gemm, &common);
    cublasStatus_t status = choose(duel, &common, RIVAL_CHOICES, results, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
        return 0;
    CHECK(status);
    HeddleOperands operands = duel_operands(duel, gemm, 0);
    for (int i = 0; i < found; i++) {
        common.choice = results[i];
        if (launch(duel, &common, &operands) == HEDDLE_OK)
            choices[count++] =
                (Contender){launch, arena_copy(&duel->arena, &common, 1, sizeof common)};
    }
    return count;
}
