#include "emulator/timing/cu.h"

#include "emulator/timing/pipes.h"

#define NEVER INT64_MAX

enum { SIMD_WAVES = 8, COUNTER_DEPTH = 64, NO_LDS_WAIT = 15 };

/* In one slot a SIMD issues at most one instruction of each of these kinds. */
enum { PORT_VECTOR = 1, PORT_SCALAR = 2, PORT_BRANCH = 4, PORT_LDS = 8, PORT_MEMORY = 16 };

static const uint8_t port_of[EMU_END + 1] = {
    [EMU_VALU] = PORT_VECTOR,   [EMU_MFMA] = PORT_VECTOR, [EMU_SALU] = PORT_SCALAR,
    [EMU_SMEM] = PORT_SCALAR,   [EMU_LDS] = PORT_LDS,     [EMU_VMEM] = PORT_MEMORY,
    [EMU_BRANCH] = PORT_BRANCH,
};

/* When each of a wave's latest requests completes. */
typedef struct {
    int64_t done[COUNTER_DEPTH];
    uint32_t requests;
} Counter;

typedef struct Workgroup Workgroup;
typedef struct Wave Wave;

struct Wave {
    const WaveTrace *trace;
    const Step *next; /* NULL once it has ended */
    Workgroup *workgroup;
    int64_t ready;        /* it is not looked at before this cycle */
    int64_t accounted_to; /* its time from here on has yet to be charged */
    int64_t matrix_busy;  /* its SIMD's, at that cycle */
    HeddleStall stall;    /* why it is not issuing */
    uint32_t number, priority;
    uint64_t age; /* lower is older */
    bool at_barrier, in_matrix_loop, has_loaded, awaits_scalar;
    Counter memory, lds;
    bool in_line;
    Wave *behind;
};

/* The waves that wait for room in a queue, in the order in which they came. */
typedef struct {
    Wave *first, *last;
} Line;

struct Workgroup {
    Wave *waves;
    uint32_t running, arrived;
};

typedef struct {
    Wave *waves[SIMD_WAVES]; /* in the order in which they are offered a slot */
    uint32_t wave_count;
    bool is_sorted;
    int64_t ready;
    /* The cycles from which it can issue each of these again. */
    int64_t matrix_free, vector_free, plain_free, packed_free, transfer_free;
    int64_t matrix_cycles; /* of all MFMAs issued so far */
} Simd;

typedef struct {
    Model *model;
    const CuJob *job;
    CuTime time;
    int64_t now;
    Simd simds[SIMDS];
    LdsPipe lds;
    MemoryPipe memory;
    ScalarPipe scalar;
    Line lds_lines[SIMDS / 2], memory_line;
    uint32_t started, running; /* workgroups */
    uint32_t waves_in_matrix_loops;
    int64_t last_pace;
} Cu;

/* When at most `allowed` requests are outstanding. */
static int64_t counter_reaches(const Counter *counter, uint32_t allowed) {
    if (allowed >= MIN(counter->requests, COUNTER_DEPTH))
        return 0;
    return counter->done[(counter->requests - 1 - allowed) % COUNTER_DEPTH];
}

static void counter_add(Counter *counter, int64_t done) {
    int64_t previous = counter_reaches(counter, 0);
    counter->done[counter->requests++ % COUNTER_DEPTH] = MAX(done, previous);
}

static uint32_t pair_of_simds(const Wave *wave) {
    return wave->number % SIMDS / 2;
}

static void wake(Cu *cu, Wave *wave, int64_t cycle) {
    Simd *simd = &cu->simds[wave->number % SIMDS];
    wave->ready = cycle;
    simd->ready = MIN(simd->ready, cycle);
}

/* For how long the core has worked by this cycle, which is not before its latest MFMA. */
static int64_t matrix_busy(const Simd *simd, int64_t cycle) {
    return simd->matrix_cycles - MAX(simd->matrix_free - cycle, 0);
}

static void start_workgroup(Cu *cu, Workgroup *workgroup, int64_t cycle) {
    workgroup->running = cu->model->waves;
    for (uint32_t i = 0; i < cu->model->waves; i++) {
        Wave *wave = &workgroup->waves[i];
        const WaveTrace *trace = &cu->job->trace->waves[i];
        *wave = (Wave){.trace = trace,
                       .next = trace->steps.at,
                       .workgroup = workgroup,
                       .accounted_to = cycle + (SLOT_CYCLES + wave->number - cycle % SIMDS) % SIMDS,
                       .number = wave->number,
                       .age = (uint64_t)cu->started * MAX_WAVES + i};
        wave->matrix_busy = matrix_busy(&cu->simds[wave->number % SIMDS], cycle);
        cu->simds[wave->number % SIMDS].is_sorted = false;
        wake(cu, wave, cycle);
    }
    cu->started++;
    cu->running++;
}

