/* Particular kernels built through the public API. */
#include "heddle/tools.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/random.h"
#include "tests/runtime/builder/sketch.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 64, ELEMENTS = SIDE * SIDE };

static double from[ELEMENTS], to[ELEMENTS]; /* room for any type */

static HeddleCode compile(const Sketch *sketch) {
    HeddleGraph *graph = sketch_finish(sketch);
    HeddleCode code;
    assert_ok(heddle_graph_compile(graph, &code));
    heddle_graph_destroy(graph);
    return code;
}

/* Runs one workgroup from `from` to `to`, and returns its modelled LDS bank conflicts. */
static double run(const Sketch *sketch, const char *name) {
    HeddleCode code = compile(sketch);
    HeddleEmuObject *object;
    HeddleEmuReport report;
    HeddleEstimate estimate;
    HeddleEmuLaunch launch = {.grid = {1, 1, 1},
                              .block = {code.block_threads, 1, 1},
                              .kernarg = &(SketchArguments){from, to, SIDE},
                              .kernarg_bytes = code.argument_bytes};
    assert_ok(heddle_emu_load(code.object, code.size, &object));
    assert_ok(heddle_emu_kernel(object, name, &launch.kernel));
    assert_ok(heddle_emu_memory_create(&launch.memory));
    assert_ok(heddle_emu_register(launch.memory, from, sizeof from));
    assert_ok(heddle_emu_register(launch.memory, to, sizeof to));
    assert_ok(heddle_estimate(&launch, NULL, &estimate));
    assert_ok(heddle_emu_launch(&launch, &report));
    cr_expect_eq(report.warning_count, 0);
    double conflicts = estimate.lds_conflict_cycles;
    heddle_estimate_free(&estimate);
    heddle_emu_report_free(&report);
    heddle_emu_memory_destroy(launch.memory);
    heddle_emu_unload(object);
    free(code.object);
    return conflicts;
}

static double input_at(int i) {
    return 0.25 + i / 512.0;
}

static void set_inputs(HeddleType type) {
    for (int i = 0; i < ELEMENTS; i++)
        element_set(type, from, i, input_at(i));
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double three_over(double x) {
    return 3 / x;
}

Test(kernels, functions_agree_with_libm) {
    static const struct {
        HeddleStepKind kind;
        HeddleType type;
        double (*function)(double);
    } cases[] = {
        {HEDDLE_STEP_EXP, HEDDLE_F32, exp},           {HEDDLE_STEP_EXP, HEDDLE_F64, exp},
        {HEDDLE_STEP_SIGMOID, HEDDLE_F32, sigmoid},   {HEDDLE_STEP_SIGMOID, HEDDLE_F64, sigmoid},
        {HEDDLE_STEP_DIVIDE, HEDDLE_F32, three_over}, {HEDDLE_STEP_DIVIDE, HEDDLE_F64, three_over},
        {HEDDLE_STEP_LOG, HEDDLE_F32, log},           {HEDDLE_STEP_SQRT, HEDDLE_F32, sqrt},
        {HEDDLE_STEP_TANH, HEDDLE_F32, tanh}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        Sketch s = sketch_start(cases[c].type, cases[c].type);
        HeddleExpr x = sketch_element(&s), three = heddle_build_integer(s.builder, 3);
        sketch_store_formula(&s, cases[c].kind == HEDDLE_STEP_DIVIDE
                                     ? heddle_build_binary(s.builder, cases[c].kind, three, x)
                                     : heddle_build_unary(s.builder, cases[c].kind, x));
        set_inputs(cases[c].type);
        run(&s, "sketch");
        double worst = 0;
        for (int i = 0; i < ELEMENTS; i++) {
            double wanted = cases[c].function(input_at(i));
            double error = fabs(element_get(cases[c].type, to, i) - wanted) / fmax(wanted, 1);
            worst = error <= worst ? worst : error;
        }
        cr_expect_lt(worst, cases[c].type == HEDDLE_F64 ? 1e-14 : 1e-6, "case %zu: %g", c, worst);
    }
}

Test(kernels, an_update_in_place_keeps_nan) {
    Sketch s = sketch_start(HEDDLE_F64, HEDDLE_F64);
    s.from.pointer = s.to.pointer;
    HeddleValue x = sketch_load(&s);
    heddle_build_update(s.builder, x,
                        heddle_build_binary(s.builder, HEDDLE_STEP_MIN,
                                            heddle_build_element(s.builder, x),
                                            heddle_build_integer(s.builder, 2)));
    sketch_store(&s, x);
    to[0] = NAN, to[1] = 1, to[2] = 3;
    run(&s, "sketch");
    cr_expect(isnan(to[0]) && to[1] == 1 && to[2] == 2, "%g %g %g", to[0], to[1], to[2]);
}

Test(kernels, a_negative_bound_survives_narrowing) {
    Sketch s = sketch_start(HEDDLE_I32, HEDDLE_I8);
    sketch_store_formula(&s, heddle_build_binary(s.builder, HEDDLE_STEP_MIN, sketch_element(&s),
                                                 heddle_build_integer(s.builder, -2)));
    element_set(HEDDLE_I32, from, 0, 5), element_set(HEDDLE_I32, from, 1, -500);
    run(&s, "sketch");
    cr_expect(element_get(HEDDLE_I8, to, 0) == -2 && element_get(HEDDLE_I8, to, 1) == -128);
}

static Sketch transposing(const char *name, HeddleType wide, HeddleType narrow, int multiple) {
    Sketch s = sketch_named(name, wide, narrow, multiple);
    s.to.inner = 1;
    HeddleValue value = heddle_build_assign(s.builder, narrow, sketch_element(&s));
    sketch_store(&s, heddle_build_load_lds(s.builder, heddle_build_store_lds(s.builder, value)));
    return s;
}

Test(kernels, transposing_has_no_bank_conflicts) {
    static const HeddleType types[][2] = {{HEDDLE_F32, HEDDLE_BF16},
                                          {HEDDLE_F32, HEDDLE_F32},
                                          {HEDDLE_F16, HEDDLE_F16},
                                          {HEDDLE_F16, HEDDLE_F8},
                                          {HEDDLE_F8, HEDDLE_F8}};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        Sketch s = transposing("sketch", types[t][0], types[t][1], 32);
        set_inputs(types[t][0]);
        double conflicts = run(&s, "sketch");
        cr_expect_eq(conflicts, 0, "%g cycles for types %zu", conflicts, t);
    }
}

