/* The control graph: which operations run inside and after which. It holds only the shape; what an
 * operation works on is in a side array of the kernel graph (graph.h).
 *
 * Handles are never reused, so a removed one stays an error and a surviving one stays valid. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>

/* Which member of an Operation's union a kind uses. */
typedef enum {
    PAYLOAD_NONE,
    PAYLOAD_LOOP,
    PAYLOAD_CONDITIONAL,
    PAYLOAD_ACCESS,
    PAYLOAD_TMA,
    PAYLOAD_MULTIPLY,
    PAYLOAD_ASSIGN,
    PAYLOAD_REDUCE,
    PAYLOAD_SHUFFLE,
    PAYLOAD_POSITION,
    PAYLOAD_SCALAR,
    PAYLOAD_SYNC
} Payload;

typedef enum {
    HAS_BODY = 1,
    READS_MEMORY = 2,
    WRITES_MEMORY = 4,
    READS_LDS = 8,
    WRITES_LDS = 16,
    IN_PROGRAMS = 32 /* a builder makes it, and not only a pass */
} OpTrait;

/* kind, name, payload, traits */
#define OPERATIONS(X)                                                     \
    X(OP_NOP, "NOP", NONE, IN_PROGRAMS)                                   \
    X(OP_KERNEL, "Kernel", NONE, HAS_BODY)                                \
    X(OP_FOR_LOOP, "ForLoop", LOOP, HAS_BODY | IN_PROGRAMS)               \
    X(OP_CONDITIONAL, "Conditional", CONDITIONAL, HAS_BODY | IN_PROGRAMS) \
    X(OP_LOAD_TILED, "LoadTiled", ACCESS, READS_MEMORY | IN_PROGRAMS)     \
    X(OP_STORE_TILED, "StoreTiled", ACCESS, WRITES_MEMORY | IN_PROGRAMS)  \
    X(OP_ATOMIC_ADD, "AtomicAdd", ACCESS, WRITES_MEMORY | IN_PROGRAMS)    \
    X(OP_ATOMIC_MAX, "AtomicMax", ACCESS, WRITES_MEMORY | IN_PROGRAMS)    \
    X(OP_LOAD_LDS, "LoadLDS", ACCESS, READS_LDS | IN_PROGRAMS)            \
    X(OP_STORE_LDS, "StoreLDS", ACCESS, WRITES_LDS | IN_PROGRAMS)         \
    X(OP_COPY_TO_LDS, "CopyToLDS", ACCESS, READS_MEMORY | WRITES_LDS)     \
    X(OP_TMA_LOAD, "TmaToLDS", TMA, READS_MEMORY | WRITES_LDS)            \
    X(OP_TMA_STORE, "CopyFromLDS", TMA, READS_LDS | WRITES_MEMORY)        \
    X(OP_TMA_PREFETCH, "Prefetch", TMA, READS_MEMORY)                     \
    X(OP_MULTIPLY, "Multiply", MULTIPLY, IN_PROGRAMS)                     \
    X(OP_ASSIGN, "Assign", ASSIGN, IN_PROGRAMS)                           \
    X(OP_REDUCE, "Reduce", REDUCE, IN_PROGRAMS)                           \
    X(OP_SHUFFLE, "Shuffle", SHUFFLE, 0)                                  \
    X(OP_POSITION, "Position", POSITION, IN_PROGRAMS)                     \
    X(OP_READ_SCALAR, "ReadScalar", SCALAR, IN_PROGRAMS)                  \
    X(OP_FENCE, "Fence", NONE, IN_PROGRAMS)                               \
    X(OP_WAIT, "Wait", SYNC, 0)                                           \
    X(OP_SIGNAL, "Signal", SYNC, 0)                                       \
    X(OP_BARRIER, "Barrier", SYNC, 0)

typedef enum {
#define X(id, name, payload, traits) id,
    OPERATIONS(X)
#undef X
        OP_COUNT
} OpKind;

static inline bool kind_is_atomic(OpKind kind) {
    return kind == OP_ATOMIC_ADD || kind == OP_ATOMIC_MAX;
}

static inline Payload kind_payload(OpKind kind) {
#define X(id, name, payload, traits) PAYLOAD_##payload,
    static const uint8_t payloads[] = {OPERATIONS(X)};
#undef X
    return payloads[kind];
}

