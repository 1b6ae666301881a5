/* The cases of the kernel-quality table, with their targets. */
#include "emulator/timing/chip.h"
#include "support/integers.h"
#include "support/types.h"
#include "tests/bench/speed_measure.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    HeddleType type;
    HeddleScale scale;
    double tn_busy, other_busy; /* the targets; 0: none */
} LoopCase;

static const LoopCase loop_cases[] = {
    {"bf16", HEDDLE_BF16, HEDDLE_SCALE_NONE, 0.98, 0.95},
    {"f16", HEDDLE_F16, HEDDLE_SCALE_NONE, 0.98, 0.95},
    {"fp8", HEDDLE_F8, HEDDLE_SCALE_NONE, 0.98, 0.95},
    {"f32", HEDDLE_F32, HEDDLE_SCALE_NONE, 0.95, 0.95},
    {"mxfp8", HEDDLE_F8, HEDDLE_SCALE_BLOCK, 0.95, 0},
    {"mxfp8 swizzled", HEDDLE_F8, HEDDLE_SCALE_BLOCK_SWIZZLED, 0.95, 0},
    {"mxfp4", HEDDLE_F4, HEDDLE_SCALE_BLOCK, 0.88, 0},
    {"mxfp4 swizzled", HEDDLE_F4, HEDDLE_SCALE_BLOCK_SWIZZLED, 0.94, 0},
};

static HeddleGemm loop_gemm(const LoopCase *loop, const char *layout) {
    return gemm_of(4096, 4096, loop->type == HEDDLE_F4 ? 32768 : 8192, layout, loop->type,
                   type_bits(loop->type) >= 16 ? loop->type : HEDDLE_BF16, loop->scale);
}

static void time_main_loop(Speed *speed, const LoopCase *loop_case, const char *layout,
                           double target) {
    const char *name = arena_printf(&speed->arena, "%s %s", loop_case->name, layout);
    HeddleGemm gemm = loop_gemm(loop_case, layout);
    Measure ours;
    if (target == 0 || !try_case(speed, name, &gemm, NULL, &ours))
        return;
    const HeddleLoopTime *loop = &ours.loop;
    /* The highest target also asks for a clean loop. */
    bool is_unclean = target >= 0.98 && (loop->lds_conflict_cycles > 0 || loop->nops > 0 ||
                                         8 * loop->valus > loop->mfmas);
    double margin = loop->mfma_busy - target;
    add_row(
        speed, &speed->quality, name, is_unclean ? MIN(margin, -0.001) : margin,
        "busy %.1f%% (target %.0f); %.0f MFMA, %.0f VALU, %.0f s_nop, %.0f conflict cycles%s; %s",
        100 * loop->mfma_busy, 100 * target, loop->mfmas, loop->valus, loop->nops,
        loop->lds_conflict_cycles, is_unclean ? " (too many)" : "",
        describe_config(speed, &ours.plan.config));
}

void time_main_loops(Speed *speed) {
    static const char *const layouts[] = {"TN", "NN", "NT", "TT"};
    for (const LoopCase *loop = loop_cases; loop < loop_cases + COUNT_OF(loop_cases); loop++)
        for (size_t i = 0; i < COUNT_OF(layouts); i++)
            time_main_loop(speed, loop, layouts[i], i ? loop->other_busy : loop->tn_busy);
}

void time_untuned_tiles(Speed *speed) {
    static const int32_t tiles[][2] = {{192, 256}, {256, 160}, {224, 128},
                                       {96, 256},  {160, 192}, {128, 128}};
    const LoopCase *types[] = {&loop_cases[0], &loop_cases[2]};
    for (size_t i = 0; i < COUNT_OF(tiles) * COUNT_OF(types); i++) {
        const LoopCase *loop = types[i / COUNT_OF(tiles)];
        const int32_t *tile = tiles[i % COUNT_OF(tiles)];
        const char *name = arena_printf(&speed->arena, "%s %dx%d", loop->name, tile[0], tile[1]);
        HeddleGemm gemm = loop_gemm(loop, "TN");
        HeddleConfig config = {.struct_size = sizeof config, .tile_m = tile[0], .tile_n = tile[1]};
        Measure ours;
        if (!try_case(speed, name, &gemm, &config, &ours))
            continue;
        Bound bound = tile_bound(&ours);
        double target = MIN(loop->tn_busy, bound.value) - 0.03;
        add_row(speed, &speed->quality, name, ours.loop.mfma_busy - target,
                "busy %.1f%% (target %.1f); the tile's bound is %.1f%% (%s); %s",
                100 * ours.loop.mfma_busy, 100 * target, 100 * bound.value, bound.cause,
                describe_config(speed, &ours.plan.config));
    }
}

static double add_peer_row(Speed *speed, const char *name, const Measure *ours, PeerTime peer) {
    double speedup = peer.cycles / ours->cycles;
    add_row(speed, &speed->quality, name, speedup - 1,
            "%.2fx (target 1): %.0f cycles, the peer %.0f with its loop %.1f%% busy; %s", speedup,
            ours->cycles, peer.cycles, 100 * peer.loop_mfma_busy,
            describe_config(speed, &ours->plan.config));
    return speedup;
}

