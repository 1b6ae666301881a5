/* One line of a CSV file, with commas, semicolons or tabs. */
#pragma once

#include "support/arena.h"

typedef struct {
    const char *const *at;
    uint32_t count;
    uint32_t padding; /* empty fields after the last, as spreadsheets add them */
} Fields;

/* Without quotes, blanks around fields, or a # comment at the end. Only inside arena_run. */
Fields fields_split(Arena *arena, const char *line);

/* In any letter case; -1 when it is absent. */
int fields_position(Fields names, const char *name);

/* The value in the column called `name`; NULL when that is absent or empty. */
const char *fields_find(Fields names, Fields values, const char *name);
