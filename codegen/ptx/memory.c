/* Loads and stores that each lane makes for itself. The hardware wants an access aligned to its
 * size, so one that is not known to be is made in parts. */
#include "codegen/ptx/printer.h"

#include "support/integers.h"
#include "support/types.h"

typedef struct {
    const char *space, *guard;
    const char *address; /* for the inside of brackets */
    Slice data;
    bool loads;
    int element_bits, element_bytes;
    const char *mbarrier; /* NULL, or the operand that follows a store's data */
} Transfer;

static void transfer_element(Printer *printer, const Transfer *transfer, int number) {
    const char *element = ptx_element(printer, transfer->data, number);
    int bits = 8 * transfer->element_bytes, offset = number * transfer->element_bytes;
    if (!transfer->loads) {
        ptx_emit(printer, "%sst.%s.b%d [%s+%d], %s%s", transfer->guard, transfer->space, bits,
                 transfer->address, offset, element, transfer->mbarrier ?: "");
        return;
    }
    if (*transfer->guard)
        ptx_emit(printer, "mov.b%d %s, 0", bits == 8 ? 32 : bits, element);
    ptx_emit(printer, "%sld.%s.u%d %s, [%s+%d]", transfer->guard, transfer->space, bits, element,
             transfer->address, offset);
}

static void transfer_words(Printer *printer, const Transfer *transfer, int first, int count) {
    int per_word = 32 / transfer->element_bits, offset = first * transfer->element_bits / 8;
    const char *words[4], *list = "";
    for (int i = 0; i < count; i++) {
        words[i] = transfer->loads ? ptx_compute(printer, REGISTER_32, "mov.b32", "0")
                                   : ptx_pack(printer, transfer->data, first + i * per_word);
        list = ptx_text(printer, "%s%s%s", list, i ? ", " : "", words[i]);
    }
    const char *vector = count == 1 ? "" : count == 2 ? ".v2" : ".v4";
    if (!transfer->loads) {
        ptx_emit(printer, "%sst.%s%s.b32 [%s+%d], {%s}%s", transfer->guard, transfer->space, vector,
                 transfer->address, offset, list, transfer->mbarrier ?: "");
        return;
    }
    ptx_emit(printer, "%sld.%s%s.b32 {%s}, [%s+%d]", transfer->guard, transfer->space, vector, list,
             transfer->address, offset);
    for (int i = 0; i < count; i++)
        ptx_unpack(printer, transfer->data, first + i * per_word, words[i]);
}

/* Of words that only carry narrower elements, and so may lie anywhere. */
static void load_in_parts(Printer *printer, const Transfer *transfer, int number, int bytes) {
    const char *whole = ptx_compute(printer, REGISTER_32, "mov.b32", "0");
    for (int at = 0; at < transfer->element_bytes; at += bytes) {
        const char *part = ptx_compute(printer, REGISTER_32, "mov.b32", "0");
        ptx_emit(printer, "%sld.%s.u%d %s, [%s+%d]", transfer->guard, transfer->space, 8 * bytes,
                 part, transfer->address, number * transfer->element_bytes + at);
        ptx_emit(printer, "bfi.b32 %s, %s, %s, %d, %d", whole, part, whole, 8 * at, 8 * bytes);
    }
    ptx_emit(printer, "%s %s, %s", transfer->element_bytes == 2 ? "cvt.u16.u32" : "mov.b32",
             ptx_element(printer, transfer->data, number), whole);
}

static void transfer_all(Printer *printer, const Operation *access, Transfer transfer,
                         int64_t alignment) {
    transfer.data = operation_data(access);
    transfer.loads = access->result.value.index;
    HeddleType type = value_at(printer->graph, transfer.data.value)->type;
    transfer.element_bits = type_bits(type);
    transfer.element_bytes = type_bits(type) / 8;
    int bytes = (int)alignment_of(access->access.bytes, alignment);
    if (type_bits(type) % 8 && (type_bits(type) != 4 || !transfer.loads || bytes < 4))
        graph_fail(printer->graph, HEDDLE_UNSUPPORTED, "Heddle cannot move %s on %s",
                   type_name(type), printer->graph->target->name);
    bool singly = bytes < 4 || bytes <= transfer.element_bytes || transfer.element_bytes > 4;
    for (int i = 0; i < transfer.data.count; i += singly ? 1 : 8 * bytes / type_bits(type)) {
        if (transfer.loads && access->tile.index && bytes < transfer.element_bytes)
            load_in_parts(printer, &transfer, i, bytes);
        else if (singly)
            transfer_element(printer, &transfer, i);
        else
            transfer_words(printer, &transfer, i, bytes / 4);
    }
}

