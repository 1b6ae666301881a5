/* Other people's kernels for quantised weights and results. The data are drawn so that every sum
 * is exact, and only conversions round. */
#include "tests/emulator/outside.h"

#include "support/integers.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(quantised, .init = create_memory, .fini = destroy_memory);

/* A matrix [row][k], whose blocks each have a scale. */
typedef struct {
    HeddleType type;
    int rows, k, block_rows, block_k;
    double *elements, *scales;
} Matrix;

static double *scale_at(const Matrix *matrix, int row, int k) {
    return &matrix->scales[(row / matrix->block_rows * matrix->k + k) / matrix->block_k];
}

static double value_at(const Matrix *matrix, int row, int k) {
    return matrix->elements[row * matrix->k + k] * *scale_at(matrix, row, k);
}

static double dot(const Matrix *a, int row_a, const Matrix *b, int row_b) {
    double sum = 0;
    for (int k = 0; k < a->k; k++)
        sum += value_at(a, row_a, k) * value_at(b, row_b, k);
    return sum;
}

static double rounded(HeddleType type, double value) {
    return number_decode(type, number_encode(type, value));
}

/* Elements are multiples of a half up to `largest`, as far as the type has them. Scales are 1 or 2.
 */
static Matrix draw(Matrix matrix, int largest) {
    int count = matrix.rows * matrix.k;
    matrix.elements = device_array(sizeof(double) * (size_t)count);
    matrix.scales = device_array(sizeof(double) * (size_t)(count / matrix.block_k));
    for (int i = 0; i < count; i++)
        matrix.elements[i] =
            rounded(matrix.type, next_random() % (4 * (uint32_t)largest + 1) / 2.0 - largest);
    for (int i = 0; i < count / matrix.block_k; i++)
        matrix.scales[i] = 1 + next_random() % 2;
    return matrix;
}

typedef enum { PLAIN, TRANSPOSED, SHUFFLED } Layout;

static void *pack_elements(const Matrix *matrix, Layout layout) {
    int count = matrix->rows * matrix->k;
    void *packed = device_array((size_t)count / 8 * (size_t)type_bits(matrix->type));
    for (int i = 0; i < count; i++)
        element_set(matrix->type, packed,
                    layout == SHUFFLED
                        ? aiter_element_index(matrix->type, matrix->k, i / matrix->k, i % matrix->k)
                        : i,
                    matrix->elements[i]);
    return packed;
}

/* E8M0 for blocks of 32, and otherwise f32. */
static void *pack_scales(const Matrix *matrix, Layout layout) {
    HeddleType type = matrix->block_k == 32 ? HEDDLE_E8M0 : HEDDLE_F32;
    int rows = matrix->rows / matrix->block_rows, blocks = matrix->k / matrix->block_k;
    void *packed = device_array((size_t)(rows * blocks * type_bits(type) / 8));
    for (int i = 0; i < rows * blocks; i++)
        element_set(type, packed,
                    layout == SHUFFLED     ? aiter_mx_scale_index(matrix->k, i / blocks, i % blocks)
                    : layout == TRANSPOSED ? i % blocks * rows + i / blocks
                                           : i,
                    matrix->scales[i]);
    return packed;
}

/* Returns kinds_of the report. */
static const char *run_file(const char *path, HeddleEmuLaunch launch) {
    size_t size;
    char *object = read_whole_file(path, &size);
    HeddleEmuReport report;
    launch.block[0] = 256;
    HeddleStatus status = launch_object(object, size, NULL, launch, &report);
    cr_assert(status == HEDDLE_OK || status == HEDDLE_FINDING, "%s: %s", path,
              heddle_error_message());
    const char *kinds = kinds_of(&report);
    heddle_emu_report_free(&report);
    free(object);
    return kinds;
}

static void expect_element(const char *path, HeddleType type, const void *array, int index,
                           double expected) {
    double got = element_get(type, array, index);
    if (got != rounded(type, expected))
        cr_assert_fail("%s: element %d is %g, not %g", path, index, got, rounded(type, expected));
}

static void expect_product(const char *path, const void *d, const Matrix *tokens,
                           const Matrix *weights) {
    for (int at = 0; at < tokens->rows * weights->rows; at++)
        expect_element(path, HEDDLE_F32, d, at,
                       dot(tokens, at / weights->rows, weights, at % weights->rows));
}

