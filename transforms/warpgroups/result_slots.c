/* The slots in LDS through which a warpgroup's part of a result tile passes, to or from TMA. */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

ResultSlots result_slots(Graph *graph, BufferId buffer, Layout layout, int columns) {
    ExprPool *pool = &graph->exprs;
    int members = graph->target->matrix_waves;
    int rows = buffer_at(graph, buffer)->rows * members / graph_consumer_waves(graph);
    ExprId first_row = expr_times(pool, expr_over(pool, any_consumer(graph), members), rows);
    return (ResultSlots){buffer,         layout,    columns,
                         rows / columns, first_row, warpgroup_place(graph)};
}

int slot_first_column(const ResultSlots *slots, int number) {
    return MIN(number * slots->columns,
               slots->layout.count[1] * FRAGMENT_LANE_COLUMNS - slots->columns);
}

ExprId slot_row(Graph *graph, const ResultSlots *slots, int slot) {
    return expr_plus(&graph->exprs, slots->first_row, slot * slots->columns);
}

/* The swizzle gives each lane of a wave a bank of its own. */
ExprId slot_element_offset(Graph *graph, const ResultSlots *slots, int slot, int first_column,
                           int element) {
    ExprPool *pool = &graph->exprs;
    int run = slots->layout.run, along = element % slots->layout.count[1];
    int wave_rows = graph->matrix_rows / graph->target->matrix_waves;
    DimId lane[2];
    coordinates_flatten(&graph->coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    ExprId row = expr_add(pool, expr_times(pool, index_of(graph, slots->wave.member), wave_rows),
                          index_of(graph, lane[0]));
    ExprId column = expr_add(pool, slot_row(graph, slots, slot),
                             expr_times(pool, index_of(graph, lane[1]), run));
    return element_lds_offset(
        graph, slots->buffer,
        expr_plus(pool, row,
                  element / slots->layout.count[1] % FRAGMENT_LANE_ROWS * wave_rows /
                      FRAGMENT_LANE_ROWS),
        expr_plus(pool, column,
                  along / run * run * FRAGMENT_LANE_COLUMNS + along % run - first_column));
}

void slot_place(Graph *graph, const ResultSlots *slots, int fragment, int column, ExprId place[2]) {
    ExprPool *pool = &graph->exprs;
    int share[] = {slots->layout.count[0] / FRAGMENT_LANE_ROWS * graph->matrix_rows,
                   slots->layout.count[1] * FRAGMENT_LANE_COLUMNS};
    for (int axis = 0; axis < 2; axis++)
        place[axis] = expr_plus(
            pool, expr_times(pool, index_of(graph, slots->wave.warpgroup[axis]), share[axis]),
            axis ? column : fragment * graph->matrix_rows);
}

ExprId is_first_member(Graph *graph, const ResultSlots *slots) {
    return expr_less(&graph->exprs, index_of(graph, slots->wave.member),
                     expr_int(&graph->exprs, 1));
}

void copy_slot(Rewrite *body, OpKind kind, const ResultSlots *slots, Operation copy, int slot,
               const ExprId place[2]) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    TmaCopy given = copy.tma;
    copy.buffer = slots->buffer;
    for (int first = 0; first < graph->matrix_rows;
         first += tile_at(graph, copy.tile)->tensor.tma_tile[0]) {
        copy.tma =
            tma_copy_at(graph, copy.tile, (ExprId[]){expr_plus(pool, place[0], first), place[1]});
        copy.tma.lds_offset = element_lds_offset(graph, slots->buffer, expr_int(pool, first),
                                                 slot_row(graph, slots, slot));
        copy.tma.active = is_first_member(graph, slots);
        copy.tma.mbarrier = given.mbarrier;
        copy.tma.mbarrier_offset = given.mbarrier_offset;
        rewrite_add(body, kind, &copy);
    }
}
