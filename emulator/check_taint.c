/* Follows values that nothing wrote, bit by bit, to where they matter: a store to memory, an
 * address or a branch.
 *
 * No instruction has a rule of its own. One that meets tainted bits is run again with other values
 * in those bits, and the bits of its result that move are tainted. So a mask, a select or a shift
 * that drops garbage drops its taint too, while 0 * garbage, which may be NaN, keeps it. */
#include "emulator/checks.h"

/* Tainted bits become (bits & keep) ^ flip. */
static const struct {
    uint32_t keep, flip;
} probes[] = {{0, UINT32_MAX}, {UINT32_MAX, UINT32_MAX}, {0, 0}, {UINT32_MAX, 0x80008000}};

enum {
    MFMA_PROBES = 2,
    MAX_WORDS = (3 * MAX_OPERAND_REGISTERS) * LANES /* of all operands of one instruction */
};

Origin register_origin(const EmuWave *wave, const EmuInstruction *in, int reg) {
    Origin origin = wave->registers[reg].origin;
    return origin.reader ? origin : origin_at(in, UNWRITTEN_REGISTER, (uint32_t)reg);
}

void update_tainted(EmuWave *wave, int reg, Origin origin) {
    uint32_t any = 0;
    for (int slot = slot_of(reg); slot < (is_vector_register(reg) ? slot_of(reg + 1) : reg + 1);
         slot++)
        any |= wave->taint[slot];
    wave->registers[reg].tainted = any;
    if (origin.reader)
        wave->registers[reg].origin = origin;
}

void report_taint(EmuWave *wave, const EmuInstruction *in, Origin origin, const char *role) {
    static const char *const doubts[] = {
        [DOUBT_PARTIAL_LANE] = "what a lane that is partly in range loads to LDS",
        [DOUBT_UNALIGNED_SOURCE] = "a load to LDS from an address that is no multiple of 4",
        [DOUBT_NAN_SCALE] = "a NaN scale on a block of zeros",
        [DOUBT_NAN_DIVISOR] = "a NaN scale in a conversion to a narrow float",
        [DOUBT_SCALE_OVERFLOW] = "two scales whose product overflows",
        [DOUBT_PARTIAL_SWAP] = "a lane swap with lanes off in EXEC"};
    const EmuInstruction *reader = &wave->kernel->code[origin.reader - 1];
    unsigned place = origin.place;
    if (origin.cause == RIVAL_WRITES) {
        const EmuInstruction *rival = &wave->kernel->code[place];
        emu_finding(wave, FINDING_LDS_RACE, MIN(reader, rival), MAX(reader, rival),
                    "writes LDS that is used later, with no wait and barrier between it and the "
                    "write of another value by");
        return;
    }
    if (origin.cause >= DOUBT_FIRST)
        emu_finding(wave, WARNING_UNCONFIRMED, in, reader,
                    "%s depends on %s, which is unconfirmed on the chip, at", role,
                    doubts[origin.cause]);
    else if (origin.cause == UNWRITTEN_REGISTER)
        emu_finding(wave, FINDING_UNWRITTEN, in, reader,
                    "%s depends on %s, which was unwritten when read by", role,
                    register_name((int)place).text);
    else if (origin.cause == UNWRITTEN_KERNARG)
        emu_finding(wave, FINDING_UNWRITTEN, in, reader,
                    "%s depends on kernarg byte %u, which no argument covers, read by", role,
                    place);
    else
        emu_finding(wave, origin.cause == UNWRITTEN_LDS ? FINDING_UNWRITTEN_LDS : FINDING_UNWRITTEN,
                    in, reader, "%s depends on %s byte %u, which was unwritten when read by", role,
                    origin.cause == UNWRITTEN_LDS ? "LDS" : "scratch", place);
}

void require_written(EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand,
                     uint64_t lanes, const char *role) {
    for (int reg = operand->first; reg < operand->first + operand->count; reg++) {
        if (!wave->registers[reg].tainted)
            continue;
        uint32_t any = 0;
        EACH_LANE (lane, lanes)
            any |= wave->taint[slot_of(reg) + (is_vector_register(reg) ? lane : 0)];
        if (any)
            report_taint(wave, in, register_origin(wave, in, reg), role);
    }
}

static int words_of(const EmuOperand *operand) {
    return operand->count * (is_vector(operand) ? LANES : 1);
}

/* Finds what taints the result, preferring a fault to a doubt and a source to lanes that merely
 * keep their old value. */
static bool find_taint(const EmuWave *wave, const EmuInstruction *in, Origin *origin) {
    bool keeps_lanes = in->unit == EMU_VALU &&
                       (exec_of(wave) != ALL_LANES || in->traits & (IS_DPP | IS_LANE_ACCESS));
    bool found = false;
    for (int i = in->operand_count - 1; i >= 0; i--) {
        const EmuOperand *operand = &in->operands[i];
        bool is_source = operand->access & READS;
        if (!is_source && !(keeps_lanes && is_vector(operand)))
            continue;
        for (int reg = operand->first; reg < operand->first + operand->count; reg++) {
            if (!wave->registers[reg].tainted)
                continue;
            if (is_source && (!origin->reader || origin->cause >= DOUBT_FIRST))
                *origin = register_origin(wave, in, reg);
            found = true;
        }
    }
    return found;
}

