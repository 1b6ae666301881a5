#include "cli/tuning_file.h"

#include "selection/config_name.h"
#include "selection/logic.h"
#include "support/file.h"
#include "support/integers.h"
#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const TuningFile *file;
    const Workload *workload;
    const Winner *winner;
    bool exists;
    Arena arena;
    LogicFile old_logic;
    Text text;
} Writer;

static void check_timing(Writer *writer, const char *timing) {
    const TuningFile *file = writer->file;
    if (!timing)
        arena_fail(&writer->arena, HEDDLE_INVALID,
                   "%s exists and is not this kind of `heddle tune` output; name another with -o",
                   file->path);
    if (strcmp(timing, file->timing) != 0)
        arena_fail(&writer->arena, HEDDLE_INVALID,
                   "%s holds %.20s results, and these are %s; name another file with -o",
                   file->path, timing, file->timing);
}

static void add_name(Text *text, const HeddleConfig *config) {
    char name[HEDDLE_MAX_NAME];
    config_name(config, name);
    text_add(text, name);
}

/* ---- Logic: one YAML document for each GPU and type of problem ---- */

static bool is_winners_document(const Writer *writer, const Logic *logic) {
    ProblemType type = problem_type_of(&writer->winner->task->problem.gemm);
    return strcmp(logic->architecture, writer->file->gpu.architecture) == 0 &&
           logic->cu_count == writer->file->gpu.cu_count &&
           memcmp((const char *)&logic->type, (const char *)&type, sizeof type) == 0;
}

static void add_row(Text *solutions, Text *table, uint32_t *count, const Row *row,
                    const HeddleConfig *config) {
    text_add(solutions, "- {HeddleKernel: ");
    add_name(solutions, config);
    text_add(solutions, "}\n");
    text_printf(table, "- [[%lld, %lld, %lld, %lld], [%u, %.1f]]\n", (long long)row->key[SIZE_M],
                (long long)row->key[SIZE_N], (long long)row->key[SIZE_BATCH],
                (long long)row->key[SIZE_K], (*count)++, row->speed);
}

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
    for (const Row *row = logic->rows; row && row < logic->rows + logic->row_count; row++)
        if (!winner || memcmp(row->key, newest.key, sizeof newest.key) != 0)
            add_row(text, &table, &count, row, &logic->solutions[row->solution].config);
    if (winner)
        add_row(text, &table, &count, &newest, &winner->config);
    text_printf(text, "ExactLogic:  # [[M, N, batch, K], [solution, %s GFLOP/s]]\n%s",
                writer->file->timing, text_string(&table));
}

static void write_logic(Writer *writer) {
    const LogicFile *old = &writer->old_logic;
    if (writer->exists) {
        if (logic_read(writer->file->path, NULL, &writer->old_logic) != HEDDLE_OK)
            arena_fail(&writer->arena, HEDDLE_INVALID, "cannot add to the existing %s",
                       heddle_error_message());
        for (uint32_t i = 0; i < MAX(old->count, 1); i++)
            check_timing(writer, old->count ? old->parts[i].timing : NULL);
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
                                .type = problem_type_of(&unwritten->task->problem.gemm)},
                       unwritten);
}

/* ---- Overrides: each row in its own form, under a header ---- */

