/* Chooses a problem's configuration: by an override, else by loaded logic, else by the built-in
 * model. Thread-safe, and keeps no cache. */
#pragma once

#include "selection/query.h"

typedef struct KernelSelector KernelSelector;

typedef struct {
    HeddleSource source;
    int32_t solution; /* position in its logic file, or -1 */
    const char *file; /* lives as long as the selector; NULL for the model and the API */
    uint32_t line;
    const char *schedule; /* NULL, or the file that schedules_choose gave the kernel */
} Choice;

/* "model", "logic" or "override". */
const char *source_name(HeddleSource source);

/* NULL without memory. */
KernelSelector *selector_create(void);
void selector_destroy(KernelSelector *selector);

/* As heddle_load_logic, heddle_load_overrides and heddle_override. */
HeddleStatus selector_load_logic(KernelSelector *selector, const char *path,
                                 const HeddleReporter *reporter);
HeddleStatus selector_load_overrides(KernelSelector *selector, const Gpu *gpu, const char *path,
                                     const HeddleReporter *reporter);
HeddleStatus selector_override(KernelSelector *selector, const Gpu *gpu, const Problem *problem,
                               const HeddleConfig *config);

/* `why`, which may be NULL, hears what was passed over, and must not call the selector. */
HeddleStatus selector_choose(KernelSelector *selector, const Problem *problem,
                             const Machine *machine, const HeddleConfig *wanted,
                             const HeddleReporter *why, Choice *choice, Plan *plan);

/* The same for any GPU. Without a target the plan holds only the configuration as it was offered,
 * and nothing when the model would decide. */
HeddleStatus selector_inspect(KernelSelector *selector, const Problem *problem, const Gpu *gpu,
                              const HeddleConfig *wanted, const HeddleReporter *why, Choice *choice,
                              Plan *plan);
