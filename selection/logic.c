/* The forms that a logic file takes: a list of slots, a mapping, or a list of solutions. */
#include "selection/logic.h"

#include "selection/forest.h"
#include "selection/solution.h"
#include "selection/table.h"
#include "support/integers.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLOT_VERSION,
    SLOT_ARCHITECTURE = 2,
    SLOT_PROBLEM_TYPE = 4,
    SLOT_SOLUTIONS,
    SLOT_INDEX_ORDER,
    SLOT_TABLE,
    FEWEST_SLOTS = 9,
    SLOT_METRIC = 10,
    SLOT_FP16_ALT_OR_TYPE,
    SLOT_DISTANCE,
    SLOT_FP16_ALT_ROUND
};

/* Where each form keeps the same things. */
typedef struct {
    const YamlNode *version, *hardware, *architecture, *metric;
    const YamlNode *problem_type, *solutions, *defaults;
    const YamlNode *method, *index_order, *table;
    bool is_tensilelite;
} Sections;

void add_condition(LogicReader *reader, const char *key, Quantity quantity, Relation relation,
                   double bound) {
    vec_push(reader->yaml.arena, reader->conditions, (Condition){key, quantity, relation, bound});
}

Conditions take_conditions(LogicReader *reader) {
    uint32_t count = reader->conditions.count;
    reader->conditions.count = 0;
    return (Conditions){arena_copy(reader->keep, reader->conditions.at, count, sizeof(Condition)),
                        count};
}

uint32_t read_solution_position(const LogicReader *reader, const YamlNode *node,
                                const YamlNode *parent) {
    if (!node)
        yaml_fail(&reader->yaml, parent, "the solution's number is missing");
    int64_t position = yaml_integer(&reader->yaml, node, "a solution's number", 0);
    if (position < 0 || position >= reader->logic->solution_count)
        yaml_fail(&reader->yaml, node, "there is no solution %lld: the file has %u, counted from 0",
                  (long long)position, reader->logic->solution_count);
    return (uint32_t)position;
}

static bool is_word(const YamlNode *node, const char *word) {
    return node && node->kind == YAML_SCALAR && strcasecmp(node->text, word) == 0;
}

static bool has_key(const YamlNode *map, const char *key) {
    for (uint32_t pair = 0; yaml_kind(map) == YAML_MAP && pair < map->count; pair++)
        if (is_word(yaml_key(map, pair), key))
            return true;
    return false;
}

static Sections sections_of_slots(LogicReader *reader, const YamlNode *slots) {
    if (slots->count < FEWEST_SLOTS)
        yaml_fail(&reader->yaml, slots, "logic in list form has at least %d items, and this has %u",
                  FEWEST_SLOTS, slots->count);
    const YamlNode *hardware = yaml_item(slots, SLOT_ARCHITECTURE);
    const YamlNode *eleventh = yaml_item(slots, SLOT_FP16_ALT_OR_TYPE);
    bool fp16_alt = is_word(eleventh, "Fp16AltImpl");
    bool names_type = eleventh && !fp16_alt && !is_word(eleventh, "false");
    if (fp16_alt)
        reader->logic->needed_flags |= HEDDLE_LOGIC_FP16_ALT;
    if (is_word(yaml_item(slots, SLOT_FP16_ALT_ROUND), "Fp16AltImplRound"))
        reader->logic->needed_flags |= HEDDLE_LOGIC_FP16_ALT_ROUND;
    return (Sections){.version =
                          yaml_find(yaml_item(slots, SLOT_VERSION), "MinimumRequiredVersion"),
                      .hardware = hardware,
                      .architecture = yaml_kind(hardware) == YAML_MAP
                                          ? yaml_require(&reader->yaml, hardware, "Architecture")
                                          : hardware,
                      .metric = yaml_item(slots, SLOT_METRIC),
                      .problem_type = &slots->items[SLOT_PROBLEM_TYPE],
                      .solutions = yaml_item(slots, SLOT_SOLUTIONS),
                      .method = names_type ? eleventh : yaml_item(slots, SLOT_DISTANCE),
                      .index_order = yaml_item(slots, SLOT_INDEX_ORDER),
                      .table = yaml_item(slots, SLOT_TABLE),
                      .is_tensilelite = names_type};
}

