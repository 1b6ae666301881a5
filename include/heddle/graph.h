/* Kernel graphs. Experimental: this header may change between versions.
 *
 * Several threads may read one graph at once; a call that changes it needs it to itself. */
#ifndef HEDDLE_GRAPH_H
#define HEDDLE_GRAPH_H

#include "heddle/heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Graphs ---- */

typedef struct HeddleGraph HeddleGraph;

HEDDLE_API HeddleStatus heddle_graph_create(HeddleGraph **out);
/* The copy shares nothing with the original, and handles mean the same in both. */
HEDDLE_API HeddleStatus heddle_graph_copy(const HeddleGraph *graph, HeddleGraph **out);
HEDDLE_API void heddle_graph_destroy(HeddleGraph *graph);

/* Each makes a new graph from the text form. */
HEDDLE_API HeddleStatus heddle_graph_read_file(const char *path, HeddleGraph **out);
HEDDLE_API HeddleStatus heddle_graph_read_text(const char *text, size_t size, HeddleGraph **out);

typedef enum { HEDDLE_GRAPH_TEXT, HEDDLE_GRAPH_DOT } HeddleGraphForm;

/* The caller releases *text with free(). */
HEDDLE_API HeddleStatus heddle_graph_dump(const HeddleGraph *graph, HeddleGraphForm form,
                                          char **text);

/* ---- The control graph ---- */

/* A handle is valid until its node or edge is removed, and HEDDLE_INVALID ever after. Index 0 is
 * none; later ones have higher indices. */
typedef struct {
    uint32_t index;
} HeddleNode;
typedef struct {
    uint32_t index;
} HeddleEdge;

typedef enum {
    HEDDLE_EDGE_SEQUENCE, /* `to` runs after `from` and its whole body */
    HEDDLE_EDGE_BODY,     /* `to` runs inside `from` */
    HEDDLE_EDGE_ELSE,     /* `to` runs inside a Conditional whose condition fails */
    HEDDLE_EDGE_CARRIED   /* `to` runs after `from`, `distance` iterations later */
} HeddleEdgeKind;

/* The strings last as long as the graph. */
typedef struct {
    const char *kind; /* as in the text form: "ForLoop", "NOP", ... */
    const char *name; /* or NULL */
} HeddleNodeInfo;

typedef struct {
    HeddleEdgeKind kind;
    HeddleNode from, to;
    uint32_t distance; /* 1 to 65535 on a Carried edge, else 0 */
} HeddleEdgeInfo;

/* `name` and `out` may be NULL. A cycle is reported by the next pass. */
HEDDLE_API HeddleStatus heddle_graph_add_node(HeddleGraph *graph, const char *kind,
                                              const char *name, HeddleNode *out);
HEDDLE_API HeddleStatus heddle_graph_add_edge(HeddleGraph *graph, HeddleEdgeInfo edge,
                                              HeddleEdge *out);

/* A node takes its edges with it. */
HEDDLE_API HeddleStatus heddle_graph_remove_node(HeddleGraph *graph, HeddleNode node);
HEDDLE_API HeddleStatus heddle_graph_remove_edge(HeddleGraph *graph, HeddleEdge edge);

HEDDLE_API HeddleStatus heddle_graph_node(const HeddleGraph *graph, HeddleNode node,
                                          HeddleNodeInfo *out);
HEDDLE_API HeddleStatus heddle_graph_edge(const HeddleGraph *graph, HeddleEdge edge,
                                          HeddleEdgeInfo *out);

/* The oldest node of that name. It searches them all. */
HEDDLE_API HeddleStatus heddle_graph_find_node(const HeddleGraph *graph, const char *name,
                                               HeddleNode *out);

/* Walk in creation order: none gives the first, and the last gives none. */
HEDDLE_API HeddleNode heddle_graph_next_node(const HeddleGraph *graph, HeddleNode after);
HEDDLE_API HeddleEdge heddle_graph_next_edge(const HeddleGraph *graph, HeddleEdge after);

/* "redundant-sequence", "redundant-body", "reduce-body", "redundant-nop" or "simplify". */
HEDDLE_API HeddleStatus heddle_graph_run_pass(HeddleGraph *graph, const char *pass);

/* The edges that a pass finds redundant in the graph as it stands, in creation order. The caller
 * releases *edges with free(). */
HEDDLE_API HeddleStatus heddle_graph_redundant_edges(const HeddleGraph *graph, const char *pass,
                                                     HeddleEdge **edges, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
