/* Each of the verifier's rules, seen to fire on a GEMM's graph with one fault. The rules of a
 * caller's program are in tests/runtime/builder/. */
#include "tests/graph/lowered.h"

typedef struct {
    Graph *graph;
    GraphForm form;
} Check;

static void verify(void *context) {
    const Check *check = context;
    graph_verify(check->graph, check->form, HEDDLE_INTERNAL);
}

static NodeId first(const Graph *graph, OpKind kind) {
    EACH_NODE (node, &graph->control)
        if (kind_of(graph, node) == kind)
            return node;
    cr_assert_fail("there is no %s", op_kind_name(kind));
    return (NodeId){0};
}

static Operation *the(const Graph *graph, OpKind kind) {
    return operation_at(graph, first(graph, kind));
}

static Value *stored(const Graph *graph) {
    return value_at(graph, the(graph, OP_STORE_TILED)->operands[0].value);
}

static EdgeId join(Graph *graph, EdgeKind kind, OpKind from, OpKind to) {
    return control_add_edge(&graph->control, kind, first(graph, from), first(graph, to));
}

static GemmClass small_class(const Target *target) {
    HeddleGemm gemm = plain_gemm(256, 256, 256);
    gemm.type_d = HEDDLE_BF16;
    return target == &target_gfx950 ? class_of(gemm, 64, 64, 64)
                                    : class_for(target, gemm, (HeddleConfig){0});
}

/* The statements break the graph `g`, which is sound after `pass`. */
#define BREAKS_ON(target, pass, rule, ...)                          \
    do {                                                            \
        Graph graph, *g = &graph;                                   \
        GemmClass kernel = small_class(target);                     \
        Check check = {g, lower_through(g, &kernel, pass)};         \
        assert_ok(arena_run(&g->arena, verify, &check));            \
        __VA_ARGS__;                                                \
        expect_failure(arena_run(&g->arena, verify, &check), rule); \
        arena_free(&g->arena);                                      \
    } while (0)
#define BREAKS(...) BREAKS_ON(&target_gfx950, __VA_ARGS__)

Test(verify, the_shape_of_a_built_graph) {
    BREAKS("build", "cycle", join(g, EDGE_SEQUENCE, OP_STORE_TILED, OP_FOR_LOOP));
    BREAKS("build", "the Kernel is there", control_remove_node(&g->control, g->kernel));
    BREAKS("build", "the Kernel is there", join(g, EDGE_CARRIED, OP_ASSIGN, OP_KERNEL));
    BREAKS("build", "one Kernel", graph_add_operation(g, OP_KERNEL, &(Operation){0}));
    BREAKS("build", "only what exists", control_add_node(&g->control, OP_NOP, NULL));
    BREAKS("build", "only what exists", the(g, OP_MULTIPLY)->operands[1].value.index = 999);
    BREAKS("build", "only what exists", the(g, OP_LOAD_TILED)->tile.index = 999);
    BREAKS("build", "inside the kernel", graph_add_operation(g, OP_NOP, &(Operation){0}));
    BREAKS("build", "a body is a chain", join(g, EDGE_BODY, OP_FOR_LOOP, OP_LOAD_TILED));
    BREAKS("build", "stays in one body", join(g, EDGE_SEQUENCE, OP_MULTIPLY, OP_STORE_TILED));
    BREAKS("build", "Carried edges have a distance", g->control.edges.at[1].distance = 1);
}

Test(verify, the_operations_of_a_built_graph) {
    BREAKS("build", "a value is written before", the(g, OP_ASSIGN)->result.value.index++);
    BREAKS("build", "has a formula", the(g, OP_ASSIGN)->assign.formula.index = 0);
    BREAKS("build", "have one size", stored(g)->size[0] = 16);
    BREAKS("build", "a broadcast value", stored(g)->uniform_along[1] = true);
    BREAKS("build", "sizes agree", value_at(g, the(g, OP_LOAD_TILED)->result.value)->size[1] = 8);
    BREAKS("build", "the type that the matrix instruction",
           value_at(g, the(g, OP_MULTIPLY)->result.value)->type = HEDDLE_F16);
    BREAKS("build", "tile's type and size", stored(g)->type = HEDDLE_F16);
    BREAKS("build", "names its tile", the(g, OP_LOAD_TILED)->tile.index = 0);
    BREAKS("build", "has a count", the(g, OP_FOR_LOOP)->loop.count.index = 0);
    BREAKS("build", "at least once",
           the(g, OP_FOR_LOOP)->loop.count = index_of(g, g->workgroup[0]));
    BREAKS("build", "all lanes run",
           the(g, OP_FOR_LOOP)->loop.count = expr_plus(&g->exprs, index_of(g, g->lane), 1));
}

