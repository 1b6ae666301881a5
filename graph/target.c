#include "graph/target.h"

#include "support/status.h"

#include <string.h>

static const Target *const targets[TARGET_COUNT] = {[TARGET_GFX950] = &target_gfx950,
                                                    [TARGET_SM90A] = &target_sm90a};

const Target *target_by_id(TargetId id) {
    return targets[id];
}

HeddleStatus target_find(const char *name, const Target **target) {
    /* ROCm's tools add features such as ":xnack-", and our code loads with any. */
    size_t length = strcspn(name, ":");
    for (int id = 0; id < TARGET_COUNT; id++)
        if (strncmp(name, targets[id]->name, length) == 0 && !targets[id]->name[length]) {
            *target = targets[id];
            return HEDDLE_OK;
        }
    return fail(HEDDLE_UNSUPPORTED, "no kernels for architecture '%s'; known: gfx950, sm_90a",
                name);
}
