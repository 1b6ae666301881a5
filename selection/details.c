#include "selection/details.h"

#include "gemm/experts.h"
#include "gemm/operands.h"
#include "gemm/training.h"
#include "selection/problem_type.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/text.h"
#include "support/types.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

typedef enum { BLOCK_ROWS, BLOCK_LENGTH, BLOCK_TYPE, BLOCK_DETAILS } BlockDetail;

typedef enum {
    LD,              /* of A, B, C and D; 0: tight */
    STRIDE = LD + 4, /* likewise; HEDDLE_PACKED */
    ALPHA = STRIDE + 4,
    BETA,
    TYPE_C, /* none, as is D's, when the two are the same */
    TYPE_D,
    SCALE_A,
    SCALE_B,
    SCALE_C,
    SCALE_D,
    BIAS,
    ACTIVATION,
    CLAMP_LOW,
    CLAMP_HIGH,
    EPILOGUE,
    EPILOGUE_LAYOUT,
    ALIGNMENT,
    LOGIC_FLAGS,
    XF32,
    BATCH_INVARIANT,
    FAST_ACCUMULATION,
    GATE,
    GATE_ORDER,
    GATE_LIMIT,
    GROUPING,
    GROUP_UNIT,
    GROUP_SIZE,
    GROUPS_ALONG_K,
    GATHER,
    GATHER_DIVISOR,
    SCATTER,
    ROUTING_WEIGHTS,
    BLOCKS, /* for each of A, B and D: as in BlockDetail */
    ZERO_POINTS = BLOCKS + 3 * BLOCK_DETAILS,
    AUX,
    GRADIENT,
    BIAS_GRADIENT,
    BIAS_SOURCE,
    AMAX,
    ALPHA_VECTOR,
    DEVICE_ALPHA,
    DEVICE_BETA,
    POINTER_ARRAYS,
    ROW_MAJOR,
    WORKSPACE
} Detail;

_Static_assert(WORKSPACE + 1 == DETAIL_COUNT, "a value for each detail");

typedef enum {
    AS_COUNT,
    AS_REAL,
    AS_FLAGS,
    AS_TYPE,
    AS_SCALE,
    AS_ACTIVATION,
    AS_GATE,
    AS_GATE_ORDER,
    AS_GROUPING,
    AS_BIAS_SOURCE
} Spelling;

