/* Software-pipelines each K loop whose tiles lanes copy to LDS. Every operation of a K step gets a
 * time (modulo_schedule.c); one whose time is d periods early runs d iterations ahead, and the
 * steps that have no iteration to run in make up a prologue. The loop has no tail: copies for steps
 * past the last are switched off.
 *
 * Staging and synchronising start the body with: free the buffers, copy (with care if this is the
 * first iteration), publish. A loop that branches or synchronises beyond that is left as it is. */
#include "transforms/modulo_schedule.h"
#include "transforms/passes.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    NodeId node;
    int distance, time, rank; /* the time is within one period */
    int first_step;           /* it is left out of earlier ones */
} Slot;

typedef struct {
    Graph *graph;
    Loop loop;
    NodeList careful;
    NodeList hoisted; /* from after the loop */
    Vec(Slot) slots;
    NodeId publish; /* the last Wait */
} Pipeline;

static void add_slot(Pipeline *pipeline, Timed timed, int period, int first_step) {
    int distance = (int)ceil_div(MAX(-timed.time, 0), period);
    vec_push(&pipeline->graph->arena, pipeline->slots,
             (Slot){timed.node, distance, timed.time + distance * period, timed.rank, first_step});
}

/* At equal times the older step goes first. */
static int by_time(const void *left, const void *right) {
    const Slot *a = left, *b = right;
    if (a->time != b->time)
        return a->time - b->time;
    return a->distance != b->distance ? a->distance - b->distance : a->rank - b->rank;
}

static bool is_handover(const Graph *graph, NodeId node) {
    return kind_payload(kind_of(graph, node)) == PAYLOAD_SYNC &&
           operation_at(graph, node)->sync.kind == SYNC_LDS;
}

static bool can_pipeline(const Graph *graph, NodeList body) {
    bool copies = false, multiplies = false;
    VEC_EACH (node, body) {
        OpKind kind = kind_of(graph, *node);
        const Operation *operation = operation_at(graph, *node);
        if (kind == OP_CONDITIONAL && operation->conditional.first_step)
            copies = true;
        else if (kind_has(kind, HAS_BODY | WRITES_LDS) || kind == OP_READ_SCALAR ||
                 (kind_payload(kind) == PAYLOAD_SYNC && operation->sync.kind != SYNC_LDS &&
                  operation->sync.kind != SYNC_MULTIPLIES))
            return false;
        multiplies |= kind == OP_MULTIPLY;
    }
    return copies && multiplies;
}

static void plan_slots(Pipeline *pipeline, NodeList body) {
    Graph *graph = pipeline->graph;
    StepTimes step = {0};
    TimedList frees = {0}, publishes = {0};
    int rank = 0;
    VEC_EACH (node, body) {
        OpKind kind = kind_of(graph, *node);
        if (kind == OP_CONDITIONAL) {
            NodeList fast = graph_body(graph, *node, EDGE_ELSE);
            pipeline->careful = graph_body(graph, *node, EDGE_BODY);
            VEC_EACH (copy, fast)
                vec_push(&graph->arena, step.copies, (Timed){*copy, .rank = rank++});
            control_remove_node(&graph->control, *node);
            continue;
        }
        TimedList *list = !is_handover(graph, *node) ? &step.compute
                          : step.copies.count        ? &publishes
                                                     : &frees;
        vec_push(&graph->arena, *list, (Timed){*node, .rank = rank++});
        if (kind == OP_WAIT && list == &publishes)
            pipeline->publish = *node;
    }
    time_step(graph, &step);

    VEC_EACH (timed, frees) {
        timed->time = step.free_time - step.one_barrier;
        if (step.one_barrier && kind_of(graph, timed->node) == OP_BARRIER)
            control_remove_node(&graph->control, timed->node);
        else
            add_slot(pipeline, *timed, step.period, graph->stages);
    }
    VEC_EACH (timed, step.copies)
        add_slot(pipeline, *timed, step.period, 1);

    VEC_EACH (timed, publishes)
        add_slot(pipeline, (Timed){timed->node, step.publish_time, timed->rank}, step.period, 0);
    VEC_EACH (timed, step.compute)
        add_slot(pipeline, *timed, step.period, 0);
    if (pipeline->slots.count)
        qsort(pipeline->slots.at, pipeline->slots.count, sizeof(Slot), by_time);
}

