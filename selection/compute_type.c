#include "selection/compute_type.h"

#include "support/integers.h"
#include "support/types.h"

#include <strings.h>

HeddleStatus compute_type_from_name(const char *name, HeddleType *type) {
    static const char *const narrowing[] = {"x", "f32_bf16_r", "f32_f16_r", "c_f32_fast_bf16_r",
                                            "c_f32_fast_f16_r"};
    for (size_t i = 0; i < COUNT_OF(narrowing); i++)
        if (strcasecmp(name, narrowing[i]) == 0) {
            *type = HEDDLE_XF32;
            return HEDDLE_OK;
        }
    return type_from_name(name, type);
}

HeddleType compute_type_in_effect(HeddleType asked, HeddleType input) {
    bool narrow_float = type_bits(input) < 32 && input != HEDDLE_I8;
    return narrow_float && (asked == HEDDLE_F16 || asked == HEDDLE_XF32) ? HEDDLE_F32 : asked;
}
