/* PROBLEM: the options of hipblaslt-bench and rocblas-bench. */
#include "cli/command.h"
#include "cli/request.h"
#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "gemm/operands.h"
#include "gemm/training.h"
#include "selection/compute_type.h"
#include "selection/problem_type.h"
#include "support/integers.h"
#include "support/types.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_SIZE = 128, DEFAULT_WORKSPACE_BYTES = 1 << 30 };

/* Twice the largest cache of any target: the 256 MiB behind gfx950's L2. */
enum { DEFAULT_ROTATING_MIB = 512 };

/* Logs spell a type that was not set in these ways. */
static bool is_unset_type(const char *text) {
    return !*text || strcasecmp(text, "default") == 0 || strcasecmp(text, "invalid") == 0 ||
           strncasecmp(text, "non-supported", strlen("non-supported")) == 0;
}

static HeddleStatus set_type(void *field, const char *text) {
    *(HeddleType *)field = HEDDLE_TYPE_NONE;
    return is_unset_type(text) ? HEDDLE_OK : type_from_name(text, field);
}

static HeddleStatus set_compute_type(void *field, const char *text) {
    *(HeddleType *)field = HEDDLE_TYPE_NONE;
    return is_unset_type(text) ? HEDDLE_OK : compute_type_from_name(text, field);
}

static HeddleStatus set_transpose(void *field, const char *text) {
    int choice = 0;
    TRY(parse_choice(text, (const char *const[]){"N", "T", "C", NULL}, &choice));
    *(bool *)field = choice != 0;
    return HEDDLE_OK;
}

static HeddleStatus set_scale(void *field, const char *text) {
    int choice = HEDDLE_SCALE_SCALAR;
    if (text)
        TRY(parse_choice(text, (const char *const[]){"0", "1", "2", "3", "1001", NULL}, &choice));
    *(HeddleScale *)field = (HeddleScale)choice;
    return HEDDLE_OK;
}

static HeddleStatus set_block(void *field, const char *text) {
    HeddleBlocks *blocks = field;
    int choice = 0;
    TRY(parse_choice(
        text, (const char *const[]){"1x32", "1x64", "1x128", "128x32", "128x64", "128x128", NULL},
        &choice));
    blocks->rows = choice < 3 ? 1 : LONG_BLOCK;
    blocks->length = (int16_t)(MX_BLOCK << choice % 3);
    return HEDDLE_OK;
}

static HeddleStatus set_block_strides(void *field, const char *text) {
    HeddleBlocks *blocks = field;
    int64_t *strides[] = {&blocks->row_stride, &blocks->block_stride, &blocks->batch_stride};
    char copy[80], *rest = copy;
    size_t count = 0;
    bool fits = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    for (blocks->batch_stride = 0; fits && rest && count < COUNT_OF(strides); count++)
        TRY(set_size(strides[count], strsep(&rest, ",")));
    return count < 2 || rest ? fail(HEDDLE_INVALID, "expected ROW,BLOCK or ROW,BLOCK,BATCH")
                             : HEDDLE_OK;
}

static HeddleStatus set_activation(void *field, const char *text) {
    int choice = 0;
    TRY(parse_choice(text, activation_names, &choice));
    *(HeddleActivation *)field = (HeddleActivation)choice;
    return HEDDLE_OK;
}

static HeddleStatus set_gate(void *field, const char *text) {
    return parse_choice(text, gate_names, field);
}

static HeddleStatus set_gate_order(void *field, const char *text) {
    return parse_choice(text, gate_order_names, field);
}

static HeddleStatus set_grouping(void *field, const char *text) {
    return parse_choice(text, grouping_names, field);
}

static HeddleStatus set_groups(void *field, const char *text) {
    HeddleGemm *gemm = field;
    gemm->grouping = gemm->grouping ?: HEDDLE_GROUP_ENDS;
    return parse_bounded(text, 1, INT32_MAX, &gemm->batch);
}

static HeddleStatus set_alignment(void *field, const char *text) {
    HeddleGemm *gemm = field;
    const char *equals = strchr(text, '=');
    if (!equals)
        return set_count(&gemm->alignment, text);
    const char *names[GEMM_OPERAND_COUNT + 1] = {0};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        names[operand] = gemm_operand_name(operand);
    char name[32];
    (void)snprintf(name, sizeof name, "%.*s", (int)(equals - text), text);
    int operand = 0;
    int32_t bytes = 0;
    TRY(parse_choice(name, names, &operand));
    TRY(set_count(&bytes, equals + 1));
    if (!is_power_of_two(bytes))
        return fail(HEDDLE_INVALID, "%d is not a power of two", bytes);
    OWN_ALIGNMENT(gemm, operand) = (uint8_t)MIN(bytes, FULL_ALIGNMENT);
    return HEDDLE_OK;
}

