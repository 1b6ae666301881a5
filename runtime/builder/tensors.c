/* Tiles of device memory: loads, stores and products. */
#include "runtime/builder/builder.h"

#include "support/integers.h"
#include "support/types.h"

#include <inttypes.h>

static Bounds known(const HeddleBuilder *builder, ExprId expr) {
    return expr_at(&builder->graph->exprs, expr)->bounds;
}

static bool is_multiple(const HeddleBuilder *builder, ExprId expr, int64_t power_of_two) {
    return expr_alignment(&builder->graph->exprs, expr, power_of_two) == power_of_two;
}

static ExprId read_ld(HeddleBuilder *builder, const HeddleTensor *given, const Tensor *tensor) {
    ExprPool *pool = &builder->graph->exprs;
    ExprId length = tensor->extent[tensor->inner];
    ExprId ld = given->ld.index ? index_of_handle(builder, given->ld, "ld", 0) : length;
    if (known(builder, ld).max < known(builder, length).min)
        misuse(builder, "ld of %s is at most %" PRId64 ", and its inner extent at least %" PRId64,
               tensor->name, known(builder, ld).max, known(builder, length).min);
    int bits = type_bits(tensor->type), group = 8 / (int)alignment_of(bits, 8);
    if (!is_multiple(builder, ld, group))
        unsupported(builder, "ld of %s must be known to be a multiple of %d, to fill whole bytes",
                    tensor->name, group);
    ExprId groups = expr_over(pool, ld, group);
    int group_bytes = group * bits / 8;
    if (known(builder, groups).max * group_bytes > INT32_MAX)
        groups = expr_convert(pool, SCALAR_I64, groups);
    return expr_times(pool, groups, group_bytes);
}

/* The type has been checked. */
static Tensor read_tensor(HeddleBuilder *builder, const HeddleTensor *given) {
    Tensor tensor = {.type = given->type, .inner = given->inner};
    tensor.pointer = pointer_of_handle(builder, given->pointer);
    tensor.name = graph_pointer_name(builder->graph, tensor.pointer);
    if (given->inner != 0 && given->inner != 1)
        misuse(builder, "the inner axis of %s is %d, and not 0 or 1", tensor.name, given->inner);
    for (int axis = 0; axis < 2; axis++)
        if (given->extent[axis].index)
            tensor.extent[axis] = index_of_handle(builder, given->extent[axis], "an extent", 0);
    if (tensor.extent[0].index && tensor.extent[1].index)
        tensor.ld_bytes = read_ld(builder, given, &tensor);
    else if (given->ld.index)
        misuse(builder, "%s has an ld, which needs both extents", tensor.name);
    else
        tensor.inner = tensor.extent[1].index != 0;
    return tensor;
}

static Tensor read_matrix(HeddleBuilder *builder, const HeddleTensor *given) {
    Tensor tensor = read_tensor(builder, given);
    if (!tensor.ld_bytes.index)
        misuse(builder, "%s needs both extents", tensor.name);
    return tensor;
}

static void read_origin(HeddleBuilder *builder, const HeddleTile *tile, ExprId origin[2]) {
    check_tile_size(builder, tile->size);
    for (int axis = 0; axis < 2; axis++)
        origin[axis] = tile->origin[axis].index
                           ? index_of_handle(builder, tile->origin[axis], "an origin", 0)
                           : expr_int(&builder->graph->exprs, 0);
}

/* All K steps but the last read whole accesses across a ragged edge, into the next row. Says why
 * that cannot be done, if it cannot. */