typedef struct {
    Arena *arena;
    const TritonCase *peer;
    const uint32_t *size;
    PeerTime time;
} TritonTrial;

static void try_triton(void *context) {
    TritonTrial *trial = context;
    trial->time =
        estimate_triton(trial->arena, trial->peer, trial->size[0], trial->size[1], trial->size[2]);
}

/* Cases are named KIND-CONFIGURATION, and sorted. */
static const TritonCase *end_of_kind(const TritonCases *cases, const TritonCase *first) {
    const TritonCase *end = first;
    size_t length = strcspn(first->name, "-") + 1;
    while (end < cases->at + cases->count && strncmp(end->name, first->name, length) == 0)
        end++;
    return end;
}

static TritonTrial best_triton(Speed *speed, const TritonCase *first, const TritonCase *end,
                               const uint32_t size[3]) {
    TritonTrial best = {.peer = first, .time.cycles = INFINITY};
    for (const TritonCase *peer = first; peer < end; peer++) {
        TritonTrial trial = {&speed->arena, peer, size};
        if (arena_run(&speed->arena, try_triton, &trial) != HEDDLE_OK)
            (void)fprintf(stderr, "%s: left out: %s\n", peer->name, heddle_error_message());
        else if (trial.time.cycles < best.time.cycles)
            best = trial;
    }
    return best;
}

void time_against_triton(Speed *speed) {
    static const uint32_t sizes[][3] = {{1024, 1024, 1024}, {2048, 2048, 2048}, {4096, 4096, 8192}};
    if (!speed->triton_tiles) {
        (void)fputs("triton: skipped, for want of --triton-tiles\n", stderr);
        return;
    }
    TritonCases cases = read_triton_cases(&speed->arena, speed->triton_tiles);
    double log_sum = 0;
    int count = 0;
    for (const TritonCase *kind = cases.at, *end; kind < cases.at + cases.count; kind = end) {
        end = end_of_kind(&cases, kind);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            const uint32_t *size = sizes[i];
            TritonTrial best = best_triton(speed, kind, end, size);
            const char *name = arena_printf(&speed->arena, "%s %ux%ux%u", best.peer->name, size[0],
                                            size[1], size[2]);
            HeddleGemm gemm = gemm_of_triton(kind, size[0], size[1], size[2]);
            Measure ours;
            if (!try_case(speed, name, &gemm, NULL, &ours))
                continue;
            log_sum += log(add_peer_row(speed, name, &ours, best.time));
            count++;
        }
    }
    if (count)
        add_row(speed, &speed->quality, "geometric mean", exp(log_sum / count) / 1.25 - 1,
                "%.2fx (target 1.25) over %d cases", exp(log_sum / count), count);
}

void time_against_aiter(Speed *speed) {
    static const struct {
        const char *name, *symbol;
        HeddleType type;
        HeddleScale scale;
    } peers[] = {
        {"bf16", "_ZN5aiter24bf16gemm_bf16_tn_256x256E", HEDDLE_BF16, HEDDLE_SCALE_NONE},
        {"mxfp4", "_ZN5aiter42f4gemm_bf16_per1x32Fp4_BpreShuffle_256x256E", HEDDLE_F4,
         HEDDLE_SCALE_BLOCK_SWIZZLED},
    };
    static const uint32_t sizes[][3] = {
        {4096, 4096, 4096}, {4096, 4096, 8192}, {4096, 4096, 32768}, {8192, 8192, 8192}};
    if (!speed->aiter_folder) {
        (void)fputs("aiter: skipped, for want of --aiter\n", stderr);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(peers) * COUNT_OF(sizes); i++) {
        const __typeof__(*peers) *peer = &peers[i / COUNT_OF(sizes)];
        const uint32_t *size = sizes[i % COUNT_OF(sizes)];
        const char *name =
            arena_printf(&speed->arena, "%s %ux%ux%u", peer->name, size[0], size[1], size[2]);
        HeddleGemm gemm =
            gemm_of(size[1], size[0], size[2], "TN", peer->type, HEDDLE_BF16, peer->scale);
        Measure ours;
        if (try_case(speed, name, &gemm, NULL, &ours))
            add_peer_row(speed, name, &ours,
                         estimate_aiter(&speed->arena, speed->aiter_folder, peer->symbol, size[0],
                                        size[1], size[2], 1));
    }
}

