#include "runtime/schedules/kernel.h"

#include "schedules/schedule.h"
#include "support/types.h"
#include "support/yaml_checks.h"

#include <inttypes.h>
#include <stdio.h>

/* Other scales are applied after the loop. */
static const char *const scale_names[] = {"none", "block", "swizzled", NULL};
static const HeddleScale scales[] = {HEDDLE_SCALE_NONE, HEDDLE_SCALE_BLOCK,
                                     HEDDLE_SCALE_BLOCK_SWIZZLED};

static const char *scale_name(HeddleScale scale) {
    return scale_names[scale == scales[2] ? 2 : scale == scales[1]];
}

void product_name(const Target *target, const HeddleGemm *gemm, char name[PRODUCT_NAME_BYTES]) {
    (void)snprintf(name, PRODUCT_NAME_BYTES, "%s %s x %s in %s, %c%c, block scales %s and %s",
                   target->name, type_name(gemm->type_a), type_name(gemm->type_b),
                   type_name(gemm->compute_type), gemm->trans_a ? 'T' : 'N',
                   gemm->trans_b ? 'T' : 'N', scale_name(gemm->scale_a), scale_name(gemm->scale_b));
}

void schedule_kernel_write(Text *text, const Target *target, const HeddleGemm *gemm,
                           const Plan *plan) {
    const HeddleConfig *config = &plan->config;
    text_printf(text,
                "format: heddle\nversion: %d\nkernel:\n  arch: %s\n  a_type: %s\n  b_type: %s\n"
                "  compute_type: %s\n  transA: %c\n  transB: %c\n  scaleA: %s\n  scaleB: %s\n"
                "  tile: [%d, %d, %d]\n  waves: [%d, %d]\n  mfma: %d\n  stages: %d\n",
                SCHEDULE_VERSION, target->name, type_name(gemm->type_a), type_name(gemm->type_b),
                type_name(gemm->compute_type), gemm->trans_a ? 'T' : 'N', gemm->trans_b ? 'T' : 'N',
                scale_name(gemm->scale_a), scale_name(gemm->scale_b), config->tile_m,
                config->tile_n, config->tile_k, config->waves_m, config->waves_n, config->mfma,
                config->stages);
    if (config->waves_k > 1)
        text_printf(text, "  waves_k: %d\n", config->waves_k);
    text_printf(text,
                "# An example, on whose loop `heddle schedule check` judges the file.\n"
                "problem: {m: %" PRId64 ", n: %" PRId64 ", k: %" PRId64 ", lda: %" PRId64
                ", ldb: %" PRId64 ", alignment: %u, d_type: %s",
                gemm->m, gemm->n, gemm->k, gemm->lda, gemm->ldb, gemm->alignment,
                type_name(gemm->type_d));
    if (gemm->batch > 1)
        text_printf(text,
                    ",\n  batch_count: %" PRId64 ", stride_a: %" PRId64 ", stride_b: %" PRId64,
                    gemm->batch, gemm->stride_a, gemm->stride_b);
    /* The loop reads the repacked copies, so the example needs room for them too. */
    if (plan_main_launch(plan))
        text_printf(text, ",\n  workspace: %" PRIu64, plan->workspace_bytes);
    text_add(text, "}\n");
}

static HeddleType read_type(const Yaml *yaml, const YamlNode *node, HeddleType otherwise) {
    HeddleType type = otherwise;
    if (node)
        yaml_try(yaml, node, type_from_name(yaml_text(yaml, node, "a type", ""), &type));
    return type;
}

static bool read_transpose(const Yaml *yaml, const YamlNode *node) {
    static const char *const names[] = {"N", "T", NULL};
    return yaml_choice(yaml, node, "transpose", names);
}

static HeddleScale read_scale(const Yaml *yaml, const YamlNode *node) {
    return scales[node ? yaml_choice(yaml, node, "block scale", scale_names) : 0];
}

static int32_t read_size(const Yaml *yaml, const YamlNode *node, const char *what) {
    return (int32_t)yaml_integer_in(yaml, node, what, 1, UINT16_MAX);
}

static const YamlNode *read_sizes(const Yaml *yaml, const YamlNode *map, const char *key,
                                  uint32_t count) {
    const YamlNode *list = yaml_list(yaml, yaml_require(yaml, map, key), key);
    if (list->count != count)
        yaml_fail(yaml, list, "%s must have %u numbers, not %u", key, count, list->count);
    return list->items;
}

