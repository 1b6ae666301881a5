/* The Multiplies run back to back and set the period. Everything else is fitted around them:
 *
 * - What depends on a sum, or outlives its iteration, keeps its place among them. The rest, which
 *   only prepares values for later operations, runs ahead.
 * - A fragment is read after the last use of its registers in the step before, and a latency ahead
 *   of its first use.
 * - A stage is busy from its first read to its last. What is left of `stages` periods is the time
 *   in which its copies issue and land, so reads are packed together only as far as that needs.
 * - Copies are spread evenly, because a burst overflows the memory queue and stalls the wave.
 * - A custom schedule overrules the prefetch distances that come of all this. */
#include "transforms/modulo_schedule.h"

#include "graph/widening.h"
#include "support/integers.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    int first, last;
} Uses;

typedef struct {
    Timed *timed;
    Uses uses;
    int latest;
} Producer;

typedef struct {
    Graph *graph;
    StepTimes *step;
    FragmentIndex fragments;
    Uses *uses;  /* by fragment */
    bool *stays; /* by value: its writers keep their places */
    int multiply_cycles;
} Timing;

static Uses *uses_of(const Timing *timing, Slice slice) {
    return &timing->uses[fragment_of(&timing->fragments, slice)];
}

static void forget_uses(Timing *timing) {
    for (uint32_t i = 0; i < timing->fragments.count; i++)
        timing->uses[i] = (Uses){INT_MAX, INT_MIN};
}

static void note_uses(Timing *timing, NodeId node, int time) {
    EACH_OPERAND (operand, operation_at(timing->graph, node))
        EACH_FRAGMENT (number, &timing->fragments, *operand) {
            Uses *uses = &timing->uses[number];
            *uses = (Uses){MIN(uses->first, time), MAX(uses->last, time)};
        }
}

static bool runs_ahead(const Timing *timing, NodeId node) {
    return !timing->stays[operation_at(timing->graph, node)->result.value.index];
}

/* A value can be made ahead if the step alone uses it, writes it once and then reads it. */
static void find_own_values(Timing *timing, bool *written) {
    enum { UNSEEN, WRITTEN, READ };
    Graph *graph = timing->graph;
    bool *in_step = arena_new(&graph->arena, bool, graph->control.nodes.count);
    bool *is_read = arena_new(&graph->arena, bool, graph->values.count);
    uint8_t *states = arena_new(&graph->arena, uint8_t, timing->fragments.count);
    VEC_EACH (timed, timing->step->compute) {
        const Operation *operation = operation_at(graph, timed->node);
        OpKind kind = kind_of(graph, timed->node);
        ValueId result = operation->result.value;
        in_step[timed->node.index] = written[result.index] = true;
        EACH_OPERAND (operand, operation) {
            is_read[operand->value.index] = true;
            states[fragment_of(&timing->fragments, *operand)] = READ;
        }
        if (!result.index)
            continue;
        uint8_t *state = &states[fragment_of(&timing->fragments, operation->result)];
        bool fills = kind == OP_LOAD_TILED ||
                     (kind == OP_LOAD_LDS && buffer_at(graph, operation->buffer)->follows_k);
        timing->stays[result.index] |= fills ? *state == READ : kind != OP_ASSIGN || *state;
        *state = WRITTEN;
    }
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (in_step[node.index])
            continue;
        timing->stays[operation->result.value.index] = true;
        EACH_OPERAND (operand, operation)
            timing->stays[operand->value.index] = true;
    }
    EACH_VALUE (value, graph)
        timing->stays[value.index] |= !is_read[value.index];
}

static void find_staying_values(Timing *timing) {
    Graph *graph = timing->graph;
    bool *written = arena_new(&graph->arena, bool, graph->values.count);
    timing->stays = arena_new(&graph->arena, bool, graph->values.count);
    find_own_values(timing, written);
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (timed, timing->step->compute) {
            const Operation *operation = operation_at(graph, timed->node);
            EACH_OPERAND (operand, operation)
                if (written[operand->value.index] && timing->stays[operand->value.index] &&
                    runs_ahead(timing, timed->node))
                    changed = timing->stays[operation->result.value.index] = true;
        }
    }
}

static int by_first_use(const void *left, const void *right) {
    const Producer *a = left, *b = right;
    return a->uses.first != b->uses.first ? a->uses.first - b->uses.first
                                          : a->timed->rank - b->timed->rank;
}

