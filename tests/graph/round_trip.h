/* A kernel as text, at any point of the pipeline. */
#pragma once

#include "codegen/amdgpu/generate.h"
#include "codegen/ptx/ptx.h"
#include "heddle/graph.h"
#include "tests/runtime/requests.h"
#include "transforms/pipeline.h"

#include <stdlib.h>

static inline char *text_of(const Graph *graph) {
    char *text;
    assert_ok(heddle_graph_dump(graph, HEDDLE_GRAPH_TEXT, &text));
    return text;
}

/* Ends in one without a name. */
static inline const Pass *passes_to_come(const Graph *graph) {
    const Pass *pass = pipeline_passes;
    while (graph->last_pass && strcmp(pass++->name, graph->last_pass) != 0)
        cr_assert(pass->name, "there is no pass %s", graph->last_pass);
    return pass;
}

static inline void run_next_pass(void *context) {
    Graph *graph = context;
    const Pass *pass = passes_to_come(graph);
    pass->run(graph);
    graph->last_pass = pass->name;
    graph_verify(graph, pass->result, HEDDLE_INTERNAL);
}

typedef struct {
    Graph *graph;
    Text assembly;
} Finishing;

static inline void finish_compiling(void *context) {
    Finishing *work = context;
    while (passes_to_come(work->graph)->name)
        run_next_pass(work->graph);
    (work->graph->target == &target_gfx950 ? amdgpu_generate : ptx_generate)(work->graph,
                                                                             &work->assembly);
}

static inline void expect_same_lines(const char *expected, const char *found, const char *what,
                                     const char *pass) {
    size_t at = 0;
    while (expected[at] && expected[at] == found[at])
        at++;
    bool same = expected[at] == found[at];
    while (at && expected[at - 1] != '\n')
        at--;
    cr_assert(same, "%s, read after %s, has\n%.300s\nin place of\n%.300s", what, pass, found + at,
              expected + at);
}

/* After every pass, the text reads back to the same text, and compiles on to the same assembly. */
static inline void expect_round_trips(const Graph *built, const char *what) {
    Graph *graph, *read;
    char *assembly, *from_text;
    cr_assert(heddle_graph_assembly(built, &assembly) == HEDDLE_OK, "%s: %s", what,
              heddle_error_message());
    assert_ok(heddle_graph_copy(built, &graph));
    for (bool going = true; going;) {
        const char *pass = graph->last_pass ? graph->last_pass : "build";
        char *text = text_of(graph);
        cr_assert(heddle_graph_read_text(text, strlen(text), &read) == HEDDLE_OK, "%s after %s: %s",
                  what, pass, heddle_error_message());
        char *again = text_of(read);
        expect_same_lines(text, again, what, pass);
        if (!graph->last_pass) {
            assert_ok(heddle_graph_assembly(read, &from_text));
            expect_same_lines(assembly, from_text, what, pass);
            free(from_text);
        } else {
            Finishing work = {read, {.arena = &read->arena}};
            assert_ok(arena_run(&read->arena, finish_compiling, &work));
            expect_same_lines(assembly, text_string(&work.assembly), what, pass);
        }
        free(text), free(again);
        heddle_graph_destroy(read);
        going = passes_to_come(graph)->name;
        if (going)
            assert_ok(arena_run(&graph->arena, run_next_pass, graph));
    }
    free(assembly);
    heddle_graph_destroy(graph);
}
