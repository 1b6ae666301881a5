/* Every operand that a GEMM can have, one row each. Checks, storage, kernel classes, arguments, the
 * epilogue and the command's checker all follow from the rows. */
#pragma once

#include "heddle/heddle.h"

/* D = result scales * epilogue(activation(alpha * sum scales * sum + beta * addend scales * addend
 * + biases), inputs) */
typedef enum {
    ROLE_NONE,
    ROLE_MULTIPLIED,  /* A or B */
    ROLE_BLOCK_SCALE, /* what a sum scale becomes when it varies along k */
    ROLE_ZERO_POINT,  /* of A's codes, beside such a scale */
    ROLE_COEFFICIENT, /* alpha or beta */
    ROLE_SUM_SCALE,
    ROLE_ADDEND,
    ROLE_ADDEND_SCALE,
    ROLE_BIAS,
    ROLE_AUX_INPUT, /* where the activation's derivative is taken */
    ROLE_INPUT,
    ROLE_RESULT_SCALE,
    ROLE_INDICES, /* that say which columns, or which k, meet which matrix */
    /* The rest are written. */
    ROLE_RESULT,
    ROLE_QUANTISER,  /* the scales that the result is divided by */
    ROLE_AUX_OUTPUT, /* what the activation takes */
    ROLE_AMAX,
    ROLE_BIAS_GRADIENT
} OperandRole;

static inline bool role_is_written(OperandRole role) {
    return role >= ROLE_RESULT;
}

/* The first four are HeddleInputShape's: bit i says that the operand varies along its axis i. */
typedef enum {
    SHAPE_SCALAR,
    SHAPE_PER_ROW,
    SHAPE_PER_COLUMN,
    SHAPE_MATRIX,
    SHAPE_SWIZZLED = SHAPE_MATRIX + 4,
    SHAPE_BLOCKS = SHAPE_MATRIX + 8 /* as a HeddleBlocks says */
} OperandShape;

/* The name in code, in HeddleOperands and in messages; its usual role and shape; how a HeddleGemm
 * asks for it, which gives its type; and what else an OperandRow says. */
// clang-format off
#define GEMM_OPERANDS(X)                                                                           \
    X(A,       a,        "a",       MULTIPLIED,   MATRIX,     BY_TYPE(type_a),                     \
      STEPS(lda, stride_a), .title = "A")                                                          \
    X(B,       b,        "b",       MULTIPLIED,   MATRIX,     BY_TYPE(type_b),                     \
      STEPS(ldb, stride_b), .title = "B", .side = 1)                                               \
    X(D,       d,        "d",       RESULT,       MATRIX,     BY_TYPE(type_d),                     \
      STEPS(ldd, stride_d), .title = "D")                                                          \
    X(C,       c,        "c",       ADDEND,       MATRIX,     BY_TYPE(type_c),                     \
      STEPS(ldc, stride_c), .title = "C")                                                          \
    X(BIAS,    bias,     "bias",    BIAS,         PER_ROW,    BY_TYPE(bias_type),                  \
      .title = "the bias", .option = "bias_vector")                                                \
    X(SCALE_A, scale_a,  "scaleA",  SUM_SCALE,    PER_ROW,    BY_MODE(scale_a))                    \
    X(SCALE_B, scale_b,  "scaleB",  SUM_SCALE,    PER_COLUMN, BY_MODE(scale_b), .side = 1)         \
    X(SCALE_C, scale_c,  "scaleC",  ADDEND_SCALE, SCALAR,     BY_FLAG(scale_c))                    \
    X(SCALE_D, scale_d,  "scaleD",  RESULT_SCALE, SCALAR,     BY_FLAG(scale_d))                    \
    X(INPUT,   input[0], "input0",  INPUT,        MATRIX,     BY_EPILOGUE(0))                      \
    X(INPUT_1, input[1], "input1",  INPUT,        MATRIX,     BY_EPILOGUE(1))                      \
    X(INPUT_2, input[2], "input2",  INPUT,        MATRIX,     BY_EPILOGUE(2))                      \
    X(INPUT_3, input[3], "input3",  INPUT,        MATRIX,     BY_EPILOGUE(3))                      \
    X(GROUPS,  groups,   "groups",  INDICES,      PER_COLUMN, BY_NUMBER(grouping))                 \
    X(GATHER,  gather,   "gather",  INDICES,      PER_COLUMN, BY_NUMBER(gathered_columns))         \
    X(SCATTER, scatter,  "scatter", INDICES,      PER_COLUMN, BY_NUMBER(scattered_columns))        \
    X(ROUTING, routing_weights, "routing_weights", RESULT_SCALE, PER_COLUMN,                       \
      BY_FLAG(routing_weights), .option = "routing-weights")                                       \
    X(ZERO_POINTS, zero_points, "zero_points", ZERO_POINT, BLOCKS, BY_FLAG(zero_points),           \
      .option = "zero-points")                                                                     \
    X(BLOCK_SCALE_D, block_scale_d, "block_scale_d", QUANTISER, BLOCKS, BY_BLOCKS(blocks_d),       \
      .option = "scaleD-block")                                                                    \
    X(AUX,     aux,      "aux",     AUX_OUTPUT,   MATRIX,     BY_TYPE(aux_type),                   \
      STEPS(ld_aux, stride_aux), .option = "use_e")                                                \
    X(AMAX,    amax,     "amax",    AMAX,         SCALAR,     BY_FLAG(amax), .option = "amaxD")    \
    X(BIAS_GRADIENT, bias_gradient, "bias_gradient", BIAS_GRADIENT, PER_ROW,                       \
      BY_TYPE(bias_gradient_type), .title = "the bias gradient",                                   \
      .option = "gradient --bias_vector")                                                          \
    X(ALPHA_VECTOR, alpha_vector, "alpha_vector", SUM_SCALE, PER_ROW, BY_FLAG(alpha_vector),       \
      .option = "scaleAlpha_vector --scaleA")                                                      \
    X(ALPHA,   alpha,    "alpha",   COEFFICIENT,  SCALAR,     BY_FLAG(device_alpha),               \
      .option = "device-alpha")                                                                    \
    X(BETA,    beta,     "beta",    COEFFICIENT,  SCALAR,     BY_FLAG(device_beta),                \
      .option = "device-beta")
