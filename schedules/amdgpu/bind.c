/* Finds which instruction of the loop each entry of a file is, and at what prefetch distance. */
#include "schedules/amdgpu/main_loop.h"

#include "schedules/slot_order.h"
#include "support/integers.h"
#include "support/yaml_checks.h"

#include <ctype.h>
#include <string.h>

static const char ADVICE[] =
    "; if the file is meant for this kernel, compare `heddle schedule dump`";

static bool is_spelled_out(const Stream *stream) {
    return strcmp(stream->name, "SYNC") == 0 || strcmp(stream->name, "SNOP") == 0 ||
           strcmp(stream->name, "PRIO") == 0;
}

/* What a stream's name says of its entries. */
static Entry named_entry(const Binding *binding, const Stream *stream) {
    for (int i = 0; i < SERIES_COUNT; i++) {
        const Series *series = &binding->loop->series[i];
        size_t length = strlen(series->name);
        const char *suffix = stream->name + length;
        if (series->items.count && strlen(stream->name) == length + series->has_suffix &&
            strncmp(stream->name, series->name, length) == 0 &&
            (!*suffix || isdigit((unsigned char)*suffix)))
            return (Entry){series, .distance = *suffix ? *suffix - '0' : 0};
    }
    yaml_fail(binding->schedule.yaml, stream->key, "the kernel's loop has no stream %s%s",
              stream->name, ADVICE);
}

static void check_length(const Binding *binding, const Series *series) {
    const CustomSchedule *schedule = &binding->schedule;
    const Yaml *yaml = schedule->yaml;
    const Stream *last = NULL;
    Text others = {.arena = yaml->arena};
    uint32_t total = 0;
    VEC_EACH (stream, schedule->streams) {
        if (!stream->count || binding->entries[stream->first_op].series != series)
            continue;
        if (last)
            text_printf(&others, ", with the %u of %s", last->count, last->name);
        total += stream->count;
        last = stream;
    }
    if (total == series->items.count)
        return;
    if (!last)
        yaml_fail(yaml, yaml_find(yaml->root, "optSchedule"),
                  "optSchedule lacks %s, of which the kernel's loop has %u entries%s", series->name,
                  series->items.count, ADVICE);
    schedule_fail_length(schedule, last,
                         arena_printf(yaml->arena, "the kernel's loop has %u%s%s",
                                      series->items.count, text_string(&others), ADVICE));
}

static const YamlNode *read_column(const Binding *binding, const Stream *stream,
                                   const YamlNode *row, const char *key) {
    const Yaml *yaml = binding->schedule.yaml;
    const YamlNode *list = yaml_list(yaml, yaml_require(yaml, row, key), key);
    if (list->count != stream->count)
        schedule_fail_length(&binding->schedule, stream,
                             arena_printf(yaml->arena, "`instructions` gives it %u %s, on line %u",
                                          list->count, key, (unsigned)list->line));
    return list->items;
}

/* Returns the row's stream. */
static const Stream *read_row(Binding *binding, const YamlNode *row) {
    static const char *const keys[] = {"distances", "stream", "numbers", NULL};
    const Yaml *yaml = binding->schedule.yaml;
    row = yaml_map(yaml, row, "an item of instructions");
    const char *name = yaml_text(yaml, yaml_require(yaml, row, "stream"), "stream", "");
    const Stream *stream = schedule_stream(&binding->schedule, name);
    if (!stream->key || is_spelled_out(stream))
        yaml_fail(yaml, row, stream->key ? "%s needs no numbers" : "optSchedule lacks %.40s", name);
    Entry *entries = binding->entries + stream->first_op;
    bool copies = series_copies(named_entry(binding, stream).series);
    yaml_check_keys(yaml, row, keys + !copies);
    const YamlNode *numbers = read_column(binding, stream, row, "numbers");
    const YamlNode *distances = copies ? read_column(binding, stream, row, "distances") : NULL;
    for (uint32_t i = 0; i < stream->count; i++) {
        entries[i].number =
            (uint32_t)yaml_integer_in(yaml, &numbers[i], "a number", 0, MAX_SCHEDULED_OPS);
        if (copies)
            entries[i].distance =
                (int)yaml_integer_in(yaml, &distances[i], "a distance", 1, ALL_DISTANCES);
    }
    return stream;
}

