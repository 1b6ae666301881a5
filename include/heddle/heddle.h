/* Heddle: GEMM kernels compiled while the program runs. This is the stable API.
 *
 * Structs start with their own size, so that they can grow: begin with the HEDDLE_*_INIT macro and
 * set what you need. Zero selects the default of every field that the macro does not set. */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEDDLE_VERSION "0.1.0"

#define HEDDLE_API __attribute__((visibility("default")))

/* Zero but for struct_size. C++ compilers warn of initialisers that leave members out. */
#ifdef __cplusplus
#define HEDDLE_SIZED(Type)                \
    [] {                                  \
        Type value{};                     \
        value.struct_size = sizeof value; \
        return value;                     \
    }()
#else
#define HEDDLE_SIZED(Type) {.struct_size = sizeof(Type)}
#endif

typedef enum {
    HEDDLE_OK,
    HEDDLE_INVALID,     /* the request is wrong */
    HEDDLE_UNSUPPORTED, /* the request makes sense, but Heddle or the device cannot do it */
    HEDDLE_NO_MEMORY,
    HEDDLE_NO_DEVICE,    /* the named device or its driver is absent */
    HEDDLE_DEVICE_ERROR, /* the driver refused a call */
    HEDDLE_IO_ERROR,
    HEDDLE_NOT_COMPILED, /* the kernel is not cached, and compiling is off */
    HEDDLE_FINDING,      /* the emulator or the schedule checker found a fault */
    HEDDLE_INTERNAL      /* a bug in Heddle */
} HeddleStatus;

/* Why this thread's last failed call failed. Valid until its next call. */
HEDDLE_API const char *heddle_error_message(void);

typedef enum {
    HEDDLE_TYPE_NONE,
    HEDDLE_F64,
    HEDDLE_F32,
    HEDDLE_XF32, /* a compute type: f32 operands multiplied as three bf16 products */
    HEDDLE_F16,
    HEDDLE_BF16,
    HEDDLE_F8,  /* OCP E4M3 */
    HEDDLE_BF8, /* OCP E5M2 */
    HEDDLE_F6,  /* E2M3 */
    HEDDLE_BF6, /* E3M2 */
    HEDDLE_F4,  /* E2M1 */
    HEDDLE_E8M0,
    HEDDLE_I8,
    HEDDLE_I32,
    HEDDLE_F8_FNUZ, /* gfx942's encodings, named so that they can be refused */
    HEDDLE_BF8_FNUZ,
    HEDDLE_I4 /* for A alone: a code from 0 to 15, less its zero point or else 8 */
} HeddleType;

typedef enum {
    HEDDLE_SCALE_NONE,
    HEDDLE_SCALE_SCALAR,         /* one f32 */
    HEDDLE_SCALE_VECTOR,         /* f32: m of them for A, n for B; shared by the batch */
    HEDDLE_SCALE_BLOCK,          /* MX: one E8M0 byte per 32 values of k; batches packed */
    HEDDLE_SCALE_BLOCK_SWIZZLED, /* the same in hipBLASLt's pre-swizzled order */
    HEDDLE_SCALE_BLOCKWISE       /* as the operand's HeddleBlocks say */
} HeddleScale;

/* One scale for each `rows` rows of op(A), or columns of op(B), and each `length` values of k.
 * Blocks at the edges may be short. Strides count scales, and one of the first two is 1. */
typedef struct {
    int16_t rows;                     /* 1 or 128; 0: 1 */
    int16_t length;                   /* 128; for weights that meet 16-bit tokens, also 32 or 64 */
    HeddleType type;                  /* default: f32, or for i4 and i8 the type of B */
    int64_t row_stride, block_stride; /* 0: tight, and with both 0 a row's scales lie together */
    int64_t batch_stride;             /* 0: packed, or shared if the operand is */
} HeddleBlocks;

typedef enum {
    HEDDLE_ACTIVATION_NONE,
    HEDDLE_RELU,
    HEDDLE_GELU, /* the tanh form */
    HEDDLE_SWISH,
    HEDDLE_SIGMOID,
    HEDDLE_CLAMP /* to [activation_arg[0], activation_arg[1]], which are not both 0 */
} HeddleActivation;

/* Takes the place of an activation. Half of the m rows are gates g and half are ups u, so D has
 * m / 2. With a limit L, first g = min(g, L) and u = clamp(u, -L, L). */
