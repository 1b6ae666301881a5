/* Indices from memory, branches, the order of accesses, atomics and reductions, on every device. */
#include "support/integers.h"
#include "tests/runtime/builder/program.h"

#include <math.h>

TestSuite(effects, .init = open_devices, .fini = close_devices);

enum { SIDE = 64, ELEMENTS = SIDE * SIDE, WORKGROUPS = 9 };

static const HeddleTile WHOLE = {.size = {SIDE, SIDE}}, SINGLE = {.size = {1, 1}};
static double results[WORKGROUPS * ELEMENTS], zeros[WORKGROUPS * ELEMENTS];

static double number(int i) {
    return i * 37 % 101 - 50;
}

/* Matrices of SIDE x SIDE, one after another; with numbers, or else with zeros. */
static HeddleTensor matrices(Program *program, HeddleType type, bool has_numbers, void **memory) {
    static double numbers[WORKGROUPS * ELEMENTS];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = number((int)i);
    return (HeddleTensor){type,
                          program_pointer(program, type, COUNT_OF(numbers),
                                          has_numbers ? numbers : zeros, 16, memory),
                          {integer(program, SIDE), integer(program, WORKGROUPS * SIDE)}};
}

static HeddleTile matrix_number(const Program *program, HeddleExpr index) {
    HeddleTile tile = WHOLE;
    tile.origin[1] = apply(program, index, '*', integer(program, SIDE));
    return tile;
}

static HeddleExpr loaded(const Program *program, const HeddleTensor *tensor, HeddleTile tile) {
    return heddle_build_element(program->builder,
                                heddle_build_load(program->builder, tensor, &tile));
}

static void store(const Program *program, const HeddleTensor *tensor, HeddleTile tile,
                  HeddleExpr x) {
    heddle_build_store(program->builder, tensor, &tile,
                       heddle_build_fill(program->builder, tensor->type, tile.size, x));
}

static void run(Program *program, uint32_t workgroups, HeddleType type, const void *memory) {
    cr_assert(program_run(program, (uint32_t[]){workgroups, 1}, "the kernel", NULL), "%s",
              heddle_error_message());
    download(program->device, type, COUNT_OF(results), memory, results);
    free_allocations(program->device);
}

#define EXPECT_RESULTS(count, wanted) \
    for (int i = 0; i < (count); i++) \
        if (results[i] != (wanted))   \
    cr_assert_fail("%s: result %d is %g, not %g", device->name, i, results[i], (double)(wanted))

Test(effects, counts_from_memory_steer_loops_and_ifs) {
    static const double counts[] = {3, 0, -5, 1, 7};
    EACH_DEVICE (device)
        for (int by_value = 0; by_value < 2; by_value++) {
            Program p = program_start(device, (HeddleBuilderOptions){0});
            HeddleBuilder *b = p.builder;
            void *memory;
            HeddleTensor from = matrices(&p, HEDDLE_F32, true, NULL),
                         to = matrices(&p, HEDDLE_F32, false, &memory);
            HeddleExpr own = heddle_build_workgroup(b, 0), length = integer(&p, COUNT_OF(counts));
            HeddleTensor list = {HEDDLE_I32,
                                 program_pointer(&p, HEDDLE_I32, COUNT_OF(counts), counts, 4, NULL),
                                 {length}};
            HeddleExpr count =
                by_value ? heddle_build_scalar(
                               b, heddle_build_load(b, &list, &(HeddleTile){{own}, {1, 1}}))
                         : heddle_build_load_integer(b, list.pointer, own, length);
            HeddleValue sum = heddle_build_fill(b, HEDDLE_F32, WHOLE.size, integer(&p, 0));
            HeddleExpr turn = heddle_build_loop(b, apply(&p, count, 'v', integer(&p, WORKGROUPS)));
            heddle_build_update(b, sum,
                                apply(&p, heddle_build_element(b, sum), '+',
                                      loaded(&p, &from, matrix_number(&p, turn))));
            heddle_build_end_loop(b);
            heddle_build_if(b, apply(&p, count, '<', integer(&p, 0)));
            heddle_build_update(b, sum, count);
            heddle_build_else(b);
            heddle_build_update(b, sum,
                                apply(&p, heddle_build_element(b, sum), '+', integer(&p, 1)));
            heddle_build_end_if(b);
            store(&p, &to, matrix_number(&p, own), heddle_build_element(b, sum));
            run(&p, WORKGROUPS, HEDDLE_F32, memory);

            static double wanted[WORKGROUPS * ELEMENTS];
            for (int i = 0; i < WORKGROUPS * ELEMENTS; i++) {
                int turns = i / ELEMENTS < (int)COUNT_OF(counts) ? (int)counts[i / ELEMENTS] : 0;
                wanted[i] = turns < 0 ? turns : 1;
                while (turns-- > 0)
                    wanted[i] += number(turns * ELEMENTS + i % ELEMENTS);
            }
            EXPECT_RESULTS(WORKGROUPS * ELEMENTS, wanted[i]);
        }
}

