/* Seeded kernels that are no GEMMs, built through the public API and run on the emulator.
 * HEDDLE_SEEDS=FIRST,COUNT tries others. */
#include "heddle/tools.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "tests/graph/round_trip.h"
#include "tests/runtime/builder/recipe.h"
#include "tests/runtime/requests.h"

#include <stdlib.h>

enum { MAX_SIDE = 1 << 16 };

/* The kernel and its argument block grow together. */
typedef struct {
    const Recipe *recipe;
    HeddleBuilder *builder;
    uint8_t arguments[4096];
    size_t argument_bytes;
    HeddleExpr size[2];
    HeddleTile tile;
    HeddleExpr layers[MAX_NESTING + 1];
    int depth;
    HeddleValue values[MAX_ACTIONS];
    HeddleBuffer buffers[MAX_ACTIONS];
} Kernel;

static void pass(Kernel *kernel, const void *value, size_t bytes) {
    size_t offset = (size_t)round_up((int64_t)kernel->argument_bytes, (int64_t)bytes);
    memcpy(kernel->arguments + offset, value, bytes);
    kernel->argument_bytes = offset + bytes;
}

static HeddleExpr integer_argument(Kernel *kernel, int32_t value, int min, int max, int multiple) {
    pass(kernel, &value, sizeof value);
    return heddle_build_integer_argument(kernel->builder, "integer", min, max, multiple);
}

static HeddleExpr with_integer(Kernel *kernel, HeddleStepKind kind, HeddleExpr left, int right) {
    return heddle_build_binary(kernel->builder, kind, left,
                               heddle_build_integer(kernel->builder, right));
}

static HeddleTensor tensor_of(Kernel *kernel, const Matrix *matrix, HeddleExpr rows,
                              HeddleExpr columns) {
    HeddleBuilder *b = kernel->builder;
    HeddleTensor tensor = {matrix->type, .inner = matrix->inner};
    pass(kernel, (const void *)&matrix->memory, sizeof matrix->memory);
    tensor.pointer = heddle_build_offset(
        b, heddle_build_pointer_argument(b, "matrix", matrix->alignment),
        kernel->layers[kernel->depth], heddle_build_integer(b, matrix->layer_bytes));
    tensor.extent[0] = matrix->repeats[0] ? (HeddleExpr){0} : rows;
    tensor.extent[1] = matrix->repeats[1] ? (HeddleExpr){0} : columns;
    if (matrix->repeats[0] || matrix->repeats[1])
        return tensor;
    int max = matrix->ld * type_bits(matrix->type) < 128 ? matrix->ld
              : matrix->far                              ? INT32_MAX
                                                         : MAX_SIDE;
    tensor.ld =
        integer_argument(kernel, matrix->ld, matrix->ld, max, (int)alignment_of(matrix->ld, 8));
    return tensor;
}

static HeddleExpr partner_of(Kernel *kernel, const Action *action) {
    HeddleBuilder *b = kernel->builder;
    float single = (float)action->number;
    HeddleType type = action->type == HEDDLE_F64 ? HEDDLE_F64 : HEDDLE_F32;
    switch (action->partner) {
    case WITH_VALUE: return heddle_build_element(b, kernel->values[action->right]);
    case WITH_LAYER: return kernel->layers[kernel->depth];
    case WITH_CONSTANT:
        return action->number == (int)action->number ? heddle_build_integer(b, (int)action->number)
                                                     : heddle_build_float(b, type, action->number);
    default:
        pass(kernel, type == HEDDLE_F64 ? (const void *)&action->number : &single,
             (size_t)type_bits(type) / 8);
        return heddle_build_float_argument(b, "number", type);
    }
}

static HeddleExpr formula_of(Kernel *kernel, const Action *action) {
    HeddleBuilder *b = kernel->builder;
    HeddleExpr x = heddle_build_element(b, kernel->values[action->left]);
    return action->kind >= HEDDLE_STEP_NEGATE
               ? heddle_build_unary(b, action->kind, x)
               : heddle_build_binary(b, action->kind, x, partner_of(kernel, action));
}

