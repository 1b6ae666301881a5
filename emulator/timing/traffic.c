/* The workgroups that are resident on one XCD together make their first loads, and the lines are
 * counted. They are taken to advance in step, so that a line crosses the fabric once for all of
 * them: this is where the order of tiles tells. Likewise a line leaves HBM once for all XCDs that
 * want it at the same time. Those that want it at another find it only if the MALL has kept it. */
#include "emulator/timing/traffic.h"

#include "emulator/timing/sharing.h"
#include "emulator/timing/survey.h"
#include "emulator/timing/walk.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SAMPLED_WORKGROUPS = 128,
    SAMPLED_LOADS = 8192, /* over all waves, within the next two */
    FEWEST_WAVE_LOADS = 24,
    MOST_WAVE_LOADS = 96,
    CENSUS_SAMPLED_ACCESSES = 1 << 17,
    CENSUS_SAMPLED_INSTRUCTIONS = 1 << 20, /* of a wave */
    LOADS_IN_FLIGHT = L1_BYTES / (16 * LANES),
};

typedef struct {
    uint64_t line;
    uint32_t workgroup; /* the last to miss it in L1, counted from 1; 0: an empty entry */
    uint32_t miss;      /* how many L1 misses came before that one */
} SeenLine;

typedef struct {
    double asked, past_l1, past_l2;
    double new_to_xcd, new_to_chip; /* of a thinner sample, from all XCDs */
} Counts;

typedef struct {
    Model *model;
    SeenLine *seen;
    uint32_t capacity, count;
    uint32_t workgroup, misses;
    uint32_t xcd;      /* being sampled beside the others, counted from 1; else 0 */
    uint32_t l1_lines; /* one workgroup's share */
    Counts counts[MAX_REGIONS];
} Caches;

static SeenLine *find_line(const Caches *caches, uint64_t line) {
    uint32_t slot = line * 0x9E3779B97F4A7C15 >> 32;
    for (;; slot++) {
        SeenLine *entry = &caches->seen[slot & (caches->capacity - 1)];
        if (!entry->workgroup || entry->line == line)
            return entry;
    }
}

static void grow(Caches *caches) {
    const SeenLine *old = caches->seen;
    uint32_t old_capacity = caches->capacity;
    caches->capacity = MAX(4 * old_capacity, 1 << 14);
    caches->seen = arena_new(&caches->model->arena, SeenLine, caches->capacity);
    for (uint32_t i = 0; i < old_capacity; i++)
        if (old[i].workgroup)
            *find_line(caches, old[i].line) = old[i];
}

static void load_line(Caches *caches, uint64_t line, Counts *counts) {
    if (caches->count >= caches->capacity / 4 * 3)
        grow(caches);
    SeenLine *entry = find_line(caches, line);
    if (caches->xcd) {
        counts->new_to_xcd += entry->workgroup != caches->xcd;
        counts->new_to_chip += !entry->workgroup;
        caches->count += !entry->workgroup;
        *entry = (SeenLine){line, caches->xcd};
        return;
    }
    counts->asked++;
    if (entry->workgroup == caches->workgroup && caches->misses - entry->miss <= caches->l1_lines)
        return;
    counts->past_l1++;
    counts->past_l2 += !entry->workgroup;
    caches->count += !entry->workgroup;
    *entry = (SeenLine){line, caches->workgroup, caches->misses++};
}

static bool loads_memory(const EmuInstruction *instruction) {
    return instruction->unit == EMU_VMEM &&
           (instruction->traits & (IS_LOAD | IS_SCRATCH)) == IS_LOAD;
}

static void load_lines(Caches *caches, const Walk *walk, const EmuInstruction *instruction) {
    const EmuAccess *access = walk_locate(walk);
    Footprint footprint;
    footprint_of(instruction, access, &footprint);
    Counts *counts = &caches->counts[region_of(caches->model, access)];
    for (uint32_t i = 0; i < footprint.line_count; i++)
        load_line(caches, footprint.lines[i], counts);
}