Test(kernels, names_that_mean_something_to_the_assembler) {
    const char *names[] = {"v0", "exec", "s_endpgm", "true", "null", "_", "e10", "text", "max"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Sketch s = transposing(names[i], HEDDLE_F32, HEDDLE_F32, 32);
        set_inputs(HEDDLE_F32);
        memset(to, 0, sizeof to);
        run(&s, names[i]);
        cr_expect_eq(element_get(HEDDLE_F32, to, 1), input_at(SIDE), "%s", names[i]);
    }
}

Test(kernels, compiling_and_dumping_leave_the_graph_alone) {
    Sketch s = transposing("sketch", HEDDLE_F32, HEDDLE_BF16, 1);
    HeddleGraph *graph = sketch_finish(&s), *copy, *read;
    char *before, *after, *lowered, *assembly;
    HeddleCode codes[2];
    assert_ok(heddle_graph_dump(graph, HEDDLE_GRAPH_TEXT, &before));
    assert_ok(heddle_graph_compile(graph, &codes[0]));
    assert_ok(heddle_graph_assembly(graph, &assembly));
    assert_ok(heddle_graph_dump_after(graph, "synchronise", HEDDLE_GRAPH_TEXT, &lowered));
    expect_failure(heddle_graph_dump_after(graph, "fold", HEDDLE_GRAPH_DOT, &after), "unroll");
    assert_ok(heddle_graph_dump(graph, HEDDLE_GRAPH_TEXT, &after));
    cr_expect_str_eq(before, after);
    cr_expect(strstr(lowered, "Barrier") && !strstr(before, "Barrier"));
    cr_expect(strstr(assembly, "s_barrier"));
    assert_ok(heddle_graph_read_text(lowered, strlen(lowered), &read));

    assert_ok(heddle_graph_copy(graph, &copy));
    heddle_graph_destroy(graph);
    assert_ok(heddle_graph_compile(copy, &codes[1]));
    cr_expect(codes[0].size == codes[1].size &&
              !memcmp(codes[0].object, codes[1].object, codes[0].size));
    free(before), free(after), free(lowered), free(assembly);
    free(codes[0].object), free(codes[1].object);
    heddle_graph_destroy(copy), heddle_graph_destroy(read);
}

enum { TERMS = 14 };

typedef struct {
    HeddleExpr expr;
    int64_t value[2]; /* for the first two elements */
} Term;

/* A dividend is made non-negative, and a factor small, so that nothing overflows. */
static Term combine(HeddleBuilder *b, Random *random, Term x, Term y) {
    HeddleStepKind kind = random_between(random, HEDDLE_STEP_ADD, HEDDLE_STEP_ABS);
    int constant = (int)random_between(random, kind == HEDDLE_STEP_DIVIDE ? 1 : -3, 12);
    if (kind == HEDDLE_STEP_DIVIDE || random_between(random, 0, 2) == 0 ||
        (kind == HEDDLE_STEP_MULTIPLY && MAX(llabs(y.value[0]), llabs(y.value[1])) > 12))
        y = (Term){heddle_build_integer(b, constant), {constant, constant}};
    if (kind == HEDDLE_STEP_DIVIDE)
        x.expr = heddle_build_binary(b, HEDDLE_STEP_MAX, x.expr, heddle_build_integer(b, 0));
    Term result = {.expr = kind >= HEDDLE_STEP_NEGATE
                               ? heddle_build_unary(b, kind, x.expr)
                               : heddle_build_binary(b, kind, x.expr, y.expr)};
    for (int i = 0; i < 2; i++) {
        int64_t p = x.value[i], q = y.value[i];
        const int64_t outcomes[] = {p + q,     p - q,     p * q, q ? MAX(p, 0) / q : 0,
                                    MIN(p, q), MAX(p, q), -p,    llabs(p)};
        result.value[i] = outcomes[kind - HEDDLE_STEP_ADD];
    }
    return result;
}

