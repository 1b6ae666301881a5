/* Library logic as loaded: for one GPU and one type of problem, solutions and a way to choose
 * among them. */
#pragma once

#include "selection/details.h"
#include "selection/problem_type.h"

/* The newest HeddleVersion of a tuning file that we read, and the one we write. */
enum { TUNING_FILE_VERSION = 2 };

typedef struct Logic Logic;

typedef struct {
    const Logic *logic;
    uint32_t position, line;
    HeddleConfig config; /* what it becomes; its stream_k is set when it is planned */
    bool wants_stream_k;
    const char *obstacle;     /* why no configuration of ours stands for it; or NULL */
    const Details *tuned_for; /* or NULL */
    uint64_t workspace_bytes; /* that it needed when it was tuned */
    Conditions conditions;
    uint32_t needed_flags, refused_flags; /* HeddleLogicFlag */
} Solution;

typedef struct {
    int64_t key[SIZE_COUNT];
    double speed;
    uint32_t solution;
    uint32_t order; /* as written; settles ties */
} Row;

/* In the order in which they are tried. */
typedef enum {
    METHOD_EQUALITY,
    METHOD_RANGE,
    METHOD_DECISION_TREE,
    METHOD_PREDICTION,
    METHOD_GRID_SEARCH,   /* TensileLite's GridBased */
    METHOD_GRID_DISTANCE, /* Tensile's */
    METHOD_EUCLIDEAN,
    METHOD_MANHATTAN,
    METHOD_RATIO,
    METHOD_JSD,
    METHOD_RANDOM,
    METHOD_FREE_SIZE,
    METHOD_SOLUTIONS, /* a solutions file */
    METHOD_UNKNOWN
} Method;

typedef struct Forest Forest;

struct Logic {
    const char *file;
    Dialect dialect;
    const char *architecture; /* "fallback": any */
    int32_t cu_count;         /* 0: any */
    int32_t is_apu;           /* -1: either */
    const char *metric;
    uint32_t needed_flags; /* the metric's and the Fp16Alt ones */
    ProblemType type;
    Method method;
    const char *method_name; /* as written */
    const char *timing;      /* of a file that `heddle tune` wrote; else NULL */
    const char *defect;      /* why it loads but cannot be used; or NULL */

    const Solution *solutions;
    const Row *rows;       /* sorted */
    const Forest *forests; /* a Range row is a forest without trees */
    uint32_t solution_count, row_count, forest_count, tree_count;
};

/* One Logic for each YAML document. */
typedef struct {
    Arena arena;
    const Logic *parts;
    uint32_t count;
} LogicFile;

/* YAML that is not logic at all gives no parts. `name` must outlive `file`. On failure there is
 * nothing to free; otherwise free the arena. */
HeddleStatus logic_read(const char *name, const HeddleReporter *reporter, LogicFile *file);

/* What the readers of a file's sections share. They fail through the YAML's arena. */
typedef struct {
    Yaml yaml;
    Arena *keep;
    Logic *logic;
    const HeddleReporter *reporter;
    Vec(Condition) conditions; /* being gathered */
} LogicReader;

void add_condition(LogicReader *reader, const char *key, Quantity quantity, Relation relation,
                   double bound);
/* Those added since the last call. */
Conditions take_conditions(LogicReader *reader);
uint32_t read_solution_position(const LogicReader *reader, const YamlNode *node,
                                const YamlNode *parent);
