/* A problem with more tiles than a launch can have workgroups, or that is repacked in panels, runs
 * in slices of its batch, columns and rows. They share their kernels, and differ in sizes, grids
 * and pointers. */
#include "gemm/plan/planner.h"

#include <inttypes.h>

int64_t most_workgroups(const Planner *planner, int waves) {
    return planner->target->grid_threads / (waves * planner->target->lanes);
}

/* The kernels that finish split tiles have a wave for each SIMD. */
static int64_t most_tiles(const Planner *planner, const HeddleConfig *config) {
    return most_workgroups(planner, MAX(config_waves(config), planner->target->simds)) /
           MAX(config->cluster_k, 1);
}

bool split_fits_launches(const Planner *planner, const HeddleConfig *config,
                         const WorkSplit *split) {
    if (!may_be_sliced(planner->gemm) &&
        split->whole_tiles > most_tiles(planner, config) - planner->target->cache_count)
        return false;
    return !split->split_tiles || ((__int128)split->split_tiles * split->parts <= MAX_GEMM_SIZE &&
                                   MAX(split->whole_tiles + split->split_tiles,
                                       split->workgroups) <= most_tiles(planner, config));
}

HeddleStatus check_needs_no_slices(const Planner *planner) {
    enum { LARGE_TILE = 256 };
    const HeddleGemm *gemm = planner->gemm;
    if (may_be_sliced(gemm))
        return HEDDLE_OK;
    double tiles = (double)ceil_div(gemm->m, LARGE_TILE) *
                   (double)tile_columns(gemm, gemm->n, LARGE_TILE) *
                   (double)tile_batch(gemm, gemm->batch);
    int64_t most = most_workgroups(planner, planner->target->simds) - planner->target->cache_count;
    if (tiles > (double)most)
        return fail(HEDDLE_UNSUPPORTED,
                    "a GEMM with " UNSLICED " has up to %" PRId64 " tiles, not %.0f", most, tiles);
    return HEDDLE_OK;
}

static void enter_slice(Plan *plan, const HeddleGemm *gemm) {
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->batch};
    ProblemSlice *slice = &plan->slice;
    for (int axis = 0; axis < 3; axis++)
        slice->size[axis] = MIN(slice->step[axis], sizes[axis] - slice->origin[axis]);
    WorkSplit *split = &plan->split;
    split->tiles[0] = ceil_div(slice->size[0], cluster_tile_size(&plan->config, 0));
    split->tiles[1] = tile_columns(gemm, slice->size[1], cluster_tile_size(&plan->config, 1));
    int64_t tiles = split->tiles[0] * split->tiles[1] * tile_batch(gemm, slice->size[2]);
    if (split->split_tiles && plan->config.split_k > 1) {
        split->workgroups = split->workgroups / split->split_tiles * tiles;
        split->split_tiles = split->tail_clusters = tiles;
    }
    split->whole_tiles = tiles - split->split_tiles;
}

static void narrow_to_launches(const Planner *planner, Plan *plan) {
    const int64_t *tiles = plan->split.tiles;
    int64_t *step = plan->slice.step, room = most_tiles(planner, &plan->config);
    if (plan->split.whole_tiles <= room)
        return;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = cluster_tile_size(&plan->config, axis), taken = tiles[axis];
        int64_t together = SLICE_MULTIPLE / alignment_of(size, SLICE_MULTIPLE);
        /* Rows leave room for the fewest tiles that a slice can have along n. */
        int64_t most = axis ? room : room / MIN(tiles[1], SLICE_MULTIPLE);
        if (taken > most)
            taken = MAX(most / together, 1) * together;
        step[axis] = MIN(step[axis], taken * size);
        room = MAX(room / taken, 1);
    }
    step[2] = MIN(step[2], room);
}

void plan_first_slice(const Planner *planner, Plan *plan) {
    const HeddleGemm *gemm = planner->gemm, *panel = panel_of(planner)->gemm;
    const int64_t sizes[] = {gemm->m, gemm->n, gemm->batch};
    ProblemSlice *slice = &plan->slice;
    *slice = (ProblemSlice){.step = {panel->m, panel->n, panel->batch}, .count = 1};
    narrow_to_launches(planner, plan);
    for (int axis = 0; axis < 3; axis++)
        if (slice->step[axis] < sizes[axis])
            slice->count *= ceil_div(sizes[axis], slice->step[axis]);
    enter_slice(plan, gemm);
}

