/* The public calls on schedules, but for heddle_prepare_scheduled. */
#include "runtime/context.h"
#include "runtime/schedules/file.h"
#include "support/float_environment.h"

#include <stdlib.h>

static HeddleStatus check(ScheduleText file, HeddleScheduleReport **out) {
    USE_DEFAULT_FLOAT_MODE();
    ScheduleReview *review;
    HeddleStatus status = schedule_review(file, &review);
    *out = review ? &review->report : NULL;
    return status;
}

HeddleStatus heddle_schedule_check_file(const char *path, HeddleScheduleReport **out) {
    REQUIRE(path && out);
    return check((ScheduleText){.name = path}, out);
}

HeddleStatus heddle_schedule_check_text(const char *text, size_t size, HeddleScheduleReport **out) {
    REQUIRE(text && out);
    return check((ScheduleText){"<text>", text, size}, out);
}

void heddle_schedule_report_free(HeddleScheduleReport *report) {
    schedule_review_free((ScheduleReview *)report);
}

HeddleStatus heddle_schedule_dump(HeddleContext *context, const HeddleGemm *gemm,
                                  const HeddleConfig *config, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(context);
    USE_DEFAULT_FLOAT_MODE();
    Selection selection;
    TRY(context_select(context, gemm, config, &selection));
    return schedule_dump(context->machine.target, &selection.problem, &selection.plan,
                         &context->kernels.options, text);
}

HeddleStatus heddle_load_schedules(HeddleContext *context, const char *path) {
    REQUIRE(context);
    REQUIRE(path);
    USE_DEFAULT_FLOAT_MODE();
    TRY(schedules_load(context->schedules, path));
    context_forget_selections(context);
    return HEDDLE_OK;
}
