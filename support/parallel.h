/* Independent jobs on all cores. */
#pragma once

#include <stddef.h>

/* The cores that this process may use. */
int core_count(void);

/* Calls job(context, i) for every i below `count`, and returns when all are done. The caller works
 * too, so this cannot fail: without threads it is only slower. */
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);
