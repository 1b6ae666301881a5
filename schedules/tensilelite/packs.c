/* The rules for packs, which turn what LDS reads brought into what MFMAs take. */
#include "schedules/tensilelite/loop.h"

#include "support/integers.h"
#include "support/text.h"

/* A TF32 group turns 8 f32 registers into bf16 values and their errors. Its first four members
 * round, its last four pack the errors, and those between compute them. Gaps are from section 7.6
 * of the CDNA4 ISA manual. */
enum {
    GROUP_REGISTERS = 8,
    CONVERTS = 4,
    SCALAR_GROUP = 24,
    MFMA_GROUP = 10,
    CONVERT_GAP = 2,
    SMALL_MFMA_GAP = 5,
    SMALL_MFMA_UNIT_TIME = 2,
    SWAPPED_READS = 8
};

typedef struct {
    uint8_t first, second;
} Pair;

/* Member, then its prerequisite, beyond what the pairs of a group of 24 need. */
static const Pair scalar_group_needs[] = {{20, 17}, {20, 19}, {21, 13}, {21, 15}, {21, 20}, {22, 9},
                                          {22, 11}, {22, 21}, {23, 5},  {23, 7},  {23, 22}};
static const Pair mfma_group_needs[] = {{4, 0}, {4, 1}, {5, 2}, {5, 3}, {6, 5}, {7, 5},
                                        {7, 6}, {8, 4}, {8, 7}, {9, 4}, {9, 8}};

/* Wide reads of a transposed side leave registers out of order, and swaps put them right. */
typedef struct {
    uint32_t count;
    Pair registers[12];
    uint8_t read_starts[SWAPPED_READS];
} Swaps;

static const Swaps swaps_by_width[] = {
    [2] = {4, {{1, 8}, {3, 10}, {5, 12}, {7, 14}}, {0, 8, 2, 10, 4, 12, 6, 14}},
    [4] = {12,
           {{1, 8},
            {2, 16},
            {3, 24},
            {5, 12},
            {6, 20},
            {7, 28},
            {10, 17},
            {11, 25},
            {14, 21},
            {15, 29},
            {19, 26},
            {23, 30}},
           {0, 8, 16, 24, 4, 12, 20, 28}},
};

typedef struct {
    TensileLoop *loop;
    Side side;
    int suffix;
    const Stream *packs, *reads;
    /* Of TF32 only. */
    const Swaps *swaps;
    uint32_t group_size, group_count;
    uint32_t *sources; /* by register: the op that last wrote it */
} PackStream;

/* The first copy's packs for the start of a pass belong to the code before the loop. */
static Constraint constraint_of(const PackStream *stream, ConstraintKind kind, uint32_t from,
                                uint32_t to) {
    return (Constraint){kind, from, to, .exempt_copies = stream->suffix ? 1 << COPY_PREVIOUS : 0};
}

static void waits_for(const PackStream *stream, uint32_t pack, uint32_t source) {
    Constraint constraint = constraint_of(stream, PREREQUISITE, source, pack);
    bool is_read = stream->loop->graph.ops[source].counter == COUNTER_LDS;
    constraint.distance = is_read && stream->suffix && !stream->loop->kernel.packs_ahead;
    tensile_constrain(stream->loop, constraint);
}

static void needed_by_pack(const PackStream *stream, uint32_t pack, uint32_t consumer,
                           uint32_t gap) {
    Constraint constraint = constraint_of(stream, DEADLINE, pack, consumer);
    constraint.gap = gap;
    tensile_constrain(stream->loop, constraint);
}

