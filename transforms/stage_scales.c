/* Block scales that run along k have only a few bytes of each row for a K step, yet each row costs
 * a cache line. So an iteration copies a bundle of B steps, for just that fraction of the rows.
 *
 * Part j is fraction j % B of the rows, for the steps of bundle j / B. It is copied with step
 * j - (B - 1), so a bundle is complete with its first step. LDS holds a ring of bundles, and the
 * last step, which runs first, lies where step -1 would. */
#include "transforms/staging.h"

#include "support/integers.h"

static const Chunk DWORD = {4, 4};

static void copy_last_step_into_ring(const Staging *staging, ScaleRing ring) {
    Graph *graph = staging->graph;
    Coordinates *coordinates = &graph->coordinates;
    const int *size = buffer_at(graph, staging->buffer)->size;
    Turns turns = take_turns(staging, size[0] * size[1] / DWORD.bytes, 1);
    DimId digits[2];
    coordinates_flatten(coordinates, turns.chunk, SIZES(size[1] / DWORD.bytes), digits);
    Place place = {digits[0], coordinates_join_constant(coordinates, "byte", DIMS(digits[1]),
                                                        SIZES(DWORD.bytes))};
    Address source = source_address(staging, place, 0);
    place.byte = coordinates_split(
        coordinates, "byte",
        expr_plus(&graph->exprs, index_of(graph, place.byte), (ring.steps - 1) * size[1]));
    copy_through_registers(staging, &staging->copies->stores, DWORD, &turns, source,
                           lds_offset_of(graph, staging->buffer, place));
}

/* The tile of part number `counter`. */
static TileId part_tile(const Staging *staging, ScaleRing ring) {
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    Tile part = *tile_at(graph, staging->tile);
    ExprId fraction = expr_modulo(pool, index_of(graph, staging->counter), ring.bundle_steps);
    part.size[0] /= ring.bundle_steps;
    part.origin[0] = coordinates_split(
        &graph->coordinates, "origin",
        expr_add(pool, index_of(graph, part.origin[0]), expr_times(pool, fraction, part.size[0])));
    part.origin[1] =
        coordinates_split(&graph->coordinates, "origin",
                          expr_binary(pool, EXPR_DISTANCE, index_of(graph, part.origin[1]),
                                      expr_times(pool, fraction, part.size[1])));
    part.size[1] *= ring.bundle_steps;
    return graph_add_tile(graph, part);
}

static void copy_parts(const Staging *last, const Staging *others, ScaleRing ring) {
    Graph *graph = last->graph;
    ExprPool *pool = &graph->exprs;
    Coordinates *coordinates = &graph->coordinates;
    Staging staging = *others;
    staging.tile = part_tile(others, ring);
    const Tile *part = tile_at(graph, staging.tile);
    int bytes = part->size[0] * part->size[1];
    Turns turns = take_turns(&staging, bytes / DWORD.bytes, 1);
    DimId digits[2];
    coordinates_flatten(coordinates, turns.chunk, SIZES(part->size[1] / DWORD.bytes), digits);
    DimId column = coordinates_swizzle(coordinates, digits[1], digits[0], staging.buffer.index);
    Address source = memory_address(
        graph, staging.tile, digits[0],
        coordinates_join_constant(coordinates, "byte", DIMS(column), SIZES(DWORD.bytes)), false);
    /* A bundle may run past the end of its rows, which only matters on the last. */
    ExprId short_by = expr_subtract(pool, part->tensor.ld_bytes, tile_room(graph, staging.tile, 1));
    source.limit = expr_at_least(pool, expr_subtract(pool, source.limit, short_by), 0);
    ExprId start =
        expr_times(pool, expr_modulo(pool, index_of(graph, staging.counter), ring.steps), bytes);

    staging.iteration = expr_plus(pool, others->iteration, ring.bundle_steps - 1);
    copy_straight(&staging, DWORD, &turns, source, start);
    staging.copies = last->copies;
    for (int early = 0; early < ring.bundle_steps - 1; early++) {
        staging.iteration = expr_int(pool, early);
        copy_straight(&staging, DWORD, &turns, source, start);
    }
}

bool copy_scales_in_bundles(const Staging *last, const Staging *others) {
    Graph *graph = last->graph;
    Buffer *buffer = buffer_at(graph, last->buffer);
    StagedTile tile = buffer_geometry(graph, buffer, NULL);
    ScaleRing ring = scale_ring(&tile, graph->stages);
    if (!graph->bundles_scales || graph->descends_k || buffer->type != graph->target->scale_type ||
        !ring.steps || tensor_is_indexed(&tile_at(graph, last->tile)->tensor) ||
        !can_copy_straight(last, DWORD) || is_ragged(last, DWORD))
        return false;
    buffer->bundle_steps = ring.bundle_steps;
    buffer->row_bytes *= ring.steps;
    ExprId step = expr_plus(&graph->exprs, others->iteration, ring.steps);
    buffer->ring_position = coordinates_split(&graph->coordinates, "ring_position",
                                              expr_modulo(&graph->exprs, step, ring.steps));
    copy_last_step_into_ring(last, ring);
    copy_parts(last, others, ring);
    return true;
}
