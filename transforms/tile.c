/* Gives every value a layout: which wave and lane holds each of its elements.
 *
 * A Multiply takes the layouts of its matrix instruction. The values of any other operation share
 * one. What is left is laid out so that neighbouring lanes touch neighbouring memory. */
#include "transforms/passes.h"

#include "support/integers.h"
#include "support/types.h"

#include <string.h>

/* Values that are alike in these share a layout, so that an Assign can combine them. */
typedef struct {
    int operand; /* or MULTIPLY_OPERANDS for a result */
    int size[2], run, k, is_swizzled, widening;
} Likeness;

typedef struct {
    Likeness likeness;
    LayoutId layout;
} KnownLayout;

typedef Vec(KnownLayout) KnownLayouts;

DimId element_dim(Graph *graph, int count) {
    return coordinates_source(&graph->coordinates, "element", DIM_ELEMENT, count,
                              VARIES_BY_ELEMENT);
}

static bool is_loaded_swizzled(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control)
        if (operation_at(graph, node)->result.value.index == value.index)
            return tile_at(graph, operation_at(graph, node)->tile)->tensor.swizzled;
    return false;
}

/* By what factor an Assign has widened the value; 1 if none has. */
static int widening_of(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control) {
        const Operation *assign = operation_at(graph, node);
        HeddleType from = value_at(graph, assign->operands[0].value)->type;
        if (kind_of(graph, node) == OP_ASSIGN && assign->result.value.index == value.index &&
            is_widened_to(from, value_at(graph, value)->type))
            return 16 / type_bits(from);
    }
    return 1;
}

static LayoutId matrix_layout(Graph *graph, KnownLayouts *known, MatrixShape shape, Likeness like) {
    VEC_EACH (old, *known)
        if (memcmp(&old->likeness, &like, sizeof like) == 0)
            return old->layout;
    const MatrixLowering *lowering = matrix_lowering(graph);
    LayoutId layout = like.operand == MULTIPLY_OPERANDS
                          ? lowering->result_layout(graph, shape, like.size)
                          : lowering->operand_layout(graph, shape, like.size, like.operand,
                                                     like.is_swizzled, like.widening);
    vec_push(&graph->arena, *known, (KnownLayout){like, layout});
    return layout;
}

static void tile_multiply(Graph *graph, const Operation *multiply, KnownLayouts *known) {
    MatrixShape shape = multiply_shape(graph, multiply);
    int widening = widening_of(graph, multiply->operands[MULTIPLY_A].value);
    for (int operand = MULTIPLY_OPERANDS; operand >= 0; operand--) {
        bool is_result = operand == MULTIPLY_OPERANDS;
        ValueId id = is_result ? multiply->result.value : multiply->operands[operand].value;
        if (!id.index)
            continue;
        Value *value = value_at(graph, id);
        Likeness like = {operand, {value->size[0], value->size[1]}, .run = shape.result_run};
        if (!is_result) {
            like.run = shape.run[operand == MULTIPLY_B];
            like.k = shape.k;
            like.widening = widening;
            like.is_swizzled = is_loaded_swizzled(graph, id);
        }
        LayoutId layout = matrix_layout(graph, known, shape, like);
        if (value->layout.index && value->layout.index != layout.index)
            graph_fail(graph, HEDDLE_UNSUPPORTED,
                       "two products need %s to lie differently across the lanes; pass it through "
                       "LDS, or load it twice",
                       value->name);
        value->layout = layout;
    }
}

/* Every thread holds the one element. */
static LayoutId single_layout(Graph *graph) {
    DimId only = element_dim(graph, 1);
    return graph_add_layout(graph,
                            (Layout){.axis = {only, only},
                                     .replica = coordinates_tile(&graph->coordinates, "thread",
                                                                 DIMS(graph->wave, graph->lane)),
                                     .count = {1, 1},
                                     .run = 1,
                                     .fragment = 1});
}

/* Of threads that take their places `along` axis `inner` first. */
static void set_spread(Graph *graph, Layout *layout, int inner, int along) {
    int lanes = graph->target->lanes;
    DimId waves[2] = {graph->wave};
    if (along > lanes)
        coordinates_flatten(&graph->coordinates, graph->wave, SIZES(along / lanes), waves);
    bool regular = along % lanes == 0 || lanes % along == 0;
    layout->spread[inner] =
        (Spread){regular ? MIN(along, lanes) - 1 : IRREGULAR, waves[1], along * layout->run,
                 layout->run, MIN(along, lanes) * layout->run};
    layout->spread[!inner] = (Spread){regular ? MAX(lanes - along, 0) : IRREGULAR, waves[0],
                                      graph_threads(graph) / along, 1, MAX(lanes / along, 1)};
}

