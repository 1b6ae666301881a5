/* Each misuse of the kernel builder gives a message. */
#include "support/integers.h"
#include "support/random.h"
#include "tests/runtime/builder/sketch.h"

#include <stdlib.h>

static HeddleStatus finish_and_compile(HeddleBuilder *builder) {
    HeddleGraph *graph;
    HeddleCode code = {0};
    HeddleStatus status = heddle_builder_finish(builder, &graph);
    if (status == HEDDLE_OK)
        status = heddle_graph_compile(graph, &code);
    free(code.object);
    heddle_graph_destroy(graph);
    return status;
}

/* The statements see a fresh sketch `s` from f32 to f32, and its builder `b`. */
#define REFUSED(words, ...)                              \
    do {                                                 \
        Sketch s = sketch_start(HEDDLE_F32, HEDDLE_F32); \
        HeddleBuilder *b = s.builder;                    \
        __VA_ARGS__;                                     \
        expect_failure(finish_and_compile(b), words);    \
    } while (0)

static HeddleExpr one(HeddleBuilder *b) {
    return heddle_build_integer(b, 1);
}

static HeddleExpr sum(HeddleBuilder *b, HeddleExpr x, HeddleExpr y) {
    return heddle_build_binary(b, HEDDLE_STEP_ADD, x, y);
}

static HeddleExpr ranged(HeddleBuilder *b, int min, int max) {
    return heddle_build_integer_argument(b, "n", min, max, 1);
}

static HeddleStatus create(HeddleBuilderOptions options) {
    HeddleBuilder *builder;
    options.struct_size = sizeof options;
    HeddleStatus status = heddle_builder_create(&options, &builder);
    return status == HEDDLE_OK ? finish_and_compile(builder) : status;
}

