#include "grouped.h"

#include "checks.h"
#include "packed.h"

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
    if (!check_wide_float(call, a) || !state_weight(call, product))
        return false;
    if (product->packing && product->right->rank != 3)
        return call_fail(call, "b is packed and %s, but must be [E, N, K]",
                         view_shape(product->right).text);
    if (product->packing)
        view_transpose(product->right);
    return check_same_dtype(call, a, product->bias) && state_groups(call, product);
}

/* Whether it is [count * length], [count, length] or [count, 1, length]; or a column, if there is
 * one vector. */
static bool holds_vectors(const View *view, int64_t count, int64_t length) {
    if (view_count(view, 0, view->rank) != count * length)
        return false;
    return view->rank == 1 || (view->rank == 2 && count == 1 && view->sizes[1] == 1) ||
           (view->sizes[0] == count && view_size_from_end(view, 1) == length);
}

/* Blocks of b have k before the rows, as b itself had. */
static bool try_blocks(const Product *product, Scale *scale, const View *factor) {
    if (factor == product->right)
        view_transpose(scale->values);
    return product->groups == GROUPS_OF_ROWS && try_block_scale(scale, factor);
}

/* The factor is [rows, k] or [groups, rows, k]. Each group has its own scales, unless the groups
 * cut the rows. */
static bool state_scale(Call *call, const Product *product, Scale *scale, const View *factor) {
    View *values = scale->values;
    bool along_k = product->groups == GROUPS_OF_K;
    int64_t scalars = factor->rank == 3 ? product->group_count : 1;
    int64_t vectors = along_k ? product->group_count : scalars,
            rows = view_size_from_end(factor, 2);
    if (!check_dtype(call, values, "float32"))
        return false;
    scale->kind = HEDDLE_SCALE_SCALAR;
    if (view_count(values, 0, values->rank) == 1) {
        values->rank = 0;
        return view_expand(values, 1, &scalars);
    }
    if (holds_vectors(values, scalars, 1))
        return true;
    scale->kind = HEDDLE_SCALE_VECTOR;
    if (holds_vectors(values, vectors, rows))
        return true;
    ShapeText shape = view_shape(values);
    View wanted = {.rank = 0};
    if (vectors != 1)
        view_append(&wanted, vectors);
    view_append(&wanted, rows);
    return try_blocks(product, scale, factor) ||
           call_fail(call, "%s is %s, but must be one value or %s%s", values->name, shape.text,
                     view_shape(&wanted).text,
                     along_k             ? ""
                     : factor->rank == 3 ? ", or [E] or [E, K/128, N/128]"
                                         : ", or [T, K/128]");
}

static bool state_scaled_grouped_mm(Call *call, Product *product) {
    const View *a = product->left, *b = product->right;
    return check_scaled_dtypes(call, a, b, product->bias, product->result->dtype) &&
           state_groups(call, product) && state_scale(call, product, &product->left_scale, a) &&
           state_scale(call, product, &product->right_scale, b);
}

enum { GROUPED_ARGUMENTS = 5 };

/* The first arguments, which all the grouped operators have. */
static Product take_grouped(Call *call, const TorchValue *stack, View views[4]) {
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

void packed_grouped_mm(TorchValue *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count, (void)result_count;
    Call call;
    View views[4];
    Packing packing;
    Product product = take_grouped(&call, &stack[PACKING_ARGUMENTS], views);
    take_packing(&call, stack, &packing, &product);
    product.gate = gate_from(&stack[PACKING_ARGUMENTS + GROUPED_ARGUMENTS]);
    product_finish(&call, state_grouped_mm, product, NULL, stack);
}
