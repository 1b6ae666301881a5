#include "schedules/tensilelite/loop.h"

#include "schedules/syncs.h"
#include "schedules/timeline.h"
#include "support/integers.h"
#include "support/text.h"
#include "support/yaml_checks.h"

#include <string.h>

enum { MFMA_UNIT_TIME = 4, MAX_KERNEL_NUMBER = 4096 };

static uint32_t number(const Yaml *yaml, const YamlNode *map, const char *key, int least, int most,
                       uint32_t otherwise) {
    const YamlNode *node = yaml_find(map, key);
    return node ? yaml_integer_in(yaml, node, key, least, most) : otherwise;
}

static bool flag(const Yaml *yaml, const YamlNode *map, const char *key, bool otherwise) {
    return yaml_flag(yaml, yaml_find(map, key), key, otherwise);
}

/* Other keys are passed over, so that a whole solution can be pasted in. */
TensileKernel tensile_read_kernel(const Yaml *yaml) {
    const YamlNode *map = yaml_map(yaml, yaml_require(yaml, yaml->root, "kernel"), "'kernel'");
    const YamlNode *problem = yaml_map(yaml, yaml_find(map, "ProblemType"), "ProblemType");
    const YamlNode *mfma_k =
        yaml_item(yaml_list(yaml, yaml_find(map, "MatrixInstruction"), "MatrixInstruction"), 2);
    TensileKernel kernel = {
        .wave_tile = {number(yaml, map, "MIWaveTileA", 1, 64, 2),
                      number(yaml, map, "MIWaveTileB", 1, 64, 2)},
        .vector_width = {number(yaml, map, "VectorWidthA", 1, 64, 1),
                         number(yaml, map, "VectorWidthB", 1, 64, 1)},
        .transposes = {flag(yaml, problem, "TLUA", true), flag(yaml, problem, "TLUB", false)},
        .k_steps = ceil_div(
            number(yaml, map, "DepthU", 1, MAX_KERNEL_NUMBER, 0),
            mfma_k ? yaml_integer_in(yaml, mfma_k, "MatrixInstruction's K", 1, MAX_KERNEL_NUMBER)
                   : 32),
        .tf32 = flag(yaml, map, "UseF32XEmulation", false),
        .direct_tf32 = flag(yaml, map, "UseDirect32XEmulation", false),
        .mfma_tf32 = flag(yaml, map, "UseMFMAF32XEmulation", false),
        .unrolls_by_quadrant = flag(yaml, map, "ForceUnrollSubIter", false),
        .packs_ahead = flag(yaml, map, "UsePLRPack", false),
        .direct_to_lds = flag(yaml, map, "DirectToLds", true),
        .extra_lds_buffer = flag(yaml, map, "DtlPlusLdsBuf", false),
        .swaps_global_reads = flag(yaml, map, "SwapGlobalReadOrder", false),
        .shadow_limit_64 = flag(yaml, map, "Use64bShadowLimit", true),
        .local_split = number(yaml, map, "LocalSplitU", 1, 64, 1)};
    kernel.mfmas_per_pair = kernel.tf32 ? 3 : 1;
    if (kernel.unrolls_by_quadrant && MIN(kernel.wave_tile[SIDE_A], kernel.wave_tile[SIDE_B]) < 2)
        yaml_fail(yaml, yaml_find(map, "ForceUnrollSubIter"),
                  "ForceUnrollSubIter halves the wave tile, which is only %u x %u",
                  kernel.wave_tile[SIDE_A], kernel.wave_tile[SIDE_B]);
    return kernel;
}

const Stream *tensile_stream(const TensileLoop *loop, const char *family, Side side, int suffix) {
    return schedule_stream(loop->schedule, arena_printf(loop->arena, suffix < 0 ? "%s%c" : "%s%c%d",
                                                        family, 'A' + side, suffix));
}

uint32_t *tensile_in_time_order(const TensileLoop *loop, const Stream *stream) {
    return ops_in_time_order(loop->arena, loop->schedule, loop->slots, stream->first_op,
                             stream->count);
}

void tensile_constrain(TensileLoop *loop, Constraint constraint) {
    constraint.stage = loop->stage;
    vec_push(loop->arena, loop->graph.constraints, constraint);
}

/* A runs fastest: through the whole grid, or within each quadrant and then among them. */
static uint32_t pair_number(const Consumers *consumers, uint32_t a, uint32_t b) {
    if (!consumers->by_quadrant)
        return a + b * consumers->extent[SIDE_A];
    uint32_t half_a = consumers->extent[SIDE_A] / 2, half_b = consumers->extent[SIDE_B] / 2;
    return (2 * (b / half_b) + a / half_a) * half_a * half_b + b % half_b * half_a + a % half_a;
}

