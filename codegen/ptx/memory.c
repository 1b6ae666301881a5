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
    int element_bytes;
} Transfer;

static void transfer_element(Printer *printer, const Transfer *transfer, int number) {
    const char *element = ptx_element(printer, transfer->data, number);
    int bits = 8 * transfer->element_bytes, offset = number * transfer->element_bytes;
    if (!transfer->loads) {
        ptx_emit(printer, "%sst.%s.b%d [%s+%d], %s", transfer->guard, transfer->space, bits,
                 transfer->address, offset, element);
        return;
    }
    if (*transfer->guard)
        ptx_emit(printer, "mov.b%d %s, 0", bits == 16 ? 16 : 32, element);
    ptx_emit(printer, "%sld.%s.u%d %s, [%s+%d]", transfer->guard, transfer->space, bits, element,
             transfer->address, offset);
}

static void transfer_words(Printer *printer, const Transfer *transfer, int first, int count) {
    int per_word = 4 / transfer->element_bytes, offset = first * transfer->element_bytes;
    const char *words[4], *list = "";
    for (int i = 0; i < count; i++) {
        words[i] = transfer->loads ? ptx_compute(printer, REGISTER_32, "mov.b32", "0")
                                   : ptx_pack(printer, transfer->data, first + i * per_word);
        list = ptx_text(printer, "%s%s%s", list, i ? ", " : "", words[i]);
    }
    const char *vector = count == 1 ? "" : count == 2 ? ".v2" : ".v4";
    if (!transfer->loads) {
        ptx_emit(printer, "%sst.%s%s.b32 [%s+%d], {%s}", transfer->guard, transfer->space, vector,
                 transfer->address, offset, list);
        return;
    }
    ptx_emit(printer, "%sld.%s%s.b32 {%s}, [%s+%d]", transfer->guard, transfer->space, vector, list,
             transfer->address, offset);
    for (int i = 0; i < count; i++)
        ptx_unpack(printer, transfer->data, first + i * per_word, words[i]);
}

static void transfer_all(Printer *printer, const Operation *access, Transfer transfer,
                         int64_t alignment) {
    transfer.data = operation_data(access);
    transfer.loads = access->result.value.index;
    HeddleType type = value_at(printer->graph, transfer.data.value)->type;
    transfer.element_bytes = type_bits(type) / 8;
    if (type_bits(type) % 8 || transfer.element_bytes > 4)
        graph_fail(printer->graph, HEDDLE_UNSUPPORTED, "Heddle cannot move %s on %s",
                   type_name(type), printer->graph->target->name);
    int bytes = (int)alignment_of(access->access_bytes, alignment);
    bool singly = bytes < 4 || bytes <= transfer.element_bytes;
    for (int i = 0; i < transfer.data.count; i += singly ? 1 : bytes / transfer.element_bytes) {
        if (singly)
            transfer_element(printer, &transfer, i);
        else
            transfer_words(printer, &transfer, i, bytes / 4);
    }
}

void ptx_access_memory(Printer *printer, const Operation *access) {
    ExprPool *pool = printer->pool;
    const Address *address = &access->address;
    ExprId guard = address->guard;
    int64_t limit;
    if (address->limit.index &&
        !(expr_is_constant(pool, address->limit, &limit) && limit == INT32_MAX))
        guard =
            expr_both(pool, guard,
                      expr_less(pool, expr_plus(pool, address->offset, access->access_bytes - 1),
                                address->limit));
    ExprParts offset = expr_split(pool, address->offset, 0);
    ExprId base = offset.fixed.index ? expr_add(pool, address->base, offset.fixed) : address->base;
    if (offset.constant != (int32_t)offset.constant) {
        base = expr_plus(pool, base, offset.constant);
        offset.constant = 0;
    }
    Transfer transfer = {"global", .guard = ptx_guard(printer, guard)};
    transfer.address = ptx_text(printer, "%s+%d", ptx_expr(printer, base), (int)offset.constant);
    int widest = printer->graph->target->access_bytes;
    transfer_all(printer, access, transfer,
                 MIN(expr_alignment(pool, address->base, widest),
                     expr_alignment(pool, address->offset, widest)));
}

/* Each of its two operands is one row's elements of two 8x8 blocks. */
static void store_transposed(Printer *printer, const Operation *store, const char *address) {
    const char *words[4];
    for (int i = 0; i < 4; i++)
        words[i] = ptx_pack(printer, store->operands[i / 2], i % 2 * 2);
    ptx_emit(printer, "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%s], {%s, %s, %s, %s}",
             address, words[0], words[1], words[2], words[3]);
}

void ptx_access_lds(Printer *printer, const Operation *access) {
    Transfer transfer = {"shared", .guard = ptx_guard(printer, access->address.active)};
    transfer.address = ptx_lds_address(printer, access->address.lds_offset);
    printer->stored_to_lds |= !access->result.value.index;
    if (access->transposed)
        store_transposed(printer, access, transfer.address);
    else
        transfer_all(printer, access, transfer,
                     expr_alignment(printer->pool, access->address.lds_offset,
                                    printer->graph->target->access_bytes));
}
