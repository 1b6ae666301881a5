/* Version 1 had no `instructions`: entry j was whatever its release's schedulers issued jth. Those
 * are gone, so this finds from the file itself what its entries are, and asks no scheduler.
 *
 * - MFMAs had a fixed order, which is repeated here.
 * - Reads and packs went by first use, so the streams' lengths say which run a step ahead.
 * - Copies went by their place in the tile. The first few might be a step further ahead than the
 *   rest, and came after them. Their distances are the least with which the file's waits suffice.
 * - In a few loops an access passed one whose address was not ready. Nothing records that, so where
 *   the orders above are invalid, any order of a stream's accesses that is valid will do. */
#include "schedules/amdgpu/main_loop.h"

#include "schedules/fault.h"
#include "support/integers.h"
#include "support/types.h"

#include <limits.h>
#include <stdlib.h>

static const Item *item_at(const Binding *binding, const Series *series, uint32_t number) {
    return &binding->loop->items.at[series->items.at[number]];
}

static const Operation *operation_of(const Binding *binding, const Series *series,
                                     uint32_t number) {
    return operation_at(binding->loop->program->graph,
                        item_at(binding, series, number)->instruction.node);
}

static void infer_mfmas(Binding *binding) {
    const Graph *graph = binding->loop->program->graph;
    const Slice *operands = operation_of(binding, binding->entries->series, 0)->operands;
    const Layout *a = layout_of(graph, operands[MULTIPLY_A].value);
    int rows = a->count[0], columns = layout_of(graph, operands[MULTIPLY_B].value)->count[0];
    int depth = a->count[1] / a->fragment;
    int run = (int)binding->schedule.mfma_count / (rows * columns * depth);
    bool halves = depth == 1 || layout_of(graph, operands[MULTIPLY_SCALE_A].value)->pairs_rows;
    int band = halves ? (rows + 1) / 2 : rows;
    Entry *entry = binding->entries;
    for (int top = 0; top < rows; top += band)
        for (int k = 0; k < depth; k++)
            for (int column = 0; column < columns; column++)
                for (int i = top * run; i < MIN(top + band, rows) * run; i++)
                    entry++->number =
                        (uint32_t)(((column * rows + i / run) * depth + k) * run + i % run);
}

typedef struct {
    int key;
    uint32_t number;
} Ranked;

static int by_key(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->key != b->key ? a->key - b->key : (int)a->number - (int)b->number;
}

/* Deals the series' numbers out by their keys: to its streams, the highest suffix first. */
static void deal(Binding *binding, const Series *series, Ranked *ranked) {
    qsort(ranked, series->items.count, sizeof *ranked, by_key);
    for (int suffix = series->has_suffix ? 9 : 0; suffix >= 0; suffix--)
        for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
            Entry *entry = &binding->entries[op];
            if (entry->series == series && (!series->has_suffix || entry->distance == suffix))
                entry->number = ranked++->number;
        }
}

static void note_use(const FragmentIndex *fragments, int *first_uses, const Operation *user,
                     int use) {
    EACH_OPERAND (operand, user) {
        int *first = &first_uses[fragment_of(fragments, *operand)];
        *first = *first ? MIN(*first, use) : use;
    }
}

static void infer_reads_and_packs(Binding *binding) {
    const MainLoop *loop = binding->loop;
    FragmentIndex fragments = index_fragments(loop->program->graph);
    int *first_uses = arena_new(loop->arena, int, fragments.count); /* an MFMA, plus 1 */
    for (uint32_t op = 0; op < binding->schedule.mfma_count; op++)
        note_use(&fragments, first_uses,
                 operation_of(binding, binding->entries->series, binding->entries[op].number),
                 (int)op + 1);
    for (const Series *series = loop->series; series < loop->series + SERIES_COUNT; series++) {
        if (!series->has_suffix || !series->items.count)
            continue;
        Ranked *ranked = arena_new(loop->arena, Ranked, series->items.count);
        for (uint32_t number = series->items.count; number-- > 0;) {
            const Operation *operation = operation_of(binding, series, number);
            int use = first_uses[fragment_of(&fragments, operation->result)];
            note_use(&fragments, first_uses, operation, use);
            ranked[number] = (Ranked){use, number};
        }
        deal(binding, series, ranked);
    }
}