/* `step` picks one of the three MFMAs of a TF32 tile pair. */
static void needed_by_mfma(const PackStream *stream, uint32_t pack, uint32_t tile, uint32_t step) {
    const TensileKernel *kernel = &stream->loop->kernel;
    uint32_t mfma_count = stream->loop->schedule->mfma_count, first_mfma;
    if (stream->suffix)
        first_mfma = kernel->packs_ahead ? mfma_count : 0;
    else
        first_mfma = mfma_count / (kernel->unrolls_by_quadrant && stream->side == SIDE_A ? 4 : 2);
    Constraint deadline = constraint_of(stream, DEADLINE, pack, 0);
    deadline.gap = kernel->tf32 ? CONVERT_GAP : 0;
    tensile_needed_by(stream->loop, deadline,
                      (Consumers){stream->side,
                                  tile,
                                  {kernel->wave_tile[SIDE_A] >> kernel->tf32,
                                   kernel->wave_tile[SIDE_B] >> kernel->tf32},
                                  .first_mfma = first_mfma + step});
}

#define fail_length(stream, which, ...)                             \
    schedule_fail_length((stream)->loop->schedule, (stream)->which, \
                         arena_printf((stream)->loop->arena, __VA_ARGS__))

static void add_16_bit_packs(const PackStream *stream) {
    uint32_t tiles = stream->loop->kernel.wave_tile[stream->side];
    uint32_t read_pairs = stream->reads->count / 2, packs_per_tile = stream->packs->count / tiles;
    if (read_pairs == 0)
        fail_length(stream, reads, "each of %s joins two reads", stream->packs->name);
    if (packs_per_tile == 0)
        fail_length(stream, packs, "each of the %u tiles takes at least one", tiles);
    for (uint32_t i = 0; i < stream->packs->count; i++) {
        uint32_t pack = stream->packs->first_op + i,
                 read = stream->reads->first_op + i % read_pairs * 2;
        waits_for(stream, pack, read);
        waits_for(stream, pack, read + 1);
        needed_by_mfma(stream, pack, i / packs_per_tile, 0);
    }
}

static void find_groups(PackStream *stream) {
    const TensileKernel *kernel = &stream->loop->kernel;
    uint32_t width = kernel->mfma_tf32 && kernel->transposes[stream->side]
                         ? kernel->vector_width[stream->side]
                         : 1;
    if (width != 1 && width != 2 && width != 4)
        yaml_fail(stream->loop->schedule->yaml, stream->packs->key,
                  "the swaps of %s are known for vector widths 1, 2 and 4, not %u",
                  stream->packs->name, width);
    stream->swaps = &swaps_by_width[width];
    stream->group_size = kernel->mfma_tf32 ? MFMA_GROUP : SCALAR_GROUP;
    uint32_t count = stream->packs->count, swap_count = stream->swaps->count;
    stream->group_count = (count - MIN(count, swap_count)) / stream->group_size;
    if (stream->reads->count && count != swap_count + stream->group_count * stream->group_size)
        fail_length(stream, packs, "it is %u swaps and then groups of %u", swap_count,
                    stream->group_size);
}

static void find_plain_sources(PackStream *stream) {
    const uint32_t *reads = tensile_in_time_order(stream->loop, stream->reads);
    uint32_t registers = GROUP_REGISTERS * stream->group_count;
    if (registers % stream->reads->count)
        fail_length(stream, reads, "they must share the %u registers of %s evenly", registers,
                    stream->packs->name);
    stream->sources = arena_new(stream->loop->arena, uint32_t, registers);
    for (uint32_t i = 0; i < registers; i++)
        stream->sources[i] = reads[i / (registers / stream->reads->count)];
}

static void add_swaps(PackStream *stream) {
    const uint32_t *reads = tensile_in_time_order(stream->loop, stream->reads);
    uint32_t width = stream->loop->kernel.vector_width[stream->side];
    if (stream->reads->count != SWAPPED_READS)
        fail_length(stream, reads, "the swaps of %s take %d", stream->packs->name, SWAPPED_READS);
    if (stream->group_count > width)
        fail_length(stream, packs, "vector width %u feeds only %u groups", width, width);
    stream->sources = arena_new(stream->loop->arena, uint32_t, SWAPPED_READS *width);
    for (uint32_t i = 0; i < SWAPPED_READS * width; i++)
        stream->sources[stream->swaps->read_starts[i / width] + i % width] = reads[i / width];
    for (uint32_t i = 0; i < stream->swaps->count; i++) {
        Pair pair = stream->swaps->registers[i];
        uint32_t swap = stream->packs->first_op + i;
        waits_for(stream, swap, stream->sources[pair.first]);
        waits_for(stream, swap, stream->sources[pair.second]);
        stream->sources[pair.first] = stream->sources[pair.second] = swap;
    }
}

