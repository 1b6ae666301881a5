/* Disassembles a kernel with LLVM, and works out what can be known before it runs. */
#include "emulator/decode.h"

#include "emulator/checks.h"
#include "emulator/object.h"
#include "support/llvm.h"
#include "support/numbers.h"
#include "support/text.h"

#include <stdlib.h>

enum { MAX_INSTRUCTIONS = 1 << 22, POLL_LOOKAHEAD = 64, TEXT_BYTES = 256 };
enum { LOAD_SCALE = 0xD3AC }; /* the first half of a scaled MFMA */

typedef struct {
    Arena *arena;
    HeddleEmuKernel *kernel;
    void *disassembler;
    uint64_t entry, end;
} Job;

static void execute_unknown(EmuWave *wave, const EmuInstruction *in) {
    emu_unsupported(wave, in, "the emulator does not know this instruction");
}

static void execute_end_of_code(EmuWave *wave, const EmuInstruction *in) {
    emu_finding(wave, FINDING_RUNAWAY, in, NULL, "the wave ran off the end of the kernel's code");
    wave->state = WAVE_ENDED;
}

/* Takes the name of the encoding off. */
static void set_mnemonic(Arena *arena, EmuInstruction *in, size_t length) {
    static const struct {
        const char *suffix;
        uint32_t traits;
    } encodings[] = {{"_e32", 0}, {"_e64", 0}, {"_sdwa", IS_SDWA}, {"_dpp", IS_DPP}};
    char *mnemonic = memcpy(arena_new(arena, char, length + 1), in->text, length);
    char *suffix = strrchr(mnemonic, '_');
    for (size_t i = 0; suffix && i < COUNT_OF(encodings); i++)
        if (!strcmp(suffix, encodings[i].suffix)) {
            *suffix = '\0';
            in->traits |= encodings[i].traits;
        }
    in->mnemonic = mnemonic;
}

static bool classify(EmuInstruction *in) {
    static const struct {
        char initial; /* of its mnemonics, or 0 */
        Decoder *decode;
    } families[] = {
        {'v', decode_mfma},          {'v', decode_lane_move}, {'v', decode_conversion},
        {'v', decode_vector},        {'d', decode_lds},       {'s', decode_control},
        {'s', decode_scalar_memory}, {'s', decode_scalar},    {0, decode_vector_memory}};
    Name name = parse_name(in->mnemonic);
    in->type = name.last;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if ((!families[i].initial || families[i].initial == in->mnemonic[0]) &&
            families[i].decode(in, &name))
            return true;
    return false;
}

/* LLVM crashes on a reserved SDWA selector, and on a reserved format in a scaled MFMA. */
static bool would_crash_disassembler(const uint8_t *bytes, uint64_t size) {
    enum { SDWA = 0xF9, COMPARES = 0x3E, LAST_FORMAT = 4 };
    uint32_t words[4] = {0};
    memcpy(words, bytes, MIN(size, sizeof words));
    if (words[0] >> 16 == LOAD_SCALE)
        return (words[2] >> 8 & 7) > LAST_FORMAT || words[3] >> 29 > LAST_FORMAT;
    if (words[0] >> 31 || (words[0] & 0x1FF) != SDWA)
        return false;
    bool bad_result = (words[1] >> 8 & 7) > SELECT_DWORD || (words[1] >> 11 & 3) > UNUSED_PRESERVE;
    return (words[1] >> 16 & 7) > SELECT_DWORD || (words[1] >> 24 & 7) > SELECT_DWORD ||
           (bad_result && words[0] >> 25 != COMPARES);
}

/* LLVM first takes each of A and B of an f8f6f4 MFMA for 8 registers, and gives up if those would
 * leave the file. So it is shown such an operand 100 registers lower, and the text is put right
 * after. */
static size_t disassemble_f8f6f4(const Job *job, uint64_t address, char text[TEXT_BYTES]) {
    enum {
        F8F6F4_16X16 = 0xD3AD,
        F8F6F4_32X32 = 0xD3AE,
        FIELD_BITS = 9,
        FIRST_REFUSED = 256 + 249
    };
    uint32_t words[4] = {0};
    size_t available = MIN(job->end - address, sizeof words);
    memcpy(words, job->kernel->image + address, available);
    uint32_t *mfma = words + (words[0] >> 16 == LOAD_SCALE ? 2 : 0);
    if (mfma[0] >> 16 != F8F6F4_16X16 && mfma[0] >> 16 != F8F6F4_32X32)
        return 0;
    bool lowered[2];
    for (int input = 0; input < 2; input++) {
        lowered[input] = (mfma[1] >> input * FIELD_BITS & low_bits(FIELD_BITS)) >= FIRST_REFUSED;
        mfma[1] -= lowered[input] ? 100U << input * FIELD_BITS : 0;
    }
    size_t size =
        llvm_disassemble(job->disassembler, (uint8_t *)words, available, address, text, TEXT_BYTES);
    char *operand = text;
    for (int input = 0; size && input < 2 && (operand = strchr(operand + 1, ',')); input++) {
        if (!lowered[input])
            continue;
        char *first = strchr(operand, '['), *last = strchr(operand, ':');
        if (!first || !last)
            return 0;
        first[1] = last[1] = '2';
        if (strtol(last + 1, NULL, 10) > 255)
            return 0;
    }
    return size;
}

