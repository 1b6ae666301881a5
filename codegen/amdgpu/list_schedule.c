/* Orders each block by list scheduling, one issue slot (four cycles) at a time.
 *
 * An MFMA issues as soon as the matrix core is free, and the slots in its shadow go to the oldest
 * instructions that are ready. Accesses keep to the gap that the graph's order gives them or one
 * soon after; the instructions that find their addresses may come several gaps early. */
#include "codegen/amdgpu/issue_graph.h"

#include "support/integers.h"

enum {
    /* How far past the oldest instruction to look, for effects and for the rest. */
    EFFECT_WINDOW = 24,
    WINDOW = 64,
    /* In MFMAs. */
    EARLY_GAPS = 12,
    LATE_GAPS = 8,
    LAST_GAPS = 3
};

enum { END = UINT32_MAX };

typedef struct {
    uint32_t ready; /* slot */
    uint32_t gap;   /* MFMAs before it in the graph's order */
    uint32_t next;  /* in its list: the MFMAs left, or the others */
    bool awaits_load;
} State;

typedef struct {
    const Program *program;
    const Instruction *code;
    IssueGraph graph;
    Vec(State) states;
    Vec(bool) fresh; /* by tuple: no MFMA has read it since it was written */
    bool loops;      /* the block, to itself */
    uint32_t mfmas, others;
    uint32_t now, issued_mfmas;
    uint32_t free_at[UNIT_CONTROL + 1], packed_free_at;
} ListScheduler;

static void release(ListScheduler *scheduler, uint32_t vertex, uint32_t slot,
                    uint32_t instructions) {
    IssueGraph *graph = &scheduler->graph;
    for (uint32_t id = graph->vertices.at[vertex].first_out; id; id = graph->edges.at[id].next) {
        const IssueEdge *edge = &graph->edges.at[id];
        State *state = &scheduler->states.at[edge->to];
        state->ready = MAX(state->ready, slot + edge->slots);
        if (--graph->vertices.at[edge->to].waiting_for == 0 && edge->to >= instructions)
            release(scheduler, edge->to, state->ready, instructions);
    }
}

static uint32_t issue_slots(const Instruction *instruction) {
    /* Waves reach a barrier up to a slot apart, and EXEC is set and restored around a masked
     * access. */
    return instruction->opcode == s_barrier || instruction->sources[SOURCE_LANES].kind ? 3 : 1;
}

static uint32_t earliest(const ListScheduler *scheduler, uint32_t index) {
    if (index == END || scheduler->graph.vertices.at[index].waiting_for)
        return END;
    const Instruction *instruction = &scheduler->code[index];
    Unit first = instruction->sources[SOURCE_LANES].kind ? UNIT_SALU : unit_of(instruction);
    return MAX(MAX(scheduler->now, scheduler->states.at[index].ready),
               has_flag(instruction, PACKED) ? scheduler->packed_free_at
                                             : scheduler->free_at[first]);
}

/* The link that points at the other instruction that can issue first, oldest first; or NULL. */
static uint32_t *first_other(ListScheduler *scheduler, uint32_t *slot) {
    uint32_t *best = NULL, seen = 0,
             window = recomputes(scheduler->program, scheduler->loops) ? 1 : WINDOW;
    bool copy_is_due = false;
    *slot = END;
    for (uint32_t *link = &scheduler->others;
         *link != END && seen < window && *slot > scheduler->now;
         link = &scheduler->states.at[*link].next, seen++) {
        bool effect = scheduler->code[*link].effect;
        uint32_t gap = scheduler->states.at[*link].gap;
        if (gap > scheduler->issued_mfmas + EARLY_GAPS)
            break;
        /* A copy that a wait overtook would lie idle for as long as memory takes. */
        copy_is_due |= scheduler->code[*link].to_lds;
        if (copy_is_due && scheduler->code[*link].opcode == s_waitcnt)
            continue;
        if (effect && (gap > scheduler->issued_mfmas || seen >= EFFECT_WINDOW))
            continue;
        if (earliest(scheduler, *link) < *slot) {
            *slot = earliest(scheduler, *link);
            best = link;
        }
    }
    return best;
}

static uint32_t *choose_next(ListScheduler *scheduler) {
    uint32_t other_slot, mfma_slot = earliest(scheduler, scheduler->mfmas);
    uint32_t *other = first_other(scheduler, &other_slot);
    if (!other || mfma_slot == END)
        return other ? other : &scheduler->mfmas;
    if (scheduler->states.at[scheduler->others].gap + LATE_GAPS < scheduler->issued_mfmas)
        return other;
    /* An MFMA that first uses what was loaded may get a wait, which needs a slot too. */
    const State *mfma = &scheduler->states.at[scheduler->mfmas];
    bool fits = other_slot + issue_slots(&scheduler->code[*other]) + mfma->awaits_load <= mfma_slot;
    /* The last one's shadow is for the branch. */
    return fits || mfma->next == END ? other : &scheduler->mfmas;
}

