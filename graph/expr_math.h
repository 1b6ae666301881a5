/* Float functions, written in the operations that GPUs have. All work in the type of x, f32 or
 * f64. */
#pragma once

#include "graph/expr.h"

ExprId math_scale(ExprPool *pool, ExprId x, double multiplier);
ExprId math_is_finite(ExprPool *pool, ExprId x);
ExprId math_is_zero(ExprPool *pool, ExprId x);

/* Activations. In f32 they are built for speed: the error is a few ULP of 1, or of x. */
ExprId math_sigmoid(ExprPool *pool, ExprId x);
ExprId math_swish(ExprPool *pool, ExprId x);
ExprId math_gelu(ExprPool *pool, ExprId x);
ExprId math_sigmoid_derivative(ExprPool *pool, ExprId x);
ExprId math_swish_derivative(ExprPool *pool, ExprId x);
ExprId math_gelu_derivative(ExprPool *pool, ExprId x);

/* One step of a user's expression, within a few ULP over the whole range; `right` may be unused.
 * Log, sqrt and tanh take only f32. */
ExprId math_step(ExprPool *pool, HeddleStepKind kind, ExprId left, ExprId right);

/* Rewrites two scales so that multiplying by one and then the other leaves the range only if the
 * result does. Usually they become their product and 1. */
void math_merge_scales(ExprPool *pool, ExprId *first, ExprId *second);
/* An f32 scale as one part between 2^-64 and 2^64, and the rest, which is usually 1. */
void math_part_scale(ExprPool *pool, ExprId scale, ExprId parts[2]);
