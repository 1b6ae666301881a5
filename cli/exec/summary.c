#include "cli/exec/summary.h"

#include "cli/workload.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>

/* --json has them all. */
enum { MOST_GROUPS = 20, MOST_AGREEING_PROBLEMS = 20 };

static const char *problem_name(Arena *arena, const HeddleGemm *gemm) {
    Task task = {.config = HEDDLE_CONFIG_INIT};
    Request defaults = request_defaults();
    HeddleGemm plain = *gemm;
    plain.workspace_bytes = defaults.gemm.workspace_bytes;
    task.rotating_mib = defaults.rotating_mib;
    if (problem_from_gemm(&plain, &task.problem) != HEDDLE_OK)
        return sizes_name(arena, gemm);
    return task_name(&(Workload){.arena = arena, .defaults = &defaults}, &task);
}

static bool is_notable(const Comparison *comparison) {
    return comparison->failures || comparison->library_status;
}

static void print_comparison(Arena *arena, const LedgerEntry *entry) {
    const Comparison *found = &entry->comparison;
    (void)fprintf(stderr, "%10" PRIu64, (uint64_t)entry->calls);
    if (found->heddle_microseconds > 0)
        (void)fprintf(stderr, "%11.1f%12.1f", (double)found->heddle_microseconds,
                      (double)found->library_microseconds);
    else
        (void)fprintf(stderr, "%11s%12s", "-", "-");
    if (found->library_status)
        (void)fprintf(stderr, "%12s  %s: the library refuses it, with status %d\n", "-",
                      problem_name(arena, &entry->gemm), (int)found->library_status);
    else
        (void)fprintf(stderr, "%12.1e  %s%s\n", (double)found->difference,
                      problem_name(arena, &entry->gemm), found->failures ? ": DIFFERENT" : "");
}

static void print_comparisons(const Tally *tally) {
    note("problems compared with the real library: %u, of which %u differ", tally->verified,
         tally->differing);
    if (!tally->verified)
        return;
    (void)fputs("     calls  Heddle us  library us  difference  problem\n", stderr);
    double ours = 0, theirs = 0;
    uint32_t agreeing = 0;
    VEC_EACH (each, tally->entries) {
        const LedgerEntry *entry = *each;
        if (!entry->comparison.samples)
            continue;
        ours += (double)entry->calls * entry->comparison.heddle_microseconds;
        theirs += (double)entry->calls * entry->comparison.library_microseconds;
        if (is_notable(&entry->comparison) || agreeing++ < MOST_AGREEING_PROBLEMS)
            print_comparison(tally->arena, entry);
    }
    if (agreeing > MOST_AGREEING_PROBLEMS)
        (void)fprintf(stderr, "%10s  %u more agree\n", "", agreeing - MOST_AGREEING_PROBLEMS);
    if (ours > 0)
        note(
            "by these times, all their calls take %.3f ms with Heddle and %.3f ms with the library",
            ours / 1000, theirs / 1000);
}

void summary_print(const Tally *tally) {
    uint64_t total = tally->served + tally->forwarded;
    if (!total) {
        note("no GEMM call was seen; a program that links its BLAS statically, or finds it with "
             "dlsym, bypasses Heddle");
        return;
    }
    note("served %" PRIu64 " of %" PRIu64 " GEMM calls (%.1f%%), and forwarded %" PRIu64,
         tally->served, total, floor(1000.0 * (double)tally->served / (double)total) / 10,
         tally->forwarded);
    uint64_t unprinted = total;
    for (uint32_t i = 0; i < MIN(tally->groups.count, MOST_GROUPS); i++) {
        const Group *group = &tally->groups.at[i];
        (void)fprintf(stderr, "%10" PRIu64 "  %s: %s%s\n", group->calls, group->routine,
                      *group->reason ? "forwarded: " : "served", group->reason);
        unprinted -= group->calls;
    }
    if (unprinted)
        (void)fprintf(stderr, "%10" PRIu64 "  others\n", unprinted);
    if (tally->tuned)
        note("calls served with tuned kernels: %" PRIu64, tally->tuned);
    if (tally->ledger->kernels_compiled)
        note("kernels compiled: %" PRIu64 ", in %.2f s; later runs find them in the cache",
             (uint64_t)tally->ledger->kernels_compiled,
             (double)tally->ledger->compiling_nanoseconds / 1e9);
    if (tally->ledger->verify)
        print_comparisons(tally);
}

/* JSON has no infinity. */
static json_t *number_or_null(double value, bool is_known) {
    return is_known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *comparison_json(Arena *arena, const LedgerEntry *entry) {
    const Comparison *found = &entry->comparison;
    bool is_timed = found->heddle_microseconds > 0;
    return json_pack("{ss ss sI sI sb so so so si}", "routine", entry->routine, "problem",
                     problem_name(arena, &entry->gemm), "calls", (json_int_t)entry->calls,
                     "samples", (json_int_t)found->samples, "differs", found->failures > 0,
                     "difference", number_or_null(found->difference, !found->library_status),
                     "heddle_us", number_or_null(found->heddle_microseconds, is_timed),
                     "library_us", number_or_null(found->library_microseconds, is_timed),
                     "library_status", (int)found->library_status);
}

json_t *summary_json(const Tally *tally) {
    json_t *groups = json_array(), *comparisons = json_array();
    VEC_EACH (group, tally->groups)
        json_push(&groups, json_pack("{ss sI so}", "routine", group->routine, "calls",
                                     (json_int_t)group->calls, "forwarded_for",
                                     *group->reason ? json_text(group->reason) : json_null()));
    VEC_EACH (entry, tally->entries)
        if ((*entry)->comparison.samples)
            json_push(&comparisons, comparison_json(tally->arena, *entry));
    return json_pack("{sb sI sI sI sI sf so so}", "ok", !tally->differing, "served",
                     (json_int_t)tally->served, "forwarded", (json_int_t)tally->forwarded, "tuned",
                     (json_int_t)tally->tuned, "kernels_compiled",
                     (json_int_t)tally->ledger->kernels_compiled, "compiling_seconds",
                     (double)tally->ledger->compiling_nanoseconds / 1e9, "outcomes", groups,
                     "verified", comparisons);
}
