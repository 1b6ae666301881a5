/* Rounding and special values. Operands start at v40 and v42, and the result at v44. */
#include "cli/selftest/probe.h"

#include "support/integers.h"
#include "support/numbers.h"

#include <math.h>

/* A lane has several cases. Each takes a register pair for either operand and for the result. */
enum { ROUNDS = 4, CASE_VGPRS = 6, SPECIALS = 16 };

static const double specials[SPECIALS] = {0.0,
                                          -0.0,
                                          1,
                                          -1.5,
                                          2.5,
                                          -3.5,
                                          0x1p-140,
                                          -0x1p-126,
                                          0x1p-10,
                                          465,
                                          65520,
                                          0x1p31,
                                          -0x1.fffffep127,
                                          INFINITY,
                                          -INFINITY,
                                          NAN};

typedef struct {
    const char *title, *code;
    HeddleType from, to;
    double (*result)(double first, double second); /* before it is rounded */
} Operation;

static double first_of(double first, double second) {
    (void)second;
    return first;
}

static double truncated(double first, double second) {
    return isnan(first) ? 0 : trunc(first_of(first, second));
}

static double nearest_integer(double first, double second) {
    return nearbyint(first_of(first, second));
}

static double product(double first, double second) {
    return first * second;
}

static double minimum(double first, double second) {
    if (isnan(first) || isnan(second))
        return NAN;
    return first < second || (first == second && signbit(first)) ? first : second;
}

static double maximum(double first, double second) {
    return -minimum(-first, -second);
}

/* Half way between two neighbours of the narrow type, or just either side of that. */
static double near_tie(Random *random, HeddleType from, HeddleType to) {
    uint64_t code = random_bits(random) % number_encode(to, number_max(to));
    double tie = (number_decode(to, code) + number_decode(to, code + 1)) / 2;
    uint64_t nudged = number_encode(from, tie) + random_bits(random) % 3 - 1;
    return number_decode(from, nudged) * (random_bits(random) % 2 ? 1 : -1);
}

static uint32_t *case_at(WaveState *state, int number) {
    return &state->v[number % LANES][number / LANES * CASE_VGPRS];
}

static WaveState *run_cases(Probe *probe, const Operation *operation) {
    Text code = {probe->arena};
    for (int first = 0; first < ROUNDS * CASE_VGPRS; first += CASE_VGPRS) {
        for (int i = 0; i < CASE_VGPRS; i++)
            text_printf(&code, "v_mov_b32 v%d, v%d\n", 40 + i, first + i);
        text_printf(&code, "%s\ns_nop 0\nv_mov_b64 v[%d:%d], v[44:45]\n", operation->code,
                    first + 4, first + 5);
    }
    probe->type = operation->to;
    return probe_runs(probe, operation->title, text_string(&code));
}

/* Results narrower than a register fill it, taking the operands in turn. */
static void probe_operation(Probe *probe, const Operation *operation) {
    WaveState *state = run_cases(probe, operation);
    for (int number = 0; number < ROUNDS * LANES; number++) {
        uint32_t *held = case_at(state, number);
        double operands[2] = {element_get(operation->from, held, 0),
                              element_get(operation->from, held + 2, 0)};
        for (int i = 0; i < MAX(32 / type_bits(operation->to), 1); i++)
            element_set(operation->to, held + 4, i,
                        operation->result(operands[i % 2], operands[1 - i % 2]));
    }
}

static void set_operand(Probe *probe, int number, int side, HeddleType type, double value) {
    element_set(type, case_at(&probe->state, number) + 2 * side, 0, value);
}

#define ONE(mnemonic, operands) mnemonic, mnemonic " " operands
#define CLAMP(x, most)                                                 \
    "v_mov_b32 v46, " most "\nv_minimum3_f32 " x ", " x ", v46, v46\n" \
    "v_maximum3_f32 " x ", " x ", -v46, -v46\n"
#define CLAMPED(mnemonic, most)                                                                   \
    mnemonic, CLAMP("v40", most) CLAMP("v42", most) mnemonic " v44, v40, v42\ns_nop 0\n" mnemonic \
                                                             " v44, v40, v42 op_sel:[0,0,1]"

