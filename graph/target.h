/* What passes may know about a GPU. */
#pragma once

#include "heddle/heddle.h"

typedef enum { TARGET_GFX950, TARGET_COUNT } TargetId;

typedef struct {
    TargetId id;
    const char *name;
    int cu_count; /* of the full chip */
} Target;

/* By architecture name; fails with the names that are known. */
HeddleStatus target_find(const char *name, const Target **target);
