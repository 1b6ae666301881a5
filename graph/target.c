#include "graph/target.h"

#include "support/status.h"

#include <string.h>

static const Target *const targets[TARGET_COUNT] = {[TARGET_GFX950] = &target_gfx950,
                                                    [TARGET_SM90A] = &target_sm90a};

const Target *target_by_id(TargetId id) {
    return targets[id];
}

HeddleStatus target_find(const char *name, const Target **target) {
    for (int id = 0; id < TARGET_COUNT; id++)
        if (strcmp(name, targets[id]->name) == 0) {
            *target = targets[id];
            return HEDDLE_OK;
        }
    return fail(HEDDLE_UNSUPPORTED, "no kernels for architecture '%s'; known: gfx950, sm_90a",
                name);
}
