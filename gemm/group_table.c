/* Finds a group from the ends or counts in device memory, whatever they hold. Each wave does so by
 * itself: its lanes take a few groups each, and a scan gives the totals before them. One lane's
 * groups are then spread over the lanes in the same way. So only two registers outlive a look-up.
 */
#include "gemm/parts.h"

#include "support/integers.h"

static ExprId lane_of(const Gemm *gemm) {
    return index_of(gemm->graph, gemm->graph->lane);
}

static ExprId from_lane(Gemm *gemm, ExprId value, ExprId lane) {
    return expr_binary(gemm->pool, EXPR_FROM_LANE, value, lane);
}

static ExprId from_lower_lane(Gemm *gemm, ExprId value, int distance, ExprId otherwise) {
    ExprPool *pool = gemm->pool;
    ExprId lower = expr_at_least(pool, expr_plus(pool, lane_of(gemm), -distance), 0);
    return expr_select(pool, expr_less(pool, lane_of(gemm), expr_int(pool, distance)), otherwise,
                       from_lane(gemm, value, lower));
}

ExprId gemm_scan(Gemm *gemm, const char *name, ExprOp op, ExprId value, int lanes) {
    value = gemm_named(gemm, name, value);
    for (int distance = 1; distance < lanes; distance *= 2) {
        ExprId lower = from_lower_lane(gemm, value, distance, expr_int(gemm->pool, 0));
        value = gemm_named(gemm, name, expr_binary(gemm->pool, op, value, lower));
    }
    return value;
}

static bool has_ends(const Gemm *gemm) {
    return gemm->kernel->grouping == HEDDLE_GROUP_ENDS;
}

static ExprId bound_of(Gemm *gemm) {
    return gemm->size[gemm->kernel->groups_along_k ? AXIS_K : AXIS_N];
}

ExprId group_entry(Gemm *gemm, ExprId first, ExprId index, ExprId count) {
    ExprPool *pool = gemm->pool;
    ExprId groups = gemm_indices(gemm, GEMM_GROUPS), zero = expr_int(pool, 0), words[2];
    if (!gemm->kernel->wide_groups)
        return expr_load(pool, groups, first, index, count);
    first = expr_times(pool, expr_at_most(pool, first, RAGGED_EDGE - 1), 2);
    count = expr_times(pool, expr_at_most(pool, count, RAGGED_EDGE - 1), 2);
    for (int i = 0; i < 2; i++)
        words[i] =
            expr_load(pool, groups, first, expr_plus(pool, expr_times(pool, index, 2), i), count);
    ExprId fits = expr_both(pool, expr_less(pool, words[1], expr_int(pool, 1)),
                            expr_less(pool, expr_int(pool, -1), words[0]));
    return expr_select(pool, expr_less(pool, words[1], zero), expr_int(pool, -1),
                       expr_select(pool, fits, words[0], expr_int(pool, INT32_MAX)));
}

/* The lane's end or count with this number. Those past the last group are 0, and so empty. */
static ExprId entry(Gemm *gemm, const GroupTable *table, int number) {
    ExprPool *pool = gemm->pool;
    ExprId lane = expr_at_most(pool, lane_of(gemm), table->lanes - 1);
    ExprId value = group_entry(gemm, table->first_group,
                               expr_plus(pool, expr_times(pool, lane, table->groups_each), number),
                               gemm_argument(gemm, ARG_GROUP_COUNT));
    return expr_clamp(pool, value,
                      has_ends(gemm) ? bound_of(gemm) : gemm_argument(gemm, ARG_GROUP_PITCH));
}

static ExprId start_after(Gemm *gemm, ExprId end) {
    return expr_round_up(gemm->pool, end, gemm->kernel->group_unit);
}

static void scan_ends(Gemm *gemm, GroupTable *table, ExprId before) {
    ExprId end = before;
    for (int i = 0; i < table->groups_each; i++)
        end = expr_binary(gemm->pool, EXPR_MAX, end, entry(gemm, table, i));
    table->end[1] = gemm_scan(gemm, "end_so_far", EXPR_MAX, end, table->lanes);
    table->end[0] = gemm_named(gemm, "end_before", from_lower_lane(gemm, table->end[1], 1, before));
}