/* AITER's tables hold the best time that it measured for each shape. Its M counts tokens. */
void time_against_measured(Speed *speed) {
    if (!speed->measured) {
        (void)fputs("measured: skipped, for want of --measured\n", stderr);
        return;
    }
    Csv csv = csv_read(&speed->arena, speed->measured);
    bool is_mxfp4 = !csv_text(&csv, 0, "dtype");
    Ratios ratios = {0};
    for (uint32_t row = 0; row < csv.rows; row += speed->quick ? 7 : 1) {
        HeddleGemm gemm =
            gemm_of(csv_number(&csv, row, "N"), csv_number(&csv, row, "M"),
                    csv_number(&csv, row, "K"), "TN", is_mxfp4 ? HEDDLE_F4 : HEDDLE_BF16,
                    HEDDLE_BF16, is_mxfp4 ? HEDDLE_SCALE_BLOCK_SWIZZLED : HEDDLE_SCALE_NONE);
        const char *name = arena_printf(&speed->arena, "%ldx%ldx%ld", gemm.m, gemm.n, gemm.k);
        Measure ours;
        if (try_case(speed, name, &gemm, NULL, &ours))
            add_ratio(speed, &ratios, ours.cycles / (1e3 * CLOCK_GHZ * csv_number(&csv, row, "us")),
                      arena_printf(&speed->arena, "%s: %s; %.0f cycles", name,
                                   describe_config(speed, &ours.plan.config), ours.cycles));
    }
    add_ratio_rows(speed, &ratios, "modelled over AITER's measured", 1 / (is_mxfp4 ? 1.45 : 1.25),
                   1 / 0.85);
}

/* The file's names are those of the loop cases. */
static const LoopCase *shape_type(const Csv *csv, uint32_t row, const char *column) {
    const char *name = csv_text(csv, row, column);
    for (size_t i = 0; name && i < COUNT_OF(loop_cases); i++)
        if (strcmp(name, loop_cases[i].name) == 0)
            return &loop_cases[i];
    arena_fail(csv->arena, HEDDLE_INVALID, "row %u has no known type in %s", row + 1, column);
}

static HeddleGemm shape_gemm(const Csv *csv, uint32_t row) {
    const LoopCase *a = shape_type(csv, row, "type_a");
    const LoopCase *b = shape_type(csv, row, "type_b");
    const char *layout = arena_printf(csv->arena, "%s%s", csv_text(csv, row, "trans_a") ?: "N",
                                      csv_text(csv, row, "trans_b") ?: "N");
    HeddleGemm gemm =
        gemm_of(csv_number(csv, row, "m"), csv_number(csv, row, "n"), csv_number(csv, row, "k"),
                layout, a->type, shape_type(csv, row, "type_d")->type, a->scale);
    gemm.type_b = b->type;
    gemm.scale_b = b->scale;
    gemm.batch = csv_number(csv, row, "batch");
    return gemm;
}

void time_shapes(Speed *speed) {
    if (access(speed->shapes, R_OK) != 0) {
        (void)fputs("shapes: skipped, for want of --shapes\n", stderr);
        return;
    }
    Csv csv = csv_read(&speed->arena, speed->shapes);
    for (uint32_t row = 0; row < csv.rows; row++) {
        const char *name = csv_text(&csv, row, "name") ?: "";
        HeddleGemm gemm = shape_gemm(&csv, row);
        Measure ours;
        if (!try_case(speed, name, &gemm, NULL, &ours))
            continue;
        (void)fprintf(stderr, "searching %s, %u of %u\n", name, row + 1, csv.rows);
        Bound floor = floor_of(speed, &ours.problem);
        Measure best = best_configuration(speed, &gemm, &ours);
        double over_floor = ours.cycles / floor.value;
        double over_best = ours.cycles / best.cycles;
        add_row(speed, &speed->quality, name, MIN(1.25 / over_floor, 1.05 / over_best) - 1,
                "%.2f of the %s floor (target 1.25), %.2f of the best (1.05): %.0f cycles; %s%s%s",
                over_floor, floor.cause, over_best, ours.cycles,
                describe_config(speed, &ours.plan.config), over_best > 1 ? "; best " : "",
                over_best > 1 ? describe_config(speed, &best.plan.config) : "");
    }
}

/* The neighbour has as many tiles as the ragged size, all of them whole. */
static void time_ragged_size(Speed *speed, const LoopCase *type, const char *layout) {
    const char *name = arena_printf(&speed->arena, "%s %s 4095x4097x4093", type->name, layout);
    HeddleGemm gemm = gemm_of(4095, 4097, 4093, layout, type->type, HEDDLE_BF16, type->scale);
    Measure ragged;
    Measure padded;
    Measure aligned;
    if (!try_case(speed, name, &gemm, NULL, &ragged))
        return;
    const HeddleConfig *config = &ragged.plan.config;
    gemm.m = round_up(gemm.m, config->tile_m);
    gemm.n = round_up(gemm.n, config->tile_n);
    gemm.k = round_up(gemm.k, config->tile_k);
    if (!try_case(speed, name, &gemm, NULL, &padded))
        return;
    gemm.m = gemm.n = gemm.k = 4096;
    if (try_case(speed, name, &gemm, NULL, &aligned))
        add_row(speed, &speed->quality, name, 1.15 * padded.cycles / ragged.cycles - 1,
                "%.2f of whole tiles (target 1.15), %.2f of 4096 cubed; %s",
                ragged.cycles / padded.cycles, ragged.cycles / aligned.cycles,
                describe_config(speed, config));
}

void time_ragged_sizes(Speed *speed) {
    time_ragged_size(speed, &loop_cases[0], "TN");
    time_ragged_size(speed, &loop_cases[0], "NN");
    time_ragged_size(speed, &loop_cases[0], "NT");
    time_ragged_size(speed, &loop_cases[2], "TN");
}
