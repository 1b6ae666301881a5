/* From one CU to the grid. Workgroups run in rounds that fill every CU; each kind of workgroup is
 * timed in a first round, in the rounds after it, and in a last round that is only partly full.
 * Where index arrays steer them, they are dispatched one by one instead. */
#include "emulator/timing/cu.h"
#include "emulator/timing/dispatch.h"
#include "emulator/timing/steering.h"
#include "emulator/timing/survey.h"
#include "emulator/timing/traffic.h"
#include "support/float_environment.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CU_COUNT = 1 << 16 };

typedef struct {
    Model model;
    bool wants_timeline;
    HeddleEstimate *out;
} Job;

/* The rounds after the first, if all the workgroups were of this kind. */
static double later_rounds(Model *model, const Trace *trace, const CuTime *first,
                           uint64_t workgroups) {
    uint64_t slots = (uint64_t)model->cu_count * model->occupancy;
    uint64_t full_rounds = workgroups / slots;
    double cycles = 0;
    if (full_rounds > 1)
        cycles += following_round(model, round_of(model, trace, slots), first) *
                  (double)(full_rounds - 1);
    if (full_rounds && workgroups % slots) {
        CuJob rest = round_of(model, trace, workgroups % slots);
        CuTime last = cu_run(model, &rest);
        cycles += last.cycles + last.cut_cycles;
    }
    return cycles;
}

/* Counts what one workgroup does, by instruction and in the main loop. Returns its MFMA cycles. */
static double count_work(const Model *model, const Trace *trace, HeddleInstructionTime *account,
                         HeddleLoopTime *loop) {
    double matrix_cycles = 0;
    for (const WaveTrace *wave = trace->waves; wave < trace->waves + model->waves; wave++)
        VEC_EACH (step, wave->steps) {
            const EmuInstruction *instruction = &model->code[step->index];
            double conflicts = instruction->unit == EMU_LDS ? step->banks.conflict_cycles : 0;
            account[step->index].executions += step->weight / (double)model->waves;
            account[step->index].lds_conflict_cycles += step->weight * conflicts;
            if (instruction->unit == EMU_MFMA)
                matrix_cycles += step->weight * instruction->mfma.passes * SLOT_CYCLES;
            if (!is_steady(wave, step))
                continue;
            account[step->index].in_main_loop = true;
            loop->iterations += step->index + 1 == step->loop ? step->weight : 0;
            loop->instructions += step->weight;
            loop->mfmas += instruction->unit == EMU_MFMA ? step->weight : 0;
            loop->valus += instruction->unit == EMU_VALU ? step->weight : 0;
            loop->nops += instruction->unit == EMU_NOP ? step->weight : 0;
            loop->lds_conflict_cycles += step->weight * conflicts;
        }
    return matrix_cycles;
}

/* `loop` holds sums over the waves of one workgroup; makes them figures of one iteration. */
static void finish_loop(const Model *model, const CuTime *time, HeddleLoopTime *loop) {
    if (loop->iterations == 0 || time->steady_cycles == 0)
        return;
    double wave_iterations = loop->iterations;
    loop->iterations /= model->waves;
    loop->instructions /= wave_iterations;
    loop->mfmas /= wave_iterations;
    loop->valus /= wave_iterations;
    loop->nops /= wave_iterations;
    loop->lds_conflict_cycles /= loop->iterations;
    loop->cycles = time->steady_cycles / loop->iterations;
    loop->mfma_busy = MIN(1, time->steady_matrix_cycles / SIMDS / time->steady_cycles);
}

static void *keep(Model *model, const void *items, size_t count, size_t size) {
    void *kept = malloc(MAX(count * size, 1));
    if (!kept)
        arena_fail(&model->arena, HEDDLE_NO_MEMORY, "out of memory for an estimate");
    return count ? memcpy(kept, items, count * size) : kept;
}

static void keep_account(Model *model, HeddleInstructionTime *account, uint32_t resident,
                         HeddleEstimate *out) {
    size_t count = 0;
    for (uint32_t index = 0; index < model->code_count; index++) {
        HeddleInstructionTime line = account[index];
        if (line.executions == 0)
            continue;
        line.address = model->code[index].address;
        line.text = model->code[index].text;
        for (int stall = 0; stall < HEDDLE_STALL_COUNT; stall++) {
            line.cycles[stall] /= resident * model->waves;
            out->wave_cycles[stall] += line.cycles[stall];
        }
        line.idle_cycles /= resident * model->waves;
        out->lds_conflict_cycles += line.lds_conflict_cycles;
        account[count++] = line;
    }
    out->instructions = keep(model, account, count, sizeof *account);
    out->instruction_count = count;
}

