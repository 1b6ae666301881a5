#include "gemm/overlap.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <string.h>

enum { PLACES = 1 << 15 };

/* Marks the region's places, and says whether any had another mark. */
static bool mark(uint8_t *map, const Region *region, uint8_t own) {
    bool met = false;
    for (int64_t b = 0; b < region->batch; b++)
        for (int64_t j = 0; j < region->columns; j++)
            for (int64_t i = 0; i < region->width; i++) {
                uint8_t *place = &map[region->start + i + j * region->ld + b * region->stride];
                met |= *place & ~own;
                *place |= own;
            }
    return met;
}

/* Steps that share a factor make near misses common. */
static Region draw_region(Random *random, int64_t factor) {
    return (Region){.start = random_between(random, 0, 600),
                    .width = random_between(random, 1, 4),
                    .columns = random_between(random, 1, 9),
                    .ld = factor * random_between(random, 0, 120 / factor),
                    .batch = random_between(random, 1, 9),
                    .stride = factor * random_between(random, 0, 1000 / factor)};
}

static Region magnified(Region region, int64_t times, uint64_t shift) {
    return (Region){region.start * times + shift,
                    region.width * times,
                    region.columns,
                    region.ld * times,
                    region.batch,
                    region.stride * times};
}

Test(overlap, agrees_with_a_map_of_every_place) {
    static uint8_t map[PLACES];
    int met = 0, interleaved = 0;
    Random random = {1};
    for (int i = 0; i < 40000; i++) {
        int64_t factor = i % 2 ? 1 : random_between(&random, 2, 30);
        Region left = draw_region(&random, factor), right = draw_region(&random, factor);
        memset(map, 0, sizeof map);
        mark(map, &left, 1);
        Overlap expected = mark(map, &right, 2) ? OVERLAP_FOUND : OVERLAP_NONE;
        met += expected == OVERLAP_FOUND;
        interleaved += expected == OVERLAP_NONE && right.start - left.start < region_span(&left);
        Region far[] = {magnified(left, (INT64_C(1) << 45) + 1, INT64_MAX),
                        magnified(right, (INT64_C(1) << 45) + 1, INT64_MAX)};
        if (regions_overlap(&left, &right) != expected ||
            regions_overlap(&right, &left) != expected ||
            regions_overlap(&far[0], &far[1]) != expected)
            cr_assert_fail("draw %d", i);
    }
    cr_expect(met > 5000 && interleaved > 5000, "%d and %d", met, interleaved);
}

/* The second of each pair ends where the first begins its next column, or matrix. */
Test(overlap, settles_tensors_that_interleave_whatever_their_counts) {
    const int64_t many = INT32_MAX;
    const Region pairs[][2] = {
        {{0, 64, many, 192, 1}, {64, 128, many, 192, 1}},
        {{0, 8, many, 16000, 999, 8}, {7992, 8008, many, 16000, 1}},
        {{0, 7, 30, 11, many, 1000}, {326, 2, 49, 14, many, 1000}},
        {{0, 5, 7, 10, many, 2000}, {65, 7, 9, 116, many, 3000}},
        {{0, 3, many, 8, 1000, 8 * many}, {3, 5, many, 24, 100000, 40}},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        Region second = pairs[i][1];
        cr_expect_eq(regions_overlap(&pairs[i][0], &second), OVERLAP_NONE, "pair %zu", i);
        second.start++;
        cr_expect_eq(regions_overlap(&pairs[i][0], &second), OVERLAP_FOUND, "pair %zu", i);
    }
}

Test(overlap, gives_up_rather_than_search_for_ever) {
    Random random = {2};
    Region regions[2];
    for (int i = 0; i < 2; i++)
        regions[i] = (Region){random_between(&random, 0, INT64_C(1) << 57),
                              1,
                              4096,
                              random_between(&random, INT64_C(1) << 45, INT64_C(1) << 46),
                              4096,
                              random_between(&random, INT64_C(1) << 45, INT64_C(1) << 46)};
    cr_expect_eq(regions_overlap(&regions[0], &regions[1]), OVERLAP_UNDECIDED);
}
