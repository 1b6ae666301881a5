/* Options as tables. One table serves the command line, --help, and lines and fields of logs. */
#pragma once

#include "support/status.h"

/* Stores `text` in `field`, or says what was expected. `text` is NULL for a bare switch, and
 * outlives the field. */
typedef HeddleStatus OptionSetter(void *field, const char *text);

/* A table ends with a zeroed row. */
typedef struct {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    /* What --help calls the value. NULL: a switch. In brackets: a number that may be left out. */
    const char *value;
    OptionSetter *set;
    size_t offset;    /* of the field, in the group's values */
    const char *help; /* NULL: left out of --help */
} Option;

/* A list of groups ends with a zeroed one. Where two have an option, the earlier takes it. */
typedef struct {
    const char *title;
    const Option *options;
    void *values;
} OptionGroup;

enum { MAX_WORDS = 256 };

/* Followed by NULL. */
typedef struct {
    const char *at[MAX_WORDS + 1];
    int count;
} Words;

/* Applies argv[1...], and adds the words that are no options to `operands`. Not thread-safe. */
HeddleStatus options_parse(const OptionGroup *groups, int argc, char **argv, Words *operands);

/* The same for a logged command, whose first word is its program. Cuts `line` into words. */
HeddleStatus options_parse_line(const OptionGroup *groups, char *line);

/* By long name or letter; NULL if there is none. `field` may be NULL. */
const Option *options_find(const OptionGroup *groups, const char *name, void **field);

/* Applies one `name: text` field of a log. */
HeddleStatus options_set(const OptionGroup *groups, const char *name, const char *text);

void options_print_help(const OptionGroup *groups);

/* Setters, by the type of their field. */
OptionSetter set_flag;   /* bool: bare, true, false, 1 or 0 */
OptionSetter set_string; /* const char * */
OptionSetter add_word;   /* Words */
OptionSetter set_count;  /* int32_t, 0 or more */
OptionSetter set_size;   /* int64_t, 0 or more */
OptionSetter set_bytes;  /* uint64_t, which may end in K, M or G */
OptionSetter set_double;
OptionSetter set_float;
OptionSetter set_nothing; /* for options that cannot change a result */

/* For setters of your own. */
HeddleStatus parse_bounded(const char *text, int64_t least, int64_t most, int64_t *value);
/* From `least` to `most` positive numbers, such as 256x256x64. */
HeddleStatus parse_numbers(const char *text, char separator, int least, int most, int32_t *values);
/* The position of `text` in `names`, which ends in NULL, whatever its case. */
HeddleStatus parse_choice(const char *text, const char *const *names, int *position);
