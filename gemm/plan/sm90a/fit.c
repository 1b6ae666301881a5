/* Whether a configuration can be built, judged without building it. */
#include "gemm/plan/sm90a/planner.h"

#include "support/types.h"

enum {
    MAX_TMA_TILE_SIDE = 256,
    MAX_WARPGROUPS = 4,
    MAX_RING_STAGES = 16,
    MAX_CLUSTER = 8,
    MAX_CLUSTER_SIDE = 4,
    MAX_LANE_REGISTERS = 255,
    /* ptxas keeps the first few from a matrix instruction; other sums can lie among those. */
    RESERVED_REGISTERS = 26,
    WIDENING_REGISTERS = 36, /* beside those of the weights that are being multiplied */
    LOAD_REGISTERS = 32,     /* without which an epilogue with a second matrix may spill */
    FRAGMENT_REGISTERS = 32  /* of the f64 that a wave has read ahead of its own instructions */
};

static bool instruction_is_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    int rows = planner->shapes[0].rows, members = planner->target->matrix_waves;
    if (config->mfma != rows && (config->mfma != WAVE_ROWS || !planner->widens))
        return REFUSE("the matrix instruction of %s has %d rows, or for narrow weights %d; not %d",
                      planner->target->name, rows, WAVE_ROWS, config->mfma);
    if (config->mfma == WAVE_ROWS && (config->stages < 2 || is_transposed(planner, 1)))
        return REFUSE("the instruction of %d rows needs two stages or more, and k along B's rows",
                      WAVE_ROWS);
    if (row_axis(planner, config) && !may_turn(planner))
        return REFUSE("with narrow weights, f32, f64 or batch invariance, warpgroups are %dx1",
                      members);
    return !row_axis(planner, config) || config->stages > 1 ||
           REFUSE("warpgroups of 1x%d need two stages or more", members);
}

static bool cluster_may_share_k(const Planner *planner, const HeddleConfig *config, bool explain) {
    if (config->cluster_k > MAX_CLUSTER || !is_power_of_two(config->cluster_k) ||
        cluster_size(config) > config->cluster_k)
        return REFUSE("a cluster that shares K is 1x1x2, 1x1x4 or 1x1x8, not %dx%dx%d",
                      config->cluster_m, config->cluster_n, config->cluster_k);
    if (config->split_k > 1 || config->stream_k > 0 || config->persistent || config->ping_pong > 0)
        return REFUSE("a cluster that shares K takes one whole tile, so it cannot have split K, "
                      "Stream-K, persistent workgroups or ping-pong");
    return !planner->gemm->groups_along_k || REFUSE("a cluster cannot share a K that is in groups");
}

static bool division_is_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    const Target *target = planner->target;
    int members = target->matrix_waves, down = row_axis(planner, config);
    int most_warpgroups = config->stages > 1 ? MAX_WARPGROUPS : 2;
    if (waves_along(config, down) % members ||
        (int64_t)config->waves_m * config->waves_n * config->waves_k > most_warpgroups * members)
        return REFUSE("%dx%dx%d waves are not up to %d warpgroups of %dx1 or 1x%d", config->waves_m,
                      config->waves_n, config->waves_k, most_warpgroups, members, members);
    if (!instruction_is_legal(planner, config, explain) ||
        (config->cluster_k > 1 && !cluster_may_share_k(planner, config, explain)))
        return false;
    if (config->ping_pong > 0 && (config->stages < 2 || config_waves(config) != members))
        return REFUSE("ping-pong needs two stages or more, and %dx1 waves", members);
    if (config->ping_pong > 0 && (adds_up_runs(planner, config) || has_wider_totals(planner)))
        return REFUSE("ping-pong cannot add up the runs of a batch-invariant or very long K");
    if (config->ping_pong > 0 && planner->gemm->grouping == HEDDLE_GROUP_BLOCKS)
        return REFUSE("ping-pong cannot skip the blocks of no group");
    if (config->ping_pong > 0 && planner->sums_result && (int)summed_axis(planner) == down)
        return REFUSE("ping-pong cannot sum a bias gradient across a warpgroup's waves");
    if (config->stages > 1 && planner->has_only_lanes)
        return REFUSE(
            "TMA cannot fetch these operands as they are aligned or cut, so stages must be 1");
    int share[2];
    share[down] = planner->shapes[0].rows;
    share[!down] = column_multiple(planner, config->stages < 2);
    share[0] *= planner->halves;
    if (config->tile_m % (config->waves_m / (down ? 1 : members) * share[0]) ||
        config->tile_n % (config->waves_n / (down ? members : 1) * share[1]))
        return REFUSE(
            "a %dx%d tile does not give each warpgroup of %dx%d waves a multiple of %dx%d",
            config->tile_m, config->tile_n, config->waves_m, config->waves_n, share[0], share[1]);
    if (config->stages > MAX_RING_STAGES)
        return REFUSE("there can be 1 to %d stages, not %d", MAX_RING_STAGES, config->stages);
    if (cluster_size(config) > MAX_CLUSTER || !is_power_of_two(cluster_size(config)) ||
        MAX(config->cluster_m, config->cluster_n) > MAX_CLUSTER_SIDE)
        return REFUSE("a cluster can have 1, 2 or 4 workgroups a side and %d in all, not %dx%d",
                      MAX_CLUSTER, config->cluster_m, config->cluster_n);
    if (config->cluster_m > 1 && planner->producer_gathers)
        return REFUSE("gathered columns cannot be shared by a cluster along m");
    if (cluster_size(config) > 1 && config->stages < 2)
        return REFUSE("a cluster needs two stages or more");
    return true;
}

