/* Random K loops with all that a body can hold, and random epilogues with two outputs, on small
 * integers. HEDDLE_PROGRAMS=FIRST:COUNT chooses other seeds. */
#include "support/integers.h"
#include "support/llvm.h"
#include "support/random.h"
#include "support/types.h"
#include "tests/runtime/builder/program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(loop_bodies, .init = open_devices, .fini = close_devices);

enum { MAX_ROWS = 200, MAX_K = 700, MAX_STEPS = MAX_K / 64 + 1, UNTOUCHED = -7 };

typedef struct {
    HeddleType stored; /* i8 is converted in the loop */
    int rows, stored_rows, inner, tile;
    bool gathers;
    double values[MAX_ROWS * MAX_K], indices[MAX_ROWS];
} Side;

typedef struct {
    HeddleBuilderOptions options;
    HeddleType type;
    int k, step, multiple;
    Side sides[2], second; /* a second B, if `has_second` */
    bool has_second;
    bool scales_steps; /* each step's product is scaled by a row's number and by the step's */
    bool skips_first;  /* an if leaves the first step out */
    bool scatters;     /* row i of D goes to row m - 1 - i */
    int reduced_axis;
    HeddleStepKind reduction;
    double scales[MAX_STEPS * MAX_ROWS];
} Recipe;

static bool one_in(Random *random, int odds) {
    return random_between(random, 1, odds) == 1;
}

static void draw_side(Random *random, const Recipe *recipe, Side *side) {
    side->stored = recipe->type == HEDDLE_BF16 && one_in(random, 4) ? HEDDLE_I8 : recipe->type;
    side->inner = !one_in(random, 3);
    side->gathers = side->inner && one_in(random, 3);
    side->rows =
        (int)round_up(random_between(random, 1, MAX_ROWS - 16), side->inner ? 1 : recipe->multiple);
    side->stored_rows = side->gathers ? (int)random_between(random, 1, MAX_ROWS) : side->rows;
    for (int i = 0; i < side->stored_rows * recipe->k; i++)
        side->values[i] = (double)random_between(random, -2, 2);
    for (int i = 0; i < side->rows; i++)
        side->indices[i] =
            side->gathers ? (double)random_between(random, -2, side->stored_rows + 1) : i;
}

static void draw(Recipe *recipe, uint64_t seed, bool for_hopper) {
    Random random = {seed};
    memset(recipe, 0, sizeof *recipe);
    recipe->type = one_in(&random, 4) ? HEDDLE_F8 : HEDDLE_BF16;
    recipe->step = recipe->type == HEDDLE_F8 ? 128 << one_in(&random, 4) : 64 << one_in(&random, 4);
    recipe->multiple = one_in(&random, 3) ? 1 : 16;
    recipe->k = one_in(&random, 12)
                    ? 0
                    : (int)round_up(random_between(&random, 1, MAX_K - 16), recipe->multiple);
    int32_t *waves = recipe->options.waves;
    waves[0] = for_hopper ? 4 << one_in(&random, 2) : 1 << random_between(&random, 0, 2);
    waves[1] = 1 << one_in(&random, 2);
    recipe->options.mfma = for_hopper ? 64 : 16 << one_in(&random, 3);
    recipe->options.stages = (int32_t)random_between(&random, 2, 4);
    recipe->options.arch = for_hopper ? "sm_90a" : "gfx950";
    for (int i = 0; i < 2; i++) {
        draw_side(&random, recipe, &recipe->sides[i]);
        int unit = for_hopper ? (i ? 64 : 16) : recipe->options.mfma;
        recipe->sides[i].tile = waves[i] * unit << (waves[i] * unit < 128 && one_in(&random, 2));
    }
    recipe->has_second = one_in(&random, 3);
    recipe->second = recipe->sides[1];
    for (int i = 0; i < recipe->second.stored_rows * recipe->k; i++)
        recipe->second.values[i] = (double)random_between(&random, -2, 2);
    recipe->scales_steps = one_in(&random, 3);
    recipe->skips_first = one_in(&random, 8);
    recipe->scatters = one_in(&random, 3);
    recipe->reduced_axis = one_in(&random, 2);
    recipe->reduction = one_in(&random, 2) ? HEDDLE_STEP_ADD : HEDDLE_STEP_MAX;
    for (size_t i = 0; i < COUNT_OF(recipe->scales); i++)
        recipe->scales[i] = (double)random_between(&random, -2, 2);
}