static HeddleStatus set_bias_source(void *field, const char *text) {
    return parse_choice(text, bias_source_names, field);
}

static HeddleStatus set_function(void *field, const char *text) {
    static const char *const names[] = {"matmul",
                                        "gemm",
                                        "gemm_batched",
                                        "gemm_strided_batched",
                                        "gemm_ex",
                                        "gemm_batched_ex",
                                        "gemm_strided_batched_ex",
                                        NULL};
    int choice = 0;
    TRY(parse_choice(text, names, &choice));
    Request *request = field;
    request->rocblas = choice != 0;
    /* Without _ex, rocBLAS writes the result over C. */
    request->c_equal_d |= request->rocblas && !strstr(names[choice], "_ex");
    return HEDDLE_OK;
}

static HeddleStatus set_rocblas_flags(void *field, const char *text) {
    enum { CHECK_SOLUTION_INDEX = 8 };
    const int known =
        ROCBLAS_CU_EFFICIENCY | ROCBLAS_FP16_ALT | ROCBLAS_FP16_ALT_ROUND | CHECK_SOLUTION_INDEX;
    /* Profiles name the flag; these are in the order of their bits. */
    static const char *const names[] = {"none",
                                        "pack_int8",
                                        "use_cu_efficiency",
                                        "fp16_alt_impl",
                                        "check_solution_index",
                                        "fp16_alt_impl_rnz",
                                        "stochastic_rounding",
                                        NULL};
    int named = 0;
    if (parse_choice(text, names, &named) == HEDDLE_OK)
        *(int32_t *)field = (1 << named) / 2;
    else
        TRY(set_count(field, text));
    if (*(int32_t *)field & ~known)
        return fail(HEDDLE_UNSUPPORTED, "packed int8 and stochastic rounding are not supported");
    return HEDDLE_OK;
}

/* For a feature that would change the result. Logs also name it to say that it is off. */
static HeddleStatus refuse_if_on(void *field, const char *text) {
    (void)field;
    bool on = false;
    TRY(set_flag(&on, text));
    return on ? fail(HEDDLE_UNSUPPORTED, "not supported, and it would change the result")
              : HEDDLE_OK;
}

static HeddleStatus refuse_imaginary(void *field, const char *text) {
    (void)field;
    double value = 0;
    TRY(set_double(&value, text));
    return value != 0 ? fail(HEDDLE_UNSUPPORTED, "complex numbers are not supported") : HEDDLE_OK;
}

static HeddleStatus refuse_int4(void *field, const char *text) {
    (void)field;
    (void)text;
    return fail(HEDDLE_UNSUPPORTED,
                "hipBLASLt's encodings of 4-bit weights are not supported; see --a_type i4_r");
}

static HeddleStatus set_rotating_bytes(void *field, const char *text) {
    int64_t bytes = 0;
    TRY(set_size(&bytes, text));
    *(int32_t *)field = (int32_t)MIN(ceil_div(bytes, 1 << 20), INT32_MAX);
    return HEDDLE_OK;
}

static HeddleStatus refuse_yaml(void *field, const char *text) {
    (void)field;
    (void)text;
    return fail(HEDDLE_UNSUPPORTED, "lists of problems are read by 'heddle bench --log FILE'");
}

#define AT(field) offsetof(Request, field)

