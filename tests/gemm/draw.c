#include "tests/gemm/draw.h"

#include "cli/check/rows.h"
#include "cli/session.h"
#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "support/integers.h"
#include "support/random.h"
#include "support/types.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FEATURE_NAME(name) #name,
const char *const feature_names[] = {FEATURES(FEATURE_NAME) NULL};

typedef struct {
    Random random;
    uint64_t without;
    bool is_extreme, is_tiny, only_quantises;
    Case made;
    HeddleStatus status;
} Draw;

#define HAS(feature) (!(draw->without >> FEATURE_##feature & 1))
#define SOMETIMES(feature, percent) (chance(draw, percent) && HAS(feature))
#define PICK(Type, ...) \
    ((const Type[]){__VA_ARGS__})[between(draw, 0, COUNT_OF(((const Type[]){__VA_ARGS__})) - 1)]

typedef const char *String;

static int64_t between(Draw *draw, int64_t least, int64_t most) {
    return random_between(&draw->random, least, most);
}

static bool chance(Draw *draw, int percent) {
    return between(draw, 1, 100) <= percent;
}

/* Applies an option and writes it down, so that the line cannot differ from what ran. The value
 * must last as long as the case; NULL makes a switch. */
static void set_text(Draw *draw, const char *name, const char *value) {
    char *line = draw->made.line;
    size_t length = strlen(line);
    (void)snprintf(line + length, sizeof draw->made.line - length, " %s%s%s%s",
                   name[1] ? "--" : "-", name, value ? " " : "", value ? value : "");
    HeddleStatus status =
        options_set((OptionGroup[]){REQUEST_GROUPS(&draw->made.request), {0}}, name, value);
    if (status != HEDDLE_OK)
        draw->status = status;
}

