#include "selection/solution.h"

#include "gemm/experts.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/text.h"
#include "support/types.h"

#include <string.h>

/* Keeps every product of a solution's numbers within 64 bits. */
enum { LARGEST_NUMBER = 1 << 14 };
/* Every solution looks through them all. */
enum { MOST_DEFAULT_KEYS = 1024 };

typedef struct {
    LogicReader *reader;
    const Yaml *yaml;
    const YamlNode *map, *defaults;
    Solution *solution;
} Keys;

static const YamlNode *find(const Keys *keys, const char *key) {
    const YamlNode *node = yaml_find(keys->map, key);
    return node ? node : yaml_find(keys->defaults, key);
}

static int32_t small_number(const Keys *keys, const YamlNode *node, const char *key,
                            int32_t otherwise) {
    int64_t value = yaml_integer(keys->yaml, node, key, otherwise);
    if (node && (value < -LARGEST_NUMBER || value > LARGEST_NUMBER))
        yaml_fail(keys->yaml, node, "%s is %s, beyond the limit of %d", key, node->text,
                  LARGEST_NUMBER);
    return (int32_t)value;
}

static int32_t number(const Keys *keys, const char *key, int32_t otherwise) {
    return small_number(keys, find(keys, key), key, otherwise);
}

static int32_t item(const Keys *keys, const char *key, uint32_t index, int32_t otherwise) {
    return small_number(keys, yaml_item(find(keys, key), index), key, otherwise);
}

static const char *text(const Keys *keys, const char *key, const char *otherwise) {
    return yaml_text(keys->yaml, find(keys, key), key, otherwise);
}

/* Tuning configurations give the wave tile and group as numbers 5 to 8 of MatrixInstruction. */
static int32_t waves_along(const Keys *keys, uint32_t side) {
    return item(keys, "MIWaveGroup", side, item(keys, "MatrixInstruction", 7 + side, 0));
}

static int32_t tile_along(const Keys *keys, uint32_t side) {
    int32_t stated = number(keys, side ? "MacroTile1" : "MacroTile0", 0);
    if (stated > 0)
        return stated;
    int64_t tile = (int64_t)item(keys, "MatrixInstruction", side, 0) * waves_along(keys, side) *
                   item(keys, "MIWaveTile", side, item(keys, "MatrixInstruction", 5 + side, 0)) *
                   number(keys, side ? "MatrixInstBN" : "MatrixInstBM", 1);
    if (tile <= 0)
        tile = (int64_t)item(keys, "WorkGroup", side, 0) * item(keys, "ThreadTile", side, 0);
    return (int32_t)MIN(MAX(tile, 0), INT32_MAX);
}

static const char *find_obstacle(const Keys *keys) {
    Arena *keep = keys->reader->keep;
    const HeddleConfig *config = &keys->solution->config;
    int32_t columns = item(keys, "MatrixInstruction", 1, 0);
    int32_t blocks = item(keys, "MatrixInstruction", 3, 1);
    int32_t local_split = number(keys, "LocalSplitU", 1);
    if (config->tile_m == 0 || config->tile_n == 0)
        return "it states no tile";
    if (config->mfma == 0)
        return "it uses no matrix instruction";
    if (config->mfma != columns || blocks != 1)
        return arena_printf(keep, "Heddle has no %dx%d matrix instruction of %d blocks",
                            config->mfma, columns, blocks);
    if (local_split > 1)
        return arena_printf(
            keep, "LocalSplitU is %d, and Heddle does not split K inside a workgroup", local_split);
    return NULL;
}

static void read_config(const Keys *keys) {
    Solution *solution = keys->solution;
    int32_t split = number(keys, "GlobalSplitU", 1); /* -1: chosen for each problem */
    solution->wants_stream_k = number(keys, "StreamK", 0) > 0;
    solution->config = (HeddleConfig){
        .tile_m = tile_along(keys, 0),
        .tile_n = tile_along(keys, 1),
        .tile_k = MAX(number(keys, "DepthU", 0), 0),
        .waves_m = waves_along(keys, 0),
        .waves_n = waves_along(keys, 1),
        .mfma = item(keys, "MatrixInstruction", 0, 0),
        /* Tensile's first K tile ahead waits in registers; ours needs a second LDS buffer. */
        .stages = MAX(number(keys, "PrefetchGlobalRead", 1), 2),
        .split_k = solution->wants_stream_k || split == 0 ? 1 : MAX(split, 0),
        .stream_k = -1};
    solution->obstacle = find_obstacle(keys);
}

