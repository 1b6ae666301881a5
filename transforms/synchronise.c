/* Puts a Wait and a Barrier wherever waves hand something to each other, in LDS or in memory:
 * before a read of what was written, and before a write over what was read or written. Operations
 * still work on whole tiles, so two of them on one buffer or tensor always conflict, unless both
 * read. TMA has mbarriers instead. */
#include "transforms/passes.h"

#include <string.h>

/* A bit for each buffer, and above those one for each tensor that needs ordering. */
typedef struct {
    uint64_t read, written;
} Accesses;

enum { FIRST_TENSOR = MAX_BUFFERS + 1, LAST_TENSOR = 63 };
static const uint64_t BUFFERS = (UINT64_C(1) << FIRST_TENSOR) - 1;

typedef struct {
    Graph *graph;
    uint64_t *bits;    /* by tile */
    uint64_t in_place; /* tensors whose elements are each read and then written by one lane */
} Scan;

static Accesses both(Accesses a, Accesses b) {
    return (Accesses){a.read | b.read, a.written | b.written};
}

static Accesses only(Accesses a, uint64_t bits) {
    return (Accesses){a.read & bits, a.written & bits};
}

static bool is_same_place(Graph *graph, const Operation *a, const Operation *b) {
    const Tile *x = tile_at(graph, a->tile), *y = tile_at(graph, b->tile);
    ValueId value = operation_data(a).value;
    bool same = value.index && !is_owner(graph, value, -1).index &&
                value_at(graph, value)->layout.index ==
                    value_at(graph, operation_data(b).value)->layout.index &&
                x->tensor.pointer.index == y->tensor.pointer.index &&
                x->tensor.ld_bytes.index == y->tensor.ld_bytes.index &&
                x->tensor.type == y->tensor.type && x->tensor.inner == y->tensor.inner &&
                x->tensor.pitch == y->tensor.pitch && !x->tensor.position.index &&
                !y->tensor.position.index && !tensor_is_indexed(&x->tensor) &&
                !tensor_is_indexed(&y->tensor);
    unsigned varies = expr_at(&graph->exprs, x->tensor.pointer)->varies;
    for (int axis = 0; axis < 2; axis++) {
        ExprId origin = dim_at(&graph->coordinates, x->origin[axis])->definition;
        same &= origin.index == dim_at(&graph->coordinates, y->origin[axis])->definition.index;
        varies |= expr_at(&graph->exprs, origin)->varies;
    }
    return same && !(varies & VARIES_BY_ANY_LOOP);
}

/* A tensor needs ordering if one operation writes it and another touches it. */
static void find_tensors(Scan *scan) {
    Graph *graph = scan->graph;
    int next = FIRST_TENSOR;
    scan->in_place = ~BUFFERS;
    EACH_NODE (writer, &graph->control) {
        const Operation *write = operation_at(graph, writer);
        if (!kind_has(kind_of(graph, writer), WRITES_MEMORY))
            continue;
        uint64_t *bit = &scan->bits[write->tile.index];
        EACH_NODE (node, &graph->control) {
            const Operation *other = operation_at(graph, node);
            if (!other->tile.index || node.index == writer.index ||
                strcmp(tile_at(graph, other->tile)->tensor.name,
                       tile_at(graph, write->tile)->tensor.name) != 0)
                continue;
            if (!*bit)
                *bit = UINT64_C(1) << (next < LAST_TENSOR ? next++ : next);
            scan->bits[other->tile.index] |= *bit;
            if (!is_same_place(graph, other, write))
                scan->in_place &= ~*bit;
        }
    }
}

