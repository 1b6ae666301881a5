/* Matrix instructions (CDNA4 ISA 7.1 to 7.4). The compiler has layouts of its own; these are
 * written apart so that each checks the other.
 *
 * f32 and f64 are a chain of FMAs in the order of k. Other types are summed in a double and rounded
 * once, since the chip's order is not known. It is known to lose bits of some small floats'
 * products, which a launch can ask to have imitated. */
#include "emulator/decode.h"

#include "support/numbers.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { D, A, B, C, SCALE_A, SCALE_B };
enum { MAX_INPUTS = 32 * LANES, MAX_OUTPUTS = 32 * LANES, SCALE_BLOCK = 32, CUT_GROUP = 8 };

typedef union {
    uint32_t code;
    float value;
} F32;

/* Inputs are [block][k][row or column], and sums [block][row][column]. */
typedef struct {
    double a[MAX_INPUTS], b[MAX_INPUTS], sums[MAX_OUTPUTS];
} Matrices;

static float small_values[TYPE_COUNT][256], f16_values[1 << 16];

static void fill_value_tables(void) {
    for (int type = HEDDLE_F8; type <= HEDDLE_I8; type++)
        for (uint64_t code = 0; code < 256; code++)
            small_values[type][code] = (float)number_decode(type, code);
    for (uint64_t code = 0; code < COUNT_OF(f16_values); code++)
        f16_values[code] = (float)number_decode(HEDDLE_F16, code);
}

/* Element `index` of each lane. */
static void read_elements(const EmuWave *wave, const EmuOperand *operand, HeddleType type,
                          int index, double *out) {
    int bits = operand->type.bits, shift = index * bits % 32;
    const uint32_t *low = wave->value + slot_of(operand->first + index * bits / 32);
    const uint32_t *high = shift + bits > 32 ? low + LANES : low;
    if (type == HEDDLE_F64) {
        for (int lane = 0; lane < LANES; lane++)
            out[lane] = number_decode(type, low[lane] | (uint64_t)high[lane] << 32);
    } else if (type == HEDDLE_F32 || type == HEDDLE_BF16) {
        for (int lane = 0; lane < LANES; lane++)
            out[lane] = (F32){low[lane] >> shift << (32 - bits)}.value;
    } else {
        const float *values = type == HEDDLE_F16 ? f16_values : small_values[type];
        for (int lane = 0; lane < LANES; lane++)
            out[lane] = values[(low[lane] | (uint64_t)high[lane] << 32) >> shift &
                               low_bits((uint64_t)bits)];
    }
    if (type == HEDDLE_F32 && !(wave->mode >> MODE_DENORMALS_32 & 1))
        for (int lane = 0; lane < LANES; lane++)
            out[lane] = fabs(out[lane]) < FLT_MIN ? copysign(0, out[lane]) : out[lane];
    for (int lane = 0; operand->negate && lane < LANES; lane++)
        out[lane] = -out[lane];
}

/* cbsz and abid spread one block of A's lanes over the others, and blgp moves B's (ISA 7.1.6). */
static int source_lane(const EmuModifiers *modifiers, int which, int lane) {
    if (which == A)
        return lane % (LANES >> modifiers->cbsz) + (LANES >> modifiers->cbsz) * modifiers->abid;
    switch (modifiers->blgp) {
    case 0: return lane;
    case 1:
    case 2: return lane % 32 + 32 * (modifiers->blgp - 1);
    case 3: return (lane + 16) % LANES;
    default: return lane % 16 + 16 * (modifiers->blgp - 4);
    }
}

static void read_input(const EmuWave *wave, const EmuInstruction *in, int which, double *matrix) {
    const EmuMfma *mfma = &in->mfma;
    const EmuOperand *operand = &in->operands[which];
    int m = mfma->m, per_lane = mfma->k * m * mfma->blocks / LANES;
    /* 8-bit operands of f8f6f4 have their second four registers in the upper half of k. */
    bool halves = mfma->f8f6f4 && operand->type.bits == 8;
    bool broadcasts = !mfma->f8f6f4 && (in->modifiers.cbsz || in->modifiers.blgp);
    for (int element = 0; element < per_lane; element++) {
        double lanes[LANES];
        read_elements(wave, operand, which == A ? mfma->type_a : mfma->type_b, element, lanes);
        for (int run = 0; run < LANES / m; run++) {
            int block = run % mfma->blocks, group = run / mfma->blocks;
            int k = halves ? 16 * group + element % 16 + mfma->k / 2 * (element / 16)
                           : per_lane * group + element;
            double *row = matrix + (block * mfma->k + k) * m;
            memcpy(row, lanes + run * m, (size_t)m * sizeof *lanes);
            for (int i = 0; broadcasts && i < m; i++)
                row[i] = lanes[source_lane(&in->modifiers, which, run * m + i)];
        }
    }
}