void tensile_needed_by(TensileLoop *loop, Constraint deadline, Consumers consumers) {
    uint32_t mfma_count = loop->schedule->mfma_count, earliest = UINT32_MAX;
    uint32_t others =
        loop->schedule->reorders_mfmas ? MAX(consumers.extent[!consumers.side], 1) : 1;
    for (uint32_t other = 0; other < others; other++) {
        uint32_t pair = consumers.side == SIDE_A ? pair_number(&consumers, consumers.tile, other)
                                                 : pair_number(&consumers, other, consumers.tile);
        uint32_t mfma = consumers.first_mfma + loop->kernel.mfmas_per_pair * pair;
        uint32_t op = mfma % mfma_count, position = mfma - op + (uint32_t)loop->slots[op];
        if (position < earliest) {
            earliest = position;
            deadline.to = op;
            deadline.distance = mfma / mfma_count;
        }
    }
    tensile_constrain(loop, deadline);
}

/* Gives `like` to the stream's entries `first`, `first + step` and so on. */
static void describe(TensileLoop *loop, const Stream *stream, uint32_t first, uint32_t step,
                     LoopOp like) {
    for (uint32_t i = first; i < stream->count; i += step)
        loop->graph.ops[stream->first_op + i] = like;
}

static void describe_side(TensileLoop *loop, Side side) {
    const uint32_t scc = SCC_OF_INC_A | SCC_OF_INC_B;
    const Stream *loads = tensile_stream(loop, "GR", side, -1);
    if (loop->kernel.direct_to_lds) {
        if (loads->count % 2)
            schedule_fail_length(loop->schedule, loads,
                                 "they come in pairs: the LDS address, then the load");
        describe(loop, loads, 0, 2, (LoopOp){.copies = MAIN_COPIES, .clobbers = scc});
        describe(loop, loads, 1, 2,
                 (LoopOp){.copies = MAIN_COPIES, .counter = COUNTER_GLOBAL, .issue_time = 1});
    }
    describe(loop, tensile_stream(loop, "GRInc", side, -1), 0, 1,
             (LoopOp){.copies = MAIN_COPIES,
                      .issue_time = 1,
                      .clobbers = side == SIDE_B ? SCC_OF_INC_A : 0});
    describe(loop, tensile_stream(loop, "LWS", side, -1), 0, 1,
             (LoopOp){.copies = MAIN_COPIES, .clobbers = scc});
    EACH_JUDGED_SUFFIX (suffix) {
        describe(loop, tensile_stream(loop, "LR", side, suffix), 0, 1,
                 (LoopOp){.copies = suffix ? BEFORE_NLL : ALL_COPIES,
                          .counter = COUNTER_LDS,
                          .issue_time = 1});
        describe(loop, tensile_stream(loop, "Pack", side, suffix), 0, 1,
                 (LoopOp){.copies = suffix && loop->kernel.packs_ahead ? BEFORE_NLL : ALL_COPIES,
                          .issue_time = 1});
    }
}

static void describe_copies(TensileLoop *loop) {
    const Yaml *yaml = loop->schedule->yaml;
    LoopCopy *copies = loop->graph.copies;
    loop->graph.copy_count = COPY_COUNT;
    copies[COPY_PREVIOUS] = (LoopCopy){.name = "ML-1"};
    copies[COPY_MAIN] = (LoopCopy){.name = "ML"};
    copies[COPY_NGL] = (LoopCopy){.name = "NGL", .named_in_messages = true};
    copies[COPY_NLL] = (LoopCopy){.name = "NLL", .named_in_messages = true};
    copies[COPY_NGL].wait_shift[COUNTER_GLOBAL] =
        number(yaml, yaml->root, "nglshift", 0, MAX_WAIT_COUNT, 0);
    copies[COPY_NLL].wait_shift[COUNTER_GLOBAL] =
        number(yaml, yaml->root, "nllshift", 0, MAX_WAIT_COUNT, 0);
    if (flag(yaml, yaml->root, "nllZeroDscnt", false))
        copies[COPY_NLL].wait_shift[COUNTER_LDS] = MAX_WAIT_COUNT;
}

/* Ops that TensileLite keeps off its timeline take no time here, which comes to the same. */
void tensile_describe_ops(TensileLoop *loop) {
    const CustomSchedule *schedule = loop->schedule;
    loop->graph.ops = arena_new(loop->arena, LoopOp, schedule->op_count);
    VEC_EACH (stream, schedule->streams)
        describe(loop, stream, 0, 1, (LoopOp){.copies = MAIN_COPIES});
    describe(loop, schedule->streams.at, 0, 1,
             (LoopOp){.copies = ALL_COPIES, .issue_time = 1, .matrix_unit_time = MFMA_UNIT_TIME});
    describe_syncs_and_nops(schedule, loop->graph.ops);
    describe_side(loop, SIDE_A);
    describe_side(loop, SIDE_B);
    describe_copies(loop);
}
