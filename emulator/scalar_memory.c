/* Scalar loads, stores and atomics (CDNA4 ISA 8). */
#include "emulator/transfer.h"

enum { MAX_DWORDS = 16 };

static void locate(EmuWave *wave, const EmuInstruction *in) {
    EmuWorkgroup *workgroup = wave->workgroup;
    const EmuOperand *base = &in->operands[1], *offset_operand = &in->operands[2];
    require_written(wave, in, base, 1, "the address");
    require_written(wave, in, offset_operand, 1, "the address");
    uint64_t offset =
        (scalar_read(wave, offset_operand) + (uint64_t)(int64_t)in->modifiers.offset) & ~3ULL;
    uint64_t address = scalar_read(wave, base) & ~3ULL, bytes = in->access_bytes;
    if (in->traits & IS_BUFFER) {
        const uint32_t *words = wave->value + base->first;
        uint64_t size = (uint64_t)words[2] * MAX(words[1] >> 16 & 0x3FFF, 1);
        address &= low_bits(48);
        bytes = offset < size ? MIN(bytes, (size - offset) & ~3ULL) : 0;
    }
    workgroup->access.memory_address[0] = address + offset;
    workgroup->access.memory_lanes = bytes > 0;
    workgroup->access.lds_lanes = 0;
    workgroup->bytes_in_range[0] = (uint8_t)bytes;
}

/* Bytes that no argument covers never reach the kernel. */
static void taint_kernargs(EmuWave *wave, const EmuInstruction *in, uint64_t address) {
    const EmuRun *run = wave->workgroup->run;
    const EmuOperand *result = &in->operands[0];
    clear_taint(wave, result);
    for (int i = 0; i < result->count; i++) {
        uint64_t offset = address + 4 * (uint64_t)i - (uintptr_t)run->kernarg;
        if (offset >= run->kernarg_bytes || !run->checks)
            continue;
        memcpy(&wave->taint[result->first + i], run->kernarg_taint + offset, sizeof(uint32_t));
        update_tainted(wave, result->first + i, origin_at(in, UNWRITTEN_KERNARG, (uint32_t)offset));
    }
}

static void execute(EmuWave *wave, const EmuInstruction *in) {
    const EmuWorkgroup *workgroup = wave->workgroup;
    const EmuOperand *data = &in->operands[0];
    uint32_t words[MAX_DWORDS] = {0};
    if (data->access & READS) {
        require_written(wave, in, data, 1, "the stored value");
        memcpy(words, wave->value + data->first, data->count * sizeof *words);
    }
    if (workgroup->access.memory_lanes)
        access_memory(wave, in, workgroup->access.memory_address[0], workgroup->bytes_in_range[0],
                      words);
    wave->loops.polled |= in->modifiers.glc;
    if (data->access & WRITES) {
        memcpy(wave->value + data->first, words, in->access_bytes);
        taint_kernargs(wave, in, workgroup->access.memory_address[0]);
    }
}

bool decode_scalar_memory(EmuInstruction *in, const Name *name) {
    const char *buffer = after_prefix(name->stem, "s_buffer_"), *rest;
    const char *operation = buffer ? buffer : name->stem + strlen("s_");
    if ((rest = after_prefix(operation, "load_")) && decode_width(in, rest)) {
        in->traits |= IS_LOAD;
        in->operands[0].access = WRITES;
    } else if ((rest = after_prefix(operation, "store_")) && decode_width(in, rest)) {
        in->traits |= IS_STORE;
    } else if ((rest = after_prefix(operation, "atomic_")) && decode_atomic(in, rest)) {
        in->operands[0].access |= in->modifiers.glc ? WRITES : 0;
    } else {
        return false;
    }
    in->traits |= buffer ? IS_BUFFER : 0;
    in->unit = EMU_SMEM;
    in->locate = locate;
    in->execute = execute;
    return true;
}
