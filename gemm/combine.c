/* The kernel that ends a layer of experts: D is the weighted sum of each token's columns of C, in
 * the order of its slots. `groups` has the slots' ids, and `scatter` their columns if they were
 * sorted. A tile has one token. */
#include "gemm/parts.h"
#include "support/types.h"

/* One load brings all of a token's, a lane for each. */
static ExprId slot_entry(Gemm *gemm, GemmOperand operand, ExprId first_slot, int number) {
    ExprPool *pool = gemm->pool;
    ExprId lane = index_of(gemm->graph, gemm->graph->lane);
    ExprId end = expr_plus(pool, first_slot, gemm->kernel->top_k);
    ExprId entries = operand == GEMM_GROUPS
                         ? group_entry(gemm, first_slot, lane, end)
                         : expr_load(pool, gemm_indices(gemm, operand), first_slot, lane, end);
    return expr_binary(pool, EXPR_FROM_LANE, entries, expr_int(pool, number));
}

static ValueId load_weight(Gemm *gemm, ExprId slot) {
    ExprPool *pool = gemm->pool;
    Tensor weight = gemm_tensor(gemm, GEMM_ROUTING);
    weight.pointer = expr_add(
        pool, weight.pointer,
        expr_times(pool, expr_convert(pool, SCALAR_I64, slot), type_bits(weight.type) / 8));
    return build_load(&gemm->builder, gemm_output_tile(gemm, &weight, gemm->tile.origin));
}

static ValueId load_result(Gemm *gemm, ExprId column, ExprId columns) {
    Tensor results = gemm_tensor(gemm, GEMM_C);
    results.extent[AXIS_N] = columns;
    return build_load(
        &gemm->builder,
        gemm_output_tile(gemm, &results, (ExprId[]){gemm->tile.origin[AXIS_M], column}));
}

/* The column and the weight of a slot without an expert may hold anything, and are left out. */
void gemm_combine(Gemm *gemm) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    int top_k = kernel->top_k;
    int64_t most_tokens = MAX_GEMM_SIZE / top_k;
    ExprId slots = expr_times(pool, expr_at_most(pool, gemm->size[AXIS_N], most_tokens), top_k);
    ExprId first =
        expr_times(pool, expr_at_most(pool, gemm->tile.origin[AXIS_N], most_tokens), top_k);
    Sums sums = gemm_zeros(gemm, HEDDLE_F32);
    for (int i = 0; i < top_k; i++) {
        ExprId slot = expr_plus(pool, first, i), column = slot;
        if (kernel->operands[GEMM_SCATTER].type)
            column = expr_clamp(pool, slot_entry(gemm, GEMM_SCATTER, first, i), slots);
        Formula formula = {0};
        ExprId total = formula_element(graph, &formula, sums.of[0]);
        ExprId result = formula_element(graph, &formula, load_result(gemm, column, slots));
        ExprId weight = formula_element(graph, &formula, load_weight(gemm, slot));
        ExprId has_expert = expr_is_below(pool, slot_entry(gemm, GEMM_GROUPS, first, i),
                                          gemm_argument(gemm, ARG_GROUP_COUNT));
        build_update(&gemm->builder, sums.of[0], &formula,
                     expr_select(pool, has_expert,
                                 expr_apply(pool, EXPR_FMA, result, weight, total), total));
    }
    Formula formula = {0};
    ExprId total = formula_element(graph, &formula, sums.of[0]);
    Tensor d = gemm_tensor(gemm, GEMM_D);
    build_store(&gemm->builder, gemm_output_tile(gemm, &d, gemm->tile.origin),
                build_broadcast(&gemm->builder, "d", d.type, &formula, total));
}