/* ---- Triton ---- */

#define TRITON_FOLDER CLANG_KERNELS ".quantised"

enum { TRITON_ROWS = 64, TRITON_K = 512, TRITON_BLOCK = 128 };

/* Returns the kernel's path, which is valid until the next call. */
static const char *run_triton(const char *kind, HeddleType wide, HeddleType narrow, void *first,
                              void *second, void *third, void *fourth) {
    static char path[PATH_MAX];
    int stem = snprintf(path, sizeof path, TRITON_FOLDER "/%s-%s%s%s.", kind, type_name(wide),
                        narrow ? "-" : "", narrow ? type_name(narrow) : "");
    (void)snprintf(path + stem, sizeof path - (size_t)stem, "lds");
    size_t size;
    char *lds = read_whole_file(path, &size);
    void *arguments[] = {first, second, third, fourth};
    (void)snprintf(path + stem, sizeof path - (size_t)stem, "hsaco");
    const char *kinds = run_file(path, (HeddleEmuLaunch){.kernarg = arguments,
                                                         .kernarg_bytes = sizeof arguments,
                                                         .lds_bytes = strtoul(lds, NULL, 10)});
    /* LLVM fills the high half of a register with fp8 straight after the low one. */
    cr_expect(!*kinds || (!strcmp(kind, "quantise") && !strcmp(kinds, "?hazard")), "%s: %s", path,
              kinds);
    free(lds);
    return path;
}

static Matrix draw_wide_tokens(HeddleType type) {
    Matrix tokens = draw((Matrix){type, TRITON_ROWS, TRITON_K, TRITON_ROWS, TRITON_K}, 3);
    tokens.scales[0] = 1;
    return tokens;
}

static void check_mx_weights(HeddleType wide, HeddleType narrow) {
    Matrix tokens = draw_wide_tokens(wide);
    Matrix weights = draw((Matrix){narrow, TRITON_ROWS, TRITON_K, 1, 32}, 6);
    for (int i = 0; i < TRITON_ROWS * TRITON_K / 32; i++)
        weights.scales[i] = ldexp(1, (int)(next_random() % 7) - 3);
    void *d = device_array(sizeof(float) * TRITON_ROWS * TRITON_ROWS);
    expect_product(run_triton("mx", wide, narrow, pack_elements(&tokens, PLAIN),
                              pack_elements(&weights, PLAIN), pack_scales(&weights, PLAIN), d),
                   d, &tokens, &weights);
}

static void check_int4_weights(HeddleType wide) {
    Matrix tokens = draw_wide_tokens(wide);
    Matrix weights = draw((Matrix){wide, TRITON_ROWS, TRITON_K, 1, TRITON_BLOCK}, 0);
    void *nibbles = device_array(TRITON_ROWS * TRITON_K / 2);
    for (int i = 0; i < TRITON_ROWS * TRITON_K; i++) {
        packed_set(nibbles, 4, i, next_random() % 16);
        weights.elements[i] = (double)packed_get(nibbles, 4, i) - 8;
        weights.scales[i / TRITON_BLOCK] = (1 + next_random() % 15) / 8.0;
    }
    void *d = device_array(sizeof(float) * TRITON_ROWS * TRITON_ROWS);
    expect_product(run_triton("int4", wide, 0, pack_elements(&tokens, PLAIN), nibbles,
                              pack_scales(&weights, PLAIN), d),
                   d, &tokens, &weights);
}

