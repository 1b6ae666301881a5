/* rocBLAS's override CSV and hipBLASLt's tuning file, which may be mixed. */
#pragma once

#include "selection/fields.h"
#include "selection/lines.h"
#include "selection/overrides.h"

typedef struct {
    uint32_t line;
    const char *text;     /* as written */
    Fields names, values; /* as many of one as of the other; none if the line has no known form */
    const char *refusal;  /* why the row cannot be read; else NULL, and the rest is set */
    OverrideScope scope;
    HeddleGemm gemm;          /* the fields that the row is matched on, and block scales */
    int64_t solution_index;   /* as written; 0: none */
    const char *kernel_name;  /* NULL: none */
    const Details *tuned_for; /* likewise */
} OverrideRow;

typedef struct {
    Vec(OverrideRow) rows;
    const char *timing; /* of a file that `heddle tune` wrote; else NULL */
    Fields header;      /* the last one */
} OverrideFile;

/* Only inside arena_run. */
OverrideFile override_file_read(Arena *arena, Lines lines);
/* The same a line at a time, starting from a zeroed `file`. */
void override_file_add_line(Arena *arena, OverrideFile *file, const char *path, uint32_t number,
                            const char *line);

/* By column name, in any letter case; NULL when the column is absent or empty. */
const char *override_row_find(const OverrideRow *row, const char *name);

/* Fails, with the reason, when the row names no kernel of ours that serves it on `gpu`. */
HeddleStatus override_row_check(const OverrideRow *row, const Gpu *gpu, Problem *problem,
                                HeddleConfig *config);
