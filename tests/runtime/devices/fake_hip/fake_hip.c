#include "tests/runtime/devices/fake_hip/fake_hip.h"

#include "runtime/devices/hip_library.h"
#include "support/integers.h"
#include "tests/runtime/devices/fake_hip/loader_rules.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(result, name, parameters) HEDDLE_API result name parameters;
HIP_FUNCTIONS(DECLARE)

enum { INVALID_VALUE = 1, NO_DEVICE = 100, NOT_FOUND = 500, NOT_READY = 600, LAUNCH_FAILURE = 719 };
enum { GPU_COUNT = 2, MAX_STREAMS = GPU_COUNT + 32, MAX_PENDING = 64, MAX_KERNARG_BYTES = 1024 };

struct ihipModuleSymbol_t {
    const HeddleEmuKernel *kernel;
    HipModule module;
};

struct ihipModule_t {
    const void *image; /* the caller's, which HIP may go on reading */
    HeddleEmuObject *object;
    struct ihipModuleSymbol_t function;
    int gpu, pending_launches;
};

typedef struct {
    HipModule module;
    HeddleEmuLaunch launch;
    char kernarg[MAX_KERNARG_BYTES];
} Launch;

struct ihipStream_t {
    int gpu;
    bool is_capturing;
    Launch pending[MAX_PENDING], captured[MAX_PENDING];
    int pending_count, captured_count;
    long launches_run;
};

struct ihipEvent_t {
    HipStream stream;
    long launches_before;
};

HEDDLE_API extern FakeHip fake_hip;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ihipStream_t streams[MAX_STREAMS]; /* first each GPU's default stream */
static int stream_count = GPU_COUNT, captures_under_way;
static HeddleEmuMemory *memory;
static _Thread_local int current_gpu;
static _Thread_local unsigned capture_mode;
static _Thread_local HipError last_error;

static void unlock(pthread_mutex_t **held) {
    pthread_mutex_unlock(*held);
}

static HipError error(HipError code) {
    return last_error = code;
}

static HipError violation(const char *function, const char *rule) {
    fprintf(stderr, "fake HIP: %s breaks a rule: %s\n", function, rule);
    fake_hip.violations++;
    return error(INVALID_VALUE);
}

static bool is_told_to_fail(const char *function) {
    if (!memory)
        heddle_emu_memory_create(&memory);
    if (++fake_hip.calls != fake_hip.failing_call)
        return false;
    fake_hip.failed_function = function;
    return true;
}

#define BEGIN_CALL()                                                \
    pthread_mutex_t *held __attribute__((cleanup(unlock))) = &lock; \
    pthread_mutex_lock(held);                                       \
    if (is_told_to_fail(__func__))                                  \
    return error(INVALID_VALUE)

#define RULE(condition, rule)                 \
    do {                                      \
        if (!(condition))                     \
            return violation(__func__, rule); \
    } while (0)

#define CAPTURE_RULE()                                               \
    RULE(!captures_under_way || capture_mode == HIP_CAPTURE_RELAXED, \
         "during a capture this needs the relaxed mode")

/* ---- Streams ---- */

static HipStream resolve(HipStream stream) {
    if (stream && (uintptr_t)stream != HIP_PER_THREAD_STREAM)
        return stream;
    streams[current_gpu].gpu = current_gpu;
    return &streams[current_gpu];
}

/* Launches take turns at the entry for firmware that preloads arguments and the one for older. */
static bool run(Launch *launch) {
    launch->launch.kernarg = launch->kernarg;
    launch->launch.no_preload = fake_hip.kernels_run++ % 2;
    HeddleEmuReport report = {0};
    bool is_clean = heddle_emu_launch(&launch->launch, &report) == HEDDLE_OK;
    if (!is_clean)
        violation("a kernel", heddle_error_message());
    heddle_emu_report_free(&report);
    return is_clean;
}

static HipError drain(HipStream stream) {
    HipError result = HIP_OK;
    for (int i = 0; i < stream->pending_count; i++, stream->launches_run++) {
        if (!run(&stream->pending[i]))
            result = error(LAUNCH_FAILURE);
        stream->pending[i].module->pending_launches--;
    }
    stream->pending_count = 0;
    return result;
}

static HipError wait_for(HipStream stream) {
    RULE(!stream->is_capturing, "a capturing stream cannot be waited for");
    fake_hip.waits++;
    return drain(stream);
}

static HipError wait_for_gpu(void) {
    HipError result = wait_for(resolve(NULL));
    for (int i = GPU_COUNT; i < stream_count && result == HIP_OK; i++)
        if (streams[i].gpu == current_gpu)
            result = wait_for(&streams[i]);
    return result;
}

HipError hipStreamSynchronize(HipStream stream) {
    BEGIN_CALL();
    return wait_for(resolve(stream));
}

