/* The custom schedules that a caller has loaded, and which kernels get them. Thread-safe. */
#pragma once

#include "runtime/compile.h"
#include "selection/selector.h"

/* Valid on its own example. It lasts as long as its set, so that kernel classes can name it. */
typedef struct LoadedSchedule LoadedSchedule;

/* NULL without memory. */
Schedules *schedules_create(void);
void schedules_destroy(Schedules *set);

/* As heddle_load_schedules. */
HeddleStatus schedules_load(Schedules *set, const char *path);
/* Reads one file, which no kernel gets unless it is asked for. */
HeddleStatus schedules_read(Schedules *set, const char *path, const LoadedSchedule **schedule);
/* For --schedule: a folder is loaded, and a file is demanded of every problem. Before first use. */
HeddleStatus schedules_load_or_demand(Schedules *set, const char *path);

/* NULL if the class names none; then `set` may be NULL too. */
HeddleStatus schedules_find(Schedules *set, const GemmClass *kernel, const ScheduleText **file);

typedef struct {
    KernelSelector *selector;
    const Problem *problem;
    const Machine *machine;
    const HeddleConfig *wanted;
    const LoadedSchedule *demanded; /* or NULL */
    const HeddleReporter *why;      /* or NULL */
} KernelQuestion;

/* As selector_choose, and then the plan's kernels name their schedule, if they have one. `set` may
 * be NULL. */
HeddleStatus schedules_choose(Schedules *set, const KernelQuestion *question, Choice *choice,
                              Plan *plan);
