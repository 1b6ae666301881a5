/* Codes of 8 bits or fewer on their way to 16: (code - zero) * scale, computed in f32. Back ends
 * recognise that formula, and convert several codes at a time. */
#pragma once

#include "graph/builder.h"

/* The scales and zeros may each be none. Without zeros, i4 has its own. */
ValueId build_widening(Builder *builder, HeddleType type, ValueId codes, ValueId scales,
                       ValueId zeros);

/* Of an unrolled Assign. Its scale and zero are one element each, or none. */
typedef struct {
    Slice codes, scale, zero;
    HeddleType from, to, scale_type;
    int fixed_zero;
} Widening;

/* False for any other Assign. */
bool find_widening(const Graph *graph, const Operation *assign, Widening *widening);

/* Instructions, where a lane holds eight codes together and scaled conversions take two. */
static inline int slots_to_widen_eight(HeddleType codes, HeddleType scale) {
    if (codes == HEDDLE_I4 || codes == HEDDLE_I8)
        return codes == HEDDLE_I4 ? 19 : 28;
    return scale && scale != HEDDLE_E8M0 ? 16 : 4;
}