static const struct {
    const char *name;
    Spelling spelling;
    double usual, most;
} facts[DETAIL_COUNT] = {
    {"lda", AS_COUNT, 0, 0x1p56},
    {"ldb", AS_COUNT, 0, 0x1p56},
    {"ldc", AS_COUNT, 0, 0x1p56},
    {"ldd", AS_COUNT, 0, 0x1p56},
    {"stride_a", AS_COUNT, HEDDLE_PACKED, 0x1p56},
    {"stride_b", AS_COUNT, HEDDLE_PACKED, 0x1p56},
    {"stride_c", AS_COUNT, HEDDLE_PACKED, 0x1p56},
    {"stride_d", AS_COUNT, HEDDLE_PACKED, 0x1p56},
    {"alpha", AS_REAL, 1},
    {"beta", AS_REAL},
    {"c_type", AS_TYPE, 0, TYPE_COUNT - 1},
    {"d_type", AS_TYPE, 0, TYPE_COUNT - 1},
    {"scaleA", AS_SCALE, 0, HEDDLE_SCALE_BLOCKWISE},
    {"scaleB", AS_SCALE, 0, HEDDLE_SCALE_BLOCKWISE},
    {"scaleC", AS_SCALE, 0, HEDDLE_SCALE_SCALAR},
    {"scaleD", AS_SCALE, 0, HEDDLE_SCALE_SCALAR},
    {"bias", AS_TYPE, 0, TYPE_COUNT - 1},
    {"activation", AS_ACTIVATION, 0, HEDDLE_CLAMP},
    {"low", AS_REAL},
    {"high", AS_REAL},
    {"epilogue", AS_COUNT, 0, UINT32_MAX},
    {"epilogue_layout", AS_COUNT, 0, UINT32_MAX},
    {"alignment", AS_COUNT, FULL_ALIGNMENT, FULL_ALIGNMENT},
    {"flags", AS_FLAGS},
    {"xf32", AS_COUNT, 0, 1},
    {"batch_invariant", AS_COUNT, 0, 1},
    {"fast_accumulation", AS_COUNT, 0, 1},
    {"gate", AS_GATE, 0, HEDDLE_GATE_OSS},
    {"gate_order", AS_GATE_ORDER, 0, HEDDLE_GATES_INTERLEAVED},
    {"gate_limit", AS_REAL},
    {"grouping", AS_GROUPING, 0, HEDDLE_GROUP_BLOCKS},
    {"group_unit", AS_COUNT, 0, INT32_MAX},
    {"usual_group_size", AS_COUNT, 0, INT32_MAX},
    {"groups_along_k", AS_COUNT, 0, 1},
    {"gather", AS_COUNT, 0, INT32_MAX},
    {"gather_divisor", AS_COUNT, 0, INT32_MAX},
    {"scatter", AS_COUNT, 0, INT32_MAX},
    {"routing_weights", AS_COUNT, 0, 1},
    {"scaleA_rows", AS_COUNT, 0, INT16_MAX},
    {"scaleA_length", AS_COUNT, 0, INT16_MAX},
    {"scaleA_type", AS_TYPE, 0, TYPE_COUNT - 1},
    {"scaleB_rows", AS_COUNT, 0, INT16_MAX},
    {"scaleB_length", AS_COUNT, 0, INT16_MAX},
    {"scaleB_type", AS_TYPE, 0, TYPE_COUNT - 1},
    {"scaleD_rows", AS_COUNT, 0, INT16_MAX},
    {"scaleD_length", AS_COUNT, 0, INT16_MAX},
    {"scaleD_type", AS_TYPE, 0, TYPE_COUNT - 1},
    {"zero_points", AS_COUNT, 0, 1},
    {"aux", AS_TYPE, 0, TYPE_COUNT - 1},
    {"gradient", AS_COUNT, 0, 1},
    {"bias_gradient", AS_TYPE, 0, TYPE_COUNT - 1},
    {"bias_source", AS_BIAS_SOURCE, 0, HEDDLE_BIAS_SOURCE_B},
    {"amax", AS_COUNT, 0, 1},
    {"alpha_vector", AS_COUNT, 0, 1},
    {"device_alpha", AS_COUNT, 0, 1},
    {"device_beta", AS_COUNT, 0, 1},
    {"pointer_arrays", AS_COUNT, 0, 1},
    {"row_major", AS_COUNT, 0, 1},
    {"workspace", AS_COUNT, 0, 0x1p62},
};

/* The built-in model is too coarse to see less than this. */
static const double model_slack = 1.02;

static Details usual_details(void) {
    Details details;
    for (Detail detail = 0; detail <= WORKSPACE; detail++)
        details.values[detail] = facts[detail].usual;
    return details;
}

static void set_layouts(const Problem *problem, double *values) {
    static const GemmOperand matrices[] = {GEMM_A, GEMM_B, GEMM_C, GEMM_D};
    const HeddleGemm *gemm = &problem->gemm;
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        Storage tight = operand_as_asked(problem, matrices[i]);
        int64_t ld = GEMM_FIELD(const int64_t, gemm, operand_rows[matrices[i]].ld);
        int64_t stride = GEMM_FIELD(const int64_t, gemm, operand_rows[matrices[i]].stride);
        if (ld != tight.rows)
            values[LD + i] = (double)ld;
        if (gemm->batch > 1 && ragged_axis(gemm, &tight, matrices[i]) < 0 &&
            stride != ld * tight.columns)
            values[STRIDE + i] = (double)stride;
    }
}

