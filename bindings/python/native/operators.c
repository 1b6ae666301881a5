/* Each operator checks its arguments by the rules of its PyTorch namesake, and states a Product. */
#include "operators.h"

#include "checks.h"
#include "gradients.h"
#include "grouped.h"
#include "moe.h"
#include "packed.h"

#include <inttypes.h>

/* One value for each column, if that is all that it holds, and otherwise one for each result. */
static bool broadcast_bias(Call *call, const Product *product, int64_t columns) {
    View *bias = product->bias;
    const View *result = product->result;
    if (!bias)
        return true;
    bool is_vector =
        view_count(bias, 0, bias->rank - 1) == 1 && view_size_from_end(bias, 1) <= columns;
    /* After scales the two are rounded differently, and one token's matrix looks like a vector. */
    is_vector &= !(product->batch_invariant && product->left_scale.values && bias->rank > 1);
    if (!view_expand(bias, result->rank, result->sizes))
        return call_fail(call, "the bias %s cannot be broadcast to the result's %s",
                         view_shape(bias).text, view_shape(result).text);
    if (is_vector) {
        bias->strides[0] = bias->rank ? bias->strides[bias->rank - 1] : 0;
        bias->sizes[0] = columns;
        bias->rank = 1;
    } else if (bias->rank == 1) {
        view_expand(bias, 2, (int64_t[]){1, bias->sizes[0]});
    }
    return true;
}

static bool state_linear(Call *call, Product *product) {
    View *x = product->left, *weight = product->right, *result = product->result;
    if (!check_wide_float(call, x) || !state_weight(call, product) ||
        !check_same_dtype(call, x, product->bias))
        return false;
    if (weight->rank > 2)
        return call_fail(call, "the weight is %s, but must have one or two dimensions",
                         view_shape(weight).text);
    if (!check_multipliable(call, x, weight, 1))
        return false;
    int64_t columns = view_size_from_end(weight, 2);
    result->dtype = x->dtype;
    for (int axis = 0; axis < x->rank - 1; axis++)
        view_append(result, x->sizes[axis]);
    if (weight->rank == 2)
        view_append(result, columns);
    return broadcast_bias(call, product, columns);
}

/* Gives the operand the result's batch axes, and an axis of rows. */
static void expand_to_batch(View *operand, const View *result, int batch_rank) {
    int64_t sizes[MAX_RANK];
    for (int axis = 0; axis < batch_rank; axis++)
        sizes[axis] = result->sizes[axis];
    sizes[batch_rank] = view_size_from_end(operand, 2);
    sizes[batch_rank + 1] = view_size_from_end(operand, 1);
    view_expand(operand, batch_rank + 2, sizes);
}

static bool state_matmul(Call *call, Product *product) {
    View *a = product->left, *b = product->right, *result = product->result;
    if (!check_wide_float(call, a) || !check_same_dtype(call, a, b) ||
        !check_multipliable(call, a, b, 2))
        return false;
    result->dtype = a->dtype;
    for (int axis = a->rank > b->rank ? a->rank : b->rank; axis > 2; axis--) {
        int64_t of_a = view_size_from_end(a, axis), of_b = view_size_from_end(b, axis);
        if (of_a != of_b && of_a != 1 && of_b != 1)
            return call_fail(call, "the batches of a %s and b %s cannot be broadcast together",
                             view_shape(a).text, view_shape(b).text);
        view_append(result, of_a == 1 ? of_b : of_a);
    }
    int batch_rank = result->rank;
    view_transpose(b);
    if (a->rank > 1)
        view_append(result, view_size_from_end(a, 2));
    if (b->rank > 1)
        view_append(result, view_size_from_end(b, 2));
    /* With one b for the whole batch, all of a's rows make one product, which reads b once. */
    if (view_count(b, 0, b->rank - 2) != 1) {
        expand_to_batch(a, result, batch_rank);
        expand_to_batch(b, result, batch_rank);
        product->batch_rank = batch_rank;
    }
    return true;
}

/* The factor is [rows, k]. The caller's scale has its rows along `axis`, and k along the other. */
static bool state_scale(Call *call, Scale *scale, const View *factor, int axis) {
    View *values = scale->values;
    if (!check_dtype(call, values, "float32"))
        return false;
    scale->kind = HEDDLE_SCALE_SCALAR;
    if (view_count(values, 0, values->rank) == 1)
        return true;
    scale->kind = HEDDLE_SCALE_VECTOR;
    if (values->rank == 2 && values->sizes[axis] == factor->sizes[0] && values->sizes[!axis] == 1)
        return true;
    ShapeText shape = view_shape(values);
    if (axis)
        view_transpose(values);
    int64_t rows = factor->sizes[0];
    return try_block_scale(scale, factor) ||
           call_fail(call,
                     "%s is %s, but must be one value, [%" PRId64 ", %" PRId64
                     "] or, for blocks, %s",
                     values->name, shape.text, axis ? 1 : rows, axis ? rows : 1,
                     axis ? "[K/128, N/128] or [K/128, N]" : "[T, K/128]");
}

