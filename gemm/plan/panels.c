/* Where the workspace cannot hold the repacked operands whole, D is made in panels, and just the
 * rows of A and B that one needs are repacked before it. */
#include "gemm/plan/planner.h"

#include <math.h>

enum { AXIS_BATCH = 2, WHOLE_TILES = 256 };

static int64_t *size_of(HeddleGemm *gemm, int axis) {
    return axis == AXIS_M ? &gemm->m : axis == AXIS_N ? &gemm->n : &gemm->batch;
}

static void resize(Panels *panels, int axis, int64_t size) {
    Planner *part = &panels->part;
    *size_of(&panels->gemm, axis) = size;
    if (axis != AXIS_BATCH)
        part->operands[axis].rows = part->scales[axis].rows = size;
    part->repacked_bytes = place_repacked(part, part->repacks, 0, (Repacked[2]){0});
}

static uint64_t copy_bytes(const Panels *panels, int side) {
    bool wanted[2] = {0};
    wanted[side] = panels->part.repacks[side];
    return place_repacked(&panels->part, wanted, 0, (Repacked[2]){0});
}

/* To the fewest panels along the axis, of nearly equal size, with which the copies take at most
 * `bytes`; or to the smallest. */
static void shrink(Panels *panels, int axis, uint64_t bytes) {
    int64_t whole = *size_of(&panels->gemm, axis), unit = axis == AXIS_BATCH ? 1 : SLICE_MULTIPLE;
    if (panels->part.repacked_bytes <= bytes || whole <= unit)
        return;
    int64_t fitting = 1, too_many = ceil_div(whole, unit);
    while (too_many - fitting > 1) {
        int64_t units = (fitting + too_many) / 2;
        resize(panels, axis, units * unit);
        *(panels->part.repacked_bytes <= bytes ? &fitting : &too_many) = units;
    }
    int64_t most = fitting * unit;
    if (axis != AXIS_BATCH && most > WHOLE_TILES)
        most -= most % (unit = WHOLE_TILES);
    resize(panels, axis, round_up(ceil_div(whole, ceil_div(whole, most)), unit));
}

static bool may_be_repacked(const Planner *planner, int side) {
    return planner->repacks[side] || planner->operands[side].ld_bytes % CACHE_LINE_BYTES;
}

bool panels_start(Panels *panels, const Planner *planner, uint64_t bytes) {
    if (!bytes || !may_be_sliced(planner->gemm) ||
        (!may_be_repacked(planner, 0) && !may_be_repacked(planner, 1)))
        return false;
    panels->roomy = *planner->gemm;
    panels->roomy.workspace_bytes = UINT64_MAX - 1;
    if (planner_restart(&panels->whole, planner, &panels->roomy) != HEDDLE_OK ||
        panels->whole.repacked_bytes <= planner->gemm->workspace_bytes)
        return false;
    return panels_cut(panels, planner, bytes);
}

bool panels_cut(Panels *panels, const Planner *planner, uint64_t bytes) {
    panels->gemm = *planner->gemm;
    panels->whole.panel = NULL;
    panels->part = panels->whole;
    panels->part.gemm = &panels->gemm;
    panels->whole.panel = &panels->part;
    shrink(panels, AXIS_BATCH, bytes);
    /* The smaller copy keeps up to half of the room. */
    int smaller = copy_bytes(panels, 1) < copy_bytes(panels, 0);
    uint64_t larger_bytes = copy_bytes(panels, !smaller);
    shrink(panels, smaller, larger_bytes + MIN(bytes / 2, UINT64_MAX - larger_bytes));
    shrink(panels, !smaller, bytes);
    return panels->part.repacked_bytes <= bytes;
}

double panel_count(const Panels *panels) {
    const HeddleGemm *whole = &panels->roomy, *part = &panels->gemm;
    return ceil((double)whole->m / (double)part->m) * ceil((double)whole->n / (double)part->n) *
           ceil((double)whole->batch / (double)part->batch);
}
