/* buffer_*, global_*, flat_* and scratch_* instructions (CDNA4 ISA 9 and 10). */
#include "emulator/transfer.h"

enum { M0_ADDRESS_BITS = 18, DESCRIPTOR_SWIZZLE = 31, DESCRIPTOR_ADD_LANE = 23 };

static void report_outside(EmuWave *wave, const EmuInstruction *in, uint64_t address,
                           uint32_t bytes, const Allocation *below) {
    enum { NEAR_BYTES = 1 << 15 };
    const Allocations *all = &wave->workgroup->run->allocations;
    const Allocation *above = allocation_below(all, address + NEAR_BYTES);
    bool is_past = below && address - (uintptr_t)below->start < below->bytes + NEAR_BYTES;
    const Allocation *near = is_past ? below : above == below ? NULL : above;
    const char *verb = in->traits & IS_LOAD ? "reads" : "writes";
    if (!near && address <= UINT32_MAX)
        emu_finding(wave, FINDING_NULL_POINTER, in, NULL,
                    "%s %u bytes at offset %lu of a null pointer", verb, bytes, address);
    else if (near)
        emu_finding(wave, FINDING_OUT_OF_BOUNDS, in, NULL,
                    "%s %u bytes at offset %ld of an allocation of %lu bytes", verb, bytes,
                    (int64_t)(address - (uintptr_t)near->start), near->bytes);
    else
        emu_finding(wave, FINDING_OUT_OF_BOUNDS, in, NULL, "%s %u bytes at 0x%lx, in no allocation",
                    verb, bytes, address);
}

void access_memory(EmuWave *wave, const EmuInstruction *in, uint64_t address, uint32_t bytes,
                   void *data) {
    const EmuRun *run = wave->workgroup->run;
    const Allocation *allocation = allocation_below(&run->allocations, address);
    if (!allocation_holds(allocation, address, bytes)) {
        report_outside(wave, in, address, bytes, allocation);
        return;
    }
    char *memory = allocation->start + (address - (uintptr_t)allocation->start);
    if (allocation->kind == ALLOCATION_UNBACKED) {
        if (in->traits & IS_ATOMIC)
            memset(data, 0, bytes);
        return;
    }
    if (allocation->kind == ALLOCATION_CONSTANT && !(in->traits & IS_LOAD)) {
        emu_finding(wave, FINDING_OUT_OF_BOUNDS, in, NULL, "writes to its own arguments or code");
        return;
    }
    if (in->traits & IS_ATOMIC && address % bytes)
        emu_finding(wave, FINDING_ILLEGAL, in, NULL, "the atomic's address is no multiple of %u",
                    bytes);
    if (run->checks && allocation->kind != ALLOCATION_CONSTANT)
        check_global_access(wave, in, memory, bytes, data);
    else if (in->traits & IS_LOAD)
        memcpy(data, memory, bytes);
    else if (in->traits & IS_STORE)
        memcpy(memory, data, bytes);
    if (in->traits & IS_ATOMIC)
        apply_atomic(wave, in, memory, data);
}

static void locate_in_lds(EmuWave *wave, const EmuInstruction *in) {
    EmuAccess *access = &wave->workgroup->access;
    access->lds_lanes = in->traits & IS_TO_LDS ? exec_of(wave) : 0;
    if (!access->lds_lanes)
        return;
    uint32_t m0 = wave->value[REG_M0] & (uint32_t)low_bits(M0_ADDRESS_BITS);
    require_written(wave, in, &in->operands[in->named_count], 1, "the LDS address");
    if (m0 % 4)
        emu_finding(wave, FINDING_ILLEGAL, in, NULL, "m0 is %u, which is no multiple of 4", m0);
    for (uint32_t lane = 0; lane < LANES; lane++)
        access->lds_address[0][lane] =
            m0 + (uint32_t)in->modifiers.offset + lane * (in->access_bytes > 4 ? 16 : 4);
}

/* Each dword is checked alone, and soffset counts. */
static uint8_t bytes_in_range(const EmuInstruction *in, uint64_t offset, uint64_t records) {
    if (offset + in->access_bytes <= records)
        return in->access_bytes;
    return offset < records && !(in->traits & IS_ATOMIC) ? (records - offset) & ~3ULL : 0;
}

