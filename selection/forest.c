#include "selection/forest.h"

#include "support/integers.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

enum { SAYS_NO = -1, SAYS_YES = -2, NO_FALLBACK = -1 };

/* The first four are the sizes. */
typedef enum {
    FEATURE_TILE_0 = SIZE_COUNT,
    FEATURE_TILE_1,
    FEATURE_CU_GRANULARITY,
    FEATURE_WAVES_PER_SIMD,
    FEATURE_PROBLEM_SCALE,
    FEATURE_KINDS
} FeatureKind;

typedef struct {
    int kind;
    float per_m, per_n, per_cu, wave_scale; /* the first three are reciprocals */
} Feature;

typedef struct {
    int64_t feature, at_most, above;
    float threshold;
} TreeNode;

typedef struct {
    uint32_t solution;
    const TreeNode *nodes;
} Tree;

struct Forest {
    uint32_t line;
    Conditions region;
    const Feature *features;
    const Tree *trees;
    uint32_t feature_count, tree_count;
    int64_t fallback;
    const char *defect;
};

static int find_name(const Yaml *yaml, const YamlNode *map, const char *const *names, int count) {
    const char *type = yaml_text(yaml, yaml_require(yaml, map, "type"), "type", "");
    for (int i = 0; i < count; i++)
        if (strcasecmp(type, names[i]) == 0)
            return i;
    return -1;
}

static void note_unknown(const LogicReader *reader, Forest *forest, const YamlNode *map) {
    forest->defect = arena_printf(reader->keep, "the type '%.40s' on line %u is unknown",
                                  yaml_find(map, "type")->text, (unsigned)map->line);
}

static void read_region(LogicReader *reader, const YamlNode *map, Forest *forest) {
    /* By Relation. SizeInRange stands for "at least", with "below" beside it. */
    static const char *const names[] = {
        "SizeEqual", "SizeGreaterThan", "SizeLessThan", "SizeInRange", "", "SizeMultiple"};
    const Yaml *yaml = &reader->yaml;
    int relation = find_name(yaml, map, names, COUNT_OF(names));
    if (relation < 0) {
        note_unknown(reader, forest, map);
        return;
    }
    int64_t index = yaml_integer(yaml, yaml_require(yaml, map, "index"), "index", 0);
    if (index < 0 || index >= SIZE_COUNT)
        yaml_fail(yaml, map, "a region's index must be 0 to %d", SIZE_COUNT - 1);
    const YamlNode *value = yaml_require(yaml, map, "value");
    if (relation == IS_AT_LEAST) {
        yaml_map(yaml, value, "a SizeInRange value");
        add_condition(reader, names[relation], index, IS_BELOW,
                      yaml_number(yaml, yaml_find(value, "max"), "max", INFINITY));
        value = yaml_find(value, "min");
    }
    add_condition(reader, names[relation], index, relation, yaml_number(yaml, value, "a bound", 0));
}

static float read_scale(const Yaml *yaml, const YamlNode *map, const char *key) {
    return (float)yaml_number(yaml, yaml_require(yaml, map, key), key, 0);
}

static Feature read_feature(const LogicReader *reader, const YamlNode *map, Forest *forest) {
    static const char *const names[FEATURE_KINDS] = {
        "FreeSizeA",     "FreeSizeB",        "BatchSize",
        "BoundSize",     "Tile0Granularity", "Tile1Granularity",
        "CUGranularity", "WavesPerSIMD",     "ProblemScaleMeasure"};
    const Yaml *yaml = &reader->yaml;
    Feature feature = {.kind = find_name(yaml, map, names, FEATURE_KINDS)};
    if (feature.kind < 0)
        note_unknown(reader, forest, map);
    if (feature.kind == FEATURE_TILE_0 || feature.kind == FEATURE_TILE_1)
        feature.per_m = feature.per_n = read_scale(yaml, map, "value");
    if (feature.kind == FEATURE_CU_GRANULARITY || feature.kind == FEATURE_WAVES_PER_SIMD) {
        const YamlNode *value = yaml_require(yaml, map, "value");
        feature.per_m = read_scale(yaml, value, "mt0");
        feature.per_n = read_scale(yaml, value, "mt1");
        feature.per_cu = read_scale(yaml, value, "cus");
        if (feature.kind == FEATURE_WAVES_PER_SIMD)
            feature.wave_scale = read_scale(yaml, value, "ws");
    }
    return feature;
}

