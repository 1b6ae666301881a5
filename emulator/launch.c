/* Runs a grid. Workgroups that cannot wait for each other go to all the host's cores. Others take
 * turns on one, as many at a time as the chip holds, which also makes their atomics repeatable. */
#include "emulator/launch.h"

#include "emulator/checks.h"
#include "support/float_environment.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    DEFAULT_INSTRUCTION_LIMIT = 1 << 26,
    TURN_LOOPS = 64, /* backward branches after which a wave lets the others run */
    INSTRUCTIONS_BETWEEN_NEWS = 1 << 20,
    MAX_THREADS = 256
};

typedef struct {
    EmuRun run;
    const EmuWatcher *watcher;
    atomic_uint_fast64_t next_turn; /* workgroups start in order of their turn */
    atomic_uint_fast64_t last_turn; /* lowered by one that ends the launch */
} Grid;

typedef struct {
    EmuWorker worker;
    Grid *grid;
    uint64_t deadline, next_news; /* in instructions */
    Vec(EmuWorkgroup *) waiting, spare;
    pthread_t thread;
    uint64_t turn;
    HeddleStatus status;
    char message[1024];
} Runner;

typedef enum { WORKGROUP_ENDED, WORKGROUP_WAITING, WORKGROUP_STUCK, WORKGROUP_RAN_AWAY } Outcome;

/* A wave that comes round to the same registers, with memory unchanged, will do so for ever. */
static void note_progress(EmuWave *wave) {
    const HeddleEmuKernel *kernel = wave->kernel;
    size_t row = LANES * sizeof(uint32_t), vgprs = kernel->accum_offset;
    size_t agprs = MIN(MAX(kernel->vector_registers, vgprs) - vgprs, 256);
    uint64_t hash = XXH3_64bits_withSeed(wave->value, VECTOR_SLOT * sizeof(uint32_t) + vgprs * row,
                                         wave->next->index);
    hash = XXH3_64bits_withSeed(lanes_of(wave, REG_A0), agprs * row, hash);
    uint64_t changes = wave->workgroup->worker->changes;
    wave->loops.stuck = hash == wave->loops.state_hash && changes == wave->loops.changes;
    wave->loops.alone = wave->loops.barriers == wave->workgroup->barriers;
    wave->loops.state_hash = hash;
    wave->loops.changes = changes;
    wave->loops.barriers = wave->workgroup->barriers;
}

/* Until it ends, reaches a barrier or has had its turn; returns whether it spent that polling. */
static bool run_wave(const Runner *runner, EmuWave *wave) {
    EmuWorker *worker = wave->workgroup->worker;
    while (wave->state == WAVE_RUNNING) {
        const EmuInstruction *in = wave->next;
        emu_execute(wave);
        worker->instructions++;
        if (wave->next > in ||
            (++wave->loops.count % TURN_LOOPS && worker->instructions < runner->deadline))
            continue;
        note_progress(wave);
        bool polled = wave->loops.polled;
        wave->loops.polled = false;
        return polled;
    }
    return false;
}

static bool is_spinning(const EmuWave *wave) {
    return wave->state != WAVE_ENDED && wave->loops.stuck &&
           wave->loops.changes == wave->workgroup->worker->changes;
}

/* Every live wave spins, or waits at a barrier for one that spins without ever reaching it. */
static bool is_stuck(const EmuWorkgroup *workgroup) {
    bool blocks_barrier = false, waits = false;
    for (const EmuWave *wave = workgroup->waves; wave < workgroup->waves + workgroup->run->waves;
         wave++) {
        if (is_spinning(wave))
            blocks_barrier |= wave->loops.alone;
        else if (wave->state == WAVE_RUNNING)
            return false;
        else
            waits |= wave->state == WAVE_AT_BARRIER;
    }
    return blocks_barrier || !waits;
}

static void extend_deadline(Runner *runner, uint64_t from) {
    uint64_t limit = runner->grid->run.launch.instruction_limit ?: DEFAULT_INSTRUCTION_LIMIT;
    runner->deadline = MAX(runner->deadline, from + MIN(limit, UINT64_MAX / 2));
}

