#include "cli/workload.h"

#include "cli/command.h"
#include "cli/session.h"
#include "selection/problem_type.h"
#include "support/integers.h"
#include "support/text.h"

#include <search.h>
#include <string.h>

/* What the log's lines say besides a Request. */
typedef struct {
    Request request;
    int64_t calls;
    bool is_other_routine;
} Call;

typedef struct {
    Workload workload;
    const Request *defaults;
    void *distinct; /* a tsearch tree of the tasks */
    uint32_t other_routines;
} Reader;

static int compare_tasks(const void *left, const void *right) {
    return memcmp(left, right, offsetof(Task, line));
}

static HeddleStatus add_task(Reader *reader, const Call *call, uint32_t line, Task **added) {
    Arena *arena = reader->workload.arena;
    const Request *request = &call->request;
    Task task = {.config = request->config,
                 .line = line,
                 .iterations = MAX(request->iterations, 1),
                 .cold_iterations = request->cold_iterations,
                 .initialization = request->initialization,
                 .c_equal_d = request->c_equal_d};
    TRY(request_problem(request, &task.problem));
    Task **slot = (Task **)tfind(&task, &reader->distinct, compare_tasks);
    if (!slot) {
        Task *kept = arena_copy(arena, &task, 1, sizeof task);
        vec_push(arena, reader->workload.tasks, kept);
        slot = (Task **)tsearch(kept, &reader->distinct, compare_tasks);
    }
    if (!slot)
        arena_fail(arena, HEDDLE_NO_MEMORY, "out of memory reading the log");
    (*slot)->calls += call->calls;
    (*slot)->verify |= request->verify;
    *added = *slot;
    return HEDDLE_OK;
}

static HeddleStatus set_field(Call *call, const char *name, const char *text) {
    return options_set((OptionGroup[]){REQUEST_GROUPS(&call->request), {0}}, name, text);
}

/* rocBLAS logs all its routines in one file. */
static bool is_gemm_routine(const char *name) {
    return strncmp(name, "gemm", 4) == 0 && (name[4] == '_' || strcspn(name, " \t") == 4);
}

static HeddleStatus read_command(char *command, Call *call) {
    call->request.rocblas = command[0] == 'r';
    const char *routine = strstr(command, " -f ");
    if (routine && call->request.rocblas)
        call->is_other_routine = !is_gemm_routine(routine + 3 + strspn(routine + 3, " "));
    if (call->is_other_routine)
        return HEDDLE_OK;
    return options_parse_line((OptionGroup[]){REQUEST_GROUPS(&call->request), {0}}, command);
}

/* rocblas_sgemm_batched, or rocblas_gemm_ex with the types in other fields. */
static HeddleStatus set_rocblas_function(Call *call, const char *name) {
    static const char prefix[] = "rocblas_";
    name += strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    if (is_gemm_routine(name))
        return set_field(call, "function", name);
    call->is_other_routine = !*name || !is_gemm_routine(name + 1);
    if (call->is_other_routine)
        return HEDDLE_OK;
    TRY(set_field(call, "precision", (const char[]){name[0], '\0'}));
    return set_field(call, "function", name + 1);
}