/* Each block's greatest magnitude is 448 times a power of two, so that its scale is exact. */
static void check_quantising(HeddleType wide, HeddleType narrow) {
    enum { COUNT = TRITON_ROWS * TRITON_K };
    Matrix values = draw((Matrix){wide, TRITON_ROWS, TRITON_K, 1, TRITON_BLOCK}, 0);
    for (int block = 0; block < COUNT / TRITON_BLOCK; block++) {
        double *elements = values.elements + block * TRITON_BLOCK;
        values.scales[block] = ldexp(1, block % 7);
        for (int i = 0; i < TRITON_BLOCK; i++)
            elements[i] =
                ldexp((int)(next_random() % 511) - 255, block % 7 - (int)(next_random() % 16));
        elements[next_random() % TRITON_BLOCK] = (block % 2 ? 448 : -448) * values.scales[block];
    }
    void *codes = device_array(COUNT), *scales = device_array(sizeof(float) * COUNT / TRITON_BLOCK);
    void *restored = device_array(COUNT / 8 * (size_t)type_bits(wide));
    const char *path = run_triton("quantise", wide, narrow, pack_elements(&values, PLAIN), codes,
                                  scales, restored);
    for (int i = 0; i < COUNT; i++) {
        double scale = values.scales[i / TRITON_BLOCK];
        expect_element(path, HEDDLE_F32, scales, i / TRITON_BLOCK, scale);
        expect_element(path, narrow, codes, i, values.elements[i] / scale);
        expect_element(path, wide, restored, i, rounded(narrow, values.elements[i] / scale));
    }
}

Test(quantised, triton) {
    compile_with_triton("tests/emulator/triton_quantised.py", "", TRITON_FOLDER);
    static const HeddleType wides[] = {HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16};
    static const HeddleType narrows[] = {HEDDLE_F4, HEDDLE_F8, HEDDLE_BF8};
    for (size_t wide = 0; wide < COUNT_OF(wides); wide++) {
        if (wides[wide] != HEDDLE_F32)
            check_int4_weights(wides[wide]);
        for (size_t narrow = 0; narrow < COUNT_OF(narrows); narrow++) {
            if (wides[wide] != HEDDLE_F32)
                check_mx_weights(wides[wide], narrows[narrow]);
            if (narrows[narrow] != HEDDLE_F4)
                check_quantising(wides[wide], narrows[narrow]);
        }
    }
}

/* ---- AITER. Each argument has a slot of 16 bytes. ---- */

#define AT(pointer) {(uintptr_t)(pointer)}

static void check_block_scale_gemm(const char *path) {
    enum { K = 1024, BLOCK = 128 };
    int tile_m, tile_n;
    read_aiter_tile(path, &tile_m, &tile_n);
    uint64_t m = 2 * (uint64_t)tile_m, n = 2 * (uint64_t)tile_n;
    Matrix tokens = draw((Matrix){HEDDLE_F8, (int)m, K, 1, BLOCK}, 2);
    Matrix weights = draw((Matrix){HEDDLE_F8, (int)n, K, BLOCK, BLOCK}, 2);
    for (size_t i = 0; i < m * K / BLOCK; i++)
        tokens.scales[i] = (1 + next_random() % 7) / 4.0;
    void *d = device_array(2 * m * n), *bias = device_array(sizeof(float) * n);
    /* clang-format off */
    uint64_t slots[][2] = {
        AT(d), AT(pack_elements(&tokens, PLAIN)), AT(pack_elements(&weights, SHUFFLED)),
        AT(pack_scales(&tokens, TRANSPOSED)), AT(pack_scales(&weights, PLAIN)), AT(bias),
        {m}, {n}, {K},
        {K}, {K}, {2 * n}, /* strides, in bytes */
        {1}, /* parts of K */
        {m}, {n / BLOCK}, {K / BLOCK}};
    /* clang-format on */
    const char *kinds = run_file(
        path, (HeddleEmuLaunch){.grid = {2, 2}, .kernarg = slots, .kernarg_bytes = sizeof slots});
    cr_expect_str_eq(kinds, "hazard ?hazard", "%s: %s", path, kinds);
    for (int at = 0; at < tokens.rows * weights.rows; at++) {
        /* These kernels round towards zero. */
        double sum = dot(&tokens, at / weights.rows, &weights, at % weights.rows);
        expect_element(path, HEDDLE_BF16, d, at,
                       number_decode(HEDDLE_BF16, number_encode(HEDDLE_F32, sum) >> 16));
    }
}

Test(quantised, aiter_block_scale_gemms) {
    for_each_aiter_kernel("fp8gemm_blockscale/*.co", check_block_scale_gemm);
}

/* A layer in one kernel: it multiplies, gates, quantises, multiplies again, and adds each token's
 * two results atomically, which in either order gives the same. */
enum { EXPERTS = 3, TOP_K = 2, TOKENS = 53, MODEL = 1024, MOST_SORTED = 6 * 64 };

