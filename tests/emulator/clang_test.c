/* Kernels in C, compiled by clang, against the same mathematics on the host. */
#include "tests/emulator/harness.h"

#include "support/integers.h"
#include "support/numbers.h"
#include "tests/emulator/kernels/conversions.h"
#include "tests/emulator/kernels/expressions.h"
#include "tests/emulator/kernels/matrices.h"
#include "tests/emulator/mutants.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(clang, .init = create_memory, .fini = destroy_memory);

#define RUN(name, workgroups, threads, ...)                                      \
    run_clang_kernel(name,                                                       \
                     (HeddleEmuLaunch){.grid = {workgroups},                     \
                                       .block = {threads},                       \
                                       .kernarg = (const void *[]){__VA_ARGS__}, \
                                       .kernarg_bytes = sizeof((const void *[]){__VA_ARGS__})})

/* Any bits; the edges of every type; and ordinary numbers, which random bits seldom are. */
static uint64_t awkward_word(void) {
    static const uint64_t edges[] = {0,
                                     1,
                                     2,
                                     UINT64_MAX,
                                     0x7FFF,
                                     0x8000,
                                     0x7FFFFFFF,
                                     0x80000000,
                                     0xFFFFFFFF,
                                     1ULL << 63,
                                     0x7F800000,
                                     0x7FC00000,
                                     0x7F7FFFFF,
                                     0x00800000,
                                     0x7FFULL << 52,
                                     0xFFF8ULL << 48,
                                     0x7C00,
                                     1ULL << 52};
    uint64_t bits = (uint64_t)next_random() << 32 | next_random();
    double ordinary = (int16_t)bits / 64.0;
    switch (next_random() % 6) {
    case 0: return edges[bits % COUNT_OF(edges)];
    case 1: return bits >> bits % 64;
    case 2: return number_encode(HEDDLE_F64, ordinary);
    case 3: return number_encode(HEDDLE_F32, ordinary);
    default: return bits;
    }
}

static void evaluate(const uint64_t *inputs, uint64_t *results) {
    const Word a = {inputs[0]}, b = {inputs[1]}, c = {inputs[2]};
    EXPRESSIONS(STORE_EXPRESSION)
}

static void check_expressions(const char *kernel, uint32_t workgroups, uint32_t threads) {
    static const char *const names[] = {EXPRESSIONS(NAME_EXPRESSION)};
    size_t rows = (size_t)workgroups * threads;
    uint64_t *inputs = device_array(rows * 3 * 8),
             *results = device_array(rows * EXPRESSION_COUNT * 8);
    for (size_t i = 0; i < 3 * rows; i++)
        inputs[i] = awkward_word();
    RUN(kernel, workgroups, threads, inputs, results);
    bool failed[EXPRESSION_COUNT] = {0};
    for (size_t row = 0; row < rows; row++, inputs += 3, results += EXPRESSION_COUNT) {
        uint64_t expected[EXPRESSION_COUNT];
        evaluate(inputs, expected);
        for (int i = 0; i < EXPRESSION_COUNT; i++)
            if (!failed[i] && (failed[i] = results[i] != expected[i]))
                cr_expect_fail("%s of %lx, %lx, %lx is %lx, not %lx", names[i], inputs[0],
                               inputs[1], inputs[2], results[i], expected[i]);
    }
}

Test(clang, vector_arithmetic) {
    check_expressions("on_vector_unit", 32, 64);
}

Test(clang, scalar_arithmetic) {
    check_expressions("on_scalar_unit", 128, 1);
}

Test(clang, narrow_floats) {
    static const HeddleType types[] = {HEDDLE_F8,   HEDDLE_F8,   HEDDLE_BF8, HEDDLE_BF8,
                                       HEDDLE_BF16, HEDDLE_BF16, HEDDLE_F4,  HEDDLE_F4,
                                       HEDDLE_F8,   HEDDLE_F8,   HEDDLE_F6,  HEDDLE_BF6};
    enum { COUNT = 256, RESULTS = COUNT_OF(types) };
    float *inputs = device_array(COUNT * 4), *results = device_array(COUNT * RESULTS * 4);
    for (int i = 0; i < COUNT; i++)
        inputs[i] = ldexpf((float)(next_random() % 2048) - 1024, i % 20 - 14);
    HeddleEmuLaunch launch = {.grid = {COUNT / 64},
                              .block = {64},
                              .kernarg = (void *[]){inputs, results},
                              .kernarg_bytes = 16};
    run_clang_kernel("narrow_floats", launch);
    for (int i = 0; i < COUNT * RESULTS; i++) {
        HeddleType type = types[i % RESULTS];
        double expected = number_decode(type, number_encode(type, inputs[i / RESULTS]));
        cr_assert(results[i] == expected || (isnan(results[i]) && isnan(expected)),
                  "result %d of %g is %g", i % RESULTS, inputs[i / RESULTS], results[i]);
    }
}

