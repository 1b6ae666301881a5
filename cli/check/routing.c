#include "cli/check/routing.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/status.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NOWHERE = -1, EVERY_GROUP = -2 };

/* Of a column of the product: its group, and its columns of B and of D. */
typedef struct {
    int64_t group, source, destination;
} Route;

/* One group's plain problem. */
typedef struct {
    const Problem *whole;
    const HeddleOperands *given;
    int64_t group;
    const Route *routes; /* of its columns */
    int64_t k_begin, k_size;
    Problem problem;
    HeddleOperands operands;
    void *copies[GEMM_OPERAND_COUNT];
} Part;

typedef struct {
    int64_t begin, end;
} Span;

static int64_t entry_of(const HeddleGemm *gemm, const void *groups, int64_t index) {
    uint64_t bits = packed_get(groups, gemm->wide_groups ? 64 : 32, index);
    return gemm->wide_groups ? (int64_t)bits : (int32_t)bits;
}

/* Of the group after the one with this span. */
static Span next_span(const HeddleGemm *gemm, const void *groups, int64_t group, Span last) {
    int64_t entry = entry_of(gemm, groups, group);
    int64_t length = gemm->groups_along_k ? gemm->k : gemm->n, room = length / gemm->batch;
    if (gemm->grouping == HEDDLE_GROUP_COUNTS)
        return (Span){group * room, group * room + MIN(MAX(entry, 0), room)};
    return (Span){round_up(last.end, gemm->group_unit), MAX(last.end, MIN(entry, length))};
}

static int64_t within(int64_t index, int64_t count) {
    return index >= 0 && index < count ? index : NOWHERE;
}

static Route route_of(const Problem *problem, const HeddleOperands *operands, int64_t column) {
    const HeddleGemm *gemm = &problem->gemm;
    Route route = {gemm_groups_columns(gemm) ? NOWHERE : EVERY_GROUP, column, column};
    if (gemm->grouping == HEDDLE_GROUP_BLOCKS)
        route.group =
            within(entry_of(gemm, operands->groups, column / gemm->group_unit), gemm->batch);
    if (gemm_gathers(gemm)) {
        int64_t index = operands->gather ? operands->gather[column] : column;
        route.source = index < 0 ? NOWHERE
                                 : within(index / MAX(gemm->gather_divisor, 1),
                                          problem->operands[GEMM_B].columns);
    }
    if (operands->scatter)
        route.destination = within(operands->scatter[column], gemm->scattered_columns);
    return route;
}

static int by_group(const void *left, const void *right) {
    const Route *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->destination > b->destination) - (a->destination < b->destination);
}

/* Of the columns that are stored, in order of group. */
static Route *list_routes(const Problem *problem, const HeddleOperands *operands, int64_t *count) {
    const HeddleGemm *gemm = &problem->gemm;
    Route *routes = calloc((size_t)gemm->n, sizeof *routes);
    if (!routes)
        return NULL;
    for (int64_t column = 0; column < gemm->n; column++)
        routes[column] = route_of(problem, operands, column);
    Span span = {0};
    bool has_spans = gemm_groups_columns(gemm) && gemm->grouping != HEDDLE_GROUP_BLOCKS;
    for (int64_t group = 0; has_spans && group < gemm->batch; group++) {
        span = next_span(gemm, operands->groups, group, span);
        for (int64_t column = span.begin; column < span.end; column++)
            routes[column].group = group;
    }
    *count = 0;
    for (int64_t column = 0; column < gemm->n; column++)
        if (routes[column].group != NOWHERE && routes[column].destination != NOWHERE)
            routes[(*count)++] = routes[column];
    qsort(routes, (size_t)*count, sizeof *routes, by_group);
    return routes;
}

/* Where the part's element lies in the whole operand, along one of its axes. */
static int64_t whole_place(const Part *part, GemmOperand operand, int axis, int64_t place) {
    const Storage *storage = &part->whole->operands[operand];
    GemmAxis along = operand_axis(operand, storage->role, axis);
    if (along == AXIS_M || !shape_varies_along(storage->shape, axis))
        return place;
    if (along == AXIS_K)
        return part->k_size ? part->k_begin / storage->block + place : NOWHERE;
    return operand_rows[operand].side ? part->routes[place].source
                                      : part->routes[place].destination;
}

static bool is_cut(const Part *part, GemmOperand operand) {
    const Storage *storage = &part->whole->operands[operand];
    return storage_axis_along(storage, operand, AXIS_N) >= 0 ||
           ragged_axis(&part->whole->gemm, storage, operand) >= 0;
}

/* What is missing is zero. */
static HeddleStatus take_operand(Part *part, GemmOperand operand) {
    const Storage *from = &part->whole->operands[operand], *to = &part->problem.operands[operand];
    const char *whole = gemm_operand_get(part->given, operand);
    int bits = type_bits(from->type), inner = to->inner, turned = inner != from->inner;
    if (!is_cut(part, operand)) {
        gemm_operand_set(&part->operands, operand, whole + part->group * from->stride * bits / 8);
        return HEDDLE_OK;
    }
    void *copy = part->copies[operand] = calloc(storage_bytes(to), 1);
    if (!copy)
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    gemm_operand_set(&part->operands, operand, copy);
    for (int64_t column = 0; column < to->columns; column++) {
        int64_t whole_column = whole_place(part, operand, !inner, column);
        for (int64_t row = 0; whole_column != NOWHERE && row < to->rows; row++) {
            int64_t whole_row = whole_place(part, operand, inner, row);
            if (whole_row != NOWHERE)
                packed_set(
                    copy, bits, storage_index(to, row, column, 0),
                    packed_get(whole, bits,
                               storage_index(from, turned ? whole_column : whole_row,
                                             turned ? whole_row : whole_column, part->group)));
        }
    }
    return HEDDLE_OK;
}