/* The details that are simply a field of a HeddleGemm. */
#define PLAIN_DETAILS(X)                    \
    X(ALPHA, alpha)                         \
    X(BETA, beta)                           \
    X(SCALE_A, scale_a)                     \
    X(SCALE_B, scale_b)                     \
    X(SCALE_C, scale_c)                     \
    X(SCALE_D, scale_d)                     \
    X(BIAS, bias_type)                      \
    X(ACTIVATION, activation)               \
    X(CLAMP_LOW, activation_arg[0])         \
    X(CLAMP_HIGH, activation_arg[1])        \
    X(BATCH_INVARIANT, batch_invariant)     \
    X(FAST_ACCUMULATION, fast_accumulation) \
    X(GATE, gate)                           \
    X(GATE_ORDER, gate_order)               \
    X(GATE_LIMIT, gate_limit)               \
    X(GROUPING, grouping)                   \
    X(GROUP_UNIT, group_unit)               \
    X(GROUP_SIZE, usual_group_size)         \
    X(GROUPS_ALONG_K, groups_along_k)       \
    X(GATHER, gathered_columns)             \
    X(GATHER_DIVISOR, gather_divisor)       \
    X(SCATTER, scattered_columns)           \
    X(ROUTING_WEIGHTS, routing_weights)     \
    X(ZERO_POINTS, zero_points)             \
    X(AUX, aux_type)                        \
    X(GRADIENT, gradient)                   \
    X(BIAS_GRADIENT, bias_gradient_type)    \
    X(BIAS_SOURCE, bias_source)             \
    X(AMAX, amax)                           \
    X(ALPHA_VECTOR, alpha_vector)           \
    X(DEVICE_ALPHA, device_alpha)           \
    X(DEVICE_BETA, device_beta)             \
    X(POINTER_ARRAYS, pointer_arrays)       \
    X(ROW_MAJOR, row_major)

static void set_blocks(const HeddleGemm *gemm, double *values) {
    const HeddleBlocks *blocks[] = {&gemm->blocks_a, &gemm->blocks_b, &gemm->blocks_d};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        double *of_blocks = values + BLOCKS + i * BLOCK_DETAILS;
        of_blocks[BLOCK_ROWS] = blocks[i]->rows;
        of_blocks[BLOCK_LENGTH] = blocks[i]->length;
        of_blocks[BLOCK_TYPE] = blocks[i]->type;
    }
}

static void apply_blocks(const double *values, HeddleGemm *gemm) {
    HeddleBlocks *blocks[] = {&gemm->blocks_a, &gemm->blocks_b, &gemm->blocks_d};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const double *of_blocks = values + BLOCKS + i * BLOCK_DETAILS;
        *blocks[i] =
            (HeddleBlocks){(int16_t)of_blocks[BLOCK_ROWS], (int16_t)of_blocks[BLOCK_LENGTH],
                           (HeddleType)of_blocks[BLOCK_TYPE]};
    }
}

/* Never zero, which stands for no epilogue. */
static double short_hash(const void *bytes, size_t size, uint64_t seed) {
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, seed) | 1;
}

Details details_of(const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    Details details = usual_details();
    double *values = details.values;
    set_layouts(problem, values);
    set_blocks(gemm, values);
#define X(detail, field) values[detail] = gemm->field;
    PLAIN_DETAILS(X)
#undef X
    if (gemm->group_unit == 1)
        values[GROUP_UNIT] = 0;
    if (gemm->type_c != gemm->type_d) {
        values[TYPE_C] = gemm->type_c;
        values[TYPE_D] = gemm->type_d;
    }
    if (problem->epilogue.step_count)
        values[EPILOGUE] = short_hash(&problem->epilogue, sizeof problem->epilogue, 0);
    for (int i = 0; i < HEDDLE_MAX_EPILOGUE_INPUTS; i++)
        if (gemm->ld_input[i])
            values[EPILOGUE_LAYOUT] =
                short_hash((int64_t[]){gemm->ld_input[i], gemm->stride_input[i]},
                           2 * sizeof(int64_t), (uint64_t)values[EPILOGUE_LAYOUT]);
    values[ALIGNMENT] = MIN(promised_alignment(gemm, GEMM_A), promised_alignment(gemm, GEMM_B));
    values[LOGIC_FLAGS] = gemm->logic_flags & (2 * HEDDLE_LOGIC_AMAX_D - 1);
    values[XF32] = gemm->compute_type == HEDDLE_XF32;
    values[WORKSPACE] = fmin((double)gemm->workspace_bytes, facts[WORKSPACE].most);
    return details;
}

