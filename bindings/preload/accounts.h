/* This process's side of the ledger. */
#pragma once

#include "call.h"
#include "ledger.h"

/* NULL unless the program runs under `heddle exec`. */
Ledger *ledger_open(void);

typedef struct {
    const char *reason; /* for forwarding; NULL: served */
    const char *detail; /* or NULL. That of a problem's first call is kept. */
    bool is_runnable, is_tuned;
} Outcome;

/* The call's entry, which is made if need be. NULL if there is no room. */
LedgerEntry *ledger_entry(Ledger *ledger, const Call *call, const Outcome *outcome);

void ledger_count(const Call *call, const Outcome *outcome);
