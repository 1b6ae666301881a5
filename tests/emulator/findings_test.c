/* Each kind of finding, next to the nearest code that is right. Every case runs in both orders. */
#include "tests/emulator/harness.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *kinds; /* as kinds_of gives them */
    const char *code;
} Case;

static void check_cases(const Case *cases, size_t count, Snippet snippet) {
    static Outcome forward, backward;
    for (const Case *test = cases; test < cases + count; test++) {
        snippet.code = test->code;
        snippet.reverse_order = false;
        run_snippet(&snippet, &forward);
        snippet.reverse_order = true;
        run_snippet(&snippet, &backward);
        cr_assert_eq(forward.status, forward.report.finding_count ? HEDDLE_FINDING : HEDDLE_OK,
                     "%s", heddle_error_message());
        cr_expect_str_eq(kinds_of(&forward.report), test->kinds, "'%s', not '%s', in\n%s",
                         kinds_of(&forward.report), test->kinds, test->code);
        cr_assert_eq(forward.report.finding_count, backward.report.finding_count, "%s", test->code);
        for (size_t i = 0; i < forward.report.finding_count; i++) {
            const HeddleEmuFinding *one = &forward.report.findings[i],
                                   *other = &backward.report.findings[i];
            cr_expect(one->kind == other->kind && one->address == other->address &&
                          one->counterpart == other->counterpart,
                      "%s\n%s", one->message, other->message);
        }
        heddle_emu_report_free(&forward.report);
        heddle_emu_report_free(&backward.report);
    }
}

#define CHECK(cases, ...) check_cases(cases, COUNT_OF(cases), (Snippet){.code = NULL, __VA_ARGS__})

#define LOAD(reg) "global_load_dword " reg ", v1, s[4:5]\n"
#define STORE(reg) "global_store_dword v1, " reg ", s[4:5]\n"
#define VMCNT(count) "s_waitcnt vmcnt(" #count ")\n"
#define LGKMCNT(count) "s_waitcnt lgkmcnt(" #count ")\n"
#define USE(reg) "v_mov_b32 v9, " reg "\n"
#define BARRIER "s_barrier\n"
#define LDS_WRITE "ds_write_b32 v1, v0\n"
#define LDS_READ(reg) "ds_read_b32 " reg ", v1\n"
#define TO_LDS "s_lshl_b32 m0, s3, 8\ns_nop 0\nbuffer_load_dword v1, s[8:11], 0 offen lds\n"

Test(findings, wait_counts) {
    static const Case cases[] = {
        {"waitcnt", LOAD("v2") USE("v2")},
        {"waitcnt", LOAD("v2") "v_mov_b32 v2, 0\n"},
        {"waitcnt", LOAD("v2") LGKMCNT(0) USE("v2")},
        {"", LOAD("v2") LOAD("v3") VMCNT(1) USE("v2")},
        {"waitcnt", LOAD("v2") LOAD("v3") VMCNT(1) USE("v3")},
        {"", LOAD("v2") STORE("v0") VMCNT(1) USE("v2")},
        {"", LOAD("v2") LOAD("v2") VMCNT(0) USE("v2")},
        {"waitcnt", LOAD("v2") LDS_READ("v2")},
        {"", LOAD("v2") "v_mov_b32 v1, 0\n"},
        {"", LDS_READ("v2") LDS_READ("v3") LGKMCNT(1) USE("v2")},
        {"waitcnt", LDS_READ("v2") "s_load_dword s20, s[4:5], 0\n" LGKMCNT(1) USE("v2")},
        {"waitcnt", "s_load_dword s20, s[4:5], 0\n" LDS_READ("v2") LGKMCNT(1) USE("s20")},
        {"waitcnt", LOAD("v2") BARRIER USE("v2")},
        {"", LDS_WRITE LDS_READ("v2") LGKMCNT(0) STORE("v2")},
        {"waitcnt", TO_LDS LDS_READ("v2")},
        {"", TO_LDS VMCNT(0) LDS_READ("v2") LGKMCNT(0) STORE("v2")},
        {"waitcnt", LDS_READ("v2") TO_LDS},
        {"", TO_LDS TO_LDS}};
    CHECK(cases);
}

