/* Copies of factors in the workspace, with each line starting a cache line. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"
#include "graph/graph.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    CACHE_LINE = 128,
    REPACK_WAVES = 8,
    REPACK_LINES = 16,
    REPACK_LINE_BYTES = 1024,
    TRANSPOSED_SIDE = 128
};

uint64_t place_repacked(const Planner *planner, const bool wanted[2], uint64_t start,
                        Repacked repacked[2]) {
    __int128 end = start;
    for (int side = 0; side < 2; side++) {
        const Factor *factor = &planner->factors[side];
        repacked[side] = (Repacked){0};
        if (!wanted[side])
            continue;
        bool k_inner = factor->k_inner || planner->shapes[0].needs_k_inner;
        int64_t length = k_inner ? planner->gemm->k : factor->rows;
        int64_t lines = k_inner ? factor->rows : planner->gemm->k;
        int64_t pitch = round_up(length * factor->bits / 8, CACHE_LINE);
        int64_t batch = problem_storage(planner->problem, GEMM_A + side).batch;
        repacked[side] = (Repacked){(uint64_t)end, pitch, batch > 1 ? pitch * lines : 0};
        end += (__int128)pitch * lines * batch;
    }
    return (uint64_t)MIN(end, UINT64_MAX);
}

static bool transposes(const Planner *planner, int side) {
    return !planner->factors[side].k_inner && planner->shapes[0].needs_k_inner;
}

/* Along the operand's rows and along k. */
static void choose_tile(const Planner *planner, int side, uint16_t tile[2]) {
    const Factor *factor = &planner->factors[side];
    bool square = transposes(planner, side);
    tile[factor->k_inner] = square ? TRANSPOSED_SIDE : REPACK_LINE_BYTES * 8 / factor->bits;
    tile[!factor->k_inner] = square ? TRANSPOSED_SIDE : REPACK_LINES;
}

bool repacking_fits_launch(const Planner *planner, int side) {
    uint16_t tile[2];
    choose_tile(planner, side, tile);
    return (__int128)ceil_div(planner->factors[side].rows, tile[0]) *
               ceil_div(planner->gemm->k, tile[1]) *
               problem_storage(planner->problem, GEMM_A + side).batch <=
           most_workgroups(planner, REPACK_WAVES);
}

void choose_repacking(Planner *planner) {
    enum { FEWEST_ROWS = 1024, CHOICES = 4 };
    Factor *factors = planner->factors;
    int possible = 0, best = 0;
    for (int side = 0; side < 2; side++)
        if (factors[side].bits >= 8 && factors[side].lines[0].pitch % CACHE_LINE &&
            factors[!side].rows >= FEWEST_ROWS && repacking_fits_launch(planner, side))
            possible |= 1 << side;
    if (!possible)
        return;
    double least = INFINITY;
    for (int choice = 0; choice < CHOICES; choice++) {
        const bool wanted[] = {choice & 1, choice & 2};
        Repacked repacked[2];
        uint64_t bytes = place_repacked(planner, wanted, 0, repacked);
        if (choice & ~possible || bytes > planner->gemm->workspace_bytes)
            continue;
        double cycles = rough_repacked_cycles(planner, wanted, bytes);
        if (cycles < least) {
            least = cycles;
            best = choice;
            planner->repacked_bytes = bytes;
            planner->repacking_cycles = repacking_cycles(wanted, bytes);
        }
    }
    Repacked repacked[2];
    planner->repacks[0] = best & 1;
    planner->repacks[1] = best & 2;
    place_repacked(planner, planner->repacks, 0, repacked);
    for (int side = 0; side < 2; side++)
        if (planner->repacks[side])
            factors[side].lines[0] = (struct Lines){repacked[side].pitch, true};
}

/* The factor's rows and k, in tiles of the repacking kernel. */
static void repack_tiles(const Plan *plan, const Launch *launch, const Problem *problem,
                         int64_t tiles[2]) {
    tiles[0] = ceil_div(plan->slice.size[launch->side], launch->kernel.tile[0]);
    tiles[1] = ceil_div(problem->gemm.k, launch->kernel.tile[1]);
}

