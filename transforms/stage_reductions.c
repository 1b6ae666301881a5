/* A Reduce across the workgroup becomes one across each wave. Where several waves share the axis,
 * each then leaves its part in LDS, and all of them combine the parts in the same order. So do
 * waves that share K; and a cluster that does, in its first workgroup's LDS. */
#include "transforms/passes.h"

#include "support/integers.h"
#include "support/types.h"

static int tile_elements(const Value *value) {
    return (value->uniform_along[0] || value->block[0] ? 1 : value->size[0]) *
           (value->uniform_along[1] || value->block[1] ? 1 : value->size[1]);
}

/* The buffer has a row for each part. */
static Access access_part(Graph *graph, ValueId value, Reduce reduce, ExprId row) {
    Coordinates *coordinates = &graph->coordinates;
    const Value *part = value_at(graph, value);
    int bytes = type_bits(part->type) / 8, width = 1;
    DimId place = {0};
    if (!scope_has_axis(reduce.scope)) {
        /* Runs lie in the order of their lanes, which no banks conflict on. */
        const Layout *layout = layout_of(graph, value);
        DimId run[2], wave[2];
        width = MIN(layout->run, graph->target->access_bytes / bytes);
        coordinates_flatten(coordinates, element_dim(graph, value_elements(graph, value)),
                            SIZES(width), run);
        coordinates_flatten(coordinates, graph->wave, SIZES(graph->waves[0] * graph->waves[1]),
                            wave);
        place = coordinates_tile(coordinates, "place", DIMS(run[0], wave[1], graph->lane, run[1]));
    } else if (!part->uniform_along[!reduce.axis]) {
        place = layout_of(graph, value)->axis[!reduce.axis];
        if (part->block[reduce.axis])
            width = MIN(value_run(graph, value), graph->target->access_bytes / bytes);
    }
    DimId offset = coordinates_join_constant(
        coordinates, "lds_offset", DIMS(coordinates_split(coordinates, "part", row), place),
        SIZES(tile_elements(part) * bytes, bytes));
    return (Access){.address.lds_offset = index_of(graph, offset),
                    .elements = value_elements(graph, value),
                    .width = width,
                    .bytes = width * bytes};
}

static void add_zeroing(Rewrite *body, ValueId value) {
    Graph *graph = body->graph;
    ExprId zero = expr_zero(&graph->exprs, scalar_type_of(value_at(graph, value)->type));
    rewrite_add(body, OP_ASSIGN, &(Operation){.result.value = value, .assign.formula = zero});
}

/* Of the buffer's rows: the one that a wave fills, and those that it combines. */
typedef struct {
    int rows, count;
    ExprId own, first;
} Parts;

static Parts one_for_each(Graph *graph, DimId wave) {
    int waves = (int)dim_at(&graph->coordinates, wave)->size;
    return (Parts){waves, waves, index_of(graph, wave), expr_int(&graph->exprs, 0)};
}

/* A row for each stretch that one wave covers. Where waves take turns along the axis and a lane has
 * combined several of its stretches, the first stands for them. */
static Parts parts_of_blocks(Graph *graph, ValueId result, int axis) {
    ExprPool *pool = &graph->exprs;
    const Layout *layout = layout_of(graph, result);
    Spread spread = layout->spread[axis];
    int block = value_at(graph, result)->block[axis];
    int count = MAX(block * spread.held / (value_share(graph, result, axis) * spread.reach), 1);
    int stretch = spread.reach < spread.period ? MIN(spread.reach, block) : block / count;
    ExprId place = index_of(graph, layout->axis[axis]);
    return (Parts){value_at(graph, result)->size[axis] / stretch, count,
                   expr_over(pool, place, stretch),
                   expr_times(pool, expr_over(pool, place, block), block / stretch)};
}

