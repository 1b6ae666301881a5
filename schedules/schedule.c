#include "schedules/schedule.h"

#include "support/text.h"
#include "support/yaml_checks.h"

#include <string.h>

const Stream *schedule_stream(const CustomSchedule *schedule, const char *name) {
    static const Stream none = {.name = ""};
    VEC_EACH (stream, schedule->streams)
        if (strcmp(stream->name, name) == 0)
            return stream;
    return &none;
}

const Stream *schedule_stream_of(const CustomSchedule *schedule, uint32_t op) {
    const Stream *stream = schedule->streams.at;
    while (op >= stream->first_op + stream->count)
        stream++;
    return stream;
}

void schedule_fail_length(const CustomSchedule *schedule, const Stream *stream,
                          const char *reason) {
    yaml_fail(schedule->yaml, stream->key, "%s has %u entr%s, but %s", stream->name, stream->count,
              stream->count == 1 ? "y" : "ies", reason);
}

static void check_stream_name(const CustomSchedule *schedule, const YamlNode *key) {
    if (key->count == 0 || key->count > MAX_STREAM_NAME ||
        key->text[strspn(key->text,
                         "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")])
        yaml_fail(schedule->yaml, key,
                  "a stream's name is 1 to %d letters, digits or '_', not '%.40s'", MAX_STREAM_NAME,
                  key->text);
    const Stream *earlier = schedule_stream(schedule, key->text);
    if (earlier == schedule->streams.at)
        yaml_fail(schedule->yaml, key, "MFMA is no stream; mfmaReorder moves the MFMAs");
    if (earlier->key)
        yaml_fail(schedule->yaml, key, "%s is already given on line %u", key->text,
                  (unsigned)earlier->key->line);
}

/* The value is a list of slots for each code path, or one for all, with or without a list round it.
 */
static void add_stream(CustomSchedule *schedule, const YamlNode *key, const YamlNode *value) {
    const Yaml *yaml = schedule->yaml;
    check_stream_name(schedule, key);
    Stream stream = {.name = key->text, .first_op = schedule->op_count, .key = key};
    value = yaml_list(yaml, value, stream.name);
    bool nested = yaml_kind(yaml_item(value, 0)) == YAML_LIST;
    if (nested && value->count != 1 && value->count != schedule->path_count)
        yaml_fail(yaml, key,
                  "%s has %u lists, but numCodePaths is %u; give one list, or one for each path",
                  stream.name, value->count, schedule->path_count);
    for (uint32_t path = 0; path < schedule->path_count; path++) {
        const YamlNode *list = nested ? &value->items[path % value->count] : value;
        stream.lists[path] = yaml_list(yaml, list, "a code path's slots");
        stream.count = stream.lists[0]->count;
        if (stream.lists[path]->count != stream.count)
            yaml_fail(yaml, list, "%s has %u entries for code path %u, but %u for code path 0",
                      stream.name, stream.lists[path]->count, path, stream.count);
    }
    schedule->op_count += stream.count;
    if (schedule->op_count - schedule->mfma_count > MAX_SCHEDULED_OPS)
        yaml_fail(yaml, key, "with %s the streams hold %u instructions, and the limit is %d",
                  stream.name, schedule->op_count - schedule->mfma_count, MAX_SCHEDULED_OPS);
    vec_push(yaml->arena, schedule->streams, stream);
}

static void read_mfma_positions(const CustomSchedule *schedule, int32_t *positions) {
    const Yaml *yaml = schedule->yaml;
    const YamlNode *reorder = schedule->streams.at[0].key;
    int32_t count = (int32_t)schedule->mfma_count;
    for (int32_t mfma = 0; mfma < count; mfma++)
        positions[mfma] = schedule->reorders_mfmas ? -1 : mfma;
    if (!schedule->reorders_mfmas)
        return;
    if (reorder->count != schedule->mfma_count)
        yaml_fail(yaml, reorder, "mfmaReorder has %u entries, but numMfma is %d", reorder->count,
                  count);
    for (int32_t position = 0; position < count; position++) {
        const YamlNode *item = &reorder->items[position];
        int64_t mfma =
            yaml_integer_in(yaml, item, "mfmaReorder is no permutation: an entry", 0, count - 1);
        if (positions[mfma] >= 0)
            yaml_fail(yaml, item,
                      "mfmaReorder is no permutation: MFMA %d is at positions %d and %d", (int)mfma,
                      positions[mfma], position);
        positions[mfma] = position;
    }
}

static int32_t *read_slots(const CustomSchedule *schedule, uint32_t path) {
    const Yaml *yaml = schedule->yaml;
    int32_t *slots = arena_new(yaml->arena, int32_t, schedule->op_count);
    read_mfma_positions(schedule, slots);
    for (uint32_t number = 1; number < schedule->streams.count; number++) {
        const Stream *stream = &schedule->streams.at[number];
        const char *what = arena_printf(yaml->arena, "a slot of %s", stream->name);
        for (uint32_t i = 0; i < stream->count; i++)
            slots[stream->first_op + i] = (int32_t)yaml_integer_in(
                yaml, &stream->lists[path]->items[i], what, -1, schedule->mfma_count - 1);
    }
    return slots;
}

CustomSchedule schedule_read(const Yaml *yaml) {
    const YamlNode *root = yaml->root, *paths = yaml_find(root, "numCodePaths");
    const YamlNode *reorder = yaml_list(yaml, yaml_find(root, "mfmaReorder"), "mfmaReorder");
    CustomSchedule schedule = {
        .yaml = yaml,
        .mfma_count =
            yaml_integer_in(yaml, yaml_require(yaml, root, "numMfma"), "numMfma", 1, MAX_MFMAS),
        .path_count = paths ? yaml_integer_in(yaml, paths, "numCodePaths", 1, MAX_CODE_PATHS) : 1,
        .reorders_mfmas = reorder->count > 0};
    schedule.op_count = schedule.mfma_count;
    vec_push(yaml->arena, schedule.streams,
             {.name = "MFMA", .count = schedule.mfma_count, .key = reorder});

    const YamlNode *streams =
        yaml_map(yaml, yaml_require(yaml, root, "optSchedule"), "optSchedule");
    if (streams->count > MAX_STREAMS)
        yaml_fail(yaml, streams, "there are %u streams, and the limit is %d", streams->count,
                  MAX_STREAMS);
    for (uint32_t i = 0; i < streams->count; i++)
        add_stream(&schedule, yaml_key(streams, i), yaml_value(streams, i));
    for (uint32_t path = 0; path < schedule.path_count; path++)
        schedule.slots[path] = read_slots(&schedule, path);
    return schedule;
}
