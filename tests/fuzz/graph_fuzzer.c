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

/* Changed bytes seldom get past the reader. Most changes here keep a file's syntax: a word, a field
 * or a line is dropped, or replaced by another of the file's; a number by a likely one. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static const char *const delimiters[] = {" ,:[]{}()\n", ",{}\n", "\n"};
    static const int numbers[] = {0, 1, 2, 3, 4, 6, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 4096};
    int choice = rand_r(&seed) % 8;
    if (choice == 7 || !size)
        return LLVMFuzzerMutate(data, size, max_size);
    const char *unit = delimiters[choice < 4 ? 0 : choice < 6 ? 1 : 2];
    Span old = pick(data, size, &seed, unit), other = pick(data, size, &seed, unit);
    for (int tries = 0; choice < 2 && tries < 32 && !isdigit(data[MIN(old.start, size - 1)]);
         tries++)
        old = pick(data, size, &seed, unit);
    char new[256];
    size_t length = choice >= 4 && rand_r(&seed) % 2 ? 0 : MIN(other.end - other.start, sizeof new);
    memcpy(new, data + other.start, length);
    if (choice < 2)
        length =
            (size_t)snprintf(new, sizeof new, "%d", numbers[rand_r(&seed) % COUNT_OF(numbers)]);
    old.end += !length && old.end < size && data[old.end] == ',';
    size_t new_size = size - (old.end - old.start) + length;
    if (new_size > max_size)
        return size;
    memmove(data + old.start + length, data + old.end, size - old.end);
    memcpy(data + old.start, new, length);
    return new_size;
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
