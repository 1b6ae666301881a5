#include "graph/text/fields.h"

#include "support/integers.h"
#include "support/types.h"

#include <string.h>

#define CHOICES(function, ...)                                  \
    const char *function(unsigned number) {                     \
        static const char *const names[] = {__VA_ARGS__};       \
        return number < COUNT_OF(names) ? names[number] : NULL; \
    }

/* clang-format off */
CHOICES(scalar_type_name, [SCALAR_BOOL] = "bool", [SCALAR_I32] = "i32", [SCALAR_I64] = "i64",
        [SCALAR_F32] = "f32", [SCALAR_F64] = "f64")
CHOICES(coordinate_edge_name, [COORDINATE_TILE] = "Tile", [COORDINATE_FLATTEN] = "Flatten",
        [COORDINATE_JOIN] = "Join", [COORDINATE_SPLIT] = "Split",
        [COORDINATE_PASS_THROUGH] = "PassThrough", [COORDINATE_SWIZZLE] = "Swizzle")
CHOICES(sync_kind_name, [SYNC_LDS] = "lds", [SYNC_MEMORY] = "memory", [SYNC_RELEASE] = "release",
        [SYNC_ACQUIRE] = "acquire", [SYNC_WARPGROUP] = "warpgroup", [SYNC_CLUSTER] = "cluster",
        [SYNC_RESET] = "reset", [SYNC_PHASE] = "phase", [SYNC_BYTES] = "bytes",
        [SYNC_MULTIPLIES] = "multiplies", [SYNC_TMA_STORES] = "tma_stores",
        [SYNC_REGISTERS] = "registers", [SYNC_KERNELS] = "kernels",
        [SYNC_COPIES] = "copies")
static CHOICES(dim_kind_name, [DIM_DERIVED] = "derived", [DIM_WORKGROUP_X] = "workgroup_x",
        [DIM_WORKGROUP_Y] = "workgroup_y", [DIM_WORKGROUP_Z] = "workgroup_z", [DIM_WAVE] = "wave",
        [DIM_LANE] = "lane", [DIM_ELEMENT] = "element", [DIM_LOOP] = "loop", [DIM_RING] = "ring",
        [DIM_SCALAR] = "scalar")
static CHOICES(scope_name, [ACROSS_WORKGROUP] = "workgroup", [ACROSS_WAVE] = "wave",
        [WITHIN_LANE] = "lane", [ACROSS_K] = "k", [EARLIER_WAVES] = "earlier_waves",
        [ACROSS_CLUSTER] = "cluster")

static const char *element_type_name(unsigned type) {
    return type < TYPE_COUNT ? type_name(type) : NULL;
}

static const char *operator_name(unsigned op) {
    return op < EXPR_OP_COUNT ? expr_op_name(op) : NULL;
}

#define MEMBER(name) (((RECORD *)0)->name)
#define ONE_OR_MORE(Type, type) Type: type, Type *: type /* NOLINT(bugprone-macro-parentheses) */
#define TYPE_OF(name) _Generic(MEMBER(name), \
    TileId: FIELD_TILE, LayoutId: FIELD_LAYOUT, ValueId: FIELD_VALUE, NodeId: FIELD_NODE, \
    ONE_OR_MORE(BufferId, FIELD_BUFFER), ONE_OR_MORE(DimId, FIELD_DIM), \
    ONE_OR_MORE(ExprId, FIELD_EXPR), ONE_OR_MORE(Slice, FIELD_SLICE), \
    ONE_OR_MORE(bool, FIELD_FLAG), ONE_OR_MORE(int, FIELD_INT), unsigned: FIELD_INT, \
    uint8_t: FIELD_BYTE, int64_t: FIELD_LONG, const char *: FIELD_NAME, const Target *: FIELD_TARGET)
#define FIELD(name, ...) {#name, offsetof(RECORD, name), sizeof(__typeof__(MEMBER(name))), __VA_ARGS__}

/* A field that programs give, one that only passes set, and one that is not written as a field. */
#define GIVEN(name, ...) FIELD(name, TYPE_OF(name), .in_programs = true, __VA_ARGS__)
#define LOWERED(name, ...) FIELD(name, TYPE_OF(name), .in_programs = false, __VA_ARGS__)
#define ELSEWHERE(name) FIELD(name, .type = FIELD_ELSEWHERE)

