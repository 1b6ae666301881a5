/* The gfx950 instructions that we select. Scheduling, waits, hazards and printing all read this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    UNIT_SALU,
    UNIT_SMEM,
    UNIT_VALU,
    UNIT_MFMA,
    UNIT_LDS,
    UNIT_VMEM,
    UNIT_CONTROL /* waits, barriers and branches */
} Unit;

enum {
    SETS_SCC = 1,
    USES_SCC = 2,
    COMMUTES = 4,
    BRANCHES = 2048,
    REVERSED = 4096,   /* a shift whose count comes first */
    TAKES_LITERAL = 8, /* as its first source, when the others are VGPRs */
    TRANSCENDENTAL = 16,
    WRITES_PART = 32, /* of its result register */
    READS_ONE_LANE = 64,
    FLAT_ADDRESS = 128,
    BARE = 1024,       /* a cache operation, which has no address */
    SWAPS = 512,       /* its result and its first source, which are both read and written */
    WIDE_FLOAT = 256,  /* an MFMA that shares the VALU: f32 or f64 */
    PICKS_PART = 8192, /* by op_sel: of the result that it writes in part, or else of its source */
    PACKED = 16384,    /* two f32 at once; it cannot issue beside an MFMA */
    DPP = 32768, /* its first source comes from a lower lane: 2^high below, or the end of a row */
    SIMPLE = COMMUTES | TAKES_LITERAL
};

