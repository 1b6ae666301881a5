/* Picks the device that the options ask for. */
#include "cli/command.h"
#include "cli/session.h"
#include "runtime/context.h"

#include <ctype.h>
#include <string.h>

static bool serves(const HeddleContext *context, const char *arch) {
    return !arch || strcmp(arch, device_facts(context->device)->arch) == 0;
}

/* The first GPU that Heddle compiles for, and that is of `arch` if one was named. Without one, the
 * emulator, unless a pasted line has asked for a GPU beyond the first. */
static HeddleStatus open_any(const char *ordinal, const char *arch, const HeddleOptions *options,
                             HeddleContext **context) {
    for (DeviceKind kind = DEVICE_EMULATOR + 1; kind < DEVICE_KIND_COUNT; kind++) {
        char name[64];
        (void)snprintf(name, sizeof name, "%s:%s", device_kind_name(kind), ordinal);
        HeddleStatus status = heddle_context_create(name, options, context);
        if (status == HEDDLE_OK && serves(*context, arch))
            return status;
        heddle_context_destroy(*context);
        *context = NULL;
        if (status == HEDDLE_UNSUPPORTED)
            note("passing over %s: %s", name, heddle_error_message());
        else if (status != HEDDLE_OK && status != HEDDLE_NO_DEVICE)
            return status;
    }
    if (strcmp(ordinal, "0") != 0)
        return fail(HEDDLE_NO_DEVICE, "there is no GPU %s to run on", ordinal);
    return heddle_context_create(device_kind_name(DEVICE_EMULATOR), options, context);
}

static HeddleStatus set_up_context(const Request *request, HeddleContext **context) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cu_count = request->cu_count;
    options.cache_folder = request->cache_folder;
    const char *device = request->device;
    if (!device || strcmp(device, "auto") == 0)
        device = "0";
    TRY(isdigit((unsigned char)device[0]) ? open_any(device, request->arch, &options, context)
                                          : heddle_context_create(device, &options, context));
    if (!serves(*context, request->arch)) {
        Machine named;
        TRY(request_machine(request, &named));
        return fail(HEDDLE_UNSUPPORTED, "--arch is %s, but the device is the %s", request->arch,
                    device_facts((*context)->device)->name);
    }
    (*context)->kernels.options = request_pass_options(request);
    (*context)->kernels.options.schedules = (*context)->schedules;
    TRY(request_load_schedules(request, (*context)->schedules));
    Gpu gpu = gpu_of(&(*context)->machine);
    return request_load(request, &gpu, (*context)->selector);
}

HeddleStatus request_context(const Request *request, HeddleContext **context) {
    *context = NULL;
    HeddleStatus status = set_up_context(request, context);
    if (status != HEDDLE_OK) {
        heddle_context_destroy(*context);
        *context = NULL;
    }
    return status;
}