static PRINTF_LIKE(3) void set(Draw *draw, const char *name, const char *format, ...) {
    char value[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    set_text(draw, name, value);
}

static void set_number(Draw *draw, const char *name, int64_t value) {
    set(draw, name, "%" PRId64, value);
}

static void set_type(Draw *draw, const char *name, HeddleType type) {
    set(draw, name, "%s_r", type_name(type));
}

static HeddleType draw_input_type(Draw *draw, Feature first) {
    Feature feature;
    do
        feature = between(draw, first, FEATURE_fp4);
    while (draw->without >> feature & 1);
    switch (feature) {
    case FEATURE_fp8: return PICK(HeddleType, HEDDLE_F8, HEDDLE_BF8);
    case FEATURE_fp6: return PICK(HeddleType, HEDDLE_F6, HEDDLE_BF6);
    case FEATURE_fp4: return HEDDLE_F4;
    default:
        return (HeddleType[]){HEDDLE_F64, HEDDLE_F32,  HEDDLE_XF32,
                              HEDDLE_F16, HEDDLE_BF16, HEDDLE_I8}[feature];
    }
}

static bool is_narrow_float(HeddleType type) {
    return type >= HEDDLE_F8 && type <= HEDDLE_F4;
}

static HeddleType draw_output_type(Draw *draw, HeddleType input) {
    if (SOMETIMES(odd_out, 5))
        return PICK(HeddleType, HEDDLE_F64, HEDDLE_I32, HEDDLE_I8);
    if (input == HEDDLE_F64 && !SOMETIMES(odd_out, 15))
        return HEDDLE_F64;
    if (input == HEDDLE_I8 && chance(draw, 70))
        return HEDDLE_I32;
    if (SOMETIMES(fp8_out, 10))
        return PICK(HeddleType, HEDDLE_F8, HEDDLE_BF8);
    return PICK(HeddleType, HEDDLE_F32, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16);
}

static void draw_quantised_result(Draw *draw) {
    bool is_mx = chance(draw, 50);
    set_type(draw, "d_type",
             is_mx && SOMETIMES(mx, 40) ? HEDDLE_F4
                                        : PICK(HeddleType, HEDDLE_F8, HEDDLE_F8, HEDDLE_BF8));
    set_type(draw, "c_type", PICK(HeddleType, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16));
    set_text(draw, "scaleD-block", is_mx ? "1x32" : "1x128");
    if (chance(draw, 15))
        set_type(draw, "scaleD-type", is_mx ? HEDDLE_F32 : HEDDLE_E8M0);
    draw->only_quantises = chance(draw, 15);
}

static void draw_types(Draw *draw) {
    draw->is_extreme = SOMETIMES(extreme, 25);
    HeddleType a = draw_input_type(draw, 0);
    HeddleType b = is_narrow_float(a) && chance(draw, 50) ? draw_input_type(draw, FEATURE_fp8) : a;
    if (a == HEDDLE_XF32) {
        set_type(draw, "compute_type", a);
        a = b = HEDDLE_F32;
    }
    if (type_bits(b) == 16 && SOMETIMES(widened, 40))
        a = PICK(HeddleType, HEDDLE_I4, HEDDLE_I4, HEDDLE_I4, HEDDLE_F4, HEDDLE_F4, HEDDLE_I8,
                 HEDDLE_F8, HEDDLE_BF8);
    set_type(draw, "a_type", a);
    set_type(draw, "b_type", b);
    if (a != HEDDLE_F64 && SOMETIMES(quantised, 12)) {
        draw_quantised_result(draw);
        return;
    }
    set_type(draw, "d_type", draw_output_type(draw, b));
    if (SOMETIMES(mixed_c, 10))
        set_type(draw, "c_type", draw_output_type(draw, b));
}

static void draw_weight_blocks(Draw *draw) {
    HeddleType type = draw->made.request.gemm.type_a;
    if (type == HEDDLE_F4 && chance(draw, 80)) {
        set_text(draw, "scaleA", "3");
        return;
    }
    bool is_shared = type_bits(type) == 8 && chance(draw, 40);
    set(draw, "scaleA-block", "%dx%d", is_shared ? 128 : 1,
        is_shared ? 128 : PICK(int, 32, 64, 128));
    if (is_shared || chance(draw, 20))
        set_type(draw, "scaleA-type",
                 is_shared ? HEDDLE_F32 : PICK(HeddleType, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16));
    if (type == HEDDLE_I4 && chance(draw, 40))
        set_text(draw, "zero-points", NULL);
}

/* False if the types have none, or none are drawn. */
static bool draw_blocks(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    if (gemm_widens(gemm)) {
        if (chance(draw, 85))
            draw_weight_blocks(draw);
        else if (SOMETIMES(scales, 70))
            set_number(draw, "scaleA", between(draw, 1, 2));
        return true;
    }
    if (!is_narrow_float(gemm->type_a) || type_bits(gemm->type_a) < 8 ||
        type_bits(gemm->type_b) < 8 || !SOMETIMES(blockwise, 40))
        return false;
    int64_t lacking = between(draw, 0, 9);
    if (lacking != 0)
        set_text(draw, "scaleA-block", PICK(String, "128x128", "128x128", "1x128"));
    if (lacking != 1)
        set_text(draw, "scaleB-block", chance(draw, 15) ? "128x128" : "1x128");
    if (lacking < 2 && SOMETIMES(scales, 50))
        set_number(draw, lacking ? "scaleB" : "scaleA", between(draw, 1, 2));
    return true;
}

static void draw_scales(Draw *draw) {
    if (draw_blocks(draw))
        return;
    bool blocks = is_narrow_float(draw->made.request.gemm.type_a) && SOMETIMES(mx, 60);
    bool plain = SOMETIMES(scales, draw->is_extreme ? 40 : 25), swizzled = SOMETIMES(swizzled, 40);
    for (const String *name = (const String[]){"scaleA", "scaleB", NULL}; *name; name++) {
        if (blocks && chance(draw, 90))
            set_text(draw, *name, swizzled && chance(draw, 90) ? "1001" : "3");
        else if (plain && chance(draw, 70))
            set_number(draw, *name, between(draw, 1, 2));
    }
    if (plain && chance(draw, 40))
        set_text(draw, "scaleC", "1");
    if (plain && chance(draw, 40))
        set_text(draw, "scaleD", "1");
}

/* Faults live at the edges of tiles, so many sizes are within one of a multiple of `step`. */
static int64_t draw_size(Draw *draw, int64_t step, int64_t most) {
    if (SOMETIMES(empty, 1))
        return 0;
    if (!HAS(ragged))
        return round_up(between(draw, 1, most), 256);
    if (chance(draw, 15))
        return between(draw, 1, 8);
    int64_t size = between(draw, 1, chance(draw, 75) ? most / 3 : most);
    return chance(draw, 50) ? size : round_up(size, step) + PICK(int, -1, 0, 0, 1);
}

/* The fewest elements that fill whole bytes. */
static int64_t byte_group(HeddleType type) {
    return 8 / alignment_of(type_bits(type), 8);
}

static void draw_sizes(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    set_text(draw, "transA", SOMETIMES(transposes, 50) && !gemm_widens(gemm) ? "N" : "T");
    set_text(draw, "transB", SOMETIMES(transposes, 50) ? "T" : "N");
    int64_t group_a = byte_group(gemm->type_a), group_b = byte_group(gemm->type_b);
    int64_t group_k = MAX(gemm->trans_a ? group_a : 1, gemm->trans_b ? 1 : group_b);
    if (MAX(gemm->scale_a, gemm->scale_b) >= HEDDLE_SCALE_BLOCK)
        group_k = SCALE_BLOCK_LENGTH;
    int64_t k_step =
        512 / alignment_of(type_bits(gemm->type_a) == 6 ? 4 : type_bits(gemm->type_a), 64);
    /* An operand is repacked only if the other is long, and the compute units are all busy. */
    int64_t long_side = SOMETIMES(long, 2) ? between(draw, 1, 2) : 0;
    /* Sums of i8 can leave 32 bits from k = 2^17. */
    if (draw->is_extreme && gemm->type_a == HEDDLE_I8 && chance(draw, 25)) {
        set_number(draw, "m", between(draw, 4, 16));
        set_number(draw, "n", between(draw, 4, 16));
        set_number(draw, "k", (1 << 17) + PICK(int, -1, 0, 1, 9000, 140000));
        return;
    }
    if (SOMETIMES(in_lanes, 5) && HAS(batch)) {
        draw->is_tiny = true;
        set_number(draw, "m", between(draw, 1, 5));
        set_number(draw, "n", between(draw, 1, 5));
        set_number(draw, "k", round_up(between(draw, 1, 9), group_k));
        set_number(draw, "batch_count", between(draw, 2, 600));
        return;
    }
    int64_t deepest = draw->is_extreme && chance(draw, 50) ? 3 : 14 * k_step;
    set_number(draw, "m", draw_size(draw, 32, 300) + (int[]){0, 1024, 128}[long_side]);
    set_number(draw, "n", draw_size(draw, 32, 300) + (int[]){0, 128, 1024}[long_side]);
    if (SOMETIMES(few_cus, long_side ? 100 : 20))
        draw->made.request.cu_count = long_side ? 1 : (int32_t)between(draw, 1, 8);
    set_number(draw, "k",
               round_up(draw_size(draw, k_step, deepest) + (long_side ? 512 : 0), group_k));
    if (SOMETIMES(batch, 20))
        set_number(draw, "batch_count", between(draw, 2, gemm->m * gemm->n < 1000 ? 20 : 3));
}

static void draw_gate(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    set_text(draw, "gate", PICK(String, "silu", "silu", "gelu", "oss"));
    int64_t together = gemm->scale_a == HEDDLE_SCALE_BLOCK_SWIZZLED ? 32
                       : gemm->trans_a                              ? 1
                                                                    : byte_group(gemm->type_a);
    bool alternates = together == 1 && chance(draw, 35);
    together = alternates ? 1 : MAX(together, gemm->blocks_a.rows);
    set_number(draw, "m", 2 * round_up(gemm->m, together));
    if (alternates || chance(draw, 25))
        set_text(draw, "gate-order", alternates ? "interleaved" : "ups-first");
    if (chance(draw, 25))
        set_number(draw, "gate-limit", between(draw, 1, 20));
}

static void draw_groups(Draw *draw, bool along_k) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    bool has_blocks = MAX(gemm->scale_a, gemm->scale_b) >= HEDDLE_SCALE_BLOCK;
    int64_t together = gemm->trans_b ? byte_group(gemm->type_b) : 1;
    if (along_k)
        together = has_blocks ? SCALE_BLOCK_LENGTH
                              : MAX(byte_group(gemm->type_a), byte_group(gemm->type_b));
    if (along_k && gemm_scales_sums(gemm))
        together = LONG_BLOCK, has_blocks = true;
    bool is_small = gemm->m * (along_k ? gemm->n : gemm->k) < 3000;
    set_number(draw, "groups", between(draw, 1, is_small ? PICK(int, 8, 70, 300, 1024) : 6));
    int64_t form = along_k ? 0 : between(draw, 0, together > 1 ? 2 : 3);
    if (along_k)
        set_text(draw, "groups-along-k", NULL);
    if (form == 3) {
        set_text(draw, "grouping", "counts");
        set_number(draw, "n", round_up(gemm->n, gemm->batch));
    } else if (form == 2) {
        set_text(draw, "grouping", "blocks");
        set_number(draw, "group-unit", together * PICK(int, 1, 1, 3, 16, 40, 64));
    } else if (together > 1 || chance(draw, 30)) {
        set_number(draw, "group-unit", together << between(draw, 0, has_blocks ? 2 : 5));
    }
    if (chance(draw, 20))
        set_text(draw, "wide-groups", NULL);
    if (chance(draw, 20))
        set_number(draw, "usual-group-size", between(draw, 1, 200));
}

