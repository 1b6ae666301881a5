/* Programs print mappings too, so an entry is a GEMM only if its keys say so. */
#include "cli/logs/entry.h"
#include "cli/logs/forms.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* They name the other library's kernel, cannot change a result, or are read apart. */
static bool is_passive_key(const char *key) {
    static const char *const keys[] = {"kernel_name", "solution_name", "name",
                                       "category",    "pointer_mode",  "rocblas_function",
                                       "norm_check",  "unit_check",    "timing"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i]) == 0)
            return true;
    return false;
}

/* NULL for a key that is no option. */
static const char *option_of_key(const char *key) {
    if (strcmp(key, "activation") == 0)
        return "activation_type";
    for (const OptionGroup *group = (OptionGroup[]){REQUEST_GROUPS(NULL), {0}}; group->options;
         group++)
        for (const Option *option = group->options; option->name; option++)
            if (strcasecmp(key, option->name) == 0 ||
                (!key[1] && tolower((unsigned char)key[0]) == option->letter))
                return option->name;
    return NULL;
}

static HeddleStatus set_field(Call *call, const char *key, const char *value) {
    if (!value)
        return fail(HEDDLE_INVALID, "'%.40s' is not 'key: value'", key);
    if (is_passive_key(key))
        return HEDDLE_OK;
    if (strcasecmp(key, "call_count") == 0)
        return parse_bounded(value, 0, INT32_MAX * 1024LL, &call->count);
    if (strcasecmp(key, "atomics_mode") == 0)
        return call_set(call,
                        strcasecmp(value, "atomics_not_allowed") == 0 ? "atomics_not_allowed"
                                                                      : "atomics_allowed",
                        NULL);
    /* PyTorch gives a scale's type in place of its mode. */
    if ((strcmp(key, "scaleA") == 0 || strcmp(key, "scaleB") == 0) && strcmp(value, "f32_r") == 0)
        value = "1";
    const char *option = option_of_key(key);
    return call_set(call, option ? option : key, value);
}

/* rocblas_sgemm_batched, or rocblas_gemm_ex_64 with the types in other fields. */
static HeddleStatus set_rocblas_function(Call *call, const char *name) {
    if (!is_gemm_routine(name))
        TRY(call_set(call, "precision", (const char[]){*name++, '\0'}));
    char routine[64];
    (void)snprintf(routine, sizeof routine, "%s", name);
    char *wide = strstr(routine, "_64");
    if (wide)
        *wide = '\0';
    return call_set(call, "function", routine);
}

static HeddleStatus set_fields(Call *call, const Entry *entry, const char *rocblas_routine) {
    if (entry->overflowed)
        return fail(HEDDLE_INVALID, "the entry has more than %d keys", MAX_ENTRY_FIELDS);
    if (rocblas_routine)
        TRY(set_rocblas_function(call, rocblas_routine));
    for (int i = 0; i < entry->count; i++)
        TRY(set_field(call, entry->at[i].key, entry->at[i].value));
    return HEDDLE_OK;
}

static bool has_only_our_keys(const Entry *entry) {
    for (int i = 0; i < entry->count; i++) {
        const char *key = entry->at[i].key;
        if (!is_passive_key(key) && !option_of_key(key) && strcasecmp(key, "call_count") != 0 &&
            strcasecmp(key, "atomics_mode") != 0)
            return false;
    }
    return true;
}

/* Programs have numbers called m and k too. The libraries write whole ones, under capitals. */
static bool has_plain_sizes(const Entry *entry, int sizes) {
    int64_t number;
    for (int i = 0; i < entry->count; i++) {
        const char *key = entry->at[i].key, *value = entry->at[i].value;
        if (!key[1] && strchr("MNKmnk", *key) &&
            (!value || !parse_integer(value, &number) ||
             (sizes < 3 && islower((unsigned char)*key))))
            return false;
    }
    return true;
}

typedef enum { OWN_OUTPUT, DOUBTFUL, OTHER_ROUTINE, GEMM } EntryKind;

static EntryKind kind_of(const Entry *entry, bool in_list, const char *rocblas_routine) {
    if (rocblas_routine)
        return is_gemm_routine(rocblas_routine) ||
                       (*rocblas_routine && is_gemm_routine(rocblas_routine + 1))
                   ? GEMM
                   : OTHER_ROUTINE;
    const char *function = entry_find(entry, "function"), *m = entry_find(entry, "M");
    int sizes = !!m + !!entry_find(entry, "N") + !!entry_find(entry, "K");
    bool transposes = entry_find(entry, "transA") || entry_find(entry, "transB");
    bool named = function && (strcasecmp(function, "matmul") == 0 || is_gemm_routine(function));
    if (named && (transposes || sizes == 3))
        return GEMM;
    bool sized = m && (sizes > 1 || strcmp(entry->at[0].key, "M") == 0);
    bool is_bare_gemm = transposes || (in_list && has_plain_sizes(entry, sizes));
    if (has_only_our_keys(entry) && (function ? named && sizes : sized && is_bare_gemm))
        return GEMM;
    return named || transposes || sized ? DOUBTFUL : OWN_OUTPUT;
}

