/* Matches a vector ALU mnemonic to its operation, and works out the parts of its operands. */
#include "emulator/vector.h"

static const EmuType f16 = {.bits = 16, .real = HEDDLE_F16};

static bool is_one_of(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

/* The name of the operation, and the traits and options that the mnemonic implies. */
static const char *operation_stem(EmuInstruction *in, Name *name) {
    static const char *const aliases[][2] = {
        {"accvgpr_read", "mov"}, {"accvgpr_write", "mov"}, {"accvgpr_mov", "mov"},
        {"rcp_iflag", "rcp"},    {"fmamk", "fma"},         {"fmaak", "fma"},
        {"fma_mix", "fma"},      {"fma_mixlo", "fma"},     {"fma_mixhi", "fma"}};
    const char *stem = name->stem + strlen("v_"), *rest;
    in->immediate = in->modifiers.bitop3;
    if ((rest = after_prefix(stem, "pk_"))) {
        in->traits |= IS_PACKED | (name->last.bits == 32 ? IS_PACKED_32 : 0);
        return rest;
    }
    if ((rest = after_prefix(stem, "cmp_")) || (rest = after_prefix(stem, "cmpx_"))) {
        in->traits |= IS_COMPARE;
        in->immediate = parse_predicate(rest);
        return in->immediate < 0 ? rest : "cmp";
    }
    if (after_prefix(stem, "dot")) {
        in->traits |= IS_DOT;
        return strchr(stem, 'c') ? "dotc" : "dot";
    }
    if (after_prefix(stem, "cvt_f32_ubyte")) {
        *name = (Name){.first = signature_type('f', name), .last = {.bits = 8}};
        select_part(&in->operands[1], in->mnemonic[strlen(in->mnemonic) - 1] - '0');
        return "cvt";
    }
    if (!strcmp(stem, "mad") && name->first.bits == 64)
        return "mad_wide";
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (!strcmp(stem, aliases[i][0]))
            return aliases[i][1];
    return stem;
}

static void apply_signature(EmuInstruction *in, const char *signature, const Name *name) {
    for (int i = 0; signature[i]; i++) {
        EmuOperand *operand = &in->operands[i];
        char letter = signature[i];
        if (letter == '+') {
            add_implicit_operand(in, in->operands[0].first, in->operands[0].count, READS);
            letter = signature[0];
        } else if (letter == 'v') {
            add_implicit_operand(in, REG_VCC, 2, READS);
        }
        set_operand_type(operand, signature_type(strchr(">v", letter) ? 'm' : letter, name));
        operand->access = i == 0 || letter == '>' ? WRITES : READS;
    }
}

static void write_part(EmuInstruction *in, int selector, int unused) {
    EmuOperand *result = &in->operands[0];
    select_part(result, selector);
    result->sign_extend = unused == UNUSED_SEXT;
    if (result->width) {
        in->traits |= IS_PARTIAL_WRITE;
        result->access |= unused == UNUSED_PRESERVE ? READS : 0;
    }
}

static void apply_sdwa(EmuInstruction *in) {
    if (is_vector(&in->operands[0]))
        write_part(in, in->modifiers.dst_sel, in->modifiers.dst_unused);
    for (int i = 1, source = 0; i < in->named_count && source < 2; i++)
        if (in->operands[i].access == READS)
            select_part(&in->operands[i], in->modifiers.src_sel[source++]);
}

/* Each source of v_fma_mix* is an f32, or the f16 that op_sel picks. */
static void apply_mix(EmuInstruction *in, const Name *name) {
    int halves = in->modifiers.op_sel_hi = MAX(in->modifiers.op_sel_hi, 0);
    in->type = signature_type('f', name);
    for (int source = 0; source < 3; source++) {
        EmuOperand *operand = &in->operands[1 + source];
        set_operand_type(operand, halves >> source & 1 ? f16 : in->type);
        if (halves >> source & 1)
            select_part(operand, SELECT_WORD_0 + (in->modifiers.op_sel >> source & 1));
    }
    in->operands[0].type = name->last;
    in->operands[0].access = WRITES;
    if (name->last.bits == 16)
        write_part(in, SELECT_WORD_0 + (strstr(name->stem, "mixhi") != NULL), UNUSED_PRESERVE);
}

/* The 16-bit instructions that have no short encoding keep the other half of their result's
 * register; the rest zero it. */
static void apply_op_sel(EmuInstruction *in, const char *stem) {
    int sources = in->named_count - 1;
    for (int source = 0; source < sources; source++)
        if (in->modifiers.op_sel >> source & 1)
            select_part(&in->operands[1 + source], SELECT_WORD_0 + 1);
    EmuType type = in->operands[0].type;
    bool keeps = (sources == 3 && !strstr(stem, "legacy")) ||
                 (type.is_signed && is_one_of(stem, (const char *[]){"add", "sub", NULL}));
    if (type.bits == 16 && keeps)
        write_part(in, SELECT_WORD_0 + (in->modifiers.op_sel >> sources & 1), UNUSED_PRESERVE);
}

static bool has_plain_dot_sources(const EmuInstruction *in) {
    const EmuModifiers *modifiers = &in->modifiers;
    return !(modifiers->op_sel | modifiers->neg_lo | modifiers->neg_hi) &&
           (modifiers->op_sel_hi & 3) == 3;
}

bool decode_vector(EmuInstruction *in, const Name *full_name) {
    Name name = *full_name;
    const char *stem = operation_stem(in, &name);
    const VectorOperation *operation = find_vector_operation(stem, name.last.real);
    if (!operation || strcspn(operation->signature, "+v") != in->named_count ||
        (in->traits & IS_DOT && !has_plain_dot_sources(in)))
        return false;
    in->unit = EMU_VALU;
    in->operation = operation;
    in->execute = execute_vector;
    if (after_prefix(name.stem, "v_fma_mix")) {
        apply_mix(in, &name);
        return true;
    }
    apply_signature(in, operation->signature, &name);
    if (in->traits & IS_SDWA)
        apply_sdwa(in);
    else if (!(in->traits & IS_PACKED))
        apply_op_sel(in, stem);

    if (is_one_of(stem, (const char *[]){"exp", "log", "rcp", "rsq", "sqrt", "sin", "cos", NULL}))
        in->traits |= IS_TRANSCENDENTAL;
    if (strstr(stem, "_co"))
        in->traits |= IS_CARRY;
    if (!strcmp(stem, "class"))
        in->operands[1].type.real = 0; /* it tells NaNs apart */
    if (after_prefix(name.stem, "v_cmpx"))
        add_implicit_operand(in, REG_EXEC, 2, WRITES);
    return true;
}
