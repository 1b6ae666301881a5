/* NVIDIA Hopper, from the PTX ISA's chapters on wgmma and tensor copies. In its words a wave is a
 * warp, a workgroup a CTA, a CU an SM, and LDS shared memory. */
#include "graph/target.h"

#include "support/types.h"

static bool is_fp8(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8;
}

static bool matrix_shape(HeddleType a, HeddleType b, int rows, MatrixShape *shape) {
    bool narrow = is_fp8(a) && is_fp8(b);
    *shape = (MatrixShape){.rows = rows,
                           .k = narrow ? 32 : 16,
                           .steps = 1,
                           .cycles = 64,
                           .run = {narrow ? 4 : 2},
                           .result_run = 2,
                           .result = HEDDLE_F32,
                           .needs_k_inner = narrow,
                           .short_sums = narrow};
    return rows == 64 && (narrow || (a == b && (a == HEDDLE_F16 || a == HEDDLE_BF16)));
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
    .result_run_axis = 1,
    .matrix_shape = matrix_shape,
    .transposed_elements = transposed_elements,
    .bank_rule = bank_rule,
    .matrix_waves = 4,
    .matrix_reads_lds = true,
    .overlaps_launches = true,
    .tma_row_bytes = 128,
};
