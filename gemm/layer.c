#include "gemm/layer.h"

#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "gemm/operands.h"
#include "support/integers.h"
#include "support/sized.h"

#include <inttypes.h>
#include <math.h>

enum { LARGEST_TOP_K = 32 }; /* the lanes of the narrowest wave */

static void make_tight(HeddleBlocks *blocks) {
    blocks->row_stride = blocks->block_stride = blocks->batch_stride = 0;
}

/* Up takes the caller's tokens with any scales, and hands on block scales with its result. */
static bool may_vary_by_token(const Problem *problem, GemmOperand operand, bool is_down) {
    if (operand == GEMM_SCALE_B)
        return !is_down || problem->operands[operand].role == ROLE_BLOCK_SCALE;
    return operand == GEMM_B || operand == GEMM_D || operand == GEMM_BLOCK_SCALE_D;
}

static HeddleStatus read_gemm(const HeddleGemm *given, bool is_down, Problem *problem) {
    const char *name = is_down ? "down" : "up";
    HeddleGemm gemm;
    if (!given)
        return fail(HEDDLE_INVALID, "the layer's %s GEMM is NULL", name);
    TRY(gemm_read(given, &gemm));
    if (gemm_is_routed(&gemm) || gemm.routing_weights || gemm.beta != 0 || gemm.trans_b)
        return fail(HEDDLE_INVALID,
                    "a layer's %s GEMM can have no groups, indices, routing weights, C or "
                    "transposed B",
                    name);
    if (gemm.aux_type || gemm.amax || gemm.device_beta)
        return fail(HEDDLE_UNSUPPORTED, "a layer's %s GEMM can have no aux, amax or beta", name);
    *(is_down ? &gemm.ldb : &gemm.ldd) = 0;
    make_tight(is_down ? &gemm.blocks_b : &gemm.blocks_d);
    /* As blocks, its weights and their vectors are one for each expert, and its tokens for all. */
    gemm.grouping = HEDDLE_GROUP_BLOCKS;
    if (problem_from_gemm(&gemm, problem) != HEDDLE_OK)
        return fail(HEDDLE_INVALID, "the layer's %s GEMM: %s", name, heddle_error_message());
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (!may_vary_by_token(problem, operand, is_down) &&
            storage_axis_along(&problem->operands[operand], operand, AXIS_N) >= 0)
            return fail(HEDDLE_UNSUPPORTED, "in a layer's %s GEMM, %s cannot vary by token", name,
                        gemm_operand_title(operand));
    return HEDDLE_OK;
}

static bool is_wide_float(HeddleType type) {
    return type == HEDDLE_F32 || type == HEDDLE_F16 || type == HEDDLE_BF16;
}

static HeddleStatus check_fit(const HeddleMoe *moe) {
    const HeddleGemm *up = moe->up, *down = moe->down;
    if (up->n != down->n || up->batch != down->batch || up->batch < 1)
        return fail(HEDDLE_INVALID,
                    "both GEMMs of a layer need the same tokens and one or more experts, but n is "
                    "%" PRId64 " and %" PRId64 ", and the batch %" PRId64 " and %" PRId64,
                    up->n, down->n, up->batch, down->batch);
    if (moe->top_k < 1 || moe->top_k > LARGEST_TOP_K)
        return fail(HEDDLE_INVALID, "top_k is %d, not from 1 to %d", moe->top_k, LARGEST_TOP_K);
    if (up->n > (RAGGED_EDGE - 1) / moe->top_k)
        return fail(HEDDLE_UNSUPPORTED, "tokens times top_k must be below %d", RAGGED_EDGE);
    if (moe->weight_type && !is_wide_float(moe->weight_type))
        return fail(HEDDLE_UNSUPPORTED, "a layer's weight_type is f32, f16 or bf16");
    return HEDDLE_OK;
}

static HeddleStatus check_handover(const Layer *layer, const HeddleMoe *moe) {
    const HeddleGemm *up = &layer->up.gemm, *down = &layer->down.gemm;
    if (moe->down->k != up->m / gemm_halves(up) || down->type_b != up->type_d)
        return fail(
            HEDDLE_INVALID,
            "up gives %" PRId64 " values of %s for a token, but down takes %" PRId64 " of %s",
            up->m / gemm_halves(up), type_name(up->type_d), moe->down->k, type_name(down->type_b));
    const Storage *taken = &layer->down.operands[GEMM_SCALE_B];
    bool takes_blocks = taken->role == ROLE_BLOCK_SCALE;
    if (down->k && (up->blocks_d.length != (takes_blocks ? taken->block : 0) ||
                    (takes_blocks && (up->blocks_d.type != taken->type ||
                                      down->scale_b == HEDDLE_SCALE_BLOCK_SWIZZLED))))
        return fail(HEDDLE_INVALID,
                    "up's blocks_d must give the block scales that down's B takes: f32 for 128 "
                    "values if they are blockwise, or e8m0 for 32 if they are plain MX");
    if (!is_wide_float(down->type_d))
        return fail(HEDDLE_UNSUPPORTED, "a layer's result is f32, f16 or bf16, not %s",
                    type_name(down->type_d));
    return HEDDLE_OK;
}

