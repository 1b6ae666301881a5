/* The kernel that copies a factor to where a copy engine can read it. Its source is the class's C,
 * of m x n, and its result D; `k_inner` says which axis of each is contiguous. D's lines are padded
 * with zeros to whole accesses. */
#include "graph/gemm_parts.h"
#include "support/types.h"

static ExprId whole_runs(ExprPool *pool, ExprId length, int run) {
    return expr_times(pool, expr_over(pool, expr_plus(pool, length, run - 1), run), run);
}

void gemm_repack(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    const int size[] = {kernel->tile[0], kernel->tile[1]};
    gemm_locate_tile(gemm, gemm_workgroup(gemm),
                     (ExprId[]){expr_int(gemm->pool, size[0]), expr_int(gemm->pool, size[1])});
    Tensor from = gemm_tensor(gemm, GEMM_C, gemm->size[0], gemm->size[1], kernel->k_inner[0]);
    Tensor to = gemm_tensor(gemm, GEMM_D, gemm->size[0], gemm->size[1], kernel->k_inner[1]);
    int run = gemm->graph->target->access_bytes * 8 / type_bits(to.type);
    to.extent[to.inner] = whole_runs(gemm->pool, to.extent[to.inner], run);
    /* Reading a little past a line's end is harmless where a long enough line follows. */
    ExprId length = from.extent[from.inner];
    ExprId next_line = expr_plus(gemm->pool, gemm->origin[!from.inner], size[!from.inner]);
    ExprId padded =
        expr_select(gemm->pool, expr_less(gemm->pool, length, expr_int(gemm->pool, run)), length,
                    whole_runs(gemm->pool, length, run));

    from.extent[from.inner] = expr_select(
        gemm->pool, expr_less(gemm->pool, next_line, from.extent[!from.inner]), padded, length);

    ValueId value =
        build_load(&gemm->builder, build_tile(&gemm->builder, &from, gemm->origin, size));
    if (from.inner != to.inner)
        value = build_load_lds(&gemm->builder, build_store_lds(&gemm->builder, value));
    build_store(&gemm->builder, build_tile(&gemm->builder, &to, gemm->origin, size), value);
}
