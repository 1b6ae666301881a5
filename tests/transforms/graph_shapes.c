#include "tests/transforms/graph_shapes.h"

/* Returns the index of the first. */
static uint32_t add(ControlGraph *graph, OpKind kind, uint32_t count) {
    uint32_t first = control_add_node(graph, kind, NULL).index;
    for (uint32_t i = 1; i < count; i++)
        control_add_node(graph, kind, NULL);
    return first;
}

/* Leaves out an edge to or from a node that is not there. */
static void join(ControlGraph *graph, EdgeKind kind, uint32_t from, uint32_t to) {
    if (from && to < graph->nodes.count)
        control_add_edge(graph, kind, (NodeId){from}, (NodeId){to});
}

static void follow(ControlGraph *graph, uint32_t from, uint32_t to) {
    join(graph, EDGE_SEQUENCE, from, to);
}

static uint32_t add_chain(ControlGraph *graph, OpKind kind, uint32_t count) {
    uint32_t first = add(graph, kind, count);
    for (uint32_t i = first + 1; i < first + count; i++)
        follow(graph, i - 1, i);
    return first;
}

static uint32_t scatter(uint32_t value, uint32_t range) {
    return (uint32_t)((value * 0x9e3779b97f4a7c15ULL >> 32) % range);
}

/* Each step: 8 loads, a barrier, 8 LDS reads, and 16 multiplies that continue 16 accumulators. */
static void unrolled_kernel(ControlGraph *graph, uint32_t size) {
    enum { STEP_NODES = 34 };
    uint32_t loop = add(graph, OP_FOR_LOOP, 1);
    for (uint32_t step = 0; step < size / STEP_NODES; step++) {
        uint32_t start = add(graph, OP_NOP, 1), loads = add(graph, OP_COPY_TO_LDS, 8);
        uint32_t barrier = add(graph, OP_BARRIER, 1), reads = add(graph, OP_LOAD_LDS, 8);
        uint32_t multiplies = add(graph, OP_MULTIPLY, 16);
        for (uint32_t node = start; node < start + STEP_NODES; node++)
            join(graph, EDGE_BODY, loop, node);
        follow(graph, step ? barrier - STEP_NODES : 0, start);
        for (uint32_t i = 0; i < 8; i++) {
            follow(graph, start, loads + i);
            follow(graph, loads + i, barrier);
            follow(graph, loads + i, reads + i);
            follow(graph, barrier, reads + i);
            follow(graph, step ? reads + i - STEP_NODES : 0, barrier);
        }
        for (uint32_t i = 0; i < 16; i++) {
            follow(graph, reads + i % 4, multiplies + i);
            follow(graph, reads + 4 + i / 4, multiplies + i);
            follow(graph, step ? multiplies + i - STEP_NODES : 0, multiplies + i);
        }
    }
}

static void chain_with_shortcuts(ControlGraph *graph, uint32_t size) {
    add_chain(graph, OP_ASSIGN, size);
    for (uint32_t i = 1; i < size; i++) {
        follow(graph, i, i + 2);
        follow(graph, i, i + 7);
    }
}

static void chain_with_far_edges(ControlGraph *graph, uint32_t size) {
    add_chain(graph, OP_ASSIGN, size);
    for (uint32_t i = 1; i < size; i++) {
        follow(graph, i, i + 1 + scatter(i, size - i));
        follow(graph, i, size);
    }
}

/* Rungs that cross far ahead, most of them needed. */
static void ladder(ControlGraph *graph, uint32_t size) {
    uint32_t length = size / 2, left = add_chain(graph, OP_LOAD_TILED, length);
    uint32_t right = add_chain(graph, OP_MULTIPLY, length);
    for (uint32_t i = 0; i < length; i++) {
        follow(graph, left + i, right + i + length / 3);
        follow(graph, left + i, right + i + length / 2);
    }
}

static void fans_into_barriers(ControlGraph *graph, uint32_t size) {
    uint32_t width = size / 4, barrier = add(graph, OP_BARRIER, 1);
    for (uint32_t stage = 0; stage < 4; stage++) {
        uint32_t loads = add(graph, OP_LOAD_TILED, width), next = add(graph, OP_BARRIER, 1);
        for (uint32_t load = loads; load < next; load++) {
            follow(graph, barrier, load);
            follow(graph, load, next);
            follow(graph, stage ? load - width - 1 : 0, load);
        }
        follow(graph, barrier, next);
        barrier = next;
    }
}