/* `stores` is none, or the lanes that leave their wave's part. */
static void combine_waves(Rewrite *body, ValueId result, Reduce reduce, Parts rows, ExprId stores) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Value value = *value_at(graph, result);
    int length = tile_elements(&value);
    BufferId parts = graph_add_buffer(graph, (Buffer){"parts",
                                                      value.type,
                                                      {rows.rows, length},
                                                      1,
                                                      rows.rows,
                                                      length * type_bits(value.type) / 8,
                                                      .in_leader = reduce.scope == ACROSS_CLUSTER,
                                                      .stages = 1});
    Operation store = {.operands[0].value = result,
                       .buffer = parts,
                       .access = access_part(graph, result, reduce, rows.own)};
    store.access.address.active = stores;
    rewrite_add(body, OP_STORE_LDS, &store);

    ScalarType type = scalar_type_of(value.type);
    bool takes_all = reduce.scope != EARLIER_WAVES;
    ExprId so_far = expr_operand(pool, type, 0);
    ExprId combined = expr_binary(pool, reduce.combine, so_far, expr_operand(pool, type, 1));
    if (!takes_all)
        add_zeroing(body, result);
    for (int i = 0; i < rows.count - !takes_all; i++) {
        ValueId part = i || !takes_all ? graph_add_value(graph, value) : result;
        ExprId is_earlier = expr_less(pool, expr_int(pool, i), rows.own);
        rewrite_add(body, OP_LOAD_LDS,
                    &(Operation){.result.value = part,
                                 .buffer = parts,
                                 .access = access_part(graph, part, reduce,
                                                       expr_plus(pool, rows.first, i))});
        if (part.index != result.index)
            rewrite_add(body, OP_ASSIGN,
                        &(Operation){.result.value = result,
                                     .operands = {{result}, {part}},
                                     .assign.formula = takes_all ? combined
                                                                 : expr_select(pool, is_earlier,
                                                                               combined, so_far)});
    }
}

static void stage_along_axis(Rewrite *body, NodeId node) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Reduce reduce = operation_at(graph, node)->reduce;
    operation_at(graph, node)->reduce.scope = ACROSS_WAVE;
    ValueId result = operation_at(graph, node)->result.value;
    const int *size = value_at(graph, result)->size;
    Spread spread = layout_of(graph, result)->spread[reduce.axis];
    if (spread.lane_bits == IRREGULAR)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "%d lanes share a %dx%d tile too irregularly to reduce it; make the number "
                   "of waves a power of two",
                   graph_threads(graph), size[0], size[1]);
    Parts rows = value_at(graph, result)->block[reduce.axis]
                     ? parts_of_blocks(graph, result, reduce.axis)
                     : one_for_each(graph, spread.wave);
    if (rows.count <= 1) {
        if (reduce.scope == EARLIER_WAVES)
            add_zeroing(body, result);
        return;
    }
    ExprId place = expr_binary(pool, EXPR_AND, index_of(graph, graph->lane),
                               expr_int(pool, reduced_lane_bits(graph, result, reduce.axis)));
    combine_waves(body, result, reduce, rows,
                  expr_both(pool, is_owner(graph, result, reduce.axis),
                            expr_less(pool, place, expr_int(pool, 1))));
}

static void stage_along_k(Rewrite *body, NodeId node) {
    Graph *graph = body->graph;
    Operation own = *operation_at(graph, node);
    Reduce reduce = own.reduce;
    own.assign = (Assign){reduce.formula};
    control_remove_node(&graph->control, node);
    rewrite_add(body, OP_ASSIGN, &own);
    ValueId result = own.result.value;
    if (reduce.scope == ACROSS_K) {
        combine_waves(body, result, reduce, one_for_each(graph, layout_of(graph, result)->replica),
                      (ExprId){0});
        return;
    }
    if (!graph->cluster_shares_k || graph->cluster < 2)
        graph_fail(graph, HEDDLE_INVALID, "a Reduce across the cluster needs one that shares K");
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, graph->workgroup[0], SIZES(graph->cluster), digits);
    combine_waves(body, result, reduce, one_for_each(graph, digits[1]),
                  is_owner(graph, result, -1));
}

static void stage_body(Rewrite *body) {
    VEC_EACH (node, body->old) {
        bool reduces = kind_of(body->graph, *node) == OP_REDUCE;
        ReduceScope scope = reduces ? operation_at(body->graph, *node)->reduce.scope : WITHIN_LANE;
        if (!scope_has_axis(scope))
            stage_along_k(body, *node);
        else
            rewrite_keep(body, *node);
        if (scope == ACROSS_WORKGROUP || scope == EARLIER_WAVES)
            stage_along_axis(body, *node);
    }
}

void stage_reductions(Graph *graph) {
    rewrite_bodies(graph, stage_body);
}