Test(kernels, seeded_integer_formulas) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        Random random = {seed};
        Sketch s = sketch_start(HEDDLE_I32, seed % 2 ? HEDDLE_I32 : HEDDLE_I8);
        HeddleBuilder *b = s.builder;
        s.tile.size[1] = 4;
        Term terms[TERMS] = {{sketch_element(&s), {-7, 9}}, {s.from.extent[0], {SIDE, SIDE}}};
        terms[2] = (Term){heddle_build_loop(b, heddle_build_integer(b, 3)), {2, 2}};
        terms[3] = (Term){.expr = heddle_build_workgroup(b, 1)};
        for (int i = 4; i < TERMS; i++)
            terms[i] = combine(b, &random, terms[i - 1], terms[random_between(&random, 0, i - 1)]);
        sketch_store(&s, heddle_build_fill(b, s.to.type, s.tile.size, terms[TERMS - 1].expr));
        heddle_build_end_loop(b);
        memset(from, 0, sizeof from);
        for (int i = 0; i < 2; i++)
            element_set(HEDDLE_I32, from, i, (double)terms[0].value[i]);
        run(&s, "sketch");
        for (int i = 0; i < 2; i++) {
            int64_t wanted = terms[TERMS - 1].value[i];
            wanted = s.to.type == HEDDLE_I8 ? MIN(MAX(wanted, INT8_MIN), INT8_MAX) : wanted;
            cr_expect_eq(element_get(s.to.type, to, i), (double)wanted, "seed %lu", seed);
        }
    }
}

Test(kernels, a_loop_reuses_a_buffer_around_a_product) {
    for (int step = 16; step <= SIDE; step *= 2) {
        Sketch s = sketch_start(HEDDLE_F32, HEDDLE_F32);
        HeddleBuilder *b = s.builder;
        s.tile = (HeddleTile){.size = {32, 32}};
        HeddleValue total = sketch_load(&s);
        HeddleProduct product = {.factor = {s.from, s.from}, .tile = s.tile, .step = step};
        for (int side = 0; side < 2; side++)
            product.factor[side].extent[1] = heddle_build_integer(b, 1);
        heddle_build_loop(b, heddle_build_integer(b, 3));
        HeddleValue kept = heddle_build_load_lds(b, heddle_build_store_lds(b, sketch_load(&s)));
        HeddleExpr square = heddle_build_element(b, heddle_build_product(b, &product));
        heddle_build_update(
            b, total,
            heddle_build_binary(b, HEDDLE_STEP_ADD, square, heddle_build_element(b, kept)));
        heddle_build_end_loop(b);
        sketch_store(&s, total);
        set_inputs(HEDDLE_F32);
        run(&s, "sketch");
        cr_expect_eq(element_get(HEDDLE_F32, to, 1), input_at(1) * input_at(0) + input_at(1));
    }
}

/* sum of x(i, k) x(j, k), less that of x(k, i) x(k, j) */
Test(kernels, two_products_meet_in_a_formula) {
    Sketch s = sketch_start(HEDDLE_BF16, HEDDLE_F32);
    HeddleExpr sums[2];
    for (s.from.inner = 0; s.from.inner < 2; s.from.inner++) {
        HeddleProduct product = {.factor = {s.from, s.from}, .tile = s.tile, .step = 32};
        sums[s.from.inner] =
            heddle_build_element(s.builder, heddle_build_product(s.builder, &product));
    }
    sketch_store_formula(&s,
                         heddle_build_binary(s.builder, HEDDLE_STEP_SUBTRACT, sums[0], sums[1]));
    Random random = {1};
    int x[SIDE][SIDE], wrong = 0;
    for (int i = 0; i < ELEMENTS; i++) {
        int value = x[i % SIDE][i / SIDE] = (int)random_between(&random, -9, 9);
        element_set(HEDDLE_BF16, from, i, value);
    }
    run(&s, "sketch");
    for (int at = 0; at < ELEMENTS; at++) {
        int i = at % SIDE, j = at / SIDE, wanted = 0;
        for (int k = 0; k < SIDE; k++)
            wanted += x[i][k] * x[j][k] - x[k][i] * x[k][j];
        wrong += element_get(HEDDLE_F32, to, at) != wanted;
    }
    cr_expect_eq(wrong, 0);
}
