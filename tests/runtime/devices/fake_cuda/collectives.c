/* Instructions that a wave or a warpgroup runs together. */
#include "ptx.h"

#include <math.h>
#include <stdlib.h>

enum { FROM_LANE, BUTTERFLY, BALLOT, ANY };

static bool elect(Thread *wave, const Instruction *in) {
    for (int lane = 0; lane < LANES; lane++)
        put(&wave[lane], in, 1, lane == 0);
    return true;
}

static bool exchange(Thread *wave, const Instruction *in) {
    uint64_t values[LANES], ballot = 0;
    int form = in->opcode->variant;
    for (int lane = 0; lane < LANES; lane++) {
        values[lane] = low_bits(get(&wave[lane], in, 1), 32);
        ballot |= (values[lane] & 1) << lane;
    }
    for (int lane = 0; lane < LANES; lane++) {
        uint64_t other = get(&wave[lane], in, 2) ^ (form == BUTTERFLY ? lane : 0);
        put(&wave[lane], in, 0,
            form == ANY      ? ballot != 0
            : form == BALLOT ? ballot
                             : values[other % LANES]);
    }
    return true;
}

/* Lane 8 b + r says where row r of block b goes, which is column r of the lanes' fragment. */
static bool store_transposed(Thread *wave, const Instruction *in) {
    for (int lane = 0; lane < 8 * in->operands[1].count; lane++) {
        uint8_t *row = lds_at(wave, in, get(&wave[lane], in, 0), 16);
        for (int i = 0; i < 8; i++)
            packed_set(row, 16, i,
                       term_of(&wave[4 * i + lane % 8 / 2], in, 1, lane / 8) >> lane % 2 * 16 &
                           0xFFFF);
    }
    return true;
}

static bool store_blocks(Thread *wave, const Instruction *in) {
    for (int lane = 0; lane < 8 * in->operands[1].count; lane++) {
        uint8_t *row = lds_at(wave, in, get(&wave[lane], in, 0), 16);
        for (int i = 0; i < 4; i++)
            packed_set(row, 32, i, term_of(&wave[lane % 8 * 4 + i], in, 1, lane / 8));
    }
    return true;
}

static double f64_of(const Thread *thread, const Instruction *in, int operand, int i) {
    return number_decode(HEDDLE_F64, term_of(thread, in, operand, i));
}

/* m16n8k4 */
static bool multiply_f64(Thread *wave, const Instruction *in) {
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 4; i++) {
            double sum = f64_of(&wave[lane], in, 3, i);
            for (int k = 0; k < 4; k++)
                sum = fma(f64_of(&wave[lane / 4 * 4 + k], in, 1, i / 2),
                          f64_of(&wave[(lane % 4 * 2 + i % 2) * 4 + k], in, 2, 0), sum);
            put(&wave[lane], in, i, number_encode(HEDDLE_F64, sum));
        }
    return true;
}

/* m16n8k16. A register holds two neighbours of k, and the four lanes of a row hold eight. */
static bool multiply_halves(Thread *wave, const Instruction *in) {
    HeddleType type = (HeddleType)in->opcode->variant;
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < 4; i++) {
            double sum = number_decode(HEDDLE_F32, term_of(&wave[lane], in, 3, i));
            for (int k = 0; k < 16; k++) {
                uint64_t a = term_of(&wave[lane / 4 * 4 + k / 2 % 4], in, 1, k / 8 * 2 + i / 2);
                uint64_t b = term_of(&wave[(lane % 4 * 2 + i % 2) * 4 + k / 2 % 4], in, 2, k / 8);
                sum += number_decode(type, a >> k % 2 * 16 & 0xFFFF) *
                       number_decode(type, b >> k % 2 * 16 & 0xFFFF);
            }
            put(&wave[lane], in, i, number_encode(HEDDLE_F32, sum));
        }
    return true;
}

/* ---- wgmma ---- */

enum { ROWS = 64, MOST_COLUMNS = 256, DEPTH_BITS = 256, MOST_DEPTH = 32, A_REGISTERS = 4 };

static bool start_multiply(Thread *warpgroup, const Instruction *in) {
    Arena *arena = &warpgroup->launch->arena;
    Pending multiply = {
        in, {get(warpgroup, in, 1), get(warpgroup, in, 2)}, .group = warpgroup->multiplies.groups};
    if (in->operands[1].count == A_REGISTERS) {
        uint32_t *a = arena_new(arena, uint32_t, WARPGROUP_THREADS *A_REGISTERS);
        for (int i = 0; i < WARPGROUP_THREADS * A_REGISTERS; i++)
            a[i] = (uint32_t)term_of(&warpgroup[i / A_REGISTERS], in, 1, i % A_REGISTERS);
        multiply.a = a;
    }
    vec_push(arena, warpgroup->multiplies.waiting, multiply);
    return true;
}