#define READ_OTHER "v_xor_b32 v2, 256, v1\nds_read_b32 v3, v2\n"
#define SAME_PLACE "v_and_b32 v2, 255, v1\nv_mov_b32 v4, s3\n"
#define PUBLISH_AND_USE LGKMCNT(0) BARRIER "ds_read_b32 v3, v2\n" LGKMCNT(0) STORE("v3")

Test(findings, lds_races) {
    static const Case cases[] = {
        {"", LDS_WRITE LGKMCNT(0) BARRIER READ_OTHER LGKMCNT(0) STORE("v3")},
        {"lds-race", LDS_WRITE LGKMCNT(0) READ_OTHER LGKMCNT(0) STORE("v3")},
        {"lds-race", LDS_WRITE BARRIER LGKMCNT(0) READ_OTHER},
        {"", TO_LDS VMCNT(0) BARRIER READ_OTHER},
        {"lds-race", TO_LDS LGKMCNT(0) BARRIER VMCNT(0) READ_OTHER},
        {"", READ_OTHER LGKMCNT(0) BARRIER TO_LDS},
        {"lds-race", READ_OTHER BARRIER LGKMCNT(0) TO_LDS},
        {"lds-race", READ_OTHER LGKMCNT(0) TO_LDS},
        /* Bytes of one dword; one value from both waves; rival values, unused and used. */
        {"", SAME_PLACE
         "v_add_u32 v5, s3, v2\nds_write_b8 v5, v4\nds_write_b8 v5, v4 offset:2\n" PUBLISH_AND_USE},
        {"", SAME_PLACE "ds_write_b32 v2, v2\n" PUBLISH_AND_USE},
        {"", SAME_PLACE "ds_write_b32 v2, v4\n"},
        {"lds-race", SAME_PLACE "ds_write_b32 v2, v4\n" PUBLISH_AND_USE},
        {"", SAME_PLACE "ds_write_b32 v2, v2\n" LGKMCNT(0) BARRIER
         "ds_add_u32 v2, v4\n" PUBLISH_AND_USE},
        /* A wave that has ended counts as arrived, with its accesses complete. */
        {"", "s_cmp_eq_u32 s3, 0\ns_cbranch_scc1 1f\n" LDS_WRITE
             "s_endpgm\n1:\n" BARRIER READ_OTHER LGKMCNT(0) STORE("v3")}};
    CHECK(cases, .waves = 2);
}

#define ZERO_A "v_mov_b64 v[4:5], 0\ns_nop 1\n"

Test(findings, unwritten_values) {
    static const Case cases[] = {
        {"unwritten", STORE("v20")},
        {"", "v_add_u32 v2, v20, v0\nv_mul_f32 v3, s30, v2\n"},
        {"unwritten", "v_add_u32 v2, s30, v0\n" STORE("v2")},
        {"unwritten", "v_mul_f32 v2, 0, v20\n" STORE("v2")},
        {"", "v_and_b32 v2, 0, v20\n" STORE("v2")},
        {"unwritten", "v_and_b32 v2, 16, v20\n" STORE("v2")},
        {"", "s_mov_b64 vcc, -1\nv_cndmask_b32 v2, v20, v0, vcc\n" STORE("v2")},
        {"unwritten", "s_mov_b64 vcc, -2\nv_cndmask_b32 v2, v20, v0, vcc\n" STORE("v2")},
        {"", "v_lshlrev_b32 v2, 16, v20\nglobal_store_short v1, v2, s[4:5]\n"},
        {"", "s_mov_b64 exec, 5\nv_mov_b32 v2, 1\n" STORE("v2")},
        {"unwritten", "s_mov_b64 exec, 5\nv_mov_b32 v2, 1\ns_mov_b64 exec, 7\n" STORE("v2")},
        {"", "v_mov_b32 v2, 0x80000000\nbuffer_store_dword v20, v2, s[8:11], 0 offen\n"},
        {"unwritten", "v_and_b32 v2, 4, v20\nglobal_load_dword v3, v2, s[4:5]\n"},
        {"unwritten", "s_cmp_eq_u32 s30, 5\ns_cbranch_scc1 1f\n1:\n"},
        {"unwritten", "v_cmp_eq_u32 vcc, 5, v20\ns_and_saveexec_b64 s[20:21], vcc\n"},
        {"", LDS_READ("v2") LGKMCNT(0) USE("v2")},
        {"unwritten", LDS_READ("v2") LGKMCNT(0) STORE("v2")},
        {"unwritten", "ds_write_b16 v1, v0\n" LDS_READ("v2") LGKMCNT(0) STORE("v2")},
        {"unwritten", "ds_write_b32 v1, v20\n" LDS_READ("v2") LGKMCNT(0) STORE("v2")},
        {"unwritten", "scratch_load_dword v2, off, off\n" VMCNT(0) STORE("v2")},
        {"", "scratch_store_dword off, v0, off\nscratch_load_dword v2, off, off\n" VMCNT(0)
                 STORE("v2")},
        {"unwritten", "s_load_dword s20, s[0:1], 16\n" LGKMCNT(0) USE("s20") STORE("v9")},
        {"", ZERO_A "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[4:5], 0\ns_nop 7\n" STORE("a0")},
        {"unwritten",
         ZERO_A "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[4:5], a[0:3]\ns_nop 7\n" STORE("a0")},
        {"unwritten",
         ZERO_A "v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[6:7], 0\ns_nop 7\n" STORE("a0")}};
    CHECK(cases);
}