static HeddleValue build_product(Kernel *kernel, const Action *action) {
    const Matrix *matrices = &kernel->recipe->matrices[action->matrix];
    int length = matrices[0].extent[1];
    HeddleExpr k = integer_argument(kernel, length, 1, MAX_SIDE, (int)alignment_of(length, 32));
    HeddleProduct product = {.tile = kernel->tile, .step = action->step};
    for (int side = 0; side < 2; side++) {
        product.factor[side] = tensor_of(kernel, &matrices[side], kernel->size[side], k);
        if (action->scaled)
            product.scale[side] = tensor_of(kernel, &matrices[2 + side], kernel->size[side],
                                            with_integer(kernel, HEDDLE_STEP_DIVIDE, k, 32));
    }
    return heddle_build_product(kernel->builder, &product);
}

static void open_loop(Kernel *kernel, const Action *action) {
    HeddleBuilder *b = kernel->builder;
    HeddleExpr count = action->partner == WITH_CONSTANT
                           ? heddle_build_integer(b, action->turns)
                           : integer_argument(kernel, action->turns, 1, MAX_TURNS, 1);
    HeddleExpr first =
        heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, kernel->layers[kernel->depth], count);
    kernel->layers[++kernel->depth] =
        heddle_build_binary(b, HEDDLE_STEP_ADD, first, heddle_build_loop(b, count));
}

static void build_action(Kernel *kernel, int number) {
    HeddleBuilder *b = kernel->builder;
    const Action *action = &kernel->recipe->actions[number];
    HeddleValue *made = &kernel->values[number], left = kernel->values[action->left];
    HeddleTensor tensor = {0};
    if (action->verb == DO_LOAD || action->verb == DO_STORE)
        tensor = tensor_of(kernel, &kernel->recipe->matrices[action->matrix], kernel->size[0],
                           kernel->size[1]);
    switch (action->verb) {
    case DO_LOAD: *made = heddle_build_load(b, &tensor, &kernel->tile); break;
    case DO_STORE: heddle_build_store(b, &tensor, &kernel->tile, left); break;
    case DO_STORE_LDS: kernel->buffers[number] = heddle_build_store_lds(b, left); break;
    case DO_LOAD_LDS: *made = heddle_build_load_lds(b, kernel->buffers[action->left]); break;
    case DO_ASSIGN:
        *made = heddle_build_fill(b, action->type, kernel->tile.size, formula_of(kernel, action));
        break;
    case DO_FILL:
        *made = heddle_build_fill(b, action->type, kernel->tile.size, partner_of(kernel, action));
        break;
    case DO_UPDATE: heddle_build_update(b, left, formula_of(kernel, action)); break;
    case DO_PRODUCT: *made = build_product(kernel, action); break;
    case DO_LOOP: open_loop(kernel, action); break;
    case DO_END_LOOP: heddle_build_end_loop(b), kernel->depth--; break;
    }
}

static HeddleGraph *build(Kernel *kernel, uint64_t seed) {
    const Recipe *recipe = kernel->recipe;
    assert_ok(heddle_builder_create(&recipe->options, &kernel->builder));
    kernel->layers[0] = heddle_build_integer(kernel->builder, 0);
    for (int axis = 0; axis < 2; axis++) {
        kernel->size[axis] =
            integer_argument(kernel, recipe->size[axis], 1, MAX_SIDE, recipe->multiple);
        kernel->tile.size[axis] = recipe->tile[axis];
        kernel->tile.origin[axis] =
            with_integer(kernel, HEDDLE_STEP_MULTIPLY,
                         heddle_build_workgroup(kernel->builder, axis), recipe->tile[axis]);
        if (recipe->first[axis])
            kernel->tile.origin[axis] =
                heddle_build_binary(kernel->builder, HEDDLE_STEP_ADD, kernel->tile.origin[axis],
                                    integer_argument(kernel, recipe->first[axis], 0, MAX_SIDE, 1));
    }
    for (int i = 0; i < recipe->action_count; i++)
        build_action(kernel, i);
    HeddleGraph *graph;
    cr_assert_eq(heddle_builder_finish(kernel->builder, &graph), HEDDLE_OK, "seed %lu: %s", seed,
                 heddle_error_message());
    return graph;
}

