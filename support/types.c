#include "support/types.h"

#include "support/status.h"

#include <ctype.h>
#include <string.h>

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
    [HEDDLE_I4] = {"i4", 4},
};

int type_bits(HeddleType type) {
    return types[type].bits;
}

const char *type_name(HeddleType type) {
    return types[type].name;
}

HeddleStatus type_from_name(const char *name, HeddleType *type) {
    static const char letters[] = "dsh";
    static const HeddleType lettered[] = {HEDDLE_F64, HEDDLE_F32, HEDDLE_F16};
    const char *letter = strlen(name) == 1 ? strchr(letters, tolower((unsigned char)*name)) : NULL;
    if (letter) {
        *type = lettered[letter - letters];
        return HEDDLE_OK;
    }
    const char *stem = strncasecmp(name, "c_", 2) == 0 ? name + 2 : name;
    for (int i = HEDDLE_TYPE_NONE + 1; i < TYPE_COUNT; i++) {
        size_t length = strlen(types[i].name);
        if (strncasecmp(stem, types[i].name, length) == 0 &&
            (!stem[length] || strcasecmp(stem + length, "_r") == 0)) {
            *type = (HeddleType)i;
            return HEDDLE_OK;
        }
    }
    return fail(HEDDLE_INVALID,
                "unknown type '%.64s'; the types are f64_r, f32_r, xf32_r, f16_r, bf16_r, f8_r, "
                "bf8_r, f6_r, bf6_r, f4_r, i4_r, i8_r and i32_r",
                name);
}
