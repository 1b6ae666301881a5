/* From the disassembler's text to an EmuInstruction. LLVM prints only instructions that exist, so
 * a family can be recognised by its stem and take its types from the rest of the name. */
#pragma once

#include "emulator/machine.h"

enum {
    DPP_QUAD = 1,
    DPP_SHL,
    DPP_SHR,
    DPP_ROR,
    DPP_WAVE_SHL,
    DPP_WAVE_ROL,
    DPP_WAVE_SHR,
    DPP_WAVE_ROR,
    DPP_MIRROR,
    DPP_HALF_MIRROR,
    DPP_BCAST,
    DPP_NEWBCAST
};
enum { SELECT_WORD_0 = 4, SELECT_DWORD = 6 }; /* 0 to 3 select bytes */
enum { UNUSED_PAD, UNUSED_SEXT, UNUSED_PRESERVE };

/* "v_mad_u32_u24" is the stem "v_mad" with `first` u32 and `last` u24. One suffix is both. */
typedef struct {
    char stem[48];
    EmuType first, last;
} Name;

/* Sets operands and modifiers from what follows the mnemonic; false if some of it is not known. */
bool parse_operands(const char *text, EmuInstruction *in);
Name parse_name(const char *mnemonic);

/* One letter of a signature: S and T are the name's first and last type, m is a lane mask, and u,
 * i, U and f are u32, i32, u64 and f32. */
EmuType signature_type(char letter, const Name *name);

/* The outcomes for which a comparison such as "le" holds; -1 if it is none. */
enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4, IF_UNORDERED = 8 };
int parse_predicate(const char *text);

static inline int64_t integer_of(EmuType type, uint64_t bits) {
    return type.is_signed ? sign_extend(bits, type.bits) : (int64_t)(bits & low_bits(type.bits));
}

static inline int compare_integers(EmuType type, int64_t a, int64_t b) {
    bool less = type.is_signed ? a < b : (uint64_t)a < (uint64_t)b;
    return less ? IF_LESS : a == b ? IF_EQUAL : IF_GREATER;
}

/* Bit tricks that scalar and vector instructions share. Positions are -1 if there is none. */
static inline int64_t lowest_bit(uint64_t bits) {
    return bits ? __builtin_ctzll(bits) : -1;
}

/* From the top, the first bit that is set, or for a signed type that differs from the sign. */
static inline int64_t leading_bit(EmuType type, int64_t value) {
    uint64_t bits = (uint64_t)(type.is_signed && value < 0 ? ~value : value);
    return bits ? __builtin_clzll(bits) - (64 - type.bits) : -1;
}

static inline uint64_t reverse_bits(uint64_t bits, int count) {
    uint64_t reversed = 0;
    for (int i = 0; i < count; i++)
        reversed = reversed << 1 | (bits >> i & 1);
    return reversed;
}

static inline int64_t shift_right(EmuType type, int64_t value, int64_t count) {
    count &= type.bits - 1;
    return type.is_signed ? value >> count : (int64_t)((uint64_t)value >> count);
}

static inline int64_t bit_field(EmuType type, int64_t value, int64_t offset, int64_t width) {
    type.is_signed &= width > 0;
    value = shift_right(type, value, offset);
    type.bits = (uint8_t)MIN(width, 64);
    return integer_of(type, (uint64_t)value);
}

/* Gives the operand a type, and its constant that type's bits. */
void set_operand_type(EmuOperand *operand, EmuType type);
void add_implicit_operand(EmuInstruction *in, int first, int count, int access);
/* The part of a register that an SDWA selector names. */
void select_part(EmuOperand *operand, int selector);

/* What follows `prefix`, or NULL if `text` starts otherwise. */
static inline const char *after_prefix(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) ? NULL : text + length;
}

/* Each completes the instructions of its family, and returns false for any other. Operands arrive
 * marked READS, and `immediate` holds the low 16 bits of the encoding. */
typedef bool Decoder(EmuInstruction *in, const Name *name);
Decoder decode_control, decode_scalar, decode_scalar_memory, decode_mfma, decode_lane_move,
    decode_conversion, decode_vector, decode_lds, decode_vector_memory;
