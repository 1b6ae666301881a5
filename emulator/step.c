#include "emulator/machine.h"

#include <stdlib.h>

struct EmuStepper {
    EmuRun run;
};

/* Each workgroup has a worker of its own, so that it can be freed alone. */
typedef struct {
    EmuWorker *worker;
    EmuWorkgroup *workgroup;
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

static void create_workgroup(void *context) {
    Creation *creation = context;
    creation->workgroup = emu_workgroup_new(creation->worker);
}

HeddleStatus emu_workgroup_create(EmuStepper *stepper, uint64_t id, EmuWorkgroup **out) {
    Creation creation = {calloc(1, sizeof(EmuWorker)), NULL};
    *out = NULL;
    if (!creation.worker)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    creation.worker->run = &stepper->run;
    HeddleStatus status = arena_run(&creation.worker->arena, create_workgroup, &creation);
    if (status != HEDDLE_OK) {
        free_worker(creation.worker);
        return status;
    }
    emu_workgroup_restart(*out = creation.workgroup, id);
    return HEDDLE_OK;
}

void emu_workgroup_destroy(EmuWorkgroup *workgroup) {
    if (workgroup)
        free_worker(workgroup->worker);
}

uint32_t emu_workgroup_waves(const EmuWorkgroup *workgroup) {
    return workgroup->run->waves;
}

const EmuInstruction *emu_peek(const EmuWorkgroup *workgroup, uint32_t wave) {
    return workgroup->waves[wave].state == WAVE_ENDED ? NULL : workgroup->waves[wave].next;
}

static void execute(void *wave) {
    emu_execute(wave);
}

HeddleStatus emu_step(EmuWorkgroup *workgroup, uint32_t wave, EmuStep *out) {
    const EmuInstruction *in = workgroup->waves[wave].next;
    HeddleStatus status = arena_run(&workgroup->worker->arena, execute, &workgroup->waves[wave]);
    *out = (EmuStep){in, in->locate ? &workgroup->access : NULL,
                     workgroup->waves[wave].next != in + 1};
    return status;
}

void emu_jump(EmuWorkgroup *workgroup, uint32_t wave, const EmuInstruction *to) {
    workgroup->waves[wave].next = to;
    pass_skipped(&workgroup->waves[wave]);
}

const EmuAccess *emu_locate(EmuWorkgroup *workgroup, uint32_t wave) {
    const EmuInstruction *in = workgroup->waves[wave].next;
    in->locate(&workgroup->waves[wave], in);
    return &workgroup->access;
}
