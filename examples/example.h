/* The chores of the longer examples; first_gemm.c shows them in full. Each example takes a device,
 * such as "hip", as its argument, and runs on the emulator without one. */
#pragma once

#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    HeddleContext *context;
    void *allocations[8];
    int allocation_count;
} Example;

static inline void check(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

static inline Example example_start(int argc, char **argv) {
    Example example = {0};
    check(heddle_context_create(argc > 1 ? argv[1] : "emu", NULL, &example.context));
    return example;
}

/* A copy of `host` on the device; if that is NULL, just the room. */
static inline void *on_device(Example *example, const void *host, size_t bytes) {
    void **memory = &example->allocations[example->allocation_count++];
    check(heddle_allocate(example->context, bytes, memory));
    if (host)
        check(heddle_upload(example->context, *memory, host, bytes));
    return *memory;
}

/* With it, Heddle may split K among workgroups, which can be ten times faster where m x n is small.
 */
static inline void offer_workspace(Example *example, HeddleGemm *gemm, HeddleOperands *operands) {
    gemm->workspace_bytes = 64 << 20;
    operands->workspace = on_device(example, NULL, gemm->workspace_bytes);
}

/* Returns the exit status. */
static inline int example_end(Example *example, int wrong_count) {
    printf("%d results are wrong\n", wrong_count);
    while (example->allocation_count)
        heddle_free(example->context, example->allocations[--example->allocation_count]);
    heddle_context_destroy(example->context);
    return wrong_count != 0;
}
