#include "emulator/transfer.h"

void transfer_from_registers(EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand,
                             int offset, Transfer *transfer) {
    int shift = in->traits & IS_HIGH_HALF ? 16 : 0;
    for (int reg = operand->first; reg < operand->first + operand->count; reg++, offset += 4) {
        for (int lane = 0; lane < LANES; lane++) {
            uint32_t value = wave->value[slot_of(reg) + lane] >> shift;
            uint32_t taint = wave->taint[slot_of(reg) + lane] >> shift;
            memcpy(transfer->value[lane] + offset, &value, sizeof value);
            memcpy(transfer->taint[lane] + offset, &taint, sizeof taint);
        }
        if (wave->registers[reg].tainted)
            add_origin(transfer, register_origin(wave, in, reg));
    }
}

/* With ECC on, a d16 load zeroes the other half. */
static uint32_t widen(const EmuInstruction *in, uint32_t word) {
    EmuType type = {.bits = (uint8_t)(8 * in->access_bytes), .is_signed = in->traits & IS_SIGNED};
    word = (uint32_t)integer_of(type, word);
    return in->traits & IS_HIGH_HALF ? word << 16 : in->traits & IS_D16 ? word & 0xFFFF : word;
}

static void scatter(const EmuInstruction *in, uint8_t (*bytes)[MAX_ACCESS_BYTES], int word,
                    uint64_t lanes, uint32_t *out) {
    EACH_LANE (lane, lanes)
        memcpy(&out[lane], bytes[lane] + 4 * word, sizeof *out);
    if (in->access_bytes < 4)
        EACH_LANE (lane, lanes)
            out[lane] = widen(in, out[lane]);
}

void transfer_to_registers(EmuWave *wave, const EmuInstruction *in, Transfer *transfer) {
    const EmuOperand *result = &in->operands[0];
    int words = in->traits & IS_ATOMIC ? in->access_bytes / 4 : result->count;
    for (int word = 0; word < words; word++) {
        int reg = result->first + word;
        scatter(in, transfer->value, word, exec_of(wave), lanes_of(wave, reg));
        if (transfer->origin.reader || wave->registers[reg].tainted) {
            scatter(in, transfer->taint, word, exec_of(wave), wave->taint + slot_of(reg));
            update_tainted(wave, reg, transfer->origin);
        }
    }
}

void locate_nothing(EmuWave *wave, const EmuInstruction *in) {
    (void)in;
    wave->workgroup->access.memory_lanes = wave->workgroup->access.lds_lanes = 0;
}

bool decode_width(EmuInstruction *in, const char *suffix) {
    static const struct {
        const char *name;
        uint8_t bytes;
        bool is_signed;
    } widths[] = {{"dword", 4, false},    {"dwordx2", 8, false},  {"dwordx3", 12, false},
                  {"dwordx4", 16, false}, {"dwordx8", 32, false}, {"dwordx16", 64, false},
                  {"byte", 1, false},     {"ubyte", 1, false},    {"sbyte", 1, true},
                  {"short", 2, false},    {"ushort", 2, false},   {"sshort", 2, true},
                  {"b8", 1, false},       {"u8", 1, false},       {"i8", 1, true},
                  {"b16", 2, false},      {"u16", 2, false},      {"i16", 2, true},
                  {"b32", 4, false},      {"b64", 8, false},      {"b96", 12, false},
                  {"b128", 16, false}};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const char *rest = after_prefix(suffix, widths[i].name);
        if (!rest || (*rest && *rest != '_'))
            continue;
        in->access_bytes = widths[i].bytes;
        in->traits |= (widths[i].is_signed ? IS_SIGNED : 0) | (strstr(rest, "_d16") ? IS_D16 : 0) |
                      (strstr(rest, "_hi") ? IS_HIGH_HALF : 0);
        return true;
    }
    return false;
}