static LayoutId coalesced_layout(Graph *graph, ValueId id, int inner) {
    Coordinates *coordinates = &graph->coordinates;
    Value value = *value_at(graph, id);
    int threads = graph_threads(graph), length = value.size[inner], rows = value.size[!inner];
    int run = (int)alignment_of(length, graph->target->access_bytes * 8 / type_bits(value.type));
    if (length * rows == 1)
        return single_layout(graph);
    for (; run; run /= 2) {
        int along = threads;
        while (length / run % along || threads % along)
            along--;
        if (rows % (threads / along))
            continue;
        Layout layout = {.run_axis = inner, .run = run, .fragment = run};
        layout.count[inner] = length / along;
        layout.count[!inner] = rows / (threads / along);
        DimId digits[3], places[2];
        coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                            SIZES(layout.count[inner] / run, run), digits);
        coordinates_flatten(coordinates,
                            coordinates_tile(coordinates, "thread", DIMS(graph->wave, graph->lane)),
                            SIZES(along), places);
        layout.axis[inner] =
            coordinates_tile(coordinates, "along", DIMS(digits[1], places[1], digits[2]));
        layout.axis[!inner] = coordinates_tile(coordinates, "row", DIMS(digits[0], places[0]));
        set_spread(graph, &layout, inner, along);
        return graph_add_layout(graph, layout);
    }
    graph_fail(graph, HEDDLE_UNSUPPORTED, "%d lanes cannot share the %dx%d tile of %s evenly",
               threads, value.size[0], value.size[1], value.name);
}

static bool share_layout(Graph *graph, const Operation *assign) {
    Value *result = value_at(graph, assign->result.value);
    bool changed = false;
    EACH_OPERAND (operand, assign) {
        Value *other = value_at(graph, operand->value);
        if (computed_layout(graph, assign->result.value).index == other->layout.index)
            continue;
        if (result->layout.index && other->layout.index)
            graph_fail(graph, HEDDLE_UNSUPPORTED,
                       "%s and %s lie differently across the lanes; pass one through LDS",
                       result->name, other->name);
        result->layout.index = other->layout.index = result->layout.index | other->layout.index;
        changed = true;
    }
    return changed;
}

static void spread_layouts(Graph *graph) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH_NODE (node, &graph->control)
            if (kind_of(graph, node) != OP_MULTIPLY &&
                operation_at(graph, node)->result.value.index)
                changed |= share_layout(graph, operation_at(graph, node));
    }
}

/* Whole tiles of memory decide first, then anything else. */
static void tile_the_rest(Graph *graph, bool matrices_only) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        const Tensor *tensor = &tile_at(graph, operation->tile)->tensor;
        ValueId value = operation_data(operation).value;
        if (!value.index || value_at(graph, value)->layout.index ||
            (matrices_only && !tensor->ld_bytes.index))
            continue;
        value_at(graph, value)->layout = coalesced_layout(graph, value, tensor->inner);
        spread_layouts(graph);
    }
}

static bool is_only_stored(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (operation->result.value.index == value.index && kind_of(graph, node) != OP_ASSIGN)
            return false;
        for (int i = 0; i < MAX_OPERANDS; i++)
            if (operation->operands[i].value.index == value.index && !operation->tile.index)
                return false;
    }
    return true;
}

/* A run of narrow results is less than a whole access, and fills only part of a memory sector. */
static void widen_stores(Graph *graph) {
    EACH_VALUE (id, graph) {
        Value *value = value_at(graph, id);
        if (layout_of(graph, id)->traded.index && type_bits(value->type) < 32 &&
            type_bits(value->type) >= 8 && !value->uniform_along[0] && !value->uniform_along[1] &&
            !value->block[0] && is_only_stored(graph, id))
            value->layout = layout_of(graph, id)->traded;
    }
}

void tile_values(Graph *graph) {
    KnownLayouts known = {0};
    EACH_NODE (node, &graph->control)
        if (kind_of(graph, node) == OP_MULTIPLY)
            tile_multiply(graph, operation_at(graph, node), &known);
    spread_layouts(graph);
    tile_the_rest(graph, true);
    tile_the_rest(graph, false);
    widen_stores(graph);
}