Test(misuse, options) {
    char long_name[200] = {0};
    memset(long_name, 'a', sizeof long_name - 1);
    const char *names[] = {NULL, "", "2d", "a b", "a\ns_endpgm", "a'", "na\xC3\xAFve", long_name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_failure(create((HeddleBuilderOptions){.name = names[i]}), "no C identifier");
    expect_failure(create((HeddleBuilderOptions){.name = "k", .arch = "gfx1"}), "'gfx1'");
    expect_failure(create((HeddleBuilderOptions){.name = "k", .waves = {5, 4}}), "not 5x4");
    expect_failure(create((HeddleBuilderOptions){.name = "k", .waves = {-1, -1}}), "not -1x-1");
    expect_failure(create((HeddleBuilderOptions){.name = "k", .stages = 9}), "stages, not 9");
    assert_ok(create((HeddleBuilderOptions){.name = "does_nothing"}));
}

Test(misuse, null_pointers) {
    HeddleGraph *graph;
    expect_failure(heddle_builder_create(NULL, &(HeddleBuilder *){0}), "NULL");
    expect_failure(heddle_builder_finish(NULL, &graph), "NULL");
    expect_failure(heddle_builder_finish(sketch_start(0, 0).builder, NULL), "NULL");
    expect_failure(heddle_graph_compile(NULL, &(HeddleCode){0}), "NULL");
    cr_expect_eq(one(NULL).index, 0);
    REFUSED("tensor is NULL", heddle_build_load(b, NULL, &s.tile));
    REFUSED("tile is NULL", heddle_build_load(b, &s.from, NULL));
    REFUSED("product is NULL", heddle_build_product(b, NULL));
    REFUSED("size is NULL", heddle_build_fill(b, HEDDLE_F32, NULL, one(b)));
}

Test(misuse, handles) {
    REFUSED("heddle_build_store: there is no value 7", sketch_store(&s, (HeddleValue){7}));
    REFUSED("no value 0", heddle_build_element(b, (HeddleValue){0}));
    REFUSED("no value 65537", sketch_load(&s), heddle_build_store_lds(b, (HeddleValue){65537}));
    REFUSED("no buffer 1", heddle_build_load_lds(b, (HeddleBuffer){1}));
    REFUSED("right operand is expression 99", sum(b, one(b), (HeddleExpr){99}));
    REFUSED("pointer is expression 0", s.from.pointer.index = 0, sketch_load(&s));
    REFUSED("pointer is a number", s.from.pointer = one(b), sketch_load(&s));
    REFUSED("left operand is a pointer", sum(b, s.from.pointer, one(b)));
    /* The first failure is the one that is told. */
    REFUSED("and no 3", heddle_build_workgroup(b, 3), heddle_build_end_loop(b));
}

/* Shallow, and no two of its 2^depth leaves are alike. */
static HeddleExpr wide_formula(HeddleBuilder *b, HeddleExpr x, int depth, int leaf) {
    if (!depth)
        return sum(b, x, heddle_build_float(b, HEDDLE_F32, leaf));
    HeddleExpr left = wide_formula(b, x, depth - 1, 2 * leaf);
    return sum(b, left, wide_formula(b, x, depth - 1, 2 * leaf + 1));
}

Test(misuse, arguments_and_arithmetic) {
    REFUSED("no C identifier", heddle_build_float_argument(b, "x\"y", HEDDLE_F32));
    REFUSED("12 bytes is no power of two", heddle_build_pointer_argument(b, "p", 12));
    REFUSED("from 5 to 7 is a multiple of 4", heddle_build_integer_argument(b, "n", 5, 7, 4));
    REFUSED("multiple of 0", heddle_build_integer_argument(b, "n", 0, 7, 0));
    REFUSED("HEDDLE_F32 or HEDDLE_F64", heddle_build_float(b, HEDDLE_F16, 1));
    REFUSED("can take 1024 bytes", for (int i = 0; i < 252; i++) ranged(b, 0, 1));
    REFUSED("with one operand", heddle_build_unary(b, HEDDLE_STEP_ADD, one(b)));
    REFUSED("with two operands", heddle_build_binary(b, HEDDLE_STEP_EXP, one(b), one(b)));
    REFUSED("positive constant",
            heddle_build_binary(b, HEDDLE_STEP_DIVIDE, one(b), ranged(b, 1, 9)));
    REFUSED("dividend must be at least 0 and may be -3",
            heddle_build_binary(b, HEDDLE_STEP_DIVIDE, ranged(b, -3, 9), one(b)));
    REFUSED("do not take f64",
            heddle_build_unary(b, HEDDLE_STEP_LOG, heddle_build_float(b, HEDDLE_F64, 2)));
    HeddleExpr x;
    REFUSED("512 steps", x = ranged(b, 0, 1); for (int i = 0; i < 60; i++) x = sum(b, x, x));
    REFUSED("512 steps", x = sketch_element(&s); for (int i = 0; i < 999; i++) x = sum(b, x, x));
    REFUSED("2048 steps in all",
            sketch_store_formula(&s, wide_formula(b, sketch_element(&s), 11, 0)));
    REFUSED("at most 14 values", x = one(b);
            for (int i = 0; i < 15; i++) x = sum(b, x, sketch_element(&s));
            sketch_store_formula(&s, x));
}

Test(misuse, tensors_and_tiles) {
    REFUSED("f4 can only be multiplied", s.from.type = HEDDLE_F4, sketch_load(&s));
    REFUSED("e8m0 can only be", heddle_build_assign(b, HEDDLE_E8M0, sketch_element(&s)));
    REFUSED("no elements of type xf32", s.from.type = HEDDLE_XF32, sketch_load(&s));
    REFUSED("77 is no HeddleType", s.from.type = (HeddleType)77, sketch_load(&s));
    REFUSED("inner axis of from is 2", s.from.inner = 2, sketch_load(&s));
    REFUSED("at most 1, and its inner extent at least 32", s.from.ld = one(b), sketch_load(&s));
    REFUSED("ld, which needs both", s.from.ld = one(b), s.from.extent[0].index = 0,
            sketch_load(&s));
    REFUSED("uniform just where its tensor has no extent", s.to.extent[1].index = 0,
            sketch_store(&s, sketch_load(&s)));
    REFUSED("origin must be at least 0", s.tile.origin[1] = ranged(b, -1, 9), sketch_load(&s));
    REFUSED("no value's elements", s.from.type = HEDDLE_I32, s.tile.origin[0] = sketch_element(&s),
            sketch_load(&s));
    REFUSED("a tile is 0x64", s.tile.size[0] = 0, sketch_load(&s));
    REFUSED("a tile is 64x2147483647", s.tile.size[1] = INT32_MAX, sketch_load(&s));
    REFUSED("cannot share the 64x3 tile", s.tile.size[1] = 3, sketch_load(&s));
}

Test(misuse, values) {
    HeddleValue v;
    HeddleExpr x;
    REFUSED("to<64x64 f16> = from1<64x64 f32>", s.to.type = HEDDLE_F16,
            sketch_store(&s, sketch_load(&s)));
    REFUSED("to<32x64 f32> = from1<64x64 f32>", v = sketch_load(&s), s.tile.size[0] = 32,
            sketch_store(&s, v));
    REFUSED("values have one size", x = sketch_element(&s), s.tile.size[0] = 32,
            sketch_store_formula(&s, sum(b, x, sketch_element(&s))));
    REFUSED("has no size", sketch_store_formula(&s, one(b)));
    REFUSED("a broadcast value", x = sketch_element(&s), s.from.extent[0].index = 0,
            heddle_build_update(b, sketch_load(&s), x));
    REFUSED("at most 31 LDS buffers", v = sketch_load(&s);
            for (int i = 0; i < 32; i++) heddle_build_store_lds(b, v));
    REFUSED("needs 262144 bytes of LDS", s.tile.size[0] = 1024,
            heddle_build_store_lds(b, sketch_load(&s)));
    REFUSED("1024 operations", for (int i = 0; i < 1024; i++) sketch_load(&s));
}

static HeddleExpr is_odd(HeddleBuilder *b) {
    return heddle_build_less(b, ranged(b, 0, 1), one(b));
}

Test(misuse, conditions_and_scalars) {
    HeddleValue v;
    HeddleExpr x;
    REFUSED("lacks its heddle_build_end_if", heddle_build_if(b, is_odd(b)));
    REFUSED("no if is open", heddle_build_loop(b, ranged(b, 0, 9)), heddle_build_end_if(b));
    REFUSED("no loop is open", heddle_build_loop(b, one(b)), heddle_build_if(b, is_odd(b)),
            heddle_build_end_loop(b));
    REFUSED("has its else already", heddle_build_if(b, is_odd(b)), heddle_build_else(b),
            heddle_build_else(b));
    REFUSED("does not come from heddle_build_less", heddle_build_if(b, one(b)));
    REFUSED("is a condition", sum(b, one(b), is_odd(b)));
    REFUSED("depends on a value's elements",
            heddle_build_if(b, heddle_build_less(b, sketch_element(&s), one(b))));
    REFUSED("used only inside it", heddle_build_if(b, is_odd(b)), v = sketch_load(&s),
            heddle_build_else(b), sketch_store(&s, v), heddle_build_end_if(b));
    REFUSED("one i32", s.from.type = HEDDLE_I32, heddle_build_scalar(b, sketch_load(&s)));
    REFUSED("a scalar only where it is set", heddle_build_if(b, is_odd(b)),
            x = heddle_build_scalar(b, heddle_build_fill(b, HEDDLE_I32, (int32_t[]){1, 1}, one(b))),
            heddle_build_end_if(b), heddle_build_loop(b, x), heddle_build_end_loop(b));
    REFUSED("to holds indices", heddle_build_load_integer(b, s.to.pointer, one(b), one(b)),
            sketch_store(&s, sketch_load(&s)));
}

Test(misuse, reductions_multiplies_and_atomics) {
    HeddleValue v;
    REFUSED("not by step", heddle_build_reduce(b, HEDDLE_STEP_DIVIDE, 0, sketch_element(&s)));
    REFUSED("and no 2", heddle_build_reduce(b, HEDDLE_STEP_ADD, 2, sketch_element(&s)));
    REFUSED("nothing to reduce", heddle_build_reduce(b, HEDDLE_STEP_ADD, 0, one(b)));
    REFUSED("the same all along axis 0", s.from.extent[0].index = 0,
            heddle_build_reduce(b, HEDDLE_STEP_ADD, 0, sketch_element(&s)));
    REFUSED("atomics take f32 or i32", s.to.type = HEDDLE_F16,
            heddle_build_atomic_add(b, &s.to, &s.tile, sketch_load(&s)));
    REFUSED("lie differently", v = sketch_load(&s),
            heddle_build_multiply(b, &(HeddleMultiply){{v, v}}));
    REFUSED("sizes agree", v = sketch_load(&s), s.tile.size[1] = 32,
            heddle_build_multiply(b, &(HeddleMultiply){{v, sketch_load(&s)}}));
    REFUSED("scales must be e8m0", v = sketch_load(&s),
            heddle_build_multiply(b, &(HeddleMultiply){{v, v}, .scale = {v}}));
}

Test(misuse, loops) {
    HeddleValue v;
    HeddleExpr x;
    HeddleBuffer buffer;
    REFUSED("lack their heddle_build_end_loop", heddle_build_loop(b, one(b)));
    REFUSED("no loop is open", heddle_build_end_loop(b));
    REFUSED("a K loop is open already", heddle_build_k_loop(b, one(b), 1),
            heddle_build_k_loop(b, one(b), 1));
    REFUSED("a step cannot be 0", heddle_build_k_loop(b, one(b), 0));
    REFUSED("at most 8 deep", for (int i = 0; i < 9; i++) heddle_build_loop(b, one(b)));
    REFUSED("used only inside it", heddle_build_loop(b, one(b)), v = sketch_load(&s),
            heddle_build_end_loop(b), sketch_store(&s, v));
    REFUSED("used only inside it", heddle_build_loop(b, one(b)),
            buffer = heddle_build_store_lds(b, sketch_load(&s)), heddle_build_end_loop(b),
            heddle_build_load_lds(b, buffer));
    REFUSED("a counter is used only", x = heddle_build_loop(b, one(b)), heddle_build_end_loop(b),
            sketch_store_formula(&s, sum(b, x, sketch_element(&s))));
    REFUSED("a counter is used only", s.tile.origin[0] = heddle_build_loop(b, one(b)),
            heddle_build_end_loop(b), heddle_build_loop(b, one(b)), sketch_load(&s),
            heddle_build_end_loop(b));
}

/* The statements change a product `p` of bf16 operands. */
#define PRODUCT_REFUSED(words, ...)                                                      \
    REFUSED(words, s.from.type = HEDDLE_BF16;                                            \
            HeddleProduct p = {.factor = {s.from, s.from}, .tile = s.tile, .step = 128}; \
            __VA_ARGS__; heddle_build_product(b, &p))

Test(misuse, products) {
    PRODUCT_REFUSED("instruction for bf16 by f16", p.factor[1].type = HEDDLE_F16);
    PRODUCT_REFUSED("one expression as their extent", p.factor[1].extent[1] = one(b));
    PRODUCT_REFUSED("k must be at least 1", p.factor[0].extent[1] = ranged(b, 0, 9));
    PRODUCT_REFUSED("rows must be at least 1", p.factor[1].extent[0] = ranged(b, 0, 9));
    PRODUCT_REFUSED("a tile is 64x0", p.step = 0);
    PRODUCT_REFUSED("K step of 24", p.step = 24);
    PRODUCT_REFUSED("tile side of 48", p.tile.size[0] = 48);
    PRODUCT_REFUSED("less than 16 bytes apart", p.factor[0].extent[0] = ranged(b, 1, 99));
    PRODUCT_REFUSED("multiples of 32", p.factor[0].type = HEDDLE_F4, p.tile.origin[0] = one(b));
    PRODUCT_REFUSED("to fill whole bytes", p.factor[0].type = HEDDLE_F6,
                    p.factor[0].ld = ranged(b, 32, 99));
    PRODUCT_REFUSED("scales must be e8m0", p.scale[0] = s.from);
    PRODUCT_REFUSED("divided by 32", p.factor[0].type = HEDDLE_F8, p.scale[0] = s.from,
                    p.scale[0].type = HEDDLE_E8M0);
}

/* Kernel1 holds LoadTiled2, ForLoop3 and StoreTiled7; the loop, StoreLDS4, LoadLDS5 and Assign6.
 * Each edge leads to the node of the next number. */
static HeddleGraph *looping_kernel(bool multiplies) {
    Sketch s = sketch_start(HEDDLE_F32, HEDDLE_F32);
    HeddleBuilder *b = s.builder;
    HeddleValue total = sketch_load(&s);
    HeddleExpr counter = heddle_build_loop(b, heddle_build_integer(b, 2));
    HeddleValue part = heddle_build_load_lds(b, heddle_build_store_lds(b, total));
    if (multiplies)
        part = heddle_build_product(
            b, &(HeddleProduct){.factor = {s.from, s.from}, .tile = s.tile, .step = 16});
    heddle_build_update(b, total, sum(b, counter, heddle_build_element(b, part)));
    heddle_build_end_loop(b);
    sketch_store(&s, total);
    return sketch_finish(&s);
}

static void join(HeddleGraph *graph, HeddleEdgeKind kind, uint32_t from, uint32_t to) {
    assert_ok(heddle_graph_add_edge(graph, (HeddleEdgeInfo){kind, {from}, {to}, 0}, NULL));
}

static void append(HeddleGraph *graph, const char *kind) {
    HeddleNode node;
    assert_ok(heddle_graph_add_node(graph, kind, NULL, &node));
    join(graph, HEDDLE_EDGE_SEQUENCE, 7, node.index);
}

#define EDIT_REFUSED(words, ...)                                          \
    do {                                                                  \
        HeddleGraph *g = looping_kernel(false);                           \
        __VA_ARGS__;                                                      \
        expect_failure(heddle_graph_compile(g, &(HeddleCode){0}), words); \
        heddle_graph_destroy(g);                                          \
    } while (0)

Test(misuse, edits_of_the_control_graph) {
    EDIT_REFUSED("cycle", join(g, HEDDLE_EDGE_SEQUENCE, 7, 2));
    EDIT_REFUSED("the Kernel is there", heddle_graph_remove_node(g, (HeddleNode){1}));
    EDIT_REFUSED("inside the kernel", heddle_graph_remove_edge(g, (HeddleEdge){6}));
    EDIT_REFUSED("inside the kernel", heddle_graph_remove_edge(g, (HeddleEdge){6}),
                 join(g, HEDDLE_EDGE_ELSE, 3, 7));
    EDIT_REFUSED("written before it is read", heddle_graph_remove_node(g, (HeddleNode){2}),
                 join(g, HEDDLE_EDGE_BODY, 1, 3));
    EDIT_REFUSED("one Kernel", append(g, "Kernel"));
    EDIT_REFUSED("only passes add", append(g, "Barrier"));
    EDIT_REFUSED("only passes add", append(g, "Signal"));
    EDIT_REFUSED("names its tile", append(g, "Prefetch"));
    EDIT_REFUSED("has a formula", append(g, "Reduce"));
    EDIT_REFUSED("has a result", append(g, "Position"));
    EDIT_REFUSED("one i32", append(g, "ReadScalar"));
    EDIT_REFUSED("has a condition", append(g, "Conditional"));
    EDIT_REFUSED("has a formula", append(g, "Assign"));
    EDIT_REFUSED("has a count", append(g, "ForLoop"));
    EDIT_REFUSED("names its tile", append(g, "CopyToLDS"));
    EDIT_REFUSED("sizes agree", append(g, "Multiply"));
    EDIT_REFUSED("bare control graph", heddle_graph_destroy(g), heddle_graph_create(&g));
}

/* Takes a node, with its body, out of its chain and puts it after or inside another. */
static void move_node(HeddleGraph *graph, uint32_t node, HeddleEdgeKind kind, uint32_t target) {
    HeddleEdgeInfo info, in = {0};
    uint32_t next = 0;
    for (HeddleEdge edge = {0}; (edge = heddle_graph_next_edge(graph, edge)).index;) {
        assert_ok(heddle_graph_edge(graph, edge, &info));
        bool leaves = info.from.index == node && info.kind == HEDDLE_EDGE_SEQUENCE;
        next = leaves ? info.to.index : next;
        in = info.to.index == node ? info : in;
        if (leaves || info.to.index == node)
            assert_ok(heddle_graph_remove_edge(graph, edge));
    }
    if (next && in.from.index)
        join(graph, in.kind, in.from.index, next);
    for (HeddleEdge edge = {0}; (edge = heddle_graph_next_edge(graph, edge)).index;) {
        assert_ok(heddle_graph_edge(graph, edge, &info));
        if (info.from.index == target && info.kind == kind) {
            assert_ok(heddle_graph_remove_edge(graph, edge));
            join(graph, HEDDLE_EDGE_SEQUENCE, node, info.to.index);
            break;
        }
    }
    join(graph, kind, target, node);
}

Test(misuse, moved_nodes_compile_or_are_blamed) {
    enum { NODES = 12, TRIALS = 400 };
    Random random = {1};
    int compiled = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        HeddleGraph *graph = looping_kernel(true);
        for (int moves = 1 + trial % 2; moves > 0; moves--) {
            uint32_t node = (uint32_t)random_between(&random, 2, NODES);
            HeddleEdgeKind kind = trial % 5 ? HEDDLE_EDGE_SEQUENCE : HEDDLE_EDGE_BODY;
            move_node(graph, node, kind, (uint32_t)random_between(&random, 1, NODES));
        }
        char *text;
        HeddleStatus status = heddle_graph_assembly(graph, &text);
        cr_expect(status == HEDDLE_OK || status == HEDDLE_INVALID, "trial %d: %s", trial,
                  heddle_error_message());
        compiled += status == HEDDLE_OK;
        free(text);
        heddle_graph_destroy(graph);
    }
    cr_expect(compiled > 0 && compiled < TRIALS / 2, "%d compiled", compiled);
}
