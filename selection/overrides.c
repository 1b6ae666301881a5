#include "selection/overrides.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* The entry without details heads a list of those that share its key. */
typedef struct Entry {
    Override override;
    uint64_t sequence; /* 0: it only heads the list */
    struct Entry *next;
    OverrideScope scope;
    struct {
        HeddleGemm gemm;
        HeddleEpilogue epilogue;
    } key; /* with what the scope does not look at zeroed */
    bool has_details;
    Details details;
} Entry;

static void make_key(Entry *entry, OverrideScope scope, const Problem *problem) {
    const HeddleGemm *from = &problem->gemm;
    HeddleGemm *key = &entry->key.gemm;
    memset(entry, 0, sizeof *entry);
    entry->scope = scope;
    if (scope == SCOPE_PROBLEM) {
        memcpy(key, from, sizeof *key);
        entry->key.epilogue = problem->epilogue;
        key->alpha = key->activation_arg[0] = key->activation_arg[1] = 0;
        key->beta = from->beta != 0;
        key->workspace_bytes = key->alignment = 0;
        key->alignments = (HeddleAlignments){0};
        return;
    }
    /* The vendors' rows know nothing of these. */
    key->gate = from->gate;
    key->grouping = from->grouping;
    key->row_major = from->row_major;
    key->m = from->m;
    key->n = from->n;
    key->k = from->k;
    key->batch = from->batch;
    key->trans_a = from->trans_a;
    key->trans_b = from->trans_b;
    key->type_a = from->type_a;
    key->type_b = from->type_b;
    key->type_c = from->type_c;
    key->compute_type = from->compute_type;
    if (scope == SCOPE_HIPBLASLT)
        return;
    key->beta = from->beta != 0 ? from->beta : 0;
    key->lda = from->lda;
    key->ldb = from->ldb;
    key->ldc = from->ldc;
    key->stride_a = from->stride_a;
    key->stride_b = from->stride_b;
    key->stride_c = from->stride_c;
}

/* make_key leaves the padding zero. */
static int compare_entries(const void *left, const void *right) {
    size_t first = offsetof(Entry, scope);
    return memcmp((const char *)left + first, (const char *)right + first, sizeof(Entry) - first);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(left, right);
}

/* The tree's own copy of `item`, which is added if it is new; NULL without memory. */
static void *intern(void **tree, const void *item, size_t size,
                    int (*compare)(const void *, const void *)) {
    void **slot = (void **)tfind(item, tree, compare);
    if (slot)
        return *slot;
    void *copy = malloc(size);
    if (copy && tsearch(memcpy(copy, item, size), tree, compare))
        return copy;
    free(copy);
    return NULL;
}

static Entry *intern_entry(Overrides *overrides, OverrideScope scope, const Problem *problem,
                           const Details *details) {
    Entry wanted;
    make_key(&wanted, scope, problem);
    Entry *head = intern(&overrides->entries, &wanted, sizeof wanted, compare_entries);
    if (!head || !details)
        return head;
    wanted.has_details = true;
    wanted.details = *details;
    Entry *entry = intern(&overrides->entries, &wanted, sizeof wanted, compare_entries);
    if (entry && !entry->sequence) {
        entry->next = head->next;
        head->next = entry;
    }
    return entry;
}

HeddleStatus overrides_add(Overrides *overrides, OverrideScope scope, const Problem *problem,
                           Override override) {
    const char *file = override.file;
    if (file)
        override.file = intern(&overrides->file_names, file, strlen(file) + 1, compare_names);
    Entry *entry =
        !file || override.file ? intern_entry(overrides, scope, problem, override.tuned_for) : NULL;
    if (!entry)
        return fail(HEDDLE_NO_MEMORY, "out of memory adding an override");
    entry->override = override;
    entry->override.tuned_for = entry->has_details ? &entry->details : NULL;
    entry->sequence = ++overrides->added;
    return HEDDLE_OK;
}

/* Entries are tried by rising distance, and the later of equals first. */
typedef struct {
    const Entry *entry;
    int distance;
} Match;

typedef struct {
    const Entry *heads[SCOPE_COUNT];
    Details wanted;
    uint64_t newest_outranked; /* entries without details that are later than this come first */
} Matches;

static bool comes_before(Match left, Match right) {
    return left.distance != right.distance ? left.distance < right.distance
                                           : left.entry->sequence > right.entry->sequence;
}

/* The first of all, when `last` has no entry. */
static Match next_match(const Matches *matches, Match last) {
    Match next = {0};
    for (OverrideScope scope = 0; scope < SCOPE_COUNT; scope++)
        for (const Entry *entry = matches->heads[scope]; entry; entry = entry->next) {
            Match match = {entry, details_distance(entry->override.tuned_for, &matches->wanted)};
            if (!entry->has_details && entry->sequence > matches->newest_outranked)
                match.distance = DISTANCE_SAME - 1;
            if (entry->sequence && (!last.entry || comes_before(last, match)) &&
                (!next.entry || comes_before(match, next)))
                next = match;
        }
    return next;
}

static Matches find_matches(const Overrides *overrides, const Problem *problem) {
    Matches matches = {.wanted = details_of(problem), .newest_outranked = UINT64_MAX};
    for (OverrideScope scope = 0; scope < SCOPE_COUNT; scope++) {
        Entry wanted;
        make_key(&wanted, scope, problem);
        Entry **slot = (Entry **)tfind(&wanted, &overrides->entries, compare_entries);
        matches.heads[scope] = slot ? *slot : NULL;
    }
    const Entry *nearest = next_match(&matches, (Match){0}).entry;
    if (nearest)
        matches.newest_outranked = nearest->sequence;
    return matches;
}

const Override *overrides_search(const Overrides *overrides, const Query *query, Plan *plan) {
    if (!overrides->entries)
        return NULL;
    Matches matches = find_matches(overrides, query->problem);
    for (Match match = {0}; (match = next_match(&matches, match)).entry;) {
        const Override *override = &match.entry->override;
        if (query_plan(query, &override->config, plan) == HEDDLE_OK &&
            details_check(override->tuned_for, query, &override->config) == HEDDLE_OK)
            return override;
        if (override->file)
            report(query->why, "%s:%u: override passed over: %s", override->file, override->line,
                   heddle_error_message());
        else
            report(query->why, "override passed over: %s", heddle_error_message());
    }
    return NULL;
}

void overrides_free(Overrides *overrides) {
    tdestroy(overrides->entries, free);
    tdestroy(overrides->file_names, free);
}
