/* These programs see the public headers alone, and link to the shared library. */
#pragma once

#include "tests/runtime/requests.h"

#include <sys/mman.h>
#include <unistd.h>

/* A copy that ends where memory does, so that a library whose struct has grown since cannot read
 * or write past the program's unnoticed. */
static inline void *at_edge(const void *value, size_t bytes) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - bytes, value, bytes);
}

#define AT_EDGE(value) ((__typeof__(value) *)at_edge(&(value), sizeof(value)))
#define NEW_AT_EDGE(Type, INIT) ((Type *)at_edge(&(Type)INIT, sizeof(Type)))

static inline HeddleContext *start_emulator(void) {
    HeddleOptions *options = NEW_AT_EDGE(HeddleOptions, HEDDLE_OPTIONS_INIT);
    options->cache_folder = "";
    options->cu_count = 64;
    HeddleContext *context;
    assert_ok(heddle_context_create("emu", options, &context));
    return context;
}

static inline void fill_small_integers(float *values, size_t count, unsigned seed) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((i * i + seed * i) % 7) - 3;
}
