/* PyTorch's TunableOp names a GEMM by an operator, GemmAndBiasTunableOp_BFloat16_TN, and a
 * signature, tn_1000_16_256_ld_256_256_1000. Both are in BLAS's column-major terms already. */
#include "cli/logs/entry.h"
#include "cli/logs/forms.h"
#include "support/integers.h"
#include "support/types.h"

#include <ctype.h>
#include <string.h>

static const char marker[] = "TunableOp_";

bool has_tunable_op(const char *text) {
    return strcasestr(text, marker);
}

/* Cuts one off "Float8_e4m3fn_BFloat16": the names of small floats hold underscores themselves. */
static const char *take_type_name(char **rest) {
    char *name = *rest, *end = strchr(name, '_');
    if (end && strncasecmp(name, "Float", 5) == 0 && isdigit((unsigned char)name[5]))
        end = strchr(end + 1, '_');
    if (end && strncasecmp(end, "_x2", 3) == 0)
        end = strchr(end + 1, '_');
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return name;
}

/* One type for all; or those of A, B and D. The transposes follow, as in the signature. */
static HeddleStatus read_types(char *names, bool scaled, HeddleGemm *gemm) {
    HeddleType types[3] = {0};
    size_t count = 0;
    for (const char *name = take_type_name(&names); names && count < COUNT_OF(types);
         name = take_type_name(&names))
        TRY(torch_type_from_name(name, &types[count++]));
    if (count != 1 && count != 3)
        return fail(HEDDLE_INVALID, "the operator names %zu types, not 1 or 3", count);
    gemm->type_a = types[0];
    gemm->type_b = types[count > 1];
    gemm->type_c = gemm->type_d = count > 1 ? types[2] : scaled ? HEDDLE_BF16 : types[0];
    if (scaled)
        gemm->scale_a = gemm->scale_b =
            types[0] == HEDDLE_F4 ? HEDDLE_SCALE_BLOCK : HEDDLE_SCALE_SCALAR;
    return HEDDLE_OK;
}

static HeddleStatus read_numbers(char **rest, const char *const *options, Call *call) {
    for (; *options; options++) {
        if (!*rest)
            return fail(HEDDLE_INVALID, "the signature ends before its %s", *options);
        TRY(call_set(call, *options, strsep(rest, "_")));
    }
    return HEDDLE_OK;
}

static HeddleStatus read_signature_part(const char *label, char **rest, Call *call) {
    HeddleGemm *gemm = &call->request.gemm;
    if (strcasecmp(label, "B") == 0)
        return read_numbers(rest, (const char *const[]){"batch_count", NULL}, call);
    if (strcasecmp(label, "ld") == 0) {
        TRY(read_numbers(rest, (const char *const[]){"lda", "ldb", "ldc", NULL}, call));
        gemm->ldd = gemm->ldc;
        return HEDDLE_OK;
    }
    const char *value = *rest ? strsep(rest, "_") : "";
    bool row_wise = false;
    if (strcasecmp(label, "rw") == 0 && set_flag(&row_wise, value) == HEDDLE_OK) {
        if (row_wise)
            gemm->scale_a = gemm->scale_b = HEDDLE_SCALE_VECTOR;
        return HEDDLE_OK;
    }
    if (strcasecmp(label, "bias") != 0)
        return fail(HEDDLE_INVALID, "the signature has '%.20s_%.20s', which is not known", label,
                    value);
    call->request.bias_vector = strcasecmp(value, "None") != 0;
    return call->request.bias_vector ? torch_type_from_name(value, &gemm->bias_type) : HEDDLE_OK;
}

static bool is_signature(const char *text) {
    return strspn(text, "ntcNTC") == 2 && text[2] == '_';
}

static HeddleStatus read_signature(char *rest, Call *call) {
    if (!is_signature(rest))
        return fail(HEDDLE_INVALID,
                    "the operator has no signature such as tn_1000_16_256 after it");
    TRY(call_set(call, "transA", (const char[]){rest[0], '\0'}));
    TRY(call_set(call, "transB", (const char[]){rest[1], '\0'}));
    rest += 3;
    TRY(read_numbers(&rest, (const char *const[]){"m", "n", "k", NULL}, call));
    while (rest)
        TRY(read_signature_part(strsep(&rest, "_"), &rest, call));
    return HEDDLE_OK;
}

/* With PYTORCH_TUNABLEOP_BLAS_LOG, a profile entry follows that has what the signature lacks. */
static HeddleStatus read_blas_parameters(char *open, Call *call) {
    static const char *const keys[][2] = {{"alpha", "alpha"},
                                          {"beta", "beta"},
                                          {"stride_a", "stride_a"},
                                          {"stride_b", "stride_b"},
                                          {"stride_c", "stride_c"},
                                          {"stride_d", "stride_d"},
                                          {"activation", "activation_type"}};
    Entry entry = {0};
    open[strcspn(open, "}")] = '\0';
    entry_add_all(&entry, open + 1);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = entry_find(&entry, keys[i][0]);
        if (value)
            TRY(call_set(call, keys[i][1], value));
    }
    return HEDDLE_OK;
}

static HeddleStatus read_call(const char *kind, char *types, char *signature, Call *call) {
    static const char *const kinds[] = {"Gemm", "GemmStridedBatched", "GemmAndBias", "ScaledGemm",
                                        NULL};
    enum { WITH_BIAS = 2, SCALED };
    int choice = 0;
    if (parse_choice(kind, kinds, &choice) != HEDDLE_OK)
        return fail(HEDDLE_UNSUPPORTED, "%.40sTunableOp: %s", kind, heddle_error_message());
    char *parameters = strchr(signature, '{');
    if (parameters && is_signature(signature))
        TRY(read_blas_parameters(parameters, call));
    signature[strcspn(signature, ",;\"') \t")] = '\0';
    call->request.bias_vector |= choice == WITH_BIAS;
    TRY(read_types(types, choice == SCALED, &call->request.gemm));
    return read_signature(signature, call);
}

bool read_tunable_op(LogReader *reader, LogLine line) {
    static const char separators[] = ",;\"'( \t";
    char *found = strcasestr(line.text, marker);
    if (!found)
        return false;
    char *kind = found, *types = found + strlen(marker);
    while (kind > line.text && isalpha((unsigned char)kind[-1]))
        kind--;
    char *types_end = types + strcspn(types, separators);
    char *signature = types_end + strspn(types_end, separators);
    /* Variables such as PYTORCH_TUNABLEOP_ENABLED, and messages that mention an operator. */
    if (kind == found || (!is_signature(signature) && (kind > line.text + 1 || *types_end == ' ')))
        return false;
    *found = *types_end = '\0';
    Call call = call_start(reader, line.number);
    call_finish(reader, &call, read_call(kind, types, signature, &call));
    return true;
}