typedef struct {
    const char *name;
    HeddleType wide, narrow;
    int count, part;
} Conversion;

#define CONVERSION(name, wide, narrow, count, part) \
    {#name, HEDDLE_##wide, HEDDLE_##narrow, count, part},

/* The scale has any sign and fraction. Most wide values are near it, and some are special. */
static Convertible draw_convertible(int exponent) {
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN};
    Convertible in = {.narrow = next_random(), .old = next_random()};
    packed_set(&in.scale, 32, 0, (next_random() & ~(0xFFU << 23)) | (uint32_t)exponent << 23);
    for (int i = 0; i < 2; i++) {
        double value = next_random() % 8 ? ldexp((int)(next_random() % 128) - 64,
                                                 exponent - 140 + (int)(next_random() % 26))
                                         : specials[next_random() % COUNT_OF(specials)];
        in.f32[i] = (float)value;
        element_set(HEDDLE_F16, &in.f16, i, value);
        element_set(HEDDLE_BF16, &in.bf16, i, value);
    }
    return in;
}

static uint64_t widened(const Conversion *conversion, const Convertible *in, double scale) {
    uint64_t result = in->old;
    int first = conversion->count * type_bits(conversion->wide) < 32 ? conversion->part % 2 : 0;
    for (int i = 0; i < conversion->count; i++)
        element_set(conversion->wide, &result, first + i,
                    scale * element_get(conversion->narrow, &in->narrow,
                                        conversion->part * conversion->count + i));
    return result;
}

static uint64_t narrowed(const Conversion *conversion, const Convertible *in, double scale) {
    const void *source = conversion->wide == HEDDLE_F32   ? (const void *)in->f32
                         : conversion->wide == HEDDLE_F16 ? &in->f16
                                                          : &in->bf16;
    uint64_t result = in->old;
    for (int i = 0; i < 2; i++) {
        double value = element_get(conversion->wide, source, i) / scale;
        HeddleType type = conversion->narrow;
        packed_set(&result, type_bits(type), 2 * conversion->part + i,
                   number_encode(type, type == HEDDLE_F4 && isnan(value) ? 6 : value));
    }
    return result;
}

static bool same_numbers(HeddleType type, uint64_t left, uint64_t right) {
    for (int i = 0, bits = type_bits(type); i < 64 / bits; i++)
        if (packed_get(&left, bits, i) != packed_get(&right, bits, i) &&
            !(isnan(element_get(type, &left, i)) && isnan(element_get(type, &right, i))))
            return false;
    return true;
}

/* Every scale is tried, except a NaN on the way down. */
static void check_conversions(bool widens, const Conversion *conversions, size_t count) {
    enum { THREADS = 1024 };
    Convertible *inputs = device_array(THREADS * sizeof *inputs);
    uint64_t (*results)[64] = device_array(THREADS * sizeof *results);
    for (int i = 0; i < THREADS; i++)
        inputs[i] = draw_convertible(i % 2 ? i / 2 % (255 + widens) : 120 + i / 2 % 16);
    RUN(widens ? "widen" : "narrow", THREADS / 64, 64, inputs, results);
    for (int thread = 0; thread < THREADS; thread++)
        for (const Conversion *each = conversions; each < conversions + count; each++) {
            const Convertible *in = &inputs[thread];
            double scale = number_decode(HEDDLE_E8M0, packed_get(&in->scale, 32, 0) >> 23);
            uint64_t got = results[thread][each - conversions],
                     expected = (widens ? widened : narrowed)(each, in, scale);
            if (!same_numbers(widens ? each->wide : each->narrow, got, expected))
                cr_assert_fail("part %d of %s at scale %a is %lx, not %lx", each->part, each->name,
                               in->scale, got, expected);
        }
}

Test(clang, scaled_widenings) {
    static const Conversion all[] = {WIDENINGS(CONVERSION) WIDENINGS_TO_HALF(CONVERSION)};
    check_conversions(true, all, COUNT_OF(all));
}

