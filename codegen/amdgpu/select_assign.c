/* Values in registers: which file each piece gets, and the instructions of an Assign, which widens
 * its operands' elements and narrows and packs its result's. */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"
#include "support/numbers.h"

/* VGPRs to leave for addresses in the loop, and for the epilogue's work. */
enum { LOOP_ADDRESS_VGPRS = 48, EPILOGUE_VGPRS = 24, EPILOGUE_LOAD_VGPRS = 64 };

typedef struct {
    bool accumulates, feeds_product, needs_vgprs;
} Role;

static int piece_dwords(const Graph *graph, ValueId value) {
    return value_piece(graph, value) * value_element_bits(graph, value) / 32;
}

static Role *find_roles(Selector *selector) {
    Graph *graph = selector->graph;
    Role *roles = arena_new(selector->arena, Role, graph->values.count);
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        Role *data = &roles[operation_data(operation).value.index];
        if (kind == OP_MULTIPLY) {
            data->accumulates = true;
            for (int i = MULTIPLY_A; i <= MULTIPLY_SCALE_B; i++) {
                roles[operation->operands[i].value.index].feeds_product = true;
                roles[operation->operands[i].value.index].needs_vgprs |= i >= MULTIPLY_SCALE_A;
            }
        } else if (kind == OP_ASSIGN) {
            data->needs_vgprs = true;
            for (const Slice *operand = operation->operands; operand->value.index; operand++)
                roles[operand->value.index].needs_vgprs = true;
        } else if (operation->access_bytes) {
            /* Packing, and zeroing the lanes that a flat load skips, are VALU work. */
            data->needs_vgprs |= operation->access_bytes < 4 || operation->address.missing.index ||
                                 (operation->tile.index && !operation->address.limit.index);
            data->feeds_product |= operation->lead > 0;
        }
    }
    return roles;
}

/* The epilogue pays an instruction for each accumulator in an AGPR, and nothing pays for a fragment
 * there. So when one file is not enough, accumulators get all the VGPRs that can be spared. */
static int accumulator_vgprs(Selector *selector, const Role *roles) {
    const Graph *graph = selector->graph;
    int total = LOOP_ADDRESS_VGPRS, loop_vgprs = LOOP_ADDRESS_VGPRS, epilogue = EPILOGUE_VGPRS;
    EACH_VALUE (value, graph) {
        Role role = roles[value.index];
        int dwords = value_elements(graph, value) * value_element_bits(graph, value) / 32;
        total += role.accumulates || role.feeds_product ? dwords : 0;
        loop_vgprs += role.feeds_product && role.needs_vgprs ? dwords : 0;
    }
    EACH_NODE (node, &graph->control)
        if (kind_of(graph, node) == OP_LOAD_TILED && !operation_at(graph, node)->counter.index)
            epilogue = EPILOGUE_VGPRS + EPILOGUE_LOAD_VGPRS;
    bool one_wave_a_simd = graph_threads(graph) <= graph->target->simds * graph->target->lanes;
    selector->program->uses_agprs =
        one_wave_a_simd && (total > FILE_REGISTERS || selector->program->vector_thrift);
    if (!selector->program->uses_agprs)
        return total;
    return selector->program->vector_thrift ? 0 : FILE_REGISTERS - MAX(loop_vgprs, epilogue);
}

void choose_register_files(Selector *selector) {
    const Graph *graph = selector->graph;
    const Role *roles = find_roles(selector);
    int spare = accumulator_vgprs(selector, roles), agprs = FILE_REGISTERS;
    selector->pieces = arena_new(selector->arena, Operand, selector->index.count);
    selector->piece_files = arena_new(selector->arena, uint8_t, selector->index.count);
    EACH_VALUE (value, graph) {
        Role role = roles[value.index];
        int pieces = value_elements(graph, value) / value_piece(graph, value);
        int dwords = piece_dwords(graph, value);
        for (int i = 0; i < pieces; i++) {
            RegisterFile file = role.needs_vgprs ? FILE_VGPR : FILE_VECTOR;
            if (role.accumulates) {
                bool full = spare < dwords && (pieces - i) * dwords <= agprs;
                file = full ? FILE_AGPR : FILE_VGPR;
                *(full ? &agprs : &spare) -= dwords;
            }
            selector->piece_files[selector->index.values[value.index].first + (uint32_t)i] = file;
        }
    }
}

Operand slice_registers(Selector *selector, Slice slice, int *first_bit) {
    const Graph *graph = selector->graph;
    uint32_t piece = piece_of(&selector->index, slice);
    int bits = value_element_bits(graph, slice.value);
    int elements = selector->index.values[slice.value.index].elements;
    if (!selector->pieces[piece].kind)
        selector->pieces[piece] =
            new_registers(selector, selector->piece_files[piece], elements * bits / 32);
    int start = slice.first % elements * bits;
    if (first_bit)
        *first_bit = start % 32;
    return part_of(selector->pieces[piece], start / 32, (int)ceil_div(slice.count * bits, 32));
}

static Operand vector_op(Selector *selector, Opcode opcode, Operand a, Operand b) {
    return emit_vector(selector, opcode, NO_OPERAND, a, b, NO_OPERAND);
}

