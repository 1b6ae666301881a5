/* Configurations pinned to problems. */
#pragma once

#include "selection/details.h"

/* Which of a problem's fields an override looks at. */
typedef enum {
    SCOPE_HIPBLASLT, /* transposes, sizes, and the types of A, B, C and the sum */
    SCOPE_ROCBLAS,   /* those, beta, and the leading dimensions and strides of A, B and C */
    SCOPE_PROBLEM,   /* all but the workspace, the alignment and what may change between launches */
    SCOPE_COUNT
} OverrideScope;

typedef struct {
    HeddleConfig config;
    const char *file; /* NULL: from the API */
    uint32_t line;
    const Details *tuned_for; /* or NULL */
} Override;

/* Zeroed is empty. */
typedef struct {
    void *entries, *file_names; /* tsearch trees */
    uint64_t added;
} Overrides;

/* Replaces the one with the same scope, fields and details, if any. Copies what it points to. */
HeddleStatus overrides_add(Overrides *overrides, OverrideScope scope, const Problem *problem,
                           Override override);

/* One that matches and can be honoured, with its plan; or NULL. The latest wins, but of those that
 * `heddle tune` wrote, the one with the nearest details. */
const Override *overrides_search(const Overrides *overrides, const Query *query, Plan *plan);

void overrides_free(Overrides *overrides);