/* Lane `row + m * s` holds the scale of that row's block s. */
static void read_scales(const EmuWave *wave, const EmuInstruction *in, int which, double *scales) {
    int bit = which == SCALE_B,
        byte = (in->modifiers.op_sel >> bit & 1) + 2 * (in->modifiers.op_sel_hi >> bit & 1);
    for (uint64_t lane = 0; lane < LANES; lane++)
        scales[lane] = small_values[HEDDLE_E8M0]
                                   [lane_read(wave, &in->operands[which], lane) >> 8 * byte & 0xFF];
}

/* Where the m sums of one row lie: in adjacent lanes of one result. */
static int result_slot(const EmuMfma *mfma, int block, int row) {
    if (mfma->type_d == HEDDLE_F64)
        return mfma->m == 4 ? 4 * block + 16 * row : 16 * (row % 4) + LANES * (row / 4);
    if (mfma->m == 4)
        return 4 * block + LANES * row;
    int groups = LANES / mfma->m, per_block = mfma->m / groups;
    return mfma->m * (row / 4 % groups) +
           LANES * (row % 4 + 4 * (row / 4 / groups) + per_block * block);
}

static bool is_zero_block(const EmuMfma *mfma, const double *matrix, int lane) {
    const double *first = matrix + lane / mfma->m * SCALE_BLOCK * mfma->m + lane % mfma->m;
    for (int k = 0; k < SCALE_BLOCK; k++)
        if (first[k * mfma->m] != 0)
            return false;
    return true;
}

/* Marks the results of scales that no source has tried on the chip. */
static void doubt_scales(EmuWave *wave, const EmuMfma *mfma, const Matrices *matrices,
                         const double *scale_a, const double *scale_b) {
    for (int i = 0; i < LANES; i++)
        for (int j = i & -mfma->m; j < (i & -mfma->m) + mfma->m; j++) {
            double product = scale_a[i] * scale_b[j];
            if (product <= FLT_MAX || (isnan(product) && !is_zero_block(mfma, matrices->a, i) &&
                                       !is_zero_block(mfma, matrices->b, j)))
                continue;
            int slot = result_slot(mfma, 0, i % mfma->m) + j % mfma->m;
            wave->doubt.lanes[slot / LANES] |= 1ULL << slot % LANES;
            wave->doubt.cause = isnan(product) ? DOUBT_NAN_SCALE : DOUBT_SCALE_OVERFLOW;
        }
}

static void apply_scales(EmuWave *wave, const EmuInstruction *in, Matrices *matrices) {
    double scale_a[LANES], scale_b[LANES];
    read_scales(wave, in, SCALE_A, scale_a);
    read_scales(wave, in, SCALE_B, scale_b);
    double total_a = 0, total_b = 0;
    for (int lane = 0; lane < LANES; lane++)
        total_a += scale_a[lane], total_b += scale_b[lane];
    if (!(total_a * total_b <= FLT_MAX) && !wave->probing)
        doubt_scales(wave, &in->mfma, matrices, scale_a, scale_b);
    int m = in->mfma.m;
    for (int k = 0; k < in->mfma.k; k++)
        for (int i = 0; i < m; i++) {
            matrices->a[k * m + i] *= scale_a[k / SCALE_BLOCK * m + i];
            matrices->b[k * m + i] *= scale_b[k / SCALE_BLOCK * m + i];
        }
}

/* Fills `sums` in the order of the result's registers and lanes. */
static void read_accumulator(const EmuWave *wave, const EmuInstruction *in, int count,
                             double *sums) {
    const EmuOperand *c = &in->operands[C];
    HeddleType type = in->mfma.type_d;
    const uint32_t *words = wave->value + slot_of(c->first);
    if (!c->count) {
        double value = number_decode(type, c->constant);
        for (int i = 0; i < count; i++)
            sums[i] = c->negate ? -value : value;
    } else if (type == HEDDLE_F64) {
        for (int i = 0; i < count / LANES; i++)
            read_elements(wave, c, type, i, sums + i * LANES);
    } else if (type == HEDDLE_F32) {
        for (int i = 0; i < count; i++)
            sums[i] = (F32){words[i]}.value;
    } else {
        for (int i = 0; i < count; i++)
            sums[i] = (int32_t)words[i];
    }
}