/* False for the program's own output. */
static bool read_entry(LogReader *reader, const Entry *entry, uint32_t line, bool in_list,
                       bool whole) {
    static const char prefix[] = "rocblas_";
    const char *routine = entry_find(entry, "rocblas_function");
    if (routine && strncasecmp(routine, prefix, strlen(prefix)) == 0)
        routine += strlen(prefix);
    /* The libraries' test suites list sizes apart from the types and transposes that they take. */
    reader->in_test_suite |= entry_find(entry, "matrix_size") != NULL;
    EntryKind kind = kind_of(entry, in_list, routine);
    if (kind == GEMM && reader->in_test_suite && !routine && !entry_find(entry, "function"))
        kind = DOUBTFUL;
    reader->other_routines += kind == OTHER_ROUTINE;
    if (kind == DOUBTFUL)
        log_doubt(reader, line);
    if (kind == GEMM) {
        Call call = call_start(reader, line);
        call_finish(reader, &call,
                    whole ? set_fields(&call, entry, routine)
                          : fail(HEDDLE_INVALID, "the entry does not end with '}'"));
    }
    return kind != OWN_OUTPUT;
}

static bool starts_with_key(const char *text) {
    const char *end = text + strspn(text, "\"'<");
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    end += strspn(end, "\"' ");
    return end > text && end[0] == ':' && (!end[1] || isblank((unsigned char)end[1]));
}

/* The next line without its prefix, unless it holds something of its own. */
static char *plain_next_line(const LogReader *reader) {
    char *text = reader->next.text;
    return text && !strchr(text, '{') && !has_bench_command(text) && !has_tunable_op(text) &&
                   !looks_like_a_gemm(text)
               ? log_skip_prefix(text)
               : NULL;
}

static void join_wrapped_lines(LogReader *reader, char *open) {
    bool closed = strchr(open, '}');
    char *end = open + length_before_comment(open);
    for (char *rest; !closed && (rest = plain_next_line(reader)) &&
                     (starts_with_key(rest) || *rest == '}' || *rest == ',');) {
        closed = strchr(rest, '}');
        rest[length_before_comment(rest)] = '\0';
        end = log_join_line(reader, end, ',', rest);
    }
}

/* Of nested mappings, the innermost. */
static bool read_flow_entries(LogReader *reader, LogLine line) {
    size_t length = length_before_comment(line.text);
    char *open = memrchr(line.text, '{', length);
    if (!open)
        return false;
    line.text[length] = '\0';
    join_wrapped_lines(reader, open);
    line.text = arena_string(reader->workload->arena, line.text); /* it may yet be a table's row */
    bool found = false;
    for (open = strchr(line.text, '{'); open;) {
        const char *before = open;
        while (before > line.text && isblank((unsigned char)before[-1]))
            before--;
        bool in_list = before > line.text && strchr("-[,", before[-1]);
        char *end = open + 1 + strcspn(open + 1, "{}"), *next = strchr(end, '{');
        bool whole = *end == '}';
        *end = '\0';
        Entry entry = {0};
        entry_add_all(&entry, open + 1);
        found |= read_entry(reader, &entry, line.number, in_list, whole);
        open = next;
    }
    return found;
}

static void add_block_field(LogReader *reader, Entry *entry, const char *text) {
    char *copy = arena_string(reader->workload->arena, text);
    copy[length_before_comment(copy)] = '\0';
    entry_add(entry, copy);
}

static bool repeats_first_key(const Entry *entry, const char *text) {
    size_t length = entry->count ? strlen(entry->at[0].key) : 0;
    return length && strncmp(text, entry->at[0].key, length) == 0 && text[length] == ':';
}

/* Its keys stand one below the other. */
static bool read_block_entry(LogReader *reader, LogLine line) {
    const char *text = log_skip_prefix(line.text);
    bool in_list = text[0] == '-' && (!text[1] || isblank((unsigned char)text[1]));
    ptrdiff_t dash_column = line.indent + (text - line.text);
    text += in_list ? 1 + strspn(text + 1, " \t") : 0;
    if (*text ? !starts_with_key(text) : !in_list)
        return false;
    Entry entry = {0};
    add_block_field(reader, &entry, text);
    ptrdiff_t column = line.indent + (text - line.text);
    while ((text = plain_next_line(reader)) && starts_with_key(text) &&
           !repeats_first_key(&entry, text) && entry.count < MAX_ENTRY_FIELDS) {
        ptrdiff_t next_column = reader->next.indent + (text - reader->next.text);
        /* A tab, or a lone dash, puts the second line's key in a column of its own. */
        if (in_list && entry.count <= 1 ? next_column <= dash_column : next_column != column)
            break;
        column = next_column;
        add_block_field(reader, &entry, text);
        log_take_line(reader);
    }
    return read_entry(reader, &entry, line.number, in_list, true);
}

bool read_profile_entries(LogReader *reader, LogLine line) {
    return read_flow_entries(reader, line) || read_block_entry(reader, line);
}
