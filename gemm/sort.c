/* The kernel that orders a layer's slots (one for each expert of each token) by expert. Its m
 * counts the experts and its n the slots, and `groups` has the slots' ids. It leaves where each
 * expert's slots end in D, the token of each place in `gather`, and the place of each slot in
 * `scatter`.
 *
 * Each expert has a workgroup, which reads all ids twice: to count what comes before each wave's
 * slots, and to place those. So it needs no atomics, no zeroed memory and no other workgroup. */
#include "gemm/parts.h"

enum { IDS_OF_LANE = 8 }; /* in one round */

typedef struct {
    ExprId slot, is_earlier, is_own;
} Id;

static ExprId one_if(ExprPool *pool, ExprId condition) {
    return expr_select(pool, condition, expr_int(pool, 1), expr_int(pool, 0));
}

/* Opens the loop over rounds, and reads the lane's ids. */
static void begin_round(Gemm *gemm, Id ids[IDS_OF_LANE]) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    int lanes = graph->target->lanes, together = graph_threads(graph) * IDS_OF_LANE;
    ExprId slots = gemm->size[AXIS_N], expert = gemm->tile.origin[AXIS_M];
    ExprId round = build_loop(&gemm->builder, "round", expr_ceil_over(pool, slots, together));
    ExprId first = expr_add(pool, expr_times(pool, round, together),
                            expr_times(pool, index_of(graph, graph->wave), lanes * IDS_OF_LANE));
    for (int i = 0; i < IDS_OF_LANE; i++) {
        ExprId own = expr_plus(pool, index_of(graph, graph->lane), i * lanes);
        ExprId slot = expr_add(pool, first, own);
        ExprId id = group_entry(gemm, first, own, slots);
        id = gemm_named(gemm, "id",
                        expr_select(pool, expr_less(pool, slot, slots), id, expr_int(pool, -1)));
        ids[i] = (Id){slot, expr_is_below(pool, id, expert),
                      expr_both(pool, expr_less(pool, expr_plus(pool, expert, -1), id),
                                expr_less(pool, id, expr_plus(pool, expert, 1)))};
    }
}

/* An i32 in each thread. */
static ValueId thread_value(Gemm *gemm, const char *name, ExprId number) {
    Value value = {name, HEDDLE_I32, {graph_threads(gemm->graph), 1}, .uniform_along[1] = true};
    ValueId made = graph_add_value(gemm->graph, value);
    build_update(&gemm->builder, made, &(Formula){0}, number);
    return made;
}

static void add_to(Gemm *gemm, ValueId value, ExprId number) {
    Formula formula = {0};
    ExprId sum = expr_add(gemm->pool, formula_element(gemm->graph, &formula, value), number);
    build_update(&gemm->builder, value, &formula, sum);
}

static ValueId total_of(Gemm *gemm, ValueId counts, ReduceScope scope) {
    Formula formula = {0};
    ExprId count = formula_element(gemm->graph, &formula, counts);
    return build_reduction(&gemm->builder, &formula, (Reduce){count, EXPR_ADD, scope});
}

/* The place of the wave's first slot of this expert. */
static ValueId count_slots_before(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    ExprId earlier = expr_int(pool, 0), own = earlier;
    ValueId counts[] = {thread_value(gemm, "earlier", earlier), thread_value(gemm, "own", own)};
    Id ids[IDS_OF_LANE];
    begin_round(gemm, ids);
    for (int i = 0; i < IDS_OF_LANE; i++) {
        earlier = expr_add(pool, earlier, one_if(pool, ids[i].is_earlier));
        own = expr_add(pool, own, one_if(pool, ids[i].is_own));
    }
    add_to(gemm, counts[0], earlier);
    add_to(gemm, counts[1], own);
    build_end_loop(&gemm->builder);
    Formula formula = {0};
    earlier = formula_element(gemm->graph, &formula, total_of(gemm, counts[0], ACROSS_WORKGROUP));
    own = formula_element(gemm->graph, &formula, total_of(gemm, counts[1], EARLIER_WAVES));
    return build_broadcast(&gemm->builder, "next_place", HEDDLE_I32, &formula,
                           expr_add(pool, earlier, own));
}

/* By each thread for which the condition holds. No two stores have one position, and so one name.
 */
static void store_at(Gemm *gemm, GemmOperand operand, ExprId condition, ExprId position,
                     ExprId number) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    Tensor tensor = {
        arena_printf(&graph->arena, "%s%u", gemm_operand_name(operand), graph->tiles.count),
        HEDDLE_I32, gemm_indices(gemm, operand), .extent[0] = gemm->size[operand != GEMM_D],
        .position = expr_select(pool, condition, position, expr_int(pool, -1))};
    TileId tile = build_tile(&gemm->builder, &tensor, (ExprId[2]){expr_int(pool, 0)},
                             (int[]){graph_threads(graph), 1});
    build_store(&gemm->builder, tile, thread_value(gemm, "stored", number));
}

static void place_slots(Gemm *gemm, ValueId next_place) {
    ExprPool *pool = gemm->pool;
    int lanes = gemm->graph->target->lanes;
    Id ids[IDS_OF_LANE];
    begin_round(gemm, ids);
    ExprId own = expr_int(pool, 0);
    for (int i = 0; i < IDS_OF_LANE; i++)
        own = expr_add(pool, own, one_if(pool, ids[i].is_own));
    ExprId so_far =
        gemm_named(gemm, "own", expr_binary(pool, EXPR_SCAN_ADD, own, expr_int(pool, lanes)));
    ExprId first =
        expr_clamp(pool, build_read_scalar(&gemm->builder, next_place), gemm->size[AXIS_N]);
    ExprId place = expr_add(pool, first, so_far);
    add_to(gemm, next_place, expr_binary(pool, EXPR_FROM_LANE, so_far, expr_int(pool, lanes - 1)));
    for (int i = IDS_OF_LANE; i-- > 0;) {
        place = gemm_named(gemm, "place", expr_subtract(pool, place, one_if(pool, ids[i].is_own)));
        store_at(gemm, GEMM_GATHER, ids[i].is_own, place,
                 expr_over(pool, ids[i].slot, gemm->kernel->top_k));
        store_at(gemm, GEMM_SCATTER, ids[i].is_own, ids[i].slot, place);
    }
    build_end_loop(&gemm->builder);
}

void gemm_sort(Gemm *gemm) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    ValueId next_place = count_slots_before(gemm);
    place_slots(gemm, next_place);
    ExprId is_last = expr_both(
        pool, expr_less(pool, index_of(graph, graph->lane), expr_int(pool, 1)),
        expr_less(pool, expr_int(pool, graph_waves(graph) - 2), index_of(graph, graph->wave)));
    store_at(gemm, GEMM_D, is_last, gemm->tile.origin[AXIS_M],
             build_read_scalar(&gemm->builder, next_place));
}