static void read_heddle_keys(LogicReader *reader, const YamlNode *map) {
    const Yaml *yaml = &reader->yaml;
    const YamlNode *node = yaml_find(map, "HeddleVersion");
    int64_t version = yaml_integer(yaml, node, "HeddleVersion", 1);
    if (version > TUNING_FILE_VERSION)
        yaml_fail(yaml, node, "HeddleVersion is %lld, and this Heddle reads up to %d",
                  (long long)version, TUNING_FILE_VERSION);
    const char *timing = yaml_text(yaml, yaml_find(map, "HeddleTiming"), "HeddleTiming", NULL);
    reader->logic->timing = timing ? arena_string(reader->keep, timing) : NULL;
}

static Sections sections_of_mapping(LogicReader *reader, const YamlNode *map) {
    const Yaml *yaml = &reader->yaml;
    read_heddle_keys(reader, map);
    if (yaml_flag(yaml, yaml_find(map, "Fp16AltImpl"), "Fp16AltImpl", false))
        reader->logic->needed_flags |= HEDDLE_LOGIC_FP16_ALT;
    if (yaml_flag(yaml, yaml_find(map, "Fp16AltImplRound"), "Fp16AltImplRound", false))
        reader->logic->needed_flags |= HEDDLE_LOGIC_FP16_ALT_ROUND;
    Sections sections = {.version = yaml_find(map, "MinimumRequiredVersion"),
                         .hardware = map,
                         .architecture = yaml_require(yaml, map, "ArchitectureName"),
                         .metric = yaml_find(map, "PerfMetric"),
                         .problem_type = yaml_require(yaml, map, "ProblemType"),
                         .solutions = yaml_require(yaml, map, "Solutions"),
                         .defaults = yaml_find(map, "DefaultSolution"),
                         .method = yaml_require(yaml, map, "LibraryType"),
                         .index_order = yaml_find(map, "IndexOrder"),
                         .table = yaml_find(map, "ExactLogic"),
                         .is_tensilelite = has_key(map, "ExactLogic")};
    if (is_word(sections.method, "DecisionTree")) {
        sections.table = yaml_require(yaml, map, "Library");
    } else if (is_word(sections.method, "Matching")) {
        const YamlNode *library = yaml_map(yaml, yaml_require(yaml, map, "Library"), "Library");
        sections.method = yaml_find(library, "distance");
        sections.index_order = yaml_find(library, "indexOrder");
        sections.table = yaml_find(library, "table");
    }
    return sections;
}

static void check_version(const LogicReader *reader, const YamlNode *node) {
    const char *text = yaml_text(&reader->yaml, node, "MinimumRequiredVersion", "4.0.0");
    bool is_lite = reader->logic->dialect == DIALECT_TENSILELITE;
    const char *newest = is_lite && text[0] == '5' ? "5.0.0" : "4.44.0";
    if (strncmp(text, newest, 2) != 0 || strverscmp(text, newest) > 0)
        report(reader->reporter, "%s: written for version %.20s, and read as %s", reader->yaml.name,
               text, newest);
}

