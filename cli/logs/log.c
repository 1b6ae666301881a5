/* Commands, entries and operators are known by their own line, and are read first. What remains may
 * be tables, which are believed less readily in a log that has any of those. */
#include "cli/logs/log.h"

#include "cli/command.h"
#include "cli/logs/forms.h"
#include "cli/logs/override_rows.h"
#include "support/parse.h"

#include <string.h>

typedef struct {
    LogReader *reader;
    bool is_mixed; /* the log has more than tables */
    Fields aiter_header;
    bool has_aiter_rows;
    OverrideFile overrides;
} Tables;

static bool is_preamble(const char *text) {
    return strncasecmp(text + (*text == '"'), "Heddle ", strlen("Heddle ")) == 0 &&
           (strcasestr(text, " Version:") || strcasestr(text, " Timing:"));
}

/* As the rows of both libraries begin, with any separator. */
static bool starts_with_transposes(const char *text) {
    for (int i = 0; i < 2; i++) {
        text += strspn(text, "\" ");
        if (!*text || !strchr("NTCntc", *text))
            return false;
        text += 1 + strspn(text + 1, "\" ");
        if (!*text || !strchr(",;\t|", *text))
            return false;
        text++;
    }
    return true;
}

static bool has_a_size(Fields fields) {
    int64_t number;
    for (uint32_t i = 0; i < fields.count; i++)
        if (parse_integer(fields.at[i], &number))
            return true;
    return false;
}

/* A damaged row counts, but not a sentence with commas. */
static bool is_row_of(Fields header, Fields fields) {
    return header.count && 2 * fields.count > header.count && has_a_size(fields);
}

static void read_table_line(Tables *tables, LogLine line) {
    Workload *workload = tables->reader->workload;
    const char *text = log_skip_prefix(line.text);
    Fields fields = fields_split(workload->arena, text);
    bool is_override_header = fields_position(fields, "transA") >= 0;
    if (is_aiter_header(fields, !tables->is_mixed)) {
        tables->aiter_header = fields;
    } else if (is_override_header || is_preamble(text) || starts_with_transposes(text) ||
               (!tables->aiter_header.count && is_row_of(tables->overrides.header, fields))) {
        tables->aiter_header = (Fields){0};
        override_file_add_line(workload->arena, &tables->overrides, workload->log, line.number,
                               text);
    } else if (is_row_of(tables->aiter_header, fields)) {
        tables->has_aiter_rows = true;
        read_aiter_row(tables->reader, tables->aiter_header, fields, line.number);
    } else if (is_aiter_header(fields, true) ||
               ((tables->aiter_header.count || tables->overrides.header.count) &&
                has_a_size(fields))) {
        log_doubt(tables->reader, line.number);
    }
}

/* Among commands, rows are mostly what those printed, and so are no further calls. */
static void add_override_rows(const Tables *tables) {
    VEC_EACH (row, tables->overrides.rows) {
        Call call = call_start(tables->reader, row->line);
        call.count = !tables->is_mixed;
        HeddleStatus status = override_row_request(row, &call.request);
        if (tables->is_mixed && row->refusal) {
            log_doubt(tables->reader, row->line);
            continue;
        }
        Task *task = call_finish(tables->reader, &call, status);
        if (task && task->line == row->line) {
            task->row = row;
            task->calls = 1;
        }
    }
}

/* Of a line that was not read as an entry, such as one after a prefix that is not known. */
static bool names_a_routine(const char *text) {
    return strcasestr(text, "function: matmul") || strcasestr(text, "rocblas_function:");
}

static void report_skipped(const LogReader *reader) {
    const char *log = reader->workload->log;
    if (reader->other_routines)
        note("%s: skipped %u calls of routines other than GEMM", log, reader->other_routines);
    if (reader->doubtful)
        note("%s:%u: skipped what looks like a GEMM, but is in no form that is read (%u in all)",
             log, reader->first_doubtful_line, reader->doubtful);
}

void log_read(Workload *workload) {
    LogReader reader = {.workload = workload,
                        .defaults = workload->defaults,
                        .lines = lines_read(workload->arena, workload->log)};
    Vec(LogLine) rest = {0};
    log_take_line(&reader);
    for (LogLine line; (line = log_take_line(&reader)).text;) {
        if (read_bench_commands(&reader, line) || read_tunable_op(&reader, line) ||
            read_profile_entries(&reader, line))
            continue;
        if (looks_like_a_gemm(line.text) || names_a_routine(line.text))
            log_doubt(&reader, line.number);
        else if ((strpbrk(line.text, ",;\t|") || is_preamble(line.text)) &&
                 strlen(line.text) <= MAX_LINE_BYTES)
            vec_push(workload->arena, rest, line);
    }
    Tables tables = {.reader = &reader, .is_mixed = workload->tasks.count || workload->failures};
    VEC_EACH (line, rest)
        read_table_line(&tables, *line);
    add_override_rows(&tables);
    workload->is_override_file =
        tables.overrides.rows.count && !tables.is_mixed && !tables.has_aiter_rows;
    report_skipped(&reader);
    if (workload->tasks.count == 0)
        arena_fail(workload->arena, HEDDLE_INVALID,
                   "%s: no usable GEMM found; expected hipblaslt-bench or rocblas-bench commands, "
                   "profile entries, TunableOp's lines, or the rows of an override file or of "
                   "AITER's tables",
                   workload->log);
}
