/* Scalar arithmetic (CDNA4 ISA 12.1 to 12.4). */
#include "emulator/decode.h"

#include <stdlib.h>

typedef enum {
    SCC_KEPT,
    SCC_READ,
    SCC_NONZERO,
    SCC_OVERFLOW, /* the result does not fit its type */
    SCC_CARRY,    /* the same, and it is also read */
    SCC_FIRST,    /* the first source was chosen, and the two differ */
    SCC_RESULT    /* there is no other result */
} SccUse;

typedef struct {
    int64_t a, b, scc;
    EmuType type; /* of a */
    int predicate;
} Inputs;

/* The signature starts with the result. With a leading '+', that is the first source too. */
/* clang-format off */
#define SCALAR_OPERATIONS(X)                                                                   \
    X(mov,       "TT",   SCC_KEPT,     a)                                                      \
    X(add,       "TTT",  SCC_OVERFLOW, a + b)                                                  \
    X(sub,       "TTT",  SCC_OVERFLOW, a - b)                                                  \
    X(addc,      "TTT",  SCC_CARRY,    a + b + in.scc)                                         \
    X(subb,      "TTT",  SCC_CARRY,    a - b - in.scc)                                         \
    X(mul,       "TTT",  SCC_KEPT,     a * b)                                                  \
    X(mul_hi,    "TTT",  SCC_KEPT,     a * b >> 32)                                            \
    X(min,       "TTT",  SCC_FIRST,    MIN(in.a, in.b))                                        \
    X(max,       "TTT",  SCC_FIRST,    MAX(in.a, in.b))                                        \
    X(abs,       "TT",   SCC_NONZERO,  labs(in.a))                                             \
    X(absdiff,   "TTT",  SCC_NONZERO,  labs(sign_extend(a - b, 32)))                           \
    X(cselect,   "TTT",  SCC_READ,     in.scc ? a : b)                                         \
    X(cmov,      "+TT",  SCC_READ,     in.scc ? b : a)                                         \
    X(not,       "TT",   SCC_NONZERO,  ~a)                                                     \
    X(and,       "TTT",  SCC_NONZERO,  a & b)                                                  \
    X(or,        "TTT",  SCC_NONZERO,  a | b)                                                  \
    X(xor,       "TTT",  SCC_NONZERO,  a ^ b)                                                  \
    X(andn1,     "TTT",  SCC_NONZERO,  ~a & b)                                                 \
    X(andn2,     "TTT",  SCC_NONZERO,  a & ~b)                                                 \
    X(orn1,      "TTT",  SCC_NONZERO,  ~a | b)                                                 \
    X(orn2,      "TTT",  SCC_NONZERO,  a | ~b)                                                 \
    X(nand,      "TTT",  SCC_NONZERO,  ~(a & b))                                               \
    X(nor,       "TTT",  SCC_NONZERO,  ~(a | b))                                               \
    X(xnor,      "TTT",  SCC_NONZERO,  ~(a ^ b))                                               \
    X(lshl,      "TTu",  SCC_NONZERO,  a << b % in.type.bits)                                  \
    X(lshr,      "TTu",  SCC_NONZERO,  shift_right(in.type, in.a, in.b))                       \
    X(ashr,      "TTu",  SCC_NONZERO,  shift_right(in.type, in.a, in.b))                       \
    X(lshl1_add, "TTT",  SCC_OVERFLOW, (a << 1) + b)                                           \
    X(lshl2_add, "TTT",  SCC_OVERFLOW, (a << 2) + b)                                           \
    X(lshl3_add, "TTT",  SCC_OVERFLOW, (a << 3) + b)                                           \
    X(lshl4_add, "TTT",  SCC_OVERFLOW, (a << 4) + b)                                           \
    X(bfm,       "TTu",  SCC_KEPT,     low_bits(a % in.type.bits) << b % in.type.bits)         \
    X(bfe,       "TTu",  SCC_NONZERO,  bit_field(in.type, in.a, in.b, in.b >> 16 & 127))       \
    X(brev,      "TT",   SCC_KEPT,     reverse_bits(a, in.type.bits))                          \
    X(bcnt0,     "ST",   SCC_NONZERO,  in.type.bits - __builtin_popcountll(a))                 \
    X(bcnt1,     "ST",   SCC_NONZERO,  __builtin_popcountll(a))                                \
    X(ff0,       "ST",   SCC_KEPT,     lowest_bit(~a & low_bits(in.type.bits)))                \
    X(ff1,       "ST",   SCC_KEPT,     lowest_bit(a))                                          \
    X(flbit,     "ST",   SCC_KEPT,     leading_bit(in.type, in.a))                             \
    X(sext,      "ST",   SCC_KEPT,     a)                                                      \
    X(bitset0,   "+Tu",  SCC_KEPT,     a & ~(1ULL << b % in.type.bits))                        \
    X(bitset1,   "+Tu",  SCC_KEPT,     a | 1ULL << b % in.type.bits)                           \
    X(pack_ll,   "uuu",  SCC_KEPT,     (a & 0xFFFF) | b << 16)                                 \
    X(pack_lh,   "uuu",  SCC_KEPT,     (a & 0xFFFF) | (b & 0xFFFF0000))                        \
    X(pack_hh,   "uuu",  SCC_KEPT,     a >> 16 | (b & 0xFFFF0000))                             \
    X(movk,      "TT",   SCC_KEPT,     a)                                                      \
    X(cmovk,     "+TT",  SCC_READ,     in.scc ? b : a)                                         \
    X(addk,      "+TT",  SCC_OVERFLOW, a + b)                                                  \
    X(mulk,      "+TT",  SCC_KEPT,     a * b)                                                  \
    X(bitcmp0,   "Tu",   SCC_RESULT,   ~a >> b % in.type.bits & 1)                             \
    X(bitcmp1,   "Tu",   SCC_RESULT,   a >> b % in.type.bits & 1)                              \
    X(cmp,       "TT",   SCC_RESULT,   compare_integers(in.type, in.a, in.b) & in.predicate)