/* `axis` is the one along which the slice has moved on; those before it have started again. */
static bool copy_is_current(const Plan *plan, const Problem *problem, int side, int axis) {
    bool has_other_rows =
        side <= axis && plan->slice.step[side] < gemm_size(&problem->gemm, (GemmAxis)side);
    return !has_other_rows && (axis < 2 || problem->operands[GEMM_A + side].batch == 1);
}

bool plan_next_slice(Plan *plan, const Problem *problem) {
    const int64_t sizes[] = {problem->gemm.m, problem->gemm.n, problem->gemm.batch};
    ProblemSlice *slice = &plan->slice;
    int axis = 0;
    for (; axis < 3 && (slice->origin[axis] += slice->step[axis]) >= sizes[axis]; axis++)
        slice->origin[axis] = 0;
    enter_slice(plan, &problem->gemm);
    for (Launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++) {
        /* The one sum that slices can have clears amax. */
        if ((launch->is_skipped = launch->kernel.part == PART_SUM))
            continue;
        size_launch(plan, &problem->gemm, launch);
        launch->is_skipped = launch->kernel.part == PART_REPACK &&
                             copy_is_current(plan, problem, (int)launch->source, axis);
    }
    return axis < 3;
}

static uint32_t clusters_to_launch(Turns *turns, int64_t tiles) {
    turns->at_once = (int32_t)MIN(tiles, turns->most);
    int64_t fixed = fixed_clusters(turns), chunked = turns->at_once - fixed;
    int64_t chunk_tiles = MAX((int64_t)turns->chunk_rounds * turns->at_once, 1),
            rest = tiles - fixed;
    return (uint32_t)(fixed + rest / chunk_tiles * chunked + MIN(rest % chunk_tiles, chunked));
}

void size_launch(const Plan *plan, const HeddleGemm *gemm, Launch *launch) {
    const GemmClass *kernel = &launch->kernel;
    const WorkSplit *split = &plan->split;
    const int64_t *slice = plan->slice.size;
    bool repacks = kernel->part == PART_REPACK;
    int32_t *size = launch->size, *tiles = launch->tiles;
    size[AXIS_M] = (int32_t)slice[launch->source] / class_halves(kernel);
    size[AXIS_N] = (int32_t)(repacks ? gemm->k : slice[1]);
    size[AXIS_K] = (int32_t)gemm->k;
    for (int axis = 0; axis < 2; axis++)
        tiles[axis] =
            (int32_t)(repacks ? ceil_div(size[axis], kernel->tile[axis]) : split->tiles[axis]);
    launch->band = MIN(plan->config.band, tiles[0]);
    uint32_t *grid = launch->grid, cluster = (uint32_t)class_cluster(kernel);
    if (repacks) {
        /* Neighbouring workgroups follow the source's rows. */
        launch->band = kernel->operands[GEMM_C].inner ? 1 : tiles[0];
        grid[0] = (uint32_t)(tiles[0] * (kernel->batched ? slice[2] : 1) * tiles[1]);
    } else if (kernel->part == PART_REDUCE) {
        grid[0] = (uint32_t)split->split_tiles;
        for (int axis = 0; axis < 2; axis++)
            grid[1 + axis] = (uint32_t)ceil_div(
                MIN(cluster_tile_size(&plan->config, axis) / (axis ? 1 : class_halves(kernel)),
                    size[axis]),
                kernel->tile[axis]);
    } else if (kernel->policy == TILES_GRID) {
        grid[0] = tiles[0], grid[1] = tiles[1], grid[2] = (uint32_t)tile_batch(gemm, slice[2]);
    } else if (kernel->policy == TILES_GROUPED) {
        int64_t most = kernel->persists ? launch->turns.most : INT32_MAX;
        launch->turns.at_once = (int32_t)ceil_div(MIN(split->whole_tiles, most), kernel->caches);
        grid[0] = (uint32_t)launch->turns.at_once * kernel->caches * cluster;
    } else if (kernel->policy == TILES_IN_LANES) {
        grid[0] = (uint32_t)ceil_div(slice[2], kernel->tile[1]);
    } else if (launch->turns.most) {
        grid[0] = clusters_to_launch(&launch->turns, split->whole_tiles) * cluster;
    } else {
        grid[0] = (uint32_t)(kernel->part == PART_WHOLE ? split->whole_tiles * cluster
                                                        : split->workgroups);
    }
}
