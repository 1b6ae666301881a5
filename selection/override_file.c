#include "selection/override_file.h"

#include "selection/config_name.h"
#include "selection/logic.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/text.h"
#include "support/types.h"

#include <csv.h>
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

typedef struct {
    Arena *arena;
    Lines lines;
    struct csv_parser parser;
    Vec(const char *) fields; /* of the line being split */
    Fields header;
    OverrideFile file;
} Reader;

static void add_field(void *text, size_t length, void *context) {
    Reader *reader = context;
    char *copy = arena_new(reader->arena, char, length + 1);
    if (length)
        memcpy(copy, text, length);
    vec_push(reader->arena, reader->fields, trim(copy));
}

/* Without the empty fields at the end, with which spreadsheets pad rows. */
static Fields split(Reader *reader, const char *line) {
    reader->fields.count = 0;
    size_t length = strlen(line);
    if (csv_parse(&reader->parser, line, length, add_field, NULL, reader) != length ||
        csv_fini(&reader->parser, add_field, NULL, reader) != 0)
        arena_fail(reader->arena, HEDDLE_NO_MEMORY, "out of memory reading %s", reader->lines.path);
    uint32_t count = reader->fields.count;
    while (count > 0 && !*reader->fields.at[count - 1])
        count--;
    return (Fields){arena_copy(reader->arena, reader->fields.at, count, sizeof(char *)), count};
}

static int find_column(Fields names, const char *name) {
    for (uint32_t i = 0; i < names.count; i++)
        if (strcasecmp(names.at[i], name) == 0)
            return (int)i;
    return -1;
}

const char *override_row_find(const OverrideRow *row, const char *name) {
    int column = find_column(row->names, name);
    return column >= 0 && *row->values.at[column] ? row->values.at[column] : NULL;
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
    HeddleStatus status = type_from_name(text, type);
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

static HeddleStatus read_fields(OverrideRow *row) {
    HeddleGemm *gemm = &row->gemm;
    *gemm = (HeddleGemm)HEDDLE_GEMM_INIT;
    TRY(read_transpose(row, "transA", &gemm->trans_a));
    TRY(read_transpose(row, "transB", &gemm->trans_b));
    TRY(read_size(row, "M", &gemm->m));
    TRY(read_size(row, "N", &gemm->n));
    TRY(read_size(row, "K", &gemm->k));
    TRY(read_size(row, "batch_count", &gemm->batch));
    row->scope = find_column(row->names, "a_type") >= 0 ? SCOPE_HIPBLASLT : SCOPE_ROCBLAS;
    TRY(row->scope == SCOPE_HIPBLASLT ? read_hipblaslt_fields(row) : read_rocblas_fields(row));
    TRY(read_type(row, "compute_type", &gemm->compute_type));
    return read_kernel(row);
}

/* The header above if it fits the row, else rocBLAS's columns, with or without a kernel_name. */
static HeddleStatus name_fields(const Reader *reader, Fields values, OverrideRow *row) {
    Fields header = reader->header;
    const Fields rocblas[] = {{rocblas_columns, COUNT_OF(rocblas_columns)},
                              {rocblas_strided_columns, COUNT_OF(rocblas_strided_columns)}};
    bool has_header = find_column(header, "a_type") >= 0 || find_column(header, "input_type") >= 0;
    const char *const *names = NULL;
    for (size_t i = 0; i < COUNT_OF(rocblas); i++)
        if (values.count == rocblas[i].count || values.count == rocblas[i].count - 1)
            names = rocblas[i].at;
    /* Empty fields at the row's end count here. */
    if (has_header && values.count <= header.count && header.count <= reader->fields.count &&
        (!names || header.count <= values.count + 1))
        names = header.at;
    if (names) {
        row->names = (Fields){names, values.count};
        row->values = values;
        return HEDDLE_OK;
    }
    if (!strchr(row->text, ',') || strchr(row->text, ';'))
        return fail(HEDDLE_INVALID, "its columns are not separated by commas");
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

static bool read_preamble(Reader *reader, const char *text) {
    const char *version = after_label(text, "Heddle Version");
    const char *timing = after_label(text, "Heddle Timing");
    int64_t number;
    if (version && (!parse_integer(version, &number) || number > TUNING_FILE_VERSION))
        arena_fail(reader->arena, HEDDLE_INVALID,
                   "%s:%u: Heddle Version is %.20s, and this Heddle reads up to %d",
                   reader->lines.path, reader->lines.number, version, TUNING_FILE_VERSION);
    if (timing)
        reader->file.timing = timing;
    return version || timing || after_label(text, "Git Version");
}

static void read_row(Reader *reader, char *line) {
    if (strlen(line) > MAX_LINE_BYTES)
        arena_fail(reader->arena, HEDDLE_INVALID, "%s:%u: longer than the limit of %d bytes",
                   reader->lines.path, reader->lines.number, MAX_LINE_BYTES);
    /* hipblaslt-bench prints "[0]:" before the header. */
    Fields fields =
        split(reader, line[0] == '[' && strstr(line, "]:") ? strstr(line, "]:") + 2 : line);
    if (fields.count == 0 || read_preamble(reader, fields.at[0]))
        return;
    if (find_column(fields, "transA") >= 0) {
        reader->header = fields;
        return;
    }
    OverrideRow row = {.line = reader->lines.number, .text = line};
    if (name_fields(reader, fields, &row) != HEDDLE_OK || read_fields(&row) != HEDDLE_OK)
        row.refusal = arena_string(reader->arena, heddle_error_message());
    vec_push(reader->arena, reader->file.rows, row);
}

static void read_lines(void *context) {
    Reader *reader = context;
    for (char *line; (line = lines_next(&reader->lines));)
        read_row(reader, line);
}

OverrideFile override_file_read(Arena *arena, Lines lines) {
    Reader reader = {.arena = arena, .lines = lines};
    csv_init(&reader.parser, 0);
    HeddleStatus status = arena_run(arena, read_lines, &reader);
    csv_free(&reader.parser);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    return reader.file;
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
    TRY(problem_from_gemm(&row->gemm, problem));
    return query_check_override(problem, gpu, config);
}
