#include "schedules/tensilelite/check.h"

#include "schedules/tensilelite/loop.h"
#include "schedules/verdict.h"
#include "support/integers.h"
#include "support/text.h"
#include "support/yaml_checks.h"

#include <fnmatch.h>
#include <string.h>

static void check_counts(TensileLoop *loop);

/* In the order in which their faults are reported. */
#define CHECKS(X)                                                                              \
    X(CHECK_COUNTS, "counts", check_counts)                                                    \
    X(CHECK_ASCENDING, "ascending_order", tensile_add_ascending_order)                         \
    X(CHECK_SCC, "scc_overlap", tensile_add_scc_runs)                                          \
    X(CHECK_LOCAL_READS, "local_reads", tensile_add_local_reads)                               \
    X(CHECK_PACKS, "packs", tensile_add_packs)                                                 \
    X(CHECK_LOADS_EARLY, "global_reads_not_too_early", tensile_add_global_reads_not_too_early) \
    X(CHECK_LOADS_LATE, "global_reads_in_time", tensile_add_global_reads_in_time)

#define CHECK_ID(id, name, apply) id,
#define CHECK_NAME(id, name, apply) name,
#define CHECK_APPLY(id, name, apply) apply,
enum { CHECKS(CHECK_ID) CHECK_COUNT, FIRST_TIMELINE_CHECK = CHECK_LOCAL_READS };
static const char *const check_names[] = {CHECKS(CHECK_NAME) NULL};
static void (*const apply_check[])(TensileLoop *loop) = {CHECKS(CHECK_APPLY)};

typedef struct {
    const Yaml *yaml;
    CustomSchedule schedule;
    TensileKernel kernel;
    bool is_full; /* else the file lists its checks, for one walk over code path 0 */
    bool enabled[CHECK_COUNT];
    Vec(const char *) notes;
} Review;

#define add_note(review, ...)                        \
    vec_push((review)->yaml->arena, (review)->notes, \
             arena_printf((review)->yaml->arena, __VA_ARGS__))

/* Only TensileLite's generator knows how long its streams are, so the file may say. */
static void check_counts(TensileLoop *loop) {
    const Yaml *yaml = loop->schedule->yaml;
    const YamlNode *lengths =
        yaml_map(yaml, yaml_find(yaml->root, "streamLengths"), "streamLengths");
    for (uint32_t i = 0; i < lengths->count; i++) {
        const YamlNode *key = yaml_key(lengths, i);
        const Stream *stream = schedule_stream(loop->schedule, key->text);
        uint32_t length = yaml_integer_in(yaml, yaml_value(lengths, i), "a stream's length", 0,
                                          MAX_SCHEDULED_OPS);
        if (length != stream->count && !stream->key)
            yaml_fail(yaml, key, "the kernel has a stream %.40s, but optSchedule lacks it",
                      key->text);
        if (length != stream->count)
            schedule_fail_length(loop->schedule, stream,
                                 arena_printf(loop->arena, "the kernel's stream has %u", length));
    }
}

static void choose_checks(Review *review) {
    const Yaml *yaml = review->yaml;
    const YamlNode *given = yaml_find(yaml->root, "checks"),
                   *listed = yaml_list(yaml, given, "'checks'");
    const YamlNode *disabled = yaml_map(yaml, yaml_find(yaml->root, "disable"), "'disable'");
    review->is_full = !given;
    if (given && listed->count == 0)
        yaml_fail(yaml, given, "'checks' is empty; leave it out to run them all");
    for (int check = 0; check < CHECK_COUNT; check++)
        review->enabled[check] = review->is_full;
    for (uint32_t i = 0; i < listed->count; i++)
        review->enabled[yaml_choice(yaml, &listed->items[i], "check", check_names)] = true;
    if (!review->is_full)
        add_note(review, "only the checks under 'checks' ran, and only on code path 0");
    yaml_check_keys(yaml, disabled, check_names);
    for (uint32_t i = 0; i < disabled->count; i++) {
        const YamlNode *key = yaml_key(disabled, i);
        const char *reason = yaml_text(yaml, yaml_value(disabled, i), "a reason", "");
        if (!reason[strspn(reason, " \t\n")])
            yaml_fail(yaml, key, "switching %s off needs a reason", key->text);
        review->enabled[yaml_choice(yaml, key, "check", check_names)] = false;
        add_note(review, "%s is switched off: %.200s", key->text, reason);
    }
    if (review->enabled[CHECK_PACKS] && review->kernel.tf32 && !review->kernel.direct_tf32) {
        review->enabled[CHECK_PACKS] = false;
        add_note(review, "TF32 packs go unchecked without UseDirect32XEmulation");
    }
}

