/* The wait states that software must insert (CDNA4 ISA 4.5 and 7.6, and LLVM's hazard recogniser).
 * The compiler has rules of its own; these are written apart so that each checks the other. */
#include "emulator/checks.h"

/* Fewer than `must` wait states corrupt data. Where sources disagree, the stricter wants `should`.
 */
typedef struct {
    int must, should;
} Need;

enum { LONGEST_NEED = 20, MFMA_C = 3 };

static Need firm(int waits) {
    return (Need){waits, waits};
}

static Need disputed(int waits) {
    return (Need){0, waits};
}

static bool is_valu(const EmuInstruction *in) {
    return in->unit == EMU_VALU || in->unit == EMU_MFMA;
}

static bool is_named(const EmuInstruction *in, const char *prefix) {
    return !strncmp(in->mnemonic, prefix, strlen(prefix));
}

static bool is_large_dgemm(const EmuMfma *mfma) {
    return mfma->mfma_class == MFMA_DGEMM && mfma->m == 16;
}

/* Until the result is in its registers. */
static int result_waits(const EmuMfma *mfma) {
    switch (mfma->mfma_class) {
    case MFMA_XDL: return mfma->passes + (mfma->passes == 2 ? 3 : 4);
    case MFMA_SGEMM: return mfma->passes + 2;
    default: return is_large_dgemm(mfma) ? 19 : 6;
    }
}

static int overlapped_accumulator_waits(const EmuMfma *first, const EmuMfma *second) {
    bool to_xdl = second->mfma_class == MFMA_XDL;
    switch (first->mfma_class) {
    case MFMA_XDL: return first->passes + (first->passes == 2 && !to_xdl ? 1 : 2);
    case MFMA_SGEMM: return to_xdl ? 0 : first->passes;
    default: return to_xdl ? 0 : is_large_dgemm(first) ? 17 : 4;
    }
}

static Need accumulator_need(const EmuInstruction *first, const EmuInstruction *second) {
    const EmuMfma *from = &first->mfma, *to = &second->mfma;
    const EmuOperand *d = &first->operands[0], *c = &second->operands[MFMA_C];
    int overlapped = overlapped_accumulator_waits(from, to);
    if (d->first != c->first || d->count != c->count)
        return firm(overlapped);
    int chained = from->mfma_class == MFMA_DGEMM ? (is_large_dgemm(from) ? 0 : 4)
                  : from->passes == 2            ? 2
                                                 : 0;
    if (!memcmp(from, to, sizeof *from))
        return firm(chained);
    return (Need){MIN(chained, overlapped), MAX(chained, overlapped)};
}

static Need read_after_mfma(const EmuInstruction *first, const EmuInstruction *second,
                            int operand) {
    if (second->unit == EMU_MFMA && operand == MFMA_C)
        return accumulator_need(first, second);
    if (!is_valu(second) && first->mfma.mfma_class == MFMA_DGEMM)
        return firm(is_large_dgemm(&first->mfma) ? 18 : 9);
    return firm(result_waits(&first->mfma));
}

static Need scalar_read_after_valu(const EmuInstruction *second, int operand) {
    if (second->unit == EMU_VMEM)
        return firm(operand < second->named_count ? 5 : 0);
    if (!is_valu(second))
        return firm(0);
    if ((second->traits & IS_LANE_ACCESS && operand == 2) ||
        (is_named(second, "v_div_fmas") && operand >= second->named_count))
        return firm(4);
    /* LLVM alone waits for a carry. It waits for a select mask too, but AMD's own kernels do not.
     */
    bool is_lane_mask = (second->traits & IS_CARRY && operand == 4) ||
                        (is_named(second, "v_cndmask") && operand == 3);
    return is_lane_mask ? disputed(2) : firm(2);
}

static bool is_dot_accumulator(const EmuInstruction *first, const EmuInstruction *second,
                               int operand) {
    return !strcmp(first->mnemonic, second->mnemonic) && (operand == 0 || operand == 3);
}

/* Of the next VALU to use the register. */
static Need partial_write_need(const EmuInstruction *first) {
    const EmuOperand *written = &first->operands[0];
    if (first->traits & IS_PARTIAL_WRITE && (first->traits & IS_SDWA || written->shift))
        return firm(1);
    /* LLVM has no wait after a conversion into the low half, and the ISA none after v_pk_* or
     * v_fma_mix*. LLVM's follows from the bit that op_sel_hi[0] shares with a destination's op_sel.
     */
    bool narrow_convert = first->traits & IS_PARTIAL_WRITE && written->type.bits <= 8;
    bool packed = (first->traits & (IS_PACKED | IS_PACKED_32) || is_named(first, "v_fma_mix")) &&
                  first->modifiers.op_sel_hi & 1;
    return disputed(narrow_convert || packed);
}

