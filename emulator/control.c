/* Branches, waits, barriers and the MODE register. */
#include "emulator/checks.h"
#include "emulator/decode.h"

enum { HARDWARE_MODE = 1 };

static void wait_counts(EmuWave *wave, const EmuInstruction *in) {
    wait_for_counts(wave, in->modifiers.vmcnt, in->modifiers.lgkmcnt);
}

static void arrive(EmuWave *wave, const EmuInstruction *in) {
    (void)in;
    wave->state = WAVE_AT_BARRIER;
}

static void end(EmuWave *wave, const EmuInstruction *in) {
    (void)in;
    wait_for_counts(wave, 0, 0);
    wave->state = WAVE_ENDED;
}

static void trap(EmuWave *wave, const EmuInstruction *in) {
    emu_finding(wave, FINDING_ILLEGAL, in, NULL, "the wave trapped");
    end(wave, in);
}

static void jump(EmuWave *wave, const EmuInstruction *in, const EmuInstruction *target) {
    if (!target)
        emu_unsupported(wave, in, "it goes to no instruction of this kernel");
    wave->next = target;
}

static void branch(EmuWave *wave, const EmuInstruction *in) {
    jump(wave, in, in->target == UINT32_MAX ? NULL : &wave->kernel->code[in->target]);
}

static bool condition_is_set(EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *condition = &in->operands[1];
    uint64_t bits = scalar_read(wave, condition);
    uint64_t taint = pair_of(wave->taint + condition->first) & low_bits(32 * condition->count);
    if (taint && !(bits & ~taint))
        require_written(wave, in, condition, 1, "the branch");
    return bits;
}

static void branch_if_set(EmuWave *wave, const EmuInstruction *in) {
    if (condition_is_set(wave, in))
        branch(wave, in);
}

static void branch_if_clear(EmuWave *wave, const EmuInstruction *in) {
    if (!condition_is_set(wave, in))
        branch(wave, in);
}

static void get_pc(EmuWave *wave, const EmuInstruction *in) {
    scalar_write(wave, &in->operands[0], (uintptr_t)wave->kernel->image + in->address + 4);
}

static void set_pc(EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *source = &in->operands[in->named_count - 1];
    require_written(wave, in, source, 1, "the branch");
    jump(wave, in,
         emu_instruction_at(wave->kernel,
                            scalar_read(wave, source) - (uintptr_t)wave->kernel->image));
}

static void link_return(EmuWave *wave, const EmuInstruction *in) {
    get_pc(wave, in);
    clear_taint(wave, &in->operands[0]);
}

static void swap_pc(EmuWave *wave, const EmuInstruction *in) {
    set_pc(wave, in);
    link_return(wave, in);
}

static void call(EmuWave *wave, const EmuInstruction *in) {
    branch(wave, in);
    link_return(wave, in);
}

/* The bits of MODE that s_getreg or s_setreg names. */
static uint32_t mode_field(const EmuWave *wave, const EmuInstruction *in, int *shift) {
    if ((in->immediate & 63) != HARDWARE_MODE)
        emu_unsupported(wave, in, "MODE is the only hardware register that the emulator has");
    *shift = in->immediate >> 6 & 31;
    return (uint32_t)(low_bits((uint64_t)(in->immediate >> 11) + 1) << *shift);
}

static void get_mode(EmuWave *wave, const EmuInstruction *in) {
    int shift;
    uint32_t field = mode_field(wave, in, &shift);
    scalar_write(wave, &in->operands[0], (wave->mode & field) >> shift);
}

static void set_mode(EmuWave *wave, const EmuInstruction *in) {
    int shift;
    uint32_t field = mode_field(wave, in, &shift);
    require_written(wave, in, &in->operands[0], 1, "MODE");
    if (wave->probing)
        return;
    uint32_t changed =
        (wave->mode ^ (uint32_t)scalar_read(wave, &in->operands[0]) << shift) & field;
    if (changed & MODE_VSKIP)
        emu_unsupported(wave, in, "the emulator changes VSKIP only by s_setvskip");
    wave->mode ^= changed;
    if (wave->mode & MODE_ROUNDING)
        emu_unsupported(wave, in, "the emulator only rounds to nearest");
}

static void set_vskip(EmuWave *wave, const EmuInstruction *in) {
    if (wave->probing)
        return;
    const EmuOperand *bits = &in->operands[0];
    uint32_t bit = 1U << scalar_read(wave, &in->operands[1]) % 32;
    require_written(wave, in, &in->operands[1], 1, "VSKIP");
    if (bits->count && wave->taint[bits->first] & bit)
        require_written(wave, in, bits, 1, "VSKIP");
    wave->mode &= ~(uint32_t)MODE_VSKIP;
    wave->mode |= scalar_read(wave, bits) & bit ? MODE_VSKIP : 0;
}

