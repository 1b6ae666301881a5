/* Control graphs through the public API: handles, the text form and DOT. */
#include "heddle/graph.h"
#include "support/integers.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

static const char triangle[] = "nodes: {a: Assign, b: Assign, c: Assign, n: NOP}\n"
                               "edges: [[Sequence, a, c], [Sequence, a, b], [Sequence, b, c],\n"
                               "        [Sequence, a, b], [Sequence, c, n], [Carried, c, a, 2]]\n"
                               "operations: {n: nothing, b: x = y}\n"
                               "coordinates: [lane 64]\n";

static HeddleGraph *read_graph(const char *text) {
    HeddleGraph *graph;
    OK(heddle_graph_read_text(text, strlen(text), &graph));
    return graph;
}

static char *dump(const HeddleGraph *graph, HeddleGraphForm form) {
    char *text;
    OK(heddle_graph_dump(graph, form, &text));
    return text;
}

static void expect_text(const HeddleGraph *graph, const char *expected) {
    char *text = dump(graph, HEDDLE_GRAPH_TEXT);
    cr_expect_str_eq(text, expected);
    free(text);
}

static void expect_refusal(HeddleStatus status, const char *message) {
    cr_expect_eq(status, HEDDLE_INVALID, "%s", message);
    cr_expect(strstr(heddle_error_message(), message), "'%s' lacks '%s'", heddle_error_message(),
              message);
}

Test(graph_api, listed_edges_stay_until_the_pass_and_are_stale_after) {
    HeddleGraph *graph = read_graph(triangle);
    HeddleEdge *edges;
    HeddleEdgeInfo info;
    size_t count;
    OK(heddle_graph_redundant_edges(graph, "redundant-sequence", &edges, &count));
    cr_assert(count == 2 && edges[0].index == 1 && edges[1].index == 4);
    OK(heddle_graph_edge(graph, edges[0], &info));

    OK(heddle_graph_run_pass(graph, "redundant-sequence"));
    expect_refusal(heddle_graph_edge(graph, edges[0], &info), "edge 1 has been removed");
    expect_refusal(heddle_graph_remove_edge(graph, edges[1]), "edge 4 has been removed");
    OK(heddle_graph_edge(graph, (HeddleEdge){3}, &info));
    cr_expect(info.kind == HEDDLE_EDGE_SEQUENCE && info.from.index == 2 && info.to.index == 3);
    cr_expect_eq(heddle_graph_next_edge(graph, (HeddleEdge){3}).index, 5);
    free(edges);
    heddle_graph_destroy(graph);
}

Test(graph_api, a_copy_and_its_original_are_independent) {
    HeddleGraph *graph = read_graph(triangle), *copy;
    char *before = dump(graph, HEDDLE_GRAPH_TEXT);
    OK(heddle_graph_copy(graph, &copy));
    OK(heddle_graph_run_pass(copy, "simplify"));
    expect_text(graph, before);
    heddle_graph_destroy(graph);
    expect_text(copy, "version: 1\nnodes:\n  a: Assign\n  b: Assign\n  c: Assign\nedges:\n"
                      "  - [Sequence, a, b]\n  - [Sequence, b, c]\n  - [Carried, c, a, 2]\n"
                      "operations:\n  b: \"x = y\"\ncoordinates:\n  - \"lane 64\"\n");
    free(before);
    heddle_graph_destroy(copy);
}

Test(graph_api, the_last_note_takes_its_heading_with_it) {
    HeddleGraph *graph = read_graph("nodes: {a: Assign, n: NOP}\noperations: {n: nothing}");
    OK(heddle_graph_run_pass(graph, "simplify"));
    expect_text(graph, "version: 1\nnodes:\n  a: Assign\nedges: []\n");
    heddle_graph_destroy(graph);
}

Test(graph_api, edits_check_their_arguments) {
    HeddleGraph *graph = read_graph(triangle);
    HeddleNode a, b, added;
    HeddleNodeInfo info;
    OK(heddle_graph_find_node(graph, "a", &a));
    OK(heddle_graph_find_node(graph, "b", &b));
    OK(heddle_graph_remove_node(graph, b));
    OK(heddle_graph_add_node(graph, "Barrier", NULL, &added));
    cr_expect_eq(heddle_graph_next_node(graph, a).index, b.index + 1);
    cr_expect_eq(heddle_graph_next_node(graph, added).index, 0);
    expect_refusal(heddle_graph_node(graph, b, &info), "node 2 has been removed");
    expect_refusal(heddle_graph_remove_edge(graph, (HeddleEdge){3}), "has been removed");
    expect_refusal(heddle_graph_remove_node(graph, (HeddleNode){99}), "never had a node 99");
    expect_refusal(heddle_graph_add_edge(graph, (HeddleEdgeInfo){.from = a, .to = b}, NULL),
                   "removed");
    expect_refusal(
        heddle_graph_add_edge(graph, (HeddleEdgeInfo){HEDDLE_EDGE_CARRIED, a, a, 0}, NULL),
        "distance 0");
    expect_refusal(heddle_graph_add_node(graph, "Jump", "j", NULL), "'Jump' is no kind of node");
    expect_refusal(heddle_graph_run_pass(graph, "fold"), "no pass 'fold'");
    expect_refusal(heddle_graph_run_pass(NULL, "simplify"), "NULL");

    OK(heddle_graph_add_edge(graph, (HeddleEdgeInfo){HEDDLE_EDGE_BODY, added, a, 0}, NULL));
    OK(heddle_graph_add_edge(graph, (HeddleEdgeInfo){.from = a, .to = added}, NULL));
    expect_refusal(heddle_graph_run_pass(graph, "simplify"), "a -> Barrier5 -> a");
    heddle_graph_destroy(graph);
}

