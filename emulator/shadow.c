#include "emulator/shadow.h"

#include <string.h>

void shadow_refine(Arena *arena, ShadowPage *page, size_t cell_bytes, uint32_t grain_bits) {
    size_t count = SHADOW_PAGE_BYTES >> grain_bits;
    char *cells = arena_alloc(arena, count, cell_bytes);
    for (size_t i = 0; page->cells && i < count; i++)
        memcpy(cells + i * cell_bytes,
               page->cells + (i >> (page->grain_bits - grain_bits)) * cell_bytes, cell_bytes);
    *page = (ShadowPage){cells, grain_bits};
}

void shadow_clear(ShadowPage *page, size_t cell_bytes) {
    if (page->cells)
        memset(page->cells, 0, (SHADOW_PAGE_BYTES >> page->grain_bits) * cell_bytes);
}