/* Each turn transposes a matrix in place and adds 1, so every element changes hands. */
Test(effects, loads_see_the_stores_of_other_waves) {
    EACH_DEVICE (device) {
        Program p = program_start(device, (HeddleBuilderOptions){0});
        void *memory;
        HeddleTensor plain = matrices(&p, HEDDLE_I32, true, &memory), transposed = plain;
        transposed.extent[1] = transposed.extent[0];
        transposed.inner = 1;
        heddle_build_loop(p.builder, integer(&p, 3));
        store(&p, &transposed, WHOLE, apply(&p, loaded(&p, &plain, WHOLE), '+', integer(&p, 1)));
        heddle_build_end_loop(p.builder);
        run(&p, 1, HEDDLE_I32, memory);
        EXPECT_RESULTS(ELEMENTS, number(i % SIDE * SIDE + i / SIDE) + 3);
    }
}

static double product_of_numbers(int element, int k) {
    double sum = 0;
    while (k--)
        sum += number(k * SIDE + element % SIDE) * number(k * SIDE + element / SIDE);
    return sum;
}

/* Other loads after a K loop are issued ahead of it. */
Test(effects, a_load_after_a_k_loop_sees_earlier_stores) {
    enum { K = 3 * SIDE, IN_LOOP = 0, IN_BRANCH };
    EACH_DEVICE (device)
        for (int where = IN_LOOP; where <= IN_BRANCH; where++) {
            Program p = program_start(device, (HeddleBuilderOptions){0});
            HeddleBuilder *b = p.builder;
            void *memory;
            HeddleTensor from = matrices(&p, HEDDLE_BF16, true, NULL),
                         kept = matrices(&p, HEDDLE_F32, false, NULL),
                         to = matrices(&p, HEDDLE_F32, false, &memory);
            from.extent[1] = integer(&p, K);
            HeddleValue sum = heddle_build_fill(b, HEDDLE_F32, WHOLE.size, integer(&p, 0));
            HeddleTile step = WHOLE;
            step.origin[1] = heddle_build_k_loop(b, from.extent[1], SIDE);
            HeddleValue left = heddle_build_load(b, &from, &step);
            heddle_build_multiply(
                b, &(HeddleMultiply){{left, heddle_build_load(b, &from, &step)}, sum});
            if (where == IN_LOOP)
                heddle_build_store(b, &kept, &WHOLE, sum);
            heddle_build_end_loop(b);
            if (where == IN_BRANCH) {
                heddle_build_if(b, apply(&p, heddle_build_workgroup(b, 0), '<', integer(&p, 1)));
                heddle_build_store(b, &kept, &WHOLE, sum);
                heddle_build_end_if(b);
            }
            store(&p, &to, WHOLE,
                  apply(&p, loaded(&p, &kept, WHOLE), '+', heddle_build_element(b, sum)));
            run(&p, 1, HEDDLE_F32, memory);
            EXPECT_RESULTS(ELEMENTS, 2 * product_of_numbers(i, K));
        }
}

Test(effects, the_last_workgroup_to_arrive_sums_the_others_results) {
    EACH_DEVICE (device) {
        Program p = program_start(device, (HeddleBuilderOptions){0});
        HeddleBuilder *b = p.builder;
        void *memory;
        HeddleTensor from = matrices(&p, HEDDLE_F32, true, NULL),
                     parts = matrices(&p, HEDDLE_F32, false, NULL);
        HeddleTensor to = matrices(&p, HEDDLE_F32, false, &memory),
                     counter = matrices(&p, HEDDLE_I32, false, NULL);
        HeddleTile own = matrix_number(&p, heddle_build_workgroup(b, 0));
        store(&p, &parts, own, apply(&p, loaded(&p, &from, own), '*', integer(&p, 2)));
        heddle_build_fence(b);
        HeddleValue one = heddle_build_fill(b, HEDDLE_I32, SINGLE.size, integer(&p, 1));
        HeddleExpr before =
            heddle_build_scalar(b, heddle_build_atomic_add(b, &counter, &SINGLE, one));
        heddle_build_if(b, apply(&p, integer(&p, WORKGROUPS - 2), '<', before));
        heddle_build_fence(b);
        HeddleValue sum = heddle_build_fill(b, HEDDLE_F32, WHOLE.size, integer(&p, 0));
        HeddleTile part = matrix_number(&p, heddle_build_loop(b, integer(&p, WORKGROUPS)));
        heddle_build_update(b, sum,
                            apply(&p, heddle_build_element(b, sum), '+', loaded(&p, &parts, part)));
        heddle_build_end_loop(b);
        heddle_build_store(b, &to, &WHOLE, sum);
        heddle_build_end_if(b);
        run(&p, WORKGROUPS, HEDDLE_F32, memory);

        double wanted[ELEMENTS] = {0};
        for (int i = 0; i < WORKGROUPS * ELEMENTS; i++)
            wanted[i % ELEMENTS] += 2 * number(i);
        EXPECT_RESULTS(ELEMENTS, wanted[i]);
    }
}

