#include "cli/exec/record.h"

#include "gemm/operands.h"
#include "gemm/training.h"
#include "selection/problem_type.h"
#include "support/status.h"
#include "support/text.h"
#include "support/types.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static void add_scale(Text *text, char matrix, HeddleScale scale) {
    if (scale)
        text_printf(text, ", scale%c: %d", matrix,
                    scale == HEDDLE_SCALE_BLOCK_SWIZZLED ? 1001 : (int)scale);
}

static void add_epilogue(Text *text, const HeddleGemm *gemm) {
    add_scale(text, 'A', gemm->scale_a);
    add_scale(text, 'B', gemm->scale_b);
    add_scale(text, 'C', gemm->scale_c);
    add_scale(text, 'D', gemm->scale_d);
    if (gemm->bias_type)
        text_printf(text, ", bias_vector: true, bias_type: %s_r", type_name(gemm->bias_type));
    if (gemm->activation)
        text_printf(text, ", activation_type: %s", activation_names[gemm->activation]);
    if (gemm->activation == HEDDLE_CLAMP)
        text_printf(text, ", activation_arg1: %.9g, activation_arg2: %.9g", gemm->activation_arg[0],
                    gemm->activation_arg[1]);
}

static void add_flag(Text *text, const char *name, bool is_set) {
    if (is_set)
        text_printf(text, ", %s: true", name);
}

static void add_training(Text *text, const HeddleGemm *gemm) {
    if (gemm->aux_type)
        text_printf(text, ", use_e: true, aux_type: %s_r, lde: %" PRId64 ", stride_e: %" PRId64,
                    type_name(gemm->aux_type), gemm->ld_aux, gemm->stride_aux);
    if (gemm->bias_gradient_type)
        text_printf(text, ", bias_vector: true, bias_type: %s_r, bias_source: %s",
                    type_name(gemm->bias_gradient_type), bias_source_names[gemm->bias_source]);
    add_flag(text, "gradient", gemm->gradient || gemm->bias_gradient_type);
    add_flag(text, "amaxD", gemm->amax);
}

static void add_matrix(Text *text, char name, HeddleType type, int64_t ld, int64_t stride) {
    text_printf(text, ", %c_type: %s_r, ld%c: %" PRId64, name, type_name(type), name, ld);
    if (stride != HEDDLE_PACKED)
        text_printf(text, ", stride_%c: %" PRId64, name, stride);
}

static const char *entry_line(Arena *arena, const LedgerEntry *entry) {
    const HeddleGemm *gemm = &entry->gemm;
    Text text = {.arena = arena};
    text_printf(&text,
                "- {function: matmul, M: %" PRId64 ", N: %" PRId64 ", K: %" PRId64
                ", batch_count: %" PRId64 ", transA: %c, transB: %c, alpha: %.17g, beta: %.17g",
                gemm->m, gemm->n, gemm->k, gemm->batch, "NT"[gemm->trans_a], "NT"[gemm->trans_b],
                gemm->alpha, gemm->beta);
    add_matrix(&text, 'a', gemm->type_a, gemm->lda, gemm->stride_a);
    add_matrix(&text, 'b', gemm->type_b, gemm->ldb, gemm->stride_b);
    add_matrix(&text, 'c', gemm->type_c, gemm->ldc, gemm->stride_c);
    add_matrix(&text, 'd', gemm->type_d, gemm->ldd, gemm->stride_d);
    text_printf(&text, ", compute_type: %s_r", type_name(gemm->compute_type));
    add_epilogue(&text, gemm);
    add_training(&text, gemm);
    add_flag(&text, "scaleAlpha_vector", gemm->alpha_vector);
    add_flag(&text, "device-alpha", gemm->device_alpha);
    add_flag(&text, "device-beta", gemm->device_beta);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (OWN_ALIGNMENT(gemm, operand))
            text_printf(&text, ", alignment: %s=%d", gemm_operand_name(operand),
                        OWN_ALIGNMENT(gemm, operand));
    add_flag(&text, "c_equal_d", gemm->logic_flags & HEDDLE_LOGIC_C_EQUALS_D);
    add_flag(&text, "fast-accumulation", gemm->fast_accumulation);
    text_printf(&text, ", workspace: %" PRIu64 ", call_count: %" PRIu64 "}\n",
                gemm->workspace_bytes, (uint64_t)entry->calls);
    return text_string(&text);
}

HeddleStatus record_write(const Tally *tally, FILE *file, const char *path) {
    VEC_EACH (entry, tally->entries)
        if ((*entry)->is_runnable)
            (void)fputs(entry_line(tally->arena, *entry), file);
    if (fflush(file) != 0 || ferror(file))
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    return HEDDLE_OK;
}