/* The writes of the elements before `cut` are one step further ahead than `distance`. */
typedef struct {
    int distance, cut;
} Stagger;

static void stagger_copies(Binding *binding, int operand, Stagger stagger) {
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        const Series *series = series_at(binding->loop, family, operand);
        if (!series_copies(series) || !series->items.count)
            continue;
        Ranked *ranked = arena_new(binding->loop->arena, Ranked, series->items.count);
        for (uint32_t number = 0; number < series->items.count; number++)
            ranked[number] =
                (Ranked){item_at(binding, series, number)->element < stagger.cut, number};
        deal(binding, series, ranked);
        for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
            Entry *entry = &binding->entries[op];
            /* A load to registers is a step ahead of its write. */
            if (entry->series == series)
                entry->distance =
                    stagger.distance +
                    (item_at(binding, series, entry->number)->element < stagger.cut) +
                    (operation_of(binding, series, entry->number)->result.value.index != 0);
        }
    }
}

/* In the constraints of one op, or with NO_OP in all. */
static uint32_t count_faults(const Binding *binding, const Timeline *paths, uint32_t op) {
    uint32_t count = 0;
    for (uint32_t path = 0; path < binding->schedule.path_count; path++)
        VEC_EACH (constraint, binding->graph.constraints)
            count += (op == NO_OP || op == constraint->from || op == constraint->to) &&
                     is_broken(&paths[path], constraint);
    return count;
}

static void lay_out_paths(const Binding *binding, Timeline paths[MAX_CODE_PATHS]) {
    for (uint32_t path = 0; path < binding->schedule.path_count; path++)
        paths[path] = timeline_lay_out(binding->loop->arena, &binding->schedule, &binding->graph,
                                       binding->schedule.slots[path]);
}

/* The second of two pointer advances comes before the loads that are further ahead. */
static void constrain_advance(Binding *binding, const Series *loads, const Stream *advances) {
    const Stream *stream = schedule_stream(&binding->schedule, loads->name);
    for (uint32_t op = stream->first_op; op < stream->first_op + stream->count; op++) {
        bool is_further =
            binding->entries[op].distance > binding->entries[stream->first_op].distance;
        if (advances->count > is_further && binding->graph.ops[op].counter)
            vec_push(binding->loop->arena, binding->graph.constraints,
                     {.kind = PREREQUISITE, .from = advances->first_op + is_further, .to = op});
    }
}

static void infer_copies(Binding *binding, int operand, int least, int most) {
    const MainLoop *loop = binding->loop;
    const Series *loads = series_at(loop, FAMILY_LOAD, operand);
    const Series *stores = series_at(loop, FAMILY_STORE, operand);
    const Series *writes = stores->items.count ? stores : loads;
    const Stream *advances =
        schedule_stream(&binding->schedule, series_at(loop, FAMILY_ADVANCE, operand)->name);
    most = MIN(most, ALL_DISTANCES - (writes == stores));
    Stagger best = {least, 0};
    uint32_t fewest = INT_MAX;
    /* Waits for another operand's loads to registers hide how far ahead straight copies were. */
    bool takes_most = false;
    for (int other = 0; other < OPERAND_COUNT; other++)
        takes_most |= writes == loads && series_at(loop, FAMILY_STORE, other)->items.count;
    Timeline paths[MAX_CODE_PATHS];
    lay_out_paths(binding, paths);
    for (int distance = least; distance <= most && (fewest || takes_most); distance++)
        for (uint32_t number = 0; number < writes->items.count; number++) {
            Stagger stagger = {distance, item_at(binding, writes, number)->element};
            if ((number && stagger.cut == item_at(binding, writes, number - 1)->element) ||
                (stagger.cut && distance == most) ||
                (advances->count && advances->count != 1U + (stagger.cut > 0)))
                continue;
            stagger_copies(binding, operand, stagger);
            binding->graph.constraints.count = 0;
            add_lds_constraints(binding, writes);
            constrain_advance(binding, loads, advances);
            uint32_t faults = count_faults(binding, paths, NO_OP);
            if (faults < fewest + takes_most) {
                fewest = faults;
                best = stagger;
            }
        }
    stagger_copies(binding, operand, best);
}

