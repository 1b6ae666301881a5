/* The sum of products for the tile at hand. */
#include "gemm/parts.h"

static ValueId sum_products(Gemm *gemm, ExprId first_step, ExprId step_count) {
    const GemmClass *kernel = gemm->kernel;
    Product product = {.step = kernel->tile[2], .first_step = first_step, .step_count = step_count};
    for (int side = 0; side < 2; side++) {
        product.operand[side] = gemm_tensor(gemm, GEMM_A + side);
        if (gemm_has_block_scale(kernel, side))
            product.scale[side] = gemm_tensor(gemm, GEMM_SCALE_A + side);
        product.origin[side] = gemm->tile.origin[side];
        product.size[side] = kernel->tile[side];
    }
    return build_product(&gemm->builder, &product);
}

ValueId gemm_product(Gemm *gemm, ExprId first_step, ExprId step_count) {
    const GemmClass *kernel = gemm->kernel;
    if (kernel->operands[GEMM_A].type != HEDDLE_I8 || kernel->sum_type == HEDDLE_I32)
        return sum_products(gemm, first_step, step_count);
    ExprPool *pool = gemm->pool;
    int run_steps = MAX_I32_SUM_TERMS / kernel->tile[2];
    ValueId total =
        build_zeros(&gemm->builder, kernel->sum_type, (int[]){kernel->tile[0], kernel->tile[1]});
    ExprId run = build_loop(&gemm->builder, "run", expr_ceil_over(pool, step_count, run_steps));
    ExprId done = expr_times(pool, run, run_steps);
    ExprId left = expr_at_least(pool, expr_subtract(pool, step_count, done), 1);
    ValueId sum =
        sum_products(gemm, expr_add(pool, first_step, done), expr_at_most(pool, left, run_steps));
    Formula formula = {0};
    ExprId part = expr_convert(pool, SCALAR_F64, formula_element(gemm->graph, &formula, sum));
    build_update(&gemm->builder, total, &formula,
                 expr_add(pool, part, formula_element(gemm->graph, &formula, total)));
    build_end_loop(&gemm->builder);
    return total;
}