/* Each workgroup reduces its matrix along one axis or both, and all add up their results. */
static void expect_reduction(TestDevice *device, HeddleType type, HeddleStepKind kind, int axes,
                             int waves, int inner) {
    Program p = program_start(device, (HeddleBuilderOptions){.waves = {waves, 1}});
    HeddleBuilder *b = p.builder;
    HeddleType sum_type = type == HEDDLE_I32 ? type : HEDDLE_F32;
    void *memory;
    HeddleTensor from = matrices(&p, type, true, NULL), to = matrices(&p, sum_type, false, &memory);
    HeddleTile tile = matrix_number(&p, heddle_build_workgroup(b, 0));
    if (inner) {
        from = (HeddleTensor){type, from.pointer, {from.extent[1], from.extent[0]}, .inner = 1};
        tile = (HeddleTile){{tile.origin[1]}, {SIDE, SIDE}};
    }
    HeddleExpr x = loaded(&p, &from, tile);
    HeddleValue reduced = {0};
    for (int axis = 0; axis < 2; axis++) {
        to.extent[axis] = axes >> axis & 1 ? (HeddleExpr){0} : integer(&p, SIDE);
        if (axes >> axis & 1)
            x = heddle_build_element(b, reduced = heddle_build_reduce(b, kind, axis, x));
    }
    if (type != HEDDLE_F64) {
        heddle_build_atomic_add(b, &to, &WHOLE, reduced);
    } else {
        to.type = type;
        heddle_build_store(b, &to, &WHOLE, reduced);
    }
    int workgroups = type == HEDDLE_F64 ? 1 : WORKGROUPS;
    cr_assert(program_run(&p, (uint32_t[]){(uint32_t)workgroups, 1}, "a reduction", NULL));
    download(device, to.type, SIDE + 1, memory, results);
    free_allocations(device);

    double wanted[SIDE + 1] = {0};
    for (int matrix = 0; matrix < workgroups; matrix++)
        for (int kept = 0; kept < (axes == 3 ? 1 : SIDE); kept++) {
            double total = kind == HEDDLE_STEP_ADD ? 0 : INFINITY;
            for (int i = 0; i < ELEMENTS; i++) {
                int place[] = {inner ? i / SIDE : i % SIDE, inner ? i % SIDE : i / SIDE};
                double element = number(matrix * ELEMENTS + i);
                if (axes == 3 || place[axes == 1] == kept)
                    total = kind == HEDDLE_STEP_ADD ? total + element : fmin(total, element);
            }
            wanted[kept] += total;
        }
    EXPECT_RESULTS(SIDE + 1, wanted[i]);
}

Test(effects, reductions_and_atomics) {
    static const HeddleType types[] = {HEDDLE_F32, HEDDLE_I32, HEDDLE_BF16, HEDDLE_F64};
    EACH_DEVICE (device)
        for (int i = 0; i < 48; i++)
            if (types[i % 4] != HEDDLE_F64 || !is_hopper(device))
                expect_reduction(device, types[i % 4],
                                 i % 5 < 2 ? HEDDLE_STEP_MIN : HEDDLE_STEP_ADD, 1 + i / 4 % 3,
                                 i / 12 % 2 ? 8 : 1 + i % 2, i / 24);
}

Test(effects, a_reduced_value_can_be_broadcast_back) {
    EACH_DEVICE (device) {
        Program p = program_start(device, (HeddleBuilderOptions){0});
        void *memory;
        HeddleTensor matrix = matrices(&p, HEDDLE_F32, true, &memory);
        HeddleExpr x = loaded(&p, &matrix, WHOLE);
        HeddleValue largest = heddle_build_reduce(p.builder, HEDDLE_STEP_MAX, 1, x);
        store(&p, &matrix, WHOLE, apply(&p, x, '-', heddle_build_element(p.builder, largest)));
        run(&p, 1, HEDDLE_F32, memory);
        double maxima[SIDE];
        for (int i = 0; i < ELEMENTS; i++)
            maxima[i % SIDE] = i < SIDE ? number(i) : fmax(maxima[i % SIDE], number(i));
        EXPECT_RESULTS(ELEMENTS, number(i) - maxima[i % SIDE]);
    }
}
