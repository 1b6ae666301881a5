/* The sums of a split tile, on their way through the workspace. */
#include "gemm/parts.h"
#include "support/types.h"

/* Only what D needs of a slot is touched, but rows are rounded up to whole accesses. */
static Tensor slot_tensor(Gemm *gemm, ExprId part) {
    enum { ROW_MULTIPLE = 4 };
    ExprPool *pool = gemm->pool;
    const Slots *slots = &gemm->tile.slots;
    ExprId slot =
        expr_add(pool, expr_multiply(pool, slots->tile, gemm_argument(gemm, ARG_PARTS)), part);
    slot = expr_plus(pool, expr_times(pool, slot, class_halves(gemm->kernel)), gemm->half);
    Tensor tensor = {gemm->half ? "workspace_ups" : "workspace", gemm->kernel->sum_type,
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

void gemm_store_partial_sums(Gemm *gemm, Sums sums) {
    EACH_HALF (gemm) {
        Tensor slot = slot_tensor(gemm, gemm->tile.slots.part);
        build_store(&gemm->builder, gemm_output_tile(gemm, &slot, gemm->tile.slots.corner),
                    sums.of[gemm->half]);
    }
}

enum { LOADS_IN_FLIGHT = 8 };

static void add_round(Gemm *gemm, ValueId sum, ExprId first) {
    ExprPool *pool = gemm->pool;
    const Slots *slots = &gemm->tile.slots;
    Formula formula = {0};
    ExprId total = formula_element(gemm->graph, &formula, sum);
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        ExprId part = expr_plus(pool, first, i);
        Tensor slot = slot_tensor(gemm, part);
        slot.extent[1] = expr_select(pool, expr_less(pool, part, gemm_argument(gemm, ARG_PARTS)),
                                     slot.extent[1], expr_int(pool, 0));
        ValueId loaded = build_load(&gemm->builder, gemm_output_tile(gemm, &slot, slots->corner));
        total = expr_add(pool, total, formula_element(gemm->graph, &formula, loaded));
    }
    build_update(&gemm->builder, sum, &formula, total);
}

Sums gemm_add_partial_sums(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    Sums sums = gemm_zeros(gemm, gemm->kernel->sum_type);
    ExprId rounds = expr_ceil_over(pool, gemm_argument(gemm, ARG_PARTS), LOADS_IN_FLIGHT);
    ExprId first = expr_times(pool, build_loop(&gemm->builder, "round", rounds), LOADS_IN_FLIGHT);
    EACH_HALF (gemm)
        add_round(gemm, sums.of[gemm->half], first);
    build_end_loop(&gemm->builder);
    return sums;
}
