/* Loads Tensile logic and an override file, pins one more problem, and shows who decides each size.
 * Run it in this folder. */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>

static void check(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        (void)fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

static void print_note(void *user, const char *message) {
    (void)user;
    printf("note: %s\n", message);
}

static HeddleGemm layer(int64_t tokens, HeddleType type) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.k = 4096;
    gemm.n = tokens;
    gemm.trans_a = true;
    gemm.type_a = gemm.type_d = type;
    gemm.workspace_bytes = 64 << 20; /* what launches would offer, since it changes the choice */
    return gemm;
}

static HeddleSource show(HeddleContext *context, HeddleGemm gemm) {
    static const char *const sources[] = {"model", "logic", "override"};
    HeddleSelection selection = HEDDLE_SELECTION_INIT;
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    char name[HEDDLE_MAX_NAME];
    check(heddle_select(context, &gemm, &selection, &config));
    check(heddle_config_name(&config, name));
    printf("n = %4d  %-8s  %s\n", (int)gemm.n, sources[selection.source], name);
    return selection.source;
}

int main(void) {
    HeddleContext *context;
    check(heddle_context_create("emu", NULL, &context));

    /* The file's second row holds an index into rocBLAS's kernels, so it is reported. */
    HeddleReporter reporter = {.note = print_note};
    check(heddle_load_logic(context, "logic.yaml", &reporter));
    check(heddle_load_overrides(context, "overrides.csv", &reporter));

    HeddleGemm pinned = layer(1024, HEDDLE_BF16);
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    config.tile_m = config.tile_n = 128;
    check(heddle_override(context, &pinned, &config));

    int surprises = show(context, layer(16, HEDDLE_BF16)) != HEDDLE_FROM_LOGIC;
    surprises += show(context, layer(512, HEDDLE_BF16)) != HEDDLE_FROM_OVERRIDE;
    surprises += show(context, pinned) != HEDDLE_FROM_OVERRIDE;
    surprises += show(context, layer(8192, HEDDLE_BF16)) != HEDDLE_FROM_LOGIC;
    surprises += show(context, layer(8192, HEDDLE_F16)) != HEDDLE_FROM_MODEL;
    heddle_context_destroy(context);
    return surprises;
}