/* Copies every operand's registers to `saved`, or back. */
static void copy_operands(EmuWave *wave, const EmuInstruction *in, uint32_t *saved, bool back) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         operand++) {
        uint32_t *live = lanes_of(wave, operand->first);
        memcpy(back ? live : saved, back ? saved : live, (size_t)words_of(operand) * sizeof *live);
        saved += words_of(operand);
    }
}

static void apply_probe(EmuWave *wave, const EmuInstruction *in, const uint32_t *before,
                        size_t probe) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         operand++)
        for (int i = 0, slot = slot_of(operand->first); i < words_of(operand);
             i++, slot++, before++) {
            uint32_t other = (*before & probes[probe].keep) ^ probes[probe].flip;
            uint32_t taint =
                wave->registers[operand->first + i / (is_vector(operand) ? LANES : 1)].tainted
                    ? wave->taint[slot]
                    : 0;
            wave->value[slot] = (*before & ~taint) | (other & taint);
        }
}

/* No few probes can find the one value that a test for equality looks for. */
static uint64_t lanes_comparing_garbage(const EmuWave *wave, const EmuInstruction *in) {
    uint64_t lanes = 0;
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->named_count;
         operand++)
        for (int lane = 0; operand->access == READS && operand->count && lane < LANES; lane++)
            if (wave->taint[slot_of(operand->first) + (is_vector(operand) ? lane : 0)] ==
                UINT32_MAX)
                lanes |= 1ULL << lane;
    return in->unit == EMU_SALU ? lanes & 1 : lanes & exec_of(wave);
}

static void execute_with_probes(EmuWave *wave, const EmuInstruction *in, Origin origin) {
    uint32_t before[MAX_WORDS], result[MAX_WORDS], probed[MAX_WORDS], moved[MAX_WORDS];
    int words = 0;
    for (int i = 0; i < in->operand_count; i++)
        words += words_of(&in->operands[i]);
    uint64_t compared = in->traits & IS_COMPARE ? lanes_comparing_garbage(wave, in) : 0;
    memset(moved, 0, (size_t)words * sizeof *moved);
    copy_operands(wave, in, before, false);
    in->execute(wave, in);
    copy_operands(wave, in, result, false);
    wave->probing = true;
    for (size_t probe = 0; probe < (in->unit == EMU_MFMA ? MFMA_PROBES : COUNT_OF(probes));
         probe++) {
        apply_probe(wave, in, before, probe);
        in->execute(wave, in);
        copy_operands(wave, in, probed, false);
        for (int i = 0; i < words; i++)
            moved[i] |= probed[i] ^ result[i];
    }
    wave->probing = false;
    copy_operands(wave, in, result, true);

    const uint32_t *next = moved;
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         next += words_of(operand++)) {
        if (!(operand->access & WRITES))
            continue;
        uint32_t *taint = wave->taint + slot_of(operand->first);
        memcpy(taint, next, (size_t)words_of(operand) * sizeof *taint);
        for (int i = 0; i < operand->count; i++) {
            if (compared)
                taint[i] |= (uint32_t)(compared >> 32 * i);
            update_tainted(wave, operand->first + i, origin);
        }
    }
}

void clear_taint(EmuWave *wave, const EmuOperand *operand) {
    for (int reg = operand->first; reg < operand->first + operand->count; reg++)
        if (wave->registers[reg].tainted) {
            memset(wave->taint + slot_of(reg), 0,
                   (is_vector_register(reg) ? LANES : 1) * sizeof(uint32_t));
            wave->registers[reg].tainted = false;
        }
}

static void apply_doubt(EmuWave *wave, const EmuInstruction *in) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->named_count;
         operand++)
        for (int i = 0; operand->access & WRITES && i < operand->count; i++) {
            EACH_LANE (lane, wave->doubt.lanes[i])
                wave->taint[slot_of(operand->first + i) + lane] = UINT32_MAX;
            if (wave->doubt.lanes[i])
                update_tainted(wave, operand->first + i, origin_at(in, wave->doubt.cause, 0));
        }
    memset(&wave->doubt, 0, sizeof wave->doubt);
}

void execute_tracking_taint(EmuWave *wave, const EmuInstruction *in) {
    Origin origin = {0};
    if (find_taint(wave, in, &origin)) {
        execute_with_probes(wave, in, origin);
        const EmuOperand exec = {.first = REG_EXEC, .count = 2};
        require_written(wave, in, &exec, 1, "EXEC");
        clear_taint(wave, &exec);
    } else {
        in->execute(wave, in);
        for (int i = 0; i < in->operand_count; i++)
            if (in->operands[i].access & WRITES)
                clear_taint(wave, &in->operands[i]);
    }
    if (wave->doubt.cause)
        apply_doubt(wave, in);
}
