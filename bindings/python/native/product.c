#include "product.h"

#include "packed.h"

#include <inttypes.h>

/* An offer: a call allocates only what its kernel uses. This much holds an aligned copy of a large
 * vocabulary's logits. */
#define WORKSPACE_BYTES (UINT64_C(1) << 30)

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

static int right_batch_rank(const Product *product) {
    return product->groups == GROUPS_OF_ROWS ? 1 : product->batch_rank;
}

static void *data_of(const View *view) {
    return view ? view->data : NULL;
}

/* A bias that differs from row to row is the GEMM's C. */
static bool bias_is_matrix(const Product *product) {
    return product->bias && product->bias->rank > 1 && !product->groups;
}

static HeddleBlocks blocks_of(const Scale *scale, int batch_rank) {
    HeddleBlocks blocks = scale->blocks;
    if (scale->kind != HEDDLE_SCALE_BLOCKWISE)
        return blocks;
    Layout layout = layout_of(scale->values, batch_rank);
    blocks.row_stride = layout.k_is_contiguous ? layout.ld : 1;
    blocks.block_stride = layout.k_is_contiguous ? 1 : layout.ld;
    blocks.batch_stride = layout.batch_stride == HEDDLE_PACKED ? 0 : layout.batch_stride;
    if (batch_rank && !blocks.batch_stride)
        blocks.batch_stride = view_count(scale->values, batch_rank, scale->values->rank);
    return blocks;
}

HeddleGemm product_gemm(const Product *product) {
    const View *left = product->left, *right = product->right;
    Layout a = layout_of(right, right_batch_rank(product)),
           b = layout_of(left, product->batch_rank);
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = a.rows;
    gemm.n = b.rows;
    gemm.k = left->sizes[left->rank - 1];
    gemm.batch = product->groups ? product->group_count : view_count(left, 0, product->batch_rank);
    gemm.grouping = product->ends ? HEDDLE_GROUP_ENDS : HEDDLE_UNGROUPED;
    gemm.wide_groups = product->ends && view_is_int64(product->ends);
    gemm.groups_along_k = product->groups == GROUPS_OF_K;
    gemm.type_a = right->dtype->type;
    gemm.trans_a = a.k_is_contiguous;
    gemm.lda = a.ld;
    gemm.stride_a = a.batch_stride;
    gemm.scale_a = product->right_scale.kind;
    gemm.blocks_a = blocks_of(&product->right_scale, right_batch_rank(product));
    gemm.zero_points = product->zero_points != NULL;
    gemm.type_b = left->dtype->type;
    gemm.trans_b = !b.k_is_contiguous;
    gemm.ldb = b.ld;
    gemm.stride_b = b.batch_stride;
    gemm.scale_b = product->left_scale.kind;
    gemm.blocks_b = blocks_of(&product->left_scale, product->batch_rank);
    gemm.type_d = product->result->dtype->type;
    if (bias_is_matrix(product)) {
        gemm.beta = 1;
        gemm.type_c = product->bias->dtype->type;
    } else if (product->bias) {
        gemm.bias_type = product->bias->dtype->type;
    }
    gemm.activation = product->activation;
    gemm.aux_type = product->aux ? product->aux->dtype->type : HEDDLE_TYPE_NONE;
    gemm.gradient = product->gradient;
    gemm.bias_gradient_type = product->bias_gradient ? gemm.type_d : HEDDLE_TYPE_NONE;
    gemm.bias_source = product->bias_source;
    gemm.gate = product->gate.kind;
    gemm.gate_order = product->gate.order;
    gemm.gate_limit = product->gate.limit;
    gemm.batch_invariant = product->batch_invariant;
    gemm.fast_accumulation = product->fast_accumulation;
    gemm.alignments = (HeddleAlignments){.a = view_alignment(right),
                                         .b = view_alignment(left),
                                         .scale_a = view_alignment(product->right_scale.values),
                                         .scale_b = view_alignment(product->left_scale.values),
                                         .zero_points = view_alignment(product->zero_points),
                                         .aux = view_alignment(product->aux)};
    *(bias_is_matrix(product) ? &gemm.alignments.c : &gemm.alignments.bias) =
        view_alignment(product->bias);
    gemm.workspace_bytes = WORKSPACE_BYTES;
    return gemm;
}

HeddleOperands product_operands(const Product *product) {
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = product->right->data;
    operands.b = product->left->data;
    operands.d = product->result->data;
    operands.scale_a = data_of(product->right_scale.values);
    operands.scale_b = data_of(product->left_scale.values);
    operands.zero_points = data_of(product->zero_points);
    operands.groups = data_of(product->ends);
    operands.aux = data_of(product->aux);
    operands.bias_gradient = data_of(product->bias_gradient);
    *(bias_is_matrix(product) ? &operands.c : &operands.bias) = data_of(product->bias);
    return operands;
}

bool product_apply_gate(Call *call, const Product *product) {
    if (!product->gate.kind)
        return true;
    int64_t columns = view_size_from_end(product->right, 2);
    if (columns % 2)
        return call_fail(call, "a gate needs as many gates as ups, but %s has %" PRId64 " outputs",
                         product->right->name, columns);
    product->result->sizes[product->result->rank - 1] /= 2;
    return true;
}

static bool make_factor_readable(Call *call, View *factor, int batch_rank) {
    return !layout_of(factor, batch_rank).needs_copy || call_copy(call, factor);
}

/* Scales of blocks have strides, unless zero points must match them or a batch shares them. */
static bool make_scale_readable(Call *call, const Product *product, const Scale *scale,
                                int batch_rank) {
    View *values = scale->values;
    if (scale->kind != HEDDLE_SCALE_BLOCKWISE || product->zero_points ||
        (batch_rank && !values->strides[0]))
        return call_make_contiguous(call, values);
    return make_factor_readable(call, values, batch_rank);
}

bool product_make_readable(Call *call, const Product *product) {
    int right_rank = right_batch_rank(product);
    return make_factor_readable(call, product->left, product->batch_rank) &&
           make_factor_readable(call, product->right, right_rank) &&
           make_scale_readable(call, product, &product->left_scale, product->batch_rank) &&
           make_scale_readable(call, product, &product->right_scale, right_rank) &&
           call_make_contiguous(call, product->zero_points) &&
           call_make_contiguous(call, product->bias) && call_make_contiguous(call, product->ends) &&
           call_make_contiguous(call, product->aux);
}

static bool run(Call *call, const Product *product) {
    if (!call_open_device(call) || !call_allocate(call, product->result) ||
        (product->second_result && !call_allocate(call, product->second_result)))
        return false;
    if (view_count(product->result, 0, product->result->rank) == 0)
        return true;
    if (product->groups == GROUPS_OF_ROWS && product->zeroes_ungrouped_rows &&
        torch.zero_(product->result->tensor))
        return call_fail(call, "PyTorch cannot zero the result");
    if (!quantise_tokens(call, product) || !product_make_readable(call, product))
        return false;
    HeddleGemm gemm = product_gemm(product);
    return call_launch(call, &gemm, product_operands(product));
}

void product_finish(Call *call, bool (*state)(Call *, Product *), Product product,
                    const Dtype *result_dtype, TorchValue *stack) {
    View result = {"the result", .dtype = result_dtype};
    product.result = &result;
    if (call_is_sound(call) && state(call, &product) && product_apply_gate(call, &product))
        run(call, &product);
    call_end(call, &result, product.second_result, stack);
}