const Option problem_options[] = {
    {"sizem", 'm', "N", set_size, AT(gemm.m), "rows of op(A), C and D [128]"},
    {"sizen", 'n', "N", set_size, AT(gemm.n), "columns of op(B), C and D [128]"},
    {"sizek", 'k', "N", set_size, AT(gemm.k), "length of the sum [128]"},
    {"transA", 0, "N|T", set_transpose, AT(gemm.trans_a), "likewise --transB [N]"},
    {"transB", 0, "N|T", set_transpose, AT(gemm.trans_b), NULL},
    {"lda", 0, "N", set_size, AT(gemm.lda), "likewise --ldb, --ldc and --ldd [tight]"},
    {"ldb", 0, "N", set_size, AT(gemm.ldb), NULL},
    {"ldc", 0, "N", set_size, AT(gemm.ldc), NULL},
    {"ldd", 0, "N", set_size, AT(gemm.ldd), NULL},
    {"batch_count", 0, "N", set_size, AT(gemm.batch), "matrices in the batch [1]"},
    {"stride_a", 0, "N", set_size, AT(gemm.stride_a), "likewise _b, _c and _d; 0 shares [packed]"},
    {"stride_b", 0, "N", set_size, AT(gemm.stride_b), NULL},
    {"stride_c", 0, "N", set_size, AT(gemm.stride_c), NULL},
    {"stride_d", 0, "N", set_size, AT(gemm.stride_d), NULL},
    {"alpha", 0, "X", set_double, AT(gemm.alpha), "multiplies op(A) op(B) [1]"},
    {"beta", 0, "X", set_double, AT(gemm.beta), "multiplies C [0]"},
    {"precision", 'r', "TYPE", set_type, AT(precision),
     "f64_r f32_r f16_r bf16_r f8_r bf8_r f6_r bf6_r f4_r i4_r i8_r i32_r [f16_r]"},
    {"a_type", 0, "TYPE", set_type, AT(gemm.type_a), "likewise b_, c_ and d_type; C follows D"},
    {"b_type", 0, "TYPE", set_type, AT(gemm.type_b), NULL},
    {"c_type", 0, "TYPE", set_type, AT(gemm.type_c), NULL},
    {"d_type", 0, "TYPE", set_type, AT(gemm.type_d), NULL},
    {"compute_type", 0, "TYPE", set_compute_type, AT(gemm.compute_type),
     "f32_r, xf32_r, f64_r or i32_r [by A's type]"},
    {"scaleA", 0, "[MODE]", set_scale, AT(gemm.scale_a),
     "1 scalar, 2 vector, 3 MX, 1001 pre-swizzled MX; likewise --scaleB"},
    {"scaleB", 0, "[MODE]", set_scale, AT(gemm.scale_b), NULL},
    {"scaleA-block", 0, "RxK", set_block, AT(gemm.blocks_a),
     "a scale for each R rows and K values of k: 128x128, 1x128, 1x32; likewise B"},
    {"scaleB-block", 0, "RxK", set_block, AT(gemm.blocks_b), NULL},
    {"scaleA-strides", 0, "R,K[,N]", set_block_strides, AT(gemm.blocks_a),
     "of those, by row, block and batch; likewise B [a row's together]"},
    {"scaleB-strides", 0, "R,K[,N]", set_block_strides, AT(gemm.blocks_b), NULL},
    {"scaleA-type", 0, "TYPE", set_type, AT(gemm.blocks_a.type),
     "of those [f32_r; B's type for i4_r and i8_r]"},
    {"scaleD-block", 0, "1xM", set_block, AT(gemm.blocks_d),
     "quantise D, with an f32 for each 1x128 or an E8M0 for each 1x32; -type and -strides too"},
    {"scaleD-strides", 0, "R,K[,N]", set_block_strides, AT(gemm.blocks_d), NULL},
    {"scaleD-type", 0, "TYPE", set_type, AT(gemm.blocks_d.type), NULL},
    {"zero-points", 0, NULL, set_flag, AT(gemm.zero_points),
     "i4_r weights have a byte beside each scale, in place of 8"},
    {"scaleC", 0, "[0|1]", set_flag, AT(gemm.scale_c), "a scalar scale; likewise --scaleD"},
    {"scaleD", 0, "[0|1]", set_flag, AT(gemm.scale_d), NULL},
    {"bias_vector", 0, NULL, set_flag, AT(bias_vector), "add a bias to each row"},
    {"bias_type", 0, "TYPE", set_type, AT(gemm.bias_type), "[D's type]"},
    {"activation_type", 0, "NAME", set_activation, AT(gemm.activation),
     "none, relu, gelu, swish, sigmoid or clamp"},
    {"activation_arg1", 0, "X", set_float, AT(gemm.activation_arg[0]), "clamp's low end [0]"},
    {"activation_arg2", 0, "X", set_float, AT(gemm.activation_arg[1]), "clamp's high end [inf]"},
    {"epilogue", 0, "WORDS", set_epilogue, 0, "in postfix, such as x,row:f16,mul,0.5,add,tanh"},
    {"use_e", 0, NULL, set_flag, AT(use_e), "also write aux, which is what the activation takes"},
    {"aux_type", 0, "TYPE", set_type, AT(gemm.aux_type), "[D's type]"},
    {"lde", 0, "N", set_size, AT(gemm.ld_aux), "of aux; likewise --stride_e [tight]"},
    {"stride_e", 0, "N", set_size, AT(gemm.stride_aux), NULL},
    {"gradient", 0, NULL, set_flag, AT(gemm.gradient),
     "multiply by the activation's derivative at aux, and write the bias's gradient"},
    {"bias_source", 0, "d|a|b", set_bias_source, AT(gemm.bias_source),
     "what that gradient sums [d]"},
    {"amaxD", 0, "[0|1]", set_flag, AT(gemm.amax), "write the largest magnitude, before scaleD"},
    {"scaleAlpha_vector", 0, NULL, set_flag, AT(gemm.alpha_vector),
     "an f32 multiplies each row of the product"},
    {"device-alpha", 0, NULL, set_flag, AT(gemm.device_alpha),
     "it is an operand in device memory; likewise --device-beta"},
    {"device-beta", 0, NULL, set_flag, AT(gemm.device_beta), NULL},
    {"batch_mode", 0, "0|1", set_flag, AT(gemm.pointer_arrays),
     "1: A, B, C and D are arrays of pointers"},
    {"row-major", 0, NULL, set_flag, AT(gemm.row_major), "every matrix is"},
    {"gate", 0, "NAME", set_gate, AT(gemm.gate),
     "silu, gelu or oss: A has gates and ups, and D half its rows"},
    {"gate-order", 0, "NAME", set_gate_order, AT(gemm.gate_order),
     "gates-first, ups-first or interleaved [gates-first]"},
    {"gate-limit", 0, "X", set_float, AT(gemm.gate_limit),
     "clamps gates and ups [none; 7 for oss]"},
    {"groups", 0, "E", set_groups, AT(gemm),
     "A is E matrices, each for one group of the n columns"},
    {"group-sizes", 0, "A,B...", set_string, AT(group_sizes), "[at random]"},
    {"grouping", 0, "NAME", set_grouping, AT(gemm.grouping),
     "how the device gets them: ends, counts or blocks [ends]"},
    {"group-unit", 0, "N", set_count, AT(gemm.group_unit),
     "the columns of a block, or what groups start on a multiple of [1]"},
    {"usual-group-size", 0, "N", set_count, AT(gemm.usual_group_size), "a hint for speed"},
    {"groups-along-k", 0, NULL, set_flag, AT(gemm.groups_along_k), "they cut k, and each has a D"},
    {"wide-groups", 0, NULL, set_flag, AT(gemm.wide_groups), "the array that gives them is int64"},
    {"gather", 0, "N", set_count, AT(gemm.gathered_columns),
     "B has N columns, which are taken by index"},
    {"gather-divisor", 0, "N", set_count, AT(gemm.gather_divisor),
     "of that index, or else of the column's number"},
    {"scatter", 0, "N", set_count, AT(gemm.scattered_columns),
     "D has N columns, which are written by index"},
    {"routing-weights", 0, NULL, set_flag, AT(gemm.routing_weights),
     "an f32 multiplies each column of D"},
    {"c_equal_d", 0, NULL, set_flag, AT(c_equal_d), "C and D are the same memory"},
    {"alignment", 0, "N|NAME=N", set_alignment, AT(gemm),
     "of the pointers, or of one such as bias=2; may be repeated [16]"},
    {"batch-invariant", 0, NULL, set_flag, AT(gemm.batch_invariant),
     "a column of D has the same bits whatever n and the kernel"},
    {"fast-accumulation", 0, NULL, set_flag, AT(gemm.fast_accumulation),
     "on sm_90a, fp8 sums keep only about 14 bits"},
    {"initialization", 0, "NAME", set_string, AT(initialization),
     "hpl, rand_int, trig_float, norm_dist, zero, exact or extreme [hpl; rand_int to run k > "
     "4096]"},
    {"seed", 0, "N", set_size, AT(seed), "of random inputs [0]"},

    /* The rest is here so that pasted lines work. */
    {"transposeA", 0, "N|T", set_transpose, AT(gemm.trans_a), NULL},
    {"transposeB", 0, "N|T", set_transpose, AT(gemm.trans_b), NULL},
    {"batch", 0, "N", set_size, AT(gemm.batch), NULL},
    {"function", 'f', "NAME", set_function, 0, NULL},
    {"scale_type", 0, "TYPE", set_type, AT(scale_type), NULL},
    {"compute_input_typeA", 0, "TYPE", set_type, AT(compute_input_a), NULL},
    {"compute_input_typeB", 0, "TYPE", set_type, AT(compute_input_b), NULL},
    {"bias_stride", 0, "N", set_size, AT(bias_stride), NULL},
    {"alphai", 0, "0", refuse_imaginary, 0, NULL},
    {"betai", 0, "0", refuse_imaginary, 0, NULL},
    {"int4_encoding", 0, "NAME", refuse_int4, 0, NULL},
    {"flags", 0, "N", set_rocblas_flags, AT(rocblas_flags), NULL},
    {"math_mode", 0, "0|1", set_flag, AT(xf32_math), NULL},
    {"atomics_not_allowed", 0, NULL, set_flag, AT(deterministic), NULL},
    {"iters", 'i', "N", set_count, AT(iterations), NULL},
    {"cold_iters", 'j', "N", set_count, AT(cold_iterations), NULL},
    {"rotating", 0, "MIB", set_count, AT(rotating_mib), NULL},
    {"flush_memory_size", 0, "BYTES", set_rotating_bytes, AT(rotating_mib), NULL},
    {"verify", 'v', "[0|1]", set_flag, AT(verify), NULL},
    {"yaml", 0, "FILE", refuse_yaml, 0, NULL},
    {"grouped_gemm", 0, "[0|1]", refuse_if_on, 0, NULL},
    {"scaleE", 0, "[0|1]", refuse_if_on, 0, NULL},
    {"amaxScaleA", 0, NULL, refuse_if_on, 0, NULL},
    {"amaxScaleB", 0, NULL, refuse_if_on, 0, NULL},
    {"swizzleA", 0, "[0|1]", refuse_if_on, 0, NULL},
    {"swizzleB", 0, "[0|1]", refuse_if_on, 0, NULL},
    {"any_stride", 0, NULL, set_nothing, 0, NULL},
    {"atomics_allowed", 0, NULL, set_nothing, 0, NULL},
    {"api_method", 0, "NAME", set_nothing, 0, NULL},
    {"flush", 0, "[0|1]", set_nothing, 0, NULL},
    {"use_gpu_timer", 0, NULL, set_nothing, 0, NULL},
    {"use_user_args", 0, NULL, set_nothing, 0, NULL},
    {"print_kernel_info", 0, NULL, set_nothing, 0, NULL},
    {"log_function_name", 0, NULL, set_nothing, 0, NULL},
    {"log_datatype", 0, NULL, set_nothing, 0, NULL},
    {"flush_batch_count", 0, "N", set_nothing, 0, NULL},
    {"workspace_size", 0, "BYTES", set_nothing, 0, NULL},
    {"outofplace", 0, NULL, set_nothing, 0, NULL},
    {"HMM", 0, "[0|1]", set_nothing, 0, NULL},
    {"device_scalar_alpha", 0, NULL, set_nothing, 0, NULL},
    {"function_filter", 0, "NAME", set_nothing, 0, NULL},
    {"api", 0, "N", set_nothing, 0, NULL},
    {"sm_count_target", 0, "N", set_nothing, 0, NULL},
    {"hybrid_assignment_policy", 0, "NAME", set_nothing, 0, NULL},
    {"streamk_tile_scheduling", 0, "NAME", set_nothing, 0, NULL},
    {"uniform_summation_order", 0, "NAME", set_nothing, 0, NULL},
    {"adaptive", 0, NULL, set_nothing, 0, NULL},
    {"adaptive_warmup_time", 0, "X", set_nothing, 0, NULL},
    {"adaptive_sample_time", 0, "X", set_nothing, 0, NULL},
    {"adaptive_measure_time", 0, "X", set_nothing, 0, NULL},
    {"adaptive_max_measure_time", 0, "X", set_nothing, 0, NULL},
    {"adaptive_min_iters", 0, "X", set_nothing, 0, NULL},
    {"adaptive_max_iters", 0, "X", set_nothing, 0, NULL},
    {"adaptive_noise_threshold", 0, "X", set_nothing, 0, NULL},
    {"adaptive_stability_threshold", 0, "X", set_nothing, 0, NULL},
    {"adaptive_stability_window", 0, "X", set_nothing, 0, NULL},
    {"adaptive_stability_interval", 0, "X", set_nothing, 0, NULL},
    {"skip_slow_solution_ratio", 0, "X", set_nothing, 0, NULL},
    {0},
};

