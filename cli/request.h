/* The PROBLEM and KERNEL options, which several subcommands share. */
#pragma once

#include "cli/options.h"
#include "gemm/plan.h"

/* What the options said. A plain value: copy the command line's to start each line of a log. */
typedef struct {
    /* PROBLEM. request_gemm makes a whole problem of these. */
    HeddleGemm gemm;
    HeddleEpilogue epilogue;
    HeddleType precision, scale_type, compute_input_a, compute_input_b;
    bool bias_vector, use_e, c_equal_d;
    int64_t bias_stride;
    bool rocblas, xf32_math, deterministic;
    int32_t rocblas_flags;                    /* ROCBLAS_* */
    const char *initialization, *group_sizes; /* or NULL */
    int64_t seed;
    int32_t iterations, cold_iterations;
    int32_t rotating_mib;
    bool verify;

    /* KERNEL. Strings that were not given are NULL. */
    const char *device, *arch, *schedule, *cache_folder;
    bool verify_passes;
    int32_t cu_count; /* 0: the device's */
    HeddleConfig config;
    Words disabled_passes, logic_paths, override_paths;
} Request;

enum { ROCBLAS_CU_EFFICIENCY = 2, ROCBLAS_FP16_ALT = 4, ROCBLAS_FP16_ALT_ROUND = 16 };

extern const Option problem_options[];
extern const Option kernel_options[];

/* Its field is the whole Request. The names run from HEDDLE_STEP_ADD and HEDDLE_INPUT_SCALAR, and
 * end in NULL. */
OptionSetter set_epilogue;
extern const char *const step_names[], *const input_shape_names[];

/* Two entries of a list of groups. */
#define REQUEST_GROUPS(request)              \
    {"PROBLEM", problem_options, request}, { \
        "KERNEL", kernel_options, request    \
    }

/* hipblaslt-bench's defaults. */
Request request_defaults(void);

/* Settles the options that depend on each other. problem_from_gemm checks the rest. `gemm` may
 * point into `request`. */
HeddleStatus request_gemm(const Request *request, HeddleGemm *gemm);

/* From --arch and --cu-count. */
HeddleStatus request_machine(const Request *request, Machine *machine);
