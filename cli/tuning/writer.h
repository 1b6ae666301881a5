/* What the writers of the two formats share. They read the old file, and make the new one's text.
 */
#pragma once

#include "cli/tuning/file.h"
#include "selection/logic.h"
#include "support/text.h"

typedef struct {
    TuningFile *file;
    const Workload *workload;
    const Winner *winner; /* NULL: only check the old file */
    Details details;      /* the winner's */
    bool exists;
    Arena arena;
    LogicFile old_logic;
    Text text;
} Writer;

void write_logic(Writer *writer);
void write_overrides(Writer *writer);

/* Fails unless the old file's `timing`, which may be NULL, is this run's. */
void writer_check_timing(Writer *writer, const char *timing);

/* The workspace is always stated. */
static inline const char *writer_details(Writer *writer, const Details *details) {
    return details_text(&writer->arena, details, -1);
}

static inline bool is_winners_details(const Writer *writer, const Details *details) {
    return details_distance(details, &writer->details) == DISTANCE_SAME;
}
