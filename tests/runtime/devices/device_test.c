#include "codegen/amdgpu/object/assemble.h"
#include "runtime/devices/device.h"
#include "runtime/devices/hip_library.h"
#include "support/integers.h"
#include "tests/codegen/fill_kernel.h"
#include "tests/runtime/devices/load_fake_hip.h"

#include <elf.h>
#include <pthread.h>
#include <string.h>

#define MUST(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

enum { VALUES = 128 };

static void *object;
static size_t object_size;
static FakeHip *fake;
static HipLibrary hip;

static void assemble_fill(void) {
    MUST(amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &object, &object_size));
}

static void start_fake(int version) {
    fake = dlsym(load_fake_hip(version), "fake_hip");
    MUST(hip_library_open(&hip));
}

static void start_rocm7(void) {
    assemble_fill();
    start_fake(7);
}

TestSuite(device, .init = assemble_fill);
TestSuite(hip, .init = start_rocm7);

typedef struct {
    Device *device;
    DeviceModule *module;
    void *out, *stream;
    uint32_t base;
} Fill;

static HeddleStatus prepare(Fill *fill) {
    TRY(device_allocate(fill->device, VALUES * sizeof(uint32_t), &fill->out));
    return device_load(fill->device, object, object_size, "fill", &fill->module);
}

static Fill open_fill(DeviceKind kind, int ordinal) {
    Fill fill = {.base = 1000};
    MUST(device_open(kind, ordinal, &fill.device));
    MUST(prepare(&fill));
    return fill;
}

static void release(Fill *fill) {
    device_unload(fill->device, fill->module);
    device_free(fill->device, fill->out);
    fill->module = fill->out = NULL;
}

static void close_fill(Fill *fill) {
    release(fill);
    device_close(fill->device);
}

static HeddleStatus launch_over(const Fill *fill, DeviceSpan *spans, size_t span_count) {
    FillArguments arguments = {fill->out, fill->base, 0};
    DeviceLaunch launch = {{VALUES / 64, 1, 1},     64,           &arguments,
                           sizeof arguments,        fill->stream, .spans = spans,
                           .span_count = span_count};
    return device_launch(fill->device, fill->module, &launch);
}

static HeddleStatus launch(void *fill) {
    return launch_over(fill, NULL, 0);
}

static HeddleStatus check(const Fill *fill) {
    uint32_t values[VALUES];
    TRY(device_synchronize(fill->device, fill->stream));
    TRY(device_download(fill->device, values, fill->out, sizeof values));
    for (uint32_t i = 0; i < VALUES; i++)
        if (values[i] != fill->base + i)
            return fail(HEDDLE_FINDING, "value %u is %u", i, values[i]);
    return HEDDLE_OK;
}

static void expect_failure(HeddleStatus status, HeddleStatus expected, const char *words) {
    cr_expect_eq(status, expected);
    cr_expect(strstr(heddle_error_message(), words), "%s", heddle_error_message());
}

static void expect_fill_works(DeviceKind kind) {
    Fill fill = open_fill(kind, 0);
    cr_expect_str_eq(device_facts(fill.device)->arch, "gfx950");
    cr_expect_eq(device_facts(fill.device)->cu_count, 256);
    MUST(launch(&fill));
    MUST(check(&fill));
    close_fill(&fill);
}

Test(device, emulator_runs_a_kernel) {
    expect_fill_works(DEVICE_EMULATOR);
}

Test(device, hip_runs_a_kernel_under_rocm_6) {
    start_fake(6);
    expect_fill_works(DEVICE_HIP);
    cr_expect_eq(fake->kernels_run, 1);
    expect_nothing_left(fake);
}

Test(hip, runs_a_kernel_under_rocm_7) {
    expect_fill_works(DEVICE_HIP);
    expect_nothing_left(fake);
}

static void count_out_of_bounds(void *count, const DeviceFinding *finding) {
    *(int *)count += !finding->is_warning && strcmp(finding->kind, "out-of-bounds") == 0;
}

Test(device, emulator_checks_host_memory_against_the_spans) {
    Fill fill = open_fill(DEVICE_EMULATOR, 0), on_host = fill;
    uint32_t values[VALUES] = {0};
    on_host.out = values;
    DeviceSpan spans[] = {{values + 50, 78 * sizeof *values}, {0}, {values, 60 * sizeof *values}};
    MUST(launch_over(&on_host, spans, COUNT_OF(spans)));
    cr_expect_eq(values[VALUES - 1], fill.base + VALUES - 1);

    spans[0].bytes--;
    cr_expect_eq(launch_over(&on_host, spans, COUNT_OF(spans)), HEDDLE_FINDING);
    cr_expect_eq(launch(&on_host), HEDDLE_FINDING);
    int count = 0;
    device_take_findings(fill.device, count_out_of_bounds, &count);
    device_take_findings(fill.device, count_out_of_bounds, &count);
    cr_expect_eq(count, 2);
    close_fill(&fill);
}

