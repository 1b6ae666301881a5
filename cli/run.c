/* heddle run: runs a GEMM on a device, and checks it against the reference. */
#include "cli/session.h"
#include "cli/subcommands.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/types.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *inputs[GEMM_OPERAND_COUNT], *outputs[GEMM_OPERAND_COUNT];
} Files;

/* hipBLASLt writes the bias gradient through the bias pointer. NULL if there is none. */
static const char *file_name_of(GemmOperand operand, bool is_written) {
    if (operand == GEMM_BIAS_GRADIENT && is_written)
        return gemm_operand_name(GEMM_BIAS);
    return role_is_written(operand_rows[operand].role) == is_written || operand == GEMM_AUX
               ? gemm_operand_name(operand)
               : NULL;
}

static bool add_named_file(const char **paths, const char *text, bool is_written) {
    const char *equals = strchr(text, '=');
    for (GemmOperand operand = 0; equals && operand < GEMM_OPERAND_COUNT; operand++) {
        const char *name = file_name_of(operand, is_written);
        if (name && strlen(name) == (size_t)(equals - text) &&
            strncasecmp(text, name, strlen(name)) == 0) {
            paths[operand] = equals + 1;
            return true;
        }
    }
    return false;
}

static HeddleStatus add_input(void *field, const char *text) {
    if (add_named_file(field, text, false))
        return HEDDLE_OK;
    set_error_message("expected NAME=FILE, where NAME is one of:");
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (file_name_of(operand, false))
            set_error_message("%s %s", heddle_error_message(), gemm_operand_name(operand));
    return HEDDLE_INVALID;
}

static HeddleStatus add_output(void *field, const char *text) {
    if (!add_named_file(field, text, true))
        ((const char **)field)[GEMM_D] = text;
    return HEDDLE_OK;
}

static const Option options[] = {
    {"in", 0, "NAME=FILE", add_input, offsetof(Files, inputs),
     "a raw image of a, b, c, bias, scaleA to scaleD, aux, input0..., groups and so on [random]"},
    {"out", 0, "FILE|NAME=FILE", add_output, offsetof(Files, outputs),
     "write d, aux, amax or bias (its gradient) as a raw image [d]"},
    {"out-scales", 0, "FILE", set_string, offsetof(Files, outputs[GEMM_BLOCK_SCALE_D]),
     "likewise D's block scales"},
    {0},
};

static HeddleStatus check_outputs(const Files *files, const Problem *problem) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        if (!files->outputs[operand] || role_is_written(operand_as_asked(problem, operand).role))
            continue;
        if (operand == GEMM_BLOCK_SCALE_D)
            return fail(HEDDLE_INVALID, "--out-scales needs --scaleD-block");
        return fail(HEDDLE_INVALID, "--out %s needs --%s%s", file_name_of(operand, true),
                    operand_rows[operand].option, operand == GEMM_AUX ? ", and no --gradient" : "");
    }
    return HEDDLE_OK;
}

/* With the padding after its last element, as an array of the same layout would have. */
static uint64_t padded_bytes(const Storage *storage, bool with_last_stride) {
    int64_t elements = storage_index(storage, 0, storage->columns, storage->batch - 1);
    if (with_last_stride)
        elements = MAX(elements, storage->stride * storage->batch);
    return (uint64_t)ceil_div(elements * type_bits(storage->type), 8);
}

static HeddleStatus read_image(const char *path, const char *name, const Image *image) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    const Storage *storage = &image->storage;
    uint64_t least = storage_bytes(storage), most = padded_bytes(storage, true);
    uint64_t size = fread(image_elements(image), 1, least, file);
    while (size <= most && !ferror(file) && !feof(file) && getc(file) != EOF)
        size++;
    int error = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (error)
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(error));
    if (size < least || size > most)
        return fail(HEDDLE_INVALID,
                    "%s has %s%" PRIu64 " bytes, but %s (%s, %" PRId64 " x %" PRId64
                    ", leading dimension %" PRId64 ", batch %" PRId64 ") takes %" PRIu64,
                    path, size > most ? "more than " : "", MIN(size, most), name,
                    type_name(storage->type), storage->rows, storage->columns, storage->ld,
                    storage->batch, size > most ? most : least);
    return HEDDLE_OK;
}

static HeddleStatus read_inputs(const Request *request, const Files *files, Trial *trial) {
    Problem asked = {.epilogue = request->epilogue};
    TRY(request_gemm(request, &asked.gemm));
    asked.gemm.compute_type = trial->problem.gemm.compute_type;
    if (files->inputs[GEMM_AUX] && !asked.gemm.gradient)
        return fail(HEDDLE_INVALID, "--in aux needs --gradient and an activation");
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const OperandRow *row = &operand_rows[operand];
        const char *path = files->inputs[operand], *name = row->name;
        if (path && row->asked.name && role_is_optional(row->role) &&
            !operand_as_asked(&asked, operand).type)
            return fail(HEDDLE_INVALID, "--in %s needs --%s", name,
                        row->option ? row->option : name);
        trial->has_users_inputs |= path && trial->images[operand].memory;
        if (path && trial->images[operand].memory)
            TRY(read_image(path, name, &trial->images[operand]));
        else if (path)
            note("this problem does not read %s, so %s is left unread", name, path);
    }
    return HEDDLE_OK;
}

static HeddleStatus write_result(const char *path, const Image *result) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    uint64_t size = storage_bytes(&result->storage);
    bool written = !size || fwrite(image_elements(result), size, 1, file) == 1;
    for (; written && size < padded_bytes(&result->storage, false); size++)
        written = putc(0, file) != EOF;
    if (fclose(file) != 0 || !written)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    return HEDDLE_OK;
}

