/* Checks that a kernel graph keeps the rules of its form. */
#pragma once

#include "graph/graph.h"

/* Each form keeps the rules of those before it. */
typedef enum {
    FORM_BUILT,     /* bodies are chains; sizes agree; values are written before they are read */
    FORM_TILED,     /* every value has a layout, and an Assign's values share one */
    FORM_MAPPED,    /* every access has an address */
    FORM_UNROLLED,  /* every slice is one instruction's worth */
    FORM_ADDRESSED, /* no address mentions a derived dimension, or can leave LDS */
    FORM_ORDERED    /* bodies are no longer chains, but every value's dependences have paths */
} GraphForm;

/* Inside arena_run. Fails with `status`, naming the node and the rule. */
void graph_verify(Graph *graph, GraphForm form, HeddleStatus status);
/* For a caller's graph, before any pass: FORM_BUILT and more. Fails with HEDDLE_INVALID. */
void graph_verify_program(Graph *graph);

_Noreturn void graph_fail_rule(Graph *graph, NodeId node, HeddleStatus status, const char *rule);

/* For both of them. Inline, so that static analysis sees that the rule holds afterwards. */
static inline void graph_require(Graph *graph, NodeId node, bool holds, HeddleStatus status,
                                 const char *rule) {
    if (!holds)
        graph_fail_rule(graph, node, status, rule);
}
