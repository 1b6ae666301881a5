#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>

/* Assembly is mostly register numbers, and printf takes several times as long over them. */
void text_add_integer(Text *text, int64_t value) {
    enum { LONGEST = sizeof "-9223372036854775808" };
    vec_reserve(text->arena, text->chars, (size_t)text->chars.count + LONGEST);
    char *at = text->chars.at + text->chars.count;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0)
        *at++ = '-';
    for (uint64_t higher = rest; higher >= 10; higher /= 10)
        at++;
    text->chars.count = (uint32_t)(++at - text->chars.at);
    *at = '\0';
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
}

__attribute__((format(printf, 2, 0))) static void add_formatted(Text *text, const char *format,
                                                                va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    vec_reserve(text->arena, text->chars, text->chars.count + length + 1);
    (void)vsnprintf(text->chars.at + text->chars.count, length + 1, format, arguments);
    text->chars.count += (uint32_t)length;
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->chars.at ? text->chars.at : "";
}

char *arena_printf(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&text, format, arguments);
    va_end(arguments);
    return text.chars.at;
}
