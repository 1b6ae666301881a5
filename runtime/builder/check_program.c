/* What the heddle_build_* calls ensure by the way they make a program, checked on the finished
 * graph. Expressions had their types and sizes checked as they were read. */
#include "runtime/builder/builder.h"

#include "graph/staging_geometry.h"
#include "graph/tensor_map.h"
#include "graph/verify.h"
#include "support/integers.h"
#include "support/types.h"

#include <string.h>

typedef struct {
    HeddleBuilder builder; /* only for the checks that it shares */
    Graph *graph;
    NodeId node;
    uint32_t *visited; /* by expression: the last node whose formula has it */
    bool *is_set;      /* by dimension */
    int64_t work;      /* a guess at the instructions so far */
    bool *is_used;     /* by tile */
} Checker;

/* Operations are unrolled, so this bounds the time and memory that a short program can ask for. An
 * access may take a branch and an address for each element. */
enum { MAX_WORK = 1 << 21, WORK_PER_ACCESS = 64, WORK_PER_MULTIPLY = 64 };

static void require(const Checker *checker, bool holds, const char *rule) {
    graph_require(checker->graph, checker->node, holds, HEDDLE_INVALID, rule);
}

static bool is_index(const Checker *checker, ExprId id, ScalarType type) {
    const Expr *node = expr_at(&checker->graph->exprs, id);
    return id.index && node->type == type && !(node->varies & VARIES_BY_OPERAND);
}

static bool is_count(const Checker *checker, ExprId id) {
    return is_index(checker, id, SCALAR_I32) &&
           expr_at(&checker->graph->exprs, id)->bounds.min >= 0;
}

static bool same_size(const int a[2], const int b[2]) {
    return a[0] == b[0] && a[1] == b[1];
}

static bool is_whole(const Value *value) {
    return !value->uniform_along[0] && !value->uniform_along[1];
}

static void add_work(Checker *checker, ValueId value, int64_t per_element) {
    const int *size = value_at(checker->graph, value)->size;
    checker->work +=
        ceil_div((int64_t)size[0] * size[1], graph_threads(checker->graph)) * per_element;
    if (checker->work > MAX_WORK)
        unsupported(checker, "the kernel is too long once unrolled; use loops, or smaller tiles");
}

static void check_settings(void *context) {
    const Checker *checker = context;
    Graph *graph = checker->graph;
    const Target *target = graph->target;
    int waves = graph_waves(graph);
    if (check_identifier(graph->name) != HEDDLE_OK)
        arena_escape(&graph->arena, HEDDLE_INVALID);
    if (waves > target->max_waves)
        misuse(checker, "a workgroup has 1 to %d waves, not %d", target->max_waves, waves);
    require(checker,
            target->tma_row_bytes ? is_power_of_two(graph->cluster)
                                  : graph->cluster == 1 && !graph->lends_registers,
            "a cluster is a power of two, and it and lent registers are for a target with TMA");
}

/* Which of a result, operands, a tile and a buffer the kind has. */
static void check_parts(const Checker *checker, OpKind kind, const Operation *operation) {
    unsigned given = 0, needed = 0, optional = 0; /* a bit for each operand */
    for (int i = 0; i < MAX_OPERANDS; i++)
        given |= (unsigned)(operation->operands[i].value.index != 0) << i;
    bool has_formula = kind == OP_ASSIGN || kind == OP_REDUCE;
    if (kind == OP_MULTIPLY)
        needed = 1 << MULTIPLY_A | 1 << MULTIPLY_B,
        optional = 1 << MULTIPLY_SCALE_A | 1 << MULTIPLY_SCALE_B;
    else if (has_formula)
        needed = kind == OP_REDUCE,
        optional = given & (given + 1) ? 0 : (1 << (MAX_OPERANDS - 2)) - 1;
    else if (kind == OP_CONDITIONAL)
        needed = !operation->conditional.condition.index;
    else
        needed = kind_has(kind, WRITES_MEMORY | WRITES_LDS) || kind == OP_READ_SCALAR;
    require(checker, (given & needed) == needed && !(given & ~(needed | optional)),
            "it has the operands of its kind");
    bool computes = has_formula || kind == OP_MULTIPLY || kind == OP_POSITION ||
                    kind_has(kind, READS_MEMORY | READS_LDS);
    require(checker, kind == OP_ATOMIC_ADD || computes == (operation->result.value.index != 0),
            "just loads and computations have a result");
    require(checker,
            kind_has(kind, READS_MEMORY | WRITES_MEMORY) == (operation->tile.index != 0) &&
                kind_has(kind, READS_LDS | WRITES_LDS) == (operation->buffer.index != 0),
            "an access names its tile or buffer");
}

