/* What the parts of planning share. */
#pragma once

#include "gemm/experts.h"
#include "gemm/plan.h"
#include "gemm/training.h"
#include "graph/graph.h"
#include "graph/staging_geometry.h"
#include "support/status.h"

/* A, B or the block scales of one, as the K loop meets it. Scales that are absent have no type. */
typedef struct {
    HeddleType type;
    int bits, block; /* of an element, and how many values of k share it */
    int64_t rows;    /* m or n */
    int64_t ld_bytes;
    bool k_inner, swizzled;
    bool aligned;         /* every stored row starts where a copy straight to LDS can */
    bool padded, spread;  /* as in a StagedTile */
    int64_t indexed_rows; /* 0, or among how many in memory each is found by its index */
    /* Of scales and zero points that no matrix instruction takes; else 0. As in an OperandClass. */
    int row_block;
    bool in_words;
    int long_word_alignment; /* of its rows, where copies can take whole accesses of them; or 0 */
    bool may_end_in_word;    /* which copies would then pass, unless each K step ends with one */
} LoopOperand;

typedef struct TargetPlanner TargetPlanner;
typedef struct Planner Planner;

/* Of the groups that are not empty. */
typedef struct {
    double count, mean, deviation;
    double crowded_columns; /* to allow for in one group, beyond the mean */
    int64_t most;           /* columns that one can have */
} GroupSizes;

/* What planning needs of a problem, worked out once. */
struct Planner {
    const Problem *problem;
    const HeddleGemm *gemm;
    const Machine *machine;
    const Target *target;
    const TargetPlanner *hooks;
    LoopOperand operands[2], scales[2], zero_points;
    bool widens, scales_sums;        /* as in gemm/blocks.h */
    bool has_blocks;                 /* either, or D is quantised */
    bool sums_result;                /* for a bias gradient */
    bool split_tf32, rounds_to_tf32; /* the ways to do xf32, beside full f32 */
    bool keeps_short_sums;           /* which `shapes` then deny having */
    bool may_split_k;
    int64_t run_length;   /* of k, if a fixed order has several runs; else 0 */
    bool has_fixed_order; /* of summing; see summation.c */
    HeddleType sum_type;
    int sum_bytes, result_bytes; /* of one result: in the workspace; in C, D and aux */
    int row_vectors, column_vectors, matrices; /* that the epilogue loads */
    bool repacks[2]; /* whether kernels of two stages or more read A, and B, from an aligned copy */
    bool producer_gathers;  /* B, with its lanes, while TMA copies A */
    bool copies_k_inner[2]; /* how such a copy lies */
    bool has_only_lanes;    /* to copy with: TMA could not address even those */
    uint64_t repacked_bytes;
    int halves; /* of the tile's rows */
    /* With groups, a search is for a batch of usual ones, which then has their `sizes`. */
    const Planner *usual;
    GroupSizes sizes;
    MatrixShape shapes[2]; /* the smallest, and with twice its rows; rows is 0 if there is none */
    const Planner *panel; /* NULL, or that of the part of D whose operands are repacked at a time */
};

/* What the work is split for, and the workspace laid out for. */
static inline const Planner *panel_of(const Planner *planner) {
    return planner->panel ? planner->panel : planner;
}

/* What a configuration is chosen for. */
static inline const Planner *usual_of(const Planner *planner) {
    return planner->usual ? planner->usual : planner;
}

/* What one workgroup takes. A target sets what its own hooks read. */
typedef struct {
    int stage_bytes; /* of LDS */
    int resident;    /* workgroups that share a CU */
    /* Where waves copy for themselves, and multiply from registers. */
    int ring_bytes;      /* of LDS beyond the stages, for bundled scales; 0 if there is no room */
    int bundle_steps[2]; /* of those scales */
    int patches;         /* registers for the ragged edge of the last K step */
    int registers;       /* of a lane, at most */
    int vgprs;           /* of those, what cannot be in AGPRs */
    int carried;         /* registers that copies pass through */
    int copies, reads;   /* instructions of a wave in a K step */
    int carried_copies, far_copies; /* of those: through registers, and with 64-bit addresses */
    int copy_cycles;                /* the least for which the copies of a K step hold L1 */
    int read_bytes;                 /* from LDS, by a lane in a K step */
    int conflicting_bytes;          /* of those, what no swizzle keeps from bank conflicts */
    int arithmetic;                 /* instructions of a wave in a K step, that widen or scale */

    /* Where TMA copies. */
    int64_t streamed_bytes; /* that one K step of all CUs takes of operands that are read once */
    int scratch_columns;    /* of a warpgroup's, whose sums are promoted at a time; or 0 */
    bool lends_registers;
    bool stages_result, stores_by_tma; /* D goes through LDS; and from there by TMA */
} Footprint;

