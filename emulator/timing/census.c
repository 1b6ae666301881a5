#include "emulator/timing/census.h"

#include "emulator/timing/access.h"
#include "emulator/timing/walk.h"

#include <math.h>

/* Workgroups are of one kind if their instructions differ by less than this share. A difference in
 * bytes counts for less. */
#define SAME_KIND 0.03
#define WEIGHT_OF_BYTES 0.3

/* Past this many, a workgroup's first tile stands for its others, to save memory. */
enum { MANY_STREAMS = 1 << 21 };

/* An access is located once for each tile. */
typedef struct {
    uint64_t tile; /* counted over all workgroups, from 1 */
    uint32_t stream;
    double bytes;
} Site;

typedef struct {
    Model *model;
    Census *census;
    Site *sites;
    uint64_t tiles, streams_tile; /* of earlier workgroups; that of the last stream */
    uint32_t first_stream_of_tile;
    Member member;
} Counter;

static uint64_t tile_of(const Counter *counter, const Walk *walk) {
    return counter->tiles + (counter->census->streams.count < MANY_STREAMS ? walk->tile : 0);
}

static void count_runs(Counter *counter, const EmuInstruction *instruction, double runs) {
    const Site *site = &counter->sites[instruction->index];
    if (!(instruction->traits & IS_LOAD)) {
        counter->member.stored_bytes += runs * site->bytes;
    } else if (site->bytes > 0) {
        counter->member.loaded_bytes += runs * site->bytes;
        counter->census->streams.at[site->stream].bytes += runs * site->bytes;
    }
}

/* Instructions of one tile that start at the same line make one stream. */
static uint32_t find_stream(Counter *counter, const Walk *walk, Stream wanted) {
    Census *census = counter->census;
    if (counter->streams_tile != tile_of(counter, walk))
        counter->first_stream_of_tile = census->streams.count;
    counter->streams_tile = tile_of(counter, walk);
    for (uint32_t i = census->streams.count; i-- > counter->first_stream_of_tile;)
        if (census->streams.at[i].first_line == wanted.first_line)
            return i;
    vec_push(&counter->model->arena, census->streams, wanted);
    return census->streams.count - 1;
}

static void count_access(Counter *counter, const Walk *walk, const EmuInstruction *instruction) {
    Model *model = counter->model;
    Site *site = &counter->sites[instruction->index];
    if (site->tile != tile_of(counter, walk) || site->bytes == 0) {
        const EmuAccess *access = walk_locate(walk);
        *site = (Site){tile_of(counter, walk), .bytes = instruction->access_bytes *
                                                        __builtin_popcountll(access->memory_lanes)};
        if (site->bytes > 0 && instruction->traits & IS_LOAD) {
            Footprint footprint;
            footprint_of(instruction, access, &footprint);
            site->bytes = footprint.line_count * LINE_BYTES;
            site->stream = find_stream(
                counter, walk,
                (Stream){.first_line = footprint.lines[0],
                         .start = (double)(walk->instructions + walk->leapt_instructions),
                         .region = region_of(model, access)});
        }
        counter->member.works |= site->bytes > 0 && !loads_steering(model, instruction);
    }
    count_runs(counter, instruction, 1);
}

static Member count_workgroup(Counter *counter, uint64_t id) {
    Model *model = counter->model;
    counter->member = (Member){.first_stream = counter->census->streams.count};
    counter->tiles++;
    emu_workgroup_restart(model->workgroup, id);
    Walk walk = walk_with_leaps(model, 0);
    uint64_t iteration_start = 0;
    for (const EmuInstruction *next; (next = walk_skim(&walk));) {
        if (accesses_tensor(next))
            count_access(counter, &walk, next);
        uint64_t leapt = walk.leapt_instructions;
        walk_pass(&walk, next);
        if (next->target > next->index)
            continue;
        double iterations = (double)(walk.leapt_instructions - leapt) /
                            (double)(walk.instructions - iteration_start);
        iteration_start = walk.instructions;
        for (uint32_t index = next->target; iterations > 0 && index < next->index; index++)
            if (counter->sites[index].tile == tile_of(counter, &walk))
                count_runs(counter, &model->code[index], iterations);
    }
    counter->tiles += walk.tile;
    counter->member.works |= walk.has_multiplied;
    counter->member.instructions = (double)(walk.instructions + walk.leapt_instructions);
    counter->member.stream_count = counter->census->streams.count - counter->member.first_stream;
    return counter->member;
}

