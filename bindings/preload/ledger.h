/* What `heddle exec` shares with every process below it: one file in memory, which each maps and
 * counts in. So a process that is killed, or that skips its exit handlers, loses nothing. */
#pragma once

#include "heddle/heddle.h"

#include <stdatomic.h>

/* The environment. The lists of paths have colons between them. */
#define LEDGER_VARIABLE "HEDDLE_PRELOAD_LEDGER"
#define LOGIC_VARIABLE "HEDDLE_PRELOAD_LOGIC"
#define OVERRIDE_VARIABLE "HEDDLE_PRELOAD_OVERRIDE"
#define SERVE_SLOWER_VARIABLE "HEDDLE_PRELOAD_SERVE_SLOWER"

#define LEDGER_SIGNATURE "heddle ledger " HEDDLE_VERSION

enum { LEDGER_ENTRIES = 1 << 16 };

/* What --verify found for one problem. */
typedef struct {
    atomic_uint samples, failures;
    atomic_int library_status; /* not 0: the real library refused the call */
    _Atomic double difference; /* the worst, over the largest result */
    _Atomic double heddle_microseconds, library_microseconds; /* of the last sample; 0: untimed */
} Comparison;

/* The calls of one problem that had one outcome. */
typedef struct {
    _Atomic uint64_t calls;
    atomic_bool is_written; /* what follows */
    bool is_tuned;          /* logic or an override chose its kernel */
    bool is_runnable;       /* Heddle has not refused it, though the call may have been forwarded */
    char routine[40];
    char reason[216]; /* for forwarding; "": served */
    HeddleGemm gemm;  /* struct_size 0: the call was not understood */
    Comparison comparison;
} LedgerEntry;

typedef struct {
    char signature[32];
    bool verify;
    _Atomic uint64_t unlisted_served, unlisted_forwarded; /* calls that found no free entry */
    _Atomic uint64_t kernels_compiled, compiling_nanoseconds;
    _Atomic uint64_t keys[LEDGER_ENTRIES]; /* a hash of each entry; 0: free */
    LedgerEntry entries[LEDGER_ENTRIES];
} Ledger;