/* Times the operations of one kind, `gap` apart where their uses allow, and returns their span. */
static Uses place_producers(Timing *timing, OpKind kind, int span, int latency) {
    Graph *graph = timing->graph;
    int period = timing->step->period, count = 0;
    Producer *producers = arena_new(&graph->arena, Producer, timing->step->compute.count);
    VEC_EACH (timed, timing->step->compute)
        if (kind_of(graph, timed->node) == kind && runs_ahead(timing, timed->node))
            producers[count++] = (Producer){
                timed, .uses = *uses_of(timing, operation_at(graph, timed->node)->result)};
    qsort(producers, (size_t)count, sizeof *producers, by_first_use);
    int gap = count ? span / count : 0, time = INT_MAX;
    for (int i = count - 1; i >= 0; i--)
        time = producers[i].latest = MIN(time - gap, producers[i].uses.first - latency);
    /* The loop's prologue holds at most one step's worth. */
    time = MAX(time, 1 - period);
    for (int i = 0; i < count; i++) {
        const Producer *producer = &producers[i];
        if (i > 0)
            time = MAX(time, MIN(time + gap, producer->latest));
        /* Reads that outlast a period would take a second barrier, and a stage's worth of cover. */
        if (i > 0 && kind == OP_LOAD_LDS && graph->stages > 2)
            time = MIN(time, producers[0].timed->time + period - 1);
        time = MIN(MAX(time, producer->uses.last - period + timing->multiply_cycles),
                   producer->uses.first);
        producer->timed->time = time;
    }
    return count ? (Uses){producers[0].timed->time, time} : (Uses){INT_MAX, INT_MIN};
}

/* With few columns, it takes longer to widen the weights than to multiply them. */
static int widening_cycles_per_multiply(const Timing *timing) {
    enum { SLOT_CYCLES = 4 };
    int cycles = 0, multiplies = 0;
    VEC_EACH (timed, timing->step->compute) {
        const Operation *operation = operation_at(timing->graph, timed->node);
        OpKind kind = kind_of(timing->graph, timed->node);
        Widening widening;
        multiplies += kind == OP_MULTIPLY;
        if (kind == OP_ASSIGN && find_widening(timing->graph, operation, &widening))
            cycles += SLOT_CYCLES * operation->result.count *
                      slots_to_widen_eight(widening.from, widening.scale_type) / 8;
    }
    return cycles ? cycles / MAX(multiplies, 1) + 3 * SLOT_CYCLES : 0;
}

/* Returns the span in which the operations that keep their places may read LDS. */
static Uses time_in_order(Timing *timing) {
    Graph *graph = timing->graph;
    bool reads = false;
    int now = 0, widening = widening_cycles_per_multiply(timing);
    VEC_EACH (timed, timing->step->compute) {
        const Operation *operation = operation_at(graph, timed->node);
        OpKind kind = kind_of(graph, timed->node);
        if (kind == OP_MULTIPLY) {
            timing->multiply_cycles = MAX(multiply_shape(graph, operation).cycles, widening);
            now = timing->step->period;
            timing->step->period += timing->multiply_cycles;
        }
        timed->time = now;
        reads |= !runs_ahead(timing, timed->node) && operation_buffers(kind, operation, false);
    }
    return reads ? (Uses){0, timing->step->period - 1} : (Uses){INT_MAX, INT_MIN};
}

/* An Assign not yet timed counts as using its operands when its own result is first used. */
static void collect_uses(Timing *timing, bool assigns_timed) {
    Graph *graph = timing->graph;
    forget_uses(timing);
    for (uint32_t i = timing->step->compute.count; i-- > 0;) {
        const Timed *timed = &timing->step->compute.at[i];
        bool known = assigns_timed || !runs_ahead(timing, timed->node);
        note_uses(timing, timed->node,
                  known ? timed->time
                        : uses_of(timing, operation_at(graph, timed->node)->result)->first);
    }
}

/* The cycles for which all waves' operations of one kind keep a unit busy. */
static int busy_cycles(const Graph *graph, TimedList list, OpKind kind, int bytes_per_cycle) {
    int bytes = 0;
    VEC_EACH (timed, list)
        if (kind_of(graph, timed->node) == kind)
            bytes += MAX(operation_at(graph, timed->node)->access.bytes, 4) * graph_threads(graph);
    return bytes / bytes_per_cycle;
}

/* Buffers take turns. One may come from HBM and another from L2, and in bursts, each would leave
 * the other's path idle. */
static void spread(Timing *timing, OpKind kind, int from, int span) {
    Graph *graph = timing->graph;
    int *counts = arena_new(&graph->arena, int, graph->buffers.count), total = 0;
    int *placed = arena_new(&graph->arena, int, graph->buffers.count);
    VEC_EACH (timed, timing->step->copies)
        if (kind_of(graph, timed->node) == kind)
            counts[operation_at(graph, timed->node)->buffer.index]++, total++;
    for (int turn = 0; turn < total; turn++) {
        uint32_t due = 0;
        for (uint32_t i = 1; i < graph->buffers.count; i++)
            if (placed[i] < counts[i] &&
                (!due || placed[i] * counts[due] < placed[due] * counts[i]))
                due = i;
        int skipped = placed[due]++;
        VEC_EACH (timed, timing->step->copies)
            if (kind_of(graph, timed->node) == kind &&
                operation_at(graph, timed->node)->buffer.index == due && !skipped--)
                timed->time = from + turn * span / total;
    }
}

