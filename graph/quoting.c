#include "graph/quoting.h"

#include "support/integers.h"

#include <string.h>
#include <strings.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define WORD_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

typedef struct {
    uint32_t code, byte_count; /* no bytes: not UTF-8 */
} Character;

static Character decode(const char *string) {
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return (Character){bytes[0], 1};
    uint32_t count = __builtin_clz(~((uint32_t)bytes[0] << 24)), code = bytes[0] & (0x7f >> count);
    if (count < 2 || count > 4)
        return (Character){0};
    for (uint32_t i = 1; i < count; i++) {
        if (bytes[i] >> 6 != 2)
            return (Character){0};
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_code[count] || code > 0x10ffff || is_surrogate ? (Character){0}
                                                                       : (Character){code, count};
}

static bool is_printable(uint32_t code) {
    bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool breaks_line = code == 0x2028 || code == 0x2029;
    return !is_control && !breaks_line && code != 0xfeff && code != 0xfffe && code != 0xffff;
}

static void add_escaped(Text *text, const char *string, bool for_dot) {
    while (*string) {
        Character next = decode(string);
        if (next.byte_count == 0)
            text_add(text, REPLACEMENT_CHARACTER);
        else if (next.code == '"' || next.code == '\\')
            text_printf(text, "\\%c", *string);
        else if (next.code == '\n')
            text_add(text, "\\n");
        else if (!is_printable(next.code))
            text_printf(text, for_dot ? "U+%04X" : "\\u%04X", next.code);
        else if (next.code == '&' && for_dot)
            text_add(text, "&amp;");
        else
            text_append(text, string, next.byte_count);
        string += MAX(next.byte_count, 1);
    }
}

static bool is_plain_word(const char *string) {
    static const char *const keywords[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(string, keywords[i]) == 0)
            return false;
    return strspn(string, WORD_START) > 0 && !string[strspn(string, WORD_START "0123456789.")];
}

void text_add_yaml(Text *text, const char *string) {
    if (is_plain_word(string)) {
        text_add(text, string);
        return;
    }
    text_add(text, "\"");
    add_escaped(text, string, false);
    text_add(text, "\"");
}

void text_add_dot(Text *text, const char *string) {
    add_escaped(text, string, true);
}
