/* The pipeline as a whole. */
#include "heddle/graph.h"
#include "runtime/compile.h"
#include "tests/graph/lowered.h"

#include <stdlib.h>

static Compiled assembly_of(const GemmClass *kernel, const char *disabled) {
    Compiled code;
    CompileOptions options = {EMIT_ASSEMBLY, .disabled = (const char *[]){disabled, NULL},
                              .verify = true};
    assert_ok(compile_gemm(kernel, &options, &code));
    return code;
}

static uint32_t position_of(const Compiled *code, const char *pass) {
    uint32_t position = 0;
    while (strcmp(code->passes[position].name, pass) != 0)
        cr_assert_lt(++position, code->pass_count);
    return position;
}

Test(pipeline, simplify_removes_most_edges) {
    GemmClass kernel = class_of(plain_gemm(1024, 1024, 1024), 128, 128, 64);
    Compiled with = assembly_of(&kernel, NULL), without = assembly_of(&kernel, "simplify");
    uint32_t at = position_of(&with, "simplify");
    cr_expect_lt(with.passes[at].edges, with.passes[at - 1].edges * 2 / 3);
    cr_expect_eq(without.passes[at].edges, with.passes[at - 1].edges);
    free(with.bytes);
    free(without.bytes);
}

static int carried_edges(const Graph *graph, OpKind from, OpKind to) {
    int count = 0;
    EACH_EDGE (id, &graph->control) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        count += edge->kind == EDGE_CARRIED && kind_of(graph, edge->from) == from &&
                 kind_of(graph, edge->to) == to;
    }
    return count;
}

Test(pipeline, the_software_pipeline_is_in_the_graph) {
    GemmClass kernel = class_of(plain_gemm(1024, 1024, 1024), 128, 128, 64);
    Graph graph;
    lower_through(&graph, &kernel, "simplify");
    cr_expect_gt(carried_edges(&graph, OP_COPY_TO_LDS, OP_WAIT), 0);
    cr_expect_gt(carried_edges(&graph, OP_LOAD_LDS, OP_MULTIPLY), 0);
    for (uint32_t i = 1; i < graph.buffers.count; i++)
        cr_expect_geq(graph.buffers.at[i].stages, 2);
    arena_free(&graph.arena);
}

static char *assembly_of_graph(Graph *graph) {
    Compiled code;
    assert_ok(compile_graph(graph, &(CompileOptions){.emit = EMIT_ASSEMBLY}, &code));
    return code.bytes;
}

Test(pipeline, a_copy_and_its_original_share_nothing) {
    GemmClass kernel = class_of(plain_gemm(100, 100, 100), 64, 64, 32);
    Compiled fresh = assembly_of(&kernel, NULL);
    Graph original, *copies[2];
    lower_through(&original, &kernel, "build");
    for (int i = 0; i < 2; i++)
        assert_ok(heddle_graph_copy(&original, &copies[i]));
    char *texts[3] = {assembly_of_graph(copies[0])};
    heddle_graph_destroy(copies[0]);
    texts[1] = assembly_of_graph(&original);
    arena_free(&original.arena);
    texts[2] = assembly_of_graph(copies[1]);
    heddle_graph_destroy(copies[1]);
    for (int i = 0; i < 3; i++) {
        cr_expect(strcmp(texts[i], fresh.bytes) == 0, "text %d differs", i);
        free(texts[i]);
    }
    free(fresh.bytes);
}