static HeddleConfig read_config(const Yaml *yaml, const YamlNode *map) {
    const YamlNode *tile = read_sizes(yaml, map, "tile", 3);
    const YamlNode *waves = read_sizes(yaml, map, "waves", 2);
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    config.tile_m = read_size(yaml, &tile[0], "a tile's size");
    config.tile_n = read_size(yaml, &tile[1], "a tile's size");
    config.tile_k = read_size(yaml, &tile[2], "a tile's size");
    config.waves_m = read_size(yaml, &waves[0], "a count of waves");
    config.waves_n = read_size(yaml, &waves[1], "a count of waves");
    const YamlNode *waves_k = yaml_find(map, "waves_k");
    config.waves_k = waves_k ? read_size(yaml, waves_k, "a count of waves") : 1;
    config.mfma = read_size(yaml, yaml_require(yaml, map, "mfma"), "mfma");
    config.stages = read_size(yaml, yaml_require(yaml, map, "stages"), "stages");
    config.split_k = 1;
    config.stream_k = -1;
    return config;
}

static HeddleGemm read_product(const Yaml *yaml, const YamlNode *map) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.type_a = read_type(yaml, yaml_require(yaml, map, "a_type"), HEDDLE_TYPE_NONE);
    gemm.type_b = read_type(yaml, yaml_find(map, "b_type"), gemm.type_a);
    gemm.compute_type =
        read_type(yaml, yaml_find(map, "compute_type"), usual_compute_type(gemm.type_a));
    gemm.trans_a = read_transpose(yaml, yaml_require(yaml, map, "transA"));
    gemm.trans_b = read_transpose(yaml, yaml_require(yaml, map, "transB"));
    gemm.scale_a = read_scale(yaml, yaml_find(map, "scaleA"));
    gemm.scale_b = read_scale(yaml, yaml_find(map, "scaleB"));
    return gemm;
}

static int64_t read_number(const Yaml *yaml, const YamlNode *map, const char *key, int64_t least,
                           int64_t otherwise) {
    const YamlNode *node = yaml_find(map, key);
    return node ? yaml_integer_in(yaml, node, key, least, INT64_MAX) : otherwise;
}

static void read_example(const Yaml *yaml, const YamlNode *map, HeddleGemm *gemm) {
    enum { DEFAULT_SIZE = 4096 };
    static const char *const keys[] = {"m",        "n",         "k",         "lda",
                                       "ldb",      "alignment", "d_type",    "batch_count",
                                       "stride_a", "stride_b",  "workspace", NULL};
    yaml_check_keys(yaml, map, keys);
    gemm->m = read_number(yaml, map, "m", 1, DEFAULT_SIZE);
    gemm->n = read_number(yaml, map, "n", 1, DEFAULT_SIZE);
    gemm->k = read_number(yaml, map, "k", 1, DEFAULT_SIZE);
    gemm->batch = read_number(yaml, map, "batch_count", 1, 1);
    gemm->lda = read_number(yaml, map, "lda", 0, 0);
    gemm->ldb = read_number(yaml, map, "ldb", 0, 0);
    gemm->stride_a = read_number(yaml, map, "stride_a", 0, HEDDLE_PACKED);
    gemm->stride_b = read_number(yaml, map, "stride_b", 0, HEDDLE_PACKED);
    gemm->workspace_bytes = (uint64_t)read_number(yaml, map, "workspace", 0, 0);
    const YamlNode *alignment = yaml_find(map, "alignment");
    if (alignment)
        gemm->alignment = (uint32_t)read_size(yaml, alignment, "alignment");
    gemm->type_d = read_type(yaml, yaml_find(map, "d_type"), usual_compute_type(gemm->type_a));
}

void schedule_kernel_read(const Yaml *yaml, ScheduleKernel *kernel) {
    static const char *const keys[] = {
        "arch",   "a_type", "b_type", "compute_type", "transA", "transB", "scaleA",
        "scaleB", "tile",   "waves",  "waves_k",      "mfma",   "stages", NULL};
    const YamlNode *map = yaml_map(yaml, yaml_require(yaml, yaml->root, "kernel"), "'kernel'");
    const YamlNode *arch = yaml_require(yaml, map, "arch");
    yaml_check_keys(yaml, map, keys);
    if (target_find(yaml_text(yaml, arch, "arch", ""), &kernel->machine.target) != HEDDLE_OK)
        yaml_fail(yaml, arch, "%s", heddle_error_message());
    kernel->machine.cu_count = kernel->machine.target->cu_count;
    kernel->machine.pads_six_bits = yaml_check_version(yaml, yaml->root, SCHEDULE_VERSION) == 1;
    HeddleConfig config = read_config(yaml, map);
    HeddleGemm gemm = read_product(yaml, map);
    read_example(yaml, yaml_map(yaml, yaml_find(yaml->root, "problem"), "'problem'"), &gemm);
    if (problem_from_gemm(&gemm, &kernel->problem) != HEDDLE_OK ||
        plan_gemm(&kernel->problem, &kernel->machine, &config, &kernel->plan) != HEDDLE_OK)
        yaml_fail(yaml, map, "there is no such kernel: %s", heddle_error_message());
}