static HeddleStatus make_part(Part *part, int64_t columns) {
    enum { EMPTY_K = 256, LD_MULTIPLE = 8 }; /* whole blocks of scales, and whole bytes */
    Problem plain = *part->whole;
    HeddleGemm *gemm = &plain.gemm;
    gemm->epilogue = plain.epilogue.step_count ? &plain.epilogue : NULL;
    gemm->grouping = HEDDLE_UNGROUPED;
    gemm->groups_along_k = false;
    gemm->gathered_columns = gemm->gather_divisor = gemm->scattered_columns = 0;
    gemm->batch = 1;
    gemm->n = columns;
    gemm->k = part->k_size || !gemm->k ? part->k_size : EMPTY_K;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (operand_rows[operand].ld.name &&
            (!plain.operands[operand].type || is_cut(part, operand)))
            GEMM_FIELD(int64_t, gemm, operand_rows[operand].ld) =
                round_up(operand_as_asked(&plain, operand).rows, LD_MULTIPLE);
    if (is_cut(part, GEMM_SCALE_A))
        gemm->blocks_a.row_stride = gemm->blocks_a.block_stride = 0;
    gemm->blocks_b.row_stride = gemm->blocks_b.block_stride = 0;
    gemm->blocks_d.row_stride = gemm->blocks_d.block_stride = 0;
    TRY(problem_from_gemm(gemm, &part->problem));
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (part->problem.operands[operand].type)
            TRY(take_operand(part, operand));
    return HEDDLE_OK;
}

static HeddleStatus compare_part(Part *part, int64_t columns, Summation summation,
                                 Comparison *total, Coverage *coverage) {
    Comparison own = {0};
    HeddleStatus status = make_part(part, columns);
    if (coverage)
        coverage->first_term = part->k_begin;
    if (status == HEDDLE_OK)
        status = reference_compare_part(&part->problem, summation, &part->operands, &own,
                                        part->k_size == part->problem.gemm.k ? coverage : NULL);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        free(part->copies[operand]);
    for (int64_t i = 0; i < MIN(own.wrong, MAX_MISMATCHES); i++) {
        own.first[i].column = part->routes[own.first[i].column].destination;
        own.first[i].batch = part->group;
    }
    comparison_merge(total, &own);
    return status;
}

static HeddleStatus compare_parts(const Problem *problem, Summation summation,
                                  const HeddleOperands *operands, const Route *routes,
                                  int64_t count, Comparison *comparison, Coverage *coverage) {
    const HeddleGemm *gemm = &problem->gemm;
    Span span = {0};
    int64_t summed = 0, first = 0;
    for (int64_t group = 0; group < gemm->batch && count; group++) {
        int64_t end = first;
        while (end < count && (routes[end].group == group || routes[end].group == EVERY_GROUP))
            end++;
        Part part = {problem, operands, group, routes + first, .k_size = gemm->k};
        if (gemm->groups_along_k) {
            span = next_span(gemm, operands->groups, group, span);
            part.k_begin = MIN(span.begin, gemm->k);
            part.k_size = MAX(MIN(round_up(span.end, gemm->group_unit), gemm->k) - span.begin, 0);
        }
        summed = part.k_begin + part.k_size;
        if (end > first)
            TRY(compare_part(&part, end - first, summation, comparison, coverage));
        first = gemm_groups_columns(gemm) ? end : 0;
    }
    if (coverage)
        coverage_excuse(coverage, summed, gemm->k, !count || (gemm->k && !summed));
    return HEDDLE_OK;
}

/* For each column of D, how many go to it. */
static int32_t *count_arrivals(const Problem *problem, const Route *routes, int64_t count) {
    int32_t *arrivals =
        routes ? calloc((size_t)problem->operands[GEMM_D].columns, sizeof *arrivals) : NULL;
    for (int64_t i = 0; arrivals && i < count; i++)
        arrivals[routes[i].destination]++;
    return arrivals;
}

HeddleStatus routed_compare(const Problem *problem, Summation summation,
                            const HeddleOperands *operands, Comparison *comparison,
                            Coverage *coverage) {
    int64_t count = 0;
    Route *routes = list_routes(problem, operands, &count);
    int32_t *arrivals = count_arrivals(problem, routes, count);
    HeddleStatus status =
        arrivals ? HEDDLE_OK : fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    for (int64_t i = 0; arrivals && i < count && status == HEDDLE_OK; i++)
        if (arrivals[routes[i].destination] > 1)
            status = fail(HEDDLE_INVALID,
                          "scatter sends several columns to column %" PRId64
                          " of D, which then has no one right value",
                          routes[i].destination);
    if (status == HEDDLE_OK)
        status = compare_parts(problem, summation, operands, routes, count, comparison, coverage);
    free(routes);
    free(arrivals);
    return status;
}

HeddleStatus routed_keep_unwritten(const Problem *problem, const HeddleOperands *operands,
                                   const Image *before, Image *expected) {
    const Storage *d = &expected->storage;
    int64_t count = 0;
    Route *routes = list_routes(problem, operands, &count);
    int32_t *arrivals = count_arrivals(problem, routes, count);
    free(routes);
    if (!arrivals)
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    for (int64_t batch = 0; batch < d->batch; batch++)
        for (int64_t column = 0; column < d->columns; column++) {
            for (int64_t row = 0; row < d->rows && (d->inner || !arrivals[column]); row++) {
                int64_t at = storage_index(d, row, column, batch);
                if (!arrivals[d->inner ? row : column])
                    packed_set(image_elements(expected), type_bits(d->type), at,
                               packed_get(image_elements(before), type_bits(d->type), at));
            }
        }
    free(arrivals);
    return HEDDLE_OK;
}
