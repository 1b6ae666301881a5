/* Whether a configuration can be built, judged without building it. The register count errs on the
 * high side, so that what passes here also passes the allocator. */
#include "gemm/blocks.h"
#include "gemm/plan/gfx950/planner.h"

#include "graph/widening.h"
#include "support/types.h"

enum { MAX_TILE_K = 4096, FILE_REGISTERS = 256, WORKING_REGISTERS = 12, GROUP_REGISTERS = 6 };

static bool shape_is_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    const Target *target = planner->target;
    const MatrixShape *shape = shape_with_rows(planner, config->mfma);
    if ((config->cluster_m | config->cluster_n | config->cluster_k) > 1)
        return REFUSE("%s has no clusters", target->name);
    if (config->ping_pong > 0)
        return REFUSE("ping_pong is for sm_90a; on %s, workgroups that share a CU take turns",
                      target->name);
    if (shape->rows != config->mfma)
        return REFUSE("%s has no %dx%d matrix instruction for %s", target->name, config->mfma,
                      config->mfma, type_name(planner->gemm->type_a));
    if (MAX(config->tile_m, config->tile_n) > MAX_TILE_SIDE || config->tile_k > MAX_TILE_K)
        return REFUSE("a %dx%dx%d tile cannot fit: the limits are %dx%dx%d", config->tile_m,
                      config->tile_n, config->tile_k, MAX_TILE_SIDE, MAX_TILE_SIDE, MAX_TILE_K);
    if ((int64_t)config->waves_m * config->waves_n * config->waves_k > target->max_waves)
        return REFUSE("%dx%dx%d waves are more than a workgroup's %d", config->waves_m,
                      config->waves_n, config->waves_k, target->max_waves);
    if (config->tile_m % (config->waves_m * shape->rows) ||
        config->tile_n % (config->waves_n * shape->rows) || config->tile_k % shape->k)
        return REFUSE("a %dx%dx%d tile is no multiple of %dx%d waves' %dx%dx%d fragments",
                      config->tile_m, config->tile_n, config->tile_k, config->waves_m,
                      config->waves_n, shape->rows, shape->rows, shape->k);
    if (config->tile_m % (config->waves_m * shape->rows * planner->halves))
        return REFUSE(
            "with a gate, each of %d waves needs as many gates as ups of a tile's %d rows, "
            "in fragments of %d",
            config->waves_m, config->tile_m, shape->rows);
    if (config->tile_k % (config->waves_k * shape->k))
        return REFUSE("%d waves cannot share a K step of %d in multiples of %d", config->waves_k,
                      config->tile_k, shape->k);
    if (config->stages < 1 || config->stages > MAX_STAGES)
        return REFUSE("there can be 1 to %d stages, not %d", MAX_STAGES, config->stages);
    if (config->stages == 1 && (planner->repacks[0] || planner->repacks[1]))
        return REFUSE("an operand that is repacked needs at least 2 stages");
    for (int side = 0; side < 2; side++)
        if (planner->scales[side].swizzled && (tile_side(planner, config, side) % SWIZZLED_ROWS ||
                                               (config->tile_k != 128 && config->tile_k % 256)))
            return REFUSE("pre-swizzled scales need a tile side that is a multiple of 32, and a K "
                          "step of 128 or a multiple of 256; the tile is %dx%dx%d",
                          config->tile_m, config->tile_n, config->tile_k);
    return true;
}

