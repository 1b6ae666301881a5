#include "grouped.h"

#include "checks.h"
#include "product.h"

/* Settles the groups, and the result's shape. */
static bool state_groups(Call *call, Product *product) {
    View *a = product->left, *b = product->right, *offs = product->ends, *result = product->result;
    if (a->rank != 2 || b->rank < 2 || b->rank > 3)
        return call_fail(call,
                         "a is %s and b is %s, but they must be [T, K] and [E, K, N], or [M, T] "
                         "and [T, N]",
                         view_shape(a).text, view_shape(b).text);
    if (!check_multipliable(call, a, b, 2) || !check_indices(call, offs))
        return false;
    if (offs->rank != 1 || (b->rank == 3 && offs->sizes[0] != b->sizes[0]))
        return call_fail(call,
                         "offs is %s, but must be a vector with an end for each group of b %s",
                         view_shape(offs).text, view_shape(b).text);
    product->groups = b->rank == 3 ? GROUPS_OF_ROWS : GROUPS_OF_K;
    product->group_count = offs->sizes[0];
    view_transpose(b);
    if (product->groups == GROUPS_OF_K)
        view_append(result, product->group_count);
    view_append(result, a->sizes[0]);
    view_append(result, view_size_from_end(b, 2));
    return check_matrix_shape(call, product->bias, product->group_count, view_size_from_end(b, 2));
}

static bool state_grouped_mm(Call *call, Product *product) {
    const View *a = product->left;
    product->result->dtype = a->dtype;
    return check_wide_float(call, a) && check_same_dtype(call, a, product->right) &&
           check_same_dtype(call, a, product->bias) && state_groups(call, product);
}

/* Whether it is flat, or else has these sizes with any axes of size 1 among them. */
static bool holds_vectors(const View *view, int64_t count, int64_t length) {
    if (view_count(view, 0, view->rank) != count * length)
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->sizes[axis] != 1)
            return view->sizes[axis] == count || view->sizes[axis] == count * length;
    return true;
}

/* The scale is one value, or `count` vectors of this length. Where the library reads a scalar for
 * each of several groups, `scalars` counts them. */
static bool state_scale(Call *call, Scale *scale, int64_t count, int64_t length, int64_t scalars) {
    View *values = scale->values;
    if (!check_dtype(call, values, "float32"))
        return false;
    bool is_one_value = view_count(values, 0, values->rank) == 1;
    scale->kind = HEDDLE_SCALE_SCALAR;
    if (is_one_value) {
        values->rank = 0;
        view_expand(values, 1, &scalars);
    } else if (holds_vectors(values, count, length)) {
        scale->kind = HEDDLE_SCALE_VECTOR;
    } else if (!holds_vectors(values, scalars, 1)) {
        View wanted = {.rank = 0};
        if (count != 1)
            view_append(&wanted, count);
        view_append(&wanted, length);
        return call_fail(call, "%s is %s, but must be one value%s or %s", values->name,
                         view_shape(values).text, scalars == 1 ? "" : ", one for each group,",
                         view_shape(&wanted).text);
    }
    return true;
}

static bool state_scaled_grouped_mm(Call *call, Product *product) {
    const View *a = product->left, *b = product->right;
    if (!check_scaled_dtypes(call, a, b, product->bias, product->result->dtype) ||
        !state_groups(call, product))
        return false;
    int64_t groups = product->group_count;
    bool along_k = product->groups == GROUPS_OF_K;
    return state_scale(call, &product->left_scale, along_k ? groups : 1, a->sizes[0], 1) &&
           state_scale(call, &product->right_scale, groups, view_size_from_end(b, 2),
                       along_k ? 1 : groups);
}

enum { GROUPED_ARGUMENTS = 5 };

/* The first arguments, which all the grouped operators have. */
static Product take_grouped(Call *call, TorchValue *stack, View views[4]) {
    call_begin(call, "grouped_mm");
    call_take(call, "a", stack[0], &views[0]);
    call_take(call, "b", stack[1], &views[1]);
    call_take(call, "offs", stack[2], &views[2]);
    return (Product){&views[0], &views[1], .ends = &views[2],
                     .bias = call_take_optional(call, "the bias", stack[3], &views[3]),
                     .batch_invariant = stack[4].flag};
}

void grouped_mm(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)result_count;
    Call call;
    View views[4];
    Product product = take_grouped(&call, stack, views);
    if (argument_count > GROUPED_ARGUMENTS)
        product.gate = gate_from(&stack[GROUPED_ARGUMENTS]);
    else /* as a gradient, or on the way to one, every row counts */
        product.zeroes_ungrouped_rows = true;
    product_finish(&call, state_grouped_mm, product, NULL, stack);
}

void scaled_grouped_mm(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View views[4], scale_a, scale_b;
    Product product = take_grouped(&call, stack, views);
    const TorchValue *rest = &stack[GROUPED_ARGUMENTS];
    call_take(&call, "scale_a", rest[0], product.left_scale.values = &scale_a);
    call_take(&call, "scale_b", rest[1], product.right_scale.values = &scale_b);
    product.fast_accumulation = rest[3].flag;
    product.gate = gate_from(&rest[4]);
    product_finish(&call, state_scaled_grouped_mm, product, dtype_with_code(rest[2].dtype), stack);
}
