/* A file fixes its own loop. The linker puts other schedulers in place of the compiler's, as a
 * later release might have, and files of both versions must give the loop that they gave before. */
#include "codegen/amdgpu/program.h"
#include "runtime/context.h"
#include "runtime/schedules/file.h"
#include "support/integers.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/runtime/requests.h"
#include "tests/schedules/draft.h"
#include "transforms/modulo_schedule.h"

#include <glob.h>

TestSuite(structure, .init = make_temporary_folder, .fini = remove_temporary_folder);

typedef struct {
    int lds_latency_cycles, memory_latency_cycles, l1_bytes_per_cycle;
    bool reorders_mfmas, keeps_program_order;
} Heuristics;

/* NULL: the compiler's own. */
static const Heuristics *heuristics;

void __real_time_step(Graph *graph, StepTimes *step);
void __wrap_time_step(Graph *graph, StepTimes *step);
void __real_list_schedule(Program *program);
void __wrap_list_schedule(Program *program);

/* One accumulator after another, the last first. */
static void reorder_mfmas(const Graph *graph, TimedList compute) {
    for (Timed *next = compute.at + 1; next < compute.at + compute.count; next++)
        for (Timed *at = next; at > compute.at && kind_of(graph, at[0].node) == OP_MULTIPLY &&
                               kind_of(graph, at[-1].node) == OP_MULTIPLY &&
                               operation_at(graph, at[0].node)->result.first >
                                   operation_at(graph, at[-1].node)->result.first;
             at--) {
            NodeId node = at[0].node;
            at[0].node = at[-1].node;
            at[-1].node = node;
        }
}

void __wrap_time_step(Graph *graph, StepTimes *step) {
    const Target *real = graph->target;
    Target target = *real;
    if (heuristics) {
        target.lds_latency_cycles = heuristics->lds_latency_cycles;
        target.memory_latency_cycles = heuristics->memory_latency_cycles;
        target.l1_bytes_per_cycle = heuristics->l1_bytes_per_cycle;
        if (heuristics->reorders_mfmas)
            reorder_mfmas(graph, step->compute);
    }
    graph->target = &target;
    __real_time_step(graph, step);
    graph->target = real;
}

/* Short of registers, it looks at no instruction but the next. */
void __wrap_list_schedule(Program *program) {
    Pressure pressure = program->scalar_pressure;
    if (heuristics && heuristics->keeps_program_order)
        program->scalar_pressure = PRESSURE_HIGHEST;
    __real_list_schedule(program);
    program->scalar_pressure = pressure;
}

/* The file's example, made small. */
static Request request_for(const char *path) {
    ScheduleReview *review;
    assert_ok(schedule_review((ScheduleText){.name = path}, &review));
    const HeddleGemm *example = &review->kernel.problem.gemm;
    const HeddleConfig *config = &review->kernel.plan.config;
    Request request = *request_of("-m %d -n %d -k %d --workspace 0", config->tile_m, config->tile_n,
                                  6 * config->tile_k);
    request.config = *config;
    HeddleGemm *gemm = &request.gemm;
    gemm->type_a = example->type_a, gemm->type_b = example->type_b, gemm->type_d = example->type_d;
    gemm->compute_type = example->compute_type;
    gemm->trans_a = example->trans_a, gemm->trans_b = example->trans_b;
    gemm->scale_a = example->scale_a, gemm->scale_b = example->scale_b;
    gemm->lda = example->lda, gemm->ldb = example->ldb, gemm->alignment = example->alignment;
    schedule_review_free(review);
    return request;
}

static bool starts_with(const char *line, const char *word) {
    return strncmp(line, word, strlen(word)) == 0;
}

/* The first loop's accesses, with their offsets, and its MFMAs, waits and barriers. How many global
 * reads come before it shows the sum of their prefetch distances. Free it. */
static char *outline_of(const Request *request, const char *path) {
    char *assembly = assembly_of(request, path), *outline, *loop = strstr(assembly, "v_mfma");
    size_t size;
    FILE *file = open_memstream(&outline, &size);
    while (!starts_with(loop, "\n.L"))
        loop--;
    int early_reads = 0;
    for (char *line, *rest = assembly; (line = strsep(&rest, "\n"));) {
        bool reads = starts_with(line, "buffer_load");
        const char *offset = strstr(line, "offset:");
        if (line < loop)
            early_reads += reads;
        else if (starts_with(line, "s_cbranch"))
            break;
        else if (starts_with(line, "s_waitcnt") || starts_with(line, "s_barrier"))
            (void)fprintf(file, "%s\n", line);
        else if (reads || starts_with(line, "ds_") || starts_with(line, "v_mfma"))
            (void)fprintf(file, "%.*s %s\n", (int)strcspn(line, " "), line, offset ? offset : "");
    }
    (void)fprintf(file, "after %d global reads\n", early_reads);
    cr_assert_eq(fclose(file), 0);
    free(assembly);
    return outline;
}

static void expect_same_loop(const Request *request, const char *path, const Heuristics *one,
                             const Heuristics *other) {
    heuristics = one;
    char *before = outline_of(request, path);
    heuristics = other;
    char *after = outline_of(request, path);
    cr_expect_str_eq(after, before, "%s:\n%s\nwas\n%s", path, after, before);
    cr_expect_eq(run_scheduled(request, path), HEDDLE_OK, "%s: %s", path, heddle_error_message());
    free(before), free(after);
}

/* Free it. */
static char *dump_with(const Heuristics *chosen, const Request *request, const char *path) {
    HeddleGemm gemm;
    char *text;
    heuristics = chosen;
    assert_ok(request_gemm(request, &gemm));
    assert_ok(heddle_schedule_dump(draft_context(), &gemm, &request->config, &text));
    write_file(path, text);
    *strstr(text, "numCodePaths") = '\0';
    return text;
}

static void try_files_under(Heuristics others) {
    glob_t released;
    size_t restructured = 0;
    cr_assert_eq(glob("tests/released/schedules/*.yaml", 0, NULL, &released), 0);
    for (size_t i = 0; i < released.gl_pathc; i++) {
        heuristics = NULL;
        const char *path = in_temporary_folder("dump.yaml");
        Request request = request_for(released.gl_pathv[i]);
        expect_same_loop(&request, released.gl_pathv[i], NULL, &others);
        char *today = dump_with(NULL, &request, path);
        expect_same_loop(&request, path, NULL, &others);
        char *then = dump_with(&others, &request, path);
        expect_same_loop(&request, path, &others, NULL);
        restructured += strcmp(today, then) != 0;
        free(today), free(then);
    }
    cr_expect_gt(restructured, released.gl_pathc / 2, "these heuristics choose much as today's");
    globfree(&released);
}

Test(structure, with_short_latencies) {
    try_files_under((Heuristics){8, 100, 512});
}

Test(structure, with_long_latencies_and_no_list_scheduling) {
    try_files_under((Heuristics){400, 5000, 8, .keeps_program_order = true});
}

Test(structure, with_another_order_of_mfmas) {
    try_files_under((Heuristics){64, 1200, 64, .reorders_mfmas = true});
}
