/* A program that follows the manual of heddle/graph.h. */
#include "heddle/graph.h"
#include "tests/released/program.h"

#include <stdlib.h>

enum { TILE = 32, ROWS = 50, DEPTH = 80, ROUNDS = 3 };

typedef struct {
    void *x, *out;
    int32_t rows;
    float step;
} Arguments;

/* The first TILE columns of x x^T, and after them those of abs(x) times what a loop sums. */
static HeddleGraph *build_kernel(void) {
    HeddleBuilderOptions *options = NEW_AT_EDGE(HeddleBuilderOptions, HEDDLE_BUILDER_OPTIONS_INIT);
    options->name = "gram", options->stages = 3;
    HeddleBuilder *b;
    assert_ok(heddle_builder_create(options, &b));
    HeddleExpr x = heddle_build_pointer_argument(b, "x", 16);
    HeddleExpr out = heddle_build_pointer_argument(b, "out", 16);
    HeddleExpr rows = heddle_build_integer_argument(b, "rows", 1, 1000, 1);
    HeddleExpr step = heddle_build_float_argument(b, "step", HEDDLE_F32);
    HeddleExpr tile_size = heddle_build_integer(b, TILE);
    HeddleTile tile = {.size = {TILE, TILE}};
    tile.origin[0] =
        heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, heddle_build_workgroup(b, 0), tile_size);

    HeddleTensor operand = {HEDDLE_F32, x, {rows, heddle_build_integer(b, DEPTH)}, .inner = 1};
    HeddleProduct product = {.factor = {operand, operand}, .tile = tile, .step = 32};
    HeddleTensor result = {HEDDLE_F32, out, {rows, tile_size}};
    heddle_build_store(b, AT_EDGE(result), AT_EDGE(tile),
                       heddle_build_product(b, AT_EDGE(product)));

    HeddleValue sum =
        heddle_build_fill(b, HEDDLE_F32, tile.size, heddle_build_float(b, HEDDLE_F32, 1));
    heddle_build_loop(b, heddle_build_integer(b, ROUNDS));
    heddle_build_update(
        b, sum, heddle_build_binary(b, HEDDLE_STEP_ADD, heddle_build_element(b, sum), step));
    heddle_build_end_loop(b);
    HeddleValue loaded = heddle_build_load(b, AT_EDGE(operand), &tile);
    HeddleValue moved = heddle_build_load_lds(b, heddle_build_store_lds(b, loaded));
    HeddleExpr size = heddle_build_unary(b, HEDDLE_STEP_ABS, heddle_build_element(b, moved));
    HeddleExpr scaled =
        heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, size, heddle_build_element(b, sum));
    result.pointer = heddle_build_offset(b, out, rows, heddle_build_integer(b, TILE * 4));
    heddle_build_store(b, &result, &tile, heddle_build_assign(b, HEDDLE_F32, scaled));
    HeddleGraph *graph;
    assert_ok(heddle_builder_finish(b, &graph));
    return graph;
}

Test(released_graph, a_built_kernel_runs) {
    static float x[ROWS][DEPTH], out[2][TILE][ROWS];
    fill_small_integers(*x, ROWS * DEPTH, 1);
    HeddleContext *context = start_emulator();
    HeddleGraph *graph = build_kernel();
    HeddleCode *code = NEW_AT_EDGE(HeddleCode, {0});
    HeddleModule *module;
    Arguments arguments = {.rows = ROWS, .step = 2};
    assert_ok(heddle_graph_compile(graph, code));
    assert_ok(heddle_module_load(context, code->object, code->size, "gram", &module));
    assert_ok(heddle_allocate(context, sizeof x, &arguments.x));
    assert_ok(heddle_allocate(context, sizeof out, &arguments.out));
    assert_ok(heddle_upload(context, arguments.x, x, sizeof x));
    assert_ok(heddle_module_launch(module, (uint32_t[]){2, 1, 1}, code->block_threads,
                                   AT_EDGE(arguments), sizeof arguments, NULL));
    assert_ok(heddle_download(context, out, arguments.out, sizeof out));
    int wrong = 0;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < TILE; j++) {
            float sum = 0;
            for (int k = 0; k < DEPTH; k++)
                sum += x[i][k] * x[j][k];
            wrong += out[0][j][i] != sum;
            wrong += out[1][j][i] != (float)abs((int)x[i][j]) * (1 + ROUNDS * arguments.step);
        }
    cr_expect_eq(wrong, 0);
    heddle_module_release(module);
    heddle_free(context, arguments.x);
    heddle_free(context, arguments.out);
    heddle_context_destroy(context);
    free(code->object);
    heddle_graph_destroy(graph);
}

Test(released_graph, passes_keep_their_names) {
    const char *const passes[] = {"build",
                                  "split-tf32",
                                  "tile",
                                  "stage-lds",
                                  "tie",
                                  "swizzle",
                                  "synchronise",
                                  "lower-contraction",
                                  "unroll",
                                  "prefetch",
                                  "lower-addresses",
                                  "order-memory",
                                  "simplify"};
    HeddleGraph *graph = build_kernel();
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++) {
        char *text;
        assert_ok(heddle_graph_dump_after(graph, passes[i], HEDDLE_GRAPH_TEXT, &text));
        free(text);
    }
    heddle_graph_destroy(graph);
}

Test(released_graph, a_control_graph_is_edited) {
    HeddleGraph *graph;
    HeddleNode first, last, added;
    HeddleEdge shortcut, *redundant;
    size_t count;
    assert_ok(heddle_graph_read_file("graphs/after-build.yaml", &graph));
    assert_ok(heddle_graph_find_node(graph, "LoadTiled4", &first));
    assert_ok(heddle_graph_find_node(graph, "Multiply6", &last));
    assert_ok(heddle_graph_add_node(graph, "StoreLDS", "added", &added));
    assert_ok(
        heddle_graph_add_edge(graph, (HeddleEdgeInfo){HEDDLE_EDGE_SEQUENCE, last, added}, NULL));
    assert_ok(heddle_graph_add_edge(graph, (HeddleEdgeInfo){HEDDLE_EDGE_SEQUENCE, first, added},
                                    &shortcut));
    assert_ok(heddle_graph_redundant_edges(graph, "redundant-sequence", &redundant, &count));
    cr_expect(count == 1 && redundant[0].index == shortcut.index);
    free(redundant);
    HeddleNodeInfo *node = NEW_AT_EDGE(HeddleNodeInfo, {0});
    HeddleEdgeInfo *edge = NEW_AT_EDGE(HeddleEdgeInfo, {0});
    assert_ok(heddle_graph_node(graph, first, node));
    assert_ok(heddle_graph_edge(graph, shortcut, edge));
    cr_expect(strcmp(node->kind, "LoadTiled") == 0 && edge->to.index == added.index);
    assert_ok(heddle_graph_run_pass(graph, "simplify"));
    cr_expect_eq(heddle_graph_edge(graph, shortcut, edge), HEDDLE_INVALID);
    heddle_graph_destroy(graph);
}
