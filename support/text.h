/* Text that grows in an arena. */
#pragma once

#include "support/arena.h"

typedef struct {
    Arena *arena;
    Vec(char) chars;
} Text;

void text_append(Text *text, const char *chars, size_t length);
void text_add(Text *text, const char *string);
void text_add_integer(Text *text, int64_t value);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);

/* Terminated; valid until the text next grows. */
const char *text_string(const Text *text);

char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