static int64_t read_index(const Yaml *yaml, const YamlNode *map, const char *key) {
    return yaml_integer(yaml, yaml_require(yaml, map, key), key, 0);
}

/* Links lead only forward, so every walk ends. */
static bool is_sound_link(int64_t link, uint32_t from, uint32_t count) {
    return link == SAYS_NO || link == SAYS_YES || (link > from && link < count);
}

static Tree read_tree(const LogicReader *reader, const YamlNode *map, Forest *forest) {
    const Yaml *yaml = &reader->yaml;
    const YamlNode *list = yaml_list(yaml, yaml_find(map, "tree"), "a tree");
    TreeNode *nodes = arena_new(reader->keep, TreeNode, list->count);
    const char *flaw = NULL;
    bool can_say_yes = false;
    for (uint32_t i = 0; i < list->count; i++) {
        const YamlNode *item = &list->items[i];
        TreeNode node = {.feature = read_index(yaml, item, "featureIdx"),
                         .at_most = read_index(yaml, item, "nextIdxLTE"),
                         .above = read_index(yaml, item, "nextIdxGT"),
                         .threshold = read_scale(yaml, item, "threshold")};
        if (!is_sound_link(node.at_most, i, list->count) ||
            !is_sound_link(node.above, i, list->count))
            flaw = "has a link that does not lead forward within it";
        if (node.feature < 0 || node.feature >= forest->feature_count)
            flaw = "uses a feature that the forest lacks";
        can_say_yes |= node.at_most == SAYS_YES || node.above == SAYS_YES;
        nodes[i] = node;
    }
    if (flaw || !can_say_yes)
        forest->defect = arena_printf(reader->keep, "the tree on line %u %s", (unsigned)map->line,
                                      flaw ? flaw : "never says yes");
    return (Tree){read_solution_position(reader, yaml_find(map, "solution"), map), nodes};
}

static Forest read_forest(LogicReader *reader, const YamlNode *map) {
    const Yaml *yaml = &reader->yaml;
    const YamlNode *region = yaml_list(yaml, yaml_find(map, "region"), "region");
    const YamlNode *feature_list = yaml_list(yaml, yaml_find(map, "features"), "features");
    const YamlNode *tree_list = yaml_list(yaml, yaml_require(yaml, map, "trees"), "trees");
    const YamlNode *fallback = yaml_find(map, "fallback");
    Feature *features = arena_new(reader->keep, Feature, feature_list->count);
    Tree *trees = arena_new(reader->keep, Tree, tree_list->count);
    Forest forest = {.line = map->line,
                     .features = features,
                     .trees = trees,
                     .feature_count = feature_list->count,
                     .tree_count = tree_list->count,
                     .fallback = yaml_integer(yaml, fallback, "fallback", NO_FALLBACK)};
    if (forest.fallback != NO_FALLBACK)
        forest.fallback = read_solution_position(reader, fallback, map);
    for (uint32_t i = 0; i < region->count; i++)
        read_region(reader, &region->items[i], &forest);
    forest.region = take_conditions(reader);
    for (uint32_t i = 0; i < feature_list->count; i++)
        features[i] = read_feature(reader, &feature_list->items[i], &forest);
    for (uint32_t i = 0; i < tree_list->count; i++)
        trees[i] = read_tree(reader, &tree_list->items[i], &forest);
    reader->logic->tree_count += tree_list->count;
    return forest;
}