#define GFX950_OPS(X)                                            \
    X(s_mov_b32, SALU, 0)                                        \
    X(s_add_i32, SALU, SETS_SCC)                                 \
    X(s_add_u32, SALU, SETS_SCC)                                 \
    X(s_addc_u32, SALU, SETS_SCC | USES_SCC)                     \
    X(s_sub_i32, SALU, SETS_SCC)                                 \
    X(s_mul_i32, SALU, 0)                                        \
    X(s_mul_hi_u32, SALU, 0)                                     \
    X(s_lshl_b32, SALU, SETS_SCC)                                \
    X(s_lshr_b32, SALU, SETS_SCC)                                \
    X(s_ashr_i32, SALU, SETS_SCC)                                \
    X(s_and_b32, SALU, SETS_SCC)                                 \
    X(s_and_b64, SALU, SETS_SCC)                                 \
    X(s_xor_b32, SALU, SETS_SCC)                                 \
    X(s_min_i32, SALU, SETS_SCC)                                 \
    X(s_max_i32, SALU, SETS_SCC)                                 \
    X(s_bcnt1_i32_b64, SALU, SETS_SCC)                           \
    X(s_cmp_lt_i32, SALU, SETS_SCC)                              \
    X(s_cmp_lg_u64, SALU, SETS_SCC)                              \
    X(s_cselect_b32, SALU, USES_SCC)                             \
    X(s_cselect_b64, SALU, USES_SCC)                             \
    X(s_load_dwordx2, SMEM, 0)                                   \
    X(s_load_dwordx4, SMEM, 0)                                   \
    X(s_load_dwordx8, SMEM, 0)                                   \
    X(s_waitcnt, CONTROL, 0)                                     \
    X(s_barrier, CONTROL, 0)                                     \
    X(s_setprio, CONTROL, 0)                                     \
    X(s_branch, CONTROL, BRANCHES)                               \
    X(s_cbranch_scc0, CONTROL, USES_SCC | BRANCHES)              \
    X(s_cbranch_scc1, CONTROL, USES_SCC | BRANCHES)              \
    X(s_endpgm, CONTROL, 0)                                      \
    X(v_mov_b32, VALU, TAKES_LITERAL)                            \
    X(v_mov_b64, VALU, 0)                                        \
    X(v_accvgpr_read_b32, VALU, 0)                               \
    X(v_accvgpr_write_b32, VALU, 0)                              \
    X(v_readfirstlane_b32, VALU, READS_ONE_LANE)                 \
    X(v_readlane_b32, VALU, READS_ONE_LANE)                      \
    X(v_permlane16_swap_b32, VALU, SWAPS)                        \
    X(v_permlane32_swap_b32, VALU, SWAPS)                        \
    X(v_add_u32, VALU, SIMPLE)                                   \
    X(v_sub_u32, VALU, TAKES_LITERAL)                            \
    X(v_mul_u32_u24, VALU, SIMPLE)                               \
    X(v_mul_lo_u32, VALU, 0)                                     \
    X(v_mul_hi_u32, VALU, 0)                                     \
    X(v_lshlrev_b32, VALU, TAKES_LITERAL | REVERSED)             \
    X(v_lshrrev_b32, VALU, TAKES_LITERAL | REVERSED)             \
    X(v_ashrrev_i32, VALU, TAKES_LITERAL | REVERSED)             \
    X(v_lshl_add_u32, VALU, 0)                                   \
    X(v_lshl_add_u64, VALU, 0)                                   \
    X(v_lshl_or_b32, VALU, 0)                                    \
    X(v_bfe_i32, VALU, 0)                                        \
    X(v_bfe_u32, VALU, 0)                                        \
    X(v_and_b32, VALU, SIMPLE)                                   \
    X(v_xor_b32, VALU, SIMPLE)                                   \
    X(v_min_i32, VALU, SIMPLE)                                   \
    X(v_max_i32, VALU, SIMPLE)                                   \
    X(v_add_u32_dpp, VALU, DPP)                                  \
    X(v_max_i32_dpp, VALU, DPP)                                  \
    X(v_cmp_lt_i32, VALU, 0)                                     \
    X(v_cndmask_b32, VALU, 0)                                    \
    X(v_add_f32, VALU, SIMPLE)                                   \
    X(v_sub_f32, VALU, TAKES_LITERAL)                            \
    X(v_mul_f32, VALU, SIMPLE)                                   \
    X(v_pk_add_f32, VALU, PACKED)                                \
    X(v_pk_mul_f32, VALU, PACKED)                                \
    X(v_pk_fma_f32, VALU, PACKED)                                \
    X(v_fma_f32, VALU, 0)                                        \
    X(v_minimum3_f32, VALU, 0)                                   \
    X(v_maximum3_f32, VALU, 0)                                   \
    X(v_rndne_f32, VALU, TAKES_LITERAL)                          \
    X(v_cmp_lt_f32, VALU, 0)                                     \
    X(v_rcp_f32, VALU, TAKES_LITERAL | TRANSCENDENTAL)           \
    X(v_sqrt_f32, VALU, TAKES_LITERAL | TRANSCENDENTAL)          \
    X(v_exp_f32, VALU, TAKES_LITERAL | TRANSCENDENTAL)           \
    X(v_log_f32, VALU, TAKES_LITERAL | TRANSCENDENTAL)           \
    X(v_add_f64, VALU, 0)                                        \
    X(v_mul_f64, VALU, 0)                                        \
    X(v_fma_f64, VALU, 0)                                        \
    X(v_min_f64, VALU, 0)                                        \
    X(v_max_f64, VALU, 0)                                        \
    X(v_rndne_f64, VALU, 0)                                      \
    X(v_ldexp_f64, VALU, 0)                                      \
    X(v_cmp_lt_f64, VALU, 0)                                     \
    X(v_cmp_u_f64, VALU, 0)                                      \
    X(v_rcp_f64, VALU, TRANSCENDENTAL)                           \
    X(v_cvt_f32_i32, VALU, 0)                                    \
    X(v_cvt_f64_i32, VALU, 0)                                    \
    X(v_cvt_i32_f32, VALU, 0)                                    \
    X(v_cvt_u32_f32, VALU, 0)                                    \
    X(v_cvt_i32_f64, VALU, 0)                                    \
    X(v_cvt_f32_f64, VALU, 0)                                    \
    X(v_cvt_f64_f32, VALU, 0)                                    \
    X(v_cvt_f32_f16, VALU, 0)                                    \
    X(v_cvt_f32_fp8, VALU, 0)                                    \
    X(v_cvt_f32_bf8, VALU, 0)                                    \
    X(v_cvt_pk_f16_f32, VALU, 0)                                 \
    X(v_cvt_pk_bf16_f32, VALU, 0)                                \
    X(v_cvt_pk_fp8_f32, VALU, WRITES_PART)                       \
    X(v_cvt_pk_bf8_f32, VALU, WRITES_PART)                       \
    X(v_cvt_scalef32_pk_f32_fp8, VALU, PICKS_PART)               \
    X(v_cvt_scalef32_pk_f32_bf8, VALU, PICKS_PART)               \
    X(v_cvt_scalef32_pk_f16_fp4, VALU, PICKS_PART)               \
    X(v_cvt_scalef32_pk_f16_fp8, VALU, PICKS_PART)               \
    X(v_cvt_scalef32_pk_f16_bf8, VALU, PICKS_PART)               \
    X(v_cvt_scalef32_pk_bf16_fp4, VALU, PICKS_PART)              \
    X(v_cvt_scalef32_pk_bf16_fp8, VALU, PICKS_PART)              \
    X(v_cvt_scalef32_pk_bf16_bf8, VALU, PICKS_PART)              \
    X(v_cvt_scalef32_pk_fp4_f32, VALU, WRITES_PART | PICKS_PART) \
    X(v_mfma_f64_16x16x4_f64, MFMA, WIDE_FLOAT)                  \
    X(v_mfma_f32_16x16x4_f32, MFMA, WIDE_FLOAT)                  \
    X(v_mfma_f32_32x32x2_f32, MFMA, WIDE_FLOAT)                  \
    X(v_mfma_f32_16x16x32_f16, MFMA, 0)                          \
    X(v_mfma_f32_32x32x16_f16, MFMA, 0)                          \
    X(v_mfma_f32_16x16x32_bf16, MFMA, 0)                         \
    X(v_mfma_f32_32x32x16_bf16, MFMA, 0)                         \
    X(v_mfma_i32_16x16x64_i8, MFMA, 0)                           \
    X(v_mfma_i32_32x32x32_i8, MFMA, 0)                           \
    X(v_mfma_f32_16x16x128_f8f6f4, MFMA, 0)                      \
    X(v_mfma_f32_32x32x64_f8f6f4, MFMA, 0)                       \
    X(v_mfma_scale_f32_16x16x128_f8f6f4, MFMA, 0)                \
    X(v_mfma_scale_f32_32x32x64_f8f6f4, MFMA, 0)                 \
    X(ds_read_u8, LDS, 0)                                        \
    X(ds_read_u16, LDS, 0)                                       \
    X(ds_read_b32, LDS, 0)                                       \
    X(ds_read_b64, LDS, 0)                                       \
    X(ds_read_b96, LDS, 0)                                       \
    X(ds_read_b128, LDS, 0)                                      \
    X(ds_write_b8, LDS, 0)                                       \
    X(ds_write_b16, LDS, 0)                                      \
    X(ds_write_b32, LDS, 0)                                      \
    X(ds_write_b64, LDS, 0)                                      \
    X(ds_write_b96, LDS, 0)                                      \
    X(ds_write_b128, LDS, 0)                                     \
    X(ds_bpermute_b32, LDS, 0)                                   \
    X(ds_read_b64_tr_b16, LDS, 0)                                \
    X(ds_read_b64_tr_b8, LDS, 0)                                 \
    X(ds_read_b96_tr_b6, LDS, 0)                                 \
    X(ds_read_b64_tr_b4, LDS, 0)                                 \
    X(buffer_load_ubyte, VMEM, 0)                                \
    X(buffer_load_ushort, VMEM, 0)                               \
    X(buffer_load_dword, VMEM, 0)                                \
    X(buffer_load_dwordx2, VMEM, 0)                              \
    X(buffer_load_dwordx3, VMEM, 0)                              \
    X(buffer_load_dwordx4, VMEM, 0)                              \
    X(buffer_store_byte, VMEM, 0)                                \
    X(buffer_store_short, VMEM, 0)                               \
    X(buffer_store_dword, VMEM, 0)                               \
    X(buffer_store_dwordx2, VMEM, 0)                             \
    X(buffer_store_dwordx3, VMEM, 0)                             \
    X(buffer_store_dwordx4, VMEM, 0)                             \
    X(buffer_atomic_add, VMEM, 0)                                \
    X(buffer_atomic_umax, VMEM, 0)                               \
    X(buffer_atomic_add_f32, VMEM, 0)                            \
    X(buffer_wbl2, VMEM, BARE)                                   \
    X(buffer_inv, VMEM, BARE)                                    \
    X(global_atomic_add, VMEM, FLAT_ADDRESS)                     \
    X(global_atomic_add_f32, VMEM, FLAT_ADDRESS)                 \
    X(global_load_ubyte, VMEM, FLAT_ADDRESS)                     \
    X(global_load_ushort, VMEM, FLAT_ADDRESS)                    \
    X(global_load_dword, VMEM, FLAT_ADDRESS)                     \
    X(global_load_dwordx2, VMEM, FLAT_ADDRESS)                   \
    X(global_load_dwordx3, VMEM, FLAT_ADDRESS)                   \
    X(global_load_dwordx4, VMEM, FLAT_ADDRESS)                   \
    X(global_store_byte, VMEM, FLAT_ADDRESS)                     \
    X(global_store_short, VMEM, FLAT_ADDRESS)                    \
    X(global_store_dword, VMEM, FLAT_ADDRESS)                    \
    X(global_store_dwordx2, VMEM, FLAT_ADDRESS)                  \
    X(global_store_dwordx3, VMEM, FLAT_ADDRESS)                  \
    X(global_store_dwordx4, VMEM, FLAT_ADDRESS)

typedef enum {
    NO_OPCODE,
#define X(mnemonic, unit, flags) mnemonic,
    GFX950_OPS(X)
#undef X
        OPCODE_COUNT
} Opcode;

typedef struct {
    const char *mnemonic;
    uint8_t unit; /* Unit */
    uint16_t flags;
} OpcodeInfo;

extern const OpcodeInfo opcodes[OPCODE_COUNT];

typedef enum { VIA_BUFFER, VIA_FLAT, VIA_LDS } Route;

/* The load or store of 1, 2, 4, 8, 12 or 16 bytes. */
Opcode sized_opcode(Route route, bool stores, int bytes);