/* Unsorted, an expert's weights are read once for each of its slots. */
static bool sorting_pays(const Layer *layer) {
    const double bytes_in_sorting_time = 12e6;
    if (layer->experts > HEDDLE_MAX_GROUPS || layer->tokens < 2)
        return false;
    double experts = (double)layer->experts, slots = (double)layer->tokens * layer->top_k;
    double used = experts * (1 - pow(fmax(1 - layer->top_k / experts, 0), (double)layer->tokens));
    double bytes = (double)storage_bytes(&layer->up.operands[GEMM_A]) +
                   (double)storage_bytes(&layer->down.operands[GEMM_A]);
    return (slots - used) * fmax(bytes / experts, bytes_in_sorting_time / 64) >
           bytes_in_sorting_time;
}

static int64_t whole_lines(int64_t elements, HeddleType type) {
    return round_up(MAX(elements, 1), CACHE_LINE_BYTES * 8 / MAX(type_bits(type), 8));
}

/* A tile that quantises holds whole blocks. With few slots, such tiles would leave most CUs idle
 * for longer than another launch takes. */
static bool quantising_apart_pays(const Layer *layer) {
    enum { FEW_TILES = 128, LONG_K = 2048 };
    const HeddleGemm *up = &layer->up.gemm;
    return up->blocks_d.length == LONG_BLOCK && up->k >= LONG_K &&
           layer->tokens * layer->top_k * layer->up.operands[GEMM_BLOCK_SCALE_D].rows < FEW_TILES;
}

/* Up leaves f32, so the bits are the same. */
static void quantise_apart(HeddleGemm *up, HeddleGemm *quantise) {
    *quantise = (HeddleGemm)HEDDLE_GEMM_INIT;
    quantise->m = up->m / gemm_halves(up);
    quantise->n = up->n;
    quantise->beta = 1;
    quantise->type_d = up->type_d;
    quantise->blocks_d = up->blocks_d;
    quantise->ldc = quantise->ldd = up->ldd;
    quantise->type_c = up->type_c = up->type_d = HEDDLE_F32;
    up->blocks_d = (HeddleBlocks){0};
}

static void route_gemms(Layer *layer) {
    HeddleGemm *up = &layer->gemms[0], *down = &layer->gemms[1];
    for (int i = 0; i < 2; i++) {
        const Problem *described = i ? &layer->down : &layer->up;
        HeddleGemm *gemm = &layer->gemms[i];
        *gemm = described->gemm;
        gemm->epilogue = described->epilogue.step_count ? &described->epilogue : NULL;
        gemm->n = layer->tokens * layer->top_k;
        gemm->grouping = layer->sorts ? HEDDLE_GROUP_ENDS : HEDDLE_GROUP_BLOCKS;
        gemm->ldd = whole_lines(gemm->m / gemm_halves(gemm), gemm->type_d);
        gemm->wide_groups = layer->wide_ids && !layer->sorts;
        gemm->ldc = 0;
        gemm->alignments.d = FULL_ALIGNMENT;
    }
    up->gathered_columns = layer->sorts ? (int32_t)layer->tokens : 0;
    up->gather_divisor = layer->sorts ? 0 : layer->top_k;
    down->ldb = up->ldd;
    down->alignments.b = FULL_ALIGNMENT;
    if (up->blocks_d.length) {
        make_tight(&up->blocks_d);
        make_tight(&down->blocks_b);
        up->alignments.block_scale_d = down->alignments.scale_b = FULL_ALIGNMENT;
    }
    /* A K step then finds its scales in one cache line. */
    if (up->blocks_d.type == HEDDLE_F32 && down->k) {
        up->blocks_d.row_stride = down->blocks_b.row_stride = 1;
        up->blocks_d.block_stride = down->blocks_b.block_stride = up->n;
    }
    if (layer->quantises_apart)
        quantise_apart(up, &layer->gemms[gemm_of_step(STEP_QUANTISE)]);
}