Test(findings, limits) {
    static const Case cases[] = {
        {"", "v_mov_b32 v2, 16380\nglobal_load_dword v3, v2, s[4:5]\n"},
        {"out-of-bounds", "v_mov_b32 v2, 16381\nglobal_load_dword v3, v2, s[4:5]\n"},
        {"out-of-bounds", "global_store_dword v1, v0, s[4:5] offset:-4\n"},
        {"out-of-bounds", "s_mov_b32 s10, -1\ns_movk_i32 s20, 16384\nbuffer_load_dword v2, v1, "
                          "s[8:11], s20 offen\n"},
        {"out-of-bounds", "s_load_dword s20, s[4:5], 16384\n"},
        {"out-of-bounds", "global_store_dword v1, v0, s[0:1]\n"},
        {"out-of-bounds", "scratch_store_dword off, v0, off offset:16\n"},
        {"null-pointer", "s_mov_b64 s[4:5], 0\n" LOAD("v2")},
        {"", "v_mov_b32 v63, 0\nv_accvgpr_write_b32 a63, 0\ns_mov_b32 s63, 0\n"},
        {"register-limit", "v_mov_b32 v64, 0\n"},
        {"register-limit", "v_accvgpr_write_b32 a64, 0\n"},
        {"register-limit", "s_mov_b32 s66, 0\n"},
        {"", "ds_write_b32 v1, v0 offset:3840\n"},
        {"lds-limit", "ds_write_b32 v1, v0 offset:3844\n"},
        {"lds-limit", "s_mov_b32 m0, 4000\ns_nop 0\nbuffer_load_dword v1, s[8:11], 0 offen lds\n"},
        {"illegal", "v_lshlrev_b32 v2, 3, v0\ns_mov_b64 exec, 1\nds_read_b64_tr_b16 v[2:3], v2\n"},
        {"illegal", "ds_read_b64_tr_b16 v[2:3], v1\n"},
        {"illegal", "s_trap 2\n"}};
    CHECK(cases);
}

#define TO_FP4(set_scale) \
    set_scale "\nv_mov_b32 v2, 0\nv_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3\n" STORE("v2")
#define SCALED(a, b)                                                                    \
    "v_mov_b64 v[4:5], 0\nv_mov_b64 v[6:7], 0\nv_mov_b32 v2, " #a "\nv_mov_b32 v3, " #b \
    "\ns_nop 1\n"                                                                       \
    "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[4:7], v[4:7], 0, v2, v3 cbsz:4 blgp:4\ns_nop 7\n"
#define SHORT_LANE                                                                                 \
    "s_mov_b32 s10, 8\ns_mov_b32 m0, 0\ns_nop 0\nbuffer_load_dwordx4 off, s[8:11], 0 lds\n" VMCNT( \
        0) LDS_READ("v2") LGKMCNT(0)