/* Runs the wave past its next load, if it has one. */
static void next_load(Caches *caches, Walk *walk) {
    const EmuInstruction *instruction;
    while ((instruction = walk_peek(walk)) && !loads_memory(instruction))
        walk_pass(walk, instruction);
    if (!instruction)
        return;
    load_lines(caches, walk, instruction);
    walk_pass(walk, instruction);
}

/* The workgroups that run together, in a full round from the middle of the grid. */
typedef struct {
    uint64_t first, count;
} Round;

static Round sampled_round(const Model *model) {
    uint64_t slots = (uint64_t)model->cu_count * model->occupancy;
    return (Round){model->workgroups / slots / 2 * slots, MIN(model->workgroups, slots)};
}

static void sample_xcd(Caches *caches, uint32_t most_loads) {
    Model *model = caches->model;
    Round round = sampled_round(model);
    uint32_t count = MIN(ceil_div(round.count, model->xcds), MAX_SAMPLED_WORKGROUPS);
    uint32_t loads = SAMPLED_LOADS / MAX(count * model->waves, 1);
    loads = MIN(most_loads, MAX(loads, FEWEST_WAVE_LOADS));
    caches->l1_lines = L1_BYTES / LINE_BYTES / ceil_div(round.count, model->cu_count);

    for (caches->workgroup = 1; caches->workgroup <= count; caches->workgroup++) {
        emu_workgroup_restart(model->workgroup,
                              round.first + (caches->workgroup - 1) * model->xcds);
        Walk walks[MAX_WAVES];
        for (uint32_t wave = 0; wave < model->waves; wave++)
            walks[wave] = (Walk){.model = model, .wave = wave};
        for (uint32_t load = 0; load < loads; load++)
            for (uint32_t wave = 0; wave < model->waves; wave++)
                next_load(caches, &walks[wave]);
    }
}

/* Follows only the first wave of each workgroup. */
static void sample_chip(Caches *caches, uint32_t most_loads) {
    Model *model = caches->model;
    Round round = sampled_round(model);
    uint64_t count = MIN(round.count, (uint64_t)MAX_SAMPLED_WORKGROUPS * model->xcds);
    caches->capacity = caches->count = 0;
    for (caches->xcd = 1; caches->xcd <= model->xcds; caches->xcd++)
        for (uint64_t i = caches->xcd - 1; i < count; i += model->xcds) {
            emu_workgroup_restart(model->workgroup, round.first + i);
            Walk walk = {.model = model};
            for (uint32_t load = 0; load < MIN(most_loads, FEWEST_WAVE_LOADS); load++)
                next_load(caches, &walk);
        }
}

/* What is known of reuse beside the samples. */
typedef struct {
    double xcds, rounds;
    double overflow; /* the share of their bytes that the MALL has no room for */
    double most_past_mall;
} Reuse;

/* The samples give the sharing within a round. What is reused at another time follows from the
 * size of the allocation. */
static void set_shares(Region *region, const Counts *counts, double asked_bytes, Reuse reuse) {
    region->past_l1 = counts->asked ? counts->past_l1 / counts->asked : 1;
    double in_a_round = counts->asked ? counts->past_l2 / counts->asked : 1;
    region->past_l2 = region->past_mall = in_a_round;
    if (region->bytes && asked_bytes > 0) {
        double once = (double)region->bytes / asked_bytes;
        if (region->bytes <= L2_BYTES / 2)
            region->past_l2 = MIN(in_a_round, reuse.xcds * once);
        once = MIN(once, region->past_l2);
        double evicted = MAX(0, 1 - MALL_BYTES / (double)region->bytes) * (1 - 1 / reuse.rounds);
        double in_step = counts->new_to_xcd ? counts->new_to_chip / counts->new_to_xcd : 0;
        /* What a round fetches beyond the whole allocation, its workgroups read at different times.
         */
        double scattered = MAX(0, region->past_l2 * in_step - once * reuse.rounds);
        region->past_mall =
            once + MAX((region->past_l2 - once) * evicted, scattered * reuse.overflow);
    }
    region->past_mall = MIN(region->past_mall, reuse.most_past_mall);

    /* Sharing a line saves bandwidth but no time, since all who share it wait for the same fill.
     * Only what an earlier round left in L2 comes sooner. */
    double from_mall = in_a_round > 0 ? region->past_l2 / in_a_round : 0;
    double from_hbm = in_a_round > 0 ? region->past_mall / in_a_round : 0;
    double past_l1_cycles = L2_LATENCY_CYCLES +
                            from_mall * (MALL_LATENCY_CYCLES - L2_LATENCY_CYCLES) +
                            from_hbm * (HBM_LATENCY_CYCLES - MALL_LATENCY_CYCLES);
    /* Loads return in order, so a hit in L1 is as slow as any miss in flight before it. */
    double behind_a_miss = 1 - pow(1 - region->past_l1, LOADS_IN_FLIGHT);
    region->latency_cycles =
        L1_LATENCY_CYCLES + behind_a_miss * (past_l1_cycles - L1_LATENCY_CYCLES);
}

