/* Kernel files as people write and damage them. round_trip_test.c has those that Heddle writes. */
#include "tests/graph/round_trip.h"

#include <stdio.h>

static const char program[] =
    "version: 2\n"
    "kernel: {name: scale}\n"
    "arguments:\n"
    "  x: {type: i64, multiple: 16}\n"
    "  n: {min: 1, max: 4096}\n"
    "  gain: {type: f32}\n"
    "coordinates:\n"
    "  i: {kind: loop}\n"
    "expressions:\n"
    "  top: workgroup_x * 64\n"
    "tiles:\n"
    "  x: {type: f32, size: [64, 16], origin: [top, i * 16], pointer: x, extent: [n, n],\n"
    "      ld_bytes: n * 4}\n"
    "values:\n"
    "  v: {type: f32, size: [64, 16]}\n"
    "program:\n"
    "  - ForLoop: {counter: i, count: (n + 15) / 16}\n"
    "    body:\n"
    "      - LoadTiled: {result: v, tile: x}\n"
    "      - Assign: {result: v, operands: [v], formula: $0 * gain}\n"
    "      - StoreTiled: {operands: [v], tile: x}\n";

static HeddleStatus read_with(const char *old, const char *new, HeddleGraph **graph) {
    const char *at = strstr(program, old);
    char *text;
    cr_assert(at, "the program has no '%s'", old);
    cr_assert_gt(asprintf(&text, "%.*s%s%s", (int)(at - program), program, new, at + strlen(old)),
                 0);
    HeddleStatus status = heddle_graph_read_text(text, strlen(text), graph);
    free(text);
    return status;
}

Test(text, a_program_by_hand_goes_round) {
    HeddleGraph *graph;
    assert_ok(read_with("", "", &graph));
    expect_round_trips(graph, "the program");
    heddle_graph_destroy(graph);
    assert_ok(read_with("name: scale", "target: sm_90a", &graph));
    expect_round_trips(graph, "the program for sm_90a");
    heddle_graph_destroy(graph);
}

Test(text, the_example_is_the_kernel_that_the_builder_makes) {
    HeddleBuilder *b;
    assert_ok(heddle_builder_create(
        &(HeddleBuilderOptions){sizeof(HeddleBuilderOptions), .name = "transpose"}, &b));
    HeddleTensor from = {HEDDLE_F32, heddle_build_pointer_argument(b, "from", 4)};
    HeddleTensor to = {HEDDLE_BF16, heddle_build_pointer_argument(b, "to", 2), .inner = 1};
    HeddleTile tile = {.size = {64, 64}};
    for (int axis = 0; axis < 2; axis++) {
        from.extent[axis] = to.extent[axis] =
            heddle_build_integer_argument(b, axis ? "columns" : "rows", 1, 1 << 20, 1);
        tile.origin[axis] = heddle_build_binary(
            b, HEDDLE_STEP_MULTIPLY, heddle_build_workgroup(b, axis), heddle_build_integer(b, 64));
    }
    HeddleValue narrow = heddle_build_assign(
        b, HEDDLE_BF16, heddle_build_element(b, heddle_build_load(b, &from, &tile)));
    heddle_build_store(b, &to, &tile, heddle_build_load_lds(b, heddle_build_store_lds(b, narrow)));
    HeddleGraph *graphs[2];
    char *assembly[2];
    assert_ok(heddle_builder_finish(b, &graphs[0]));
    assert_ok(heddle_graph_read_file("examples/transpose.yaml", &graphs[1]));
    for (int i = 0; i < 2; i++)
        assert_ok(heddle_graph_assembly(graphs[i], &assembly[i]));
    expect_same_lines(assembly[0], assembly[1], "the example", "build");
    for (int i = 0; i < 2; i++)
        free(assembly[i]), heddle_graph_destroy(graphs[i]);
}

static void expect_written(const char *old, const char *new, const char *written) {
    HeddleGraph *graph;
    assert_ok(read_with(old, new, &graph));
    char *text = text_of(graph);
    cr_expect(strstr(text, written), "no '%s' in\n%s", written, text);
    expect_round_trips(graph, new);
    free(text);
    heddle_graph_destroy(graph);
}

Test(text, expressions_have_the_precedence_of_c) {
    expect_written("workgroup_x * 64", "20 - 2 - 3 * 4 / 6 % 5", "origin: 16\n");
    expect_written("workgroup_x * 64", "1 ^ 7 & 20 + 4 >> 2", "origin: 7\n");
    expect_written("workgroup_x * 64", "select(1 < 2 & 3 < 2, 5, 8)", "origin: 8\n");
    expect_written("$0 * gain", "$0 - (gain - 1.0) - 2.0", "formula: $0 - (gain - 1.0) - 2.0}");
}

