#include "cli/command.h"

#include "cli/progress.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GROUPS = 8 };

typedef struct {
    bool json, help;
} General;

static const Option general_options[] = {
    {"json", 0, NULL, set_flag, offsetof(General, json), "print one JSON object"},
    {"help", 'h', NULL, set_flag, offsetof(General, help), "print this help"},
    {0},
};

HeddleStatus command_parse(Command *command, const OptionGroup *groups, int least, int most) {
    General general = {0};
    OptionGroup all[MAX_GROUPS + 2] = {0};
    int count = 0;
    for (; groups && groups[count].options && count < MAX_GROUPS; count++)
        all[count] = groups[count];
    all[count] = (OptionGroup){"General", general_options, &general};

    /* A bad option is answered in JSON too, though it may come before --json. */
    for (int i = 1; i < command->argc; i++)
        command->json |= strcmp(command->argv[i], "--json") == 0;
    TRY(options_parse(all, command->argc, command->argv, &command->operands));
    command->json = general.json;
    if (general.help) {
        printf("Usage: heddle %s %s\n\n%s.\n", command->name, command->usage, command->summary);
        options_print_help(all);
        exit(0);
    }
    if (command->operands.count > most)
        return fail(HEDDLE_INVALID, "unexpected word '%s'; usage: heddle %s %s",
                    command->operands.at[most], command->name, command->usage);
    if (command->operands.count < least)
        return fail(HEDDLE_INVALID, "usage: heddle %s %s", command->name, command->usage);
    return HEDDLE_OK;
}

HeddleStatus command_answer(Command *command, json_t *object) {
    if (!object)
        return fail(HEDDLE_NO_MEMORY, "cannot build the JSON answer");
    command->answered = true;
    /* main reports a failed write. */
    (void)json_dumpf(object, stdout, JSON_REAL_PRECISION(9));
    printf("\n");
    json_decref(object);
    return HEDDLE_OK;
}

json_t *json_text(const char *text) {
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    if (!plain)
        return string;
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

void json_push(json_t **array, json_t *item) {
    if (json_array_append_new(*array, item) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    progress_erase();
    (void)fflush(stdout);
    (void)fputs("heddle: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
}

static void note_message(void *user, const char *message) {
    (void)user;
    note("%s", message);
}

const HeddleReporter note_reporter = {.note = note_message};

HeddleStatus write_output(const char *path, const void *bytes, size_t size) {
    bool standard = !path || strcmp(path, "-") == 0;
    FILE *file = standard ? stdout : fopen(path, "wb");
    if (!file)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    bool written = size == 0 || fwrite(bytes, size, 1, file) == 1;
    if ((standard ? fflush(file) : fclose(file)) != 0 || !written)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", standard ? "the output" : path,
                    strerror(errno));
    return HEDDLE_OK;
}
