/* Vector instructions that move data between lanes or registers, and compute nothing. */
#include "emulator/vector.h"

enum { ROW = 16, NO_LANE = LANES };

static int dpp_source(const EmuModifiers *modifiers, int lane) {
    int count = modifiers->dpp_argument, row = lane & -ROW, column = lane % ROW;
    switch (modifiers->dpp) {
    case DPP_QUAD: return (lane & -4) + (count >> lane % 4 * 2 & 3);
    case DPP_SHL: return column + count < ROW ? lane + count : NO_LANE;
    case DPP_SHR: return column >= count ? lane - count : NO_LANE;
    case DPP_ROR: return row + (column + ROW - count) % ROW;
    case DPP_WAVE_SHL: return lane + 1;
    case DPP_WAVE_ROL: return (lane + 1) % LANES;
    case DPP_WAVE_SHR: return lane ? lane - 1 : NO_LANE;
    case DPP_WAVE_ROR: return (lane + LANES - 1) % LANES;
    case DPP_MIRROR: return lane ^ 15;
    case DPP_HALF_MIRROR: return lane ^ 7;
    case DPP_BCAST: return lane <= count ? NO_LANE : count == 15 ? row - 1 : count;
    default: return row + count % ROW;
    }
}

uint64_t dpp_sources(const EmuWave *wave, const EmuInstruction *in, uint8_t *from) {
    const EmuModifiers *modifiers = &in->modifiers;
    uint64_t exec = exec_of(wave), active = 0;
    for (int lane = 0; lane < LANES; lane++) {
        unsigned source = (unsigned)dpp_source(modifiers, lane);
        bool valid = source < LANES && exec >> source & 1;
        from[lane] = (uint8_t)(valid ? source : NO_LANE);
        if ((valid || modifiers->bound_ctrl) &&
            modifiers->row_mask >> lane / ROW & modifiers->bank_mask >> lane / 4 % 4 & 1)
            active |= 1ULL << lane;
    }
    return active & exec;
}

static void read_first_lane(EmuWave *wave, const EmuInstruction *in) {
    uint64_t lane = (uint64_t)MAX(lowest_bit(exec_of(wave)), 0);
    scalar_write(wave, &in->operands[0], lane_read(wave, &in->operands[1], lane));
}

static void read_lane(EmuWave *wave, const EmuInstruction *in) {
    uint64_t lane = scalar_read(wave, &in->operands[2]) % LANES;
    scalar_write(wave, &in->operands[0], lane_read(wave, &in->operands[1], lane));
}

static void write_lane(EmuWave *wave, const EmuInstruction *in) {
    uint64_t lane = scalar_read(wave, &in->operands[2]) % LANES;
    lanes_of(wave, in->operands[0].first)[lane] = (uint32_t)scalar_read(wave, &in->operands[1]);
}

static void swap(uint32_t *left, uint32_t *right) {
    uint32_t held = *left;
    *left = *right;
    *right = held;
}

static void swap_registers(EmuWave *wave, const EmuInstruction *in) {
    EACH_LANE (lane, exec_of(wave))
        swap(lanes_of(wave, in->operands[0].first) + lane,
             lanes_of(wave, in->operands[1].first) + lane);
}

/* The first operand's odd runs of lanes change places with the second's even ones. */
static void swap_lanes(EmuWave *wave, const EmuInstruction *in) {
    int run = in->immediate;
    uint32_t *first = lanes_of(wave, in->operands[0].first),
             *second = lanes_of(wave, in->operands[1].first);
    for (int lane = 0; lane < LANES; lane++)
        if (lane & run)
            swap(first + lane, second + lane - run);
    if (exec_of(wave) != ALL_LANES && !wave->probing) {
        wave->doubt.cause = DOUBT_PARTIAL_SWAP;
        wave->doubt.lanes[0] = ALL_LANES;
    }
}

static void move_halves(EmuWave *wave, const EmuInstruction *in) {
    EACH_LANE (lane, exec_of(wave)) {
        uint64_t sources[] = {lane_read(wave, &in->operands[1], lane),
                              lane_read(wave, &in->operands[2], lane)};
        for (int half = 0; half < 2; half++)
            lanes_of(wave, in->operands[0].first + half)[lane] =
                (uint32_t)(sources[half] >> 32 * (in->modifiers.op_sel >> half & 1));
    }
}

bool decode_lane_move(EmuInstruction *in, const Name *name) {
    static const struct {
        const char *stem;
        void (*execute)(EmuWave *wave, const EmuInstruction *in);
        uint32_t traits;
        int run;
    } moves[] = {{"v_readfirstlane", read_first_lane, IS_LANE_ACCESS, 0},
                 {"v_readlane", read_lane, IS_LANE_ACCESS, 0},
                 {"v_writelane", write_lane, IS_LANE_ACCESS, 0},
                 {"v_permlane16_swap", swap_lanes, IS_LANE_SWAP, 16},
                 {"v_permlane32_swap", swap_lanes, IS_LANE_SWAP, 32},
                 {"v_swap", swap_registers, 0, 0},
                 {"v_pk_mov", move_halves, IS_PACKED_32, 0},
                 {"v_nop", do_nothing, 0, 0}};
    size_t row = 0;
    while (strcmp(name->stem, moves[row].stem) != 0)
        if (++row == COUNT_OF(moves))
            return false;
    in->unit = EMU_VALU;
    in->execute = moves[row].execute;
    in->traits |= moves[row].traits;
    in->immediate = moves[row].run;
    for (int i = 0; i < in->named_count; i++)
        set_operand_type(&in->operands[i], name->last);
    if (strstr(name->stem, "swap"))
        in->operands[0].access = in->operands[1].access = READS | WRITES;
    else
        in->operands[0].access = WRITES;
    return true;
}