Request request_defaults(void) {
    Request request = {.gemm = HEDDLE_GEMM_INIT,
                       .config = HEDDLE_CONFIG_INIT,
                       .iterations = 10,
                       .cold_iterations = 2,
                       .rotating_mib = DEFAULT_ROTATING_MIB};
    request.gemm.m = request.gemm.n = request.gemm.k = DEFAULT_SIZE;
    request.gemm.activation_arg[1] = INFINITY;
    request.gemm.workspace_bytes = DEFAULT_WORKSPACE_BYTES;
    return request;
}

static HeddleType type_or(HeddleType type, HeddleType otherwise) {
    return type != HEDDLE_TYPE_NONE ? type : otherwise;
}

static HeddleType default_bias_type(HeddleType type_d) {
    if (type_d == HEDDLE_I32 || type_d == HEDDLE_I8)
        return HEDDLE_F32;
    return type_bits(type_d) < 16 ? HEDDLE_F16 : type_d;
}

static HeddleStatus settle_types(const Request *request, HeddleGemm *gemm) {
    HeddleType all = type_or(request->precision, request->rocblas ? HEDDLE_F32 : HEDDLE_F16);
    gemm->type_a = type_or(gemm->type_a, all);
    gemm->type_b = type_or(gemm->type_b, all);
    gemm->type_d = type_or(gemm->type_d, all);
    gemm->type_c = type_or(gemm->type_c, gemm->type_d);
    gemm->bias_type = request->bias_vector
                          ? type_or(gemm->bias_type, default_bias_type(gemm->type_d))
                          : HEDDLE_TYPE_NONE;
    if (request->xf32_math && gemm->type_a == HEDDLE_F32)
        gemm->compute_type = HEDDLE_XF32;
    /* The logic of other GPUs has kernels that do sum in f16. */
    Machine machine;
    if (request_machine(request, &machine) == HEDDLE_OK)
        gemm->compute_type = compute_type_in_effect(gemm->compute_type, gemm->type_a);

    if (type_or(request->compute_input_a, gemm->type_a) != gemm->type_a ||
        type_or(request->compute_input_b, gemm->type_b) != gemm->type_b)
        return fail(HEDDLE_UNSUPPORTED,
                    "--compute_input_type: A and B can only be multiplied as stored, as %s and %s",
                    type_name(gemm->type_a), type_name(gemm->type_b));
    HeddleType scale = type_or(request->scale_type, HEDDLE_F32);
    if (scale != HEDDLE_F32 && type_bits(scale) != 16 &&
        scale != type_or(gemm->compute_type, usual_compute_type(gemm->type_a)))
        return fail(HEDDLE_UNSUPPORTED, "--scale_type %s_r: alpha and beta have the compute type",
                    type_name(scale));
    return HEDDLE_OK;
}

