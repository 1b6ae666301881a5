#include "selection/problem_type.h"

#include "selection/query.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/text.h"
#include "support/types.h"

#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(ProblemType) == 24, "no padding");

enum { NO_CODE = -1, ONLY_LETTERS = -2 };

/* A mixed type gives A and B different ones. */
typedef struct {
    const char *letters;
    int code[2]; /* by Dialect */
    uint8_t a, b;
} DataType;

// clang-format off
static const DataType data_types[] = {
    {"S", {0, 0}, HEDDLE_F32, HEDDLE_F32},
    {"D", {1, 1}, HEDDLE_F64, HEDDLE_F64},
    {"C", {2, 2}, HEDDLE_TYPE_NONE, HEDDLE_TYPE_NONE},
    {"Z", {3, 3}, HEDDLE_TYPE_NONE, HEDDLE_TYPE_NONE},
    {"H", {4, 4}, HEDDLE_F16, HEDDLE_F16},
    {"4xi8", {5, 5}, HEDDLE_TYPE_NONE, HEDDLE_TYPE_NONE},
    {"I", {6, 6}, HEDDLE_I32, HEDDLE_I32},
    {"B", {7, 7}, HEDDLE_BF16, HEDDLE_BF16},
    {"I8", {8, 8}, HEDDLE_I8, HEDDLE_I8},
    {"X", {9, 10}, HEDDLE_XF32, HEDDLE_XF32},
    {"F8", {10, NO_CODE}, HEDDLE_F8_FNUZ, HEDDLE_F8_FNUZ},
    {"B8", {11, NO_CODE}, HEDDLE_BF8_FNUZ, HEDDLE_BF8_FNUZ},
    {"F8B8", {12, NO_CODE}, HEDDLE_F8_FNUZ, HEDDLE_BF8_FNUZ},
    {"B8F8", {13, NO_CODE}, HEDDLE_BF8_FNUZ, HEDDLE_F8_FNUZ},
    {"F8N", {NO_CODE, 11}, HEDDLE_F8_FNUZ, HEDDLE_F8_FNUZ},
    {"B8N", {NO_CODE, 12}, HEDDLE_BF8_FNUZ, HEDDLE_BF8_FNUZ},
    {"F8B8N", {NO_CODE, 13}, HEDDLE_F8_FNUZ, HEDDLE_BF8_FNUZ},
    {"B8F8N", {NO_CODE, 14}, HEDDLE_BF8_FNUZ, HEDDLE_F8_FNUZ},
    {"F8", {NO_CODE, 15}, HEDDLE_F8, HEDDLE_F8},
    {"B8", {NO_CODE, 16}, HEDDLE_BF8, HEDDLE_BF8},
    {"F8B8", {NO_CODE, 17}, HEDDLE_F8, HEDDLE_BF8},
    {"B8F8", {NO_CODE, 18}, HEDDLE_BF8, HEDDLE_F8},
    {"F6", {NO_CODE, 19}, HEDDLE_F6, HEDDLE_F6},
    {"B6", {NO_CODE, 20}, HEDDLE_BF6, HEDDLE_BF6},
    {"F4", {NO_CODE, 21}, HEDDLE_F4, HEDDLE_F4},
    {"I4", {NO_CODE, ONLY_LETTERS}, HEDDLE_I4, HEDDLE_I4},
};
// clang-format on

/* Keys that are named like the flags they set. */
static const uint32_t named_flags = HEDDLE_LOGIC_STOCHASTIC_ROUNDING | HEDDLE_LOGIC_AUXILIARY |
                                    HEDDLE_LOGIC_GRADIENT | HEDDLE_LOGIC_GROUPED |
                                    HEDDLE_LOGIC_SPARSE | HEDDLE_LOGIC_SWIZZLE_A |
                                    HEDDLE_LOGIC_SWIZZLE_B | HEDDLE_LOGIC_AMAX_D;

const char *const activation_names[] = {"none", "relu", "gelu", "swish", "sigmoid", "clamp", NULL};
static const char *const scale_names[] = {"", "Scalar", "Vector"};

