/* The slots in LDS through which a warpgroup's part of a result tile passes, to or from TMA. */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

ResultSlots result_slots(Graph *graph, Layout layout, const int tma_tile[2]) {
    ResultSlots slots = {
        .layout = layout, .columns = tma_tile[layout.run_axis], .wave = warpgroup_place(graph)};
    slots.size[layout.run_axis] = slots.columns;
    slots.size[!layout.run_axis] = graph->target->matrix_rows;
    return slots;
}

void place_slots(Graph *graph, ResultSlots *slots, BufferId buffer) {
    ExprPool *pool = &graph->exprs;
    int members = graph->target->matrix_waves;
    int rows = buffer_at(graph, buffer)->rows * members / graph_consumer_waves(graph);
    slots->buffer = buffer;
    slots->count = rows / slots->size[1];
    slots->first_row = expr_times(pool, expr_over(pool, any_consumer(graph), members), rows);
}

int slot_first_column(const ResultSlots *slots, int number) {
    return MIN(number * slots->columns, layout_columns(&slots->layout) - slots->columns);
}

static ExprId offset_along_axes(Graph *graph, const ResultSlots *slots, int slot, ExprId first,
                                ExprId second) {
    ExprPool *pool = &graph->exprs;
    return element_lds_offset(
        graph, slots->buffer, first,
        expr_plus(pool, expr_add(pool, slots->first_row, second), slot * slots->size[1]));
}

ExprId slot_offset(Graph *graph, const ResultSlots *slots, int slot, ExprId row, ExprId column) {
    return slots->layout.run_axis ? offset_along_axes(graph, slots, slot, row, column)
                                  : offset_along_axes(graph, slots, slot, column, row);
}

/* The swizzle gives each lane of a wave a bank of its own. */
ExprId slot_element_offset(Graph *graph, const ResultSlots *slots, int slot, int first_column,
                           int element) {
    ExprPool *pool = &graph->exprs;
    int run = slots->layout.run, count = slots->layout.count[slots->layout.run_axis];
    int wave_rows = graph->target->matrix_rows / graph->target->matrix_waves;
    int along = element % count;
    DimId lane[2];
    coordinates_flatten(&graph->coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    ExprId row = expr_add(pool, expr_times(pool, index_of(graph, slots->wave.member), wave_rows),
                          index_of(graph, lane[0]));
    return slot_offset(
        graph, slots, slot,
        expr_plus(pool, row, element / count % FRAGMENT_LANE_ROWS * wave_rows / FRAGMENT_LANE_ROWS),
        expr_plus(pool, expr_times(pool, index_of(graph, lane[1]), run),
                  along / run * run * FRAGMENT_LANE_COLUMNS + along % run - first_column));
}

void slot_place(Graph *graph, const ResultSlots *slots, int fragment, int column, ExprId place[2]) {
    ExprPool *pool = &graph->exprs;
    int rows = graph->target->matrix_rows;
    for (int axis = 0; axis < 2; axis++) {
        bool is_along = axis == slots->layout.run_axis;
        int share =
            is_along ? layout_columns(&slots->layout) : layout_fragments(&slots->layout) * rows;
        place[axis] =
            expr_plus(pool, expr_times(pool, index_of(graph, slots->wave.warpgroup[axis]), share),
                      is_along ? column : fragment * rows);
    }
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
    for (int first = 0; first < slots->size[0];
         first += tile_at(graph, copy.tile)->tensor.tma_tile[0]) {
        copy.tma =
            tma_copy_at(graph, copy.tile, (ExprId[]){expr_plus(pool, place[0], first), place[1]});
        copy.tma.lds_offset =
            offset_along_axes(graph, slots, slot, expr_int(pool, first), expr_int(pool, 0));
        copy.tma.active = is_first_member(graph, slots);
        copy.tma.mbarrier = given.mbarrier;
        copy.tma.mbarrier_offset = given.mbarrier_offset;
        rewrite_add(body, kind, &copy);
    }
}
