/* Runs a vector ALU instruction: fetches sources with their modifiers, computes, and rounds. */
#include "emulator/vector.h"

#include "support/numbers.h"

#include <float.h>
#include <math.h>

typedef union {
    uint32_t code;
    float value;
} F32;

typedef uint64_t Codes[LANES];

enum { KEEPS_INPUTS = 1, KEEPS_RESULTS = 2 };

/* Magnitudes below this become zero. */
static double flush_limit(const EmuWave *wave, const EmuInstruction *in, EmuType type,
                          uint32_t side) {
    if (type.real == HEDDLE_F32) {
        bool kept = wave->mode >> MODE_DENORMALS_32 & side && !(in->traits & IS_TRANSCENDENTAL);
        return kept ? 0 : FLT_MIN;
    }
    if (wave->mode >> MODE_DENORMALS_16_64 & side || type.real == HEDDLE_BF16)
        return 0;
    return type.real == HEDDLE_F64 ? DBL_MIN : 0x1p-14;
}

static void flush(double *values, double limit) {
    for (int lane = 0; limit && lane < LANES; lane++)
        values[lane] = fabs(values[lane]) < limit ? copysign(0, values[lane]) : values[lane];
}

void flush_inputs(const EmuWave *wave, const EmuInstruction *in, EmuType type, double *values) {
    flush(values, flush_limit(wave, in, type, KEEPS_INPUTS));
}

uint64_t encode_result(const EmuWave *wave, HeddleType type, double value) {
    bool clamps = type_bits(type) == 8 || (type == HEDDLE_F16 && isfinite(value));
    return clamps && wave->mode & MODE_FP16_OVERFLOW ? number_encode_saturating(type, value)
                                                     : number_encode(type, value);
}

static void read_codes(const EmuWave *wave, const EmuOperand *operand, Codes codes) {
    if (!is_vector(operand)) {
        uint64_t value = scalar_read(wave, operand);
        for (int lane = 0; lane < LANES; lane++)
            codes[lane] = operand->type.bits == 1 ? value >> lane & 1 : value;
        return;
    }
    const uint32_t *words = wave->value + slot_of(operand->first);
    for (int lane = 0; lane < LANES; lane++)
        codes[lane] = words[lane];
    for (int lane = 0; operand->count > 1 && lane < LANES; lane++)
        codes[lane] |= (uint64_t)words[LANES + lane] << 32;
}

static void apply_modifiers(const EmuOperand *operand, Codes codes) {
    EmuType part = {.bits = operand->width, .is_signed = operand->sign_extend};
    for (int lane = 0; operand->width && lane < LANES; lane++)
        codes[lane] = (uint64_t)integer_of(part, codes[lane] >> operand->shift);
    uint64_t sign = 1ULL << (operand->type.bits - 1);
    uint64_t clear = operand->absolute ? sign : 0, flip = operand->negate ? sign : 0;
    for (int lane = 0; (clear | flip) && lane < LANES; lane++)
        codes[lane] = (codes[lane] & ~clear) ^ flip;
}

static void to_numbers(EmuType type, const Codes codes, Numbers *out) {
    uint64_t mask = low_bits(type.bits), sign = type.is_signed ? 1ULL << (type.bits - 1) : 0;
    if (type.real == HEDDLE_F32)
        for (int lane = 0; lane < LANES; lane++)
            out->real[lane] = (F32){(uint32_t)codes[lane]}.value;
    else if (type.real)
        for (int lane = 0; lane < LANES; lane++)
            out->real[lane] = number_decode(type.real, codes[lane] & mask);
    else
        for (int lane = 0; lane < LANES; lane++)
            out->integer[lane] = (int64_t)(((codes[lane] & mask) ^ sign) - sign);
}

/* `from` is NULL, or the lanes that DPP reads. */
static void fetch(const EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand,
                  const uint8_t *from, Numbers *out) {
    uint64_t codes[LANES + 1];
    read_codes(wave, operand, codes);
    if (from) {
        Codes moved;
        codes[LANES] = 0;
        for (int lane = 0; lane < LANES; lane++)
            moved[lane] = codes[from[lane]];
        memcpy(codes, moved, sizeof moved);
    }
    apply_modifiers(operand, codes);
    to_numbers(operand->type, codes, out);
    if (operand->type.real)
        flush_inputs(wave, in, operand->type, out->real);
}

static void round_reals(const EmuWave *wave, const EmuInstruction *in, EmuType type, double *values,
                        Codes codes) {
    const EmuModifiers *modifiers = &in->modifiers;
    for (int lane = 0; (modifiers->multiply || modifiers->divide) && lane < LANES; lane++)
        values[lane] *= modifiers->divide ? 0.5 : modifiers->multiply;
    for (int lane = 0; modifiers->clamp && lane < LANES; lane++)
        if (!isnan(values[lane]) || wave->mode & MODE_DX10_CLAMP)
            values[lane] = values[lane] > 0 ? MIN(values[lane], 1) : 0;
    flush(values, flush_limit(wave, in, type, KEEPS_RESULTS));
    if (type.real == HEDDLE_F32)
        for (int lane = 0; lane < LANES; lane++)
            codes[lane] = (F32){.value = (float)values[lane]}.code;
    else
        for (int lane = 0; lane < LANES; lane++)
            codes[lane] = encode_result(wave, type.real, values[lane]);
}