Test(findings, unconfirmed_behaviour_warns_when_a_result_depends_on_it) {
    static const Case cases[] = {
        {"", SHORT_LANE},
        {"?unconfirmed", SHORT_LANE STORE("v2")},
        {"?unconfirmed", "v_add_u32 v1, 2, v1\n" TO_LDS VMCNT(0) "v_sub_u32 v1, v1, 2\n" LDS_READ(
                             "v2") LGKMCNT(0) STORE("v2")},
        {"", SCALED(254, 127) STORE("a0")},
        {"?unconfirmed", SCALED(254, 128) STORE("a0")},
        {"?unconfirmed", SCALED(255, 127) STORE("a0")},
        {"", SCALED(255, 127)},
        {"?unconfirmed", TO_FP4("v_mov_b32 v3, -1")},
        {"", TO_FP4("v_mov_b32 v3, 0")},
        {"unwritten", TO_FP4("")},
        {"unwritten", "s_setvskip s30, 0\n"},
        {"?unconfirmed",
         "v_mov_b32 v2, 0\ns_mov_b64 exec, 1\ns_nop 0\nv_permlane16_swap_b32 v2, v0\n" STORE(
             "v2")}};
    CHECK(cases);
}

Test(findings, endless_loops) {
    static const Case cases[] = {
        {"", "s_mov_b32 s20, 0\n1:\ns_add_u32 s20, s20, 1\n" BARRIER
             "s_cmp_lt_u32 s20, 1000\ns_cbranch_scc1 1b\n"},
        {"deadlock", "1:\ns_branch 1b\n"},
        {"deadlock", "1:\n" BARRIER "s_branch 1b\n"},
        {"deadlock", "s_cmp_eq_u32 s3, 0\n1:\ns_cbranch_scc1 1b\n" BARRIER},
        {"runaway", "s_mov_b32 s20, 0\n1:\ns_add_u32 s20, s20, 1\ns_branch 1b\n"},
        {"runaway", "s_branch 1f\n.subsection 1\n1:\ns_nop 0\n.subsection 0\n"}};
    CHECK(cases, .waves = 2, .workgroups = 3);
}

/* Workgroup 0 fills the first buffer and raises a flag in the second; workgroup 1 waits and reads.
 */
#define PRODUCER(store, release)                                                    \
    "v_mov_b32 v8, 0\nv_mov_b32 v7, 1\ns_cmp_eq_u32 s2, 0\ns_cbranch_scc0 2f\n"     \
    "global_store_dword v1, v1, s[4:5] " store "\n" release                         \
    "s_cmp_eq_u32 s3, 0\ns_cbranch_scc0 3f\nglobal_store_dword v8, v7, s[6:7] sc0 " \
    "sc1\n3:\ns_endpgm\n2:\n"
#define POLL(bits)                           \
    "global_load_dword v2, v8, s[6:7] " bits \
    "\n" VMCNT(0) "v_cmp_eq_u32 vcc, 0, v2\ns_cbranch_vccnz 2b\n"
#define CONSUME(bits)                        \
    "global_load_dword v3, v1, s[4:5] " bits \
    "\n" VMCNT(0) "global_store_dword v1, v3, s[6:7] offset:64\n"
#define DRAIN VMCNT(0) BARRIER
#define WRITE_BACK DRAIN "buffer_wbl2 sc1\n" VMCNT(0)
#define INVALIDATE "buffer_inv sc1\n"

