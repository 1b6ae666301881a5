/* Turns an EdgeRule into a plain transitive reduction. A judged edge that is not followed may only
 * begin a path, so it leaves a vertex of its own, one for each node and kind, that nothing enters.
 */
#include "transforms/simplify_passes.h"
#include "transforms/transitive_reduction.h"

/* The vertices of a node: one for each kind in `openings`, then `self`. */
typedef struct {
    uint32_t self;
    unsigned openings;
} NodeVertices;

static uint32_t kinds_in(unsigned set) {
    uint32_t count = 0;
    for (; set; set &= set - 1)
        count++;
    return count;
}

static uint32_t start_vertex(NodeVertices node, EdgeKind kind) {
    return node.openings & EDGE_BIT(kind) ? node.self - kinds_in(node.openings >> kind) : node.self;
}

static bool is_among(const ControlEdge *edge, unsigned kinds) {
    return !edge->removed && (EDGE_BIT(edge->kind) & kinds);
}

EdgeList find_implied_edges(const ControlGraph *graph, NodeList order, EdgeRule rule,
                            Arena *arena) {
    NodeVertices *vertices = arena_new(arena, NodeVertices, graph->nodes.count);
    unsigned used = rule.judged | rule.followed;
    uint32_t vertex_count = 0, arc_count = 0;
    VEC_EACH (edge, graph->edges) {
        arc_count += is_among(edge, used);
        if (is_among(edge, rule.judged & ~rule.followed))
            vertices[edge->from.index].openings |= EDGE_BIT(edge->kind);
    }
    VEC_EACH (node, order) {
        vertex_count += kinds_in(vertices[node->index].openings);
        vertices[node->index].self = vertex_count++;
    }

    Arc *arcs = arena_new(arena, Arc, arc_count), *next = arcs;
    VEC_EACH (edge, graph->edges)
        if (is_among(edge, used))
            *next++ = (Arc){.from = start_vertex(vertices[edge->from.index], edge->kind),
                            .to = vertices[edge->to.index].self,
                            .edge = is_among(edge, rule.judged) ? edge - graph->edges.at : 0};

    bool *implied = arena_new(arena, bool, graph->edges.count);
    find_implied_arcs(arena, vertex_count, arcs, arc_count, implied);
    EdgeList list = {0};
    vec_reserve(arena, list, arc_count);
    for (uint32_t edge = 1; edge < graph->edges.count; edge++)
        if (implied[edge])
            vec_push(arena, list, {edge});
    return list;
}
