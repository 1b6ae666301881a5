/* Compiling a caller's graph, which may come from a file, or have been changed at will. */
#include "runtime/compile.h"

#include "runtime/builder/builder.h"

static void check_kernel(void *context) {
    Graph *graph = context;
    if (!graph->kernel.index)
        graph_fail(graph, HEDDLE_INVALID,
                   "this is a bare control graph; a kernel comes from heddle_builder_finish, or "
                   "from a file that has a 'program'");
    /* Later passes rely on much that the earlier ones ensure, and that no verifier checks. */
    if (graph->last_pass)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "this kernel was written after the pass %s, and only a program as built can be "
                   "compiled; write it after 'build'",
                   graph->last_pass);
    check_program(graph);
}

static HeddleStatus compile_copy(const Graph *graph, Emit emit, const char *after, Compiled *out) {
    Graph *copy;
    TRY(heddle_graph_copy(graph, &copy));
    HeddleStatus status = arena_run(&copy->arena, check_kernel, copy);
    if (status == HEDDLE_OK)
        status = compile_graph(copy, &(CompileOptions){emit, after, .verify = true}, out);
    heddle_graph_destroy(copy);
    return status;
}

HeddleStatus heddle_graph_compile(const HeddleGraph *graph, HeddleCode *out) {
    REQUIRE(graph && out);
    Compiled compiled;
    *out = (HeddleCode){0};
    TRY(compile_copy(graph, EMIT_OBJECT, NULL, &compiled));
    *out =
        (HeddleCode){compiled.bytes, compiled.size, compiled.block_threads, graph->argument_bytes};
    return HEDDLE_OK;
}

static HeddleStatus compile_to_text(const Graph *graph, Emit emit, const char *after, char **text) {
    Compiled compiled;
    *text = NULL;
    TRY(compile_copy(graph, emit, after, &compiled));
    *text = compiled.bytes;
    return HEDDLE_OK;
}

HeddleStatus heddle_graph_assembly(const HeddleGraph *graph, char **text) {
    REQUIRE(graph && text);
    return compile_to_text(graph, EMIT_ASSEMBLY, NULL, text);
}

HeddleStatus heddle_graph_dump_after(const HeddleGraph *graph, const char *pass,
                                     HeddleGraphForm form, char **text) {
    REQUIRE(graph && text);
    if (form != HEDDLE_GRAPH_TEXT && form != HEDDLE_GRAPH_DOT)
        return fail(HEDDLE_INVALID, "%d is no HeddleGraphForm", (int)form);
    return compile_to_text(graph, form == HEDDLE_GRAPH_DOT ? EMIT_DOT : EMIT_GRAPH, pass, text);
}