Test(findings, data_between_workgroups) {
    static const Case cases[] = {
        {"", PRODUCER("", WRITE_BACK) POLL("sc1") INVALIDATE CONSUME("")},
        {"", PRODUCER("sc0 sc1", DRAIN) POLL("sc0 sc1") CONSUME("sc0 sc1")},
        {"global-race", PRODUCER("", DRAIN) POLL("sc1") INVALIDATE CONSUME("")},
        {"global-race", PRODUCER("", DRAIN "buffer_wbl2 sc1\n") POLL("sc1") INVALIDATE CONSUME("")},
        {"global-race", PRODUCER("", WRITE_BACK) POLL("sc1") CONSUME("")},
        {"global-race", PRODUCER("", WRITE_BACK) INVALIDATE POLL("sc1") CONSUME("")},
        {"global-race", PRODUCER("sc0 sc1", DRAIN) POLL("sc0 sc1") CONSUME("")},
        {"global-race", PRODUCER("sc0 sc1", BARRIER) POLL("sc0 sc1") CONSUME("sc0 sc1")},
        {"global-race", PRODUCER("sc0 sc1", VMCNT(0)) POLL("sc0 sc1") CONSUME("sc0 sc1")},
        {"global-race", PRODUCER("sc0 sc1", DRAIN) CONSUME("sc0 sc1")},
        {"global-race", PRODUCER("", WRITE_BACK) POLL("") INVALIDATE},
        {"deadlock", "v_mov_b32 v8, 0\n2:\n" POLL("sc1")},
        /* Rival stores; equal stores; neighbouring bytes; atomics; two waves of a workgroup. */
        {"global-race", "v_mov_b32 v2, s2\n" STORE("v2")},
        {"", STORE("v1")},
        {"", "v_mov_b32 v2, s2\nv_add_u32 v1, s2, v1\nglobal_store_byte v1, v2, s[4:5]\n"},
        {"", "global_atomic_add v1, v0, s[4:5]\n"},
        {"global-race",
         "v_lshl_add_u32 v1, s2, 9, v1\n" STORE("v0") "v_xor_b32 v1, 256, v1\n" LOAD("v2")},
        {"",
         "v_lshl_add_u32 v1, s2, 9, v1\n" STORE("v0") DRAIN "v_xor_b32 v1, 256, v1\n" LOAD("v2")}};
    CHECK(cases, .waves = 2, .workgroups = 2);
}

Test(findings, waiting_on_a_workgroup_that_may_not_have_started_warns) {
    static Outcome outcome;
    Snippet snippet = {
        .code = PRODUCER("sc0 sc1", DRAIN) POLL("sc1"), .waves = 4, .workgroups = 4 * 256 + 1};
    run_snippet(&snippet, &outcome);
    cr_expect_str_eq(kinds_of(&outcome.report), "?unconfirmed");
    heddle_emu_report_free(&outcome.report);
}

Test(findings, replay) {
    static const Case cases[] = {
        {"", LOAD("v1")},
        {"", LOAD("v2") LOAD("v3")},
        {"hazard", LOAD("v2") LOAD("v1")},
        {"", LOAD("v2") "s_nop 0\n" LOAD("v1")},
        {"hazard", "s_load_dword s20, s[4:5], 0\ns_load_dwordx2 s[4:5], s[6:7], 0\n"}};
    CHECK(cases, .replays = true);
    static const Case without_replay[] = {{"", LOAD("v2") LOAD("v1")}};
    CHECK(without_replay);
}

Test(findings, name_the_instruction_and_its_counterpart) {
    static Outcome outcome;
    run_snippet(&(Snippet){.code = LOAD("v2") LOAD("v3") USE("v2")}, &outcome);
    cr_assert_eq(outcome.report.finding_count, 1);
    const HeddleEmuFinding *finding = outcome.report.findings;
    cr_expect_eq(finding->address, outcome.start + 16);
    cr_expect_eq(finding->counterpart, outcome.start);
    cr_expect(
        strstr(finding->message, "`v_mov_b32_e32 v9, v2`: reads v2 before s_waitcnt vmcnt(1)"));
    cr_expect(strstr(finding->message, "`global_load_dword v2, v1, s[4:5]`"));
    heddle_emu_report_free(&outcome.report);
}

Test(findings, are_the_same_on_any_number_of_threads) {
    size_t size;
    void *object = assemble_snippet(
        &(Snippet){.code = "s_cmp_gt_u32 s2, 20\ns_cbranch_scc0 1f\n" LOAD("v2") USE("v2") "1:\n"},
        &size);
    HeddleEmuLaunch launch = {.grid = {64}, .block = {64}};
    create_memory();
    void *buffer = device_array(SNIPPET_BYTES);
    launch.kernarg = &buffer;
    launch.kernarg_bytes = sizeof buffer;
    for (launch.threads = 1; launch.threads <= 8; launch.threads *= 2) {
        HeddleEmuReport report;
        cr_assert_eq(launch_object(object, size, NULL, launch, &report), HEDDLE_FINDING);
        cr_expect(report.finding_count == 1 &&
                  strstr(report.findings->message, "(workgroup 21, wave 0)"));
        heddle_emu_report_free(&report);
    }
    destroy_memory();
    free(object);
}
