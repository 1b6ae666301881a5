/* Places a program's arguments as it asks for them. */
#include "gemm/parts.h"

#include "graph/tensor_map.h"
#include "support/integers.h"

#include <string.h>

static const struct {
    const char *name;
    int64_t min, max, multiple;
} arguments[] = {
#define X(id, ...) {__VA_ARGS__},
    GEMM_ARGUMENTS(X)
#undef X
};

static const struct {
    int bytes, alignment;
} encodings[] = {
    [ENCODED_I32] = {4, 4},      [ENCODED_I64] = {8, 8},
    [ENCODED_F32] = {4, 4},      [ENCODED_F64] = {8, 8},
    [ENCODED_DIVISOR] = {12, 4}, [ENCODED_BY_DEVICE] = {TENSOR_MAP_BYTES, TENSOR_MAP_ALIGNMENT},
};

int gemm_argument_offset(Gemm *gemm, GemmArgument argument, int of, ArgumentEncoding encoding) {
    ArgumentLayout *layout = &gemm->layout;
    for (const ArgumentSlot *slot = layout->slots; slot < layout->slots + layout->count; slot++)
        if (slot->argument == argument && slot->of == of && slot->encoding == encoding)
            return slot->offset;
    int offset = 0, bytes = encodings[encoding].bytes;
    while (offset + bytes <= MAX_ARGUMENT_BYTES && memchr(gemm->taken + offset, true, bytes))
        offset += encodings[encoding].alignment;
    if (offset + bytes > MAX_ARGUMENT_BYTES || layout->count == MAX_ARGUMENTS)
        graph_fail(gemm->graph, HEDDLE_INTERNAL, "%s has too many arguments", gemm->graph->name);
    memset(gemm->taken + offset, true, bytes);
    layout->slots[layout->count++] = (ArgumentSlot){argument, of, encoding, offset};
    layout->bytes = (uint16_t)MAX(layout->bytes, round_up(offset + bytes, 8));
    return offset;
}

ExprId gemm_argument_of(Gemm *gemm, GemmArgument argument, int of, const char *owner,
                        Bounds bounds) {
    bool wide = bounds.max > INT32_MAX;
    return graph_add_argument(
        gemm->graph, arena_printf(&gemm->graph->arena, "%s%s", owner, arguments[argument].name),
        gemm_argument_offset(gemm, argument, of, wide ? ENCODED_I64 : ENCODED_I32),
        wide ? SCALAR_I64 : SCALAR_I32, bounds);
}

static Bounds usual_bounds(GemmArgument argument) {
    return bounds_of(arguments[argument].min, arguments[argument].max,
                     arguments[argument].multiple);
}

ExprId gemm_argument(Gemm *gemm, GemmArgument argument) {
    return gemm_argument_of(gemm, argument, 0, "", usual_bounds(argument));
}

ExprId gemm_number(Gemm *gemm, GemmArgument argument) {
    ScalarType type = scalar_type_of(gemm->kernel->finish_type);
    int offset =
        gemm_argument_offset(gemm, argument, 0, type == SCALAR_F64 ? ENCODED_F64 : ENCODED_F32);
    return graph_add_argument(gemm->graph, arguments[argument].name, offset, type,
                              bounds_unknown(type));
}

RuntimeDivisor gemm_divisor(Gemm *gemm, GemmArgument argument) {
    static const char *const suffixes[] = {"", ".multiplier", ".shift"};
    const Bounds bounds[] = {usual_bounds(argument), bounds_unknown(SCALAR_I32),
                             bounds_of(0, 31, 1)};
    int offset = gemm_argument_offset(gemm, argument, 0, ENCODED_DIVISOR);
    ExprId parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = graph_add_argument(
            gemm->graph,
            arena_printf(&gemm->graph->arena, "%s%s", arguments[argument].name, suffixes[i]),
            offset + 4 * i, SCALAR_I32, bounds[i]);
    return (RuntimeDivisor){parts[0], parts[1], parts[2]};
}
