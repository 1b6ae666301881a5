/* AITER's tables are row-major: M tokens, N outputs and K inputs are TN with m = N and n = M. */
#include "cli/command.h"
#include "cli/logs/forms.h"
#include "support/integers.h"
#include "support/types.h"

#include <string.h>

typedef struct {
    LogReader *reader;
    Fields header, values;
} TableRow;

static const char *cell(const TableRow *row, const char *name) {
    return fields_find(row->header, row->values, name);
}

static bool has_column(Fields header, const char *name) {
    return fields_position(header, name) >= 0;
}

static bool has_experts(Fields header) {
    return has_column(header, "model_dim") && has_column(header, "inter_dim");
}

bool is_aiter_header(Fields fields, bool bare) {
    static const char *const own[] = {"cu_num", "libtype", "kernelId", "q_dtype_w", "outdtype"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        bare |= has_column(fields, own[i]);
    return has_experts(fields) || (bare && has_column(fields, "M") && has_column(fields, "N") &&
                                   has_column(fields, "K") && !has_column(fields, "transA"));
}

static HeddleStatus read_size(const TableRow *row, const char *name, int64_t *size) {
    const char *text = cell(row, name);
    if (!text)
        return fail(HEDDLE_INVALID, "it has no %s", name);
    if (parse_bounded(text, 0, INT32_MAX, size) != HEDDLE_OK)
        return fail(HEDDLE_INVALID, "%s is '%.40s', which is not a size", name, text);
    return HEDDLE_OK;
}

/* These two leave the value alone when the column is absent. */
static HeddleStatus read_type(const TableRow *row, const char *name, HeddleType *type) {
    const char *text = cell(row, name);
    if (text && torch_type_from_name(text, type) != HEDDLE_OK)
        return fail(HEDDLE_UNSUPPORTED, "%s: %s", name, heddle_error_message());
    return HEDDLE_OK;
}

static HeddleStatus read_flag(const TableRow *row, const char *name, bool *flag) {
    const char *text = cell(row, name);
    if (text && set_flag(flag, text) != HEDDLE_OK)
        return fail(HEDDLE_INVALID, "%s is '%.40s': %s", name, text, heddle_error_message());
    return HEDDLE_OK;
}

/* Tables of one kind of kernel name it in their kernels or in the file's name, if at all. */
static bool mentions(const TableRow *row, const char *word) {
    const char *kernel = cell(row, "kernelName");
    return (kernel && strcasestr(kernel, word)) ||
           strcasestr(basename(row->reader->workload->log), word);
}

static void set_wide_scales(HeddleGemm *gemm) {
    gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_BLOCKWISE;
    gemm->blocks_a = (HeddleBlocks){.rows = 128, .length = 128};
    gemm->blocks_b = (HeddleBlocks){.rows = 1, .length = 128};
}

/* For 16-bit tokens, which have none. */
static void set_weight_scales(const char *kind, HeddleGemm *gemm) {
    if (gemm->type_a == HEDDLE_F4) {
        gemm->scale_a = HEDDLE_SCALE_BLOCK;
    } else if (kind && strcasestr(kind, "per_1x")) {
        gemm->scale_a = HEDDLE_SCALE_BLOCKWISE;
        gemm->blocks_a = (HeddleBlocks){.rows = 1, .length = strstr(kind, "x32") ? 32 : 128};
    }
}

static void set_scales(const TableRow *row, HeddleGemm *gemm) {
    const char *kind = cell(row, "q_type");
    if (type_bits(gemm->type_a) > 8 || gemm->scale_a || gemm->scale_b || cell(row, "scaleAB"))
        return;
    if (type_bits(gemm->type_b) > 8)
        set_weight_scales(kind, gemm);
    else if (gemm->type_a == HEDDLE_F4 || (kind && strcasestr(kind, "1x32")))
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_BLOCK_SWIZZLED;
    else if (kind ? strcasestr(kind, "x128") != NULL
                  : mentions(row, "blockscale") || cell(row, "preshuffled"))
        set_wide_scales(gemm);
    else if (kind && strcasestr(kind, "tensor"))
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_SCALAR;
    else
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_VECTOR;
}

static HeddleStatus guess_type(const TableRow *row, HeddleType *type) {
    if (mentions(row, "a4w4") || mentions(row, "fp4"))
        *type = HEDDLE_F4;
    else if (mentions(row, "a8w8") || mentions(row, "fp8") || cell(row, "preshuffled"))
        *type = HEDDLE_F8;
    else if (mentions(row, "bf16"))
        *type = HEDDLE_BF16;
    else
        return fail(HEDDLE_INVALID, "the table names no types; give them, such as -r bf16_r");
    return HEDDLE_OK;
}

/* `dtype` is that of the result where other columns give the quantised types. */
static HeddleStatus read_types(const TableRow *row, Request *request) {
    HeddleGemm *gemm = &request->gemm;
    HeddleType plain = HEDDLE_TYPE_NONE;
    TRY(read_type(row, "dtype", &plain));
    if (plain)
        gemm->type_a = gemm->type_b = plain;
    TRY(read_type(row, "q_dtype_w", &gemm->type_a));
    if (!gemm->type_a && request->precision)
        gemm->type_a = request->precision;
    if (!gemm->type_a)
        TRY(guess_type(row, &gemm->type_a));
    if (!gemm->type_b || cell(row, "q_dtype_w"))
        gemm->type_b = gemm->type_a;
    TRY(read_type(row, "q_dtype_a", &gemm->type_b));
    if (type_bits(plain) >= 16)
        gemm->type_d = plain;
    if (!gemm->type_d)
        gemm->type_d = type_bits(gemm->type_b) >= 16 ? gemm->type_b : HEDDLE_BF16;
    TRY(read_type(row, "outdtype", &gemm->type_d));
    gemm->trans_a = true;
    gemm->trans_b = false;
    set_scales(row, gemm);
    return HEDDLE_OK;
}

static HeddleStatus read_dense(const TableRow *row, Request *request) {
    HeddleGemm *gemm = &request->gemm;
    bool scaled = false;
    TRY(read_size(row, "M", &gemm->n));
    TRY(read_size(row, "N", &gemm->m));
    TRY(read_size(row, "K", &gemm->k));
    if (has_column(row->header, "B"))
        TRY(read_size(row, "B", &gemm->batch));
    TRY(read_flag(row, "bias", &request->bias_vector));
    TRY(read_flag(row, "scaleAB", &scaled));
    if (scaled)
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_SCALAR;
    return read_types(row, request);
}

/* Adds the gate and up projection, and leaves the down projection in `call`. */
static HeddleStatus read_experts(const TableRow *row, Call *call) {
    int64_t tokens, model, inner, experts, chosen;
    bool gated = true;
    TRY(read_size(row, "token", &tokens));
    TRY(read_size(row, "model_dim", &model));
    TRY(read_size(row, "inter_dim", &inner));
    TRY(read_size(row, "expert", &experts));
    TRY(read_size(row, "topk", &chosen));
    TRY(read_flag(row, "use_g1u1", &gated));
    TRY(read_types(row, &call->request));
    HeddleGemm *gemm = &call->request.gemm;
    gemm->grouping = HEDDLE_GROUP_ENDS;
    gemm->batch = experts;
    gemm->n = tokens * chosen;
    /* A group of tokens starts anywhere, which swizzled scales cannot. */
    if (gemm->scale_b == HEDDLE_SCALE_BLOCK_SWIZZLED)
        gemm->scale_b = HEDDLE_SCALE_BLOCK;
    gemm->gate = gated ? HEDDLE_GATE_SILU : HEDDLE_GATE_NONE;
    gemm->m = gated ? 2 * inner : inner;
    gemm->k = model;
    call_finish(row->reader, call, HEDDLE_OK);
    gemm->gate = HEDDLE_GATE_NONE;
    gemm->m = model;
    gemm->k = inner;
    return HEDDLE_OK;
}

static HeddleStatus read_row(const TableRow *row, Call *call) {
    Fields header = row->header;
    if (row->values.count > header.count)
        return fail(HEDDLE_INVALID, "it has %u columns, and its header has %u", row->values.count,
                    header.count);
    return has_experts(header) ? read_experts(row, call) : read_dense(row, &call->request);
}

void read_aiter_row(LogReader *reader, Fields header, Fields values, uint32_t line) {
    Call call = call_start(reader, line);
    call_finish(reader, &call, read_row(&(TableRow){reader, header, values}, &call));
}
