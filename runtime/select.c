/* From a request to its plan, through the cache. */
#include "runtime/context.h"
#include "support/float_environment.h"
#include "support/sized.h"

#include <string.h>

static const HeddleConfig nothing_wanted = HEDDLE_CONFIG_INIT;

/* Fills in the rest of `selection` for its problem. */
static HeddleStatus choose(HeddleContext *context, const HeddleConfig *wanted,
                           const LoadedSchedule *demanded, Selection *selection) {
    Choice choice;
    context->selection_count++;
    KernelQuestion question = {context->selector, &selection->problem, &context->machine, wanted,
                               .demanded = demanded};
    TRY(schedules_choose(context->schedules, &question, &choice, &selection->plan));
    selection->plan.config.struct_size = sizeof(HeddleConfig);
    selection->summary = (HeddleSelection){.struct_size = sizeof(HeddleSelection),
                                           .workspace_bytes = selection->plan.workspace_bytes,
                                           .source = choice.source,
                                           .solution = choice.solution,
                                           .schedule = choice.schedule};
    return HEDDLE_OK;
}

static bool recall(HeddleContext *context, const HeddleGemm *gemm, Selection *selection) {
    const Selection *found = selections_find(&context->selections, gemm);
    if (found) {
        selection_copy(selection, found);
        selections_done(&context->selections);
    }
    return found != NULL;
}

/* Requests that differ only in how they spell their defaults share one selection, which is kept
 * under the checked problem as well. */
static HeddleStatus select_and_keep(HeddleContext *context, const HeddleGemm *gemm,
                                    Selection *selection) {
    uint64_t generation = context->selections.generation;
    TRY(problem_from_gemm(gemm, &selection->problem));
    HeddleGemm checked = selection->problem.gemm;
    checked.epilogue = selection->problem.epilogue.step_count ? &selection->problem.epilogue : NULL;
    if (!recall(context, &checked, selection)) {
        TRY(choose(context, &nothing_wanted, NULL, selection));
        TRY(selections_add(&context->selections, &checked, selection, generation));
    }
    return selections_add(&context->selections, gemm, selection, generation);
}

HeddleStatus context_select(HeddleContext *context, const HeddleGemm *gemm,
                            const HeddleConfig *wanted, Selection *selection) {
    HeddleGemm request;
    HeddleConfig config = nothing_wanted;
    TRY(gemm_read(gemm, &request));
    if (wanted)
        TRY(config_read(wanted, &config));
    if (memcmp(&config, &nothing_wanted, sizeof config) != 0) {
        TRY(problem_from_gemm(&request, &selection->problem));
        return choose(context, &config, NULL, selection);
    }
    if (recall(context, &request, selection))
        return HEDDLE_OK;
    return select_and_keep(context, &request, selection);
}

HeddleStatus context_select_scheduled(HeddleContext *context, const HeddleGemm *gemm,
                                      const HeddleConfig *wanted, const char *schedule_path,
                                      Selection *selection) {
    HeddleConfig config = nothing_wanted;
    const LoadedSchedule *schedule = NULL;
    TRY(problem_from_gemm(gemm, &selection->problem));
    if (wanted)
        TRY(config_read(wanted, &config));
    TRY(schedules_read(context->schedules, schedule_path, &schedule));
    return choose(context, &config, schedule, selection);
}

void context_forget_selections(HeddleContext *context) {
    selections_clear(&context->selections);
}

/* Out of line, so that a hit does not pay for its stack frame. */
static __attribute__((noinline)) HeddleStatus select_slowly(HeddleContext *context,
                                                            const HeddleGemm *gemm,
                                                            HeddleSelection *summary,
                                                            HeddleConfig *config) {
    USE_DEFAULT_FLOAT_MODE();
    Selection selection;
    TRY(context_select(context, gemm, NULL, &selection));
    if (summary)
        TRY(SIZED_WRITE(HeddleSelection, solution, summary, &selection.summary));
    return config ? SIZED_WRITE(HeddleConfig, band, config, &selection.plan.config) : HEDDLE_OK;
}

HeddleStatus heddle_select(HeddleContext *context, const HeddleGemm *gemm,
                           HeddleSelection *selection, HeddleConfig *config) {
    REQUIRE(context);
    bool same_version = gemm && gemm->struct_size == sizeof *gemm &&
                        (!selection || selection->struct_size == sizeof *selection) &&
                        (!config || config->struct_size == sizeof *config);
    const Selection *found = same_version ? selections_find(&context->selections, gemm) : NULL;
    if (!found)
        return select_slowly(context, gemm, selection, config);
    if (selection)
        *selection = found->summary;
    if (config)
        *config = found->plan.config;
    selections_done(&context->selections);
    return HEDDLE_OK;
}