/* Memory is finite, so a kernel that keeps reaching further into it will end. */
static bool has_run_away(Runner *runner) {
    if (!runner->grid->run.launch.instruction_limit)
        extend_deadline(runner, runner->worker.reached_further_at);
    return runner->worker.instructions >= runner->deadline;
}

static void tell_watcher(Runner *runner, uint64_t ended_workgroups) {
    const EmuWatcher *watcher = runner->grid->watcher;
    if (!watcher || (!ended_workgroups && runner->worker.instructions < runner->next_news))
        return;
    runner->next_news = runner->worker.instructions + INSTRUCTIONS_BETWEEN_NEWS;
    watcher->advance(watcher->context, ended_workgroups);
}

static Outcome run_workgroup(Runner *runner, EmuWorkgroup *workgroup) {
    uint32_t waves = workgroup->run->waves;
    for (;;) {
        bool polled = false;
        uint32_t counts[WAVE_ENDED + 1] = {0};
        for (uint32_t i = 0; i < waves; i++) {
            EmuWave *wave =
                &workgroup->waves[workgroup->run->launch.reverse_order ? waves - 1 - i : i];
            polled |= run_wave(runner, wave);
            counts[wave->state]++;
        }
        tell_watcher(runner, counts[WAVE_ENDED] == waves);
        if (counts[WAVE_ENDED] == waves)
            return WORKGROUP_ENDED;
        if (!counts[WAVE_RUNNING])
            emu_pass_barrier(workgroup);
        else if (is_stuck(workgroup))
            return WORKGROUP_STUCK;
        else if (has_run_away(runner))
            return WORKGROUP_RAN_AWAY;
        else if (polled && workgroup->run->kernel->communicates)
            return WORKGROUP_WAITING;
    }
}

static void end_launch(Runner *runner) {
    uint_fast64_t last = runner->grid->last_turn;
    while (runner->turn < last &&
           !atomic_compare_exchange_weak(&runner->grid->last_turn, &last, runner->turn))
        continue;
}

static void report_endless(Runner *runner, const EmuWorkgroup *workgroup, Outcome outcome) {
    uint64_t limit = workgroup->run->launch.instruction_limit;
    const EmuWave *wave = workgroup->waves;
    while (wave->state != WAVE_RUNNING)
        wave++;
    if (outcome == WORKGROUP_STUCK)
        emu_finding(
            wave, FINDING_DEADLOCK, wave->next, NULL,
            "the loop that starts here changes nothing, and no wave that can run will end it");
    else
        emu_finding(wave, FINDING_RUNAWAY, wave->next, NULL,
                    "the loop that starts here has not ended after %lu instructions%s",
                    limit ?: DEFAULT_INSTRUCTION_LIMIT, limit ? "" : " that reach no new memory");
    end_launch(runner);
}

/* NULL if none is left. */
static EmuWorkgroup *start_workgroup(Runner *runner) {
    const EmuRun *run = &runner->grid->run;
    uint64_t turn = atomic_fetch_add(&runner->grid->next_turn, 1);
    if (turn > runner->grid->last_turn)
        return NULL;
    runner->turn = turn;
    EmuWorkgroup *workgroup = runner->spare.count ? runner->spare.at[--runner->spare.count]
                                                  : emu_workgroup_new(&runner->worker);
    emu_workgroup_restart(workgroup, turn_of(run, turn));
    extend_deadline(runner, runner->worker.instructions);
    return workgroup;
}

/* Gives each waiting workgroup from `first` on a turn; false if the launch cannot go on. */
static bool resume_waiting(Runner *runner, uint32_t first, bool *any_moves) {
    uint32_t kept = first;
    for (uint32_t i = first; i < runner->waiting.count; i++) {
        EmuWorkgroup *workgroup = runner->waiting.at[i];
        bool idle = is_stuck(workgroup);
        Outcome outcome = idle ? WORKGROUP_STUCK : run_workgroup(runner, workgroup);
        *any_moves |= !idle;
        if (outcome == WORKGROUP_RAN_AWAY) {
            report_endless(runner, workgroup, outcome);
            return false;
        }
        if (outcome == WORKGROUP_ENDED) {
            vec_push(&runner->worker.arena, runner->spare, workgroup);
            extend_deadline(runner, runner->worker.instructions);
        } else {
            runner->waiting.at[kept++] = workgroup;
        }
    }
    runner->waiting.count = kept;
    return true;
}

