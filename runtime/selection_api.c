#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/float_environment.h"
#include "support/sized.h"

HeddleStatus heddle_load_logic(HeddleContext *context, const char *path,
                               const HeddleReporter *reporter) {
    REQUIRE(context);
    REQUIRE(path);
    USE_DEFAULT_FLOAT_MODE();
    TRY(selector_load_logic(context->selector, path, reporter));
    context_forget_selections(context);
    return HEDDLE_OK;
}

HeddleStatus heddle_load_overrides(HeddleContext *context, const char *path,
                                   const HeddleReporter *reporter) {
    REQUIRE(context);
    REQUIRE(path);
    USE_DEFAULT_FLOAT_MODE();
    Gpu gpu = gpu_of(&context->machine);
    HeddleStatus status = selector_load_overrides(context->selector, &gpu, path, reporter);
    context_forget_selections(context); /* running out of memory leaves the earlier rows applied */
    return status;
}

HeddleStatus heddle_override(HeddleContext *context, const HeddleGemm *gemm,
                             const HeddleConfig *config) {
    REQUIRE(context);
    REQUIRE(gemm);
    REQUIRE(config);
    USE_DEFAULT_FLOAT_MODE();
    Problem problem;
    HeddleConfig pinned;
    TRY(problem_from_gemm(gemm, &problem));
    TRY(config_read(config, &pinned));
    Gpu gpu = gpu_of(&context->machine);
    TRY(selector_override(context->selector, &gpu, &problem, &pinned));
    context_forget_selections(context);
    return HEDDLE_OK;
}

HeddleStatus heddle_config_name(const HeddleConfig *config, char name[HEDDLE_MAX_NAME]) {
    REQUIRE(config);
    REQUIRE(name);
    HeddleConfig named;
    TRY(config_read(config, &named));
    config_name(&named, name);
    return HEDDLE_OK;
}

HeddleStatus heddle_config_from_name(const char *name, HeddleConfig *config) {
    REQUIRE(name);
    REQUIRE(config);
    HeddleConfig named;
    TRY(config_from_name(name, &named));
    return SIZED_WRITE(HeddleConfig, band, config, &named);
}