static Forest read_range(LogicReader *reader, const YamlNode *row) {
    const Yaml *yaml = &reader->yaml;
    const YamlNode *key = yaml_item(row, 0);
    if (yaml_kind(key) != YAML_LIST || key->count != 2 * SIZE_COUNT)
        yaml_fail(yaml, row, "a Range row starts with the least and greatest M, N, batch and K");
    for (uint32_t i = 0; i < key->count; i++) {
        int64_t bound = yaml_integer(yaml, yaml_item(key, i), "a size", -1);
        if (bound != -1)
            add_condition(reader, "Range", i / 2, i % 2 ? IS_AT_MOST : IS_AT_LEAST, (double)bound);
    }
    return (Forest){.line = row->line,
                    .region = take_conditions(reader),
                    .fallback =
                        read_solution_position(reader, yaml_item(yaml_item(row, 1), 0), row)};
}

static void read_each(LogicReader *reader, const YamlNode *list,
                      Forest (*read_one)(LogicReader *reader, const YamlNode *node)) {
    Forest *forests = arena_new(reader->keep, Forest, list->count);
    for (uint32_t i = 0; i < list->count; i++)
        forests[i] = read_one(reader, &list->items[i]);
    reader->logic->forests = forests;
    reader->logic->forest_count = list->count;
}

void forests_read(LogicReader *reader, const YamlNode *list) {
    read_each(reader, yaml_list(&reader->yaml, list, "a DecisionTree's Library"), read_forest);
}

void ranges_read(LogicReader *reader, const YamlNode *table) {
    read_each(reader, yaml_list(&reader->yaml, table, "the table"), read_range);
}

static float granularity(float tiles) {
    return tiles / ceilf(tiles);
}

/* In single precision, as the trees were trained. */
static float feature_value(const Feature *feature, const int64_t *sizes) {
    float tiles_m = (float)sizes[SIZE_M] * feature->per_m;
    float tiles_n = (float)sizes[SIZE_N] * feature->per_n;
    float tiles_per_cu = ceilf(tiles_m) * ceilf(tiles_n) * feature->per_cu;
    switch (feature->kind) {
    case FEATURE_TILE_0: return granularity(tiles_m);
    case FEATURE_TILE_1: return granularity(tiles_n);
    case FEATURE_CU_GRANULARITY: return granularity(tiles_per_cu);
    case FEATURE_WAVES_PER_SIMD: return ceilf(tiles_per_cu) * feature->wave_scale;
    case FEATURE_PROBLEM_SCALE: /* N twice, as upstream has it */
        return (float)sizes[SIZE_N] * (float)sizes[SIZE_N] * (float)sizes[SIZE_BATCH];
    default: return (float)sizes[feature->kind];
    }
}

static bool says_yes(const Forest *forest, const Tree *tree, const int64_t *sizes) {
    int64_t at = 0;
    while (at >= 0) {
        const TreeNode *node = &tree->nodes[at];
        at = feature_value(&forest->features[node->feature], sizes) <= node->threshold
                 ? node->at_most
                 : node->above;
    }
    return at == SAYS_YES;
}

int64_t forests_search(const Logic *logic, Judge *judge) {
    const Query *query = judge->query;
    for (uint32_t i = 0; i < logic->forest_count; i++) {
        const Forest *forest = &logic->forests[i];
        if (query_unmet(query, forest->region))
            continue;
        if (forest->defect) {
            report(query->why, "%s:%u: forest refused: %s", logic->file, forest->line,
                   forest->defect);
            continue;
        }
        for (const Tree *tree = forest->trees;
             forest->tree_count && tree < forest->trees + forest->tree_count; tree++)
            if (says_yes(forest, tree, query->sizes) && judge_accepts(judge, tree->solution))
                return tree->solution;
        if (forest->fallback != NO_FALLBACK && judge_accepts(judge, (uint32_t)forest->fallback))
            return forest->fallback;
    }
    return -1;
}
