/* Moves TMA loads, and any copies beside them, to a producer wave, which runs ahead of the
 * consumers that multiply, from one tile into the next.
 *
 * A K loop's buffers become a ring of stages, with two mbarriers for each. `full` ends a phase when
 * the stage's bytes have arrived; `empty`, when every consumer has read them, in all the workgroups
 * that the copies write to. Both roles count their way round the ring, and the lap gives the phase.
 */
#include "transforms/warpgroups/passes.h"

typedef struct {
    Graph *graph;
    BufferId full, empty;
    ExprId stage, lap;
    bool lanes_copy;
} Ring;

Operation on_mbarrier(Graph *graph, BufferId mbarriers, ExprId number, SyncKind kind,
                      ExprId value) {
    return (Operation){.buffer = mbarriers,
                       .sync = {kind, .value = value,
                                .lds_offset = expr_times(&graph->exprs, number, MBARRIER_BYTES)}};
}

static BufferId add_mbarriers(Rewrite *resets, const char *name, int count, int arrivals) {
    Graph *graph = resets->graph;
    ExprPool *pool = &graph->exprs;
    BufferId mbarriers = graph_add_buffer(graph, (Buffer){name,
                                                          HEDDLE_F64,
                                                          {count, 1},
                                                          .rows = 1,
                                                          .row_bytes = count * MBARRIER_BYTES,
                                                          .stages = 1});
    for (int number = 0; number < count; number++) {
        Operation reset = on_mbarrier(graph, mbarriers, expr_int(pool, number), SYNC_RESET,
                                      expr_int(pool, arrivals));
        rewrite_add(resets, OP_SIGNAL, &reset);
    }
    return mbarriers;
}

BufferId add_later_mbarriers(Graph *graph, const char *name, int count, int arrivals) {
    Rewrite resets = {graph, .parent = graph_body(graph, graph->kernel, EDGE_BODY).at[0]};
    BufferId mbarriers = add_mbarriers(&resets, name, count, arrivals);
    install_before_old(&resets, EDGE_BODY);
    return mbarriers;
}

static bool holds_kind(const Graph *graph, NodeList body, OpKind kind) {
    VEC_EACH (node, body)
        if (kind_of(graph, *node) == kind)
            return true;
    return false;
}

static bool is_copy(const Graph *graph, NodeId node) {
    return kind_of(graph, node) == OP_TMA_LOAD || kind_of(graph, node) == OP_COPY_TO_LDS;
}

static Ring add_ring(Graph *graph, Rewrite *resets, NodeId node) {
    Loop *loop = &operation_at(graph, node)->loop;
    unsigned varies = expr_at(&graph->exprs, index_of(graph, loop->counter))->varies;
    loop->ring = coordinates_source(&graph->coordinates, "stage", DIM_RING, graph->stages, varies);
    loop->lap = coordinates_source(&graph->coordinates, "lap", DIM_RING, 2, varies);
    Ring ring = {graph, .stage = index_of(graph, loop->ring), index_of(graph, loop->lap)};
    int warpgroups = graph_waves(graph) / graph->target->matrix_waves;
    ring.lanes_copy = holds_kind(graph, graph_body(graph, node, EDGE_BODY), OP_COPY_TO_LDS);
    ring.full =
        add_mbarriers(resets, "full", graph->stages,
                      1 + ring.lanes_copy * graph_copying_waves(graph) * graph->target->lanes);
    ring.empty = add_mbarriers(resets, "empty", graph->stages, warpgroups * graph_receivers(graph));
    return ring;
}

static void add_phase_wait(const Ring *ring, Rewrite *body, BufferId mbarriers, int first_phase) {
    ExprPool *pool = &ring->graph->exprs;
    ExprId phase = expr_binary(pool, EXPR_XOR, ring->lap, expr_int(pool, first_phase));
    Operation wait = on_mbarrier(ring->graph, mbarriers, ring->stage, SYNC_PHASE, phase);
    /* Matrix instructions are to read what lanes wrote. */
    wait.sync.handover.writes = ring->graph->copies_widely && mbarriers.index == ring->full.index;
    rewrite_add(body, OP_WAIT, &wait);
}

