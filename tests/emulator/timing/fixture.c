#include "tests/emulator/timing/fixture.h"

#include <stdlib.h>

static HeddleEstimate estimate;
static HeddleEmuObject *object;

HeddleStatus try_estimate(const Timed *timed, const HeddleEstimate **out) {
    heddle_estimate_free(&estimate);
    heddle_emu_unload(object);
    size_t size;
    void *bytes = assemble_snippet(&(Snippet){.code = timed->code}, &size);
    expect_ok(heddle_emu_load(bytes, size, &object));
    free(bytes);

    void *buffers[2];
    HeddleEmuLaunch launch = {.grid = {timed->workgroups ?: 1, 1, 1},
                              .block = {64 * (timed->waves ?: 4), 1, 1},
                              .kernarg = buffers,
                              .kernarg_bytes = sizeof buffers,
                              .lds_bytes = timed->lds_bytes,
                              .instruction_limit = timed->instruction_limit};
    expect_ok(heddle_emu_kernel(object, NULL, &launch.kernel));
    expect_ok(heddle_emu_memory_create(&launch.memory));
    for (int i = 0; i < 2; i++)
        expect_ok(heddle_emu_reserve(launch.memory, timed->buffer_bytes ?: 1 << 30, &buffers[i]));
    if (timed->indices) {
        buffers[1] = (void *)timed->indices;
        expect_ok(heddle_emu_register(launch.memory, buffers[1], timed->index_bytes));
    }
    HeddleEstimateOptions options = {.cu_count = timed->cu_count, .timeline = timed->timeline};
    HeddleStatus status = heddle_estimate(&launch, &options, &estimate);
    heddle_emu_memory_destroy(launch.memory);
    *out = &estimate;
    return status;
}

const HeddleEstimate *estimate_of(Timed timed) {
    const HeddleEstimate *result;
    expect_ok(try_estimate(&timed, &result));
    return result;
}
