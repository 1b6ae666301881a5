/* The table of wait states, against LLVM's hazard recogniser and where the ISA differs from it. */
#include "tests/emulator/harness.h"

#include "support/file.h"
#include "support/integers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define V2(a, b) "$vgpr" #a "_vgpr" #b
#define V4(a, b, c, d) V2(a, b) "_vgpr" #c "_vgpr" #d
#define V8(a, b, c, d, e, f, g, h) V4(a, b, c, d) "_vgpr" #e "_vgpr" #f "_vgpr" #g "_vgpr" #h
/* What the instructions below fight over, and registers that none of them writes. */
#define X1 "$vgpr16"
#define X2 V2(16, 17)
#define X4 V4(16, 17, 18, 19)
#define X8 V8(16, 17, 18, 19, 20, 21, 22, 23)
#define X16 X8 "_vgpr24_vgpr25_vgpr26_vgpr27_vgpr28_vgpr29_vgpr30_vgpr31"
#define Y4 V4(32, 33, 34, 35)
#define Y8 V8(32, 33, 34, 35, 36, 37, 38, 39)
#define R1 "$vgpr8"
#define R2 V2(8, 9)
#define R4 V4(8, 9, 10, 11)
#define R8 V8(8, 9, 10, 11, 12, 13, 14, 15)
#define BUFFER "$sgpr8_sgpr9_sgpr10_sgpr11"
#define USES ", implicit $mode, implicit $exec"
#define MFMA(d, name, a, b, c) d " = V_MFMA_" name "_vgprcd_e64 " a ", " b ", " c ", 0, 0, 0" USES
#define F8F6F4(d, name, a, format) \
    d " = V_MFMA_F32_" name "_vgprcd_e64 " a ", " a ", " d ", " format USES

