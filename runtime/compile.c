#include "runtime/compile.h"

#include "codegen/amdgpu/generate.h"
#include "codegen/amdgpu/object/assemble.h"
#include "codegen/ptx/ptx.h"
#include "gemm/program.h"
#include "graph/dump.h"
#include "graph/text/kernel_text.h"
#include "runtime/schedules/set.h"
#include "schedules/amdgpu/custom.h"
#include "support/clock.h"
#include "support/float_environment.h"
#include "support/integers.h"
#include "transforms/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Graph *graph;
    const GemmClass *kernel; /* to build first; NULL when the graph is built */
    const CompileOptions *options;
    Compiled *out;
    double started_ms;
    const char *verifying;
    Text text;
} Compilation;

static const char BUILD[] = "build";

/* What turns a lowered graph into a code object. */
typedef struct {
    void (*generate)(Graph *graph, Text *text);
    /* NULL where the text is the object too, and the driver assembles it. */
    HeddleStatus (*assemble)(const char *arch, const char *text, size_t text_size, void **object,
                             size_t *size);
    /* NULL where the object itself tells the driver. */
    uint32_t (*dynamic_lds_bytes)(const void *text, size_t size);
    bool has_custom_schedules;
} BackEnd;

static const BackEnd back_ends[TARGET_COUNT] = {
    [TARGET_GFX950] = {amdgpu_generate, amdgpu_assemble, .has_custom_schedules = true},
    [TARGET_SM90A] = {ptx_generate, .dynamic_lds_bytes = ptx_lds_bytes},
};

uint32_t object_dynamic_lds_bytes(const Target *target, const void *object, size_t size) {
    const BackEnd *back_end = &back_ends[target->id];
    return back_end->dynamic_lds_bytes ? back_end->dynamic_lds_bytes(object, size) : 0;
}

static void record(Compilation *compilation, const char *name) {
    const ControlGraph *control = &compilation->graph->control;
    __auto_type entry = &compilation->out->passes[compilation->out->pass_count++];
    double now = thread_cpu_ms();
    entry->name = name;
    entry->ms = now - compilation->started_ms;
    compilation->started_ms = now;
    EACH_NODE (node, control)
        entry->nodes++;
    EACH_EDGE (edge, control)
        entry->edges++;
}

static bool is_called(const Pass *pass, const char *name) {
    bool is = strcmp(pass->name, name) == 0;
    for (size_t i = 0; i < COUNT_OF(pass->also_called) && pass->also_called[i]; i++)
        is |= strcmp(pass->also_called[i], name) == 0;
    return is;
}

static void check_pass_name(Graph *graph, const char *name, bool to_disable) {
    Text known = {.arena = &graph->arena};
    text_add(&known, to_disable ? "" : BUILD);
    for (const Pass *pass = pipeline_passes; pass->name; pass++) {
        if (to_disable && !pass->optional)
            continue;
        if (is_called(pass, name))
            return;
        text_printf(&known, "%s%s", known.chars.count ? ", " : "", pass->name);
    }
    if (to_disable || strcmp(name, BUILD) != 0)
        graph_fail(graph, HEDDLE_INVALID, "'%.100s' is none of the passes%s: %s", name,
                   to_disable ? " that can be disabled" : "", text_string(&known));
}

static bool is_disabled(const CompileOptions *options, const char *name) {
    for (const char *const *disabled = options->disabled; disabled && *disabled; disabled++)
        if (strcmp(*disabled, name) == 0)
            return true;
    return false;
}

/* Returns whether to go on. */
static bool finish_pass(Compilation *compilation, const Pass *pass) {
    const CompileOptions *options = compilation->options;
    record(compilation, pass->name);
    if (options->verify) {
        compilation->verifying = pass->name;
        graph_verify(compilation->graph, pass->result, HEDDLE_INTERNAL);
        compilation->verifying = NULL;
    }
    return options->emit < EMIT_DOT || !options->after || !is_called(pass, options->after);
}

static void lower(Compilation *compilation) {
    Graph *graph = compilation->graph;
    const CompileOptions *options = compilation->options;
    if (options->after)
        check_pass_name(graph, options->after, false);
    for (const char *const *name = options->disabled; name && *name; name++)
        check_pass_name(graph, *name, true);
    bool going = finish_pass(compilation, &(Pass){BUILD, .result = FORM_BUILT});
    for (const Pass *pass = pipeline_passes; going && pass->name; pass++) {
        if (!is_disabled(options, pass->name))
            pass->run(graph);
        graph->last_pass = pass->name;
        going = finish_pass(compilation, pass);
    }
}

