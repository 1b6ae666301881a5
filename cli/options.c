#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum { MAX_OPTIONS = 256, FIRST_LONG_CODE = 256, OPERAND_CODE = 1, HELP_COLUMN = 30 };

typedef struct {
    struct option longs[MAX_OPTIONS + 1];
    char letters[(2 * MAX_OPTIONS) + 3];
} GetoptTables;

static bool value_is_optional(const Option *option) {
    return option->value && option->value[0] == '[';
}

const Option *options_find(const OptionGroup *groups, const char *name, void **field) {
    for (const OptionGroup *group = groups; group->options; group++)
        for (const Option *option = group->options; option->name; option++)
            if (strcmp(name, option->name) == 0 ||
                (option->letter && name[0] == option->letter && !name[1])) {
                if (field)
                    *field = (char *)group->values + option->offset;
                return option;
            }
    return NULL;
}

HeddleStatus options_set(const OptionGroup *groups, const char *name, const char *text) {
    const char *dashes = strlen(name) == 1 ? "-" : "--";
    void *field = NULL;
    const Option *option = options_find(groups, name, &field);
    if (!option)
        return fail(HEDDLE_INVALID, "unknown option %s%s", dashes, name);
    HeddleStatus status = option->set(field, text);
    if (status == HEDDLE_OK)
        return status;
    return fail(status, "%s%s%s%.200s: %s", dashes, name, text ? " " : "", text ? text : "",
                heddle_error_message());
}

static void fill_tables(const OptionGroup *groups, GetoptTables *tables) {
    int count = 0;
    /* Operands are returned in place, and a missing value is told from an unknown option. */
    char *letter = stpcpy(tables->letters, "-:");
    for (const OptionGroup *group = groups; group->options; group++)
        for (const Option *option = group->options; option->name && count < MAX_OPTIONS; option++) {
            bool needs_value = option->value && !value_is_optional(option);
            tables->longs[count] =
                (struct option){option->name, needs_value ? required_argument : optional_argument,
                                NULL, FIRST_LONG_CODE + count};
            count++;
            if (option->letter) {
                *letter++ = option->letter;
                letter = stpcpy(letter, needs_value ? ":" : "");
            }
        }
}

HeddleStatus options_parse(const OptionGroup *groups, int argc, char **argv, Words *operands) {
    GetoptTables tables = {0};
    fill_tables(groups, &tables);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.longs, NULL)) != -1;) {
        if (code == OPERAND_CODE) {
            TRY(add_word(operands, optarg));
            continue;
        }
        if (code == ':')
            return fail(HEDDLE_INVALID, "%s needs a value", argv[optind - 1]);
        if (code == '?' && !optopt)
            return fail(HEDDLE_INVALID, "unknown option %s", argv[optind - 1]);
        const char letter[] = {(char)(code == '?' ? optopt : code), 0};
        const char *long_name =
            code < FIRST_LONG_CODE ? NULL : tables.longs[code - FIRST_LONG_CODE].name;
        const char *name = long_name ? long_name : letter;
        const Option *option = options_find(groups, name, NULL);
        const char *text = optarg;
        if (option && !text && value_is_optional(option) && optind < argc &&
            isdigit((unsigned char)argv[optind][0]))
            text = argv[optind++];
        TRY(options_set(groups, name, text));
    }
    for (; optind < argc; optind++)
        TRY(add_word(operands, argv[optind]));
    return HEDDLE_OK;
}

HeddleStatus options_parse_line(const OptionGroup *groups, char *line) {
    static const char blanks[] = " \t\r\n";
    Words words = {0};
    Words operands = {0};
    char *rest = NULL;
    for (char *word = strtok_r(line, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest))
        TRY(add_word(&words, word));
    TRY(options_parse(groups, words.count, (char **)words.at, &operands));
    if (operands.count)
        return fail(HEDDLE_INVALID, "unexpected word '%s'", operands.at[0]);
    return HEDDLE_OK;
}

static void print_option(const Option *option) {
    int width = option->letter ? printf("  -%c, --%s", option->letter, option->name)
                               : printf("  --%s", option->name);
    if (option->value)
        width += printf(" %s", option->value);
    if (width >= HELP_COLUMN - 1) {
        printf("\n");
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void options_print_help(const OptionGroup *groups) {
    for (const OptionGroup *group = groups; group->options; group++) {
        printf("\n%s:\n", group->title);
        for (const Option *option = group->options; option->name; option++)
            if (option->help && options_find(groups, option->name, NULL) == option)
                print_option(option);
    }
}
