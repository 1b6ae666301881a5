/* For tests that run on every device that is there, through the public API. */
#pragma once

#include "heddle/heddle.h"

#include <criterion/criterion.h>

enum { DEVICE_COUNT = 3, MAX_ALLOCATIONS = 12 };

typedef struct {
    const char *name;
    HeddleContext *context; /* NULL where it is absent */
    void *allocations[MAX_ALLOCATIONS];
    int allocation_count;
} TestDevice;

extern TestDevice devices[DEVICE_COUNT];

#define EACH_DEVICE(device)                                                       \
    for (TestDevice *device = devices; device < devices + DEVICE_COUNT; device++) \
        if (device->context)

void open_devices(void);
void close_devices(void);
bool is_hopper(const TestDevice *device);

void *allocate(TestDevice *device, size_t bytes);
/* Element i is values[i * step]. */
void *upload(TestDevice *device, HeddleType type, int64_t count, const double *values, int step);
/* Once all launches are over. */
void download(TestDevice *device, HeddleType type, int64_t count, const void *memory,
              double *values);
void free_allocations(TestDevice *device);