typedef enum {
    HEDDLE_GATE_NONE,
    HEDDLE_GATE_SILU, /* silu(g) * u */
    HEDDLE_GATE_GELU, /* gelu(g) * u, in the tanh form */
    HEDDLE_GATE_OSS   /* gpt-oss's g * sigmoid(1.702 g) * (u + 1); L is 7 unless given */
} HeddleGate;

typedef enum {
    HEDDLE_GATES_FIRST,
    HEDDLE_UPS_FIRST,
    HEDDLE_GATES_INTERLEAVED /* even rows are gates */
} HeddleGateOrder;

/* Cuts the n columns into `batch` groups, each of which meets its own matrix of A; or cuts k, for a
 * D from each group. The int32 array `groups` is read on the device, and may hold anything. A
 * column in no group is not written. */
typedef enum {
    HEDDLE_UNGROUPED,
    /* Where each group ends. An end below an earlier one counts as that, and one past n as n. */
    HEDDLE_GROUP_ENDS,
    /* Group g starts at g * n / batch, and has this many; none if negative, and at most n / batch.
     */
    HEDDLE_GROUP_COUNTS,
    /* The group of each block of `group_unit` columns; none unless it is from 0 to batch - 1. */
    HEDDLE_GROUP_BLOCKS
} HeddleGrouping;

enum { HEDDLE_MAX_GROUPS = 1024 }; /* by ends or counts */

/* What a bias gradient sums, over the batch too. */
typedef enum {
    HEDDLE_BIAS_SOURCE_D, /* each row, before it is rounded to D's type: m values */
    HEDDLE_BIAS_SOURCE_A, /* each row of op(A), without its scales: m values */
    HEDDLE_BIAS_SOURCE_B  /* each column of op(B), likewise: n values */
} HeddleBiasSource;

/* An element-wise f32 expression, applied after the activation and before D's scale. Its steps
 * are numbered in the order they were added, and the last is the result. */
enum { HEDDLE_MAX_EPILOGUE_STEPS = 32, HEDDLE_MAX_EPILOGUE_INPUTS = 4 };

typedef enum {
    HEDDLE_STEP_RESULT, /* the element so far */
    HEDDLE_STEP_INPUT,  /* the element of extra input number `left` */
    HEDDLE_STEP_CONSTANT,
    HEDDLE_STEP_ADD,
    HEDDLE_STEP_SUBTRACT,
    HEDDLE_STEP_MULTIPLY,
    HEDDLE_STEP_DIVIDE,
    HEDDLE_STEP_MIN,
    HEDDLE_STEP_MAX,
    HEDDLE_STEP_NEGATE, /* from here on only `left` is used */
    HEDDLE_STEP_ABS,
    HEDDLE_STEP_EXP,
    HEDDLE_STEP_LOG,
    HEDDLE_STEP_SQRT,
    HEDDLE_STEP_TANH,
    HEDDLE_STEP_SIGMOID
} HeddleStepKind;

typedef enum {
    HEDDLE_INPUT_SCALAR,
    HEDDLE_INPUT_PER_ROW,    /* m values, like the bias */
    HEDDLE_INPUT_PER_COLUMN, /* n values */
    HEDDLE_INPUT_MATRIX      /* m x n, like C */
} HeddleInputShape;

/* A plain value: zero it, then fill it with the heddle_epilogue_* calls. */
typedef struct {
    struct {
        uint8_t kind, left, right, reserved;
        float constant;
    } steps[HEDDLE_MAX_EPILOGUE_STEPS];
    struct {
        uint8_t type, shape; /* HEDDLE_F32, HEDDLE_F16 or HEDDLE_BF16; a HeddleInputShape */
    } inputs[HEDDLE_MAX_EPILOGUE_INPUTS];
    uint32_t step_count, input_count;
} HeddleEpilogue;

/* Each adds a step and returns its number. After a misuse, or with too many steps or inputs, it
 * returns -1, and a GEMM with that epilogue is refused. Inputs are numbered as they are added. */
HEDDLE_API int heddle_epilogue_result(HeddleEpilogue *epilogue);
HEDDLE_API int heddle_epilogue_input(HeddleEpilogue *epilogue, HeddleType type,
                                     HeddleInputShape shape);