static void read_flags(const Keys *keys) {
    Solution *solution = keys->solution;
    bool is_lite = keys->reader->logic->dialect == DIALECT_TENSILELITE;
    const char *kinds[] = {text(keys, "KernelLanguage", is_lite ? "Assembly" : "Source"),
                           text(keys, "ArithmeticUnit", solution->config.mfma ? "MFMA" : "VALU")};
    for (uint32_t flag = HEDDLE_LOGIC_ASSEMBLY; flag <= HEDDLE_LOGIC_VALU; flag <<= 1)
        if (strcasecmp(kinds[flag >= HEDDLE_LOGIC_MFMA], logic_flag_name(flag)) != 0)
            solution->refused_flags |= flag;
    const char *accumulation =
        text(keys, "_GlobalAccumulation", text(keys, "GlobalSplitUAlgorithm", ""));
    if ((solution->config.split_k > 1 && strcasecmp(accumulation, "MultipleBuffer") != 0) ||
        (solution->wants_stream_k && number(keys, "StreamKAtomic", 0)))
        solution->refused_flags |= HEDDLE_LOGIC_DETERMINISTIC;
    if (number(keys, "AssertCEqualsD", 0))
        solution->needed_flags |= HEDDLE_LOGIC_C_EQUALS_D;
}

/* A mapping from the index of a size or stride to a bound. */
static void read_indexed_bounds(const Keys *keys, const char *key, Quantity first, int count,
                                Relation relation) {
    const YamlNode *map = find(keys, key);
    for (uint32_t pair = 0; yaml_kind(map) == YAML_MAP && pair < map->count; pair++) {
        int64_t index = yaml_integer(keys->yaml, yaml_key(map, pair), key, -1);
        int64_t bound = yaml_integer(keys->yaml, yaml_value(map, pair), key, -1);
        if (index < 0 || index >= count || pair >= (uint32_t)count)
            yaml_fail(keys->yaml, map, "%s has index %lld; a GEMM has 0 to %d, once each", key,
                      (long long)index, count - 1);
        if (bound != -1)
            add_condition(keys->reader, key, first + index, relation, (double)bound);
    }
}

/* A bound that counts only above `off`. */
static void read_bound(const Keys *keys, const char *key, Quantity quantity, Relation relation,
                       double off) {
    double bound = yaml_number(keys->yaml, find(keys, key), key, off);
    if (bound > off)
        add_condition(keys->reader, key, quantity, relation, bound);
}

static void read_exact_value(const Keys *keys, const char *key, Quantity quantity) {
    if (strcasecmp(text(keys, key, "false"), "false") != 0)
        add_condition(keys->reader, key, quantity, IS_EQUAL, number(keys, key, 0));
}

static void read_assertions(const Keys *keys) {
    read_bound(keys, "AssertFree0ElementMultiple", SIZE_M, IS_MULTIPLE, 1);
    read_bound(keys, "AssertFree1ElementMultiple", SIZE_N, IS_MULTIPLE, 1);
    read_bound(keys, "AssertSummationElementMultiple", SIZE_K, IS_MULTIPLE, 1);
    read_bound(keys, "AssertAIGreaterThanEqual", QUANTITY_INTENSITY, IS_AT_LEAST, 0);
    read_bound(keys, "AssertAILessThanEqual", QUANTITY_INTENSITY, IS_AT_MOST, 0);
    read_indexed_bounds(keys, "AssertSizeEqual", SIZE_M, SIZE_COUNT, IS_EQUAL);
    read_indexed_bounds(keys, "AssertSizeGreaterThan", SIZE_M, SIZE_COUNT, IS_ABOVE);
    read_indexed_bounds(keys, "AssertSizeLessThan", SIZE_M, SIZE_COUNT, IS_BELOW);
    read_indexed_bounds(keys, "AssertSizeMultiple", SIZE_M, SIZE_COUNT, IS_MULTIPLE);
    read_indexed_bounds(keys, "AssertStrideAEqual", STRIDES_A, 3, IS_EQUAL);
    read_indexed_bounds(keys, "AssertStrideBEqual", STRIDES_B, 3, IS_EQUAL);
    read_indexed_bounds(keys, "AssertStrideCEqual", STRIDES_C, 3, IS_EQUAL);
    read_indexed_bounds(keys, "AssertStrideDEqual", STRIDES_D, 3, IS_EQUAL);
    read_exact_value(keys, "AssertAlphaValue", QUANTITY_ALPHA);
    read_exact_value(keys, "AssertBetaValue", QUANTITY_BETA);
}

