/* Instructions for accesses. An address splits into a part per lane, a part that lanes share and a
 * constant for the instruction's offset, so that an unrolled access adds no register of its own.
 *
 * Buffer accesses never use soffset, which the manual and the chip range-check differently. */
#include "codegen/amdgpu/isel.h"

#include "graph/staging_geometry.h"
#include "support/integers.h"
#include "support/types.h"

enum { BUFFER_OFFSET_RANGE = 1 << 12, LDS_OFFSET_RANGE = 1 << 16, RAW_BUFFER_FORMAT = 0x20000 };

/* An access's instruction, but for its data. */
typedef struct {
    Opcode opcode;
    Operand address, descriptor, lanes;
    uint32_t offset;
} Reach;

static Opcode access_opcode(const Graph *graph, Route route, OpKind kind,
                            const Operation *operation) {
    static const Opcode transposed_by_bits[] = {[4] = ds_read_b64_tr_b4,
                                                [6] = ds_read_b96_tr_b6,
                                                [8] = ds_read_b64_tr_b8,
                                                [16] = ds_read_b64_tr_b16};
    static const Opcode atomics[VIA_LDS + 1][2] = {
        [VIA_BUFFER] = {buffer_atomic_add, buffer_atomic_add_f32},
        [VIA_FLAT] = {global_atomic_add, global_atomic_add_f32}};
    /* Floats that are not negative are in the order of their bits, with NaN last. */
    if (kind == OP_ATOMIC_MAX)
        return buffer_atomic_umax;
    if (kind == OP_ATOMIC_ADD)
        return atomics[route][tile_at(graph, operation->tile)->tensor.type == HEDDLE_F32];
    if (operation->access.transposed)
        return transposed_by_bits[type_bits(buffer_at(graph, operation->buffer)->type)];
    return sized_opcode(route, operation->operands[0].value.index,
                        access_piece_bytes(graph->target, operation->access.bytes));
}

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
    InsertionPoint here = isel->at;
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

/* Where lanes' offsets lie 8 or 16 bytes apart, each is taken to want the entries between. */
static int run_bytes(InstructionSelector *isel, ExprId offset) {
    ExprId of_lane = expr_split(isel->pool, offset, VARIES_BY_LANE).varying;
    return of_lane.index ? (int)MAX(expr_alignment(isel->pool, of_lane, 16), 4) : 4;
}

/* A load that the scheduler may move as it does arithmetic. Each dword is range-checked alone. */
Operand load_index_run(InstructionSelector *isel, const Expr *load) {
    Operand descriptor =
        descriptor_for(isel, &(Address){.base = load->operand[0], .limit = load->operand[2]});
    Operand offset = evaluate(isel, load->operand[1], AS_VGPR);
    int bytes = run_bytes(isel, load->operand[1]);
    Operand run = new_registers(isel, FILE_VGPR, bytes / 4);
    emit(isel, sized_opcode(VIA_BUFFER, false, bytes), run, offset, NO_OPERAND, descriptor)
        ->effect = false;
    return run;
}

Operand select_index_load(InstructionSelector *isel, const Expr *load) {
    ExprPool *pool = isel->pool;
    ExprId offset = load->operand[1];
    int64_t place = expr_split(pool, offset, VARIES_BY_LANE).constant;
    place = place > 0 && place % 4 == 0 ? place % run_bytes(isel, offset) : 0;
    ExprId first = expr_apply(pool, EXPR_LOAD, load->operand[0], expr_plus(pool, offset, -place),
                              load->operand[2]);
    Operand index = part_of(evaluate(isel, first, AS_RUN), (int)place / 4, 1);
    if (load->varies & VARIES_BY_LANE)
        return index;
    return emit_vector(isel, v_readfirstlane_b32, new_registers(isel, FILE_SGPR, 1), index,
                       NO_OPERAND, NO_OPERAND);
}

