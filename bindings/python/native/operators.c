/* Each operator checks its arguments by the rules of its PyTorch namesake, and states a Product. */
#include "operators.h"

#include "checks.h"
#include "grouped.h"
#include "moe.h"
#include "product.h"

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
    if (!check_wide_float(call, x) || !check_same_dtype(call, x, weight) ||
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

/* `axis` is that of the result along which the scale may vary. */
static bool state_scale(Call *call, Scale *stated, const View *result, int axis) {
    const View *scale = stated->values;
    if (!check_dtype(call, scale, "float32"))
        return false;
    int64_t count = view_count(scale, 0, scale->rank), sizes[2] = {1, 1};
    sizes[axis] = result->sizes[axis];
    if (count != 1 &&
        (scale->rank != 2 || scale->sizes[0] != sizes[0] || scale->sizes[1] != sizes[1]))
        return call_fail(call, "%s is %s, but must be one value or [%" PRId64 ", %" PRId64 "]",
                         scale->name, view_shape(scale).text, sizes[0], sizes[1]);
    stated->kind = count == 1 ? HEDDLE_SCALE_SCALAR : HEDDLE_SCALE_VECTOR;
    return true;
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
    return state_scale(call, &product->left_scale, result, 0) &&
           state_scale(call, &product->right_scale, result, 1) &&
           broadcast_bias(call, product, result->sizes[1]);
}

/* linear, or linear_inference with its activation and gate. */
static void linear(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)result_count;
    Call call;
    View x, weight, bias;
    Product product = {&x, &weight};
    call_begin(&call, "linear");
    call_take(&call, "x", stack[0], &x);
    call_take(&call, "the weight", stack[1], &weight);
    product.bias = call_take_optional(&call, "the bias", stack[2], &bias);
    product.batch_invariant = stack[3].flag;
    if (argument_count > 4) {
        product.activation = (HeddleActivation)stack[4].integer;
        product.gate = gate_from(&stack[5]);
    }
    product_finish(&call, state_linear, product, NULL, stack);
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
        {"linear", linear},
        {"linear_inference", linear},
        {"matmul", matmul},
        {"matmul_inference", matmul},
        {"scaled_mm", scaled_mm},
        {"scaled_mm_inference", scaled_mm},
        {"grouped_mm", grouped_mm},
        {"grouped_mm_inference", grouped_mm},
        {"scaled_grouped_mm", scaled_grouped_mm},
        {"scaled_grouped_mm_inference", scaled_grouped_mm},
        {"moe_inference", moe},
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
