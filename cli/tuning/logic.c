/* Logic: one YAML document for each GPU and type of problem, and one solution for each row. */
#include "cli/tuning/writer.h"
#include "selection/config_name.h"
#include "support/integers.h"

#include <string.h>

static ProblemType winners_type(const Winner *winner) {
    HeddleGemm gemm = gemm_of_tuned_type(&winner->task->problem.gemm);
    return problem_type_of(&gemm);
}

static bool is_winners_document(const Writer *writer, const Logic *logic) {
    ProblemType type = winners_type(writer->winner);
    return strcmp(logic->architecture, writer->file->gpu.architecture) == 0 &&
           logic->cu_count == writer->file->gpu.cu_count &&
           memcmp((const char *)&logic->type, (const char *)&type, sizeof type) == 0;
}

static void add_row(Writer *writer, Text *table, uint32_t *count, const Row *row,
                    const Solution *solution) {
    char name[HEDDLE_MAX_NAME];
    config_name(&solution->config, name);
    text_printf(&writer->text, "- {HeddleKernel: %s", name);
    if (solution->tuned_for)
        text_printf(&writer->text, ", WorkspaceBytes: %llu, TunedFor: %s",
                    (unsigned long long)solution->workspace_bytes,
                    writer_details(writer, solution->tuned_for));
    text_add(&writer->text, "}\n");
    text_printf(table, "- [[%lld, %lld, %lld, %lld], [%u, %.1f]]\n", (long long)row->key[SIZE_M],
                (long long)row->key[SIZE_N], (long long)row->key[SIZE_BATCH],
                (long long)row->key[SIZE_K], (*count)++, row->speed);
}

/* A row of version 1 does not say which problem of its size it was for, so none replaces it. */
static void write_document(Writer *writer, const Logic *logic, const Winner *winner) {
    Text *text = &writer->text;
    text_printf(text,
                "---\nHeddleVersion: %d\nHeddleTiming: %s\nArchitectureName: %s\nCUCount: %d\n"
                "ProblemType: %s\nLibraryType: Equality\nIndexOrder: [2, 3, 0, 1]\nSolutions:\n",
                TUNING_FILE_VERSION, writer->file->timing, logic->architecture, logic->cu_count,
                problem_type_text(&writer->arena, &logic->type));
    Text table = {.arena = &writer->arena};
    uint32_t count = 0;
    Row newest = {0};
    if (winner) {
        const HeddleGemm *gemm = &winner->task->problem.gemm;
        newest = (Row){.key = {gemm->m, gemm->n, gemm->batch, gemm->k}, .speed = winner->gflops};
    }
    for (const Row *row = logic->rows; row && row < logic->rows + logic->row_count; row++) {
        const Solution *solution = &logic->solutions[row->solution];
        if (!winner || memcmp(row->key, newest.key, sizeof newest.key) != 0 ||
            !is_winners_details(writer, solution->tuned_for))
            add_row(writer, &table, &count, row, solution);
    }
    if (winner)
        add_row(writer, &table, &count, &newest,
                &(Solution){.config = winner->config,
                            .tuned_for = &writer->details,
                            .workspace_bytes = winner->workspace_bytes});
    text_printf(text, "ExactLogic:  # [[M, N, batch, K], [solution, %s GFLOP/s]]\n%s",
                writer->file->timing, text_string(&table));
}

void write_logic(Writer *writer) {
    const LogicFile *old = &writer->old_logic;
    if (writer->exists) {
        if (logic_read(writer->file->path, NULL, &writer->old_logic) != HEDDLE_OK)
            arena_fail(&writer->arena, HEDDLE_INVALID, "cannot add to the existing %s",
                       heddle_error_message());
        for (uint32_t i = 0; i < MAX(old->count, 1); i++)
            writer_check_timing(writer, old->count ? old->parts[i].timing : NULL);
    }
    const Winner *unwritten = writer->winner;
    if (!unwritten)
        return;
    text_add(&writer->text, "# `heddle tune` rewrites this file, and keeps only its rows.\n");
    for (uint32_t i = 0; i < old->count; i++) {
        bool joins = unwritten && is_winners_document(writer, &old->parts[i]);
        write_document(writer, &old->parts[i], joins ? unwritten : NULL);
        unwritten = joins ? NULL : unwritten;
    }
    if (unwritten)
        write_document(writer,
                       &(Logic){.architecture = writer->file->gpu.architecture,
                                .cu_count = writer->file->gpu.cu_count,
                                .type = winners_type(unwritten)},
                       unwritten);
}
