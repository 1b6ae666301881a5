/* Records that are found by an address, such as that of a vendor's handle. Thread-safe. */
#pragma once

#include <stddef.h>

/* Start with only record_bytes set. */
typedef struct {
    size_t record_bytes;
    void *root;
} Table;

/* NULL if there is none. */
void *table_find(Table *table, const void *key);
/* Adds a zeroed record if there is none. NULL without memory. */
void *table_get(Table *table, const void *key);
void table_remove(Table *table, const void *key);