static void check_values(Checker *checker, OpKind kind, const Operation *operation) {
    SliceUses slices;
    operation_slices(kind, operation, &slices);
    bool is_quantised = check_quantised(checker->graph, checker->node);
    for (int i = 0; i < slices.count; i++) {
        const Value *value = value_at(checker->graph, slices.at[i].value);
        bool may_be_packed =
            kind == OP_MULTIPLY || tile_at(checker->graph, operation->tile)->follows_k;
        bool is_narrow = is_small_float(value->type) || value->type == HEDDLE_E8M0;
        if (is_quantised ? !is_narrow && value->type != HEDDLE_I4 : !may_be_packed || !is_narrow)
            check_value_type(&checker->builder, value->type);
        check_tile_size(&checker->builder, value->size);
    }
}

/* A K step may hold less than a full row of weights that lanes will widen. */
static bool is_narrow_row(const Graph *graph, const Tile *tile) {
    const Tensor *tensor = &tile->tensor;
    int bytes = tensor->tma_tile[1] * type_bits(tensor->type) / 8;
    return tile->follows_k && tensor->inner && type_bits(tensor->type) <= 8 &&
           (2 * bytes == graph->target->tma_row_bytes || 4 * bytes == graph->target->tma_row_bytes);
}

static void check_tma(const Checker *checker, OpKind kind, const Tile *tile) {
    const Graph *graph = checker->graph;
    const Tensor *tensor = &tile->tensor;
    const int *size = tensor->tma_tile;
    int inner = tensor->inner;
    if (!size[0] && !size[1] && !tensor->map_offset && !tensor->edge_map_offset)
        return;
    require(checker,
            tensor->ld_bytes.index && !tensor_is_indexed(tensor) && size[0] && size[1] &&
                (size[inner] * type_bits(tensor->type) == 8 * graph->target->tma_row_bytes ||
                 is_narrow_row(graph, tile)),
            "TMA tiles have the target's rows, and are of a matrix");
    int stride = MAX(tensor->sharer_stride, 1), bits = type_bits(tensor->type);
    require(checker,
            kind == OP_LOAD_TILED
                ? tensor->map_offset &&
                      (!tile->follows_k ||
                       (tile->size[0] % size[0] == 0 && tile->size[1] % size[1] == 0 &&
                        is_power_of_two(tile_sharers(tile) * stride) &&
                        tile_sharers(tile) * stride <= graph_receivers(graph) &&
                        is_index(checker, tensor->reader, SCALAR_I32) &&
                        is_count(checker, tensor->readers) && (inner || !tensor->edge_map_offset)))
                : kind == OP_STORE_TILED && !inner && (bits == 16 || bits == 32) &&
                      size[1] % 8 == 0,
            "TMA tiles divide a K step's tile, which has readers, or store 16- or 32-bit columns, "
            "eight at a time");
    const int offsets[] = {tensor->map_offset, tensor->edge_map_offset};
    for (int i = 0; i < 2; i++)
        require(checker,
                !offsets[i] || (offsets[i] % TENSOR_MAP_ALIGNMENT == 0 &&
                                offsets[i] + TENSOR_MAP_BYTES <= (int)graph->argument_bytes &&
                                is_index(checker, tensor->layer, SCALAR_I32)),
                "a tensor map is aligned, lies among the arguments, and has a layer");
}

