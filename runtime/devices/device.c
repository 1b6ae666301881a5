#include "runtime/devices/driver.h"

#include "runtime/devices/code_object.h"
#include "support/status.h"

static const Driver *const drivers[DEVICE_KIND_COUNT] = {
    [DEVICE_EMULATOR] = &emulator_driver,
    [DEVICE_HIP] = &hip_driver,
    [DEVICE_CUDA] = &cuda_driver,
};

static const Driver *driver_of(const Device *device) {
    return drivers[device->facts.kind];
}

HeddleStatus device_open(DeviceKind kind, int ordinal, Device **device) {
    if ((unsigned)kind >= DEVICE_KIND_COUNT)
        return fail(HEDDLE_INVALID, "%d is no kind of device", (int)kind);
    TRY(drivers[kind]->open(ordinal, device));
    (*device)->facts.kind = kind;
    (*device)->facts.ordinal = ordinal;
    return HEDDLE_OK;
}

void device_close(Device *device) {
    if (device)
        driver_of(device)->close(device);
}

const DeviceFacts *device_facts(const Device *device) {
    return &device->facts;
}

const char *device_kind_name(DeviceKind kind) {
    return drivers[kind]->name;
}

HeddleStatus device_assemble(Device *device, void **object, size_t *size) {
    const Driver *driver = driver_of(device);
    return driver->assemble ? driver->assemble(device, object, size) : HEDDLE_OK;
}

HeddleStatus device_load(Device *device, const void *object, size_t size, const char *kernel_name,
                         DeviceModule **module) {
    return driver_of(device)->load(device, object, size, kernel_name, module);
}

HeddleStatus device_kernel_demands(Device *device, DeviceModule *module, const void *object,
                                   size_t size, const char *kernel_name, KernelDemands *demands) {
    if (!driver_of(device)->argument_bytes)
        return code_object_demands(object, size, kernel_name, demands);
    *demands = (KernelDemands){driver_of(device)->argument_bytes(module)};
    return HEDDLE_OK;
}

void device_unload(Device *device, DeviceModule *module) {
    if (module)
        driver_of(device)->unload(device, module);
}

HeddleStatus device_launch(Device *device, DeviceModule *module, const DeviceLaunch *launch) {
    return driver_of(device)->launch(device, module, launch);
}

HeddleStatus device_allocate(Device *device, size_t bytes, void **memory) {
    *memory = NULL;
    return bytes ? driver_of(device)->allocate(device, bytes, memory) : HEDDLE_OK;
}

void device_free(Device *device, void *memory) {
    if (memory)
        driver_of(device)->free(device, memory);
}

HeddleStatus device_upload(Device *device, void *to_device, const void *from, size_t bytes) {
    return bytes ? driver_of(device)->copy(device, to_device, from, bytes, true) : HEDDLE_OK;
}

HeddleStatus device_download(Device *device, void *to, const void *from_device, size_t bytes) {
    return bytes ? driver_of(device)->copy(device, to, from_device, bytes, false) : HEDDLE_OK;
}

HeddleStatus device_synchronize(Device *device, void *stream) {
    return driver_of(device)->synchronize(device, stream);
}

HeddleStatus device_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *context),
                         void *context, double *ms) {
    return driver_of(device)->time(device, stream, enqueue, context, ms);
}

void device_take_findings(Device *device, void (*visit)(void *context, const DeviceFinding *),
                          void *context) {
    if (driver_of(device)->take_findings)
        driver_of(device)->take_findings(device, visit, context);
}
