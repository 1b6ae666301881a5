#include "cli/launch_options.h"

#include "support/file.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

static HeddleStatus set_dimensions(void *field, const char *text) {
    int32_t values[3] = {1, 1, 1};
    TRY(parse_numbers(text, ',', 1, 3, values));
    memcpy(field, values, sizeof values);
    return HEDDLE_OK;
}

#define AT(field) offsetof(LaunchOptions, field)
const Option launch_options[] = {
    {"kernel", 0, "NAME", set_string, AT(kernel), "which kernel, if the object has several"},
    {"grid", 0, "X[,Y,Z]", set_dimensions, AT(grid), "workgroups"},
    {"block", 0, "X[,Y,Z]", set_dimensions, AT(block), "threads in a workgroup"},
    {"lds", 0, "BYTES", set_bytes, AT(lds_bytes), "dynamic LDS"},
    {"arg", 0, "SPEC", add_word, AT(arguments),
     "the next argument, or with NAME= a named one: in:FILE, out:FILE:BYTES, zero:BYTES, i32:V, "
     "i64:V, f32:V or "
     "f64:V"},
    {"no-preload", 0, NULL, set_flag, AT(no_preload),
     "start as firmware without kernarg preload does"},
    {0}};

typedef struct {
    const char *path;
    const LaunchOptions *options;
    bool backed;
    PreparedLaunch *out;
    const char *spec; /* the one being read, for messages */
} Job;

typedef struct {
    uint64_t bits;
    uint32_t bytes;
} Value;

static void check(const Job *job, HeddleStatus status) {
    if (status != HEDDLE_OK)
        arena_fail(&job->out->arena, status, "%s%s: %s", job->spec ? "--arg " : "",
                   job->spec ? job->spec : job->path, heddle_error_message());
}

static const char *after_kind(const char *spec, const char *kind) {
    return strncmp(spec, kind, strlen(kind)) ? NULL : spec + strlen(kind);
}

static LaunchOutput make_zeros(const Job *job, const char *size_text) {
    uint64_t bytes;
    void *start;
    check(job, set_bytes(&bytes, size_text));
    check(job, (job->backed ? heddle_emu_allocate : heddle_emu_reserve)(job->out->launch.memory,
                                                                        bytes, &start));
    return (LaunchOutput){NULL, start, bytes};
}

/* NULL if the spec is no buffer. */
static void *make_buffer(const Job *job, const char *spec) {
    Arena *arena = &job->out->arena;
    const char *rest, *colon = strrchr(spec, ':');
    if ((rest = after_kind(spec, "zero:")))
        return make_zeros(job, rest).start;
    if ((rest = after_kind(spec, "out:")) && colon > rest) {
        LaunchOutput output = make_zeros(job, colon + 1);
        size_t length = (size_t)(colon - rest);
        output.path = memcpy(arena_new(arena, char, length + 1), rest, length);
        vec_push(arena, job->out->outputs, output);
        return output.start;
    }
    if (!(rest = after_kind(spec, "in:")))
        return NULL;
    size_t bytes;
    void *start;
    const char *contents = file_read(arena, rest, (size_t)1 << 36, &bytes);
    check(job, heddle_emu_allocate(job->out->launch.memory, bytes, &start));
    return memcpy(start, contents, bytes);
}

static Value make_value(const Job *job, const char *spec) {
    const char *rest;
    void *buffer = make_buffer(job, spec);
    if (buffer)
        return (Value){(uintptr_t)buffer, 8};
    bool wide = after_kind(spec, "i64:") || after_kind(spec, "f64:");
    if ((rest = after_kind(spec, wide ? "i64:" : "i32:"))) {
        int64_t integer;
        check(job, parse_bounded(rest, wide ? INT64_MIN : INT32_MIN, wide ? INT64_MAX : UINT32_MAX,
                                 &integer));
        return (Value){(uint64_t)integer, wide ? 8 : 4};
    }
    if (!(rest = after_kind(spec, wide ? "f64:" : "f32:")))
        check(job,
              fail(HEDDLE_INVALID,
                   "expected in:FILE, out:FILE:BYTES, zero:BYTES, i32:V, i64:V, f32:V or f64:V"));
    double real;
    check(job, set_double(&real, rest));
    return (Value){number_encode(wide ? HEDDLE_F64 : HEDDLE_F32, real), wide ? 8 : 4};
}