static bool state_scaled_mm(Call *call, Product *product) {
    View *a = product->left, *b = product->right, *result = product->result;
    if (!check_scaled_dtypes(call, a, b, product->bias, result->dtype))
        return false;
    if (a->rank != 2 || b->rank != 2)
        return call_fail(call, "a is %s and b is %s, but both must be matrices", view_shape(a).text,
                         view_shape(b).text);
    if (!check_multipliable(call, a, b, 2))
        return false;
    view_append(result, a->sizes[0]);
    view_append(result, b->sizes[1]);
    view_transpose(b);
    return state_scale(call, &product->left_scale, a, 0) &&
           state_scale(call, &product->right_scale, b, 1) &&
           broadcast_bias(call, product, result->sizes[1]);
}

/* ReLU's result tells its derivative as well as its input does. */
static bool state_activated_linear(Call *call, Product *product) {
    if (!state_linear(call, product))
        return false;
    View *aux = product->second_result;
    bool keeps_input = product->activation != HEDDLE_RELU;
    *aux = keeps_input ? *product->result : (View){.dtype = product->left->dtype, .rank = 1};
    aux->name = "the activation's input";
    product->aux = keeps_input ? aux : NULL;
    return true;
}

/* The arguments of linear, and then perhaps an activation, and then perhaps a gate. */
static void run_linear(Call *call, Product product, const TorchValue *arguments, uint64_t count,
                       TorchValue *stack) {
    View x, weight, bias;
    call_take(call, "x", arguments[0], product.left = &x);
    call_take(call, "the weight", arguments[1], product.right = &weight);
    product.bias = call_take_optional(call, "the bias", arguments[2], &bias);
    product.batch_invariant = arguments[3].flag;
    if (count > 4)
        product.activation = (HeddleActivation)arguments[4].integer;
    if (count > 5)
        product.gate = gate_from(&arguments[5]);
    product_finish(call, product.second_result ? state_activated_linear : state_linear, product,
                   NULL, stack);
}

static void linear(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    Call call;
    View aux;
    call_begin(&call, "linear");
    run_linear(&call, (Product){.second_result = result_count > 1 ? &aux : NULL}, stack,
               argument_count, stack);
}

static void packed_linear(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)result_count;
    Call call;
    Packing packing;
    Product product = {0};
    call_begin(&call, "linear");
    take_packing(&call, stack, &packing, &product);
    run_linear(&call, product, &stack[PACKING_ARGUMENTS], argument_count - PACKING_ARGUMENTS,
               stack);
}

static void matmul(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View a, b;
    call_begin(&call, "matmul");
    call_take(&call, "a", stack[0], &a);
    call_take(&call, "b", stack[1], &b);
    product_finish(&call, state_matmul, (Product){&a, &b, .batch_invariant = stack[2].flag}, NULL,
                   stack);
}

static void scaled_mm(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View a, b, scale_a, scale_b, bias;
    Product product = {&a, &b, .left_scale = {&scale_a}, .right_scale = {&scale_b}};
    call_begin(&call, "scaled_mm");
    call_take(&call, "a", stack[0], &a);
    call_take(&call, "b", stack[1], &b);
    call_take(&call, "scale_a", stack[2], &scale_a);
    call_take(&call, "scale_b", stack[3], &scale_b);
    product.bias = call_take_optional(&call, "the bias", stack[4], &bias);
    product.batch_invariant = stack[6].flag;
    product.fast_accumulation = stack[7].flag;
    product.gate = gate_from(&stack[8]);
    product_finish(&call, state_scaled_mm, product, dtype_with_code(stack[5].dtype), stack);
}

bool operators_register(void) {
    static const struct {
        const char *name;
        TorchKernel *kernel;
    } operators[] = {
#define TWINS(name) {#name, name}, {#name "_inference", name}
        TWINS(linear),
        TWINS(packed_linear),
        TWINS(matmul),
        TWINS(scaled_mm),
        TWINS(grouped_mm),
        TWINS(scaled_grouped_mm),
        TWINS(packed_grouped_mm),
        TWINS(moe),
        {"activated_linear", linear},
        {"activation_gradient", activation_gradient},
        {"weight_and_bias_gradients", weight_and_bias_gradients},
    };
    /* ROCm's tensors have the CUDA key too. Deleting a library would undo its registrations. */
    static const char *const keys[] = {"CPU", "CUDA"};
    for (size_t key = 0; key < sizeof keys / sizeof *keys; key++) {
        TorchLibrary library;
        if (torch.library_init_impl("heddle", keys[key], __FILE__, __LINE__, &library))
            return false;
        for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
            if (torch.library_impl(library, operators[i].name, operators[i].kernel))
                return false;
    }
    return true;
}
