/* GEMMs that others compiled, and that are known to run on the chip: Triton's, where it and the
 * script that drives it are at hand, and AMD's binaries, where HEDDLE_AITER names a checkout of
 * ROCm/aiter. Each computes D[m][n] = sum of A[m][k] * B[n][k], on data whose sums are exact. */
#include "tests/emulator/outside.h"

#include "support/integers.h"
#include "tests/bench/bench.h"
#include "tests/emulator/mutants.h"

#include <stdlib.h>
#include <string.h>

TestSuite(outside, .init = create_memory, .fini = destroy_memory);

#define TRITON_SCRIPT "../shared/peers/triton_gemm.py"
#define TRITON_FOLDER CLANG_KERNELS ".triton"

typedef enum { K_MAJOR, ROW_MAJOR, AITER_SHUFFLED } Layout;

typedef struct {
    void *data;
    uint8_t *scales;
    double *values; /* [row][k], scaled */
} Operand;

typedef struct {
    int m, n, k;
    HeddleType input, output;
    int largest; /* of the elements */
    bool scaled, shuffled_scales;
    Operand a, b;
    void *d;
} Gemm;

static int element_index(Layout layout, const Gemm *gemm, int rows, int row, int k) {
    if (layout == AITER_SHUFFLED)
        return aiter_element_index(gemm->input, gemm->k, row, k);
    return layout == K_MAJOR ? row * gemm->k + k : k * rows + row;
}

static int scale_index(const Gemm *gemm, int row, int block) {
    if (!gemm->shuffled_scales)
        return row * (gemm->k / 32) + block;
    return aiter_mx_scale_index(gemm->k, row, block);
}

static Operand draw_operand(const Gemm *gemm, int rows, Layout layout) {
    size_t count = (size_t)rows * (size_t)gemm->k;
    Operand operand = {device_array(count * (size_t)type_bits(gemm->input) / 8),
                       device_array((size_t)(round_up(rows, 256) * gemm->k / 32)),
                       device_array(count * sizeof(double))};
    double scale = 1;
    for (int row = 0; row < rows; row++)
        for (int k = 0; k < gemm->k; k++) {
            if (gemm->scaled && k % 32 == 0)
                scale = number_decode(HEDDLE_E8M0, operand.scales[scale_index(gemm, row, k / 32)] =
                                                       126 + next_random() % 4);
            double value = (int)(next_random() % (2 * (uint32_t)gemm->largest + 1)) - gemm->largest;
            element_set(gemm->input, operand.data, element_index(layout, gemm, rows, row, k),
                        value);
            operand.values[row * gemm->k + k] = value * scale;
        }
    return operand;
}

static void draw_gemm(Gemm *gemm, Layout layout_a, Layout layout_b) {
    gemm->a = draw_operand(gemm, gemm->m, layout_a);
    gemm->b = draw_operand(gemm, gemm->n, layout_b);
    gemm->d = device_array((size_t)gemm->m * (size_t)gemm->n * (size_t)type_bits(gemm->output) / 8);
}

static void expect_exact(const Gemm *gemm, const char *path) {
    for (int at = 0; at < gemm->m * gemm->n; at++) {
        const double *a = gemm->a.values + at / gemm->n * gemm->k,
                     *b = gemm->b.values + at % gemm->n * gemm->k;
        double sum = 0;
        for (int k = 0; k < gemm->k; k++)
            sum += a[k] * b[k];
        if (element_get(gemm->output, gemm->d, at) !=
            number_decode(gemm->output, number_encode(gemm->output, sum)))
            cr_assert_fail("%s: element %d", path, at);
    }
}

/* The kernel assembled again, with each barrier first waiting for the wave's LDS reads. */
static char *with_waits_before_barriers(Arena *arena, const TritonCase *peer, size_t *size) {
    const char *stem = arena_printf(arena, TRITON_FOLDER "/%s", peer->name);
    cr_assert(shell(arena_printf(
        arena,
        "sed 's/s_barrier$/s_waitcnt lgkmcnt(0)\\ns_barrier/' '%s.s' | " LLVM_BIN
        "/clang -w --target=amdgcn-amd-amdhsa -mcpu=gfx950 -x assembler - -o '%s.waiting'",
        stem, stem)));
    return read_whole_file(arena_printf(arena, "%s.waiting", stem), size);
}

/* Both compilers leave waits and barriers that a later one makes redundant. */
static void check_mutants(const char *path, const char *object, size_t size,
                          HeddleEmuLaunch launch) {
    Mutants mutants = try_mutants(object, size, NULL, launch);
    const int *tried = mutants.tried, *reported = mutants.reported;
    cr_expect(reported[LOOSER_VMCNT] >= 2 && reported[LOOSER_LGKMCNT] >= 2 &&
                  reported[DROPPED_BARRIER] >= 2,
              "%s", path);
    cr_expect(!strstr(path, ".hsaco") || reported[SHORTER_NOP] == tried[SHORTER_NOP], "%s", path);
}