static void write_result(EmuWave *wave, const EmuInstruction *in, int count, const double *sums) {
    uint32_t *words = lanes_of(wave, in->operands[D].first);
    if (in->mfma.type_d == HEDDLE_F64)
        for (int i = 0; i < count; i++) {
            uint64_t code = number_encode(HEDDLE_F64, sums[i]);
            words[i + (i & -LANES)] = (uint32_t)code;
            words[i + (i & -LANES) + LANES] = (uint32_t)(code >> 32);
        }
    else if (in->mfma.type_d == HEDDLE_F32)
        for (int i = 0; i < count; i++)
            words[i] = (F32){.value = (float)sums[i]}.code;
    else
        for (int i = 0; i < count; i++)
            words[i] = (uint32_t)(int64_t)sums[i];
}

/* One row of sums. Inlined with a constant m, it keeps them in the host's registers. */
// NOLINTBEGIN(clang-analyzer-core.*): it cannot see that the shape fills the matrices
static inline void multiply_row(const EmuMfma *mfma, int m, const double *restrict a,
                                const double *restrict b, double *restrict sums) {
    if (mfma->mfma_class == MFMA_XDL)
        for (int k = 0; k < mfma->k; k++)
            for (int j = 0; j < m; j++)
                sums[j] += a[k * m] * b[k * m + j];
    else if (mfma->mfma_class == MFMA_SGEMM)
        for (int k = 0; k < mfma->k; k++)
            for (int j = 0; j < m; j++)
                sums[j] = fmaf((float)a[k * m], (float)b[k * m + j], (float)sums[j]);
    else
        for (int k = 0; k < mfma->k; k++)
            for (int j = 0; j < m; j++)
                sums[j] = fma(a[k * m], b[k * m + j], sums[j]);
}
// NOLINTEND(clang-analyzer-core.*)

static bool loses_bits(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8 || type == HEDDLE_BF6;
}

/* Of CUT_GROUP products, whose operands are m apart. */
static double cut_sum(const double *a, const double *b, int m, int bits) {
    double largest = 0, sum = 0;
    for (int k = 0; k < CUT_GROUP; k++) {
        sum += a[k * m] * b[k * m];
        largest = fmax(largest, fabs(a[k * m] * b[k * m]));
    }
    if (largest == 0 || !isfinite(sum))
        return sum;
    double last_place = ldexp(1, ilogb(largest) - bits);
    sum = 0;
    for (int k = 0; k < CUT_GROUP; k++)
        sum += trunc(a[k * m] * b[k * m] / last_place) * last_place;
    return sum;
}

static void multiply_row_cutting(const EmuMfma *mfma, int bits, const double *a, const double *b,
                                 double *sums) {
    int m = mfma->m;
    for (int k = 0; k < mfma->k; k += CUT_GROUP)
        for (int j = 0; j < m; j++)
            sums[j] += cut_sum(a + k * m, b + k * m + j, m, bits);
}

VECTORIZED __attribute__((flatten)) static void multiply(EmuWave *wave, const EmuInstruction *in) {
    const EmuMfma *mfma = &in->mfma;
    int m = mfma->m, count = mfma->blocks * m * m;
    bool is_lossy = loses_bits(mfma->type_a) || loses_bits(mfma->type_b);
    int cut_bits = is_lossy ? wave->workgroup->run->launch.product_bits : 0;
    Matrices matrices;
    read_input(wave, in, A, matrices.a);
    read_input(wave, in, B, matrices.b);
    if (mfma->scaled)
        apply_scales(wave, in, &matrices);
    read_accumulator(wave, in, count, matrices.sums);
    for (int block = 0; block < mfma->blocks; block++)
        for (int row = 0; row < m; row++) {
            const double *a = matrices.a + block * mfma->k * m + row,
                         *b = matrices.b + block * mfma->k * m;
            double *sums = matrices.sums + result_slot(mfma, block, row);
            if (cut_bits)
                multiply_row_cutting(mfma, cut_bits, a, b, sums);
            else if (m == 16)
                multiply_row(mfma, 16, a, b, sums);
            else if (m == 32)
                multiply_row(mfma, 32, a, b, sums);
            else
                multiply_row(mfma, 4, a, b, sums);
        }
    write_result(wave, in, count, matrices.sums);
}

