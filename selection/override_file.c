#include "selection/override_file.h"

#include "selection/compute_type.h"
#include "selection/config_name.h"
#include "selection/logic.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/text.h"
#include "support/types.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

// clang-format off
static const char *const rocblas_columns[] = {
    "transA", "transB", "M", "N", "batch_count", "K", "alpha", "beta", "lda", "ldb", "ldc",
    "input_type", "output_type", "compute_type", "solution_index", "kernel_name"};
static const char *const rocblas_strided_columns[] = {
    "transA", "transB", "M", "N", "batch_count", "K", "alpha", "beta", "lda", "ldb", "ldc",
    "stride_a", "stride_b", "stride_c",
    "input_type", "output_type", "compute_type", "solution_index", "kernel_name"};
// clang-format on

const char *override_row_find(const OverrideRow *row, const char *name) {
    return fields_find(row->names, row->values, name);
}

static HeddleStatus find_required(const OverrideRow *row, const char *name, const char **text) {
    *text = override_row_find(row, name);
    return *text ? HEDDLE_OK : fail(HEDDLE_INVALID, "it has no %s", name);
}

static HeddleStatus read_size(const OverrideRow *row, const char *name, int64_t *value) {
    const char *text;
    TRY(find_required(row, name, &text));
    if (!parse_integer(text, value) || *value < 0)
        return fail(HEDDLE_INVALID, "%s is '%.40s', which is not a size", name, text);
    return HEDDLE_OK;
}

static HeddleStatus read_type(const OverrideRow *row, const char *name, HeddleType *type) {
    const char *text;
    TRY(find_required(row, name, &text));
    HeddleStatus status = strcmp(name, "compute_type") == 0 ? compute_type_from_name(text, type)
                                                            : type_from_name(text, type);
    return status == HEDDLE_OK ? status : fail(status, "%s: %s", name, heddle_error_message());
}

static HeddleStatus read_transpose(const OverrideRow *row, const char *name, bool *transposed) {
    const char *text;
    TRY(find_required(row, name, &text));
    if (text[1] || !strchr("NTCntc", text[0]))
        return fail(HEDDLE_INVALID, "%s is '%.40s', not N, T or C", name, text);
    *transposed = toupper(text[0]) != 'N';
    return HEDDLE_OK;
}

static HeddleStatus read_rocblas_fields(OverrideRow *row) {
    HeddleGemm *gemm = &row->gemm;
    TRY(read_type(row, "input_type", &gemm->type_a));
    TRY(read_type(row, "output_type", &gemm->type_d));
    const char *beta;
    TRY(find_required(row, "beta", &beta));
    if (!parse_number(beta, &gemm->beta) || !isfinite(gemm->beta))
        return fail(HEDDLE_INVALID, "beta is '%.40s', which is not a number", beta);
    TRY(read_size(row, "lda", &gemm->lda));
    TRY(read_size(row, "ldb", &gemm->ldb));
    TRY(read_size(row, "ldc", &gemm->ldc));
    if (override_row_find(row, "stride_a")) {
        TRY(read_size(row, "stride_a", &gemm->stride_a));
        TRY(read_size(row, "stride_b", &gemm->stride_b));
        TRY(read_size(row, "stride_c", &gemm->stride_c));
    }
    gemm->ldd = gemm->ldc;
    return HEDDLE_OK;
}

static HeddleScale block_scale(const OverrideRow *row, const char *name) {
    const char *mode = override_row_find(row, name);
    if (mode && strcmp(mode, "1001") == 0)
        return HEDDLE_SCALE_BLOCK_SWIZZLED;
    return mode && strcmp(mode, "3") == 0 ? HEDDLE_SCALE_BLOCK : HEDDLE_SCALE_NONE;
}

static HeddleStatus read_hipblaslt_fields(OverrideRow *row) {
    HeddleGemm *gemm = &row->gemm;
    TRY(read_type(row, "a_type", &gemm->type_a));
    TRY(read_type(row, "b_type", &gemm->type_b));
    TRY(read_type(row, "c_type", &gemm->type_c));
    gemm->type_d = gemm->type_c;
    gemm->scale_a = block_scale(row, "scaleA");
    gemm->scale_b = block_scale(row, "scaleB");
    return HEDDLE_OK;
}

/* Our name may stand in any column that says which kernel to use. */
static HeddleStatus read_kernel(OverrideRow *row) {
    const char *index = override_row_find(row, "solution_index");
    const char *name = override_row_find(row, "kernel_name");
    row->kernel_name = name ? name : override_row_find(row, "solution_name");
    if (index && is_config_name(index))
        row->kernel_name = name && is_config_name(name) ? name : index;
    else if (index && !parse_integer(index, &row->solution_index))
        return fail(HEDDLE_INVALID,
                    "solution_index is '%.40s', neither a number nor a kernel's name", index);
    return HEDDLE_OK;
}

static HeddleStatus read_details(Arena *arena, OverrideRow *row) {
    const char *text = override_row_find(row, "tuned_for");
    if (!text)
        return HEDDLE_OK;
    Details *details = arena_new(arena, Details, 1);
    row->tuned_for = details;
    return details_parse(text, details);
}

static HeddleStatus read_fields(Arena *arena, OverrideRow *row) {
    HeddleGemm *gemm = &row->gemm;
    *gemm = (HeddleGemm)HEDDLE_GEMM_INIT;
    TRY(read_transpose(row, "transA", &gemm->trans_a));
    TRY(read_transpose(row, "transB", &gemm->trans_b));
    TRY(read_size(row, "M", &gemm->m));
    TRY(read_size(row, "N", &gemm->n));
    TRY(read_size(row, "K", &gemm->k));
    TRY(read_size(row, "batch_count", &gemm->batch));
    row->scope = fields_position(row->names, "a_type") >= 0 ? SCOPE_HIPBLASLT : SCOPE_ROCBLAS;
    TRY(row->scope == SCOPE_HIPBLASLT ? read_hipblaslt_fields(row) : read_rocblas_fields(row));
    TRY(read_type(row, "compute_type", &gemm->compute_type));
    TRY(read_details(arena, row));
    return read_kernel(row);
}

