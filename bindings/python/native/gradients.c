#include "gradients.h"

#include "checks.h"
#include "product.h"

/* Both have a row for each token. An empty product would leave the sums unwritten. */
static bool check_tokens(Call *call, const View *gradient, const View *other) {
    if (!check_wide_float(call, gradient) || !check_same_dtype(call, gradient, other))
        return false;
    if (gradient->rank != 2 || other->rank != 2 || !view_sizes_match(gradient, other, 1) ||
        !view_count(gradient, 0, 2) || !view_count(other, 0, 2))
        return call_fail(call,
                         "the gradient %s and %s %s must be matrices with the same rows, and not "
                         "empty",
                         view_shape(gradient).text, other->name, view_shape(other).text);
    return true;
}

static void state_results(Product *product, int64_t rows, int64_t columns, int64_t sums) {
    product->result->dtype = product->second_result->dtype = product->left->dtype;
    view_append(product->result, rows);
    view_append(product->result, columns);
    view_append(product->second_result, product->bias_gradient ? sums : 0);
}

/* With k of 0, a GEMM is its epilogue alone. */
static bool state_activation_gradient(Call *call, Product *product) {
    const View *gradient = product->bias;
    if (!check_tokens(call, gradient, product->aux))
        return false;
    int64_t tokens = gradient->sizes[0], outputs = gradient->sizes[1];
    *product->left = (View){.dtype = gradient->dtype, .rank = 2, .sizes = {tokens, 0}};
    *product->right = (View){.dtype = gradient->dtype, .rank = 2, .sizes = {outputs, 0}};
    state_results(product, tokens, outputs, outputs);
    return check_matrix_shape(call, product->aux, tokens, outputs);
}

void activation_gradient(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View left, right, gradient, aux, sums = {"the bias's gradient"};
    call_begin(&call, "linear");
    call_take(&call, "the gradient", stack[0], &gradient);
    call_take(&call, "the activation's input", stack[1], &aux);
    product_finish(&call, state_activation_gradient,
                   (Product){&left, &right, .bias = &gradient, .aux = &aux, .gradient = true,
                             .activation = (HeddleActivation)stack[2].integer,
                             .bias_gradient = stack[3].flag ? &sums : NULL, .second_result = &sums},
                   NULL, stack);
}

static bool state_weight_gradient(Call *call, Product *product) {
    View *gradient = product->left, *x = product->right;
    if (!check_tokens(call, gradient, x))
        return false;
    state_results(product, gradient->sizes[1], x->sizes[1], gradient->sizes[1]);
    view_transpose(gradient);
    view_transpose(x);
    return true;
}

void weight_and_bias_gradients(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View gradient, x, sums = {"the bias's gradient"};
    call_begin(&call, "linear");
    call_take(&call, "the gradient", stack[0], &gradient);
    call_take(&call, "x", stack[1], &x);
    product_finish(&call, state_weight_gradient,
                   (Product){&gradient, &x, .bias_gradient = &sums,
                             .bias_source = HEDDLE_BIAS_SOURCE_B, .second_result = &sums},
                   NULL, stack);
}
