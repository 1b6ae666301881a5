#include "graph/text/names.h"

#include "support/integers.h"
#include "support/text.h"

#include <string.h>
#include <xxhash.h>

NameTable name_table(Arena *arena, uint32_t count) {
    size_t slot_count = (size_t)4 << log2_of((int64_t)count + 1);
    return (NameTable){arena_new(arena, const char *, (size_t)count + 1),
                       arena_new(arena, uint32_t, slot_count), slot_count};
}

static uint32_t *slot_of(const NameTable *table, const char *name) {
    for (size_t at = XXH3_64bits(name, strlen(name));; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || strcmp(table->names[*slot], name) == 0)
            return slot;
    }
}

uint32_t name_find(const NameTable *table, const char *name) {
    return *slot_of(table, name);
}

bool name_claim(NameTable *table, const char *name, uint32_t index) {
    uint32_t *slot = slot_of(table, name);
    if (*slot)
        return false;
    *slot = index;
    table->names[index] = name;
    return true;
}

const char *name_claim_distinct(NameTable *table, const char *name, uint32_t index, Arena *arena) {
    while (!name_claim(table, name, index))
        name = arena_printf(arena, "%s#%u", name, index);
    return name;
}
