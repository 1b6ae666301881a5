/* The sums of a split tile, on their way through the workspace. */
#include "gemm/parts.h"
#include "support/types.h"

/* Only what D needs of a slot is touched, but rows are rounded up to whole accesses. */
static Tensor slot_tensor(Gemm *gemm, ExprId slot) {
    enum { ROW_MULTIPLE = 4 };
    ExprPool *pool = gemm->pool;
    const Slots *slots = &gemm->tile.slots;
    Tensor tensor = {"workspace", gemm->kernel->sum_type,
                     .extent = {slots->extent[0], slots->extent[1]}};
    tensor.ld_bytes = expr_times(pool, slots->size[0], type_bits(tensor.type) / 8);
    ExprId offset = expr_multiply(pool, expr_convert(pool, SCALAR_I64, slot),
                                  expr_multiply(pool, tensor.ld_bytes, slots->size[1]));
    tensor.pointer = expr_add(pool, gemm_argument(gemm, ARG_WORKSPACE), offset);
    /* With swizzled scales, rows past the edge took theirs from padding, which may hold anything.
     */
    if (gemm->kernel->operands[GEMM_SCALE_A].shape != SHAPE_SWIZZLED)
        tensor.extent[0] = expr_round_up(pool, tensor.extent[0], ROW_MULTIPLE);
    return tensor;
}

void gemm_store_partial_sum(Gemm *gemm, ValueId sum) {
    Tensor slot = slot_tensor(gemm, gemm->tile.slots.first);
    build_store(&gemm->builder, gemm_output_tile(gemm, &slot, gemm->tile.slots.corner), sum);
}

ValueId gemm_add_partial_sums(Gemm *gemm) {
    enum { LOADS_IN_FLIGHT = 8 };
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    const Slots *slots = &gemm->tile.slots;
    ValueId sum =
        build_zeros(&gemm->builder, kernel->sum_type, (int[]){kernel->tile[0], kernel->tile[1]});
    ExprId rounds = expr_ceil_over(pool, slots->count, LOADS_IN_FLIGHT);
    ExprId first = expr_times(pool, build_loop(&gemm->builder, "round", rounds), LOADS_IN_FLIGHT);
    Formula formula = {0};
    ExprId total = formula_element(gemm->graph, &formula, sum);
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        ExprId part = expr_plus(pool, first, i);
        Tensor slot = slot_tensor(gemm, expr_add(pool, slots->first, part));
        slot.extent[1] = expr_select(pool, expr_less(pool, part, slots->count), slot.extent[1],
                                     expr_int(pool, 0));
        ValueId loaded = build_load(&gemm->builder, gemm_output_tile(gemm, &slot, slots->corner));
        total = expr_add(pool, total, formula_element(gemm->graph, &formula, loaded));
    }
    build_update(&gemm->builder, sum, &formula, total);
    build_end_loop(&gemm->builder);
    return sum;
}
