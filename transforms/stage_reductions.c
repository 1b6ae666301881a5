/* A Reduce across the workgroup becomes one across each wave. Where several waves share the axis,
 * each then leaves its part in LDS, and all of them combine the parts in the same order. */
#include "transforms/passes.h"

#include "support/integers.h"
#include "support/types.h"

/* The buffer has a row for each wave along the axis. */
static Access access_part(Graph *graph, ValueId value, int axis, ExprId wave) {
    const Value *part = value_at(graph, value);
    int bytes = type_bits(part->type) / 8;
    bool is_single = part->uniform_along[!axis];
    DimId place[] = {coordinates_split(&graph->coordinates, "part", wave),
                     is_single ? (DimId){0} : layout_of(graph, value)->axis[!axis]};
    DimId offset =
        coordinates_join_constant(&graph->coordinates, "lds_offset", DIMS(place[0], place[1]),
                                  SIZES((is_single ? 1 : part->size[!axis]) * bytes, bytes));
    return (Access){.address.lds_offset = index_of(graph, offset),
                    .elements = value_elements(graph, value),
                    .width = 1,
                    .bytes = bytes};
}

static void combine_waves(Rewrite *body, ValueId result, Reduce reduce, DimId wave) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Value value = *value_at(graph, result);
    int waves = (int)dim_at(&graph->coordinates, wave)->size, axis = reduce.axis;
    int length = value.uniform_along[!axis] ? 1 : value.size[!axis];
    BufferId parts = graph_add_buffer(graph, (Buffer){"parts",
                                                      value.type,
                                                      {waves, length},
                                                      1,
                                                      waves,
                                                      length * type_bits(value.type) / 8,
                                                      .stages = 1});
    Operation store = {.operands[0].value = result,
                       .buffer = parts,
                       .access = access_part(graph, result, axis, index_of(graph, wave))};
    ExprId partners = expr_int(pool, layout_of(graph, result)->spread[axis].lane_bits);
    ExprId place = expr_binary(pool, EXPR_AND, index_of(graph, graph->lane), partners);
    store.access.address.active =
        expr_both(pool, is_owner(graph, result, axis), expr_less(pool, place, expr_int(pool, 1)));
    rewrite_add(body, OP_STORE_LDS, &store);

    ScalarType type = scalar_type_of(value.type);
    ExprId combined =
        expr_binary(pool, reduce.combine, expr_operand(pool, type, 0), expr_operand(pool, type, 1));
    for (int i = 0; i < waves; i++) {
        ValueId part = i ? graph_add_value(graph, value) : result;
        rewrite_add(body, OP_LOAD_LDS,
                    &(Operation){.result.value = part,
                                 .buffer = parts,
                                 .access = access_part(graph, part, axis, expr_int(pool, i))});
        if (i)
            rewrite_add(body, OP_ASSIGN,
                        &(Operation){.result.value = result,
                                     .operands = {{result}, {part}},
                                     .assign.formula = combined});
    }
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
    VEC_EACH (node, body->old) {
        Operation *operation = operation_at(graph, *node);
        rewrite_keep(body, *node);
        if (kind_of(graph, *node) != OP_REDUCE || operation->reduce.scope != ACROSS_WORKGROUP)
            continue;
        operation->reduce.scope = ACROSS_WAVE;
        const int *size = value_at(graph, operation->result.value)->size;
        Spread spread = layout_of(graph, operation->result.value)->spread[operation->reduce.axis];
        if (spread.lane_bits == IRREGULAR)
            graph_fail(graph, HEDDLE_UNSUPPORTED,
                       "%d lanes share a %dx%d tile too irregularly to reduce it; make the number "
                       "of waves a power of two",
                       graph_threads(graph), size[0], size[1]);
        if (dim_at(&graph->coordinates, spread.wave)->size > 1)
            combine_waves(body, operation->result.value, operation->reduce, spread.wave);
    }
}

void stage_reductions(Graph *graph) {
    rewrite_bodies(graph, stage_body);
}
