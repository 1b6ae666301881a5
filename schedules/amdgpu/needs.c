/* What each instruction of the loop needs, from the registers that it reads and writes.
 *
 * SCC and m0 are each used for many short-lived values, and the order in which the list scheduler
 * happened to put those is no dependence. So a reader is bound to its own writer only, and what
 * keeps other writers out is the checker for m0, and the arranger for SCC. */
#include "schedules/amdgpu/main_loop.h"

typedef struct {
    uint32_t writer; /* its item plus 1 */
    bool written_this_iteration;
    Vec(uint32_t) readers; /* since that write */
} Cell;

typedef struct {
    MainLoop *loop;
    Cell *cells;
    uint32_t *visited; /* by item: the search that last came by, plus 1 */
} Scan;

static void add_need(MainLoop *loop, uint32_t index, Need need) {
    Item *item = &loop->items.at[index];
    Need last = item->needs.count ? item->needs.at[item->needs.count - 1] : (Need){.item = NO_ITEM};
    bool repeats = last.item == need.item && last.kind == need.kind && last.carried == need.carried;
    if (!repeats && (need.item != index || need.carried))
        vec_push(loop->arena, item->needs, need);
}

static Cell *cell_of(const Scan *scan, Operand operand, int at) {
    const Tuple *tuple = &scan->loop->program->tuples.at[operand.value];
    return &scan->cells[tuple->first_cell + operand.first + (uint32_t)at];
}

/* A write of the iteration before has issued already, so it matters only if it is a load. */
static void need_writer(const Scan *scan, uint32_t index, const Cell *cell) {
    if (!cell->writer)
        return;
    const Instruction *writer = &scan->loop->items.at[cell->writer - 1].instruction;
    if (cell->written_this_iteration || is_memory(writer))
        add_need(scan->loop, index,
                 (Need){cell->writer - 1,
                        writes_m0(scan->loop->program, writer) ? NEED_M0 : NEED_RESULT,
                        !cell->written_this_iteration});
}

static void note_read(const Scan *scan, uint32_t index, Operand source) {
    for (int at = 0; source.kind == OPERAND_REGISTERS && at < source.count; at++) {
        Cell *cell = cell_of(scan, source, at);
        need_writer(scan, index, cell);
        vec_push(scan->loop->arena, cell->readers, index);
    }
}

static void note_write(const Scan *scan, uint32_t index, Operand result, bool is_renamed) {
    for (int at = 0; at < result.count; at++) {
        Cell *cell = cell_of(scan, result, at);
        if (!is_renamed && !cell->readers.count)
            need_writer(scan, index, cell);
        for (uint32_t i = 0; !is_renamed && i < cell->readers.count; i++)
            add_need(scan->loop, index, (Need){cell->readers.at[i], NEED_ISSUED, false});
        cell->readers.count = 0;
        cell->writer = index + 1;
        cell->written_this_iteration = true;
    }
}

/* Whether m0 is read before the iteration writes it. */
static bool carries_m0(const MainLoop *loop) {
    VEC_EACH (item, loop->items) {
        for (int i = 0; i < MAX_SOURCES; i++)
            if (is_m0(loop->program, item->instruction.sources[i]))
                return true;
        if (writes_m0(loop->program, &item->instruction))
            break;
    }
    return false;
}

static void follow_registers(const Scan *scan) {
    MainLoop *loop = scan->loop;
    bool renames_m0 = !carries_m0(loop);
    for (uint32_t index = 0; index < loop->items.count; index++) {
        Operand result = loop->items.at[index].instruction.result;
        for (int at = 0; at < result.count; at++)
            cell_of(scan, result, at)->writer = index + 1;
    }
    for (uint32_t index = 0; index < loop->items.count; index++) {
        const Instruction *instruction = &loop->items.at[index].instruction;
        for (int i = 0; i < MAX_SOURCES; i++)
            note_read(scan, index, instruction->sources[i]);
        note_write(scan, index, instruction->result,
                   renames_m0 && writes_m0(loop->program, instruction));
        if (has_flag(instruction, SWAPS))
            note_write(scan, index, instruction->sources[0], false);
    }
}

/* Makes the head of an SCC run need all that `index`, a part of the run, needs from before it.
 * Then nothing that sets SCC has to be pulled into the run. */
static void hoist_needs(const Scan *scan, uint32_t head, uint32_t index) {
    MainLoop *loop = scan->loop;
    VEC_EACH (need, loop->items.at[index].needs) {
        if (need->carried || need->item == head || scan->visited[need->item] == head + 1)
            continue;
        scan->visited[need->item] = head + 1;
        if (need->item < head || loop->items.at[need->item].series)
            add_need(loop, head, *need);
        else
            hoist_needs(scan, head, need->item);
    }
}

static void link_scc_runs(const Scan *scan) {
    MainLoop *loop = scan->loop;
    uint32_t head = NO_ITEM, last = NO_ITEM;
    for (uint32_t index = 0; index < loop->items.count; index++) {
        Item *item = &loop->items.at[index];
        item->next_in_run = item->owner = NO_ITEM;
        if (has_flag(&item->instruction, USES_SCC) && head != NO_ITEM) {
            hoist_needs(scan, head, index);
            add_need(loop, index, (Need){last, NEED_RESULT, false});
            last = loop->items.at[last].next_in_run = index;
        } else if (has_flag(&item->instruction, SETS_SCC)) {
            head = last = index;
        }
    }
    /* The branch stays last, and so does its run. */
    for (uint32_t index = 0; head != NO_ITEM && index < head; index++)
        if (has_flag(&loop->items.at[index].instruction, SETS_SCC | USES_SCC))
            add_need(loop, head, (Need){index, NEED_ISSUED, false});
}

static void search_behind(const Scan *scan, uint32_t entry, uint32_t index) {
    MainLoop *loop = scan->loop;
    VEC_EACH (need, loop->items.at[index].needs) {
        Item *other = &loop->items.at[need->item];
        if (need->carried || scan->visited[need->item] == entry + 1 ||
            (other->series && index == entry))
            continue;
        scan->visited[need->item] = entry + 1;
        if (other->series) {
            vec_push(loop->arena, loop->items.at[entry].behind, need->item);
            continue;
        }
        if (other->owner == NO_ITEM)
            other->owner = entry;
        search_behind(scan, entry, need->item);
    }
}

void find_needs(MainLoop *loop) {
    Scan scan = {loop, arena_new(loop->arena, Cell, loop->program->cell_count),
                 arena_new(loop->arena, uint32_t, loop->items.count)};
    follow_registers(&scan);
    link_scc_runs(&scan);
    scan.visited = arena_new(loop->arena, uint32_t, loop->items.count);
    for (uint32_t index = 0; index < loop->items.count; index++)
        if (loop->items.at[index].series)
            search_behind(&scan, index, index);
}
