/* Which problems a logic file is for: Tensile's ProblemType. */
#pragma once

#include "support/yaml.h"

/* Tensile and its fork TensileLite number the 8-bit types differently. */
typedef enum { DIALECT_TENSILE, DIALECT_TENSILELITE } Dialect;

/* Compared as bytes, so it has no padding. */
typedef struct {
    /* Epilogue features that the kernels have; a problem need not use them. */
    uint32_t bias_types, activations; /* bit sets */
    uint8_t scale_ab;                 /* HeddleScale; TensileLite only, like the two above */
    bool scale_cd;
    bool checks_features;

    uint8_t type_a, type_b, type_d; /* none: a type that Heddle has no name for, such as complex */
    bool trans_a, trans_b;
    bool high_precision, xf32, block_scaled_a, block_scaled_b;
    uint32_t flags; /* HeddleLogicFlag */
} ProblemType;

/* By HeddleActivation; ends in NULL. */
extern const char *const activation_names[];

ProblemType problem_type_read(const Yaml *yaml, const YamlNode *map, Dialect dialect);

/* The narrowest type that serves `gemm`. */
ProblemType problem_type_of(const HeddleGemm *gemm);

/* `gemm` without what `heddle tune` keeps with each solution, since a ProblemType cannot say it. */
static inline HeddleGemm gemm_of_tuned_type(const HeddleGemm *gemm) {
    HeddleGemm plain = *gemm;
    plain.type_c = plain.type_d;
    plain.logic_flags = 0;
    return plain;
}

/* Whether the transposes and the element types are the problem's. */
bool problem_type_is_near(const ProblemType *type, const HeddleGemm *gemm);
/* Fails with the reason when `type` does not serve `gemm`. */
HeddleStatus problem_type_check(const ProblemType *type, const HeddleGemm *gemm);

/* Such as "TN bf16 x bf16 -> f32". */
enum { MAX_PROBLEM_TYPE_NAME = 48 };
void problem_type_name(const ProblemType *type, char name[MAX_PROBLEM_TYPE_NAME]);

/* A one-line TensileLite mapping that problem_type_read turns back into `type`, for a type that
 * problem_type_of gave. */
const char *problem_type_text(Arena *arena, const ProblemType *type);