/* Each error takes two instructions, which pass a value through the one temporary register. */
static void add_scalar_errors(const PackStream *stream, uint32_t first) {
    for (uint32_t member = CONVERTS; member < SCALAR_GROUP - CONVERTS; member += 2) {
        waits_for(stream, first + member, first + (member - CONVERTS) / 4);
        waits_for(stream, first + member + 1, first + member);
        Constraint pair = constraint_of(stream, PAIR, first + member, first + member + 1);
        pair.held = PACK_TEMPORARY;
        tensile_constrain(stream->loop, pair);
    }
    for (size_t i = 0; i < COUNT_OF(scalar_group_needs); i++)
        waits_for(stream, first + scalar_group_needs[i].first,
                  first + scalar_group_needs[i].second);
}

static void add_mfma_errors(const PackStream *stream, uint32_t first) {
    for (size_t i = 0; i < COUNT_OF(mfma_group_needs); i++)
        waits_for(stream, first + mfma_group_needs[i].first, first + mfma_group_needs[i].second);
    for (uint32_t member = 0; member < CONVERTS; member++)
        needed_by_pack(stream, first + member, first + CONVERTS + member / 2, CONVERT_GAP);
    needed_by_pack(stream, first + 4, first + 8, SMALL_MFMA_GAP);
    needed_by_pack(stream, first + 5, first + 6, SMALL_MFMA_GAP);
}

static void add_group(const PackStream *stream, uint32_t group, uint32_t first) {
    for (uint32_t i = 0; i < CONVERTS; i++) {
        waits_for(stream, first + i, stream->sources[GROUP_REGISTERS * group + 2 * i]);
        waits_for(stream, first + i, stream->sources[GROUP_REGISTERS * group + 2 * i + 1]);
        needed_by_mfma(stream, first + i, group, 0);
        needed_by_mfma(stream, first + stream->group_size - CONVERTS + i, group, 1 + stream->side);
    }
    (stream->group_size == MFMA_GROUP ? add_mfma_errors : add_scalar_errors)(stream, first);
}

/* Packs with no reads are free themselves, but still take the temporary or the matrix unit. */
static void add_tf32_packs(PackStream *stream) {
    find_groups(stream);
    if (stream->reads->count)
        (stream->swaps->count ? add_swaps : find_plain_sources)(stream);
    for (uint32_t group = 0; group < stream->group_count; group++) {
        uint32_t first =
            stream->packs->first_op + stream->swaps->count + group * stream->group_size;
        for (uint32_t op = first + CONVERTS; op < first + stream->group_size - CONVERTS; op++)
            if (stream->group_size == MFMA_GROUP)
                stream->loop->graph.ops[op].matrix_unit_time = SMALL_MFMA_UNIT_TIME;
            else
                stream->loop->graph.ops[op].clobbers = PACK_TEMPORARY;
        if (stream->reads->count)
            add_group(stream, group, first);
    }
}

void tensile_add_packs(TensileLoop *loop) {
    for (Side side = SIDE_A; side < SIDE_COUNT; side++)
        EACH_JUDGED_SUFFIX (suffix) {
            PackStream stream = {loop, side, suffix,
                                 .packs = tensile_stream(loop, "Pack", side, suffix),
                                 .reads = tensile_stream(loop, "LR", side, suffix)};
            if (stream.packs->count && loop->kernel.tf32)
                add_tf32_packs(&stream);
            else if (stream.packs->count && stream.reads->count)
                add_16_bit_packs(&stream);
        }
}
