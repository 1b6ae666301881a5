/* heddle graph */
#include "graph/graph.h"
#include "cli/subcommands.h"
#include "heddle/graph.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *pass, *output;
    int form;
    bool list;
} GraphOptions;

static HeddleStatus set_form(void *field, const char *text) {
    static const char *const forms[] = {
        [HEDDLE_GRAPH_TEXT] = "graph", [HEDDLE_GRAPH_DOT] = "dot", NULL};
    return parse_choice(text, forms, field);
}

static const Option graph_options[] = {
    {"pass", 0, "NAME", set_string, offsetof(GraphOptions, pass),
     "redundant-sequence, redundant-body, reduce-body, redundant-nop or simplify"},
    {"list", 0, NULL, set_flag, offsetof(GraphOptions, list),
     "print the edges that the pass finds redundant, instead of running it"},
    {"emit", 0, "FORM", set_form, offsetof(GraphOptions, form), "graph (the default) or dot"},
    {"output", 'o', "FILE", set_string, offsetof(GraphOptions, output), "write the graph here"},
    {0},
};

/* Every node of a graph that was read has a name. */
static json_t *json_edge(const ControlGraph *graph, uint32_t index) {
    const ControlEdge *edge = &graph->edges.at[index];
    return json_pack(edge->kind == EDGE_CARRIED ? "[sssi]" : "[sss]", edge_kind_name(edge->kind),
                     graph->nodes.at[edge->from.index].name, graph->nodes.at[edge->to.index].name,
                     edge->distance);
}

static HeddleStatus answer_graph(Command *command, const ControlGraph *graph, double pass_ms) {
    json_t *nodes = json_array(), *edges = json_array();
    EACH_NODE (node, graph)
        json_push(&nodes, json_string(graph->nodes.at[node.index].name));
    EACH_EDGE (edge, graph)
        json_push(&edges, json_edge(graph, edge.index));
    return command_answer(
        command, json_pack("{sososf}", "nodes", nodes, "edges", edges, "pass_ms", pass_ms));
}

static HeddleStatus list_edges(Command *command, const HeddleGraph *graph, const char *pass) {
    HeddleEdge *edges;
    size_t count;
    TRY(heddle_graph_redundant_edges(graph, pass, &edges, &count));
    json_t *redundant = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&redundant, json_edge(&graph->control, edges[i].index));
    free(edges);
    if (command->json || !redundant)
        return command_answer(command, json_pack("{so}", "redundant", redundant));
    for (size_t i = 0; i < count; i++)
        if (json_dumpf(json_array_get(redundant, i), stdout, 0) == 0)
            putchar('\n');
    json_decref(redundant);
    return HEDDLE_OK;
}

static HeddleStatus write_graph(const HeddleGraph *graph, const GraphOptions *options) {
    char *text;
    TRY(heddle_graph_dump(graph, (HeddleGraphForm)options->form, &text));
    HeddleStatus status = write_output(options->output, text, strlen(text));
    free(text);
    return status;
}

static HeddleStatus transform(Command *command, HeddleGraph *graph, const GraphOptions *options) {
    double start_ms = cpu_ms();
    if (options->pass)
        TRY(heddle_graph_run_pass(graph, options->pass));
    double pass_ms = cpu_ms() - start_ms;
    if (!command->json || options->output)
        TRY(write_graph(graph, options));
    return command->json ? answer_graph(command, &graph->control, pass_ms) : HEDDLE_OK;
}

HeddleStatus graph_command(Command *command) {
    GraphOptions options = {0};
    TRY(command_parse(command, (OptionGroup[]){{"Options", graph_options, &options}, {0}}, 1, 1));
    if (options.list && (!options.pass || options.output))
        return fail(HEDDLE_INVALID, "--list needs --pass, and writes no --output");
    HeddleGraph *graph;
    TRY(heddle_graph_read_file(command->operands.at[0], &graph));
    HeddleStatus status = options.list ? list_edges(command, graph, options.pass)
                                       : transform(command, graph, &options);
    heddle_graph_destroy(graph);
    return status;
}
