/* Finds handles by their names in a file. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>

/* It has a power of two of slots, at least half of them empty. */
typedef struct {
    const char **names; /* by index */
    uint32_t *slots;
    size_t slot_count;
} NameTable;

/* For indices from 1 to `count`. */
NameTable name_table(Arena *arena, uint32_t count);
/* 0 if nothing has the name. */
uint32_t name_find(const NameTable *table, const char *name);
/* False if the name is taken. It is not copied. */
bool name_claim(NameTable *table, const char *name, uint32_t index);
/* Adds "#index" to a name that is taken. */
const char *name_claim_distinct(NameTable *table, const char *name, uint32_t index, Arena *arena);