static void check_tile(const Checker *checker, OpKind kind, const Tile *tile) {
    const Graph *graph = checker->graph;
    const Tensor *tensor = &tile->tensor;
    bool is_matrix = tensor->extent[0].index && tensor->extent[1].index;
    /* Each element of a vector that is found by index is a row. */
    bool has_rows =
        is_matrix || (tensor_is_indexed(tensor) && tensor->extent[!tensor->inner].index);
    require(checker, is_index(checker, tensor->pointer, SCALAR_I64), "a tile has an i64 pointer");
    for (int axis = 0; axis < 2; axis++)
        require(checker,
                tensor->extent[axis].index
                    ? is_count(checker, tensor->extent[axis]) &&
                          is_count(checker, index_of(graph, tile->origin[axis]))
                    : !tile->origin[axis].index,
                "an origin has an extent, and both are i32 that cannot be negative");
    require(checker,
            has_rows ? is_count(checker, tensor->ld_bytes) ||
                           is_index(checker, tensor->ld_bytes, SCALAR_I64)
                     : !tensor->ld_bytes.index && tensor->inner == (tensor->extent[1].index != 0),
            "a matrix has ld_bytes that cannot be negative, and a vector lies along `inner`");
    require(checker,
            tensor_is_indexed(tensor)
                ? has_rows && is_count(checker, tensor->stored_rows) &&
                      (!tensor->indices.index || is_index(checker, tensor->indices, SCALAR_I64))
                : !tensor->indices.index && !tensor->index_divisor,
            "indices are a pointer, and pick among the stored_rows of a matrix");
    require(checker,
            tensor->pitch < 2 || (type_bits(tensor->type) % 8 == 0 && !tensor->swizzled &&
                                  !tensor->may_overrun && !tensor->tma_tile[0]),
            "a pitch is for whole bytes, which lanes move one element at a time");
    require(checker,
            !tensor->position.index ||
                (!has_rows && tensor->extent[tensor->inner].index && kind != OP_ATOMIC_ADD &&
                 expr_at(&graph->exprs, tensor->position)->type == SCALAR_I32),
            "a position is an i32, in a vector");
    for (int axis = 0; axis < 2; axis++)
        require(checker,
                !tensor->map_origin[axis].index ||
                    (tensor->map_offset &&
                     expr_at(&graph->exprs, tensor->map_origin[axis])->type == SCALAR_I32),
                "a map_origin is an i32, in a tensor map");
    require(checker,
            !(tile->follows_k || tensor->may_overrun) || (is_matrix && kind == OP_LOAD_TILED),
            "only the loads of a matrix follow k, or overrun");
    require(checker,
            !tensor->swizzled ||
                (tile->follows_k && tensor->type == graph->target->scale_type && tensor->inner &&
                 !tensor_is_indexed(tensor) && tile->size[0] % SWIZZLED_ROWS == 0),
            "what is swizzled is whole rows of block scales that follow k");
    require(checker,
            !tile->follows_k || tensor->map_offset || graph->stages <= MAX_STAGES ||
                ((tensor->block[1] || tensor_is_indexed(tensor)) && graph->target->tma_row_bytes),
            "only TMA fills more than 8 stages");
    check_tma(checker, kind, tile);
}

static void check_access(Checker *checker, OpKind kind, const Operation *access) {
    const Graph *graph = checker->graph;
    const Value *data = value_at(graph, operation_data(access).value);
    const Tile *tile = tile_at(graph, access->tile);
    const Buffer *buffer = buffer_at(graph, access->buffer);
    checker->is_used[access->tile.index] = true;
    add_work(checker, operation_data(access).value, WORK_PER_ACCESS);
    if (access->buffer.index) {
        require(checker,
                data->type == buffer->type && same_size(data->size, buffer->size) &&
                    (is_whole(data) || data->size[0] * data->size[1] == 1),
                "a value has its buffer's type and size, and is no broadcast");
        return;
    }
    check_tile(checker, kind, tile);
    for (int axis = 0; axis < 2 && access->result.value.index; axis++)
        require(
            checker,
            data->type == tile->tensor.type && same_size(data->size, tile->size) &&
                data->uniform_along[axis] == !tile->tensor.extent[axis].index,
            "a loaded value has its tile's type and size, and is uniform where that has no extent");
    require(checker,
            kind != OP_ATOMIC_ADD ||
                ((data->type == HEDDLE_F32 || data->type == HEDDLE_I32) &&
                 (!access->result.value.index || data->size[0] * data->size[1] == 1)),
            "atomics take f32 or i32, and return only a single element");
    require(checker,
            kind != OP_ATOMIC_MAX ||
                (data->type == HEDDLE_F32 && data->uniform_along[0] && data->uniform_along[1] &&
                 !tile->tensor.extent[0].index && !tile->tensor.extent[1].index),
            "an AtomicMax raises a single f32, to a value that is uniform along both axes");
}

