#include "selection/lines.h"

#include "support/file.h"

#include <string.h>

Lines lines_read(Arena *arena, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t size;
    char *text = file_read(arena, path, MAX_TEXT_FILE_BYTES, &size);
    if (strlen(text) != size)
        arena_fail(arena, HEDDLE_INVALID,
                   "%s: not UTF-8 text: it has NUL bytes, as UTF-16 and binary files do", path);
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    return (Lines){.path = path, .rest = text};
}

char *trim(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return text;
}

char *lines_next(Lines *lines) {
    while (*lines->rest) {
        char *line = lines->rest;
        char *end = line + strcspn(line, "\r\n");
        lines->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        lines->number++;
        *end = '\0';
        line = trim(line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}
