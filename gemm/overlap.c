/* Two regions overlap when a sum of up to four terms, each a step times an index from 0 to its
 * last, can land in a window. Two terms are settled by Euclid's algorithm. More are cut into two
 * sets, and each sum that the first could have is tried; tensors that interleave on purpose have a
 * cut with only one or two such sums. */
#include "gemm/overlap.h"

#include "support/integers.h"

enum { MAX_TERMS = 4, MAX_TRIES = 1 << 20 };

/* A bit for each term. */
typedef unsigned TermSet;

typedef struct {
    int count;
    int64_t steps[MAX_TERMS];
    /* Of each set: what divides all its sums, and the largest. */
    int64_t divisor[1 << MAX_TERMS], reach[1 << MAX_TERMS];
    int64_t tries;
} Terms;

typedef struct {
    int64_t low, high;
} Window;

static void add_term(Terms *terms, int64_t step, int64_t count) {
    if (!step || count == 1)
        return;
    int i = 0;
    while (i < terms->count && terms->steps[i] != step)
        i++;
    terms->count = MAX(terms->count, i + 1);
    terms->steps[i] = terms->divisor[1 << i] = step;
    terms->reach[1 << i] += step * (count - 1);
}

/* The sum of (offset + i * step) / divisor for i below `count`, modulo 2^64. */
static uint64_t sum_of_quotients(uint64_t count, uint64_t step, uint64_t offset, uint64_t divisor) {
    uint64_t pairs = (uint64_t)((unsigned __int128)count * (count - 1) / 2);
    uint64_t sum = pairs * (step / divisor) + count * (offset / divisor);
    step %= divisor;
    uint64_t top = offset % divisor + count * step;
    /* The points under the line that remains are counted along its other axis. */
    return top < divisor ? sum
                         : sum + sum_of_quotients(top / divisor, divisor, top % divisor, step);
}

/* The sums of `part` that leave the window within reach of `rest`, in units of its divisor. */
static Window useful_sums(const Terms *terms, TermSet part, TermSet rest, Window window) {
    int64_t divisor = terms->divisor[part];
    return (Window){ceil_div(MAX(window.low - terms->reach[rest], 0), divisor),
                    MIN(window.high, terms->reach[part]) / divisor};
}

/* Counts the multiples of the second step in the window, as each useful index of the first moves
 * it. */
static bool pair_lands(const Terms *terms, TermSet first, TermSet second, Window window) {
    Window indices = useful_sums(terms, first, second, window);
    int64_t step = terms->divisor[first], other = terms->divisor[second];
    int64_t count = indices.high - indices.low + 1, width = window.high - window.low + 1;
    if (count <= 0 || width >= other)
        return count > 0;
    int64_t top = window.high - indices.high * step;
    return sum_of_quotients(count, step, top + other, other) !=
           sum_of_quotients(count, step, top + other - width, other);
}

/* The part of the set that has the fewest sums to try. */
static TermSet best_cut(const Terms *terms, TermSet set, Window window) {
    TermSet best = 0;
    int64_t fewest = INT64_MAX;
    for (TermSet part = (set - 1) & set; part; part = (part - 1) & set) {
        Window sums = useful_sums(terms, part, set ^ part, window);
        if (sums.high - sums.low < fewest) {
            fewest = sums.high - sums.low;
            best = part;
        }
    }
    return best;
}

/* Also false when the tries run out. The window does not end below 0. */
static bool lands(Terms *terms, TermSet set, Window window) {
    Window own = useful_sums(terms, set, 0, window);
    if (own.low > own.high || __builtin_popcount(set) <= 1)
        return own.low <= own.high;
    window = (Window){own.low * terms->divisor[set], own.high * terms->divisor[set]};
    if (__builtin_popcount(set) == 2)
        return pair_lands(terms, set & -set, set & (set - 1), window);
    TermSet part = best_cut(terms, set, window);
    Window sums = useful_sums(terms, part, set ^ part, window);
    for (int64_t i = sums.low; i <= sums.high && terms->tries++ < MAX_TRIES; i++) {
        int64_t sum = i * terms->divisor[part];
        if (lands(terms, set ^ part, (Window){window.low - sum, window.high - sum}) &&
            lands(terms, part, (Window){sum, sum}))
            return true;
    }
    return false;
}

Overlap interleaved_regions_overlap(const Region *left, const Region *right) {
    Terms terms = {.divisor[0] = 1};
    add_term(&terms, left->ld, left->columns);
    add_term(&terms, left->stride, left->batch);
    add_term(&terms, right->ld, right->columns);
    add_term(&terms, right->stride, right->batch);
    TermSet all = (1U << terms.count) - 1;
    for (TermSet set = 1; set <= all; set++) {
        TermSet first = set & -set, rest = set ^ first;
        if (rest) {
            terms.divisor[set] = gcd(terms.divisor[first], terms.divisor[rest]);
            terms.reach[set] = terms.reach[first] + terms.reach[rest];
        }
    }
    /* Counting the right region's indices back from its last place makes its terms positive too. */
    int64_t last = (int64_t)(right->start + region_span(right) - 1 - left->start);
    if (lands(&terms, all, (Window){last - (left->width - 1) - (right->width - 1), last}))
        return OVERLAP_FOUND;
    return terms.tries > MAX_TRIES ? OVERLAP_UNDECIDED : OVERLAP_NONE;
}
