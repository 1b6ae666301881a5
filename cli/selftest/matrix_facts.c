/* Where matrix instructions keep their elements. The layouts are written out again here, apart from
 * the compiler's and the emulator's. Values are small integers, so any order of summation is exact.
 */
#include "cli/selftest/probe.h"

#include "cli/check/product.h"
#include "cli/check/rows.h"
#include "codegen/amdgpu/isa.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/types.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* First registers. B and its scale follow A and its scale. */
enum { OPERANDS = 0, OPERAND_VGPRS = 8, SUMS = 16, SCALES = 32 };
enum { FORMATS = 5, UNIT_SCALE = 127 };

typedef struct {
    Opcode opcode;
    int rows, depth;
    HeddleType operand, sum;
    int wait_states; /* before the VALU may read the result */
} Shape;

static const Shape shapes[] = {
    {v_mfma_f64_16x16x4_f64, 16, 4, HEDDLE_F64, HEDDLE_F64, 19},
    {v_mfma_f32_16x16x4_f32, 16, 4, HEDDLE_F32, HEDDLE_F32, 10},
    {v_mfma_f32_32x32x2_f32, 32, 2, HEDDLE_F32, HEDDLE_F32, 18},
    {v_mfma_f32_16x16x32_f16, 16, 32, HEDDLE_F16, HEDDLE_F32, 8},
    {v_mfma_f32_32x32x16_f16, 32, 16, HEDDLE_F16, HEDDLE_F32, 12},
    {v_mfma_f32_16x16x32_bf16, 16, 32, HEDDLE_BF16, HEDDLE_F32, 8},
    {v_mfma_f32_32x32x16_bf16, 32, 16, HEDDLE_BF16, HEDDLE_F32, 12},
    {v_mfma_i32_16x16x64_i8, 16, 64, HEDDLE_I8, HEDDLE_I32, 8},
    {v_mfma_i32_32x32x32_i8, 32, 32, HEDDLE_I8, HEDDLE_I32, 12},
    {v_mfma_f32_16x16x128_f8f6f4, 16, 128, HEDDLE_F8, HEDDLE_F32, 12},
    {v_mfma_f32_32x32x64_f8f6f4, 32, 64, HEDDLE_F8, HEDDLE_F32, 20},
    {v_mfma_f32_16x16x128_f8f6f4, 16, 128, HEDDLE_F4, HEDDLE_F32, 8},
    {v_mfma_f32_32x32x64_f8f6f4, 32, 64, HEDDLE_F4, HEDDLE_F32, 12},
};

enum { FIRST_MIXED_SHAPE = 9 };

typedef struct {
    Shape shape;
    HeddleType types[2];
    bool scaled;
    int scale_bytes[2];
} Mfma;

static bool has_formats(const Mfma *mfma) {
    return mfma->shape.opcode >= v_mfma_f32_16x16x128_f8f6f4;
}

static int sum_vgprs(const Shape *shape) {
    return shape->rows * shape->rows / LANES * type_bits(shape->sum) / 32;
}

/* Element k of a row of A, or of that column of B. */
static double operand_at(const WaveState *state, const Mfma *mfma, int side, int row, int k) {
    const Shape *shape = &mfma->shape;
    HeddleType type = mfma->types[side];
    int per_lane = shape->depth * shape->rows / LANES, group = k / per_lane, element = k % per_lane;
    if (has_formats(mfma) && type_bits(type) == 8) {
        int half = shape->depth / 2, is_second_half = k >= half;
        group = (k - is_second_half * half) / 16;
        element = k % 16 + 16 * is_second_half;
    }
    const uint32_t *held = &state->v[row + shape->rows * group][OPERANDS + side * OPERAND_VGPRS];
    double value = element_get(type, held, element);
    if (!mfma->scaled)
        return value;
    const uint32_t *scales = &state->v[row + shape->rows * (k / SCALE_BLOCK_LENGTH)][SCALES + side];
    return ldexp(value, (int)packed_get(scales, 8, mfma->scale_bytes[side]) - UNIT_SCALE);
}