Test(clang, scaled_narrowings) {
    static const Conversion all[] = {NARROWINGS(CONVERSION)};
    check_conversions(false, all, COUNT_OF(all));
}

Test(clang, lanes_exchange_values) {
    int (*results)[64] = device_array(11 * sizeof *results);
    RUN("shuffle", 1, 64, results);
    for (int lane = 0; lane < 64; lane++) {
        const int expected[] = {lane * (lane + 1) / 2,
                                2016,
                                lane ^ 3,
                                (lane + 5) % 64,
                                (lane + 59) % 64,
                                lane ^ 4,
                                lane,
                                lane & 16 ? 64 + lane - 16 : lane,
                                lane & 16 ? 64 + lane : lane + 16,
                                lane & 32 ? 64 + lane - 32 : lane,
                                lane & 32 ? 64 + lane : lane + 32};
        for (size_t i = 0; i < COUNT_OF(expected); i++)
            cr_assert_eq(results[i][lane], expected[i], "result %zu, lane %d", i, lane);
    }
}

/* Lane p of 16 points at row p / R and column p % R * E of a tile, and lane c receives column c. */
Test(clang, transposed_reads) {
    uint8_t (*rows)[16] = device_array(64 * 16), (*columns)[64][16] = device_array(4 * 64 * 16);
    for (int i = 0; i < 64 * 16; i++)
        rows[i / 16][i % 16] = (uint8_t)next_random();
    RUN("transpose", 1, 64, rows, columns);
    static const int bits[] = {16, 8, 6, 4}, counts[] = {4, 8, 16, 16};
    for (int width = 0; width < 4; width++)
        for (int lane = 0, count = counts[width], per_row = 16 / count; lane < 64; lane++)
            for (int element = 0; element < count; element++) {
                int row = lane % 16 / per_row, column = lane % per_row * count + element;
                cr_assert_eq(packed_get(columns[width][(lane & 48) + column], bits[width], row),
                             packed_get(rows[lane], bits[width], element));
            }
}

Test(clang, the_last_workgroup_reduces) {
    enum { WORKGROUPS = 9, COUNT = 256 * WORKGROUPS };
    int *values = device_array(COUNT * 4), *partials = device_array(WORKGROUPS * 4),
        *totals = device_array(12);
    for (int i = 0; i < COUNT; i++)
        values[i] = i - 7;
    RUN("reduce", WORKGROUPS, 256, values, partials, totals, (void *)WORKGROUPS);
    cr_expect_arr_eq(totals, ((int[]){WORKGROUPS, COUNT * (COUNT - 15) / 2, COUNT - 8}), 12);
}

Test(clang, workgroups_wait_for_later_ones) {
    enum { WORKGROUPS = 12 };
    int *values = device_array(64 * WORKGROUPS * 4), *flags = device_array(WORKGROUPS * 4);
    RUN("relay", WORKGROUPS, 64, values, flags, (void *)WORKGROUPS);
    for (int lane = 0; lane < 64; lane++)
        cr_assert_eq(values[lane], WORKGROUPS * lane);
}

typedef struct {
    const char *kernel;
    int m, k, blocks;
    HeddleType a, b, d;
    bool scaled;
} Mfma;

/* Draws element [row][k] of a block of A or B, puts it in its lane, and returns it scaled. */
static double draw_input(const Mfma *mfma, MfmaLane *lanes, bool is_b, int block, int row, int k) {
    HeddleType type = is_b ? mfma->b : mfma->a;
    int per_lane = mfma->k * mfma->m * mfma->blocks / 64, group = k / per_lane,
        element = k % per_lane;
    if (mfma->scaled && type_bits(type) == 8) {
        group = k % (mfma->k / 2) / 16;
        element = k % 16 + 16 * (k >= mfma->k / 2);
    }
    MfmaLane *lane = &lanes[row + mfma->m * (block + mfma->blocks * group)];
    const MfmaLane *scales = &lanes[row + mfma->m * (k / 32)];
    double value = (double)(next_random() % 9) - 4;
    element_set(type, is_b ? lane->b : lane->a, element, value);
    return !mfma->scaled
               ? value
               : value *
                     element_get(HEDDLE_E8M0, is_b ? &scales->scale_b : &scales->scale_a, 1 + is_b);
}