HipError hipDeviceSynchronize(void) {
    BEGIN_CALL();
    /* It is called only as a device closes, after which no graph of its kernels may run. */
    for (HipStream stream = streams; stream < streams + stream_count; stream++)
        while (stream->gpu == current_gpu && stream->captured_count)
            stream->captured[--stream->captured_count].module->pending_launches--;
    return wait_for_gpu();
}

HipError hipStreamIsCapturing(HipStream stream, unsigned *status) {
    BEGIN_CALL();
    *status = resolve(stream)->is_capturing;
    return HIP_OK;
}

HipError hipThreadExchangeStreamCaptureMode(unsigned *mode) {
    BEGIN_CALL();
    unsigned previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return HIP_OK;
}

static void *create_stream(void) {
    streams[stream_count].gpu = current_gpu;
    return &streams[stream_count++];
}

static void begin_capture(void *stream) {
    resolve(stream)->is_capturing = true;
    captures_under_way++;
}

static void end_capture(void *stream) {
    resolve(stream)->is_capturing = false;
    captures_under_way--;
}

static bool replay(void *stream) {
    bool is_clean = true;
    for (int i = 0; i < resolve(stream)->captured_count; i++)
        is_clean &= run(&resolve(stream)->captured[i]);
    return is_clean;
}

FakeHip fake_hip = {.gpu_count = GPU_COUNT,
                    .arch = "gfx950:sramecc+:xnack-",
                    .create_stream = create_stream,
                    .begin_capture = begin_capture,
                    .end_capture = end_capture,
                    .replay = replay};

/* ---- Devices and memory ---- */

const char *hipGetErrorString(HipError code) {
    return code == NO_DEVICE ? "no ROCm-capable device is detected" : "an error in the fake HIP";
}

HipError hipGetLastError(void) {
    HipError code = last_error;
    last_error = HIP_OK;
    return code;
}

HipError hipGetDeviceCount(int *count) {
    BEGIN_CALL();
    *count = fake_hip.gpu_count;
    return *count ? HIP_OK : error(NO_DEVICE);
}

HipError hipGetDevice(int *gpu) {
    BEGIN_CALL();
    *gpu = current_gpu;
    return HIP_OK;
}

HipError hipSetDevice(int gpu) {
    BEGIN_CALL();
    RULE(gpu >= 0 && gpu < fake_hip.gpu_count, "the GPU exists");
    current_gpu = gpu;
    return HIP_OK;
}

HipError hipGetDevicePropertiesR0600(struct hipDeviceProp_tR0600 *out, int gpu) {
    BEGIN_CALL();
    RULE(gpu >= 0 && gpu < fake_hip.gpu_count, "the GPU exists");
    HipProperties properties = {.name = "Fake GPU on the emulator", .cu_count = 256 >> gpu};
    snprintf(properties.arch, sizeof properties.arch, "%s", fake_hip.arch);
    memcpy(out, &properties, sizeof properties);
    return HIP_OK;
}

HipError hipMalloc(void **out, size_t bytes) {
    BEGIN_CALL();
    CAPTURE_RULE();
    if (heddle_emu_allocate(memory, bytes, out) != HEDDLE_OK)
        return error(HIP_OUT_OF_MEMORY);
    fake_hip.allocations++;
    return HIP_OK;
}

HipError hipFree(void *start) {
    BEGIN_CALL();
    HipError result = wait_for_gpu();
    RULE(heddle_emu_release(memory, start) == HEDDLE_OK, "the pointer came from hipMalloc");
    fake_hip.allocations--;
    return result;
}

HipError hipMemcpy(void *to, const void *from, size_t bytes, unsigned direction) {
    BEGIN_CALL();
    RULE(heddle_emu_contains(memory, direction == HIP_COPY_TO_DEVICE ? to : from, bytes),
         "the device's side lies within one allocation");
    HipError result = wait_for(resolve(NULL));
    memcpy(to, from, bytes);
    return result;
}

/* ---- Modules and launches ---- */

HipError hipModuleLoadData(HipModule *out, const void *image) {
    BEGIN_CALL();
    CAPTURE_RULE();
    size_t size;
    const char *broken = check_image(image, &size);
    RULE(!broken, broken);
    HeddleEmuObject *object;
    RULE(heddle_emu_load(image, size, &object) == HEDDLE_OK, heddle_error_message());
    *out = calloc(1, sizeof **out);
    **out = (struct ihipModule_t){.image = image, .object = object, .gpu = current_gpu};
    fake_hip.modules++;
    return HIP_OK;
}

HipError hipModuleGetFunction(HipFunction *out, HipModule module, const char *name) {
    BEGIN_CALL();
    if (heddle_emu_kernel(module->object, name, &module->function.kernel) != HEDDLE_OK)
        return error(NOT_FOUND);
    const char *broken =
        check_kernel(module->image, heddle_emu_kernel_info(module->function.kernel));
    RULE(!broken, broken);
    module->function.module = module;
    *out = &module->function;
    return HIP_OK;
}

