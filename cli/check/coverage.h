/* Which faults a comparison would have caught. Each is put into the reference's own arithmetic for
 * a sample of results: a term of the sum left out, for every k; C or the bias left out; and D left
 * at zero. */
#pragma once

#include "cli/check/expected.h"

enum { COVERAGE_SAMPLES = 64 };

typedef struct {
    bool *caught; /* of each fault, by any comparison so far */
    int64_t faults, missed;
    int64_t first_term; /* of the group at hand, if groups cut k */
    int64_t tries;      /* of one fault on one result */
} Coverage;

/* Free it even after a failure. */
HeddleStatus coverage_create(Coverage *coverage, const Problem *problem);
void coverage_free(Coverage *coverage);

/* Tries the faults not yet caught, on the GEMM of the batch that `reference` holds. */
void coverage_add(Coverage *coverage, const Reference *reference);

/* Faults that cannot be made, since no result has these terms; or, if `all`, has any. */
void coverage_excuse(Coverage *coverage, int64_t first_term, int64_t end, bool all);

/* Whether all were caught, and by so many results that a fault of one tile would be too. */
bool coverage_is_dense(const Coverage *coverage);
