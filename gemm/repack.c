/* The kernel that copies a operand into aligned rows. Its source is the class's C, of m x n, and
 * its result D; `k_inner` says which axis of each is contiguous. D's rows are padded to whole
 * accesses, with anything. */
#include "gemm/parts.h"
#include "support/types.h"

void gemm_repack(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    const int size[] = {kernel->tile[0], kernel->tile[1]};
    gemm_locate_tile(gemm, gemm_workgroup(gemm),
                     (ExprId[]){expr_int(gemm->pool, size[0]), expr_int(gemm->pool, size[1])});
    Tensor from = gemm_tensor(gemm, GEMM_C, gemm->size[0], gemm->size[1], kernel->k_inner[0]);
    Tensor to = gemm_tensor(gemm, GEMM_D, gemm->size[0], gemm->size[1], kernel->k_inner[1]);
    int run = gemm->graph->target->access_bytes * 8 / type_bits(to.type);
    to.extent[to.inner] = expr_round_up(gemm->pool, to.extent[to.inner], run);
    from.may_overrun = true;

    ValueId value =
        build_load(&gemm->builder, build_tile(&gemm->builder, &from, gemm->origin, size));
    if (from.inner != to.inner)
        value = build_load_lds(&gemm->builder, build_store_lds(&gemm->builder, value));
    build_store(&gemm->builder, build_tile(&gemm->builder, &to, gemm->origin, size), value);
}
