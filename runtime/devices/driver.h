/* What each kind of device implements. The contracts are those of device.h. */
#pragma once

#include "runtime/devices/device.h"

typedef struct {
    const char *name;
    HeddleStatus (*open)(int ordinal, Device **device);
    void (*close)(Device *device);
    HeddleStatus (*load)(Device *device, const void *object, size_t size, const char *kernel_name,
                         DeviceModule **module);
    void (*unload)(Device *device, DeviceModule *module);
    HeddleStatus (*launch)(Device *device, DeviceModule *module, const DeviceLaunch *launch);
    HeddleStatus (*allocate)(Device *device, size_t bytes, void **memory);
    void (*free)(Device *device, void *memory);
    HeddleStatus (*copy)(Device *device, void *to, const void *from, size_t bytes, bool is_upload);
    HeddleStatus (*synchronize)(Device *device, void *stream);
    HeddleStatus (*time)(Device *device, void *stream, HeddleStatus (*enqueue)(void *context),
                         void *context, double *ms);
    /* These may be NULL. */
    size_t (*argument_bytes)(DeviceModule *module); /* else an AMD code object's metadata says */
    HeddleStatus (*assemble)(Device *device, void **object, size_t *size);
    void (*take_findings)(Device *device, void (*visit)(void *context, const DeviceFinding *),
                          void *context);
} Driver;

/* The first member of each driver's own device. */
struct Device {
    DeviceFacts facts;
};

extern const Driver emulator_driver, hip_driver, cuda_driver;