static bool matches(const char *pattern, const Stream *stream) {
    return fnmatch(pattern, stream->name, FNM_EXTMATCH) == 0;
}

static void check_streams(Review *review) {
    const TensileKernel *kernel = &review->kernel;
    uint32_t suffix_limit = kernel->unrolls_by_quadrant ? 4 : MAX(kernel->k_steps, 2);
    bool reads_1 = false, reads_3 = false;
    VEC_EACH (stream, review->schedule.streams) {
        if (kernel->k_steps && matches("@(LR|Pack)[AB][0-9]", stream) &&
            (uint32_t)(stream->name[strlen(stream->name) - 1] - '0') >= suffix_limit)
            yaml_fail(review->yaml, stream->key, "this kernel has sub-iterations 0 to %u, so no %s",
                      suffix_limit - 1, stream->name);
        reads_1 |= matches("LR[AB]1", stream);
        reads_3 |= matches("LR[AB]3", stream);
        if (reads_1 && reads_3)
            yaml_fail(review->yaml, stream->key, "LR1 and LR3 streams cannot be mixed");
        if (!matches("@(MFMA|SYNC|SNOP|LCC|@(GR|GRInc|LW|LRS|LWS)[AB]|@(LR|Pack)[AB][013])",
                     stream))
            add_note(review, "no rule knows the stream %s (line %u)", stream->name,
                     (unsigned)stream->key->line);
    }
}

static void check_timeline_applies(Review *review) {
    const TensileKernel *kernel = &review->kernel;
    if (!kernel->direct_to_lds || kernel->local_split != 1)
        yaml_fail(review->yaml,
                  yaml_find(yaml_find(review->yaml->root, "kernel"),
                            kernel->direct_to_lds ? "LocalSplitU" : "DirectToLds"),
                  "reads and packs can be judged only with DirectToLds and LocalSplitU 1");
    check_streams(review);
    uint32_t expected = kernel->wave_tile[SIDE_A] * kernel->wave_tile[SIDE_B] * kernel->k_steps *
                        kernel->mfmas_per_pair;
    if (expected && expected != review->schedule.mfma_count)
        add_note(review, "numMfma is %u, but the kernel's tiles and DepthU make %u",
                 review->schedule.mfma_count, expected);
}

static bool judge_path(const Review *review, uint32_t path, HeddleScheduleReport *report) {
    TensileLoop loop = {review->yaml->arena, &review->schedule, review->schedule.slots[path],
                        .kernel = review->kernel};
    tensile_describe_ops(&loop);
    for (int check = 0; check < CHECK_COUNT; check++) {
        loop.stage = review->is_full ? check : MIN(check, FIRST_TIMELINE_CHECK);
        if (review->enabled[check])
            apply_check[check](&loop);
    }
    return schedule_judge_path(&review->schedule, path, &loop.graph, review->is_full, report);
}

bool tensilelite_check(const Yaml *yaml, HeddleScheduleReport *report) {
    static const char *const keys[] = {
        "format",       "version",  "kernel",       "checks",   "disable",  "streamLengths",
        "numCodePaths", "numMfma",  "optSchedule",  "syncCode", "snopCode", "mfmaReorder",
        "nglshift",     "nllshift", "nllZeroDscnt", NULL};
    yaml_check_keys(yaml, yaml->root, keys);
    Review review = {.yaml = yaml, .kernel = tensile_read_kernel(yaml)};
    review.schedule = schedule_read(yaml);
    choose_checks(&review);
    if (memchr(&review.enabled[FIRST_TIMELINE_CHECK], true, CHECK_COUNT - FIRST_TIMELINE_CHECK))
        check_timeline_applies(&review);
    report->notes = review.notes.at;
    report->note_count = review.notes.count;
    for (uint32_t path = 0; path < (review.is_full ? review.schedule.path_count : 1); path++)
        if (!judge_path(&review, path, report))
            return false;
    return true;
}
