/* Instructions and corners that compilers seldom reach, against values worked out from the ISA. */
#include "tests/emulator/harness.h"

#include "support/integers.h"

#include <stdio.h>
#include <string.h>

/* The code leaves its result in v2, and `lane` must have `expected` there. The first buffer's word
 * i holds i. */
typedef struct {
    const char *code;
    int lane;
    uint32_t expected;
} Case;

static void check_cases(const Case *cases, size_t count) {
    static Outcome outcome;
    for (const Case *test = cases; test < cases + count; test++) {
        char code[1024];
        (void)snprintf(code, sizeof code,
                       "%s\ns_waitcnt 0\ns_nop 7\ns_mov_b64 exec, -1\nglobal_store_dword v1, v2, "
                       "s[4:5] offset:2048",
                       test->code);
        run_snippet(&(Snippet){.code = code}, &outcome);
        cr_expect_eq(outcome.status, HEDDLE_OK, "%s", heddle_error_message());
        cr_expect_eq(outcome.words[512 + test->lane], test->expected, "0x%x from\n%s",
                     outcome.words[512 + test->lane], test->code);
        heddle_emu_report_free(&outcome.report);
    }
}

#define SET(reg, value) "v_mov_b32 " #reg ", " #value "\n"
#define RECORDS(bytes) "s_mov_b32 s10, " #bytes "\n"
#define WAIT "s_waitcnt 0\n"
#define AT_OFFSET " v3, s[8:11], 0 offen"

Test(instructions, buffer_range_checks) {
    static const Case cases[] = {
        {RECORDS(24) SET(v3, 16) "buffer_load_dwordx4 v[4:7]," AT_OFFSET "\n" WAIT SET(v2, v5), 0,
         5},
        {RECORDS(27) SET(v3, 16) "buffer_load_dwordx4 v[4:7]," AT_OFFSET "\n" WAIT SET(v2, v6), 0,
         0},
        {RECORDS(22) SET(v3, 20) "buffer_load_ushort v2," AT_OFFSET, 0, 5},
        {RECORDS(21) SET(v3, 20) "buffer_load_ushort v2," AT_OFFSET, 0, 0},
        {RECORDS(64) "buffer_load_dword v2, v1, s[8:11], 60 offen", 0, 15},
        {RECORDS(64) "buffer_load_dword v2, v1, s[8:11], 60 offen", 1, 0},
        {SET(v3, -4) "buffer_load_dword v2," AT_OFFSET " offset:16", 0, 3},
        {SET(v3, -4) "buffer_load_dword v2, v3, s[8:11], 16 offen", 0, 0},
        {"s_mov_b32 s11, 0\nbuffer_load_dword v2, v1, s[8:11], 0 offen", 9, 0},
        {RECORDS(8) "s_or_b32 s9, s9, 0xc0000\nbuffer_load_dword v2, v0, s[8:11], 0 idxen offset:4",
         7, 22},
        {RECORDS(8) "s_or_b32 s9, s9, 0xc0000\nbuffer_load_dword v2, v0, s[8:11], 0 idxen offset:4",
         8, 0},
        {RECORDS(10) SET(v4, 77)
             SET(v5, 88) "v_lshlrev_b32 v3, 3, v0\nbuffer_store_dwordx2 v[4:5]," AT_OFFSET
                         " offset:4\nglobal_load_dword v2, v1, s[4:5]",
         2, 2},
        {RECORDS(8) "s_buffer_load_dwordx2 s[20:21], s[8:11], 4\n" WAIT
                    "s_add_u32 s20, s20, s21\n" SET(v2, s20),
         0, 1}};
    check_cases(cases, COUNT_OF(cases));
}

#define FILL_LDS SET(v3, -1) "ds_write_b32 v1, v3\n" WAIT "s_mov_b32 m0, 16\ns_nop 0\n"
#define READ_LDS "\n" WAIT "ds_read_b32 v2, v1"

Test(instructions, loads_to_lds) {
    static const Case cases[] = {
        {FILL_LDS "buffer_load_dword v1, s[8:11], 0 offen offset:8 lds" READ_LDS, 6, 2},
        {FILL_LDS "buffer_load_dword v1, s[8:11], 8 offen lds" READ_LDS, 4, 2},
        {FILL_LDS RECORDS(8) "buffer_load_dword v1, s[8:11], 0 offen lds" READ_LDS, 6, 0},
        {FILL_LDS "s_mov_b64 exec, 1\nbuffer_load_dword v1, s[8:11], 0 offen lds\ns_mov_b64 exec, "
                  "-1" READ_LDS,
         5, UINT32_MAX},
        {FILL_LDS "buffer_load_dwordx3 v1, s[8:11], 0 offen lds" READ_LDS, 10, 3},
        {FILL_LDS "buffer_load_dwordx3 v1, s[8:11], 0 offen lds" READ_LDS, 11, UINT32_MAX},
        {FILL_LDS "buffer_load_ushort v1, s[8:11], 0 offen lds" READ_LDS, 9, 5},
        {FILL_LDS "global_load_lds_dwordx4 v1, s[4:5]" READ_LDS, 11, 4}};
    check_cases(cases, COUNT_OF(cases));
}

