/* Where elements lie: across lanes, and in LDS. */
#include "graph/builder.h"
#include "support/integers.h"
#include "tests/graph/lowered.h"
#include "transforms/passes.h"
#include "transforms/storage.h"

#include <stdlib.h>

static const struct {
    HeddleType type;
    HeddleScale scale;
    HeddleConfig config;
} cases[] = {
#define CONFIG(m, n, k, along_m, along_n, rows) \
    {.tile_m = m, .tile_n = n, .tile_k = k, .waves_m = along_m, .waves_n = along_n, .mfma = rows}
    {HEDDLE_BF16, .config = CONFIG(128, 64, 64, 2, 2, 16)},
    {HEDDLE_F16, .config = CONFIG(96, 64, 32, 3, 1, 32)},
    {HEDDLE_F32, .config = CONFIG(64, 48, 32, 1, 3, 16)},
    {HEDDLE_F64, .config = CONFIG(32, 32, 16, 2, 1, 16)},
    {HEDDLE_I8, .config = CONFIG(64, 32, 64, 1, 1, 32)},
    {HEDDLE_F8, HEDDLE_SCALE_BLOCK, CONFIG(64, 32, 128, 2, 2, 16)},
    {HEDDLE_F6, .config = CONFIG(64, 32, 128, 2, 1, 32)},
    {HEDDLE_F4, HEDDLE_SCALE_BLOCK_SWIZZLED, CONFIG(64, 64, 256, 2, 2, 16)},
};

static void for_each_case(const char *last, void (*check)(Graph *graph)) {
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        HeddleGemm gemm = plain_gemm(1024, 1024, 1024);
        gemm.type_a = cases[i / 2].type;
        gemm.type_d = gemm.type_a == HEDDLE_F64  ? HEDDLE_F64
                      : gemm.type_a == HEDDLE_I8 ? HEDDLE_I32
                                                 : HEDDLE_BF16;
        gemm.scale_a = gemm.scale_b = cases[i / 2].scale;
        gemm.trans_a = gemm.scale_a == HEDDLE_SCALE_BLOCK_SWIZZLED || i % 2;
        GemmClass kernel = class_for(&target_gfx950, gemm, cases[i / 2].config);
        Graph graph;
        lower_through(&graph, &kernel, last);
        check(&graph);
        arena_free(&graph.arena);
    }
}

/* Every element has `copies` holders, and runs are neighbours. */
static void check_layout(const Graph *graph, ValueId id, int copies) {
    const Value *value = value_at(graph, id);
    const Layout *layout = layout_of(graph, id);
    int elements = value->size[0] * value->size[1];
    int *holders = calloc((size_t)elements, sizeof *holders);
    bool right = true;
    for (Point point = {.graph = graph}; right && point.thread < graph_threads(graph);
         point.thread++) {
        int64_t at[2], previous = 0;
        for (point.element = 0; right && point.element < value_elements(graph, id);
             point.element++) {
            for (int axis = 0; axis < 2; axis++) {
                at[axis] = index_at(point, layout->axis[axis]);
                right &= at[axis] >= 0 && at[axis] < value->size[axis];
            }
            right &= layout->pairs_rows || point.element % layout->run == 0 ||
                     at[layout->run_axis] == previous + 1;
            previous = at[layout->run_axis];
            holders[right ? at[0] * value->size[1] + at[1] : 0]++;
        }
    }
    for (int i = 0; i < elements; i++)
        right &= holders[i] == copies;
    cr_expect(right, "%s of %s", value->name, graph->name);
    free(holders);
}

/* An operand is shared by the waves that lie along the other operand. */
static void check_layouts(Graph *graph) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        bool multiplies = kind_of(graph, node) == OP_MULTIPLY;
        if (multiplies || kind_of(graph, node) == OP_STORE_TILED)
            check_layout(graph, operation_data(operation).value, 1);
        for (int i = MULTIPLY_A; multiplies && i <= MULTIPLY_SCALE_B; i++)
            if (operation->operands[i].value.index)
                check_layout(graph, operation->operands[i].value, graph->waves[!(i % 2)]);
    }
}

Test(layouts, of_products_cover_their_tiles_evenly) {
    for_each_case("tile", check_layouts);
}

Test(layouts, of_plain_tiles_hold_each_element_once) {
    static const int sizes[][3] = {{64, 64, 4}, {48, 8, 3}, {2, 192, 2}, {1024, 1, 1}, {20, 16, 1}};
    static const HeddleType types[] = {HEDDLE_F8, HEDDLE_F16, HEDDLE_F64};
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(types); i++) {
        const int *size = sizes[i / COUNT_OF(types)];
        Graph graph;
        graph_init(&graph);
        graph_start_kernel(&graph, &target_gfx950, "plain", size[2], 1, 1);
        Builder builder = builder_start(&graph);
        ValueId value = build_zeros(&builder, types[i % COUNT_OF(types)], size);
        tile_values(&graph);
        check_layout(&graph, value, 1);
        arena_free(&graph.arena);
    }
}

/* An offset that comes back from its place shows that no two places share one. */
static void check_buffers(Graph *graph) {
    for (BufferId id = {1}; id.index < (uint16_t)graph->buffers.count; id.index++) {
        Buffer buffer = *buffer_at(graph, id);
        int bytes = buffer.rows * buffer.row_bytes;
        DimId offset = coordinates_source(&graph->coordinates, "offset", DIM_ELEMENT, bytes,
                                          VARIES_BY_ELEMENT);
        Place place = place_at_lds_offset(graph, id, offset);
        DimId again = lds_offset_of(graph, id, place);
        uint8_t flip = (uint8_t)(alignment_of(buffer_panel(&buffer).columns, 16) - 1);
        coordinates_set_swizzle(&graph->coordinates, id.index,
                                &(SwizzlePattern){{flip & 5, flip & 2, 0, flip}});
        bool right = true;
        for (Point point = {.graph = graph}; point.element < bytes; point.element += 3)
            right &= index_at(point, place.row) < buffer.rows &&
                     index_at(point, place.byte) < buffer.row_bytes &&
                     index_at(point, again) == point.element;
        cr_expect(right, "%s of %s", buffer.name, graph->name);
    }
    cr_expect_geq(graph->buffers.count, 3);
}

Test(layouts, lds_offsets_and_places_undo_each_other) {
    for_each_case("stage-lds", check_buffers);
}