static void to_codes(const EmuWave *wave, const EmuInstruction *in, Numbers *result, Codes codes) {
    bool is_real = ((const VectorOperation *)in->operation)->gives_real;
    EmuType type = in->operands[0].type;
    if (type.real) {
        for (int lane = 0; !is_real && lane < LANES; lane++)
            result->real[lane] = (double)result->integer[lane];
        round_reals(wave, in, type, result->real, codes);
        return;
    }
    uint64_t mask = low_bits(type.bits);
    int64_t most = (int64_t)(mask >> type.is_signed), least = type.is_signed ? -most - 1 : 0;
    for (int lane = 0; is_real && lane < LANES; lane++) {
        double value = result->real[lane];
        result->integer[lane] =
            isnan(value) ? 0 : (int64_t)MIN(MAX(value, (double)least), (double)most);
    }
    for (int lane = 0; in->modifiers.clamp && type.bits < 64 && lane < LANES; lane++)
        result->integer[lane] = MIN(MAX(result->integer[lane], least), most);
    for (int lane = 0; lane < LANES; lane++)
        codes[lane] = (uint64_t)result->integer[lane] & mask;
}

/* One half of a packed instruction's source. */
static EmuOperand half_of(const EmuInstruction *in, EmuOperand operand, int source, int half) {
    const EmuModifiers *modifiers = &in->modifiers;
    operand.width = operand.type.bits;
    operand.shift =
        (half ? modifiers->op_sel_hi : modifiers->op_sel) >> source & 1 ? operand.width : 0;
    operand.negate = (half ? modifiers->neg_hi : modifiers->neg_lo) >> source & 1;
    return operand;
}

static void compute(const EmuWave *wave, const EmuInstruction *in, int half, const uint8_t *from,
                    Lanes *lanes, Codes codes) {
    int count = 0;
    for (const EmuOperand *operand = in->operands + 1; operand < in->operands + in->operand_count;
         operand++) {
        if (operand->access != READS)
            continue;
        EmuOperand source = in->traits & IS_PACKED ? half_of(in, *operand, count, half) : *operand;
        fetch(wave, in, &source, count ? NULL : from, &lanes->source[count]);
        count++;
    }
    lanes->type = in->type;
    lanes->option = in->immediate;
    ((const VectorOperation *)in->operation)->compute(lanes);
    to_codes(wave, in, &lanes->result, codes);
}

static void place_part(const EmuWave *wave, const EmuOperand *result, Codes codes) {
    const uint32_t *old = wave->value + slot_of(result->first);
    uint64_t kept = result->access & READS ? ~(low_bits(result->width) << result->shift) : 0;
    EmuType part = {.bits = result->width, .is_signed = result->sign_extend};
    for (int lane = 0; lane < LANES; lane++)
        codes[lane] = (uint64_t)integer_of(part, codes[lane]) << result->shift | (old[lane] & kept);
}

static void write_lanes(EmuWave *wave, const EmuOperand *result, const Codes codes,
                        uint64_t active) {
    for (int word = 0; word < result->count; word++) {
        uint32_t *words = lanes_of(wave, result->first + word);
        if (active == ALL_LANES)
            for (int lane = 0; lane < LANES; lane++)
                words[lane] = (uint32_t)(codes[lane] >> 32 * word);
        else
            EACH_LANE (lane, active)
                words[lane] = (uint32_t)(codes[lane] >> 32 * word);
    }
}

VECTORIZED __attribute__((flatten)) static void run_lanes(EmuWave *wave, const EmuInstruction *in) {
    const EmuOperand *result = &in->operands[0];
    uint8_t from[LANES];
    uint64_t active = in->traits & IS_DPP ? dpp_sources(wave, in, from) : exec_of(wave);
    Lanes lanes;
    Codes codes[2];
    memset(lanes.flag, 0, sizeof lanes.flag);
    for (int half = 0; half < (in->traits & IS_PACKED ? 2 : 1); half++)
        compute(wave, in, half, in->traits & IS_DPP ? from : NULL, &lanes, codes[half]);
    for (int lane = 0; in->traits & IS_PACKED && lane < LANES; lane++)
        codes[0][lane] |= codes[1][lane] << result->type.bits;
    if (result->width)
        place_part(wave, result, codes[0]);
    if (is_vector(result))
        write_lanes(wave, result, codes[0], active);
    for (const EmuOperand *mask = result; mask < in->operands + in->operand_count; mask++) {
        if (!(mask->access & WRITES) || is_vector(mask))
            continue;
        uint64_t bits = 0;
        EACH_LANE (lane, active)
            bits |= (is_vector(result) ? lanes.flag[lane] : codes[0][lane]) << lane;
        scalar_write(wave, mask, bits);
    }
}

void execute_vector(EmuWave *wave, const EmuInstruction *in) {
    run_lanes(wave, in);
}
