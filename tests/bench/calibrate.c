/* The cycle model against the times that AITER measured for its own kernels.
 *
 *     bench-calibrate [--rows] AITER/hsa/gfx950 TUNED.csv...
 *
 * The tables are those of aiter/configs/. Rows that ran something else than a shipped binary are
 * passed over. */
#include "support/integers.h"
#include "tests/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    double below_us;
    Vec(double) ratios;
} Class;

typedef struct {
    Arena arena;
    bool print_rows;
    const char *folder;
    char **tables;
} Calibration;

static void print_class(Class *class) {
    size_t count = class->ratios.count;
    if (!count)
        return;
    double *ratios = class->ratios.at;
    sort_numbers(ratios, count);
    double close = 0;
    for (size_t i = 0; i < count; i++)
        close += fabs(ratios[i] - 1) <= 0.15;
    printf("%-16s %5zu %7.2f %7.2f %7.2f %7.2f %7.2f %9.0f%%\n", class->name, count, ratios[0],
           ratios[count / 10], ratios[count / 2], ratios[count - 1 - count / 10], ratios[count - 1],
           100 * close / (double)count);
}

static void compare_table(Calibration *calibration, const char *path) {
    Arena *arena = &calibration->arena;
    Class classes[] = {{"under 10 us", 10, {0}},
                       {"10 to 30 us", 30, {0}},
                       {"30 to 200 us", 200, {0}},
                       {"over 200 us", INFINITY, {0}}};
    Class all = {.name = "all"};
    Csv csv = csv_read(arena, path);
    for (uint32_t row = 0; row < csv.rows; row++) {
        const char *symbol = csv_text(&csv, row, "kernelName");
        if (!symbol || strncmp(symbol, "_ZN5aiter", strlen("_ZN5aiter")) != 0)
            continue;
        uint32_t m = csv_number(&csv, row, "M");
        uint32_t n = csv_number(&csv, row, "N");
        uint32_t k = csv_number(&csv, row, "K");
        uint32_t split_k = MAX(1, csv_number(&csv, row, "splitK"));
        double measured_us = csv_number(&csv, row, "us");
        PeerTime time = estimate_aiter(arena, calibration->folder, symbol, m, n, k, split_k);
        double ratio = time.microseconds / measured_us;
        Class *class = classes;
        while (measured_us >= class->below_us)
            class++;
        vec_push(arena, class->ratios, ratio);
        vec_push(arena, all.ratios, ratio);
        if (calibration->print_rows)
            printf("%6u %6u %6u /%-2u measured %9.2f modelled %9.2f ratio %.2f rounds %6.2f "
                   "loop %.3f %s\n",
                   m, n, k, split_k, measured_us, time.microseconds, ratio, time.rounds,
                   time.loop_mfma_busy, symbol);
    }
    printf("%s: modelled time over measured time\n%-16s %5s %7s %7s %7s %7s %7s %10s\n", path,
           "measured", "rows", "least", "10%", "median", "90%", "most", "within 15%");
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        print_class(&classes[i]);
    print_class(&all);
}

static void compare_tables(void *context) {
    Calibration *calibration = context;
    for (char **table = calibration->tables; *table; table++)
        compare_table(calibration, *table);
}

int main(int argc, char **argv) {
    Calibration calibration = {.print_rows = argc > 1 && strcmp(argv[1], "--rows") == 0};
    int first = 1 + calibration.print_rows;
    if (argc < first + 2) {
        (void)fputs("usage: bench-calibrate [--rows] AITER/hsa/gfx950 TUNED.csv...\n", stderr);
        return 2;
    }
    calibration.folder = argv[first];
    calibration.tables = argv + first + 1;
    return run_benchmark(&calibration.arena, compare_tables, &calibration);
}
