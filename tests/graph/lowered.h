/* Kernel graphs part of the way through the pipeline. These run outside arena_run, so a pass that
 * fails crashes the test. */
#pragma once

#include "gemm/plan.h"
#include "gemm/program.h"
#include "tests/runtime/requests.h"
#include "transforms/pipeline.h"

static inline GemmClass class_for(const Target *target, HeddleGemm gemm, HeddleConfig config) {
    Problem problem;
    Plan plan;
    config.stream_k = -1;
    config.split_k = 1;
    assert_ok(problem_from_gemm(&gemm, &problem));
    assert_ok(plan_gemm(&problem, &(Machine){target, target->cu_count}, &config, &plan));
    return plan.launches[0].kernel;
}

static inline GemmClass class_of(HeddleGemm gemm, int tile_m, int tile_n, int tile_k) {
    return class_for(&target_gfx950, gemm,
                     (HeddleConfig){.tile_m = tile_m, .tile_n = tile_n, .tile_k = tile_k});
}

/* Builds the graph, runs the passes up to and with `last` ("build": none), and returns its form. */
static inline GraphForm lower_through(Graph *graph, const GemmClass *kernel, const char *last) {
    graph_init(graph);
    gemm_build(graph, kernel);
    if (strcmp(last, "build") == 0)
        return FORM_BUILT;
    for (const Pass *pass = pipeline_passes;; pass++) {
        cr_assert(pass->name, "there is no pass %s", last);
        pass->run(graph);
        if (strcmp(pass->name, last) == 0)
            return pass->result;
    }
}

static inline int count_of_kind(const Graph *graph, OpKind kind) {
    int count = 0;
    EACH_NODE (node, &graph->control)
        count += kind_of(graph, node) == kind;
    return count;
}

/* An index, given the element, the thread, and 0 for everything else. */
typedef struct {
    const Graph *graph;
    int element, thread;
} Point;

static inline int64_t leaf_at_point(const Expr *leaf, void *context) {
    const Point *point = context;
    const Dim *dim = &point->graph->coordinates.dims.at[leaf->op == EXPR_INDEX ? leaf->value : 0];
    int lanes = point->graph->target->lanes;
    if (dim->definition.index)
        return expr_evaluate(&point->graph->exprs, dim->definition, leaf_at_point, context);
    return dim->kind == DIM_ELEMENT ? point->element
           : dim->kind == DIM_LANE  ? point->thread % lanes
           : dim->kind == DIM_WAVE  ? point->thread / lanes
                                    : 0;
}

static inline int64_t index_at(Point point, DimId dim) {
    return expr_evaluate(&point.graph->exprs, index_of(point.graph, dim), leaf_at_point, &point);
}