static void draw_experts(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    if (draw->is_tiny || gemm->k > 1 << 16)
        return;
    if (SOMETIMES(gate, 15))
        draw_gate(draw);
    if (gemm->scale_b == HEDDLE_SCALE_BLOCK_SWIZZLED || gemm->blocks_b.rows > 1)
        return;
    if (SOMETIMES(groups, 20))
        draw_groups(draw, false);
    else if (SOMETIMES(k_groups, 8) && !gemm_widens(gemm) &&
             gemm->scale_a != HEDDLE_SCALE_BLOCK_SWIZZLED)
        draw_groups(draw, true);
    int often = gemm->grouping ? 35 : 5;
    if (SOMETIMES(gather, often) && !gemm->trans_b) {
        bool has_divisor = chance(draw, 50);
        if (has_divisor)
            set_number(draw, "gather-divisor", between(draw, 2, 9));
        if (!has_divisor || chance(draw, 60))
            set_number(draw, "gather", between(draw, 1, 200));
    }
    if (SOMETIMES(scatter, often))
        set_number(draw, "scatter", between(draw, 1, 2 * gemm->n + 1));
    if (SOMETIMES(scatter, often))
        set_text(draw, "routing-weights", NULL);
}

static int64_t draw_ld(Draw *draw, int64_t rows, int64_t columns, HeddleType type) {
    int64_t ld = MAX(rows, 1);
    if (SOMETIMES(padded, 40))
        ld += between(draw, 1, 40);
    /* Beyond 32-bit offsets, within a tile or between tiles. */
    if (SOMETIMES(sparse, 1))
        ld += (INT64_C(1) << between(draw, 34, 37)) / type_bits(type) / MAX(columns, 1);
    return round_up(ld, SOMETIMES(unaligned, 50) ? byte_group(type)
                                                 : 128 / alignment_of(type_bits(type), 128));
}