HEDDLE_API int heddle_epilogue_constant(HeddleEpilogue *epilogue, float value);
HEDDLE_API int heddle_epilogue_unary(HeddleEpilogue *epilogue, HeddleStepKind kind, int operand);
HEDDLE_API int heddle_epilogue_binary(HeddleEpilogue *epilogue, HeddleStepKind kind, int left,
                                      int right);

/* As a batch stride: the matrices lie one after another. */
#define HEDDLE_PACKED (-1)

/* What single pointers are multiples of, in bytes, up to 128. Where one is 0, HeddleGemm's
 * `alignment` holds. */
typedef struct {
    uint8_t a, b, c, d, bias, scale_a, scale_b, scale_c, scale_d;
    uint8_t input[HEDDLE_MAX_EPILOGUE_INPUTS];
    uint8_t groups, gather, scatter, routing_weights;
    uint8_t zero_points, block_scale_d;
    uint8_t aux, amax, bias_gradient, alpha_vector, alpha, beta;
    uint8_t reserved[5]; /* for later operands: the struct cannot grow inside HeddleGemm */
} HeddleAlignments;

/* D = scaleD * epilogue(activation(alpha * scaleA * scaleB * op(A) op(B) + beta * scaleC * C +
 * bias)), column-major. Leading dimensions and strides count elements. */
typedef struct {
    size_t struct_size;
    const HeddleEpilogue *epilogue; /* or NULL */
    int64_t m, n, k, batch;
    int64_t lda, ldb, ldc, ldd;                     /* 0: tight */
    int64_t stride_a, stride_b, stride_c, stride_d; /* 0 on an input: shared by the batch */
    double alpha, beta;                             /* alpha 0 leaves A and B unread; beta 0, C */
    HeddleType type_a, type_b, type_c, type_d;      /* B's defaults to A's, C's to D's */
    HeddleType compute_type;                        /* default: f64 for f64, i32 for i8, else f32 */
    HeddleType bias_type;                           /* none: no bias */
    HeddleScale scale_a, scale_b;
    HeddleActivation activation;
    float activation_arg[2];
    bool trans_a, trans_b;
    bool scale_c, scale_d; /* one f32 each */
    /* What the pointers of a prepared kernel are multiples of, in bytes; 0: 16. Those to a single
     * value need only suit its type. */
    uint32_t alignment;
    uint32_t logic_flags;                             /* HeddleLogicFlag */
    uint64_t workspace_bytes;                         /* what launches will offer */
    int64_t ld_input[HEDDLE_MAX_EPILOGUE_INPUTS];     /* of matrix inputs; 0: tight */
    int64_t stride_input[HEDDLE_MAX_EPILOGUE_INPUTS]; /* 0: shared by the batch */
    /* A column of D gets the same bits whatever n, its position, the other columns, the batch, the
     * layouts, the workspace and the kernel. */
    bool batch_invariant;
    /* On sm_90a, fp8 sums stay in the tensor cores, which keep about 14 bits of them. */
    bool fast_accumulation;
    HeddleAlignments alignments; /* so that one odd pointer does not slow the others' accesses */

    HeddleGate gate;
    HeddleGateOrder gate_order;
    float gate_limit; /* 0: none */

    HeddleGrouping grouping;
    /* The columns of a block. With ends, a power of two that groups start on a multiple of; along
     * k, their ends are rounded up to it too. 0: 1. */
    int32_t group_unit;
    int32_t usual_group_size; /* of those not empty; only a hint for speed. 0: as if at random */
    /* Unless 0, B has so many columns, and column j of the product takes number gather[j] /
     * divisor. One that B lacks is zeros. With only a divisor, it takes number j / divisor. */
    int32_t gathered_columns, gather_divisor;
    /* Unless 0, D has so many columns, and column j of the product goes to number scatter[j], if
     * there is one. C, inputs and routing weights go with D's columns. */
    int32_t scattered_columns;
    bool groups_along_k;  /* only by ends */
    bool wide_groups;     /* `groups` holds int64 */
    bool routing_weights; /* an f32 for each column of D, which multiplies it last */

    bool zero_points; /* of i4 weights: a byte from 0 to 16 for each scale, laid out like those */
    HeddleBlocks blocks_a, blocks_b;
    /* With a length, D is f8, bf8 or f4 and is quantised: each `length` values down a column get a
     * scale, of f32 or E8M0, in block_scale_d. A column counts as a row here, as it does for B. */
    HeddleBlocks blocks_d;

    /* With a type, the m x n matrix `aux` is written with what the activation or the gate takes. */
    int64_t ld_aux, stride_aux; /* 0: tight, and packed */
    HeddleType aux_type;
    HeddleType bias_gradient_type; /* none: no bias gradient */
    HeddleBiasSource bias_source;
    /* `aux` is read instead. The activation is not applied, and its derivative there multiplies. */
    bool gradient;
    bool amax;         /* one f32 gets the largest magnitude of all results, before D's scales */
    bool alpha_vector; /* m f32, which multiply the product's rows beside alpha and A's scale */
    /* Read on the device, in place of the field: f64 or i32 if the compute type is, else f32. */
    bool device_alpha, device_beta;
    /* The operands a, b, c and d are device arrays of `batch` pointers, and have no strides. What
     * those are multiples of must be stated, or only their type's size is assumed. */
    bool pointer_arrays;
    bool row_major; /* of every matrix: a leading dimension is from one row to the next */
} HeddleGemm;