void details_apply(const Details *details, HeddleGemm *gemm) {
    const double *values = details->values;
    int64_t *layouts[] = {&gemm->lda,      &gemm->ldb,      &gemm->ldc,      &gemm->ldd,
                          &gemm->stride_a, &gemm->stride_b, &gemm->stride_c, &gemm->stride_d};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        *layouts[i] = (int64_t)values[LD + i];
    apply_blocks(values, gemm);
#define X(detail, field) gemm->field = (__typeof__(gemm->field))values[detail];
    PLAIN_DETAILS(X)
#undef X
    gemm->ld_aux = gemm->stride_aux = 0;
    if (values[TYPE_D] != 0)
        gemm->type_d = (HeddleType)values[TYPE_D];
    gemm->type_c = values[TYPE_C] != 0 ? (HeddleType)values[TYPE_C] : gemm->type_d;
    gemm->alignment = (uint32_t)values[ALIGNMENT];
    gemm->alignments = (HeddleAlignments){0};
    gemm->logic_flags = (uint32_t)values[LOGIC_FLAGS];
    if (values[XF32] != 0)
        gemm->compute_type = HEDDLE_XF32;
    gemm->workspace_bytes = (uint64_t)values[WORKSPACE];
}

bool details_have_epilogue(const Details *details) {
    return details->values[EPILOGUE] != 0;
}

/* NULL for a detail that is a number. */
static const char *name_of_value(Detail detail, int value) {
    static const char *const scales[] = {"none", "scalar",      "vector",
                                         "mx",   "mx_swizzled", "blockwise"};
    switch (facts[detail].spelling) {
    case AS_TYPE: return type_name((HeddleType)value);
    case AS_SCALE: return scales[value];
    case AS_ACTIVATION: return activation_names[value];
    case AS_GATE: return gate_names[value];
    case AS_GATE_ORDER: return gate_order_names[value];
    case AS_GROUPING: return grouping_names[value];
    case AS_BIAS_SOURCE: return bias_source_names[value];
    default: return NULL;
    }
}

/* The fewest digits that read back as `value`. */
static const char *number_text(Arena *arena, double value) {
    for (int digits = FLT_DIG;; digits++) {
        const char *text = arena_printf(arena, "%.*g", digits, value);
        double back;
        if (digits == DBL_DECIMAL_DIG || (parse_number(text, &back) && back == value))
            return text;
    }
}

static const char *value_text(Arena *arena, Detail detail, double value) {
    if (facts[detail].spelling == AS_COUNT)
        return arena_printf(arena, "%.0f", value);
    if (facts[detail].spelling == AS_REAL)
        return number_text(arena, value);
    if (facts[detail].spelling != AS_FLAGS)
        return name_of_value(detail, (int)value);
    Text names = {.arena = arena};
    for (uint32_t rest = (uint32_t)value; rest; rest &= rest - 1)
        text_printf(&names, "%s%s", names.chars.count ? "+" : "", logic_flag_name(rest));
    return text_string(&names);
}

const char *details_text(Arena *arena, const Details *details, double usual_workspace) {
    Text text = {.arena = arena};
    for (Detail detail = 0; detail <= WORKSPACE; detail++)
        if (details->values[detail] !=
            (detail == WORKSPACE ? usual_workspace : facts[detail].usual))
            text_printf(&text, "%s%s=%s", text.chars.count ? " " : "", facts[detail].name,
                        value_text(arena, detail, details->values[detail]));
    return text_string(&text);
}

static bool parse_flags(char *text, double *value) {
    uint32_t flags = 0;
    while (text) {
        const char *name = strsep(&text, "+");
        uint32_t flag = 1;
        while (logic_flag_name(flag) && strcasecmp(name, logic_flag_name(flag)) != 0)
            flag <<= 1;
        if (!logic_flag_name(flag))
            return false;
        flags |= flag;
    }
    *value = flags;
    return true;
}

