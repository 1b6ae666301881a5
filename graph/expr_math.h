/* Float functions, written in the operations that GPUs have. */
#pragma once

#include "graph/expr.h"

/* In the type of x, f32 or f64. */
ExprId math_divide(ExprPool *pool, ExprId x, ExprId y);
ExprId math_exp(ExprPool *pool, ExprId x);
ExprId math_sigmoid(ExprPool *pool, ExprId x);
ExprId math_gelu(ExprPool *pool, ExprId x);
ExprId math_scale(ExprPool *pool, ExprId x, double factor);

/* One step of a user's f32 expression that has operands; `right` may be unused. */
ExprId math_step(ExprPool *pool, HeddleStepKind kind, ExprId left, ExprId right);