/* clang-format on */

#define DEFINE(stem, signature, scc, result)                                     \
    static uint64_t scalar_##stem(Inputs in) {                                   \
        __attribute__((unused)) uint64_t a = (uint64_t)in.a, b = (uint64_t)in.b; \
        return (uint64_t)(result);                                               \
    }
SCALAR_OPERATIONS(DEFINE)

typedef struct {
    const char *stem, *signature;
    SccUse scc;
    uint64_t (*compute)(Inputs in);
} Operation;

#define ROW(stem, signature, scc, result) {#stem, signature, scc, scalar_##stem},
static const Operation operations[] = {SCALAR_OPERATIONS(ROW)};

static int64_t read_integer(const EmuWave *wave, const EmuOperand *operand) {
    return integer_of(operand->type, scalar_read(wave, operand));
}

static void execute_scalar(EmuWave *wave, const EmuInstruction *in) {
    const Operation *operation = in->operation;
    const EmuOperand *result = in->operands, *first = result + !(result->access & READS);
    Inputs inputs = {read_integer(wave, first), read_integer(wave, first + 1),
                     wave->value[REG_SCC] & 1, first->type, in->immediate};
    uint64_t value = operation->compute(inputs);
    int64_t kept = integer_of(result->type, value);
    if (result->access & WRITES)
        scalar_write(wave, result, value);
    switch (operation->scc) {
    case SCC_NONZERO:
    case SCC_RESULT: wave->value[REG_SCC] = kept != 0; break;
    case SCC_OVERFLOW:
    case SCC_CARRY: wave->value[REG_SCC] = kept != (int64_t)value; break;
    case SCC_FIRST: wave->value[REG_SCC] = kept != inputs.b; break;
    default: break;
    }
}

/* `immediate` says whether the result is the new mask rather than the old. */
static void execute_on_exec(EmuWave *wave, const EmuInstruction *in) {
    const Operation *operation = in->operation;
    uint64_t before = exec_of(wave);
    uint64_t after = operation->compute(
        (Inputs){.a = read_integer(wave, &in->operands[1]), .b = (int64_t)before});
    scalar_write(wave, &in->operands[0], in->immediate ? after : before);
    scalar_write(wave, &in->operands[2], after);
    wave->value[REG_SCC] = after != 0;
}

static const Operation *find_operation(const char *stem, size_t length) {
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (!strncmp(operations[i].stem, stem, length) && !operations[i].stem[length])
            return &operations[i];
    return NULL;
}

bool decode_scalar(EmuInstruction *in, const Name *name) {
    const char *stem = name->stem + strlen("s_"), *last_word = strrchr(name->stem, '_');
    bool compares = after_prefix(stem, "cmp");
    bool writes_new = !strcmp(last_word, "_wrexec"),
         on_exec = writes_new || !strcmp(last_word, "_saveexec");
    const Operation *operation = find_operation(stem, compares  ? strlen("cmp")
                                                      : on_exec ? (size_t)(last_word - stem)
                                                                : strlen(stem));
    if (!operation)
        return false;
    bool has_short_constant = stem[strcspn(stem, "_") - 1] == 'k' && strncmp(stem, "pack", 4) != 0;
    if (has_short_constant && name->last.is_signed)
        in->operands[1].constant = (uint64_t)(int16_t)in->immediate;
    in->unit = EMU_SALU;
    in->operation = operation;
    in->execute = on_exec ? execute_on_exec : execute_scalar;
    in->immediate = compares ? parse_predicate(last_word + 1) : writes_new;
    in->traits |= compares ? IS_COMPARE : 0;

    bool accumulates = operation->signature[0] == '+';
    for (int i = 0; i < in->named_count; i++)
        set_operand_type(&in->operands[i],
                         signature_type(operation->signature[accumulates + i], name));
    if (operation->scc != SCC_RESULT)
        in->operands[0].access = WRITES | (accumulates ? READS : 0);
    if (on_exec)
        add_implicit_operand(in, REG_EXEC, 2, READS | WRITES);
    if (operation->scc != SCC_KEPT)
        add_implicit_operand(in, REG_SCC, 1,
                             operation->scc == SCC_READ    ? READS
                             : operation->scc == SCC_CARRY ? READS | WRITES
                                                           : WRITES);
    return true;
}