static Reach reach_buffer(InstructionSelector *isel, OpKind kind, const Operation *operation) {
    ExprPool *pool = isel->pool;
    const Address *address = &operation->access.address;
    Reach reach = {access_opcode(isel->graph, VIA_BUFFER, kind, operation),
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

static void load_indices(InstructionSelector *isel, ExprId expr) {
    Expr node = *expr_at(isel->pool, expr);
    if ((expr_is_opaque(&node) && node.varies & VARIES_BY_MEMORY) ||
        (node.varies & (VARIES_BY_MEMORY | VARIES_BY_LANE)) == VARIES_BY_MEMORY)
        look_up(isel, expr, AS_COMPUTED);
    else if (node.varies & VARIES_BY_MEMORY)
        for (int i = 0; i < expr_operand_count(node.op); i++)
            load_indices(isel, node.operand[i]);
}

/* For offsets beyond 31 bits. Only indices from memory are kept for later: 64-bit addresses would
 * crowd the loop. */
static Reach reach_flat(InstructionSelector *isel, OpKind kind, const Operation *operation) {
    const Access *access = &operation->access;
    Reach reach = {.opcode = access_opcode(isel->graph, VIA_FLAT, kind, operation)};
    load_indices(isel, access->address.offset);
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

static Reach reach_lds(InstructionSelector *isel, OpKind kind, const Operation *operation) {
    const Access *access = &operation->access;
    Reach reach = {access_opcode(isel->graph, VIA_LDS, kind, operation),
                   .lanes = lanes_of(isel, access->address.active)};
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
    reach.lanes = lanes_of(isel, copy->access.address.active);
    ExprId destination = copy->access.address.lds_offset;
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
    /* A 6-bit fragment takes three reads. Register tuples start even, and its second half does not.
     */
    int piece = reach.opcode == ds_read_b64 && data.count > 2   ? 2
                : reach.opcode == ds_read_b96 && data.first % 2 ? 1
                                                                : 0;
    if (piece) {
        reach.opcode = sized_opcode(VIA_LDS, false, 4 * piece);
        for (int i = 0; i < data.count; i += piece, reach.offset += 4 * piece)
            emit_access(isel, &reach, part_of(data, i, piece), NO_OPERAND);
        return;
    }
    emit_access(isel, &reach, loaded, NO_OPERAND)->sources[SOURCE_HIDDEN] =
        skips_lanes ? loaded : NO_OPERAND;
    for (int i = 0; merges && i < data.count; i++)
        emit_vector(isel, v_lshl_or_b32, part_of(data, i, 1), part_of(loaded, i, 1),
                    constant((uint32_t)bit), part_of(data, i, 1));
}

/* A buffer atomic returns the old value in the register of its data. */
static void emit_returning_atomic(InstructionSelector *isel, const Reach *reach, Operand result,
                                  Operand added) {
    bool in_place = reach->descriptor.kind;
    emit_move(isel, result, added);
    Instruction *atomic = emit_access(isel, reach, result, in_place ? NO_OPERAND : result);
    atomic->sources[SOURCE_HIDDEN] = result;
    atomic->returns = true;
}

void select_shuffle(InstructionSelector *isel, const Operation *shuffle) {
    ExprPool *pool = isel->pool;
    ExprId partner = expr_binary(pool, EXPR_XOR, index_of(isel->graph, isel->graph->lane),
                                 expr_int(pool, shuffle->shuffle.lane_bits));
    Operand address = evaluate(isel, expr_times(pool, partner, 4), AS_VGPR);
    Operand from = slice_registers(isel, shuffle->operands[0], NULL);
    Operand to = slice_registers(isel, shuffle->result, NULL);
    isel->effect = true;
    for (int i = 0; i < to.count; i++)
        emit(isel, ds_bpermute_b32, part_of(to, i, 1), address, part_of(from, i, 1), NO_OPERAND);
}

void select_access(InstructionSelector *isel, OpKind kind, const Operation *operation) {
    if (kind == OP_COPY_TO_LDS) {
        select_copy(isel, operation);
        return;
    }
    const Address *address = &operation->access.address;
    Reach reach = operation->buffer.index ? reach_lds(isel, kind, operation)
                  : address->limit.index  ? reach_buffer(isel, kind, operation)
                                          : reach_flat(isel, kind, operation);
    int bit;
    Operand data = slice_registers(isel, operation_data(operation), &bit);
    isel->effect = true;
    if (kind == OP_ATOMIC_ADD && operation->result.value.index) {
        emit_returning_atomic(isel, &reach, data,
                              slice_registers(isel, operation->operands[0], NULL));
    } else if (operation->result.value.index) {
        /* The elements below it in the register came first, and cleared the rest. */
        emit_load(isel, reach, data, bit, bit || address->missing.index);
    } else {
        if (bit)
            data = emit_vector(isel, v_lshrrev_b32, NO_OPERAND, constant((uint32_t)bit), data,
                               NO_OPERAND);
        emit_access(isel, &reach, NO_OPERAND, data);
    }
}
