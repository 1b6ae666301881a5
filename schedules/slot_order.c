#include "schedules/slot_order.h"

#include "support/parse.h"
#include "support/yaml_checks.h"

#include <string.h>

/* An item is "NAME", or "NAME*COUNT" for several in a row. Returns the count. */
static uint32_t add_run(const CustomSchedule *schedule, SlotOrder *order, const YamlNode *item) {
    const Yaml *yaml = schedule->yaml;
    char *name = arena_string(yaml->arena, yaml_text(yaml, item, "an entry of slotOrder", ""));
    char *star = strchr(name, '*');
    int64_t count = 1;
    if (star && (!parse_integer(star + 1, &count) || count < 1 || count > MAX_SCHEDULED_OPS))
        yaml_fail(yaml, item, "in '%.40s', the count must be from 1 to %d", name,
                  MAX_SCHEDULED_OPS);
    if (star)
        *star = '\0';
    const Stream *stream = schedule_stream(schedule, name);
    if (!stream->lists[0])
        yaml_fail(yaml, item, "slotOrder names '%.40s', which is no stream of optSchedule", name);
    for (int64_t i = 0; i < count; i++)
        vec_push(yaml->arena, order->streams, (uint8_t)(stream - schedule->streams.at));
    return (uint32_t)count;
}

void read_slot_orders(CustomSchedule *schedule) {
    const Yaml *yaml = schedule->yaml;
    const YamlNode *map = yaml_map(yaml, yaml_find(yaml->root, "slotOrder"), "slotOrder");
    schedule->slot_orders = arena_new(yaml->arena, SlotOrder, schedule->mfma_count + 1);
    for (uint32_t pair = 0, total = 0; pair < map->count; pair++) {
        const YamlNode *key = yaml_key(map, pair);
        const YamlNode *items = yaml_list(yaml, yaml_value(map, pair), "a slot's order");
        int64_t slot =
            yaml_integer_in(yaml, key, "a slot of slotOrder", -1, schedule->mfma_count - 1);
        SlotOrder *order = &schedule->slot_orders[slot + 1];
        if (order->key)
            yaml_fail(yaml, key, "the order of slot %d is already given on line %u", (int)slot,
                      (unsigned)order->key->line);
        order->key = key;
        for (uint32_t i = 0; i < items->count; i++)
            if ((total += add_run(schedule, order, &items->items[i])) > MAX_SCHEDULED_OPS)
                yaml_fail(yaml, key, "slotOrder names more than %d instructions",
                          MAX_SCHEDULED_OPS);
    }
}

static uint32_t stream_number(const CustomSchedule *schedule, uint32_t op) {
    return (uint32_t)(schedule_stream_of(schedule, op) - schedule->streams.at);
}

/* `ops` are one slot's, by number. Writes them to `out` in the order given, if that names them all.
 */
static bool interleave(const CustomSchedule *schedule, const SlotOrder *order, const uint32_t *ops,
                       uint32_t count, uint32_t *out) {
    if (order->streams.count < count)
        return false;
    uint32_t next[MAX_STREAMS + 1] = {0}, end[MAX_STREAMS + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t stream = stream_number(schedule, ops[i]);
        if (!end[stream])
            next[stream] = i;
        end[stream] = i + 1;
    }
    uint32_t named = 0;
    VEC_EACH (stream, order->streams)
        if (next[*stream] < end[*stream])
            out[named++] = ops[next[*stream]++];
    return named == count;
}

bool slot_order_applies(const CustomSchedule *schedule, const int32_t *slots, int32_t slot) {
    Arena *arena = schedule->yaml->arena;
    Vec(uint32_t) ops = {0};
    for (uint32_t op = schedule->mfma_count; op < schedule->op_count; op++)
        if (slots[op] == slot)
            vec_push(arena, ops, op);
    return interleave(schedule, &schedule->slot_orders[slot + 1], ops.at, ops.count,
                      arena_new(arena, uint32_t, ops.count));
}

void apply_slot_orders(Arena *arena, const CustomSchedule *schedule, const int32_t *slots,
                       uint32_t *ops) {
    uint32_t *ordered = arena_new(arena, uint32_t, schedule->op_count);
    for (uint32_t first = 0, end = 0; first < schedule->op_count; first = end) {
        int32_t slot = slots[ops[first]];
        while (end < schedule->op_count && slots[ops[end]] == slot)
            end++;
        while (first < end && ops[first] < schedule->mfma_count)
            first++;
        if (interleave(schedule, &schedule->slot_orders[slot + 1], ops + first, end - first,
                       ordered))
            memcpy(ops + first, ordered, (end - first) * sizeof *ops);
    }
}