/* Makes an operation work on the step `distance` after `base`. */
static void advance(const Pipeline *pipeline, NodeId node, ExprId base, int distance) {
    Graph *graph = pipeline->graph;
    ExprPool *pool = &graph->exprs;
    OpKind kind = kind_of(graph, node);
    Operation *operation = operation_at(graph, node);
    bool frees = kind == OP_WAIT && operation->sync.handover.reads;
    operation->distance = frees ? distance - graph->stages : distance;
    uint32_t buffers =
        operation_buffers(kind, operation, false) | operation_buffers(kind, operation, true);
    if (!buffers && !operation->iteration.index)
        return;
    ExprId step = expr_plus(pool, base, distance);
    for (; buffers; buffers &= buffers - 1) {
        Buffer *buffer = &graph->buffers.at[__builtin_ctz(buffers)];
        if (buffer->follows_k && !buffer->bundle_steps) {
            buffer->stages = graph->stages;
            operation->stage = expr_modulo(pool, step, graph->stages);
        }
    }
    operation->iteration =
        expr_replace(pool, operation->iteration, index_of(graph, pipeline->loop.counter), step);
    if (kind_has(kind, READS_MEMORY))
        operation->enabled = expr_less(pool, step, pipeline->loop.count);
}

static bool only_loads(const Graph *graph, NodeId node) {
    return kind_has(kind_of(graph, node), READS_MEMORY);
}

static bool sets_constants(const Graph *graph, NodeId node) {
    return kind_of(graph, node) == OP_ASSIGN && !operation_at(graph, node)->operands[0].value.index;
}

/* All loads go out first. What must wait for them, and the clearing of the accumulators, which can
 * hide behind them, come just before the first step is published. */
static void add_prologue(Pipeline *pipeline, Rewrite *outer) {
    Graph *graph = pipeline->graph;
    ExprId zero = expr_int(&graph->exprs, 0);
    NodeList later = {0};
    uint32_t kept = outer->new.count;
    while (kept && sets_constants(graph, outer->new.at[kept - 1]))
        kept--;
    for (uint32_t i = kept; i < outer->new.count; i++)
        vec_push(&graph->arena, later, outer->new.at[i]);
    outer->new.count = kept;
    VEC_EACH (node, pipeline->hoisted)
        vec_push(&graph->arena, later, *node);
    VEC_EACH (node, pipeline->careful) {
        advance(pipeline, *node, zero, 0);
        vec_push(&graph->arena, *(only_loads(graph, *node) ? &outer->new : &later), *node);
    }
    for (int iteration = -ALL_DISTANCES; iteration < 0; iteration++)
        VEC_EACH (slot, pipeline->slots) {
            int step = iteration + slot->distance;
            if (step < slot->first_step)
                continue;
            if ((slot->node.index == pipeline->publish.index && step == 0) ||
                kind_of(graph, slot->node) == OP_ASSIGN) {
                VEC_EACH (node, later)
                    rewrite_keep(outer, *node);
                later.count = 0;
            }
            Operation early = *operation_at(graph, slot->node);
            early.original = slot->node;
            advance(pipeline, rewrite_add(outer, kind_of(graph, slot->node), &early), zero, step);
        }
    VEC_EACH (node, later)
        rewrite_keep(outer, *node);
}

/* The first loads after a K loop can hide behind it, as far as registers allow. Returns how many.
 */
static uint32_t loads_to_hoist(const Graph *graph, NodeList loop, const NodeId *after,
                               const NodeId *end) {
    int sums = summed_elements(graph, loop), registers = sums ? hoisted_load_registers(sums) : 0;
    const NodeId *node = after;
    for (; node < end && kind_of(graph, *node) == OP_LOAD_TILED; node++) {
        const Operation *load = operation_at(graph, *node);
        int fragment = value_fragment(graph, load->result.value);
        if (load->result.first % fragment == 0)
            registers -= MAX(fragment * value_element_bits(graph, load->result.value) / 32,
                             graph->producer_waves);
        if (registers < 0)
            break;
    }
    return (uint32_t)(node - after);
}

static bool any_touches(Graph *graph, const NodeId *node, const NodeId *end, ValueId value) {
    bool touches = false;
    for (; node < end; node++) {
        touches |= operation_at(graph, *node)->result.value.index == value.index;
        EACH_OPERAND (operand, operation_at(graph, *node))
            touches |= operand->value.index == value.index;
        for (EdgeKind side = EDGE_BODY;
             kind_has(kind_of(graph, *node), HAS_BODY) && side <= EDGE_ELSE; side++) {
            NodeList inside = graph_body(graph, *node, side);
            touches |=
                inside.count && any_touches(graph, inside.at, inside.at + inside.count, value);
        }
    }
    return touches;
}

