#include "tests/fuzz/selecting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    KernelSelector *selector = selector_create();
    if (accepted(selector_load_logic(selector, as_file(data, size), &reading_reporter)))
        select_some(selector);
    selector_destroy(selector);
    return 0;
}
