/* A builder's life, and its loops and ifs. */
#include "runtime/builder/builder.h"

#include "graph/verify.h"
#include "runtime/compile.h"
#include "support/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

HeddleStatus check_identifier(const char *name) {
    static const char allowed[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t length = name ? strspn(name, allowed) : 0;
    if (!length || name[length] || name[0] <= '9' || length >= MAX_KERNEL_NAME)
        return fail(HEDDLE_INVALID, "the name '%.140s' is no C identifier of 1 to %d characters",
                    name ? name : "", MAX_KERNEL_NAME - 1);
    return HEDDLE_OK;
}

static HeddleStatus complete_options(HeddleBuilderOptions *options, const Target **target) {
    TRY(check_identifier(options->name));
    TRY(target_find(options->arch ? options->arch : target_gfx950.name, target));
    int32_t *waves = options->waves;
    if (!waves[0] && !waves[1])
        target_usual_waves(*target, waves);
    for (int axis = 0; axis < 2; axis++)
        waves[axis] = waves[axis] ? waves[axis] : 1;
    options->mfma = options->mfma ? options->mfma : (*target)->matrix_rows;
    options->stages = options->stages ? options->stages : 2;
    if (waves[0] < 0 || waves[1] < 0 || (int64_t)waves[0] * waves[1] > (*target)->max_waves)
        return fail(HEDDLE_INVALID, "a workgroup has 1 to %d waves, not %dx%d",
                    (*target)->max_waves, waves[0], waves[1]);
    if (options->stages < 2 || options->stages > MAX_STAGES)
        return fail(HEDDLE_INVALID, "there can be 2 to %d stages, not %d", MAX_STAGES,
                    options->stages);
    return HEDDLE_OK;
}

bool builder_enter(HeddleBuilder *builder, const char *call) {
    if (!builder || builder->status != HEDDLE_OK)
        return false;
    builder->call = call;
    builder->graph->arena.escape = &builder->escape;
    return true;
}

void builder_remember_failure(HeddleBuilder *builder, HeddleStatus status) {
    builder->status = status;
    (void)snprintf(builder->message, sizeof builder->message, "%s: %s", builder->call,
                   heddle_error_message());
}

static void start_kernel(HeddleBuilder *builder, const Target *target,
                         const HeddleBuilderOptions *options) {
    BUILD_OR_RETURN(builder);
    Graph *graph = builder->graph;
    graph_start_kernel(graph, target, options->name, options->waves[0], options->waves[1], 1);
    graph->matrix_rows = options->mfma;
    graph->stages = options->stages;
    builder->program = builder_start(graph);
}

HeddleStatus heddle_builder_create(const HeddleBuilderOptions *options, HeddleBuilder **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(options);
    HeddleBuilderOptions own;
    const Target *target;
    Graph *graph;
    TRY(SIZED_READ(HeddleBuilderOptions, stages, &own, options));
    TRY(complete_options(&own, &target));
    TRY(heddle_graph_create(&graph));
    *out = calloc(1, sizeof **out);
    if (!*out) {
        heddle_graph_destroy(graph);
        return fail(HEDDLE_NO_MEMORY, "out of memory for a builder");
    }
    (*out)->graph = graph;
    start_kernel(*out, target, &own);
    return HEDDLE_OK;
}

static void check_kernel(void *context) {
    HeddleBuilder *builder = context;
    Graph *graph = builder->graph;
    if (builder->status != HEDDLE_OK)
        graph_fail(graph, builder->status, "%s", builder->message);
    if (builder->program.loop_depth)
        misuse(builder, "%d of the kernel's loops lack their heddle_build_end_loop",
               builder->program.loop_depth);
    if (builder->program.depth)
        misuse(builder, "an if lacks its heddle_build_end_if");
    VEC_EACH (indices, builder->indexing)
        VEC_EACH (stored, builder->stored)
            if (*indices == *stored)
                misuse(builder,
                       "%s holds indices, and so cannot be stored to; load a 1x1 tile and use "
                       "heddle_build_scalar",
                       *stored);
    if (graph->operations.count > MAX_OPERATIONS)
        unsupported(builder, "a kernel can have %d operations on tiles, and this has %u",
                    MAX_OPERATIONS, graph->operations.count);
    graph_verify_program(graph);
}

HeddleStatus heddle_builder_finish(HeddleBuilder *builder, HeddleGraph **out) {
    if (out)
        *out = NULL;
    REQUIRE(builder);
    Graph *graph = builder->graph;
    graph->arena.escape = NULL;
    HeddleStatus status = arena_run(&graph->arena, check_kernel, builder);
    free(builder);
    if (status == HEDDLE_OK && out)
        *out = graph;
    else
        heddle_graph_destroy(graph);
    REQUIRE(out);
    return status;
}

HeddleExpr heddle_build_loop(HeddleBuilder *builder, HeddleExpr count) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    Graph *graph = builder->graph;
    const char *name = arena_printf(&graph->arena, "counter%u", graph->operations.count);
    return number_handle(builder,
                         build_loop(&builder->program, name,
                                    index_of_handle(builder, count, "the count", INT32_MIN)));
}

HeddleExpr heddle_build_k_loop(HeddleBuilder *builder, HeddleExpr k, int32_t step) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprPool *pool = &builder->graph->exprs;
    if (builder->k_depth)
        misuse(builder, "a K loop is open already");
    if (step < 1)
        misuse(builder, "a step cannot be %d", step);
    builder->k = index_of_handle(builder, k, "k", 0);
    builder->k_step = step;
    builder->k_origin = expr_times(
        pool, build_k_loop(&builder->program, count_steps(pool, builder->k, step)), step);
    builder->k_depth = builder->program.depth;
    return number_handle(builder, builder->k_origin);
}

ExprId count_steps(ExprPool *pool, ExprId k, int step) {
    /* In this form the largest k does not overflow. */
    ExprId count =
        expr_plus(pool, expr_over(pool, expr_at_least(pool, expr_plus(pool, k, -1), 0), step), 1);
    return expr_select(pool, expr_less(pool, k, expr_int(pool, 1)), expr_int(pool, 0), count);
}

static void check_open(HeddleBuilder *builder, OpKind kind, const char *what) {
    const Builder *program = &builder->program;
    if (kind_of(builder->graph, program->open[program->depth].parent) != kind)
        misuse(builder, "no %s is open, or something inside it still is", what);
}

void heddle_build_end_loop(HeddleBuilder *builder) {
    BUILD_OR_RETURN(builder);
    check_open(builder, OP_FOR_LOOP, "loop");
    if (builder->k_depth == builder->program.depth)
        builder->k_depth = 0;
    build_end_loop(&builder->program);
}

void heddle_build_if(HeddleBuilder *builder, HeddleExpr condition) {
    BUILD_OR_RETURN(builder);
    ExprId holds = condition_of_handle(builder, condition);
    if (expr_at(&builder->graph->exprs, holds)->varies & VARIES_BY_OPERAND)
        misuse(builder, "the condition depends on a value's elements; use heddle_build_select");
    build_if(&builder->program, holds);
}

void heddle_build_else(HeddleBuilder *builder) {
    BUILD_OR_RETURN(builder);
    check_open(builder, OP_CONDITIONAL, "if");
    if (builder->program.open[builder->program.depth].kind == EDGE_ELSE)
        misuse(builder, "the if has its else already");
    build_else(&builder->program);
}

void heddle_build_end_if(HeddleBuilder *builder) {
    BUILD_OR_RETURN(builder);
    check_open(builder, OP_CONDITIONAL, "if");
    build_end_if(&builder->program);
}