#ifdef __cplusplus
#define HEDDLE_GEMM_INIT                                                               \
    [] {                                                                               \
        HeddleGemm gemm = HEDDLE_SIZED(HeddleGemm);                                    \
        gemm.batch = 1;                                                                \
        gemm.stride_a = gemm.stride_b = gemm.stride_c = gemm.stride_d = HEDDLE_PACKED; \
        gemm.alpha = 1;                                                                \
        return gemm;                                                                   \
    }()
#else
#define HEDDLE_GEMM_INIT                \
    {.struct_size = sizeof(HeddleGemm), \
     .batch = 1,                        \
     .stride_a = HEDDLE_PACKED,         \
     .stride_b = HEDDLE_PACKED,         \
     .stride_c = HEDDLE_PACKED,         \
     .stride_d = HEDDLE_PACKED,         \
     .alpha = 1}
#endif

/* Device pointers. A bias, scale or input that the HeddleGemm does not ask for is NULL. What is
 * written shares no byte with anything else, except that C may be D. */
typedef struct {
    size_t struct_size;
    const void *a, *b, *c;
    void *d;
    const void *bias, *scale_a, *scale_b, *scale_c, *scale_d;
    const void *input[HEDDLE_MAX_EPILOGUE_INPUTS];
    void *workspace; /* 16-byte aligned, maybe dirty; launches that may overlap need one each */
    const void *groups;
    const int32_t *gather, *scatter;
    const float *routing_weights;
    const void *zero_points;
    void *block_scale_d;
    void *aux;
    float *amax;
    void *bias_gradient;
    const float *alpha_vector;
    const void *alpha, *beta;
} HeddleOperands;

#define HEDDLE_OPERANDS_INIT HEDDLE_SIZED(HeddleOperands)

/* How a kernel is built. What is left zero is selected. */
typedef struct {
    size_t struct_size;
    int32_t tile_m, tile_n, tile_k;
    int32_t waves_m, waves_n;
    int32_t mfma;     /* rows of the matrix instruction: 16 or 32; on sm_90a, 64 or 16 */
    int32_t stages;   /* LDS buffers: how many K steps are loaded ahead */
    int32_t split_k;  /* workgroups that share one tile's K; above 1 it needs workspace */
    int32_t stream_k; /* workgroups that share the K of the last round's tiles; -1: never */
    int32_t band;     /* tiles are walked in bands of this many along m; -1: in grid order */
    int32_t cluster_m, cluster_n; /* sm_90a: workgroups that fetch their common operand together */
    /* Workgroups that take whole tiles in turn. By default sm_90a has all that fit, and gfx950 one
     * for each tile unless it chooses the tile too. */
    int32_t persistent;
    int32_t waves_k; /* sets of waves_m x waves_n waves, which share each K step */
    /* sm_90a: if 1, two warpgroups take tiles in turn, so that epilogues are hidden; -1: never. */
    int32_t ping_pong;
    int32_t
        cluster_k; /* sm_90a: workgroups that share one tile's K in one launch, without workspace */
} HeddleConfig;

#define HEDDLE_CONFIG_INIT HEDDLE_SIZED(HeddleConfig)

/* ---- Contexts ---- */

/* One device, with its caches, logic and overrides. Thread-safe. */
typedef struct HeddleContext HeddleContext;