typedef struct {
    bool is_mx;
    int tile_m, width;
    Matrix tokens, gates_and_ups, downs;
    int sorted_count;
    uint32_t *sorted_ids, *block_experts;
    float *sorted_weights;
} Layer;

static void route(Layer *layer) {
    layer->sorted_ids = device_array(sizeof(uint32_t) * MOST_SORTED);
    layer->sorted_weights = device_array(sizeof(float) * MOST_SORTED);
    layer->block_experts = device_array(sizeof(uint32_t) * MOST_SORTED);
    int count = 0;
    for (uint32_t expert = 0; expert < EXPERTS; expert++) {
        for (uint32_t id = 0; id < TOKENS * TOP_K; id++) {
            if ((id / TOP_K + id % TOP_K) % EXPERTS != expert)
                continue;
            layer->block_experts[count / layer->tile_m] = expert;
            layer->sorted_weights[count] = 1.0F / (float)(1 << next_random() % 4);
            layer->sorted_ids[count++] = id % TOP_K << 24 | id / TOP_K;
        }
        while (count % layer->tile_m)
            layer->sorted_ids[count++] = TOP_K << 24 | TOKENS;
    }
    layer->sorted_count = count;
}

static void keep_only_first(Matrix *matrix, int row, double element) {
    memset(matrix->elements + row * matrix->k, 0, sizeof(double) * (size_t)matrix->k);
    matrix->elements[row * matrix->k] = element;
}

/* Each gate is a power of two so large that SiLU passes it. In fp8, the first of each 128 ups is
 * the greatest, and gives an exact scale. It is the same for all of a token's blocks, since the
 * kernels' waves race from one block's greatest to the next. */
static void draw_layer(Layer *layer) {
    HeddleType type = layer->is_mx ? HEDDLE_F4 : HEDDLE_F8;
    int block = layer->is_mx ? 32 : 128, block_rows = layer->is_mx ? 1 : 128, width = layer->width;
    layer->tokens = draw((Matrix){type, TOKENS, MODEL, 1, block}, 1);
    layer->gates_and_ups = draw((Matrix){type, EXPERTS * 2 * width, MODEL, block_rows, block}, 1);
    layer->downs = draw((Matrix){type, EXPERTS * MODEL, width, block_rows, block}, 1);
    for (int token = 0; token < TOKENS; token++)
        layer->tokens.elements[token * MODEL] = 4;
    for (int row = 0; row < EXPERTS * 2 * width; row++)
        if (row / width % 2 == 0) {
            keep_only_first(&layer->gates_and_ups, row, 4);
            *scale_at(&layer->gates_and_ups, row, 0) = layer->is_mx ? 2 << next_random() % 2 : 2;
        } else if (!layer->is_mx && row % block == 0) {
            keep_only_first(&layer->gates_and_ups, row, 448);
            *scale_at(&layer->gates_and_ups, row, 0) = 1;
        }
    route(layer);
}

/* MX scales of tokens lie in the sorted order. */
static void *pack_token_scales(const Layer *layer) {
    if (!layer->is_mx)
        return pack_scales(&layer->tokens, TRANSPOSED);
    Matrix sorted = draw((Matrix){HEDDLE_F4, layer->sorted_count, MODEL, 1, 32}, 0);
    for (int row = 0; row < layer->sorted_count; row++)
        for (int k = 0; k < MODEL; k += 32)
            *scale_at(&sorted, row, k) =
                *scale_at(&layer->tokens, (int)(layer->sorted_ids[row] & 0xFFFFFF) % TOKENS, k);
    return pack_scales(&sorted, SHUFFLED);
}

/* The kernels' MX scale puts a block's greatest magnitude from 3 up to 6. */
static void find_hidden(const Layer *layer, int token, int expert, Matrix *hidden) {
    for (int i = 0; i < layer->width; i++)
        hidden->elements[i] =
            dot(&layer->tokens, token, &layer->gates_and_ups, 2 * expert * layer->width + i) *
            dot(&layer->tokens, token, &layer->gates_and_ups, (2 * expert + 1) * layer->width + i);
    for (int first = 0; first < layer->width; first += hidden->block_k) {
        double *elements = hidden->elements + first, greatest = 0;
        for (int i = 0; i < hidden->block_k; i++)
            greatest = fmax(greatest, fabs(elements[i]));
        double scale = layer->is_mx ? ldexp(1, ilogb(greatest / 3)) : greatest / 448;
        *scale_at(hidden, 0, first) = scale;
        for (int i = 0; i < hidden->block_k; i++)
            elements[i] = rounded(hidden->type, elements[i] / scale);
    }
}