static void check_triton_case(Arena *arena, const TritonCase *peer) {
    const char *path = peer->path;
    Gemm gemm = {.m = 2 * peer->tile[0],
                 .n = peer->tile[1],
                 .k = 4 * peer->tile[2],
                 .input = peer->operand,
                 .output = peer->result,
                 .largest = 3,
                 .scaled = peer->block_scaled};
    Layout layout = peer->k_major ? K_MAJOR : ROW_MAJOR;
    draw_gemm(&gemm, layout, layout);
    struct {
        void *pointers[5];
        int sizes[4];
    } arguments = {{gemm.a.data, gemm.b.data, gemm.d, gemm.a.scales, gemm.b.scales},
                   {gemm.m, gemm.n, gemm.k}};
    HeddleEmuLaunch launch = {.grid = {2},
                              .block = {64 * (uint32_t)peer->waves},
                              .lds_bytes = (uint32_t)peer->lds_bytes,
                              .kernarg = &arguments,
                              .kernarg_bytes = sizeof arguments};
    size_t size;
    char *object = read_whole_file(path, &size);
    HeddleEmuReport report;
    launch_object(object, size, NULL, launch, &report);
    expect_exact(&gemm, path);
    if (peer->waves == 8 && !strcmp(kinds_of(&report), "lds-race")) {
        /* Triton's ping-pong schedule refills a buffer that the other four waves have not finished
         * reading (docs/emulator.md). With the missing wait, nothing else remains. */
        heddle_emu_report_free(&report);
        free(object);
        object = with_waits_before_barriers(arena, peer, &size);
        launch_object(object, size, NULL, launch, &report);
    }
    cr_expect_str_eq(kinds_of(&report), "", "%s: %s", path, heddle_error_message());
    heddle_emu_report_free(&report);
    if (peer->waves == 4)
        check_mutants(path, object, size, launch);
    free(object);
}

static void check_triton_cases(void *arena) {
    TritonCases cases = read_triton_cases(arena, TRITON_FOLDER);
    cr_assert_geq(cases.count, 10);
    VEC_EACH (peer, cases)
        check_triton_case(arena, peer);
}

Test(outside, triton) {
    compile_with_triton(TRITON_SCRIPT, "--repeat 1", TRITON_FOLDER);
    Arena arena = {0};
    expect_ok(arena_run(&arena, check_triton_cases, &arena));
    arena_free(&arena);
}

/* Each argument has a slot of 16 bytes. */
static void fill_aiter_arguments(const Gemm *gemm, uint64_t slots[][2]) {
    uint64_t bytes = gemm->scaled ? 1 : 2, n = (uint64_t)gemm->n, k = (uint64_t)gemm->k;
    slots[0][0] = (uintptr_t)gemm->d;
    slots[2][0] = (uintptr_t)gemm->a.data;
    slots[3][0] = (uintptr_t)gemm->b.data;
    slots[4][0] = number_encode(HEDDLE_F32, 1);
    slots[6][0] = slots[8][0] = n * bytes;
    slots[10][0] = slots[12][0] = k * bytes;
    slots[14][0] = (uint64_t)gemm->m;
    slots[15][0] = n;
    slots[16][0] = k;
    /* bf16 has the split count and "D is bf16" here. */
    slots[17][0] = gemm->scaled ? (uintptr_t)gemm->a.scales : 1;
    slots[18][0] = gemm->scaled ? (uintptr_t)gemm->b.scales : 1;
    /* Where MXFP4 has the second scale's stride, bf16 has its semaphores. */
    slots[19][0] = gemm->scaled ? k / 32 : 0;
    slots[21][0] = gemm->scaled ? k / 32 : (uintptr_t)device_array(1 << 12);
}

static void check_aiter_kernel(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    int tile_m, tile_n;
    read_aiter_tile(name, &tile_m, &tile_n);
    bool is_fp4 = name[0] == 'f', shuffled = strcasestr(name, "shuffle") && !strstr(name, "noB");
    /* Some bf16 kernels round ties away from zero, so their sums are kept too small to round. */
    Gemm gemm = {.m = 2 * tile_m,
                 .n = tile_n,
                 .k = 1024,
                 .input = is_fp4 ? HEDDLE_F4 : HEDDLE_BF16,
                 .output = HEDDLE_BF16,
                 .largest = is_fp4 ? 3 : 1,
                 .scaled = is_fp4,
                 .shuffled_scales = true};
    draw_gemm(&gemm, K_MAJOR, shuffled ? AITER_SHUFFLED : K_MAJOR);
    uint64_t slots[24][2] = {0};
    fill_aiter_arguments(&gemm, slots);
    HeddleEmuLaunch launch = {
        .grid = {1, 2}, .block = {256}, .kernarg = slots, .kernarg_bytes = sizeof slots};
    size_t size;
    char *object = read_whole_file(path, &size);
    HeddleEmuReport report;
    launch_object(object, size, NULL, launch, &report);
    expect_exact(&gemm, path);
    cr_log_info("%s: exact; %zu findings; %s", name, report.finding_count, kinds_of(&report));
    /* docs/emulator.md goes through what the other tiles are found to do. */
    for (size_t i = 0; i < report.finding_count; i++)
        cr_expect(is_fp4 && strcmp(report.findings[i].kind, "hazard") != 0, "%s: %s", name,
                  report.findings[i].message);
    if (tile_m == 256 && tile_n == 256) {
        cr_expect_eq(report.finding_count, 0, "%s: %s", name, heddle_error_message());
        check_mutants(name, object, size, launch);
    }
    heddle_emu_report_free(&report);
    free(object);
}

Test(outside, aiter) {
    for_each_aiter_kernel("{bf16,f4}gemm/*.co", check_aiter_kernel);
}
