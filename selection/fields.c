#include "selection/fields.h"

#include "selection/lines.h"

#include <csv.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const char *line;
    struct csv_parser parser;
    Vec(const char *) fields;
} Splitter;

static void add_field(void *text, size_t length, void *context) {
    Splitter *splitter = context;
    char *copy = arena_new(splitter->arena, char, length + 1);
    if (length)
        memcpy(copy, text, length);
    vec_push(splitter->arena, splitter->fields, trim(copy));
}

static void split(void *context) {
    Splitter *splitter = context;
    size_t length = length_before_comment(splitter->line);
    if (csv_parse(&splitter->parser, splitter->line, length, add_field, NULL, splitter) != length ||
        csv_fini(&splitter->parser, add_field, NULL, splitter) != 0)
        arena_fail(splitter->arena, HEDDLE_NO_MEMORY, "out of memory reading a row");
}

/* Spreadsheets also save with semicolons, where the comma is the decimal mark, and with tabs. */
static char separator_of(const char *line) {
    size_t commas = 0, semicolons = 0;
    for (size_t i = 0, length = length_before_comment(line); i < length; i++) {
        commas += line[i] == ',';
        semicolons += line[i] == ';';
    }
    return semicolons > commas ? ';' : commas ? ',' : '\t';
}

Fields fields_split(Arena *arena, const char *line) {
    Splitter splitter = {.arena = arena, .line = line};
    csv_init(&splitter.parser, 0);
    csv_set_delim(&splitter.parser, (unsigned char)separator_of(line));
    HeddleStatus status = arena_run(arena, split, &splitter);
    csv_free(&splitter.parser);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    uint32_t count = splitter.fields.count;
    while (count > 0 && !*splitter.fields.at[count - 1])
        count--;
    return (Fields){splitter.fields.at, count, splitter.fields.count - count};
}

int fields_position(Fields names, const char *name) {
    for (uint32_t i = 0; i < names.count; i++)
        if (strcasecmp(names.at[i], name) == 0)
            return (int)i;
    return -1;
}

const char *fields_find(Fields names, Fields values, const char *name) {
    int column = fields_position(names, name);
    return column >= 0 && (uint32_t)column < values.count && *values.at[column] ? values.at[column]
                                                                                : NULL;
}
