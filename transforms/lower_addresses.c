/* Places the buffers in LDS, and walks the coordinate graph for every address, leaving expressions
 * of the arguments and the hardware's indices alone. */
#include "transforms/passes.h"

#include "support/integers.h"

typedef struct {
    int base[MAX_BUFFERS + 1];
    int stage_bytes;
} LdsPlan;

/* Of the buffers that TMA and asynchronous Multiplies address: it goes by their lines of 128 bytes,
 * of which eight rows take eight, four or two. */
static SwizzlePattern hardware_swizzle(const Buffer *buffer) {
    int lines = buffer->alignment / 128;
    return (SwizzlePattern){{(uint8_t)(lines / 8), (uint8_t)(lines / 4), (uint8_t)(lines / 2)}};
}

/* The buffers of one stage lie together, so that one scalar moves them all. */
static LdsPlan place_buffers(Graph *graph) {
    LdsPlan plan = {0};
    int64_t end = 0, stage_alignment = 1;
    for (int staged = 1; staged >= 0; staged--) {
        for (uint32_t i = 1; i < graph->buffers.count; i++) {
            const Buffer *buffer = &graph->buffers.at[i];
            if ((buffer->stages > 1) != staged)
                continue;
            end = round_up(end, MAX(buffer->alignment, 1));
            stage_alignment = MAX(stage_alignment, buffer->alignment);
            plan.base[i] = (int)end;
            if (buffer->alignment)
                coordinates_set_swizzle(&graph->coordinates, i,
                                        (SwizzlePattern[]){hardware_swizzle(buffer)});
            end += lds_buffer_bytes(buffer->rows, buffer->row_bytes);
        }
        if (staged) {
            plan.stage_bytes = (int)(end = round_up(end, stage_alignment));
            end *= graph->stages;
        }
    }
    if (end > graph->target->lds_bytes)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "the kernel needs %lld bytes of LDS, and %s has %d",
                   (long long)end, graph->target->name, graph->target->lds_bytes);
    graph->lds_bytes = (uint32_t)end;
    return plan;
}

/* A condition that always holds becomes none. */
static ExprId unless_true(const Graph *graph, ExprId condition) {
    int64_t holds;
    return expr_is_constant(&graph->exprs, condition, &holds) && holds ? (ExprId){0} : condition;
}

static void place_offset(Graph *graph, const LdsPlan *plan, BufferId buffer, ExprId stage,
                         ExprId *offset) {
    ExprPool *pool = &graph->exprs;
    if (!buffer.index)
        return;
    *offset = expr_plus(pool, *offset, plan->base[buffer.index]);
    if (stage.index && buffer_at(graph, buffer)->stages > 1)
        *offset = expr_add(pool, *offset, expr_times(pool, stage, plan->stage_bytes));
}

static void place_offsets(Graph *graph, const LdsPlan *plan, OpKind kind, Operation *operation) {
    BufferId buffer = operation->buffer;
    ExprId stage = operation->stage;
    switch (kind_payload(kind)) {
    case PAYLOAD_ACCESS:
        place_offset(graph, plan, buffer, stage, &operation->access.address.lds_offset);
        place_offset(graph, plan, operation->access.mbarrier, stage,
                     &operation->access.mbarrier_offset);
        break;
    case PAYLOAD_TMA:
        place_offset(graph, plan, buffer, stage, &operation->tma.lds_offset);
        place_offset(graph, plan, operation->tma.mbarrier, stage, &operation->tma.mbarrier_offset);
        break;
    case PAYLOAD_MULTIPLY:
        for (int side = 0; side < 2; side++)
            place_offset(graph, plan, operation->multiply.buffers[side], stage,
                         &operation->multiply.lds_offsets[side]);
        break;
    case PAYLOAD_SYNC: place_offset(graph, plan, buffer, stage, &operation->sync.lds_offset); break;
    default: break;
    }
}

static int element_of(OpKind kind, const Operation *operation) {
    switch (kind_payload(kind)) {
    case PAYLOAD_ACCESS: return operation->access.element;
    case PAYLOAD_TMA: return operation->tma.element;
    case PAYLOAD_CONDITIONAL: return operation->conditional.element;
    case PAYLOAD_ASSIGN: return operation->assign.element;
    default: return 0;
    }
}

static void switch_off(Graph *graph, Address *address, ExprId enabled) {
    ExprPool *pool = &graph->exprs;
    if (enabled.index && address->limit.index)
        address->limit = expr_select(pool, enabled, address->limit, expr_int(pool, 0));
    else
        address->guard = expr_both(pool, address->guard, enabled);
}

void lower_addresses(Graph *graph) {
    LdsPlan plan = place_buffers(graph);
    Walk walk = {.graph = &graph->coordinates};
    /* Iterations are walked first, unbound, since binding puts them in as they are. */
    Walk unbound = walk;
    EACH_NODE (node, &graph->control) {
        Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        if (kind == OP_MULTIPLY && !operation_buffers(kind, operation, false))
            continue;
        ExprId enabled = unless_true(graph, walk_resolve(&unbound, operation->enabled));
        walk_bind(&walk, expr_int(&graph->exprs, element_of(kind, operation)),
                  index_of(graph, operation->counter),
                  walk_resolve(&unbound, operation->iteration));
        PayloadExprs exprs = operation_exprs(kind, operation);
        for (int i = 0; i < exprs.count; i++)
            *exprs.at[i] = walk_resolve(&walk, *exprs.at[i]);
        if (kind_payload(kind) == PAYLOAD_ACCESS) {
            Address *address = &operation->access.address;
            address->active = unless_true(graph, address->active);
            switch_off(graph, address, enabled);
        }
        place_offsets(graph, &plan, kind, operation);
        operation->iteration = operation->stage = operation->enabled = (ExprId){0};
    }
}