static double element_of(const Recipe *recipe, const Side *side, int row, int k) {
    int index = (int)side->indices[row];
    if (index < 0 || index >= side->stored_rows)
        return 0;
    return side->values[side->inner ? index * recipe->k + k : index + k * side->stored_rows];
}

static double expected(const Recipe *recipe, int i, int j) {
    double sum = 0;
    for (int k = recipe->skips_first ? recipe->step : 0; k < recipe->k; k++) {
        int step = k / recipe->step;
        double a = element_of(recipe, &recipe->sides[0], i, k);
        sum += a * element_of(recipe, &recipe->sides[1], j, k) *
               (recipe->scales_steps ? recipe->scales[step * MAX_ROWS + i] * (step + 1) : 1);
        if (recipe->has_second)
            sum -= a * element_of(recipe, &recipe->second, j, k);
    }
    return sum;
}

typedef struct {
    HeddleTensor tensor;
    HeddleExpr rows, indices;
} Source;

static Source add_source(Program *program, const Recipe *recipe, const Side *side, HeddleExpr k) {
    Source source = {{side->stored, .inner = side->inner}};
    source.tensor.pointer = program_pointer(program, side->stored, side->stored_rows * recipe->k,
                                            side->values, 16, NULL);
    int multiple = side->inner ? 1 : recipe->multiple;
    /* The range says whether columns are at least one access apart, and whether offsets are far. */
    source.rows = source.tensor.extent[0] =
        program_argument(program, side->stored_rows, side->stored_rows < 16 ? 1 : 16,
                         side->stored_rows % 5 ? MAX_ROWS : 1 << 30, multiple);
    source.tensor.extent[1] = k;
    if (side->gathers) {
        source.indices = program_pointer(program, HEDDLE_I32, side->rows, side->indices, 4, NULL);
        source.rows = program_argument(program, side->rows, 1, MAX_ROWS, 1);
    }
    return source;
}

static HeddleValue load_step(const Program *program, const Recipe *recipe, const Source *source,
                             const HeddleTile *tile, int side, HeddleExpr k) {
    HeddleBuilder *b = program->builder;
    HeddleTile step = {{tile->origin[side], k}, {tile->size[side], recipe->step}};
    HeddleValue value = source->indices.index ? heddle_build_gather(b, &source->tensor, &step,
                                                                    source->indices, source->rows)
                                              : heddle_build_load(b, &source->tensor, &step);
    if (source->tensor.type == recipe->type)
        return value;
    return heddle_build_assign(b, recipe->type, heddle_build_element(b, value));
}

static HeddleExpr build_loop(Program *program, const Recipe *recipe, const HeddleTile *tile,
                             HeddleExpr sizes[2]) {
    HeddleBuilder *b = program->builder;
    HeddleExpr k = program_argument(program, recipe->k, recipe->k ? 1 : 0, MAX_K, recipe->multiple);
    Source sources[3];
    for (int i = 0; i < 2 + recipe->has_second; i++)
        sources[i] = add_source(program, recipe, i < 2 ? &recipe->sides[i] : &recipe->second, k);
    sizes[0] = sources[0].rows;
    sizes[1] = sources[1].rows;
    HeddleExpr scales =
        program_pointer(program, HEDDLE_F32, COUNT_OF(recipe->scales), recipe->scales, 4, NULL);
    HeddleValue sum = heddle_build_fill(b, HEDDLE_F32, tile->size, integer(program, 0)),
                other = sum;
    if (recipe->has_second)
        other = heddle_build_fill(b, HEDDLE_F32, tile->size, integer(program, 0));

    HeddleExpr start = heddle_build_k_loop(b, k, recipe->step);
    HeddleExpr step = apply(program, start, '/', integer(program, recipe->step));
    HeddleValue loaded[3];
    for (int i = 0; i < 2 + recipe->has_second; i++)
        loaded[i] = load_step(program, recipe, &sources[i], tile, i > 0, start);
    if (recipe->skips_first)
        heddle_build_if(b, apply(program, integer(program, 0), '<', step));
    HeddleValue part =
        heddle_build_multiply(b, &(HeddleMultiply){{loaded[0], loaded[1]},
                                                   recipe->scales_steps ? (HeddleValue){0} : sum});
    if (recipe->scales_steps) {
        HeddleTensor vector = {HEDDLE_F32,
                               heddle_build_offset(b, scales, step, integer(program, 4 * MAX_ROWS)),
                               {sizes[0]}};
        HeddleExpr scale =
            apply(program, heddle_build_element(b, heddle_build_load(b, &vector, tile)), '*',
                  apply(program, step, '+', integer(program, 1)));
        heddle_build_update(b, sum,
                            apply(program, heddle_build_element(b, sum), '+',
                                  apply(program, heddle_build_element(b, part), '*', scale)));
    }
    if (recipe->has_second)
        heddle_build_multiply(b, &(HeddleMultiply){{loaded[0], loaded[2]}, other});
    if (recipe->skips_first)
        heddle_build_end_if(b);
    heddle_build_end_loop(b);
    HeddleExpr x = heddle_build_element(b, sum);
    return recipe->has_second ? apply(program, x, '-', heddle_build_element(b, other)) : x;
}

