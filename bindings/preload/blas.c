#include "blas.h"

#include "numbers.h"

static Matrix matrix_of(const BlasDialect *dialect, const BlasMatrix *given, int operation,
                        int rows, int columns) {
    return (Matrix){.data = given->data,
                    .type = meaning_of(dialect->types, given->type),
                    .rows = operation == TRANSPOSED ? columns : rows,
                    .columns = operation == TRANSPOSED ? rows : columns,
                    .ld = given->ld,
                    .stride = given->stride};
}

static const char *describe(const BlasDialect *dialect, const BlasArguments *given, Call *call) {
    if (!given->library->is_known)
        return UNKNOWN_VERSION;
    if (!given->handle)
        return INVALID_ARGUMENTS;
    if (given->has_pointer_arrays)
        return POINTER_ARRAYS;
    BlasState state = {0};
    const char *reason = dialect->read_state(given, &state);
    if (reason)
        return reason;
    call->stream = state.stream;

    int operation_a = meaning_of(dialect->operations, given->operation_a);
    int operation_b = meaning_of(dialect->operations, given->operation_b);
    HeddleType compute = meaning_of(dialect->compute_types, given->compute_type);
    Product product = {.a = matrix_of(dialect, &given->a, operation_a, given->m, given->k),
                       .b = matrix_of(dialect, &given->b, operation_b, given->k, given->n),
                       .c = matrix_of(dialect, &given->c, AS_STORED, given->m, given->n),
                       .d = matrix_of(dialect, &given->d, AS_STORED, given->m, given->n),
                       .operation_a = operation_a,
                       .operation_b = operation_b,
                       .batch = given->batch,
                       .compute_type = compute,
                       .coefficient_type = compute == HEDDLE_XF32 ? HEDDLE_F32 : compute,
                       .alpha = given->alpha,
                       .beta = given->beta,
                       .are_coefficients_on_device = state.pointer_mode,
                       .workspace = state.workspace,
                       .workspace_bytes = state.workspace_bytes};
    if (state.allows_xf32 && compute == HEDDLE_F32 && product.a.type == HEDDLE_F32)
        product.compute_type = HEDDLE_XF32;
    /* Only the Lt libraries multiply these. */
    if (is_narrow(product.a.type))
        product.a.type = HEDDLE_TYPE_NONE;
    return describe_product(&product, call);
}

int serve_blas_call(const BlasDialect *dialect, const char *routine, OriginalCall *original,
                    const BlasArguments *given) {
    Call call = {routine, dialect->vendor, original, given, given->c.data, (void *)given->d.data};
    if (is_forwarding())
        return original(given, call.c, call.d);
    call.declined = describe(dialect, given, &call);
    return serve(&call);
}
