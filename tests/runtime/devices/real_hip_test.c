/* Against AMD's own libraries, as far as that goes without a GPU. `./dev hip` fetches them. */
#include "codegen/amdgpu/object/assemble.h"
#include "runtime/devices/device.h"
#include "runtime/devices/hip_library.h"
#include "tests/codegen/fill_kernel.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static void *load_real(const char *path) {
    if (access(path, R_OK) != 0)
        cr_skip_test("%s is absent; ./dev hip fetches it", path);
    void *library = dlopen(path, RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    return library;
}

Test(real_hip, has_every_function_and_says_when_there_is_no_gpu) {
    load_real("build-tools/hip/lib/libamdhip64.so");
    HipLibrary hip;
    cr_assert_eq(hip_library_open(&hip), HEDDLE_OK, "%s", heddle_error_message());
    Device *device;
    if (device_open(DEVICE_HIP, 0, &device) == HEDDLE_OK) {
        cr_expect_eq(strncmp(device_facts(device)->arch, "gfx", 3), 0);
        cr_expect_gt(device_facts(device)->cu_count, 0);
        device_close(device);
    } else {
        cr_expect_eq(device_open(DEVICE_HIP, 0, &device), HEDDLE_NO_DEVICE);
        cr_expect(strstr(heddle_error_message(), "no AMD GPU"), "%s", heddle_error_message());
    }
}

Test(real_hip, is_named_when_it_is_not_installed) {
    HipLibrary hip;
    HeddleStatus status = hip_library_open(&hip);
    if (status == HEDDLE_OK)
        cr_skip_test("ROCm is installed");
    cr_expect_eq(status, HEDDLE_NO_DEVICE);
    cr_expect(strstr(heddle_error_message(), "libamdhip64.so.7"), "%s", heddle_error_message());
}

/* Every handle of comgr is one 64-bit word, and every call returns 0 for success. */
#define COMGR(function, types, ...) \
    cr_assert_eq(((int(*) types)dlsym(comgr, "amd_comgr_" #function))(__VA_ARGS__), 0, #function)

/* HIP reads code objects through comgr, which needs no GPU. */
Test(real_hip, reads_our_metadata_and_finds_the_descriptor) {
    enum { EXECUTABLE = 8 };
    void *comgr = load_real("build-tools/hip/lib/libamd_comgr.so"), *object;
    size_t size;
    cr_assert_eq(amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &object, &size),
                 HEDDLE_OK);
    uint64_t data, root, kernels, symbol;
    size_t kernel_count;
    COMGR(create_data, (int, uint64_t *), EXECUTABLE, &data);
    COMGR(set_data, (uint64_t, size_t, const char *), data, size, object);
    COMGR(get_data_metadata, (uint64_t, uint64_t *), data, &root);
    COMGR(metadata_lookup, (uint64_t, const char *, uint64_t *), root, "amdhsa.kernels", &kernels);
    COMGR(get_metadata_list_size, (uint64_t, size_t *), kernels, &kernel_count);
    cr_expect_eq(kernel_count, 1);
    COMGR(symbol_lookup, (uint64_t, const char *, uint64_t *), data, "fill.kd", &symbol);
    COMGR(destroy_metadata, (uint64_t), kernels);
    COMGR(destroy_metadata, (uint64_t), root);
    COMGR(release_data, (uint64_t), data);
    free(object);
}