static void draw_layout(Draw *draw, char name, int64_t rows, int64_t columns, HeddleType type) {
    if (draw->made.request.gemm.row_major) {
        int64_t stored_rows = columns;
        columns = rows, rows = stored_rows;
    }
    int64_t batch = draw->made.request.gemm.batch;
    /* Behind an array of pointers, the checker lays the matrices one after another. */
    int64_t ld =
        draw_ld(draw, rows, columns * (draw->made.request.gemm.pointer_arrays ? batch : 1), type);
    int64_t stride = draw_ld(draw, ld * columns, batch, type);
    if (batch > 1 && name < 'd' && chance(draw, 20)) {
        stride = 0;
    } else if (batch > 1 && chance(draw, 15)) {
        stride = ld; /* interleaved, as attention heads are */
        ld *= batch;
    }
    char ld_name[] = "ld?", stride_name[] = "stride_?";
    ld_name[2] = stride_name[7] = name;
    if (ld != rows)
        set_number(draw, ld_name, ld);
    if (batch > 1)
        set_number(draw, stride_name, stride);
}

static void draw_block_layout(Draw *draw, const char *name, const HeddleBlocks *blocks,
                              int64_t rows, int64_t length, bool may_turn) {
    int64_t counts[] = {ceil_div(rows, MAX(blocks->rows, 1)),
                        ceil_div(length, MAX(blocks->length, 1))};
    if (!blocks->length || !counts[0] || !counts[1] || !SOMETIMES(padded, 60))
        return;
    bool by_row = !may_turn || chance(draw, 50);
    int64_t ld = counts[by_row] + between(draw, 0, 5);
    set(draw, name, "%" PRId64 ",%" PRId64 ",%" PRId64, by_row ? ld : 1, by_row ? 1 : ld,
        chance(draw, 50) ? 0 : ld * counts[!by_row] + between(draw, 0, 3));
}

