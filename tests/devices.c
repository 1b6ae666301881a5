#include "tests/devices.h"

#include "support/integers.h"
#include "support/llvm.h"
#include "support/numbers.h"
#include "support/types.h"

#include <stdlib.h>
#include <string.h>

#define EXPECT_OK(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

TestDevice devices[DEVICE_COUNT] = {{"emu"}, {"hip"}, {"cuda"}};

void open_devices(void) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = "";
    int opened = 0;
    for (int i = !has_llvm(); i < DEVICE_COUNT; i++)
        opened +=
            heddle_context_create(devices[i].name, &options, &devices[i].context) == HEDDLE_OK;
    cr_assert(opened, "there is no device");
}

void close_devices(void) {
    for (int i = 0; i < DEVICE_COUNT; i++)
        heddle_context_destroy(devices[i].context);
}

bool is_hopper(const TestDevice *device) {
    return strcmp(heddle_context_arch(device->context), "sm_90a") == 0;
}

static size_t bytes_of(HeddleType type, int64_t count) {
    return (size_t)MAX(ceil_div(count * type_bits(type), 8), 1);
}

void *allocate(TestDevice *device, size_t bytes) {
    cr_assert_lt(device->allocation_count, MAX_ALLOCATIONS);
    void **memory = &device->allocations[device->allocation_count++];
    EXPECT_OK(heddle_allocate(device->context, MAX(bytes, 1), memory));
    return *memory;
}

void *upload(TestDevice *device, HeddleType type, int64_t count, const double *values, int step) {
    size_t bytes = bytes_of(type, count);
    void *host = calloc(bytes, 1), *memory = allocate(device, bytes);
    for (int64_t i = 0; i < count; i++)
        element_set(type, host, i, values[i * step]);
    EXPECT_OK(heddle_upload(device->context, memory, host, bytes));
    free(host);
    return memory;
}

void download(TestDevice *device, HeddleType type, int64_t count, const void *memory,
              double *values) {
    void *host = malloc(bytes_of(type, count));
    EXPECT_OK(heddle_synchronize(device->context, NULL));
    EXPECT_OK(heddle_download(device->context, host, memory, bytes_of(type, count)));
    for (int64_t i = 0; i < count; i++)
        values[i] = element_get(type, host, i);
    free(host);
}

void free_allocations(TestDevice *device) {
    while (device->allocation_count)
        heddle_free(device->context, device->allocations[--device->allocation_count]);
}