/* A block's size implies its mode. For fp8 and narrower floats, 1x32 is MX. */
static HeddleStatus settle_block_modes(HeddleGemm *gemm) {
    for (int side = 0; side < 2; side++) {
        HeddleBlocks *blocks = side ? &gemm->blocks_b : &gemm->blocks_a;
        HeddleScale *mode = side ? &gemm->scale_b : &gemm->scale_a;
        bool is_mx =
            *mode == HEDDLE_SCALE_BLOCK || (blocks->length == MX_BLOCK && blocks->rows == 1 &&
                                            !blocks->type && !type_is_integer(gemm->type_a));
        bool is_laid_out = blocks->row_stride || blocks->block_stride || blocks->batch_stride;
        if (blocks->length && *mode && *mode != HEDDLE_SCALE_BLOCKWISE)
            return fail(HEDDLE_INVALID, "--scale%c-block cannot be joined with --scale%c",
                        'A' + side, 'A' + side);
        if (is_mx && !is_laid_out && !blocks->type) {
            *mode = HEDDLE_SCALE_BLOCK;
            *blocks = (HeddleBlocks){0};
        } else if (is_mx || blocks->length) {
            *mode = HEDDLE_SCALE_BLOCKWISE;
            blocks->length = (int16_t)(blocks->length ?: MX_BLOCK);
            blocks->type = blocks->type ?: is_mx ? HEDDLE_E8M0 : HEDDLE_TYPE_NONE;
        } else if (is_laid_out || blocks->type) {
            return fail(HEDDLE_INVALID, "the type and strides of %c's scales need --scale%c-block",
                        'A' + side, 'A' + side);
        }
    }
    return HEDDLE_OK;
}