static void draw_layouts(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    draw_layout(draw, 'a', gemm->trans_a ? k : m, gemm->trans_a ? m : k, gemm->type_a);
    int64_t stored = gemm->gathered_columns ?: n;
    draw_layout(draw, 'b', gemm->trans_b ? n : k, gemm->trans_b ? k : stored, gemm->type_b);
    draw_block_layout(draw, "scaleA-strides", &gemm->blocks_a, m, k, !gemm_widens(gemm));
    draw_block_layout(draw, "scaleB-strides", &gemm->blocks_b, stored, k, true);
    n = gemm->scattered_columns ?: n;
    draw_block_layout(draw, "scaleD-strides", &gemm->blocks_d, n, m / gemm_halves(gemm),
                      gemm->blocks_d.length == LONG_BLOCK && !gemm->blocks_d.type &&
                          !gemm->scattered_columns);
    draw_layout(draw, 'd', m / gemm_halves(gemm), n, gemm->type_d);
    if (gemm->beta != 0 && !gemm->type_c && !gemm->gate && SOMETIMES(in_place, 30))
        set_text(draw, "c_equal_d", NULL);
    else if (gemm->beta != 0)
        draw_layout(draw, 'c', m, n, gemm->type_c ? gemm->type_c : gemm->type_d);
    if (gemm->gradient || draw->made.request.use_e)
        draw_layout(draw, 'e', m, n, gemm->aux_type ?: gemm->type_d);
    if (SOMETIMES(unaligned, 25))
        set(draw, "alignment", "%s%d", PICK(String, "", "", "", "a=", "b=", "d=", "scaleA="),
            1 << between(draw, 0, 3));
}

static void draw_input(Draw *draw, FILE *words) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    HeddleInputShape shape = between(draw, HEDDLE_INPUT_SCALAR, HEDDLE_INPUT_MATRIX);
    HeddleType type = PICK(HeddleType, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16);
    (void)fprintf(words, ",%s:%s", input_shape_names[shape], type_name(type));
    if (shape == HEDDLE_INPUT_MATRIX)
        (void)fprintf(words, ":%" PRId64, draw_ld(draw, MAX(gemm->m, gemm->n), gemm->n, type));
    if (shape == HEDDLE_INPUT_MATRIX && chance(draw, 30))
        (void)fputs(":0", words);
}

/* Each function gets arguments on which it is tame, so that the reference can decide. */
static void draw_epilogue(Draw *draw) {
    char text[512] = "";
    FILE *words = fmemopen(text, sizeof text, "w");
    (void)fputs("x", words);
    for (int64_t i = between(draw, 1, HEDDLE_MAX_EPILOGUE_INPUTS); i > 0; i--) {
        if (chance(draw, 30)) {
            (void)fputs(PICK(String, ",neg", ",abs", ",tanh", ",sigmoid", ",abs,sqrt",
                             ",abs,1,add,log", ",0.03125,mul,4,min,exp"),
                        words);
            continue;
        }
        if (chance(draw, 65))
            draw_input(draw, words);
        else
            (void)fputs(PICK(String, ",@0", ",x", ",2", ",-0.25", ",3.5"), words);
        (void)fputs(PICK(String, ",add", ",sub", ",mul", ",min", ",max", ",abs,1,add,div"), words);
    }
    (void)fclose(words);
    set(draw, "epilogue", "%s", text);
}