typedef struct {
    const Planner *planner;
    const HeddleConfig *wanted; /* by the caller, and by a fixed order of summing */
    bool thorough;              /* also vary what rules of thumb would settle */
    /* The best so far, in order. */
    HeddleConfig *configs;
    double *cycles;
    size_t capacity, count;
    /* To say why there is none. */
    HeddleConfig refused;
    uint64_t workspace_needed; /* or 0 */
} Search;

/* All that planning leaves to a target. */
struct TargetPlanner {
    /* Refuses what the target lacks beside matrix instructions, and chooses what to repack. */
    HeddleStatus (*start)(Planner *planner);
    /* Calls search_offer with each configuration that is worth a prediction. */
    void (*offer_candidates)(Search *search);
    bool (*stream_k_may_pay)(int64_t tiles, int64_t steps, int64_t clusters);
    int (*usual_band)(const Planner *planner, const HeddleConfig *config, const WorkSplit *split);
    /* False if the configuration cannot be built; with `explain`, the error message says why. */
    bool (*fits)(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);
    double (*predict_cycles)(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split);
    /* Adds the target's own to the class of any launch but a repacking. */
    void (*finish_launch)(const Planner *planner, const Plan *plan, const Footprint *footprint,
                          Launch *launch);
    HeddleConfig without_product; /* its stages and cluster */
    bool has_only_bands;          /* and no grid of m by n by batch */
};

extern const TargetPlanner gfx950_planner, sm90a_planner;

/* For checks that take `explain` and return a bool. */
#define REFUSE(...) (explain ? set_error_message(__VA_ARGS__) : (void)0, false)

/* support.c: refuses, with the reason, what the target cannot do. */
HeddleStatus planner_start(Planner *planner, const Problem *problem, const Machine *machine);
/* For the same problem as `other`, but for what `gemm` changes. */
HeddleStatus planner_restart(Planner *planner, const Planner *other, const HeddleGemm *gemm);
/* Whether each stored row starts on a multiple of so many bytes. */
bool starts_are_aligned(const Planner *planner, GemmOperand operand, int needed);

static inline bool rows_are_aligned(const Planner *planner, GemmOperand operand) {
    return starts_are_aligned(planner, operand, planner->target->copy_alignment);
}

/* As a kernel reads it: with interleaved gates, each half has every other row. */
int64_t kernel_ld_bytes(const Planner *planner, GemmOperand operand);

/* Whether a tile of so many stored rows may span 2 GiB. */
static inline bool rows_are_far(int64_t ld_bytes, int rows, int64_t indexed_rows) {
    return indexed_rows ? indexed_rows > near_row_limit(ceil_log2(ld_bytes))
                        : ld_bytes > near_ld_limit(rows);
}

/* How many tiles of A or B a K step has, and the rows of each. */
static inline int tiles_of_side(const Planner *planner, int side) {
    return side ? 1 : planner->halves;
}
static inline int tile_side(const Planner *planner, const HeddleConfig *config, int side) {
    return side ? config->tile_n : config->tile_m / planner->halves;
}

static inline StagedTile staged_tile(const Planner *planner, const HeddleConfig *config, int side,
                                     const LoopOperand *operand) {
    return (StagedTile){operand->bits,
                        {tile_side(planner, config, side), config->tile_k / operand->block},
                        operand->k_inner,
                        .swizzled = operand->swizzled,
                        .padded = operand->padded,
                        .spread = operand->spread};
}

/* search.c */
HeddleStatus refuse_workspace(const Planner *planner, uint64_t needed);
bool search_fits(Search *search, const HeddleConfig *config, Footprint *footprint);
/* Of a configuration that fits: gives it a band, keeps it if it is among the best so far, and
 * returns its cycles. Those are infinite if it cannot be launched. */
double search_offer(Search *search, HeddleConfig *config, const Footprint *footprint,
                    WorkSplit *split);
/* These go through the ways to share K that are worth trying, from what the caller wanted on. */
void first_split(const Search *search, HeddleConfig *config);
bool next_split(const Search *search, HeddleConfig *config);