static HeddleStatus set_profile_field(Call *call, const char *key, const char *value) {
    /* They name the other library's kernel, or cannot change a result. */
    static const char *const ignored[] = {"",     "kernel_name", "solution_name", "solution_Name",
                                          "name", "category",    "pointer_mode"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (strcmp(key, ignored[i]) == 0)
            return HEDDLE_OK;
    if (strcmp(key, "rocblas_function") == 0)
        return set_rocblas_function(call, value);
    if (strcmp(key, "call_count") == 0)
        return parse_bounded(value, 0, INT32_MAX * 1024LL, &call->calls);
    if (strcmp(key, "atomics_mode") == 0)
        return set_field(call, value, NULL);
    if (!key[1] && strchr("MNK", key[0]))
        return set_field(call, (const char[]){(char)(key[0] - 'A' + 'a'), '\0'}, value);
    return set_field(call, key, value);
}

static char *unquote(char *text) {
    text = trim(text);
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* Not by the YAML reader: some builds of hipBLASLt write fields with neither key nor value. */
static HeddleStatus read_profile_entry(char *fields, Call *call) {
    char *end = strrchr(fields, '}');
    if (!end)
        return fail(HEDDLE_INVALID, "the entry does not end with '}' on its line");
    *end = '\0';
    HeddleStatus status = HEDDLE_OK;
    for (char *field;
         status == HEDDLE_OK && !call->is_other_routine && (field = strsep(&fields, ","));) {
        char *key = unquote(strsep(&field, ":"));
        if (field)
            status = set_profile_field(call, key, unquote(field));
        else if (*key)
            status = fail(HEDDLE_INVALID, "'%.40s' is not 'key: value'", key);
    }
    return status;
}

static char *find_command(char *line) {
    char *command = strstr(line, "hipblaslt-bench -");
    return command ? command : strstr(line, "rocblas-bench -");
}

/* Programs' own output is often mixed in, so lines of no known kind are skipped. */
static void read_log_line(Reader *reader, char *line, uint32_t number) {
    char *command = find_command(line);
    char *brace = line + strspn(line, "- \t");
    bool is_profile = *brace == '{' && (line[0] == '-' || strstr(line, "function"));
    if (!command && !is_profile)
        return;
    Call call = {.request = *reader->defaults, .calls = 1};
    HeddleStatus status =
        command ? read_command(command, &call) : read_profile_entry(brace + 1, &call);
    Task *task;
    if (call.is_other_routine)
        reader->other_routines++;
    else if (status != HEDDLE_OK || add_task(reader, &call, number, &task) != HEDDLE_OK)
        workload_refuse(&reader->workload, number);
}

static HeddleStatus read_override_row(const OverrideRow *row, Call *call) {
    /* The columns that are no part of a row's key; some go by another name as options. */
    static const char *const columns[][2] = {{"alpha"},
                                             {"beta"},
                                             {"lda"},
                                             {"ldb"},
                                             {"ldc"},
                                             {"ldd"},
                                             {"stride_a"},
                                             {"stride_b"},
                                             {"stride_c"},
                                             {"stride_d"},
                                             {"d_type"},
                                             {"scaleA"},
                                             {"scaleB"},
                                             {"scaleC"},
                                             {"scaleD"},
                                             {"amaxD"},
                                             {"bias_vector"},
                                             {"bias_type"},
                                             {"grouped_gemm"},
                                             {"activation_type"},
                                             {"use_e"},
                                             {"gradient"},
                                             {"swizzle_a", "swizzleA"},
                                             {"swizzle_b", "swizzleB"}};
    if (row->refusal)
        return fail(HEDDLE_INVALID, "%s", row->refusal);
    call->request.gemm = row->gemm;
    call->request.gemm.activation_arg[1] = request_defaults().gemm.activation_arg[1];
    call->request.precision = row->gemm.type_a;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *value = override_row_find(row, columns[i][0]);
        if (value)
            TRY(set_field(call, columns[i][1] ? columns[i][1] : columns[i][0], value));
    }
    return HEDDLE_OK;
}

static void read_override_file(Reader *reader, Lines lines) {
    Workload *workload = &reader->workload;
    workload->is_override_file = true;
    workload->overrides = override_file_read(workload->arena, lines);
    workload->task_of_row = arena_new(workload->arena, Task *, workload->overrides.rows.count);
    for (uint32_t i = 0; i < workload->overrides.rows.count; i++) {
        const OverrideRow *row = &workload->overrides.rows.at[i];
        Call call = {.request = *reader->defaults, .calls = 1};
        HeddleStatus status = read_override_row(row, &call);
        call.request.gemm.workspace_bytes = reader->defaults->gemm.workspace_bytes;
        if (status != HEDDLE_OK ||
            add_task(reader, &call, row->line, &workload->task_of_row[i]) != HEDDLE_OK)
            workload_refuse(workload, row->line);
    }
}

static void read_log(void *context) {
    Reader *reader = context;
    Workload *workload = &reader->workload;
    Lines lines = lines_read(workload->arena, workload->log);
    if (!find_command(lines.rest) && !strchr(lines.rest, '{') && strchr(lines.rest, ','))
        read_override_file(reader, lines);
    else
        for (char *line; (line = lines_next(&lines));)
            read_log_line(reader, line, lines.number);
    if (reader->other_routines)
        note("%s: skipped %u calls of routines other than GEMM", workload->log,
             reader->other_routines);
    if (workload->tasks.count == 0)
        arena_fail(workload->arena, HEDDLE_INVALID,
                   "%s: no usable GEMM found; expected hipblaslt-bench or rocblas-bench lines, "
                   "one-line profile entries, or the rows of an override file",
                   workload->log);
}

static void take_request(void *context) {
    Reader *reader = context;
    Task *task;
    HeddleStatus status =
        add_task(reader, &(Call){.request = *reader->defaults, .calls = 1}, 0, &task);
    if (status != HEDDLE_OK)
        arena_escape(reader->workload.arena, status);
}

static void leave_to_the_arena(void *task) {
    (void)task;
}

Workload workload_read(Arena *arena, const Request *request, const char *log) {
    Reader reader = {.workload = {.arena = arena, .log = log}, .defaults = request};
    HeddleStatus status = arena_run(arena, log ? read_log : take_request, &reader);
    tdestroy(reader.distinct, leave_to_the_arena);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    return reader.workload;
}

void workload_refuse(Workload *workload, uint32_t line) {
    note("%s:%u: %s", workload->log, line, heddle_error_message());
    workload->failures++;
}

const char *sizes_name(Arena *arena, const HeddleGemm *gemm) {
    const char *batch =
        gemm->batch > 1 ? arena_printf(arena, " (batch %lld)", (long long)gemm->batch) : "";
    return arena_printf(arena, "%lldx%lldx%lld%s", (long long)gemm->m, (long long)gemm->n,
                        (long long)gemm->k, batch);
}

const char *task_name(Arena *arena, const Task *task) {
    ProblemType type = problem_type_of(&task->problem.gemm);
    char name[MAX_PROBLEM_TYPE_NAME];
    problem_type_name(&type, name);
    return arena_printf(arena, "%s %s", sizes_name(arena, &task->problem.gemm), name);
}

double task_flops(const Task *task) {
    const HeddleGemm *gemm = &task->problem.gemm;
    return 2.0 * (double)gemm->m * (double)gemm->n * (double)gemm->k * (double)gemm->batch;
}