/* Returns the steps that are made for each element. */
static int check_operands_of(const Checker *checker, const Operation *operation, ExprId id) {
    const Graph *graph = checker->graph;
    const Expr *node = expr_at(&graph->exprs, id);
    if (!(node->varies & VARIES_BY_OPERAND) || checker->visited[id.index] == checker->node.index)
        return 0;
    int steps = 1;
    checker->visited[id.index] = checker->node.index;
    for (int i = 0; i < expr_operand_count(node->op); i++)
        steps += check_operands_of(checker, operation, node->operand[i]);
    if (node->op != EXPR_OPERAND)
        return steps;
    ValueId value = operation->operands[node->value].value;
    require(checker, value.index && scalar_type_of(value_at(graph, value)->type) == node->type,
            "each $ of a formula is one of the operands, and has its type");
    return steps;
}

static void check_formula(Checker *checker, const Operation *operation, ExprId formula) {
    const Graph *graph = checker->graph;
    HeddleType type = value_at(graph, operation->result.value)->type;
    require(checker, formula.index && expr_at(&graph->exprs, formula)->type == scalar_type_of(type),
            "a formula gives i32 for a result that is an integer, f64 for f64, and else f32");
    add_work(checker, operation->result.value, 1 + check_operands_of(checker, operation, formula));
}

static void check_reduce(Checker *checker, const Operation *operation) {
    const Value *result = value_at(checker->graph, operation->result.value);
    Reduce reduce = operation->reduce;
    bool is_uniform[] = {true, true};
    check_formula(checker, operation, reduce.formula);
    add_work(checker, operation->result.value, WORK_PER_ACCESS);
    require(checker,
            reduce.combine == EXPR_ADD || reduce.combine == EXPR_MIN || reduce.combine == EXPR_MAX,
            "a Reduce combines by +, min or max");
    EACH_OPERAND (operand, operation)
        for (int axis = 0; axis < 2; axis++)
            is_uniform[axis] &= value_at(checker->graph, operand->value)->uniform_along[axis];
    require(checker,
            type_bits(result->type) >= 32 && !is_uniform[reduce.axis] &&
                result->uniform_along[reduce.axis] ==
                    (scope_has_axis(reduce.scope) && !result->block[reduce.axis]) &&
                (reduce.scope != EARLIER_WAVES || reduce.combine == EXPR_ADD) &&
                result->uniform_along[!reduce.axis] == is_uniform[!reduce.axis],
            "a Reduce gives its formula's type, and makes just its own axis uniform");
}

static void check_multiply(Checker *checker, const Operation *multiply) {
    const Graph *graph = checker->graph;
    bool are_whole = is_whole(value_at(graph, multiply->result.value));
    EACH_OPERAND (operand, multiply)
        are_whole &= is_whole(value_at(graph, operand->value));
    require(checker, are_whole, "a Multiply has no broadcast");
    MatrixShape shape = multiply_shape(checker->graph, multiply);
    add_work(checker, multiply->result.value,
             ceil_div(multiply_size(graph, multiply, 0)[1], shape.k) * shape.steps *
                     WORK_PER_MULTIPLY * graph->target->lanes / (shape.rows * shape.rows) +
                 1);
    for (int side = 0; side < 2; side++) {
        ValueId scales = multiply->operands[MULTIPLY_SCALE_A + side].value;
        if (scales.index && !value_at(graph, scales)->block[1])
            check_scale(&checker->builder, scales, multiply->operands[side].value);
    }
}

