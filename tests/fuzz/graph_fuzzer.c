#include "heddle/graph.h"
#include "support/integers.h"
#include "tests/fuzz/fuzzer.h"

#include <ctype.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

typedef struct {
    size_t start, end;
} Span;

/* The run of bytes around a random one that has none of the delimiters. */
static Span pick(const uint8_t *data, size_t size, unsigned *seed, const char *delimiters) {
    size_t at = (size_t)rand_r(seed) % size;
    Span span = {at, at};
    while (span.start && !strchr(delimiters, data[span.start - 1]))
        span.start--;
    while (span.end < size && !strchr(delimiters, data[span.end]))
        span.end++;
    return span;
}

/* Returns the new size. */
static size_t splice(uint8_t *data, size_t size, size_t max_size, Span old, const char *new) {
    size_t length = strlen(new), new_size = size - (old.end - old.start) + length;
    if (new_size > max_size)
        return size;
    memmove(data + old.start + length, data + old.end, size - old.end);
    for (size_t i = 0; i < length; i++)
        data[old.start + i] = (uint8_t)new[i];
    return new_size;
}

/* Sizes and types must agree, so they change in many places at once. */
static size_t replace_many(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static const char *const kinds[][17] = {
        {"f64", "f32", "f16", "bf16", "f8", "bf8", "f6", "f4", "i8", "i32", "e8m0"},
        {"[1,", "[2,", "[8,", "[16,", "[24,", "[32,", "[48,", "[64,", "[96,", "[128,", "[256,"},
        {" 1]", " 2]", " 4]", " 8]", " 16]", " 24]", " 32]", " 48]", " 64]", " 128]", " 256]"},
        {"gfx950", "sm_90a"}};
    const char *const *words = kinds[rand_r(&seed) % COUNT_OF(kinds)];
    size_t count = 0;
    while (words[count])
        count++;
    const char *old = *words, *new = words[rand_r(&seed) % count];
    for (int tries = 0; tries < 32 && (!tries || !memmem(data, size, old, strlen(old))); tries++)
        old = words[rand_r(&seed) % count];
    for (size_t at = size; at-- > 0;)
        if (at + strlen(old) <= size && memcmp(data + at, old, strlen(old)) == 0 &&
            !(at && isalpha(data[at - 1]) && isalpha(*old)))
            size = splice(data, size, max_size, (Span){at, at + strlen(old)}, new);
    return size;
}

/* Changed bytes seldom get past the reader, so most changes here keep a file's syntax. A word, a
 * field or a line is dropped, or another of the file's replaces or joins it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    enum { BYTES, MANY, NUMBER, WORD, FIELD, LINE, CHANGE_COUNT };
    static const int numbers[] = {0, 1, 2, 3, 4, 6, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 4096};
    int change = rand_r(&seed) % CHANGE_COUNT, how = rand_r(&seed) % 3;
    if (change == BYTES || !size)
        return LLVMFuzzerMutate(data, size, max_size);
    if (change == MANY)
        return replace_many(data, size, max_size, seed);
    const char *ends = change == LINE ? "\n" : change == FIELD ? ",{}\n" : " ,:[]{}()\n";
    Span old = pick(data, size, &seed, ends), other = pick(data, size, &seed, ends);
    char new[512];
    bool joins = change > WORD && how == 0, drops = change > WORD && how == 1;
    snprintf(new, sizeof new, "%.*s%.*s", drops ? 0 : (int)(other.end - other.start),
             (const char *)data + other.start, joins, ends);
    for (int tries = 0; change == NUMBER && tries < 32 && !isdigit(data[MIN(old.start, size - 1)]);
         tries++)
        old = pick(data, size, &seed, ends);
    if (change == NUMBER)
        snprintf(new, sizeof new, "%d", numbers[rand_r(&seed) % COUNT_OF(numbers)]);
    old.end =
        joins ? old.start : old.end + (drops && old.end < size && data[old.end] == (uint8_t)*ends);
    return splice(data, size, max_size, old, new);
}

static void check_round_trip(const HeddleGraph *graph) {
    char *dot, *text, *text_again;
    HeddleGraph *copy;
    require(!heddle_graph_dump(graph, HEDDLE_GRAPH_DOT, &dot), "a graph can be drawn");
    require(!heddle_graph_dump(graph, HEDDLE_GRAPH_TEXT, &text), "a graph can be written");
    require(!heddle_graph_read_text(text, strlen(text), &copy), "what was written can be read");
    require(!heddle_graph_dump(copy, HEDDLE_GRAPH_TEXT, &text_again), "and written again");
    require(strcmp(text, text_again) == 0, "as the same text");
    heddle_graph_destroy(copy);
    free(dot);
    free(text);
    free(text_again);
}

/* The assembler must take whatever the compiler makes of a program that it accepts. */
static void compile(const HeddleGraph *graph) {
    HeddleCode code;
    if (accepted(heddle_graph_compile(graph, &code)))
        free(code.object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    HeddleGraph *graph;
    if (!accepted(heddle_graph_read_text((const char *)data, size, &graph)))
        return 0;
    compile(graph);
    if (accepted(heddle_graph_run_pass(graph, "simplify")))
        check_round_trip(graph);
    heddle_graph_destroy(graph);
    return 0;
}
