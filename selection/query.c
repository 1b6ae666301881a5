#include "selection/query.h"

#include "support/integers.h"
#include "support/types.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static void set_strides(Query *query, Quantity first, int64_t ld, int64_t columns, int64_t stride) {
    query->quantities[first] = 1;
    query->quantities[first + 1] = (double)ld;
    query->quantities[first + 2] =
        query->sizes[SIZE_BATCH] > 1 ? (double)stride : (double)ld * (double)columns;
}

static double flops_per_byte(const HeddleGemm *gemm) {
    double m = (double)gemm->m, n = (double)gemm->n, k = (double)gemm->k;
    double reads_c = gemm->beta != 0;
    double bits = m * k * type_bits(gemm->type_a) + k * n * type_bits(gemm->type_b) +
                  m * n * (1 + reads_c) * type_bits(gemm->type_d);
    return 2 * m * n * (k + reads_c) / (bits / 8);
}

Query query_make(const Problem *problem, const Gpu *gpu, const HeddleConfig *wanted,
                 const HeddleReporter *why) {
    const HeddleGemm *gemm = &problem->gemm;
    Query query = {.problem = problem,
                   .gpu = gpu,
                   .wanted = wanted,
                   .why = why,
                   .sizes = {gemm->m, gemm->n, gemm->batch, gemm->k}};
    for (int size = 0; size < SIZE_COUNT; size++)
        query.quantities[size] = (double)query.sizes[size];
    set_strides(&query, STRIDES_A, gemm->lda, gemm->trans_a ? gemm->m : gemm->k, gemm->stride_a);
    set_strides(&query, STRIDES_B, gemm->ldb, gemm->trans_b ? gemm->k : gemm->n, gemm->stride_b);
    set_strides(&query, STRIDES_C, gemm->ldc, gemm->n, gemm->stride_c);
    set_strides(&query, STRIDES_D, gemm->ldd, gemm->n, gemm->stride_d);
    query.quantities[QUANTITY_ALPHA] = gemm->alpha;
    query.quantities[QUANTITY_BETA] = gemm->beta;
    query.quantities[QUANTITY_INTENSITY] = flops_per_byte(gemm);
    query.quantities[QUANTITY_WORKSPACE] =
        (double)gemm->workspace_bytes / ((double)gemm->m * (double)gemm->n * (double)gemm->batch);
    return query;
}

static bool holds(const Condition *condition, double value) {
    switch (condition->relation) {
    case IS_EQUAL: return value == condition->bound;
    case IS_ABOVE: return value > condition->bound;
    case IS_BELOW: return value < condition->bound;
    case IS_AT_LEAST: return value >= condition->bound;
    case IS_AT_MOST: return value <= condition->bound;
    case IS_MULTIPLE: return fmod(value, condition->bound) == 0;
    }
    return false;
}

const Condition *query_unmet(const Query *query, Conditions conditions) {
    for (uint32_t i = 0; i < conditions.count; i++)
        if (!holds(&conditions.at[i], query->quantities[conditions.at[i].quantity]))
            return &conditions.at[i];
    return NULL;
}

HeddleStatus query_refuse(const Query *query, const Condition *unmet) {
    // clang-format off
    static const char *const quantities[QUANTITY_COUNT] = {
        "m", "n", "the batch count", "k",
        "A's element stride", "lda", "stride_a", "B's element stride", "ldb", "stride_b",
        "C's element stride", "ldc", "stride_c", "D's element stride", "ldd", "stride_d",
        "alpha", "beta", "flops per byte", "workspace bytes per element of D"};
    // clang-format on
    static const char *const relations[] = {"",          "above ",   "below ",
                                            "at least ", "at most ", "a multiple of "};
    return fail(HEDDLE_UNSUPPORTED, "%s needs %s to be %s%.12g, and it is %.12g", unmet->key,
                quantities[unmet->quantity], relations[unmet->relation], unmet->bound,
                query->quantities[unmet->quantity]);
}

static int32_t either(int32_t preferred, int32_t otherwise) {
    return preferred ? preferred : otherwise;
}