/* One wave speaks for its warpgroup, whose Multiplies are one instruction. Arrivals from other
 * workgroups take several cycles each. */
static void add_release(const Ring *ring, Rewrite *body, ExprId stage, ExprId condition) {
    Graph *graph = ring->graph;
    ExprPool *pool = &graph->exprs;
    ExprId thread = expr_add(
        pool,
        expr_times(pool, index_of(graph, warpgroup_place(graph).member), graph->target->lanes),
        index_of(graph, graph->lane));
    Operation signal = on_mbarrier(graph, ring->empty, stage, SYNC_PHASE, (ExprId){0});
    signal.sync.active =
        expr_both(pool, condition, expr_less(pool, thread, expr_int(pool, graph_receivers(graph))));
    rewrite_add(body, OP_SIGNAL, &signal);
}

static void write_producer(const Ring *ring, NodeList old, Rewrite *producer) {
    Graph *graph = ring->graph;
    ExprPool *pool = &graph->exprs;
    ExprId bytes = expr_int(pool, 0),
           leads = graph->copies_widely ? is_first_producer(graph) : (ExprId){0};
    VEC_EACH (node, old) {
        Operation *copy = operation_at(graph, *node);
        if (!is_copy(graph, *node))
            continue;
        buffer_at(graph, copy->buffer)->stages = graph->stages;
        copy->stage = ring->stage;
        if (kind_of(graph, *node) != OP_TMA_LOAD)
            continue;
        if (copy->tma.element == 0)
            bytes = expr_add(pool, bytes, staged_bytes(graph, copy->tile));
        copy->tma.active = expr_both(pool, copy->tma.active, leads);
        copy->tma.mbarrier = ring->full;
        copy->tma.mbarrier_offset = expr_times(pool, ring->stage, MBARRIER_BYTES);
    }
    /* A new mbarrier has just left phase 1, so the first lap does not wait. */
    add_phase_wait(ring, producer, ring->empty, 1);
    Operation expect = on_mbarrier(ring->graph, ring->full, ring->stage, SYNC_BYTES, bytes);
    expect.sync.active = leads;
    rewrite_add(producer, OP_SIGNAL, &expect);
    VEC_EACH (node, old)
        if (kind_of(graph, *node) == OP_TMA_LOAD)
            rewrite_keep(producer, *node);
    VEC_EACH (node, old)
        if (kind_of(graph, *node) == OP_COPY_TO_LDS)
            rewrite_keep(producer, *node);
    Operation arrive = on_mbarrier(graph, ring->full, ring->stage, SYNC_COPIES, (ExprId){0});
    if (ring->lanes_copy)
        rewrite_add(producer, OP_SIGNAL, &arrive);
}

/* No workgroup may end while another of its cluster can still signal to it, nor a lane while its
 * copies are under way. So the producer waits for every stage once more. */
static void write_ending(const Ring *ring, Rewrite *ending) {
    ExprPool *pool = &ring->graph->exprs;
    ExprId this_lap = expr_binary(pool, EXPR_XOR, ring->lap, expr_int(pool, 1));
    for (int i = 0;
         (graph_receivers(ring->graph) > 1 || ring->lanes_copy) && i < ring->graph->stages; i++) {
        ExprId stage = expr_int(pool, i),
               is_past = expr_convert(pool, SCALAR_I32, expr_less(pool, stage, ring->stage));
        Operation wait = on_mbarrier(ring->graph, ring->empty, stage, SYNC_PHASE,
                                     expr_binary(pool, EXPR_XOR, this_lap, is_past));
        rewrite_add(ending, OP_WAIT, &wait);
    }
}

/* A stage is released after the last Wait or Barrier for its Multiplies. If nothing follows a Wait,
 * they are left running into the next iteration, and `after` the loop the last are waited for. */