typedef struct {
    size_t struct_size;
    const char *cache_folder; /* default: $XDG_CACHE_HOME/heddle or ~/.cache/heddle; "": none */
    uint64_t cache_bytes;     /* bounds that folder; default 64 MiB */
    uint32_t max_kernels;     /* kept loaded, beside those that are prepared; default 1024 */
    uint32_t max_selections;  /* remembered; default 8192 */
    int32_t cu_count;         /* compute units to plan for; default: all */
} HeddleOptions;

#define HEDDLE_OPTIONS_INIT HEDDLE_SIZED(HeddleOptions)

/* `device` is "hip" (the first AMD GPU), "hip:N", likewise "cuda" and "cuda:N" for NVIDIA's, or
 * "emu" (the emulator); no other is ever taken in its place. `options` may be NULL. */
HEDDLE_API HeddleStatus heddle_context_create(const char *device, const HeddleOptions *options,
                                              HeddleContext **context);
/* Waits for pending launches. Release its kernels, free its memory and drop captured graphs that
 * use it first. NULL is allowed. */
HEDDLE_API void heddle_context_destroy(HeddleContext *context);

/* "gfx950" or "sm_90a". */
HEDDLE_API const char *heddle_context_arch(const HeddleContext *context);

/* Device memory, for programs that have none of their own. The copies are synchronous. A GEMM on
 * the emulator also takes any host memory. */
HEDDLE_API HeddleStatus heddle_allocate(HeddleContext *context, size_t bytes, void **memory);
HEDDLE_API void heddle_free(HeddleContext *context, void *memory);
HEDDLE_API HeddleStatus heddle_upload(HeddleContext *context, void *to_device, const void *from,
                                      size_t bytes);
HEDDLE_API HeddleStatus heddle_download(HeddleContext *context, void *to, const void *from_device,
                                        size_t bytes);
HEDDLE_API HeddleStatus heddle_synchronize(HeddleContext *context, void *stream);

/* ---- A GEMM in one call ---- */

/* Selects a kernel, compiles it unless it is cached, and launches it on `stream`: a hipStream_t or
 * a cudaStream_t, or NULL for the default one. The alignment is taken from the pointers, and
 * without a workspace pointer a kernel that needs none is chosen. */
HEDDLE_API HeddleStatus heddle_gemm(HeddleContext *context, const HeddleGemm *gemm,
                                    const HeddleOperands *operands, void *stream);

/* ---- The steps one by one ---- */

typedef enum { HEDDLE_FROM_MODEL, HEDDLE_FROM_LOGIC, HEDDLE_FROM_OVERRIDE } HeddleSource;

typedef struct {
    size_t struct_size;
    uint64_t workspace_bytes; /* what the kernel uses of the workspace on offer */
    HeddleSource source;
    int32_t solution;     /* its position in the logic file, or -1 */
    const char *schedule; /* NULL, or a custom schedule's file; it lasts as long as the context */
} HeddleSelection;

#define HEDDLE_SELECTION_INIT HEDDLE_SIZED(HeddleSelection)

/* Says what would run, and compiles nothing. `selection` and `config` may each be NULL. */
HEDDLE_API HeddleStatus heddle_select(HeddleContext *context, const HeddleGemm *gemm,
                                      HeddleSelection *selection, HeddleConfig *config);

/* A GEMM that is ready to launch, from any number of threads. It keeps its code loaded. */
typedef struct HeddleKernel HeddleKernel;

/* What `config` leaves zero is selected; NULL leaves everything. */
HEDDLE_API HeddleStatus heddle_prepare(HeddleContext *context, const HeddleGemm *gemm,
                                       const HeddleConfig *config, HeddleKernel **kernel);
HEDDLE_API uint64_t heddle_workspace_bytes(const HeddleKernel *kernel);

/* Allocates nothing and waits for nothing, so it may be captured in a graph. */
HEDDLE_API HeddleStatus heddle_launch(const HeddleKernel *kernel, const HeddleOperands *operands,
                                      void *stream);
/* The same with a new alpha and beta. Each must be zero if and only if the prepared one is, and a
 * prepared alpha of 1 cannot change. */
HEDDLE_API HeddleStatus heddle_launch_scaled(const HeddleKernel *kernel, double alpha, double beta,
                                             const HeddleOperands *operands, void *stream);
/* Launches that are pending or captured stay valid. NULL is allowed. */
HEDDLE_API void heddle_release(HeddleKernel *kernel);