/* Any step on any value. An input comes first as often as x, since it is known exactly. */
static void draw_untamed_epilogue(Draw *draw) {
    char text[512] = "";
    FILE *words = fmemopen(text, sizeof text, "w");
    (void)fputs(",x", words);
    bool has_two = chance(draw, 60);
    if (has_two)
        draw_input(draw, words);
    if (!has_two || chance(draw, 60))
        (void)fputs(PICK(String, ",neg", ",abs", ",exp", ",log", ",sqrt", ",tanh", ",sigmoid"),
                    words);
    if (has_two)
        (void)fputs(PICK(String, ",add", ",sub", ",mul", ",min", ",max", ",div"), words);
    else if (chance(draw, 30))
        (void)fputs(PICK(String, ",1e38,div", ",1e-40,div", ",1e-38,mul", ",0,mul", ",0,add"),
                    words);
    (void)fclose(words);
    set(draw, "epilogue", "%s", text + 1);
}

static String draw_extreme_coefficient(Draw *draw) {
    HeddleType input = draw->made.request.gemm.type_a;
    if (input == HEDDLE_I8 && chance(draw, 70))
        return PICK(String, "200", "-65536", "16777217", "2147483647", "-2147483648");
    if (input == HEDDLE_F64 && chance(draw, 50))
        return PICK(String, "1e308", "-1e150", "1e-150", "-1e-300", "3e-320");
    return PICK(String, "3e38", "-1e20", "1e10", "-1e-10", "1e-20", "-2e-38", "1e-44", "inf");
}

static void draw_coefficients(Draw *draw, bool inexact) {
    if (draw->only_quantises) {
        set_text(draw, "alpha", "0");
        set_text(draw, "beta", "1");
        return;
    }
    if (draw->is_extreme && SOMETIMES(alpha_beta, 50)) {
        set_text(draw, "alpha", chance(draw, 70) ? draw_extreme_coefficient(draw) : "1");
        set_text(draw, "beta", chance(draw, 70) ? draw_extreme_coefficient(draw) : "0");
        return;
    }
    if (SOMETIMES(alpha_beta, 50))
        set_text(draw, "alpha",
                 chance(draw, 4) ? "0"
                                 : PICK(String, "2", "-1", "3", "0.5", inexact ? "0.37" : "-0.25"));
    if (SOMETIMES(alpha_beta, 50))
        set_text(draw, "beta", PICK(String, "1", "1", "2", "-3", inexact ? "1.3" : "0.5"));
}

static void draw_arithmetic(Draw *draw) {
    bool wide = draw->made.request.gemm.type_a == HEDDLE_F64, inexact = SOMETIMES(inexact, 20);
    set_text(draw, "initialization",
             draw->is_extreme ? "extreme"
             : inexact        ? PICK(String, "hpl", "norm_dist", "trig_float")
                              : PICK(String, "rand_int", "rand_int", "exact"));
    draw_coefficients(draw, inexact);
    if (SOMETIMES(batch_invariant, 15))
        set_text(draw, "batch-invariant", NULL);
    if (SOMETIMES(fast_accumulation, 25))
        set_text(draw, "fast-accumulation", NULL);
    if (SOMETIMES(bias, 25)) {
        set_text(draw, "bias_vector", NULL);
        set_type(draw, "bias_type",
                 wide ? HEDDLE_F64 : PICK(HeddleType, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16));
    }
    if (SOMETIMES(activation, 25) && !draw->made.request.gemm.gate)
        set_text(draw, "activation_type",
                 PICK(String, "relu", "gelu", "swish", "sigmoid", "clamp"));
    if (draw->made.request.gemm.activation == HEDDLE_CLAMP) {
        set_number(draw, "activation_arg1", between(draw, -40, 0));
        set_number(draw, "activation_arg2", between(draw, 1, 40));
    }
    if (SOMETIMES(epilogue, draw->is_extreme ? 35 : 15))
        (draw->is_extreme ? draw_untamed_epilogue : draw_epilogue)(draw);
}

