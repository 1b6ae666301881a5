/* heddle graph */
#include "graph/graph.h"
#include "cli/subcommands.h"
#include "heddle/graph.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *pass, *after, *output;
    int form;
    bool list;
} GraphOptions;

enum { FORM_ASSEMBLY = HEDDLE_GRAPH_DOT + 1, FORM_OBJECT };

static HeddleStatus set_form(void *field, const char *text) {
    static const char *const forms[] = {[HEDDLE_GRAPH_TEXT] = "graph",
                                        [HEDDLE_GRAPH_DOT] = "dot",
                                        [FORM_ASSEMBLY] = "asm",
                                        [FORM_OBJECT] = "object",
                                        NULL};
    return parse_choice(text, forms, field);
}

static const Option graph_options[] = {
    {"emit", 0, "FORM", set_form, offsetof(GraphOptions, form),
     "graph or dot; of a kernel, also asm or object [graph]"},
    {"after", 0, "PASS", set_string, offsetof(GraphOptions, after),
     "first lower a kernel, up to and with this pass"},
    {"pass", 0, "NAME", set_string, offsetof(GraphOptions, pass),
     "redundant-sequence, redundant-body, reduce-body, redundant-nop or simplify"},
    {"list", 0, NULL, set_flag, offsetof(GraphOptions, list),
     "print the edges that the pass finds redundant, instead of running it"},
    {"output", 'o', "FILE", set_string, offsetof(GraphOptions, output), "write the result here"},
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

/* What the compiler says of a line is about this file. */
static HeddleStatus in_file(const Command *command, HeddleStatus status) {
    return status == HEDDLE_OK
               ? status
               : fail(status, "%s: %s", command->operands.at[0], heddle_error_message());
}

static HeddleStatus write_graph(const Command *command, const HeddleGraph *graph,
                                const GraphOptions *options) {
    HeddleCode code = {0};
    char *text = NULL;
    if (options->form == FORM_OBJECT)
        TRY(in_file(command, heddle_graph_compile(graph, &code)));
    else if (options->form == FORM_ASSEMBLY)
        TRY(in_file(command, heddle_graph_assembly(graph, &text)));
    else
        TRY(heddle_graph_dump(graph, (HeddleGraphForm)options->form, &text));
    HeddleStatus status = text ? write_output(options->output, text, strlen(text))
                               : write_output(options->output, code.object, code.size);
    free(text);
    free(code.object);
    return status;
}

static HeddleStatus lower(const Command *command, HeddleGraph **graph, const char *after) {
    char *text;
    TRY(in_file(command, heddle_graph_dump_after(*graph, after, HEDDLE_GRAPH_TEXT, &text)));
    heddle_graph_destroy(*graph);
    HeddleStatus status = heddle_graph_read_text(text, strlen(text), graph);
    free(text);
    return status;
}

static HeddleStatus transform(Command *command, HeddleGraph *graph, const GraphOptions *options) {
    double start_ms = cpu_ms();
    if (options->pass)
        TRY(heddle_graph_run_pass(graph, options->pass));
    double pass_ms = cpu_ms() - start_ms;
    if (!command->json || options->output)
        TRY(write_graph(command, graph, options));
    return command->json ? answer_graph(command, &graph->control, pass_ms) : HEDDLE_OK;
}

HeddleStatus graph_command(Command *command) {
    GraphOptions options = {0};
    TRY(command_parse(command, (OptionGroup[]){{"Options", graph_options, &options}, {0}}, 1, 1));
    if (options.list && (!options.pass || options.output))
        return fail(HEDDLE_INVALID, "--list needs --pass, and writes no --output");
    if (options.after && options.form >= FORM_ASSEMBLY)
        return fail(HEDDLE_INVALID, "--after needs --emit dot or --emit graph");
    if (options.form == FORM_OBJECT && !options.output)
        return fail(HEDDLE_INVALID, "--emit object needs --output");
    HeddleGraph *graph;
    TRY(heddle_graph_read_file(command->operands.at[0], &graph));
    HeddleStatus status = options.after ? lower(command, &graph, options.after) : HEDDLE_OK;
    if (status == HEDDLE_OK)
        status = options.list ? list_edges(command, graph, options.pass)
                              : transform(command, graph, &options);
    heddle_graph_destroy(graph);
    return status;
}
