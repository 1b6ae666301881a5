/* The sum of products for the tile at hand. */
#include "gemm/parts.h"
#include "graph/expr_math.h"

/* The bf16 nearest to the value, less `high` unless that is none. */
static ValueId bf16_part(Gemm *gemm, ValueId whole, ValueId high) {
    Formula formula = {0};
    ExprId x = formula_element(gemm->graph, &formula, whole);
    if (high.index)
        x = expr_subtract(gemm->pool, x, formula_element(gemm->graph, &formula, high));
    const char *name =
        arena_printf(&gemm->graph->arena, "%s_%s", value_at(gemm->graph, whole)->name,
                     high.index ? "low" : "high");
    return build_broadcast(&gemm->builder, name, HEDDLE_BF16, &formula, x);
}

/* TF32 as three bf16 products: only that of the two low parts is dropped. */
static ValueId sum_split_products(Gemm *gemm, const Product *product) {
    Builder *builder = &gemm->builder;
    ValueId sum = build_zeros(builder, HEDDLE_F32, product->size), whole[2], scales[2];
    ValueId high[2], low[2];
    build_product_loads(builder, product, build_k_loop(builder, product->step_count), whole,
                        scales);
    for (int side = 0; side < 2; side++) {
        high[side] = bf16_part(gemm, whole[side], (ValueId){0});
        low[side] = bf16_part(gemm, whole[side], high[side]);
    }
    build_multiply(builder, sum, high, scales);
    build_multiply(builder, sum, (ValueId[]){low[0], high[1]}, scales);
    build_multiply(builder, sum, (ValueId[]){high[0], low[1]}, scales);
    build_end_loop(builder);
    return sum;
}

/* Each lane's total of its elements along the axis. */
static ValueId total_in_lane(Gemm *gemm, const Product *product, ValueId value, int axis,
                             bool masks) {
    ExprPool *pool = gemm->pool;
    Formula formula = {0};
    ExprId x = formula_element(gemm->graph, &formula, value);
    if (masks && product->operand[axis].inner == 0) {
        ValueId position = build_position(&gemm->builder, product->size, axis);
        ExprId room = expr_subtract(pool, product->operand[axis].extent[0], product->origin[axis]);
        x = expr_select(pool,
                        expr_less(pool, formula_element(gemm->graph, &formula, position), room), x,
                        expr_zero(pool, SCALAR_F32));
    }
    return build_reduction(&gemm->builder, &formula, (Reduce){x, EXPR_ADD, WITHIN_LANE, axis});
}

static void open_unless_finite(Gemm *gemm, const Product *product, ValueId sum, bool masks) {
    ExprPool *pool = gemm->pool;
    for (int axis = 0; axis < 2; axis++)
        sum = total_in_lane(gemm, product, sum, axis, masks);
    Formula formula = {0};
    ExprId is_finite = math_is_finite(pool, formula_element(gemm->graph, &formula, sum));
    ExprId flag = expr_select(pool, is_finite, expr_int(pool, 0), expr_int(pool, 1));
    build_if_any_lane(&gemm->builder,
                      build_broadcast(&gemm->builder, "not_finite", HEDDLE_I32, &formula, flag));
}

/* The parts of an infinite or nearly infinite number give NaN. Guarding each against that would add
 * a third to the loop's arithmetic, so a wave whose sums are not all finite does its work again in
 * f32. Sums past the edge are zero if k is the operand's inner axis. Otherwise they may come from
 * padding, which must not decide, so a closer look leaves them out. */
static void redo_unless_finite(Gemm *gemm, Product product, ValueId sum) {
    Builder *builder = &gemm->builder;
    ExprPool *pool = gemm->pool;
    int looks = product.operand[0].inner && product.operand[1].inner ? 1 : 2;
    for (int look = 0; look < looks; look++)
        open_unless_finite(gemm, &product, sum, look > 0);
    int step = graph_matrix_shape(gemm->graph, HEDDLE_F32, HEDDLE_F32).k;
    product.first_step = expr_times(pool, product.first_step, product.step / step);
    ExprId left = expr_subtract(pool, expr_ceil_over(pool, product.operand[0].extent[1], step),
                                product.first_step);
    ExprId count = expr_binary(pool, EXPR_MIN,
                               expr_times(pool, product.step_count, product.step / step), left);
    product.step = step;
    ValueId operands[2], scales[2];
    build_update(builder, sum, &(Formula){0}, expr_zero(pool, SCALAR_F32));
    build_product_loads(builder, &product,
                        build_loop(builder, "f32_step", expr_at_least(pool, count, 1)), operands,
                        scales);
    build_multiply(builder, sum, operands, scales);
    build_end_loop(builder);
    while (looks--)
        build_end_if(builder);
}

Sums gemm_zeros(Gemm *gemm, HeddleType type) {
    Sums sums = {0};
    EACH_HALF (gemm)
        sums.of[gemm->half] = build_zeros(&gemm->builder, type,
                                          (int[]){gemm->kernel->tile[0], gemm->kernel->tile[1]});
    return sums;
}

