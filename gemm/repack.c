/* The kernel that copies an operand into aligned rows. Its source is the class's C, of m x n, and
 * its result D, whose rows are padded to whole accesses, with anything. */
#include "gemm/parts.h"
#include "support/types.h"

void gemm_repack(Gemm *gemm) {
    Tensor from = gemm_tensor(gemm, GEMM_C), to = gemm_tensor(gemm, GEMM_D);
    int run = gemm->graph->target->access_bytes * 8 / type_bits(to.type);
    to.extent[to.inner] = expr_round_up(gemm->pool, to.extent[to.inner], run);
    from.may_overrun = !tensor_is_indexed(&from);

    ValueId value = build_load(&gemm->builder, gemm_output_tile(gemm, &from, gemm->tile.origin));
    if (from.inner != to.inner)
        value = build_load_lds(&gemm->builder, build_store_lds(&gemm->builder, value));
    build_store(&gemm->builder, gemm_output_tile(gemm, &to, gemm->tile.origin), value);
}