static uint32_t implied_logic_flags(const Request *request) {
    return (request->deterministic ? HEDDLE_LOGIC_DETERMINISTIC : 0) |
           (request->c_equal_d ? HEDDLE_LOGIC_C_EQUALS_D : 0) |
           (request->rocblas_flags & ROCBLAS_CU_EFFICIENCY ? HEDDLE_LOGIC_CU_EFFICIENCY : 0) |
           (request->rocblas_flags & ROCBLAS_FP16_ALT ? HEDDLE_LOGIC_FP16_ALT : 0) |
           (request->rocblas_flags & ROCBLAS_FP16_ALT_ROUND ? HEDDLE_LOGIC_FP16_ALT_ROUND : 0);
}

/* hipblaslt-bench's --gradient changes what --use_e and --bias_vector mean. */
static HeddleStatus settle_gradient(const Request *request, HeddleGemm *gemm) {
    if (gemm->gradient && !gemm->activation && !gemm->bias_type)
        return fail(HEDDLE_INVALID, "--gradient needs an activation, or --bias_vector");
    bool has_aux = gemm->gradient ? gemm->activation != HEDDLE_ACTIVATION_NONE : request->use_e;
    gemm->aux_type = has_aux ? type_or(gemm->aux_type, gemm->type_d) : HEDDLE_TYPE_NONE;
    if (gemm->gradient) {
        gemm->bias_gradient_type = gemm->bias_type;
        gemm->bias_type = HEDDLE_TYPE_NONE;
    }
    gemm->gradient &= has_aux;
    return HEDDLE_OK;
}

