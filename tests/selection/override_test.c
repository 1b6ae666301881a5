#include "selection/config_name.h"
#include "selection/override_file.h"
#include "tests/selection/fixture.h"

FIXTURE_SUITE(override);

static const char header[] =
    "transA,transB,batch_count,m,n,k,lda,a_type,b_type,c_type,compute_type,"
    "solution_index,gcnArchName,kernel_name\n";

typedef struct {
    const char *path;
    Arena arena;
    OverrideFile file;
} Parsed;

static void parse_job(void *context) {
    Parsed *parsed = context;
    parsed->file = override_file_read(&parsed->arena, lines_read(&parsed->arena, parsed->path));
}

static Parsed parse(const char *path) {
    Parsed parsed = {.path = path};
    cr_assert_eq(arena_run(&parsed.arena, parse_job, &parsed), HEDDLE_OK, "%s",
                 heddle_error_message());
    return parsed;
}

static HeddleStatus load_overrides(const char *text) {
    return selector_load_overrides(selector, &gfx942, write_file("rows.csv", text), &listener);
}

/* tile_m of the override that applies, or 0. */
static int overridden(HeddleGemm gemm) {
    Plan plan;
    return choose_on(&gfx942, gemm, &plan).source == HEDDLE_FROM_OVERRIDE ? plan.config.tile_m : 0;
}

static HeddleStatus pin(HeddleGemm gemm, int32_t tile) {
    Problem problem = problem_of(gemm);
    return selector_override(selector, &gfx942, &problem,
                             &(HeddleConfig){.tile_m = tile, .tile_n = tile});
}

Test(override, rocblas_rows) {
    Parsed parsed = parse(write_file(
        "rows.csv", "T,N,2304,256,1,1729,1,1,1729,1729,2304,f16_r,f16_r,f32_r,752\n"
                    "N,T,104,104,1024,64,1,0,104,64,104,6656,6656,10816,f32_r,f32_r,f32_r,3976\n"
                    "N,T,104\n"
                    "T,N,2304,256,1,1729,1,1,1729,1729,2304,f1_r,f16_r,f32_r,752\n"
                    "T,N,b,256,1,1729,1,1,1729,1729,2304,f16_r,f16_r,f32_r,752\n"));
    const OverrideRow *rows = parsed.file.rows.at;
    cr_assert(parsed.file.rows.count == 5 && !rows[0].refusal && !rows[1].refusal);
    const HeddleGemm *first = &rows[0].gemm, *second = &rows[1].gemm;
    cr_expect(first->trans_a && !first->trans_b && first->m == 2304 && first->n == 256);
    cr_expect(first->batch == 1 && first->k == 1729 && first->beta == 1);
    cr_expect(first->type_a == HEDDLE_F16 && first->compute_type == HEDDLE_F32);
    cr_expect(second->batch == 1024 && second->k == 64 && second->beta == 0 && second->ldb == 64);
    cr_expect(second->stride_c == 10816 && second->type_a == second->compute_type);
    cr_expect(rows[0].solution_index == 752 && rows[1].solution_index == 3976);
    expect_text(rows[2].refusal, "3 columns");
    expect_text(rows[3].refusal, "input_type: unknown type 'f1_r'");
    expect_text(rows[4].refusal, "M is 'b'");
    arena_free(&parsed.arena);
}

Test(override, real_hipblaslt_files_parse_and_no_index_is_taken) {
    skip_without_shared();
    const char *path = "../shared/data/overrides/hipblaslt_gfx950_gptoss20b_v26.5.txt";
    Parsed parsed = parse(path);
    cr_assert_gt(parsed.file.rows.count, 10);
    Gpu gpu = {.architecture = "gfx950", .cu_count = 256};
    cr_assert_eq(selector_load_overrides(selector, &gpu, path, &listener), HEDDLE_OK);
    VEC_EACH (row, parsed.file.rows)
        expect_text(notes(), format(":%u: not applied: solution_index %lld numbers another",
                                    row->line, (long long)row->solution_index));
    const HeddleGemm *first = &parsed.file.rows.at[0].gemm;
    cr_expect(first->m == 32 && first->n == 32768 && first->k == 2880 &&
              first->type_c == HEDDLE_F32);
    cr_expect_eq(choose_on(&gpu, *first, NULL).source, HEDDLE_FROM_MODEL);
    arena_free(&parsed.arena);
}

Test(override, hipblaslt_repeats_its_header_and_names_block_scales) {
    const char *pair = "    "
                       "transA,transB,batch_count,m,n,k,a_type,b_type,c_type,compute_type,scaleA,"
                       "scaleB,solution_index\n"
                       "    T,N,1,32,48,256,f4_r,f4_r,f32_r,f32_r,%s\n";
    Parsed parsed = parse(
        write_file("rows.txt", format("Git Version: 1\n%s%s", replace_all(pair, "%s", "1001,3,5"),
                                      replace_all(pair, "%s", "1,0,6"))));
    const OverrideRow *rows = parsed.file.rows.at;
    cr_assert(parsed.file.rows.count == 2 && rows[1].line == 5 && rows[1].solution_index == 6);
    cr_expect(rows[0].gemm.scale_a == HEDDLE_SCALE_BLOCK_SWIZZLED &&
              rows[0].gemm.scale_b == HEDDLE_SCALE_BLOCK);
    cr_expect(rows[1].gemm.scale_a == HEDDLE_SCALE_NONE && rows[1].gemm.type_d == HEDDLE_F32);
    arena_free(&parsed.arena);
}

