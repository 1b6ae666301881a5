#include "transforms/pipeline.h"

#include "transforms/simplify.h"
#include "transforms/warpgroups/passes.h"

static void prefetch(Graph *graph) {
    pipeline_k_loops(graph);
    prefetch_to_l2(graph);
}

static void simplify_control(Graph *graph) {
    simplify(&graph->control);
}

const Pass pipeline_passes[] = {
    {"stage-blocks", stage_blocks, FORM_BUILT},
    {"promote-sums", promote_sums, FORM_BUILT, true},
    {"stage-operands", stage_operands, FORM_BUILT, .also_called = {"stage-factors", "split-tf32"}},
    {"tile", tile_values, FORM_TILED},
    {"stage-reductions", stage_reductions, FORM_TILED},
    {"stage-lds", stage_through_lds, FORM_TILED},
    {"map-accesses", map_accesses, FORM_MAPPED, .also_called = {"tie"}},
    {"swizzle", swizzle_lds, FORM_MAPPED, true},
    {"synchronise", synchronise, FORM_MAPPED},
    {"unroll", unroll, FORM_MAPPED},
    {"lower-multiplies", lower_multiplies, FORM_UNROLLED,
     .also_called = {"lower-contraction", "lower-products"}},
    {"feed-multiplies", feed_multiplies, FORM_UNROLLED},
    {"share-scratch", share_scratch, FORM_UNROLLED, true},
    {"stage-stores", stage_stores, FORM_UNROLLED, true},
    {"specialise-waves", specialise_waves, FORM_UNROLLED},
    {"stage-loads", stage_loads, FORM_UNROLLED, true},
    {"send-to-leader", send_to_leader, FORM_UNROLLED},
    {"ping-pong", ping_pong, FORM_UNROLLED},
    {"overlap-launches", overlap_launches, FORM_UNROLLED},
    {"prefetch", prefetch, FORM_UNROLLED, true},
    {"narrow-producer", narrow_producer, FORM_UNROLLED,
     .also_called = {"narrow-copier", "swizzle-boxes"}},
    {"lower-addresses", lower_addresses, FORM_ADDRESSED},
    {"order-memory", order_memory, FORM_ORDERED},
    {"simplify", simplify_control, FORM_ORDERED, true},
    {0},
};

const MatrixLowering *matrix_lowering(const Graph *graph) {
    static const MatrixLowering *const by_target[TARGET_COUNT] = {[TARGET_GFX950] = &mfma_lowering,
                                                                  [TARGET_SM90A] = &wgmma_lowering};
    return by_target[graph->target->id];
}