/* Adds the copying of a tile of A or B, or of their scales. */
static void add_copies(const Planner *planner, const HeddleConfig *config, int side,
                       const LoopOperand *operand, Footprint *out) {
    const Target *target = planner->target;
    int threads = config_waves(config) * target->lanes;
    StagedTile tile = staged_tile(planner, config, side, operand);
    tile.narrow = rows_are_narrow(target, operand->k_inner, operand->ld_bytes);
    int rows = staged_rows(&tile),
        bytes = (int)lds_buffer_bytes(rows, staged_row_bytes(target, &tile));
    out->stage_bytes += bytes;
    Chunk chunk = widest_chunk(target, &tile, threads);
    int copies = copy_rounds(rows * staged_row_bytes(target, &tile) / chunk.slot_bytes, threads);
    bool far = rows_are_far(operand->ld_bytes, rows, operand->indexed_rows);
    int carried = goes_straight(target, chunk, operand->aligned, far)
                      ? 0
                      : copies * (int)ceil_div(chunk.slot_bytes, 4);
    if (operand->block > 1 && !carried && config->stages > 1 && !planner->has_fixed_order &&
        !operand->indexed_rows) {
        ScaleRing ring = scale_ring(&tile, config->stages);
        out->ring_bytes += ring.steps ? (ring.steps - config->stages) * bytes : 0;
        out->bundle_steps[side] = ring.bundle_steps;
    }
    int bits = staged_bits(&tile);
    bool k_inner = planner->operands[side].k_inner;
    if (planner->gemm->k * bits / operand->block % 128 || !k_inner || planner->gemm->groups_along_k)
        out->patches +=
            MAX(8, k_inner ? (int)ceil_div(tile.size[0] * 16 / MAX(bits / 8, 1), threads) : 0);
    out->carried += carried;
    out->copies += copies;
    out->carried_copies += carried ? copies : 0;
    out->far_copies += far ? copies : 0;
    out->copy_cycles += copies * config_waves(config) * (chunk.bytes > 4 ? 16 : 4);
    out->registers += copies + carried;
    /* A far copy keeps a 64-bit address, and what tells whether it is in range. */
    out->vgprs += copies * (far ? 4 : 1) + (far || chunk.bytes < 4 ? carried : 0);
}

static void add_block_copies(const Planner *planner, const HeddleConfig *config, int side,
                             const LoopOperand *operand, Footprint *out) {
    int threads = config_waves(config) * planner->target->lanes;
    BlockTile tile = staged_blocks(planner, config, side, operand);
    bool is_narrow = operand->bits < 8 * WORD_BYTES;
    bool far = operand->indexed_rows && rows_are_far(operand->ld_bytes, 0, operand->indexed_rows);
    int singly = copy_rounds(tile.count[0] * tile.count[1], threads);
    int carried = (is_narrow && !blocks_go_in_words(config->tile_k, operand)) || far ? singly : 0;
    int copies = carried ?: copy_rounds(tile.rows * tile.row_bytes / WORD_BYTES, threads);
    out->stage_bytes += (int)lds_buffer_bytes(tile.rows, tile.row_bytes);
    out->patches += is_narrow ? singly : 0;
    out->carried += carried;
    out->carried_copies += carried;
    out->copies += copies;
    out->copy_cycles += copies * config_waves(config) * 4;
    out->registers += copies + 2 * carried;
    out->vgprs += copies * (far ? 4 : 1) + 2 * carried;
}

/* A lane's scales and zero points for `elements` weights, those in B's type, and the work between.
 */
static void add_widening(const Planner *planner, const HeddleConfig *config, int elements,
                         Footprint *out) {
    enum { WORKING = 16 };
    const LoopOperand *scales = &planner->scales[0];
    HeddleType type = planner->operands[0].type;
    int lanes_along_k = planner->target->lanes / config->mfma,
        depth = config->tile_k / config->waves_k;
    int run = (int)gcd(128 / planner->operands[0].bits, depth / lanes_along_k);
    int count =
        scales->type ? elements / MAX((int)gcd(depth, scales->block) / lanes_along_k, run) : 0;
    count *= 1 + (planner->zero_points.type != HEDDLE_TYPE_NONE);
    int for_eight = slots_to_widen_eight(type, scales->type);
    int own = elements / 2 + count + WORKING +
              2 * (count && !scales->aligned) * config->tile_m / config->waves_m / config->mfma;
    out->arithmetic += elements * for_eight / 8 + count * (type == HEDDLE_I4 ? 2 : 1);
    out->reads += count;
    out->registers += own;
    out->vgprs += own + elements * planner->operands[0].bits / 32;
}