/* The header above if it fits the row, else rocBLAS's columns, with or without a kernel_name. */
static HeddleStatus name_fields(Fields header, Fields values, OverrideRow *row) {
    const Fields rocblas[] = {{rocblas_columns, COUNT_OF(rocblas_columns)},
                              {rocblas_strided_columns, COUNT_OF(rocblas_strided_columns)}};
    bool has_header =
        fields_position(header, "a_type") >= 0 || fields_position(header, "input_type") >= 0;
    const char *const *names = NULL;
    for (size_t i = 0; i < COUNT_OF(rocblas); i++)
        if (values.count == rocblas[i].count || values.count == rocblas[i].count - 1)
            names = rocblas[i].at;
    /* Empty fields at the row's end count here. */
    if (has_header && values.count <= header.count &&
        header.count <= values.count + values.padding &&
        (!names || header.count <= values.count + 1))
        names = header.at;
    if (names) {
        row->names = (Fields){names, values.count};
        row->values = values;
        return HEDDLE_OK;
    }
    if (values.count == 1)
        return fail(HEDDLE_INVALID, "its columns are not separated by commas, semicolons or tabs");
    if (has_header)
        return fail(HEDDLE_INVALID, "it has %u columns, and its header has %u", values.count,
                    header.count);
    return fail(HEDDLE_INVALID, "it has %u columns and no header; rocBLAS rows have 15 or 18",
                values.count);
}

/* What follows "`label`:" at the start of `text`, or NULL. */
static const char *after_label(const char *text, const char *label) {
    size_t length = strlen(label);
    if (strncasecmp(text, label, length) != 0 || text[length] != ':')
        return NULL;
    return text + length + 1 + strspn(text + length + 1, " \t");
}

void override_file_add_line(Arena *arena, OverrideFile *file, const char *path, uint32_t number,
                            const char *line) {
    if (strlen(line) > MAX_LINE_BYTES)
        arena_fail(arena, HEDDLE_INVALID, "%s:%u: longer than the limit of %d bytes", path, number,
                   MAX_LINE_BYTES);
    /* hipblaslt-bench prints "[0]:" before the header. */
    Fields fields =
        fields_split(arena, line[0] == '[' && strstr(line, "]:") ? strstr(line, "]:") + 2 : line);
    if (fields.count == 0 || after_label(fields.at[0], "Git Version"))
        return;
    const char *version = after_label(fields.at[0], "Heddle Version");
    const char *timing = after_label(fields.at[0], "Heddle Timing");
    int64_t stated;
    if (version) {
        if (!parse_integer(version, &stated) || stated > TUNING_FILE_VERSION)
            arena_fail(arena, HEDDLE_INVALID,
                       "%s:%u: Heddle Version is %.20s, and this Heddle reads up to %d", path,
                       number, version, TUNING_FILE_VERSION);
    } else if (timing) {
        file->timing = timing;
    } else if (fields_position(fields, "transA") >= 0) {
        file->header = fields;
    } else {
        OverrideRow row = {.line = number, .text = line};
        if (name_fields(file->header, fields, &row) != HEDDLE_OK ||
            read_fields(arena, &row) != HEDDLE_OK)
            row.refusal = arena_string(arena, heddle_error_message());
        vec_push(arena, file->rows, row);
    }
}

OverrideFile override_file_read(Arena *arena, Lines lines) {
    OverrideFile file = {0};
    for (const char *line; (line = lines_next(&lines));)
        override_file_add_line(arena, &file, lines.path, lines.number, line);
    return file;
}

static HeddleStatus check_kernel_is_ours(const OverrideRow *row) {
    static const char advice[] = "`heddle tune --log` rewrites the file with Heddle's";
    if (row->kernel_name && is_config_name(row->kernel_name))
        return HEDDLE_OK;
    if (override_row_find(row, "solution_index"))
        return fail(HEDDLE_UNSUPPORTED, "solution_index %lld numbers another library's kernels; %s",
                    (long long)row->solution_index, advice);
    if (row->kernel_name)
        return fail(HEDDLE_UNSUPPORTED, "'%.60s' is another library's kernel; %s", row->kernel_name,
                    advice);
    return fail(HEDDLE_INVALID, "it names no kernel");
}

HeddleStatus override_row_check(const OverrideRow *row, const Gpu *gpu, Problem *problem,
                                HeddleConfig *config) {
    if (row->refusal)
        return fail(HEDDLE_INVALID, "%s", row->refusal);
    TRY(check_kernel_is_ours(row));
    TRY(config_from_name(row->kernel_name, config));
    const char *architecture = override_row_find(row, "gcnArchName");
    size_t length = strlen(gpu->architecture);
    if (architecture && (strcspn(architecture, ":") != length ||
                         strncasecmp(architecture, gpu->architecture, length) != 0))
        return fail(HEDDLE_UNSUPPORTED, "it is for %.40s", architecture);
    HeddleGemm gemm = row->gemm;
    if (gpu->target)
        gemm.compute_type = compute_type_in_effect(gemm.compute_type, gemm.type_a);
    /* The kernel may suit only its own leading dimensions, which are no part of this key. */
    if (row->tuned_for && row->scope == SCOPE_HIPBLASLT)
        details_apply(row->tuned_for, &gemm);
    TRY(problem_from_gemm(&gemm, problem));
    return query_check_override(problem, gpu, config);
}