static void expect_product(WaveState *state, const Mfma *mfma) {
    const Shape *shape = &mfma->shape;
    int groups = LANES / shape->rows, run = shape->sum == HEDDLE_F64 ? 1 : 4;
    for (int i = 0; i < shape->rows; i++)
        for (int j = 0; j < shape->rows; j++) {
            uint32_t *sums = &state->v[j + shape->rows * (i / run % groups)][SUMS];
            int element = i % run + run * (i / run / groups);
            double sum = element_get(shape->sum, sums, element);
            for (int k = 0; k < shape->depth; k++)
                sum += operand_at(state, mfma, 0, i, k) * operand_at(state, mfma, 1, j, k);
            element_set(shape->sum, sums, element, sum);
        }
}

static void fill(Probe *probe, int first, int vgprs, HeddleType type, int least, int most) {
    EACH_LANE (lane)
        for (int i = 0; i < vgprs * 32 / type_bits(type); i++)
            element_set(type, &probe->state.v[lane][first], i,
                        (double)random_between(&probe->random, least, most));
}

/* Fills the operands, and returns the instruction, with all but its scales in register `file`. */
static const char *prepare(Probe *probe, const Mfma *mfma, char file) {
    const Shape *shape = &mfma->shape;
    int last_sum = SUMS + sum_vgprs(shape) - 1;
    Text text = {probe->arena};
    text_printf(&text, "%s %c[%d:%d]", opcodes[shape->opcode + 2 * mfma->scaled].mnemonic, file,
                SUMS, last_sum);
    fill(probe, SUMS, sum_vgprs(shape), shape->sum, -99, 99);
    for (int side = 0; side < 2; side++) {
        int first = OPERANDS + side * OPERAND_VGPRS;
        int vgprs = shape->depth * shape->rows / LANES * type_bits(mfma->types[side]) / 32;
        fill(probe, first, vgprs, mfma->types[side], -3, 3);
        text_printf(&text, ", %c[%d:%d]", file, first, first + vgprs - 1);
    }
    text_printf(&text, ", %c[%d:%d]", file, SUMS, last_sum);
    if (mfma->scaled) {
        const int *bytes = mfma->scale_bytes;
        EACH_LANE (lane)
            for (int i = 0; i < 8; i++)
                packed_set(
                    &probe->state.v[lane][SCALES], 8, i,
                    (uint64_t)random_between(&probe->random, UNIT_SCALE - 1, UNIT_SCALE + 1));
        text_printf(&text, ", v%d, v%d op_sel:[%d,%d,0] op_sel_hi:[%d,%d,0]", SCALES, SCALES + 1,
                    bytes[0] % 2, bytes[1] % 2, bytes[0] / 2, bytes[1] / 2);
    }
    if (has_formats(mfma))
        text_printf(&text, " cbsz:%d blgp:%d", (int)mfma->types[0] - HEDDLE_F8,
                    (int)mfma->types[1] - HEDDLE_F8);
    probe->type = shape->sum;
    return text_string(&text);
}

static void probe_product(Probe *probe, Mfma mfma) {
    const char *instruction = prepare(probe, &mfma, 'v');
    expect_product(probe_runs(probe, instruction, instruction), &mfma);
}

static Mfma plain_product(int shape) {
    return (Mfma){shapes[shape], {shapes[shape].operand, shapes[shape].operand}};
}

static Mfma mixed_product(int variant) {
    return (Mfma){shapes[FIRST_MIXED_SHAPE + variant % 2],
                  {HEDDLE_F8 + variant / 2 % FORMATS, HEDDLE_F8 + variant / 2 / FORMATS}};
}

static void multiply(Probe *probe, int variant) {
    probe_product(probe, plain_product(variant));
}

static void multiply_mixed(Probe *probe, int variant) {
    probe_product(probe, mixed_product(variant));
}

static void multiply_scaled(Probe *probe, int variant) {
    Mfma mfma = mixed_product(variant);
    mfma.scaled = true;
    mfma.scale_bytes[0] = variant / 2 % 4;
    mfma.scale_bytes[1] = variant / 8 % 4;
    probe_product(probe, mfma);
}

