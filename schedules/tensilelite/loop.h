/* TensileLite's loop, while its graph of constraints is built. The rules are those of its schedule
 * validator (Tensile/Components/CMSValidator.py); docs/schedules.md states them. */
#pragma once

#include "schedules/loop_graph.h"
#include "schedules/schedule.h"

typedef enum { SIDE_A, SIDE_B, SIDE_COUNT } Side;

/* Two passes of the main loop, one with no global loads, and one with no local loads either. */
enum { COPY_PREVIOUS, COPY_MAIN, COPY_NGL, COPY_NLL, COPY_COUNT };
enum {
    MAIN_COPIES = 1 << COPY_PREVIOUS | 1 << COPY_MAIN,
    BEFORE_NLL = MAIN_COPIES | 1 << COPY_NGL
};

/* For LoopOp.clobbers. GRIncA writes SCC too, but TensileLite does not hold that against it. */
enum { SCC_OF_INC_A = 1, SCC_OF_INC_B = 2, PACK_TEMPORARY = 4 };

/* Sub-iterations whose reads and packs are judged: 0 feeds this pass, and 1 or 3 the next. */
#define EACH_JUDGED_SUFFIX(suffix) for (int suffix = 0; suffix <= 3; suffix = 2 * suffix + 1)

typedef struct {
    uint32_t wave_tile[SIDE_COUNT], vector_width[SIDE_COUNT];
    bool transposes[SIDE_COUNT];
    uint32_t k_steps; /* DepthU over the MFMA's K; 0: not given */
    uint32_t mfmas_per_pair;
    bool tf32, direct_tf32, mfma_tf32;
    bool unrolls_by_quadrant, packs_ahead;
    bool direct_to_lds, extra_lds_buffer, swaps_global_reads, shadow_limit_64;
    uint32_t local_split;
} TensileKernel;

typedef struct {
    Arena *arena;
    const CustomSchedule *schedule;
    const int32_t *slots; /* of this code path */
    TensileKernel kernel;
    LoopGraph graph;
    uint8_t stage; /* of the constraints being added */
} TensileLoop;

TensileKernel tensile_read_kernel(const Yaml *yaml);

/* Describes every op and the four copies, with no constraints. */
void tensile_describe_ops(TensileLoop *loop);

/* A stream such as LRA0; with a negative suffix, one such as GRA. */
const Stream *tensile_stream(const TensileLoop *loop, const char *family, Side side, int suffix);
uint32_t *tensile_in_time_order(const TensileLoop *loop, const Stream *stream);
void tensile_constrain(TensileLoop *loop, Constraint constraint);

/* The MFMAs that read one tile of one side, in a grid of `extent` tiles. */
typedef struct {
    Side side;
    uint32_t tile, extent[SIDE_COUNT];
    uint32_t first_mfma; /* of tile pair (0, 0); past numMfma is in the next pass */
    bool by_quadrant;
} Consumers;

/* Completes `deadline`, and adds it, for the first of them. */
void tensile_needed_by(TensileLoop *loop, Constraint deadline, Consumers consumers);

/* One for each check that can be switched off. */
void tensile_add_ascending_order(TensileLoop *loop);
void tensile_add_scc_runs(TensileLoop *loop);
void tensile_add_local_reads(TensileLoop *loop);
void tensile_add_packs(TensileLoop *loop);
void tensile_add_global_reads_not_too_early(TensileLoop *loop);
void tensile_add_global_reads_in_time(TensileLoop *loop);