/* What an MFMA holds up, as others measured on the chip. */
static void occupy(ListScheduler *scheduler, const Instruction *mfma, uint32_t slot) {
    bool shares_valu = has_flag(mfma, WIDE_FLOAT);
    uint32_t widest = MAX(mfma->sources[0].count, mfma->sources[1].count);
    scheduler->free_at[UNIT_MFMA] = slot + mfma->passes;
    scheduler->free_at[UNIT_VALU] = slot + (shares_valu ? mfma->passes + 2U : 1 + widest / 4);
    scheduler->free_at[UNIT_LDS] = scheduler->free_at[UNIT_VMEM] = slot + (shares_valu ? 1 : 2);
    scheduler->packed_free_at = slot + mfma->passes + 3;
    scheduler->issued_mfmas++;
}

static bool take_fresh_operands(ListScheduler *scheduler, const Instruction *mfma) {
    bool any = false;
    for (int source = 0; source < SOURCE_HIDDEN; source++)
        if (source != MFMA_C && mfma->sources[source].kind == OPERAND_REGISTERS) {
            any |= scheduler->fresh.at[mfma->sources[source].value];
            scheduler->fresh.at[mfma->sources[source].value] = false;
        }
    return any;
}

static void start_block(ListScheduler *scheduler, const Block *block, uint32_t count) {
    Arena *arena = scheduler->program->arena;
    build_issue_graph(scheduler->program, block, &scheduler->graph);
    scheduler->states.count = 0;
    vec_reserve(arena, scheduler->states, scheduler->graph.vertices.count);
    for (uint32_t i = 0; i < scheduler->graph.vertices.count; i++)
        scheduler->states.at[i] = (State){.next = END};
    scheduler->code = block->code.at;
    scheduler->mfmas = scheduler->others = END;
    scheduler->now = scheduler->issued_mfmas = scheduler->packed_free_at = 0;
    for (size_t unit = 0; unit < COUNT_OF(scheduler->free_at); unit++)
        scheduler->free_at[unit] = 0;

    uint32_t *tails[] = {&scheduler->others, &scheduler->mfmas}, gap = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Instruction *instruction = &block->code.at[i];
        State *state = &scheduler->states.at[i];
        bool mfma = unit_of(instruction) == UNIT_MFMA;
        state->gap = gap;
        state->awaits_load = mfma && take_fresh_operands(scheduler, instruction);
        if (is_memory(instruction) && instruction->result.kind)
            scheduler->fresh.at[instruction->result.value] = true;
        *tails[mfma] = i;
        tails[mfma] = &state->next;
        gap += mfma;
    }
    /* Nothing is due in the last gaps, so that nothing is left over when the branch comes. */
    for (uint32_t i = 0; i < count && gap > LAST_GAPS; i++)
        scheduler->states.at[i].gap = MIN(scheduler->states.at[i].gap, gap - LAST_GAPS);
    uint32_t unmarked = block->code.count;
    Vec(uint32_t) roots = {0};
    for (uint32_t marker = unmarked; marker < scheduler->graph.vertices.count; marker++)
        if (!scheduler->graph.vertices.at[marker].waiting_for)
            vec_push(arena, roots, marker);
    VEC_EACH (root, roots)
        release(scheduler, *root, 0, unmarked);
}

static void schedule_block(ListScheduler *scheduler, Block *block) {
    uint32_t total = block->code.count;
    const Instruction *last = &block->code.at[total - 1];
    uint32_t count = total - (is_branch(last) || last->opcode == s_endpgm);
    scheduler->loops = is_branch(last) && last->offset == block - scheduler->program->blocks.at;
    start_block(scheduler, block, count);
    Instruction *ordered =
        arena_copy(scheduler->program->arena, block->code.at, total, sizeof *last);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *link = choose_next(scheduler), index = *link, slot = earliest(scheduler, index);
        if (slot == END)
            arena_fail(scheduler->program->arena, HEDDLE_INTERNAL, "the scheduler is stuck");
        *link = scheduler->states.at[index].next;
        ordered[i] = block->code.at[index];
        ordered[i].slot = slot;
        ordered[i].selected = index;
        if (unit_of(&ordered[i]) == UNIT_MFMA)
            occupy(scheduler, &ordered[i], slot);
        scheduler->now = slot + issue_slots(&ordered[i]);
        release(scheduler, index, slot, total);
    }
    if (count < total)
        ordered[count].slot = scheduler->now;
    block->code.at = ordered;
    block->code.capacity = total;
}

void list_schedule(Program *program) {
    ListScheduler scheduler = {.program = program};
    for (uint32_t i = 0; i < program->tuples.count; i++)
        vec_push(program->arena, scheduler.fresh, false);
    VEC_EACH (block, program->blocks)
        if (block->code.count)
            schedule_block(&scheduler, block);
}
