#pragma once

#include "tests/runtime/devices/fake_hip/fake_hip.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Puts the fake libamdhip64.so.VERSION in the process, as a host program would bring its own HIP.
 */
static inline void *load_fake_hip(int version) {
    char path[4096];
    snprintf(path, sizeof path, "%s/rocm%d/libamdhip64.so.%d", FAKE_HIP, version, version);
    void *library = dlopen(path, RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    return library;
}

static inline void expect_nothing_left(const FakeHip *hip) {
    cr_expect(!hip->violations && !hip->modules && !hip->events && !hip->allocations,
              "%d violations, and %d modules, %d events and %d allocations left", hip->violations,
              hip->modules, hip->events, hip->allocations);
}
