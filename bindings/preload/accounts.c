#include "accounts.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MOST_PROBES = 64 };

static Ledger *mapped;

/* A process that outlives `heddle exec` may find another file under the same name. */
static void map_ledger(void) {
    const char *path = getenv(LEDGER_VARIABLE);
    struct stat facts;
    if (!path || stat(path, &facts) != 0 || facts.st_size != sizeof(Ledger))
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return;
    Ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (ledger == MAP_FAILED)
        return;
    if (memcmp(ledger->signature, LEDGER_SIGNATURE, sizeof LEDGER_SIGNATURE) == 0)
        mapped = ledger;
    else
        munmap(ledger, sizeof *ledger);
}

Ledger *ledger_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_ledger);
    return mapped;
}

/* A learning rate in alpha must not make each step a problem of its own. */
static double kind_of_coefficient(double value) {
    return value == 0 || value == 1 ? value : 2;
}

static uint64_t hash_text(const char *text, uint64_t seed) {
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

static uint64_t key_of(const Call *call, const Outcome *outcome) {
    uint64_t key = 0;
    if (!call->declined) {
        HeddleGemm gemm;
        memcpy(&gemm, &call->gemm, sizeof gemm);
        gemm.alpha = kind_of_coefficient(gemm.alpha);
        gemm.beta = kind_of_coefficient(gemm.beta);
        key = XXH3_64bits(&gemm, sizeof gemm);
    }
    return hash_text(outcome->reason, hash_text(call->routine, key)) ?: 1;
}

static void write_entry(LedgerEntry *entry, const Call *call, const Outcome *outcome) {
    (void)snprintf(entry->routine, sizeof entry->routine, "%s", call->routine);
    (void)snprintf(entry->reason, sizeof entry->reason, "%s%s%s", outcome->reason ?: "",
                   outcome->detail ? ": " : "", outcome->detail ?: "");
    if (!call->declined)
        entry->gemm = call->gemm;
    entry->is_runnable = outcome->is_runnable;
    entry->is_tuned = outcome->is_tuned;
    entry->is_written = true;
}

LedgerEntry *ledger_entry(Ledger *ledger, const Call *call, const Outcome *outcome) {
    uint64_t key = key_of(call, outcome);
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        size_t place = (key + probe) % LEDGER_ENTRIES;
        uint64_t found = ledger->keys[place];
        if (!found && atomic_compare_exchange_strong(&ledger->keys[place], &found, key))
            write_entry(&ledger->entries[place], call, outcome);
        if (!found || found == key)
            return &ledger->entries[place];
    }
    return NULL;
}

void ledger_count(const Call *call, const Outcome *outcome) {
    Ledger *ledger = ledger_open();
    if (!ledger)
        return;
    LedgerEntry *entry = ledger_entry(ledger, call, outcome);
    if (entry)
        entry->calls++;
    else if (outcome->reason)
        ledger->unlisted_forwarded++;
    else
        ledger->unlisted_served++;
}