static bool is_pointer(const HeddleEmuArgument *argument) {
    return !strcmp(argument->kind, "global_buffer");
}

/* The first argument from `next` on that the spec can mean; takes its "NAME=" off. */
static uint32_t find_argument(const Job *job, const HeddleEmuKernelInfo *info, uint32_t next,
                              const char **spec) {
    size_t length = strcspn(*spec, "=:");
    const char *name = (*spec)[length] == '=' ? *spec : NULL;
    for (uint32_t i = name ? 0 : next; i < info->argument_count; i++) {
        const HeddleEmuArgument *argument = &info->arguments[i];
        if (name ? strlen(argument->name) != length || strncmp(argument->name, name, length) != 0
                 : after_kind(argument->kind, "hidden_") != NULL)
            continue;
        *spec += name ? length + 1 : 0;
        return i;
    }
    check(job, name ? fail(HEDDLE_INVALID, "the kernel has no argument of that name")
                    : fail(HEDDLE_INVALID, "the kernel takes only %u arguments", next));
    return 0;
}

static void place_arguments(Job *job) {
    PreparedLaunch *out = job->out;
    const HeddleEmuKernelInfo *info = heddle_emu_kernel_info(out->launch.kernel);
    char *kernarg = arena_new(&out->arena, char, info->kernarg_bytes);
    bool *given = arena_new(&out->arena, bool, info->argument_count);
    uint32_t next = 0;
    for (const char *const *word = job->options->arguments.at; *word; word++) {
        const char *spec = job->spec = *word;
        uint32_t index = find_argument(job, info, next, &spec);
        const HeddleEmuArgument *argument = &info->arguments[index];
        Value value = make_value(job, spec);
        /* Zero suits anything, such as the padding that hand-written kernels declare. */
        if (value.bits && value.bytes != argument->size)
            check(job,
                  fail(HEDDLE_INVALID, "it has %u bytes, but argument %u is %s of %u", value.bytes,
                       index + 1, is_pointer(argument) ? "a pointer" : "a value", argument->size));
        memcpy(kernarg + argument->offset, &value.bits, MIN(value.bytes, argument->size));
        given[index] = true;
        next = index + 1;
    }
    for (uint32_t i = info->argument_count; i--;)
        if (!given[i] && is_pointer(&info->arguments[i]))
            out->missing_pointer = &info->arguments[i];
    out->launch.kernarg = kernarg;
    out->launch.kernarg_bytes = info->kernarg_bytes;
}

static void prepare(void *context) {
    Job *job = context;
    const LaunchOptions *options = job->options;
    HeddleEmuLaunch *launch = &job->out->launch;
    size_t size;
    const char *bytes = file_read(&job->out->arena, job->path, (size_t)1 << 30, &size);
    check(job, heddle_emu_load(bytes, size, &job->out->object));
    check(job, heddle_emu_kernel(job->out->object, options->kernel, &launch->kernel));
    check(job, heddle_emu_memory_create(&launch->memory));
    if (!options->grid[0] || !options->block[0])
        arena_fail(&job->out->arena, HEDDLE_INVALID, "%s is missing",
                   options->grid[0] ? "--block" : "--grid");
    memcpy(launch->grid, options->grid, sizeof launch->grid);
    memcpy(launch->block, options->block, sizeof launch->block);
    launch->lds_bytes = (uint32_t)MIN(options->lds_bytes, UINT32_MAX);
    launch->no_preload = options->no_preload;
    place_arguments(job);
}

HeddleStatus launch_prepare(const char *path, const LaunchOptions *options, bool backed,
                            PreparedLaunch *out) {
    *out = (PreparedLaunch){0};
    Job job = {path, options, backed, out, NULL};
    return arena_run(&out->arena, prepare, &job);
}

void launch_close(PreparedLaunch *prepared) {
    heddle_emu_memory_destroy(prepared->launch.memory);
    heddle_emu_unload(prepared->object);
    arena_free(&prepared->arena);
}