Operand read_operand_element(Selector *selector, int number) {
    Slice slice = selector->assign->operands[number];
    slice.first = (uint16_t)(slice.first + (slice.count > 1 ? selector->element : 0));
    slice.count = 1;
    int bit;
    Operand held = slice_registers(selector, slice, &bit);
    HeddleType type = value_at(selector->graph, slice.value)->type;
    if (type_bits(type) >= 32)
        return in_vgprs(selector, held, held.count);
    if (type == HEDDLE_BF16)
        return bit ? vector_op(selector, v_and_b32, constant(0xFFFF0000), held)
                   : vector_op(selector, v_lshlrev_b32, constant(16), held);
    if (type == HEDDLE_I8)
        return emit_vector(selector, v_bfe_i32, NO_OPERAND, held, constant((uint32_t)bit),
                           constant(8));
    if (bit)
        held = vector_op(selector, v_lshrrev_b32, constant((uint32_t)bit), held);
    return vector_op(selector,
                     type == HEDDLE_F16  ? v_cvt_f32_f16
                     : type == HEDDLE_F8 ? v_cvt_f32_fp8
                                         : v_cvt_f32_bf8,
                     held, NO_OPERAND);
}

static void start_element(Selector *selector, int element) {
    close_scope(selector, selector->element_scope);
    selector->element_scope = open_scope(selector);
    selector->element = element;
}

/* The 8-bit conversions do not saturate by themselves. */
static ExprId saturated(ExprPool *pool, ExprId x, HeddleType type) {
    if (type == HEDDLE_I8)
        return expr_binary(pool, EXPR_AND, expr_at_least(pool, expr_at_most(pool, x, 127), -128),
                           expr_int(pool, 0xFF));
    x = expr_binary(pool, EXPR_MIN, x, expr_float(pool, SCALAR_F32, number_max(type)));
    return expr_binary(pool, EXPR_MAX, x, expr_float(pool, SCALAR_F32, -number_max(type)));
}

static void pack(Selector *selector, HeddleType type, Operand result, const Operand *parts,
                 int count) {
    if (type == HEDDLE_I8) {
        emit_move(selector, result, parts[0]);
        for (int i = 1; i < count; i++)
            emit_vector(selector, v_lshl_or_b32, result, parts[i], constant(8 * (uint32_t)i),
                        result);
        return;
    }
    Opcode opcode = type == HEDDLE_BF16  ? v_cvt_pk_bf16_f32
                    : type == HEDDLE_F16 ? v_cvt_pk_f16_f32
                    : type == HEDDLE_F8  ? v_cvt_pk_fp8_f32
                                         : v_cvt_pk_bf8_f32;
    emit_vector(selector, opcode, result, parts[0], parts[count > 1], NO_OPERAND);
    if (count == 4) {
        Instruction *upper = emit(selector, opcode, result, parts[2], parts[3], NO_OPERAND);
        upper->high = 1;
        upper->sources[SOURCE_HIDDEN] = result;
    }
}

/* Swaps the registers of each odd run with those of the even run before it, across lane groups. */
static void trade_runs(Selector *selector, Slice slice) {
    const Graph *graph = selector->graph;
    Operand registers = slice_registers(selector, slice, NULL);
    int half = value_run(graph, slice.value) * value_element_bits(graph, slice.value) / 64;
    Opcode opcode = graph->matrix_rows == 16 ? v_permlane16_swap_b32 : v_permlane32_swap_b32;
    for (int i = 0; i < registers.count; i += i % half == half - 1 ? half + 1 : 1) {
        Operand even = part_of(registers, i, 1);
        emit(selector, opcode, even, part_of(registers, i + half, 1), NO_OPERAND, NO_OPERAND)
            ->sources[SOURCE_HIDDEN] = even;
    }
}

void select_assign(Selector *selector, const Operation *assign) {
    HeddleType type = value_at(selector->graph, assign->result.value)->type;
    const Expr *formula = expr_at(selector->pool, assign->expr);
    selector->effect = true;
    if (formula->op == EXPR_CONSTANT && formula->value == 0) {
        emit_move(selector, slice_registers(selector, assign->result, NULL), constant(0));
        return;
    }
    ExprId expr =
        type_bits(type) == 8 ? saturated(selector->pool, assign->expr, type) : assign->expr;
    int together = MAX(32 / value_element_bits(selector->graph, assign->result.value), 1);
    selector->assign = assign;
    selector->assign_scope = open_scope(selector);
    selector->element_scope = open_scope(selector);
    for (int first = 0; first < assign->result.count; first += together) {
        Slice slice = {assign->result.value, (uint16_t)(assign->result.first + first), 1};
        Operand result = slice_registers(selector, slice, NULL), parts[4] = {0};
        for (int i = 0; i < together; i++) {
            start_element(selector, first + i);
            if (type_bits(type) >= 32)
                evaluate_into(selector, expr, result);
            else
                parts[i] = evaluate(selector, expr, AS_VGPR);
        }
        if (type_bits(type) < 32)
            pack(selector, type, result, parts, together);
    }
    if (layout_of(selector->graph, assign->result.value)->before_trade.index)
        trade_runs(selector, assign->result);
    close_scope(selector, selector->element_scope);
    close_scope(selector, selector->assign_scope);
}