/* The reduced vectors of the tiles along that axis lie MAX_ROWS apart. */
static void build_outputs(Program *program, const Recipe *recipe, const HeddleTile *tile,
                          const HeddleExpr sizes[2], HeddleExpr x, void *memory[2]) {
    static double untouched[MAX_ROWS * MAX_ROWS], reversed[MAX_ROWS];
    HeddleBuilder *b = program->builder;
    for (size_t i = 0; i < COUNT_OF(untouched); i++)
        untouched[i] = UNTOUCHED;
    int m = recipe->sides[0].rows, axis = recipe->reduced_axis;
    HeddleTensor d = {
        HEDDLE_F32,
        program_pointer(program, HEDDLE_F32, m * recipe->sides[1].rows, untouched, 4, &memory[0]),
        {sizes[0], sizes[1]},
        .inner = 1};
    HeddleValue result = heddle_build_assign(b, HEDDLE_F32, x);
    for (int i = 0; i < m; i++)
        reversed[i] = m - 1 - i;
    if (recipe->scatters)
        heddle_build_scatter(b, &d, tile,
                             program_pointer(program, HEDDLE_I32, m, reversed, 4, NULL), sizes[0],
                             result);
    else
        heddle_build_store(b, &d, tile, result);

    HeddleExpr position = heddle_build_element(b, heddle_build_position(b, tile->size, axis));
    HeddleExpr inside =
        apply(program, apply(program, position, '+', tile->origin[axis]), '<', sizes[axis]);
    HeddleExpr neutral =
        heddle_build_float(b, HEDDLE_F32, recipe->reduction == HEDDLE_STEP_ADD ? 0 : -INFINITY);
    HeddleValue reduced = heddle_build_reduce(
        b, recipe->reduction, axis,
        heddle_build_select(b, inside, heddle_build_element(b, result), neutral));
    HeddleExpr vectors =
        program_pointer(program, HEDDLE_F32, COUNT_OF(untouched), untouched, 4, &memory[1]);
    HeddleTensor vector = {HEDDLE_F32,
                           heddle_build_offset(b, vectors, heddle_build_workgroup(b, axis),
                                               integer(program, 4 * MAX_ROWS))};
    vector.extent[!axis] = sizes[!axis];
    heddle_build_store(b, &vector, tile, reduced);
}

static void compare(TestDevice *device, const Recipe *recipe, void *memory[2], const char *label) {
    static double d[MAX_ROWS * MAX_ROWS], vectors[MAX_ROWS * MAX_ROWS], wanted[MAX_ROWS * MAX_ROWS];
    int m = recipe->sides[0].rows, n = recipe->sides[1].rows, axis = recipe->reduced_axis;
    download(device, HEDDLE_F32, m * n, memory[0], d);
    download(device, HEDDLE_F32, COUNT_OF(vectors), memory[1], vectors);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        wanted[i] = UNTOUCHED;
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double x = expected(recipe, i, j), got = d[(recipe->scatters ? m - 1 - i : i) * n + j];
            if (got != x)
                cr_assert_fail("%s on %s: D(%d, %d) is %g, not %g", label, device->name, i, j, got,
                               x);
            int along = axis ? j : i, tile = recipe->sides[axis].tile;
            double *total = &wanted[along / tile * MAX_ROWS + (axis ? i : j)];
            *total = along % tile == 0                      ? x
                     : recipe->reduction == HEDDLE_STEP_ADD ? *total + x
                                                            : fmax(*total, x);
        }
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (vectors[i] != wanted[i])
            cr_assert_fail("%s on %s: reduced element %zu is %g, not %g", label, device->name, i,
                           vectors[i], wanted[i]);
}

