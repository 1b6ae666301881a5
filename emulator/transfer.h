/* What LDS and memory instructions share: data on their way between registers and memory. */
#pragma once

#include "emulator/checks.h"
#include "emulator/decode.h"

enum { MAX_ACCESS_BYTES = 16 };

/* Each lane's bytes, in memory order. */
typedef struct {
    uint8_t value[LANES][MAX_ACCESS_BYTES], taint[LANES][MAX_ACCESS_BYTES];
    Origin origin; /* `taint` is all zero unless this has a reader */
} Transfer;

/* Notes the origin of some of its taint, preferring a fault to a doubt. */
static inline void add_origin(Transfer *transfer, Origin origin) {
    if (!transfer->origin.reader || transfer->origin.cause >= DOUBT_FIRST)
        transfer->origin = origin;
}

/* The position of the first tainted byte, or -1. */
static inline int first_tainted(const uint8_t *taint, uint32_t bytes) {
    uint64_t words[MAX_ACCESS_BYTES / 8] = {0};
    copy_access(words, taint, bytes);
    if (!(words[0] | words[1]))
        return -1;
    int position = 0;
    while (!taint[position])
        position++;
    return position;
}

/* Puts an operand's registers at `offset` of each lane; with IS_HIGH_HALF, their upper half. */
void transfer_from_registers(EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand,
                             int offset, Transfer *transfer);
/* Writes the first operand in the lanes of EXEC, widening bytes and shorts as the traits say. */
void transfer_to_registers(EmuWave *wave, const EmuInstruction *in, Transfer *transfer);

/* For instructions that take a turn in a queue and touch no memory. */
void locate_nothing(EmuWave *wave, const EmuInstruction *in);

/* Sets `access_bytes` and traits from a suffix such as "sbyte_d16_hi" or "b128". */
bool decode_width(EmuInstruction *in, const char *suffix);

/* An atomic's operation and width, from a name such as "smin_x2" or "add_f32". */
bool decode_atomic(EmuInstruction *in, const char *name);
/* Updates `memory`, and leaves its old value in `data`, which holds the operands on entry. */
void apply_atomic(EmuWave *wave, const EmuInstruction *in, void *memory, void *data);

/* Writes one lane of a load to LDS. */
void lds_write(EmuWave *wave, const EmuInstruction *in, uint32_t address, uint32_t bytes,
               const Transfer *transfer, uint64_t lane, uint32_t offset);

/* Loads, stores or updates `bytes` at a device address. `data` keeps its value outside memory. */
void access_memory(EmuWave *wave, const EmuInstruction *in, uint64_t address, uint32_t bytes,
                   void *data);
