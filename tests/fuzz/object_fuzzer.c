#include "codegen/amdgpu/object/assemble.h"
#include "heddle/tools.h"
#include "support/integers.h"
#include "tests/codegen/fill_kernel.h"
#include "tests/fuzz/fuzzer.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* So that no binary is kept as a seed, whatever is not an ELF file is first replaced with one. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    (void)seed;
    if (size < 4 || memcmp(data, "\177ELF", 4) != 0) {
        void *object;
        require(!amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &object, &size),
                "the fill kernel assembles");
        size = MIN(size, capacity);
        memcpy(data, object, size);
        free(object);
    }
    return LLVMFuzzerMutate(data, size, capacity);
}

static void run(const HeddleEmuKernel *kernel) {
    FillArguments arguments = {0};
    HeddleEmuLaunch launch = {.kernel = kernel,
                              .grid = {2, 1, 1},
                              .block = {64, 1, 1},
                              .kernarg = &arguments,
                              .kernarg_bytes = sizeof arguments,
                              .threads = 1,
                              .instruction_limit = 1000};
    require(!heddle_emu_memory_create(&launch.memory) &&
                !heddle_emu_allocate(launch.memory, 512, (void **)&arguments.out),
            "there is memory");
    HeddleEmuReport report = {0};
    accepted(heddle_emu_launch(&launch, &report));
    heddle_emu_report_free(&report);
    heddle_emu_memory_destroy(launch.memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    HeddleEmuObject *object;
    const HeddleEmuKernel *kernel;
    if (!accepted(heddle_emu_load(data, size, &object)))
        return 0;
    if (accepted(heddle_emu_kernel(object, NULL, &kernel)))
        run(kernel);
    heddle_emu_unload(object);
    return 0;
}
