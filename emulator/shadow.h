/* Records about memory, exact to the byte. A page keeps one cell for as many bytes as its accesses
 * have so far kept together, so wide aligned accesses cost one cell each. */
#pragma once

#include "support/arena.h"

enum { SHADOW_PAGE_BITS = 10, SHADOW_PAGE_BYTES = 1 << SHADOW_PAGE_BITS, WIDEST_GRAIN_BITS = 4 };

/* Zeroed is empty. */
typedef struct {
    char *cells;
    uint32_t grain_bits;
} ShadowPage;

/* Splits cells until the low `grain_bits` bits of an offset alone lie within one. New cells are
 * zero. */
void shadow_refine(Arena *arena, ShadowPage *page, size_t cell_bytes, uint32_t grain_bits);

/* Zeroes the cells. */
void shadow_clear(ShadowPage *page, size_t cell_bytes);

/* The first of the cells that cover exactly this range of the page. */
static inline void *shadow_cells(Arena *arena, ShadowPage *page, size_t cell_bytes, uint32_t offset,
                                 uint32_t bytes) {
    uint32_t grain_bits = (uint32_t)__builtin_ctz(offset | bytes | 1 << WIDEST_GRAIN_BITS);
    if (!page->cells || grain_bits < page->grain_bits)
        shadow_refine(arena, page, cell_bytes, grain_bits);
    return page->cells + (offset >> page->grain_bits) * cell_bytes;
}