static void run_workgroups(void *context) {
    Runner *runner = context;
    const EmuRun *run = runner->worker.run;
    uint64_t capacity = run->kernel->communicates ? run->resident_workgroups : 1;
    runner->worker.findings = arena_new(&runner->worker.arena, Finding *, run->kernel->code_count);
    for (;;) {
        EmuWorkgroup *started = runner->waiting.count < capacity ? start_workgroup(runner) : NULL;
        if (started)
            vec_push(&runner->worker.arena, runner->waiting, started);
        uint32_t before = runner->waiting.count;
        bool any_moves = false;
        if (!before || !resume_waiting(runner, started ? before - 1 : 0, &any_moves))
            return;
        /* One that ended may have raised the flag that others wait for. */
        if (started && runner->waiting.count < before && !resume_waiting(runner, 0, &any_moves))
            return;
        if (!any_moves) {
            report_endless(runner, runner->waiting.at[0], WORKGROUP_STUCK);
            return;
        }
    }
}

static void *work(void *context) {
    Runner *runner = context;
    runner->status = arena_run(&runner->worker.arena, run_workgroups, runner);
    end_global_accesses(&runner->worker);
    if (runner->status != HEDDLE_OK) {
        (void)snprintf(runner->message, sizeof runner->message, "%s", heddle_error_message());
        end_launch(runner);
    }
    return NULL;
}

static size_t count_threads(const EmuRun *run) {
    cpu_set_t cores;
    uint64_t wanted = run->launch.threads;
    if (!wanted)
        wanted = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (uint64_t)CPU_COUNT(&cores);
    return run->kernel->communicates ? 1 : MIN(MIN(wanted, run->workgroup_count), MAX_THREADS);
}

/* Threads that cannot start leave their share to the others. */
static void run_threads(Runner *runners, size_t count) {
    size_t started = 1;
    while (started < count &&
           !pthread_create(&runners[started].thread, NULL, work, &runners[started]))
        started++;
    work(&runners[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(runners[i].thread, NULL);
}

static HeddleStatus run_grid(Grid *grid, HeddleEmuReport *report) {
    const EmuRun *run = &grid->run;
    size_t count = count_threads(run);
    Runner *runners = calloc(count, sizeof *runners);
    if (!runners)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    const EmuWorker *workers[MAX_THREADS];
    for (size_t i = 0; i < count; i++) {
        runners[i].grid = grid;
        runners[i].worker.run = run;
        workers[i] = &runners[i].worker;
    }
    grid->last_turn = run->workgroup_count - 1;
    const EmuWatcher *watcher = grid->watcher;
    if (watcher)
        watcher->start(watcher->context, run->workgroup_count);
    run_threads(runners, count);
    if (watcher)
        watcher->finish(watcher->context);
    HeddleStatus status = emu_report(workers, count, grid->last_turn, report);
    for (size_t i = 0; i < count; i++) {
        if (runners[i].status != HEDDLE_OK && runners[i].turn == grid->last_turn)
            status = fail(runners[i].status, "%s", runners[i].message);
        arena_free(&runners[i].worker.arena);
    }
    free(runners);
    return status;
}

HeddleStatus emu_launch_watched(const HeddleEmuLaunch *launch, const EmuWatcher *watcher,
                                HeddleEmuReport *report) {
    *report = (HeddleEmuReport){0};
    Grid grid = {.watcher = watcher};
    fenv_t callers = float_environment_enter();
    HeddleStatus status = emu_run_start(launch, true, &grid.run);
    if (status == HEDDLE_OK)
        status = run_grid(&grid, report);
    emu_run_free(&grid.run);
    float_environment_leave(&callers);
    return status;
}

HeddleStatus heddle_emu_launch(const HeddleEmuLaunch *launch, HeddleEmuReport *report) {
    return emu_launch_watched(launch, NULL, report);
}