static void draw_gradient(Draw *draw) {
    const Request *request = &draw->made.request;
    const HeddleGemm *gemm = &request->gemm;
    String source = PICK(String, "d", "d", "a", "b");
    bool may_sum = *source == 'd' ? !gemm->blocks_d.length
                                  : type_bits(*source == 'a' ? gemm->type_a : gemm->type_b) >= 8 &&
                                        !gemm->blocks_a.length && !gemm->blocks_b.length &&
                                        MAX(gemm->scale_a, gemm->scale_b) < HEDDLE_SCALE_BLOCK;
    bool sums = SOMETIMES(bias_gradient, 60) && may_sum && gemm_is_plain(gemm);
    if (!sums && (request->bias_vector || gemm->gate))
        return;
    if (!gemm->activation && (!sums || chance(draw, 40)))
        set_text(draw, "activation_type", PICK(String, "relu", "gelu"));
    set_text(draw, "gradient", NULL);
    if (sums) {
        set_text(draw, "bias_vector", NULL);
        set_text(draw, "bias_source", source);
    }
}

/* What training asks for, and the other ways to pass a problem. */
static void draw_vendor_features(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    if (SOMETIMES(gradient, 15))
        draw_gradient(draw);
    if (!gemm->gradient && SOMETIMES(aux, 12))
        set_text(draw, "use_e", NULL);
    if ((gemm->gradient || draw->made.request.use_e) && (chance(draw, 40) || gemm->blocks_d.length))
        set_type(draw, "aux_type", PICK(HeddleType, HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16));
    if (SOMETIMES(amax, 12) && !gemm->blocks_d.length && !gemm->scattered_columns)
        set_text(draw, "amaxD", "1");
    if (SOMETIMES(alpha_vector, 8) && (gemm->scale_a || !gemm->blocks_a.length))
        set_text(draw, "scaleAlpha_vector", NULL);
    if (SOMETIMES(device_coefficients, 8))
        set_text(draw, "device-alpha", NULL);
    if (SOMETIMES(device_coefficients, 15) && gemm->beta != 0)
        set_text(draw, "device-beta", NULL);
    if (SOMETIMES(pointer_arrays, gemm->batch > 1 ? 25 : 2) && gemm_is_plain(gemm))
        set_text(draw, "batch_mode", "1");
}

/* The matrices stay as they lie in memory. */
static void draw_row_major(Draw *draw) {
    const HeddleGemm *gemm = &draw->made.request.gemm;
    if (!SOMETIMES(row_major, 15) || !gemm_is_plain(gemm) || gemm_widens(gemm) ||
        gemm->blocks_d.length || gemm->batch_invariant)
        return;
    set_text(draw, "row-major", NULL);
    set_text(draw, "transA", gemm->trans_a ? "N" : "T");
    set_text(draw, "transB", gemm->trans_b ? "N" : "T");
}

static int draw_tile_side(Draw *draw) {
    return chance(draw, 80) ? PICK(int, 16, 32, 32, 64, 64, 128)
                            : PICK(int, 48, 96, 160, 192, 224, 256, 256);
}

static void draw_tuning(Draw *draw) {
    int m = draw_tile_side(draw), n = draw_tile_side(draw);
    if (chance(draw, 50))
        set(draw, "tile", "%dx%dx%d", m, n, 8 << between(draw, 0, 6));
    else
        set(draw, "tile", "%dx%d", m, n);
    int waves_m = 1 << between(draw, 0, 2), waves_n = 1 << between(draw, 0, 2);
    if (chance(draw, 30))
        set(draw, "waves", "%dx%d", waves_m, waves_n);
    if (chance(draw, 30))
        set_number(draw, "mfma", PICK(int, 16, 32));
    if (chance(draw, 30))
        set_number(draw, "stages", between(draw, 1, 4));
    if (chance(draw, 30))
        set_number(draw, "band", between(draw, -1, 9));
}

