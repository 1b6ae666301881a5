/* A builder's life, and its loops. */
#include "runtime/builder/builder.h"

#include "graph/verify.h"
#include "runtime/compile.h"
#include "support/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 1024 };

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
    if (*target != &target_gfx950)
        return fail(HEDDLE_UNSUPPORTED, "only GEMMs compile for %s; the builder targets %s",
                    (*target)->name, target_gfx950.name);
    int32_t *waves = options->waves;
    if (!waves[0] && !waves[1])
        waves[0] = waves[1] = 2;
    for (int axis = 0; axis < 2; axis++)
        waves[axis] = waves[axis] ? waves[axis] : 1;
    options->mfma = options->mfma ? options->mfma : 16;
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
    graph_start_kernel(graph, target, options->name, options->waves[0], options->waves[1]);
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
    if (builder->program.depth)
        misuse(builder, "%d of the kernel's loops lack their heddle_build_end_loop",
               builder->program.depth);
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
    return number_handle(builder, build_loop(&builder->program, name,
                                             index_of_handle(builder, count, "the count", 1)));
}

void heddle_build_end_loop(HeddleBuilder *builder) {
    BUILD_OR_RETURN(builder);
    if (!builder->program.depth)
        misuse(builder, "no loop is open");
    build_end_loop(&builder->program);
}
