/* ds_* instructions (CDNA4 ISA 11 and 12.12). */
#include "emulator/transfer.h"

/* Outside the allocation the chip reads zeros and drops writes. */
static bool is_allocated(EmuWave *wave, const EmuInstruction *in, uint32_t address,
                         uint32_t bytes) {
    uint32_t limit = wave->workgroup->run->lds_bytes;
    if ((uint64_t)address + bytes <= limit)
        return true;
    emu_finding(wave, FINDING_LDS_LIMIT, in, NULL,
                "%u bytes at LDS address %u are beyond the workgroup's %u bytes", bytes, address,
                limit);
    return false;
}

static Origin lds_origin(const EmuWorkgroup *workgroup, const EmuInstruction *in,
                         uint32_t address) {
    Origin stored = workgroup->lds_origin[address / 4];
    return stored.reader ? stored : origin_at(in, UNWRITTEN_LDS, address);
}

static void fetch_taint(EmuWorkgroup *workgroup, const EmuInstruction *in, uint32_t address,
                        Transfer *transfer, uint8_t *taint) {
    int tainted = first_tainted(workgroup->lds_taint + address, in->access_bytes);
    if (tainted < 0)
        return;
    memcpy(taint, workgroup->lds_taint + address, in->access_bytes);
    add_origin(transfer, lds_origin(workgroup, in, address + (uint32_t)tainted));
}

static void lds_read(EmuWave *wave, const EmuInstruction *in, uint32_t address, Transfer *transfer,
                     uint64_t lane, uint32_t offset) {
    EmuWorkgroup *workgroup = wave->workgroup;
    if (!is_allocated(wave, in, address, in->access_bytes))
        return;
    copy_access(transfer->value[lane] + offset, workgroup->lds + address, in->access_bytes);
    if (!workgroup->run->checks)
        return;
    check_lds_access(wave, in, address, in->access_bytes);
    fetch_taint(workgroup, in, address, transfer, transfer->taint[lane] + offset);
}

static void store_taint(EmuWorkgroup *workgroup, uint32_t address, uint32_t bytes,
                        const uint8_t *taint, Origin origin) {
    copy_access(workgroup->lds_taint + address, taint, bytes);
    for (uint32_t i = 0; origin.reader && i < bytes; i++)
        if (taint[i]) {
            workgroup->lds_origin[(address + i) / 4] = origin;
            workgroup->has_lds_origins = true;
        }
}

void lds_write(EmuWave *wave, const EmuInstruction *in, uint32_t address, uint32_t bytes,
               const Transfer *transfer, uint64_t lane, uint32_t offset) {
    EmuWorkgroup *workgroup = wave->workgroup;
    const uint8_t *value = transfer->value[lane] + offset;
    if (!is_allocated(wave, in, address, bytes))
        return;
    if (workgroup->run->checks) {
        LdsRival rival = check_lds_access(wave, in, address, bytes);
        uint8_t taint[MAX_ACCESS_BYTES];
        Origin origin = transfer->origin;
        copy_access(taint, transfer->taint[lane] + offset, bytes);
        for (uint32_t i = 0; rival.bytes >> i; i++) {
            uint8_t differs = workgroup->lds[address + i] ^ value[i],
                    doubtful = workgroup->lds_taint[address + i];
            if (!(rival.bytes >> i & 1) || !(differs | doubtful))
                continue;
            taint[i] |= differs | doubtful;
            origin = doubtful ? lds_origin(workgroup, in, address + i)
                              : origin_at(in, RIVAL_WRITES, rival.write->index);
        }
        store_taint(workgroup, address, bytes, taint, origin);
        workgroup->worker->changes +=
            in->traits & IS_TO_LDS || memcmp(workgroup->lds + address, value, bytes) != 0;
    }
    copy_access(workgroup->lds + address, value, bytes);
}

static const EmuOperand *address_operand(const EmuInstruction *in) {
    return &in->operands[in->operands[0].access == WRITES];
}

