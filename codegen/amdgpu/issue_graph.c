#include "codegen/amdgpu/issue_graph.h"

/* Slots that results take, roughly: enough for the scheduler to put other work in between. */
enum { LDS_SLOTS = 20, MEMORY_SLOTS = 300, TRANSCENDENTAL_SLOTS = 4 };

struct Reader {
    uint32_t instruction, next;
};

typedef struct CellState {
    uint32_t generation, writer; /* the writer's index plus 1 */
    uint32_t readers;
} CellState;

typedef struct OperationEnds {
    uint32_t generation, effects;
    uint32_t start, end; /* vertices */
} OperationEnds;

typedef struct {
    const Program *program;
    const Block *block;
    IssueGraph *graph;
} Search;

static void add_edge(const Search *search, uint32_t from, uint32_t to, int slots) {
    IssueGraph *graph = search->graph;
    Vertex *vertex = &graph->vertices.at[from];
    IssueEdge *latest = &graph->edges.at[vertex->first_out];
    if (from == to)
        return;
    if (vertex->first_out && latest->to == to) {
        latest->slots = latest->slots > (uint32_t)slots ? latest->slots : (uint32_t)slots;
        return;
    }
    vec_push(search->program->arena, graph->edges,
             (IssueEdge){to, vertex->first_out, (uint32_t)slots});
    vertex->first_out = graph->edges.count - 1;
    graph->vertices.at[to].waiting_for++;
}

static int result_slots(const Instruction *writer, const Instruction *reader, int source,
                        bool scalar) {
    if (is_memory(writer))
        return unit_of(writer) == UNIT_LDS ? LDS_SLOTS : MEMORY_SLOTS;
    if (has_flag(writer, TRANSCENDENTAL))
        return TRANSCENDENTAL_SLOTS;
    return 1 + read_wait_states(writer, reader, source, scalar);
}

static CellState *cell_state(const Search *search, uint32_t cell) {
    CellState *state = &search->graph->cells[cell];
    if (state->generation != search->graph->generation)
        *state = (CellState){.generation = search->graph->generation};
    return state;
}

static void read_cell(const Search *search, uint32_t cell, uint32_t reader, int source,
                      bool scalar) {
    IssueGraph *graph = search->graph;
    const Instruction *code = search->block->code.at;
    CellState *state = cell_state(search, cell);
    if (state->writer)
        add_edge(search, state->writer - 1, reader,
                 result_slots(&code[state->writer - 1], &code[reader], source, scalar));
    /* MFMAs stay in order, so the latest speaks for those before it. */
    struct Reader *latest = &graph->readers.at[state->readers];
    if (state->readers && unit_of(&code[reader]) == UNIT_MFMA &&
        unit_of(&code[latest->instruction]) == UNIT_MFMA) {
        latest->instruction = reader;
        return;
    }
    vec_push(search->program->arena, graph->readers, (struct Reader){reader, state->readers});
    state->readers = graph->readers.count - 1;
}

static void write_cell(const Search *search, uint32_t cell, uint32_t writer) {
    const struct Reader *readers = search->graph->readers.at;
    CellState *state = cell_state(search, cell);
    if (state->writer)
        add_edge(search, state->writer - 1, writer, 1);
    for (uint32_t reader = state->readers; reader; reader = readers[reader].next)
        add_edge(search, readers[reader].instruction, writer, 1);
    state->writer = writer + 1;
    state->readers = 0;
}

static void follow_registers(const Search *search, uint32_t index) {
    const Program *program = search->program;
    const Instruction *instruction = &search->block->code.at[index];
    uint32_t scc = program->cell_count;
    for (int source = 0; source < MAX_SOURCES; source++) {
        Operand operand = instruction->sources[source];
        if (operand.kind != OPERAND_REGISTERS)
            continue;
        const Tuple *tuple = &program->tuples.at[operand.value];
        for (uint32_t i = 0; i < operand.count; i++)
            read_cell(search, tuple->first_cell + operand.first + i, index, source,
                      tuple->file == FILE_SGPR);
    }
    if (has_flag(instruction, USES_SCC))
        read_cell(search, scc, index, 0, true);
    if (has_flag(instruction, SETS_SCC))
        write_cell(search, scc, index);
    Operand result = instruction->result;
    for (uint32_t i = 0; i < result.count; i++)
        write_cell(search, program->tuples.at[result.value].first_cell + result.first + i, index);
    if (has_flag(instruction, SWAPS))
        write_cell(search,
                   program->tuples.at[result.value].first_cell + instruction->sources[0].first,
                   index);
}

static uint32_t add_marker(const Search *search) {
    vec_push(search->program->arena, search->graph->vertices, (Vertex){0});
    return search->graph->vertices.count - 1;
}

static void mark_operations(const Search *search) {
    IssueGraph *graph = search->graph;
    const Block *block = search->block;
    VEC_EACH (node, block->nodes)
        graph->ends[node->index] = (OperationEnds){.generation = graph->generation};
    for (uint32_t i = 0; i < block->code.count; i++)
        if (block->code.at[i].effect) {
            OperationEnds *ends = &graph->ends[block->code.at[i].node.index];
            ends->effects++;
            ends->start = ends->end = i;
        }
    VEC_EACH (node, block->nodes) {
        OperationEnds *ends = &graph->ends[node->index];
        if (ends->effects != 1) {
            ends->start = add_marker(search);
            ends->end = ends->effects ? add_marker(search) : ends->start;
        }
    }
    for (uint32_t i = 0; i < block->code.count; i++) {
        const OperationEnds *ends = &graph->ends[block->code.at[i].node.index];
        if (block->code.at[i].effect && ends->effects > 1) {
            add_edge(search, ends->start, i, 0);
            add_edge(search, i, ends->end, 0);
        }
    }
}

static void follow_sequence_edges(const Search *search) {
    const Graph *kernel = search->program->graph;
    const IssueGraph *graph = search->graph;
    VEC_EACH (node, search->block->nodes)
        EACH_EDGE_IN (id, &kernel->control, *node) {
            const ControlEdge *edge = &kernel->control.edges.at[id.index];
            const OperationEnds *from = &graph->ends[edge->from.index];
            if (edge->kind == EDGE_SEQUENCE && from->generation == graph->generation)
                add_edge(search, from->end, graph->ends[node->index].start,
                         kind_of(kernel, edge->from) == OP_COPY_TO_LDS ? MEMORY_SLOTS : 0);
        }
}

void build_issue_graph(const Program *program, const Block *block, IssueGraph *graph) {
    Arena *arena = program->arena;
    if (!graph->cells) {
        graph->cells = arena_new(arena, CellState, program->cell_count + 1);
        graph->ends = arena_new(arena, OperationEnds, program->graph->control.nodes.count);
    }
    graph->generation++;
    graph->vertices.count = graph->edges.count = graph->readers.count = 0;
    vec_push(arena, graph->edges, (IssueEdge){0});
    vec_push(arena, graph->readers, (struct Reader){0});
    Search search = {program, block, graph};
    for (uint32_t i = 0; i < block->code.count; i++)
        add_marker(&search);
    for (uint32_t i = 0; i < block->code.count; i++)
        follow_registers(&search, i);
    mark_operations(&search);
    follow_sequence_edges(&search);
}
