/* The chores of the examples that build a kernel on a matrix product: D (m x n, f32) from A (m x k)
 * and B (n x k), all with their rows contiguous. transpose.c shows such chores in full. */
#pragma once

#include "example.h"

#include <heddle/graph.h>

#include <string.h>

/* No size is a multiple of its tile's. */
enum { M = 150, N = 200, K = 336, TILE = 128, STEP = 64 };

/* What every such kernel's arguments start with. */
typedef struct {
    void *a, *b, *d;
    int32_t m, n, k;
} Matrices;

typedef struct {
    HeddleBuilder *builder;
    HeddleTensor a, b, d;
    HeddleTile tile; /* of D */
} Kernel;

/* For the example's device. Workgroup (x, y) has tile (x, y) of D. */
static inline Kernel kernel_start(const Example *example, HeddleType type_a) {
    HeddleBuilderOptions options = HEDDLE_BUILDER_OPTIONS_INIT;
    options.name = "example";
    options.arch = heddle_context_arch(example->context);
    options.waves[0] = 8;
    options.waves[1] = 1;
    options.stages = 3;
    HeddleBuilder *b;
    check(heddle_builder_create(&options, &b));
    Kernel kernel = {b, .tile.size = {TILE, TILE}};
    kernel.a = (HeddleTensor){type_a, heddle_build_pointer_argument(b, "a", 16), .inner = 1};
    kernel.b = (HeddleTensor){HEDDLE_BF16, heddle_build_pointer_argument(b, "b", 16), .inner = 1};
    kernel.d = (HeddleTensor){HEDDLE_F32, heddle_build_pointer_argument(b, "d", 4), .inner = 1};
    kernel.a.extent[0] = kernel.d.extent[0] = heddle_build_integer_argument(b, "m", 1, 16384, 1);
    kernel.b.extent[0] = kernel.d.extent[1] = heddle_build_integer_argument(b, "n", 1, 16384, 1);
    kernel.a.extent[1] = kernel.b.extent[1] = heddle_build_integer_argument(b, "k", 16, 16384, 16);
    for (int axis = 0; axis < 2; axis++)
        kernel.tile.origin[axis] =
            heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, heddle_build_workgroup(b, axis),
                                heddle_build_integer(b, TILE));
    return kernel;
}

/* The tile of A (side 0) or of B (side 1) in the K step that starts at `k`. */
static inline HeddleTile step_tile(const Kernel *kernel, int side, HeddleExpr k) {
    return (HeddleTile){{kernel->tile.origin[side], k}, {TILE, STEP}};
}

static inline HeddleValue zeros(const Kernel *kernel) {
    return heddle_build_fill(kernel->builder, HEDDLE_F32, kernel->tile.size,
                             heddle_build_integer(kernel->builder, 0));
}

/* Compiles the kernel, runs it and waits. */
static inline void kernel_run(const Example *example, const Kernel *kernel, const void *arguments) {
    HeddleGraph *graph;
    HeddleCode code;
    HeddleModule *module;
    const uint32_t grid[] = {(M + TILE - 1) / TILE, (N + TILE - 1) / TILE, 1};
    check(heddle_builder_finish(kernel->builder, &graph));
    check(heddle_graph_compile(graph, &code));
    check(heddle_module_load(example->context, code.object, code.size, "example", &module));
    check(heddle_module_launch(module, grid, code.block_threads, arguments, code.argument_bytes,
                               NULL));
    check(heddle_synchronize(example->context, NULL));
    heddle_module_release(module);
    free(code.object);
    heddle_graph_destroy(graph);
}

/* Element (row, k) of matrix number `which`: a small integer, so that all sums are exact. */
static inline int input(int which, int row, int k) {
    return (int)((uint32_t)(which * 1000003 + row * K + k) * 2654435761U >> 16) % 9 - 4;
}

static inline float product(int first, int row, int second, int column) {
    int sum = 0;
    for (int k = 0; k < K; k++)
        sum += input(first, row, k) * input(second, column, k);
    return (float)sum;
}

/* Matrix number `which` in bf16, which is the upper half of an f32. */
static inline void *bf16_on_device(Example *example, int which, int rows) {
    static uint16_t host[(M > N ? M : N) * K];
    for (int i = 0; i < rows * K; i++) {
        float value = (float)input(which, i / K, i % K);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        host[i] = (uint16_t)(bits >> 16);
    }
    return on_device(example, host, sizeof *host * rows * K);
}
