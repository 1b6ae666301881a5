/* One schedule's file: judging it, and writing a kernel's own. */
#pragma once

#include "graph/graph.h"
#include "runtime/compile.h"
#include "runtime/schedules/kernel.h"

enum { MAX_SCHEDULE_BYTES = 4 << 20 };

/* The report comes first, so that its address is the review's. */
typedef struct {
    HeddleScheduleReport report;
    Graph graph; /* its arena holds all the rest */
    ScheduleText file;
    bool is_ours;
    ScheduleKernel kernel; /* if it is ours */
} ScheduleReview;

/* With no text, the name is a path. HEDDLE_OK and HEDDLE_FINDING come with a review. */
HeddleStatus schedule_review(ScheduleText file, ScheduleReview **out);
/* NULL is allowed. */
void schedule_review_free(ScheduleReview *review);

/* The file that gives the plan's first kernel as the compiler makes it. Free it. */
HeddleStatus schedule_dump(const Target *target, const Problem *problem, const Plan *plan,
                           const CompileOptions *options, char **text);
