#include "schedules/syncs.h"

#include "support/text.h"
#include "support/yaml_checks.h"

#include <string.h>

const YamlNode *schedule_codes(const CustomSchedule *schedule, const char *name, const char *key) {
    const Yaml *yaml = schedule->yaml;
    const Stream *stream = schedule_stream(schedule, name);
    const YamlNode *codes = yaml_list(yaml, yaml_find(yaml->root, key), key);
    if (codes->count != stream->count && !stream->key)
        yaml_fail(yaml, codes, "%s is given, but optSchedule has no %s", key, name);
    if (codes->count != stream->count)
        schedule_fail_length(schedule, stream,
                             arena_printf(yaml->arena, "%s has %u", key, codes->count));
    return codes;
}

static LoopOp read_sync(const Yaml *yaml, const YamlNode *code) {
    static const char *const keys[] = {"dscnt", "vlcnt", "vscnt", NULL};
    static const Counter counters[] = {COUNTER_LDS, COUNTER_GLOBAL, COUNTER_NONE};
    LoopOp op = {.label = "barrier", .copies = ALL_COPIES, .issue_time = 1};
    op.is_barrier = code->kind == YAML_SCALAR && strcmp(code->text, "barrier") == 0;
    if (op.is_barrier)
        return op;
    if (code->kind != YAML_MAP || code->count != 1 || strcmp(yaml_key(code, 0)->text, "wait") != 0)
        yaml_fail(yaml, code,
                  "an entry of syncCode must be 'barrier', or like '{wait: {dscnt: 0}}'");
    const YamlNode *counts = yaml_map(yaml, yaml_value(code, 0), "'wait'");
    yaml_check_keys(yaml, counts, keys);
    Text set = {.arena = yaml->arena};
    for (size_t i = 0; keys[i]; i++) {
        const YamlNode *count = yaml_find(counts, keys[i]);
        int32_t left =
            count ? (int32_t)yaml_integer_in(yaml, count, keys[i], -1, MAX_WAIT_COUNT) : -1;
        if (left < 0)
            continue;
        op.waits[counters[i]].set = true;
        op.waits[counters[i]].left = (uint32_t)left;
        text_printf(&set, "%s%s=%d", set.chars.count ? "," : "", keys[i], left);
    }
    op.label = arena_printf(yaml->arena, "wait(%s)", text_string(&set));
    return op;
}

void describe_syncs_and_nops(const CustomSchedule *schedule, LoopOp *ops) {
    const Yaml *yaml = schedule->yaml;
    const YamlNode *syncs = schedule_codes(schedule, "SYNC", "syncCode"),
                   *nops = schedule_codes(schedule, "SNOP", "snopCode");
    LoopOp *sync_ops = ops + schedule_stream(schedule, "SYNC")->first_op;
    LoopOp *nop_ops = ops + schedule_stream(schedule, "SNOP")->first_op;
    for (uint32_t i = 0; i < syncs->count; i++)
        sync_ops[i] = read_sync(yaml, &syncs->items[i]);
    for (uint32_t i = 0; i < nops->count; i++) {
        uint32_t states =
            yaml_integer_in(yaml, &nops->items[i], "an entry of snopCode", 0, MAX_WAIT_COUNT);
        nop_ops[i] = (LoopOp){arena_printf(yaml->arena, "nop(%u)", states), ALL_COPIES,
                              .issue_time = 1 + states};
    }
}
