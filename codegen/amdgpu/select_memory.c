/* Instructions for accesses. An address splits into a part per lane, a part that lanes share and a
 * constant for the instruction's offset, so that an unrolled access adds no register of its own.
 *
 * Buffer accesses never use soffset, which the manual and the chip range-check differently. */
#include "codegen/amdgpu/isel.h"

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
static ExprId regroup(InstructionSelector *isel, ExprId sum, unsigned varies, int range,
                      uint32_t *offset) {
    ExprPool *pool = isel->pool;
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

static Operand lanes_of(InstructionSelector *isel, ExprId condition) {
    int64_t holds;
    if (!condition.index || (expr_is_constant(isel->pool, condition, &holds) && holds))
        return NO_OPERAND;
    return evaluate(isel, condition, AS_COMPUTED);
}

static Operand descriptor_for(InstructionSelector *isel, const Address *address) {
    enum { RECENT = 16, MOST_HELD = 4 };
    uint32_t count = isel->descriptors.count;
    for (uint32_t i = count - MIN(count, RECENT); i < count; i++) {
        const Descriptor *old = &isel->descriptors.at[i];
        if (old->base.index == address->base.index && old->limit.index == address->limit.index &&
            still_known(isel, &old->known))
            return old->known.low;
    }
    uint32_t none;
    Operand words = new_registers(isel, FILE_SGPR, 4);
    evaluate_into(isel, regroup(isel, address->base, isel->loop_varies, 1, &none),
                  part_of(words, 0, 2));
    evaluate_into(isel, address->limit, part_of(words, 2, 1));
    Position here = isel->at;
    /* Setting the last word before the loop saves an instruction, and holds four registers. */
    if (isel->loop_varies && isel->program->scalar_pressure == PRESSURE_NONE &&
        isel->held_descriptors++ < MOST_HELD)
        isel->at = isel->before_loop;
    emit_move(isel, part_of(words, 3, 1), constant(RAW_BUFFER_FORMAT));
    isel->at = here;
    vec_push(isel->arena, isel->descriptors,
             (Descriptor){address->base, address->limit, {words, .scope = here.scope}});
    return words;
}

static Reach reach_buffer(InstructionSelector *isel, OpKind kind, const Operation *access) {
    ExprPool *pool = isel->pool;
    const Address *address = &access->address;
    Reach reach = {opcode_sized(kind == OP_STORE_TILED ? buffer_store_byte : buffer_load_ubyte,
                                access->access_bytes),
                   .descriptor = descriptor_for(isel, address)};
    /* A copy's offset would move its LDS address too. */
    ExprId offset = regroup(isel, address->offset, VARIES_BY_LANE,
                            kind == OP_COPY_TO_LDS ? 1 : BUFFER_OFFSET_RANGE, &reach.offset);
    /* Past every limit, and too low to wrap. */
    if (address->guard.index)
        offset = expr_select(pool, expr_both(pool, address->guard, address->missing), offset,
                             expr_int(pool, INT32_MIN));
    reach.address = evaluate(isel, offset, AS_VGPR);
    return reach;
}

/* For offsets beyond 31 bits. Nothing is kept for later: 64-bit addresses would crowd the loop. */
static Reach reach_flat(InstructionSelector *isel, OpKind kind, const Operation *access) {
    Reach reach = {.opcode =
                       opcode_sized(kind == OP_STORE_TILED ? global_store_byte : global_load_ubyte,
                                    access->access_bytes)};
    uint32_t outer = isel->at.scope;
    unsigned loop_varies = isel->loop_varies;
    isel->at.scope = open_scope(isel);
    isel->loop_varies = 0;
    ExprId sum = expr_add(isel->pool, access->address.base, access->address.offset);
    reach.address = evaluate(
        isel, regroup(isel, sum, VARIES_BY_LANE, BUFFER_OFFSET_RANGE, &reach.offset), AS_VGPR);
    reach.lanes =
        lanes_of(isel, expr_both(isel->pool, access->address.guard, access->address.missing));
    close_scope(isel, isel->at.scope);
    isel->at.scope = outer;
    isel->loop_varies = loop_varies;
    return reach;
}

static Reach reach_lds(InstructionSelector *isel, OpKind kind, const Operation *access) {
    Reach reach = {
        opcode_sized(kind == OP_STORE_LDS ? ds_write_b8 : ds_read_u8, access->access_bytes),
        .lanes = lanes_of(isel, access->address.active)};
    int bits = type_bits(buffer_at(isel->graph, access->buffer)->type);
    if (access->transposed)
        reach.opcode = ds_read_b64_tr_b16 + (bits == 16 ? 0 : 1 + (8 - bits) / 2);
    ExprId address = regroup(isel, access->address.lds_offset, isel->loop_varies, LDS_OFFSET_RANGE,
                             &reach.offset);
    reach.address = evaluate(isel, address, AS_VGPR);
    return reach;
}

static Instruction *emit_access(InstructionSelector *isel, const Reach *reach, Operand loaded,
                                Operand stored) {
    Instruction *access =
        emit(isel, reach->opcode, loaded, reach->address, stored, reach->descriptor);
    access->offset = reach->offset;
    access->sources[SOURCE_LANES] = reach->lanes;
    return access;
}

static void select_copy(InstructionSelector *isel, const Operation *copy) {
    Reach reach = reach_buffer(isel, OP_COPY_TO_LDS, copy);
    reach.lanes = lanes_of(isel, copy->address.active);
    ExprId destination = copy->address.lds_offset;
    evaluate_into(isel, destination, isel->m0);
    isel->effect = true;
    Instruction *load = emit_access(isel, &reach, NO_OPERAND, NO_OPERAND);
    load->to_lds = true;
    load->sources[SOURCE_HIDDEN] = isel->m0;
}

static void emit_load(InstructionSelector *isel, Reach reach, Operand data, int bit, bool merges) {
    Operand loaded = merges ? new_registers(isel, FILE_VGPR, data.count) : data;
    bool skips_lanes = reach.lanes.kind;
    if (skips_lanes)
        emit_move(isel, loaded, constant(0));
    /* Register tuples start even, and the second half of a 6-bit fragment does not. */
    if (reach.opcode == ds_read_b96 && data.first % 2) {
        reach.opcode = ds_read_b32;
        for (int i = 0; i < data.count; i++, reach.offset += 4)
            emit_access(isel, &reach, part_of(data, i, 1), NO_OPERAND);
        return;
    }
    emit_access(isel, &reach, loaded, NO_OPERAND)->sources[SOURCE_HIDDEN] =
        skips_lanes ? loaded : NO_OPERAND;
    for (int i = 0; merges && i < data.count; i++)
        emit_vector(isel, v_lshl_or_b32, part_of(data, i, 1), part_of(loaded, i, 1),
                    constant((uint32_t)bit), part_of(data, i, 1));
}

void select_access(InstructionSelector *isel, OpKind kind, const Operation *access) {
    if (kind == OP_COPY_TO_LDS) {
        select_copy(isel, access);
        return;
    }
    Reach reach = access->buffer.index          ? reach_lds(isel, kind, access)
                  : access->address.limit.index ? reach_buffer(isel, kind, access)
                                                : reach_flat(isel, kind, access);
    int bit;
    Operand data = slice_registers(isel, operation_data(access), &bit);
    isel->effect = true;
    if (access->result.value.index) {
        /* The elements below it in the register came first, and cleared the rest. */
        emit_load(isel, reach, data, bit, bit || access->address.missing.index);
        return;
    }
    if (bit)
        data =
            emit_vector(isel, v_lshrrev_b32, NO_OPERAND, constant((uint32_t)bit), data, NO_OPERAND);
    emit_access(isel, &reach, NO_OPERAND, data);
}