/* Whether it has any of these OpTraits. */
static inline bool kind_has(OpKind kind, unsigned wanted) {
#define X(id, name, payload, traits) traits,
    static const uint8_t all[] = {OPERATIONS(X)};
#undef X
    return all[kind] & wanted;
}

typedef enum {
    EDGE_SEQUENCE, /* runs after, and after the whole body */
    EDGE_BODY,     /* runs inside */
    EDGE_ELSE,     /* runs inside a Conditional whose condition fails */
    EDGE_CARRIED,  /* needs it complete, `distance` iterations later; may close a cycle */
    EDGE_KIND_COUNT
} EdgeKind;

/* Index 0 is none. */
typedef struct {
    uint32_t index;
} NodeId;
typedef struct {
    uint32_t index;
} EdgeId;

typedef struct {
    uint8_t kind; /* OpKind */
    bool removed;
    EdgeId first_in, first_out;
    uint32_t line;    /* of a kernel's file; 0 if it comes from none */
    const char *name; /* NULL: named after its kind and index */
} ControlNode;

typedef struct {
    uint8_t kind; /* EdgeKind */
    bool removed;
    uint16_t distance;
    NodeId from, to;
    EdgeId next_in, previous_in, next_out, previous_out;
} ControlEdge;

/* Words that go with a dump, and that no pass reads. */
typedef struct {
    Vec(const char *) operations; /* by node index; may be short, and hold NULL */
    Vec(const char *) coordinates;
} ControlNotes;

/* Zeroed but for the arena, it is empty. Both arrays are in creation order. */
typedef struct {
    Arena *arena;
    Vec(ControlNode) nodes;
    Vec(ControlEdge) edges;
    ControlNotes notes; /* of a bare graph read from text */
} ControlGraph;

typedef Vec(NodeId) NodeList;
typedef Vec(EdgeId) EdgeList;

/* The name, which may be NULL, is not copied. */
NodeId control_add_node(ControlGraph *graph, OpKind kind, const char *name);
EdgeId control_add_edge(ControlGraph *graph, EdgeKind kind, NodeId from, NodeId to);
void control_remove_edge(ControlGraph *graph, EdgeId edge);
/* Removes its edges too. */
void control_remove_node(ControlGraph *graph, NodeId node);

/* Copies into an empty graph, names and notes too. Handles mean the same in both. */
void control_copy(ControlGraph *to, const ControlGraph *from);

/* For handles that come from outside: HEDDLE_INVALID unless it names a live node, or edge. */
HeddleStatus control_check_node(const ControlGraph *graph, NodeId node);
HeddleStatus control_check_edge(const ControlGraph *graph, EdgeId edge);

/* Live nodes, each after those it follows or lies inside; ties go to the older node. A cycle fails
 * with HEDDLE_INVALID, naming its nodes. Carried edges are ignored. */
NodeList control_order(const ControlGraph *graph, Arena *arena);

static inline const char *control_note(const ControlNotes *notes, NodeId node) {
    return node.index < notes->operations.count ? notes->operations.at[node.index] : NULL;
}

/* HEDDLE_INVALID, listing the names, if `name` is none of them. */
HeddleStatus op_kind_from_name(const char *name, OpKind *kind);
HeddleStatus edge_kind_from_name(const char *name, EdgeKind *kind);
const char *op_kind_name(OpKind kind);
const char *edge_kind_name(EdgeKind kind);
/* A name that has to be made up is put in `arena`. */
const char *control_node_name(const ControlGraph *graph, NodeId node, Arena *arena);

#define EACH_NODE(id, graph)                                           \
    for (NodeId id = {1}; id.index < (graph)->nodes.count; id.index++) \
        if (!(graph)->nodes.at[id.index].removed)

#define EACH_EDGE(id, graph)                                           \
    for (EdgeId id = {1}; id.index < (graph)->edges.count; id.index++) \
        if (!(graph)->edges.at[id.index].removed)

/* Newest first. The current edge may be removed during the loop; added ones are not visited. */
#define EACH_EDGE_IN(id, graph, node)                                    \
    for (EdgeId id = (graph)->nodes.at[(node).index].first_in; id.index; \
         id = (graph)->edges.at[id.index].next_in)
#define EACH_EDGE_OUT(id, graph, node)                                    \
    for (EdgeId id = (graph)->nodes.at[(node).index].first_out; id.index; \
         id = (graph)->edges.at[id.index].next_out)