static HeddleStatus check_rows(HeddleBuilder *builder, const Tensor *tensor, ExprId origin) {
    int access_bytes = builder->graph->target->access_bytes, bits = type_bits(tensor->type);
    /* As many as fill whole accesses; fp6 is held to those of fp4. */
    int whole = access_bytes * 8 / (bits < 8 ? 4 : bits);
    bool ragged = !is_multiple(builder, tensor->extent[tensor->inner], whole) ||
                  (tensor->inner == 0 && !is_multiple(builder, origin, whole));
    Bounds ld = known(builder, tensor->ld_bytes);
    if (ragged && bits < 8)
        return fail(HEDDLE_UNSUPPORTED,
                    "%s is %s, so its extent and origin along the inner axis must be known to be "
                    "multiples of %d",
                    tensor->name, type_name(tensor->type), whole);
    if (ragged && tensor->inner == 0 && ld.min < access_bytes && ld.max >= access_bytes)
        return fail(
            HEDDLE_UNSUPPORTED,
            "the columns of %s may be less than %d bytes apart, or more; narrow the range of "
            "its ld, or make its extent and origin along axis 0 multiples of %d",
            tensor->name, access_bytes, whole);
    return HEDDLE_OK;
}

static bool follows_k(HeddleBuilder *builder, const Tensor *tensor, const ExprId origin[2],
                      int size) {
    ExprPool *pool = &builder->graph->exprs;
    if (!builder->k_depth || builder->k_depth != builder->program.depth ||
        !tensor->ld_bytes.index || builder->k_step % size)
        return false;
    int ratio = builder->k_step / size;
    /* Without rows, and with gathered ones along k, there may be no next row to read into. */
    bool has_rows = tensor->inner == 1 ||
                    (!tensor->indices.index && known(builder, tensor->extent[0]).min >= 1);
    return has_rows && is_power_of_two(ratio) && is_multiple(builder, builder->k, ratio) &&
           tensor->extent[1].index == expr_over(pool, builder->k, ratio).index &&
           origin[1].index == expr_over(pool, builder->k_origin, ratio).index;
}

/* Which rows an access picks; none, all. */
typedef struct {
    HeddleExpr indices, count;
} Picked;

static TileId add_tile(HeddleBuilder *builder, const HeddleTensor *given, const HeddleTile *tile,
                       const Picked *picked, bool stores) {
    if (!given || !tile)
        misuse(builder, "the %s is NULL", tile ? "tensor" : "tile");
    if (stores || (!is_small_float(given->type) && given->type != HEDDLE_E8M0))
        check_value_type(builder, given->type);
    Tensor tensor = picked ? read_matrix(builder, given) : read_tensor(builder, given);
    if (picked) {
        tensor.indices = indices_of_handle(builder, picked->indices);
        tensor.stored_rows = tensor.extent[!tensor.inner];
        tensor.extent[!tensor.inner] = index_of_handle(builder, picked->count, "the count", 0);
    }
    if (stores)
        vec_push(&builder->graph->arena, builder->stored, tensor.name);
    ExprId origin[2];
    read_origin(builder, tile, origin);
    bool steps = !stores && follows_k(builder, &tensor, origin, tile->size[1]);
    if (!steps)
        check_value_type(builder, given->type);
    if (steps && check_rows(builder, &tensor, origin[0]) != HEDDLE_OK) {
        if (type_bits(tensor.type) < 8)
            arena_escape(&builder->graph->arena, HEDDLE_UNSUPPORTED);
        steps = false;
    }
    TileId id = build_tile(&builder->program, &tensor, origin, tile->size);
    tile_at(builder->graph, id)->follows_k = steps;
    return id;
}

/* A broadcast is spread out unless the tensor has no extent just where the value is uniform. */
static ValueId value_for(HeddleBuilder *builder, TileId tile, HeddleValue handle) {
    const Tensor *tensor = &tile_at(builder->graph, tile)->tensor;
    return tensor->ld_bytes.index ? whole_value_of_handle(builder, handle)
                                  : value_of_handle(builder, handle);
}

HeddleValue heddle_build_load(HeddleBuilder *builder, const HeddleTensor *tensor,
                              const HeddleTile *tile) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    TileId from = add_tile(builder, tensor, tile, NULL, false);
    return (HeddleValue){build_load(&builder->program, from).index};
}

HeddleValue heddle_build_gather(HeddleBuilder *builder, const HeddleTensor *tensor,
                                const HeddleTile *tile, HeddleExpr indices, HeddleExpr count) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    TileId from = add_tile(builder, tensor, tile, &(Picked){indices, count}, false);
    return (HeddleValue){build_load(&builder->program, from).index};
}