#define IN_LDS SET(v3, 0x8081f2f3) "ds_write_b32 v1, v3\n"
#define IN_MEMORY SET(v3, 0x8081f2f3) "global_store_dword v1, v3, s[4:5]\n"

Test(instructions, narrow_and_paired_accesses) {
    static const Case cases[] = {
        {IN_LDS "ds_read_i8 v2, v1", 0, 0xFFFFFFF3},
        {IN_LDS "ds_read_u16 v2, v1 offset:1", 0, 0x81F2},
        {IN_LDS "ds_write_b8_d16_hi v1, v3\nds_read_b32 v2, v1", 0, 0x8081F281},
        {IN_LDS SET(v2, -1) "ds_read_u16_d16_hi v2, v1", 0, 0xF2F30000},
        {"ds_write2st64_b32 v1, v0, v1 offset0:1 offset1:2\nds_read2_b32 v[2:3], v1 offset0:128 "
         "offset1:64",
         3, 12},
        {IN_MEMORY "global_load_sshort v2, v1, s[4:5]", 0, 0xFFFFF2F3},
        {IN_MEMORY "buffer_load_sbyte_d16 v2, v1, s[8:11], 0 offen", 0, 0xFFF3},
        {IN_MEMORY
         "buffer_store_short_d16_hi v3, v1, s[8:11], 0 offen\nglobal_load_dword v2, v1, s[4:5]",
         0, 0x80818081},
        {"global_load_dword v2, v1, s[4:5] offset:3", 1, 0x200},
        {"s_load_dword s20, s[4:5], 7\n" WAIT SET(v2, s20), 0, 1},
        {"v_mov_b64 v[4:5], s[4:5]\nflat_load_dword v2, v[4:5] offset:12", 0, 3}};
    check_cases(cases, COUNT_OF(cases));
}

#define ATOMIC(name, value) \
    SET(v3, value) "global_atomic_" name " v1, v3, s[4:5]\nglobal_load_dword v2, v1, s[4:5]"

Test(instructions, atomics) {
    static const Case cases[] = {
        {ATOMIC("smin", -1), 5, UINT32_MAX},
        {ATOMIC("umin", -1), 5, 5},
        {ATOMIC("sub", 2), 5, 3},
        {ATOMIC("inc", 5), 5, 0},
        {ATOMIC("inc", 5), 4, 5},
        {ATOMIC("dec", 9), 0, 9},
        {ATOMIC("xor", 3), 5, 6},
        {ATOMIC("and", 3), 5, 1},
        {ATOMIC("or", 3), 5, 7},
        {ATOMIC("swap", 3), 5, 3},
        {ATOMIC("add_f32", 1), 5, 0},
        {ATOMIC("add_f32", 2.0), 5, 0x40000000},
        {ATOMIC("pk_add_f16", 0x3c000001), 5, 0x3C000006},
        {SET(v2, 9) SET(v3, 5) "buffer_atomic_cmpswap v[2:3], v1, s[8:11], 0 "
                               "offen\nglobal_load_dword v2, v1, s[4:5]",
         5, 9},
        {SET(v2, 1) "buffer_atomic_add v2, off, s[8:11], 0 offset:8 sc0", 10, 12},
        {SET(v3, 0) "ds_write_b32 v3, v3\nds_add_rtn_u32 v2, v3, v0", 5, 10},
        {"ds_write_b32 v1, v0\nds_cmpst_b32 v1, v0, v1\nds_read_b32 v2, v1", 5, 20}};
    check_cases(cases, COUNT_OF(cases));
}

#define SCALAR(code) code "\n" SET(v2, s20)
#define SCC(code) code "\ns_cselect_b32 s20, 1, 0\n" SET(v2, s20)