static void set_index(EmuWave *wave, const EmuInstruction *in) {
    wave->value[REG_M0] =
        (wave->value[REG_M0] & ~0xFFU) | (scalar_read(wave, &in->operands[0]) & 0xFF);
}

static void start_indexing(EmuWave *wave, const EmuInstruction *in) {
    set_index(wave, in);
    wave->value[REG_M0] = (wave->value[REG_M0] & ~(15U << M0_INDEXED_OPERANDS)) |
                          (uint32_t)(in->immediate >> 8 & 15) << M0_INDEXED_OPERANDS;
    wave->mode |= MODE_INDEXING;
}

static void stop_indexing(EmuWave *wave, const EmuInstruction *in) {
    (void)in;
    wave->mode &= ~(uint32_t)MODE_INDEXING;
}

static const struct {
    const char *mnemonic;
    void (*execute)(EmuWave *wave, const EmuInstruction *in);
    EmuUnit unit;
    bool has_result;
    uint16_t implicit; /* a register that it reads, or with M0 changes */
} controls[] = {
    {"s_nop", do_nothing, EMU_NOP, false, 0},
    {"s_waitcnt", wait_counts, EMU_WAITCNT, false, 0},
    {"s_barrier", arrive, EMU_BARRIER, false, 0},
    {"s_setprio", do_nothing, EMU_SETPRIO, false, 0},
    {"s_sleep", do_nothing, EMU_HINT, false, 0},
    {"s_wakeup", do_nothing, EMU_HINT, false, 0},
    {"s_icache_inv", do_nothing, EMU_HINT, false, 0},
    {"s_dcache_inv", do_nothing, EMU_HINT, false, 0},
    {"s_dcache_wb", do_nothing, EMU_HINT, false, 0},
    {"s_ttracedata", do_nothing, EMU_HINT, false, 0},
    {"s_endpgm", end, EMU_END, false, 0},
    {"s_trap", trap, EMU_END, false, 0},
    {"s_branch", branch, EMU_BRANCH, false, 0},
    {"s_cbranch_scc0", branch_if_clear, EMU_BRANCH, false, REG_SCC},
    {"s_cbranch_scc1", branch_if_set, EMU_BRANCH, false, REG_SCC},
    {"s_cbranch_vccz", branch_if_clear, EMU_BRANCH, false, REG_VCC},
    {"s_cbranch_vccnz", branch_if_set, EMU_BRANCH, false, REG_VCC},
    {"s_cbranch_execz", branch_if_clear, EMU_BRANCH, false, REG_EXEC},
    {"s_cbranch_execnz", branch_if_set, EMU_BRANCH, false, REG_EXEC},
    {"s_setpc_b64", set_pc, EMU_BRANCH, false, 0},
    {"s_swappc_b64", swap_pc, EMU_BRANCH, true, 0},
    {"s_call_b64", call, EMU_BRANCH, true, 0},
    {"s_getpc_b64", get_pc, EMU_SALU, true, 0},
    {"s_getreg_b32", get_mode, EMU_SALU, true, 0},
    {"s_setreg_b32", set_mode, EMU_SALU, false, 0},
    {"s_setreg_imm32_b32", set_mode, EMU_SALU, false, 0},
    {"s_setvskip", set_vskip, EMU_SALU, false, 0},
    {"s_set_gpr_idx_on", start_indexing, EMU_SALU, false, REG_M0},
    {"s_set_gpr_idx_idx", set_index, EMU_SALU, false, REG_M0},
    {"s_set_gpr_idx_off", stop_indexing, EMU_SALU, false, 0},
};

bool decode_control(EmuInstruction *in, const Name *name) {
    (void)name;
    size_t row = 0;
    while (strcmp(in->mnemonic, controls[row].mnemonic) != 0)
        if (++row == COUNT_OF(controls))
            return false;
    in->unit = controls[row].unit;
    in->execute = controls[row].execute;
    if (controls[row].has_result)
        in->operands[0].access = WRITES;
    int implicit = controls[row].implicit;
    if (implicit)
        add_implicit_operand(in, implicit, implicit == REG_VCC || implicit == REG_EXEC ? 2 : 1,
                             implicit == REG_M0 ? READS | WRITES : READS);
    if (in->execute == set_vskip)
        in->immediate = HARDWARE_MODE;
    if (in->unit == EMU_NOP)
        in->immediate &= 15;
    if (in->unit == EMU_WAITCNT) {
        in->modifiers.vmcnt = (in->immediate & 15) | (in->immediate >> 14) << 4;
        in->modifiers.lgkmcnt = in->immediate >> 8 & 15;
    }
    return true;
}
