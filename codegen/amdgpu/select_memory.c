/* Instructions for accesses. An address splits into a part per lane, a part that lanes share and a
 * constant for the instruction's offset, so that an unrolled access adds no register of its own.
 *
 * Buffer accesses never use soffset, which the manual and the chip range-check differently. */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"
#include "support/types.h"

enum { BUFFER_OFFSET_RANGE = 1 << 12, LDS_OFFSET_RANGE = 1 << 16, RAW_BUFFER_FORMAT = 0x20000 };

/* An access's instruction, but for its data. */
typedef struct {
    Opcode opcode;
    Operand address, descriptor, lanes;
    uint32_t offset;
} Reach;

/* The sum, grouped as what varies by `varies` plus the rest. A constant below `range` is left out
 * and goes to `offset`. */
static ExprId regroup(Selector *selector, ExprId sum, unsigned varies, int range,
                      uint32_t *offset) {
    ExprPool *pool = selector->pool;
    ScalarType type = expr_at(pool, sum)->type;
    ExprParts parts = expr_split(pool, sum, varies);
    *offset = parts.constant > 0 ? (uint32_t)(parts.constant % range) : 0;
    ExprId fixed = expr_plus(pool, parts.fixed.index ? parts.fixed : expr_zero(pool, type),
                             parts.constant - *offset);
    int64_t value;
    if (!parts.varying.index)
        return fixed;
    if (expr_is_constant(pool, fixed, &value) && value == 0)
        return parts.varying;
    return expr_intern(pool, EXPR_ADD, type, parts.varying, fixed, (ExprId){0});
}

static Operand lanes_of(Selector *selector, ExprId condition) {
    int64_t holds;
    if (!condition.index || (expr_is_constant(selector->pool, condition, &holds) && holds))
        return NO_OPERAND;
    return evaluate(selector, condition, AS_COMPUTED);
}

static Operand descriptor_for(Selector *selector, const Address *address) {
    enum { RECENT = 16, MOST_HELD = 4 };
    uint32_t count = selector->descriptors.count;
    for (uint32_t i = count - MIN(count, RECENT); i < count; i++) {
        const Descriptor *old = &selector->descriptors.at[i];
        if (old->base.index == address->base.index && old->limit.index == address->limit.index &&
            still_known(selector, &old->known))
            return old->known.low;
    }
    uint32_t none;
    Operand words = new_registers(selector, FILE_SGPR, 4);
    evaluate_into(selector, regroup(selector, address->base, selector->loop_varies, 1, &none),
                  part_of(words, 0, 2));
    evaluate_into(selector, address->limit, part_of(words, 2, 1));
    Position here = selector->at;
    /* Setting the last word before the loop saves an instruction, and holds four registers. */
    if (selector->loop_varies && selector->program->scalar_thrift == THRIFT_NONE &&
        selector->held_descriptors++ < MOST_HELD)
        selector->at = selector->before_loop;
    emit_move(selector, part_of(words, 3, 1), constant(RAW_BUFFER_FORMAT));
    selector->at = here;
    vec_push(selector->arena, selector->descriptors,
             (Descriptor){address->base, address->limit, {words, .scope = here.scope}});
    return words;
}

static Reach reach_buffer(Selector *selector, OpKind kind, const Operation *access) {
    ExprPool *pool = selector->pool;
    const Address *address = &access->address;
    Reach reach = {opcode_sized(kind == OP_STORE_TILED ? buffer_store_byte : buffer_load_ubyte,
                                access->access_bytes),
                   .descriptor = descriptor_for(selector, address)};
    /* A copy's offset would move its LDS address too. */
    ExprId offset = regroup(selector, address->offset, VARIES_BY_LANE,
                            kind == OP_COPY_TO_LDS ? 1 : BUFFER_OFFSET_RANGE, &reach.offset);
    /* Past every limit, and too low to wrap. */
    if (address->guard.index)
        offset = expr_select(pool, expr_both(pool, address->guard, address->missing), offset,
                             expr_int(pool, INT32_MIN));
    reach.address = evaluate(selector, offset, AS_VGPR);
    return reach;
}