static const Operation narrowings[] = {
    {ONE("v_cvt_pk_bf16_f32", "v44, v40, v42"), HEDDLE_F32, HEDDLE_BF16, first_of},
    {ONE("v_cvt_pk_f16_f32", "v44, v40, v42"), HEDDLE_F32, HEDDLE_F16, first_of},
    {ONE("v_cvt_f32_f64", "v44, v[40:41]"), HEDDLE_F64, HEDDLE_F32, first_of},
    {CLAMPED("v_cvt_pk_fp8_f32", "448.0"), HEDDLE_F32, HEDDLE_F8, first_of},
    {CLAMPED("v_cvt_pk_bf8_f32", "57344.0"), HEDDLE_F32, HEDDLE_BF8, first_of},
};

static void narrow(Probe *probe, int variant) {
    const Operation *operation = &narrowings[variant];
    for (int number = 0; number < ROUNDS * LANES; number++)
        for (int side = 0; side < 2; side++)
            set_operand(probe, number, side, operation->from,
                        number < SPECIALS
                            ? specials[number]
                            : near_tie(&probe->random, operation->from, operation->to));
    probe_operation(probe, operation);
}

static const Operation widenings[] = {
    {ONE("v_cvt_f32_fp8", "v44, v40"), HEDDLE_F8, HEDDLE_F32, first_of},
    {ONE("v_cvt_f32_bf8", "v44, v40"), HEDDLE_BF8, HEDDLE_F32, first_of},
    {ONE("v_cvt_f32_f16", "v44, v40"), HEDDLE_F16, HEDDLE_F32, first_of},
    {ONE("v_cvt_f32_i32", "v44, v40"), HEDDLE_I32, HEDDLE_F32, first_of},
    {ONE("v_cvt_f64_f32", "v[44:45], v40"), HEDDLE_F32, HEDDLE_F64, first_of},
};

/* The top byte takes every value, and the bits below and above it are random. */
static void widen(Probe *probe, int variant) {
    const Operation *operation = &widenings[variant];
    for (int number = 0; number < ROUNDS * LANES; number++)
        packed_set(case_at(&probe->state, number), 8, type_bits(operation->from) / 8 - 1,
                   (uint64_t)number);
    probe_operation(probe, operation);
}

static void try_specials(Probe *probe, const Operation *operation) {
    for (int number = 0; number < SPECIALS * SPECIALS; number++) {
        set_operand(probe, number, 0, operation->from, specials[number % SPECIALS]);
        set_operand(probe, number, 1, operation->from, specials[number / SPECIALS]);
    }
    probe_operation(probe, operation);
}

static const Operation roundings[] = {
    {ONE("v_cvt_i32_f32", "v44, v40"), HEDDLE_F32, HEDDLE_I32, truncated},
    {ONE("v_cvt_i32_f64", "v44, v[40:41]"), HEDDLE_F64, HEDDLE_I32, truncated},
    {ONE("v_rndne_f32", "v44, v40"), HEDDLE_F32, HEDDLE_F32, nearest_integer},
    {ONE("v_rndne_f64", "v[44:45], v[40:41]"), HEDDLE_F64, HEDDLE_F64, nearest_integer},
};

static void round_to_integer(Probe *probe, int variant) {
    try_specials(probe, &roundings[variant]);
}

static const Operation extremes[] = {
    {ONE("v_minimum3_f32", "v44, v40, v42, v42"), HEDDLE_F32, HEDDLE_F32, minimum},
    {ONE("v_maximum3_f32", "v44, v40, v42, v42"), HEDDLE_F32, HEDDLE_F32, maximum},
};

static void take_extreme(Probe *probe, int variant) {
    try_specials(probe, &extremes[variant]);
}

static void keep_denormals(Probe *probe, int variant) {
    (void)variant;
    try_specials(probe,
                 &(Operation){ONE("v_mul_f32", "v44, v40, v42"), HEDDLE_F32, HEDDLE_F32, product});
}

static double reciprocal(double x) {
    return 1 / x;
}

static const struct {
    const char *title, *code;
    double (*exact)(double x);
} approximations[] = {
    {ONE("v_rcp_f32", "v44, v40"), reciprocal},
    {ONE("v_sqrt_f32", "v44, v40"), sqrt},
    {ONE("v_exp_f32", "v44, v40"), exp2},
    {ONE("v_log_f32", "v44, v40"), log2},
};