static void open_barrier_if_complete(Cu *cu, Workgroup *workgroup) {
    if (workgroup->arrived < workgroup->running)
        return;
    workgroup->arrived = 0;
    for (Wave *wave = workgroup->waves; wave < workgroup->waves + cu->model->waves; wave++)
        if (wave->at_barrier) {
            wave->at_barrier = false;
            wake(cu, wave, cu->now + BARRIER_CYCLES - (SLOT_CYCLES - 1));
        }
}

static void end_wave(Cu *cu, Wave *wave) {
    Workgroup *workgroup = wave->workgroup;
    wave->next = NULL;
    wave->ready = NEVER;
    workgroup->running--;
    open_barrier_if_complete(cu, workgroup);
    if (workgroup->running)
        return;
    cu->running--;
    if (cu->started < cu->job->workgroups)
        start_workgroup(cu, workgroup, cu->now + DISPATCH_CYCLES);
}

typedef struct {
    int64_t until;
    HeddleStall cause;
} Hold;

static Hold later(Hold a, Hold b) {
    return b.until > a.until ? b : a;
}

static Hold counters_hold(const Wave *wave, int32_t vmcnt, int32_t lgkmcnt) {
    return later((Hold){lgkmcnt == NO_LDS_WAIT ? 0 : counter_reaches(&wave->lds, lgkmcnt),
                        wave->awaits_scalar ? HEDDLE_STALL_SCALAR_WAIT : HEDDLE_STALL_LDS_WAIT},
                 (Hold){counter_reaches(&wave->memory, vmcnt), HEDDLE_STALL_MEMORY_WAIT});
}

/* Joins the line unless there is room at once. Returns when it is the wave's turn. */
static int64_t stand_in_line(const Cu *cu, Line *line, Wave *wave, int64_t room) {
    if (!wave->in_line && (line->first || room > cu->now)) {
        *(line->first ? &line->last->behind : &line->first) = wave;
        line->last = wave;
        wave->behind = NULL;
        wave->in_line = true;
    }
    return wave->in_line && line->first != wave ? NEVER : room;
}

static void leave_line(Cu *cu, Line *line, Wave *wave) {
    if (!wave->in_line)
        return;
    wave->in_line = false;
    line->first = wave->behind;
    if (line->first)
        wake(cu, line->first, cu->now + 1);
}

/* What keeps the instruction from issuing, and until when. */
static Hold hold_on(Cu *cu, const Simd *simd, Wave *wave, const EmuInstruction *instruction) {
    uint32_t pair = pair_of_simds(wave);
    Hold transfer = {simd->transfer_free, HEDDLE_STALL_ISSUE};
    Hold vector = {simd->vector_free, HEDDLE_STALL_ISSUE};
    switch (instruction->unit) {
    case EMU_MFMA: return later((Hold){simd->matrix_free, HEDDLE_STALL_MATRIX}, vector);
    case EMU_VALU:
        if (instruction->traits & (IS_PACKED_32 | IS_DOT))
            vector.until = MAX(vector.until, simd->packed_free);
        vector.until = MAX(vector.until, simd->plain_free);
        return vector;
    case EMU_LDS:
        return later(transfer,
                     (Hold){stand_in_line(cu, &cu->lds_lines[pair], wave, lds_room(&cu->lds, pair)),
                            HEDDLE_STALL_LDS_QUEUE});
    case EMU_VMEM:
        return later(transfer,
                     (Hold){stand_in_line(cu, &cu->memory_line, wave, memory_room(&cu->memory)),
                            HEDDLE_STALL_MEMORY_QUEUE});
    case EMU_WAITCNT:
        return counters_hold(wave, instruction->modifiers.vmcnt, instruction->modifiers.lgkmcnt);
    case EMU_END: return counters_hold(wave, 0, 0);
    default: return (Hold){0};
    }
}

static void add_event(Cu *cu, const Wave *wave, const Step *step, int64_t start, int64_t end,
                      HeddleStall stall) {
    const EmuInstruction *instruction = &cu->model->code[step->index];
    vec_push(&cu->model->arena, cu->time.events,
             (HeddleTimelineEvent){.start_cycle = start,
                                   .cycles = end - start,
                                   .wave = wave->number,
                                   .simd = wave->number % SIMDS,
                                   .stall = stall,
                                   .matrix_cycles =
                                       stall == HEDDLE_STALL_NONE && instruction->unit == EMU_MFMA
                                           ? instruction->mfma.passes * SLOT_CYCLES
                                           : 0,
                                   .address = instruction->address,
                                   .text = instruction->text});
}

/* Charges the wave's time up to `cycle`. The wait that follows a barrier, a branch or an s_nop
 * belongs to that instruction, and any other to the one that is kept waiting. */