/* All loads come first; each feeds two of 16 accumulators, one of them much later. */
static void accumulators(ControlGraph *graph, uint32_t size) {
    uint32_t half = size / 2, loads = add(graph, OP_LOAD_TILED, half);
    uint32_t multiplies = add(graph, OP_MULTIPLY, half);
    for (uint32_t i = 0; i < half; i++) {
        follow(graph, multiplies + i, multiplies + i + 16);
        follow(graph, loads + i, multiplies + i);
        follow(graph, loads + i, multiplies + i + scatter(i, half - i));
    }
}

/* As many independent strands as a third of the nodes, created stage by stage. */
static void strands(ControlGraph *graph, uint32_t size) {
    uint32_t width = size / 3;
    add(graph, OP_ASSIGN, 3 * width);
    for (uint32_t i = 1; i <= width; i++) {
        follow(graph, i, i + width);
        follow(graph, i + width, i + 2 * width);
        follow(graph, i, i + 2 * width);
    }
}

/* Created last node first, and nested as deep as it is long. */
static void deep_nest(ControlGraph *graph, uint32_t size) {
    add(graph, OP_FOR_LOOP, size);
    for (uint32_t i = 3; i <= size; i += 2) {
        join(graph, EDGE_BODY, i, i - 1);
        join(graph, EDGE_BODY, i, i - 2);
        follow(graph, i - 1, i - 2);
    }
}

/* A chain of NOPs that gathers inputs along its first half, and hands out along the second. */
static void nop_combs(ControlGraph *graph, uint32_t size) {
    uint32_t quarter = size / 4, inputs = add(graph, OP_LOAD_TILED, quarter);
    uint32_t nops = add_chain(graph, OP_NOP, 2 * quarter), outputs = add(graph, OP_ASSIGN, quarter);
    for (uint32_t i = 0; i < quarter; i++) {
        follow(graph, inputs + i, nops + i);
        follow(graph, nops + quarter + i, outputs + i);
    }
}

/* Two rails of NOPs, each NOP with both next ones and a far one as outputs. */
static void nop_braid(ControlGraph *graph, uint32_t size) {
    for (uint32_t i = 0; i < size / 3; i++) {
        add(graph, OP_NOP, 2);
        add(graph, OP_ASSIGN, 1);
    }
    for (uint32_t i = 1; i < size; i += 3)
        for (uint32_t rail = i; rail < i + 2; rail++) {
            follow(graph, rail, i + 3);
            follow(graph, rail, i + 4);
            follow(graph, rail, i + 2);
            follow(graph, i + 2, rail + 6);
            follow(graph, rail, rail + 300);
        }
}

/* Found by a search over repeating patterns: each NOP can go only after the one before it has gone
 * and the edges that it left have been reduced. */
static void nop_cascade(ControlGraph *graph, uint32_t size) {
    static const uint8_t edges[][2] = {{1, 13}, {5, 8},  {2, 8},  {3, 4}, {5, 15},
                                       {1, 9},  {1, 14}, {3, 17}, {0, 10}};
    for (uint32_t i = 0; i < size; i++)
        add(graph, i % 7 == 1 || i % 7 == 4 ? OP_ASSIGN : OP_NOP, 1);
    for (uint32_t base = 1; base < size; base += 7)
        for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
            follow(graph, base + edges[i][0], base + edges[i][1]);
}

const GraphShape graph_shapes[] = {
    {"unrolled kernel", unrolled_kernel},
    {"chain with shortcuts", chain_with_shortcuts},
    {"chain with far edges", chain_with_far_edges},
    {"ladder", ladder},
    {"fans into barriers", fans_into_barriers},
    {"accumulators", accumulators},
    {"strands", strands},
    {"deep nest", deep_nest},
    {"NOP combs", nop_combs},
    {"NOP braid", nop_braid},
    {"NOP cascade", nop_cascade},
    {0},
};