Test(verify, tiled_mapped_and_unrolled_graphs) {
    BREAKS("tile", "have layouts", stored(g)->layout.index = 0);
    BREAKS("tile", "have one layout",
           stored(g)->layout = value_at(g, the(g, OP_LOAD_TILED)->result.value)->layout);
    BREAKS("stage-lds", "a buffer is written before",
           the(g, OP_LOAD_LDS)->buffer = graph_add_buffer(g, (Buffer){.name = "empty"}));
    BREAKS("map-accesses", "has an address",
           the(g, OP_STORE_TILED)->access.address.offset.index = 0);
    BREAKS("map-accesses", "has an address",
           the(g, OP_LOAD_LDS)->access.address.lds_offset.index = 0);
    BREAKS("lower-multiplies", "lies in one fragment", the(g, OP_MULTIPLY)->operands[0].first++);
    BREAKS("lower-multiplies", "lies in one fragment", the(g, OP_MULTIPLY)->result.first = 4096);
}

Test(verify, addressed_graphs) {
    BREAKS("lower-addresses", "only inside its loop",
           the(g, OP_STORE_TILED)->access.address.offset =
               index_of(g, the(g, OP_FOR_LOOP)->loop.counter));
    BREAKS("lower-addresses", "hardware's indices",
           the(g, OP_STORE_TILED)->access.address.guard = index_of(g, g->tiles.at[1].origin[0]));
    BREAKS("lower-addresses", "inside the allocation", g->lds_bytes /= 4);
    BREAKS("lower-addresses", "inside the allocation",
           the(g, OP_LOAD_LDS)->access.address.lds_offset =
               expr_plus(&g->exprs, index_of(g, g->lane), g->lds_bytes - 64));
}

static void cut_off(Graph *graph, NodeId node, NodeId parent) {
    EACH_EDGE_IN (edge, &graph->control, node)
        control_remove_edge(&graph->control, edge);
    control_add_edge(&graph->control, EDGE_BODY, parent, node);
}

Test(verify, ordered_graphs) {
    BREAKS("simplify", "position of its own", the(g, OP_WAIT)->position = 1 << 30);
    BREAKS("simplify", "position of its own",
           the(g, OP_WAIT)->position = the(g, OP_ASSIGN)->position);
    BREAKS("order-memory", "positions follow the edges", Operation *a = the(g, OP_BARRIER),
           *b = the(g, OP_WAIT), old = *a;
           a->position = b->position, b->position = old.position);
    BREAKS("simplify", "follows the other users", cut_off(g, first(g, OP_STORE_TILED), g->kernel));
}

Test(verify, hopper_graphs) {
    BREAKS_ON(&target_sm90a, "lower-addresses", "has a map",
              tile_at(g, the(g, OP_TMA_LOAD)->tile)->tensor.map_offset = 0);
    BREAKS_ON(&target_sm90a, "lower-addresses", "its place in LDS",
              the(g, OP_TMA_LOAD)->tma.lds_offset.index = 0);
    BREAKS_ON(&target_sm90a, "simplify", "inside the allocation", g->lds_bytes /= 2);
    BREAKS_ON(&target_sm90a, "simplify", "inside the allocation",
              the(g, OP_MULTIPLY)->multiply.lds_offsets[1] = expr_int(&g->exprs, g->lds_bytes));
    BREAKS_ON(&target_sm90a, "simplify", "only inside its loop",
              the(g, OP_SIGNAL)->sync.value = index_of(g, the(g, OP_FOR_LOOP)->loop.counter));
}
