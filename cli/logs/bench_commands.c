/* Commands as the libraries log them, and as people keep them in scripts. */
#include "cli/logs/forms.h"
#include "support/integers.h"

#include <ctype.h>
#include <string.h>

static const char blanks[] = " \t";

typedef struct {
    char *name, *arguments; /* NULL: none was found */
    bool rocblas;
} Program;

static bool is_option(const char *word) {
    return word[0] == '-' && isalpha((unsigned char)word[1 + (word[1] == '-')]);
}

/* What word processors make of one hyphen or of two. */
static bool starts_with_long_dash(const char *word) {
    return strncmp(word, "\u2013", strlen("\u2013")) == 0 ||
           strncmp(word, "\u2014", strlen("\u2014")) == 0;
}

/* The shell's backslash, or the word that PowerShell or cmd has for it. */
static bool is_continued(const char *text, const char *end) {
    return (end > text && end[-1] == '\\') ||
           (end > text + 1 && strchr("`^", end[-1]) && strchr(blanks, end[-2]));
}

/* A program that is only mentioned has no option after it. */
static Program find_program(const char *text) {
    static const char *const libraries[] = {"hipblaslt", "rocblas"};
    for (char *at = (char *)text; (at = strcasestr(at, "-bench")); at++) {
        char *after = at + strlen("-bench");
        after += strncasecmp(after, ".exe", 4) == 0 ? 4 : 0;
        after += *after == '"' || *after == '\'';
        const char *first = after + strspn(after, blanks);
        bool has_option = is_option(first) || (starts_with_long_dash(first) &&
                                               isalpha((unsigned char)first[strlen("\u2013")]));
        if (!(first > after && has_option) && !(*first && !first[1] && is_continued(at, first + 1)))
            continue;
        for (size_t i = 0; i < COUNT_OF(libraries); i++) {
            size_t length = strlen(libraries[i]);
            if ((size_t)(at - text) >= length &&
                strncasecmp(at - length, libraries[i], length) == 0)
                return (Program){at - length, after, i == 1};
        }
    }
    return (Program){0};
}

bool has_bench_command(const char *text) {
    return find_program(text).name;
}

static bool starts_with_our_option(const char *text) {
    char name[64] = "";
    const char *start = text + strspn(text, "-");
    memcpy(name, start, MIN(strcspn(start, " \t="), sizeof name - 1));
    return is_option(text) &&
           options_find((OptionGroup[]){REQUEST_GROUPS(NULL), {0}}, name, NULL) != NULL;
}

/* After a backslash, and also where a command was wrapped without one. */
static void join_continuations(LogReader *reader, char *text) {
    for (char *end = text + strlen(text);;) {
        bool continued = is_continued(text, end);
        if (continued)
            *--end = '\0';
        if (!reader->next.text || has_bench_command(reader->next.text))
            return;
        const char *rest = log_skip_prefix(reader->next.text);
        rest += rest[0] == '>' && rest[1] == ' ' ? 2 + strspn(rest + 2, blanks) : 0;
        if (!continued && !starts_with_our_option(rest))
            return;
        end = log_join_line(reader, end, ' ', rest);
    }
}

/* Ranks that write at once, and scripts, put several commands on a line. */
static void cut_before(const Program *next, const char *start) {
    char *cut = next->name;
    if (cut[-1] == '/')
        for (char *at = cut - 1; at >= start && !isblank((unsigned char)*at); at--)
            if (*at == '/' || (at[0] == '.' && at[1] == '/'))
                cut = at;
    *cut = '\0';
}

/* Up to a comment, a pipe, a redirection, or the end of the JSON string that holds the command. */
static HeddleStatus split_words(char *text, Words *words) {
    char *rest = NULL;
    for (char *word = strtok_r(text, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest)) {
        if (strchr("#|&;<>", word[0]) || strncmp(word, "2>", 2) == 0 || strncmp(word, "1>", 2) == 0)
            break;
        bool quoted = word[0] == '"' || word[0] == '\'';
        word += quoted;
        char *end = word + strcspn(word, "\"'`\\;|>");
        bool last = *end && !(quoted && !end[1]);
        *end = '\0';
        if (*word || !last)
            TRY(add_word(words, word));
        if (last)
            break;
    }
    return HEDDLE_OK;
}

static const char *value_of(const Words *words, const char *letter, const char *name) {
    size_t length = strlen(name);
    for (const char *const *at = words->at; *at; at++) {
        const char *word = *at;
        if (strcmp(word, letter) == 0 || strcmp(word, name) == 0)
            return at[1] ? at[1] : "";
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return word + length + 1;
    }
    return NULL;
}

/* Words after the last option are the program's own, unless they could be part of a number. */
static HeddleStatus apply_words(Words *words, Call *call) {
    Words strays = {0};
    TRY(options_parse((OptionGroup[]){REQUEST_GROUPS(&call->request), {0}}, words->count,
                      (char **)words->at, &strays));
    for (int i = 0; i < strays.count; i++)
        if (starts_with_long_dash(strays.at[i]) && strlen(strays.at[i]) > strlen("\u2013"))
            return fail(HEDDLE_INVALID, "'%.40s' starts with a long dash; write - or --",
                        strays.at[i]);
    if (strays.count && (strays.at[0] != words->at[words->count - strays.count] ||
                         isdigit((unsigned char)strays.at[0][0]) || strays.at[0][0] == '$'))
        return fail(HEDDLE_INVALID, "unexpected word '%.40s'", strays.at[0]);
    return HEDDLE_OK;
}

static void read_command(LogReader *reader, const Program *program, uint32_t line) {
    Call call = call_start(reader, line);
    call.request.rocblas = program->rocblas;
    Words words = {{"bench"}, 1};
    HeddleStatus status = split_words(program->arguments, &words);
    const char *routine = value_of(&words, "-f", "--function");
    if (value_of(&words, "-h", "--help") || value_of(&words, "--version", "--version"))
        return;
    if (program->rocblas && routine && *routine && !is_gemm_routine(routine))
        reader->other_routines++;
    else
        call_finish(reader, &call, status == HEDDLE_OK ? apply_words(&words, &call) : status);
}

bool read_bench_commands(LogReader *reader, LogLine line) {
    Program program = find_program(line.text);
    if (!program.name)
        return false;
    join_continuations(reader, program.arguments);
    for (Program next; program.name; program = next) {
        next = find_program(program.arguments);
        if (next.name)
            cut_before(&next, program.arguments);
        read_command(reader, &program, line.number);
    }
    return true;
}
