/* Finds a group from the ends or counts in device memory, whatever they hold. Each wave does so by
 * itself: its lanes take a few groups each, and a scan gives the totals before them. One lane's
 * groups are then spread over the lanes in the same way. So only two registers outlive a look-up.
 * A workgroup that has just one tile saves that second load: each lane searches its own groups.
 */
#include "gemm/parts.h"

#include "support/integers.h"

static ExprId lane_of(const Gemm *gemm) {
    return index_of(gemm->graph, gemm->graph->lane);
}

static ExprId from_lane(Gemm *gemm, ExprId value, ExprId lane) {
    return expr_binary(gemm->pool, EXPR_FROM_LANE, value, lane);
}

static ExprId scan(Gemm *gemm, const char *name, ExprOp op, ExprId value, int lanes) {
    return gemm_named(gemm, name, expr_binary(gemm->pool, op, value, expr_int(gemm->pool, lanes)));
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
    table->end[1] = scan(gemm, "end_so_far", EXPR_SCAN_MAX, end, table->lanes);
    table->end[0] =
        gemm_named(gemm, "end_before",
                   expr_from_lower_lane(gemm->pool, table->end[1], lane_of(gemm), 1, before));
}

/* The lane's group with this number, given the one before. Its first column counts from the lane's.
 */
static Group next_group(Gemm *gemm, const GroupTable *table, int number, Group before) {
    ExprPool *pool = gemm->pool;
    ExprId size = before.begin.index == before.end.index
                      ? expr_int(pool, 0)
                      : expr_at_least(pool, expr_subtract(pool, before.end, before.begin), 0);
    Group group = {
        expr_int(pool, number), expr_int(pool, 0), entry(gemm, table, number),
        expr_add(pool, before.first_column, expr_ceil_over(pool, size, table->tile_width))};
    if (has_ends(gemm)) {
        group.begin = start_after(gemm, before.end);
        group.end = gemm_named(gemm, "end", expr_binary(pool, EXPR_MAX, before.end, group.end));
    }
    return group;
}

static Group group_before_lane(Gemm *gemm, const GroupTable *table) {
    return (Group){.begin = table->end[0], table->end[0], expr_int(gemm->pool, 0)};
}

static void scan_columns(Gemm *gemm, GroupTable *table, ExprId before) {
    ExprPool *pool = gemm->pool;
    Group group = group_before_lane(gemm, table);
    for (int i = 0; i <= table->groups_each; i++)
        group = next_group(gemm, table, MIN(i, table->groups_each - 1), group);
    ExprId columns = group.first_column;
    table->columns[1] = gemm_named(
        gemm, "columns_so_far",
        expr_add(pool, before, scan(gemm, "columns", EXPR_SCAN_ADD, columns, table->lanes)));
    table->columns[0] = gemm_named(gemm, "columns_before",
                                   expr_binary(pool, EXPR_DISTANCE, table->columns[1], columns));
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

/* `own` is one of each lane's groups. With counts, its end is its size. */
static Group group_of_lane(Gemm *gemm, const GroupTable *table, Group own, ExprId lane) {
    ExprPool *pool = gemm->pool;
    ExprId number = expr_add(pool, expr_times(pool, lane, table->groups_each),
                             from_lane(gemm, own.number, lane));
    Group group = {gemm_named(gemm, "group", expr_add(pool, table->first_group, number)),
                   from_lane(gemm, own.begin, lane), from_lane(gemm, own.end, lane),
                   from_lane(gemm, expr_add(pool, table->columns[0], own.first_column), lane)};
    if (!has_ends(gemm)) {
        group.begin = expr_multiply(pool, group.number, gemm_argument(gemm, ARG_GROUP_PITCH));
        group.end = expr_add(pool, group.begin, group.end);
    }
    group.begin = gemm_named(gemm, "group_begin", expr_at_most(pool, group.begin, MAX_GEMM_SIZE));
    group.end = gemm_named(gemm, "group_end", expr_at_most(pool, group.end, MAX_GEMM_SIZE));
    return group;
}

static Group only_group(Gemm *gemm, const GroupTable *table) {
    ExprId zero = expr_int(gemm->pool, 0);
    return (Group){zero, start_after(gemm, table->end[0]),
                   has_ends(gemm) ? table->end[1] : entry(gemm, table, 0), zero};
}

/* Of each lane's groups, the last that starts at the column or before. */
static Group last_to_start(Gemm *gemm, const GroupTable *table, ExprId column) {
    ExprPool *pool = gemm->pool;
    ExprId own_column = expr_subtract(pool, column, table->columns[0]);
    Group group = next_group(gemm, table, 0, group_before_lane(gemm, table)), last = group;
    for (int i = 1; i < table->groups_each; i++) {
        group = next_group(gemm, table, i, group);
        ExprId is_later = expr_less(pool, own_column, group.first_column);
        last = (Group){expr_select(pool, is_later, last.number, group.number),
                       expr_select(pool, is_later, last.begin, group.begin),
                       expr_select(pool, is_later, last.end, group.end),
                       expr_select(pool, is_later, last.first_column, group.first_column)};
    }
    return last;
}

Group group_of_column(Gemm *gemm, const GroupTable *table, ExprId column) {
    enum { MOST_HELD_GROUPS = 8 };
    ExprPool *pool = gemm->pool;
    ExprId is_over = expr_both(pool, expr_less(pool, table->columns[1], expr_plus(pool, column, 1)),
                               expr_less(pool, lane_of(gemm), expr_int(pool, table->lanes - 1)));
    ExprId lane = table->lanes == 1
                      ? expr_int(pool, 0)
                      : gemm_named(gemm, "holder", expr_unary(pool, EXPR_COUNT_LANES, is_over));
    if (table->groups_each == 1)
        return group_of_lane(gemm, table, only_group(gemm, table), lane);
    if (table->groups_each <= MOST_HELD_GROUPS && !gemm->kernel->persists)
        return group_of_lane(gemm, table, last_to_start(gemm, table, column), lane);
    GroupTable finer = finer_table(gemm, table, lane);
    return group_of_column(gemm, &finer, column);
}

Group group_of_number(Gemm *gemm, const GroupTable *table, ExprId number) {
    ExprId lane = expr_over(gemm->pool, number, table->groups_each);
    if (table->groups_each == 1)
        return group_of_lane(gemm, table, only_group(gemm, table), lane);
    GroupTable finer = finer_table(gemm, table, lane);
    return group_of_lane(gemm, &finer, only_group(gemm, &finer),
                         expr_modulo(gemm->pool, number, table->groups_each));
}