/* Times the first round of the commonest kind, and reports on it in detail. */
static CuTime explain_round(Job *job, CuJob round, uint64_t working) {
    Model *model = &job->model;
    HeddleEstimate *out = job->out;
    round.account = arena_new(&model->arena, HeddleInstructionTime, model->code_count);
    round.record_events = job->wants_timeline;
    CuTime time = cu_run(model, &round);

    double matrix_cycles = count_work(model, round.trace, round.account, &out->loop);
    out->matrix_cycles = matrix_cycles / SIMDS * (double)working / model->cu_count;
    out->loop.mfma_busy = matrix_cycles * round.resident / SIMDS / (time.cycles + time.cut_cycles);
    finish_loop(model, &time, &out->loop);
    keep_account(model, round.account, round.resident, out);
    out->lds_conflict_cycles *= (double)ceil_div(working, model->cu_count);
    out->events = keep(model, time.events.at, time.events.count, sizeof *time.events.at);
    out->event_count = time.events.count;
    return time;
}

static void report_launch(Job *job, uint64_t working, double cycles, const Traffic *traffic) {
    const Model *model = &job->model;
    HeddleEstimate *out = job->out;
    double least_for_traffic =
        MAX(traffic->fabric / FABRIC_BYTES * XCDS / model->xcds, traffic->hbm / HBM_BYTES);
    out->cycles = LAUNCH_CYCLES + MAX(cycles, least_for_traffic);
    out->microseconds = out->cycles / (1e3 * CLOCK_GHZ);
    out->follows_null = model->follows_null;
    out->workgroups = working;
    out->occupancy = model->occupancy;
    out->rounds = (double)working / ((double)model->cu_count * model->occupancy);
    out->l2_bytes = traffic->l2;
    out->fabric_bytes = traffic->fabric;
    out->hbm_bytes = traffic->hbm;
    out->load_latency_cycles = traffic->load_latency_cycles;
}

static void estimate_by_survey(Job *job) {
    Model *model = &job->model;
    Survey survey = survey_grid(model);
    const Trace *traces[MAX_KINDS] = {0};
    for (uint32_t kind = 0; kind < survey.kind_count; kind++)
        traces[kind] = trace_workgroup(model, survey.kinds[kind].workgroup);
    Traffic traffic = measure_traffic(model, traces[0], survey.working);

    uint64_t slots = (uint64_t)model->cu_count * model->occupancy;
    double longest_round = 0;
    double later = 0;
    for (uint32_t kind = 0; kind < survey.kind_count; kind++) {
        CuJob round = round_of(model, traces[kind], MIN(survey.working, slots));
        CuTime first = kind ? cu_run(model, &round) : explain_round(job, round, survey.working);
        /* Workgroups that end early make room for others, but the longest must run its course. */
        longest_round = MAX(longest_round, first.cycles + first.cut_cycles);
        later +=
            survey.kinds[kind].share * later_rounds(model, traces[kind], &first, survey.working);
    }
    report_launch(job, survey.working, longest_round + later, &traffic);
}

static void estimate_by_census(Job *job, const Census *census) {
    Model *model = &job->model;
    const Trace *traces[MAX_CENSUS_KINDS] = {0};
    double matrix_cycles = 0;
    HeddleInstructionTime *unused =
        arena_new(&model->arena, HeddleInstructionTime, model->code_count);
    for (uint32_t kind = 0; kind < census->kind_count; kind++) {
        traces[kind] = trace_workgroup(model, census->kinds[kind].workgroup);
        matrix_cycles += census->kinds[kind].weight *
                         count_work(model, traces[kind], unused, &(HeddleLoopTime){0});
    }
    Traffic traffic = measure_census_traffic(model, census);
    uint64_t working = MAX(census->working, 1);
    uint64_t slots = (uint64_t)model->cu_count * model->occupancy;
    explain_round(job, round_of(model, traces[0], MIN(working, slots)), working);
    job->out->matrix_cycles = matrix_cycles / SIMDS / model->cu_count;
    report_launch(job, census->working, time_dispatch(model, census, traces), &traffic);
}

