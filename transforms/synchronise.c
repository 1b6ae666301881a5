/* Puts a Wait and a Barrier wherever waves hand an LDS buffer to each other: before a read of what
 * was written, and before a write over what was read or written. Operations still work on whole
 * tiles, so two of them on one buffer always conflict, unless both read. */
#include "transforms/passes.h"

/* A bit for each buffer. */
typedef struct {
    uint32_t read, written;
} Accesses;

static Accesses both(Accesses a, Accesses b) {
    return (Accesses){a.read | b.read, a.written | b.written};
}

static Accesses accesses_of(Graph *graph, NodeId node) {
    OpKind kind = kind_of(graph, node);
    uint32_t bit = 1U << operation_at(graph, node)->buffer.index;
    Accesses all = {kind == OP_LOAD_LDS ? bit : 0, kind_writes_lds(kind) ? bit : 0};
    for (EdgeKind body = EDGE_BODY; kind == OP_CONDITIONAL && body <= EDGE_ELSE; body++) {
        NodeList inside = graph_body(graph, node, body);
        VEC_EACH (child, inside)
            all = both(all, accesses_of(graph, *child));
    }
    return all;
}

/* `pending` holds the accesses that no barrier has followed yet. A dry run only tracks them. */
static Accesses scan(Graph *graph, NodeId parent, EdgeKind kind, Accesses pending, bool dry) {
    Rewrite body = {graph, parent, .old = graph_body(graph, parent, kind)};
    VEC_EACH (node, body.old) {
        Accesses next = accesses_of(graph, *node);
        Tokens tokens = {.reads = pending.read & next.written,
                         .writes = pending.written & (next.read | next.written)};
        tokens.buffers = (tokens.reads ? pending.read : 0) | (tokens.writes ? pending.written : 0);
        pending = (Accesses){tokens.reads ? 0 : pending.read, tokens.writes ? 0 : pending.written};
        if (tokens.buffers && !dry)
            rewrite_add_sync(&body, tokens, 0);
        rewrite_keep(&body, *node);

        if (kind_of(graph, *node) == OP_FOR_LOOP) {
            Accesses at_end = scan(graph, *node, EDGE_BODY, pending, true);
            pending = dry ? both(pending, at_end)
                          : scan(graph, *node, EDGE_BODY, both(pending, at_end), false);
        } else if (kind_of(graph, *node) == OP_CONDITIONAL) {
            pending = both(scan(graph, *node, EDGE_BODY, pending, dry),
                           scan(graph, *node, EDGE_ELSE, pending, dry));
        } else {
            pending = both(pending, next);
        }
    }
    if (!dry)
        graph_set_body(graph, parent, kind, body.new);
    return pending;
}

void synchronise(Graph *graph) {
    scan(graph, graph->kernel, EDGE_BODY, (Accesses){0}, false);
}