int64_t repacking_workgroups(const Plan *plan, const Launch *launch, const Problem *problem) {
    int64_t tiles[2];
    repack_tiles(plan, launch, problem, tiles);
    return tiles[0] * tiles[1] * (launch->kernel.batched ? plan->slice.size[2] : 1);
}

static void plan_repacking(const Planner *planner, const Plan *plan, int side, Launch *launch) {
    const Repacked *repacked = &plan->repacked[side];
    const Factor *factor = &planner->factors[side];
    GemmClass *kernel = &((Launch *)memset(launch, 0, sizeof *launch))->kernel;
    launch->side = side;
    kernel->target = planner->target->id;
    kernel->part = PART_REPACK;
    kernel->banded = true;
    kernel->batched = repacked->stride != 0;
    kernel->waves[0] = REPACK_WAVES;
    kernel->waves[1] = kernel->multiple[0] = kernel->multiple[1] = kernel->multiple[2] = 1;
    kernel->k_inner[0] = factor->k_inner;
    kernel->k_inner[1] = factor->k_inner || transposes(planner, side);
    choose_tile(planner, side, kernel->tile);
    struct Lines source = factor_lines(planner, GEMM_A + side, factor->bits);
    bool far =
        MAX(source.pitch, repacked->pitch) > near_ld_limit(MAX(kernel->tile[0], kernel->tile[1]));
    kernel->operands[GEMM_C] =
        (OperandClass){factor->type, SHAPE_MATRIX, far ? LD_FAR : LD_NEAR, source.aligned};
    kernel->operands[GEMM_D] =
        (OperandClass){factor->type, SHAPE_MATRIX, far ? LD_FAR : LD_NEAR, true};
    launch->grid[0] = (uint32_t)repacking_workgroups(plan, launch, planner->problem);
    launch->grid[1] = launch->grid[2] = 1;
}

HeddleStatus add_repacking_launches(const Planner *planner, Plan *plan) {
    for (int side = 1; side >= 0; side--) {
        if (!plan->repacked[side].pitch)
            continue;
        if (!repacking_fits_launch(planner, side))
            return fail(HEDDLE_UNSUPPORTED, "%c is too large to repack in one launch", 'A' + side);
        memmove(plan->launches + 1, plan->launches, plan->launch_count++ * sizeof *plan->launches);
        plan_repacking(planner, plan, side, plan->launches);
    }
    return HEDDLE_OK;
}

static OperandArgument in_workspace(const Repacked *repacked, const HeddleOperands *operands) {
    return (OperandArgument){(uintptr_t)operands->workspace + repacked->offset, repacked->pitch,
                             repacked->stride};
}

void fill_repacked(const Plan *plan, const Launch *launch, const Problem *problem,
                   const HeddleOperands *operands, GemmArguments *out) {
    const GemmClass *kernel = &launch->kernel;
    if (kernel->part == PART_REPACK) {
        OperandArgument *source = &out->operands[GEMM_C];
        int64_t tiles[2];
        repack_tiles(plan, launch, problem, tiles);
        /* Neighbouring workgroups follow the source's lines. */
        fill_order(out, launch, tiles, kernel->k_inner[0] ? 1 : tiles[0]);
        out->size[0] = out->size[launch->side];
        out->size[1] = out->size[2];
        out->first_tile = 0;
        source->pointer = (uintptr_t)gemm_operand_get(operands, GEMM_A + launch->side);
        operand_steps(problem, GEMM_A + launch->side, &source->pitch, &source->stride);
        out->operands[GEMM_D] = in_workspace(&plan->repacked[launch->side], operands);
        return;
    }
    for (int side = 0; side < 2; side++)
        if (plan->repacked[side].pitch)
            out->operands[GEMM_A + side] = in_workspace(&plan->repacked[side], operands);
}