static HeddleStatus check_clamp(const HeddleGemm *gemm) {
    static bool noted; /* logs never give the bounds */
    float low = gemm->activation_arg[0], high = gemm->activation_arg[1];
    if (gemm->activation != HEDDLE_CLAMP)
        return HEDDLE_OK;
    if (low > high || (low == 0 && high == 0))
        return fail(HEDDLE_INVALID,
                    "cannot clamp to the range from %g to %g, which --activation_arg1 and "
                    "--activation_arg2 set",
                    low, high);
    if (low == 0 && isinf(high) && !noted) {
        note("clamping from 0 to inf, as hipblaslt-bench does; --activation_arg1 and "
             "--activation_arg2 set the bounds");
        noted = true;
    }
    return HEDDLE_OK;
}

HeddleStatus request_gemm(const Request *request, HeddleGemm *gemm) {
    *gemm = request->gemm;
    gemm->epilogue = request->epilogue.step_count ? &request->epilogue : NULL;
    gemm->logic_flags |= implied_logic_flags(request);
    TRY(settle_types(request, gemm));
    TRY(settle_block_modes(gemm));
    TRY(check_clamp(gemm));
    if (request->group_sizes && !gemm->grouping)
        return fail(HEDDLE_INVALID, "--group-sizes needs --groups");
    TRY(settle_gradient(request, gemm));
    if (gemm->pointer_arrays && !gemm->alignment)
        gemm->alignment = FULL_ALIGNMENT;
    if (request->bias_vector && request->bias_stride && gemm->batch > 1)
        return fail(HEDDLE_UNSUPPORTED, "--bias_stride: a batch can only share one bias");
    /* Both multiply row i of the product by the vector's element i. */
    if (gemm->alpha_vector && !gemm->scale_a) {
        gemm->scale_a = HEDDLE_SCALE_VECTOR;
        gemm->alpha_vector = false;
    }
    if (request->c_equal_d) {
        if (gemm->type_c != gemm->type_d)
            return fail(HEDDLE_INVALID, "--c_equal_d needs one type, but C is %s and D is %s",
                        type_name(gemm->type_c), type_name(gemm->type_d));
        /* As in hipblaslt-bench, C's layout holds for both. */
        gemm->ldc = gemm->ldd = gemm->ldc ? gemm->ldc : gemm->ldd;
        gemm->stride_c = gemm->stride_d =
            gemm->stride_c != HEDDLE_PACKED ? gemm->stride_c : gemm->stride_d;
        gemm->alignments.c = gemm->alignments.d = gemm->alignments.c ?: gemm->alignments.d;
    }
    return HEDDLE_OK;
}
