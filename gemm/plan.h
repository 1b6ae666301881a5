/* From a problem to the launches that solve it. */
#pragma once

#include "gemm/arguments.h"
#include "gemm/problem.h"
#include "graph/tensor_map.h"

typedef struct {
    const Target *target;
    int32_t cu_count;
    bool pads_six_bits; /* as in a Graph */
} Machine;

/* L2 caches. A partition of the chip has only its own. */
static inline int machine_caches(const Machine *machine) {
    const Target *target = machine->target;
    int64_t caches = (int64_t)machine->cu_count * target->cache_count + target->cu_count - 1;
    return (int)(caches / target->cu_count < target->cache_count ? caches / target->cu_count
                                                                 : target->cache_count);
}

enum { MAX_LAUNCHES = 7, MAX_TENSOR_MAPS = 2 * GEMM_OPERAND_COUNT, CACHE_LINE_BYTES = 128 };

/* Of clusters that take many tiles each; else zeroed. The last few of those that run at once can
 * each be a series of clusters, with a chunk of the rounds for each. The hardware hands these to
 * whichever CU is free, so CUs that another stream holds delay no large share of the work. */
typedef struct {
    int32_t most, at_once; /* the second is that of the slice */
    int32_t chunked, chunk_rounds;
} Turns;

static inline int32_t fixed_clusters(const Turns *turns) {
    return turns->at_once > turns->chunked ? turns->at_once - turns->chunked : turns->at_once;
}

typedef struct {
    GemmClass kernel;
    uint32_t grid[3];                /* in workgroups */
    int32_t size[3], tiles[2], band; /* as its kernel sees the slice */
    GemmOperand source, result;      /* what the C and D of a repacking or a sum stand for */
    bool is_skipped;                 /* since an earlier slice has done its work */
    Turns turns;
} Launch;

/* In the workspace: a copy of A or B, or the tiles' sums. Zeroed where there is none. */
typedef struct {
    uint64_t offset;
    int64_t ld_bytes, stride_bytes;
} Repacked;

/* The first `whole_tiles` are multiplied whole. The K steps of the rest are cut into `parts` of
 * `share`. Each part has a cluster to itself, except that `tail_clusters` take the short last parts
 * in turn. So all that run at once are at the same few places along k, and share their reads. */
typedef struct {
    int64_t tiles[2]; /* along m and n; those of whole clusters */
    int64_t whole_tiles, split_tiles;
    int64_t steps, parts, share, tail_clusters;
    int64_t workgroups; /* that take parts */
} WorkSplit;

/* A part of D, along m, n and the batch. Most problems are a single one. */
typedef struct {
    int64_t origin[3], size[3];
    int64_t step[3], count; /* of all slices */
} ProblemSlice;

/* The launches run in order on one stream, for each slice in turn. An empty problem has none. */
typedef struct {
    HeddleConfig config; /* complete */
    uint64_t workspace_bytes;
    double cycles;      /* as the built-in model predicts them */
    ProblemSlice slice; /* that the split and the grids are for */
    WorkSplit split;
    Repacked repacked[2], tile_sums;
    uint32_t launch_count;
    Launch launches[MAX_LAUNCHES];
} Plan;

/* The launch that multiplies. Those before it clear amax, and repack operands. */
static inline uint32_t plan_main_launch(const Plan *plan) {
    uint32_t launch = 0;
    while (launch < plan->launch_count && part_is_apart(plan->launches[launch].kernel.part))
        launch++;
    return launch;
}

/* Completes `wanted` by the built-in model. Allocates nothing. Fails, with the reason, when the
 * target cannot run the problem or `wanted` cannot be honoured. */
HeddleStatus plan_gemm(const Problem *problem, const Machine *machine, const HeddleConfig *wanted,
                       Plan *plan);

/* Turns a plan of several slices into that for its next one. False after the last. Its pointers are
 * operands_from() its origin. */
bool plan_next_slice(Plan *plan, const Problem *problem);

/* Writes up to `capacity` complete configurations that plan_gemm accepts, best first by the
 * built-in model, and returns how many. */
size_t plan_candidates(const Problem *problem, const Machine *machine, HeddleConfig *configs,
                       size_t capacity);

/* One run of a plan's slice. This and the slices take the column-major problem of row_major.h. */
typedef struct {
    const Problem *problem;
    const Plan *plan;
    const HeddleOperands *operands;
    double alpha, beta; /* may differ from the problem's, if the same ones are zero */
} GemmCall;

static inline GemmCall gemm_call(const Problem *problem, const Plan *plan,
                                 const HeddleOperands *operands) {
    return (GemmCall){problem, plan, operands, problem->gemm.alpha, problem->gemm.beta};
}

typedef struct {
    _Alignas(FULL_ALIGNMENT) char bytes[MAX_ARGUMENT_BYTES]; /* as many as the layout has */
    size_t map_count;
    TensorMap maps[MAX_TENSOR_MAPS]; /* for the device to encode into those */
} ArgumentBlock;

/* Of the launch with this number, in the layout that its kernel was built with. Allocates nothing.
 */
void plan_arguments(const GemmCall *call, uint32_t number, const ArgumentLayout *layout,
                    ArgumentBlock *out);