Test(device, emulator_refuses_what_it_cannot_do) {
    Fill fill = open_fill(DEVICE_EMULATOR, 0);
    char bytes[VALUES * 4 + 1] = {0};
    double ms;
    expect_failure(device_upload(fill.device, fill.out, bytes, sizeof bytes), HEDDLE_INVALID,
                   "513");
    expect_failure(device_time(fill.device, NULL, launch, &fill, &ms), HEDDLE_UNSUPPORTED, "clock");
    close_fill(&fill);
    expect_failure(device_open(DEVICE_EMULATOR, 1, &fill.device), HEDDLE_NO_DEVICE, "emulator 1");
}

Test(hip, names_a_missing_gpu_or_kernel) {
    Device *device;
    expect_failure(device_open(DEVICE_HIP, 2, &device), HEDDLE_NO_DEVICE, "GPU 2; HIP finds 2");
    MUST(device_open(DEVICE_HIP, 0, &device));
    DeviceModule *module;
    expect_failure(device_load(device, object, object_size, "other", &module), HEDDLE_DEVICE_ERROR,
                   "hipModuleGetFunction");
    device_close(device);
    fake->gpu_count = 0;
    expect_failure(device_open(DEVICE_HIP, 0, &device), HEDDLE_NO_DEVICE, "no AMD GPU");
    cr_expect_eq(hip.hipGetLastError(), GPU_OK);
    expect_nothing_left(fake);
}

Test(hip, leaves_the_current_gpu_alone) {
    Fill fill = open_fill(DEVICE_HIP, 1);
    cr_expect_eq(device_facts(fill.device)->cu_count, 128);
    MUST(launch(&fill));
    MUST(check(&fill));
    close_fill(&fill);
    int current = -1;
    hip.hipGetDevice(&current);
    cr_expect_eq(current, 0);
    expect_nothing_left(fake);
}

Test(hip, launches_on_the_callers_stream_without_waiting) {
    Fill fill = open_fill(DEVICE_HIP, 0);
    fill.stream = fake->create_stream();
    MUST(launch(&fill));
    cr_expect_eq(fake->waits + fake->events, 0);
    MUST(device_synchronize(fill.device, NULL));
    cr_expect_eq(fake->kernels_run, 0);
    MUST(check(&fill));
    double ms;
    MUST(device_time(fill.device, fill.stream, launch, &fill, &ms));
    cr_expect_eq(ms, 1.0);
    close_fill(&fill);
    expect_nothing_left(fake);
}

/* Loading and unloading are when retired modules are looked at. */
static int modules_after_a_sweep(Device *device) {
    DeviceModule *module;
    MUST(device_load(device, object, object_size, "fill", &module));
    device_unload(device, module);
    return fake->modules;
}

Test(hip, keeps_a_module_until_its_launches_on_every_stream_are_over) {
    Fill old = open_fill(DEVICE_HIP, 0), new = old;
    MUST(prepare(&new));
    void *streams[] = {fake->create_stream(), fake->create_stream()};
    for (int i = 0; i < 2; i++) {
        old.stream = streams[i];
        MUST(launch(&old));
    }
    device_unload(old.device, old.module);
    cr_expect_eq(fake->waits, 0);
    for (int i = 0; i < 2; i++) {
        cr_expect_eq(modules_after_a_sweep(old.device), 2);
        new.stream = streams[i];
        MUST(launch(&new));
        cr_expect_eq(modules_after_a_sweep(old.device), 2);
        MUST(check(&new));
    }
    cr_expect_eq(modules_after_a_sweep(old.device), 1);
    MUST(check(&old));
    device_free(old.device, old.out);
    close_fill(&new);
    expect_nothing_left(fake);
}

/* Loading polls the fence of a retired module, whose launch is still pending. */
static void poll_an_unfinished_event(GpuError hosts_error) {
    Fill old = open_fill(DEVICE_HIP, 0), new = old;
    MUST(prepare(&new));
    MUST(launch(&old));
    device_unload(old.device, old.module);
    MUST(launch(&new));
    void *memory;
    if (hosts_error)
        cr_assert_eq(hip.hipMalloc(&memory, SIZE_MAX / 2), hosts_error);
    cr_expect_eq(modules_after_a_sweep(old.device), 2);
    cr_expect_eq(hip.hipGetLastError(), hosts_error);
    device_free(old.device, old.out);
    close_fill(&new);
}

Test(hip, polling_leaves_the_host_programs_error_pending) {
    poll_an_unfinished_event(GPU_OUT_OF_MEMORY);
    poll_an_unfinished_event(GPU_OK);
}

