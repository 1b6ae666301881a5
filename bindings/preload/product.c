#include "product.h"

#include "numbers.h"

#include <string.h>

const Code data_types[] = {{0, HEDDLE_F32},  {1, HEDDLE_F64},   {2, HEDDLE_F16}, {3, HEDDLE_I8},
                           {10, HEDDLE_I32}, {14, HEDDLE_BF16}, {28, HEDDLE_F8}, {29, HEDDLE_BF8},
                           {31, HEDDLE_F6},  {32, HEDDLE_BF6},  {33, HEDDLE_F4}, {0}};
const Code cublas_compute_types[] = {{64, HEDDLE_F16}, {68, HEDDLE_F32},  {70, HEDDLE_F64},
                                     {72, HEDDLE_I32}, {77, HEDDLE_XF32}, {0}};
const Code cublas_operations[] = {{0, AS_STORED}, {1, TRANSPOSED}, {2, TRANSPOSED}, {0}};

int meaning_of(const Code *codes, int64_t number) {
    while (codes->meaning && codes->number != number)
        codes++;
    return codes->meaning;
}

uint8_t odd_alignment(const void *pointer) {
    uintptr_t low_bits = (uintptr_t)pointer % 16;
    return (uint8_t)(low_bits & -low_bits);
}

static bool has_usual_types(const Product *product) {
    HeddleType a = product->a.type, b = product->b.type, c = product->c.type, d = product->d.type;
    HeddleType compute = product->compute_type;
    if (product->coefficient_type != (compute == HEDDLE_XF32 ? HEDDLE_F32 : compute))
        return false;
    if (is_narrow(a) && is_narrow(b)) {
        bool has_wide_c = c == HEDDLE_F16 || c == HEDDLE_BF16;
        return compute == HEDDLE_F32 &&
               (d == HEDDLE_F8 || d == HEDDLE_BF8 ? has_wide_c || c == d
                                                  : c == d && (has_wide_c || d == HEDDLE_F32));
    }
    if (a != b || c != d)
        return false;
    switch (a) {
    case HEDDLE_F64: return d == a && compute == a;
    case HEDDLE_F32: return d == a && (compute == a || compute == HEDDLE_XF32);
    case HEDDLE_F16:
    case HEDDLE_BF16:
        return compute == HEDDLE_F32 ? d == a || d == HEDDLE_F32
                                     : compute == HEDDLE_F16 && a == compute && d == a;
    case HEDDLE_I8: return d == HEDDLE_I32 && compute == d;
    default: return false;
    }
}

static bool has_shape(const Matrix *matrix, bool is_transposed, int64_t rows, int64_t columns) {
    return matrix->rows == (is_transposed ? columns : rows) &&
           matrix->columns == (is_transposed ? rows : columns) && matrix->ld >= matrix->rows &&
           matrix->stride >= 0;
}

static int64_t stride_of(const Matrix *matrix, int64_t batch) {
    return batch == 1 ? HEDDLE_PACKED : matrix->stride;
}

const char *describe_product(const Product *product, Call *call) {
    const Matrix *a = &product->a, *b = &product->b, *c = &product->c, *d = &product->d;
    bool trans_a = product->operation_a == TRANSPOSED, trans_b = product->operation_b == TRANSPOSED;
    int64_t m = d->rows, n = d->columns, k = trans_a ? a->rows : a->columns, batch = product->batch;
    if (!product->operation_a || !product->operation_b || !product->alpha || !product->beta ||
        m < 0 || n < 0 || k < 0 || batch < 0 || !has_shape(a, trans_a, m, k) ||
        !has_shape(b, trans_b, k, n) || !has_shape(c, false, m, n) || !has_shape(d, false, m, n) ||
        (product->workspace_bytes && !product->workspace))
        return INVALID_ARGUMENTS;
    if (!m || !n || !k || !batch)
        return "an empty product";
    if (!has_usual_types(product))
        return "types that Heddle does not multiply together";
    if (product->are_coefficients_on_device && product->coefficient_type == HEDDLE_F16)
        return "an f16 alpha and beta in device memory";

    /* The ledger hashes the padding too. */
    HeddleGemm *gemm = memset(&call->gemm, 0, sizeof call->gemm);
    gemm->struct_size = sizeof *gemm;
    gemm->m = m, gemm->n = n, gemm->k = k, gemm->batch = batch;
    gemm->trans_a = trans_a, gemm->trans_b = trans_b;
    gemm->lda = a->ld, gemm->ldb = b->ld, gemm->ldc = c->ld, gemm->ldd = d->ld;
    gemm->stride_a = stride_of(a, batch), gemm->stride_b = stride_of(b, batch);
    gemm->stride_c = stride_of(c, batch), gemm->stride_d = stride_of(d, batch);
    gemm->type_a = a->type, gemm->type_b = b->type, gemm->type_c = c->type, gemm->type_d = d->type;
    gemm->compute_type = product->compute_type == HEDDLE_F16 ? HEDDLE_F32 : product->compute_type;
    bool on_device = gemm->device_alpha = gemm->device_beta = product->are_coefficients_on_device;
    gemm->alpha = on_device ? 1 : read_element(product->coefficient_type, product->alpha);
    gemm->beta = on_device ? 1 : read_element(product->coefficient_type, product->beta);
    gemm->workspace_bytes = product->workspace_bytes;

    const void *read_c = gemm->beta != 0 ? c->data : NULL;
    gemm->logic_flags = read_c == d->data ? HEDDLE_LOGIC_C_EQUALS_D : 0;
    gemm->alignments.a = odd_alignment(a->data), gemm->alignments.b = odd_alignment(b->data);
    gemm->alignments.c = odd_alignment(read_c), gemm->alignments.d = odd_alignment(d->data);
    call->operands =
        (HeddleOperands){sizeof call->operands,
                         a->data,
                         b->data,
                         read_c,
                         (void *)d->data,
                         .workspace = product->workspace_bytes ? product->workspace : NULL,
                         .alpha = on_device ? product->alpha : NULL,
                         .beta = on_device ? product->beta : NULL};
    return NULL;
}