static void locate_sum(const Mfma *mfma, int block, int i, int j, int *lane, int *element) {
    if (mfma->d == HEDDLE_F64) {
        *lane = mfma->m == 4 ? j + 4 * block + 16 * i : j + 16 * (i % 4);
        *element = i / 4;
    } else {
        *lane = mfma->m == 4    ? j + 4 * block
                : mfma->m == 16 ? j + 16 * (i / 4)
                                : j + 32 * (i / 4 % 2);
        *element = mfma->m == 4    ? i
                   : mfma->m == 16 ? i % 4 + 4 * block
                                   : i % 4 + 4 * (i / 8) + 16 * block;
    }
}

static void check_mfma(const Mfma *mfma) {
    MfmaLane *lanes = device_array(64 * sizeof *lanes);
    for (int lane = 0; lane < 64; lane++) {
        lanes[lane].scale_a = (int)(0x7C7C7C7C | (next_random() & 0x03030303));
        lanes[lane].scale_b = (int)(0x7C7C7C7C | (next_random() & 0x03030303));
    }
    static double expected[64][32];
    for (int block = 0; block < mfma->blocks; block++) {
        static double a[32][128], b[32][128];
        for (int i = 0; i < mfma->m * mfma->k; i++) {
            a[i / mfma->k][i % mfma->k] =
                draw_input(mfma, lanes, false, block, i / mfma->k, i % mfma->k);
            b[i / mfma->k][i % mfma->k] =
                draw_input(mfma, lanes, true, block, i / mfma->k, i % mfma->k);
        }
        for (int at = 0, lane, element; at < mfma->m * mfma->m; at++) {
            locate_sum(mfma, block, at / mfma->m, at % mfma->m, &lane, &element);
            element_set(mfma->d, lanes[lane].accumulator, element, expected[lane][element] = at);
            for (int k = 0; k < mfma->k; k++)
                expected[lane][element] += a[at / mfma->m][k] * b[at % mfma->m][k];
        }
    }
    RUN(mfma->kernel, 1, 64, lanes);
    for (int i = 0; i < mfma->blocks * mfma->m * mfma->m; i++)
        cr_assert_eq(element_get(mfma->d, lanes[i % 64].accumulator, i / 64),
                     expected[i % 64][i / 64], "%s", mfma->kernel);
}

Test(clang, matrix_instructions) {
#define PLAIN(builtin, m, k, blocks, a, b, d, Input) \
    {#builtin, m, k, blocks, HEDDLE_##a, HEDDLE_##b, HEDDLE_##d, false},
#define SCALED(shape, m, k, a, b, code_a, code_b) \
    {"scaled_" #shape "_" #code_a "_" #code_b, m, k, 1, HEDDLE_##a, HEDDLE_##b, HEDDLE_F32, true},
    static const Mfma all[] = {PLAIN_MFMAS(PLAIN) SCALED_MFMAS(SCALED)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        check_mfma(&all[i]);
}

Test(clang, gemm_from_both_entries_and_its_mutants) {
    enum { M = 27, K = 192 };
    struct {
        void *a, *b;
        float *d;
        int m, k;
    } arguments = {device_array(M * K * 2), device_array(32 * K * 2), device_array(32 * 32 * 4), M,
                   K};
    for (int i = 0; i < 32 * K; i++) {
        element_set(HEDDLE_BF16, arguments.a, i % (M * K), next_random() % 7);
        element_set(HEDDLE_BF16, arguments.b, i, next_random() % 7);
    }
    HeddleEmuLaunch launch = {
        .block = {256}, .kernarg = &arguments, .kernarg_bytes = sizeof arguments};
    for (int entry = 0; entry < 2; entry++) {
        launch.no_preload = !entry;
        memset(arguments.d, 0xFF, 32 * 32 * 4);
        run_clang_kernel("gemm", launch);
        for (int at = 0; at < 32 * 32; at++) {
            double expected = 0;
            for (int k = 0; k < K && at / 32 < M; k++)
                expected += element_get(HEDDLE_BF16, arguments.a, at / 32 * K + k) *
                            element_get(HEDDLE_BF16, arguments.b, at % 32 * K + k);
            cr_assert_eq(arguments.d[at], expected);
        }
    }
    size_t size;
    char *object = read_whole_file(CLANG_KERNELS, &size);
    Mutants mutants = try_mutants(object, size, "gemm", launch);
    for (int kind = 0; kind < MUTATION_KINDS; kind++)
        cr_expect(mutants.tried[kind] && mutants.reported[kind] == mutants.tried[kind],
                  "mutation %d", kind);
    free(object);
}
