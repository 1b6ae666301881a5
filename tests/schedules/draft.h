/* A dumped schedule in a form that tests can edit, and what they do with one. */
#pragma once

#include "schedules/schedule.h"
#include "tests/gemm/expect.h"

enum { DRAFT_STREAMS = 24, DRAFT_ENTRIES = 256, DRAFT_TEXT_BYTES = 8192, NO_COUNT = -1 };

typedef struct {
    char name[MAX_STREAM_NAME + 1];
    int count, slots[MAX_CODE_PATHS][DRAFT_ENTRIES];
} DraftStream;

typedef struct {
    bool is_barrier;
    int dscnt, vlcnt;
} DraftSync;

typedef struct {
    char head[DRAFT_TEXT_BYTES], slot_orders[DRAFT_TEXT_BYTES]; /* as dumped */
    int path_count, mfma_count, stream_count;
    int reorder[DRAFT_ENTRIES];
    DraftStream streams[DRAFT_STREAMS];
    DraftSync syncs[DRAFT_ENTRIES];
} Draft;

/* A number from the environment. */
int test_setting(const char *name, int otherwise);

/* On the emulator, with no disk cache. Each test is a process, which keeps it to the end. */
HeddleContext *draft_context(void);

/* Valid until the next call. */
Draft *draft_dump(const Request *request);
DraftStream *draft_stream(Draft *draft, const char *name);
/* At the end of its slot on path 0, and as far on in SYNC on every path. */
void draft_add_sync(Draft *draft, int slot, DraftSync sync);
void draft_remove_sync(Draft *draft, int index);
void draft_move_stream(Draft *draft, int from, int to);

/* Valid until the next call. */
const char *draft_text(const Draft *draft);
void write_file(const char *path, const char *text);
/* The report is valid until the next call; NULL if the text cannot be judged. */
const HeddleScheduleReport *judged(const char *text);

/* The assembly of the first launch, with the schedule at `path` unless that is NULL. Free it. */
char *assembly_of(const Request *request, const char *path);
/* Runs it with that schedule. A wrong result, a finding and a warning all fail. */
HeddleStatus run_scheduled(const Request *request, const char *path);
