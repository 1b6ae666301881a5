/* The simplify passes against closures that are computed the slow way. */
#include "graph/graph.h"
#include "support/integers.h"
#include "tests/transforms/graph_shapes.h"
#include "transforms/simplify.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 48, RANDOM_GRAPHS = 400 };

typedef struct {
    Graph graph;
    unsigned short seed[3];
    const GraphShape *shape;
} Trial;

static void run_trial(void (*job)(void *context), unsigned short seed, const GraphShape *shape) {
    Trial trial = {.seed = {seed, seed, seed}, .shape = shape};
    graph_init(&trial.graph);
    cr_assert_eq(arena_run(&trial.graph.arena, job, &trial), HEDDLE_OK, "%s",
                 heddle_error_message());
    arena_free(&trial.graph.arena);
}

static uint32_t below(Trial *trial, uint32_t limit) {
    return (uint32_t)nrand48(trial->seed) % limit;
}

/* Nodes are placed in random order, so that creation order is no topological one. Each joins a
 * body of an earlier node, and follows some of that body's members. */
static void build_nested(Trial *trial) {
    ControlGraph *graph = &trial->graph.control;
    uint32_t count = 2 + below(trial, MOST_NODES - 2), density = 1 + below(trial, 8);
    uint32_t nop_share = below(trial, 8), owners[MOST_NODES] = {0};
    EdgeKind sides[MOST_NODES] = {0};
    NodeId nodes[MOST_NODES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = below(trial, i + 1);
        nodes[i] = nodes[other];
        nodes[other] =
            control_add_node(graph, below(trial, 10) < nop_share ? OP_NOP : OP_ASSIGN, NULL);
    }
    for (uint32_t i = 1; i < count; i++) {
        uint32_t other = below(trial, i);
        bool nests = other == 0 || below(trial, 8) == 0, placed = false;
        owners[i] = nests ? other : owners[other];
        sides[i] = !nests ? sides[other] : below(trial, 4) ? EDGE_BODY : EDGE_ELSE;
        for (uint32_t before = 1; before < i; before++)
            while (owners[before] == owners[i] && sides[before] == sides[i] &&
                   below(trial, 20) < density) {
                control_add_edge(graph, EDGE_SEQUENCE, nodes[before], nodes[i]);
                placed = true;
            }
        while (!placed || below(trial, 3) == 0) {
            control_add_edge(graph, sides[i], nodes[owners[i]], nodes[i]);
            placed = true;
        }
        if (below(trial, 16) == 0)
            control_add_edge(graph, EDGE_CARRIED, nodes[i], nodes[other]);
    }
}

/* Marks `node` and all that edges of `kind` lead to from it. */
static void mark_from(const ControlGraph *graph, NodeId node, EdgeKind kind, bool *marks) {
    if (marks[node.index])
        return;
    marks[node.index] = true;
    EACH_EDGE_OUT (edge, graph, node)
        if (graph->edges.at[edge.index].kind == kind)
            mark_from(graph, graph->edges.at[edge.index].to, kind, marks);
}

typedef struct {
    bool in_body[MOST_NODES][EDGE_KIND_COUNT][MOST_NODES]; /* owner, side, member */
    bool runs_before[MOST_NODES][MOST_NODES];
} Meaning;

static void mark_with_bodies(const Meaning *meaning, uint32_t node, bool *marks) {
    marks[node] = true;
    for (uint32_t inner = 0; inner < MOST_NODES; inner++)
        if (meaning->in_body[node][EDGE_BODY][inner] || meaning->in_body[node][EDGE_ELSE][inner])
            mark_with_bodies(meaning, inner, marks);
}

static void find_meaning(const ControlGraph *graph, Meaning *meaning) {
    memset(meaning, 0, sizeof *meaning);
    EACH_EDGE (id, graph) {
        const ControlEdge *edge = &graph->edges.at[id.index];
        if (edge->kind != EDGE_CARRIED)
            mark_from(graph, edge->to, EDGE_SEQUENCE,
                      meaning->in_body[edge->from.index][edge->kind]);
    }
    EACH_NODE (node, graph) {
        bool earlier[MOST_NODES] = {0}, later[MOST_NODES] = {0};
        mark_with_bodies(meaning, node.index, earlier);
        EACH_NODE (next, graph)
            if (meaning->in_body[node.index][EDGE_SEQUENCE][next.index])
                mark_with_bodies(meaning, next.index, later);
        EACH_NODE (first, graph)
            EACH_NODE (second, graph)
                meaning->runs_before[first.index][second.index] |=
                    earlier[first.index] && later[second.index];
    }
    EACH_NODE (any, graph)
        memset(meaning->in_body[any.index][EDGE_SEQUENCE], 0, MOST_NODES);
    for (uint32_t nop = 1; nop < graph->nodes.count; nop++)
        for (uint32_t other = 0; graph->nodes.at[nop].kind == OP_NOP && other < MOST_NODES;
             other++) {
            meaning->in_body[other][EDGE_BODY][nop] = meaning->in_body[other][EDGE_ELSE][nop] =
                false;
            meaning->runs_before[other][nop] = meaning->runs_before[nop][other] = false;
        }
}

