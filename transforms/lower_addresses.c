/* Places the buffers in LDS, and walks the coordinate graph for every address, leaving expressions
 * of the arguments and the hardware's indices alone. */
#include "transforms/passes.h"

#include "support/integers.h"

typedef struct {
    int base[MAX_BUFFERS + 1];
    int stage_bytes;
} LdsPlan;

/* The buffers of one stage lie together, so that one scalar moves them all. */
static LdsPlan place_buffers(Graph *graph) {
    LdsPlan plan = {0};
    int64_t end = 0;
    for (int staged = 1; staged >= 0; staged--) {
        for (uint32_t i = 1; i < graph->buffers.count; i++) {
            const Buffer *buffer = &graph->buffers.at[i];
            if ((buffer->stages > 1) != staged)
                continue;
            end = round_up(end, MAX(buffer->alignment, 1));
            plan.base[i] = (int)end;
            end += round_up((int64_t)buffer->rows * buffer->row_bytes, 16);
        }
        if (staged) {
            plan.stage_bytes = (int)end;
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
static ExprId resolve_condition(Walk *walk, ExprId condition) {
    int64_t holds;
    condition = walk_resolve(walk, condition);
    return expr_is_constant(walk->graph->exprs, condition, &holds) && holds ? (ExprId){0}
                                                                            : condition;
}

static ExprId place_offset(Graph *graph, const LdsPlan *plan, BufferId buffer, ExprId offset,
                           ExprId stage) {
    ExprPool *pool = &graph->exprs;
    offset = expr_plus(pool, offset, plan->base[buffer.index]);
    if (!stage.index || buffer_at(graph, buffer)->stages == 1)
        return offset;
    return expr_add(pool, offset, expr_times(pool, stage, plan->stage_bytes));
}

static void lower_access(Graph *graph, Walk *walk, const LdsPlan *plan, Operation *access) {
    ExprPool *pool = &graph->exprs;
    Address *address = &access->address;
    address->base = walk_resolve(walk, address->base);
    address->limit = walk_resolve(walk, address->limit);
    address->offset = walk_resolve(walk, address->offset);
    address->guard = walk_resolve(walk, address->guard);
    address->missing = walk_resolve(walk, address->missing);
    address->active = resolve_condition(walk, address->active);
    if (access->enabled.index && address->limit.index)
        address->limit = expr_select(pool, access->enabled, address->limit, expr_int(pool, 0));
    else
        address->guard = expr_both(pool, address->guard, access->enabled);
    if (access->buffer.index)
        address->lds_offset = place_offset(graph, plan, access->buffer,
                                           walk_resolve(walk, address->lds_offset), access->stage);
    if (access->other_buffer.index)
        address->other_lds_offset =
            place_offset(graph, plan, access->other_buffer,
                         walk_resolve(walk, address->other_lds_offset), access->stage);
    if (address->map.index)
        address->map = walk_resolve(walk, address->map);
    for (int i = 0; i < 3 && address->corner[i].index; i++)
        address->corner[i] = walk_resolve(walk, address->corner[i]);
    access->iteration = access->stage = access->enabled = (ExprId){0};
}

void lower_addresses(Graph *graph) {
    LdsPlan plan = place_buffers(graph);
    Walk walk = {.graph = &graph->coordinates};
    /* Iterations and loop counts are walked first, unbound, since binding puts them in as they are.
     */
    Walk unbound = walk;
    EACH_NODE (node, &graph->control) {
        Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        if (!operation->access_bytes && !kind_has_body(kind))
            continue;
        operation->enabled = resolve_condition(&unbound, operation->enabled);
        walk_bind(&walk, expr_int(&graph->exprs, operation->element),
                  index_of(graph, operation->counter),
                  walk_resolve(&unbound, operation->iteration));
        if (kind_has_body(kind))
            operation->expr = walk_resolve(&walk, operation->expr);
        else
            lower_access(graph, &walk, &plan, operation);
    }
}
