/* Atomics, in LDS and in memory. A kernel that has any in memory runs on one thread. */
#include "emulator/transfer.h"

#include "support/numbers.h"

#include <float.h>
#include <math.h>

typedef enum {
    SWAP,
    COMPARE_SWAP,
    COMPARE_STORE,
    ADD,
    SUBTRACT,
    MINIMUM,
    MAXIMUM,
    AND,
    OR,
    XOR,
    INCREMENT,
    DECREMENT
} Atomic;

bool decode_atomic(EmuInstruction *in, const char *name) {
    static const struct {
        const char *name;
        Atomic operation;
    } atomics[] = {{"swap", SWAP},
                   {"wrxchg", SWAP},
                   {"cmpswap", COMPARE_SWAP},
                   {"cmpst", COMPARE_STORE},
                   {"add", ADD},
                   {"pk_add", ADD},
                   {"sub", SUBTRACT},
                   {"min", MINIMUM},
                   {"smin", MINIMUM},
                   {"umin", MINIMUM},
                   {"max", MAXIMUM},
                   {"smax", MAXIMUM},
                   {"umax", MAXIMUM},
                   {"and", AND},
                   {"or", OR},
                   {"xor", XOR},
                   {"inc", INCREMENT},
                   {"dec", DECREMENT}};
    for (size_t i = 0; i < COUNT_OF(atomics); i++) {
        const char *rest = after_prefix(name, atomics[i].name);
        if (!rest || (*rest && *rest != '_'))
            continue;
        if (!in->type.bits)
            in->type = (EmuType){.bits = strstr(rest, "_x2") ? 64 : 32,
                                 .is_signed = after_prefix(name, "sm")};
        in->immediate = atomics[i].operation;
        in->access_bytes = (uint8_t)MAX(in->type.bits / 8, 4);
        in->traits |= IS_ATOMIC;
        return !in->type.real || in->immediate >= ADD;
    }
    return false;
}

static uint64_t update_integer(const EmuInstruction *in, uint64_t old, uint64_t first,
                               uint64_t second) {
    bool less = compare_integers(in->type, integer_of(in->type, old),
                                 integer_of(in->type, first)) == IF_LESS;
    switch ((Atomic)in->immediate) {
    case SWAP: return first;
    case COMPARE_SWAP: return old == second ? first : old;
    case COMPARE_STORE: return old == first ? second : old;
    case ADD: return old + first;
    case SUBTRACT: return old - first;
    case MINIMUM: return less ? old : first;
    case MAXIMUM: return less ? first : old;
    case AND: return old & first;
    case OR: return old | first;
    case XOR: return old ^ first;
    case INCREMENT: return less ? old + 1 : 0;
    default: return old == 0 || old > first ? first : old - 1;
    }
}

/* An f32 addition in memory flushes denormals. */
static double flushed(const EmuInstruction *in, double value) {
    bool flushes = in->unit == EMU_VMEM && in->type.real == HEDDLE_F32 && fabs(value) < FLT_MIN;
    return flushes ? copysign(0, value) : value;
}

static uint64_t update_reals(const EmuInstruction *in, uint64_t old, uint64_t operand) {
    uint64_t updated = 0;
    for (int i = 0; i * in->type.bits < 8 * in->access_bytes; i++) {
        double x = flushed(in, element_get(in->type.real, &old, i));
        double y = flushed(in, element_get(in->type.real, &operand, i));
        double result = in->immediate == ADD       ? x + y
                        : in->immediate == MINIMUM ? fmin(x, y)
                                                   : fmax(x, y);
        element_set(in->type.real, &updated, i, flushed(in, result));
    }
    return updated;
}

void apply_atomic(EmuWave *wave, const EmuInstruction *in, void *memory, void *data) {
    int bits = 8 * in->access_bytes;
    uint64_t old = packed_get(memory, bits, 0), first = packed_get(data, bits, 0);
    packed_set(memory, bits, 0,
               in->type.real ? update_reals(in, old, first)
                             : update_integer(in, old, first, packed_get(data, bits, 1)));
    packed_set(data, bits, 0, old);
    wave->workgroup->worker->changes += packed_get(memory, bits, 0) != old;
}
