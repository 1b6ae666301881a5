/* How many accesses a Wait may leave outstanding. It needs those that it has Carried edges from,
 * and each counter's accesses complete in order. So the answer is the fewest that are issued after
 * a needed one, on any path back from the Wait. */
#include "codegen/amdgpu/program.h"

#include "support/integers.h"

/* No edge reaches further round a loop. */
enum { MAX_ROUNDS = ALL_DISTANCES + 1 };

typedef struct {
    const Program *program;
    Unit unit;
    const uint16_t *needed_after;  /* by node: 1 more than its edge's distance, or 0 */
    int (*fewest)[MAX_ROUNDS + 1]; /* by block and rounds: 1 more than the count at its end */
    int count;
} Search;

/* `rounds` counts the branches back to a loop's top between the access and the Wait. */
static bool is_needed(const Search *search, const Instruction *access, int rounds) {
    const Graph *graph = search->program->graph;
    const Operation *operation = operation_at(graph, access->node);
    int own = search->needed_after[access->node.index];
    int inherited = search->needed_after[operation->original.index];
    int early = operation_at(graph, operation->original)->distance - operation->distance;
    return access->effect &&
           ((own && own <= rounds + 1) || (inherited && inherited <= rounds + early + 1));
}

static void search_back(Search *search, uint32_t block, uint32_t place, int later, int rounds) {
    const Program *program = search->program;
    while (place-- > 0 && later < search->count) {
        const Instruction *instruction = &program->blocks.at[block].code.at[place];
        if (unit_of(instruction) != search->unit)
            continue;
        if (is_needed(search, instruction, rounds))
            search->count = later;
        later++;
    }
    for (uint32_t from = 0; later < search->count && from < program->blocks.count; from++) {
        uint32_t next[2];
        for (int i = block_successors(program, from, next); i-- > 0;) {
            int further = MIN(rounds + (from >= block), MAX_ROUNDS);
            int *fewest = &search->fewest[from][further];
            if (next[i] != block || (*fewest && *fewest <= later + 1))
                continue;
            *fewest = later + 1;
            search_back(search, from, program->blocks.at[from].code.count, later, further);
        }
    }
}

void count_for_wait(const Program *program, uint32_t block, uint32_t place,
                    int counts[WAIT_COUNTERS]) {
    const Graph *graph = program->graph;
    NodeId wait = program->blocks.at[block].code.at[place].node;
    uint16_t *needed_after = arena_new(program->arena, uint16_t, graph->control.nodes.count);
    bool is_wanted[WAIT_COUNTERS] = {0};
    EACH_EDGE_IN (id, &graph->control, wait) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        if (edge->kind != EDGE_CARRIED)
            continue;
        needed_after[edge->from.index] = (uint16_t)(edge->distance + 1);
        is_wanted[kind_has(kind_of(graph, edge->from), READS_MEMORY) ? COUNTER_VM : COUNTER_LGKM] =
            true;
    }
    for (int counter = 0; counter < WAIT_COUNTERS; counter++) {
        Search search = {program, counter == COUNTER_VM ? UNIT_VMEM : UNIT_LDS, needed_after,
                         .count = INT32_MAX};
        if (is_wanted[counter]) {
            search.fewest =
                arena_alloc(program->arena, program->blocks.count, sizeof *search.fewest);
            search_back(&search, block, place, 0, 0);
        }
        counts[counter] = search.count;
    }
    if (operation_at(graph, wait)->sync.kind == SYNC_MEMORY)
        counts[COUNTER_VM] = 0;
}