static bool parse_value(Detail detail, char *text, double *value) {
    if (facts[detail].spelling == AS_FLAGS)
        return parse_flags(text, value);
    if (facts[detail].spelling == AS_REAL)
        return parse_number(text, value) && !isnan(*value);
    if (facts[detail].spelling == AS_COUNT)
        return parse_number(text, value) && *value >= 0 && *value <= facts[detail].most &&
               *value == floor(*value);
    for (int named = 0; named <= (int)facts[detail].most; named++)
        if (strcasecmp(text, name_of_value(detail, named)) == 0) {
            *value = named;
            return true;
        }
    return false;
}

static bool parse_word(char *word, Details *details) {
    const char *name = strsep(&word, "=");
    for (Detail detail = 0; word && detail <= WORKSPACE; detail++)
        if (strcasecmp(name, facts[detail].name) == 0)
            return parse_value(detail, word, &details->values[detail]);
    return false;
}

HeddleStatus details_parse(const char *text, Details *details) {
    *details = usual_details();
    while (*(text += strspn(text, " \t"))) {
        char word[512] = "";
        size_t length = strcspn(text, " \t"), kept = MIN(length, sizeof word - 1);
        if (length > kept || !parse_word(memcpy(word, text, kept), details))
            return fail(HEDDLE_INVALID, "'%.*s' is no detail of a problem, such as lda=4104",
                        (int)MIN(kept, 40), text);
        text += length;
    }
    return HEDDLE_OK;
}

int details_distance(const Details *tuned, const Details *wanted) {
    if (!tuned)
        return DISTANCE_NOT_STATED;
    int differences = 0;
    for (Detail detail = 0; detail <= WORKSPACE; detail++)
        differences += tuned->values[detail] != wanted->values[detail];
    if (differences == 1 && tuned->values[WORKSPACE] > wanted->values[WORKSPACE])
        return DISTANCE_MORE_WORKSPACE;
    return differences ? DISTANCE_NOT_STATED + differences : DISTANCE_SAME;
}

/* By the built-in model, the time of `config` over that of the model's own choice; at least 1. */
static double handicap(const Problem *problem, const Gpu *gpu, const HeddleConfig *config) {
    const HeddleConfig nothing_fixed = HEDDLE_CONFIG_INIT;
    const Query query = {.problem = problem, .gpu = gpu, .wanted = &nothing_fixed};
    Plan given, own;
    if (query_plan(&query, config, &given) != HEDDLE_OK ||
        query_plan(&query, &nothing_fixed, &own) != HEDDLE_OK)
        return 1;
    return fmax(given.cycles / own.cycles, 1);
}

/* Only columns that start on 16 bytes can be copied straight to LDS. */
static bool is_aligned(const Problem *problem, GemmOperand operand) {
    Storage storage = problem_storage(problem, operand);
    int64_t step = alignment_of(storage.ld | storage.stride, 8 * (int64_t)FULL_ALIGNMENT);
    return operand_alignment(problem, operand) == FULL_ALIGNMENT &&
           step * type_bits(storage.type) % (8 * (int64_t)FULL_ALIGNMENT) == 0;
}

/* The model was wrong about this kernel by its handicap on the tuned problem. It is believed only
 * in what it says beyond that. */
HeddleStatus details_check(const Details *tuned, const Query *query, const HeddleConfig *config) {
    if (!tuned || !query->gpu->target)
        return HEDDLE_OK;
    Details wanted = details_of(query->problem);
    if (details_distance(tuned, &wanted) == DISTANCE_SAME)
        return HEDDLE_OK;
    HeddleGemm gemm = query->problem->gemm;
    details_apply(tuned, &gemm);
    Problem original;
    if (problem_from_gemm(&gemm, &original) == HEDDLE_OK &&
        is_aligned(&original, GEMM_A) == is_aligned(query->problem, GEMM_A) &&
        is_aligned(&original, GEMM_B) == is_aligned(query->problem, GEMM_B) &&
        handicap(query->problem, query->gpu, config) <=
            handicap(&original, query->gpu, config) * model_slack)
        return HEDDLE_OK;
    Detail differing = 0;
    while (tuned->values[differing] == wanted.values[differing])
        differing++;
    return fail(HEDDLE_UNSUPPORTED,
                "it was tuned with another %s, and may lose to the built-in model's choice",
                facts[differing].name);
}
