#include "selection/level.h"

#include "selection/forest.h"
#include "selection/table.h"
#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

/* With more levels than this, those for other GPUs and types are counted, not listed. */
enum { FEW_LEVELS = 8 };

/* Below this many multiplications, the Auto metric means CUEfficiency. */
static const double small_problem = 1500.0 * 1500 * 1500;

struct Level {
    const Logic *logic; /* the first of those merged */
    const Solution *const *solutions;
    const Row *rows;
    uint32_t solution_count, row_count;
};

typedef struct {
    const Logic *logic;
    uint32_t place;
} Placed;

static bool is_fallback(const Logic *logic) {
    return strcasecmp(logic->architecture, "fallback") == 0;
}

static bool has_table(const Logic *logic) {
    return logic->rows && !logic->defect;
}

enum { RANK_KEYS = 10 };

/* The lowest goes first. A condition comes before its absence, and fewer features before more. */
static void rank(const Logic *logic, int64_t keys[RANK_KEYS]) {
    const uint32_t fp16_flags = HEDDLE_LOGIC_FP16_ALT | HEDDLE_LOGIC_FP16_ALT_ROUND;
    const ProblemType *type = &logic->type;
    const int64_t values[RANK_KEYS] = {
        is_fallback(logic),
        -logic->is_apu,
        -logic->cu_count,
        -(int64_t)(logic->needed_flags & ~fp16_flags),
        -(int64_t)(logic->needed_flags & HEDDLE_LOGIC_FP16_ALT),
        -(int64_t)(logic->needed_flags & HEDDLE_LOGIC_FP16_ALT_ROUND),
        type->flags & HEDDLE_LOGIC_AUXILIARY,
        logic->method,
        !logic->timing,
        !!type->bias_types + !!type->activations + !!type->scale_ab + type->scale_cd};
    memcpy(keys, values, sizeof values);
}

static int compare_levels(const Logic *left, const Logic *right) {
    int64_t keys[2][RANK_KEYS];
    rank(left, keys[0]);
    rank(right, keys[1]);
    for (int i = 0; i < RANK_KEYS; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    int order = strcasecmp(left->architecture, right->architecture);
    if (!order)
        order = memcmp(&left->type, &right->type, sizeof left->type);
    return order ? order : has_table(right) - has_table(left);
}

static int compare_placed(const void *left_item, const void *right_item) {
    const Placed *left = left_item, *right = right_item;
    int order = compare_levels(left->logic, right->logic);
    return order ? order : (left->place > right->place) - (left->place < right->place);
}

static Level merge(Arena *arena, const Placed *members, uint32_t count) {
    Vec(const Solution *) solutions = {0};
    Vec(Row) rows = {0};
    for (const Placed *member = members; member < members + count; member++) {
        const Logic *logic = member->logic;
        uint32_t first_row = rows.count;
        for (uint32_t i = 0; count > 1 && i < logic->row_count; i++) {
            Row row = logic->rows[i];
            row.solution += solutions.count;
            row.order += first_row;
            vec_push(arena, rows, row);
        }
        for (uint32_t i = 0; i < logic->solution_count; i++)
            vec_push(arena, solutions, &logic->solutions[i]);
    }
    Level level = {members->logic, solutions.at, members->logic->rows, solutions.count,
                   members->logic->row_count};
    if (rows.count) {
        table_sort(rows.at, rows.count);
        level.rows = rows.at;
        level.row_count = rows.count;
    }
    return level;
}

Levels levels_build(Arena *arena, const Logic *const *list, uint32_t count) {
    Placed *sorted = arena_new(arena, Placed, count);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (Placed){list[i], i};
    qsort(sorted, count, sizeof *sorted, compare_placed);
    Vec(Level) levels = {0};
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && has_table(sorted[first].logic) &&
               compare_levels(sorted[first].logic, sorted[end].logic) == 0)
            end++;
        vec_push(arena, levels, merge(arena, sorted + first, end - first));
    }
    return (Levels){levels.at, levels.count};
}

static bool is_for_architecture(const Logic *logic, const Gpu *gpu) {
    return is_fallback(logic) || strcasecmp(logic->architecture, gpu->architecture) == 0;
}