/* ---- A mixture-of-experts layer ---- */

/* For each token: the sum, over its top_k experts, of weight * down(up(token)). The two GEMMs are
 * described as if every token met every expert: n counts the tokens, and the batch the experts.
 * Up's D feeds down's B, in the workspace, with its block scales if it has any. Neither has groups,
 * indices, C or a workspace of its own. */
typedef struct {
    size_t struct_size;
    const HeddleGemm *up, *down; /* `up` usually has a gate */
    int32_t top_k;               /* 1 to 32 */
    HeddleType weight_type;      /* f32, f16 or bf16; none means f32 */
    bool wide_ids;               /* int64 in place of int32 */
} HeddleMoe;

#define HEDDLE_MOE_INIT HEDDLE_SIZED(HeddleMoe)

typedef struct {
    size_t struct_size;
    const HeddleOperands *up;   /* the tokens as B; no D */
    const HeddleOperands *down; /* the result as D; no B */
    const void *ids;            /* top_k for each token. One that names no expert adds nothing */
    const void *weights;        /* likewise */
    void *workspace;            /* 16-byte aligned, maybe dirty */
    uint64_t workspace_bytes;
} HeddleMoeOperands;

#define HEDDLE_MOE_OPERANDS_INIT HEDDLE_SIZED(HeddleMoeOperands)

HEDDLE_API HeddleStatus heddle_moe_workspace_bytes(HeddleContext *context, const HeddleMoe *moe,
                                                   uint64_t *bytes);
/* As heddle_gemm. It reads nothing back, so once its kernels are compiled it may be captured. */
HEDDLE_API HeddleStatus heddle_moe(HeddleContext *context, const HeddleMoe *moe,
                                   const HeddleMoeOperands *operands, void *stream);

/* ---- Logic and overrides ---- */

/* What Tensile's logic asks of a problem beside its sizes and types. They steer the choice among
 * logic files and solutions, and never change what a GEMM computes. */
typedef enum {
    HEDDLE_LOGIC_ASSEMBLY = 1 << 0, /* kernel language; neither: any */
    HEDDLE_LOGIC_SOURCE = 1 << 1,
    HEDDLE_LOGIC_MFMA = 1 << 2, /* arithmetic unit; neither: any */
    HEDDLE_LOGIC_VALU = 1 << 3,
    HEDDLE_LOGIC_DETERMINISTIC = 1 << 4,
    HEDDLE_LOGIC_C_EQUALS_D = 1 << 5,
    HEDDLE_LOGIC_AUTO_METRIC = 1 << 6, /* performance metric; none of five: DeviceEfficiency */
    HEDDLE_LOGIC_CU_EFFICIENCY = 1 << 7,
    HEDDLE_LOGIC_EXPERIMENTAL_GRID = 1 << 8,
    HEDDLE_LOGIC_EXPERIMENTAL_DTREE = 1 << 9,
    HEDDLE_LOGIC_EXPERIMENTAL_STREAM_K = 1 << 10,
    HEDDLE_LOGIC_FP16_ALT = 1 << 11,
    HEDDLE_LOGIC_FP16_ALT_ROUND = 1 << 12,
    HEDDLE_LOGIC_STOCHASTIC_ROUNDING = 1 << 13, /* from here on, features of a ProblemType */
    HEDDLE_LOGIC_POINTER_ARRAYS = 1 << 14,
    HEDDLE_LOGIC_NARROW_INPUTS = 1 << 15,
    HEDDLE_LOGIC_AUXILIARY = 1 << 16,
    HEDDLE_LOGIC_GRADIENT = 1 << 17,
    HEDDLE_LOGIC_GROUPED = 1 << 18,
    HEDDLE_LOGIC_SPARSE = 1 << 19,
    HEDDLE_LOGIC_SWIZZLE_A = 1 << 20,
    HEDDLE_LOGIC_SWIZZLE_B = 1 << 21,
    HEDDLE_LOGIC_AMAX_D = 1 << 22
} HeddleLogicFlag;

/* Hears, one line at a time, of what was skipped or not applied. The text lasts for the call. */
typedef struct {
    void (*note)(void *user, const char *message);
    void *user;
} HeddleReporter;

/* Loads Tensile or TensileLite logic: a file, or every one below a folder. On failure nothing has
 * changed. A file that is loaded again replaces its earlier self. `reporter` may be NULL. */
