#include "selection/overrides.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Override override;
    uint64_t sequence;
    OverrideScope scope;
    Problem key; /* with what the scope does not look at zeroed */
} Entry;

static void make_key(Entry *entry, OverrideScope scope, const Problem *problem) {
    const HeddleGemm *from = &problem->gemm;
    HeddleGemm *key = &entry->key.gemm;
    entry->scope = scope;
    if (scope == SCOPE_PROBLEM) {
        memcpy(&entry->key, problem, sizeof *problem);
        key->alpha = key->activation_arg[0] = key->activation_arg[1] = 0;
        key->beta = from->beta != 0;
        key->workspace_bytes = key->alignment = 0;
        return;
    }
    memset(&entry->key, 0, sizeof entry->key);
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

static int compare_entries(const void *left_entry, const void *right_entry) {
    const Entry *left = left_entry, *right = right_entry;
    if (left->scope != right->scope)
        return (int)left->scope - (int)right->scope;
    /* make_key leaves the padding zero. */
    return memcmp((const char *)&left->key, (const char *)&right->key, sizeof left->key);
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

HeddleStatus overrides_add(Overrides *overrides, OverrideScope scope, const Problem *problem,
                           Override override) {
    Entry wanted = {0};
    make_key(&wanted, scope, problem);
    const char *file = override.file;
    if (file)
        override.file = intern(&overrides->file_names, file, strlen(file) + 1, compare_names);
    Entry *entry = !file || override.file
                       ? intern(&overrides->entries, &wanted, sizeof wanted, compare_entries)
                       : NULL;
    if (!entry)
        return fail(HEDDLE_NO_MEMORY, "out of memory adding an override");
    entry->override = override;
    entry->sequence = ++overrides->added;
    return HEDDLE_OK;
}

const Override *overrides_search(const Overrides *overrides, const Query *query, Plan *plan) {
    const Entry *matches[SCOPE_COUNT]; /* oldest first */
    int count = 0;
    for (OverrideScope scope = 0; scope < SCOPE_COUNT && overrides->entries; scope++) {
        Entry wanted;
        make_key(&wanted, scope, query->problem);
        Entry **slot = (Entry **)tfind(&wanted, &overrides->entries, compare_entries);
        if (!slot)
            continue;
        int place = count++;
        for (; place > 0 && matches[place - 1]->sequence > (*slot)->sequence; place--)
            matches[place] = matches[place - 1];
        matches[place] = *slot;
    }
    while (count-- > 0) {
        const Override *override = &matches[count]->override;
        if (query_plan(query, &override->config, plan) == HEDDLE_OK)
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
