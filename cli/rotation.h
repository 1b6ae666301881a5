/* Copies of a problem's operands on the device, which timed launches take in turn, so that each
 * finds them in memory and not in a cache, as a model's layers find their weights. */
#pragma once

#include "cli/check/trial.h"

typedef struct {
    HeddleContext *context;
    char *memory;
    size_t offsets[GEMM_OPERAND_COUNT]; /* in a copy; SIZE_MAX: not used */
    size_t copy_bytes;
    int64_t copies, next;
    void *arrays; /* NULL, or those of pointers, copy by copy */
    size_t array_bytes;
    void *workspace; /* the launches share it, as they would in a program */
    uint64_t workspace_bytes;
} Rotation;

/* Of all its operands, without their padding. */
double problem_bytes(const Problem *problem);

/* So many that `rotating_bytes` of other copies are used between two uses of one. Vast padding,
 * which takes memory but no cache, makes them fewer. */
int64_t rotation_copies(const Problem *problem, uint64_t rotating_bytes);

/* Destroy it even after a failure. A zeroed one may be destroyed too. */
HeddleStatus rotation_create(Rotation *rotation, HeddleContext *context, const Problem *problem,
                             const TrialOptions *options, uint64_t rotating_bytes);
void rotation_destroy(Rotation *rotation);

HeddleStatus rotation_reserve_workspace(Rotation *rotation, uint64_t bytes);

/* The copy that was used the longest ago. */
HeddleOperands rotation_next(Rotation *rotation);