/* summation.c. The first comes once the matrix instructions are known. */
void choose_summation(Planner *planner);
/* Fills in what a fixed order demands, and refuses what would change it. */
HeddleStatus keep_order(const Planner *planner, HeddleConfig *wanted);
int32_t run_count(const Planner *planner);
/* Whether a workgroup adds up the runs by itself, and so keeps a total beside each sum. */
static inline bool adds_up_runs(const Planner *planner, const HeddleConfig *config) {
    return planner->run_length && config->split_k < 2;
}
/* Sums of i8 are carried on in f64 before they can overflow. */
static inline bool has_wider_totals(const Planner *planner) {
    return planner->sum_type != planner->shapes[0].result;
}
/* What adding up runs adds to a prediction. */
double cycles_between_runs(const Planner *planner, const HeddleConfig *config,
                           const WorkSplit *split);
bool step_keeps_order(const Planner *planner, const HeddleConfig *config, bool explain);
void classify_summation(const Planner *planner, const HeddleConfig *config, GemmClass *kernel);

/* Of D, in a kernel that multiplies nothing. */
static inline int finish_tile_rows(const Planner *planner) {
    return MAX(FINISH_TILE_M, planner->gemm->blocks_d.length);
}

/* blocks.c */

/* Fills in what `loop` lacks, for an operand of SHAPE_BLOCKS. */
HeddleStatus describe_blocks(const Planner *planner, GemmOperand operand, LoopOperand *loop);
bool blocks_go_in_words(int step, const LoopOperand *operand);
int block_word_bytes(const Planner *planner, int step, const LoopOperand *operand);
/* Whether every row starts on such a word. */
bool blocks_are_aligned(const Planner *planner, int step, const LoopOperand *operand);
bool tile_suits_blocks(const Planner *planner, const HeddleConfig *config, bool explain);
/* Of one half, for a K step. */
BlockTile staged_blocks(const Planner *planner, const HeddleConfig *config, int side,
                        const LoopOperand *operand);
/* For all the blockwise scales and zero points of a K step: their LDS, and the words copied. */
typedef struct {
    int bytes, words;
} BlockStage;

BlockStage block_stage(const Planner *planner, const HeddleConfig *config);

/* groups.c */
typedef struct {
    Planner planner; /* which points into this struct */
    HeddleGemm gemm;
} UsualGroups;

/* Returns the planner to search with, which is the same without groups. */
const Planner *assume_usual_groups(Planner *planner, UsualGroups *usual);
/* Refuses a split of K, which needs a count of tiles. */
HeddleStatus keep_groups_whole(const Planner *planner, HeddleConfig *wanted);
/* How many columns of tiles so many columns make at most, in each matrix of `tile_batch`. */
int64_t tile_columns(const HeddleGemm *gemm, int64_t n, int64_t width);
static inline int64_t tile_batch(const HeddleGemm *gemm, int64_t batch) {
    return gemm_groups_columns(gemm) ? 1 : batch;
}
/* Of all the usual groups together. */
int64_t expected_tile_columns(const GroupSizes *sizes, int64_t width);
/* Whether the device counts the tiles. */
static inline bool has_group_table(const HeddleGemm *gemm) {
    return gemm_groups_columns(gemm) && gemm->grouping != HEDDLE_GROUP_BLOCKS;
}
/* Whether B's columns are found without indices, by moving a tile's origin. */
static inline bool repeats_columns(const HeddleGemm *gemm) {
    return gemm->grouping == HEDDLE_GROUP_BLOCKS && gemm->group_unit == 1 && gemm->gather_divisor &&
           !gemm->gathered_columns;
}
/* Adds to a class what gates, groups and indices make of it. */
void classify_experts(const Planner *planner, GemmClass *kernel);
void classify_indexed(const Planner *planner, GemmOperand operand, OperandClass *class);

/* launches.c. With clusters, the tiles are those of whole clusters. */
WorkSplit split_work(const Planner *planner, const HeddleConfig *config);
uint64_t split_workspace_bytes(const Planner *planner, const HeddleConfig *config,
                               const WorkSplit *split);
/* That the epilogue computes in. */
HeddleType finish_type(const Planner *planner);
/* Appends one, with what all classes have. */
Launch *add_launch(const Planner *planner, Plan *plan, GemmPart part, TilePolicy policy);
/* For the plan's configuration. */
HeddleStatus plan_launches(const Planner *planner, Plan *plan);

/* slices.c. Slices that start on a multiple of this keep whatever the kernels know of the problem's
 * sizes and alignment, and split no block of scales. */