Test(instructions, scalar) {
    static const Case cases[] = {
        {SCC("s_add_i32 s20, 0x7fffffff, 1"), 0, 1},
        {SCC("s_add_i32 s20, -1, 1"), 0, 0},
        {SCC("s_add_u32 s20, -1, 1"), 0, 1},
        {SCC("s_sub_u32 s20, 1, 2\ns_subb_u32 s20, 0, 0"), 0, 1},
        {SCC("s_min_i32 s20, -1, 1"), 0, 1},
        {SCC("s_max_u32 s20, 1, 1"), 0, 0},
        {SCC("s_lshl_b32 s20, 2, 31"), 0, 0},
        {SCC("s_lshl2_add_u32 s20, 0x40000000, 0"), 0, 1},
        {SCC("s_mov_b32 s20, -1\ns_cmpk_lt_u32 s20, 0xffff"), 0, 0},
        {SCC("s_mov_b32 s20, -1\ns_cmpk_eq_i32 s20, 0xffff"), 0, 1},
        {SCC("s_bitcmp1_b64 -2, 40"), 0, 1},
        {SCALAR("s_bfe_i32 s20, -16, 0x30002"), 0, 0xFFFFFFFC},
        {SCALAR("s_bfe_u32 s20, -1, 0x28001c"), 0, 15},
        {SCALAR("s_bfm_b32 s20, 3, 4"), 0, 0x70},
        {SCALAR("s_flbit_i32 s20, -4"), 0, 30},
        {SCALAR("s_ff0_i32_b32 s20, -1"), 0, UINT32_MAX},
        {SCALAR("s_brev_b32 s20, 3"), 0, 0xC0000000},
        {SCALAR("s_absdiff_i32 s20, -2, 5"), 0, 7},
        {SCALAR("s_pack_hh_b32_b16 s20, -1, 0x20000"), 0, 0x2FFFF},
        {SCALAR("s_movk_i32 s20, 0x8000\ns_mulk_i32 s20, -2"), 0, 0x10000},
        {SCALAR(
             "s_andn2_saveexec_b64 s[22:23], -1\ns_mov_b32 s20, exec_lo\ns_mov_b64 exec, s[22:23]"),
         0, 0},
        {SET(v2, 1) "s_setvskip 4, 2\n" SET(v2, 2) "s_mov_b32 s20, 8\nds_read_b32 v2, v1\n"
                                                   "s_setvskip 4, 3\nv_add_u32 v2, s20, v2",
         0, 9},
        {SCALAR("s_call_b64 s[22:23], 1f\ns_branch 2f\n1:\ns_mov_b32 s20, 7\ns_setpc_b64 "
                "s[22:23]\n2:"),
         0, 7}};
    check_cases(cases, COUNT_OF(cases));
}

#define SOURCES(a, b, c) SET(v3, a) SET(v4, b) SET(v5, c)
#define SET_MODE(first, bits, value) \
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, " #first ", " #bits "), " #value "\n"

