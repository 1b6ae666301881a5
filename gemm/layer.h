/* A mixture-of-experts layer as the steps that it runs in. A slot is one expert of one token. */
#pragma once

#include "gemm/plan.h"

typedef enum { STEP_SORT, STEP_UP, STEP_QUANTISE, STEP_DOWN, STEP_COMBINE, LAYER_STEPS } LayerStep;

/* What the steps hand on through the workspace. The GEMMs' own comes last. */
typedef enum {
    HELD_ENDS,
    HELD_TOKENS,
    HELD_PLACES,
    HELD_HIDDEN,
    HELD_UNQUANTISED,
    HELD_SCALES,
    HELD_RESULTS,
    HELD_REST
} Held;

/* It points into itself. */
typedef struct {
    Problem up, down;        /* as the caller described them */
    HeddleGemm gemms[3];     /* up, down and quantising, as they run: a column for each slot */
    int64_t tokens, experts; /* no tokens if there is nothing to do */
    int32_t top_k;
    HeddleType weight_type;
    bool wide_ids;
    bool sorts;           /* or else each slot is a block of its own */
    bool quantises_apart; /* or else up does, if its result is quantised */
    uint64_t offsets[HELD_REST + 1];
} Layer;

HeddleStatus layer_from_moe(const HeddleMoe *given, Layer *layer);

/* An operand with an entry for each slot. GEMM_GROUPS has the ids. */
Storage layer_slots(const Layer *layer, GemmOperand operand);

static inline bool layer_has_step(const Layer *layer, LayerStep step) {
    return layer->tokens && (step != STEP_SORT || layer->sorts) &&
           (step != STEP_QUANTISE || layer->quantises_apart);
}

/* Its place in `gemms`. */
static inline int gemm_of_step(LayerStep step) {
    return step == STEP_QUANTISE ? 2 : step == STEP_DOWN;
}

/* The pointers of a step. Those of the caller are not checked. */
HeddleOperands layer_operands(const Layer *layer, LayerStep step, const HeddleMoeOperands *given,
                              const HeddleOperands gemms[2]);

/* Of the sort or the combining, which are no GEMMs but have their operands and launches. */
HeddleStatus plan_layer_step(const Layer *layer, LayerStep step, const Machine *machine,
                             Problem *problem, Plan *plan);