#define ANY_INT .min = INT32_MIN, .max = INT32_MAX
#define AXIS .max = 1
#define SIDE .max = 1 << 20
#define ARGUMENT_BYTE .max = LAST_ARGUMENT_OFFSET

#define RECORD Graph
const Field kernel_fields[] = {
    GIVEN(name), GIVEN(target), GIVEN(last_pass, .key = "after"), GIVEN(waves, .min = 1, .max = 64),
    GIVEN(waves_k, .min = 1, .max = 16), GIVEN(matrix_rows, .max = 256),
    GIVEN(stages, .max = 16), GIVEN(bundles_scales), GIVEN(keeps_short_sums), GIVEN(rounds_to_tf32),
    GIVEN(descends_k),
    GIVEN(ping_pong), GIVEN(cluster_shares_k), GIVEN(pads_six_bits),
    GIVEN(lends_registers), GIVEN(copies_widely), GIVEN(cluster, .min = 1, .max = 8), GIVEN(resident, .min = 1, .max = 32),
    GIVEN(argument_bytes, .max = LAST_ARGUMENT_OFFSET + 8), LOWERED(producer_waves, .max = 64), LOWERED(lds_bytes),
    ELSEWHERE(arena), ELSEWHERE(control), ELSEWHERE(operations), ELSEWHERE(exprs),
    ELSEWHERE(coordinates), ELSEWHERE(tiles), ELSEWHERE(values), ELSEWHERE(layouts),
    ELSEWHERE(buffers), ELSEWHERE(arguments), ELSEWHERE(kernel), ELSEWHERE(workgroup),
    ELSEWHERE(wave), ELSEWHERE(lane), ELSEWHERE(prefetch_distances),
    {0}};
#undef RECORD

#define RECORD ArgumentRecord
const Field argument_fields[] = {
    GIVEN(type, .choice = scalar_type_name), GIVEN(min, .min = INT64_MIN, .max = INT64_MAX),
    GIVEN(max, .min = INT64_MIN, .max = INT64_MAX), GIVEN(multiple, .min = 1, .max = INT64_MAX),
    GIVEN(offset, ARGUMENT_BYTE),
    {0}};
#undef RECORD

#define RECORD DimRecord
const Field dim_fields[] = {
    GIVEN(is), GIVEN(kind, .choice = dim_kind_name), GIVEN(edge, .choice = coordinate_edge_name),
    GIVEN(from), GIVEN(digit, .max = MAX_EDGE_DIMS - 1), GIVEN(size, .max = INT64_MAX),
    GIVEN(depth, .max = MAX_LOOP_DEPTH), LOWERED(swizzle_group),
    {0}};
#undef RECORD

#define RECORD Tile
static const Field tile_fields[] = {
    GIVEN(tensor.name, .key = "tensor"), GIVEN(tensor.type, .choice = element_type_name),
    GIVEN(size, SIDE), GIVEN(origin), GIVEN(tensor.pointer), GIVEN(tensor.extent),
    GIVEN(tensor.inner, AXIS), GIVEN(tensor.ld_bytes), GIVEN(tensor.indices),
    GIVEN(tensor.stored_rows), GIVEN(tensor.index_divisor, .max = UINT16_MAX), GIVEN(tensor.pitch, .max = 2),
    GIVEN(tensor.position), GIVEN(tensor.map_origin),
    GIVEN(tensor.swizzled), GIVEN(tensor.may_overrun), GIVEN(tensor.block, SIDE), GIVEN(tensor.in_words),
    GIVEN(tensor.has_long_words),
    GIVEN(follows_k),
    GIVEN(starts_inside), GIVEN(tensor.tma_tile, .max = 256), GIVEN(tensor.map_offset, ARGUMENT_BYTE),
    GIVEN(tensor.edge_map_offset, ARGUMENT_BYTE), GIVEN(tensor.layer), GIVEN(tensor.reader),
    GIVEN(tensor.readers), GIVEN(tensor.sharer_stride, .max = 8),
    {0}};
#undef RECORD