Test(device, polling_leaves_no_error_under_rocm_6) {
    start_fake(6);
    poll_an_unfinished_event(GPU_OK);
}

Test(hip, keeps_a_captured_module_and_does_not_break_the_capture) {
    Fill fill = open_fill(DEVICE_HIP, 0);
    fill.stream = fake->create_stream();
    fake->begin_capture(fill.stream);
    MUST(launch(&fill));
    device_unload(fill.device, fill.module);
    fill.module = NULL;
    cr_expect_eq(modules_after_a_sweep(fill.device), 1);
    fake->end_capture(fill.stream);
    cr_expect(fake->replay(fill.stream));
    MUST(check(&fill));
    close_fill(&fill);
    expect_nothing_left(fake);
}

Test(hip, survives_more_streams_than_a_module_tracks) {
    Fill fill = open_fill(DEVICE_HIP, 0);
    for (int i = 0; i < 20; i++) {
        fill.stream = fake->create_stream();
        MUST(launch(&fill));
    }
    device_unload(fill.device, fill.module);
    fill.module = NULL;
    cr_expect_eq(modules_after_a_sweep(fill.device), 1);
    close_fill(&fill);
    cr_expect_eq(fake->kernels_run, 20);
    expect_nothing_left(fake);
}

static HeddleStatus use_everything(Fill *fill) {
    static const uint32_t zeros[VALUES];
    double ms;
    TRY(prepare(fill));
    TRY(device_upload(fill->device, fill->out, zeros, sizeof zeros));
    TRY(device_time(fill->device, NULL, launch, fill, &ms));
    return check(fill);
}

static void *use_often(void *device) {
    HeddleStatus status = HEDDLE_OK;
    for (uint32_t i = 0; i < 10 && status == HEDDLE_OK; i++) {
        Fill fill = {.device = device, .base = i};
        status = use_everything(&fill);
        release(&fill);
    }
    return status == HEDDLE_OK ? device : NULL;
}

Test(hip, threads_share_a_device) {
    Device *device;
    MUST(device_open(DEVICE_HIP, 1, &device));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, use_often, device), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        cr_expect_eq(result, device);
    }
    device_close(device);
    expect_nothing_left(fake);
}

Test(hip, survives_the_failure_of_each_call) {
    int failures = 0;
    for (long call = 1;; call++) {
        fake->failed_function = NULL;
        fake->failing_call = fake->calls + call;
        Fill fill = {.base = call};
        HeddleStatus status = device_open(DEVICE_HIP, 1, &fill.device);
        if (status == HEDDLE_OK)
            status = use_everything(&fill);
        const char *failed = fake->failed_function;
        fake->failing_call = 0;
        if (status != HEDDLE_OK) {
            cr_assert(failed && strstr(heddle_error_message(), failed), "%s",
                      heddle_error_message());
            failures++;
        }
        cr_expect_eq(hip.hipGetLastError(), GPU_OK);
        if (fill.device) {
            release(&fill);
            MUST(use_everything(&fill));
            close_fill(&fill);
        }
        expect_nothing_left(fake);
        if (!failed)
            break;
        hip.hipSetDevice(0);
    }
    cr_expect_geq(failures, 25);
}

/* The fake is worth something only if it notices. */
static void expect_violation(HeddleStatus status) {
    cr_expect_eq(status, HEDDLE_DEVICE_ERROR);
    cr_expect_eq(fake->violations, 1);
    fake->violations = 0;
}

Test(hip, the_fake_enforces_the_loaders_and_the_launch_rules) {
    Fill fill = open_fill(DEVICE_HIP, 0);
    FillArguments arguments = {0};
    const DeviceLaunch bad[] = {
        {.grid = {0, 1, 1}, 64, &arguments, sizeof arguments},
        {.grid = {1, 65537, 1}, 64, &arguments, sizeof arguments},
        {.grid = {1 << 26, 1, 1}, 64, &arguments, sizeof arguments},
        {.grid = {1, 1, 1}, 128, &arguments, sizeof arguments},
        {.grid = {1, 1, 1}, 64, &arguments, 8},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_violation(device_launch(fill.device, fill.module, &bad[i]));

    Elf64_Ehdr *header = object;
    Elf64_Phdr *first_load = (Elf64_Phdr *)(header + 1) + 1;
    void *fields[] = {&header->e_type, &header->e_flags, &header->e_ident[EI_OSABI],
                      &first_load->p_vaddr};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        DeviceModule *module;
        *(char *)fields[i] ^= 2;
        expect_violation(device_load(fill.device, object, object_size, "fill", &module));
        *(char *)fields[i] ^= 2;
    }
    close_fill(&fill);
}