typedef struct {
    bool json;
    json_t *findings, *warnings;
} Findings;

static void add_finding(void *context, const DeviceFinding *finding) {
    const Findings *all = context;
    json_array_append_new(finding->is_warning ? all->warnings : all->findings,
                          json_pack("{sssIso}", "kind", finding->kind, "address",
                                    (json_int_t)finding->address, "message",
                                    json_text(finding->message)));
    if (!all->json)
        printf("%s: %s at 0x%" PRIx64 ": %s\n", finding->is_warning ? "warning" : "finding",
               finding->kind, finding->address, finding->message);
}

static json_t *list_mismatches(const Comparison *comparison, bool print) {
    json_t *list = json_array();
    for (int64_t i = 0; i < MIN(comparison->wrong, MAX_MISMATCHES); i++) {
        char text[MISMATCH_TEXT_BYTES];
        mismatch_describe(&comparison->first[i], text);
        json_array_append_new(list, json_string(text));
        if (print)
            printf("wrong: %s\n", text);
    }
    return list;
}

static void print_pass(const Verdict *verdict) {
    const Comparison *comparison = &verdict->comparison;
    printf("passed: %" PRId64 " results, %" PRId64 " exact, %" PRId64 " within the error bound",
           comparison->elements, comparison->exact,
           comparison->elements - comparison->exact - comparison->undecided);
    if (comparison->undecided)
        printf(", %" PRId64 " judged only on other data", comparison->undecided);
    printf("\n");
    if (verdict->exact_runs)
        printf("these data could hide a fault, so it also ran on exact data, and was right\n");
    if (verdict->hidden_faults)
        printf(
            "on no data tried does D depend on every term; an epilogue or its type hides some\n");
}

static HeddleStatus report_run(Command *command, const HeddleKernel *kernel, const Verdict *verdict,
                               bool passed) {
    const DeviceFacts *facts = device_facts(kernel->device);
    const Comparison *comparison = &verdict->comparison;
    const Comparison *last = verdict->exact_runs ? &verdict->last_exact_run : comparison;
    char name[HEDDLE_MAX_NAME];
    config_name(&kernel->selection.plan.config, name);
    if (!command->json)
        printf("device: %s (%s)\nkernel: %s\n", device_kind_name(facts->kind), facts->name, name);
    const char *schedule = kernel->selection.summary.schedule;
    if (schedule && !command->json)
        printf("schedule: %s\n", schedule);
    Findings all = {command->json, json_array(), json_array()};
    device_take_findings(kernel->device, add_finding, &all);
    json_t *answer = json_pack(
        "{sb ss so ss so so sI sI sI sI sI sI so sb so* so*}", "ok", passed, "device",
        device_kind_name(facts->kind), "device_name", json_text(facts->name), "kernel_name", name,
        "findings", all.findings, "warnings", all.warnings, "elements",
        (json_int_t)comparison->elements, "exact", (json_int_t)comparison->exact, "undecided",
        (json_int_t)comparison->undecided, "exact_runs", (json_int_t)verdict->exact_runs,
        "hidden_faults", (json_int_t)verdict->hidden_faults, "wrong", (json_int_t)last->wrong,
        "mismatches", list_mismatches(last, !command->json), "padding_changed",
        verdict->padding_changed, "schedule", schedule ? json_text(schedule) : NULL, "error",
        passed ? NULL : json_text(heddle_error_message()));
    if (command->json)
        return command_answer(command, answer);
    json_decref(answer);
    if (passed)
        print_pass(verdict);
    return HEDDLE_OK;
}

static HeddleStatus run_trial(Command *command, const Request *request, const Files *files,
                              Trial *trial, const HeddleKernel *kernel) {
    note_unmatched_schedules(request, kernel->selection.summary.schedule);
    TRY(read_inputs(request, files, trial));
    Verdict verdict;
    HeddleStatus status = trial_run(trial, kernel, &verdict);
    if (status != HEDDLE_OK && status != HEDDLE_FINDING)
        return status;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (files->outputs[operand])
            TRY(write_result(files->outputs[operand], &trial->results[operand]));
    TRY(report_run(command, kernel, &verdict, status == HEDDLE_OK));
    return status;
}

HeddleStatus run_command(Command *command) {
    Request request = request_defaults();
    Files files = {0};
    OptionGroup groups[] = {{"Options", options, &files}, REQUEST_GROUPS(&request), {0}};
    TRY(command_parse(command, groups, 0, 0));
    HeddleGemm gemm;
    Problem problem;
    TrialOptions how;
    HeddleContext *context;
    TRY(request_gemm(&request, &gemm));
    TRY(problem_from_gemm(&gemm, &problem));
    TRY(check_outputs(&files, &problem));
    TRY(request_trial_options(&request, &how));
    TRY(request_context(&request, &context));
    if (!request.initialization && reference_needs_integers(&problem, context->machine.target))
        how.initialization = INIT_INTEGERS;

    HeddleKernel *kernel;
    Trial trial = {0};
    HeddleStatus status = heddle_prepare(context, &gemm, &request.config, &kernel);
    if (status == HEDDLE_OK)
        status = trial_create(&trial, context, &problem, &how);
    if (status == HEDDLE_OK)
        status = run_trial(command, &request, &files, &trial, kernel);
    trial_destroy(&trial);
    heddle_release(kernel);
    heddle_context_destroy(context);
    return status;
}
