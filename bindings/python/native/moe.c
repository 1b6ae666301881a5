#include "moe.h"

#include "checks.h"
#include "packed.h"

typedef struct {
    Product up, down;
    View *ids, *weights;
} Layer;

static bool check_routing(Call *call, const Layer *layer) {
    const View *x = layer->up.left, *ids = layer->ids, *weights = layer->weights;
    if (ids->rank != x->rank || weights->rank != x->rank ||
        !view_sizes_match(ids, x, x->rank - 1) || !view_sizes_match(weights, ids, x->rank))
        return call_fail(call,
                         "topk_ids is %s and topk_weights %s, but both must have top_k values for "
                         "each token of x %s",
                         view_shape(ids).text, view_shape(weights).text, view_shape(x).text);
    if (view_size_from_end(ids, 1) > INT32_MAX)
        return call_fail(call, "topk_ids is %s, with too many for a token", view_shape(ids).text);
    return check_indices(call, ids) && check_wide_float(call, weights);
}

/* One of the layer's two products, as if every token met every expert. */
static bool state_stage(Call *call, Product *stage, int64_t experts) {
    const View *x = stage->left, *weight = stage->right;
    if (!state_weight(call, stage) || !check_same_dtype(call, x, stage->bias) ||
        !check_multipliable(call, x, weight, 1))
        return false;
    stage->groups = GROUPS_OF_ROWS;
    stage->group_count = experts;
    stage->result->dtype = x->dtype;
    for (int axis = 0; axis < x->rank - 1; axis++)
        view_append(stage->result, x->sizes[axis]);
    view_append(stage->result, weight->sizes[1]);
    return check_matrix_shape(call, stage->bias, experts, weight->sizes[1]) &&
           product_apply_gate(call, stage);
}

static bool state_layer(Call *call, Layer *layer) {
    const View *w13 = layer->up.right, *w2 = layer->down.right;
    if (w13->rank != 3 || w2->rank != 3 || w13->sizes[0] != w2->sizes[0])
        return call_fail(call, "w13 is %s and w2 is %s, but they must be [E, 2I, K] and [E, K, I]",
                         view_shape(w13).text, view_shape(w2).text);
    if (!check_wide_float(call, layer->up.left) || !state_stage(call, &layer->up, w13->sizes[0]))
        return false;
    view_pack(layer->up.result);
    return state_stage(call, &layer->down, w2->sizes[0]) && check_routing(call, layer);
}

static bool make_readable(Call *call, const Layer *layer) {
    View *x = layer->up.left;
    if (!quantise_tokens(call, &layer->up))
        return false;
    /* Tokens are gathered, so each must lie together. */
    if (view_size_from_end(x, 1) > 1 && x->strides[x->rank - 1] != 1 && !call_copy(call, x))
        return false;
    return product_make_readable(call, &layer->up) && product_make_readable(call, &layer->down) &&
           call_make_contiguous(call, layer->ids) && call_make_contiguous(call, layer->weights);
}

static bool run_layer(Call *call, const Layer *layer) {
    View *result = layer->down.result;
    if (!call_open_device(call) || !call_allocate(call, result))
        return false;
    if (view_count(result, 0, result->rank) == 0)
        return true;
    if (!make_readable(call, layer))
        return false;
    HeddleGemm up = product_gemm(&layer->up), down = product_gemm(&layer->down);
    up.workspace_bytes = down.workspace_bytes = 0;
    if (quantises_tokens(&layer->down)) {
        up.type_d = down.type_b = HEDDLE_F8;
        up.blocks_d = down.blocks_b = layer->down.left_scale.blocks;
    }
    HeddleMoe request = HEDDLE_MOE_INIT;
    request.up = &up;
    request.down = &down;
    request.top_k = (int32_t)view_size_from_end(layer->ids, 1);
    request.wide_ids = view_is_int64(layer->ids);
    request.weight_type = layer->weights->dtype->type;

    HeddleOperands of_up = product_operands(&layer->up), of_down = product_operands(&layer->down);
    HeddleMoeOperands operands = HEDDLE_MOE_OPERANDS_INIT;
    operands.up = &of_up;
    operands.down = &of_down;
    operands.ids = layer->ids->data;
    operands.weights = layer->weights->data;
    return call_check(call, heddle_moe_workspace_bytes(call->context, &request,
                                                       &operands.workspace_bytes)) &&
           call_allocate_workspace(call, operands.workspace_bytes, &operands.workspace) &&
           call_check(call, heddle_moe(call->context, &request, &operands, call->stream));
}

void moe(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View x, w13, w2, bias13, bias2, ids, weights;
    View hidden = {"the gate's result"}, result = {"the result"}; /* the library holds the first */
    Layer layer = {
        {&x, &w13, .result = &hidden}, {&hidden, &w2, .result = &result}, &ids, &weights};
    call_begin(&call, "moe");
    Packing of_w13, of_w2;
    take_packing(&call, stack, &of_w13, &layer.up);
    const TorchValue *rest = &stack[PACKING_ARGUMENTS];
    take_packing(&call, rest, &of_w2, &layer.down);
    rest += PACKING_ARGUMENTS;
    call_take(&call, "x", rest[0], &x);
    call_take(&call, "w13", rest[1], &w13);
    call_take(&call, "w2", rest[2], &w2);
    layer.up.bias = call_take_optional(&call, "bias13", rest[3], &bias13);
    layer.down.bias = call_take_optional(&call, "bias2", rest[4], &bias2);
    call_take(&call, "topk_ids", rest[5], &ids);
    call_take(&call, "topk_weights", rest[6], &weights);
    layer.up.batch_invariant = layer.down.batch_invariant = rest[7].flag;
    layer.up.gate = gate_from(&rest[8]);
    if (call_is_sound(&call) && state_layer(&call, &layer))
        run_layer(&call, &layer);
    call_end(&call, &result, NULL, stack);
}
