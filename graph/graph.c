#include "graph/graph.h"

void graph_init(Graph *graph) {
    *graph = (Graph){.control.arena = &graph->arena};
}

void graph_copy(Graph *to, const Graph *from) {
    (void)to, (void)from;
}
