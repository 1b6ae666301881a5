/* Expressions in infix, with C's precedence. */
#pragma once

#include "graph/graph.h"
#include "support/yaml.h"

/* What to write for a part, `depth` operations down; NULL spells it out. Arguments and indices need
 * a name. */
typedef const char *ExprNamer(void *context, ExprId part, int depth);

void expr_write(Text *text, const ExprPool *pool, ExprId id, ExprNamer *namer, void *context);

/* Higher binds tighter; 0 for an operation that is written as a call. */
int expr_precedence(ExprOp op);

typedef struct {
    uint32_t depth, steps; /* both through the definitions of indices */
    uint32_t as_tree;
} ExprSize;

typedef struct ExprReader ExprReader;
struct ExprReader {
    Graph *graph;
    const Yaml *yaml;
    /* Fails if there is no such name. It may call expr_read. */
    ExprId (*look_up)(ExprReader *reader, const YamlNode *node, const char *name);
    int nesting;
    Vec(ExprSize) sizes; /* by expression */
};

/* The result has the types that its operations take, and a size that passes can walk. */
ExprId expr_read(ExprReader *reader, const YamlNode *node);
/* A coordinate's definition, which is walked as a tree. */
void expr_check_definition(const ExprReader *reader, const YamlNode *node, ExprId id);

/* How many of the first characters can be a name. */
size_t name_length(const char *text);