static Need vector_read_after_valu(const EmuInstruction *first, const EmuInstruction *second,
                                   int operand) {
    if (first->traits & IS_DOT && second->unit == EMU_MFMA)
        return disputed(3);
    if (first->traits & IS_DOT)
        return firm(is_dot_accumulator(first, second, operand) ? 0 : 3);
    if (second->unit == EMU_MFMA || second->traits & (IS_LANE_SWAP | IS_DPP))
        return firm(2);
    if (!is_valu(second))
        return firm(0);
    if ((second->traits & IS_LANE_ACCESS && operand == 1) ||
        (first->traits & ~second->traits & IS_TRANSCENDENTAL))
        return firm(1);
    return partial_write_need(first);
}

static Need read_after_write(const EmuInstruction *first, const EmuInstruction *second, int operand,
                             int reg) {
    if (first->unit == EMU_MFMA)
        return read_after_mfma(first, second, operand);
    if (first->unit == EMU_VALU)
        return is_vector_register(reg) ? vector_read_after_valu(first, second, operand)
                                       : scalar_read_after_valu(second, operand);
    if (first->unit == EMU_SALU && reg == REG_M0 && second->traits & IS_TO_LDS &&
        operand >= second->named_count)
        return second->traits & IS_BUFFER ? disputed(1) : firm(1);
    return firm(0);
}

static Need write_after_write(const EmuInstruction *first, const EmuInstruction *second, int reg) {
    if (second->unit == EMU_MFMA)
        return firm(0);
    if (first->traits & IS_DOT)
        return firm(strcmp(first->mnemonic, second->mnemonic) ? 3 : 0);
    /* LLVM alone has these two. */
    if (first->unit == EMU_VALU && second->traits & IS_DPP && is_vector_register(reg))
        return disputed(2);
    if (first->unit != EMU_MFMA)
        return disputed(is_valu(second) ? partial_write_need(first).should : 0);
    return is_large_dgemm(&first->mfma) ? (Need){11, 19} : firm(result_waits(&first->mfma));
}

static Need write_after_read(const EmuInstruction *first, const EmuInstruction *second) {
    if (first->unit == EMU_MFMA)
        return firm(second->unit == EMU_MFMA ? 0 : first->mfma.passes - 1);
    if (!is_valu(second))
        return disputed(1);
    /* The ISA and LLVM exempt an SGPR soffset, though the chip has been seen to need a wait. */
    bool exempt = first->traits & IS_BUFFER && first->operands[first->named_count - 1].count;
    return exempt ? disputed(2) : firm(2);
}

/* The operand that the instruction goes on reading after it has issued. */
static const EmuOperand *read_late(const EmuInstruction *in) {
    if (in->unit == EMU_MFMA && in->mfma.mfma_class == MFMA_XDL)
        return &in->operands[MFMA_C];
    const EmuOperand *data = stored_operand(in);
    return data && data->count > 2 ? data : NULL;
}

/* The instruction of that moment, or NULL if it is too long ago to matter. */
static const EmuInstruction *recent(const EmuWave *wave, Moment moment) {
    return wave->clock - moment.clock < LONGEST_NEED ? &wave->kernel->code[moment.instruction]
                                                     : NULL;
}

static void require(const EmuWave *wave, const EmuInstruction *in, Moment since, Need need,
                    const char *verb, int reg) {
    int waits = (int)(wave->clock - since.clock);
    if (waits >= need.should)
        return;
    const EmuInstruction *first = recent(wave, since);
    /* An MFMA only needs time, which instructions that take several slots also give it. */
    bool has_had_time = first->unit == EMU_MFMA && (int)(wave->slots - since.slots) >= need.must;
    bool is_short = waits < need.must;
    emu_finding(wave, is_short && !has_had_time ? FINDING_HAZARD : WARNING_HAZARD, in, first,
                "%s%s with %d of the %d wait states %s after", verb,
                reg < 0 ? "" : register_name(reg).text, waits, need.should,
                !is_short      ? "that the stricter source asks for"
                : has_had_time ? "asked for, though slow instructions fill the time,"
                               : "needed");
}

static void check_operand(const EmuWave *wave, const EmuInstruction *in, int index) {
    const EmuOperand *operand = &in->operands[index];
    for (int reg = operand->first; reg < operand->first + operand->count; reg++) {
        const RegisterState *state = &wave->registers[reg];
        const EmuInstruction *writer = recent(wave, state->written);
        if (writer && operand->access & READS) {
            Need need = read_after_write(writer, in, index, reg);
            /* LLVM does not count it as a read when SDWA keeps the rest of its result's register.
             */
            if (index == 0 && in->traits & IS_SDWA && !(writer->traits & IS_PARTIAL_WRITE))
                need.must = 0;
            require(wave, in, state->written, need, "reads ", reg);
        }
        if (!(operand->access & WRITES))
            continue;
        if (writer)
            require(wave, in, state->written, write_after_write(writer, in, reg), "overwrites ",
                    reg);
        const EmuInstruction *reader = recent(wave, state->read_late);
        if (reader)
            require(wave, in, state->read_late, write_after_read(reader, in), "overwrites ", reg);
    }
}