enum { SLICE_MULTIPLE = 128 };
int64_t most_workgroups(const Planner *planner, int waves);
static inline int cluster_size(const HeddleConfig *config) {
    return MAX(config->cluster_m, 1) * MAX(config->cluster_n, 1) * MAX(config->cluster_k, 1);
}
/* With one workgroup on each CU. */
static inline int64_t clusters_on_chip(const Planner *planner, const HeddleConfig *config) {
    int64_t cus = planner->machine->cu_count, size = cluster_size(config);
    if (size > 2)
        cus = cus * planner->target->large_cluster_cus / planner->target->cu_count;
    return MAX(cus / size, 1);
}
/* Along m or n, for a whole cluster. */
static inline int64_t cluster_tile_size(const HeddleConfig *config, int axis) {
    return axis ? config->tile_n * MAX(config->cluster_n, 1)
                : config->tile_m * MAX(config->cluster_m, 1);
}
#define UNSLICED "a gate, groups, indices, arrays of pointers or a bias gradient"
static inline bool may_be_sliced(const HeddleGemm *gemm) {
    return gemm_is_plain(gemm) && !gemm->pointer_arrays && !gemm->bias_gradient_type;
}
/* Those have to fit in one launch, as does a split of K. */
HeddleStatus check_needs_no_slices(const Planner *planner);
bool split_fits_launches(const Planner *planner, const HeddleConfig *config,
                         const WorkSplit *split);
/* Narrows the plan's split, which is that of the whole problem or a panel, to its first slice. */
void plan_first_slice(const Planner *planner, Plan *plan);
/* Sets its sizes and grid to those of the plan's slice. */
void size_launch(const Plan *plan, const HeddleGemm *gemm, Launch *launch);

/* panels.c: for a problem whose repacked operands do not fit in the workspace together. */
typedef struct {
    Planner whole, part; /* which point into this struct */
    HeddleGemm roomy, gemm;
} Panels;

/* Whether repacking wants more than the workspace has, and `bytes` of it hold a panel's copies. */
bool panels_start(Panels *panels, const Planner *planner, uint64_t bytes);
/* The second half of that, for what `panels->whole` repacks. */
bool panels_cut(Panels *panels, const Planner *planner, uint64_t bytes);
/* How many times as long as a panel the whole problem takes. */
double panel_count(const Panels *panels);

/* repack.c. The first places the wanted copies from byte `start` of the workspace on, and returns
 * where they end. */
uint64_t place_repacked(const Planner *planner, const bool wanted[2], uint64_t start,
                        Repacked repacked[2]);
/* Has the K loop read those from their copies. */
void repack_operands(Planner *planner, const bool wanted[2]);
bool repacking_fits_launch(const Planner *planner, int side);
HeddleStatus add_repacking_launch(const Planner *planner, Plan *plan, int side);

/* reductions.c */

/* Of a GEMM with D's bias gradient: which axis is summed. */
static inline GemmAxis summed_axis(const Planner *planner) {
    return planner->problem->operands[GEMM_BIAS_GRADIENT].shape == SHAPE_PER_ROW ? AXIS_N : AXIS_M;
}
/* Refuses Stream-K for it, since whole tiles and split ones would number their sums differently. */
HeddleStatus keep_tiles_alike(const Planner *planner, HeddleConfig *wanted);
/* From byte `start` of the workspace on; returns where they end. */
uint64_t place_tile_sums(const Planner *planner, const HeddleConfig *config, const WorkSplit *split,
                         uint64_t start, Repacked *placed);
/* Of a kernel that finishes whole tiles. */
void classify_reductions(const Planner *planner, const HeddleConfig *config, GemmClass *kernel);
/* The launches before and after all others. */
void add_amax_clearing(const Planner *planner, Plan *plan);
HeddleStatus add_bias_gradient(const Planner *planner, Plan *plan);

static inline int config_waves(const HeddleConfig *config) {
    return config->waves_m * config->waves_n * config->waves_k;
}

/* In which waves or workgroups hand each other their sums if they share K, their maxima if D is
 * quantised, and their parts of a bias gradient. */
static inline int exchange_lds_bytes(const Planner *planner, const HeddleConfig *config) {
    int sums = config->tile_m * config->tile_n * planner->sum_bytes;
    enum { FEWEST_ROWS = 16 }; /* of a column, whose maximum a wave takes by itself */
    int maxima = planner->gemm->blocks_d.length ? tile_side(planner, config, 0) / FEWEST_ROWS *
                                                      config->tile_n * (int)sizeof(float)
                                                : 0;
    int parts = 0;
    if (planner->sums_result) {
        int waves = summed_axis(planner) == AXIS_N ? config->waves_n : config->waves_m;
        int length = summed_axis(planner) == AXIS_N ? config->tile_m : config->tile_n;
        parts = waves > 1 ? (int)lds_buffer_bytes(waves, length * (int)sizeof(double)) : 0;
    }
    int shares =
        (config->waves_k > 1) * config->waves_k + (config->cluster_k > 1) * config->cluster_k;
    return shares * sums + maxima + parts;
}