static void add_csv_field(Text *text, const char *field) {
    bool quoted = strpbrk(field, ",\"") != NULL;
    text_add(text, quoted ? "\"" : "");
    for (; *field; field++)
        text_append(text, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    text_add(text, quoted ? "\"," : ",");
}

/* They describe the kernel that the row named before, or the GPU it was tuned on. */
static bool is_outdated_column(const char *name) {
    static const char *const names[] = {"solution_index",   "solution_name",  "kernel_name", "us",
                                        "hipblaslt-Gflops", "hipblaslt-GB/s", "gcnArchName", "CUs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

/* As it was, unless there is a winner. The header is left out when it repeats `*last_header`. */
static void write_row(Writer *writer, const OverrideRow *row, const Winner *winner,
                      const char **last_header) {
    Text header = {.arena = &writer->arena}, values = {.arena = &writer->arena};
    for (uint32_t i = 0; i < row->names.count; i++)
        if (!winner || !is_outdated_column(row->names.at[i])) {
            add_csv_field(&header, row->names.at[i]);
            add_csv_field(&values, row->values.at[i]);
        }
    if (winner && row->scope == SCOPE_HIPBLASLT) {
        add_csv_field(&header, "gcnArchName");
        add_csv_field(&values, writer->file->gpu.architecture);
    }
    if (winner) {
        add_csv_field(&header, "kernel_name");
        add_name(&values, &winner->config);
    }
    if (header.chars.count && strcmp(text_string(&header), *last_header) != 0) {
        text_printf(&writer->text, "%.*s\n", (int)header.chars.count - 1, text_string(&header));
        *last_header = text_string(&header);
    }
    text_printf(&writer->text, "%s\n", winner ? text_string(&values) : row->text);
}

static bool is_same_file(const char *left, const char *right) {
    struct stat facts[2];
    return stat(left, &facts[0]) == 0 && stat(right, &facts[1]) == 0 &&
           facts[0].st_dev == facts[1].st_dev && facts[0].st_ino == facts[1].st_ino;
}

static bool has_key_of(const OverrideRow *row, const OverrideRow *tuned) {
    return tuned && !row->refusal &&
           memcmp((const char *)&row->gemm, (const char *)&tuned->gemm, sizeof row->gemm) == 0;
}

static void write_overrides(Writer *writer) {
    const Workload *workload = writer->workload;
    const char *path = writer->file->path;
    OverrideFile old = {0};
    if (writer->exists)
        old = override_file_read(&writer->arena, lines_read(&writer->arena, path));
    if (writer->exists && (old.timing || !is_same_file(path, workload->log)))
        check_timing(writer, old.timing);
    if (!writer->winner)
        return;
    /* Rows of one problem and one scope have one key. */
    const OverrideRow *tuned[SCOPE_COUNT] = {0};
    for (uint32_t i = 0; i < workload->overrides.rows.count; i++)
        if (workload->task_of_row[i] == writer->winner->task)
            tuned[workload->overrides.rows.at[i].scope] = &workload->overrides.rows.at[i];
    text_printf(&writer->text, "Heddle Version: %d\nHeddle Timing: %s\n", TUNING_FILE_VERSION,
                writer->file->timing);
    const char *last_header = "";
    bool written[SCOPE_COUNT] = {0};
    /* Of the rows that share a key only the last would count, so they all take the winner. */
    VEC_EACH (row, old.rows) {
        bool wins = has_key_of(row, tuned[row->scope]);
        write_row(writer, row, wins ? writer->winner : NULL, &last_header);
        written[row->scope] |= wins;
    }
    for (OverrideScope scope = 0; scope < SCOPE_COUNT; scope++)
        if (tuned[scope] && !written[scope])
            write_row(writer, tuned[scope], writer->winner, &last_header);
}

static void write_file(void *context) {
    Writer *writer = context;
    struct stat facts;
    writer->exists = stat(writer->file->path, &facts) == 0 && facts.st_size > 0;
    writer->text.arena = &writer->arena;
    if (writer->workload->is_override_file)
        write_overrides(writer);
    else
        write_logic(writer);
}

/* Runs that share a file take turns through a lock on its folder, as the file itself is replaced.
 */
static HeddleStatus lock_folder(Arena *arena, const char *path, int *folder) {
    const char *name = dirname(arena_string(arena, path));
    *folder = access(name, W_OK) == 0 ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*folder < 0)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    (void)flock(*folder, LOCK_EX); /* some network file systems have no locks */
    return HEDDLE_OK;
}

HeddleStatus tuning_file_add(const TuningFile *file, const Workload *workload,
                             const Winner *winner) {
    int folder;
    TRY(lock_folder(workload->arena, file->path, &folder));
    Writer writer = {.file = file, .workload = workload, .winner = winner};
    HeddleStatus status = arena_run(&writer.arena, write_file, &writer);
    if (status == HEDDLE_OK && winner)
        status = file_replace(file->path, writer.text.chars.at, writer.text.chars.count);
    arena_free(&writer.old_logic.arena);
    arena_free(&writer.arena);
    close(folder);
    return status;
}