/* Fills in `rows`, by stream. */
static void read_instructions(Binding *binding, const YamlNode *table, const YamlNode **rows) {
    const CustomSchedule *schedule = &binding->schedule;
    const Yaml *yaml = schedule->yaml;
    table = yaml_list(yaml, table, "instructions");
    for (const YamlNode *row = table->items; row < table->items + table->count; row++) {
        const Stream *stream = read_row(binding, row);
        if (rows[stream - schedule->streams.at])
            yaml_fail(yaml, row, "`instructions` has %s twice", stream->name);
        rows[stream - schedule->streams.at] = row;
    }
    VEC_EACH (stream, schedule->streams)
        if (stream->count && !is_spelled_out(stream) && !rows[stream - schedule->streams.at])
            yaml_fail(yaml, table, "`instructions` lacks %s", stream->name);
}

typedef struct {
    Binding *binding;
    const YamlNode *rows[MAX_STREAMS + 1]; /* by stream, in `instructions` */
} Binder;

static const char *entry_name(const Binder *binder, uint32_t op) {
    const Stream *stream = schedule_stream_of(&binder->binding->schedule, op);
    return arena_printf(binder->binding->loop->arena, "%s[%u]", stream->name,
                        op - stream->first_op);
}

static _Noreturn void fail_entry(const Binder *binder, uint32_t op, const char *reason) {
    const CustomSchedule *schedule = &binder->binding->schedule;
    const Stream *stream = schedule_stream_of(schedule, op);
    const YamlNode *row = binder->rows[stream - schedule->streams.at];
    yaml_fail(schedule->yaml, row ? row : stream->key, "%s %s", entry_name(binder, op), reason);
}

/* The lengths are right, so this makes the numbers a permutation. */
static void check_numbers(const Binder *binder, const Series *series) {
    const Binding *binding = binder->binding;
    Arena *arena = binding->loop->arena;
    uint32_t count = series->items.count, *holders = arena_new(arena, uint32_t, count);
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        uint32_t number = binding->entries[op].number;
        if (binding->entries[op].series != series)
            continue;
        if (number >= count)
            fail_entry(binder, op,
                       arena_printf(arena, "has number %u, but %s has 0 to %u", number,
                                    series->name, count - 1));
        if (holders[number])
            fail_entry(binder, op,
                       arena_printf(arena, "has number %u, as %s has", number,
                                    entry_name(binder, holders[number] - 1)));
        holders[number] = op + 1;
    }
}

static void check_ahead(const Binder *binder, uint32_t op, uint32_t user, int most,
                        const char *why) {
    const Entry *entries = binder->binding->entries;
    int ahead = entries[op].distance - entries[user].distance;
    if (ahead < 0 || ahead > most)
        fail_entry(binder, op,
                   arena_printf(binder->binding->loop->arena,
                                "has prefetch distance %d and %s has %d, but %s",
                                entries[op].distance, entry_name(binder, user),
                                entries[user].distance, why));
}

static bool has_distance(const Entry *entry) {
    return entry->series && entry->series->family != FAMILY_ADVANCE;
}

static NodeId node_of(const Binding *binding, uint32_t op) {
    const Entry *entry = &binding->entries[op];
    return binding->loop->items.at[entry->series->items.at[entry->number]].instruction.node;
}

static bool reads_result(const FragmentIndex *fragments, const Operation *user, Slice result) {
    EACH_OPERAND (operand, user)
        if (operand->value.index == result.value.index &&
            fragment_of(fragments, *operand) == fragment_of(fragments, result))
            return true;
    return false;
}

