#include "emulator/timing/survey.h"

#include "emulator/timing/walk.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEW_SAMPLES = 6, /* enough if they all agree */
    MANY_SAMPLES = 48,
    SAMPLED_INSTRUCTIONS = 1 << 20,
    IDLE_SAMPLES = 1024,
    COUNTED_TRANSFERS = 48,
};

/* Instruction counts within this ratio are of one kind. */
#define SAME_KIND 1.03

typedef struct {
    uint64_t workgroup, instructions;
    uint64_t walked; /* of those, the ones not leapt over */
    uint32_t lanes;  /* that its first transfers had in range; a tile on an edge has fewer */
    bool works;
    bool is_fair; /* drawn without regard to its place in the grid */
} Sample;

/* Runs the first wave, to its end or only until it proves to be working. */
static Sample take_sample(Model *model, uint64_t id, bool to_end) {
    emu_workgroup_restart(model->workgroup, id);
    Walk walk = walk_with_leaps(model, 0);
    Sample sample = {.workgroup = id};
    uint32_t transfers = 0;
    for (const EmuInstruction *next; (to_end || !sample.works) && (next = walk_peek(&walk));) {
        sample.works |=
            (next->unit == EMU_VMEM && !(model->reads_indices && loads_steering(model, next))) ||
            next->unit == EMU_MFMA || next->unit == EMU_BARRIER;
        if (next->unit == EMU_VMEM && transfers++ < COUNTED_TRANSFERS)
            sample.lanes += __builtin_popcountll(walk_locate(&walk)->memory_lanes);
        walk_pass(&walk, next);
    }
    sample.instructions = walk.instructions + walk.leapt_instructions;
    sample.walked = walk.instructions;
    return sample;
}

uint64_t scattered(uint64_t workgroups, uint64_t position) {
    uint64_t stride = (uint64_t)((double)workgroups * 0.6180339887);
    for (;; stride++) {
        uint64_t a = workgroups;
        for (uint64_t b = stride; b;) {
            uint64_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return (unsigned __int128)stride * position % workgroups;
    }
}

static uint64_t count_working(Model *model) {
    uint64_t count = MIN(model->workgroups, IDLE_SAMPLES);
    uint64_t working = 0;
    for (uint64_t i = 0; i < count; i++)
        working += take_sample(model, scattered(model->workgroups, i), false).works;
    return llround((double)model->workgroups * (double)working / (double)count);
}

static bool alike(const Sample *a, const Sample *b) {
    return (double)MAX(a->instructions, b->instructions) <=
           SAME_KIND * (double)MIN(a->instructions, b->instructions);
}

/* The last workgroup is always among them, since edges and padding end up there. */
static uint32_t take_samples(Model *model, Sample *samples) {
    samples[0] = take_sample(model, model->workgroups - 1, true);
    uint32_t count = 1;
    uint64_t spent = 0;
    bool uniform = true;
    for (uint64_t i = 0; i < model->workgroups && count < (uniform ? FEW_SAMPLES : MANY_SAMPLES) &&
                         spent < SAMPLED_INSTRUCTIONS;
         i++) {
        Sample sample = take_sample(model, scattered(model->workgroups, i), true);
        sample.is_fair = true;
        uniform &= alike(&sample, &samples[0]);
        spent += sample.walked;
        samples[count++] = sample;
    }
    return count;
}

static int by_instructions(const void *left, const void *right) {
    const Sample *a = left;
    const Sample *b = right;
    if (a->instructions != b->instructions)
        return a->instructions < b->instructions ? -1 : 1;
    return (a->workgroup > b->workgroup) - (a->workgroup < b->workgroup);
}

static int by_falling_share(const void *left, const void *right) {
    const Kind *a = left;
    const Kind *b = right;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return (a->workgroup > b->workgroup) - (a->workgroup < b->workgroup);
}

/* Of the samples like `like`, the one that moves the most. */
static uint64_t fullest_workgroup(const Sample *samples, uint32_t count, const Sample *like) {
    const Sample *fullest = like;
    for (const Sample *sample = samples; sample < samples + count; sample++)
        if (alike(sample, like) && sample->lanes > fullest->lanes)
            fullest = sample;
    return fullest->workgroup;
}

/* The median, the longest and the shortest stand for the samples nearest to them. */
static void choose_kinds(Sample *samples, uint32_t count, Survey *survey) {
    qsort(samples, count, sizeof *samples, by_instructions);
    const Sample *chosen[MAX_KINDS] = {&samples[(count - 1) / 2]};
    survey->kind_count = 1;
    if (!alike(&samples[count - 1], chosen[0]))
        chosen[survey->kind_count++] = &samples[count - 1];
    if (!alike(&samples[0], chosen[0]))
        chosen[survey->kind_count++] = &samples[0];

    double total = 0;
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        uint32_t nearest = 0;
        for (uint32_t kind = 1; kind < survey->kind_count; kind++)
            if (llabs((int64_t)(sample->instructions - chosen[kind]->instructions)) <
                llabs((int64_t)(sample->instructions - chosen[nearest]->instructions)))
                nearest = kind;
        double votes = sample->is_fair ? 1 : 1e-6;
        survey->kinds[nearest].share += votes;
        total += votes;
    }
    for (uint32_t kind = 0; kind < survey->kind_count; kind++) {
        survey->kinds[kind].workgroup = fullest_workgroup(samples, count, chosen[kind]);
        survey->kinds[kind].share /= total;
    }
    qsort(survey->kinds, survey->kind_count, sizeof(Kind), by_falling_share);
}

Survey survey_grid(Model *model) {
    Sample samples[MANY_SAMPLES];
    uint32_t count = take_samples(model, samples);
    uint32_t working = 0;
    for (uint32_t i = 0; i < count; i++)
        if (samples[i].works)
            samples[working++] = samples[i];

    Survey survey = {.working = model->workgroups};
    if (working && working < count) {
        uint64_t counted = count_working(model);
        survey.working = MAX(counted, 1);
    }
    /* In a grid where nothing works, the idle workgroups are all there is to time. */
    choose_kinds(samples, working ?: count, &survey);
    return survey;
}