static DataType read_data_type(const Yaml *yaml, const YamlNode *node, Dialect dialect,
                               DataType otherwise) {
    if (!node)
        return otherwise;
    const char *text = yaml_text(yaml, node, "a data type", "");
    int64_t code;
    bool is_code = parse_integer(text, &code) && code >= 0;
    for (const DataType *type = data_types; type < data_types + COUNT_OF(data_types); type++)
        if (is_code ? type->code[dialect] == code
                    : type->code[dialect] != NO_CODE && strcasecmp(type->letters, text) == 0)
            return *type;
    if (!is_code)
        yaml_fail(yaml, node, "'%.40s' is not a data type", text);
    return (DataType){.a = HEDDLE_TYPE_NONE};
}

static int widest_bits(HeddleType a, HeddleType b) {
    return MAX(type_bits(a), type_bits(b));
}

static bool read_flag(const Yaml *yaml, const YamlNode *map, const char *key, bool otherwise) {
    return yaml_flag(yaml, yaml_find(map, key), key, otherwise);
}

static void read_types(const Yaml *yaml, const YamlNode *map, Dialect dialect, ProblemType *type) {
    DataType none = {0};
    DataType multiplied = read_data_type(yaml, yaml_require(yaml, map, "DataType"), dialect, none);
    type->type_a = read_data_type(yaml, yaml_find(map, "DataTypeA"), dialect, multiplied).a;
    type->type_b = read_data_type(yaml, yaml_find(map, "DataTypeB"), dialect, multiplied).b;
    type->type_d = read_data_type(yaml, yaml_find(map, "DestDataType"), dialect, multiplied).a;
    type->xf32 =
        read_data_type(yaml, yaml_find(map, "F32XdlMathOp"), dialect, none).a == HEDDLE_XF32;
    int bits = widest_bits(type->type_a, type->type_b);
    type->high_precision = read_flag(yaml, map, "HighPrecisionAccumulate", false) && bits < 32;
    DataType multiplied_a =
        read_data_type(yaml, yaml_find(map, "MacDataTypeA"), dialect, multiplied);
    DataType multiplied_b =
        read_data_type(yaml, yaml_find(map, "MacDataTypeB"), dialect, multiplied);
    if (widest_bits(multiplied_a.a, multiplied_b.b) < bits)
        type->flags |= HEDDLE_LOGIC_NARROW_INPUTS;
    type->block_scaled_a = read_flag(yaml, map, "MXBlockA", false);
    type->block_scaled_b = read_flag(yaml, map, "MXBlockB", false);
}

static void read_features(const Yaml *yaml, const YamlNode *map, ProblemType *type) {
    type->checks_features = true;
    if (read_flag(yaml, map, "UseBias", false)) {
        const YamlNode *list =
            yaml_list(yaml, yaml_find(map, "BiasDataTypeList"), "BiasDataTypeList");
        type->bias_types = list->count ? 0 : UINT32_MAX;
        for (uint32_t i = 0; i < list->count; i++)
            type->bias_types |=
                1U
                << read_data_type(yaml, yaml_item(list, i), DIALECT_TENSILELITE, (DataType){0}).a;
    }
    const char *activation = yaml_text(yaml, yaml_find(map, "ActivationType"), "ActivationType",
                                       read_flag(yaml, map, "Activation", false) ? "all" : "none");
    for (size_t i = 1; activation_names[i]; i++)
        if (strcasestr(activation, "all") || strcasecmp(activation, activation_names[i]) == 0)
            type->activations |= 1U << i;
    /* It was a flag before there were vectors. */
    const char *scale = yaml_text(yaml, yaml_find(map, "UseScaleAB"), "UseScaleAB", "");
    bool scaled = false;
    if (strcasecmp(scale, scale_names[HEDDLE_SCALE_VECTOR]) == 0)
        type->scale_ab = HEDDLE_SCALE_VECTOR;
    else if (parse_flag(scale, &scaled) ? scaled : *scale != '\0')
        type->scale_ab = HEDDLE_SCALE_SCALAR;
    type->scale_cd = read_flag(yaml, map, "UseScaleCD", false);
}

