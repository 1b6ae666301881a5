/* Writes the compiler's own loop as a custom schedule. */
#include "schedules/amdgpu/main_loop.h"

enum { NUMBERS_A_LINE = 18 };

static void add_number(Text *text, uint32_t place, int64_t number) {
    text_add(text, place == 0 ? "" : place % NUMBERS_A_LINE ? ", " : ",\n     ");
    text_add_integer(text, number);
}

/* The entries of a series at one suffix, in order of issue. */
typedef struct {
    const char *name;
    const Series *series;
    Vec(const Item *) items;
} OwnStream;

typedef struct {
    MainLoop loop;
    Vec(OwnStream) streams; /* MFMA first and SYNC last */
    uint32_t *stream_of;    /* by item */
} Dump;

static void find_stream(Dump *dump, const Series *series, int suffix) {
    const MainLoop *loop = &dump->loop;
    OwnStream stream = {.series = series};
    for (uint32_t index = 0; series->items.count && index < loop->items.count; index++) {
        const Item *item = &loop->items.at[index];
        if (item->series == series && (series->has_suffix ? item->distance : 0) == suffix) {
            vec_push(loop->arena, stream.items, item);
            dump->stream_of[index] = dump->streams.count;
        }
    }
    if (!stream.items.count)
        return;
    stream.name =
        series->has_suffix ? arena_printf(loop->arena, "%s%d", series->name, suffix) : series->name;
    vec_push(loop->arena, dump->streams, stream);
}

static void add_instructions(Text *text, const OwnStream *stream) {
    text_printf(text, "  - {stream: %s, numbers: [", stream->name);
    for (uint32_t i = 0; i < stream->items.count; i++)
        add_number(text, i, stream->items.at[i]->number);
    for (uint32_t i = 0; series_copies(stream->series) && i < stream->items.count; i++) {
        text_add(text, i ? "" : "],\n     distances: [");
        add_number(text, i, stream->items.at[i]->distance);
    }
    text_add(text, "]}\n");
}

static void add_slots(Text *text, const Program *program, const OwnStream *stream) {
    const Instruction *first = &stream->items.at[0]->instruction;
    const Instruction *last = &stream->items.at[stream->items.count - 1]->instruction;
    text_printf(text, "  # %s", stream->series->about);
    if (is_memory(last))
        text_printf(text, ": %s%s", writes_m0(program, first) ? "pairs of m0 and " : "",
                    opcodes[last->opcode].mnemonic);
    text_printf(text, "\n  %s: [[", stream->name);
    for (uint32_t i = 0; i < stream->items.count; i++)
        add_number(text, i, stream->items.at[i]->slot);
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
    const OwnStream *stream;
    uint32_t count;
} Run;

typedef Vec(Run) Runs;

/* For each slot + 1, its entries after the MFMA, as runs of one stream. */
static Runs *find_runs(const Dump *dump) {
    const MainLoop *loop = &dump->loop;
    Runs *slots = arena_new(loop->arena, Runs, dump->streams.at[0].items.count + 1);
    VEC_EACH (item, loop->items) {
        const OwnStream *stream = &dump->streams.at[dump->stream_of[item - loop->items.at]];
        if (stream == dump->streams.at)
            continue;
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

static void add_slot_orders(Text *text, const Dump *dump) {
    const Runs *slots = find_runs(dump);
    const char *heading = "# Slots whose streams do not issue in the order above. A line is void "
                          "once its slot\n# holds an entry that it does not name.\nslotOrder:\n";
    for (int32_t slot = -1; slot < (int32_t)dump->streams.at[0].items.count; slot++) {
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
    Dump dump = {.loop = main_loop_find(graph)};
    dump.stream_of = arena_new(&graph->arena, uint32_t, dump.loop.items.count);
    for (Family family = 0; family < FAMILY_COUNT; family++)
        for (int suffix = 0; suffix <= ALL_DISTANCES; suffix++)
            for (int operand = 0; operand < OPERAND_COUNT; operand++)
                find_stream(&dump, series_at(&dump.loop, family, operand), suffix);

    text_add(text, "# Which instruction each entry is, and how many K steps ahead a copy works.\n"
                   "instructions:\n");
    VEC_EACH (stream, dump.streams)
        if (stream->series->family != FAMILY_SYNC)
            add_instructions(text, stream);
    uint32_t mfma_count = dump.streams.at[0].items.count;
    text_printf(text, "numCodePaths: 1\nnumMfma: %u\nmfmaReorder: [", mfma_count);
    for (uint32_t mfma = 0; mfma < mfma_count; mfma++)
        add_number(text, mfma, mfma);
    text_add(text, "]\noptSchedule:\n");
    for (uint32_t i = 1; i < dump.streams.count; i++)
        add_slots(text, dump.loop.program, &dump.streams.at[i]);
    text_add(text, "syncCode:\n");
    VEC_EACH (item, dump.loop.items)
        if (is_sync(&item->instruction))
            add_sync_code(text, item);
    add_slot_orders(text, &dump);
}