#define RECORD Layout
static const Field layout_fields[] = {
    LOWERED(axis), LOWERED(count), LOWERED(run_axis, AXIS), LOWERED(run), LOWERED(fragment),
    LOWERED(spread[0].lane_bits, .key = "lane_bits_0", ANY_INT), LOWERED(spread[0].wave, .key = "wave_0"),
    LOWERED(spread[1].lane_bits, .key = "lane_bits_1", ANY_INT), LOWERED(spread[1].wave, .key = "wave_1"),
    LOWERED(spread[0].period, .key = "period_0"), LOWERED(spread[1].period, .key = "period_1"),
    LOWERED(spread[0].held, .key = "held_0"), LOWERED(spread[1].held, .key = "held_1"),
    LOWERED(spread[0].reach, .key = "reach_0"), LOWERED(spread[1].reach, .key = "reach_1"),
    LOWERED(replica), LOWERED(shares_k), LOWERED(transposes), LOWERED(pairs_rows), LOWERED(traded),
    LOWERED(before_trade), LOWERED(unrolls_across), LOWERED(lookahead),
    {0}};
#undef RECORD

#define RECORD Value
static const Field value_fields[] = {
    ELSEWHERE(name), GIVEN(type, .choice = element_type_name), GIVEN(size, SIDE),
    GIVEN(uniform_along),
    GIVEN(block, SIDE), LOWERED(layout),
    {0}};
#undef RECORD

#define RECORD Buffer
static const Field buffer_fields[] = {
    ELSEWHERE(name), GIVEN(type, .choice = element_type_name), GIVEN(size, SIDE), LOWERED(inner, AXIS),
    LOWERED(rows), LOWERED(row_bytes), LOWERED(swizzled), LOWERED(padded),
    LOWERED(follows_k), LOWERED(in_ring), LOWERED(in_leader), LOWERED(stages),
    LOWERED(bundle_steps), LOWERED(ring_position), LOWERED(read_row), LOWERED(alignment),
    LOWERED(block), LOWERED(word_bytes), LOWERED(skew), LOWERED(row_skew),
    {0}};
#undef RECORD

#define RECORD Operation
#define OF(name) .payload = PAYLOAD_##name
const Field operation_fields[] = {
    GIVEN(result), GIVEN(operands), GIVEN(tile), GIVEN(buffer),

    GIVEN(loop.counter, OF(LOOP)), GIVEN(loop.count, OF(LOOP)), GIVEN(loop.over_k, OF(LOOP)),
    LOWERED(loop.ring, OF(LOOP)), LOWERED(loop.lap, OF(LOOP)),

    GIVEN(conditional.condition, OF(CONDITIONAL)), LOWERED(conditional.element, OF(CONDITIONAL)),
    LOWERED(conditional.one_lane, OF(CONDITIONAL)), LOWERED(conditional.first_step, OF(CONDITIONAL)),

    LOWERED(access.bytes, OF(ACCESS)), LOWERED(access.transposed, OF(ACCESS)),
    LOWERED(access.address.base, OF(ACCESS)), LOWERED(access.address.offset, OF(ACCESS)),
    LOWERED(access.address.limit, OF(ACCESS)), LOWERED(access.address.guard, OF(ACCESS)),
    LOWERED(access.address.missing, OF(ACCESS)), LOWERED(access.address.length, OF(ACCESS)), LOWERED(access.broadcast, OF(ACCESS)),
    LOWERED(access.column, OF(ACCESS)),
    LOWERED(access.mbarrier, OF(ACCESS)), LOWERED(access.mbarrier_offset, OF(ACCESS)),
    LOWERED(access.address.lds_offset, OF(ACCESS)),
    LOWERED(access.address.active, OF(ACCESS)), LOWERED(access.element, OF(ACCESS)),
    LOWERED(access.elements, OF(ACCESS)), LOWERED(access.width, OF(ACCESS)),
    LOWERED(access.straddle.lanes, OF(ACCESS), .key = "straddle_lanes"),
    LOWERED(access.straddle.guard, OF(ACCESS), .key = "straddle_guard"),
    LOWERED(access.straddle.missing, OF(ACCESS), .key = "straddle_missing"),

    LOWERED(tma.bytes, OF(TMA)), LOWERED(tma.corner, OF(TMA)), LOWERED(tma.map, OF(TMA)),
    LOWERED(tma.active, OF(TMA)), LOWERED(tma.lds_offset, OF(TMA)), LOWERED(tma.mbarrier, OF(TMA)),
    LOWERED(tma.mbarrier_offset, OF(TMA)), LOWERED(tma.element, OF(TMA)), LOWERED(tma.elements, OF(TMA)),
    LOWERED(tma.receivers, OF(TMA)),

    GIVEN(multiply.overwrites, OF(MULTIPLY)), LOWERED(multiply.second_row, OF(MULTIPLY)),
    LOWERED(multiply.buffers, OF(MULTIPLY)), LOWERED(multiply.lds_offsets, OF(MULTIPLY)),
    LOWERED(multiply.k_begin, OF(MULTIPLY)), LOWERED(multiply.k_end, OF(MULTIPLY)),

    GIVEN(assign.formula, OF(ASSIGN)), LOWERED(assign.element, OF(ASSIGN)),

    GIVEN(reduce.formula, OF(REDUCE)), GIVEN(reduce.combine, OF(REDUCE), .choice = operator_name),
    GIVEN(reduce.axis, OF(REDUCE), AXIS), GIVEN(reduce.scope, OF(REDUCE), .choice = scope_name),

    LOWERED(shuffle.lane_bits, OF(SHUFFLE)),
    GIVEN(place.axis, OF(POSITION), AXIS),
    GIVEN(scalar.dim, OF(SCALAR)),

    LOWERED(sync.kind, OF(SYNC), .choice = sync_kind_name), LOWERED(sync.pending, OF(SYNC)),
    LOWERED(sync.handover.reads, OF(SYNC)), LOWERED(sync.handover.writes, OF(SYNC)),
    FIELD(sync.handover.buffers, FIELD_BUFFER_SET, OF(SYNC)), LOWERED(sync.value, OF(SYNC)),
    LOWERED(sync.active, OF(SYNC)), LOWERED(sync.lds_offset, OF(SYNC)),

    LOWERED(distance, ANY_INT), LOWERED(original), LOWERED(counter, .key = "k_counter"),
    LOWERED(iteration), LOWERED(stage), LOWERED(enabled), ELSEWHERE(position),
    {0}};
