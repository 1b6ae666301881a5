/* Planning for a target whose waves multiply in groups, and which has a copy engine.
 *
 * With two stages or more, the copy engine fetches the factors, and those that it cannot read are
 * first repacked into the workspace. With one, the waves fetch them through their registers. */
#pragma once

#include "gemm/arguments.h"
#include "gemm/plan/planner.h"

/* What one workgroup takes. */
typedef struct {
    int stage_bytes;
    int64_t streamed_bytes; /* that one K step of all CUs takes of the factors that are read once */
    int resident;           /* how many share a CU */
    bool lends_registers;
    bool stages_result, boxes_result; /* D goes through LDS; and from there by the copy engine */
} GroupFootprint;

/* ---- groups_fit.c ---- */

/* Refuses what the target lacks, beyond its matrix instructions' types. */
HeddleStatus groups_check_problem(const Planner *planner);
/* Whether the copy engine can address the operand where it lies. */
bool groups_can_box(const Planner *planner, GemmOperand operand);
/* False if the configuration cannot be built; with `explain`, the error message says why. */
bool groups_config_fits(const Planner *planner, const HeddleConfig *config, bool explain,
                        GroupFootprint *out);

/* ---- groups_launches.c ---- */

/* With a cluster, the tiles are those of whole clusters. */
WorkSplit groups_split_work(const Planner *planner, const HeddleConfig *config);
/* Places the repacked factors behind the split's sums, and returns the bytes of all. */
uint64_t groups_place_workspace(const Planner *planner, const HeddleConfig *config,
                                const WorkSplit *split, Repacked repacked[2]);
/* For the plan's configuration. */
HeddleStatus groups_plan_launches(const Planner *planner, Plan *plan);
/* Amends what plan_arguments has filled. */
void groups_fill_arguments(const Plan *plan, const Launch *launch, GemmArguments *out);

/* ---- groups_search.c ---- */

/* Hands `search` every configuration worth a look. If there is none, says why. */
HeddleStatus groups_search(const Planner *planner, const HeddleConfig *wanted, bool thorough,
                           Search *search);

/* ---- groups_cost.c ---- */

double groups_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const GroupFootprint *footprint, const WorkSplit *split);