/* A tile's `columns` must lie within the 32-bit offset of a buffer instruction. */
static void limit_offsets(const Keys *keys, const char *key, Quantity strides, int32_t columns,
                          HeddleType type) {
    double bytes = (double)columns * type_bits(type) / 8;
    if (bytes > 0 && number(keys, key, 0))
        add_condition(keys->reader, key, strides + 1, IS_BELOW, 0x1p32 / bytes);
}

/* What upstream's kernel needs, though no key asserts it. */
static void read_implied_limits(const Keys *keys) {
    const ProblemType *type = &keys->reader->logic->type;
    const HeddleConfig *config = &keys->solution->config;
    bool is_lite = keys->reader->logic->dialect == DIALECT_TENSILELITE;
    if (!type->trans_a)
        read_bound(keys, is_lite ? "GlobalReadVectorWidthA" : "GlobalLoadVectorWidthA", SIZE_M,
                   IS_AT_LEAST, 1);
    if (type->trans_b)
        read_bound(keys, is_lite ? "GlobalReadVectorWidthB" : "GlobalLoadVectorWidthB", SIZE_N,
                   IS_AT_LEAST, 1);
    if (config->split_k > 1) {
        add_condition(keys->reader, "GlobalSplitU", SIZE_K, IS_AT_LEAST,
                      (double)number(keys, "MinKForGSU", is_lite ? 32 : 256) * config->split_k);
        read_bound(keys, "_WorkspaceSizePerElemC", QUANTITY_WORKSPACE, IS_AT_LEAST, 0);
    }
    limit_offsets(keys, "BufferLoad", STRIDES_A, type->trans_a ? config->tile_m : config->tile_k,
                  type->type_a);
    limit_offsets(keys, "BufferLoad", STRIDES_B, type->trans_b ? config->tile_k : config->tile_n,
                  type->type_b);
    limit_offsets(keys, "BufferStore", STRIDES_D, config->tile_n, type->type_d);
}

/* TensileLite overwrites a solution's own ProblemType; Tensile insists that it is the file's. */
static void check_own_type(const Keys *keys) {
    const Logic *logic = keys->reader->logic;
    const YamlNode *node = yaml_find(keys->map, "ProblemType");
    if (logic->dialect == DIALECT_TENSILELITE || !yaml_find(node, "DataType"))
        return;
    ProblemType own = problem_type_read(keys->yaml, node, logic->dialect);
    char names[2][MAX_PROBLEM_TYPE_NAME];
    problem_type_name(&own, names[0]);
    problem_type_name(&logic->type, names[1]);
    if (strcmp(names[0], names[1]) != 0)
        yaml_fail(keys->yaml, node, "solution %u is for %s, and the file for %s",
                  keys->solution->position, names[0], names[1]);
}

static void read_our_solution(const Keys *keys) {
    Solution *solution = keys->solution;
    const char *tuned_for = text(keys, "TunedFor", NULL);
    Details *details = tuned_for ? arena_new(keys->reader->keep, Details, 1) : NULL;
    if (config_from_name(text(keys, "HeddleKernel", ""), &solution->config) != HEDDLE_OK ||
        (details && details_parse(tuned_for, details) != HEDDLE_OK))
        yaml_fail(keys->yaml, keys->map, "%s", heddle_error_message());
    solution->tuned_for = details;
    solution->workspace_bytes =
        (uint64_t)yaml_integer(keys->yaml, find(keys, "WorkspaceBytes"), "WorkspaceBytes", 0);
}