static void time_copies(Timing *timing, int issue_cycles) {
    Graph *graph = timing->graph;
    StepTimes *step = timing->step;
    const Target *target = graph->target;
    int window = step->publish_time - step->free_time;
    /* Where the latency cannot be covered, a copy still to be issued when the step before is
     * published would wait behind that step's latency too. But a burst must fit in flight. */
    bool small = issue_cycles * target->l1_bytes_per_cycle <= target->bytes_in_flight;
    int before_next = small && window > step->period ? window - step->period : window;
    int span = MAX(window - target->memory_latency_cycles, MIN(issue_cycles, before_next));
    spread(timing, OP_COPY_TO_LDS, step->free_time, MIN(MIN(span, step->period), window));

    /* Through registers, a load has a whole period to land, and its store comes late. */
    window = MIN(window, step->period);
    spread(timing, OP_STORE_LDS, step->publish_time - window,
           MAX(window - target->lds_latency_cycles, window / 2));
    forget_uses(timing);
    VEC_EACH (timed, step->copies)
        note_uses(timing, timed->node, timed->time);
    VEC_EACH (timed, step->copies)
        if (kind_of(graph, timed->node) == OP_LOAD_TILED)
            timed->time =
                uses_of(timing, operation_at(graph, timed->node)->result)->first - step->period;
}

/* The nearest time at which an operation runs that many iterations ahead. */
static int time_at_distance(const StepTimes *step, int time, int distance) {
    return MIN(MAX(time, -distance * step->period), (1 - distance) * step->period - 1);
}

/* Returns the greatest distance at which an operation with this trait runs. */
static int move_to_distances(const Graph *graph, const StepTimes *step, TimedList list,
                             unsigned trait) {
    int most = 0;
    VEC_EACH (timed, list) {
        int distance = graph->prefetch_distances[timed->node.index];
        timed->time = time_at_distance(step, timed->time, distance);
        if (kind_has(kind_of(graph, timed->node), trait))
            most = MAX(most, distance);
    }
    return most;
}

/* Moving every time to the nearest at its distance keeps the order of what shares an iteration, so
 * it breaks no dependence that the distances allow. */
static void follow_given_distances(const Graph *graph, StepTimes *step) {
    int reads = move_to_distances(graph, step, step->compute, READS_LDS);
    int writes = move_to_distances(graph, step, step->copies, WRITES_LDS);
    step->publish_time = time_at_distance(step, step->publish_time, reads);
    step->free_time = time_at_distance(step, step->free_time, writes);
    step->one_barrier = false;
}

void time_step(Graph *graph, StepTimes *step) {
    const Target *target = graph->target;
    Timing timing = {graph, step, .fragments = index_fragments(graph)};
    timing.uses = arena_new(&graph->arena, Uses, timing.fragments.count);
    find_staying_values(&timing);
    Uses in_place = time_in_order(&timing);
    int period = step->period, latency = target->lds_latency_cycles;
    collect_uses(&timing, false);
    place_producers(&timing, OP_ASSIGN, period * 7 / 8, latency);
    collect_uses(&timing, true);
    place_producers(&timing, OP_LOAD_TILED, period, period);

    int issue = busy_cycles(graph, step->copies, OP_COPY_TO_LDS, target->l1_bytes_per_cycle);
    int service = busy_cycles(graph, step->compute, OP_LOAD_LDS, target->lds_bytes_per_cycle);
    int behind = (graph->stages - 1) * period;
    step->one_barrier = graph->stages > 2 || in_place.first == 0 ||
                        behind >= target->memory_latency_cycles + 2 * issue;
    int span = step->one_barrier ? period : behind - target->memory_latency_cycles;
    span = MIN(MAX(span, service * 3 / 2), MAX(period - 2 * latency, period / 2));
    /* A long step reads further ahead: one wait then covers several reads, and the gaps at the top
     * of the loop are left to the address arithmetic, which cannot cross the branch. */
    Uses reads =
        place_producers(&timing, OP_LOAD_LDS, span, MAX(latency, MIN(period / 8, 2 * latency)));
    reads = (Uses){MIN(reads.first, in_place.first), MAX(reads.last, in_place.last)};

    step->publish_time = reads.first;
    step->one_barrier &= reads.last - reads.first < period;
    step->free_time = step->one_barrier
                          ? step->publish_time - behind
                          : MIN(reads.last + latency - behind - period, step->publish_time - 1);
    time_copies(&timing, issue);
    if (graph->prefetch_distances)
        follow_given_distances(graph, step);
}