Test(text, floats_keep_every_bit) {
    expect_written("gain}", "0.1}", "$0 * 0.1}");
    expect_written("gain}", "-0.0}", "$0 * -0.0}");
    expect_written("gain}", "1e-40}", "$0 * 1e-40}");
    expect_written("gain}", "-inf + +nan}", "$0 * -inf + +nan}");
    expect_written("gain}", "f32(0.30000000000000004_f64)}", "f32(0.30000000000000004_f64)}");
}

Test(text, shared_parts_are_written_once) {
    Text lines = {.arena = &(Arena){0}};
    text_add(&lines, "version: 2\nkernel: {}\nvalues:\n  v: {type: f32, size: [64, 16]}\n"
                     "program:\n  - Assign: {result: v, formula: p100}\n"
                     "expressions:\n  p0: f32(workgroup_x)\n");
    for (int i = 1; i <= 100; i++)
        text_printf(&lines, "  p%d: p%d * p%d\n", i, i - 1, i - 1);
    const char *text = text_string(&lines);
    HeddleGraph *graph;
    assert_ok(heddle_graph_read_text(text, strlen(text), &graph));
    char *written = text_of(graph);
    cr_expect_lt(strlen(written), 2 * strlen(text));
    expect_round_trips(graph, "x to the power of 2^100");
    free(written);
    heddle_graph_destroy(graph);
    arena_free(lines.arena);
}

Test(text, names_may_be_those_of_anything_else) {
    static const char *const names[] = {"lane", "null", "inf", "min", "e1", "true", "origin", "x"};
    HeddleBuilder *b;
    HeddleGraph *graph;
    assert_ok(heddle_builder_create(
        &(HeddleBuilderOptions){sizeof(HeddleBuilderOptions), .name = "no"}, &b));
    HeddleTensor to = {HEDDLE_F32, heddle_build_pointer_argument(b, "null", 4)};
    HeddleExpr sum = to.extent[0] = to.extent[1] = heddle_build_integer(b, 64);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        sum = heddle_build_binary(b, HEDDLE_STEP_MIN, sum,
                                  heddle_build_float_argument(b, names[i], HEDDLE_F32));
    HeddleTile tile = {.size = {64, 64}};
    heddle_build_store(b, &to, &tile, heddle_build_fill(b, HEDDLE_F32, tile.size, sum));
    assert_ok(heddle_builder_finish(b, &graph));
    expect_round_trips(graph, "odd names");
    heddle_graph_destroy(graph);
}

Test(text, an_edited_kernel_keeps_its_nodes_and_edges) {
    HeddleGraph *graph, *read;
    HeddleNode load, added, found;
    assert_ok(read_with("", "", &graph));
    assert_ok(heddle_graph_find_node(graph, "LoadTiled3", &load));
    assert_ok(heddle_graph_add_node(graph, "NOP", "my: \"node\"", &added));
    assert_ok(
        heddle_graph_add_edge(graph, (HeddleEdgeInfo){HEDDLE_EDGE_SEQUENCE, load, added}, NULL));
    char *text = text_of(graph);
    cr_expect(strstr(text, "[Sequence, LoadTiled3, NOP6]"), "%s", text);
    assert_ok(heddle_graph_read_text(text, strlen(text), &read));
    assert_ok(heddle_graph_find_node(read, "my: \"node\"", &found));
    cr_expect_eq(found.index, added.index);
    char *again = text_of(read);
    cr_expect_str_eq(text, again);
    free(text), free(again);
    heddle_graph_destroy(graph), heddle_graph_destroy(read);
}

Test(text, what_nothing_names_is_harmless) {
    expect_written("values:\n", "  spare: {}\nbuffers:\n  spare: {}\nvalues:\n  spare: {}\n",
                   "  spare: {}\n");
}

Test(text, a_short_program_cannot_unroll_without_end) {
    Text text = {.arena = &(Arena){0}};
    text_add(&text,
             "version: 2\nkernel: {}\nvalues:\n  v: {type: i32, size: [512, 512]}\nprogram:\n");
    for (int i = 0; i < 1000; i++)
        text_add(&text, "  - Assign: {result: v, operands: [v], formula: $0_i32 + 1}\n");
    HeddleGraph *graph;
    assert_ok(heddle_graph_read_text(text_string(&text), text.chars.count, &graph));
    expect_failure(heddle_graph_compile(graph, &(HeddleCode){0}), "too long once unrolled");
    heddle_graph_destroy(graph);
    arena_free(text.arena);
}

