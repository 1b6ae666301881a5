/* Each kind is timed on a chip as full as the working workgroups can make it, and all are
 * dispatched with those times. A stretch in which the chip is emptier, or filled unevenly, then
 * shrinks or grows as the kind that prevails in it would. */
#include "emulator/timing/dispatch.h"

#include "emulator/timing/cu.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_LEVELS = 8 };
/* A level of load that lasts for less of the launch is timed with the next. */
#define BRIEF 0.02

static uint32_t cus_of_xcd(const Model *model) {
    return ceil_div(model->cu_count, model->xcds);
}

/* `ends` is a heap with the earliest first, which this replaces. */
static void replace_earliest(double *ends, uint32_t count, double end) {
    uint32_t at = 0;
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ends[child + 1] < ends[child];
        if (end <= ends[child])
            break;
        ends[at] = ends[child];
    }
    ends[at] = end;
}

double dispatch(Model *model, Turn *turns) {
    uint32_t places = cus_of_xcd(model) * model->occupancy;
    double *all_ends = arena_new(&model->arena, double, (size_t)places * model->xcds);
    double last = 0;
    for (uint64_t id = 0; id < model->workgroups; id++) {
        double *ends = all_ends + id % model->xcds * places;
        turns[id].start = ends[0];
        replace_earliest(ends, places, turns[id].start + turns[id].length);
        last = MAX(last, turns[id].start + turns[id].length);
    }
    return last;
}

/* A working workgroup starts or ends. */
typedef struct {
    double cycle;
    uint8_t xcd, kind;
    int8_t change;
} Event;

/* The time for which the busiest XCD is about equally full, and sums over it. */
typedef struct {
    double cycles, on_chip, on_busiest_xcd;
    double of_kind[MAX_CENSUS_KINDS];
} Level;

typedef struct {
    Model *model;
    const Census *census;
    const Trace *const *traces;
    uint64_t peak; /* working workgroups at once */
    double first_cycles[MAX_CENSUS_KINDS], later_cycles[MAX_CENSUS_KINDS];
    Turn *turns;
} Chip;

static void time_kind(Chip *chip, uint32_t kind) {
    Model *model = chip->model;
    CuJob round = round_of(model, chip->traces[kind], chip->peak);
    CuTime first = cu_run(model, &round);
    chip->first_cycles[kind] = first.cycles + first.cut_cycles;
    chip->later_cycles[kind] = chip->census->working > chip->peak
                                   ? following_round(model, round, &first)
                                   : chip->first_cycles[kind] + DISPATCH_CYCLES;
}

static void set_lengths(Chip *chip) {
    const Model *model = chip->model;
    const Census *census = chip->census;
    for (uint64_t id = 0; id < model->workgroups; id++) {
        const Member *member = &census->members[id];
        const Member *timed = &census->members[census->kinds[member->kind].workgroup];
        bool is_first = id < (uint64_t)model->cu_count * model->occupancy;
        chip->turns[id].length =
            (is_first ? chip->first_cycles : chip->later_cycles)[member->kind] *
            member->instructions / timed->instructions;
    }
}

static int by_cycle(const void *left, const void *right) {
    const Event *a = left;
    const Event *b = right;
    return (a->cycle > b->cycle) - (a->cycle < b->cycle);
}

static const Event *list_events(const Chip *chip) {
    Model *model = chip->model;
    Event *events = arena_new(&model->arena, Event, 2 * chip->census->working), *next = events;
    for (uint64_t id = 0; id < model->workgroups; id++) {
        const Member *member = &chip->census->members[id];
        const Turn *turn = &chip->turns[id];
        if (!member->works)
            continue;
        *next++ = (Event){turn->start, id % model->xcds, member->kind, 1};
        *next++ = (Event){turn->start + turn->length, id % model->xcds, member->kind, -1};
    }
    qsort(events, next - events, sizeof *events, by_cycle);
    return events;
}

static void add_to_level(Level *level, const Level *added, double times) {
    level->cycles += times * added->cycles;
    level->on_chip += times * added->on_chip;
    level->on_busiest_xcd += times * added->on_busiest_xcd;
    for (int kind = 0; kind < MAX_CENSUS_KINDS; kind++)
        level->of_kind[kind] += times * added->of_kind[kind];
}

static Level *find_levels(const Chip *chip, uint32_t count) {
    Model *model = chip->model;
    Level *levels = arena_new(&model->arena, Level, count + 1), now = {.cycles = 1};
    const Event *events = list_events(chip);
    int32_t on_xcd[XCDS] = {0};
    for (const Event *event = events; event + 1 < events + 2 * chip->census->working; event++) {
        on_xcd[event->xcd] += event->change;
        now.on_chip += event->change;
        now.of_kind[event->kind] += event->change;
        int64_t most = 0;
        for (uint32_t xcd = 0; xcd < model->xcds; xcd++)
            most = MAX(most, on_xcd[xcd]);
        now.on_busiest_xcd = (double)most;
        if (most && event[1].cycle > event->cycle)
            add_to_level(&levels[ceil_div(most * count, cus_of_xcd(model) * model->occupancy) - 1],
                         &now, event[1].cycle - event->cycle);
    }
    return levels;
}

/* By how much the level's time differs from that at the peak, as a factor. */
static double stretch_of(const Chip *chip, const Level *level) {
    Model *model = chip->model;
    uint32_t kind = 0;
    for (uint32_t other = 1; other < MAX_CENSUS_KINDS; other++)
        kind = level->of_kind[other] > level->of_kind[kind] ? other : kind;
    double on_busiest_xcd = round(level->on_busiest_xcd / level->cycles);
    uint32_t resident = ceil_div((int64_t)on_busiest_xcd, cus_of_xcd(model));
    CuTime time = cu_run(model, &(CuJob){.trace = chip->traces[kind],
                                         .resident = resident,
                                         .workgroups = resident,
                                         .busy_cus = level->on_chip / level->cycles / resident,
                                         .busy_in_xcd = on_busiest_xcd / resident});
    return (time.cycles + time.cut_cycles) / chip->first_cycles[kind];
}

double time_dispatch(Model *model, const Census *census, const Trace *const *traces) {
    uint64_t places = (uint64_t)model->cu_count * model->occupancy;
    Chip chip = {model, census, traces, MIN(census->working ?: model->workgroups, places),
                 .turns = arena_new(&model->arena, Turn, model->workgroups)};
    for (uint32_t kind = 0; kind < census->kind_count; kind++)
        time_kind(&chip, kind);
    set_lengths(&chip);
    double at_peak = dispatch(model, chip.turns), cycles = at_peak;

    uint32_t count = round_up(FEWEST_LEVELS, model->occupancy);
    Level *levels = find_levels(&chip, count);
    for (Level *level = levels; level < levels + count; level++)
        if (level->cycles < BRIEF * at_peak)
            add_to_level(level + 1, level, 1);
        else
            cycles += level->cycles * (stretch_of(&chip, level) - 1);

    /* Those that find no work take their time however empty the chip is. */
    for (uint64_t id = 0; id < model->workgroups; id++)
        chip.turns[id].length *= !census->members[id].works;
    return MAX(cycles, dispatch(model, chip.turns));
}
