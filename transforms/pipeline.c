#include "transforms/pipeline.h"

#include "transforms/groups/passes.h"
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

/* Bodies stay chains: the back end's assembler finds the freedom in them by itself. */
static const Pass group_passes[] = {
    {"synchronise", synchronise, FORM_BUILT, false},
    {"stage-factors", stage_factors, FORM_BUILT, false},
    {"tile", tile_products, FORM_TILED, false},
    {"tie", tie_accesses, FORM_TIED, false},
    {"unroll", unroll, FORM_TIED, false},
    {"promote-sums", promote_sums, FORM_TIED, true},
    {"lower-products", lower_products, FORM_TIED, false},
    {"stage-stores", stage_stores, FORM_TIED, true},
    {"specialise-waves", specialise_waves, FORM_TIED, false},
    {"overlap-launches", overlap_launches, FORM_TIED, false},
    {"prefetch", prefetch_boxes, FORM_TIED, true},
    {"narrow-copier", narrow_copier, FORM_TIED, false},
    {"swizzle-boxes", swizzle_boxes, FORM_TIED, false},
    {"lower-addresses", lower_addresses, FORM_TIED, false},
    {0},
};

const Pass *pipeline_passes(const Graph *graph) {
    return graph->target->group_waves ? group_passes : passes;
}
