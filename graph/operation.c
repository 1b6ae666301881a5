#include "graph/operation.h"

static void add_slice(SliceUses *uses, Slice slice) {
    if (slice.value.index)
        uses->at[uses->count++] = slice;
}

void operation_slices(OpKind kind, const Operation *operation, SliceUses *uses) {
    Slice second_row = kind == OP_MULTIPLY ? operation->multiply.second_row : (Slice){0};
    uses->count = 0;
    EACH_OPERAND (operand, operation)
        add_slice(uses, *operand);
    if (kind == OP_MULTIPLY && !operation->multiply.overwrites) {
        add_slice(uses, operation->result);
        add_slice(uses, second_row);
    }
    uses->reads = uses->count;
    add_slice(uses, operation->result);
    add_slice(uses, second_row);
}

#define EXPRS(...)                                              \
    (PayloadExprs) {                                            \
        sizeof((ExprId *[]){__VA_ARGS__}) / sizeof(ExprId *), { \
            __VA_ARGS__                                         \
        }                                                       \
    }

PayloadExprs operation_exprs(OpKind kind, Operation *operation) {
    Access *access = &operation->access;
    Address *address = &access->address;
    TmaCopy *tma = &operation->tma;
    Sync *sync = &operation->sync;
    switch (kind_payload(kind)) {
    case PAYLOAD_LOOP: return EXPRS(&operation->loop.count);
    case PAYLOAD_CONDITIONAL: return EXPRS(&operation->conditional.condition);
    case PAYLOAD_ACCESS:
        return EXPRS(&address->base, &address->limit, &address->offset, &address->guard,
                     &address->missing, &address->length, &address->active, &address->lds_offset,
                     &access->straddle.lanes, &access->straddle.guard, &access->straddle.missing,
                     &access->mbarrier_offset);
    case PAYLOAD_TMA:
        return EXPRS(&tma->active, &tma->lds_offset, &tma->mbarrier_offset, &tma->map,
                     &tma->corner[0], &tma->corner[1], &tma->corner[2], &tma->receivers);
    case PAYLOAD_MULTIPLY:
        return EXPRS(&operation->multiply.lds_offsets[0], &operation->multiply.lds_offsets[1]);
    case PAYLOAD_ASSIGN: return EXPRS(&operation->assign.formula);
    case PAYLOAD_REDUCE: return EXPRS(&operation->reduce.formula);
    case PAYLOAD_SYNC: return EXPRS(&sync->value, &sync->active, &sync->lds_offset);
    default: return (PayloadExprs){0};
    }
}

uint32_t operation_buffers(OpKind kind, const Operation *operation, bool written) {
    uint32_t bits =
        kind_has(kind, written ? WRITES_LDS : READS_LDS) ? 1U << operation->buffer.index : 0;
    for (int side = 0; kind == OP_MULTIPLY && !written && side < 2; side++)
        bits |= 1U << operation->multiply.buffers[side].index;
    return bits & ~1U;
}