static void check_set_once(const Checker *checker, DimId dim, DimKind kind) {
    require(checker,
            dim_at(&checker->graph->coordinates, dim)->kind == kind && !checker->is_set[dim.index],
            "it sets a coordinate of its own, of kind loop or scalar as fits");
    checker->is_set[dim.index] = true;
}

static void check_node(void *context) {
    Checker *checker = context;
    Graph *graph = checker->graph;
    OpKind kind = kind_of(graph, checker->node);
    const Operation *operation = operation_at(graph, checker->node);
    const Value *result = value_at(graph, operation->result.value);
    check_parts(checker, kind, operation);
    check_values(checker, kind, operation);
    switch (kind_payload(kind)) {
    case PAYLOAD_LOOP:
        check_set_once(checker, operation->loop.counter, DIM_LOOP);
        require(checker,
                is_index(checker, operation->loop.count, SCALAR_I32) &&
                    dim_at(&graph->coordinates, operation->loop.counter)->size >=
                        MAX(expr_at(&graph->exprs, operation->loop.count)->bounds.max, 2),
                "a count is an i32, and the counter's size is at least that and 2");
        require(checker, !operation->loop.over_k || graph->stages, "a K loop has stages");
        break;
    case PAYLOAD_CONDITIONAL:
        require(checker,
                !operation->conditional.condition.index ||
                    is_index(checker, operation->conditional.condition, SCALAR_BOOL),
                "a condition is a comparison, without a $");
        break;
    case PAYLOAD_ACCESS: check_access(checker, kind, operation); break;
    case PAYLOAD_MULTIPLY: check_multiply(checker, operation); break;
    case PAYLOAD_ASSIGN: check_formula(checker, operation, operation->assign.formula); break;
    case PAYLOAD_REDUCE: check_reduce(checker, operation); break;
    case PAYLOAD_POSITION:
        add_work(checker, operation->result.value, WORK_PER_ACCESS);
        require(checker,
                result->type == HEDDLE_I32 && !result->uniform_along[operation->place.axis] &&
                    result->uniform_along[!operation->place.axis],
                "a Position is i32, and uniform just across its axis");
        break;
    case PAYLOAD_SCALAR: check_set_once(checker, operation->scalar.dim, DIM_SCALAR); break;
    default: break;
    }
}

/* The builder's messages get the node's line. */
static void check_at(Checker *checker, NodeId node, void (*check)(void *checker)) {
    Graph *graph = checker->graph;
    uint32_t line = graph->control.nodes.at[node.index].line;
    checker->node = node;
    HeddleStatus status = arena_run(&graph->arena, check, checker);
    if (status != HEDDLE_OK && line && strncmp(heddle_error_message(), "line ", 5) != 0)
        set_error_message("line %u: %s", line, heddle_error_message());
    if (status != HEDDLE_OK)
        arena_escape(&graph->arena, status);
}

/* `loop` is the VARIES_BY_LOOP bit of the innermost one. */
static void check_nesting(Checker *checker, NodeId parent, int depth, unsigned loop,
                          bool waves_differ) {
    Graph *graph = checker->graph;
    for (EdgeKind side = EDGE_BODY; side <= EDGE_ELSE; side++) {
        NodeList body = graph_body(graph, parent, side);
        VEC_EACH (node, body) {
            const Operation *operation = operation_at(graph, *node);
            OpKind kind = kind_of(graph, *node);
            DimId sets = kind == OP_FOR_LOOP      ? operation->loop.counter
                         : kind == OP_READ_SCALAR ? operation->scalar.dim
                                                  : (DimId){0};
            unsigned varies = expr_at(&graph->exprs, index_of(graph, sets))->varies;
            bool follows_k = tile_at(graph, operation->tile)->follows_k;
            bool needs_all_waves =
                follows_k || operation->buffer.index || kind == OP_FENCE ||
                (kind == OP_MULTIPLY && graph->target->matrix_reads_lds) ||
                (kind == OP_REDUCE && (operation->reduce.scope == ACROSS_WORKGROUP ||
                                       operation->reduce.scope == EARLIER_WAVES));
            checker->node = *node;
            require(checker, depth <= MAX_NESTING, "loops and ifs nest at most 16 deep");
            require(checker, kind != OP_READ_SCALAR || (varies & VARIES_BY_ANY_LOOP) == loop,
                    "a scalar has the depth of the loop that it is read in");
            require(checker, !follows_k || is_k_loop(graph, parent),
                    "a tile that follows k is loaded by a K loop itself");
            require(checker, !waves_differ || !needs_all_waves,
                    "LDS and fences are not used where each wave decides for itself");
            check_nesting(checker, *node, depth + 1, kind == OP_FOR_LOOP ? varies : loop,
                          waves_differ ||
                              (kind == OP_CONDITIONAL && !operation->conditional.condition.index));
        }
    }
}