/* Both the tile's rows in LDS and each instruction's part of them are whole panels. */
static bool tma_tiles_are_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    int row = tma_row_elements(planner),
        most = 4 * planner->target->tma_row_bytes * 8 / planner->operands[0].bits;
    if (MAX(tile_side(planner, config, 0), config->tile_n) > MAX_TMA_TILE_SIDE ||
        config->tile_k > most)
        return REFUSE("a %dx%dx%d tile cannot fit: the limits are %dx%dx%d", config->tile_m,
                      config->tile_n, config->tile_k, MAX_TMA_TILE_SIDE, MAX_TMA_TILE_SIDE, most);
    if (config->tile_k % (row * config->waves_k))
        return REFUSE("a K step of %d is no multiple of %d", config->tile_k, row * config->waves_k);
    int along = !row_axis(planner, config);
    if (is_transposed(planner, along) && warpgroup_columns(planner, config) % row)
        return REFUSE(
            along
                ? "with B transposed, each warpgroup needs a multiple of %d columns, not %d"
                : "unless A is transposed, a warpgroup of 1x4 needs a multiple of %d rows, not %d",
            row, warpgroup_columns(planner, config));
    return true;
}

static int registers_available(const Planner *planner, const HeddleConfig *config,
                               const Footprint *footprint) {
    int waves = consumer_waves(config);
    return MIN(config->stages > 1 ? consumer_registers(planner->target, waves, footprint->resident,
                                                       kept_registers(footprint->lends_registers,
                                                                      planner->producer_gathers))
                                  : equal_registers(planner->target, waves * footprint->resident),
               MAX_LANE_REGISTERS);
}

/* Sets the scratch value for the registers that the footprint gives, and returns what it all needs.
 */
static int registers_needed(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    int columns = warpgroup_columns(planner, config);
    int sums = config->tile_m * config->tile_n /
               (config->waves_m * config->waves_n * planner->target->lanes);
    sums *= type_bits(planner->shapes[0].result) / 32;
    int kept = sums * (1 + adds_up_runs(planner, config) + 2 * has_wider_totals(planner)) +
               planner->shapes[0].by_waves * FRAGMENT_REGISTERS;
    if (planner->problem->operands[GEMM_AUX].role == ROLE_AUX_OUTPUT ||
        (planner->sum_type == HEDDLE_I32 && planner->matrices))
        kept += LOAD_REGISTERS;
    if (planner->gemm->blocks_d.length && !planner->shapes[0].short_sums)
        kept += columns / 2; /* maxima, and then their inverses */
    int weights = config->tile_m / config->waves_m * config->tile_k / config->waves_k /
                  planner->target->lanes;
    if (config->mfma == WAVE_ROWS)
        return kept + WIDENING_REGISTERS + FRAGMENT_REGISTERS + columns;
    if (planner->widens)
        return kept + WIDENING_REGISTERS + (config->stages > 1 ? MIN(weights / 2, 32) : weights);
    if (!planner->shapes[0].short_sums)
        return kept + RESERVED_REGISTERS;
    int scales = block_scale_registers(column_scales(planner, config));
    sums += scales;
    kept += scales;
    out->scratch_columns = promoted_columns(
        columns, sums,
        consumer_registers(planner->target, consumer_waves(config), out->resident,
                           kept_registers(out->lends_registers, planner->producer_gathers)));
    return out->scratch_columns / 2 + MAX(kept + REGISTERS_BESIDE_SUMS, RESERVED_REGISTERS);
}

static bool has_registers(const Planner *planner, const HeddleConfig *config, int spare,
                          Footprint *out) {
    return registers_needed(planner, config, out) + spare <=
           registers_available(planner, config, out);
}

/* Sets whether D goes through LDS, and returns the least that it then needs there. */
static int plan_result(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    const Target *target = planner->target;
    int bits = type_bits(planner->gemm->type_d);
    /* D's rows end on a whole access, so that no TMA tile has to stop within one. */
    bool by_tma = tma_can_address(planner, GEMM_D) &&
                  planner->gemm->m / planner->halves * bits / 8 % target->access_bytes == 0;
    int down = row_axis(planner, config), columns = warpgroup_columns(planner, config);
    int slot_columns = result_slot_columns(columns, bits, down);
    /* Warpgroups that share K would each store the tile. Lanes fill whole sectors with f32. */
    out->stages_result = config->stages > 1 && config->waves_k == 1 && slot_columns <= columns &&
                         (by_tma ? bits == 16 || bits == 32 : bits == 16 && !down);
    out->stores_by_tma = out->stages_result && by_tma;
    return out->stages_result *
           result_slot_bytes(target, consumer_waves(config), slot_columns, bits);
}

