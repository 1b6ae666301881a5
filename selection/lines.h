/* The lines of an override file or a log, however they end. */
#pragma once

#include "support/arena.h"

enum { MAX_TEXT_FILE_BYTES = 1 << 30, MAX_LINE_BYTES = 64 << 10 };

typedef struct {
    const char *path;
    char *rest;
    uint32_t number, indent; /* of the line last given */
} Lines;

/* Only inside arena_run. Fails on UTF-16. Stray NUL bytes, as logs have them, become blanks. */
Lines lines_read(Arena *arena, const char *path);

/* The next line that is neither blank nor a # comment, without blanks at its ends; or NULL. */
char *lines_next(Lines *lines);

/* Cuts the blanks off both ends. */
char *trim(char *text);

/* Up to a blank and a # outside double quotes. */
size_t length_before_comment(const char *line);
