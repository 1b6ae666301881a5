/* Kernel graphs as DOT, after every pass. */
#include "graph/outline.h"
#include "heddle/graph.h"
#include "tests/graph/lowered.h"

#include <stdlib.h>

/* Its ragged edges give it a Conditional for each store. */
static GemmClass busy_class(const Target *target) {
    HeddleGemm gemm = plain_gemm(1001, 1000, 1000);
    gemm.lda = gemm.ldc = gemm.ldd = 1008;
    gemm.beta = 1, gemm.bias_type = HEDDLE_F32, gemm.activation = HEDDLE_GELU;
    return class_for(target, gemm, (HeddleConfig){.tile_m = 128, .tile_n = 128, .tile_k = 64});
}

static void after_each_pass(void (*check)(Graph *graph, const char *pass)) {
    for (TargetId id = 0; id < TARGET_COUNT; id++) {
        GemmClass kernel = busy_class(target_by_id(id));
        Graph graph;
        lower_through(&graph, &kernel, "build");
        check(&graph, "build");
        for (const Pass *pass = pipeline_passes; pass->name; pass++) {
            pass->run(&graph);
            check(&graph, pass->name);
        }
        arena_free(&graph.arena);
    }
}

static void check_outline(Graph *graph, const char *pass) {
    Outline outline = graph_outline(graph, &graph->arena);
    int counts[OP_COUNT] = {0};
    EACH_NODE (node, &outline.control) {
        const ControlNode *box = &outline.control.nodes.at[node.index];
        counts[box->kind] += strstr(box->name, " like ") ? (int)strtol(box->name, NULL, 10) : 1;
    }
    for (OpKind kind = 0; kind < OP_COUNT; kind++)
        cr_expect_eq(counts[kind], count_of_kind(graph, kind), "%s after %s", op_kind_name(kind),
                     pass);
    cr_expect_lt(outline.control.nodes.count, 150, "%u after %s", outline.control.nodes.count,
                 pass);

    char *dot;
    assert_ok(heddle_graph_dump(graph, HEDDLE_GRAPH_DOT, &dot));
    cr_expect(strstr(dot, "cluster_control") && strstr(dot, "cluster_coordinates") &&
                  strstr(dot, "body of ForLoop"),
              "after %s", pass);
    free(dot);
}

Test(dump, a_picture_counts_every_operation_and_stays_small) {
    after_each_pass(check_outline);
}

static int boxes_named(const char *dot, const char *start) {
    int count = 0;
    for (; (dot = strstr(dot, start)); dot++)
        count += dot[strlen(start) + strspn(dot + strlen(start), "0123456789") + 1] == '[';
    return count;
}

Test(dump, a_large_gemm_fits_on_a_screen) {
    for (TargetId id = 0; id < TARGET_COUNT; id++)
        for (int is_fp8 = 0; is_fp8 < 2; is_fp8++) {
            HeddleGemm gemm = plain_gemm(4096, 4096, 4096);
            gemm.type_a = is_fp8 ? HEDDLE_F8 : HEDDLE_BF16;
            GemmClass kernel = class_for(target_by_id(id), gemm, (HeddleConfig){0});
            Graph graph;
            char *dot;
            lower_through(&graph, &kernel, "simplify");
            assert_ok(heddle_graph_dump(&graph, HEDDLE_GRAPH_DOT, &dot));
            int operations = boxes_named(dot, "\n  n"), dims = boxes_named(dot, "\n  d");
            cr_expect(operations > 15 && operations < 50 && dims > 15 && dims < 80,
                      "%s has boxes for %d operations and %d dimensions", graph.name, operations,
                      dims);
            free(dot);
            arena_free(&graph.arena);
        }
}
