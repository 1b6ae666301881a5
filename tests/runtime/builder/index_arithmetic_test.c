/* Division by a variable, and scans across a wave, in a graph file on every device. */
#include "heddle/graph.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(index_arithmetic, .init = open_devices, .fini = close_devices);

enum { WORKGROUPS = 2048, ROW = 64 };

static double rows[WORKGROUPS][ROW], results[WORKGROUPS];

static const char KERNEL[] =
    "version: 2\n"
    "kernel: {name: evaluate, target: %s}\n"
    "arguments: {rows: {type: i64, multiple: 4}, results: {type: i64, multiple: 4}}\n"
    "expressions: {row: rows + i64(workgroup_x) * 256}\n"
    "tiles: {result: {type: i32, size: [1, 1], pointer: results + i64(workgroup_x) * 4}}\n"
    "values: {v: {type: i32, size: [1, 1], uniform_along: [true, true]}}\n"
    "program:\n"
    "  - Assign: {result: v, formula: '%s'}\n"
    "  - StoreTiled: {operands: [v], tile: result}\n";

static HeddleStatus read_kernel(const char *target, const char *formula, HeddleGraph **graph) {
    char text[1024];
    (void)snprintf(text, sizeof text, KERNEL, target, formula);
    return heddle_graph_read_text(text, strlen(text), graph);
}

/* Each workgroup leaves the formula's value for its row. */
static void evaluate(TestDevice *device, const char *formula) {
    HeddleGraph *graph;
    HeddleCode code;
    HeddleModule *module;
    void *pointers[] = {upload(device, HEDDLE_I32, WORKGROUPS * ROW, *rows, 1),
                        allocate(device, WORKGROUPS * sizeof(int32_t))};
    cr_assert(
        !read_kernel(heddle_context_arch(device->context), formula, &graph) &&
            !heddle_graph_compile(graph, &code) &&
            !heddle_module_load(device->context, code.object, code.size, "evaluate", &module) &&
            !heddle_module_launch(module, (uint32_t[]){WORKGROUPS, 1, 1}, code.block_threads,
                                  (const void *)pointers, sizeof pointers, NULL),
        "%s: %s", formula, heddle_error_message());
    download(device, HEDDLE_I32, WORKGROUPS, pointers[1], results);
    free_allocations(device);
    heddle_module_release(module);
    heddle_graph_destroy(graph);
    free(code.object);
}

/* A guess goes wrong, if at all, beside a multiple of the divisor, and the more the larger. */
Test(index_arithmetic, quotients_are_exact) {
    Random random = {1};
    for (int i = 0; i < WORKGROUPS; i++) {
        int64_t power = INT64_C(1) << i % 32;
        int64_t by =
            i % 3 ? random_between(&random, 1, power) : power + random_between(&random, -1, 1);
        by = MIN(MAX(by, 1), INT32_MAX);
        int64_t near = i % 5 ? INT32_MAX : random_between(&random, 0, INT32_MAX);
        near = near / by * by + random_between(&random, -1, 1);
        rows[i][0] = (double)MIN(MAX(near, 0), INT32_MAX), rows[i][1] = (double)by;
    }
    EACH_DEVICE (device) {
        evaluate(device, "load(row, 0, 256) / max(load(row, 4, 256), 1)");
        for (int i = 0; i < WORKGROUPS; i++)
            cr_assert_eq((int64_t)results[i], (int64_t)rows[i][0] / (int64_t)rows[i][1],
                         "%s: %.0f / %.0f gave %.0f", device->name, rows[i][0], rows[i][1],
                         results[i]);
    }
}

static void expect_scan(TestDevice *device, bool adds, int lanes) {
    char formula[128];
    (void)snprintf(formula, sizeof formula,
                   "from_lane(scan_%s(load(row, lane * 4, 256), %d), workgroup_x %% %d)",
                   adds ? "add" : "max", lanes, lanes);
    evaluate(device, formula);
    for (int i = 0; i < WORKGROUPS; i++) {
        double expected = 0;
        for (int lane = 0; lane <= i % lanes; lane++)
            expected = adds ? expected + rows[i][lane] : MAX(expected, rows[i][lane]);
        cr_assert_eq(results[i], expected, "%s, %s: lane %d has %.0f, not %.0f", device->name,
                     formula, i % lanes, results[i], expected);
    }
}

Test(index_arithmetic, scans_take_each_lower_lane_once) {
    Random random = {2};
    for (int i = 0; i < WORKGROUPS * ROW; i++)
        rows[i / ROW][i % ROW] = (double)random_between(&random, 0, 1 << 20);
    EACH_DEVICE (device)
        for (int lanes = is_hopper(device) ? 32 : 64; lanes; lanes /= 2) {
            expect_scan(device, true, lanes);
            expect_scan(device, false, lanes);
        }
}

Test(index_arithmetic, what_has_no_meaning_is_refused) {
    const char *const cases[][2] = {{"7 / load(row, 0, 256)", "at least 1"},
                                    {"from_lane(scan_add(lane, 24), 0)", "power of two"},
                                    {"from_lane(scan_max(lane, 128), 0)", "up to 64"},
                                    {"from_lane(scan_max(lane, workgroup_x), 0)", "constant"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        HeddleGraph *graph;
        cr_assert_eq(read_kernel("gfx950", cases[i][0], &graph), HEDDLE_INVALID, "%s", cases[i][0]);
        cr_expect(strstr(heddle_error_message(), cases[i][1]), "%s", heddle_error_message());
    }
}
