/* Fills the arguments that a launch's kernel asked for. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"
#include "graph/expr.h"

#include <string.h>

typedef struct {
    uint64_t pointer;
    int64_t ld_bytes, stride_bytes;
} Placement;

static inline Placement in_workspace(const GemmCall *call, const Repacked *held) {
    return (Placement){(uintptr_t)call->operands->workspace + held->offset, held->ld_bytes,
                       held->stride_bytes};
}

/* Only a repacking and a sum read A or B itself where there is a copy, and only a sum writes the
 * bias gradient itself. */
static inline Placement whole_placement(const GemmCall *call, const Launch *launch,
                                        GemmOperand operand) {
    const Plan *plan = call->plan;
    bool is_apart = part_is_apart(launch->kernel.part) && operand != GEMM_GATHER;
    GemmOperand given = !is_apart ? operand : operand == GEMM_C ? launch->source : launch->result;
    if (given <= GEMM_B && operand != GEMM_C && plan->repacked[given].ld_bytes)
        return in_workspace(call, &plan->repacked[given]);
    if (given == GEMM_BIAS_GRADIENT && operand != GEMM_D)
        return in_workspace(call, &plan->tile_sums);
    const Storage *storage = &call->problem->operands[given];
    return (Placement){(uintptr_t)gemm_operand_get(call->operands, given),
                       storage_ld_bytes(storage), storage_stride_bytes(storage)};
}

/* `of` is as in an ArgumentSlot. */
static inline Placement placement_of(const GemmCall *call, const Launch *launch, int of) {
    GemmOperand operand = of % OF_UPS;
    const OperandClass *class = &launch->kernel.operands[operand];
    Placement placement = whole_placement(call, launch, operand);
    if (!class->has_halves)
        return placement;
    placement.pointer += half_offset_bytes(&call->problem->gemm, &call->problem->operands[operand],
                                           class->inner, placement.ld_bytes, of / OF_UPS);
    placement.ld_bytes <<= class->inner && launch->kernel.gates_interleave;
    return placement;
}

static int64_t stored_columns(const GemmCall *call, GemmOperand indices) {
    return call->problem->operands[indices == GEMM_GATHER ? GEMM_B : GEMM_D].columns;
}

static int64_t integer_value(const GemmCall *call, const Launch *launch, ArgumentSlot slot) {
    const Plan *plan = call->plan;
    const WorkSplit *split = &plan->split;
    const GemmClass *kernel = &launch->kernel;
    switch (slot.argument) {
    case ARG_SIZE: return launch->size[slot.of];
    case ARG_POINTER: return (int64_t)placement_of(call, launch, slot.of).pointer;
    case ARG_LD: return placement_of(call, launch, slot.of).ld_bytes;
    case ARG_STRIDE: return placement_of(call, launch, slot.of).stride_bytes;
    case ARG_WORKGROUPS: return launch->grid[0];
    case ARG_BATCH_TILES: return (int64_t)launch->tiles[0] * launch->tiles[1];
    case ARG_BAND_TILES: return (int64_t)launch->band * launch->tiles[1];
    case ARG_BAND_ROWS: return launch->band;
    case ARG_LAST_BAND_ROWS: return MAX(launch->tiles[0] % launch->band, 1);
    case ARG_FULL_BANDS: return launch->tiles[0] / launch->band;
    case ARG_CLUSTERS: return launch->turns.at_once;
    case ARG_FIXED_CLUSTERS: return fixed_clusters(&launch->turns);
    case ARG_CHUNKED_CLUSTERS: return MAX(launch->turns.chunked, 1);
    case ARG_CHUNK_ROUNDS: return MAX(launch->turns.chunk_rounds, 1);
    case ARG_TILE_COUNT:
    case ARG_FIRST_SPLIT_TILE: return split->whole_tiles;
    case ARG_GROUP_COUNT: return plan->slice.size[2];
    case ARG_GROUP_PITCH: return plan->slice.size[1] / plan->slice.size[2];
    case ARG_TILE_ROWS: return launch->tiles[0];
    case ARG_TILE_COLUMNS: return launch->tiles[1];
    case ARG_STORED_COLUMNS: return stored_columns(call, slot.of);
    case ARG_SPLIT_TILES: return split->split_tiles;
    case ARG_PARTS: return split->parts;
    case ARG_SHARE: return split->share;
    case ARG_TILE_SUMS: return plan->tile_sums.stride_bytes / plan->tile_sums.ld_bytes;
    case ARG_SPLIT_TILE_M: return cluster_tile_size(&plan->config, 0) / class_halves(kernel);
    case ARG_SPLIT_TILE_N: return cluster_tile_size(&plan->config, 1);
    default: return (intptr_t)call->operands->workspace;
    }
}