/* Whether any order of the loop could have these distances. */
static void check_distances(const Binder *binder, Graph *graph) {
    const Binding *binding = binder->binding;
    FragmentIndex fragments = index_fragments(graph);
    for (uint32_t op = binding->schedule.mfma_count; op < binding->schedule.op_count; op++)
        for (uint32_t user = 0; user < binding->schedule.op_count; user++) {
            if (!has_distance(&binding->entries[op]) || !has_distance(&binding->entries[user]))
                continue;
            NodeId from = node_of(binding, op), to = node_of(binding, user);
            if (from.index == to.index)
                check_ahead(binder, op, user, 0, "they are parts of one operation");
            else if (reads_result(&fragments, operation_at(graph, to),
                                  operation_at(graph, from)->result))
                check_ahead(binder, op, user, 1,
                            "a register is written 0 or 1 steps ahead of its reader");
            else if (kind_has(kind_of(graph, from), WRITES_LDS) &&
                     kind_of(graph, to) == OP_LOAD_LDS)
                check_ahead(binder, op, user, graph->stages,
                            "LDS is written 0 to `stages` steps ahead of every read");
        }
}

/* False if the loop has them already. */
static bool give_distances(const Binder *binder) {
    const Binding *binding = binder->binding;
    Graph *graph = binding->loop->program->graph;
    int *given = arena_new(&graph->arena, int, graph->control.nodes.count);
    bool differs = false;
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Entry *entry = &binding->entries[op];
        if (!has_distance(entry))
            continue;
        NodeId node = node_of(binding, op);
        given[node.index] = entry->distance;
        differs |= entry->distance != operation_at(graph, node)->distance;
    }
    if (!differs)
        return false;
    check_distances(binder, graph);
    if (graph->prefetch_distances)
        arena_fail(&graph->arena, HEDDLE_UNSUPPORTED,
                   "%s: its prefetch distances need the prefetch pass",
                   binding->schedule.yaml->name);
    graph->prefetch_distances = given;
    return true;
}

static void check_series(const Binder *binder, bool advances, bool is_numbered) {
    for (int i = 0; i < SERIES_COUNT; i++) {
        const Series *series = &binder->binding->loop->series[i];
        if (!series->items.count || series->family == FAMILY_SYNC ||
            (series->family == FAMILY_ADVANCE) != advances)
            continue;
        check_length(binder->binding, series);
        if (is_numbered)
            check_numbers(binder, series);
    }
}

bool bind_schedule(Binding *binding, const MainLoop *loop, const Yaml *file) {
    const YamlNode *given = yaml_require(file, file->root, "numMfma");
    const YamlNode *table = yaml_find(file->root, "instructions");
    uint32_t mfma_count = series_at(loop, FAMILY_MFMA, 0)->items.count;
    if (yaml_integer(file, given, "numMfma", 0) != mfma_count)
        yaml_fail(file, given, "numMfma is %.20s, but the kernel's loop has %u MFMAs", given->text,
                  mfma_count);
    Binder binder = {.binding = binding};
    *binding = (Binding){.loop = loop, .schedule = schedule_read(file)};
    read_slot_orders(&binding->schedule);
    binding->entries = arena_new(loop->arena, Entry, binding->schedule.op_count);
    VEC_EACH (stream, binding->schedule.streams)
        for (uint32_t i = 0; i < stream->count && !is_spelled_out(stream); i++)
            binding->entries[stream->first_op + i] =
                i ? binding->entries[stream->first_op] : named_entry(binding, stream);
    if (table)
        read_instructions(binding, table, binder.rows);
    check_series(&binder, false, table);
    if (!table)
        infer_entries(binding);
    if (give_distances(&binder))
        return false;
    /* There is a pointer advance for each distance, so only now can they be counted. */
    check_series(&binder, true, table);
    VEC_EACH (stream, binding->schedule.streams)
        for (uint32_t i = 0; i < stream->count && !table; i++)
            if (!has_distance(&binding->entries[stream->first_op + i]))
                binding->entries[stream->first_op + i].number = i;
    describe_entries(binding);
    add_constraints(binding);
    if (!table)
        mend_inferred_numbers(binding);
    return true;
}