/* By value: whether each set of the waves that share K has sums of its own in it. */
static bool *find_partial_sums(Graph *graph) {
    bool *is_partial = arena_new(&graph->arena, bool, graph->values.count);
    for (bool changed = graph->waves_k > 1; changed;) {
        changed = false;
        EACH_NODE (node, &graph->control) {
            const Operation *operation = operation_at(graph, node);
            bool writes = kind_of(graph, node) == OP_MULTIPLY;
            EACH_OPERAND (operand, operation)
                writes |= kind_of(graph, node) == OP_ASSIGN && is_partial[operand->value.index];
            changed |= writes && !is_partial[operation->result.value.index];
            is_partial[operation->result.value.index] |= writes;
        }
    }
    return is_partial;
}

static void check_shared_k(Checker *checker) {
    Graph *graph = checker->graph;
    const bool *is_partial = find_partial_sums(graph);
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        bool takes_partial = kind == OP_REDUCE
                                 ? operation->reduce.scope == ACROSS_K
                                 : kind == OP_ASSIGN && is_partial[operation->result.value.index];
        checker->node = node;
        EACH_OPERAND (operand, operation)
            require(checker, is_partial[operand->value.index] == takes_partial,
                    "waves that share K keep their sums to themselves, until a Reduce across K");
    }
}

static void check_indices_stay(Checker *checker) {
    Graph *graph = checker->graph;
    Names read = {0};
    VEC_EACH (tile, graph->tiles)
        if (tile->tensor.indices.index)
            vec_push(&graph->arena, read, graph_pointer_name(graph, tile->tensor.indices));
    VEC_EACH (node, graph->exprs.nodes)
        if (node->op == EXPR_LOAD)
            vec_push(&graph->arena, read, graph_pointer_name(graph, node->operand[0]));
    EACH_NODE (node, &graph->control) {
        const char *name = tile_at(graph, operation_at(graph, node)->tile)->tensor.name;
        checker->node = node;
        VEC_EACH (indices, read)
            require(checker,
                    !kind_has(kind_of(graph, node), WRITES_MEMORY) || !*indices ||
                        strcmp(*indices, name) != 0,
                    "what holds indices is not stored to");
    }
}

void check_program(Graph *graph) {
    Arena *arena = &graph->arena;
    Checker checker = {.builder.graph = graph,
                       .graph = graph,
                       .visited = arena_new(arena, uint32_t, graph->exprs.nodes.count),
                       .is_set = arena_new(arena, bool, graph->coordinates.dims.count),
                       .is_used = arena_new(arena, bool, graph->tiles.count)};
    uint32_t count = 0;
    check_at(&checker, graph->kernel, check_settings);
    EACH_NODE (node, &graph->control) {
        checker.node = node;
        require(&checker, ++count <= MAX_OPERATIONS,
                "a kernel has at most 1024 operations on tiles");
        /* The verifier speaks for nodes that were added to the control graph alone. */
        if (node.index >= graph->operations.count || !kind_has(kind_of(graph, node), IN_PROGRAMS))
            continue;
        check_at(&checker, node, check_node);
        operation_at(graph, node)->position = 0;
    }
    graph_verify_program(graph);
    check_nesting(&checker, graph->kernel, 0, 0, false);
    check_shared_k(&checker);
    check_indices_stay(&checker);
    /* Passes also look at tiles that no operation names, and which were not checked. */
    for (uint32_t i = 1; i < graph->tiles.count; i++)
        if (!checker.is_used[i])
            graph->tiles.at[i] = (Tile){.tensor.name = ""};
}
