/* Text that grows in an arena. */
#pragma once

#include "support/arena.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Vec(char) chars;
} Text;

/* Inline, since most of what is added is a literal of a few characters. */
static inline void text_append(Text *text, const char *chars, size_t length) {
    vec_reserve(text->arena, text->chars, text->chars.count + length + 1);
    char *end = text->chars.at + text->chars.count;
    text->chars.count += (uint32_t)length;
    memcpy(end, chars, length);
    end[length] = '\0';
}

static inline void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_add_integer(Text *text, int64_t value);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);

/* Terminated; valid until the text next grows. */
const char *text_string(const Text *text);

char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