void heddle_build_store(HeddleBuilder *builder, const HeddleTensor *tensor, const HeddleTile *tile,
                        HeddleValue value) {
    BUILD_OR_RETURN(builder);
    TileId to = add_tile(builder, tensor, tile, NULL, true);
    build_store(&builder->program, to, value_for(builder, to, value));
}

void heddle_build_scatter(HeddleBuilder *builder, const HeddleTensor *tensor,
                          const HeddleTile *tile, HeddleExpr indices, HeddleExpr count,
                          HeddleValue value) {
    BUILD_OR_RETURN(builder);
    TileId to = add_tile(builder, tensor, tile, &(Picked){indices, count}, true);
    build_store(&builder->program, to, value_for(builder, to, value));
}

HeddleValue heddle_build_atomic_add(HeddleBuilder *builder, const HeddleTensor *tensor,
                                    const HeddleTile *tile, HeddleValue value) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    TileId to = add_tile(builder, tensor, tile, NULL, true);
    if (tensor->type != HEDDLE_F32 && tensor->type != HEDDLE_I32)
        unsupported(builder, "atomics take f32 or i32, not %s", type_name(tensor->type));
    return (HeddleValue){
        build_atomic_add(&builder->program, to, value_for(builder, to, value)).index};
}

void heddle_build_fence(HeddleBuilder *builder) {
    BUILD_OR_RETURN(builder);
    build_fence(&builder->program);
}

static Tensor read_product_operand(HeddleBuilder *builder, const HeddleTensor *given,
                                   ExprId origin) {
    Tensor tensor = read_matrix(builder, given);
    if (check_rows(builder, &tensor, origin) != HEDDLE_OK)
        arena_escape(&builder->graph->arena, HEDDLE_UNSUPPORTED);
    return tensor;
}

static void read_scale(HeddleBuilder *builder, const HeddleProduct *given, int side,
                       Product *product) {
    const Tensor *operand = &product->operand[side];
    check_scale_types(builder, given->scale[side].type, operand->type);
    Tensor scale = read_product_operand(builder, &given->scale[side], product->origin[side]);
    int block = builder->graph->target->scale_block;
    ExprId blocks = expr_over(&builder->graph->exprs, operand->extent[1], block);
    if (!is_multiple(builder, operand->extent[1], block) ||
        scale.extent[0].index != operand->extent[0].index || scale.extent[1].index != blocks.index)
        misuse(builder, "%s needs the rows of %s, and its k (a known multiple of %d) divided by %d",
               scale.name, operand->name, block, block);
    product->scale[side] = scale;
}

static Product read_product(HeddleBuilder *builder, const HeddleProduct *given) {
    ExprPool *pool = &builder->graph->exprs;
    Product product = {.size = {given->tile.size[0], given->tile.size[1]}, .step = given->step};
    read_origin(builder, &given->tile, product.origin);
    for (int side = 0; side < 2; side++) {
        if (!is_small_float(given->factor[side].type))
            check_value_type(builder, given->factor[side].type);
        check_tile_size(builder, (int32_t[]){product.size[side], product.step});
        index_of_handle(builder, given->factor[side].extent[0], "an operand's rows", 1);
        product.operand[side] =
            read_product_operand(builder, &given->factor[side], product.origin[side]);
        if (given->scale[side].pointer.index)
            read_scale(builder, given, side, &product);
    }
    ExprId k = index_of_handle(builder, given->factor[0].extent[1], "k", 1);
    if (k.index != product.operand[1].extent[1].index)
        misuse(builder, "%s and %s must have one expression as their extent along axis 1",
               product.operand[0].name, product.operand[1].name);
    product.first_step = expr_int(pool, 0);
    product.step_count = count_steps(pool, k, product.step);
    return product;
}

HeddleValue heddle_build_product(HeddleBuilder *builder, const HeddleProduct *product) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    if (!product)
        misuse(builder, "the product is NULL");
    Product checked = read_product(builder, product);
    return (HeddleValue){build_product(&builder->program, &checked).index};
}
