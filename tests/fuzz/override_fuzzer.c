#include "tests/fuzz/selecting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    KernelSelector *selector = selector_create();
    Gpu gpu = fuzzed_gpu();
    if (accepted(selector_load_overrides(selector, &gpu, as_file(data, size), &reading_reporter)))
        select_some(selector);
    selector_destroy(selector);
    return 0;
}