/* The sums are in VGPRs, beside those of the blocks that are under way and their scales. */
static void add_scaled_sums(const Planner *planner, const HeddleConfig *config, int sums,
                            Footprint *out) {
    int fragment = config->mfma * config->mfma / planner->target->lanes;
    int blocks = config->tile_k / config->waves_k / LONG_BLOCK;
    int columns = config->tile_n / config->waves_n / config->mfma, rows = sums / columns;
    int wave_rows = tile_side(planner, config, 0) / config->waves_m;
    int row_scales = planner->scales[0].row_block == 1
                         ? rows
                         : config->tile_m / config->waves_m /
                               (int)gcd(wave_rows, LONG_BLOCK >> (planner->gemm->gate_order ==
                                                                  HEDDLE_GATES_INTERLEAVED));
    bool is_each = planner->scales[0].row_block == 1;
    int products = is_each ? sums : row_scales * columns;
    int under_way = MIN(sums * blocks, 48);
    int own = under_way +
              blocks * (row_scales + planner->halves * columns + (is_each ? 0 : products)) +
              fragment;
    out->arithmetic += blocks * (sums + products);
    out->reads += blocks * (row_scales / (is_each ? 4 : 1) + planner->halves * columns);
    out->registers += own;
    /* Products of scales that each serve one sum are made well ahead of it. */
    out->vgprs += own + (is_each ? sums : 8) + MIN(sums, FILE_REGISTERS);
    /* With so few rows, all of a block's multiplies start before any of them is scaled. */
    if (!is_each && config->mfma == 16 && rows <= 2 * fragment)
        out->vgprs += MAX(sums - under_way, 0);
}

static void add_fragments(const Planner *planner, const HeddleConfig *config, int side,
                          Footprint *out) {
    const LoopOperand *operand = &planner->operands[side];
    int rows = side ? config->tile_n / config->waves_n : config->tile_m / config->waves_m;
    int elements = rows * config->tile_k / config->waves_k / planner->target->lanes;
    int registers = elements * operand->bits / 32;
    bool has_mx = planner->scales[side].type && !planner->scales[side].row_block;
    int scales = has_mx ? elements / planner->scales[side].block : 0;
    if (planner->widens && !side)
        add_widening(planner, config, elements, out);
    /* An address for each swizzled column that a lane reads: as it is, and moved to the stage. */
    int addresses = operand->k_inner
                        ? MIN(config->tile_k * operand->bits / 8 / (1024 / config->mfma) + 1, 4)
                        : MIN(rows / config->mfma, 8);
    int own = scales + 2 * addresses;
    out->read_bytes += 4 * (registers + scales);
    int across = tile_side(planner, config, side) * lds_bits(operand->bits, 0) / 8;
    if (!operand->k_inner && (operand->bits == 4 || across % 64))
        out->conflicting_bytes += 4 * registers;
    bool packs_scales = planner->scales[side].swizzled && config->mfma == 16 && rows % 32 == 0 &&
                        config->tile_k / config->waves_k % 256 == 0;
    int read_registers = operand->bits == 6    ? (operand->k_inner ? 2 : 3)
                         : operand->k_inner    ? 4
                         : operand->bits == 32 ? 1
                                               : 2;
    out->reads += scales / (packs_scales ? 4 : 1) + registers / read_registers;
    /* Both halves are in VGPRs, and the f32 values from their read to their split. The large
     * instruction and a short step keep few of those under way. */
    if (planner->split_tf32)
        own += registers +
               MAX(config->tile_k <= 32 && config->mfma == 32 ? registers / 3 : registers, 16);
    out->registers += own + (planner->split_tf32 ? 0 : registers);
    out->vgprs += own;
}

/* Vectors stay in registers all through, and matrices are loaded some way ahead. */
static int epilogue_registers(const Planner *planner, const HeddleConfig *config) {
    enum { WORKING = 32, AHEAD = 64 };
    int rows = config->tile_m / config->waves_m * config->mfma / planner->target->lanes;
    int columns = config->tile_n / config->waves_n / config->mfma;
    /* A result that is quantised is held whole, beside the maxima of its columns. Sums that are not
     * f32 are held as converted, too. */
    int copies = planner->sum_type == HEDDLE_F32 ? 1 : 2;
    int held = planner->gemm->blocks_d.length
                   ? copies * rows * columns / planner->halves + 4 * columns * (1 + rows / 16)
                   : 0;
    return WORKING + held + (planner->matrices ? AHEAD : 0) +
           (planner->row_vectors * rows + planner->column_vectors * columns) * planner->sum_bytes /
               4;
}