static void execute_mfma(EmuWave *wave, const EmuInstruction *in) {
    if (!wave->workgroup->run->skip_data)
        multiply(wave, in);
}

static bool decode_types(EmuInstruction *in, const Name *name) {
    static const HeddleType formats[] = {HEDDLE_F8, HEDDLE_BF8, HEDDLE_F6, HEDDLE_BF6, HEDDLE_F4};
    EmuMfma *mfma = &in->mfma;
    const EmuModifiers *modifiers = &in->modifiers;
    mfma->f8f6f4 = strstr(in->mnemonic, "f8f6f4");
    if (mfma->f8f6f4) {
        if ((size_t)modifiers->cbsz >= COUNT_OF(formats) ||
            (size_t)modifiers->blgp >= COUNT_OF(formats))
            return false;
        mfma->type_a = formats[modifiers->cbsz];
        mfma->type_b = formats[modifiers->blgp];
    } else {
        mfma->type_a = name->first.real ? name->first.real : HEDDLE_I8;
        mfma->type_b = name->last.real ? name->last.real : HEDDLE_I8;
    }
    mfma->type_d = mfma->type_a == HEDDLE_F64  ? HEDDLE_F64
                   : mfma->type_a == HEDDLE_I8 ? HEDDLE_I32
                                               : HEDDLE_F32;
    mfma->mfma_class = mfma->type_a == HEDDLE_F64   ? MFMA_DGEMM
                       : mfma->type_a == HEDDLE_F32 ? MFMA_SGEMM
                                                    : MFMA_XDL;
    return mfma->f8f6f4 || name->last.bits;
}

/* The ISA describes cbsz in two ways, which agree only where one block goes to all. */
static bool broadcast_is_defined(const EmuMfma *mfma, const EmuModifiers *modifiers) {
    if (mfma->mfma_class == MFMA_DGEMM)
        return !(modifiers->cbsz | modifiers->abid | modifiers->blgp);
    int blocks = 1 << modifiers->cbsz;
    return mfma->f8f6f4 || ((blocks == 1 || blocks == mfma->blocks) && modifiers->abid < blocks);
}

static uint8_t count_passes(const EmuMfma *mfma, const EmuInstruction *in) {
    if (mfma->mfma_class == MFMA_DGEMM)
        return mfma->m == 16 ? 16 : 4;
    if (mfma->blocks > 1)
        return mfma->m / 2;
    bool slow =
        mfma->mfma_class == MFMA_SGEMM || MAX(in->operands[A].count, in->operands[B].count) == 8;
    return (uint8_t)(mfma->m / 4 * (slow ? 2 : 1));
}

bool decode_mfma(EmuInstruction *in, const Name *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *shape = after_prefix(in->mnemonic, "v_mfma_");
    if (!shape || !strchr(shape, 'x') || !decode_types(in, name))
        return false;
    pthread_once(&once, fill_value_tables);
    EmuMfma *mfma = &in->mfma;
    mfma->scaled = after_prefix(shape, "scale_");
    char *rest;
    mfma->m = (uint8_t)strtol(shape + strlen(mfma->scaled ? "scale_f32_" : "f32_"), &rest, 10);
    mfma->k = (uint8_t)strtol(strchr(rest + 1, 'x') + 1, &rest, 10);
    mfma->blocks = (uint8_t)MAX(strtol(rest + 1, NULL, 10), 1);
    if (!broadcast_is_defined(mfma, &in->modifiers))
        return false;
    mfma->passes = count_passes(mfma, in);
    mfma->gfx950_only = in->operands[A].count >= 4;

    const HeddleType types[] = {[D] = mfma->type_d, mfma->type_a, mfma->type_b, mfma->type_d};
    for (int i = D; i <= C; i++) {
        set_operand_type(&in->operands[i],
                         (EmuType){.bits = (uint8_t)type_bits(types[i]),
                                   .real = types[i] == HEDDLE_I32 ? 0 : types[i]});
        in->operands[i].negate = i != D && in->modifiers.neg_lo >> (i - A) & 1;
    }
    in->operands[D].access = WRITES;
    in->unit = EMU_MFMA;
    in->execute = execute_mfma;
    for (int i = A; i < in->named_count; i++) {
        const EmuOperand *operand = &in->operands[i];
        int needed = i > B ? 0 : mfma->k * mfma->m * mfma->blocks / LANES * operand->type.bits / 32;
        if ((!is_vector(operand) && (i != C || operand->count)) || operand->count < needed)
            return false;
    }
    return true;
}