HipError hipModuleUnload(HipModule module) {
    BEGIN_CALL();
    CAPTURE_RULE();
    RULE(module->pending_launches == 0, "no pending launch or graph uses the module");
    size_t size;
    RULE(!check_image(module->image, &size), "the image outlives the module");
    heddle_emu_unload(module->object);
    free(module);
    fake_hip.modules--;
    return HIP_OK;
}

/* HIP copies what the metadata lists, whatever size the caller gives. */
static HipError copy_arguments(Launch *launch, void **extra) {
    RULE(extra[0] == (void *)1 && extra[2] == (void *)2 && extra[4] == (void *)3,
         "`extra` is {1, buffer, 2, &size, 3}");
    const HeddleEmuKernelInfo *info = heddle_emu_kernel_info(launch->launch.kernel);
    for (uint32_t i = 0; i < info->argument_count; i++) {
        uint32_t offset = info->arguments[i].offset, size = info->arguments[i].size;
        RULE(offset + size <= MIN(*(size_t *)extra[3], sizeof launch->kernarg),
             "the buffer holds every argument");
        memcpy(launch->kernarg + offset, (char *)extra[1] + offset, size);
    }
    launch->launch.kernarg_bytes = MIN(info->kernarg_bytes, sizeof launch->kernarg);
    return HIP_OK;
}

static HipError enqueue(HipStream stream, const Launch *launch) {
    RULE(stream->gpu == launch->module->gpu && current_gpu == launch->module->gpu,
         "the module and the stream are the current GPU's");
    RULE(stream->captured_count < MAX_PENDING, "the fake's graphs are small");
    HipError result = stream->pending_count == MAX_PENDING ? drain(stream) : HIP_OK;
    if (stream->is_capturing)
        stream->captured[stream->captured_count++] = *launch;
    else
        stream->pending[stream->pending_count++] = *launch;
    launch->module->pending_launches++;
    return result;
}

HipError hipModuleLaunchKernel(HipFunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned lds_bytes, HipStream stream,
                               void **parameters, void **extra) {
    BEGIN_CALL();
    uint64_t threads = (uint64_t)block_x * block_y * block_z;
    RULE(grid_x && grid_y && grid_z && threads, "no dimension is zero");
    RULE(threads <= heddle_emu_kernel_info(function->kernel)->max_block_threads,
         "the block is within .max_flat_workgroup_size");
    RULE((uint64_t)grid_x * block_x <= UINT32_MAX && grid_y <= 65536 && grid_z <= 65536,
         "the grid is below 2^32 threads in x, and at most 65536 in y and z");
    RULE(extra && !parameters, "the arguments come in `extra` alone");
    Launch launch = {.module = function->module,
                     .launch = {.kernel = function->kernel,
                                .memory = memory,
                                .grid = {grid_x, grid_y, grid_z},
                                .block = {block_x, block_y, block_z},
                                .lds_bytes = lds_bytes}};
    HipError result = copy_arguments(&launch, extra);
    return result == HIP_OK ? enqueue(resolve(stream), &launch) : result;
}

/* ---- Events: each launch takes one millisecond ---- */

HipError hipEventCreateWithFlags(HipEvent *out, unsigned flags) {
    BEGIN_CALL();
    RULE(flags == HIP_EVENT_TIMED || flags == HIP_EVENT_UNTIMED, "the flags are known");
    *out = calloc(1, sizeof **out);
    fake_hip.events++;
    return HIP_OK;
}

HipError hipEventDestroy(HipEvent event) {
    BEGIN_CALL();
    free(event);
    fake_hip.events--;
    return HIP_OK;
}

HipError hipEventRecord(HipEvent event, HipStream stream) {
    BEGIN_CALL();
    event->stream = resolve(stream);
    RULE(!event->stream->is_capturing, "an event in a capture marks no real time");
    event->launches_before = event->stream->launches_run + event->stream->pending_count;
    return HIP_OK;
}

static bool has_passed(HipEvent event) {
    return !event->stream || event->stream->launches_run >= event->launches_before;
}

HipError hipEventQuery(HipEvent event) {
    BEGIN_CALL();
    CAPTURE_RULE();
    return has_passed(event) ? HIP_OK : error(NOT_READY);
}

HipError hipEventSynchronize(HipEvent event) {
    BEGIN_CALL();
    return event->stream ? wait_for(event->stream) : HIP_OK;
}

HipError hipEventElapsedTime(float *ms, HipEvent start, HipEvent stop) {
    BEGIN_CALL();
    RULE(start->stream && stop->stream && has_passed(stop), "both events have passed");
    *ms = (float)(stop->launches_before - start->launches_before);
    return HIP_OK;
}