static void charge(Cu *cu, Wave *wave, int64_t cycle, HeddleStall stall) {
    if (cycle <= wave->accounted_to)
        return;
    bool follows =
        stall == HEDDLE_STALL_BARRIER || stall == HEDDLE_STALL_BRANCH || stall == HEDDLE_STALL_NOP;
    const Step *step = wave->next - follows;
    if (cu->job->account) {
        HeddleInstructionTime *line = &cu->job->account[step->index];
        int64_t cycles = cycle - wave->accounted_to;
        int64_t busy = matrix_busy(&cu->simds[wave->number % SIMDS], cycle);
        line->cycles[stall] += step->weight * (double)cycles;
        line->idle_cycles += step->weight * (double)MAX(cycles - (busy - wave->matrix_busy), 0);
        wave->matrix_busy = busy;
    }
    if (cu->job->record_events)
        add_event(cu, wave, step, wave->accounted_to, cycle, stall);
    wave->accounted_to = cycle;
}

/* The CU's time is shared out among the instructions that set its pace, each taking the time since
 * the one before, and so is scaled by their weights. While any wave is in a matrix loop those are
 * the MFMAs, which keeps the sum right when workgroups are out of step. */
static void keep_pace(Cu *cu, Wave *wave, const EmuInstruction *instruction) {
    const Step *step = wave->next;
    cu->waves_in_matrix_loops += step->in_matrix_loop - wave->in_matrix_loop;
    wave->in_matrix_loop = step->in_matrix_loop;
    if (cu->waves_in_matrix_loops && instruction->unit != EMU_MFMA)
        return;
    double cycles = (double)(cu->now - cu->last_pace);
    cu->last_pace = cu->now;
    cu->time.cut_cycles += cycles * (step->weight - 1);
    if (is_steady(wave->trace, step)) {
        cu->time.steady_cycles += cycles * step->weight;
        if (instruction->unit == EMU_MFMA)
            cu->time.steady_matrix_cycles += step->weight * instruction->mfma.passes * SLOT_CYCLES;
    }
}

/* An MFMA keeps the rest of its SIMD from the registers while it reads its operands. Returns the
 * cycle at which it starts. */
static int64_t start_mfma(Simd *simd, int64_t now, const EmuInstruction *instruction) {
    const EmuMfma *mfma = &instruction->mfma;
    uint32_t a_registers = instruction->operands[1].count;
    uint32_t widest = MAX(a_registers, instruction->operands[2].count);
    bool is_xdl = mfma->mfma_class == MFMA_XDL;
    int64_t start = now + (mfma->scaled && now > simd->matrix_free ? SLOT_CYCLES : 0);
    simd->matrix_free = start + SLOT_CYCLES * mfma->passes;
    simd->matrix_cycles += SLOT_CYCLES * mfma->passes;
    simd->transfer_free = start + SLOT_CYCLES * (is_xdl && mfma->gfx950_only ? 2 : 1);
    simd->plain_free = start + SLOT_CYCLES * (is_xdl ? 1 + widest / 4 : mfma->passes + 2U);
    simd->packed_free = start + SLOT_CYCLES * (mfma->passes + 2 + (is_xdl && a_registers >= 4));
    return start;
}

static void request_memory(Cu *cu, Wave *wave, const EmuInstruction *instruction,
                           const MemoryCost *cost) {
    counter_add(&wave->memory,
                memory_request(&cu->memory, cu->now, instruction, cost, !wave->has_loaded));
    leave_line(cu, &cu->memory_line, wave);
    wave->has_loaded |= (instruction->traits & IS_LOAD) && cost->lines;
    if (instruction->traits & IS_TO_LDS)
        lds_fill(&cu->lds, cu->now, LANES * MAX(instruction->access_bytes, 4));
}

