/* The emulator as a device. */
#include "runtime/devices/emulator.h"

#include "graph/target.h"
#include "runtime/devices/driver.h"
#include "support/integers.h"
#include "support/status.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Callers need not take the findings, so only the earliest launches' are kept. */
enum { MAX_REPORTS = 16 };

typedef struct {
    HeddleEmuReport at[MAX_REPORTS];
    size_t count;
} Reports;

typedef struct {
    Device device;
    HeddleEmuMemory *memory;
    pthread_mutex_t reports_lock;
    Reports reports;
    const EmuWatcher *watcher;
} Emulator;

typedef struct {
    HeddleEmuObject *object;
    const HeddleEmuKernel *kernel;
} Module;

static Emulator *emulator_of(Device *device) {
    return (Emulator *)device;
}

static HeddleStatus emulator_open(int ordinal, Device **device) {
    if (ordinal != 0)
        return fail(HEDDLE_NO_DEVICE, "there is no emulator %d; the only one is 0", ordinal);
    const Target *target;
    TRY(target_find("gfx950", &target));
    Emulator *emulator = calloc(1, sizeof *emulator);
    if (!emulator)
        return fail(HEDDLE_NO_MEMORY, "no memory for the emulator");
    HeddleStatus status = heddle_emu_memory_create(&emulator->memory);
    if (status != HEDDLE_OK) {
        free(emulator);
        return status;
    }
    pthread_mutex_init(&emulator->reports_lock, NULL);
    DeviceFacts *facts = &emulator->device.facts;
    (void)snprintf(facts->arch, sizeof facts->arch, "%s", target->name);
    (void)snprintf(facts->name, sizeof facts->name, "%s emulator", target->name);
    facts->cu_count = target->cu_count;
    *device = &emulator->device;
    return HEDDLE_OK;
}

static void emulator_close(Device *device) {
    Emulator *emulator = emulator_of(device);
    for (size_t i = 0; i < emulator->reports.count; i++)
        heddle_emu_report_free(&emulator->reports.at[i]);
    heddle_emu_memory_destroy(emulator->memory);
    pthread_mutex_destroy(&emulator->reports_lock);
    free(emulator);
}

static void emulator_unload(Device *device, DeviceModule *handle) {
    (void)device;
    Module *module = (Module *)handle;
    if (module->object)
        heddle_emu_unload(module->object);
    free(module);
}

static HeddleStatus emulator_load(Device *device, const void *object, size_t size,
                                  const char *kernel_name, DeviceModule **handle) {
    Module *module = calloc(1, sizeof *module);
    if (!module)
        return fail(HEDDLE_NO_MEMORY, "no memory to load %s", kernel_name);
    HeddleStatus status = heddle_emu_load(object, size, &module->object);
    if (status == HEDDLE_OK)
        status = heddle_emu_kernel(module->object, kernel_name, &module->kernel);
    if (status == HEDDLE_OK)
        *handle = (DeviceModule *)module;
    else
        emulator_unload(device, (DeviceModule *)module);
    return status;
}

static int by_start(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const DeviceSpan *)left)->start;
    uintptr_t b = (uintptr_t)((const DeviceSpan *)right)->start;
    return (a > b) - (a < b);
}

/* Allocations must not overlap, so spans that do become one. */
static HeddleStatus register_spans(HeddleEmuMemory *memory, const DeviceLaunch *launch) {
    DeviceSpan *spans = launch->spans;
    size_t count = launch->span_count;
    qsort(spans, count, sizeof *spans, by_start);
    for (size_t i = 0; i < count;) {
        DeviceSpan whole = spans[i++];
        uintptr_t start = (uintptr_t)whole.start;
        for (; i < count && (uintptr_t)spans[i].start - start < whole.bytes; i++)
            whole.bytes = MAX(whole.bytes, (uintptr_t)spans[i].start - start + spans[i].bytes);
        if (whole.start && whole.bytes)
            TRY(heddle_emu_register(memory, (void *)whole.start, whole.bytes));
    }
    return HEDDLE_OK;
}