static void expect_layer(const char *path, const Layer *layer, const void *out) {
    double *sums = device_array(sizeof(double) * TOKENS * MODEL);
    Matrix hidden = draw((Matrix){layer->downs.type, 1, layer->width, 1, layer->downs.block_k}, 0);
    for (int row = 0; row < layer->sorted_count; row++) {
        int token = (int)(layer->sorted_ids[row] & 0xFFFFFF);
        int expert = (int)layer->block_experts[row / layer->tile_m];
        if (token == TOKENS)
            continue;
        find_hidden(layer, token, expert, &hidden);
        for (int i = 0; i < MODEL; i++)
            sums[token * MODEL + i] +=
                rounded(HEDDLE_BF16, layer->sorted_weights[row] *
                                         dot(&hidden, 0, &layer->downs, expert * MODEL + i));
    }
    for (int at = 0; at < TOKENS * MODEL; at++)
        expect_element(path, HEDDLE_BF16, out, at, sums[at]);
}

static void check_expert_layer(const char *path) {
    Layer layer = {.is_mx = strstr(path, "MXfp4")};
    read_aiter_tile(path, &layer.tile_m, &layer.width);
    draw_layer(&layer);
    uint32_t *counts = device_array(2 * sizeof *counts);
    counts[0] = (uint32_t)layer.sorted_count;
    counts[1] = TOKENS;
    void *out = device_array(2 * TOKENS * MODEL);
    uint64_t width = (uint64_t)layer.width, per_byte = layer.is_mx ? 2 : 1;
    uint64_t scale_bytes =
        layer.is_mx ? width * MODEL / 32 : width / 128 * MODEL / 128 * sizeof(float);
    Layout scales = layer.is_mx ? SHUFFLED : PLAIN;
    uint32_t blocks = (uint32_t)(layer.sorted_count / layer.tile_m);
    uint32_t persistent = strstr(path, "_ps_") ? 8 : 0; /* some need as many for each XCD */
    /* clang-format off */
    uint64_t slots[][2] = {
        AT(out), AT(pack_elements(&layer.tokens, PLAIN)),
        AT(pack_elements(&layer.gates_and_ups, SHUFFLED)), AT(counts),
        AT(pack_elements(&layer.downs, SHUFFLED)), AT(pack_token_scales(&layer)),
        AT(pack_scales(&layer.gates_and_ups, scales)), AT(pack_scales(&layer.downs, scales)), {0},
        AT(layer.sorted_ids), AT(layer.sorted_weights), AT(layer.block_experts),
        {MODEL}, {width}, {TOKENS}, {EXPERTS},
        {MODEL / per_byte}, {MODEL / per_byte}, {width / per_byte}, {2 * MODEL}, /* rows' bytes */
        {2 * width * MODEL / per_byte}, {width * MODEL / per_byte}, /* experts' bytes */
        {2 * scale_bytes}, {scale_bytes}, {width * sizeof(float)},
        {TOP_K}, {persistent}, {1}};
    /* clang-format on */
    const char *kinds =
        run_file(path, (HeddleEmuLaunch){.grid = {persistent, persistent ? 1 : blocks + 1},
                                         .kernarg = slots,
                                         .kernarg_bytes = sizeof slots});
    expect_layer(path, &layer, out);
    /* docs/emulator.md goes through the findings. These would mean wrong arguments. */
    cr_expect(!strstr(kinds, "out-of-bounds") && !strstr(kinds, "null-pointer"), "%s: %s", path,
              kinds);
    cr_log_info("%s: exact; %s", strrchr(path, '/') + 1, kinds);
}

Test(quantised, aiter_mxfp4_layers) {
    for_each_aiter_kernel("fmoe/silu/fmoe_bf16_pertokenMXfp4_g1u1_{,no}vs_*.co",
                          check_expert_layer);
}

Test(quantised, aiter_block_scale_layers) {
    for_each_aiter_kernel("fmoe/silu/fmoe_bf16_blockscaleFp8_*.co", check_expert_layer);
}
