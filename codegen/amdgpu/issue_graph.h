/* What each instruction of a block must follow, before registers are allocated. */
#pragma once

#include "codegen/amdgpu/program.h"

typedef struct {
    uint32_t to, next; /* `next` leaves the same vertex; 0 ends the list */
    uint32_t slots;    /* from issue to issue, if it is not to stall */
} IssueEdge;

typedef struct {
    uint32_t first_out;
    uint32_t waiting_for; /* dependences that distance here */
} Vertex;

/* The block's instructions are the first vertices. Those after them issue nothing: they mark the
 * start or end of an operation that is not one instruction. */
typedef struct {
    Vec(Vertex) vertices;
    Vec(IssueEdge) edges;

    /* Kept from block to block. */
    struct CellState *cells;
    struct OperationEnds *ends;
    Vec(struct Reader) readers;
    uint32_t generation;
} IssueGraph;

/* From registers, and from the control graph's Sequence edges. `graph` starts zeroed. */
void build_issue_graph(const Program *program, const Block *block, IssueGraph *graph);
