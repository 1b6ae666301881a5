/* Builds a kernel that is no GEMM: it copies a column-major f32 matrix to a row-major bf16 one.
 * The tile passes through LDS, so that both its loads and its stores are contiguous.
 *
 * Usage: transpose [DEVICE], by default the emulator. */
#include <heddle/graph.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILE = 64, ROWS = 100, COLUMNS = 75, MAX_SIDE = 1 << 20 };

typedef struct {
    void *from, *to;
    int32_t rows, columns;
} Arguments;

static void check(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

static HeddleGraph *build_transpose(const char *arch) {
    HeddleBuilderOptions options = HEDDLE_BUILDER_OPTIONS_INIT;
    options.name = "transpose";
    options.arch = arch;
    HeddleBuilder *b;
    check(heddle_builder_create(&options, &b));

    HeddleTensor from = {HEDDLE_F32, heddle_build_pointer_argument(b, "from", 4), .inner = 0};
    HeddleTensor to = {HEDDLE_BF16, heddle_build_pointer_argument(b, "to", 2), .inner = 1};
    HeddleTile tile = {.size = {TILE, TILE}};
    for (int axis = 0; axis < 2; axis++) {
        from.extent[axis] = to.extent[axis] =
            heddle_build_integer_argument(b, axis ? "columns" : "rows", 1, MAX_SIDE, 1);
        tile.origin[axis] =
            heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, heddle_build_workgroup(b, axis),
                                heddle_build_integer(b, TILE));
    }

    HeddleValue wide = heddle_build_load(b, &from, &tile);
    HeddleValue narrow = heddle_build_assign(b, HEDDLE_BF16, heddle_build_element(b, wide));
    HeddleBuffer buffer = heddle_build_store_lds(b, narrow);
    heddle_build_store(b, &to, &tile, heddle_build_load_lds(b, buffer));

    HeddleGraph *graph;
    check(heddle_builder_finish(b, &graph));
    return graph;
}

static void run(HeddleContext *context, const HeddleCode *code, const float *from, uint16_t *to) {
    HeddleModule *module;
    Arguments arguments = {.rows = ROWS, .columns = COLUMNS};
    uint32_t grid[] = {(ROWS + TILE - 1) / TILE, (COLUMNS + TILE - 1) / TILE, 1};
    check(heddle_module_load(context, code->object, code->size, "transpose", &module));
    check(heddle_allocate(context, sizeof *from * ROWS * COLUMNS, &arguments.from));
    check(heddle_allocate(context, sizeof *to * ROWS * COLUMNS, &arguments.to));
    check(heddle_upload(context, arguments.from, from, sizeof *from * ROWS * COLUMNS));
    check(heddle_module_launch(module, grid, code->block_threads, &arguments, code->argument_bytes,
                               NULL));
    check(heddle_synchronize(context, NULL));
    check(heddle_download(context, to, arguments.to, sizeof *to * ROWS * COLUMNS));
    heddle_free(context, arguments.from);
    heddle_free(context, arguments.to);
    heddle_module_release(module);
}

int main(int argc, char **argv) {
    static float from[COLUMNS][ROWS];
    static uint16_t to[ROWS][COLUMNS];
    for (int column = 0; column < COLUMNS; column++)
        for (int row = 0; row < ROWS; row++)
            from[column][row] = (float)(row - 2 * column);

    HeddleContext *context;
    check(heddle_context_create(argc > 1 ? argv[1] : "emu", NULL, &context));
    HeddleGraph *graph = build_transpose(heddle_context_arch(context));
    HeddleCode code;
    check(heddle_graph_compile(graph, &code));
    run(context, &code, *from, *to);
    free(code.object);
    heddle_graph_destroy(graph);
    heddle_context_destroy(context);

    /* These small integers are exact in bf16, which is the upper half of an f32. */
    int wrong = 0;
    for (int column = 0; column < COLUMNS; column++)
        for (int row = 0; row < ROWS; row++) {
            uint32_t bits;
            memcpy(&bits, &from[column][row], sizeof bits);
            wrong += to[row][column] != bits >> 16;
        }
    printf("%d of %d elements are wrong\n", wrong, ROWS * COLUMNS);
    return wrong != 0;
}