Test(instructions, vector) {
    static const Case cases[] = {
        {SOURCES(0x11223344, 0x5566f788, 0x0d0c0407) "v_perm_b32 v2, v3, v4, v5", 0, 0xFF004411},
        {SOURCES(0x11223344, 0x5566f788, 0x00010809) "v_perm_b32 v2, v3, v4, v5", 0, 0x88F7FF00},
        {SOURCES(0x11223344, 0x55667788, 5) "v_alignbyte_b32 v2, v3, v4, v5", 0, 0x44556677},
        {SOURCES(0xf0, 0xcc, 0xaa) "v_bitop3_b32 v2, v3, v4, v5 bitop3:0x6c", 0, 0x6C},
        {SOURCES(0xff800000, 2, 1) "v_mad_i32_i24 v2, v3, v4, v5", 0, 0xFF000001},
        {SOURCES(0x7fffffff, 1, 0) "v_add_i32 v2, v3, v4 clamp", 0, 0x7FFFFFFF},
        {SOURCES(0x7fc00000, 1.0, 2.0) "v_med3_f32 v2, v3, v4, v5", 0, 0x3F800000},
        {SOURCES(0x80000000, 0, 0) "v_max_f32 v2, v3, v4", 0, 0},
        {SOURCES(-4.0, 0.5, 0) "v_mul_f32 v2, |v3|, -v4 div:2", 0, 0xBF800000},
        {SOURCES(4.0, 0, 0) "v_add_f32 v2, v3, v3 clamp", 0, 0x3F800000},
        {"v_exp_f32 v3, 4.0\nv_log_f32 v3, v3\nv_rsq_f32 v2, v3", 0, 0x3F000000},
        {"v_cvt_u32_f32 v2, -1.0", 0, 0},
        {"v_cvt_i32_f32 v2, 0x7f800000", 0, 0x7FFFFFFF},
        {SOURCES(0x3f808000, 0x3f818000, 0) "v_cvt_pk_bf16_f32 v2, v3, v4", 0, 0x3F823F80},
        {SOURCES(0x3f803fff, 0x49000000, 0) "v_cvt_pkrtz_f16_f32 v2, v3, v4", 0, 0x7BFF3C01},
        {SOURCES(0x44000000, 0xff800000, 0) SET(v2, 0) "v_cvt_pk_fp8_f32 v2, v3, v4", 0, 0xFF7F},
        {SET_MODE(23, 1, 1) SOURCES(0x44000000, 0xff800000, 0)
             SET(v2, 0) "v_cvt_pk_fp8_f32 v2, v3, v4",
         0, 0xFE7E},
        {SOURCES(2, 0, 0) "v_mul_f32 v2, 1.0, v3", 0, 0},
        {SET_MODE(4, 2, 3) SOURCES(2, 0, 0) "v_mul_f32 v2, 1.0, v3", 0, 2},
        {SET(v2, -1) SOURCES(0x8000, 1, 0) "v_add_u32_sdwa v2, sext(v3), v4 dst_sel:BYTE_2 "
                                           "dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1",
         0, 0xFF81FFFF},
        {SET(v2, -1) SOURCES(0x20000, 3, 1) "v_mad_u16 v2, v3, v4, v5 op_sel:[1,0,0,1]", 0,
         0x7FFFF},
        {SOURCES(0x01ff0203, 0x01010101, 10) "v_dot4_i32_i8 v2, v3, v4, v5", 0, 15},
        {SOURCES(0x3c004000, 0x42004400, 1.0) "v_dot2_f32_f16 v2, v3, v4, v5", 0, 0x41400000},
        {"v_mov_b64 v[4:5], 7\nv_pk_mov_b32 v[2:3], v[0:1], v[4:5] op_sel:[1,0]", 3, 12},
        {SET(v2, 0) "v_cmpx_gt_u32 vcc, 3, v0\n" SET(v2, 1), 3, 0},
        {"s_add_u32 s20, 7, lit(0xffffffff)\n" SET(v2, s20), 0, 6},
        {SET(v2, 0) "v_writelane_b32 v2, 9, 4", 4, 9},
        {SET(v2, 7) "s_nop 1\nv_mov_b32_dpp v2, v0 row_shl:2", 14, 7},
        {SET(v2, 7) "s_nop 1\nv_mov_b32_dpp v2, v0 row_ror:2", 16, 30},
        {SOURCES(30, 40, 50) "s_set_gpr_idx_on 2, gpr_idx(SRC0)\n" SET(v2, v3) "s_set_gpr_idx_off",
         0, 50}};
    check_cases(cases, COUNT_OF(cases));
}

Test(instructions, quantised_weights_and_results) {
    static const Case cases[] = {
        {"v_cvt_off_f32_i4 v2, v0", 0x17, 0x3EE00000},
        {"v_cvt_off_f32_i4 v2, v0", 0x28, 0xBF000000},
        {SET(v3, 0x12d456) "v_cvt_off_f32_i4_sdwa v2, v3 src0_sel:BYTE_1", 0, 0x3E800000},
        {SET(v3, 0x12d456) "v_cvt_f32_ubyte1 v2, v3", 0, 0x43540000},
        {SET(v2, -1) SOURCES(0xf00000, 0xcc, 0xaa) "v_bitop3_b16 v2, v3, v4, v5 bitop3:0x6c "
                                                   "op_sel:[1,0,0,1]",
         0, 0x6CFFFF},
        {SOURCES(0x64036405, 0x38004000, 0xe000) "v_pk_fma_f16 v2, v3, v4, v5 op_sel_hi:[1,1,0]", 0,
         0x3E00660A},
        {SOURCES(0x64036405, 0x6408, 0) "v_pk_add_f16 v2, v3, v4 op_sel_hi:[1,0] neg_lo:[0,1] "
                                        "neg_hi:[0,1]",
         0, 0xC500C200},
        {SOURCES(0xd0, 4, 4) "v_bfe_i32 v2, v3, v4, v5", 0, 0xFFFFFFFD},
        {SOURCES(0x7fc00000, -4.0, 2.0) "v_max3_f32 v2, |v3|, |v4|, |v5|", 0, 0x40800000},
        /* 2^-127 over 2^-127, which the mode flushes or keeps. */
        {SET(v2, 0) SET(v3, 0x400000) "v_cvt_scalef32_pk_fp4_f32 v2, v3, -v3, 0", 0, 0x80},
        {SET_MODE(4, 2, 3) SET(v2, 0) SET(v3, 0x400000) "v_cvt_scalef32_pk_fp4_f32 v2, v3, -v3, 0",
         0, 0xA2},
        {SET_MODE(23, 1, 1) SET(v2, 0)
             SET(v3, 0x43800000) "v_cvt_scalef32_pk_fp8_f32 v2, v3, -v3, 0.5",
         0, 0xFE7E},
        {"v_cvt_f32_u32 v2, v0\ns_nop 1\nv_max_f32_dpp v2, v2, v2 row_mirror", 17, 0x41F00000},
        {SCALAR("s_bcnt1_i32_b64 s20, -2"), 0, 63},
        {SCALAR("s_ff1_i32_b64 s20, -8"), 0, 3},
        {SET(v3, 0x3f80c040) "global_store_dword v1, v3, s[4:5]\nbuffer_atomic_pk_add_bf16 v3, v1, "
                             "s[8:11], 0 offen\nglobal_load_dword v2, v1, s[4:5]",
         0, 0x4000C0C0}};
    check_cases(cases, COUNT_OF(cases));
}

