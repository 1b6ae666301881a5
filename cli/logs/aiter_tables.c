/* AITER's tables are row-major: M tokens, N outputs and K inputs are TN with m = N and n = M. */
#include "cli/command.h"
#include "cli/logs/forms.h"
#include "support/integers.h"
#include "support/types.h"

#include <string.h>

typedef struct {
    LogReader *reader;
    AiterTable *table;
    Fields values;
} TableRow;

static const char *cell(const TableRow *row, const char *name) {
    return fields_find(row->table->header, row->values, name);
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

static void stand_in_for_wide_scales(const TableRow *row, HeddleGemm *gemm) {
    gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_BLOCK;
    if (!row->table->noted_scales)
        note("%s: f32 scales for 128 values are not supported; MX scales for 32 stand in for them",
             row->reader->workload->log);
    row->table->noted_scales = true;
}

static void set_scales(const TableRow *row, HeddleGemm *gemm) {
    const char *kind = cell(row, "q_type");
    if (type_bits(gemm->type_a) > 8 || type_bits(gemm->type_b) > 8 || gemm->scale_a ||
        gemm->scale_b || cell(row, "scaleAB"))
        return;
    if (gemm->type_a == HEDDLE_F4 || (kind && strcasestr(kind, "1x32")))
        gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_BLOCK_SWIZZLED;
    else if (kind ? strcasestr(kind, "x128") != NULL
                  : mentions(row, "blockscale") || cell(row, "preshuffled"))
        stand_in_for_wide_scales(row, gemm);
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
    if (has_column(row->table->header, "B"))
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
    if (!row->table->noted_experts)
        note("%s: grouped GEMM is not supported; two batched GEMMs, with the tokens spread evenly "
             "and no gate, stand in for each expert layer",
             row->reader->workload->log);
    row->table->noted_experts = true;
    HeddleGemm *gemm = &call->request.gemm;
    gemm->batch = MAX(MIN(experts, tokens * chosen), 1);
    gemm->n = ceil_div(tokens * chosen, gemm->batch);
    gemm->m = gated ? 2 * inner : inner;
    gemm->k = model;
    call_finish(row->reader, call, HEDDLE_OK);
    gemm->m = model;
    gemm->k = inner;
    return HEDDLE_OK;
}

static HeddleStatus read_row(const TableRow *row, Call *call) {
    Fields header = row->table->header;
    if (row->values.count > header.count)
        return fail(HEDDLE_INVALID, "it has %u columns, and its header has %u", row->values.count,
                    header.count);
    return has_experts(header) ? read_experts(row, call) : read_dense(row, &call->request);
}

void read_aiter_row(LogReader *reader, AiterTable *table, Fields values, uint32_t line) {
    Call call = call_start(reader, line);
    call_finish(reader, &call, read_row(&(TableRow){reader, table, values}, &call));
}