/* Sets what streams from memory, and returns how many workgroups should share a CU. Where two fit,
 * the next launch's double up on some CUs and leave others idle, which a stream cannot afford. */
static int plan_streams(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    WorkSplit split = split_work(planner, config);
    int64_t cus = planner->machine->cu_count;
    int64_t whole = fewest_clusters(split.whole_tiles, clusters_on_chip(planner, config));
    int64_t busy = MIN(MAX(whole * cluster_size(config), split.workgroups), cus);
    for (int side = 0; side < 2; side++)
        if (split.tiles[!side] == 1)
            out->streamed_bytes +=
                busy / (side ? config->cluster_m : config->cluster_n) *
                MIN(side ? config->tile_n : config->tile_m, planner->operands[side].rows) *
                config->tile_k * planner->operands[side].bits / 8;
    return (out->streamed_bytes && 2 * busy > cus) || config->ping_pong > 0 ||
                   cluster_size(config) > 2 || planner->producer_gathers
               ? 1
               : 2;
}

static int stage_bytes(const Planner *planner, const HeddleConfig *config) {
    int bytes = 0;
    for (int side = 0; side < 2; side++) {
        StagedTile tile = staged_tile(planner, config, side, &planner->operands[side]);
        bytes +=
            tiles_of_side(planner, side) *
            (int)lds_buffer_bytes(staged_rows(&tile), staged_row_bytes(planner->target, &tile));
    }
    /* The next stage is aligned for TMA again. */
    return bytes +
           (int)round_up(block_stage(planner, config).bytes, 8 * planner->target->tma_row_bytes);
}

int sm90a_most_stages(const Planner *planner, HeddleConfig config) {
    enum { ENOUGH_STAGES = 4 };
    config.stages = 2;
    if (!division_is_legal(planner, &config, false) ||
        !tma_tiles_are_legal(planner, &config, false))
        return config.stages;
    int slot = plan_result(planner, &config, &(Footprint){0}), each = stage_bytes(planner, &config);
    int room = lds_share_bytes(planner->target, 1) - exchange_lds_bytes(planner, &config) - slot;
    /* With a second slot, results can be written to one while the other drains. A matrix that comes
     * in through them needs one for each instruction's rows. */
    int down = row_axis(planner, &config);
    int fragments = tile_side(planner, &config, down) / waves_along(&config, down) / WAVE_ROWS;
    int slots = MAX(2, staged_input(planner) ? fragments : 0);
    return MAX(MAX((room - (slots - 1) * slot) / each, MIN(room / each, ENOUGH_STAGES)), 2);
}

bool sm90a_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out) {
    const Target *target = planner->target;
    if (!division_is_legal(planner, config, explain) ||
        !tma_tiles_are_legal(planner, config, explain))
        return false;
    *out = (Footprint){.stage_bytes = stage_bytes(planner, config)};
    if (planner->widens || planner->scales_sums)
        out->copies = block_stage(planner, config).words / target->lanes;
    int lds_bytes = out->stage_bytes * config->stages + exchange_lds_bytes(planner, config);
    int slot_bytes = plan_result(planner, config, out);
    if (lds_bytes + slot_bytes <= lds_share_bytes(target, 1))
        lds_bytes += slot_bytes;
    else
        out->stages_result = out->stores_by_tma = false;
    int columns = warpgroup_columns(planner, config);
    for (out->resident = plan_streams(planner, config, out); out->resident; out->resident--)
        if (lds_bytes <= lds_share_bytes(target, out->resident) &&
            has_registers(planner, config,
                          planner->matrices > (staged_input(planner) != 0) ? LOAD_REGISTERS : 0,
                          out) &&
            out->scratch_columns % columns == 0)
            return true;
    out->resident = 1;
    /* One instruction's sums must fit even before the lending. */
    out->lends_registers =
        config->stages > 1 && consumer_waves(config) > target->matrix_waves &&
        (planner->shapes[0].by_waves || config->mfma == WAVE_ROWS ||
         columns / 2 + RESERVED_REGISTERS <= registers_available(planner, config, out));
    if (lds_bytes <= lds_share_bytes(target, 1) && has_registers(planner, config, 0, out))
        return true;
    return REFUSE("a %dx%dx%d tile cannot fit: with %d stages it needs %d bytes of LDS and %d "
                  "registers a lane, and can have %d and %d",
                  config->tile_m, config->tile_n, config->tile_k, config->stages, lds_bytes,
                  registers_needed(planner, config, out), lds_share_bytes(target, 1),
                  registers_available(planner, config, out));
}