/* `immediate` is what the two offsets of a pair count, in bytes. */
static void locate(EmuWave *wave, const EmuInstruction *in) {
    EmuAccess *access = &wave->workgroup->access;
    const EmuModifiers *modifiers = &in->modifiers;
    const uint32_t *base = lanes_of(wave, address_operand(in)->first);
    bool pair = in->traits & IS_PAIR;
    const int32_t offsets[] = {pair ? modifiers->offset0 * in->immediate : modifiers->offset,
                               modifiers->offset1 * in->immediate};
    access->memory_lanes = 0;
    access->lds_lanes = exec_of(wave);
    for (int i = 0; i <= pair; i++)
        for (int lane = 0; lane < LANES; lane++)
            access->lds_address[i][lane] = base[lane] + (uint32_t)offsets[i];
    require_written(wave, in, address_operand(in), access->lds_lanes, "the address");
}

static void read_lanes(EmuWave *wave, const EmuInstruction *in, Transfer *transfer) {
    const EmuAccess *access = &wave->workgroup->access;
    for (uint32_t i = 0; i < (in->traits & IS_PAIR ? 2 : 1); i++)
        EACH_LANE (lane, access->lds_lanes)
            lds_read(wave, in, access->lds_address[i][lane], transfer, lane, i * in->access_bytes);
}

static void execute_read(EmuWave *wave, const EmuInstruction *in) {
    Transfer transfer = {0};
    read_lanes(wave, in, &transfer);
    transfer_to_registers(wave, in, &transfer);
}

/* Each run of 16 lanes supplies a tile of `count` rows and 16 columns, and gets back a column each.
 */
static inline void transpose(int bits, int count, uint8_t (*from)[MAX_ACCESS_BYTES],
                             uint8_t (*to)[MAX_ACCESS_BYTES]) {
    for (int lane = 0; lane < LANES; lane++) {
        unsigned __int128 column = 0, row;
        for (int n = 0; n < count; n++) {
            memcpy(&row, from[(lane & 48) + (16 * n + lane % 16) / count], sizeof row);
            column |= (row >> (lane & (count - 1)) * bits & low_bits((uint64_t)bits)) << n * bits;
        }
        memcpy(to[lane], &column, sizeof column);
    }
}

/* Constants make each width several times quicker. */
static void transpose_any(int bits, uint8_t (*from)[MAX_ACCESS_BYTES],
                          uint8_t (*to)[MAX_ACCESS_BYTES]) {
    switch (bits) {
    case 16: transpose(16, 4, from, to); break;
    case 8: transpose(8, 8, from, to); break;
    case 6: transpose(6, 16, from, to); break;
    default: transpose(4, 16, from, to);
    }
}

static void execute_transposed_read(EmuWave *wave, const EmuInstruction *in) {
    const EmuAccess *access = &wave->workgroup->access;
    uint32_t alignment = in->access_bytes == 8 ? 8 : 16;
    if (access->lds_lanes != ALL_LANES)
        emu_finding(wave, FINDING_ILLEGAL, in, NULL,
                    "a transposed read needs all lanes on in EXEC");
    EACH_LANE (lane, access->lds_lanes)
        if (access->lds_address[0][lane] % alignment)
            emu_finding(wave, FINDING_ILLEGAL, in, NULL, "LDS address %u is no multiple of %u",
                        access->lds_address[0][lane], alignment);
    Transfer rows = {0};
    read_lanes(wave, in, &rows);
    Transfer columns = {.origin = rows.origin};
    int bits = in->type.bits;
    transpose_any(bits, rows.value, columns.value);
    if (rows.origin.reader)
        transpose_any(bits, rows.taint, columns.taint);
    transfer_to_registers(wave, in, &columns);
}

static void gather_data(EmuWave *wave, const EmuInstruction *in, Transfer *transfer) {
    const EmuOperand *data = address_operand(in) + 1;
    for (int offset = 0; data < in->operands + in->named_count; data++, offset += in->access_bytes)
        transfer_from_registers(wave, in, data, offset, transfer);
}

static void execute_write(EmuWave *wave, const EmuInstruction *in) {
    const EmuAccess *access = &wave->workgroup->access;
    Transfer transfer = {0};
    gather_data(wave, in, &transfer);
    for (uint32_t i = 0; i < (in->traits & IS_PAIR ? 2 : 1); i++)
        EACH_LANE (lane, access->lds_lanes)
            lds_write(wave, in, access->lds_address[i][lane], in->access_bytes, &transfer, lane,
                      i * in->access_bytes);
}