/* Of a loop, only its tensors: waiting for those once, before it, leaves it fit to pipeline. */
static Accesses accesses_of(const Scan *scan, NodeId node) {
    Graph *graph = scan->graph;
    OpKind kind = kind_of(graph, node);
    const Operation *operation = operation_at(graph, node);
    if (kind_payload(kind) == PAYLOAD_TMA || buffer_at(graph, operation->buffer)->in_ring)
        return (Accesses){0};
    uint64_t tensor = scan->bits[operation->tile.index];
    Accesses all = {
        operation_buffers(kind, operation, false) | (kind_has(kind, READS_MEMORY) ? tensor : 0),
        operation_buffers(kind, operation, true) | (kind_has(kind, WRITES_MEMORY) ? tensor : 0)};
    for (EdgeKind body = EDGE_BODY; kind_has(kind, HAS_BODY) && body <= EDGE_ELSE; body++) {
        NodeList inside = graph_body(graph, node, body);
        VEC_EACH (child, inside)
            all = both(all, accesses_of(scan, *child));
    }
    return kind == OP_FOR_LOOP ? only(all, ~BUFFERS) : all;
}

/* Returns what is still pending. Without a body to write to, it only works that out. */
static Accesses hand_over(const Scan *scan, Rewrite *body, Accesses pending, Accesses next) {
    uint64_t reads = pending.read & next.written & ~scan->in_place,
             writes = pending.written & (next.read | next.written);
    if ((reads | writes) & ~BUFFERS) {
        pending = only(pending, BUFFERS);
        if (body)
            rewrite_add_handover(body, (Sync){SYNC_MEMORY}, 0);
    }
    Handover handover = {.reads = reads & BUFFERS, .writes = writes & BUFFERS};
    Accesses awaited = {handover.reads ? pending.read & BUFFERS : 0,
                        handover.writes ? pending.written & BUFFERS : 0};
    handover.buffers = (uint32_t)(awaited.read | awaited.written);
    if (handover.buffers && body)
        rewrite_add_handover(body, (Sync){SYNC_LDS, .handover = handover}, 0);
    return (Accesses){pending.read ^ awaited.read, pending.written ^ awaited.written};
}

static void add_fence(Rewrite *body) {
    rewrite_add_sync(body, OP_WAIT, SYNC_MEMORY);
    rewrite_add_sync(body, OP_SIGNAL, SYNC_RELEASE);
    rewrite_add_handover(body, (Sync){SYNC_MEMORY}, 0);
    rewrite_add_sync(body, OP_SIGNAL, SYNC_ACQUIRE);
}

/* `pending` holds the accesses that no barrier has followed yet. A dry run only tracks them. */
static Accesses scan_body(const Scan *scan, NodeId parent, EdgeKind kind, Accesses pending,
                          bool dry) {
    Graph *graph = scan->graph;
    Rewrite body = {graph, parent, .old = graph_body(graph, parent, kind)};
    VEC_EACH (node, body.old) {
        OpKind op = kind_of(graph, *node);
        if (op == OP_FENCE) {
            pending = only(pending, BUFFERS);
            if (!dry) {
                add_fence(&body);
                control_remove_node(&graph->control, *node);
            }
            continue;
        }
        Accesses next = accesses_of(scan, *node);
        pending = hand_over(scan, dry ? NULL : &body, pending, next);
        rewrite_keep(&body, *node);
        if (op == OP_FOR_LOOP) {
            Accesses at_end = scan_body(scan, *node, EDGE_BODY, pending, true);
            pending = dry ? both(pending, at_end)
                          : scan_body(scan, *node, EDGE_BODY, both(pending, at_end), false);
        } else if (op == OP_CONDITIONAL) {
            pending = both(scan_body(scan, *node, EDGE_BODY, pending, dry),
                           scan_body(scan, *node, EDGE_ELSE, pending, dry));
        } else {
            pending = both(pending, next);
        }
    }
    if (!dry)
        graph_set_body(graph, parent, kind, body.new);
    return pending;
}

void synchronise(Graph *graph) {
    Scan scan = {graph, arena_new(&graph->arena, uint64_t, graph->tiles.count)};
    find_tensors(&scan);
    scan_body(&scan, graph->kernel, EDGE_BODY, (Accesses){0}, false);
}