static uint32_t flags_in_force(const Query *query) {
    uint32_t flags = query->problem->gemm.logic_flags;
    double multiplications = 1;
    for (int size = 0; size < SIZE_COUNT; size++)
        multiplications *= query->quantities[size];
    if ((flags & HEDDLE_LOGIC_AUTO_METRIC) && multiplications < small_problem)
        flags |= HEDDLE_LOGIC_CU_EFFICIENCY;
    return flags;
}

static HeddleStatus check_level(const Logic *logic, const Query *query) {
    const Gpu *gpu = query->gpu;
    if (!is_for_architecture(logic, gpu))
        return fail(HEDDLE_UNSUPPORTED, "it is for %.40s", logic->architecture);
    if (logic->cu_count && logic->cu_count != gpu->cu_count)
        return fail(HEDDLE_UNSUPPORTED, "it is for a GPU with %d CUs", logic->cu_count);
    if (logic->is_apu >= 0 && logic->is_apu != gpu->is_apu)
        return fail(HEDDLE_UNSUPPORTED, "it is %sfor an APU", logic->is_apu ? "" : "not ");
    const HeddleGemm *gemm = &query->problem->gemm, plain = gemm_of_tuned_type(gemm);
    TRY(problem_type_check(&logic->type, logic->timing ? &plain : gemm));
    uint32_t missing = logic->needed_flags & ~flags_in_force(query);
    if (missing)
        return fail(HEDDLE_UNSUPPORTED, "it is for problems that ask for %s",
                    logic_flag_name(missing));
    return logic->defect ? fail(HEDDLE_INVALID, "%s", logic->defect) : HEDDLE_OK;
}

/* The fastest by the built-in model; of equals, and on a GPU that it does not know, the first. */
static int64_t search_all(const Level *level, Judge *judge) {
    int64_t best = -1;
    double best_cycles = 0;
    for (uint32_t i = 0; i < level->solution_count; i++)
        if (judge_accepts(judge, i) && (best < 0 || judge->cycles < best_cycles)) {
            best = i;
            best_cycles = judge->cycles;
        }
    return best;
}

static int64_t search_level(const Level *level, Judge *judge) {
    if (level->logic->forests)
        return forests_search(level->logic, judge);
    if (!level->rows)
        return search_all(level, judge);
    const Row *row = table_search(level->logic->method, level->rows, level->row_count, judge);
    return row ? (int64_t)row->solution : -1;
}

static HeddleStatus try_level(const Level *level, const Query *query, const Solution **found) {
    const Logic *logic = level->logic;
    if (check_level(logic, query) != HEDDLE_OK) {
        report(query->why, "%s: passed over: %s", logic->file, heddle_error_message());
        return HEDDLE_OK;
    }
    Judge judge = {.query = query,
                   .solutions = level->solutions,
                   .verdicts = calloc(level->solution_count + 1, 1)};
    if (!judge.verdicts)
        return fail(HEDDLE_NO_MEMORY, "out of memory searching %s", logic->file);
    int64_t position = search_level(level, &judge);
    free(judge.verdicts);
    if (position >= 0)
        *found = level->solutions[position];
    else
        report(query->why, "%s: passed over: its %s library has no usable entry for this size",
               logic->file, logic->method_name);
    return HEDDLE_OK;
}

HeddleStatus levels_search(Levels levels, const Query *query, const Solution **found, Plan *plan) {
    *found = NULL;
    uint32_t unrelated = 0;
    for (uint32_t i = 0; i < levels.count && !*found; i++) {
        const Logic *logic = levels.at[i].logic;
        if ((query->why && levels.count <= FEW_LEVELS) ||
            (problem_type_is_near(&logic->type, &query->problem->gemm) &&
             is_for_architecture(logic, query->gpu)))
            TRY(try_level(&levels.at[i], query, found));
        else
            unrelated++;
    }
    if (*found)
        return solution_plan(*found, query, plan);
    if (unrelated)
        report(query->why, "%u libraries passed over: they are for other GPUs, transposes or types",
               unrelated);
    return HEDDLE_OK;
}