static void read_solution(const Keys *keys) {
    if (find(keys, "HeddleKernel")) {
        read_our_solution(keys);
    } else {
        check_own_type(keys);
        read_config(keys);
        read_flags(keys);
        read_implied_limits(keys);
    }
    read_assertions(keys);
}

void solutions_read(LogicReader *reader, const YamlNode *list, const YamlNode *defaults,
                    const YamlNode *problem_type) {
    const Yaml *yaml = &reader->yaml;
    if (yaml_map(yaml, defaults, "DefaultSolution")->count > MOST_DEFAULT_KEYS)
        yaml_fail(yaml, defaults, "DefaultSolution has more keys than the limit of %d",
                  MOST_DEFAULT_KEYS);
    bool takes_beta = yaml_flag(yaml, yaml_find(problem_type, "UseBeta"), "UseBeta", true);
    Solution *solutions = arena_new(reader->keep, Solution, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        const YamlNode *map = &list->items[i];
        if (map->kind != YAML_MAP)
            yaml_fail(yaml, map, "solution %u must be a mapping", i);
        solutions[i] = (Solution){.logic = reader->logic, .position = i, .line = map->line};
        read_solution(&(Keys){reader, yaml, map, defaults, &solutions[i]});
        if (!takes_beta)
            add_condition(reader, "UseBeta", QUANTITY_BETA, IS_EQUAL, 0);
        solutions[i].conditions = take_conditions(reader);
    }
    reader->logic->solutions = solutions;
    reader->logic->solution_count = list->count;
}

HeddleStatus solution_plan(const Solution *solution, const Query *query, Plan *plan) {
    uint32_t flags = query->problem->gemm.logic_flags;
    if (flags & solution->refused_flags)
        return fail(HEDDLE_UNSUPPORTED, "the problem asks for %s, which it is not",
                    logic_flag_name(flags & solution->refused_flags));
    if (~flags & solution->needed_flags)
        return fail(HEDDLE_UNSUPPORTED, "it needs %s",
                    logic_flag_name(~flags & solution->needed_flags));
    const Condition *unmet = query_unmet(query, solution->conditions);
    if (unmet)
        return query_refuse(query, unmet);
    if (solution->obstacle && query->gpu->target)
        return fail(HEDDLE_UNSUPPORTED, "%s", solution->obstacle);
    if (!solution->tuned_for && !gemm_is_plain(&query->problem->gemm))
        return fail(HEDDLE_UNSUPPORTED, "it knows nothing of gates, groups or indices");
    if (!solution->tuned_for && query->problem->gemm.row_major)
        return fail(HEDDLE_UNSUPPORTED, "it is for column-major matrices");
    TRY(details_check(solution->tuned_for, query, &solution->config));
    /* Like upstream, a Stream-K solution takes whole tiles when it cannot share them. */
    HeddleConfig shared = solution->config;
    shared.stream_k = query->gpu->cu_count;
    if (solution->wants_stream_k && query_plan(query, &shared, plan) == HEDDLE_OK)
        return HEDDLE_OK;
    return query_plan(query, &solution->config, plan);
}

bool judge_accepts(Judge *judge, uint32_t solution) {
    enum { UNJUDGED, ACCEPTED, REFUSED };
    if (judge->verdicts[solution] != UNJUDGED)
        return judge->verdicts[solution] == ACCEPTED;
    const Solution *judged = judge->solutions[solution];
    Plan plan;
    plan.cycles = 0;
    bool accepted = solution_plan(judged, judge->query, &plan) == HEDDLE_OK;
    judge->verdicts[solution] = accepted ? ACCEPTED : REFUSED;
    if (accepted)
        judge->cycles = plan.cycles;
    else
        report(judge->query->why, "%s:%u: solution %u passed over: %s", judged->logic->file,
               judged->line, judged->position, heddle_error_message());
    return accepted;
}