/* Machine IR. Every one is tried after every other. */
static const char *const specimens[] = {
    MFMA(X4, "F32_4X4X4F16", R2, R2, X4),
    MFMA(X4, "F32_16X16X16F16", R2, R2, X4),
    MFMA(X4, "F32_16X16X32_BF16", R4, R4, X4),
    MFMA(X4, "I32_16X16X64_I8", R4, R4, X4),
    MFMA(X16, "F32_32X32X16_F16", R4, R4, X16),
    MFMA(X16, "F32_32X32X16_FP8_BF8", R2, R2, X16),
    MFMA(X4, "F32_4X4X1F32", R1, R1, X4),
    MFMA(X4, "F32_16X16X4F32", R1, R1, X4),
    MFMA(X16, "F32_32X32X2F32", R1, R1, X16),
    MFMA(X8, "F64_16X16X4F64", R2, R2, X8),
    MFMA(X2, "F64_4X4X4F64", R2, R2, X2),
    F8F6F4(X4, "16X16X128_F8F6F4_f8_f8", R8, "0, 0"),
    F8F6F4(X4, "16X16X128_F8F6F4_f4_f4", R4, "4, 4"),
    F8F6F4(X16, "32X32X64_F8F6F4_f8_f8", R8, "0, 0"),
    F8F6F4(X16, "32X32X64_F8F6F4_f4_f4", R4, "4, 4"),
    MFMA(Y4, "F32_16X16X32_BF16", X4, R4, R4),
    MFMA(Y4, "F32_16X16X32_BF16", R4, R4, X4),
    MFMA(Y4, "F32_16X16X4F32", R1, X1, R4),
    MFMA(Y4, "F32_16X16X4F32", R1, R1, X4),
    MFMA(Y8, "F64_16X16X4F64", X2, R2, R8),
    X1 " = V_MOV_B32_e32 0, implicit $exec",
    "$vgpr32 = V_MOV_B32_e32 " X1 ", implicit $exec",
    "$agpr0 = V_ACCVGPR_WRITE_B32_e64 " X1 ", implicit $exec",
    X1 " = V_EXP_F32_e32 " X1 USES,
    V2(40, 41) " = V_FMA_F64_e64 0, " R2 ", 0, " R2 ", 0, " R2 ", 0, 0" USES,
    V2(40, 41) " = V_FMAC_F64_e32 " R2 ", " R2 ", " V2(40, 41) USES,
    X2 " = V_PK_MUL_F32 8, " X2 ", 8, " R2 ", 0, 0, 0, 0, 0" USES,
    X2 " = V_PK_MUL_F32 0, " X2 ", 8, " R2 ", 0, 0, 0, 0, 0" USES,
    X1 " = V_DOT4_I32_I8 8, " R1 ", 8, " R1 ", 8, " X1 ", 0, 0, 0, implicit $exec",
    X1 " = V_MOV_B32_sdwa 0, " R1 ", 0, 5, 2, 6, implicit $exec, implicit " X1 "(tied-def 0)",
    X1 " = V_CVT_PK_FP8_F32_e64 8, " R1 ", 0, " R1 ", " X1 ", 0" USES,
    X1 " = V_CVT_SCALEF32_PK_FP4_F32_e64 0, " R1 ", 0, " R1 ", 4, " R1 ", " X1 ", 0" USES,
    X1 " = V_CVT_SCALEF32_PK_FP8_BF16_e64 8, " R1 ", 0, " R1 ", " X1 ", 0" USES,
    X1 " = V_CVT_SCALEF32_PK_BF16_FP4_e64 4, " X1 ", 4, " R1 ", 0" USES,
    X1 " = V_PK_FMA_F16 8, " X1 ", 8, " R1 ", 8, " R1 ", 0, 0, 0, 0, 0" USES,
    X1 " = V_FMA_MIX_F32 8, " X1 ", 0, " R1 ", 0, " R1 ", 0, 0, 0" USES,
    "$vgpr32 = V_MOV_B32_dpp $vgpr32, " X1 ", 1, 15, 15, 0, implicit $exec",
    X1 ", $vgpr17 = V_PERMLANE16_SWAP_B32_e32 " X1 ", $vgpr17, implicit $exec",
    "$sgpr20 = V_READFIRSTLANE_B32 " X1 ", implicit $exec",
    "$sgpr22 = V_READLANE_B32 " R1 ", $sgpr20",
    "$vgpr32 = V_MOV_B32_e32 $sgpr20, implicit $exec",
    "$sgpr22 = S_MOV_B32 $sgpr20",
    "$sgpr20 = S_MOV_B32 0",
    "V_CMP_EQ_U32_e32 0, " R1 ", implicit-def $vcc, implicit $exec",
    "V_CMPX_EQ_U32_e32 0, " R1 ", implicit-def $vcc, implicit-def $exec, implicit $exec",
    "$vgpr32 = V_CNDMASK_B32_e32 0, " R1 ", implicit $vcc, implicit $exec",
    "$vgpr32 = V_ADDC_U32_e32 0, " R1 ", implicit-def $vcc, implicit $vcc, implicit $exec",
    "$vgpr32 = V_DIV_FMAS_F32_e64 0, " R1 ", 0, " R1 ", 0, " R1 ", 0, 0, implicit $vcc" USES,
    X1 " = BUFFER_LOAD_DWORD_OFFEN " R1 ", " BUFFER ", $sgpr20, 0, 0, 0, implicit $exec",
    "BUFFER_STORE_DWORDX4_OFFEN " X4 ", " R1 ", " BUFFER ", 0, 0, 0, 0, implicit $exec",
    "GLOBAL_STORE_DWORDX4 " R2 ", " X4 ", 0, 0, implicit $exec",
    "GLOBAL_STORE_DWORDX2 " R2 ", " X2 ", 0, 0, implicit $exec",
    X1 " = DS_READ_B32_gfx9 " R1 ", 0, 0, implicit $exec",
    "DS_WRITE_B128_gfx9 " R1 ", " X4 ", 0, 0, implicit $exec",
    "$m0 = S_MOV_B32 0",
    "BUFFER_LOAD_DWORD_LDS_OFFEN " R1 ", " BUFFER ", 0, 0, 0, 0, implicit $exec, implicit $m0",
    "GLOBAL_LOAD_LDS_DWORD " R2 ", 0, 0, implicit $exec, implicit $m0",
    "S_SETREG_IMM32_B32 0, 1, implicit-def $mode, implicit $mode",
    "$sgpr22 = S_GETREG_B32 1, implicit $mode"};

enum { SPECIMENS = COUNT_OF(specimens), PAIRS = SPECIMENS * SPECIMENS, PAIR_BYTES = 64 };

typedef struct {
    const char *first, *second;
    int waits;
} Pair;

typedef struct {
    Arena arena;
    Pair pairs[PAIRS];
} Table;

static char *run_llc(Arena *arena) {
    Text mir = {.arena = arena};
    text_add(&mir, "---\nname: pairs\nbody: |\n  bb.0:\n");
    for (int i = 0; i < PAIRS; i++)
        text_printf(&mir, "    S_NOP 15\n    S_NOP 15\n    S_BARRIER\n    %s\n    %s\n",
                    specimens[i / SPECIMENS], specimens[i % SPECIMENS]);
    text_add(&mir, "    S_ENDPGM 0\n...\n");
    char path[] = "/tmp/heddle-hazards-XXXXXX";
    close(mkstemp(path));
    expect_ok(file_replace(path, text_string(&mir), mir.chars.count));
    // NOLINTNEXTLINE(bugprone-command-processor)
    FILE *llc = popen(
        arena_printf(arena,
                     LLVM_BIN "/llc -x mir -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 -mattr=-xnack "
                              "-start-before=post-RA-hazard-rec -asm-verbose=false -o - %s",
                     path),
        "r");
    cr_assert_not_null(llc);
    size_t size;
    char *assembly =
        file_read(arena, arena_printf(arena, "/dev/fd/%d", fileno(llc)), 1 << 24, &size);
    unlink(path);
    cr_assert_eq(pclose(llc), 0);
    return assembly;
}