/* The definition: would the edge's end still be reached without it? */
static bool is_redundant(const ControlGraph *graph, EdgeId id, const char *pass, bool *marks) {
    const ControlEdge *edge = &graph->edges.at[id.index];
    bool nested = strcmp(pass, "reduce-body") == 0;
    const char *own_pass = edge->kind == EDGE_SEQUENCE ? "redundant-sequence" : "redundant-body";
    if (edge->kind == EDGE_CARRIED ||
        (nested ? edge->kind != EDGE_BODY
                : strcmp(pass, own_pass) != 0 && strcmp(pass, "simplify") != 0))
        return false;
    memset(marks, 0, graph->nodes.count);
    EACH_EDGE_OUT (other_id, graph, edge->from) {
        const ControlEdge *other = &graph->edges.at[other_id.index];
        if (other->kind == edge->kind &&
            (other->to.index != edge->to.index || other_id.index < id.index))
            mark_from(graph, other->to, nested ? EDGE_BODY : EDGE_SEQUENCE, marks);
    }
    return marks[edge->to.index];
}

/* Checks every `stride`th edge. */
static EdgeList check_listing(const ControlGraph *graph, const char *pass, uint32_t stride) {
    EdgeList listed = simplify_list_edges(graph, pass, graph->arena);
    bool *marks = arena_new(graph->arena, bool, graph->nodes.count);
    uint32_t next = 0, wrong_edge = 0;
    EACH_EDGE (edge, graph) {
        bool is_listed = next < listed.count && listed.at[next].index == edge.index;
        next += is_listed;
        if (edge.index % stride == 0 && is_listed != is_redundant(graph, edge, pass, marks))
            wrong_edge = edge.index;
    }
    cr_assert(!wrong_edge && next == listed.count, "%s misjudges edge %u", pass, wrong_edge);
    return listed;
}

static bool nop_must_stay(const ControlGraph *graph, NodeId nop) {
    bool seen[EDGE_KIND_COUNT][MOST_NODES] = {0};
    uint32_t inputs = 0, outputs = 0;
    EACH_EDGE (id, graph) {
        const ControlEdge *edge = &graph->edges.at[id.index];
        bool leaves = edge->from.index == nop.index, enters = edge->to.index == nop.index;
        if ((leaves && edge->kind != EDGE_SEQUENCE) || (enters && edge->kind == EDGE_CARRIED))
            return true;
        bool *was_seen = &seen[edge->kind][leaves ? edge->to.index : edge->from.index];
        outputs += leaves && !*was_seen;
        inputs += enters && !*was_seen;
        *was_seen |= leaves || enters;
    }
    return inputs * outputs > inputs + outputs;
}

static uint32_t count_edges(const ControlGraph *graph, bool only_carried) {
    uint32_t count = 0;
    EACH_EDGE (edge, graph)
        count += !only_carried || graph->edges.at[edge.index].kind == EDGE_CARRIED;
    return count;
}

static ControlGraph after_pass(const ControlGraph *graph, const char *pass) {
    ControlGraph copy = {.arena = graph->arena};
    control_copy(&copy, graph);
    simplify_run_pass(&copy, pass);
    return copy;
}

static void check_meaning_is_kept(void *context) {
    static const char *const passes[] = {"redundant-sequence", "redundant-body", "redundant-nop",
                                         "simplify"};
    const ControlGraph *graph = &((Trial *)context)->graph.control;
    build_nested(context);
    Meaning before, after;
    find_meaning(graph, &before);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        ControlGraph result = after_pass(graph, passes[i]);
        find_meaning(&result, &after);
        cr_assert(memcmp(&before, &after, sizeof before) == 0, "%s changes the meaning", passes[i]);
        cr_assert_eq(count_edges(&result, true), count_edges(graph, true));
        cr_assert_leq(count_edges(&result, false), count_edges(graph, false));
    }
}

