/* What every subcommand uses: its arguments, and its output. */
#pragma once

#include "cli/options.h"
#include "support/clock.h"

#include <jansson.h>

/* One run of a subcommand. */
typedef struct {
    const char *name, *usage, *summary;
    int argc;
    char **argv;
    Words operands; /* set by command_parse, as is `json` */
    bool json;
    bool answered; /* a JSON object was printed */
} Command;

/* The status decides the exit status: 0; 1 for HEDDLE_FINDING and HEDDLE_INTERNAL; else 2. The
 * message of a failure is printed for it, and under --json so is an object, if none was. */
typedef HeddleStatus Subcommand(Command *command);

/* Applies the options, with --json and --help (which exits), and expects from `least` to `most`
 * operands. */
HeddleStatus command_parse(Command *command, const OptionGroup *groups, int least, int most);

/* Prints the one object of --json, and releases it. NULL, as from a failed json_pack, is a
 * failure. */
HeddleStatus command_answer(Command *command, json_t *object);

/* A JSON string of any bytes; if they are not UTF-8, those beyond ASCII become '?'. */
json_t *json_text(const char *text);

/* Appends and takes `item`. After a failure the array is NULL, which fails a json_pack of it. */
void json_push(json_t **array, json_t *item);

/* A line on standard error. */
void note(const char *format, ...) PRINTF_LIKE(1);
/* Passes what the library reports to note(). */
extern const HeddleReporter note_reporter;

/* To standard output if `path` is NULL or "-". */
HeddleStatus write_output(const char *path, const void *bytes, size_t size);
