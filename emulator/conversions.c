/* Conversions that pack or unpack floats, with or without a scale: v_cvt_pk_*, v_cvt_f32_fp8 and
 * v_cvt_scalef32_*. Stochastic rounding is left unknown. */
#include "emulator/vector.h"

#include "support/numbers.h"

#include <math.h>

/* `immediate` counts the elements. Two f32 come in an operand each, and others packed in one. */
static bool has_two_sources(const EmuInstruction *in) {
    return in->immediate == 2 && in->type.real == HEDDLE_F32;
}

static bool is_scaled(const EmuInstruction *in) {
    return in->named_count > 2 + has_two_sources(in);
}

/* Only a 6-bit element can lie across two registers. */
static void read_element(const EmuWave *wave, const EmuOperand *operand, int index,
                         double *values) {
    int bits = operand->type.bits, first_bit = operand->shift + index * bits;
    EmuOperand held = *operand;
    if (is_vector(operand)) {
        held.first += first_bit / 32;
        held.count = first_bit % 32 + bits > 32 ? 2 : 1;
    }
    for (int lane = 0; lane < LANES; lane++) {
        uint64_t code = lane_read(wave, &held, lane) >> first_bit % 32 & low_bits(bits);
        double value = number_decode(operand->type.real, code);
        value = operand->absolute ? fabs(value) : value;
        values[lane] = operand->negate ? -value : value;
    }
}

/* The scale is the exponent of an f32, read as E8M0. It divides on the way to the narrow type, and
 * there no source says what a NaN does. */
static void read_factors(EmuWave *wave, const EmuInstruction *in, double *factors) {
    const EmuOperand *result = in->operands, *scale = &in->operands[in->named_count - 1];
    bool narrows = result->type.bits < in->type.bits;
    uint64_t doubted = 0;
    for (int lane = 0; lane < LANES; lane++) {
        double factor =
            is_scaled(in) ? number_decode(HEDDLE_E8M0, lane_read(wave, scale, lane) >> 23) : 1;
        factors[lane] = narrows ? 1 / factor : factor;
        doubted |= (uint64_t)(narrows && isnan(factor)) << lane;
    }
    for (int i = 0; doubted && !wave->probing && i < result->count; i++) {
        wave->doubt.cause = DOUBT_NAN_DIVISOR;
        wave->doubt.lanes[i] = doubted & exec_of(wave);
    }
}

/* fp4, fp6 and bf6 have no NaN. It saturates, as Composable Kernel's tests on the chip expect. */
static uint64_t encode_element(const EmuWave *wave, EmuType type, double value) {
    return encode_result(wave, type.real,
                         type.bits < 8 && isnan(value) ? copysign(INFINITY, value) : value);
}

static void convert(EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *result = &in->operands[0];
    int bits = result->type.bits, two = has_two_sources(in);
    uint32_t words[MAX_OPERAND_REGISTERS][LANES];
    double factors[LANES], values[LANES];
    memcpy(words, lanes_of(wave, result->first), result->count * sizeof *words);
    read_factors(wave, in, factors);
    for (int i = 0; i < in->immediate; i++) {
        read_element(wave, &in->operands[1 + two * i], two ? 0 : i, values);
        if (two && is_scaled(in))
            flush_inputs(wave, in, in->type, values);
        int word = (result->shift + i * bits) / 32, shift = (result->shift + i * bits) % 32;
        uint64_t field = low_bits(bits) << shift;
        for (int lane = 0; lane < LANES; lane++) {
            uint64_t code = encode_element(wave, result->type, values[lane] * factors[lane]);
            for (int part = 0; part <= (field > UINT32_MAX); part++)
                words[word + part][lane] = (words[word + part][lane] & ~(field >> 32 * part)) |
                                           (uint32_t)(code << shift >> 32 * part);
        }
    }
    for (int i = 0; i < result->count; i++)
        EACH_LANE (lane, exec_of(wave))
            lanes_of(wave, result->first + i)[lane] = words[i][lane];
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
