#include "checks.h"

#include <inttypes.h>

static bool is_wide_float(const Dtype *dtype) {
    return dtype->type == HEDDLE_BF16 || dtype->type == HEDDLE_F16 || dtype->type == HEDDLE_F32 ||
           dtype->type == HEDDLE_F64;
}

static bool is_float8(const Dtype *dtype) {
    return dtype->type != HEDDLE_TYPE_NONE && !is_wide_float(dtype);
}

bool check_wide_float(Call *call, const View *view) {
    return is_wide_float(view->dtype) ||
           call_fail(call, "%s is %s, but must be bfloat16, float16, float32 or float64",
                     view->name, view->dtype->name);
}

bool check_same_dtype(Call *call, const View *first, const View *second) {
    return !second || first->dtype == second->dtype ||
           call_fail(call, "%s is %s, but %s is %s; they must have the same dtype", first->name,
                     first->dtype->name, second->name, second->dtype->name);
}

bool check_multipliable(Call *call, const View *left, const View *right, int k_from_end) {
    const char *fault = NULL;
    if (left->rank == 0 || right->rank == 0)
        fault = "each needs at least one dimension";
    else if (view_size_from_end(left, 1) !=
             view_size_from_end(right, right->rank == 1 ? 1 : k_from_end))
        fault = "their inner sizes differ";
    return !fault || call_fail(call, "%s %s and %s %s cannot be multiplied: %s", left->name,
                               view_shape(left).text, right->name, view_shape(right).text, fault);
}

bool check_dtype(Call *call, const View *view, const char *dtype_name) {
    return view->dtype == dtype_named(dtype_name) ||
           call_fail(call, "%s is %s, but must be %s", view->name, view->dtype->name, dtype_name);
}

bool check_indices(Call *call, const View *view) {
    return view->dtype == dtype_named("int32") || view_is_int64(view) ||
           call_fail(call, "%s is %s, but must be int32 or int64", view->name, view->dtype->name);
}

bool check_scaled_dtypes(Call *call, const View *a, const View *b, const View *bias,
                         const Dtype *of_result) {
    if (!is_float8(a->dtype) || !is_float8(b->dtype))
        return call_fail(call, "a is %s and b is %s, but each must be float8_e4m3fn or float8_e5m2",
                         a->dtype->name, b->dtype->name);
    if (of_result->type == HEDDLE_TYPE_NONE)
        return call_fail(call, "out_dtype is %s, but must be a float", of_result->name);
    return !bias || check_wide_float(call, bias);
}

bool check_matrix_shape(Call *call, const View *view, int64_t rows, int64_t columns) {
    return !view || (view->rank == 2 && view->sizes[0] == rows && view->sizes[1] == columns) ||
           call_fail(call, "%s is %s, but must be [%" PRId64 ", %" PRId64 "]", view->name,
                     view_shape(view).text, rows, columns);
}
