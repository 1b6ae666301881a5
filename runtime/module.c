/* Running a code object that the caller brings. */
#include "runtime/context.h"

#include <stdlib.h>

struct HeddleModule {
    Device *device;
    DeviceModule *code;
    size_t argument_bytes;
};

HeddleStatus heddle_module_load(HeddleContext *context, const void *object, size_t size,
                                const char *kernel_name, HeddleModule **module) {
    REQUIRE(module);
    *module = NULL;
    REQUIRE(context);
    REQUIRE(object);
    REQUIRE(kernel_name);
    DeviceModule *code = NULL;
    TRY(device_load(context->device, object, size, kernel_name, &code));
    *module = malloc(sizeof **module);
    if (!*module) {
        device_unload(context->device, code);
        return fail(HEDDLE_NO_MEMORY, "no memory to keep %s", kernel_name);
    }
    **module = (HeddleModule){context->device, code};
    HeddleStatus status = device_argument_bytes(context->device, code, object, size, kernel_name,
                                                &(*module)->argument_bytes);
    if (status != HEDDLE_OK) {
        heddle_module_release(*module);
        *module = NULL;
    }
    return status;
}

HeddleStatus heddle_module_launch(const HeddleModule *module, const uint32_t grid[3],
                                  uint32_t block_threads, const void *arguments,
                                  size_t argument_bytes, void *stream) {
    REQUIRE(module);
    REQUIRE(grid);
    if (argument_bytes)
        REQUIRE(arguments);
    if (argument_bytes < module->argument_bytes)
        return fail(HEDDLE_INVALID, "the argument block has %zu bytes, but the kernel takes %zu",
                    argument_bytes, module->argument_bytes);
    DeviceLaunch launch = {.grid = {grid[0], grid[1], grid[2]},
                           .block_threads = block_threads,
                           .arguments = arguments,
                           .argument_bytes = argument_bytes,
                           .stream = stream};
    return device_launch(module->device, module->code, &launch);
}

void heddle_module_release(HeddleModule *module) {
    if (module)
        device_unload(module->device, module->code);
    free(module);
}