static void emulate(const Kernel *kernel, const HeddleCode *code, uint64_t seed) {
    const Recipe *recipe = kernel->recipe;
    HeddleEmuObject *object;
    HeddleEmuReport report;
    HeddleEmuLaunch launch = {.grid = {1, 1, 1},
                              .block = {code->block_threads, 1, 1},
                              .kernarg = kernel->arguments,
                              .kernarg_bytes = kernel->argument_bytes,
                              .threads = 1,
                              .reverse_order = seed % 2};
    cr_expect_eq(code->argument_bytes, kernel->argument_bytes);
    assert_ok(heddle_emu_load(code->object, code->size, &object));
    assert_ok(heddle_emu_kernel(object, recipe->options.name, &launch.kernel));
    assert_ok(heddle_emu_memory_create(&launch.memory));
    for (int i = 0; i < recipe->matrix_count; i++)
        assert_ok(heddle_emu_register(launch.memory, recipe->matrices[i].memory,
                                      recipe->matrices[i].bytes));
    for (int axis = 0; axis < 2; axis++)
        launch.grid[axis] =
            (uint32_t)ceil_div(recipe->size[axis], recipe->tile[axis]) + recipe->spare_workgroups;
    cr_expect_eq(heddle_emu_launch(&launch, &report), HEDDLE_OK, "seed %lu: %s", seed,
                 heddle_error_message());
    cr_expect_eq(report.warning_count, 0, "seed %lu: %s", seed,
                 report.warning_count ? report.warnings[0].message : "");
    heddle_emu_report_free(&report);
    heddle_emu_memory_destroy(launch.memory);
    heddle_emu_unload(object);
}

/* The padding is compared too. Zeros may differ in sign. */
static void compare(const Matrix *matrix, uint64_t seed) {
    int bits = type_bits(matrix->type);
    for (int64_t i = 0; i < (int64_t)matrix->bytes * 8 / bits; i++) {
        double got = element_get(matrix->type, matrix->memory, i);
        double wanted = element_get(matrix->type, matrix->expected, i);
        if (got != wanted &&
            packed_get(matrix->memory, bits, i) != packed_get(matrix->expected, bits, i)) {
            cr_expect_fail("seed %lu: element %ld of %s is %g, not %g", seed, i,
                           type_name(matrix->type), got, wanted);
            return;
        }
    }
}

/* False if the kernel does not fit the chip. */
static bool try_seed(uint64_t seed) {
    Recipe recipe;
    recipe_draw(&recipe, seed);
    Kernel kernel = {.recipe = &recipe};
    HeddleGraph *graph = build(&kernel, seed);
    HeddleCode code;
    HeddleStatus status = heddle_graph_compile(graph, &code);
    const char *message = heddle_error_message();
    if (status == HEDDLE_OK) {
        if (seed % 8 == 0)
            expect_round_trips(graph, "a random kernel");
        recipe_work_out(&recipe);
        emulate(&kernel, &code, seed);
        for (int i = 0; i < recipe.matrix_count; i++)
            if (recipe.matrices[i].expected)
                compare(&recipe.matrices[i], seed);
    } else {
        cr_expect(status == HEDDLE_UNSUPPORTED &&
                      (strstr(message, " registers ") || strstr(message, "bytes of LDS")),
                  "seed %lu: %s", seed, message);
    }
    free(code.object);
    heddle_graph_destroy(graph);
    recipe_free(&recipe);
    return status == HEDDLE_OK;
}

Test(random_kernels, store_what_the_host_works_out) {
    uint64_t first = 1, count = 120, ran = 0;
    char *seeds = getenv("HEDDLE_SEEDS");
    if (seeds) {
        first = strtoull(seeds, &seeds, 10);
        count = *seeds ? strtoull(seeds + 1, NULL, 10) : 1;
    }
    for (uint64_t seed = first; seed < first + count; seed++)
        ran += try_seed(seed);
    cr_expect_geq(ran, count * 9 / 10, "only %lu of %lu kernels fit", ran, count);
}