static void read_hardware(const LogicReader *reader, const Sections *sections) {
    const Yaml *yaml = &reader->yaml;
    Logic *logic = reader->logic;
    if (!sections->architecture)
        yaml_fail(yaml, NULL, "the architecture is missing");
    logic->architecture =
        arena_string(reader->keep, yaml_text(yaml, sections->architecture, "the architecture", ""));
    const char *name = logic->architecture;
    if (!is_word(sections->architecture, "fallback") &&
        (strncasecmp(name, "gfx", 3) != 0 || name[3 + strspn(name + 3, "0123456789abcdefABCDEF")]))
        report(reader->reporter, "%s:%u: '%.40s' is not an architecture such as gfx950", yaml->name,
               (unsigned)sections->architecture->line, name);
    const YamlNode *cus = yaml_find(sections->hardware, "CUCount");
    int64_t cu_count = yaml_integer(yaml, cus, "CUCount", 0);
    if (cu_count < 0 || cu_count > INT32_MAX)
        yaml_fail(yaml, cus, "CUCount cannot be %s", cus->text);
    logic->cu_count = (int32_t)cu_count;
    int64_t is_apu = yaml_integer(yaml, yaml_find(sections->hardware, "IsAPU"), "IsAPU", -1);
    logic->is_apu = is_apu < 0 ? -1 : is_apu != 0;
}

static void read_metric(const LogicReader *reader, const YamlNode *node) {
    Logic *logic = reader->logic;
    logic->metric = arena_string(reader->keep,
                                 yaml_text(&reader->yaml, node, "PerfMetric", "DeviceEfficiency"));
    for (uint32_t flag = HEDDLE_LOGIC_CU_EFFICIENCY; flag <= HEDDLE_LOGIC_EXPERIMENTAL_STREAM_K;
         flag <<= 1)
        if (is_word(node, logic_flag_name(flag))) {
            logic->needed_flags |= flag;
            return;
        }
    if (node && !is_word(node, "DeviceEfficiency"))
        logic->defect =
            arena_printf(reader->keep, "its PerfMetric, '%.40s', is unknown", node->text);
}

static void read_method(const LogicReader *reader, const YamlNode *node) {
    static const char *const names[METHOD_SOLUTIONS] = {
        "Equality",  "Range",     "DecisionTree", "Prediction", "GridBased", "GridBased",
        "Euclidean", "Manhattan", "Ratio",        "JSD",        "Random",    "FreeSize"};
    Logic *logic = reader->logic;
    const char *name = yaml_text(&reader->yaml, node, "the library type", "Euclidean");
    logic->method_name = arena_string(reader->keep, name);
    logic->method = METHOD_UNKNOWN;
    for (Method method = 0; method < METHOD_SOLUTIONS; method++)
        if (strcasecmp(name, names[method]) == 0)
            logic->method = method;
    if (logic->method == METHOD_GRID_DISTANCE && logic->dialect == DIALECT_TENSILELITE)
        logic->method = METHOD_GRID_SEARCH;
    if (logic->method == METHOD_UNKNOWN)
        logic->defect =
            arena_printf(reader->keep, "its library type or distance, '%.40s', is unknown", name);
}

static void read_type_and_solutions(LogicReader *reader, const Sections *sections) {
    Logic *logic = reader->logic;
    bool is_lite = sections->is_tensilelite || yaml_find(sections->problem_type, "DataTypeA");
    logic->dialect = is_lite ? DIALECT_TENSILELITE : DIALECT_TENSILE;
    logic->type = problem_type_read(&reader->yaml, sections->problem_type, logic->dialect);
    check_version(reader, sections->version);
    read_metric(reader, sections->metric);
    solutions_read(reader, yaml_list(&reader->yaml, sections->solutions, "the solutions"),
                   sections->defaults, sections->problem_type);
}

static void read_library(LogicReader *reader, Sections sections) {
    read_hardware(reader, &sections);
    read_type_and_solutions(reader, &sections);
    read_method(reader, sections.method);
    switch (reader->logic->method) {
    case METHOD_FREE_SIZE:
    case METHOD_PREDICTION: break;
    case METHOD_DECISION_TREE: forests_read(reader, sections.table); break;
    case METHOD_RANGE: ranges_read(reader, sections.table); break;
    default:
        /* An unknown distance has the usual rows, but an unknown library type may have others. */
        if (reader->logic->method != METHOD_UNKNOWN || !sections.is_tensilelite)
            table_read(reader, sections.index_order, sections.table);
    }
}