static void locate_in_buffer(EmuWave *wave, const EmuInstruction *in) {
    EmuWorkgroup *workgroup = wave->workgroup;
    const EmuModifiers *modifiers = &in->modifiers;
    const EmuOperand *soffset = &in->operands[in->named_count - 1], *resource = soffset - 1,
                     *vector = soffset - 2;
    uint64_t exec = exec_of(wave);
    for (const EmuOperand *operand = vector; operand <= soffset; operand++)
        require_written(wave, in, operand, exec, "the address");
    const uint32_t *words = wave->value + resource->first;
    if (exec && (words[1] >> DESCRIPTOR_SWIZZLE || words[3] >> DESCRIPTOR_ADD_LANE & 1) &&
        workgroup->run->checks)
        emu_unsupported(wave, in, "the emulator has no swizzled or per-lane buffers");
    uint64_t base = (pair_of(words) & low_bits(48)), stride = words[1] >> 16 & 0x3FFF;
    uint64_t records = words[3] >> 15 & 15 ? words[2] : 0; /* data format 0 is unbound */
    uint64_t scalar_offset = (uint32_t)scalar_read(wave, soffset);
    workgroup->access.memory_lanes = 0;
    EACH_LANE (lane, exec) {
        uint64_t pair = lane_read(wave, vector, lane),
                 index = modifiers->idxen ? (uint32_t)pair : 0;
        uint32_t own = modifiers->offen ? (uint32_t)(pair >> 32 * modifiers->idxen) : 0;
        uint64_t offset = (uint32_t)(own + (uint32_t)modifiers->offset) + scalar_offset;
        uint8_t bytes = modifiers->idxen && stride ? (index < records ? in->access_bytes : 0)
                                                   : bytes_in_range(in, offset, records);
        workgroup->access.memory_address[lane] = base + index * stride + offset;
        workgroup->access.memory_lanes |= (uint64_t)(bytes > 0) << lane;
        workgroup->bytes_in_range[lane] = bytes;
    }
    locate_in_lds(wave, in);
}

/* A vector address or offset comes first or after the result, and a scalar base comes last. */
static void locate_by_pointer(EmuWave *wave, const EmuInstruction *in) {
    EmuWorkgroup *workgroup = wave->workgroup;
    const EmuOperand *vector = &in->operands[in->operands[0].access == WRITES];
    const EmuOperand *base =
        in->traits & IS_FLAT ? &(const EmuOperand){0} : &in->operands[in->named_count - 1];
    uint64_t exec = exec_of(wave),
             start = scalar_read(wave, base) + (uint64_t)(int64_t)in->modifiers.offset;
    require_written(wave, in, vector, exec, "the address");
    require_written(wave, in, base, exec, "the address");
    EACH_LANE (lane, exec) {
        uint64_t address = start + lane_read(wave, vector, lane);
        workgroup->access.memory_address[lane] =
            in->traits & IS_SCRATCH ? (uint32_t)address : address;
    }
    memset(workgroup->bytes_in_range, in->access_bytes, LANES);
    workgroup->access.memory_lanes = exec;
    locate_in_lds(wave, in);
}

static void access_scratch(EmuWave *wave, const EmuInstruction *in, uint64_t lane,
                           Transfer *transfer) {
    uint64_t offset = wave->workgroup->access.memory_address[lane],
             size = wave->kernel->info.scratch_bytes;
    if (offset + in->access_bytes > size) {
        emu_finding(wave, FINDING_OUT_OF_BOUNDS, in, NULL,
                    "%u bytes at offset %lu are beyond a lane's %lu bytes of scratch",
                    in->access_bytes, offset, size);
        return;
    }
    uint8_t *value = wave->scratch + lane * size + offset,
            *taint = wave->scratch_taint + lane * size + offset;
    if (in->traits & IS_STORE) {
        memcpy(value, transfer->value[lane], in->access_bytes);
        memcpy(taint, transfer->taint[lane], in->access_bytes);
        return;
    }
    memcpy(transfer->value[lane], value, in->access_bytes);
    memcpy(transfer->taint[lane], taint, in->access_bytes);
    if (first_tainted(taint, in->access_bytes) >= 0)
        add_origin(transfer, origin_at(in, UNWRITTEN_SCRATCH, (uint32_t)offset));
}

static void doubt_bytes(const EmuInstruction *in, Cause cause, uint8_t *taint, uint32_t from,
                        Transfer *transfer) {
    memset(taint + from, 0xFF, in->access_bytes - from);
    add_origin(transfer, origin_at(in, cause, 0));
}

