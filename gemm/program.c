/* Every GEMM kernel, as one program on tiles. */
#include "gemm/program.h"

#include "gemm/parts.h"
#include "support/integers.h"
#include "support/types.h"

static void work_on_tile(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    Sums sums = {0};
    if (kernel->operands[GEMM_A].type)
        sums = gemm_product(gemm, gemm->tile.first_step, gemm->tile.step_count);
    switch ((GemmPart)kernel->part) {
    case PART_WHOLE: gemm_finish(gemm, sums); break;
    case PART_PARTIAL: gemm_store_partial_sums(gemm, sums); break;
    case PART_REDUCE: gemm_finish(gemm, gemm_add_partial_sums(gemm)); break;
    case PART_REPACK: gemm_repack(gemm); break;
    case PART_SUM: gemm_sum_rows(gemm); break;
    case PART_SORT: gemm_sort(gemm); break;
    case PART_COMBINE: gemm_combine(gemm); break;
    }
}

static const char *kernel_name(Graph *graph, const GemmClass *kernel) {
    const OperandClass *operands = kernel->operands;
    const char *result =
        kernel->part == PART_PARTIAL ? "partial" : type_name(operands[GEMM_D].type);
    static const char *const without_product[] = {
        [PART_WHOLE] = "finish", [PART_REDUCE] = "reduce", [PART_REPACK] = "repack",
        [PART_SUM] = "sum",      [PART_SORT] = "sort",     [PART_COMBINE] = "combine"};
    if (!operands[GEMM_A].type)
        return arena_printf(&graph->arena, "heddle_%s_%s", without_product[kernel->part], result);
    return arena_printf(&graph->arena, "heddle_%s_%s_%s_%c%c_%dx%dx%d",
                        type_name(operands[GEMM_A].type), type_name(operands[GEMM_B].type), result,
                        operands[GEMM_A].inner ? 't' : 'n', operands[GEMM_B].inner ? 'n' : 't',
                        kernel->tile[0] * class_halves(kernel), kernel->tile[1], kernel->tile[2]);
}

ArgumentLayout gemm_build(Graph *graph, const GemmClass *kernel) {
    graph_start_kernel(graph, target_by_id(kernel->target), kernel_name(graph, kernel),
                       kernel->waves[0], kernel->waves[1], MAX(kernel->waves[2], 1));
    graph->matrix_rows = kernel->matrix_rows;
    graph->stages = kernel->stages;
    graph->cluster = class_cluster(kernel);
    graph->cluster_shares_k = kernel->cluster_log2[AXIS_K];
    graph->lends_registers = kernel->lends_registers;
    graph->ping_pong = kernel->ping_pong;
    graph->resident = MAX(kernel->resident, 1);
    graph->bundles_scales = kernel->bundles_scales;
    graph->pads_six_bits = kernel->pads_six_bits;
    graph->keeps_short_sums = kernel->keeps_short_sums;
    graph->rounds_to_tf32 = kernel->rounds_to_tf32;
    graph->descends_k = kernel->descends_k;
    Gemm gemm = {builder_start(graph), graph, &graph->exprs, .kernel = kernel};
    for (GemmAxis axis = 0; axis < (kernel->operands[GEMM_A].type ? 3 : 2); axis++) {
        static const char *const names[] = {"m", "n", "k"};
        int multiple = kernel->multiple[axis];
        gemm.size[axis] = gemm_argument_of(&gemm, ARG_SIZE, axis, names[axis],
                                           bounds_of(multiple, MAX_GEMM_SIZE, multiple));
    }
    tiles_begin(&gemm);
    work_on_tile(&gemm);
    graph->argument_bytes = gemm.layout.bytes;
    return gemm.layout;
}
