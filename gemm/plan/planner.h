/* What the parts of planning share. */
#pragma once

#include "gemm/arguments.h"
#include "gemm/plan.h"
#include "support/status.h"

/* A or B, as a kernel meets it. */
typedef struct {
    HeddleType type;
    int bits;
    int64_t rows; /* m or n */
    bool k_inner;
    HeddleScale block_scale; /* or none */
    /* Of the factor and of its block scales. */
    struct Lines {
        int64_t pitch;
        bool aligned;
    } lines[2];
} Factor;

/* What planning needs of a problem, worked out once. */
typedef struct {
    const Problem *problem;
    const HeddleGemm *gemm;
    const Machine *machine;
    const Target *target;
    Factor factors[2];
    bool split_tf32;
    HeddleType sum_type;
    int sum_bytes, result_bytes;               /* of one result: in the workspace, and in C and D */
    int row_vectors, column_vectors, matrices; /* that the epilogue loads */
    /* On a target that can do without, the factors that are better read from an aligned copy. Their
     * lines are then the copy's. */
    bool repacks[2];
    uint64_t repacked_bytes;
    double repacking_cycles;
    MatrixShape shapes[2]; /* with 16 rows and with 32; rows is 0 if there is none */
} Planner;

/* support.c: refuses, with the reason, what the target cannot do. */
HeddleStatus planner_start(Planner *planner, const Problem *problem, const Machine *machine);
/* Bytes between lines, and between the matrices of a batch. */
void operand_steps(const Problem *problem, GemmOperand operand, int64_t *pitch, int64_t *stride);

struct Lines factor_lines(const Planner *planner, GemmOperand operand, int bits);

static inline const MatrixShape *planner_shape(const Planner *planner, int rows) {
    return &planner->shapes[rows == 32];
}

/* fit.c: what one workgroup takes. */
typedef struct {
    int stage_bytes; /* of LDS */
    int ring_bytes;  /* of LDS beyond the stages, for scales copied in groups; 0 if there is no room
                      */
    int group_steps[2]; /* of those scales */
    int patches;        /* registers for the ragged edge of the last K step */
    int registers;      /* of a lane, at most */
    int vgprs;          /* of those, what cannot be in AGPRs */
    int carried;        /* registers that copies pass through */
    int copies;         /* instructions of a wave in a K step */
    int reads;          /* likewise */
    int read_bytes;     /* from LDS, by a lane in a K step */
} Footprint;

/* For checks that take `explain` and return a bool. */
#define REFUSE(...) (explain ? set_error_message(__VA_ARGS__) : (void)0, false)

/* False if the configuration cannot be built; with `explain`, the error message says why. */
bool config_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);

/* Turns the footprint for two stages into that for the configuration's, if LDS holds them. */
bool config_deepens(const Planner *planner, const HeddleConfig *config, Footprint *footprint);

/* launches.c */
WorkSplit split_work(const Planner *planner, const HeddleConfig *config);
uint64_t split_workspace_bytes(const Planner *planner, const HeddleConfig *config,
                               const WorkSplit *split);
/* For the plan's configuration. */
HeddleStatus plan_launches(const Planner *planner, Plan *plan);

/* slices.c */
int64_t most_workgroups(const Planner *planner, int waves);
/* Slices cannot split K, so a split has to fit whole. */
bool split_fits_launches(const Planner *planner, const HeddleConfig *config,
                         const WorkSplit *split);
/* Narrows the plan's split, which is that of the whole problem, to its first slice. */
void plan_first_slice(const Planner *planner, Plan *plan);
/* Of a launch that walks the slice's whole tiles in bands. */
int64_t whole_workgroups(const Plan *plan, const Launch *launch);

/* repack.c. The first places the wanted copies from byte `start` of the workspace on, and returns
 * where they end. */
uint64_t place_repacked(const Planner *planner, const bool wanted[2], uint64_t start,
                        Repacked repacked[2]);
bool repacking_fits_launch(const Planner *planner, int side);
int64_t repacking_workgroups(const Plan *plan, const Launch *launch, const Problem *problem);
void choose_repacking(Planner *planner);
HeddleStatus add_repacking_launches(const Planner *planner, Plan *plan);
void fill_repacked(const Plan *plan, const Launch *launch, const Problem *problem,
                   const HeddleOperands *operands, GemmArguments *out);

/* arguments.c */
DivisorArgument divisor_argument(int64_t value);
void fill_order(GemmArguments *out, const Launch *launch, const int64_t tiles[2], int64_t band);

/* search.c: keeps the configuration if it is among the best so far. */
typedef struct Search Search;
void search_keep(Search *search, const HeddleConfig *config, double cycles);

/* candidates.c. Fails, with the reason, if there is none. */
HeddleStatus offer_candidates(const Planner *planner, const HeddleConfig *wanted, bool thorough,
                              Search *search);

/* cost.c */
double predict_cycles(const Planner *planner, const HeddleConfig *config,
                      const Footprint *footprint, const WorkSplit *split);

/* Of copying those factors, `bytes` in all; and of that with the whole problem in large tiles. */
double repacking_cycles(const bool repacks[2], uint64_t bytes);
double rough_repacked_cycles(const Planner *planner, const bool repacks[2], uint64_t bytes);

/* One side of a tile: its rows, how many such cover the problem, and their bits for one k. */
typedef struct {
    float size, tiles, bits;
} RoughSide;

/* For one side along m with each along n. Much quicker than a prediction, and good only for telling
 * which tiles are worth one. */
void rough_cycles(const Planner *planner, const RoughSide *m, const RoughSide *n, int n_count,
                  float *cycles);
