/* What several operators ask of their arguments. Each returns false once it has noted why. */
#pragma once

#include "call.h"

bool check_wide_float(Call *call, const View *view);
bool check_dtype(Call *call, const View *view, const char *dtype_name);
/* int32 or int64. */
bool check_indices(Call *call, const View *view);
/* `second` may be NULL. */
bool check_same_dtype(Call *call, const View *first, const View *second);
/* Two fp8 factors, a bias that may be NULL, and the dtype of their result. */
bool check_scaled_dtypes(Call *call, const View *a, const View *b, const View *bias,
                         const Dtype *of_result);

/* `k_from_end` says which axis of `right` is summed over, unless it has only one. */
bool check_multipliable(Call *call, const View *left, const View *right, int k_from_end);

/* `view` may be NULL. */
bool check_matrix_shape(Call *call, const View *view, int64_t rows, int64_t columns);
