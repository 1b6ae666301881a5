/* Coordinate edges, and walking them. */
#include "support/random.h"
#include "tests/graph/lowered.h"

Test(coordinates, tile_undoes_flatten_and_a_walk_agrees) {
    Random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        Graph graph;
        graph_init(&graph);
        graph_start_kernel(&graph, &target_gfx950, "k", 1, 1, 1);
        Coordinates *coordinates = &graph.coordinates;
        int64_t middle = random_between(&random, 1, 6), fastest = random_between(&random, 1, 9);
        DimId element = coordinates_source(coordinates, "e", DIM_ELEMENT, 5, VARIES_BY_ELEMENT);
        DimId whole = coordinates_tile(coordinates, "whole", DIMS(element, graph.lane)), digits[3];
        coordinates_flatten(coordinates, whole, SIZES(middle, fastest), digits);
        DimId again = coordinates_tile(coordinates, "again", DIMS(digits[0], digits[1], digits[2]));
        DimId joined = coordinates_join_constant(coordinates, "joined", DIMS(digits[2], digits[1]),
                                                 SIZES(100, 3));
        Walk walk = {.graph = coordinates};
        bool right = true;
        for (Point point = {.graph = &graph}; point.element < 5; point.element++) {
            walk_bind(&walk, expr_int(&graph.exprs, point.element), (ExprId){0}, (ExprId){0});
            ExprId walked = walk_resolve(&walk, index_of(&graph, joined));
            right &= !(expr_at(&graph.exprs, walked)->varies & VARIES_BY_ELEMENT);
            for (point.thread = 0; point.thread < 64; point.thread++) {
                int64_t index = point.element * 64 + point.thread;
                int64_t sum = index % fastest * 100 + index / fastest % middle * 3;
                right &= index_at(point, again) == index && index_at(point, joined) == sum &&
                         expr_evaluate(&graph.exprs, walked, leaf_at_point, &point) == sum;
            }
        }
        cr_expect(right, "digits of %ld and %ld", middle, fastest);
        arena_free(&graph.arena);
    }
}

Test(coordinates, a_swizzle_flips_what_its_pattern_says) {
    Random random = {2};
    for (int trial = 0; trial < 50; trial++) {
        Graph graph;
        graph_init(&graph);
        graph_start_kernel(&graph, &target_gfx950, "k", 2, 1, 1);
        Coordinates *coordinates = &graph.coordinates;
        DimId column = coordinates_source(coordinates, "e", DIM_ELEMENT, 16, VARIES_BY_ELEMENT);
        DimId row = coordinates_tile(coordinates, "row", DIMS(graph.wave, graph.lane));
        DimId swizzled = coordinates_swizzle(coordinates, column, row, 1);
        DimId other = coordinates_swizzle(coordinates, column, row, 2);
        SwizzlePattern pattern;
        for (int bit = 0; bit < SWIZZLE_BITS; bit++)
            pattern.flips[bit] = (uint8_t)random_between(&random, 0, 15);
        coordinates_set_swizzle(coordinates, 1, &pattern);
        bool right = true;
        for (Point point = {&graph, .element = trial % 16}; point.thread < 128; point.thread++) {
            int expected = point.element;
            for (int bit = 0; bit < SWIZZLE_BITS; bit++)
                expected ^= point.thread >> bit & 1 ? pattern.flips[bit] : 0;
            right &=
                index_at(point, swizzled) == expected && index_at(point, other) == point.element;
        }
        cr_expect(right, "trial %d", trial);
        arena_free(&graph.arena);
    }
}