static void write_with_schedule(Compilation *compilation) {
    Graph *graph = compilation->graph;
    const CompileOptions *options = compilation->options;
    if (!back_ends[graph->target->id].has_custom_schedules)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%s has no custom schedules", graph->target->name);
    if (options->emit == EMIT_SCHEDULE) {
        custom_schedule_dump(graph, &compilation->text);
        return;
    }
    const ScheduleText *file = options->schedule;
    Yaml yaml = yaml_from_text(&graph->arena, file->name, file->text, file->size);
    HeddleScheduleReport unheard = {0};
    HeddleScheduleReport *report = options->report ? options->report : &unheard;
    while (!custom_schedule_generate(graph, &yaml, report, &compilation->text)) {
        Graph old = *graph;
        graph_init(graph);
        graph->arena = old.arena;
        graph->prefetch_distances = old.prefetch_distances;
        compilation->out->pass_count = 0;
        gemm_build(graph, compilation->kernel);
        lower(compilation);
    }
    record(compilation, "codegen");
}

static void write_text(void *context) {
    Compilation *compilation = context;
    Graph *graph = compilation->graph;
    if (compilation->kernel)
        compilation->out->arguments = gemm_build(graph, compilation->kernel);
    lower(compilation);
    if (compilation->options->emit == EMIT_DOT) {
        graph_write_dot(&compilation->text, graph);
    } else if (compilation->options->emit == EMIT_GRAPH) {
        graph_write_text(&compilation->text, graph);
    } else if (compilation->options->emit == EMIT_SCHEDULE || compilation->options->schedule) {
        write_with_schedule(compilation);
    } else {
        back_ends[graph->target->id].generate(graph, &compilation->text);
        record(compilation, "codegen");
    }
}

HeddleStatus compile_in_graph(Graph *graph, const GemmClass *kernel, const CompileOptions *options,
                              Compiled *out) {
    Compilation compilation = {graph, kernel,          options,
                               out,   thread_cpu_ms(), .text.arena = &graph->arena};
    *out = (Compiled){0};
    /* Constants are rounded as they are printed. */
    fenv_t callers = float_environment_enter();
    HeddleStatus status = arena_run(&graph->arena, write_text, &compilation);
    float_environment_leave(&callers);
    if (status != HEDDLE_OK && compilation.verifying)
        return fail(status, "after pass %s: %s", compilation.verifying, heddle_error_message());
    TRY(status);
    (void)snprintf(out->name, sizeof out->name, "%s", graph->name);
    out->block_threads = (uint32_t)graph_block_threads(graph);
    const char *text = text_string(&compilation.text);
    out->size = compilation.text.chars.count;
    out->dynamic_lds_bytes = object_dynamic_lds_bytes(graph->target, text, out->size);
    out->bytes = malloc(out->size + 1);
    if (!out->bytes)
        return fail(HEDDLE_NO_MEMORY, "out of memory for %zu bytes of text", out->size);
    memcpy(out->bytes, text, out->size + 1);
    return HEDDLE_OK;
}

/* Replaces the text by an object, if one is wanted. The graph may be gone by now. */
static HeddleStatus assemble(const Target *target, const CompileOptions *options, Compiled *out) {
    if (options->emit != EMIT_OBJECT || !back_ends[target->id].assemble)
        return HEDDLE_OK;
    double started_ms = thread_cpu_ms();
    char *text = out->bytes;
    out->bytes = NULL;
    HeddleStatus status =
        back_ends[target->id].assemble(target->name, text, out->size, &out->bytes, &out->size);
    free(text);
    __auto_type entry = &out->passes[out->pass_count++];
    *entry = entry[-1];
    entry->name = "assemble";
    entry->ms = thread_cpu_ms() - started_ms;
    return status;
}

HeddleStatus compile_graph(Graph *graph, const CompileOptions *options, Compiled *out) {
    TRY(compile_in_graph(graph, NULL, options, out));
    return assemble(graph->target, options, out);
}

HeddleStatus compile_gemm(const GemmClass *kernel, const CompileOptions *options, Compiled *out) {
    CompileOptions how = *options;
    TRY(schedules_find(options->schedules, kernel, &how.schedule));
    Graph graph;
    graph_init(&graph);
    HeddleStatus status = compile_in_graph(&graph, kernel, &how, out);
    /* First, so that the assembler reuses its memory. */
    arena_free(&graph.arena);
    return status == HEDDLE_OK ? assemble(graph.target, options, out) : status;
}