static void check_result_is_minimal(void *context) {
    const ControlGraph *graph = &((Trial *)context)->graph.control;
    build_nested(context);
    ControlGraph results[] = {after_pass(graph, "simplify"), after_pass(graph, "redundant-nop")};
    cr_assert_eq(check_listing(&results[0], "simplify", 1).count, 0);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        EACH_NODE (node, graph) {
            const ControlNode *at = &results[i].nodes.at[node.index];
            if (at->kind == OP_NOP ? !at->removed && !nop_must_stay(&results[i], node)
                                   : at->removed)
                cr_assert_fail("node %u is wrongly kept or removed", node.index);
        }
}

/* Edges of any kind between any nodes, as `heddle graph` allows. */
static void check_edge_passes(void *context) {
    static const char *const passes[] = {"redundant-sequence", "redundant-body", "reduce-body"};
    Trial *trial = context;
    ControlGraph *graph = &trial->graph.control;
    uint32_t count = 2 + below(trial, 150);
    for (uint32_t i = 0; i < count; i++)
        control_add_node(graph, OP_ASSIGN, NULL);
    for (uint32_t edges = below(trial, 6 * count); edges > 0; edges--) {
        uint32_t to = 1 + below(trial, count - 1), from = to + 1 + below(trial, count - to);
        control_add_edge(graph, below(trial, 5) % EDGE_KIND_COUNT, (NodeId){from}, (NodeId){to});
    }
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        EdgeList listed = check_listing(graph, passes[i], 1);
        ControlGraph result = after_pass(graph, passes[i]);
        cr_assert_eq(count_edges(&result, false) + listed.count, count_edges(graph, false));
        cr_assert_eq(check_listing(&result, passes[i], 1).count, 0);
    }
}

/* Large enough, with edges long enough, that paths are retired. */
static void check_far_edges(void *context) {
    enum { COUNT = 3000 };
    Trial *trial = context;
    ControlGraph *graph = &trial->graph.control;
    uint32_t chains = 1 + below(trial, 12);
    for (uint32_t to = 1; to <= COUNT; to++) {
        NodeId node = control_add_node(graph, OP_ASSIGN, NULL);
        if (to > chains && below(trial, 200))
            control_add_edge(graph, EDGE_SEQUENCE, (NodeId){to - chains}, node);
        for (uint32_t reach = 4; reach < 2 * COUNT && to > 1; reach *= 32)
            if (below(trial, 3) == 0)
                control_add_edge(graph, EDGE_SEQUENCE,
                                 (NodeId){to - 1 - below(trial, MIN(reach, to - 1))}, node);
    }
    check_listing(graph, "simplify", 3);
}

static void check_shape(void *context) {
    Trial *trial = context;
    trial->shape->build(&trial->graph.control, 2000);
    check_listing(&trial->graph.control, "simplify", 11);
    simplify(&trial->graph.control);
    cr_assert_eq(check_listing(&trial->graph.control, "simplify", 11).count, 0, "%s",
                 trial->shape->name);
}

/* Handles are never reused, so their count shows how often edges were moved. */
static void check_large_shape(void *context) {
    enum { SIZE = 50000 };
    Trial *trial = context;
    ControlGraph *graph = &trial->graph.control;
    trial->shape->build(graph, SIZE);
    uint32_t edges_before = graph->edges.count;
    simplify(graph);
    cr_assert_leq(graph->edges.count, 3 * edges_before, "%s", trial->shape->name);
    size_t bytes_before = graph->arena->reserved_bytes;
    cr_assert_eq(simplify_list_edges(graph, "simplify", graph->arena).count, 0);
    cr_assert_leq(graph->arena->reserved_bytes - bytes_before, 300 * SIZE, "%s",
                  trial->shape->name);
}

Test(simplify, keeps_order_and_bodies) {
    for (int seed = 0; seed < RANDOM_GRAPHS; seed++)
        run_trial(check_meaning_is_kept, seed, NULL);
}

Test(simplify, leaves_nothing_redundant) {
    for (int seed = 0; seed < RANDOM_GRAPHS; seed++)
        run_trial(check_result_is_minimal, seed, NULL);
}

Test(simplify, lists_and_removes_exactly_the_redundant_edges) {
    for (int seed = 0; seed < RANDOM_GRAPHS / 4; seed++)
        run_trial(check_edge_passes, seed, NULL);
}

Test(simplify, judges_far_edges) {
    for (int seed = 0; seed < 6; seed++)
        run_trial(check_far_edges, seed, NULL);
}

Test(simplify, judges_kernel_shapes) {
    for (const GraphShape *shape = graph_shapes; shape->name; shape++)
        run_trial(check_shape, 0, shape);
}

Test(simplify, needs_linear_memory_on_large_graphs) {
    for (const GraphShape *shape = graph_shapes; shape->name; shape++)
        run_trial(check_large_shape, 0, shape);
}
