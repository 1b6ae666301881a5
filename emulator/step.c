#include "emulator/machine.h"

#include <stdlib.h>

struct EmuStepper {
    EmuRun run;
};

/* Each workgroup has a worker of its own, so that it can be freed alone. */
typedef struct {
    EmuWorker *worker;
    EmuGroup *group;
} Creation;

HeddleStatus emu_stepper_create(const HeddleEmuLaunch *launch, bool skip_data, EmuStepper **out) {
    EmuStepper *stepper = calloc(1, sizeof *stepper);
    *out = NULL;
    if (!stepper)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    HeddleStatus status = emu_run_start(launch, false, &stepper->run);
    stepper->run.skip_data = skip_data;
    if (status == HEDDLE_OK)
        *out = stepper;
    else
        emu_stepper_destroy(stepper);
    return status;
}

void emu_stepper_destroy(EmuStepper *stepper) {
    if (stepper)
        emu_run_free(&stepper->run);
    free(stepper);
}

static void free_worker(EmuWorker *worker) {
    arena_free(&worker->arena);
    free(worker);
}

static void create_group(void *context) {
    Creation *creation = context;
    creation->group = emu_group_new(creation->worker);
}

HeddleStatus emu_group_create(EmuStepper *stepper, uint64_t id, EmuGroup **out) {
    Creation creation = {calloc(1, sizeof(EmuWorker)), NULL};
    *out = NULL;
    if (!creation.worker)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    creation.worker->run = &stepper->run;
    HeddleStatus status = arena_run(&creation.worker->arena, create_group, &creation);
    if (status != HEDDLE_OK) {
        free_worker(creation.worker);
        return status;
    }
    emu_group_restart(*out = creation.group, id);
    return HEDDLE_OK;
}

void emu_group_destroy(EmuGroup *group) {
    if (group)
        free_worker(group->worker);
}

uint32_t emu_group_waves(const EmuGroup *group) {
    return group->run->waves;
}

const EmuInstruction *emu_peek(const EmuGroup *group, uint32_t wave) {
    return group->waves[wave].state == WAVE_ENDED ? NULL : group->waves[wave].next;
}

static void execute(void *wave) {
    emu_execute(wave);
}

HeddleStatus emu_step(EmuGroup *group, uint32_t wave, EmuStep *out) {
    const EmuInstruction *in = group->waves[wave].next;
    HeddleStatus status = arena_run(&group->worker->arena, execute, &group->waves[wave]);
    *out = (EmuStep){in, in->locate ? &group->access : NULL, group->waves[wave].next != in + 1};
    return status;
}

void emu_jump(EmuGroup *group, uint32_t wave, const EmuInstruction *to) {
    group->waves[wave].next = to;
}

const EmuAccess *emu_locate(EmuGroup *group, uint32_t wave) {
    const EmuInstruction *in = group->waves[wave].next;
    in->locate(&group->waves[wave], in);
    return &group->access;
}
