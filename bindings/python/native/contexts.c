#include "contexts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static const char *gpu_kind;
static _Atomic(HeddleContext *) contexts[INT8_MAX - EMULATOR + 1];
static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
static atomic_int emulator_blocks;

void contexts_set_gpu_kind(const char *kind) {
    gpu_kind = kind;
}

HeddleStatus context_of(int device, HeddleContext **context) {
    _Atomic(HeddleContext *) *slot = &contexts[device - EMULATOR];
    *context = *slot;
    if (*context)
        return HEDDLE_OK;
    char name[32] = "emu";
    if (device != EMULATOR)
        (void)snprintf(name, sizeof name, "%s:%d", gpu_kind, device);
    /* A spare context could not be destroyed, as that waits for the GPU and breaks a capture. */
    pthread_mutex_lock(&creating);
    *context = *slot;
    HeddleStatus status = *context ? HEDDLE_OK : heddle_context_create(name, NULL, context);
    *slot = *context;
    pthread_mutex_unlock(&creating);
    return status;
}

void emulator_count_blocks(int change) {
    emulator_blocks += change;
}

bool emulator_is_on(void) {
    return emulator_blocks > 0;
}