static void land_in_lds(EmuWave *wave, const EmuInstruction *in, Transfer *transfer) {
    const EmuWorkgroup *workgroup = wave->workgroup;
    EACH_LANE (lane, workgroup->access.memory_lanes) {
        if (in->access_bytes >= 4 && workgroup->access.memory_address[lane] % 4)
            doubt_bytes(in, DOUBT_UNALIGNED_SOURCE, transfer->taint[lane], 0, transfer);
        else if (workgroup->bytes_in_range[lane] < in->access_bytes)
            doubt_bytes(in, DOUBT_PARTIAL_LANE, transfer->taint[lane], 0, transfer);
    }
    EACH_LANE (lane, workgroup->access.lds_lanes) {
        if (in->access_bytes < 4 && in->traits & IS_SIGNED &&
            transfer->value[lane][in->access_bytes - 1] >> 7)
            memset(transfer->value[lane] + in->access_bytes, 0xFF, 4U - in->access_bytes);
        lds_write(wave, in, workgroup->access.lds_address[0][lane], MAX(in->access_bytes, 4),
                  transfer, lane, 0);
    }
}

static void execute_access(EmuWave *wave, const EmuInstruction *in) {
    const EmuWorkgroup *workgroup = wave->workgroup;
    Transfer transfer = {0};
    const EmuOperand *data = stored_operand(in);
    if (data)
        transfer_from_registers(wave, in, data, 0, &transfer);
    EACH_LANE (lane, workgroup->access.memory_lanes) {
        uint32_t bytes = workgroup->bytes_in_range[lane];
        if (in->traits & IS_SCRATCH) {
            access_scratch(wave, in, lane, &transfer);
            continue;
        }
        if (transfer.origin.reader && first_tainted(transfer.taint[lane], bytes) >= 0)
            report_taint(wave, in, transfer.origin, "the stored value");
        access_memory(wave, in, workgroup->access.memory_address[lane], bytes,
                      transfer.value[lane]);
    }
    wave->loops.polled |= in->traits & IS_POLL;
    if (in->traits & IS_ATOMIC)
        EACH_LANE (lane, ~workgroup->access.memory_lanes)
            memset(transfer.value[lane], 0, MAX_ACCESS_BYTES);
    if (in->traits & IS_TO_LDS)
        land_in_lds(wave, in, &transfer);
    else if (in->operands[0].access & WRITES)
        transfer_to_registers(wave, in, &transfer);
}

static void execute_cache_control(EmuWave *wave, const EmuInstruction *in) {
    if (!in->modifiers.sc1 || !wave->workgroup->run->checks)
        return;
    if (!strcmp(in->mnemonic, "buffer_inv"))
        order_invalidate(wave);
    else
        order_write_back(wave);
}

static bool decode_operation(EmuInstruction *in, const char *operation) {
    const char *rest;
    if ((rest = after_prefix(operation, "store_"))) {
        in->traits |= IS_STORE;
        return decode_width(in, rest) && !in->modifiers.lds;
    }
    if ((rest = after_prefix(operation, "atomic_"))) {
        if (in->modifiers.sc0) {
            in->operands[0].access = in->traits & IS_BUFFER ? READS | WRITES : WRITES;
            in->traits |= IS_POLL;
        }
        return decode_atomic(in, rest);
    }
    if (!(rest = after_prefix(operation, "load_")))
        return false;
    const char *width = after_prefix(rest, "lds_");
    in->traits |= IS_LOAD;
    if (width || in->modifiers.lds) {
        in->traits |= IS_TO_LDS;
        add_implicit_operand(in, REG_M0, 1, READS);
    } else {
        in->operands[0].access = WRITES;
    }
    return decode_width(in, width ? width : rest) &&
           !(in->traits & IS_TO_LDS && in->access_bytes == 8);
}

bool decode_vector_memory(EmuInstruction *in, const Name *name) {
    static const struct {
        const char *prefix;
        uint32_t traits;
    } spaces[] = {
        {"buffer_", IS_BUFFER}, {"global_", 0}, {"flat_", IS_FLAT}, {"scratch_", IS_SCRATCH}};
    in->unit = EMU_VMEM;
    if (!strcmp(name->stem, "buffer_inv") || !strcmp(name->stem, "buffer_wbl2")) {
        in->locate = locate_nothing;
        in->execute = execute_cache_control;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        const char *operation = after_prefix(in->mnemonic, spaces[i].prefix);
        if (!operation)
            continue;
        in->traits |= spaces[i].traits;
        in->locate = in->traits & IS_BUFFER ? locate_in_buffer : locate_by_pointer;
        in->execute = execute_access;
        return decode_operation(in, operation);
    }
    return false;
}