static HeddleStatus lay_out_workspace(Layer *layer) {
    double slots = (double)layer->gemms[0].n, indices = layer->sorts ? sizeof(int32_t) : 0;
    double hidden = slots * (double)layer->gemms[0].ldd;
    const Storage *scales = &layer->up.operands[GEMM_BLOCK_SCALE_D];
    const double bytes[] = {
        [HELD_SCALES] =
            scales->type ? slots * (double)scales->rows * type_bits(scales->type) / 8 : 0,
        [HELD_ENDS] = indices * (double)layer->experts,
        [HELD_TOKENS] = indices * slots,
        [HELD_PLACES] = indices * slots,
        [HELD_HIDDEN] = hidden * type_bits(layer->up.gemm.type_d) / 8,
        [HELD_UNQUANTISED] = layer->quantises_apart ? hidden * sizeof(float) : 0,
        [HELD_RESULTS] =
            slots * (double)layer->gemms[1].ldd * type_bits(layer->gemms[1].type_d) / 8};
    for (Held held = 0; held < HELD_REST; held++) {
        if (bytes[held] > 0x1p50)
            return fail(HEDDLE_INVALID, "the byte count of the layer's workspace overflows");
        layer->offsets[held + 1] =
            layer->offsets[held] + (uint64_t)round_up((int64_t)bytes[held], CACHE_LINE_BYTES);
    }
    return HEDDLE_OK;
}

HeddleStatus layer_from_moe(const HeddleMoe *given, Layer *layer) {
    HeddleMoe moe;
    TRY(SIZED_READ(HeddleMoe, wide_ids, &moe, given));
    TRY(read_gemm(moe.up, false, &layer->up));
    TRY(read_gemm(moe.down, true, &layer->down));
    TRY(check_fit(&moe));
    TRY(check_handover(layer, &moe));
    layer->tokens = layer->down.gemm.m ? moe.up->n : 0;
    layer->experts = moe.up->batch;
    layer->top_k = moe.top_k;
    layer->weight_type = moe.weight_type ?: HEDDLE_F32;
    layer->wide_ids = moe.wide_ids;
    layer->sorts = sorting_pays(layer);
    layer->quantises_apart = quantising_apart_pays(layer);
    layer->offsets[0] = 0;
    route_gemms(layer);
    return lay_out_workspace(layer);
}

Storage layer_slots(const Layer *layer, GemmOperand operand) {
    int64_t count = layer->tokens * layer->top_k << (operand == GEMM_GROUPS && layer->wide_ids);
    return (Storage){operand == GEMM_ROUTING ? layer->weight_type : HEDDLE_I32,
                     operand_rows[operand].role,
                     SHAPE_PER_COLUMN,
                     .inner = 1,
                     .block = 1,
                     .rows = count,
                     .columns = 1,
                     .batch = 1,
                     .ld = count};
}

HeddleOperands layer_operands(const Layer *layer, LayerStep step, const HeddleMoeOperands *given,
                              const HeddleOperands gemms[2]) {
    void *held[HELD_REST + 1];
    for (Held i = 0; i <= HELD_REST; i++)
        held[i] = i < HELD_HIDDEN && !layer->sorts
                      ? NULL
                      : (void *)((uintptr_t)given->workspace + layer->offsets[i]);
    HeddleOperands operands = {sizeof operands, .groups = given->ids, .scatter = held[HELD_PLACES]};
    if (step == STEP_SORT) {
        operands.d = held[HELD_ENDS];
        operands.gather = held[HELD_TOKENS];
    } else if (step == STEP_COMBINE) {
        operands.c = held[HELD_RESULTS];
        operands.d = gemms[1].d;
        operands.routing_weights = given->weights;
    } else if (step == STEP_QUANTISE) {
        operands = (HeddleOperands){sizeof operands, .c = held[HELD_UNQUANTISED],
                                    .d = held[HELD_HIDDEN], .block_scale_d = held[HELD_SCALES]};
    } else {
        Held ups_result = layer->quantises_apart ? HELD_UNQUANTISED : HELD_HIDDEN;
        operands = gemms[step == STEP_DOWN];
        operands.b = step == STEP_UP ? operands.b : held[HELD_HIDDEN];
        operands.d = held[step == STEP_UP ? ups_result : HELD_RESULTS];
        operands.groups = layer->sorts ? held[HELD_ENDS] : given->ids;
        operands.gather = step == STEP_UP ? held[HELD_TOKENS] : NULL;
        if (step == STEP_UP)
            operands.block_scale_d = layer->gemms[0].blocks_d.length ? held[HELD_SCALES] : NULL;
        else if (layer->up.gemm.blocks_d.length && layer->down.gemm.k)
            operands.scale_b = held[HELD_SCALES];
        operands.workspace = held[HELD_REST];
    }
    return operands;
}
