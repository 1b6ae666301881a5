#include "cli/logs/reader.h"

#include "support/integers.h"
#include "support/types.h"

#include <ctype.h>
#include <string.h>

static void drop_escapes(char *text) {
    char *to = strchr(text, '\033');
    if (!to)
        return;
    for (const char *from = to; *from;)
        if (from[0] == '\033' && from[1] == '[') {
            from += 2 + strspn(from + 2, "0123456789;?");
            from += *from != '\0';
        } else {
            *to++ = *from++;
        }
    *to = '\0';
}

LogLine log_take_line(LogReader *reader) {
    LogLine taken = reader->next;
    char *text = lines_next(&reader->lines);
    if (text)
        drop_escapes(text);
    reader->next = (LogLine){text, reader->lines.number, reader->lines.indent};
    return taken;
}

char *log_join_line(LogReader *reader, char *end, char joint, const char *rest) {
    size_t length = strlen(rest);
    *end = joint;
    memmove(end + 1, rest, length + 1);
    log_take_line(reader);
    return end + 1 + length;
}

/* Of Docker Compose's "worker-1  | ", or 0. */
static size_t service_label_length(const char *text) {
    size_t name = strcspn(text, " \t|,;"), end = name + strspn(text + name, " ");
    return name && end > name && text[end] == '|' && isalpha((unsigned char)*text) &&
                   isdigit((unsigned char)text[name - 1])
               ? end + 1
               : 0;
}

char *log_skip_prefix(char *text) {
    static const char openers[] = "[(<", closers[] = "])>";
    for (;;) {
        text += strspn(text, " \t");
        const char *opener = *text ? strchr(openers, *text) : NULL;
        char *close = opener ? strchr(text, closers[opener - openers]) : NULL;
        size_t label = service_label_length(text);
        size_t stamp = isdigit((unsigned char)*text) ? strspn(text, "0123456789-:.,TZ") : 0;
        if (close)
            text = close + 1 + (close[1] == ':');
        else if (label)
            text += label;
        else if (stamp && text[stamp] == ' ' && text[stamp - 1] != ',' &&
                 (memchr(text, ':', stamp) || memchr(text, '-', stamp)))
            text += stamp;
        else
            return text;
    }
}

bool looks_like_a_gemm(const char *text) {
    const char *routine = strstr(text, "rocblas_");
    return strstr(text, "[rocblaslt_matmul]") || strstr(text, "--transA") ||
           strstr(text, "--transposeA") || strstr(text, "_ld_") ||
           (strstr(text, "-m ") && strstr(text, "-n ") && strstr(text, "-k ")) ||
           (routine && strchr(routine, ',') && memmem(routine, strcspn(routine, ", "), "gemm", 4));
}

void log_doubt(LogReader *reader, uint32_t line) {
    if (reader->doubtful++ == 0 || line < reader->first_doubtful_line)
        reader->first_doubtful_line = line;
}

Call call_start(const LogReader *reader, uint32_t line) {
    return (Call){.request = *reader->defaults, .count = 1, .line = line};
}

HeddleStatus call_set(Call *call, const char *option, const char *text) {
    return options_set((OptionGroup[]){REQUEST_GROUPS(&call->request), {0}}, option, text);
}

Task *call_finish(LogReader *reader, const Call *call, HeddleStatus status) {
    Task *task = NULL;
    if (status != HEDDLE_OK ||
        workload_add(reader->workload, &call->request, call->line, call->count, &task) != HEDDLE_OK)
        workload_refuse(reader->workload, call->line);
    return task;
}

bool is_gemm_routine(const char *name) {
    return strncasecmp(name, "gemm", 4) == 0 && (name[4] == '_' || name[4] == '\0');
}

HeddleStatus torch_type_from_name(const char *name, HeddleType *type) {
    static const struct {
        const char *name;
        HeddleType type;
    } types[] = {{"double", HEDDLE_F64},
                 {"float64", HEDDLE_F64},
                 {"float", HEDDLE_F32},
                 {"float32", HEDDLE_F32},
                 {"fp32", HEDDLE_F32},
                 {"tf32", HEDDLE_XF32},
                 {"half", HEDDLE_F16},
                 {"float16", HEDDLE_F16},
                 {"fp16", HEDDLE_F16},
                 {"bfloat16", HEDDLE_BF16},
                 {"float8_e4m3fn", HEDDLE_F8},
                 {"fp8", HEDDLE_F8},
                 {"float8_e5m2", HEDDLE_BF8},
                 {"float8_e4m3fnuz", HEDDLE_F8_FNUZ},
                 {"float8_e5m2fnuz", HEDDLE_BF8_FNUZ},
                 {"float4_e2m1fn_x2", HEDDLE_F4},
                 {"fp4", HEDDLE_F4},
                 {"fp4x2", HEDDLE_F4},
                 {"int8", HEDDLE_I8},
                 {"int4", HEDDLE_I4}};
    const char *dot = strrchr(name, '.'), *stem = dot ? dot + 1 : name;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcasecmp(stem, types[i].name) == 0) {
            *type = types[i].type;
            return HEDDLE_OK;
        }
    if (type_from_name(stem, type) == HEDDLE_OK)
        return HEDDLE_OK;
    return fail(HEDDLE_UNSUPPORTED, "the type '%.40s' is not supported", name);
}
