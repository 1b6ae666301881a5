/* The start that the builder's tests share: a kernel from one square matrix to another. */
#pragma once

#include "heddle/graph.h"
#include "tests/runtime/requests.h"

typedef struct {
    HeddleBuilder *builder;
    HeddleTensor from, to;
    HeddleTile tile;
} Sketch;

typedef struct {
    void *from, *to;
    int32_t side;
} SketchArguments;

static inline Sketch sketch_named(const char *name, HeddleType from, HeddleType to, int multiple) {
    Sketch sketch = {.from.type = from, .to.type = to, .tile.size = {64, 64}};
    HeddleBuilderOptions options = {sizeof options, .name = name};
    assert_ok(heddle_builder_create(&options, &sketch.builder));
    sketch.from.pointer = heddle_build_pointer_argument(sketch.builder, "from", 16);
    sketch.to.pointer = heddle_build_pointer_argument(sketch.builder, "to", 16);
    HeddleExpr side = heddle_build_integer_argument(sketch.builder, "side", 1, 4096, multiple);
    for (int axis = 0; axis < 2; axis++)
        sketch.from.extent[axis] = sketch.to.extent[axis] = side;
    return sketch;
}

static inline Sketch sketch_start(HeddleType from, HeddleType to) {
    return sketch_named("sketch", from, to, 32);
}

static inline HeddleValue sketch_load(const Sketch *sketch) {
    return heddle_build_load(sketch->builder, &sketch->from, &sketch->tile);
}

static inline HeddleExpr sketch_element(const Sketch *sketch) {
    return heddle_build_element(sketch->builder, sketch_load(sketch));
}

static inline void sketch_store(const Sketch *sketch, HeddleValue value) {
    heddle_build_store(sketch->builder, &sketch->to, &sketch->tile, value);
}

static inline void sketch_store_formula(const Sketch *sketch, HeddleExpr formula) {
    sketch_store(sketch, heddle_build_assign(sketch->builder, sketch->to.type, formula));
}

static inline HeddleGraph *sketch_finish(const Sketch *sketch) {
    HeddleGraph *graph;
    assert_ok(heddle_builder_finish(sketch->builder, &graph));
    return graph;
}
