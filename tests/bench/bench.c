#include "tests/bench/bench.h"

#include "support/file.h"
#include "support/parse.h"

#include <csv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require(Arena *arena, HeddleStatus status) {
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
}

int run_benchmark(Arena *arena, void (*job)(void *context), void *context) {
    HeddleStatus status = arena_run(arena, job, context);
    arena_free(arena);
    if (status != HEDDLE_OK)
        (void)fprintf(stderr, "%s\n", heddle_error_message());
    return status == HEDDLE_OK ? 0 : 2;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_numbers(double *numbers, size_t count) {
    qsort(numbers, count, sizeof *numbers, ascending);
}

int64_t draw_size(Random *random, double least, double most, int64_t multiple) {
    return multiple *
           llround(least * pow(most / least, random_fraction(random)) / (double)multiple);
}

Request request_of_options(Arena *arena, const char *options) {
    Request request = request_defaults();
    require(arena, options_parse_line((OptionGroup[]){REQUEST_GROUPS(&request), {0}},
                                      arena_printf(arena, "heddle %s", options)));
    return request;
}

HeddleGemm gemm_of_options(Arena *arena, const char *options) {
    Request request = request_of_options(arena, options);
    HeddleGemm gemm;
    require(arena, request_gemm(&request, &gemm));
    return gemm;
}

static void add_cell(void *cell, size_t length, void *context) {
    Csv *csv = context;
    vec_push(csv->arena, csv->cells, arena_printf(csv->arena, "%.*s", (int)length, (char *)cell));
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    Csv *csv = context;
    if (csv->columns)
        csv->rows++;
    else
        csv->columns = csv->cells.count;
}

Csv csv_read(Arena *arena, const char *path) {
    size_t size;
    const char *text = file_read(arena, path, 1 << 24, &size);
    Csv csv = {.arena = arena};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_parse(&parser, text, size, add_cell, end_row, &csv);
    csv_fini(&parser, add_cell, end_row, &csv);
    csv_free(&parser);
    if (csv.cells.count != (csv.rows + 1) * csv.columns)
        arena_fail(arena, HEDDLE_INVALID, "the rows of %s differ in length", path);
    return csv;
}

const char *csv_text(const Csv *csv, uint32_t row, const char *column) {
    for (uint32_t i = 0; i < csv->columns; i++)
        if (strcmp(csv->cells.at[i], column) == 0)
            return csv->cells.at[(row + 1) * csv->columns + i];
    return NULL;
}

double csv_number(const Csv *csv, uint32_t row, const char *column) {
    const char *text = csv_text(csv, row, column);
    double value;
    if (!text || !parse_number(text, &value))
        arena_fail(csv->arena, HEDDLE_INVALID, "row %u has no number in column %s", row + 1,
                   column);
    return value;
}
