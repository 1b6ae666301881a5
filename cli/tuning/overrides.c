/* Override files: each row in the form that it came in, or else hipBLASLt's, under a header. */
#include "cli/logs/override_rows.h"
#include "cli/session.h"
#include "cli/tuning/writer.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/types.h"

#include <string.h>
#include <sys/stat.h>

static void add_csv_field(Text *text, const char *field) {
    bool quoted = strpbrk(field, ",\"#") != NULL;
    text_add(text, text->chars.capacity ? "," : "");
    text_add(text, quoted ? "\"" : "");
    for (; *field; field++)
        text_append(text, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    text_add(text, quoted ? "\"" : "");
}

/* They describe the kernel that the row named before, or how and where it was tuned. */
static bool is_outdated_column(const char *name) {
    static const char *const names[] = {"solution_index",   "solution_name",  "kernel_name", "us",
                                        "hipblaslt-Gflops", "hipblaslt-GB/s", "gcnArchName", "CUs",
                                        "workspace_bytes",  "tuned_for"};
    return fields_position((Fields){names, COUNT_OF(names)}, name) >= 0;
}

typedef struct {
    Text names, values;
} Columns;

static void add_column(Columns *columns, const char *name, const char *value) {
    add_csv_field(&columns->names, name);
    add_csv_field(&columns->values, value);
}

static void add_winners_columns(Writer *writer, OverrideScope scope, Columns *columns) {
    char name[HEDDLE_MAX_NAME];
    config_name(&writer->winner->config, name);
    if (scope == SCOPE_HIPBLASLT)
        add_column(columns, "gcnArchName", writer->file->gpu.architecture);
    add_column(columns, "tuned_for", writer_details(writer, &writer->details));
    add_column(
        columns, "workspace_bytes",
        arena_printf(&writer->arena, "%llu", (unsigned long long)writer->winner->workspace_bytes));
    add_column(columns, "kernel_name", name);
}

/* The header is left out when it repeats `*last_header`. */
static void write_row(Writer *writer, const OverrideRow *row, bool as_winner,
                      const char **last_header) {
    Columns columns = {{&writer->arena}, {&writer->arena}};
    for (uint32_t i = 0; i < row->names.count; i++)
        if (!as_winner || !is_outdated_column(row->names.at[i]))
            add_column(&columns, row->names.at[i], row->values.at[i]);
    if (as_winner)
        add_winners_columns(writer, row->scope, &columns);
    const char *header = text_string(&columns.names);
    if (*header && strcmp(header, *last_header) != 0) {
        text_printf(&writer->text, "%s\n", header);
        *last_header = header;
    }
    text_printf(&writer->text, "%s\n", as_winner ? text_string(&columns.values) : row->text);
}

/* The key of hipBLASLt's form. The details say the rest. */
static OverrideRow row_of_problem(Arena *arena, const HeddleGemm *gemm) {
    const char *values = arena_printf(
        arena, "%c,%c,%lld,%lld,%lld,%lld,%s_r,%s_r,%s_r,%s_r,%s_r", gemm->trans_a ? 'T' : 'N',
        gemm->trans_b ? 'T' : 'N', (long long)gemm->batch, (long long)gemm->m, (long long)gemm->n,
        (long long)gemm->k, type_name(gemm->type_a), type_name(gemm->type_b),
        type_name(gemm->type_c), type_name(gemm->type_d), type_name(gemm->compute_type));
    return (OverrideRow){
        .names = fields_split(
            arena, "transA,transB,batch_count,m,n,k,a_type,b_type,c_type,d_type,compute_type"),
        .values = fields_split(arena, values),
        .scope = SCOPE_HIPBLASLT};
}

static bool is_for_this_gpu(const Writer *writer, const OverrideRow *row) {
    const char *architecture = override_row_find(row, "gcnArchName");
    return !architecture || strcasecmp(architecture, writer->file->gpu.architecture) == 0;
}

static bool is_winners_row(const Writer *writer, const OverrideRow *row) {
    const Problem *won = &writer->winner->task->problem;
    const HeddleGemm *ours = &won->gemm, *its = &row->gemm;
    if (row->refusal || its->m != ours->m || its->n != ours->n || its->k != ours->k ||
        (row->kernel_name && is_config_name(row->kernel_name) && !is_for_this_gpu(writer, row)))
        return false;
    if (row->tuned_for)
        return its->batch == ours->batch && its->trans_a == ours->trans_a &&
               its->trans_b == ours->trans_b && its->type_a == ours->type_a &&
               (its->type_b ? its->type_b : its->type_a) == ours->type_b &&
               its->type_d == ours->type_c && is_winners_details(writer, row->tuned_for);
    /* The command line's options belong to the rows only of a file that it names as its log. */
    Request request =
        writer->workload->is_override_file ? *writer->workload->defaults : request_defaults();
    Problem problem;
    return override_row_request(row, &request) == HEDDLE_OK &&
           request_problem(&request, &problem) == HEDDLE_OK &&
           memcmp((const char *)&problem, (const char *)won, sizeof problem) == 0;
}

static bool is_the_log(const Writer *writer) {
    struct stat facts[2];
    return writer->workload->is_override_file && stat(writer->file->path, &facts[0]) == 0 &&
           stat(writer->workload->log, &facts[1]) == 0 && facts[0].st_dev == facts[1].st_dev &&
           facts[0].st_ino == facts[1].st_ino;
}

/* The winner's rows go last, since a later row that states no details would hide them. */
void write_overrides(Writer *writer) {
    OverrideFile old = {0};
    if (writer->exists)
        old = override_file_read(&writer->arena, lines_read(&writer->arena, writer->file->path));
    if (writer->exists && (old.timing || !is_the_log(writer)))
        writer_check_timing(writer, old.timing);
    if (!writer->winner)
        return;
    text_printf(&writer->text, "Heddle Version: %d\nHeddle Timing: %s\n", TUNING_FILE_VERSION,
                writer->file->timing);
    const char *last_header = "";
    Vec(OverrideRow) won = {0};
    VEC_EACH (row, old.rows)
        if (is_winners_row(writer, row))
            vec_push(&writer->arena, won, *row);
        else
            write_row(writer, row, false, &last_header);
    const Task *task = writer->winner->task;
    if (!won.count)
        vec_push(&writer->arena, won,
                 task->row ? *task->row : row_of_problem(&writer->arena, &task->problem.gemm));
    VEC_EACH (row, won)
        write_row(writer, row, true, &last_header);
}