static void read_pairs(char *assembly, Pair *pairs) {
    char *rest;
    Pair *pair = pairs - 1;
    for (const char *line = strtok_r(assembly, "\n\t", &rest); line;
         line = strtok_r(NULL, "\n\t", &rest)) {
        bool is_nop = !strncmp(line, "s_nop", 5);
        if (!strcmp(line, "s_barrier"))
            pair++;
        else if (pair < pairs || pair->second)
            continue;
        else if (is_nop)
            pair->waits += (int)strtol(line + 5, NULL, 10) + 1;
        else
            *(pair->first ? &pair->second : &pair->first) = line;
    }
    cr_assert_eq(pair + 1 - pairs, PAIRS);
}

static void add_pair(Text *text, const Pair *pair, int waits) {
    text_printf(text, "s_waitcnt 0\ns_nop 15\ns_nop 15\n%s\n", pair->first);
    for (; waits > 0; waits -= 16)
        text_printf(text, "s_nop %d\n", MIN(waits, 16) - 1);
    text_printf(text, "%s\n.p2align 6\n", pair->second);
}

enum { CLEAN, WARNED, FOUND };

/* Runs the pairs with no lanes on, and with `fewer` wait states than each has. */
static void judge(Arena *arena, const Pair *pairs, int count, int fewer, int *verdicts) {
    Text text = {.arena = arena};
    text_add(&text, "s_mov_b64 exec, 0\n.p2align 6\n");
    for (int i = 0; i < count; i++)
        add_pair(&text, &pairs[i], pairs[i].waits - fewer);
    Outcome *outcome = arena_new(arena, Outcome, 1);
    run_snippet(&(Snippet){.code = text_string(&text)}, outcome);
    cr_assert(outcome->status == HEDDLE_OK || outcome->status == HEDDLE_FINDING, "%s",
              heddle_error_message());
    const HeddleEmuReport *report = &outcome->report;
    for (size_t i = 0; i < report->warning_count + report->finding_count; i++) {
        bool warns = i < report->warning_count;
        const HeddleEmuFinding *finding =
            warns ? &report->warnings[i] : &report->findings[i - report->warning_count];
        /* LLVM also counts wait states after a load, where the emulator asks for the s_waitcnt. */
        bool is_hazard = !strcmp(finding->kind, "hazard");
        if (!is_hazard &&
            (strcmp(finding->kind, "waitcnt") != 0 || !strstr(finding->message, "_dpp")))
            continue;
        int *verdict = &verdicts[(finding->address - outcome->start) / PAIR_BYTES - 1];
        *verdict = MAX(*verdict, warns || !is_hazard ? WARNED : FOUND);
    }
    heddle_emu_report_free(&outcome->report);
}

static void compare_with_llc(void *context) {
    Table *table = context;
    static int enough[PAIRS], one_fewer[PAIRS];
    read_pairs(run_llc(&table->arena), table->pairs);
    judge(&table->arena, table->pairs, PAIRS, 0, enough);
    judge(&table->arena, table->pairs, PAIRS, 1, one_fewer);
    int hazards = 0;
    for (int i = 0; i < PAIRS; i++) {
        const Pair *pair = &table->pairs[i];
        cr_expect_neq(enough[i], FOUND, "more than %d: %s; %s", pair->waits, pair->first,
                      pair->second);
        cr_expect(!pair->waits || one_fewer[i] != CLEAN, "fewer than %d: %s; %s", pair->waits,
                  pair->first, pair->second);
        hazards += pair->waits > 0;
    }
    cr_expect_gt(hazards, PAIRS / 5);
    cr_log_info("%d of %d pairs need wait states", hazards, PAIRS);
}

Test(hazards, agree_with_llc) {
    static Table table;
    expect_ok(arena_run(&table.arena, compare_with_llc, &table));
    arena_free(&table.arena);
}

#define STORE_X4(soffset) "buffer_store_dwordx4 v[16:19], v8, s[8:11], " soffset " offen"
#define K32 "v_mfma_f32_16x16x32_f16 a[0:3], v[8:11], v[8:11], a[0:3]"

