#include "transforms/pipeline.h"

#include "transforms/passes.h"
#include "transforms/simplify.h"
#include "transforms/warpgroups/passes.h"

static void simplify_control(Graph *graph) {
    simplify(&graph->control);
}

static const Pass passes[] = {
    {"split-tf32", split_tf32, FORM_BUILT, false},
    {"tile", tile_values, FORM_TILED, false},
    {"stage-lds", stage_through_lds, FORM_TILED, false},
    {"tie", map_accesses, FORM_MAPPED, false},
    {"swizzle", swizzle_lds, FORM_MAPPED, true},
    {"synchronise", synchronise, FORM_MAPPED, false},
    {"lower-contraction", lower_contraction, FORM_MAPPED, false},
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
    {"stage-factors", stage_operands, FORM_BUILT, false},
    {"tile", tile_products, FORM_TILED, false},
    {"tie", map_accesses, FORM_MAPPED, false},
    {"unroll", unroll, FORM_MAPPED, false},
    {"promote-sums", promote_sums, FORM_MAPPED, true},
    {"lower-products", lower_products, FORM_MAPPED, false},
    {"stage-stores", stage_stores, FORM_MAPPED, true},
    {"specialise-waves", specialise_waves, FORM_MAPPED, false},
    {"overlap-launches", overlap_launches, FORM_MAPPED, false},
    {"prefetch", prefetch_boxes, FORM_MAPPED, true},
    {"narrow-copier", narrow_producer, FORM_MAPPED, false},
    {"swizzle-boxes", swizzle_boxes, FORM_MAPPED, false},
    {"lower-addresses", lower_addresses, FORM_MAPPED, false},
    {0},
};

const Pass *pipeline_passes(const Graph *graph) {
    return graph->target->matrix_waves ? group_passes : passes;
}
