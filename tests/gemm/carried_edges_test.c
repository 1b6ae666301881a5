/* Carried edges alone decide what a K loop waits for. */
#include "codegen/amdgpu/generate.h"
#include "codegen/amdgpu/object/assemble.h"
#include "runtime/context.h"
#include "tests/gemm/check.h"
#include "tests/gemm/expect.h"
#include "tests/graph/lowered.h"

#include <stdlib.h>

/* Takes away the edges from copies to later iterations' Waits, and returns their number. */
static int cut_edges(Graph *graph) {
    int count = 0;
    EACH_EDGE (id, &graph->control) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        if (edge->kind == EDGE_CARRIED && kind_of(graph, edge->from) == OP_COPY_TO_LDS &&
            kind_of(graph, edge->to) == OP_WAIT && edge->distance > 0) {
            control_remove_edge(&graph->control, id);
            count++;
        }
    }
    return count;
}

static HeddleStatus compile_without_edges(const GemmClass *kernel, const CompileOptions *options,
                                          Compiled *out) {
    TRY(compile_gemm(kernel, options, out));
    Graph graph;
    lower_through(&graph, kernel, "simplify");
    cr_assert_gt(cut_edges(&graph), 0);
    Text text = {.arena = &graph.arena};
    amdgpu_generate(&graph, &text);
    free(out->bytes);
    HeddleStatus status =
        amdgpu_assemble("gfx950", text_string(&text), text.chars.count, &out->bytes, &out->size);
    arena_free(&graph.arena);
    return status;
}

Test(carried_edges, without_them_the_emulator_sees_lds_read_too_early) {
    for (int cuts = 0; cuts < 2; cuts++) {
        HeddleContext *context;
        Verdict verdict;
        assert_ok(checking_context("emu", &context));
        if (cuts)
            context->kernels.compile = compile_without_edges;
        HeddleStatus status = check_request(
            context,
            request_of("-r bf16_r -m 64 -n 64 -k 640 --tile 64x64x64 --stages 3 --workspace 0"),
            NULL, &verdict);
        cr_expect_eq(status, cuts ? HEDDLE_FINDING : HEDDLE_OK, "%s", heddle_error_message());
        cr_expect(!cuts || strstr(heddle_error_message(), "LDS"), "%s", heddle_error_message());
        heddle_context_destroy(context);
    }
}