Test(text, damage_is_named_with_its_line) {
    static const struct {
        const char *old, *new, *message;
    } cases[] = {
        {"version: 2", "version: 3", ":1: the file has version 3"},
        {"version: 2", "version: 1", ":1: a file with a kernel needs 'version: 2'"},
        {"name: scale", "name: a.b", "line 2: the name 'a.b' is no C identifier"},
        {"name: scale", "name: \"a\\nb\"", ":2: 'a\nb' is no name"},
        {"name: scale", "target: gfx90a", ":2: "},
        {"name: scale", "waves: [8, 8]", "line 2: a workgroup has 1 to 16 waves"},
        {"name: scale", "waves: [2]", ":2: 'waves' must be a list of 2"},
        {"name: scale", "after: tile", "only a program as built can be compiled"},
        {"min: 1,", "min: 5000,", ":5: n is no number with a range"},
        {"min: 1,", "offset: 4,", ":5: n needs 4 aligned bytes of its own"},
        {"min: 1,", "mn: 1,", ":5: unknown key 'mn'; the choices are type, min"},
        {"  gain:", "  n:", ":6: the name 'n' is taken"},
        {"kind: loop", "kind: lane", ":8: a program's coordinates are"},
        {"kind: loop", "kind: loop, size: 4",
         "line 17: node ForLoop2 breaks the rule that a count"},
        {"workgroup_x * 64", "top + 1", ":10: an expression can nest 600 deep, and cannot contain"},
        {"workgroup_x * 64", "lane", ":12: a program is for a whole workgroup"},
        {"workgroup_x * 64", "wave", ":10: a program is for a whole workgroup"},
        {"$0 * gain", "$0 * f32(lane)", ":20: a program is for a whole workgroup"},
        {"workgroup_x * 64", "64 / workgroup_x",
         ":10: '/' needs a constant on its right, or a number known"},
        {"workgroup_x * 64", "n / 0", ":10: '/' needs a constant from 1"},
        {"workgroup_x * 64", "n >> 40", ":10: '>>' needs a constant from 0 to 31"},
        {"workgroup_x * 64", "n * 0.5", ":10: '*' does not take i32, f32"},
        {"workgroup_x * 64", "n n", ":10: expected an operator at 'n'"},
        {"workgroup_x * 64", "sin(n)", ":10: there is no function 'sin'"},
        {"workgroup_x * 64", "m", ":10: there is no argument, coordinate or expression 'm'"},
        {"workgroup_x * 64", "n - 9", "line 19: node LoadTiled3 breaks the rule that an origin"},
        {"[top, i * 16]", "[min(n, 3), 0]", ":12: 'origin' must be a list of at most 2"},
        {"pointer: x", "pointer: n",
         "line 19: node LoadTiled3 breaks the rule that a tile has an i64"},
        {"v: {type: f32", "v: {type: f4", "line 19: f4 can only be multiplied"},
        {"v: {type: f32", "v: {type: f16",
         "line 19: node LoadTiled3 breaks the rule that a loaded"},
        {"result: v, tile", "result: w, tile", ":19: there is no value 'w'"},
        {"result: v, tile", "result: v 0..3, tile", ":19: 'v 0..3' is no slice"},
        {"result: v, tile", "bytes: 4, result: v, tile", ":19: only a pass sets 'bytes'"},
        {"LoadTiled:", "Load:", ":19: 'Load' is no kind of node"},
        {"LoadTiled:", "LoadTiled1:", ":19: the number 1 is taken by line 2"},
        {"LoadTiled:", "LoadTiled999999999:", ":19: this file's nodes can have numbers up to"},
        {"LoadTiled: {result: v, tile: x}", "Barrier",
         "line 20: node Assign4 breaks the rule that a value is written"},
        {"$0 * gain", "$1", "line 20: node Assign4 breaks the rule that each $"},
        {"$0 * gain", "\"f32(load(x, i32($0), 4))\"",
         ":20: a look at other lanes, a load or an i64"},
        {"$0 * gain", "$16", ":20: '$16' is no operand"},
        {"$0 * gain", "n", "line 20: node Assign4 breaks the rule that a formula gives"},
        {"{operands: [v], tile: x}", "{tile: x}",
         "line 21: node StoreTiled5 breaks the rule that it has the operands"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        HeddleGraph *graph;
        HeddleCode code = {0};
        HeddleStatus status = read_with(cases[i].old, cases[i].new, &graph);
        if (status == HEDDLE_OK)
            status = heddle_graph_compile(graph, &code);
        cr_expect((status == HEDDLE_INVALID || status == HEDDLE_UNSUPPORTED) &&
                      strstr(heddle_error_message(), cases[i].message),
                  "%s: %s", cases[i].new, status ? heddle_error_message() : "it compiles");
        free(code.object);
        heddle_graph_destroy(graph);
    }
}
