/* The keys and values of one flat YAML mapping in a log. The YAML reader cannot serve: the text
 * around it is not YAML, and some builds of hipBLASLt write fields with neither key nor value. */
#pragma once

#include <stdbool.h>

enum { MAX_ENTRY_FIELDS = 128 };

typedef struct {
    struct {
        const char *key, *value; /* the value is NULL where there was no colon */
    } at[MAX_ENTRY_FIELDS];
    int count;
    bool overflowed;
} Entry;

/* These cut `text` up: one "key: value", or several with commas between. */
void entry_add(Entry *entry, char *text);
void entry_add_all(Entry *entry, char *text);

/* NULL when it is absent. */
const char *entry_find(const Entry *entry, const char *key);
