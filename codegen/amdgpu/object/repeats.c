#include "codegen/amdgpu/object/repeats.h"

#include "support/integers.h"

#include <string.h>
#include <xxhash.h>

/* A run of the assembler costs about as much as this many instructions. */
enum { MIN_REPEATS = 64 };

/* Follows each line of the sample, since only LLVM knows how long an encoding is. */
#define SEPARATOR "~heddle~"
enum { SEPARATOR_BYTES = sizeof SEPARATOR - 1 };

typedef struct {
    const char *chars;
    uint32_t length;
    uint32_t first; /* the first line with these characters */
    bool repeated;  /* set on that first line */
    const char *code;
    uint32_t code_bytes;
} Line;

struct Repeats {
    Arena *arena;
    Vec(Line) lines;
};

static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

/* Mnemonics start like `v_` or `buffer_`. A dot may be a local label's, whose value depends on
 * where the line stands; any other symbol is undefined in the sample, which is then refused. */
static bool is_movable_instruction(const Line *line) {
    const char *at = line->chars, *end = at + line->length;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    const char *word = at;
    while (at < end && is_lower(*at))
        at++;
    return at > word && at < end && *at == '_' && end[-1] != ':' && !memchr(at, '.', end - at);
}

static void split_lines(Repeats *repeats, const char *text, size_t length) {
    for (const char *at = text, *end = text + length; at < end;) {
        const char *newline = memchr(at, '\n', end - at);
        uint32_t line_length = (newline ? newline : end) - at;
        vec_push(repeats->arena, repeats->lines,
                 (Line){.chars = at, .length = line_length, .first = repeats->lines.count});
        at += line_length + (newline != NULL);
    }
}

static bool same_chars(const Line *a, const Line *b) {
    return a->length == b->length && memcmp(a->chars, b->chars, a->length) == 0;
}

/* Returns how many lines repeat an earlier one. */
static uint32_t match_lines(Repeats *repeats) {
    size_t mask = ((size_t)4 << log2_of(repeats->lines.count + 1)) - 1;
    Line **seen = arena_new(repeats->arena, Line *, mask + 1);
    uint32_t matches = 0;
    bool is_first_instruction = true;
    VEC_EACH (line, repeats->lines) {
        if (!is_movable_instruction(line))
            continue;
        /* LLVM pads the end of the code only if it has seen an instruction there. */
        if (is_first_instruction) {
            is_first_instruction = false;
            continue;
        }
        size_t slot = XXH3_64bits(line->chars, line->length) & mask;
        while (seen[slot] && !same_chars(seen[slot], line))
            slot = (slot + 1) & mask;
        if (seen[slot]) {
            seen[slot]->repeated = true;
            line->first = seen[slot]->first;
            matches++;
        } else {
            seen[slot] = line;
        }
    }
    return matches;
}

Repeats *repeats_find(Arena *arena, const char *text, size_t length) {
    /* These symbols count the registers of the instructions that LLVM has parsed. */
    static const char register_count[] = ".amdgcn.next_free_";
    if (length > UINT32_MAX || memmem(text, length, register_count, strlen(register_count)))
        return NULL;
    Repeats *repeats = arena_new(arena, Repeats, 1);
    repeats->arena = arena;
    split_lines(repeats, text, length);
    return match_lines(repeats) >= MIN_REPEATS ? repeats : NULL;
}

Text repeats_sample(const Repeats *repeats) {
    Text sample = {.arena = repeats->arena};
    VEC_EACH (line, repeats->lines) {
        if (line->repeated) {
            text_append(&sample, line->chars, line->length);
            text_add(&sample, "\n.ascii \"" SEPARATOR "\"\n");
        }
    }
    return sample;
}

static bool split_code(Repeats *repeats, const char *code, size_t code_bytes) {
    const char *end = code + code_bytes;
    VEC_EACH (line, repeats->lines) {
        if (!line->repeated)
            continue;
        const char *separator = memmem(code, end - code, SEPARATOR, SEPARATOR_BYTES);
        if (!separator || separator == code)
            return false;
        line->code = code;
        line->code_bytes = separator - code;
        code = separator + SEPARATOR_BYTES;
    }
    return !memmem(code, end - code, SEPARATOR, SEPARATOR_BYTES);
}

static void add_escaped(Text *out, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = bytes[i];
        char octal[] = {'\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7)};
        text_append(out, octal, sizeof octal);
    }
}

bool repeats_substitute(Repeats *repeats, const char *code, size_t code_bytes, Text *out) {
    if (!split_code(repeats, code, code_bytes))
        return false;
    const Line *lines = repeats->lines.at;
    for (uint32_t i = 0; i < repeats->lines.count;) {
        uint32_t start = i;
        if (lines[lines[i].first].repeated) {
            text_add(out, ".ascii \"");
            for (; i < repeats->lines.count && lines[lines[i].first].repeated; i++)
                add_escaped(out, lines[lines[i].first].code, lines[lines[i].first].code_bytes);
            text_add(out, "\"");
        } else {
            text_append(out, lines[i].chars, lines[i].length);
            i++;
        }
        for (; start < i; start++)
            text_add(out, "\n");
    }
    return true;
}