/* Moves those that start at `after` back to `to`. */
static void move_loads(Graph *graph, NodeList loop, NodeId *to, NodeId *after, const NodeId *end) {
    for (uint32_t i = loads_to_hoist(graph, loop, after, end); i; i--, after++, to++) {
        NodeId load = *after;
        if (any_touches(graph, to, after, operation_at(graph, load)->result.value))
            return;
        EACH_OPERAND (index, operation_at(graph, load))
            if (any_touches(graph, to, after, index->value))
                return;
        memmove(to + 1, to, (size_t)(after - to) * sizeof *to);
        *to = load;
    }
}

/* Whether a load may pass it. One that depends on a store has a SYNC_MEMORY before it. */
static bool only_computes(Graph *graph, NodeId node) {
    OpKind kind = kind_of(graph, node);
    if (!kind_has(kind, HAS_BODY))
        return kind == OP_ASSIGN || kind == OP_MULTIPLY || kind == OP_STORE_LDS ||
               kind == OP_LOAD_LDS || is_handover(graph, node);
    bool computes = !is_k_loop(graph, node);
    for (EdgeKind side = EDGE_BODY; side <= EDGE_ELSE; side++) {
        NodeList inside = graph_body(graph, node, side);
        VEC_EACH (child, inside)
            computes &= kind_of(graph, *child) == OP_LOAD_TILED || only_computes(graph, *child);
    }
    return computes;
}

/* Waves that share K first add up their sums through LDS, and a branch on the sums may redo them.
 */
static void hoist_over_completion(Graph *graph, NodeList loop, NodeId *first, const NodeId *end) {
    bool completes_sums = graph->waves_k > 1;
    NodeId *after = first;
    for (; after < end && only_computes(graph, *after); after++)
        completes_sums |= kind_of(graph, *after) == OP_CONDITIONAL &&
                          operation_at(graph, *after)->operands[0].value.index;
    if (completes_sums)
        move_loads(graph, loop, first, after, end);
}

/* Where a producer feeds the loop, only its last Wait and Signals come between. */
static void hoist_over_ring_loop(Rewrite *outer, NodeList loop, NodeId *node, const NodeId *end) {
    Graph *graph = outer->graph;
    NodeId *after = node + 1;
    while (after < end && kind_payload(kind_of(graph, *after)) == PAYLOAD_SYNC &&
           (kind_of(graph, *after) == OP_SIGNAL
                ? operation_at(graph, *after)->buffer.index != 0
                : operation_at(graph, *after)->sync.kind == SYNC_MULTIPLIES))
        after++;
    move_loads(graph, loop, node, after, end);
}

static void pipeline_loops(Rewrite *outer) {
    Graph *graph = outer->graph;
    uint32_t reused_buffers = 0;
    for (NodeId *end = outer->old.at + outer->old.count, *node = end; node-- > outer->old.at;)
        if (is_k_loop(graph, *node) && operation_at(graph, *node)->loop.ring.index)
            hoist_over_ring_loop(outer, graph_body(graph, *node, EDGE_BODY), node, end);
    for (NodeId *node = outer->old.at, *end = node + outer->old.count; node < end; node++) {
        NodeList body =
            is_k_loop(graph, *node) ? graph_body(graph, *node, EDGE_BODY) : (NodeList){0};
        Pipeline pipeline = {graph, .loop = operation_at(graph, *node)->loop};
        if (graph->stages > 1 && can_pipeline(graph, body)) {
            Rewrite inner = {.graph = graph};
            plan_slots(&pipeline, body);
            hoist_over_completion(graph, body, node + 1, end);
            pipeline.hoisted = (NodeList){node + 1, loads_to_hoist(graph, body, node + 1, end)};
            add_prologue(&pipeline, outer);
            VEC_EACH (slot, pipeline.slots) {
                advance(&pipeline, slot->node, index_of(graph, pipeline.loop.counter),
                        slot->distance);
                rewrite_keep(&inner, slot->node);
            }
            graph_set_body(graph, *node, EDGE_BODY, inner.new);
            if (expr_at(&graph->exprs, index_of(graph, pipeline.loop.counter))->varies !=
                VARIES_BY_LOOP)
                reused_buffers |= operation_at(graph, pipeline.publish)->sync.handover.buffers;
        }
        rewrite_keep(outer, *node);
        node += pipeline.hoisted.count;
    }
    /* An enclosing loop would come back with the last steps' accesses still under way. A Wait at
     * its top would hold the first copies up, for arguments that they do not need. */
    if (reused_buffers)
        rewrite_add_handover(outer, (Sync){SYNC_LDS, .handover = {reused_buffers, true, true}},
                             ALL_DISTANCES);
}

void pipeline_k_loops(Graph *graph) {
    rewrite_bodies(graph, pipeline_loops);
}
