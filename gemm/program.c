/* The three kinds of GEMM kernel, as programs on tiles. */
#include "gemm/program.h"

#include "gemm/parts.h"
#include "support/integers.h"
#include "support/types.h"

#include <string.h>

static ExprId all_steps(Gemm *gemm) {
    return expr_ceil_over(gemm->pool, gemm->size[2], gemm->kernel->tile[2]);
}

static void locate_own_tile(Gemm *gemm, ExprId number) {
    const uint16_t *tile = gemm->kernel->tile;
    gemm_locate_tile(gemm, number,
                     (ExprId[]){expr_int(gemm->pool, tile[0]), expr_int(gemm->pool, tile[1])});
}

static void build_whole(Gemm *gemm) {
    if (gemm->kernel->boxed) {
        gemm_loop_over_tiles(gemm);
    } else if (gemm->kernel->banded) {
        locate_own_tile(gemm, gemm_workgroup(gemm));
    } else {
        for (int axis = 0; axis < 2; axis++)
            gemm->origin[axis] =
                expr_times(gemm->pool, index_of(gemm->graph, gemm->graph->workgroup[axis]),
                           gemm->kernel->tile[axis]);
        gemm->batch = index_of(gemm->graph, gemm->graph->workgroup[2]);
    }
    ValueId sum = {0};
    if (gemm->kernel->operands[GEMM_A].type)
        sum = gemm_product(gemm, expr_int(gemm->pool, 0), all_steps(gemm));
    gemm_finish(gemm, sum);
}

/* One slot of the workspace: a packed tile of sums, of which only what D needs is touched. Rows
 * are rounded up to whole accesses. */
static Tensor slot_tensor(Gemm *gemm, ExprId slot, const ExprId tile_size[2]) {
    enum { ROW_MULTIPLE = 4 };
    ExprPool *pool = gemm->pool;
    Tensor tensor = {.name = "workspace", .type = gemm->kernel->sum_type};
    tensor.ld_bytes = expr_times(pool, tile_size[0], type_bits(tensor.type) / 8);
    ExprId offset = expr_multiply(pool, expr_convert(pool, SCALAR_I64, slot),
                                  expr_multiply(pool, tensor.ld_bytes, tile_size[1]));
    tensor.pointer = expr_add(pool, GEMM_ARGUMENT(gemm, workspace, 0, MAX_BYTES, 16), offset);
    for (int axis = 0; axis < 2; axis++)
        tensor.extent[axis] =
            expr_binary(pool, EXPR_MIN, tile_size[axis],
                        expr_binary(pool, EXPR_DISTANCE, gemm->size[axis], gemm->origin[axis]));
    /* Rows past the edge took their scales from the padding, which may hold anything. */
    if (gemm->kernel->operands[GEMM_SCALE_A].shape == SHAPE_SWIZZLED)
        return tensor;
    tensor.extent[0] = expr_round_up(pool, tensor.extent[0], ROW_MULTIPLE);
    return tensor;
}

static ExprId slot_of(Gemm *gemm, ExprId workgroup, ExprId tile) {
    ExprId step = GEMM_ARGUMENT(gemm, slot_step, 0, 1, 1);
    return expr_add(gemm->pool, workgroup, expr_multiply(gemm->pool, tile, step));
}

/* How many parts of `divisor`'s size the steps from `begin` to before `end` touch. */
static ExprId parts_touched(Gemm *gemm, ExprId begin, ExprId end, RuntimeDivisor divisor,
                            ExprId *first) {
    *first = gemm_quotient(gemm, begin, divisor);
    ExprId last = gemm_quotient(gemm, expr_plus(gemm->pool, end, -1), divisor);
    return expr_plus(gemm->pool, expr_binary(gemm->pool, EXPR_DISTANCE, last, *first), 1);
}

static void build_partial(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    RuntimeDivisor tile_steps = GEMM_DIVISOR(gemm, tile_steps);
    ExprId workgroup = gemm_workgroup(gemm), share = GEMM_DIVISOR(gemm, share).value;
    ExprId begin = expr_multiply(pool, workgroup, share), first_tile;
    ExprId end = expr_binary(pool, EXPR_MIN, expr_add(pool, begin, share),
                             GEMM_ARGUMENT(gemm, total_steps, 1, INT32_MAX, 1));
    ExprId tiles = parts_touched(gemm, begin, end, tile_steps, &first_tile);

    ExprId tile = expr_add(pool, first_tile, build_loop(&gemm->builder, "split_tile", tiles));
    locate_own_tile(gemm, tile);
    ExprId start = expr_multiply(pool, tile, tile_steps.value);
    ExprId from = expr_at_least(pool, expr_subtract(pool, begin, start), 0);
    ExprId to = expr_binary(pool, EXPR_MIN, expr_subtract(pool, end, start), all_steps(gemm));
    ValueId sum = gemm_product(gemm, from, expr_at_least(pool, expr_subtract(pool, to, from), 1));

    ExprId size[] = {expr_int(pool, kernel->tile[0]), expr_int(pool, kernel->tile[1])};
    Tensor slot = slot_tensor(gemm, slot_of(gemm, workgroup, tile), size);
    ExprId corner[] = {expr_int(pool, 0), expr_int(pool, 0)};
    build_store(
        &gemm->builder,
        build_tile(&gemm->builder, &slot, corner, (int[]){kernel->tile[0], kernel->tile[1]}), sum);
    build_end_loop(&gemm->builder);
}