static double float_value(const GemmCall *call, GemmArgument argument) {
    const HeddleGemm *gemm = &call->problem->gemm;
    switch (argument) {
    case ARG_ALPHA: return call->alpha;
    case ARG_BETA: return call->beta;
    case ARG_CLAMP_LOW: return gemm->gate ? -gemm->gate_limit : gemm->activation_arg[0];
    default: return gemm->gate ? gemm->gate_limit : gemm->activation_arg[1];
    }
}

/* Layer i ends after i rows; or if the ragged axis is the map's side 0, after i units of a row. */
static void give_map_ragged_layers(TensorMap *map, int side, int unit) {
    uint64_t step = side ? map->ld_bytes : (uint64_t)map->element_bytes;
    uint64_t together = side ? 1 : (uint64_t)unit;
    map->wrapping_stride = wrapping_stride(step);
    map->stride_bytes = step * together;
    map->extent[2] = map->extent[side] / together + 1;
    map->extent[side] = RAGGED_EDGE;
}

/* That of an edge is left out where there is none, since the kernel then never uses it. */
static void add_tensor_map(const GemmCall *call, const Launch *launch, ArgumentSlot slot,
                           ArgumentBlock *out) {
    const GemmClass *kernel = &launch->kernel;
    GemmOperand operand = slot.of % OF_UPS;
    const OperandClass *class = &kernel->operands[operand];
    int inner = class->inner, ragged = gemm_ragged_map_axis(kernel, operand), tma_tile[2];
    gemm_tma_tile(kernel, operand, tma_tile);
    int64_t rows = class->repeats ? stored_columns(call, GEMM_GATHER)
                                  : launch->size[operand_axis(operand, class->role, !inner)];
    if (slot.argument == ARG_EDGE_MAP && !(tma_tile[!inner] = (int)(rows % tma_tile[!inner])))
        return;
    Placement placement = placement_of(call, launch, slot.of);
    TensorMap *map = &out->maps[out->map_count++];
    *map = (TensorMap){.argument_offset = slot.offset,
                       .pointer = placement.pointer,
                       .element_bytes = type_bits(class->type) / 8,
                       .extent = {launch->size[operand_axis(operand, class->role, inner)], rows,
                                  call->plan->slice.size[2]},
                       .rounds_to_tf32 = kernel->rounds_to_tf32 && class->role == ROLE_MULTIPLIED,
                       .ld_bytes = placement.ld_bytes,
                       .stride_bytes = placement.stride_bytes,
                       .tma_tile = {tma_tile[inner], tma_tile[!inner]}};
    if (!map->element_bytes) { /* nibbles go in pairs */
        map->element_bytes = 1;
        map->extent[0] /= 2;
        map->tma_tile[0] /= 2;
    }
    if (ragged >= 0)
        give_map_ragged_layers(map, ragged != inner, kernel->group_unit);
}

static void write_integer(char *to, ArgumentEncoding encoding, int64_t value) {
    if (encoding == ENCODED_I64) {
        memcpy(to, &value, sizeof value);
        return;
    }
    memcpy(to, &(int32_t){(int32_t)value}, sizeof(int32_t));
    if (encoding == ENCODED_DIVISOR)
        memcpy(to + sizeof(int32_t), (Divisor[]){divisor_of((uint32_t)value)}, sizeof(Divisor));
}

void plan_arguments(const GemmCall *call, uint32_t number, const ArgumentLayout *layout,
                    ArgumentBlock *out) {
    const Launch *launch = &call->plan->launches[number];
    memset(out->bytes, 0, layout->bytes);
    out->map_count = 0;
    for (const ArgumentSlot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
        char *to = out->bytes + slot->offset;
        if (slot->encoding <= ENCODED_DIVISOR)
            write_integer(to, slot->encoding, integer_value(call, launch, *slot));
        else if (slot->encoding == ENCODED_F32)
            memcpy(to, &(float){(float)float_value(call, slot->argument)}, sizeof(float));
        else if (slot->encoding == ENCODED_F64)
            memcpy(to, &(double){float_value(call, slot->argument)}, sizeof(double));
        else
            add_tensor_map(call, launch, *slot, out);
    }
}
