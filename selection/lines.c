#include "selection/lines.h"

#include "support/file.h"

#include <ctype.h>
#include <string.h>

static bool is_utf16(const char *text, size_t size) {
    return size >= 2 && (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0 ||
                         !text[0] != !text[1]);
}

Lines lines_read(Arena *arena, const char *path) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF", no_break_space[] = "\xC2\xA0";
    size_t size;
    char *text = file_read(arena, path, MAX_TEXT_FILE_BYTES, &size);
    if (is_utf16(text, size))
        arena_fail(arena, HEDDLE_INVALID, "%s: not UTF-8 text, but UTF-16 or binary", path);
    for (char *at = text; (at += strlen(at)) < text + size;)
        *at = ' ';
    for (char *at = text; (at = strstr(at, no_break_space));)
        memset(at, ' ', strlen(no_break_space));
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    return (Lines){.path = path, .rest = text};
}

size_t length_before_comment(const char *line) {
    bool quoted = false;
    size_t length = 0;
    for (; line[length]; length++) {
        quoted ^= line[length] == '"';
        if (!quoted && isblank((unsigned char)line[length]) && line[length + 1] == '#')
            break;
    }
    return length;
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
        lines->indent = (uint32_t)strspn(line, " \t");
        line = trim(line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}