static int lds_bytes(const Planner *planner, const HeddleConfig *config,
                     const Footprint *footprint) {
    return footprint->stage_bytes * config->stages + exchange_lds_bytes(planner, config);
}

static void count_resident(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    const Target *target = planner->target;
    /* Given room, TF32's conversions spread over more registers than they need. */
    int registers = out->registers + (planner->split_tf32 ? 32 : 0);
    int by_registers =
        MIN(target->lane_registers / registers, 8) * target->simds / (config_waves(config));
    int by_lds = target->lds_bytes / (lds_bytes(planner, config, out) + out->ring_bytes);
    out->resident = MAX(MIN(by_registers, by_lds), 1);
}

bool gfx950_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out) {
    const Target *target = planner->target;
    if (works_in_lanes(config)) {
        *out = (Footprint){0};
        return fits_in_lanes(planner, config, explain);
    }
    if (!shape_is_legal(planner, config, explain))
        return false;
    int waves = config_waves(config);
    int results = config->tile_m * config->tile_n * config->waves_k / (waves * target->lanes);
    int sums = results * type_bits(planner->shapes[0].result) / 32;
    /* Totals that are wider than the instruction's sums stay in VGPRs all through. */
    int totals = has_wider_totals(planner) ? 2 * results : 0;
    totals += adds_up_runs(planner, config) ? sums : 0;
    int working = WORKING_REGISTERS + (planner->gemm->grouping ? GROUP_REGISTERS : 0) +
                  hoisted_load_registers(results) + totals;
    *out =
        (Footprint){.registers = sums + working, .vgprs = MAX(sums - FILE_REGISTERS, 0) + working};
    for (int side = 0; side < 2; side++) {
        for (int tile = 0; tile < tiles_of_side(planner, side); tile++) {
            add_copies(planner, config, side, &planner->operands[side], out);
            if (planner->scales[side].type)
                (planner->scales[side].row_block ? add_block_copies : add_copies)(
                    planner, config, side, &planner->scales[side], out);
            if (!side && planner->zero_points.type)
                add_block_copies(planner, config, side, &planner->zero_points, out);
        }
        add_fragments(planner, config, side, out);
    }
    if (planner->scales_sums)
        add_scaled_sums(planner, config, sums, out);
    if (lds_bytes(planner, config, out) > target->lds_bytes)
        return REFUSE("a %dx%dx%d tile cannot fit: %d stages need %d bytes of LDS, and %s has %d",
                      config->tile_m, config->tile_n, config->tile_k, config->stages,
                      lds_bytes(planner, config, out), target->name, target->lds_bytes);
    if (lds_bytes(planner, config, out) + out->ring_bytes > target->lds_bytes)
        out->ring_bytes = out->bundle_steps[0] = out->bundle_steps[1] = 0;
    /* Before the loop, two steps' copies are in registers at once, but no fragment is. */
    int early = working + out->copies + out->patches;
    int late = totals + (config->waves_k > 1 ? 2 * MAX(sums, totals) : 0) +
               epilogue_registers(planner, config);
    out->registers = MAX(out->registers, sums + MAX(early + 2 * out->carried, late));
    out->vgprs = MAX(out->vgprs, MAX(sums - FILE_REGISTERS, 0) + MAX(early, late));
    int available = equal_registers(target, waves);
    if (out->registers > available || out->vgprs > FILE_REGISTERS)
        return REFUSE("a %dx%dx%d tile cannot fit: each of %d waves needs %d registers, %d of them "
                      "VGPRs, and can have %d and %d",
                      config->tile_m, config->tile_n, config->tile_k, waves, out->registers,
                      out->vgprs, available, MIN(available, FILE_REGISTERS));
    count_resident(planner, config, out);
    return true;
}

bool gfx950_restages(const Planner *planner, const HeddleConfig *config, Footprint *footprint) {
    if (lds_bytes(planner, config, footprint) > planner->target->lds_bytes)
        return false;
    /* Only rings of scales depend on the stages in other ways. */
    if (has_block_scales(planner))
        return gfx950_fits(planner, config, false, footprint);
    count_resident(planner, config, footprint);
    return true;
}