static bool run(TestDevice *device, const Recipe *recipe, uint64_t seed, char **assembly) {
    char label[32];
    (void)snprintf(label, sizeof label, "seed %d", (int)seed);
    Program program = program_start(device, recipe->options);
    HeddleTile tile;
    uint32_t grid[2];
    for (int axis = 0; axis < 2; axis++) {
        tile.size[axis] = recipe->sides[axis].tile;
        tile.origin[axis] = apply(&program, heddle_build_workgroup(program.builder, axis), '*',
                                  integer(&program, tile.size[axis]));
        /* One more, which is wholly past the edge, where that writes no vector. */
        grid[axis] = (uint32_t)ceil_div(recipe->sides[axis].rows, tile.size[axis]) +
                     (axis != recipe->reduced_axis && seed % 4 == 0);
    }
    HeddleExpr sizes[2], x = build_loop(&program, recipe, &tile, sizes);
    void *memory[2];
    build_outputs(&program, recipe, &tile, sizes, x, memory);
    bool fits = program_run(&program, grid, label, assembly);
    if (fits && device)
        compare(device, recipe, memory, label);
    if (device)
        free_allocations(device);
    return fits;
}

static void run_seeds(TestDevice *device, bool for_hopper) {
    static Recipe recipe;
    const char *chosen = getenv("HEDDLE_PROGRAMS");
    char *rest = NULL;
    long first = chosen ? strtol(chosen, &rest, 10) : 1,
         count = rest ? strtol(rest + 1, NULL, 10) : 100;
    int fitted = 0;
    for (long seed = first; seed < first + count; seed++) {
        draw(&recipe, (uint64_t)seed, for_hopper);
        fitted += run(device, &recipe, (uint64_t)seed, NULL);
    }
    cr_log_info("%d of %ld fit", fitted, count);
    cr_expect_geq(fitted, count * 3 / 4);
}

Test(loop_bodies, give_what_the_host_works_out) {
    EACH_DEVICE (device)
        run_seeds(device, is_hopper(device));
}

Test(loop_bodies, compile_for_hopper_without_one) {
    run_seeds(NULL, true);
}

/* With three stages, the loop's wait leaves the next step's copies under way. */
static bool leaves_copies_pending(const char *assembly, bool for_hopper) {
    const char *wait = for_hopper ? "cp.async.wait_group " : "vmcnt(";
    const char *loop = strstr(assembly, for_hopper ? "$loop0:" : "v_mfma");
    const char *end = strstr(loop, for_hopper ? "bra.uni $loop0" : "s_cbranch");
    int waits = 0;
    for (const char *at = strstr(loop, wait); at && at < end; at = strstr(at + 1, wait), waits++)
        if (at[strlen(wait)] == '0')
            return false;
    return waits > 0;
}

Test(loop_bodies, are_pipelined) {
    static Recipe recipe;
    for (int kind = 0; kind < 8; kind++) {
        bool for_hopper = kind % 2;
        Side side = {HEDDLE_BF16, .rows = 64, .stored_rows = 64, .inner = 1, .tile = 128};
        recipe = (Recipe){.options = {.arch = for_hopper ? "sm_90a" : "gfx950", .stages = 3},
                          HEDDLE_BF16,
                          .k = 512,
                          .step = 64,
                          .multiple = 16,
                          .sides = {side, side},
                          side,
                          .has_second = kind / 2 == 1,
                          .reduction = HEDDLE_STEP_MAX};
        recipe.sides[0].stored = kind / 2 == 2 ? HEDDLE_I8 : HEDDLE_BF16;
        recipe.sides[1].gathers = kind / 2 == 3;
        char *assembly = NULL;
        if (for_hopper || has_llvm()) {
            cr_assert(run(NULL, &recipe, 1, &assembly), "kind %d: %s", kind,
                      heddle_error_message());
            cr_expect(leaves_copies_pending(assembly, for_hopper), "kind %d", kind);
        }
        free(assembly);
    }
}
