/* A hand-written kernel, for tests of what lies below the compiler:
 * fill(uint32_t *out, uint32_t base) sets out[i] = base + i, in workgroups of 64. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t *out;
    uint32_t base, unused;
} FillArguments;

#define FILL_START                                   \
    ".amdgcn_target \"amdgcn-amd-amdhsa--gfx950\"\n" \
    ".amdhsa_code_object_version 5\n"                \
    ".text\n"                                        \
    ".globl fill\n"                                  \
    ".type fill,@function\n"                         \
    ".p2align 8\n"                                   \
    "fill:\n"                                        \
    "s_load_dwordx4 s[4:7], s[0:1], 0\n"

#define FILL_CODE                         \
    "v_lshl_add_u32 v0, s2, 6, v0\n"      \
    "v_lshlrev_b32 v1, 2, v0\n"           \
    "s_waitcnt lgkmcnt(0)\n"              \
    "v_add_u32 v0, s6, v0\n"              \
    "global_store_dword v1, v0, s[4:5]\n" \
    "s_endpgm\n"                          \
    ".size fill, .-fill\n"

#define FILL_DESCRIPTOR                         \
    ".rodata\n"                                 \
    ".p2align 6\n"                              \
    ".amdhsa_kernel fill\n"                     \
    ".amdhsa_kernarg_size 16\n"                 \
    ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n" \
    ".amdhsa_next_free_vgpr 4\n"                \
    ".amdhsa_next_free_sgpr 8\n"                \
    ".amdhsa_accum_offset 4\n"                  \
    ".end_amdhsa_kernel\n"

#define FILL_METADATA                                                                       \
    ".amdgpu_metadata\n"                                                                    \
    "{amdhsa.version: [1, 2], amdhsa.target: amdgcn-amd-amdhsa--gfx950, amdhsa.kernels: [{" \
    ".name: fill, .symbol: fill.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8, " \
    ".group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, "   \
    ".sgpr_count: 14, .vgpr_count: 4, .agpr_count: 0, .max_flat_workgroup_size: 64, "       \
    ".args: [{.offset: 0, .size: 16, .value_kind: by_value}]}]}\n"                          \
    ".end_amdgpu_metadata\n"

#define FILL_KERNEL FILL_START FILL_CODE FILL_DESCRIPTOR FILL_METADATA
