/* Copies of A and B in the workspace, with each row starting a cache line. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"
#include "graph/graph.h"

enum { REPACK_WAVES = 8, REPACK_ROWS = 16, REPACK_ROW_BYTES = 1024, TRANSPOSED_SIDE = 128 };

static int64_t matrices(const Planner *planner, int side) {
    return MIN(planner->problem->operands[GEMM_A + side].batch, planner->gemm->batch);
}

uint64_t place_repacked(const Planner *planner, const bool wanted[2], uint64_t start,
                        Repacked repacked[2]) {
    __int128 end = start;
    for (int side = 0; side < 2; side++) {
        const LoopOperand *operand = &planner->operands[side];
        repacked[side] = (Repacked){0};
        if (!wanted[side])
            continue;
        bool k_inner = planner->copies_k_inner[side];
        int64_t length = k_inner ? planner->gemm->k : operand->rows;
        int64_t rows = k_inner ? operand->rows : planner->gemm->k;
        int64_t ld_bytes = round_up(length * operand->bits / 8, CACHE_LINE_BYTES);
        int64_t batch = matrices(planner, side);
        repacked[side] = (Repacked){(uint64_t)end, ld_bytes, batch > 1 ? ld_bytes * rows : 0};
        end += (__int128)ld_bytes * rows * batch;
    }
    return (uint64_t)MIN(end, UINT64_MAX);
}

void repack_operands(Planner *planner, const bool wanted[2]) {
    Repacked repacked[2];
    planner->repacked_bytes = place_repacked(planner, wanted, 0, repacked);
    for (int side = 0; side < 2; side++)
        if ((planner->repacks[side] = wanted[side])) {
            planner->operands[side].ld_bytes = repacked[side].ld_bytes;
            planner->operands[side].aligned = true;
        }
}

static bool transposes(const Planner *planner, int side) {
    return planner->operands[side].k_inner != planner->copies_k_inner[side];
}

/* Along the operand's rows and along k. */
static void choose_tile(const Planner *planner, int side, uint16_t tile[2]) {
    const LoopOperand *operand = &planner->operands[side];
    bool square = transposes(planner, side);
    tile[operand->k_inner] = square ? TRANSPOSED_SIDE : REPACK_ROW_BYTES * 8 / operand->bits;
    tile[!operand->k_inner] = square ? TRANSPOSED_SIDE : REPACK_ROWS;
}

bool repacking_fits_launch(const Planner *planner, int side) {
    uint16_t tile[2];
    choose_tile(planner, side, tile);
    return (__int128)ceil_div(planner->operands[side].rows, tile[0]) *
               ceil_div(planner->gemm->k, tile[1]) * matrices(planner, side) <=
           most_workgroups(planner, REPACK_WAVES);
}

HeddleStatus add_repacking_launch(const Planner *planner, Plan *plan, int side) {
    if (!repacking_fits_launch(panel_of(planner), side))
        return fail(HEDDLE_UNSUPPORTED, "%c is too large to repack in one launch", 'A' + side);
    const Repacked *repacked = &plan->repacked[side];
    const Storage *source = &planner->problem->operands[GEMM_A + side];
    Launch *launch = add_launch(planner, plan, PART_REPACK, TILES_BANDED);
    GemmClass *kernel = &launch->kernel;
    launch->source = launch->result = GEMM_A + side;
    kernel->batched = repacked->stride_bytes != 0;
    kernel->waves[0] = REPACK_WAVES;
    kernel->waves[1] = 1;
    choose_tile(planner, side, kernel->tile);
    bool far = MAX(storage_ld_bytes(source), repacked->ld_bytes) >
               near_ld_limit(gemm_tile_rows(kernel, GEMM_C));
    OperandClass *from = &kernel->operands[GEMM_C], *to = &kernel->operands[GEMM_D];
    *from = *to =
        (OperandClass){source->type, ROLE_RESULT, SHAPE_MATRIX, source->inner, .block = 1};
    from->role = ROLE_ADDEND;
    from->ld_class = to->ld_class = far ? LD_FAR : LD_NEAR;
    from->aligned = rows_are_aligned(planner, GEMM_A + side);
    to->aligned = true;
    to->inner = planner->copies_k_inner[side];
    from->in_array = planner->gemm->pointer_arrays;
    from->strided = kernel->batched && !from->in_array;
    to->strided = kernel->batched;
    classify_indexed(planner, GEMM_A + side, from);
    if (from->indices) {
        kernel->operands[GEMM_GATHER].type = planner->problem->operands[GEMM_GATHER].type;
        kernel->gather_divisor = (uint16_t)planner->gemm->gather_divisor;
    }
    size_launch(plan, planner->gemm, launch);
    return HEDDLE_OK;
}