Test(override, each_row_is_applied_or_reported) {
    cr_assert_eq(load_overrides(format(
                     "Git Version: abc\n%s"
                     "N,N,1,64,64,64,99,f16_r,f16_r,f16_r,f32_r,7,gfx942:xnack-,heddle_32x32x32\n"
                     "N,N,1,65,64,64,99,f16_r,f16_r,f16_r,f32_r,7,gfx942,\n"
                     "N,N,1,66,64,64,99,f16_r,f16_r,f16_r,f32_r,,gfx942,Cijk_MT64x64\n"
                     "N,N,1,67,64,64,99,f16_r,f16_r,f16_r,f32_r,7,gfx950,heddle_32x32x32\n"
                     "N,N,1,68,64,64,99,f16_r,f16_r,f16_r,f32_r,7,gfx942,heddle_32x32x32_new9\n"
                     "N,N,1,69,64\n"
                     "N,N,70,64,1,64,1,0,8,64,70,h,h,s,heddle_32x32x32\n",
                     header)),
                 HEDDLE_OK);
    cr_expect(!strstr(notes(), ":3:"));
    expect_text(notes(), ":4: not applied: solution_index 7");
    expect_text(notes(), ":5: not applied: 'Cijk_MT64x64' is another library's");
    expect_text(notes(), ":6: not applied: it is for gfx950");
    expect_text(notes(), ":7: not applied: 'heddle_32x32x32_new9' is not a kernel name");
    expect_text(notes(), ":8: not applied: it has 5 columns, and its header has 14");
    expect_text(notes(), ":9: not applied: lda");
    for (int m = 64; m <= 70; m++)
        cr_expect_eq(overridden(gemm_of(m, 64, 64)), m == 64 ? 32 : 0);
}

Test(override, each_format_matches_on_its_own_key) {
    load_overrides(format("%sN,N,1,64,64,64,64,f16_r,f16_r,f16_r,f32_r,,,heddle_32x32x32\n"
                          "N,N,64,64,1,64,5,1,64,64,64,f16_r,f16_r,f32_r,heddle_48x32x32\n",
                          header));
    HeddleGemm gemm = gemm_of(64, 64, 64);
    cr_expect_eq(overridden(gemm), 32);
    gemm.beta = 1;
    cr_expect_eq(overridden(gemm), 48, "alpha is never read");
    gemm.lda = 72;
    cr_expect_eq(overridden(gemm), 32);
    gemm.trans_b = true;
    cr_expect_eq(overridden(gemm), 0);
}

Test(override, the_later_wins_and_beats_logic) {
    load(list_form((ListForm){.table = "[[64, 64, 1, 64], [1, 1]]"}));
    HeddleGemm gemm = gemm_of(64, 64, 64);
    cr_expect_eq(choose(gemm), 1);
    cr_assert_eq(pin(gemm, 16), HEDDLE_OK);
    cr_expect_eq(overridden(gemm), 16);
    load_overrides("N,N,64,64,1,64,1,0,64,64,64,h,h,s,heddle_32x32x32\n"
                   "N,N,64,64,1,64,1,0,64,64,64,h,h,s,heddle_48x32x32\n");
    cr_expect_eq(overridden(gemm), 48);
    cr_assert_eq(pin(gemm, 64), HEDDLE_OK);
    cr_expect_eq(overridden(gemm), 64);
    cr_expect_eq(pin(gemm, 0), HEDDLE_INVALID);
    cr_expect_eq(overridden(gemm), 64, "a refused override leaves the earlier one");
    cr_expect_eq(choose(gemm_of(64, 64, 65)), 1);
}

Test(override, of_tuned_rows_the_nearest_wins_unless_a_plain_one_is_later) {
    const char *plain = format("%sN,N,1,64,64,64,,h,h,h,s,,,heddle_16x32x32\n", header);
    const char *row = "N,N,1,64,64,64,h,h,h,s";
    const char *tuned = format(
        "transA,transB,batch_count,m,n,k,a_type,b_type,c_type,compute_type,tuned_for,kernel_name\n"
        "%s,workspace=0,heddle_32x32x32\n%s,workspace=99,heddle_48x32x32\n"
        "%s,lda=72 beta=1 workspace=0,heddle_64x32x32\n%s,lda=-1,heddle_80x32x32\n",
        row, row, row, row);
    HeddleGemm gemm = gemm_of(64, 64, 64), padded = gemm;
    gemm.workspace_bytes = padded.workspace_bytes = 0;
    padded.lda = 72;
    padded.beta = 2;
    load_overrides(tuned);
    expect_text(notes(), ":5: not applied: 'lda=-1' is no detail");
    cr_expect(overridden(gemm) == 32 && overridden(padded) == 64);
    load_overrides(plain);
    cr_expect(overridden(gemm) == 16 && overridden(padded) == 16);
    load_overrides(tuned);
    cr_expect(overridden(gemm) == 32 && overridden(padded) == 16);
    gemm.workspace_bytes = 50;
    cr_expect_eq(overridden(gemm), 48, "it was the best of more kernels than fit");
}