HeddleStatus query_plan(const Query *query, const HeddleConfig *offered, Plan *plan) {
    const HeddleConfig *wanted = query->wanted;
    HeddleConfig config = *offered;
    config.struct_size = sizeof config;
    /* The rest of a configuration was tuned for its tile, and says nothing about another. */
    if (either(wanted->tile_m, config.tile_m) != either(config.tile_m, wanted->tile_m) ||
        either(wanted->tile_n, config.tile_n) != either(config.tile_n, wanted->tile_n) ||
        either(wanted->tile_k, config.tile_k) != either(config.tile_k, wanted->tile_k))
        return fail(HEDDLE_UNSUPPORTED, "its tile, %dx%dx%d, is not the one asked for",
                    config.tile_m, config.tile_n, config.tile_k);
    config.tile_m = either(wanted->tile_m, config.tile_m);
    config.tile_n = either(wanted->tile_n, config.tile_n);
    config.tile_k = either(wanted->tile_k, config.tile_k);
    config.waves_m = either(wanted->waves_m, config.waves_m);
    config.waves_n = either(wanted->waves_n, config.waves_n);
    config.waves_k = either(wanted->waves_k, config.waves_k);
    config.mfma = either(wanted->mfma, config.mfma);
    config.stages = either(wanted->stages, config.stages);
    config.band = either(wanted->band, config.band);
    config.ping_pong = either(wanted->ping_pong, config.ping_pong);
    config.cluster_m = either(wanted->cluster_m, config.cluster_m);
    config.cluster_n = either(wanted->cluster_n, config.cluster_n);
    config.cluster_k = either(wanted->cluster_k, config.cluster_k);
    config.persistent = either(wanted->persistent, config.persistent);
    if (wanted->split_k || wanted->stream_k > 0) {
        config.split_k = wanted->split_k;
        config.stream_k = wanted->stream_k;
    }
    config.stream_k = either(wanted->stream_k, config.stream_k);
    if (!query->gpu->target) {
        *plan = (Plan){.config = config};
        return HEDDLE_OK;
    }
    Machine machine = {.target = query->gpu->target, .cu_count = query->gpu->cu_count};
    return plan_gemm(query->problem, &machine, &config, plan);
}

HeddleStatus query_check_override(const Problem *problem, const Gpu *gpu,
                                  const HeddleConfig *config) {
    Problem offered = *problem;
    HeddleConfig nothing_fixed = HEDDLE_CONFIG_INIT;
    Query query = {.problem = &offered, .gpu = gpu, .wanted = &nothing_fixed};
    Plan plan;
    /* Most need no workspace, and without one no time goes into weighing repacking. */
    offered.gemm.workspace_bytes = 0;
    if (query_plan(&query, config, &plan) == HEDDLE_OK)
        return HEDDLE_OK;
    offered.gemm.workspace_bytes = INT64_MAX;
    return query_plan(&query, config, &plan);
}

void report(const HeddleReporter *reporter, const char *format, ...) {
    if (!reporter || !reporter->note)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    reporter->note(reporter->user, message);
}

const char *logic_flag_name(uint32_t flags) {
    static const char *const names[] = {"Assembly",
                                        "Source",
                                        "MFMA",
                                        "VALU",
                                        "Deterministic",
                                        "CEqualsD",
                                        "Auto",
                                        "CUEfficiency",
                                        "ExperimentalGrid",
                                        "ExperimentalDTree",
                                        "ExperimentalStreamK",
                                        "Fp16AltImpl",
                                        "Fp16AltImplRound",
                                        "StochasticRounding",
                                        "PointerArrays",
                                        "NarrowInputs",
                                        "UseE",
                                        "Gradient",
                                        "GroupedGemm",
                                        "Sparse",
                                        "SwizzleTensorA",
                                        "SwizzleTensorB",
                                        "OutputAmaxD"};
    _Static_assert(1U << (COUNT_OF(names) - 1) == HEDDLE_LOGIC_AMAX_D, "one name for each flag");
    size_t lowest = flags ? (size_t)__builtin_ctz(flags) : COUNT_OF(names);
    return lowest < COUNT_OF(names) ? names[lowest] : NULL;
}
