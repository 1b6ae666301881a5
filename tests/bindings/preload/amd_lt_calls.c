#include "tests/bindings/preload/amd_lt_calls.h"

#define SET_LAYOUT(number, Type, value) \
    MUST(hipblasLtMatrixLayoutSetAttribute(layout, number, &(Type){value}, sizeof(Type)))
#define SET(number, Type, value) \
    MUST(hipblasLtMatmulDescSetAttribute(descriptor, number, &(Type){value}, sizeof(Type)))

/* A batch's starts with a wrong leading dimension, so that the setter matters. */
static void *make_layout(const JobMatrix *matrix, int64_t batch) {
    void *layout;
    MUST(hipblasLtMatrixLayoutCreate(&layout, data_type_number(matrix->type), matrix->rows,
                                     matrix->columns, batch > 1 ? 1 : matrix->ld));
    if (matrix->is_row_major)
        SET_LAYOUT(LAYOUT_ORDER, int32_t, 1);
    if (batch > 1) {
        SET_LAYOUT(LAYOUT_LD, int64_t, matrix->ld);
        SET_LAYOUT(LAYOUT_BATCH, int32_t, (int32_t)batch);
        SET_LAYOUT(LAYOUT_STRIDE, int64_t, matrix->stride);
    }
    return layout;
}

static void *create_descriptor(HeddleType compute) {
    void *descriptor;
    MUST(
        hipblasLtMatmulDescCreate(&descriptor,
                                  compute == HEDDLE_F64    ? COMPUTE_F64
                                  : compute == HEDDLE_I32  ? COMPUTE_I32
                                  : compute == HEDDLE_XF32 ? COMPUTE_TF32
                                                           : COMPUTE_F32,
                                  data_type_number(compute == HEDDLE_XF32 ? HEDDLE_F32 : compute)));
    return descriptor;
}

static void *make_descriptor(const Job *job, const Method *method) {
    void *descriptor = create_descriptor(job->compute_type);
    if (job->a.is_transposed)
        SET(DESC_TRANS_A, int32_t, OPERATION_T);
    if (job->b.is_transposed)
        SET(DESC_TRANS_B, int32_t, OPERATION_T);
    SET(DESC_EPILOGUE, int32_t, job_epilogue(job, epilogue_numbers[job->activation]));
    if (job->aux.data) {
        SET(DESC_AUX, void *, job->aux.data);
        SET(DESC_AUX_LD, int64_t, job->aux.ld);
        SET(DESC_AUX_STRIDE, int64_t, job->aux.stride);
        if (job->aux.type != job->d.type)
            SET(DESC_AUX_TYPE, int32_t, data_type_number(job->aux.type));
    }
    SET(DESC_AMAX, void *, job->amax);
    SET(DESC_BIAS, void *, job->bias);
    if (method->names_bias_type)
        SET(DESC_BIAS_TYPE, int32_t, data_type_number(job->bias_type));
    if (job->activation == HEDDLE_CLAMP) {
        SET(DESC_CLAMP_LOW, float, job->clamp[0]);
        SET(DESC_CLAMP_HIGH, float, job->clamp[1]);
    }
    SET(DESC_SCALE_A, void *, job->scale_a);
    SET(DESC_SCALE_B, void *, job->scale_b);
    SET(DESC_SCALE_C, void *, job->scale_c);
    SET(DESC_SCALE_D, void *, job->scale_d);
    SET(DESC_SCALE_MODE_A, int32_t, scale_mode_numbers[job->scale]);
    SET(DESC_SCALE_MODE_B, int32_t, scale_mode_numbers[job->scale]);
    if (job->alpha_vector || method->are_coefficients_on_device)
        SET(DESC_POINTER_MODE, int32_t, job->alpha_vector ? ALPHA_VECTOR : ON_DEVICE);
    if (method->attribute_bytes) /* which the library may refuse */
        hipblasLtMatmulDescSetAttribute(descriptor, method->attribute, &method->attribute_value,
                                        method->attribute_bytes);
    return descriptor;
}

int call_hipblaslt(Handle *handle, const Job *job, const Method *method) {
    void *descriptor = make_descriptor(job, method);
    void *layouts[] = {make_layout(&job->a, job->batch), make_layout(&job->b, job->batch),
                       make_layout(&job->c, job->batch), make_layout(&job->d, job->batch)};
    int status = hipblasLtMatmul(
        handle, descriptor, job->alpha_vector ?: method->coefficients, job->a.data, layouts[0],
        job->b.data, layouts[1], (char *)method->coefficients + 8, job->c.data, layouts[2],
        job->d.data, layouts[3], NULL, method->workspace, method->workspace_bytes, method->stream);
    for (int i = 0; i < 4; i++)
        MUST(hipblasLtMatrixLayoutDestroy(layouts[i]));
    MUST(hipblasLtMatmulDescDestroy(descriptor));
    return status;
}