/* Older files state the layout only as the order of indices, fastest first. */
static bool read_transpose(const Yaml *yaml, const YamlNode *map, const char *key,
                           const char *indices_key, bool k_first_is_transposed) {
    const YamlNode *first = yaml_item(yaml_find(map, indices_key), 0);
    bool k_first = yaml_integer(yaml, first, indices_key, 0) > SIZE_N;
    return read_flag(yaml, map, key,
                     first ? k_first == k_first_is_transposed : !k_first_is_transposed);
}

ProblemType problem_type_read(const Yaml *yaml, const YamlNode *map, Dialect dialect) {
    if (yaml_kind(map) != YAML_MAP)
        yaml_fail(yaml, map, "the ProblemType must be a mapping");
    ProblemType type = {
        .trans_a = read_transpose(yaml, map, "TransposeA", "IndexAssignmentsA", true),
        .trans_b = read_transpose(yaml, map, "TransposeB", "IndexAssignmentsB", false)};
    read_types(yaml, map, dialect, &type);
    if (dialect == DIALECT_TENSILELITE)
        read_features(yaml, map, &type);
    for (uint32_t rest = named_flags; rest; rest &= rest - 1)
        if (read_flag(yaml, map, logic_flag_name(rest), false))
            type.flags |= rest & -rest;
    if (!read_flag(yaml, map, "StridedBatched", true))
        type.flags |= HEDDLE_LOGIC_POINTER_ARRAYS;
    return type;
}

static HeddleScale plain_scale(HeddleScale scale) {
    return scale >= HEDDLE_SCALE_BLOCK ? HEDDLE_SCALE_NONE : scale;
}

static uint32_t implied_flags(const HeddleGemm *gemm) {
    return (gemm->aux_type ? HEDDLE_LOGIC_AUXILIARY : 0) |
           (gemm->gradient || gemm->bias_gradient_type ? HEDDLE_LOGIC_GRADIENT : 0) |
           (gemm->amax ? HEDDLE_LOGIC_AMAX_D : 0);
}

ProblemType problem_type_of(const HeddleGemm *gemm) {
    return (ProblemType){
        .bias_types = gemm->bias_type ? 1U << gemm->bias_type : 0,
        .activations = gemm->activation ? 1U << gemm->activation : 0,
        .scale_ab = MAX(plain_scale(gemm->scale_a), plain_scale(gemm->scale_b)),
        .scale_cd = gemm->scale_c || gemm->scale_d,
        .checks_features = true,
        .type_a = gemm->type_a,
        .type_b = gemm->type_b,
        .type_d = gemm->type_d,
        .trans_a = gemm->trans_a,
        .trans_b = gemm->trans_b,
        .high_precision = type_bits(gemm->compute_type) > widest_bits(gemm->type_a, gemm->type_b) &&
                          widest_bits(gemm->type_a, gemm->type_b) < 32,
        .xf32 = gemm->compute_type == HEDDLE_XF32,
        .block_scaled_a = gemm->scale_a >= HEDDLE_SCALE_BLOCK,
        .block_scaled_b = gemm->scale_b >= HEDDLE_SCALE_BLOCK,
        .flags = (gemm->logic_flags | implied_flags(gemm)) &
                 (named_flags | HEDDLE_LOGIC_POINTER_ARRAYS | HEDDLE_LOGIC_NARROW_INPUTS)};
}

bool problem_type_is_near(const ProblemType *type, const HeddleGemm *gemm) {
    return type->trans_a == gemm->trans_a && type->trans_b == gemm->trans_b &&
           type->type_a == gemm->type_a && type->type_b == gemm->type_b &&
           type->type_d == gemm->type_d;
}

static const char *missing_feature(const ProblemType *type, const ProblemType *needed) {
    if (needed->bias_types & ~type->bias_types)
        return type->bias_types ? "a bias of this type" : "a bias";
    if (needed->activations & ~type->activations)
        return "this activation";
    if (needed->scale_ab && needed->scale_ab != type->scale_ab)
        return "these scales on A and B";
    return needed->scale_cd && !type->scale_cd ? "scales on C and D" : NULL;
}

static HeddleStatus check_same(bool file_has, bool problem_has, const char *what) {
    if (file_has == problem_has)
        return HEDDLE_OK;
    return fail(HEDDLE_UNSUPPORTED, "it is for problems %s %s", file_has ? "with" : "without",
                what);
}