static void scan_columns(Gemm *gemm, GroupTable *table, ExprId before) {
    ExprPool *pool = gemm->pool;
    ExprId columns = expr_int(pool, 0), end = table->end[0];
    for (int i = 0; i < table->groups_each; i++) {
        ExprId size = entry(gemm, table, i);
        if (has_ends(gemm)) {
            ExprId begin = start_after(gemm, end);
            end = gemm_named(gemm, "end", expr_binary(pool, EXPR_MAX, end, size));
            size = expr_at_least(pool, expr_subtract(pool, end, begin), 0);
        }
        columns = expr_add(pool, columns, expr_ceil_over(pool, size, table->tile_width));
    }
    table->columns[1] = gemm_named(
        gemm, "columns_so_far",
        expr_add(pool, before, gemm_scan(gemm, "columns", EXPR_ADD, columns, table->lanes)));
    table->columns[0] =
        gemm_named(gemm, "columns_before", from_lower_lane(gemm, table->columns[1], 1, before));
}

static GroupTable scanned(Gemm *gemm, GroupTable table, ExprId end, ExprId columns) {
    table.end[0] = table.end[1] = table.columns[0] = table.columns[1] = expr_int(gemm->pool, 0);
    if (has_ends(gemm))
        scan_ends(gemm, &table, end);
    if (table.tile_width)
        scan_columns(gemm, &table, columns);
    return table;
}

GroupTable group_table(Gemm *gemm, int tile_width) {
    ExprId zero = expr_int(gemm->pool, 0);
    int groups = 1 << gemm->kernel->groups_log2, lanes = MIN(groups, gemm->graph->target->lanes);
    return scanned(gemm, (GroupTable){zero, lanes, groups / lanes, tile_width}, zero, zero);
}

ExprId group_table_columns(Gemm *gemm, const GroupTable *table) {
    return gemm_named(gemm, "tile_columns",
                      from_lane(gemm, table->columns[1], expr_int(gemm->pool, table->lanes - 1)));
}

/* Of the groups that one lane has. */
static GroupTable finer_table(Gemm *gemm, const GroupTable *table, ExprId lane) {
    GroupTable finer = {expr_times(gemm->pool, lane, table->groups_each), table->groups_each, 1,
                        table->tile_width};
    return scanned(gemm, finer, from_lane(gemm, table->end[0], lane),
                   from_lane(gemm, table->columns[0], lane));
}

static Group group_of_lane(Gemm *gemm, const GroupTable *table, ExprId lane) {
    ExprPool *pool = gemm->pool;
    Group group = {gemm_named(gemm, "group", expr_add(pool, table->first_group, lane)),
                   .first_column = from_lane(gemm, table->columns[0], lane)};
    if (has_ends(gemm)) {
        group.begin = start_after(gemm, from_lane(gemm, table->end[0], lane));
        group.end = from_lane(gemm, table->end[1], lane);
    } else {
        group.begin = expr_multiply(pool, group.number, gemm_argument(gemm, ARG_GROUP_PITCH));
        group.end = expr_add(pool, group.begin, from_lane(gemm, entry(gemm, table, 0), lane));
    }
    group.begin = gemm_named(gemm, "group_begin", expr_at_most(pool, group.begin, MAX_GEMM_SIZE));
    group.end = gemm_named(gemm, "group_end", expr_at_most(pool, group.end, MAX_GEMM_SIZE));
    return group;
}

Group group_of_column(Gemm *gemm, const GroupTable *table, ExprId column) {
    ExprPool *pool = gemm->pool;
    ExprId is_over = expr_both(pool, expr_less(pool, table->columns[1], expr_plus(pool, column, 1)),
                               expr_less(pool, lane_of(gemm), expr_int(pool, table->lanes - 1)));
    ExprId lane = table->lanes == 1
                      ? expr_int(pool, 0)
                      : gemm_named(gemm, "holder", expr_unary(pool, EXPR_COUNT_LANES, is_over));
    if (table->groups_each == 1)
        return group_of_lane(gemm, table, lane);
    GroupTable finer = finer_table(gemm, table, lane);
    return group_of_column(gemm, &finer, column);
}

Group group_of_number(Gemm *gemm, const GroupTable *table, ExprId number) {
    ExprId lane = expr_over(gemm->pool, number, table->groups_each);
    if (table->groups_each == 1)
        return group_of_lane(gemm, table, lane);
    GroupTable finer = finer_table(gemm, table, lane);
    return group_of_lane(gemm, &finer, expr_modulo(gemm->pool, number, table->groups_each));
}