static void approximate(Probe *probe, int variant) {
    for (int number = 0; number < ROUNDS * LANES; number++)
        set_operand(probe, number, 0, HEDDLE_F32, exp2(12 * random_fraction(&probe->random) - 6));
    probe->ulps = 1;
    WaveState *state =
        run_cases(probe, &(Operation){approximations[variant].title, approximations[variant].code,
                                      HEDDLE_F32, HEDDLE_F32});
    for (int number = 0; number < ROUNDS * LANES; number++) {
        uint32_t *held = case_at(state, number);
        element_set(HEDDLE_F32, held + 4, 0,
                    approximations[variant].exact(element_get(HEDDLE_F32, held, 0)));
    }
}

/* ---- Scaled conversions of pairs. The scale is v1, and op_sel picks a part of a register. ---- */

enum { WIDE_TYPES = 3, SCALED_FORMS = 9, UNIT_SCALE = 127, FIRST_WIDE = 4 };

typedef struct {
    HeddleType wide, narrow;
    const char *wide_name, *narrow_name;
    int parts;
} Scaled;

static Scaled scaled_form(int variant) {
    static const HeddleType wides[] = {HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16},
                            narrows[] = {HEDDLE_F4, HEDDLE_F8, HEDDLE_BF8};
    static const char *const narrow_names[] = {"fp4", "fp8", "bf8"};
    int wide = variant % WIDE_TYPES, narrow = variant / WIDE_TYPES;
    return (Scaled){wides[wide], narrows[narrow], type_name(wides[wide]), narrow_names[narrow],
                    16 / type_bits(narrows[narrow])};
}

static double scale_of(const uint32_t *registers) {
    return number_decode(HEDDLE_E8M0, registers[1] >> 23 & 0xFF);
}

/* Over the lanes, v0 has every byte. */
static void widen_with_scales(Probe *probe, int variant) {
    Scaled form = scaled_form(variant);
    const char *mnemonic =
        arena_printf(probe->arena, "v_cvt_scalef32_pk_%s_%s", form.wide_name, form.narrow_name);
    Text code = {probe->arena};
    for (int part = 0; part < form.parts; part++) {
        int first = FIRST_WIDE + 2 * part;
        text_printf(&code, "%s v[%d:%d], v0, v1 op_sel:[%d,%d,0]\n", mnemonic, first,
                    first + (form.wide == HEDDLE_F32), part % 2, part / 2);
    }
    for (int byte = 0; byte < 4 * LANES; byte++)
        packed_set(probe->state.v[byte % LANES], 8, byte / LANES, (uint64_t)byte);
    probe->type = form.wide;
    WaveState *state = probe_runs(probe, mnemonic, text_string(&code));
    EACH_LANE (lane)
        for (int i = 0; i < 2 * form.parts; i++)
            element_set(form.wide, &state->v[lane][FIRST_WIDE + i / 2 * 2], i % 2,
                        element_get(form.narrow, state->v[lane], i) * scale_of(state->v[lane]));
}

static void widen_scaled(Probe *probe, int variant) {
    EACH_LANE (lane)
        probe->state.v[lane][1] = (UNIT_SCALE - (uint32_t)lane % 5) << 23;
    widen_with_scales(probe, variant);
}

static void widen_by_exponent(Probe *probe, int variant) {
    EACH_LANE (lane)
        probe->state.v[lane][1] = UNIT_SCALE << 23 | (probe->state.v[lane][1] & 0x7FFFFF);
    widen_with_scales(probe, variant);
}

static void widen_by_extreme_scales(Probe *probe, int variant) {
    static const uint32_t exponents[] = {0, 1, 104, 112, 142, 254, 255};
    EACH_LANE (lane)
        probe->state.v[lane][1] = exponents[(size_t)lane % COUNT_OF(exponents)] << 23;
    widen_with_scales(probe, variant);
}

