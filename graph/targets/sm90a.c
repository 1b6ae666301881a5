/* NVIDIA Hopper, from the PTX ISA's chapters on wgmma and tensor copies. In its words a wave is a
 * warp, a workgroup a CTA, a CU an SM, and LDS shared memory. */
#include "graph/target.h"

#include "support/types.h"

static bool is_fp8(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8;
}

/* True f32 goes to the f64 matrix cores, which are as fast as the vector unit's f32 at its peak. */
static bool matrix_shape(HeddleType a, HeddleType b, int rows, MatrixShape *shape) {
    enum { DEPTH_BITS = 256 };
    bool fp8 = is_fp8(a) && is_fp8(b), wide = a == HEDDLE_F32 || a == HEDDLE_F64;
    bool halves = a == HEDDLE_F16 || a == HEDDLE_BF16;
    /* Two instructions, for which a lane reads 16 bytes of each row. */
    if (rows == 16 && a == b && halves) {
        *shape = (MatrixShape){.rows = 64,
                               .k = 32,
                               .steps = 2,
                               .cycles = 100,
                               .run = {16},
                               .result_run = 2,
                               .result = HEDDLE_F32,
                               .needs_k_inner = true,
                               .by_waves = true};
        return true;
    }
    if (rows != 64 || !(fp8 || (a == b && (halves || wide || a == HEDDLE_XF32 || a == HEDDLE_I8))))
        return false;
    *shape = (MatrixShape){.rows = rows,
                           .k = wide ? 4 : DEPTH_BITS / type_bits(a),
                           .steps = 1,
                           .cycles = wide ? 256 : 64,
                           .run = {wide ? 1 : 32 / type_bits(a)},
                           .result_run = 2,
                           .result = wide             ? HEDDLE_F64
                                     : a == HEDDLE_I8 ? HEDDLE_I32
                                                      : HEDDLE_F32,
                           .needs_k_inner = !halves && !wide,
                           .short_sums = fp8,
                           .by_waves = wide};
    return true;
}

static int transposed_elements(int bits) {
    (void)bits;
    return 0;
}

static BankRule bank_rule(int bytes) {
    return (BankRule){32, bytes == 16 ? 0xFF : bytes == 8 ? 0xFFFF : 0xFFFFFFFF};
}

const Target target_sm90a = {
    .id = TARGET_SM90A,
    .name = "sm_90a",
    .cu_count = 132,
    .large_cluster_cus = 120,
    .grid_threads = UINT32_MAX,
    .cache_count = 1,
    .lanes = 32,
    .max_waves = 32,
    .simds = 4,
    .lane_registers = 512,
    .lds_bytes = 227 << 10,
    .access_bytes = 16,
    .copy_alignment = 16,
    .copies_any_span = true,
    .lds_latency_cycles = 32,
    .lds_bytes_per_cycle = 128,
    .l1_bytes_per_cycle = 64,
    .memory_latency_cycles = 800,
    .bytes_in_flight = 64 << 10,
    .matrix_rows = 64,
    .matrix_shape = matrix_shape,
    .transposed_elements = transposed_elements,
    .bank_rule = bank_rule,
    .matrix_waves = 4,
    .matrix_reads_lds = true,
    .overlaps_launches = true,
    .tma_row_bytes = 128,
};
