/* A stream hits in a cache if another started at the same line so shortly before that less than the
 * cache holds has passed through it since. Time is counted in instructions. */
#include "emulator/timing/sharing.h"

#include "emulator/timing/dispatch.h"

#include <math.h>
#include <stdlib.h>

/* What passes through a cache depends on what hits in it, and the other way round. */
enum { REFINEMENTS = 4 };

typedef struct {
    Stream stream; /* its start counts from the launch's */
    uint32_t workgroup;
    float gap_in_xcd, gap_on_chip; /* since the last such stream */
} Use;

static int by_line_and_start(const void *left, const void *right) {
    const Use *a = left;
    const Use *b = right;
    if (a->stream.first_line != b->stream.first_line)
        return a->stream.first_line < b->stream.first_line ? -1 : 1;
    if (a->stream.start != b->stream.start)
        return a->stream.start < b->stream.start ? -1 : 1;
    return (a->workgroup > b->workgroup) - (a->workgroup < b->workgroup);
}

static void find_gaps(const Model *model, Use *uses, uint32_t count) {
    qsort(uses, count, sizeof *uses, by_line_and_start);
    const Use *last_in_xcd[XCDS] = {0};
    for (Use *use = uses; use < uses + count; use++) {
        const Use **in_xcd = &last_in_xcd[use->workgroup % model->xcds];
        const Use *earlier[] = {*in_xcd, use > uses ? use - 1 : NULL};
        float *gaps[] = {&use->gap_in_xcd, &use->gap_on_chip};
        for (int i = 0; i < 2; i++)
            *gaps[i] = earlier[i] && earlier[i]->stream.first_line == use->stream.first_line
                           ? (float)(use->stream.start - earlier[i]->stream.start)
                           : INFINITY;
        *in_xcd = use;
    }
}

void find_misses(Model *model, const Census *census, const double *tile_bytes, double stored_bytes,
                 Misses *out) {
    Turn *turns = arena_new(&model->arena, Turn, model->workgroups);
    for (uint64_t id = 0; id < model->workgroups; id++)
        turns[id].length = census->members[id].instructions;
    double length = dispatch(model, turns);

    Use *uses = arena_new(&model->arena, Use, census->streams.count), *end = uses;
    double sampled_bytes[MAX_REGIONS] = {0};
    for (uint32_t id = 0; id < model->workgroups; id++)
        for (uint32_t i = 0; i < census->members[id].stream_count; i++, end++) {
            *end = (Use){census->streams.at[census->members[id].first_stream + i], id};
            end->stream.start += turns[id].start;
            sampled_bytes[end->stream.region] += end->stream.bytes;
        }
    find_gaps(model, uses, end - uses);

    for (uint32_t region = 0; region < model->region_count; region++)
        out[region] = (Misses){1, 1};
    for (int round = 0; round < REFINEMENTS; round++) {
        double through_l2s = 1 + stored_bytes, through_mall = 1 + stored_bytes;
        for (uint32_t region = 0; region < model->region_count; region++) {
            through_l2s += tile_bytes[region] * out[region].l2;
            through_mall += tile_bytes[region] * out[region].mall;
            out[region].l2 = out[region].mall = sampled_bytes[region] == 0;
        }
        for (const Use *use = uses; use < end; use++) {
            if (use->gap_in_xcd <= length * L2_BYTES * model->xcds / through_l2s)
                continue;
            double share = use->stream.bytes / sampled_bytes[use->stream.region];
            out[use->stream.region].l2 += share;
            if (use->gap_on_chip > length * MALL_BYTES / through_mall)
                out[use->stream.region].mall += share;
        }
    }
}
