/* Places a program's arguments as it asks for them. */
#include "gemm/parts.h"

#include "support/integers.h"

#include <string.h>

static const struct {
    const char *name;
    int64_t min, max, multiple;
} rows[] = {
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

static ExprId add(Gemm *gemm, const char *name, const char *suffix, int offset, ScalarType type,
                  Bounds bounds) {
    name = arena_printf(&gemm->graph->arena, "%s%s", name, suffix);
    return graph_add_argument(gemm->graph, name, offset, type, bounds);
}

ExprId gemm_argument_of(Gemm *gemm, GemmArgument argument, int of, const char *owner,
                        Bounds bounds) {
    bool wide = bounds.max > INT32_MAX;
    int offset = gemm_argument_offset(gemm, argument, of, wide ? ENCODED_I64 : ENCODED_I32);
    return add(gemm, owner, rows[argument].name, offset, wide ? SCALAR_I64 : SCALAR_I32, bounds);
}

ExprId gemm_argument(Gemm *gemm, GemmArgument argument) {
    Bounds bounds = bounds_of(rows[argument].min, rows[argument].max, rows[argument].multiple);
    return gemm_argument_of(gemm, argument, 0, "", bounds);
}

ExprId gemm_number(Gemm *gemm, GemmArgument argument) {
    ScalarType type = scalar_type_of(gemm->kernel->finish_type);
    ArgumentEncoding encoding = type == SCALAR_F64 ? ENCODED_F64 : ENCODED_F32;
    int offset = gemm_argument_offset(gemm, argument, 0, encoding);
    return add(gemm, rows[argument].name, "", offset, type, bounds_unknown(type));
}

RuntimeDivisor gemm_divisor(Gemm *gemm, GemmArgument argument) {
    const char *name = rows[argument].name;
    int offset = gemm_argument_offset(gemm, argument, 0, ENCODED_DIVISOR);
    RuntimeDivisor made = {add(gemm, name, "", offset, SCALAR_I32, bounds_of(1, INT32_MAX, 1))};
    made.multiplier =
        add(gemm, name, ".multiplier", offset + 4, SCALAR_I32, bounds_unknown(SCALAR_I32));
    made.shift = add(gemm, name, ".shift", offset + 8, SCALAR_I32, bounds_of(0, 31, 1));
    return made;
}
