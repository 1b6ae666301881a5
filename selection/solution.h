/* A solution's predicates, and the configuration that it becomes. */
#pragma once

#include "selection/logic.h"

/* `defaults`, which may be NULL, supplies the keys that a solution leaves out. */
void solutions_read(LogicReader *reader, const YamlNode *list, const YamlNode *defaults,
                    const YamlNode *problem_type);

/* Fails, with the reason, when a predicate does not hold or the solution cannot be honoured. */
HeddleStatus solution_plan(const Solution *solution, const Query *query, Plan *plan);

/* Says, during one search, which of some solutions may be chosen. Each is planned once, and each
 * refusal is reported once. */
typedef struct {
    const Query *query;
    const Solution *const *solutions;
    uint8_t *verdicts; /* zeroed; one for each solution */
    double cycles;     /* by the built-in model, of the last one planned */
} Judge;

bool judge_accepts(Judge *judge, uint32_t solution);