static const char *architecture_of_isa(const LogicReader *reader, const YamlNode *isa) {
    long long digits[3];
    for (uint32_t i = 0; i < COUNT_OF(digits); i++)
        digits[i] = yaml_integer(&reader->yaml, yaml_item(isa, i), "ISA", 0);
    if (digits[0] == 0)
        return "fallback";
    return arena_printf(reader->keep, "gfx%lld%lld%llx", digits[0], digits[1], digits[2]);
}

static void read_solutions_file(LogicReader *reader, const YamlNode *items) {
    const Yaml *yaml = &reader->yaml;
    if (!has_key(&items->items[1], "ProblemSizes"))
        yaml_fail(yaml, &items->items[1], "a solutions file has 'ProblemSizes' as its second item");
    uint32_t first = 2;
    first += has_key(yaml_item(items, first), "BiasTypeArgs");
    first += has_key(yaml_item(items, first), "ActivationArgs");
    if (first == items->count)
        yaml_fail(yaml, items, "the solutions file has no solution");
    YamlNode solutions = {
        .kind = YAML_LIST, .count = items->count - first, .items = items->items + first};
    read_type_and_solutions(
        reader, &(Sections){.version = yaml_find(items->items, "MinimumRequiredVersion"),
                            .problem_type = yaml_require(yaml, solutions.items, "ProblemType"),
                            .solutions = &solutions,
                            .is_tensilelite = first > 2});
    Logic *logic = reader->logic;
    logic->architecture = architecture_of_isa(reader, yaml_find(solutions.items, "ISA"));
    logic->is_apu = -1;
    logic->method = METHOD_SOLUTIONS;
    logic->method_name = "Solutions";
}

/* What Tensile builds from logic, with `library` and `solutions`, is not logic itself. */
static bool is_logic(const YamlNode *document) {
    if (has_key(document, "library") && !has_key(document, "ArchitectureName") &&
        !has_key(document, "ProblemType"))
        return false;
    return has_key(yaml_item(document, SLOT_VERSION), "MinimumRequiredVersion") ||
           has_key(yaml_item(document, SLOT_PROBLEM_TYPE), "DataType") ||
           has_key(document, "Solutions") || has_key(document, "ArchitectureName") ||
           has_key(document, "HeddleVersion");
}

typedef struct {
    const char *name;
    const HeddleReporter *reporter;
    LogicFile *file;
    Arena scratch;
} Job;

static void read_documents(void *context) {
    Job *job = context;
    LogicReader reader = {.keep = &job->file->arena, .reporter = job->reporter};
    reader.keep->escape = job->scratch.escape; /* both arenas fail to the same place */
    reader.yaml = yaml_documents(&job->scratch, job->name);
    const YamlNode *documents = reader.yaml.root;
    if (!is_logic(yaml_item(documents, 0)))
        return;
    Logic *parts = arena_new(reader.keep, Logic, documents->count);
    for (uint32_t i = 0; i < documents->count; i++) {
        const YamlNode *document = &documents->items[i];
        if (!is_logic(document))
            yaml_fail(&reader.yaml, document, "this document is not logic");
        reader.logic = &parts[i];
        reader.logic->file = job->name;
        if (document->kind == YAML_MAP)
            read_library(&reader, sections_of_mapping(&reader, document));
        else if (yaml_kind(yaml_item(document, 1)) == YAML_MAP)
            read_solutions_file(&reader, document);
        else
            read_library(&reader, sections_of_slots(&reader, document));
    }
    job->file->parts = parts;
    job->file->count = documents->count;
}

HeddleStatus logic_read(const char *name, const HeddleReporter *reporter, LogicFile *file) {
    *file = (LogicFile){0};
    Job job = {.name = name, .reporter = reporter, .file = file};
    HeddleStatus status = arena_run(&job.scratch, read_documents, &job);
    arena_free(&job.scratch);
    file->arena.escape = NULL;
    if (status != HEDDLE_OK)
        arena_free(&file->arena);
    return status;
}
