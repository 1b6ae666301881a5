#include "transforms/pipeline.h"

#include "transforms/passes.h"
#include "transforms/simplify.h"

static void simplify_control(Graph *graph) {
    simplify(&graph->control);
}

static const Pass passes[] = {
    {"split-tf32", split_tf32, FORM_BUILT, false},
    {"tile", tile_values, FORM_TILED, false},
    {"stage-lds", stage_through_lds, FORM_TILED, false},
    {"tie", tie_accesses, FORM_TIED, false},
    {"swizzle", swizzle_lds, FORM_TIED, true},
    {"synchronise", synchronise, FORM_TIED, false},
    {"lower-contraction", lower_contraction, FORM_TIED, false},
    {"unroll", unroll, FORM_UNROLLED, false},
    {"prefetch", prefetch, FORM_UNROLLED, true},
    {"lower-addresses", lower_addresses, FORM_ADDRESSED, false},
    {"order-memory", order_memory, FORM_ORDERED, false},
    {"simplify", simplify_control, FORM_ORDERED, true},
    {0},
};

const Pass *pipeline_passes(const Graph *graph) {
    (void)graph;
    return passes;
}