static void add_atomically(Printer *printer, const Operation *add, const Transfer *transfer) {
    const char *type =
        tile_at(printer->graph, add->tile)->tensor.type == HEDDLE_F32 ? "f32" : "s32";
    const char *added = ptx_element(printer, add->operands[0], 0);
    if (!add->result.value.index) {
        ptx_emit(printer, "%sred.relaxed.gpu.global.add.%s [%s], %s", transfer->guard, type,
                 transfer->address, added);
        return;
    }
    const char *before = ptx_element(printer, add->result, 0);
    ptx_emit(printer, "mov.b32 %s, 0", before);
    ptx_emit(printer, "%satom.relaxed.gpu.global.add.%s %s, [%s], %s", transfer->guard, type,
             before, transfer->address, added);
}

/* A lane that may not read writes zeros. Each copy is a batch of its own, for Waits to count. */
static void copy_to_lds(Printer *printer, const Operation *operation, const char *from,
                        ExprId guard) {
    const Access *copy = &operation->access;
    ExprPool *pool = printer->pool;
    ExprId lane = expr_times(pool, index_of(printer->graph, printer->graph->lane), copy->bytes);
    ExprId bytes = copy->address.length.index ? copy->address.length : expr_int(pool, copy->bytes);
    const char *to = ptx_lds_address(printer, expr_add(pool, copy->address.lds_offset, lane));
    const char *read =
        ptx_expr(printer, guard.index ? expr_select(pool, guard, bytes, expr_int(pool, 0)) : bytes);
    /* The next K steps take the rest of a line of scales. */
    const Buffer *buffer = buffer_at(printer->graph, operation->buffer);
    ptx_emit(printer, "%scp.async.%s.shared.global%s [%s], [%s], %d, %s",
             ptx_guard(printer, copy->address.active), copy->bytes < 16 ? "ca" : "cg",
             buffer->block[1] && buffer->inner ? ".L2::128B" : "", to, from, copy->bytes, read);
    if (!buffer->in_ring)
        ptx_emit(printer, "cp.async.commit_group");
}

static int copies_between(const Graph *graph, NodeList body, uint32_t after, uint32_t before) {
    int count = 0;
    VEC_EACH (node, body)
        count += kind_of(graph, *node) == OP_COPY_TO_LDS &&
                 operation_at(graph, *node)->position > after &&
                 operation_at(graph, *node)->position < before;
    return count;
}

/* Copies complete in order. Those in the Wait's body and in the one around it surely run, and a
 * prologue has the same ones between a step's copy and its Wait as the loop. */
void ptx_wait_for_copies(Printer *printer, NodeId wait) {
    enum { MOST_PENDING = 48 };
    const Graph *graph = printer->graph;
    uint32_t end = operation_at(graph, wait)->position;
    uint32_t start = operation_at(graph, printer->body.at[0])->position;
    int pending = INT32_MAX, each_round = copies_between(graph, printer->body, 0, UINT32_MAX);
    EACH_EDGE_IN (id, &graph->control, wait) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        uint32_t from = operation_at(graph, edge->from)->position;
        if (edge->kind != EDGE_CARRIED || kind_of(graph, edge->from) != OP_COPY_TO_LDS)
            continue;
        int later = copies_between(graph, printer->body, from, end);
        bool is_own = copies_between(graph, printer->body, from - 1, from + 1);
        if (is_own && edge->distance && operation_at(graph, wait)->distance < ALL_DISTANCES)
            later +=
                edge->distance * each_round - copies_between(graph, printer->body, end, from + 1);
        else if (from < start)
            later += copies_between(graph, printer->outer_body, from, start);
        pending = MIN(pending, later);
    }
    if (pending < INT32_MAX)
        ptx_emit(printer, "cp.async.wait_group %d", MIN(pending, MOST_PENDING));
    printer->needs_proxy_fence |= operation_at(graph, wait)->sync.handover.writes;
}

