#include "heddle/graph.h"
#include "tests/fuzz/fuzzer.h"

static void check_round_trip(const HeddleGraph *graph) {
    char *dot, *text, *text_again;
    HeddleGraph *copy;
    require(!heddle_graph_dump(graph, HEDDLE_GRAPH_DOT, &dot), "a graph can be drawn");
    require(!heddle_graph_dump(graph, HEDDLE_GRAPH_TEXT, &text), "a graph can be written");
    require(!heddle_graph_read_text(text, strlen(text), &copy), "what was written can be read");
    require(!heddle_graph_dump(copy, HEDDLE_GRAPH_TEXT, &text_again), "and written again");
    require(strcmp(text, text_again) == 0, "as the same text");
    heddle_graph_destroy(copy);
    free(dot);
    free(text);
    free(text_again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    HeddleGraph *graph;
    if (!accepted(heddle_graph_read_text((const char *)data, size, &graph)))
        return 0;
    if (accepted(heddle_graph_run_pass(graph, "simplify")))
        check_round_trip(graph);
    heddle_graph_destroy(graph);
    return 0;
}