/* Returns the instruction's size, or 0 if it is none. */
static size_t disassemble(const Job *job, uint64_t address, char text[TEXT_BYTES]) {
    uint8_t *bytes = (uint8_t *)job->kernel->image + address;
    if (would_crash_disassembler(bytes, job->end - address))
        return 0;
    size_t size = disassemble_f8f6f4(job, address, text);
    return size ? size
                : llvm_disassemble(job->disassembler, bytes, job->end - address, address, text,
                                   TEXT_BYTES);
}

static EmuInstruction decode_one(const Job *job, uint64_t address) {
    uint32_t word = (uint32_t)packed_get(job->kernel->image + address, 32, 0);
    char text[TEXT_BYTES];
    size_t size = disassemble(job, address, text);
    EmuInstruction in = {.address = address,
                         .size_bytes = size ? (uint8_t)size : 4,
                         .immediate = (int32_t)(word & 0xFFFF)};
    size_t length = size ? strlen(text) : 0;
    while (length && text[length - 1] == ' ')
        text[--length] = '\0';
    in.text = size ? arena_string(job->arena, text + strspn(text, " \t"))
                   : arena_printf(job->arena, ".long 0x%08x", word);
    size_t mnemonic_length = strcspn(in.text, " ");
    set_mnemonic(job->arena, &in, mnemonic_length);
    if (!parse_operands(in.text + mnemonic_length, &in) || !classify(&in))
        return (EmuInstruction){.mnemonic = in.mnemonic,
                                .text = in.text,
                                .address = address,
                                .size_bytes = in.size_bytes,
                                .execute = execute_unknown};
    if (undeclared_operand(job->kernel, &in))
        in.traits |= IS_OVER_LIMIT;
    return in;
}

const EmuInstruction *emu_instruction_at(const HeddleEmuKernel *kernel, uint64_t address) {
    uint32_t low = 0, high = kernel->code_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (kernel->code[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < kernel->code_count && kernel->code[low].address == address ? &kernel->code[low]
                                                                            : NULL;
}

/* Flags and data are both read with sc1. A flag is the one that is first put to a decision. */
static bool steers(const EmuInstruction *load) {
    const EmuInstruction *in = load + 1;
    for (int i = 0; i < POLL_LOOKAHEAD && in->unit != EMU_END; i++) {
        if (uses_registers(in, READS, &load->operands[0]))
            return in->traits & (IS_COMPARE | IS_LANE_ACCESS) && !in->operands[1].type.real;
        bool jumps = !strcmp(in->mnemonic, "s_branch") && in->target != UINT32_MAX;
        in += jumps ? (int64_t)in->target - in->index : 1;
    }
    return false;
}

static bool is_in_short_loop(const EmuInstruction *load) {
    for (const EmuInstruction *in = load; in < load + POLL_LOOKAHEAD && in->unit != EMU_END; in++)
        if (in->target <= load->index)
            return in->index - in->target < POLL_LOOKAHEAD;
    return false;
}

static void find_polls(HeddleEmuKernel *kernel, EmuInstruction *code) {
    for (EmuInstruction *in = code; in < code + kernel->code_count; in++) {
        if (in->unit != EMU_VMEM && in->unit != EMU_SMEM)
            continue;
        bool reads_flag =
            (in->traits & (IS_LOAD | IS_TO_LDS)) == IS_LOAD && in->access_bytes <= 8 && steers(in);
        if (reads_flag && in->modifiers.sc1)
            in->traits |= IS_POLL;
        /* Spinning on a cached load is a race, but is to be found the same way in every run. */
        if (in->traits & (IS_POLL | IS_ATOMIC) || (reads_flag && is_in_short_loop(in)))
            kernel->communicates = true;
    }
}

static void decode_all(void *context) {
    const Job *job = context;
    EmuInstruction *code = arena_new(job->arena, EmuInstruction, (job->end - job->entry) / 4 + 1);
    uint32_t count = 0;
    uint64_t address = job->entry;
    for (; address + 4 <= job->end; address += code[count++].size_bytes) {
        /* Code is padded with hundreds of s_nop. */
        const char *bytes = job->kernel->image + address;
        bool repeats = count && code[count - 1].size_bytes == 4 && !memcmp(bytes, bytes - 4, 4) &&
                       code[count - 1].unit == EMU_NOP;
        code[count] = repeats ? code[count - 1] : decode_one(job, address);
        code[count].address = address;
        code[count].index = count;
    }
    code[count] = (EmuInstruction){.mnemonic = "",
                                   .text = "end of code",
                                   .address = address,
                                   .index = count,
                                   .unit = EMU_END,
                                   .execute = execute_end_of_code};
    job->kernel->code = code;
    job->kernel->code_count = count + 1;
    for (EmuInstruction *in = code; in <= code + count; in++) {
        bool direct = in->unit == EMU_BRANCH && !strstr(in->mnemonic, "pc_");
        const EmuInstruction *target =
            direct ? emu_instruction_at(job->kernel, in->address + 4 + 4 * (int16_t)in->immediate)
                   : NULL;
        in->target = target ? target->index : UINT32_MAX;
    }
    find_polls(job->kernel, code);
}

void emu_decode_kernel(Arena *arena, HeddleEmuKernel *kernel, uint64_t entry, uint64_t end) {
    if ((end - entry) / 4 >= MAX_INSTRUCTIONS)
        arena_fail(arena, HEDDLE_UNSUPPORTED,
                   "the kernel has %lu bytes of code, and the limit is %u", end - entry,
                   4 * MAX_INSTRUCTIONS);
    Job job = {arena, kernel, NULL, entry, end};
    HeddleStatus status = llvm_disassembler_open("gfx950", &job.disassembler);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    status = arena_run(arena, decode_all, &job);
    llvm_disassembler_close(job.disassembler);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
}