static double factor_of(PtxType type, uint64_t code) {
    if (type.format == HEDDLE_XF32)
        return number_decode(HEDDLE_F32, code & ~0x1FFF);
    return number_decode(type.format ?: HEDDLE_I8, code);
}

/* A descriptor has the start, the step between panels of 128 bytes, and that between eight rows. */
static double read_factor(Thread *thread, const Pending *multiply, int side, int row, int k) {
    const Instruction *in = multiply->in;
    PtxType type = in->types[!side];
    if (!side && multiply->a) {
        int each = 32 / type.bits, holder = row / 16 * LANES + row % 8 * 4 + k / each % 4;
        int word = k / (4 * each) * 2 + row / 8 % 2;
        return factor_of(
            type, packed_get(&multiply->a[holder * A_REGISTERS + word], type.bits, k % each));
    }
    uint64_t descriptor = multiply->values[side], steps[3];
    for (int i = 0; i < 3; i++)
        steps[i] = low_bits(descriptor >> 16 * i, 14) * 16;
    int bytes = type.bits / 8;
    bool is_transposed = bytes == 2 && get(thread, in, in->count - 2 + side);
    uint64_t along = (is_transposed ? row : k) * bytes, across = is_transposed ? k : row;
    uint64_t address =
        steps[0] + along / 128 * steps[1] + along % 128 + across / 8 * steps[2] + across % 8 * 128;
    if (descriptor >> 62 != 1)
        FAULT(thread, in, "the interpreter has only the 128-byte swizzle");
    return factor_of(
        type,
        packed_get(lds_at(thread, in, thread->rank << RANK_SHIFT | swizzled(address, 128), bytes),
                   type.bits, 0));
}

static void finish_multiply(Thread *warpgroup, const Pending *multiply) {
    const Instruction *in = multiply->in;
    double factors[2][MOST_COLUMNS][MOST_DEPTH];
    int depth = DEPTH_BITS / in->types[0].bits, sums = in->operands[0].count;
    for (int side = 0; side < 2; side++)
        for (int row = 0; row < (side ? 2 * sums : ROWS); row++)
            for (int k = 0; k < depth; k++)
                factors[side][row][k] = read_factor(warpgroup, multiply, side, row, k);
    HeddleType type = in->types[0].format ? HEDDLE_F32 : HEDDLE_I32;
    for (int thread = 0; thread < WARPGROUP_THREADS; thread++)
        for (int i = 0; i < sums; i++) {
            const double *a = factors[0][thread / LANES * 16 + thread % LANES / 4 + i / 2 % 2 * 8];
            const double *b = factors[1][i / 4 * 8 + thread % 4 * 2 + i % 2];
            double sum = get(warpgroup, in, 3)
                             ? number_decode(type, term_of(&warpgroup[thread], in, 0, i))
                             : 0;
            for (int k = 0; k < depth; k++)
                sum += a[k] * b[k];
            put(&warpgroup[thread], in, i, number_encode(type, sum));
        }
}

static bool commit_multiplies(Thread *warpgroup, const Instruction *in) {
    (void)in;
    return ++warpgroup->multiplies.groups;
}

static bool wait_for_multiplies(Thread *warpgroup, const Instruction *in) {
    for (const Pending *due; (due = next_due(&warpgroup->multiplies, get(warpgroup, in, 0)));)
        finish_multiply(warpgroup, due);
    return true;
}

const Opcode collective_opcodes[] = {
    {"elect.sync", elect, LANES},
    {"shfl.sync.idx", exchange, LANES, FROM_LANE},
    {"shfl.sync.bfly", exchange, LANES, BUTTERFLY},
    {"vote.sync.ballot", exchange, LANES, BALLOT},
    {"vote.sync.any", exchange, LANES, ANY},
    {"stmatrix.sync.aligned.m8n8.x2.trans", store_transposed, LANES},
    {"stmatrix.sync.aligned.m8n8.x4.trans", store_transposed, LANES},
    {"stmatrix.sync.aligned.m8n8.x4.shared", store_blocks, LANES},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16", multiply_halves, LANES, HEDDLE_F16},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16", multiply_halves, LANES, HEDDLE_BF16},
    {"mma.sync.aligned.m16n8k4.row.col.f64", multiply_f64, LANES},
    {"wgmma.mma_async", start_multiply, WARPGROUP_THREADS},
    {"wgmma.commit_group", commit_multiplies, WARPGROUP_THREADS},
    {"wgmma.wait_group", wait_for_multiplies, WARPGROUP_THREADS},
    {0}};