/* A is written last and the end of D is read first, where the timing is tightest. */
static void multiply_in_agprs(Probe *probe, int variant) {
    Mfma mfma = plain_product(variant);
    const char *instruction = prepare(probe, &mfma, 'a');
    Text code = {probe->arena};
    for (int i = SCALES - 1; i >= OPERANDS; i--)
        text_printf(&code, "v_accvgpr_write_b32 a%d, v%d\n", i, i);
    text_printf(&code, "s_nop 1\n%s\n%s\n", instruction, instruction);
    for (int i = 0; i < mfma.shape.wait_states; i++)
        text_add(&code, "s_nop 0\n");
    for (int i = SUMS + sum_vgprs(&mfma.shape) - 1; i >= SUMS; i--)
        text_printf(&code, "v_accvgpr_read_b32 v%d, a%d\n", i, i);
    WaveState *state = probe_runs(probe, instruction, text_string(&code));
    expect_product(state, &mfma);
    expect_product(state, &mfma);
}

/* Where the large addend is, that a small product must survive. */
typedef enum { BESIDE_IT, ACROSS_K, IN_THE_ACCUMULATOR, NEIGHBOUR_COUNT } Neighbour;

enum { ROWS = 16, LARGE_EXPONENT = 8 };

/* Result (i, j) has an addend that is i + j bits below the large one. */
static int count_surviving_bits(const Probe *probe, const WaveState *result) {
    int bits = FLT_MANT_DIG - 1;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < ROWS; j++) {
            int lane = j + ROWS * (i / 4), reg = SUMS + i % 4;
            if (result->v[lane][reg] != probe->state.v[lane][reg])
                bits = MIN(bits, MAX(i + j - 1, 0));
        }
    return bits;
}

static void add_small_to_large(Probe *probe, int variant) {
    static const char *const places[] = {"a product beside a larger",
                                         "a product far along k from a larger",
                                         "a product added to the accumulator"};
    Neighbour neighbour = variant % NEIGHBOUR_COUNT;
    HeddleType type = variant / NEIGHBOUR_COUNT ? HEDDLE_BF8 : HEDDLE_F8;
    Mfma mfma = {shapes[FIRST_MIXED_SHAPE], {type, type}};
    const char *instruction = prepare(probe, &mfma, 'v');
    double large = ldexp(1, LARGE_EXPONENT);
    memset(probe->state.v, 0, sizeof probe->state.v);
    for (int row = 0; row < ROWS; row++)
        for (int first = OPERANDS; first < SUMS; first += OPERAND_VGPRS) {
            if (neighbour != IN_THE_ACCUMULATOR)
                element_set(type, &probe->state.v[row][first], 0, large);
            bool is_far = neighbour == ACROSS_K;
            element_set(type, &probe->state.v[is_far ? LANES - ROWS + row : row][first],
                        is_far ? 31 : 1, ldexp(large, -row));
        }
    for (int i = 0; neighbour == IN_THE_ACCUMULATOR && i < 4; i++)
        EACH_LANE (lane)
            element_set(HEDDLE_F32, &probe->state.v[lane][SUMS], i, large * large);
    probe->count_bits = count_surviving_bits;
    probe->least_bits = neighbour == IN_THE_ACCUMULATOR ? FLT_MANT_DIG - 1 : PRODUCT_BITS_ASSUMED;
    const char *title = arena_printf(probe->arena, "%s, %s", type_name(type), places[neighbour]);
    expect_product(probe_runs(probe, title, instruction), &mfma);
}

const Fact matrix_facts[] = {
    {"mfma-layout", "Each matrix instruction keeps A, B and D in the lanes that we assume",
     multiply, COUNT_OF(shapes)},
    {"mfma-k-order", "In f8f6f4, 8-bit operands split K in halves, and narrower ones do not",
     multiply_mixed, 2 * FORMATS * FORMATS},
    {"mfma-scales", "A block's scale is the op_sel byte of lane row + rows x block",
     multiply_scaled, 2 * FORMATS * FORMATS},
    {"mfma-chain", "In AGPRs and back to back, our wait states around a product are enough",
     multiply_in_agprs, COUNT_OF(shapes)},
    {"mfma-bits", "Sums of 8-bit floats keep as many bits as the checker asks of them",
     add_small_to_large, 2 * NEIGHBOUR_COUNT},
    {0},
};