/* Each part of v0 is filled in turn, and after the first, v2 keeps a copy. */
static void narrow_scaled(Probe *probe, int variant) {
    Scaled form = scaled_form(variant);
    const char *mnemonic =
        arena_printf(probe->arena, "v_cvt_scalef32_pk_%s_%s", form.narrow_name, form.wide_name);
    bool is_f32 = form.wide == HEDDLE_F32;
    Text code = {probe->arena};
    for (int part = 0; part < form.parts; part++) {
        int first = FIRST_WIDE + 2 * part, low = form.parts == 4 && part % 2;
        text_printf(&code, "%s v0, v%d, ", mnemonic, first);
        if (is_f32)
            text_printf(&code, "v%d, ", first + 1);
        if (form.parts == 4 || is_f32)
            text_printf(&code, "v1 op_sel:[0,0,%d,%d]\n", low, 2 * part / form.parts);
        else
            text_printf(&code, "v1 op_sel:[0,0,%d]\n", part);
        text_printf(&code, "s_nop 0\n%s", part ? "" : "v_mov_b32 v2, v0\n");
    }
    EACH_LANE (lane) {
        uint32_t *registers = probe->state.v[lane];
        registers[1] = (UNIT_SCALE - (uint32_t)lane % 3) << 23;
        for (int i = 0; i < 2 * form.parts; i++)
            element_set(form.wide, registers + FIRST_WIDE + i / 2 * 2, i % 2,
                        near_tie(&probe->random, form.wide, form.narrow) * scale_of(registers) *
                            (form.narrow == HEDDLE_F4 && lane % 8 == 0 ? 4 : 1));
    }
    WaveState *state = probe_runs(probe, mnemonic, text_string(&code));
    EACH_LANE (lane)
        for (int i = 0; i < 2 * form.parts; i++) {
            uint32_t *registers = state->v[lane];
            element_set(form.narrow, registers, i,
                        element_get(form.wide, registers + FIRST_WIDE + i / 2 * 2, i % 2) /
                            scale_of(registers));
            registers[2] = i < 2 ? registers[0] : registers[2];
        }
}

static void compute_pairs(Probe *probe, int variant) {
    (void)variant;
    EACH_LANE (lane)
        for (int i = 0; i < 4; i++)
            element_set(HEDDLE_F32, probe->state.v[lane], i, random_fraction(&probe->random) - 0.5);
    WaveState *state = probe_runs(probe, "v_pk_add_f32, v_pk_mul_f32, v_pk_fma_f32",
                                  "v_pk_add_f32 v[4:5], v[0:1], v[2:3] neg_lo:[0,1] neg_hi:[0,1]\n"
                                  "v_pk_mul_f32 v[6:7], v[0:1], v[2:3] op_sel_hi:[1,0]\n"
                                  "v_pk_fma_f32 v[8:9], v[0:1], v[2:3], 0.5 op_sel_hi:[1,1,0]");
    EACH_LANE (lane) {
        float v[10];
        memcpy(v, state->v[lane], sizeof v);
        for (int half = 0; half < 2; half++) {
            v[4 + half] = v[half] - v[2 + half];
            v[6 + half] = v[half] * v[2];
            v[8 + half] = fmaf(v[half], v[2 + half], 0.5F);
        }
        memcpy(state->v[lane], v, sizeof v);
    }
}

const Fact number_facts[] = {
    {"number-narrow", "Conversions round to nearest even; after our clamp, 8-bit ones saturate",
     narrow, COUNT_OF(narrowings)},
    {"number-widen", "fp8 and bf8 are the OCP formats, and conversions read only their own bits",
     widen, COUNT_OF(widenings)},
    {"number-scaled-widen",
     "A scaled conversion from fp4, fp8 or bf8 multiplies; op_sel picks the pair", widen_scaled,
     SCALED_FORMS},
    {"number-scale-bits", "It reads only the exponent of its scale", widen_by_exponent,
     SCALED_FORMS},
    {"number-scale-range", "That is E8M0, from 2^-127 to NaN; results overflow, and keep denormals",
     widen_by_extreme_scales, SCALED_FORMS},
    {"number-scaled-cut",
     "One to them divides, rounds to even and keeps the other parts; fp4 saturates", narrow_scaled,
     SCALED_FORMS},
    {"number-integer", "Rounding is to even; conversion to i32 saturates, and NaN gives 0",
     round_to_integer, COUNT_OF(roundings)},
    {"number-min-max", "v_minimum3 and v_maximum3 pass NaN on, and put -0 below 0", take_extreme,
     COUNT_OF(extremes)},
    {"number-packed",
     "Packed f32 rounds as single f32 does; a source may be negated, or serve both", compute_pairs,
     1},
    {"number-denormal", "Our kernel descriptor keeps f32 denormals", keep_denormals, 1},
    {"number-approximate", "rcp, sqrt, exp and log are within one unit in the last place",
     approximate, COUNT_OF(approximations)},
    {0},
};