static void execute_atomic(EmuWave *wave, const EmuInstruction *in) {
    EmuWorkgroup *workgroup = wave->workgroup;
    Transfer transfer = {0};
    gather_data(wave, in, &transfer);
    EACH_LANE (lane, workgroup->access.lds_lanes) {
        uint32_t address = workgroup->access.lds_address[0][lane];
        if (!is_allocated(wave, in, address, in->access_bytes))
            continue;
        if (workgroup->run->checks) {
            uint8_t *taint = transfer.taint[lane];
            check_lds_access(wave, in, address, in->access_bytes);
            fetch_taint(workgroup, in, address, &transfer, taint);
            store_taint(workgroup, address, in->access_bytes, taint, transfer.origin);
        }
        apply_atomic(wave, in, workgroup->lds + address, transfer.value[lane]);
    }
    if (in->operands[0].access == WRITES)
        transfer_to_registers(wave, in, &transfer);
}

static uint64_t swizzled_lane(uint64_t pattern, uint64_t lane) {
    if (pattern >> 15)
        return (lane & ~3ULL) | (pattern >> lane % 4 * 2 & 3);
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

/* These use the LDS's crossbar and none of its memory. A lane that is off gives zero. */
static void execute_shuffle(EmuWave *wave, const EmuInstruction *in) {
    bool swizzles = in->named_count == 2, pushes = !strcmp(in->mnemonic, "ds_permute_b32");
    uint64_t exec = exec_of(wave);
    Transfer before = {0};
    transfer_from_registers(wave, in, &in->operands[in->named_count - 1], 0, &before);
    Transfer after = {.origin = before.origin};
    if (!swizzles)
        require_written(wave, in, &in->operands[1], exec, "the address");
    EACH_LANE (lane, exec) {
        uint64_t other =
            swizzles ? swizzled_lane((uint64_t)in->immediate, lane)
                     : (lane_read(wave, &in->operands[1], lane) + (uint64_t)in->modifiers.offset) /
                           4 % LANES;
        uint64_t from = pushes ? lane : other, to = pushes ? other : lane;
        if (exec >> from & 1) {
            memcpy(after.value[to], before.value[from], MAX_ACCESS_BYTES);
            memcpy(after.taint[to], before.taint[from], MAX_ACCESS_BYTES);
        }
    }
    transfer_to_registers(wave, in, &after);
}

/* `rest` follows "ds_read" or "ds_write". */
static bool decode_access(EmuInstruction *in, const char *rest) {
    if (!decode_width(in, strchr(rest, '_') + 1))
        return false;
    if (rest[0] == '2') {
        in->traits |= IS_PAIR;
        in->immediate = in->access_bytes * (after_prefix(rest, "2st64") ? 64 : 1);
    }
    if (strstr(rest, "_tr_")) {
        in->traits |= IS_TRANSPOSED;
        in->execute = execute_transposed_read;
    }
    return true;
}

bool decode_lds(EmuInstruction *in, const Name *name) {
    enum { FIRST_UNKNOWN_SWIZZLE = 0xC000 }; /* the rotate and FFT modes */
    const char *rest;
    in->unit = EMU_LDS;
    in->locate = locate;
    if (strstr(name->stem, "permute") || strstr(name->stem, "swizzle")) {
        in->locate = locate_nothing;
        in->execute = execute_shuffle;
        in->access_bytes = 4;
        in->operands[0].access = WRITES;
        return in->named_count == 3 || in->immediate < FIRST_UNKNOWN_SWIZZLE;
    }
    if ((rest = after_prefix(in->mnemonic, "ds_read"))) {
        in->traits |= IS_LOAD;
        in->execute = execute_read;
        in->operands[0].access = WRITES;
        return decode_access(in, rest);
    }
    if ((rest = after_prefix(in->mnemonic, "ds_write"))) {
        in->traits |= IS_STORE;
        in->execute = execute_write;
        return decode_access(in, rest);
    }
    in->execute = execute_atomic;
    if (strstr(in->mnemonic, "_rtn"))
        in->operands[0].access = WRITES;
    return !strstr(in->mnemonic, "_src2") && decode_atomic(in, in->mnemonic + strlen("ds_"));
}
