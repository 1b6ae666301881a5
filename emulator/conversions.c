/* Conversions that pack or unpack floats, with or without a scale: v_cvt_pk_*, v_cvt_f32_fp8 and
 * v_cvt_scalef32_*. Stochastic rounding is left unknown. */
#include "emulator/vector.h"

#include "support/numbers.h"

#include <math.h>

/* `immediate` counts the elements. Two f32 come in an operand each, and others packed in one. */
static bool has_two_sources(const EmuInstruction *in) {
    return in->immediate == 2 && in->type.real == HEDDLE_F32;
}

static void read_words(const EmuWave *wave, const EmuOperand *operand, uint64_t lane,
                       uint32_t *words) {
    if (!is_vector(operand))
        words[0] = (uint32_t)scalar_read(wave, operand);
    for (int i = 0; is_vector(operand) && i < operand->count; i++)
        words[i] = wave->value[slot_of(operand->first + i) + lane];
}

static double read_element(const EmuOperand *operand, const uint32_t *words, int index) {
    double value =
        element_get(operand->type.real, words, operand->shift / operand->type.bits + index);
    value = operand->absolute ? fabs(value) : value;
    return operand->negate ? -value : value;
}

static double scale_of(const EmuWave *wave, const EmuInstruction *in, uint64_t lane) {
    int position = 2 + has_two_sources(in);
    if (position == in->named_count)
        return 1;
    double scale = number_decode(HEDDLE_E8M0, lane_read(wave, &in->operands[position], lane) >> 23);
    return in->operands[0].type.bits < in->type.bits ? 1 / scale : scale;
}

static void convert(EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *result = &in->operands[0];
    EmuType to = result->type;
    bool two = has_two_sources(in);
    EACH_LANE (lane, exec_of(wave)) {
        uint32_t sources[2][MAX_OPERAND_REGISTERS], words[MAX_OPERAND_REGISTERS] = {0};
        for (int i = 0; i <= two; i++)
            read_words(wave, &in->operands[1 + i], lane, sources[i]);
        read_words(wave, result, lane, words);
        double scale = scale_of(wave, in, lane);
        for (int i = 0; i < in->immediate; i++) {
            double value = read_element(&in->operands[1 + two * i], sources[two * i], two ? 0 : i);
            packed_set(words, to.bits, result->shift / to.bits + i,
                       encode_result(wave, to.real, value * scale));
        }
        for (int i = 0; i < result->count; i++)
            lanes_of(wave, result->first + i)[lane] = words[i];
    }
}

static int element_count(const Name *name) {
    const char *rest = after_prefix(name->stem, "v_cvt");
    if (!rest || !name->first.real || !name->last.real)
        return 0;
    const char *scaled = after_prefix(rest, "_scalef32");
    rest = scaled ? scaled : rest;
    if (!*rest)
        return name->last.bits <= 8;
    return !strcmp(rest, "_pk") ? 2 : !strcmp(rest, "_pk32") ? 32 : 0;
}

bool decode_conversion(EmuInstruction *in, const Name *name) {
    int count = element_count(name);
    const EmuModifiers *modifiers = &in->modifiers;
    if (!count || in->traits & IS_DPP || modifiers->multiply || modifiers->divide ||
        (modifiers->clamp && name->first.bits > 8) || (count > 2 && !is_vector(&in->operands[1])))
        return false;
    in->unit = EMU_VALU;
    in->execute = convert;
    in->immediate = count;
    EmuOperand *result = &in->operands[0], *source = &in->operands[1];
    result->type = name->first;
    result->access = WRITES;
    for (int i = 1; i < in->named_count; i++)
        set_operand_type(&in->operands[i], i == 1 ? name->last : signature_type('f', name));

    /* The first bits of op_sel pick a part of a narrow source, and the last a part of the result.
     */
    int source_bits = count * name->last.bits, result_bits = count * name->first.bits;
    if (in->traits & IS_SDWA)
        select_part(source, modifiers->src_sel[0]);
    else if (source_bits < 32)
        source->shift = (uint8_t)(modifiers->op_sel % (32 / source_bits) * source_bits);
    if (result_bits < 32) {
        int parts = 32 / result_bits, lowest = parts == 4 ? 2 : in->named_count - 1;
        result->shift = (uint8_t)((modifiers->op_sel >> lowest) % parts * result_bits);
        result->access |= READS;
        in->traits |= IS_PARTIAL_WRITE;
    }
    return true;
}
