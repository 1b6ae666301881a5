#include "graph/target.h"

#include "support/status.h"

#include <string.h>

static const Target gfx950 = {.id = TARGET_GFX950, .name = "gfx950", .cu_count = 256};

HeddleStatus target_find(const char *name, const Target **target) {
    if (strcmp(name, gfx950.name) != 0)
        return fail(HEDDLE_UNSUPPORTED, "no kernels for architecture '%s'; known: gfx950", name);
    *target = &gfx950;
    return HEDDLE_OK;
}