static void estimate_grid(void *context) {
    Job *job = context;
    job->model.steers = find_steering(&job->model);
    const Census *census = take_census(&job->model);
    if (census)
        estimate_by_census(job, census);
    else
        estimate_by_survey(job);
}

static HeddleStatus open_model(const HeddleEmuLaunch *launch, uint32_t cu_count, Model *model) {
    if (cu_count > MAX_CU_COUNT)
        return fail(HEDDLE_INVALID, "%" PRIu32 " CUs are more than the limit of %d", cu_count,
                    MAX_CU_COUNT);
    TRY(emu_stepper_create(launch, true, &model->stepper));
    const HeddleEmuKernel *kernel = launch->kernel;
    model->launch = launch;
    model->code = kernel->code;
    model->code_count = kernel->code_count;
    model->workgroups = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    model->waves = ceil_div(launch->block[0] * launch->block[1] * launch->block[2], LANES);
    model->cu_count = cu_count ?: DEFAULT_CU_COUNT;
    /* A partition of the chip has whole XCDs. */
    model->xcds = MIN(ceil_div(model->cu_count, DEFAULT_CU_COUNT / XCDS), XCDS);
    model->occupancy =
        emu_occupancy(kernel, model->waves, kernel->info.lds_bytes + launch->lds_bytes);
    model->region_count = 1;
    if (!model->occupancy)
        return fail(HEDDLE_INVALID, "a workgroup of %" PRIu32 " waves of %s does not fit on a CU",
                    model->waves, kernel->info.name);
    return emu_workgroup_create(model->stepper, 0, &model->workgroup);
}

HeddleStatus heddle_estimate(const HeddleEmuLaunch *launch, const HeddleEstimateOptions *options,
                             HeddleEstimate *out) {
    if (!out || !launch)
        return fail(HEDDLE_INVALID, "an estimate needs a launch, and a place for its result");
    *out = (HeddleEstimate){0};
    Job job = {.wants_timeline = options && options->timeline, .out = out};
    fenv_t callers = float_environment_enter();
    HeddleStatus status = open_model(launch, options ? options->cu_count : 0, &job.model);
    if (status == HEDDLE_OK)
        status = arena_run(&job.model.arena, estimate_grid, &job);
    float_environment_leave(&callers);
    emu_workgroup_destroy(job.model.workgroup);
    emu_stepper_destroy(job.model.stepper);
    arena_free(&job.model.arena);
    if (status != HEDDLE_OK)
        heddle_estimate_free(out);
    return status;
}

void heddle_estimate_free(HeddleEstimate *estimate) {
    if (!estimate)
        return;
    free(estimate->instructions);
    free(estimate->events);
    *estimate = (HeddleEstimate){0};
}

const HeddleModelledChip *heddle_modelled_chip(void) {
    static const HeddleModelledChip chip = {.clock_ghz = CLOCK_GHZ,
                                            .launch_cycles = LAUNCH_CYCLES,
                                            .fabric_bytes_per_cycle = FABRIC_BYTES,
                                            .hbm_bytes_per_cycle = HBM_BYTES};
    return &chip;
}

const char *heddle_stall_name(HeddleStall stall) {
    static const char *const names[HEDDLE_STALL_COUNT] = {
        [HEDDLE_STALL_NONE] = "issuing",
        [HEDDLE_STALL_ISSUE] = "co-issue",
        [HEDDLE_STALL_MATRIX] = "matrix core",
        [HEDDLE_STALL_LDS_QUEUE] = "LDS queue",
        [HEDDLE_STALL_LDS_WAIT] = "LDS wait",
        [HEDDLE_STALL_MEMORY_QUEUE] = "memory queue",
        [HEDDLE_STALL_MEMORY_WAIT] = "memory wait",
        [HEDDLE_STALL_SCALAR_WAIT] = "scalar wait",
        [HEDDLE_STALL_BARRIER] = "barrier",
        [HEDDLE_STALL_BRANCH] = "branch",
        [HEDDLE_STALL_NOP] = "s_nop",
    };
    return (unsigned)stall < HEDDLE_STALL_COUNT ? names[stall] : "unknown";
}
