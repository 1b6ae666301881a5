#include "cli/logs/entry.h"

#include "selection/lines.h"

#include <string.h>

static char *unquote(char *text) {
    text = trim(text);
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

void entry_add(Entry *entry, char *text) {
    const char *key = unquote(strsep(&text, ":"));
    if (!*key)
        return;
    entry->overflowed = entry->count == MAX_ENTRY_FIELDS;
    if (entry->overflowed)
        return;
    entry->at[entry->count].key = key;
    entry->at[entry->count++].value = text ? unquote(text) : NULL;
}

void entry_add_all(Entry *entry, char *text) {
    while (text)
        entry_add(entry, strsep(&text, ","));
}

const char *entry_find(const Entry *entry, const char *key) {
    for (int i = 0; i < entry->count; i++)
        if (strcasecmp(entry->at[i].key, key) == 0)
            return entry->at[i].value;
    return NULL;
}