Test(override, files_as_people_save_them) {
    const char *clean = "N,N,64,64,1,64,1,0,64,64,64,f16_r,f16_r,f32_r,heddle_32x32x32\n";
    const char *reordered =
        "KERNEL_NAME,TRANSB,TRANSA,K,M,N,BATCH_COUNT,BETA,LDA,LDB,LDC,INPUT_TYPE,OUTPUT_TYPE,"
        "COMPUTE_TYPE\nheddle_32x32x32,N,N,64,64,64,1,0,64,64,64,h,h,s\n";
    const char *variants[] = {
        replace_all(clean, "\n", "\r\n"),
        replace_all(clean, "\n", ""),
        replace_all(clean, "\n", ",,,\r"),
        format("\xEF\xBB\xBF%s", clean),
        format("\n  \n# tuned on Monday\n,,,\n%s\n\n", clean),
        replace_all(clean, ",", " , "),
        replace_all(clean, ",", ";"),
        replace_all(clean, ",", "\t"),
        replace_all(clean, ",", ",\t"),
        replace_all(clean, "\n", "  # {was: 752}, slower\n"),
        format("\"%s", replace_all(replace_all(clean, ",", "\",\""), "\n", "\"\n")),
        "n,n,64,64,1,64,1.0,0.0,64,64,64.0,F16_R,F16_R,F32_R,HEDDLE_32X32X32\n",
        format("transA,transB,M,N,batch,K,and so on\n%s", clean),
        reordered};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        start_again();
        cr_expect_eq(load_overrides(variants[i]), HEDDLE_OK, "variant %zu", i);
        cr_expect_str_empty(notes());
        cr_expect_eq(overridden(gemm_of(64, 64, 64)), 32, "variant %zu", i);
    }
    cr_expect_eq(load_overrides(replace_all(clean, ",", " ")), HEDDLE_INVALID);
    expect_text(heddle_error_message(), ":1: its columns are not separated by commas");
    cr_expect_eq(load_overrides(replace_all(clean, "N,64", "N,1.000")), HEDDLE_INVALID);
    expect_text(heddle_error_message(), "M is '1.000'");
    cr_expect_eq(load_overrides(format("Heddle Version: 3\n%s", clean)), HEDDLE_INVALID);
    expect_text(heddle_error_message(), "Heddle Version is 3");
}

Test(override, names_are_stable_and_read_back) {
    HeddleConfig config = {sizeof config,  256, 128, 64, 4, 2, 16, 3, 5, -1, 8, .waves_k = 1,
                           .ping_pong = -1},
                 back;
    char name[HEDDLE_MAX_NAME];
    config_name(&config, name);
    cr_expect_str_eq(name, "heddle_256x128x64_w4x2_mfma16_stages3_split5_stream0_band8");
    cr_assert_eq(config_from_name(name, &back), HEDDLE_OK);
    cr_expect_arr_eq(&back, &config, sizeof config);
    config.waves_k = 2;
    config_name(&config, name);
    expect_text(name, "_w4x2x2_");
    cr_assert_eq(config_from_name(name, &back), HEDDLE_OK);
    cr_expect_arr_eq(&back, &config, sizeof config);
    config = (HeddleConfig){sizeof config, 64, 32, .band = -1};
    config_name(&config, name);
    cr_expect_str_eq(name, "heddle_64x32x0_band0");
    cr_assert_eq(config_from_name(name, &back), HEDDLE_OK);
    cr_expect_arr_eq(&back, &config, sizeof config);
    cr_expect_eq(config_from_name("heddle_256x128", &back), HEDDLE_INVALID);
    cr_expect_eq(config_from_name("heddle_99999999999x1x1", &back), HEDDLE_INVALID);
}

Test(override, a_kernel_name_reads_back_through_the_api) {
    const char *name = "heddle_64x32x128_w2x2_mfma16_stages3_split4_stream0_band2";
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    cr_assert_eq(heddle_config_from_name(name, &config), HEDDLE_OK);
    cr_expect(config.tile_m == 64 && config.tile_n == 32 && config.tile_k == 128);
    cr_expect(config.stages == 3 && config.split_k == 4);
    char again[HEDDLE_MAX_NAME];
    cr_assert_eq(heddle_config_name(&config, again), HEDDLE_OK);
    cr_expect_str_eq(again, name);
    cr_expect_eq(heddle_config_from_name("heddle_64x32", &config), HEDDLE_INVALID);
}
