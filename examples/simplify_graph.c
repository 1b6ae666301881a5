/* Reads a control graph, simplifies a copy, and prints what went and what is left. */
#include <heddle/graph.h>

#include <stdio.h>
#include <stdlib.h>

static const char loop_text[] = "nodes: {loop: ForLoop, start: NOP, a: LoadTiled, b: LoadTiled,\n"
                                "        multiply: Multiply}\n"
                                "edges:\n"
                                "  - [Body, loop, start]\n"
                                "  - [Body, loop, multiply]\n"
                                "  - [Sequence, start, a]\n"
                                "  - [Sequence, a, b]\n"
                                "  - [Sequence, a, multiply]\n"
                                "  - [Sequence, b, multiply]\n";

static void check(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

static void print_redundant_edges(const HeddleGraph *graph) {
    HeddleEdge *edges;
    size_t count;
    check(heddle_graph_redundant_edges(graph, "simplify", &edges, &count));
    for (size_t i = 0; i < count; i++) {
        HeddleEdgeInfo edge;
        HeddleNodeInfo from, to;
        check(heddle_graph_edge(graph, edges[i], &edge));
        check(heddle_graph_node(graph, edge.from, &from));
        check(heddle_graph_node(graph, edge.to, &to));
        printf("# redundant: %s -> %s\n", from.name, to.name);
    }
    free(edges);
}

int main(void) {
    HeddleGraph *graph, *simple;
    check(heddle_graph_read_text(loop_text, sizeof loop_text - 1, &graph));
    print_redundant_edges(graph);

    check(heddle_graph_copy(graph, &simple));
    check(heddle_graph_run_pass(simple, "simplify"));
    char *text;
    check(heddle_graph_dump(simple, HEDDLE_GRAPH_TEXT, &text));
    fputs(text, stdout);

    free(text);
    heddle_graph_destroy(simple);
    heddle_graph_destroy(graph);
    return 0;
}
