/* Making and destroying contexts, and the calls that pass straight to their device. */
#include "runtime/context.h"

#include "support/parse.h"
#include "support/sized.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CACHE_BYTES = 64 << 20, DEFAULT_KERNELS = 1024, DEFAULT_SELECTIONS = 8192 };

static HeddleStatus open_device(const char *name, Device **device) {
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        size_t length = strlen(device_kind_name(kind));
        if (strncmp(name, device_kind_name(kind), length) != 0)
            continue;
        int64_t ordinal = 0;
        if (!name[length] || (name[length] == ':' && parse_integer(name + length + 1, &ordinal) &&
                              ordinal >= 0 && ordinal <= INT_MAX))
            return device_open(kind, (int)ordinal, device);
    }
    set_error_message("unknown device '%.64s'; add :N, if need be, to one of", name);
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        set_error_message("%s%s %s", heddle_error_message(), kind ? "," : "",
                          device_kind_name(kind));
    return HEDDLE_INVALID;
}

static HeddleStatus read_options(const HeddleOptions *given, HeddleOptions *options) {
    *options = (HeddleOptions)HEDDLE_OPTIONS_INIT;
    if (given)
        TRY(SIZED_READ(HeddleOptions, cu_count, options, given));
    if (options->cu_count < 0)
        return fail(HEDDLE_INVALID, "cu_count is %d, below 0", options->cu_count);
    if (!options->cache_bytes)
        options->cache_bytes = DEFAULT_CACHE_BYTES;
    if (!options->max_kernels)
        options->max_kernels = DEFAULT_KERNELS;
    if (!options->max_selections)
        options->max_selections = DEFAULT_SELECTIONS;
    return HEDDLE_OK;
}

static HeddleStatus fill_context(HeddleContext *context, const char *device,
                                 const HeddleOptions *options) {
    TRY(open_device(device, &context->device));
    const DeviceFacts *facts = device_facts(context->device);
    TRY(target_find(facts->arch, &context->machine.target));
    context->machine.cu_count = options->cu_count ? options->cu_count : facts->cu_count;
    TRY(selections_init(&context->selections, options->max_selections));
    TRY(kernels_init(&context->kernels, context->device, options));
    context->selector = selector_create();
    context->schedules = context->kernels.options.schedules = schedules_create();
    return context->selector && context->schedules
               ? HEDDLE_OK
               : fail(HEDDLE_NO_MEMORY, "no memory for a context");
}

HeddleStatus heddle_context_create(const char *device, const HeddleOptions *options,
                                   HeddleContext **context) {
    REQUIRE(context);
    *context = NULL;
    REQUIRE(device);
    HeddleOptions settled;
    TRY(read_options(options, &settled));
    HeddleContext *made = calloc(1, sizeof *made);
    if (!made)
        return fail(HEDDLE_NO_MEMORY, "no memory for a context");
    HeddleStatus status = fill_context(made, device, &settled);
    if (status == HEDDLE_OK)
        *context = made;
    else
        heddle_context_destroy(made);
    return status;
}

void heddle_context_destroy(HeddleContext *context) {
    if (!context)
        return;
    if (context->selector)
        selector_destroy(context->selector);
    kernels_destroy(&context->kernels);
    schedules_destroy(context->schedules);
    selections_destroy(&context->selections);
    device_close(context->device);
    free(context);
}

void heddle_allow_compiling(HeddleContext *context, bool allowed) {
    if (context)
        context->compiling_off = !allowed;
}

HeddleStatus heddle_statistics(HeddleContext *context, HeddleStatistics *statistics) {
    REQUIRE(context);
    HeddleStatistics ours = {.selections_made = context->selection_count,
                             .kernels_compiled = context->kernels.compiled_count,
                             .kernels_read_from_disk = context->kernels.read_count,
                             .kernels_loaded = context->kernels.loaded_count};
    return SIZED_WRITE(HeddleStatistics, kernels_loaded, statistics, &ours);
}

HeddleStatus heddle_allocate(HeddleContext *context, size_t bytes, void **memory) {
    REQUIRE(context);
    REQUIRE(memory);
    return device_allocate(context->device, bytes, memory);
}

void heddle_free(HeddleContext *context, void *memory) {
    if (context)
        device_free(context->device, memory);
}

HeddleStatus heddle_upload(HeddleContext *context, void *to_device, const void *from,
                           size_t bytes) {
    REQUIRE(context);
    if (bytes)
        REQUIRE(from);
    return device_upload(context->device, to_device, from, bytes);
}

HeddleStatus heddle_download(HeddleContext *context, void *to, const void *from_device,
                             size_t bytes) {
    REQUIRE(context);
    if (bytes)
        REQUIRE(to);
    return device_download(context->device, to, from_device, bytes);
}

HeddleStatus heddle_synchronize(HeddleContext *context, void *stream) {
    REQUIRE(context);
    return device_synchronize(context->device, stream);
}

const char *heddle_context_arch(const HeddleContext *context) {
    return context ? context->machine.target->name : NULL;
}