/* For offsets beyond 31 bits. Nothing is kept for later: 64-bit addresses would crowd the loop. */
static Reach reach_flat(Selector *selector, OpKind kind, const Operation *access) {
    Reach reach = {.opcode =
                       opcode_sized(kind == OP_STORE_TILED ? global_store_byte : global_load_ubyte,
                                    access->access_bytes)};
    uint32_t outer = selector->at.scope;
    unsigned loop_varies = selector->loop_varies;
    selector->at.scope = open_scope(selector);
    selector->loop_varies = 0;
    ExprId sum = expr_add(selector->pool, access->address.base, access->address.offset);
    reach.address = evaluate(
        selector, regroup(selector, sum, VARIES_BY_LANE, BUFFER_OFFSET_RANGE, &reach.offset),
        AS_VGPR);
    reach.lanes = lanes_of(
        selector, expr_both(selector->pool, access->address.guard, access->address.missing));
    close_scope(selector, selector->at.scope);
    selector->at.scope = outer;
    selector->loop_varies = loop_varies;
    return reach;
}

static Reach reach_lds(Selector *selector, OpKind kind, const Operation *access) {
    Reach reach = {
        opcode_sized(kind == OP_STORE_LDS ? ds_write_b8 : ds_read_u8, access->access_bytes),
        .lanes = lanes_of(selector, access->address.active)};
    int bits = type_bits(buffer_at(selector->graph, access->buffer)->type);
    if (access->transposed)
        reach.opcode = ds_read_b64_tr_b16 + (bits == 16 ? 0 : 1 + (8 - bits) / 2);
    ExprId address = regroup(selector, access->address.lds_offset, selector->loop_varies,
                             LDS_OFFSET_RANGE, &reach.offset);
    reach.address = evaluate(selector, address, AS_VGPR);
    return reach;
}

static Instruction *emit_access(Selector *selector, const Reach *reach, Operand loaded,
                                Operand stored) {
    Instruction *access =
        emit(selector, reach->opcode, loaded, reach->address, stored, reach->descriptor);
    access->offset = reach->offset;
    access->sources[SOURCE_LANES] = reach->lanes;
    return access;
}

static void select_copy(Selector *selector, const Operation *copy) {
    Reach reach = reach_buffer(selector, OP_COPY_TO_LDS, copy);
    reach.lanes = lanes_of(selector, copy->address.active);
    ExprId destination = copy->address.lds_offset;
    evaluate_into(selector, destination, selector->m0);
    selector->effect = true;
    Instruction *load = emit_access(selector, &reach, NO_OPERAND, NO_OPERAND);
    load->to_lds = true;
    load->sources[SOURCE_HIDDEN] = selector->m0;
}

static void emit_load(Selector *selector, Reach reach, Operand data, int bit, bool merges) {
    Operand loaded = merges ? new_registers(selector, FILE_VGPR, data.count) : data;
    bool skips_lanes = reach.lanes.kind;
    if (skips_lanes)
        emit_move(selector, loaded, constant(0));
    /* Register tuples start even, and the second half of a 6-bit fragment does not. */
    if (reach.opcode == ds_read_b96 && data.first % 2) {
        reach.opcode = ds_read_b32;
        for (int i = 0; i < data.count; i++, reach.offset += 4)
            emit_access(selector, &reach, part_of(data, i, 1), NO_OPERAND);
        return;
    }
    emit_access(selector, &reach, loaded, NO_OPERAND)->sources[SOURCE_HIDDEN] =
        skips_lanes ? loaded : NO_OPERAND;
    for (int i = 0; merges && i < data.count; i++)
        emit_vector(selector, v_lshl_or_b32, part_of(data, i, 1), part_of(loaded, i, 1),
                    constant((uint32_t)bit), part_of(data, i, 1));
}

void select_access(Selector *selector, OpKind kind, const Operation *access) {
    if (kind == OP_COPY_TO_LDS) {
        select_copy(selector, access);
        return;
    }
    Reach reach = access->buffer.index          ? reach_lds(selector, kind, access)
                  : access->address.limit.index ? reach_buffer(selector, kind, access)
                                                : reach_flat(selector, kind, access);
    int bit;
    Operand data = slice_registers(selector, operation_data(access), &bit);
    selector->effect = true;
    if (access->result.value.index) {
        /* The elements below it in the register came first, and cleared the rest. */
        emit_load(selector, reach, data, bit, bit || access->address.missing.index);
        return;
    }
    if (bit)
        data = emit_vector(selector, v_lshrrev_b32, NO_OPERAND, constant((uint32_t)bit), data,
                           NO_OPERAND);
    emit_access(selector, &reach, NO_OPERAND, data);
}
