#include "support/types.h"

static const struct {
    const char *name;
    int bits;
} types[TYPE_COUNT] = {
    [HEDDLE_TYPE_NONE] = {"none", 0},  [HEDDLE_F64] = {"f64", 64},
    [HEDDLE_F32] = {"f32", 32},        [HEDDLE_XF32] = {"xf32", 32},
    [HEDDLE_F16] = {"f16", 16},        [HEDDLE_BF16] = {"bf16", 16},
    [HEDDLE_F8] = {"f8", 8},           [HEDDLE_BF8] = {"bf8", 8},
    [HEDDLE_F6] = {"f6", 6},           [HEDDLE_BF6] = {"bf6", 6},
    [HEDDLE_F4] = {"f4", 4},           [HEDDLE_E8M0] = {"e8m0", 8},
    [HEDDLE_I8] = {"i8", 8},           [HEDDLE_I32] = {"i32", 32},
    [HEDDLE_F8_FNUZ] = {"f8_fnuz", 8}, [HEDDLE_BF8_FNUZ] = {"bf8_fnuz", 8},
};

int type_bits(HeddleType type) {
    return types[type].bits;
}

const char *type_name(HeddleType type) {
    return types[type].name;
}