static void draw_warpgroup_tuning(Draw *draw) {
    int m = PICK(int, 64, 64, 128, 128, 192, 256);
    int n = chance(draw, 60) ? PICK(int, 16, 32, 64, 128, 256) : 8 * (int)between(draw, 1, 32);
    const int tile[] = {m, n}, turned = chance(draw, 35);
    if (chance(draw, 40))
        set(draw, "tile", "%dx%dx%d", tile[turned], tile[!turned], 64 << between(draw, 0, 2));
    else
        set(draw, "tile", "%dx%d", tile[turned], tile[!turned]);
    const int waves[] = {4 * (int)between(draw, 1, 4), (int)between(draw, 1, 2)};
    if (chance(draw, turned ? 80 : 30))
        set(draw, "waves", "%dx%d", waves[turned], waves[!turned]);
    if (!turned && chance(draw, 30))
        set_number(draw, "mfma", 16);
    if (chance(draw, 60))
        set_number(draw, "stages", between(draw, 1, 6));
    if (chance(draw, 40))
        set_text(draw, "cluster",
                 PICK(String, "2x1", "1x2", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "2x4",
                      "1x1x2", "1x1x4", "1x1x8"));
    if (chance(draw, 25))
        set_text(draw, "ping-pong", "1");
    if (chance(draw, 30))
        set_number(draw, "band", between(draw, 1, 9));
}

static void draw_configuration(Draw *draw, const Target *target) {
    if (draw->is_tiny && HAS(tuning) && chance(draw, 60)) {
        set_text(draw, "tile", "1x1");
        return;
    }
    if (SOMETIMES(tuning, 75))
        (target->matrix_waves ? draw_warpgroup_tuning : draw_tuning)(draw);
    if (SOMETIMES(shared_k, 12))
        set(draw, "waves", "%s%s",
            target->matrix_waves ? "4x1" : PICK(String, "1x1", "2x1", "1x2", "2x2"),
            PICK(String, "x2", "x2", "x4", "x3"));
    if (SOMETIMES(split_k, 20))
        set_number(draw, "split-k", between(draw, 2, 7));
    else if (SOMETIMES(stream_k, 20))
        set_number(draw, "stream-k", between(draw, 1, 24));
    else if (!HAS(split_k) || !HAS(stream_k) || chance(draw, 20))
        set_text(draw, "workspace", "0");
    else if (chance(draw, 30))
        set_number(draw, "workspace", 1 << between(draw, 13, 18));
    if (SOMETIMES(persistent, 15))
        set_number(draw, "persistent", between(draw, 1, 12));
}

static uint64_t features_lacking(const Target *target) {
    if (!target->matrix_waves)
        return 0;
    return 1 << FEATURE_fp6 | 1 << FEATURE_fp4 | 1 << FEATURE_mx;
}

HeddleStatus draw_case(uint64_t seed, uint64_t without, const Machine *machine, Case *drawn) {
    enum { CONFIGURATION_TRIES = 12 };
    const uint64_t input_features = (1 << (FEATURE_fp4 + 1)) - 1;
    without |= features_lacking(machine->target);
    if ((without & input_features) == input_features)
        return fail(HEDDLE_INVALID, "no input type is left");
    Draw draw = {.random = {seed}, .without = without, .made = {request_defaults(), ""}};
    draw.made.request.cu_count = machine->cu_count;
    draw_types(&draw);
    draw_scales(&draw);
    draw_sizes(&draw);
    if (draw.made.request.gemm.type_d == HEDDLE_F4)
        set_number(&draw, "m", round_up(draw.made.request.gemm.m, MX_BLOCK));
    draw_experts(&draw);
    draw_arithmetic(&draw);
    draw_vendor_features(&draw);
    draw_row_major(&draw);
    draw_layouts(&draw);
    set_number(&draw, "seed", between(&draw, 0, 999));
    set_number(&draw, "cu-count", draw.made.request.cu_count);
    *drawn = draw.made;
    TRY(draw.status);

    /* The planner may refuse a configuration; the problem without one it may not. */
    for (int i = 0; i < CONFIGURATION_TRIES; i++) {
        Problem problem;
        Plan plan;
        draw.made = *drawn;
        draw_configuration(&draw, machine->target);
        TRY(draw.status);
        TRY(request_problem(&draw.made.request, &problem));
        Machine planned = {machine->target, drawn->request.cu_count};
        if (plan_gemm(&problem, &planned, &draw.made.request.config, &plan) == HEDDLE_OK) {
            *drawn = draw.made;
            break;
        }
    }
    return HEDDLE_OK;
}