static void check_differences(void *arena) {
    static const struct {
        Pair pair;
        int verdict; /* with one wait state fewer */
    } cases[] = {
        {{K32, "v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[8:9], a[0:3]", 6}, WARNED},
        {{"v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[8:15], a[0:3]",
          "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[8:15], a[0:3] cbsz:1", 10},
         WARNED},
        {{"v_mfma_f64_16x16x4_f64 v[16:23], v[8:9], v[8:9], 0", "v_mov_b32 v16, 0", 19}, WARNED},
        {{STORE_X4("0"), "v_mov_b32 v19, 0", 2}, FOUND},
        {{STORE_X4("s20"), "v_mov_b32 v19, 0", 2}, WARNED},
        {{STORE_X4("0"), "ds_read_b32 v19, v8", 1}, WARNED},
        {{"s_mov_b32 m0, 0", "buffer_load_dword v8, s[8:11], 0 offen lds", 1}, WARNED},
        {{"s_mov_b32 m0, 0", "global_load_lds_dword v8, s[4:5]", 1}, FOUND},
        {{"v_add_co_u32 v16, vcc, v8, v8", "v_addc_co_u32 v17, vcc, v8, v8, vcc", 2}, WARNED},
        {{"v_cmp_eq_u32 vcc, v8, v8", "v_cndmask_b32 v16, v8, v9, vcc", 2}, WARNED},
        {{"v_cmp_u_f32 s[20:21], v8, v8", "v_cndmask_b32 v16, v8, v9, s[20:21]", 2}, WARNED},
        {{"v_cmp_u_f32 s[20:21], v8, v8", "v_add_u32 v16, s20, v9", 2}, FOUND},
        {{"v_mfma_f64_16x16x4_f64 v[16:23], v[8:9], v[8:9], 0",
          "v_fma_f64 v[30:31], v[8:9], v[8:9], v[8:9]", 2},
         WARNED},
        {{"v_pk_add_f32 v[16:17], v[8:9], v[8:9]", "v_mov_b32 v20, v16", 1}, WARNED},
        {{"v_cvt_pk_fp8_f32 v16, v8, v8", "v_cvt_pk_fp8_f32 v16, v8, v8 op_sel:[0,0,1]", 1},
         WARNED},
        {{"s_setvskip 0, 0", "s_getreg_b32 s20, hwreg(HW_REG_MODE)", 2}, FOUND},
        {{"v_cmp_eq_u32 vcc, v8, v8", "v_mov_b32 v16, src_vccz", 5}, FOUND},
        {{"v_mov_b32 v20, 0",
          "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[8:15], 0, v8, v20", 2},
         FOUND}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int fewer = 0; fewer < 2; fewer++) {
            int verdict = CLEAN;
            judge(arena, &cases[i].pair, 1, fewer, &verdict);
            cr_expect_eq(verdict, fewer ? cases[i].verdict : CLEAN, "%s; %s", cases[i].pair.first,
                         cases[i].pair.second);
        }
}

Test(hazards, warn_where_sources_disagree) {
    Arena arena = {0};
    expect_ok(arena_run(&arena, check_differences, &arena));
    arena_free(&arena);
}

Test(hazards, cross_a_back_edge) {
    static Outcome outcome;
    run_snippet(&(Snippet){.code = "v_mov_b64 v[8:9], 0\nv_mov_b64 v[10:11], 0\ns_mov_b32 s20, 2\n"
                                   "1:\nv_accvgpr_read_b32 v2, a0\n" K32 "\n"
                                   "s_sub_u32 s20, s20, 1\ns_cbranch_scc0 1b\n"},
                &outcome);
    cr_expect_str_eq(kinds_of(&outcome.report), "hazard");
    heddle_emu_report_free(&outcome.report);
}

#define OTHER_K32 "v_mfma_f32_16x16x32_f16 a[4:7], v[8:11], v[8:11], a[4:7]\n"

/* The result needs 8 wait states. An MFMA between is one, but issues only after the first's 4
 * passes. */
Test(hazards, are_only_warnings_where_slow_instructions_fill_the_time) {
    static const struct {
        const char *between, *kinds;
    } cases[] = {{"s_nop 6\n", "hazard"},
                 {OTHER_K32 "s_nop 2\n", "hazard"},
                 {"s_nop 2\n" OTHER_K32 "s_nop 2\n", "hazard"},
                 {OTHER_K32 "s_nop 3\n", "?hazard"},
                 {OTHER_K32 OTHER_K32 OTHER_K32, "?hazard"},
                 {"s_nop 5\ns_branch 1f\n1:\n", "?hazard"},
                 {OTHER_K32 "s_nop 6\n", ""}};
    static Outcome outcome;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char code[512];
        (void)snprintf(code, sizeof code, K32 "\n%sv_accvgpr_read_b32 v2, a0", cases[i].between);
        run_snippet(&(Snippet){.code = code}, &outcome);
        cr_expect_str_eq(kinds_of(&outcome.report), cases[i].kinds, "%s", code);
        heddle_emu_report_free(&outcome.report);
    }
}
