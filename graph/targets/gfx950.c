/* CDNA4, from chapters 7 and 11 of its instruction set guide. Bank groups and latencies are what
 * others report from the chip. */
#include "graph/target.h"

#include "support/types.h"

static bool is_small_float(HeddleType type) {
    return type >= HEDDLE_F8 && type <= HEDDLE_F4;
}

static bool matrix_shape(HeddleType a, HeddleType b, int rows, MatrixShape *shape) {
    if ((rows != 16 && rows != 32) || (a == HEDDLE_F64 && rows != 16))
        return false;
    int groups = 64 / rows, bits = type_bits(a), cycles = rows;
    *shape = (MatrixShape){.rows = rows, .steps = 1, .result_run = 4, .result = HEDDLE_F32};
    if (is_small_float(a) && is_small_float(b)) {
        shape->k = 32 * groups;
        shape->run[0] = bits == 8 ? 16 : 32;
        shape->run[1] = type_bits(b) == 8 ? 16 : 32;
        shape->cycles = bits == 8 || type_bits(b) == 8 ? 2 * cycles : cycles;
        return true;
    }
    /* Otherwise a fragment is 16 bytes a lane. Wide types take one element an instruction: any
     * order of k will do, as long as both operands share it. */
    shape->run[0] = shape->run[1] = 128 / bits;
    shape->k = 128 / bits * groups;
    shape->steps = bits >= 32 ? 128 / bits : 1;
    shape->cycles = bits >= 32 ? cycles * bits / 16 : cycles;
    if (a == HEDDLE_F64) {
        shape->result = HEDDLE_F64;
        shape->result_run = 1;
    } else if (a == HEDDLE_I8) {
        shape->result = HEDDLE_I32;
    }
    return a == b && (a == HEDDLE_F64 || a == HEDDLE_F32 || bits == 16 || a == HEDDLE_I8);
}

static int transposed_elements(int bits) {
    return bits == 16 ? 4 : bits == 8 ? 8 : bits < 8 ? 16 : 0;
}

static BankRule bank_rule(int bytes) {
    switch (bytes) {
    case 16: return (BankRule){64, 0x0FF0F00F};
    case 12: return (BankRule){32, 0x00F0000F};
    case 8: return (BankRule){64, 0xFFFFFFFF};
    default: return (BankRule){64, UINT64_MAX};
    }
}

const Target target_gfx950 = {
    .id = TARGET_GFX950,
    .name = "gfx950",
    .cu_count = 256,
    .grid_threads = UINT32_MAX,
    .cache_count = 8,
    .lanes = 64,
    .max_waves = 16,
    .simds = 4,
    .lane_registers = 512,
    .lds_bytes = 160 << 10,
    .access_bytes = 16,
    .copy_alignment = 4,
    .scale_type = HEDDLE_E8M0,
    .scale_block = 32,
    .lds_latency_cycles = 128,
    .lds_bytes_per_cycle = 256,
    .l1_bytes_per_cycle = 64,
    .memory_latency_cycles = 1200,
    .matrix_rows = 16,
    .bytes_in_flight = 32 << 10,
    .matrix_shape = matrix_shape,
    .transposed_elements = transposed_elements,
    .transpose_lanes = 16,
    .preloads_arguments = true,
    .lanes_in_lockstep = true,
    .trades_runs = true,
    .bank_rule = bank_rule,
};