static Traffic add_up(const Model *model, const double *asked_bytes, double stored_bytes) {
    Traffic traffic = {stored_bytes, stored_bytes, stored_bytes, 0};
    double loaded_bytes = 0;
    for (uint32_t i = 0; i < model->region_count; i++) {
        const Region *region = &model->regions[i];
        traffic.l2 += asked_bytes[i] * region->past_l1;
        traffic.fabric += asked_bytes[i] * region->past_l2;
        traffic.hbm += asked_bytes[i] * region->past_mall;
        traffic.load_latency_cycles += asked_bytes[i] * region->latency_cycles;
        loaded_bytes += asked_bytes[i];
    }
    traffic.load_latency_cycles /= MAX(loaded_bytes, 1);
    return traffic;
}

Traffic measure_traffic(Model *model, const Trace *typical, uint64_t working) {
    double asked_bytes[MAX_REGIONS] = {0};
    double stored_bytes = 0;
    double most_loads = 0;
    for (uint32_t wave = 0; wave < model->waves; wave++) {
        double loads = 0;
        VEC_EACH (step, typical->waves[wave].steps) {
            const EmuInstruction *instruction = &model->code[step->index];
            double times = step->weight * (double)working;
            if (loads_memory(instruction)) {
                asked_bytes[step->memory.region] += times * step->memory.lines * LINE_BYTES;
                loads += step->weight;
            } else if (instruction->unit == EMU_VMEM) {
                stored_bytes += times * step->memory.bytes;
            }
        }
        most_loads = MAX(most_loads, loads);
    }
    Caches caches = {.model = model};
    sample_xcd(&caches, (uint32_t)MIN(most_loads, MOST_WAVE_LOADS));

    double read_bytes = 1;
    for (uint32_t i = 0; i < model->region_count; i++)
        read_bytes += MIN((double)model->regions[i].bytes, asked_bytes[i]);
    Reuse reuse = {model->xcds, (double)ceil_div(working, model->cu_count * model->occupancy),
                   MAX(0, 1 - MALL_BYTES / read_bytes), INFINITY};
    if (reuse.overflow > 0)
        sample_chip(&caches, (uint32_t)MIN(most_loads, MOST_WAVE_LOADS));
    for (uint32_t i = 0; i < model->region_count; i++)
        set_shares(&model->regions[i], &caches.counts[i], asked_bytes[i], reuse);
    return add_up(model, asked_bytes, stored_bytes);
}

/* Some workgroups of a census, beside what it counted of their first waves. */
typedef struct {
    Caches caches; /* emptied for each tile */
    double workgroups, accesses, stored_bytes;
    double first_loaded_bytes[MAX_REGIONS], first_stored_bytes;
} Sample;

static void add_first_wave(const Census *census, const Member *member, double share,
                           double *loaded_bytes, double *stored_bytes) {
    for (uint32_t i = 0; i < member->stream_count; i++) {
        const Stream *stream = &census->streams.at[member->first_stream + i];
        loaded_bytes[stream->region] += share * stream->bytes;
    }
    *stored_bytes += share * member->stored_bytes;
}