Test(graph_api, any_name_survives_the_text_form) {
    static const char *const names[] = {"null",     "no",
                                        "1e3",      "<<",
                                        "a: b",     "- [x, y]",
                                        "#",        " pad ",
                                        "\"q\\",    "two\nlines\t\x01",
                                        "größe 😀", "\xc2\x85\xe2\x80\xa8\xef\xbb\xbf",
                                        "*a",       "&lt;"};
    HeddleGraph *graph;
    OK(heddle_graph_create(&graph));
    expect_text(graph, "version: 1\nnodes: {}\nedges: []\n");
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        OK(heddle_graph_add_node(graph, "Assign", names[i], NULL));
        if (i > 0)
            OK(heddle_graph_add_edge(graph, (HeddleEdgeInfo){.from = {i}, .to = {i + 1}}, NULL));
    }
    OK(heddle_graph_add_node(graph, "NOP", "no", NULL));
    OK(heddle_graph_add_node(graph, "NOP", "bad\xff", NULL));
    char *text = dump(graph, HEDDLE_GRAPH_TEXT);
    HeddleGraph *again = read_graph(text);
    HeddleNode node;
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        OK(heddle_graph_find_node(again, names[i], &node));
        cr_expect_eq(node.index, i + 1);
    }
    OK(heddle_graph_find_node(again, "no#15", &node));
    expect_text(again, text);
    free(text);
    heddle_graph_destroy(again);
    heddle_graph_destroy(graph);
}

Test(graph_api, bad_text_is_refused_with_its_line) {
    static const char *const cases[][2] = {
        {"", "'nodes' is missing"},
        {"[a]", ":1: a graph file must be a mapping"},
        {"version: 3\nfuture: 1", ":1: the file has version 3"},
        {"nodes: {}\nedge: []", ":2: unknown key 'edge'"},
        {"nodes: {}\nedges: []\nedges: []", ":3: 'edges' is already given on line 2"},
        {"nodes:\n a: NOP\n a: NOP", ":3: node 'a' is already defined on line 2"},
        {"nodes:\n a: Loop", ":2: 'Loop' is no kind of node; the kinds are NOP, Kernel"},
        {"nodes:\n '': NOP", ":2: a node's name must have 1 to"},
        {"nodes: {a: NOP}\nedges:\n- [Body, a, b]", ":3: there is no node 'b'"},
        {"nodes: {a: NOP}\nedges:\n- [Body, a]", ":3: an edge must be a list"},
        {"nodes: {a: NOP}\nedges:\n- [After, a, a]", ":3: 'After' is no kind of edge"},
        {"nodes: {a: NOP}\nedges:\n- [Carried, a, a]", ":3: this edge has 3 items"},
        {"nodes: {a: NOP}\nedges:\n- [Carried, a, a, 0]", ":3: a distance must be"},
        {"nodes: {a: NOP}\noperations: {b: x}", ":2: there is no node 'b'"},
        {"nodes: {a: NOP}\nedges: [[Body, a, a]]", "cycle of 1 node: a -> a"},
        {"nodes: {z: NOP, a: NOP, b: NOP, c: NOP}\n"
         "edges: [[Sequence, a, b], [Body, b, c], [Sequence, c, a], [Sequence, c, z]]",
         "cycle of 3 nodes: a -> b -> c -> a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        HeddleGraph *graph;
        expect_refusal(heddle_graph_read_text(cases[i][0], strlen(cases[i][0]), &graph),
                       cases[i][1]);
        cr_expect_null(graph);
    }
}

Test(graph_api, dot_nests_bodies_as_clusters) {
    HeddleGraph *graph = read_graph(
        "nodes: {loop: ForLoop, test: Conditional, x: Assign, y: Assign, '\"z\"': Assign}\n"
        "edges: [[Body, loop, test], [Body, test, x], [Else, test, y], [Sequence, test, '\"z\"']]");
    char *text = dump(graph, HEDDLE_GRAPH_DOT);
    static const char *const in_order[] = {
        "body of loop", "body of test",      "n3 [", "}",    "else body of test", "n4 [",     "}",
        "n2 [",         "\\\"z\\\": Assign", "}",    "n1 [", "n2 -> n4 [color",   "n2 -> n5;"};
    const char *at = text;
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        at = strstr(at, in_order[i]);
        cr_assert(at, "no '%s' at its place in %s", in_order[i], text);
    }
    free(text);
    heddle_graph_destroy(graph);
}
