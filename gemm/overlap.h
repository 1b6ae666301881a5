/* Whether two strided, batched matrices share a place in memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The places start + i + j * ld + b * stride, for i below `width`, j below `columns` and b below
 * `batch`. No count is 0, no step is negative, and the last place is less than 2^60 from the first.
 * A region may cover a place more than once. */
typedef struct {
    uint64_t start;
    int64_t width, columns, ld, batch, stride;
} Region;

typedef enum {
    OVERLAP_NONE,
    OVERLAP_FOUND,
    /* Needs three or four unrelated steps, with counts that multiply to millions beside the two
     * largest. With two different steps there is always an answer. */
    OVERLAP_UNDECIDED
} Overlap;

static inline uint64_t region_span(const Region *region) {
    return (uint64_t)(region->width + (region->columns - 1) * region->ld +
                      (region->batch - 1) * region->stride);
}

/* For regions of which one starts within the span of the other. */
Overlap interleaved_regions_overlap(const Region *left, const Region *right);

/* Exact. Allocates nothing, and takes a bounded number of steps. */
static inline Overlap regions_overlap(const Region *left, const Region *right) {
    if (right->start - left->start >= region_span(left) &&
        left->start - right->start >= region_span(right))
        return OVERLAP_NONE;
    return interleaved_regions_overlap(left, right);
}