/* Runs the wave past its next access, and returns whether it had one. */
static bool next_access(Sample *sample, Walk *walk) {
    const EmuInstruction *instruction;
    for (;; walk_pass(walk, instruction)) {
        if (walk->instructions > CENSUS_SAMPLED_INSTRUCTIONS || !(instruction = walk_skim(walk)))
            return false;
        if (accesses_tensor(instruction))
            break;
    }
    if (instruction->traits & IS_LOAD)
        load_lines(&sample->caches, walk, instruction);
    else
        sample->stored_bytes +=
            instruction->access_bytes * __builtin_popcountll(walk_locate(walk)->memory_lanes);
    sample->accesses++;
    walk_pass(walk, instruction);
    return true;
}

static void sample_workgroup(Sample *sample, const Census *census, uint64_t id) {
    Caches *caches = &sample->caches;
    Model *model = caches->model;
    emu_workgroup_restart(model->workgroup, id);
    Walk walks[MAX_WAVES] = {0};
    for (uint32_t wave = 0; wave < model->waves; wave++)
        walks[wave] = (Walk){.model = model, .wave = wave};
    uint32_t tile = UINT32_MAX;
    for (bool goes_on = true; goes_on;) {
        if (tile != walks[0].tile && caches->count) {
            memset(caches->seen, 0, caches->capacity * sizeof *caches->seen);
            caches->count = 0;
        }
        tile = walks[0].tile;
        goes_on = false;
        for (uint32_t wave = 0; wave < model->waves; wave++)
            goes_on |= next_access(sample, &walks[wave]);
    }
    const Member *member = &census->members[id];
    double share = (double)walks[0].instructions / member->instructions;
    add_first_wave(census, member, share, sample->first_loaded_bytes, &sample->first_stored_bytes);
    sample->workgroups += share;
}

/* From what the sample moved, and what the first waves did in it and in the whole launch. */
static double scale_up(const Model *model, const Sample *sample, double moved, double in_sample,
                       double in_launch) {
    if (in_sample > 0)
        return moved * in_launch / in_sample;
    return MAX(moved * (double)model->workgroups / sample->workgroups, in_launch * model->waves);
}

Traffic measure_census_traffic(Model *model, const Census *census) {
    uint64_t resident = MIN(ceil_div(MAX(census->working, 1), model->cu_count), model->occupancy);
    Sample sample = {{model, .workgroup = 1, .l1_lines = L1_BYTES / LINE_BYTES / resident}};
    for (uint64_t i = 0; i < model->workgroups && sample.accesses < CENSUS_SAMPLED_ACCESSES; i++)
        sample_workgroup(&sample, census, scattered(model->workgroups, i));
    double asked_bytes[MAX_REGIONS] = {0}, tile_bytes[MAX_REGIONS] = {0}, stored_bytes = 0;
    for (uint64_t id = 0; id < model->workgroups; id++)
        add_first_wave(census, &census->members[id], 1, asked_bytes, &stored_bytes);
    stored_bytes =
        scale_up(model, &sample, sample.stored_bytes, sample.first_stored_bytes, stored_bytes);
    for (uint32_t i = 0; i < model->region_count; i++) {
        Counts *counts = &sample.caches.counts[i];
        asked_bytes[i] = scale_up(model, &sample, counts->asked * LINE_BYTES,
                                  sample.first_loaded_bytes[i], asked_bytes[i]);
        *counts = counts->asked ? *counts : (Counts){1, 1, 1};
        tile_bytes[i] = asked_bytes[i] * counts->past_l2 / counts->asked;
    }

    Misses misses[MAX_REGIONS];
    find_misses(model, census, tile_bytes, stored_bytes, misses);
    for (uint32_t i = 0; i < model->region_count; i++) {
        Counts *counts = &sample.caches.counts[i];
        Reuse reuse = {model->xcds, .rounds = INFINITY,
                       .most_past_mall = misses[i].mall * counts->past_l2 / counts->asked};
        counts->past_l2 *= misses[i].l2;
        set_shares(&model->regions[i], counts, asked_bytes[i], reuse);
    }
    return add_up(model, asked_bytes, stored_bytes);
}
