/* Running a code object that the caller brings. */
#include "runtime/context.h"

#include <stdlib.h>

struct HeddleModule {
    Device *device;
    DeviceModule *code;
    uint32_t dynamic_lds_bytes;
    KernelDemands demands;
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
    **module = (HeddleModule){context->device, code,
                              object_dynamic_lds_bytes(context->machine.target, object, size)};
    HeddleStatus status = device_kernel_demands(context->device, code, object, size, kernel_name,
                                                &(*module)->demands);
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
    const KernelDemands *demands = &module->demands;
    if (argument_bytes < demands->argument_bytes)
        return fail(HEDDLE_INVALID, "the argument block has %zu bytes, but the kernel takes %zu",
                    argument_bytes, demands->argument_bytes);
    if (demands->block_threads && block_threads != demands->block_threads)
        return fail(HEDDLE_INVALID, "block_threads is %u, but the kernel was built for %u",
                    block_threads, demands->block_threads);
    DeviceLaunch launch = {.grid = {grid[0], grid[1], grid[2]},
                           .block_threads = block_threads,
                           .dynamic_lds_bytes = module->dynamic_lds_bytes,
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