void infer_entries(Binding *binding) {
    infer_mfmas(binding);
    infer_reads_and_packs(binding);
    int least = 1, most = INT_MAX;
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Entry *entry = &binding->entries[op];
        if (entry->series && entry->series->family == FAMILY_READ) {
            least = MAX(least, entry->distance);
            most = MIN(most, entry->distance + binding->loop->program->graph->stages);
        }
    }
    /* Any stagger shows which entries are accesses, and that is all that the waits count. */
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        stagger_copies(binding, operand, (Stagger){least, 0});
    describe_entries(binding);
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        infer_copies(binding, operand, least, most);
}

/* Matches the accesses of one stream to its entries. Both go by the op that they have so far. */
typedef struct {
    const Binding *binding;
    const Stream *stream;
    Timeline paths[MAX_CODE_PATHS];
    uint32_t *access_at; /* by entry, or NO_OP */
    bool *is_tried;      /* by entry */
} Matching;

static void trade_places(Matching *matching, uint32_t one, uint32_t two) {
    const Binding *binding = matching->binding;
    for (uint32_t path = 0; path < binding->schedule.path_count; path++)
        for (uint32_t copy = 0; copy < binding->graph.copy_count; copy++) {
            uint32_t *events =
                matching->paths[path].event_of + (size_t)copy * binding->schedule.op_count;
            uint32_t event = events[one];
            events[one] = events[two];
            events[two] = event;
        }
}

static bool suits(Matching *matching, uint32_t access, uint32_t entry) {
    const Entry *entries = matching->binding->entries;
    trade_places(matching, access, entry);
    bool is_right = entries[access].distance == entries[entry].distance &&
                    !count_faults(matching->binding, matching->paths, access);
    trade_places(matching, access, entry);
    return is_right;
}

/* Finds it an entry, by an augmenting path. */
static bool place_access(Matching *matching, uint32_t access) {
    const Stream *stream = matching->stream;
    for (uint32_t entry = stream->first_op; entry < stream->first_op + stream->count; entry++) {
        if (matching->is_tried[entry] || !suits(matching, access, entry))
            continue;
        matching->is_tried[entry] = true;
        if (matching->access_at[entry] == NO_OP ||
            place_access(matching, matching->access_at[entry])) {
            matching->access_at[entry] = access;
            return true;
        }
    }
    return false;
}

static void match_accesses(Binding *binding, Matching *matching) {
    Arena *arena = binding->loop->arena;
    uint32_t first = matching->stream->first_op, end = first + matching->stream->count;
    Vec(uint32_t) unplaced = {0};
    for (uint32_t op = first; op < end; op++) {
        matching->access_at[op] = suits(matching, op, op) ? op : NO_OP;
        if (matching->access_at[op] == NO_OP)
            vec_push(arena, unplaced, op);
    }
    VEC_EACH (access, unplaced) {
        matching->is_tried = arena_new(arena, bool, end);
        if (!place_access(matching, *access))
            return;
    }
    for (uint32_t op = first; op < end; op++)
        binding->entries[op].number =
            binding->loop->items.at[binding->item_of[matching->access_at[op]]].number;
}

/* Reads of 16-bit operands kept their order in all of 2763 loops tried, so there a mistake stays
 * one. */
static bool may_be_permuted(const Binding *binding, const Stream *stream) {
    if (!stream->count || !binding->graph.ops[stream->first_op].counter)
        return false;
    const Series *series = binding->entries[stream->first_op].series;
    const Graph *graph = binding->loop->program->graph;
    return series->family != FAMILY_READ ||
           type_bits(value_at(graph, operation_of(binding, series, 0)->result.value)->type) != 16;
}

void mend_inferred_numbers(Binding *binding) {
    uint32_t *access_at = arena_new(binding->loop->arena, uint32_t, binding->schedule.op_count);
    VEC_EACH (stream, binding->schedule.streams) {
        if (!may_be_permuted(binding, stream))
            continue;
        Matching matching = {binding, stream, .access_at = access_at};
        lay_out_paths(binding, matching.paths);
        if (!count_faults(binding, matching.paths, NO_OP))
            return;
        match_accesses(binding, &matching);
        describe_entries(binding);
        add_constraints(binding);
    }
}
