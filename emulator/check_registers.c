/* Registers that the descriptor does not declare, and registers that a load has yet to write. */
#include "emulator/checks.h"

/* The first register of that file beyond the descriptor's. */
static int register_limit(const HeddleEmuKernel *kernel, int reg) {
    int vgprs = (int)MIN(kernel->accum_offset, kernel->vector_registers);
    if (reg >= REG_A0)
        return REG_A0 + (int)kernel->vector_registers - vgprs;
    if (reg >= REG_V0)
        return REG_V0 + vgprs;
    return reg < REG_SGPR_END ? (int)kernel->scalar_registers : REG_V0;
}

const EmuOperand *undeclared_operand(const HeddleEmuKernel *kernel, const EmuInstruction *in) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->named_count;
         operand++)
        if (operand->count &&
            operand->first + operand->count > register_limit(kernel, operand->first))
            return operand;
    return NULL;
}

bool uses_registers(const EmuInstruction *in, int access, const EmuOperand *registers) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         operand++)
        if (operand->access & access && operand->count &&
            operand->first < registers->first + registers->count &&
            registers->first < operand->first + operand->count)
            return true;
    return false;
}

static void report_undeclared(const EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *operand = undeclared_operand(wave->kernel, in);
    int reg = operand->first, file = reg >= REG_A0 ? REG_A0 : reg >= REG_V0 ? REG_V0 : 0;
    emu_finding(wave, FINDING_REGISTER_LIMIT, in, NULL,
                "%s is beyond the %d such registers that the descriptor declares",
                register_name(reg + operand->count - 1).text,
                register_limit(wave->kernel, reg) - file);
}

static Queue queue_of(const EmuInstruction *in) {
    switch (in->unit) {
    case EMU_VMEM: return in->traits & IS_FLAT ? QUEUE_FLAT : QUEUE_VMEM;
    case EMU_LDS: return QUEUE_LDS;
    case EMU_SMEM: return QUEUE_SCALAR;
    default: return QUEUE_COUNT;
    }
}

static void report_early_use(const EmuWave *wave, const EmuInstruction *in,
                             const EmuOperand *operand, int reg) {
    const RegisterState *state = &wave->registers[reg];
    Queue queue = state->load_queue;
    bool ordered = queue == QUEUE_VMEM || queue == QUEUE_LDS;
    emu_finding(wave, FINDING_WAITCNT, in, &wave->kernel->code[state->load],
                "%s %s before s_waitcnt %s(%u) has covered its load by",
                operand->access & READS ? "reads" : "overwrites", register_name(reg).text,
                queue == QUEUE_VMEM || queue == QUEUE_FLAT ? "vmcnt" : "lgkmcnt",
                ordered ? wave->issued[queue] - state->load_sequence : 0);
}

static void check_loaded(const EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand) {
    /* Loads on one ordered queue land in order, so the later wins. */
    Queue queue = queue_of(in);
    bool follows = operand->access == WRITES && (queue == QUEUE_VMEM || queue == QUEUE_LDS);
    for (int reg = operand->first; reg < operand->first + operand->count; reg++) {
        const RegisterState *state = &wave->registers[reg];
        if (state->load_sequence > wave->completed[state->load_queue] &&
            !(follows && state->load_queue == queue))
            report_early_use(wave, in, operand, reg);
    }
}

void check_registers(EmuWave *wave, const EmuInstruction *in) {
    if (in->traits & IS_OVER_LIMIT)
        report_undeclared(wave, in);
    for (int i = 0; i < in->operand_count; i++)
        check_loaded(wave, in, &in->operands[i]);
    Queue queue = queue_of(in);
    if (queue == QUEUE_COUNT)
        return;
    wave->issued[queue]++;
    wave->issued[QUEUE_VMEM] += queue == QUEUE_FLAT;
    const EmuOperand *result = &in->operands[0];
    for (int i = 0; result->access & WRITES && i < result->count; i++) {
        RegisterState *state = &wave->registers[result->first + i];
        state->load = in->index;
        state->load_queue = queue;
        state->load_sequence = wave->issued[queue];
    }
}

static void wait_for(EmuWave *wave, Queue ordered, Queue unordered, int count) {
    if (wave->issued[ordered] - wave->completed[ordered] > (uint32_t)count)
        wave->completed[ordered] = wave->issued[ordered] - (uint32_t)count;
    if (count == 0)
        wave->completed[unordered] = wave->issued[unordered];
}

void wait_for_counts(EmuWave *wave, int vmcnt, int lgkmcnt) {
    wait_for(wave, QUEUE_VMEM, QUEUE_FLAT, vmcnt);
    wait_for(wave, QUEUE_LDS, QUEUE_SCALAR, lgkmcnt);
    if (wave->workgroup->run->checks)
        order_after_wait(wave);
}