/* Lane l's first result is A's element from lane l - l % 4, times B's from lane l. */
#define LANE_NUMBERS \
    "v_cvt_f32_u32 v3, v0\n" SET(v8, 1.0) "s_nop 1\nv_mfma_f32_4x4x1_16b_f32 v[4:7], "
#define FIRST_RESULT "\ns_nop 7\nv_cvt_u32_f32 v2, v4"

Test(instructions, mfma_broadcasts) {
    static const Case cases[] = {{LANE_NUMBERS "v3, v8, 0 cbsz:4 abid:5" FIRST_RESULT, 63, 20},
                                 {LANE_NUMBERS "v3, v8, 0 cbsz:4" FIRST_RESULT, 9, 0},
                                 {LANE_NUMBERS "v8, v3, 0 blgp:2" FIRST_RESULT, 5, 37},
                                 {LANE_NUMBERS "v8, v3, 0 blgp:3" FIRST_RESULT, 50, 2},
                                 {LANE_NUMBERS "v8, v3, 0 blgp:6" FIRST_RESULT, 17, 33}};
    check_cases(cases, COUNT_OF(cases));
}

Test(instructions, encodings_that_crash_llvm_are_unknown) {
    static Outcome outcome;
    run_snippet(&(Snippet){.code = ".long 0x680002f9, 0x07060600"}, &outcome);
    cr_expect_eq(outcome.status, HEDDLE_UNSUPPORTED);
    run_snippet(&(Snippet){.code = ".long 0xd3ac0000, 0x00020301, 0xd3ad0700, 0x04020100"},
                &outcome);
    cr_expect_eq(outcome.status, HEDDLE_UNSUPPORTED);
}

/* A snippet declares fewer registers, so each is decoded if the finding quotes it. */
Test(instructions, narrow_factors_at_the_end_of_the_register_file) {
    static const char *const texts[] = {
        "v_mfma_f32_16x16x128_f8f6f4 v[4:7], v[8:15], a[250:255], v[4:7] blgp:2",
        "v_mfma_f32_32x32x64_f8f6f4 v[16:31], a[252:255], a[152:155], 0 cbsz:4 blgp:4",
        ("v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[252:255], a[250:253], v[4:7], v0, v1 "
         "op_sel_hi:[0,0,0] cbsz:4 blgp:4")};
    static Outcome outcome;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        run_snippet(&(Snippet){.code = texts[i]}, &outcome);
        cr_expect_str_eq(kinds_of(&outcome.report), "register-limit");
        cr_expect(strstr(heddle_error_message(), texts[i]), "%s", heddle_error_message());
        heddle_emu_report_free(&outcome.report);
    }
    run_snippet(&(Snippet){.code = ".long 0xd3ad0000, 0x1403f508"}, &outcome); /* a[250:257] */
    cr_expect_eq(outcome.status, HEDDLE_UNSUPPORTED);
}

Test(instructions, one_that_is_unknown_is_an_error_once_it_runs) {
    static Outcome outcome;
    run_snippet(&(Snippet){.code = "s_branch 1f\nv_cubeid_f32 v2, v0, v0, v0\n1:"}, &outcome);
    cr_expect_eq(outcome.status, HEDDLE_OK);
    run_snippet(&(Snippet){.code = "v_cubeid_f32 v2, v0, v0, v0"}, &outcome);
    cr_expect_eq(outcome.status, HEDDLE_UNSUPPORTED);
    cr_expect(strstr(heddle_error_message(),
                     "`v_cubeid_f32 v2, v0, v0, v0`: the emulator does not know"));
}
