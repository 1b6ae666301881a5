#include "tests/runtime/devices/fake_hip/fake_hip.h"

#include "support/integers.h"
#include "tests/runtime/devices/fake_hip/loader_rules.h"
#include "tests/runtime/devices/fake_hip/program_calls.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, NOT_FOUND = 500, LAUNCH_FAILURE = 719 };
enum { PAGE_BYTES = 4096 };
enum { GPU_COUNT = 2, MAX_STREAMS = GPU_COUNT + 32, MAX_PENDING = 64, MAX_KERNARG_BYTES = 1024 };

struct gpu_function {
    const HeddleEmuKernel *kernel;
    GpuModule module;
};

struct gpu_module {
    const void *image; /* the caller's, which HIP may go on reading */
    HeddleEmuObject *object;
    struct gpu_function function;
    int gpu, pending_launches;
};

typedef struct {
    GpuModule module;
    HeddleEmuLaunch launch;
    char kernarg[MAX_KERNARG_BYTES];
} Launch;

struct gpu_stream {
    int gpu;
    bool is_capturing;
    Launch pending[MAX_PENDING], captured[MAX_PENDING];
    int pending_count, captured_count;
    long launches_run;
};

struct gpu_event {
    GpuStream stream;
    long launches_before;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu_stream streams[MAX_STREAMS]; /* first each GPU's default stream */
static int stream_count = GPU_COUNT, captures_under_way;
static HeddleEmuMemory *memory;
static _Thread_local int current_gpu;
static _Thread_local unsigned capture_mode;
static _Thread_local GpuError last_error;

static void unlock(pthread_mutex_t **held) {
    pthread_mutex_unlock(*held);
}

/* ROCm 6 remembers the answer of the last call, whatever it was. ROCm 7 keeps the last error until
 * hipGetLastError takes it, and does not count an unfinished event as one. */
static GpuError error(GpuError code) {
    if (ROCM_VERSION < 7 || (code != GPU_OK && code != GPU_NOT_READY))
        last_error = code;
    return code;
}

static GpuError violation(const char *function, const char *rule) {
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
    error(GPU_OK);                                                  \
    if (is_told_to_fail(__func__))                                  \
    return error(INVALID_VALUE)

#define RULE(condition, rule)                 \
    do {                                      \
        if (!(condition))                     \
            return violation(__func__, rule); \
    } while (0)

#define CAPTURE_RULE()                                               \
    RULE(!captures_under_way || capture_mode == GPU_CAPTURE_RELAXED, \
         "during a capture this needs the relaxed mode")

/* ---- Streams ---- */

static GpuStream resolve(GpuStream stream) {
    if (stream && (uintptr_t)stream != GPU_PER_THREAD_STREAM)
        return stream;
    streams[current_gpu].gpu = current_gpu;
    return &streams[current_gpu];
}

/* Launches take turns at the entry for firmware that preloads arguments and the one for older.
 * FAKE_HIP_PRODUCT_BITS=13 makes the GPU lose bits of fp8 products, as a real one does. */
static bool run(Launch *launch) {
    launch->launch.product_bits =
        (uint8_t)strtoul(getenv("FAKE_HIP_PRODUCT_BITS") ?: "0", NULL, 10);
    launch->launch.kernarg = launch->kernarg;
    launch->launch.no_preload = fake_hip.kernels_run++ % 2;
    HeddleEmuReport report = {0};
    bool is_clean = heddle_emu_launch(&launch->launch, &report) == HEDDLE_OK;
    if (!is_clean)
        violation("a kernel", heddle_error_message());
    heddle_emu_report_free(&report);
    return is_clean;
}

static GpuError drain(GpuStream stream) {
    GpuError result = GPU_OK;
    for (int i = 0; i < stream->pending_count; i++, stream->launches_run++) {
        if (!run(&stream->pending[i]))
            result = error(LAUNCH_FAILURE);
        stream->pending[i].module->pending_launches--;
    }
    stream->pending_count = 0;
    return result;
}

static GpuError wait_for(GpuStream stream) {
    RULE(!stream->is_capturing, "a capturing stream cannot be waited for");
    fake_hip.waits++;
    return drain(stream);
}

static GpuError wait_for_gpu(void) {
    GpuError result = wait_for(resolve(NULL));
    for (int i = GPU_COUNT; i < stream_count && result == GPU_OK; i++)
        if (streams[i].gpu == current_gpu)
            result = wait_for(&streams[i]);
    return result;
}

GpuError hipStreamSynchronize(GpuStream stream) {
    BEGIN_CALL();
    return wait_for(resolve(stream));
}

GpuError hipDeviceSynchronize(void) {
    BEGIN_CALL();
    /* It is called only as a device closes, after which no graph of its kernels may run. */
    for (GpuStream stream = streams; stream < streams + stream_count; stream++)
        while (stream->gpu == current_gpu && stream->captured_count)
            stream->captured[--stream->captured_count].module->pending_launches--;
    return wait_for_gpu();
}

GpuError hipStreamIsCapturing(GpuStream stream, unsigned *status) {
    BEGIN_CALL();
    *status = resolve(stream)->is_capturing;
    return GPU_OK;
}

GpuError hipThreadExchangeStreamCaptureMode(unsigned *mode) {
    BEGIN_CALL();
    unsigned previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return GPU_OK;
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

const char *hipGetErrorString(GpuError code) {
    return code == NO_DEVICE ? "no ROCm-capable device is detected" : "an error in the fake HIP";
}

GpuError hipGetLastError(void) {
    GpuError code = last_error;
    last_error = GPU_OK;
    return code;
}

GpuError hipGetDeviceCount(int *count) {
    BEGIN_CALL();
    *count = fake_hip.gpu_count;
    return *count ? GPU_OK : error(NO_DEVICE);
}

GpuError hipGetDevice(int *gpu) {
    BEGIN_CALL();
    *gpu = current_gpu;
    return GPU_OK;
}

GpuError hipSetDevice(int gpu) {
    BEGIN_CALL();
    RULE(gpu >= 0 && gpu < fake_hip.gpu_count, "the GPU exists");
    current_gpu = gpu;
    return GPU_OK;
}

GpuError hipGetDevicePropertiesR0600(struct hipDeviceProp_tR0600 *out, int gpu) {
    BEGIN_CALL();
    RULE(gpu >= 0 && gpu < fake_hip.gpu_count, "the GPU exists");
    HipProperties properties = {.name = "Fake GPU on the emulator", .cu_count = 256 >> gpu};
    snprintf(properties.arch, sizeof properties.arch, "%s",
             getenv("FAKE_HIP_ARCH") ?: fake_hip.arch);
    memcpy(out, &properties, sizeof properties);
    return GPU_OK;
}

GpuError hipMalloc(void **out, size_t bytes) {
    BEGIN_CALL();
    CAPTURE_RULE();
    if (heddle_emu_allocate(memory, bytes, out) != HEDDLE_OK)
        return error(GPU_OUT_OF_MEMORY);
    fake_hip.allocations++;
    return GPU_OK;
}

GpuError hipFree(void *start) {
    BEGIN_CALL();
    GpuError result = wait_for_gpu();
    RULE(heddle_emu_release(memory, start) == HEDDLE_OK, "the pointer came from hipMalloc");
    fake_hip.allocations--;
    return result;
}

GpuError hipMemcpy(void *to, const void *from, size_t bytes, unsigned direction) {
    BEGIN_CALL();
    RULE(heddle_emu_contains(memory, direction == HIP_COPY_TO_DEVICE ? to : from, bytes),
         "the device's side lies within one allocation");
    GpuError result = wait_for(resolve(NULL));
    memcpy(to, from, bytes);
    return result;
}

HEDDLE_API GpuError hipMemsetD8Async(void *to, uint8_t value, size_t bytes, GpuStream stream) {
    BEGIN_CALL();
    RULE(heddle_emu_contains(memory, to, bytes), "the bytes lie within one allocation");
    GpuError result = wait_for(resolve(stream));
    /* Pages that are zero and untouched stay free. */
    for (size_t i = 0; i < bytes; i += PAGE_BYTES) {
        char *page = (char *)to + i;
        size_t count = MIN(bytes - i, PAGE_BYTES);
        if (*page != (char)value || memcmp(page, page + 1, count - 1) != 0)
            memset(page, value, count);
    }
    return result;
}

/* ---- Modules and launches ---- */

/* With FAKE_HIP_MISREADS=MASK,FROM,TO the GPU takes one instruction for another: in each dword of
 * an image whose MASK bits are FROM, they become TO. */
static HeddleStatus load_as_read(const void *image, size_t size, HeddleEmuObject **object) {
    char *fault = getenv("FAKE_HIP_MISREADS");
    if (!fault)
        return heddle_emu_load(image, size, object);
    uint32_t mask = strtoul(fault, &fault, 16), from = strtoul(fault + 1, &fault, 16);
    uint32_t to = strtoul(fault + 1, NULL, 16), *words = malloc(size);
    memcpy(words, image, size);
    for (size_t i = 0; i < size / sizeof *words; i++)
        if ((words[i] & mask) == from)
            words[i] ^= from ^ to;
    HeddleStatus status = heddle_emu_load(words, size, object);
    free(words);
    return status;
}

GpuError hipModuleLoadData(GpuModule *out, const void *image) {
    BEGIN_CALL();
    CAPTURE_RULE();
    size_t size;
    const char *broken = check_image(image, &size);
    RULE(!broken, broken);
    HeddleEmuObject *object;
    RULE(load_as_read(image, size, &object) == HEDDLE_OK, heddle_error_message());
    *out = calloc(1, sizeof **out);
    **out = (struct gpu_module){.image = image, .object = object, .gpu = current_gpu};
    fake_hip.modules++;
    return GPU_OK;
}

GpuError hipModuleGetFunction(GpuFunction *out, GpuModule module, const char *name) {
    BEGIN_CALL();
    if (heddle_emu_kernel(module->object, name, &module->function.kernel) != HEDDLE_OK)
        return error(NOT_FOUND);
    const char *broken =
        check_kernel(module->image, heddle_emu_kernel_info(module->function.kernel));
    RULE(!broken, broken);
    module->function.module = module;
    *out = &module->function;
    return GPU_OK;
}

GpuError hipModuleUnload(GpuModule module) {
    BEGIN_CALL();
    CAPTURE_RULE();
    RULE(module->pending_launches == 0, "no pending launch or graph uses the module");
    size_t size;
    RULE(!check_image(module->image, &size), "the image outlives the module");
    heddle_emu_unload(module->object);
    free(module);
    fake_hip.modules--;
    return GPU_OK;
}

/* HIP copies what the metadata lists, whatever size the caller gives. */
static GpuError copy_arguments(Launch *launch, void **extra) {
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
    return GPU_OK;
}

static GpuError enqueue(GpuStream stream, const Launch *launch) {
    RULE(stream->gpu == launch->module->gpu && current_gpu == launch->module->gpu,
         "the module and the stream are the current GPU's");
    RULE(stream->captured_count < MAX_PENDING, "the fake's graphs are small");
    GpuError result = stream->pending_count == MAX_PENDING ? drain(stream) : GPU_OK;
    if (stream->is_capturing)
        stream->captured[stream->captured_count++] = *launch;
    else
        stream->pending[stream->pending_count++] = *launch;
    launch->module->pending_launches++;
    return result;
}

GpuError hipModuleLaunchKernel(GpuFunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned lds_bytes, GpuStream stream,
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
    GpuError result = copy_arguments(&launch, extra);
    return result == GPU_OK ? enqueue(resolve(stream), &launch) : result;
}

/* ---- Events: each launch takes one millisecond ---- */

GpuError hipEventCreateWithFlags(GpuEvent *out, unsigned flags) {
    BEGIN_CALL();
    RULE(flags == GPU_EVENT_TIMED || flags == GPU_EVENT_UNTIMED, "the flags are known");
    *out = calloc(1, sizeof **out);
    fake_hip.events++;
    return GPU_OK;
}

/* Even a failure destroys the event, since the caller can do no more about it. */
GpuError hipEventDestroy(GpuEvent event) {
    free(event);
    pthread_mutex_lock(&lock);
    fake_hip.events--;
    pthread_mutex_unlock(&lock);
    BEGIN_CALL();
    return GPU_OK;
}

GpuError hipEventRecord(GpuEvent event, GpuStream stream) {
    BEGIN_CALL();
    event->stream = resolve(stream);
    RULE(!event->stream->is_capturing, "an event in a capture marks no real time");
    event->launches_before = event->stream->launches_run + event->stream->pending_count;
    return GPU_OK;
}

static bool has_passed(GpuEvent event) {
    return !event->stream || event->stream->launches_run >= event->launches_before;
}

GpuError hipEventQuery(GpuEvent event) {
    BEGIN_CALL();
    CAPTURE_RULE();
    return has_passed(event) ? GPU_OK : error(GPU_NOT_READY);
}

GpuError hipEventSynchronize(GpuEvent event) {
    BEGIN_CALL();
    return event->stream ? wait_for(event->stream) : GPU_OK;
}

GpuError hipEventElapsedTime(float *ms, GpuEvent start, GpuEvent stop) {
    BEGIN_CALL();
    RULE(start->stream && stop->stream && has_passed(stop), "both events have passed");
    *ms = (float)(stop->launches_before - start->launches_before);
    return GPU_OK;
}