/* Workgroup (x, y, z) finishes subtile (y, z) of split tile x. */
static void build_reduce(Gemm *gemm) {
    enum { LOADS_IN_FLIGHT = 8, MAX_TILE = 1024 };
    ExprPool *pool = gemm->pool;
    Graph *graph = gemm->graph;
    const int subtile[] = {gemm->kernel->tile[0], gemm->kernel->tile[1]};
    ExprId size[] = {GEMM_ARGUMENT(gemm, split_tile[0], 16, MAX_TILE, 16),
                     GEMM_ARGUMENT(gemm, split_tile[1], 16, MAX_TILE, 16)};
    ExprId tile = index_of(graph, graph->workgroup[0]), corner[2], first_workgroup;
    gemm_locate_tile(gemm, tile, size);
    for (int axis = 0; axis < 2; axis++)
        corner[axis] = expr_times(pool, index_of(graph, graph->workgroup[1 + axis]), subtile[axis]);
    ExprId tile_steps = GEMM_DIVISOR(gemm, tile_steps).value;
    ExprId begin = expr_multiply(pool, tile, tile_steps);
    ExprId parts = parts_touched(gemm, begin, expr_add(pool, begin, tile_steps),
                                 GEMM_DIVISOR(gemm, share), &first_workgroup);

    ValueId sum = build_zeros(&gemm->builder, gemm->kernel->sum_type, subtile);
    ExprId rounds = expr_ceil_over(pool, parts, LOADS_IN_FLIGHT);
    ExprId first = expr_times(pool, build_loop(&gemm->builder, "round", rounds), LOADS_IN_FLIGHT);
    Formula formula = {0};
    ExprId total = formula_element(graph, &formula, sum);
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        ExprId part = expr_plus(pool, first, i);
        Tensor slot =
            slot_tensor(gemm, expr_add(pool, slot_of(gemm, first_workgroup, tile), part), size);
        slot.extent[1] =
            expr_select(pool, expr_less(pool, part, parts), slot.extent[1], expr_int(pool, 0));
        ValueId loaded =
            build_load(&gemm->builder, build_tile(&gemm->builder, &slot, corner, subtile));
        total = expr_add(pool, total, formula_element(graph, &formula, loaded));
    }
    build_update(&gemm->builder, sum, &formula, total);
    build_end_loop(&gemm->builder);

    for (int axis = 0; axis < 2; axis++) {
        gemm->end[axis] = expr_binary(pool, EXPR_MIN, gemm->size[axis],
                                      expr_add(pool, gemm->origin[axis], size[axis]));
        gemm->origin[axis] = expr_add(pool, gemm->origin[axis], corner[axis]);
    }
    gemm_finish(gemm, sum);
}

static const char *kernel_name(Graph *graph, const GemmClass *kernel) {
    const OperandClass *operands = kernel->operands;
    const char *result =
        kernel->part == PART_PARTIAL ? "partial" : type_name(operands[GEMM_D].type);
    if (kernel->part == PART_REPACK)
        return arena_printf(&graph->arena, "heddle_repack_%s", result);
    if (!operands[GEMM_A].type)
        return arena_printf(&graph->arena, "heddle_%s_%s",
                            kernel->part == PART_REDUCE ? "reduce" : "finish", result);
    return arena_printf(&graph->arena, "heddle_%s_%s_%s_%c%c_%dx%dx%d",
                        type_name(operands[GEMM_A].type), type_name(operands[GEMM_B].type), result,
                        kernel->k_inner[0] ? 't' : 'n', kernel->k_inner[1] ? 'n' : 't',
                        kernel->tile[0], kernel->tile[1], kernel->tile[2]);
}

void gemm_build(Graph *graph, const GemmClass *kernel) {
    graph_start_kernel(graph, target_by_id(kernel->target), kernel_name(graph, kernel),
                       kernel->waves[0], kernel->waves[1]);
    graph->matrix_rows = kernel->matrix_rows;
    graph->stages = kernel->stages;
    graph->cluster = 1 << (kernel->cluster_log2[0] + kernel->cluster_log2[1]);
    graph->lends_registers = kernel->lends_registers;
    /* CUDA wants a kernel to declare all that its launch passes. */
    if (graph->target->tma_row_bytes)
        graph->argument_bytes = (uint32_t)gemm_argument_bytes(kernel);
    graph->resident = MAX(kernel->resident, 1);
    graph->split_tf32 = kernel->split_tf32;
    graph->bundles_scales = kernel->bundles_scales;
    Gemm gemm = {builder_start(graph), graph, &graph->exprs, .kernel = kernel};
    gemm_early_arguments(kernel, gemm.early);
    for (int axis = 0; axis < 3; axis++) {
        static const char *const names[] = {"m", "n", "k"};
        int multiple = kernel->multiple[axis];
        gemm.size[axis] =
            gemm_argument(&gemm, names[axis], offsetof(GemmArguments, size) + 4 * (size_t)axis,
                          SCALAR_I32, bounds_of(multiple, MAX_GEMM_SIZE, multiple));
    }
    memcpy(gemm.end, gemm.size, sizeof gemm.end);
    if (kernel->part == PART_WHOLE)
        build_whole(&gemm);
    else if (kernel->part == PART_PARTIAL)
        build_partial(&gemm);
    else if (kernel->part == PART_REDUCE)
        build_reduce(&gemm);
    else
        gemm_repack(&gemm);
}
