/* What one selection asks for, and the conditions that logic puts on it. */
#pragma once

#include "gemm/plan.h"
#include "support/status.h"

/* Any GPU that a logic file can name. */
typedef struct {
    const char *architecture;
    int32_t cu_count; /* 0: unknown */
    bool is_apu;
    const Target *target; /* NULL: Heddle does not compile for it, so nothing is planned */
} Gpu;

static inline Gpu gpu_of(const Machine *machine) {
    return (Gpu){machine->target->name, machine->cu_count, false, machine->target};
}

/* The sizes come first, in the order of Tensile's indices. */
typedef enum {
    SIZE_M,
    SIZE_N,
    SIZE_BATCH,
    SIZE_K,
    SIZE_COUNT,
    STRIDES_A = SIZE_COUNT, /* three each: of an element, a column and a matrix */
    STRIDES_B = STRIDES_A + 3,
    STRIDES_C = STRIDES_B + 3,
    STRIDES_D = STRIDES_C + 3,
    QUANTITY_ALPHA = STRIDES_D + 3,
    QUANTITY_BETA,
    QUANTITY_INTENSITY,
    QUANTITY_WORKSPACE,
    QUANTITY_COUNT
} Quantity;

typedef enum { IS_EQUAL, IS_ABOVE, IS_BELOW, IS_AT_LEAST, IS_AT_MOST, IS_MULTIPLE } Relation;

typedef struct {
    const char *key; /* where in the file it comes from */
    Quantity quantity;
    Relation relation;
    double bound;
} Condition;

typedef struct {
    const Condition *at;
    uint32_t count;
} Conditions;

typedef struct {
    const Problem *problem;
    const Gpu *gpu;
    const HeddleConfig *wanted;
    const HeddleReporter *why; /* may be NULL */
    int64_t sizes[SIZE_COUNT];
    double quantities[QUANTITY_COUNT];
} Query;

Query query_make(const Problem *problem, const Gpu *gpu, const HeddleConfig *wanted,
                 const HeddleReporter *why);

/* NULL when all hold. */
const Condition *query_unmet(const Query *query, Conditions conditions);
HeddleStatus query_refuse(const Query *query, const Condition *unmet);

/* Plans a configuration that an override or logic offers, with what the caller fixed laid over
 * it. Fails, with the reason, when it cannot be honoured. */
HeddleStatus query_plan(const Query *query, const HeddleConfig *offered, Plan *plan);

/* Fails when no workspace would let `config` serve the problem. */
HeddleStatus query_check_override(const Problem *problem, const Gpu *gpu,
                                  const HeddleConfig *config);

/* Does nothing without a reporter. */
void report(const HeddleReporter *reporter, const char *format, ...) PRINTF_LIKE(2);

/* Of one HeddleLogicFlag, the lowest in `flags`; NULL when none is. */
const char *logic_flag_name(uint32_t flags);