static void require_after_valu(const EmuWave *wave, const EmuInstruction *in, int pair, Need need) {
    for (int reg = pair; reg < pair + 2; reg++) {
        Moment written = wave->registers[reg].written;
        const EmuInstruction *writer = recent(wave, written);
        if (writer && writer->unit == EMU_VALU)
            require(wave, in, written, need, "depends on ", reg);
    }
}

static void check_masks(const EmuWave *wave, const EmuInstruction *in) {
    if (in->traits & IS_DPP)
        require_after_valu(wave, in, REG_EXEC, firm(5));
    else if (in->unit == EMU_VMEM)
        require_after_valu(wave, in, REG_EXEC, disputed(5));
    else if (in->unit == EMU_MFMA || in->traits & (IS_LANE_ACCESS | IS_LANE_SWAP))
        require_after_valu(wave, in, REG_EXEC, firm(4));
    for (int i = 0; i < in->named_count; i++) {
        int reg = in->operands[i].first;
        if (reg == REG_VCCZ || reg == REG_EXECZ)
            require_after_valu(wave, in, reg == REG_VCCZ ? REG_VCC : REG_EXEC, firm(5));
    }
}

static void check_hardware_register(EmuWave *wave, const EmuInstruction *in) {
    bool sets_vskip = is_named(in, "s_setvskip"), sets = sets_vskip || is_named(in, "s_setreg");
    if (!sets && !is_named(in, "s_getreg"))
        return;
    const EmuInstruction *setter = recent(wave, wave->set_register);
    if (setter && (setter->immediate & 63) == (in->immediate & 63) &&
        !(sets && (sets_vskip || is_named(setter, "s_setvskip"))))
        require(wave, in, wave->set_register, firm(2), "uses the hardware register", -1);
    if (sets)
        wave->set_register = (Moment){in->index, wave->clock + 1, wave->slots + 1};
}

static bool overwrites_source(const EmuInstruction *writer, const EmuInstruction *reader) {
    return writer->operands[0].access & WRITES &&
           uses_registers(reader, READS, &writer->operands[0]);
}

/* After a page fault, a run of adjacent memory instructions of one kind starts again. */
static void check_replay(EmuWave *wave, const EmuInstruction *in) {
    const EmuInstruction *code = wave->kernel->code;
    if (wave->clause.clock != wave->clock || code[wave->clause.last].unit != in->unit)
        wave->clause.first = in->index;
    wave->clause.last = in->index;
    wave->clause.clock = wave->clock + 1;
    bool loaded = false;
    for (const EmuInstruction *other = code + wave->clause.first; other < code + in->index;
         other++) {
        loaded |= other->operands[0].access & WRITES;
        if (loaded && (overwrites_source(in, other) || overwrites_source(other, in) ||
                       overwrites_source(in, in) || overwrites_source(other, other)))
            emu_finding(wave, FINDING_HAZARD, in, other,
                        "a register that a replay after a page fault would read again is "
                        "overwritten; use xnack-, or put another instruction between this and");
    }
}

/* LLVM alone has this rule, which holds whatever the registers. */
static void check_f64_fma(const EmuWave *wave, const EmuInstruction *in) {
    if (recent(wave, wave->last_dgemm) && (is_named(in, "v_fma_f64") || is_named(in, "v_fmac_f64")))
        require(wave, in, wave->last_dgemm, disputed(2), "issues", -1);
}

/* An MFMA waits for the matrix core, which the one before holds for a slot a pass. What a branch or
 * a barrier costs is unconfirmed; they are given one slot more than a plain instruction. */
static void advance_clocks(EmuWave *wave, const EmuInstruction *in) {
    uint32_t wait_states = 1 + (in->unit == EMU_NOP ? (uint32_t)in->immediate : 0);
    if (in->unit == EMU_MFMA) {
        if (wave->matrix_free_slot - wave->slots < LONGEST_NEED)
            wave->slots = wave->matrix_free_slot;
        wave->matrix_free_slot = wave->slots + in->mfma.passes;
    }
    wave->clock += wait_states;
    wave->slots += wait_states + (in->unit == EMU_BRANCH || in->unit == EMU_BARRIER);
}

void check_hazards(EmuWave *wave, const EmuInstruction *in) {
    for (int i = 0; i < in->operand_count; i++)
        check_operand(wave, in, i);
    if (is_valu(in) || in->unit == EMU_VMEM)
        check_masks(wave, in);
    if (in->unit == EMU_VALU)
        check_f64_fma(wave, in);
    else if (in->unit == EMU_SALU)
        check_hardware_register(wave, in);
    else if (wave->kernel->replays && (in->unit == EMU_VMEM || in->unit == EMU_SMEM))
        check_replay(wave, in);

    advance_clocks(wave, in);
    Moment now = {in->index, wave->clock, wave->slots};
    if (in->unit == EMU_MFMA && in->mfma.mfma_class == MFMA_DGEMM)
        wave->last_dgemm = now;
    const EmuOperand *late = read_late(in);
    for (int i = 0; late && i < late->count; i++)
        wave->registers[late->first + i].read_late = now;
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         operand++)
        for (int i = 0; operand->access & WRITES && i < operand->count; i++)
            wave->registers[operand->first + i].written = now;
}