#undef RECORD
/* clang-format on */

const Section sections[SECTION_COUNT] = {
    [FIELD_TILE] = {"tiles", "tile", tile_fields, sizeof(Tile), &(const Tile){}},
    [FIELD_LAYOUT] = {"layouts", "layout", layout_fields, sizeof(Layout), &(const Layout){}},
    [FIELD_VALUE] = {"values", "value", value_fields, sizeof(Value), &(const Value){}},
    [FIELD_BUFFER] = {"buffers", "buffer", buffer_fields, sizeof(Buffer),
                      &(const Buffer){.stages = 1}},
};

void set_usual_settings(Graph *graph) {
    target_usual_waves(graph->target, graph->waves);
    graph->matrix_rows = graph->target->matrix_rows;
    graph->stages = 2;
    graph->waves_k = graph->cluster = graph->resident = 1;
}

DimRecord usual_dim(DimKind kind) {
    bool counts = kind == DIM_LOOP || kind == DIM_RING;
    return (DimRecord){.edge = COORDINATE_SPLIT, .depth = counts, .size = counts ? INT32_MAX : 0};
}

ArgumentRecord usual_argument(ScalarType type, uint32_t end_of_earlier) {
    Bounds bounds = type == SCALAR_I64 ? bounds_of(0, INT64_C(1) << 60, 1) : bounds_unknown(type);
    return (ArgumentRecord){bounds.min, bounds.max, 1,
                            (int)round_up(end_of_earlier, 4 * scalar_dwords(type)), SCALAR_I32};
}

const char *field_key(const Field *field) {
    const char *dot = strrchr(field->member, '.');
    return field->key ? field->key : dot ? dot + 1 : field->member;
}

size_t field_item_size(const Field *field) {
    switch (field->type) {
    case FIELD_BUFFER: return sizeof(BufferId);
    case FIELD_DIM: return sizeof(DimId);
    case FIELD_EXPR: return sizeof(ExprId);
    case FIELD_SLICE: return sizeof(Slice);
    case FIELD_FLAG: return sizeof(bool);
    case FIELD_INT: return sizeof(int);
    default: return field->size;
    }
}

/* Hosts are little-endian. */
int64_t field_get(const Field *field, const void *item) {
    int64_t value = 0;
    memcpy(&value, item, field_item_size(field));
    return field->type == FIELD_INT ? (int32_t)value : value;
}

void field_set(const Field *field, void *item, int64_t value) {
    memcpy(item, &value, field_item_size(field));
}