static void write_consumer(const Ring *ring, Rewrite *loop, Rewrite *after) {
    Graph *graph = ring->graph;
    ExprPool *pool = &graph->exprs;
    const NodeId *last_wait = loop->old.at + loop->old.count - 1;
    bool trails = kind_of(graph, *last_wait) == OP_WAIT;
    while (kind_of(graph, *last_wait) != OP_WAIT &&
           (kind_of(graph, *last_wait) != OP_BARRIER ||
            operation_at(graph, *last_wait)->sync.kind != SYNC_WARPGROUP))
        last_wait--;
    add_phase_wait(ring, loop, ring->full, 0);
    VEC_EACH (node, loop->old) {
        if (kind_of(graph, *node) == OP_MULTIPLY || kind_of(graph, *node) == OP_LOAD_LDS)
            operation_at(graph, *node)->stage = ring->stage;
        if (!is_copy(graph, *node))
            rewrite_keep(loop, *node);
        if (node == last_wait && !trails)
            add_release(ring, loop, ring->stage, (ExprId){0});
    }
    if (!trails)
        return;
    ExprId zero = expr_int(pool, 0),
           counter = index_of(graph, operation_at(graph, loop->parent)->loop.counter);
    ExprId previous = expr_plus(pool,
                                expr_select(pool, expr_less(pool, zero, ring->stage), ring->stage,
                                            expr_int(pool, graph->stages)),
                                -1);
    operation_at(graph, *last_wait)->sync.pending = 1;
    add_release(ring, loop, previous, expr_less(pool, zero, counter));
    rewrite_add_sync(after, OP_WAIT, SYNC_MULTIPLIES);
    add_release(ring, after, previous, (ExprId){0});
}

/* Deals a body out to the two roles. A loop or an if that holds copies is repeated in both. */
static void divide_body(Rewrite *resets, Rewrite *ending, Rewrite *consumer, Rewrite *producer) {
    Graph *graph = resets->graph;
    VEC_EACH (node, consumer->old) {
        OpKind kind = kind_of(graph, *node);
        NodeId repeated = {0};
        rewrite_keep(consumer, *node);
        for (EdgeKind side = EDGE_BODY; kind_has(kind, HAS_BODY) && side <= EDGE_ELSE; side++) {
            Rewrite inside = {graph, *node, .old = graph_body(graph, *node, side)},
                    copies = {.graph = graph};
            if (holds_kind(graph, inside.old, OP_TMA_LOAD)) {
                Ring ring = add_ring(graph, resets, *node);
                write_producer(&ring, inside.old, &copies);
                write_ending(&ring, ending);
                write_consumer(&ring, &inside, consumer);
            } else {
                divide_body(resets, ending, &inside, &copies);
            }
            Operation same = *operation_at(graph, *node);
            if (copies.new.count && !repeated.index)
                repeated = rewrite_add(producer, kind, &same);
            graph_set_body(graph, repeated, side, copies.new);
            graph_set_body(graph, *node, side, inside.new);
        }
    }
}

void specialise_waves(Graph *graph) {
    ExprPool *pool = &graph->exprs;
    if (!graph->target->tma_row_bytes)
        return;
    Rewrite kernel = {.graph = graph}, resets = kernel, ending = kernel, producer = kernel;
    Rewrite consumer = {graph, .old = graph_body(graph, graph->kernel, EDGE_BODY)};
    divide_body(&resets, &ending, &consumer, &producer);
    if (!producer.new.count)
        return;
    VEC_EACH (node, ending.new)
        rewrite_keep(&producer, *node);
    graph->producer_waves = graph_copying_waves(graph);
    ExprId wave = any_wave(graph), consumers = expr_int(pool, graph_consumer_waves(graph));
    ExprId is_first = expr_less(pool, wave, expr_int(pool, 1));
    graph_set_body(graph,
                   rewrite_add(&kernel, OP_CONDITIONAL,
                               &(Operation){.conditional = {is_first, .one_lane = true}}),
                   EDGE_BODY, resets.new);
    rewrite_add_sync(&kernel, OP_BARRIER, SYNC_CLUSTER);
    NodeId roles =
        rewrite_add(&kernel, OP_CONDITIONAL,
                    &(Operation){.conditional.condition = expr_less(pool, wave, consumers)});
    graph_set_body(graph, roles, EDGE_BODY, consumer.new);
    graph_set_body(graph, roles, EDGE_ELSE, producer.new);
    graph_set_body(graph, graph->kernel, EDGE_BODY, kernel.new);
}
