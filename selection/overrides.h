/* Configurations pinned to problems. */
#pragma once

#include "selection/query.h"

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
} Override;

/* Zeroed is empty. */
typedef struct {
    void *entries, *file_names; /* tsearch trees */
    uint64_t added;
} Overrides;

/* Replaces the one with the same scope and fields, if any. Copies the file's name. */
HeddleStatus overrides_add(Overrides *overrides, OverrideScope scope, const Problem *problem,
                           Override override);

/* The latest that matches and can be honoured, with its plan; or NULL. */
const Override *overrides_search(const Overrides *overrides, const Query *query, Plan *plan);

void overrides_free(Overrides *overrides);