static void keep_report(Emulator *emulator, HeddleEmuReport *report) {
    Reports *reports = &emulator->reports;
    pthread_mutex_lock(&emulator->reports_lock);
    /* The last place is left for findings, which warnings must not crowd out. */
    bool kept = report->finding_count ? reports->count < MAX_REPORTS
                                      : report->warning_count && reports->count < MAX_REPORTS - 1;
    if (kept)
        reports->at[reports->count++] = *report;
    pthread_mutex_unlock(&emulator->reports_lock);
    if (!kept)
        heddle_emu_report_free(report);
}

static HeddleStatus run_in(HeddleEmuMemory *memory, Emulator *emulator, const Module *module,
                           const DeviceLaunch *launch) {
    HeddleEmuLaunch run = {.kernel = module->kernel,
                           .memory = memory,
                           .grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
                           .block = {launch->block_threads, 1, 1},
                           .kernarg = launch->arguments,
                           .kernarg_bytes = launch->argument_bytes};
    HeddleEmuReport report = {0};
    HeddleStatus status = emu_launch_watched(&run, emulator->watcher, &report);
    keep_report(emulator, &report);
    return status;
}

static HeddleStatus emulator_launch(Device *device, DeviceModule *handle,
                                    const DeviceLaunch *launch) {
    Emulator *emulator = emulator_of(device);
    if (launch->span_count == 0)
        return run_in(emulator->memory, emulator, (Module *)handle, launch);
    HeddleEmuMemory *memory;
    TRY(heddle_emu_memory_create(&memory));
    HeddleStatus status = register_spans(memory, launch);
    if (status == HEDDLE_OK)
        status = run_in(memory, emulator, (Module *)handle, launch);
    heddle_emu_memory_destroy(memory);
    return status;
}

static HeddleStatus emulator_allocate(Device *device, size_t bytes, void **memory) {
    return heddle_emu_allocate(emulator_of(device)->memory, bytes, memory);
}

static void emulator_free(Device *device, void *memory) {
    (void)heddle_emu_release(emulator_of(device)->memory, memory);
}

static HeddleStatus emulator_copy(Device *device, void *to, const void *from, size_t bytes,
                                  bool is_upload) {
    const void *on_device = is_upload ? to : from;
    if (!heddle_emu_contains(emulator_of(device)->memory, on_device, bytes))
        return fail(HEDDLE_INVALID, "the %zu bytes at %p are not within one allocation", bytes,
                    on_device);
    memcpy(to, from, bytes);
    return HEDDLE_OK;
}

static HeddleStatus emulator_synchronize(Device *device, void *stream) {
    (void)device, (void)stream;
    return HEDDLE_OK;
}

static HeddleStatus emulator_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *),
                                  void *context, double *ms) {
    (void)device, (void)stream, (void)enqueue, (void)context, (void)ms;
    return fail(HEDDLE_UNSUPPORTED, "the emulator has no clock; `heddle estimate` models the time");
}

static void visit_each(const HeddleEmuFinding *found, size_t count, bool is_warning,
                       void (*visit)(void *, const DeviceFinding *), void *context) {
    for (size_t i = 0; i < count; i++)
        visit(context,
              &(DeviceFinding){found[i].kind, found[i].address, found[i].message, is_warning});
}

static void emulator_take_findings(Device *device, void (*visit)(void *, const DeviceFinding *),
                                   void *context) {
    Emulator *emulator = emulator_of(device);
    pthread_mutex_lock(&emulator->reports_lock);
    Reports taken = emulator->reports;
    emulator->reports.count = 0;
    pthread_mutex_unlock(&emulator->reports_lock);
    for (HeddleEmuReport *report = taken.at; report < taken.at + taken.count; report++) {
        visit_each(report->findings, report->finding_count, false, visit, context);
        visit_each(report->warnings, report->warning_count, true, visit, context);
        heddle_emu_report_free(report);
    }
}

void device_watch(Device *device, const EmuWatcher *watcher) {
    if (device_facts(device)->kind == DEVICE_EMULATOR)
        emulator_of(device)->watcher = watcher;
}

const Driver emulator_driver = {
    .name = "emu",
    .open = emulator_open,
    .close = emulator_close,
    .load = emulator_load,
    .unload = emulator_unload,
    .launch = emulator_launch,
    .allocate = emulator_allocate,
    .free = emulator_free,
    .copy = emulator_copy,
    .synchronize = emulator_synchronize,
    .time = emulator_time,
    .take_findings = emulator_take_findings,
};