// clang-format on

typedef enum {
#define X(id, ...) GEMM_##id,
    GEMM_OPERANDS(X)
#undef X
        GEMM_OPERAND_COUNT
} GemmOperand;

typedef enum {
    ASKED_BY_TYPE,    /* a HeddleType, unless that is none */
    ASKED_BY_FLAG,    /* a bool; the type is f32, or that of a coefficient */
    ASKED_BY_NUMBER,  /* an int32_t, unless that is 0; the type is i32 */
    ASKED_BY_BLOCKS,  /* a HeddleBlocks, unless its length is 0 */
    ASKED_BY_MODE,    /* a HeddleScale, which gives the type, the scale block and maybe the shape */
    ASKED_BY_EPILOGUE /* its input's type and shape */
} OperandAsking;

/* A member of HeddleGemm. Without a name there is none. */
typedef struct {
    const char *name;
    size_t offset;
} GemmField;

typedef struct {
    size_t pointer_offset;   /* in HeddleOperands */
    size_t alignment_offset; /* in HeddleGemm */
    const char *name;
    OperandRole role;
    OperandShape shape;
    OperandAsking asking;
    GemmField asked, ld, stride; /* without an ld, it is packed */
    const char *title, *option;  /* in sentences and on the command line, unless that is `name` */
    int side;                    /* 0 with A, 1 with B */
} OperandRow;

extern const OperandRow operand_rows[GEMM_OPERAND_COUNT];

static inline const char *gemm_operand_name(GemmOperand operand) {
    return operand_rows[operand].name;
}

static inline const char *gemm_operand_title(GemmOperand operand) {
    return operand_rows[operand].title ? operand_rows[operand].title : operand_rows[operand].name;
}

typedef enum { AXIS_M, AXIS_N, AXIS_K } GemmAxis;

static inline bool role_is_in_product(OperandRole role) {
    return role == ROLE_MULTIPLIED || role == ROLE_BLOCK_SCALE || role == ROLE_ZERO_POINT;
}

/* Which of the GEMM's axes is the operand's axis 0 or 1, whichever way it is stored. */
static inline GemmAxis operand_axis(GemmOperand operand, OperandRole role, int axis) {
    if (!role_is_in_product(role))
        return axis;
    return axis ? AXIS_K : (GemmAxis)operand_rows[operand].side;
}

static inline bool shape_varies_along(OperandShape shape, int axis) {
    return shape >> axis & 1;
}
