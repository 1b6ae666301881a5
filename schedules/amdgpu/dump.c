/* Writes the scheduler's own loop as a schedule. */
#include "schedules/amdgpu/main_loop.h"

enum { NUMBERS_A_LINE = 18 };

static void add_number(Text *text, uint32_t place, int64_t number) {
    text_add(text, place == 0 ? "" : place % NUMBERS_A_LINE ? ", " : ",\n     ");
    text_add_integer(text, number);
}

static void add_stream(Text *text, const MainLoop *loop, const LoopStream *stream) {
    const Instruction *first = &loop->items.at[stream->items.at[0]].instruction;
    const Instruction *last =
        &loop->items.at[stream->items.at[stream->items.count - 1]].instruction;
    text_printf(text, "  # %s", stream->about);
    if (is_memory(last))
        text_printf(text, ": %s%s", writes_m0(loop->program, first) ? "pairs of m0 and " : "",
                    opcodes[last->opcode].mnemonic);
    text_printf(text, "\n  %s: [[", stream->name);
    for (uint32_t i = 0; i < stream->items.count; i++)
        add_number(text, i, loop->items.at[stream->items.at[i]].slot);
    text_add(text, "]]\n");
}

static void add_sync_code(Text *text, const Item *item) {
    const Instruction *sync = &item->instruction;
    text_add(text, sync->opcode == s_barrier ? "  - barrier" : "  - wait: {");
    if (sync->lgkmcnt != NO_WAIT)
        text_printf(text, "dscnt: %d%s", sync->lgkmcnt, sync->vmcnt != NO_WAIT ? ", " : "");
    if (sync->vmcnt != NO_WAIT)
        text_printf(text, "vlcnt: %d", sync->vmcnt);
    text_printf(text, "%s # dumped at %d\n", sync->opcode == s_barrier ? "" : "}", item->slot);
}

typedef struct {
    const LoopStream *stream;
    uint32_t count;
} Run;

typedef Vec(Run) Runs;

/* For each slot + 1, its entries after the MFMA, as runs of one stream. */
static Runs *find_runs(const MainLoop *loop) {
    Runs *slots = arena_new(loop->arena, Runs, loop->streams.at[0].items.count + 1);
    VEC_EACH (item, loop->items) {
        const LoopStream *stream = loop->streams.at;
        if (!item->stream || item->stream == stream->name)
            continue;
        while (stream->name != item->stream)
            stream++;
        Runs *runs = &slots[item->slot + 1];
        if (!runs->count || runs->at[runs->count - 1].stream != stream)
            vec_push(loop->arena, *runs, {stream, 0});
        runs->at[runs->count - 1].count++;
    }
    return slots;
}

static bool is_in_stream_order(Runs runs) {
    for (uint32_t i = 1; i < runs.count; i++)
        if (runs.at[i].stream < runs.at[i - 1].stream)
            return false;
    return true;
}

static void add_slot_orders(Text *text, const MainLoop *loop) {
    const Runs *slots = find_runs(loop);
    const char *heading = "# Slots whose streams do not issue in the order above. A line is void "
                          "once its slot\n# holds an entry that it does not name.\nslotOrder:\n";
    for (int32_t slot = -1; slot < (int32_t)loop->streams.at[0].items.count; slot++) {
        if (is_in_stream_order(slots[slot + 1]))
            continue;
        text_printf(text, "%s  %d: [", heading, slot);
        heading = "";
        VEC_EACH (run, slots[slot + 1]) {
            text_printf(text, "%s%s", run == slots[slot + 1].at ? "" : ", ", run->stream->name);
            if (run->count > 1)
                text_printf(text, "*%u", run->count);
        }
        text_add(text, "]\n");
    }
}

void custom_schedule_dump(Graph *graph, Text *text) {
    MainLoop loop = main_loop_find(graph);
    uint32_t mfma_count = loop.streams.at[0].items.count;
    text_printf(text, "numCodePaths: 1\nnumMfma: %u\nmfmaReorder: [", mfma_count);
    for (uint32_t mfma = 0; mfma < mfma_count; mfma++)
        add_number(text, mfma, mfma);
    text_add(text, "]\noptSchedule:\n");
    for (uint32_t i = 1; i < loop.streams.count; i++)
        add_stream(text, &loop, &loop.streams.at[i]);
    text_add(text, "syncCode:\n");
    VEC_EACH (item, loop.items)
        if (is_sync(&item->instruction))
            add_sync_code(text, item);
    add_slot_orders(text, &loop);
}
