#include "cli/logs/override_rows.h"

#include "selection/config_name.h"
#include "support/integers.h"

#include <string.h>

/* The columns that are no part of a row's key; some go by another name as options. */
static const char *const columns[][2] = {{"alpha"},
                                         {"beta"},
                                         {"lda"},
                                         {"ldb"},
                                         {"ldc"},
                                         {"ldd"},
                                         {"stride_a"},
                                         {"stride_b"},
                                         {"stride_c"},
                                         {"stride_d"},
                                         {"d_type"},
                                         {"scaleA"},
                                         {"scaleB"},
                                         {"scaleC"},
                                         {"scaleD"},
                                         {"amaxD"},
                                         {"bias_vector"},
                                         {"bias_type"},
                                         {"grouped_gemm"},
                                         {"activation_type"},
                                         {"use_e"},
                                         {"gradient"},
                                         {"swizzle_a", "swizzleA"},
                                         {"swizzle_b", "swizzleB"}};

static void take_key(const OverrideRow *row, HeddleGemm *gemm) {
    HeddleGemm given = *gemm;
    *gemm = row->gemm;
    memcpy(gemm->activation_arg, given.activation_arg, sizeof given.activation_arg);
    memcpy(gemm->ld_input, given.ld_input, sizeof given.ld_input);
    memcpy(gemm->stride_input, given.stride_input, sizeof given.stride_input);
    gemm->alignment = given.alignment;
    gemm->alignments = given.alignments;
    gemm->batch_invariant = given.batch_invariant;
    gemm->fast_accumulation = given.fast_accumulation;
    gemm->workspace_bytes = given.workspace_bytes;
}

HeddleStatus override_row_request(const OverrideRow *row, Request *request) {
    if (row->refusal)
        return fail(HEDDLE_INVALID, "%s", row->refusal);
    const OptionGroup groups[] = {REQUEST_GROUPS(request), {0}};
    take_key(row, &request->gemm);
    request->precision = row->gemm.type_a;
    if (row->tuned_for) {
        if (details_have_epilogue(row->tuned_for) && !request->epilogue.step_count)
            return fail(HEDDLE_INVALID,
                        "it was tuned with a custom epilogue; give it as --epilogue");
        details_apply(row->tuned_for, &request->gemm);
        request->bias_vector = request->gemm.bias_type != HEDDLE_TYPE_NONE;
    }
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *value = override_row_find(row, columns[i][0]);
        if (value)
            TRY(options_set(groups, columns[i][1] ? columns[i][1] : columns[i][0], value));
    }
    /* Its zero only says that hipblaslt-bench was not asked to rotate. */
    const char *rotating = override_row_find(row, "rotating_buffer");
    if (rotating && strcmp(rotating, "0") != 0)
        TRY(options_set(groups, "rotating", rotating));
    if (row->kernel_name && is_config_name(row->kernel_name))
        return config_from_name(row->kernel_name, &request->config);
    return HEDDLE_OK;
}
