#include "product.h"

/* An offer: a call allocates only what its kernel uses. This much holds an aligned copy of a large
 * vocabulary's logits. */
#define WORKSPACE_BYTES (UINT64_C(1) << 30)

enum { FULL_ALIGNMENT = 16 };

/* How a GEMM reads an operand: where it lies, or else from a contiguous copy. */
typedef struct {
    int64_t rows, ld, batch_stride;
    bool k_is_contiguous, needs_copy;
} Layout;

static Layout layout_of(const View *view, int batch_rank) {
    int k_axis = view->rank - 1;
    int64_t rows = view_count(view, batch_rank, k_axis), k = view->sizes[k_axis];
    Layout packed = {rows, k, HEDDLE_PACKED, .k_is_contiguous = true};
    if (view_count(view, 0, view->rank) == 0)
        return packed;
    int64_t batch_stride, row_stride, k_stride = view->strides[k_axis];
    if (view_fold(view, 0, batch_rank, &batch_stride) &&
        view_fold(view, batch_rank, k_axis, &row_stride)) {
        if ((k == 1 || k_stride == 1) && (rows == 1 || row_stride >= k))
            return (Layout){rows, rows == 1 ? k : row_stride, batch_stride, true};
        if ((rows == 1 || row_stride == 1) && k > 1 && k_stride >= rows)
            return (Layout){rows, k_stride, batch_stride, false};
    }
    packed.needs_copy = true;
    return packed;
}

static bool is_contiguous(const View *view) {
    int64_t stride;
    return view_count(view, 0, view->rank) <= 1 ||
           (view_fold(view, 0, view->rank, &stride) && stride == 1);
}

static const void *data_of(const View *view) {
    return view ? view->data : NULL;
}

static HeddleScale scale_kind(const View *scale) {
    if (!scale)
        return HEDDLE_SCALE_NONE;
    return scale->sizes[0] == 1 ? HEDDLE_SCALE_SCALAR : HEDDLE_SCALE_VECTOR;
}

/* A bias that differs from row to row is the GEMM's C. */
static bool bias_is_matrix(const Product *product) {
    return product->bias && product->bias->rank > 1;
}

/* 0 for full alignment, so that calls which differ in nothing else share a selection. */
static uint8_t alignment_of(const View *view) {
    uintptr_t bits = (uintptr_t)data_of(view) % FULL_ALIGNMENT;
    return (uint8_t)(bits & -bits);
}

HeddleGemm product_gemm(const Product *product) {
    const View *left = product->left, *right = product->right;
    Layout a = layout_of(right, product->batch_rank), b = layout_of(left, product->batch_rank);
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = a.rows;
    gemm.n = b.rows;
    gemm.k = left->sizes[left->rank - 1];
    gemm.batch = view_count(left, 0, product->batch_rank);
    gemm.type_a = right->dtype->type;
    gemm.trans_a = a.k_is_contiguous;
    gemm.lda = a.ld;
    gemm.stride_a = a.batch_stride;
    gemm.scale_a = scale_kind(product->right_scale);
    gemm.type_b = left->dtype->type;
    gemm.trans_b = !b.k_is_contiguous;
    gemm.ldb = b.ld;
    gemm.stride_b = b.batch_stride;
    gemm.scale_b = scale_kind(product->left_scale);
    gemm.type_d = product->result->dtype->type;
    if (bias_is_matrix(product)) {
        gemm.beta = 1;
        gemm.type_c = product->bias->dtype->type;
    } else if (product->bias) {
        gemm.bias_type = product->bias->dtype->type;
    }
    gemm.activation = product->activation;
    gemm.batch_invariant = product->batch_invariant;
    gemm.fast_accumulation = product->fast_accumulation;
    gemm.alignments = (HeddleAlignments){.a = alignment_of(right),
                                         .b = alignment_of(left),
                                         .scale_a = alignment_of(product->right_scale),
                                         .scale_b = alignment_of(product->left_scale)};
    *(bias_is_matrix(product) ? &gemm.alignments.c : &gemm.alignments.bias) =
        alignment_of(product->bias);
    gemm.workspace_bytes = WORKSPACE_BYTES;
    return gemm;
}

static bool make_readable(Call *call, const Product *product) {
    View *operands[] = {product->left, product->right};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
        if (layout_of(operands[i], product->batch_rank).needs_copy && !call_copy(call, operands[i]))
            return false;
    View *others[] = {product->bias, product->left_scale, product->right_scale};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (others[i] && !is_contiguous(others[i]) && !call_copy(call, others[i]))
            return false;
    return true;
}

static bool allocate_workspace(Call *call, uint64_t bytes, void **memory) {
    View workspace = {"the workspace", .dtype = dtype_named("uint8"), .rank = 1,
                      .sizes = {(int64_t)bytes}};
    bool allocated = call_allocate(call, &workspace);
    *memory = workspace.data;
    return allocated;
}

static bool launch(Call *call, const Product *product, const HeddleKernel *kernel, void *stream) {
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = product->right->data;
    operands.b = product->left->data;
    operands.d = product->result->data;
    operands.scale_a = data_of(product->right_scale);
    operands.scale_b = data_of(product->left_scale);
    *(bias_is_matrix(product) ? &operands.c : &operands.bias) = data_of(product->bias);
    uint64_t workspace_bytes = heddle_workspace_bytes(kernel);
    return (!workspace_bytes || allocate_workspace(call, workspace_bytes, &operands.workspace)) &&
           call_check(call, heddle_launch(kernel, &operands, stream));
}

bool product_run(Call *call, const Product *product) {
    HeddleContext *context;
    void *stream;
    if (!call_device(call, &context, &stream) || !call_allocate(call, product->result))
        return false;
    if (view_count(product->result, 0, product->result->rank) == 0)
        return true;
    if (!make_readable(call, product))
        return false;
    HeddleGemm gemm = product_gemm(product);
    HeddleKernel *kernel;
    bool launched = call_check(call, heddle_prepare(context, &gemm, NULL, &kernel)) &&
                    launch(call, product, kernel, stream);
    heddle_release(kernel);
    return launched;
}
