/* Reads the operands, modifiers and type suffixes that LLVM's disassembler prints. */
#include "emulator/decode.h"

#include "support/numbers.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_word(const char *text, size_t length, const char *word) {
    return text[0] == word[0] && strlen(word) == length && !memcmp(text, word, length);
}

static bool parse_special_register(const char *text, size_t length, EmuOperand *operand) {
    static const struct {
        const char *name;
        uint16_t first;
        uint8_t count;
    } specials[] = {{"vcc", REG_VCC, 2},
                    {"vcc_lo", REG_VCC, 1},
                    {"vcc_hi", REG_VCC + 1, 1},
                    {"exec", REG_EXEC, 2},
                    {"exec_lo", REG_EXEC, 1},
                    {"exec_hi", REG_EXEC + 1, 1},
                    {"m0", REG_M0, 1},
                    {"src_scc", REG_SCC, 1},
                    {"src_vccz", REG_VCCZ, 1},
                    {"src_execz", REG_EXECZ, 1},
                    {"off", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (is_word(text, length, specials[i].name)) {
            operand->first = specials[i].first;
            operand->count = specials[i].count;
            operand->is_off = !operand->count;
            return true;
        }
    return false;
}

static bool parse_register(const char *text, EmuOperand *operand) {
    bool range = text[1] == '[';
    if (!strchr("sva", text[0]) || !(range || isdigit(text[1])))
        return false;
    char *end;
    long first = strtol(text + 1 + range, &end, 10),
         last = range ? strtol(end + 1, NULL, 10) : first;
    if (last >= (text[0] == 's' ? REG_SGPR_END : 256) || last - first >= MAX_OPERAND_REGISTERS)
        return false;
    operand->first = (uint16_t)(first + (text[0] == 'v' ? REG_V0 : text[0] == 'a' ? REG_A0 : 0));
    operand->count = (uint8_t)(last - first + 1);
    return true;
}

static bool parse_constant(const char *text, EmuOperand *operand) {
    bool negative = text[0] == '-';
    if (!isdigit(text[negative]))
        return false;
    char *end;
    uint64_t whole = strtoull(text + negative, &end, 0);
    operand->is_literal = text[negative + 1] == 'x';
    operand->is_real = *end == '.';
    operand->constant = negative ? -whole : whole;
    if (operand->is_real) {
        /* By hand, since strtod follows the host's locale. These are all the inline reals. */
        double value = end[1] == '1' ? 0x1.45f306dc9c882p-3 : end[1] == '5' ? 0.5 : (double)whole;
        operand->constant = number_encode(HEDDLE_F64, negative ? -value : value);
    }
    return true;
}

/* Takes `open` and one closing character off, if they are there. */
static bool unwrap(const char **text, size_t *length, const char *open) {
    if (!after_prefix(*text, open))
        return false;
    *text += strlen(open);
    *length -= strlen(open) + 1;
    return true;
}

static bool parse_operand(const char *text, size_t length, EmuOperand *operand) {
    *operand = (EmuOperand){.access = READS};
    if (text[0] == '-' && !isdigit(text[1])) {
        operand->negate = true;
        text++, length--;
    }
    operand->negate |= unwrap(&text, &length, "neg(");
    operand->sign_extend = unwrap(&text, &length, "sext(");
    operand->absolute = unwrap(&text, &length, "|");
    unwrap(&text, &length, "lit("); /* a literal that an inline constant could have been */
    return parse_register(text, operand) || parse_constant(text, operand) ||
           parse_special_register(text, length, operand);
}

/* A number, a name, or a list whose entries take `bits` bits each. */
static int32_t parse_value(const char *text, int bits) {
    static const char *const names[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
                                        "WORD_0", "WORD_1", "DWORD"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (after_prefix(text, names[i]))
            return (int32_t)i;
    if (after_prefix(text, "UNUSED_"))
        return after_prefix(text, "UNUSED_PAD")    ? UNUSED_PAD
               : after_prefix(text, "UNUSED_SEXT") ? UNUSED_SEXT
                                                   : UNUSED_PRESERVE;
    if (text[0] != '[')
        return (int32_t)strtol(text, NULL, 0);
    int32_t list = 0;
    for (int shift = 0; isdigit(text[1]); text += 2, shift += bits) {
        list |= (text[1] - '0') << shift;
        if (text[2] != ',')
            break;
    }
    return list;
}

static bool parse_modifier(const char *text, EmuModifiers *modifiers) {
#define FIELD(field) {#field, offsetof(EmuModifiers, field)}
#define NAMED(name, field)                  \
    {                                       \
        name, offsetof(EmuModifiers, field) \
    }
    static const struct {
        const char *name;
        size_t offset;
    } fields[] = {FIELD(offset),
                  FIELD(offen),
                  FIELD(lds),
                  FIELD(op_sel),
                  FIELD(op_sel_hi),
                  FIELD(cbsz),
                  FIELD(blgp),
                  FIELD(abid),
                  FIELD(offset0),
                  FIELD(offset1),
                  FIELD(idxen),
                  FIELD(sc0),
                  FIELD(sc1),
                  FIELD(nt),
                  FIELD(glc),
                  FIELD(neg_lo),
                  FIELD(neg_hi),
                  FIELD(clamp),
                  FIELD(bitop3),
                  FIELD(dst_sel),
                  FIELD(dst_unused),
                  FIELD(row_mask),
                  FIELD(bank_mask),
                  FIELD(bound_ctrl),
                  NAMED("neg", neg_lo),
                  NAMED("mul", multiply),
                  NAMED("div", divide),
                  NAMED("src0_sel", src_sel[0]),
                  NAMED("src1_sel", src_sel[1])};
    static const char *const dpp[] = {[DPP_QUAD] = "quad_perm",
                                      "row_shl",
                                      "row_shr",
                                      "row_ror",
                                      "wave_shl",
                                      "wave_rol",
                                      "wave_shr",
                                      "wave_ror",
                                      "row_mirror",
                                      "row_half_mirror",
                                      "row_bcast",
                                      "row_newbcast"};
    size_t length = strcspn(text, ": ");
    const char *value = text[length] == ':' ? text + length + 1 : "1";
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (is_word(text, length, fields[i].name)) {
            *(int32_t *)((char *)modifiers + fields[i].offset) = parse_value(value, 1);
            return true;
        }
    for (size_t i = DPP_QUAD; i < COUNT_OF(dpp); i++)
        if (is_word(text, length, dpp[i])) {
            modifiers->dpp = (int32_t)i;
            modifiers->dpp_argument = parse_value(value, 2);
            return true;
        }
    return false;
}

static size_t token_length(const char *text) {
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || (text[length] != ' ' && text[length] != ','));
         length++)
        depth += (text[length] == '(' || text[length] == '[') -
                 (text[length] == ')' || text[length] == ']');
    return length;
}

/* These spell out the low 16 bits of the encoding, which are simpler to take from there. */
static bool spells_immediate(const char *text) {
    return after_prefix(text, "vmcnt(") || after_prefix(text, "lgkmcnt(") ||
           after_prefix(text, "expcnt(") || after_prefix(text, "hwreg(") ||
           after_prefix(text, "gpr_idx(");
}

bool parse_operands(const char *text, EmuInstruction *in) {
    in->modifiers = (EmuModifiers){
        .op_sel_hi = -1, .dst_sel = SELECT_DWORD, .src_sel = {SELECT_DWORD, SELECT_DWORD}};
    for (size_t length; *(text += strspn(text, ", ")); text += length) {
        length = token_length(text);
        EmuOperand operand;
        if (parse_operand(text, length, &operand)) {
            if (in->operand_count == MAX_OPERANDS - 2)
                return false;
            in->operands[in->operand_count++] = operand;
        } else if (!parse_modifier(text, &in->modifiers) && !spells_immediate(text)) {
            return false;
        }
    }
    in->named_count = in->operand_count;
    return true;
}

static bool parse_type(const char *text, EmuType *type) {
    static const struct {
        const char *name;
        HeddleType type;
    } reals[] = {{"f64", HEDDLE_F64},   {"f32", HEDDLE_F32}, {"f16", HEDDLE_F16},
                 {"bf16", HEDDLE_BF16}, {"fp8", HEDDLE_F8},  {"bf8", HEDDLE_BF8},
                 {"fp6", HEDDLE_F6},    {"bf6", HEDDLE_BF6}, {"fp4", HEDDLE_F4}};
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        if (!strcmp(text, reals[i].name)) {
            *type = (EmuType){.bits = (uint8_t)type_bits(reals[i].type), .real = reals[i].type};
            return true;
        }
    if (!text[0] || !strchr("iub", text[0]) || !isdigit(text[1]))
        return false;
    *type = (EmuType){.bits = (uint8_t)strtol(text + 1, NULL, 10), .is_signed = text[0] == 'i'};
    return true;
}

Name parse_name(const char *mnemonic) {
    Name name = {0};
    memcpy(name.stem, mnemonic, MIN(strlen(mnemonic), sizeof name.stem - 1));
    for (int found = 0; found < 2; found++) {
        char *suffix = strrchr(name.stem, '_');
        if (!suffix || !parse_type(suffix + 1, &name.first))
            break;
        if (!found)
            name.last = name.first;
        *suffix = '\0';
    }
    return name;
}

EmuType signature_type(char letter, const Name *name) {
    switch (letter) {
    case 'S': return name->first;
    case 'T': return name->last;
    case 'm': return (EmuType){.bits = 1};
    case 'U': return (EmuType){.bits = 64};
    case 'f': return (EmuType){.bits = 32, .real = HEDDLE_F32};
    default: return (EmuType){.bits = 32, .is_signed = letter == 'i'};
    }
}

int parse_predicate(const char *text) {
    static const char *const by_outcomes[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                              "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};
    const char *name = !strcmp(text, "ne") ? "lg" : !strcmp(text, "t") ? "tru" : text;
    for (size_t i = 0; i < COUNT_OF(by_outcomes); i++)
        if (!strcmp(name, by_outcomes[i]))
            return (int)i;
    return -1;
}

void set_operand_type(EmuOperand *operand, EmuType type) {
    operand->type = type;
    if (operand->is_real) {
        HeddleType real = type.real ? type.real : type.bits == 64 ? HEDDLE_F64 : HEDDLE_F32;
        operand->constant = number_encode(real, number_decode(HEDDLE_F64, operand->constant));
    } else if (operand->is_literal && type.bits == 64 && operand->constant <= UINT32_MAX) {
        if (type.real)
            operand->constant <<= 32;
        else if (type.is_signed)
            operand->constant = (uint64_t)sign_extend(operand->constant, 32);
    }
    operand->is_real = operand->is_literal = false;
}

void add_implicit_operand(EmuInstruction *in, int first, int count, int access) {
    in->operands[in->operand_count++] =
        (EmuOperand){.first = (uint16_t)first, .count = (uint8_t)count, .access = (uint8_t)access};
}

void select_part(EmuOperand *operand, int selector) {
    if (selector == SELECT_DWORD)
        return;
    operand->width = selector < SELECT_WORD_0 ? 8 : 16;
    operand->shift = (uint8_t)(selector % SELECT_WORD_0 * operand->width);
}