static void issue(Cu *cu, Simd *simd, Wave *wave, const EmuInstruction *instruction) {
    keep_pace(cu, wave, instruction);
    int64_t start =
        instruction->unit == EMU_MFMA ? start_mfma(simd, cu->now, instruction) : cu->now;
    charge(cu, wave, cu->now + SLOT_CYCLES, HEDDLE_STALL_NONE);
    const Step *step = wave->next++;
    wave->ready = start + SLOT_CYCLES;
    wave->stall = HEDDLE_STALL_ISSUE;
    switch (instruction->unit) {
    case EMU_VALU:
        if (instruction->traits & IS_TRANSCENDENTAL)
            simd->vector_free = cu->now + SLOT_CYCLES * TRANSCENDENTAL_SLOTS;
        break;
    case EMU_LDS:
        counter_add(&wave->lds,
                    lds_request(&cu->lds, cu->now, pair_of_simds(wave), instruction, step->banks));
        leave_line(cu, &cu->lds_lines[pair_of_simds(wave)], wave);
        wave->awaits_scalar = false;
        break;
    case EMU_SMEM:
        counter_add(&wave->lds, scalar_request(&cu->scalar, cu->now, step->scalar_line));
        wave->awaits_scalar = true;
        break;
    case EMU_VMEM: request_memory(cu, wave, instruction, &step->memory); break;
    case EMU_NOP:
        wave->ready += SLOT_CYCLES * (instruction->immediate & 15);
        wave->stall = HEDDLE_STALL_NOP;
        break;
    case EMU_BRANCH:
        if (wave->next->index != step->index + 1) {
            wave->ready = cu->now + TAKEN_BRANCH_CYCLES;
            wave->stall = HEDDLE_STALL_BRANCH;
        }
        break;
    case EMU_SETPRIO:
        wave->priority = instruction->immediate & 3;
        simd->is_sorted = false;
        break;
    case EMU_BARRIER:
        wave->ready = NEVER;
        wave->stall = HEDDLE_STALL_BARRIER;
        wave->at_barrier = true;
        wave->workgroup->arrived++;
        open_barrier_if_complete(cu, wave->workgroup);
        break;
    case EMU_END: end_wave(cu, wave); break;
    default: break;
    }
}

static bool goes_before(const Wave *a, const Wave *b) {
    return a->priority != b->priority ? a->priority > b->priority : a->age < b->age;
}

static void sort_waves(Simd *simd) {
    for (uint32_t i = 1; i < simd->wave_count; i++)
        for (uint32_t j = i; j && goes_before(simd->waves[j], simd->waves[j - 1]); j--) {
            Wave *moved = simd->waves[j];
            simd->waves[j] = simd->waves[j - 1];
            simd->waves[j - 1] = moved;
        }
    simd->is_sorted = true;
}

static void offer_slot(Cu *cu, Simd *simd) {
    if (!simd->is_sorted)
        sort_waves(simd);
    simd->ready = NEVER;
    uint32_t ports_taken = 0;
    for (uint32_t i = 0; i < simd->wave_count; i++) {
        Wave *wave = simd->waves[i];
        if (wave->ready <= cu->now) {
            charge(cu, wave, cu->now, wave->stall);
            const EmuInstruction *instruction = &cu->model->code[wave->next->index];
            Hold hold = hold_on(cu, simd, wave, instruction);
            if (ports_taken & port_of[instruction->unit])
                hold = later(hold, (Hold){cu->now + SLOT_CYCLES, HEDDLE_STALL_ISSUE});
            if (hold.until > cu->now) {
                wave->ready = hold.until;
                wave->stall = hold.cause;
            } else {
                ports_taken |= port_of[instruction->unit];
                issue(cu, simd, wave, instruction);
            }
        }
        simd->ready = MIN(simd->ready, wave->ready);
    }
}

CuTime cu_run(Model *model, const CuJob *job) {
    Cu *cu = arena_new(&model->arena, Cu, 1);
    cu->model = model;
    cu->job = job;
    memory_pipe_start(&cu->memory, model, job->busy_cus, job->busy_in_xcd);
    Workgroup *workgroups = arena_new(&model->arena, Workgroup, job->resident);
    Wave *waves = arena_new(&model->arena, Wave, job->resident * model->waves);
    for (uint32_t i = 0; i < job->resident * model->waves; i++) {
        Simd *simd = &cu->simds[i % SIMDS];
        waves[i].number = i;
        simd->waves[simd->wave_count++] = &waves[i];
    }
    for (uint32_t i = 0; i < job->resident; i++) {
        workgroups[i].waves = &waves[i * model->waves];
        start_workgroup(cu, &workgroups[i], 0);
    }

    for (int64_t slot = 0; cu->running;) {
        for (uint32_t i = 0; i < SIMDS; i++) {
            cu->now = slot * SLOT_CYCLES + i;
            if (cu->simds[i].ready <= cu->now)
                offer_slot(cu, &cu->simds[i]);
        }
        int64_t ready = NEVER;
        for (uint32_t i = 0; i < SIMDS; i++)
            ready = MIN(ready, cu->simds[i].ready);
        slot = MAX(slot + 1, ready / SLOT_CYCLES);
    }
    cu->time.cycles = (double)(cu->now + 1);
    return cu->time;
}

CuJob round_of(const Model *model, const Trace *trace, uint64_t workgroups) {
    uint32_t resident = ceil_div(workgroups, model->cu_count);
    return (CuJob){.trace = trace,
                   .resident = resident,
                   .workgroups = resident,
                   .busy_cus = (double)workgroups / resident};
}

/* Two in a row show how much of one round's end hides behind the start of the next. */
double following_round(Model *model, CuJob round, const CuTime *first) {
    round.workgroups *= 2;
    return cu_run(model, &round).cycles - first->cycles + first->cut_cycles;
}