HEDDLE_API HeddleStatus heddle_load_logic(HeddleContext *context, const char *path,
                                          const HeddleReporter *reporter);

/* Loads a rocBLAS or hipBLASLt override file. Each row is applied, or reported with its line and
 * the reason. `reporter` may be NULL. */
HEDDLE_API HeddleStatus heddle_load_overrides(HeddleContext *context, const char *path,
                                              const HeddleReporter *reporter);

/* Pins a configuration, which has at least a tile, to one problem. Of two overrides the later wins.
 * Kernels that are already prepared do not change. */
HEDDLE_API HeddleStatus heddle_override(HeddleContext *context, const HeddleGemm *gemm,
                                        const HeddleConfig *config);

/* A configuration as the `kernel_name` of override files, and back. */
enum { HEDDLE_MAX_NAME = 160 };
HEDDLE_API HeddleStatus heddle_config_name(const HeddleConfig *config, char name[HEDDLE_MAX_NAME]);
HEDDLE_API HeddleStatus heddle_config_from_name(const char *name, HeddleConfig *config);

/* ---- Custom main-loop schedules; heddle/tools.h dumps and checks them ---- */

/* Loads a file, or every one below a folder. From then on, a kernel that is selected with a file's
 * tile, types and transposes is compiled with that schedule; of two, with the later loaded. An
 * invalid one gives HEDDLE_FINDING, and on failure nothing has changed. */
HEDDLE_API HeddleStatus heddle_load_schedules(HeddleContext *context, const char *path);

/* As heddle_prepare, with this file's schedule and so with its tile, waves and stages. It fails if
 * the schedule is invalid or meant for another kernel. A NULL path demands none. */
HEDDLE_API HeddleStatus heddle_prepare_scheduled(HeddleContext *context, const HeddleGemm *gemm,
                                                 const HeddleConfig *config,
                                                 const char *schedule_path, HeddleKernel **kernel);

/* ---- Caches ---- */

/* Selects, compiles and loads for every problem, on all cores. If some fail, the rest are still
 * done, and the first failure is returned. */
HEDDLE_API HeddleStatus heddle_warm_up(HeddleContext *context, const HeddleGemm *gemms,
                                       size_t count);

/* Hears, on the calling thread, how many of the kernels are done: first none, and last all. If it
 * returns false, no more are begun, and the warm-up gives HEDDLE_NOT_COMPILED. */
typedef struct {
    bool (*update)(void *user, size_t done, size_t total);
    void *user;
} HeddleProgress;

/* `progress` may be NULL. */
HEDDLE_API HeddleStatus heddle_warm_up_with_progress(HeddleContext *context,
                                                     const HeddleGemm *gemms, size_t count,
                                                     const HeddleProgress *progress);

/* While this is off, a kernel in neither cache gives HEDDLE_NOT_COMPILED. Warm-up still compiles.
 */
HEDDLE_API void heddle_allow_compiling(HeddleContext *context, bool allowed);

/* Counts since the context was made. */
typedef struct {
    size_t struct_size;
    uint64_t selections_made; /* and not found in the cache */
    uint64_t kernels_compiled, kernels_read_from_disk;
    uint64_t kernels_loaded; /* now */
} HeddleStatistics;

#define HEDDLE_STATISTICS_INIT HEDDLE_SIZED(HeddleStatistics)

HEDDLE_API HeddleStatus heddle_statistics(HeddleContext *context, HeddleStatistics *statistics);

/* ---- Kernels of your own ---- */

/* One kernel of a code object, such as heddle/graph.h makes. */
typedef struct HeddleModule HeddleModule;

/* `object` need not outlive the call. */
HEDDLE_API HeddleStatus heddle_module_load(HeddleContext *context, const void *object, size_t size,
                                           const char *kernel_name, HeddleModule **module);
/* `grid` counts workgroups. `arguments` is the kernel's argument block, copied during the call. */
HEDDLE_API HeddleStatus heddle_module_launch(const HeddleModule *module, const uint32_t grid[3],
                                             uint32_t block_threads, const void *arguments,
                                             size_t argument_bytes, void *stream);
/* Launches that are pending or captured stay valid. NULL is allowed. */
HEDDLE_API void heddle_module_release(HeddleModule *module);

#ifdef __cplusplus
}
#endif

#endif