HeddleStatus problem_type_check(const ProblemType *type, const HeddleGemm *gemm) {
    if (!problem_type_is_near(type, gemm)) {
        char name[MAX_PROBLEM_TYPE_NAME];
        problem_type_name(type, name);
        return fail(HEDDLE_UNSUPPORTED, "it is for %s", name);
    }
    ProblemType needed = problem_type_of(gemm);
    TRY(check_same(false, gemm->type_c != gemm->type_d, "different types for C and D"));
    TRY(check_same(type->high_precision, needed.high_precision, "HighPrecisionAccumulate"));
    TRY(check_same(type->xf32, needed.xf32, "xf32 math"));
    TRY(check_same(type->block_scaled_a, needed.block_scaled_a, "block scales on A"));
    TRY(check_same(type->block_scaled_b, needed.block_scaled_b, "block scales on B"));
    /* A kernel that can write the auxiliary output can also leave it out. */
    uint32_t differing = (type->flags ^ needed.flags) & ~(type->flags & HEDDLE_LOGIC_AUXILIARY);
    differing &= -differing;
    TRY(check_same(type->flags & differing, needed.flags & differing, logic_flag_name(differing)));
    const char *missing = type->checks_features ? missing_feature(type, &needed) : NULL;
    return check_same(false, missing != NULL, missing);
}

static const char *known_name(HeddleType type) {
    return type ? type_name(type) : "other";
}

void problem_type_name(const ProblemType *type, char name[MAX_PROBLEM_TYPE_NAME]) {
    (void)snprintf(name, MAX_PROBLEM_TYPE_NAME, "%c%c %s x %s -> %s", type->trans_a ? 'T' : 'N',
                   type->trans_b ? 'T' : 'N', known_name(type->type_a), known_name(type->type_b),
                   known_name(type->type_d));
}

static const char *code_of(Arena *arena, HeddleType type) {
    for (const DataType *row = data_types; row < data_types + COUNT_OF(data_types); row++) {
        int code = row->code[DIALECT_TENSILELITE];
        if (row->a == type && row->b == type && code != NO_CODE)
            return code == ONLY_LETTERS ? row->letters : arena_printf(arena, "%d", code);
    }
    arena_fail(arena, HEDDLE_UNSUPPORTED, "a logic file has no name for %s", known_name(type));
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

const char *problem_type_text(Arena *arena, const ProblemType *type) {
    Text text = {.arena = arena};
    bool b_is_wider = type_bits(type->type_b) > type_bits(type->type_a);
    text_printf(&text,
                "{OperationType: GEMM, TransposeA: %s, TransposeB: %s, DataType: %s, "
                "DataTypeA: %s, DataTypeB: %s, DestDataType: %s, HighPrecisionAccumulate: %s",
                truth(type->trans_a), truth(type->trans_b),
                code_of(arena, b_is_wider ? type->type_b : type->type_a),
                code_of(arena, type->type_a), code_of(arena, type->type_b),
                code_of(arena, type->type_d), truth(type->high_precision));
    if (type->xf32)
        text_printf(&text, ", F32XdlMathOp: %s", code_of(arena, HEDDLE_XF32));
    if (type->block_scaled_a)
        text_add(&text, ", MXBlockA: 32");
    if (type->block_scaled_b)
        text_add(&text, ", MXBlockB: 32");
    if (type->bias_types)
        text_printf(&text, ", UseBias: 1, BiasDataTypeList: [%s]",
                    code_of(arena, log2_of(type->bias_types)));
    if (type->activations)
        text_printf(&text, ", ActivationType: %s", activation_names[log2_of(type->activations)]);
    if (type->scale_ab)
        text_printf(&text, ", UseScaleAB: %s", scale_names[type->scale_ab]);
    if (type->scale_cd)
        text_add(&text, ", UseScaleCD: true");
    for (uint32_t rest = type->flags & named_flags; rest; rest &= rest - 1)
        text_printf(&text, ", %s: true", logic_flag_name(rest));
    text_add(&text, "}");
    return text_string(&text);
}
