/* Public structs start with their size, so that a caller may have an older or a newer header. */
#pragma once

#include "support/status.h"

/* Copies the caller's struct into ours. Fields that it lacks become zero; fields that we lack must
 * be zero. `least_size` is that of the first release. */
HeddleStatus sized_read(void *ours, size_t our_size, const void *theirs, size_t least_size,
                        const char *type_name);

/* Copies ours into as much of the caller's as both know, and leaves its size alone. */
HeddleStatus sized_write(void *theirs, const void *ours, size_t our_size, size_t least_size,
                         const char *type_name);

/* `first_last` names the last field of the first release. */
#define SIZE_THROUGH(Type, field) (offsetof(Type, field) + sizeof(((Type *)0)->field))
#define SIZED_READ(Type, first_last, ours, theirs) \
    sized_read(ours, sizeof(Type), theirs, SIZE_THROUGH(Type, first_last), #Type)
#define SIZED_WRITE(Type, first_last, theirs, ours) \
    sized_write(theirs, ours, sizeof(Type), SIZE_THROUGH(Type, first_last), #Type)