static double difference(double a, double b) {
    return fabs(a - b) / MAX(MAX(a, b), 1);
}

static double distance(const Member *a, const Member *b) {
    return (a->works != b->works) + difference(a->instructions, b->instructions) +
           WEIGHT_OF_BYTES *
               difference(a->loaded_bytes + a->stored_bytes, b->loaded_bytes + b->stored_bytes);
}

/* Starts from the longest, and adds whichever is least like its kind, until all are near enough. */
static void split_into_kinds(const Model *model, Census *census) {
    Member *members = census->members, *end = members + model->workgroups;
    const Member *odd = members;
    for (const Member *member = members; member < end; member++)
        odd = member->instructions > odd->instructions ? member : odd;
    while (odd && census->kind_count < MAX_CENSUS_KINDS) {
        const Member *added = odd;
        census->kinds[census->kind_count].workgroup = added - members;
        double farthest = SAME_KIND;
        odd = NULL;
        for (Member *member = members; member < end; member++) {
            double old = distance(member, &members[census->kinds[member->kind].workgroup]);
            double new = distance(member, added);
            member->kind = new < old ? census->kind_count : member->kind;
            if (MIN(old, new) > farthest) {
                farthest = MIN(old, new);
                odd = member;
            }
        }
        census->kind_count++;
    }
}

/* Lets the member that is nearest to its kind's mean stand for it. */
static void centre_kind(const Model *model, Census *census, uint32_t number) {
    const Member *members = census->members, *end = members + model->workgroups;
    CensusKind *kind = &census->kinds[number];
    Member mean = {.works = members[kind->workgroup].works};
    double count = 0;
    for (const Member *member = members; member < end; member++)
        if (member->kind == number) {
            count++;
            mean.instructions += (member->instructions - mean.instructions) / count;
            mean.loaded_bytes += (member->loaded_bytes - mean.loaded_bytes) / count;
            mean.stored_bytes += (member->stored_bytes - mean.stored_bytes) / count;
        }
    for (const Member *member = members; member < end; member++)
        if (member->kind == number &&
            distance(member, &mean) < distance(&members[kind->workgroup], &mean))
            kind->workgroup = member - members;
    kind->weight = count * mean.instructions / members[kind->workgroup].instructions;
}

static double work_of(const Census *census, uint32_t kind) {
    const Member *member = &census->members[census->kinds[kind].workgroup];
    return member->works ? census->kinds[kind].weight * member->instructions : 0;
}

static void put_busiest_kind_first(const Model *model, Census *census) {
    uint32_t busiest = 0;
    for (uint32_t kind = 1; kind < census->kind_count; kind++)
        busiest = work_of(census, kind) > work_of(census, busiest) ? kind : busiest;
    CensusKind first = census->kinds[0];
    census->kinds[0] = census->kinds[busiest];
    census->kinds[busiest] = first;
    for (Member *member = census->members; member < census->members + model->workgroups; member++)
        member->kind = member->kind == busiest ? 0 : member->kind ?: busiest;
}

const Census *take_census(Model *model) {
    if (!model->steers || model->workgroups > MAX_CENSUS_WORKGROUPS)
        return NULL;
    Census *census = arena_new(&model->arena, Census, 1);
    Counter counter = {model, census, arena_new(&model->arena, Site, model->code_count)};
    count_workgroup(&counter, 0);
    count_workgroup(&counter, model->workgroups - 1);
    if (!model->reads_indices)
        return NULL;
    census->streams.count = 0;
    census->members = arena_new(&model->arena, Member, model->workgroups);
    for (uint64_t id = 0; id < model->workgroups; id++) {
        census->members[id] = count_workgroup(&counter, id);
        census->working += census->members[id].works;
    }
    split_into_kinds(model, census);
    for (uint32_t kind = 0; kind < census->kind_count; kind++)
        centre_kind(model, census, kind);
    put_busiest_kind_first(model, census);
    return census;
}
