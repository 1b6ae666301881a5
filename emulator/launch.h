/* A launch that says how far it has come. */
#pragma once

#include "heddle/tools.h"

/* `advance` is called from any of the launch's threads, also with 0 during a long workgroup. */
typedef struct {
    void (*start)(void *context, uint64_t workgroups);
    void (*advance)(void *context, uint64_t workgroups);
    void (*finish)(void *context);
    void *context;
} EmuWatcher;

/* heddle_emu_launch. `watcher` may be NULL. */
HeddleStatus emu_launch_watched(const HeddleEmuLaunch *launch, const EmuWatcher *watcher,
                                HeddleEmuReport *report);