void ptx_access_memory(Printer *printer, OpKind kind, const Operation *operation) {
    ExprPool *pool = printer->pool;
    const Address *address = &operation->access.address;
    ExprId guard = address->guard;
    int64_t limit;
    if (address->limit.index &&
        !(expr_is_constant(pool, address->limit, &limit) && limit == INT32_MAX))
        guard =
            expr_both(pool, guard,
                      expr_less(pool, expr_plus(pool, address->offset, operation->access.bytes - 1),
                                address->limit));
    ExprParts offset = expr_split(pool, address->offset, 0);
    ExprId base = offset.fixed.index ? expr_add(pool, address->base, offset.fixed) : address->base;
    if (offset.constant != (int32_t)offset.constant) {
        base = expr_plus(pool, base, offset.constant);
        offset.constant = 0;
    }
    Transfer transfer = {"global",
                         .guard = kind == OP_COPY_TO_LDS ? "" : ptx_guard(printer, guard)};
    transfer.address = ptx_text(printer, "%s+%d", ptx_expr(printer, base), (int)offset.constant);
    int widest = printer->graph->target->access_bytes;
    int element_bytes = type_bits(tile_at(printer->graph, operation->tile)->tensor.type) / 8;
    if (kind == OP_COPY_TO_LDS)
        copy_to_lds(printer, operation, transfer.address, guard);
    else if (kind == OP_ATOMIC_ADD)
        add_atomically(printer, operation, &transfer);
    else if (kind ==
             OP_ATOMIC_MAX) /* floats that are not negative are in the order of their bits */
        ptx_emit(printer, "%sred.relaxed.gpu.global.max.u32 [%s], %s", transfer.guard,
                 transfer.address, ptx_element(printer, operation->operands[0], 0));
    else
        transfer_all(printer, operation, transfer,
                     MAX(element_bytes, MIN(expr_alignment(pool, address->base, widest),
                                            expr_alignment(pool, address->offset, widest))));
}

/* Each of its two operands is one row's elements of one or two 8x8 blocks. */
static void store_blocks(Printer *printer, const Operation *store, const char *address) {
    int blocks = store->operands[0].count / 2;
    const char *words = "";
    for (int i = 0; i < 2 * blocks; i++)
        words = ptx_text(printer, "%s%s%s", words, i ? ", " : "",
                         ptx_pack(printer, store->operands[i / blocks], i % blocks * 2));
    ptx_emit(printer, "stmatrix.sync.aligned.m8n8.x%d%s.shared.b16 [%s], {%s}", 2 * blocks,
             store->access.transposed ? ".trans" : "", address, words);
}

void ptx_access_lds(Printer *printer, const Operation *operation) {
    const Address *address = &operation->access.address;
    const Buffer *buffer = buffer_at(printer->graph, operation->buffer);
    Transfer transfer = {"shared", .guard = ptx_guard(printer, address->active)};
    transfer.address = ptx_lds_address(printer, address->lds_offset);
    if (operation->access.mbarrier.index) {
        transfer.space = "async.shared::cluster.mbarrier::complete_tx::bytes";
        transfer.address = ptx_cluster_address(printer, address->lds_offset, "0");
        transfer.mbarrier =
            ptx_text(printer, ", [%s]",
                     ptx_cluster_address(printer, operation->access.mbarrier_offset, "0"));
    }
    /* A read must be over before TMA may write there again. Only such buffers have an alignment. */
    printer->needs_proxy_fence |= (!operation->result.value.index && !buffer->in_leader) ||
                                  (buffer->alignment && !buffer->in_ring);
    if (operation->operands[1].value.index)
        store_blocks(printer, operation, transfer.address);
    else if (operation->access.broadcast)
        ptx_read_broadcast(printer, operation->result, transfer.address);
    else
        transfer_all(printer, operation, transfer,
                     expr_alignment(printer->pool, address->lds_offset,
                                    printer->graph->target->access_bytes));
}
