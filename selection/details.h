/* What tells apart problems of one size, layout and input type, and may change which kernel is
 * fastest: leading dimensions, strides, alpha and beta, the epilogue, gates, groups, alignment and
 * workspace. `heddle tune` stores the details with each result, so that results do not replace each
 * other. */
#pragma once

#include "selection/query.h"
#include "support/arena.h"

enum { DETAIL_COUNT = 59 };

typedef struct {
    double values[DETAIL_COUNT];
} Details;

Details details_of(const Problem *problem);

/* Words such as "lda=4104 beta=1 workspace=0", for what is not as in HEDDLE_GEMM_INIT. The
 * workspace is left out when it is `usual_workspace`. Files hold these words, so they only ever
 * gain names. Only inside arena_run. */
const char *details_text(Arena *arena, const Details *details, double usual_workspace);
HeddleStatus details_parse(const char *text, Details *details);

/* Replaces all the details of `gemm` but a custom epilogue, of which only a hash is kept. */
void details_apply(const Details *details, HeddleGemm *gemm);
bool details_have_epilogue(const Details *details);

/* Results are tried in the order of their distance from the problem at hand. */
enum {
    DISTANCE_SAME,
    DISTANCE_MORE_WORKSPACE, /* and nothing else differs */
    DISTANCE_NOT_STATED,     /* `tuned` is NULL; beyond this, one more for each difference */
    DISTANCE_FARTHEST = DISTANCE_NOT_STATED + DETAIL_COUNT
};
int details_distance(const Details *tuned, const Details *wanted);

/* Fails, with the reason, when `config` was tuned for other details than the query's, and they
 * change how A or B is loaded or the built-in model expects them to count against it. `tuned` may
 * be NULL. */
HeddleStatus details_check(const Details *tuned, const Query *query, const HeddleConfig *config);