/* Of the half at hand. The ups share the gates' B. */
static Product describe_product(Gemm *gemm, ExprId first_step, ExprId step_count) {
    const GemmClass *kernel = gemm->kernel;
    Product product = {.starts_inside = true,
                       .step = kernel->tile[2],
                       .first_step = first_step,
                       .step_count = step_count};
    for (int side = 0; side < 2 - gemm->half; side++) {
        product.operand[side] = gemm_tensor(gemm, GEMM_A + side);
        if (gemm_has_block_scale(kernel, side))
            product.scale[side] = gemm_tensor(gemm, GEMM_SCALE_A + side);
        product.origin[side] = gemm_origin(gemm, GEMM_A + side, side);
        product.size[side] = kernel->tile[side];
    }
    if (kernel->operands[GEMM_ZERO_POINTS].type)
        product.zero = gemm_tensor(gemm, GEMM_ZERO_POINTS);
    return product;
}

static Sums sum_products(Gemm *gemm, ExprId first_step, ExprId step_count) {
    Builder *builder = &gemm->builder;
    Product products[2] = {0};
    EACH_HALF (gemm)
        products[gemm->half] = describe_product(gemm, first_step, step_count);
    if (gemm->kernel->split_tf32) {
        ValueId sum = sum_split_products(gemm, products);
        redo_unless_finite(gemm, products[0], sum);
        return (Sums){{sum}};
    }
    Sums sums = gemm_zeros(gemm, product_sum_type(gemm->graph, products));
    ExprId counter = build_k_loop(builder, step_count);
    struct {
        ValueId operands[2], scales[2];
    } loaded[2] = {0};
    EACH_HALF (gemm) {
        loaded[gemm->half] = loaded[0];
        build_product_loads(builder, &products[gemm->half], counter, loaded[gemm->half].operands,
                            loaded[gemm->half].scales);
    }
    EACH_HALF (gemm)
        build_multiply(builder, sums.of[gemm->half], loaded[gemm->half].operands,
                       loaded[gemm->half].scales);
    build_end_loop(builder);
    return sums;
}

static Sums sum_in_runs(Gemm *gemm, ExprId first_step, ExprId step_count) {
    const GemmClass *kernel = gemm->kernel;
    ExprPool *pool = gemm->pool;
    int run_steps = kernel->run_steps;
    Sums totals = gemm_zeros(gemm, kernel->sum_type);
    ExprId run = build_loop(&gemm->builder, "run", expr_ceil_over(pool, step_count, run_steps));
    ExprId done = expr_times(pool, run, run_steps);
    ExprId left = expr_at_least(pool, expr_subtract(pool, step_count, done), 1);
    Sums sums =
        sum_products(gemm, expr_add(pool, first_step, done), expr_at_most(pool, left, run_steps));
    EACH_HALF (gemm) {
        Formula formula = {0};
        ValueId total = totals.of[gemm->half];
        ExprId part = expr_convert(pool, scalar_type_of(kernel->sum_type),
                                   formula_element(gemm->graph, &formula, sums.of[gemm->half]));
        build_update(&gemm->builder, total, &formula,
                     expr_add(pool, part, formula_element(gemm->graph, &formula, total)));
    }
    build_end_loop(&gemm->builder);
    return totals;
}

/* With the vector unit, one k at a time. */
static ValueId sum_in_lanes(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    ExprPool *pool = gemm->pool;
    ScalarType type = scalar_type_of(kernel->sum_type);
    ValueId sum =
        build_zeros(&gemm->builder, kernel->sum_type, (int[]){kernel->tile[0], kernel->tile[1]});
    gemm->tile.element[AXIS_K] = build_loop(&gemm->builder, "k", gemm->size[AXIS_K]);
    Formula formula = {0};
    ExprId total = formula_element(gemm->graph, &formula, sum), factors[2];
    for (int side = 0; side < 2; side++) {
        Tensor tensor = gemm_tensor(gemm, GEMM_A + side);
        ValueId loaded =
            build_load(&gemm->builder, gemm_output_tile(gemm, &tensor, gemm->tile.origin));
        factors[side] = expr_convert(pool, type, formula_element(gemm->graph, &formula, loaded));
    }
    build_update(&gemm->builder, sum, &formula,
                 expr_apply(pool, EXPR_FMA, factors[0], factors[1], total));
    build_end_loop(&gemm->builder);
    return sum;
}

static void add_shares(Gemm *gemm, Sums *sums, ReduceScope scope) {
    EACH_HALF (gemm) {
        Formula formula = {0};
        ExprId share = formula_element(gemm->graph, &formula, sums->of[gemm->half]);
        sums->of[gemm->half] =
            build_reduction(&gemm->builder, &formula, (Reduce){share, EXPR_ADD, scope});
    }
}

Sums gemm_product(Gemm *gemm, ExprId first_step, ExprId step_count) {
    if (gemm->kernel->policy == TILES_IN_LANES)
        return (Sums){{sum_in_lanes(gemm)}};
    Sums sums =
        (gemm->kernel->run_steps ? sum_in_runs : sum_products)(gemm, first_step, step_count);
    if (gemm->graph->waves_k > 1)
        add_shares(gemm, &sums, ACROSS_K);
    if (gemm->graph->cluster_shares_k) {
        add_shares(gemm, &sums, ACROSS_CLUSTER);
        build_if(&gemm->builder, expr_less(gemm->pool, first_step, expr_int(gemm->pool, 1)));
    }
    return sums;
}
