/* Values in registers: which file each fragment gets, and the instructions of an Assign, which
 * widens its operands' elements and narrows and packs its result's. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"
#include "support/numbers.h"

/* VGPRs to leave for addresses in the loop, and for the epilogue's work. */
enum { LOOP_ADDRESS_VGPRS = 48, EPILOGUE_VGPRS = 24, EPILOGUE_LOAD_VGPRS = 64 };

typedef struct {
    bool accumulates, starts_afresh, is_multiplied, feeds_product, needs_vgprs;
} Role;

static int fragment_dwords(const Graph *graph, ValueId value) {
    return value_fragment(graph, value) * value_element_bits(graph, value) / 32;
}

static Role *find_roles(InstructionSelector *isel, const Bodies *bodies) {
    Graph *graph = isel->graph;
    bool *is_pipelined = arena_new(isel->arena, bool, graph->control.nodes.count);
    EACH_NODE (loop, &graph->control)
        if (is_k_loop(graph, loop))
            VEC_EACH (node, bodies[loop.index].body)
                is_pipelined[node->index] = true;
    Role *roles = arena_new(isel->arena, Role, graph->values.count);
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        Role *data = &roles[operation_data(operation).value.index];
        if (kind == OP_MULTIPLY) {
            data->accumulates = true;
            data->starts_afresh |= operation->multiply.overwrites;
            EACH_OPERAND (operand, operation) {
                roles[operand->value.index].is_multiplied = true;
                roles[operand->value.index].feeds_product |= is_pipelined[node.index];
                roles[operand->value.index].needs_vgprs |=
                    operand - operation->operands >= MULTIPLY_SCALE_A;
            }
        } else if (kind_payload(kind) == PAYLOAD_ACCESS) {
            const Access *access = &operation->access;
            /* Packing, and zeroing the lanes that a flat load skips, are VALU work. */
            data->needs_vgprs |= access->bytes < 4 || access->address.missing.index ||
                                 (operation->tile.index && !access->address.limit.index) ||
                                 kind_is_atomic(kind);
            data->feeds_product |= operation->distance > 0;
        } else {
            data->needs_vgprs = true;
            EACH_OPERAND (operand, operation)
                roles[operand->value.index].needs_vgprs = true;
        }
    }
    /* Only a few fragments of such a sum are live at a time, and the VALU reads each. */
    EACH_VALUE (value, graph)
        if (roles[value.index].starts_afresh)
            roles[value.index] = (Role){.needs_vgprs = true};
    return roles;
}

/* The epilogue pays an instruction for each accumulator in an AGPR, and nothing pays for a fragment
 * there. So when one file is not enough, accumulators get all the VGPRs that can be spared. */
static int accumulator_vgprs(InstructionSelector *isel, const Role *roles) {
    const Graph *graph = isel->graph;
    int total = LOOP_ADDRESS_VGPRS, loop_vgprs = LOOP_ADDRESS_VGPRS, epilogue = EPILOGUE_VGPRS;
    EACH_VALUE (value, graph) {
        Role role = roles[value.index];
        int dwords = value_elements(graph, value) * value_element_bits(graph, value) / 32;
        total += role.accumulates || role.feeds_product ? dwords : 0;
        loop_vgprs += role.feeds_product && role.needs_vgprs ? dwords : 0;
    }
    EACH_NODE (node, &graph->control)
        if (kind_of(graph, node) == OP_LOAD_TILED && !operation_at(graph, node)->counter.index &&
            !roles[operation_at(graph, node)->result.value.index].is_multiplied)
            epilogue = EPILOGUE_VGPRS + EPILOGUE_LOAD_VGPRS;
    bool one_wave_a_simd = graph_threads(graph) <= graph->target->simds * graph->target->lanes;
    isel->program->uses_agprs =
        one_wave_a_simd && (total > FILE_REGISTERS || isel->program->vector_pressure);
    if (!isel->program->uses_agprs)
        return total;
    return isel->program->vector_pressure ? 0 : FILE_REGISTERS - MAX(loop_vgprs, epilogue);
}

void choose_register_files(InstructionSelector *isel, const Bodies *bodies) {
    const Graph *graph = isel->graph;
    const Role *roles = find_roles(isel, bodies);
    int spare = accumulator_vgprs(isel, roles), agprs = FILE_REGISTERS;
    isel->fragments = arena_new(isel->arena, Operand, isel->index.count);
    isel->fragment_files = arena_new(isel->arena, uint8_t, isel->index.count);
    EACH_VALUE (value, graph) {
        if (!value_at(graph, value)->layout.index)
            continue; /* nothing names it */
        Role role = roles[value.index];
        int fragments = value_elements(graph, value) / value_fragment(graph, value);
        int dwords = fragment_dwords(graph, value);
        for (int i = 0; i < fragments; i++) {
            RegisterFile file = role.needs_vgprs ? FILE_VGPR : FILE_VECTOR;
            if (role.accumulates) {
                bool full = spare < dwords && (fragments - i) * dwords <= agprs;
                file = full ? FILE_AGPR : FILE_VGPR;
                *(full ? &agprs : &spare) -= dwords;
            }
            isel->fragment_files[isel->index.values[value.index].first + (uint32_t)i] = file;
        }
    }
}

Operand slice_registers(InstructionSelector *isel, Slice slice, int *first_bit) {
    const Graph *graph = isel->graph;
    uint32_t fragment = fragment_of(&isel->index, slice);
    int bits = value_element_bits(graph, slice.value);
    int elements = isel->index.values[slice.value.index].elements;
    if (!isel->fragments[fragment].kind)
        isel->fragments[fragment] =
            new_registers(isel, isel->fragment_files[fragment], elements * bits / 32);
    int start = slice.first % elements * bits;
    if (first_bit)
        *first_bit = start % 32;
    return part_of(isel->fragments[fragment], start / 32, (int)ceil_div(slice.count * bits, 32));
}

static Operand vector_op(InstructionSelector *isel, Opcode opcode, Operand result, Operand a,
                         Operand b) {
    return emit_vector(isel, opcode, result, a, b, NO_OPERAND);
}

Operand read_operand_element(InstructionSelector *isel, int number, Operand result) {
    Slice slice = isel->assign->operands[number];
    slice.first = (uint16_t)(slice.first + (slice.count > 1 ? isel->element : 0));
    slice.count = 1;
    int bit;
    Operand held = slice_registers(isel, slice, &bit);
    HeddleType type = value_at(isel->graph, slice.value)->type;
    if (type_bits(type) >= 32 && result.kind && file_of(isel, held) == FILE_AGPR) {
        emit_move(isel, result, held);
        return result;
    }
    if (type_bits(type) >= 32)
        return in_vgprs(isel, held, held.count);
    if (type_bits(type) == 4 || type == HEDDLE_E8M0)
        return widen_code(isel, type, held, bit);
    if (type == HEDDLE_BF16)
        return bit ? vector_op(isel, v_and_b32, result, constant(0xFFFF0000), held)
                   : vector_op(isel, v_lshlrev_b32, result, constant(16), held);
    if (type == HEDDLE_I8)
        return emit_vector(isel, v_bfe_i32, result, held, constant((uint32_t)bit), constant(8));
    if (bit)
        held = vector_op(isel, v_lshrrev_b32, NO_OPERAND, constant((uint32_t)bit), held);
    return vector_op(isel,
                     type == HEDDLE_F16  ? v_cvt_f32_f16
                     : type == HEDDLE_F8 ? v_cvt_f32_fp8
                                         : v_cvt_f32_bf8,
                     result, held, NO_OPERAND);
}

void start_element(InstructionSelector *isel, int element) {
    close_scope(isel, isel->element_scope);
    isel->element_scope = open_scope(isel);
    isel->element = element;
}

/* The 8-bit conversions do not saturate by themselves. */
static ExprId saturated(ExprPool *pool, ExprId x, HeddleType type) {
    if (type == HEDDLE_I8)
        return expr_binary(pool, EXPR_AND, expr_at_least(pool, expr_at_most(pool, x, 127), -128),
                           expr_int(pool, 0xFF));
    x = expr_binary(pool, EXPR_MIN, x, expr_float(pool, SCALAR_F32, number_max(type)));
    return expr_binary(pool, EXPR_MAX, x, expr_float(pool, SCALAR_F32, -number_max(type)));
}

static void pack(InstructionSelector *isel, HeddleType type, Operand result, const Operand *parts,
                 int count) {
    if (type == HEDDLE_F4 || type == HEDDLE_E8M0) {
        narrow_codes(isel, type, result, parts, count);
        return;
    }
    if (type == HEDDLE_I8) {
        emit_move(isel, result, parts[0]);
        for (int i = 1; i < count; i++)
            emit_vector(isel, v_lshl_or_b32, result, parts[i], constant(8 * (uint32_t)i), result);
        return;
    }
    Opcode opcode = type == HEDDLE_BF16  ? v_cvt_pk_bf16_f32
                    : type == HEDDLE_F16 ? v_cvt_pk_f16_f32
                    : type == HEDDLE_F8  ? v_cvt_pk_fp8_f32
                                         : v_cvt_pk_bf8_f32;
    emit_vector(isel, opcode, result, parts[0], parts[count > 1], NO_OPERAND);
    if (count == 4) {
        Instruction *upper = emit(isel, opcode, result, parts[2], parts[3], NO_OPERAND);
        upper->high = 1;
        upper->sources[SOURCE_HIDDEN] = result;
    }
}

/* Swaps the registers of each odd run with those of the even run before it, across lane groups. */
static void trade_runs(InstructionSelector *isel, Slice slice) {
    const Graph *graph = isel->graph;
    Operand registers = slice_registers(isel, slice, NULL);
    int half = value_run(graph, slice.value) * value_element_bits(graph, slice.value) / 64;
    Opcode opcode = graph->matrix_rows == 16 ? v_permlane16_swap_b32 : v_permlane32_swap_b32;
    for (int i = 0; i < registers.count; i += i % half == half - 1 ? half + 1 : 1) {
        Operand even = part_of(registers, i, 1);
        emit(isel, opcode, even, part_of(registers, i + half, 1), NO_OPERAND, NO_OPERAND)
            ->sources[SOURCE_HIDDEN] = even;
    }
}

static Operand result_registers(InstructionSelector *isel, int element) {
    Slice result = isel->assign->result;
    return slice_registers(isel, (Slice){result.value, (uint16_t)(result.first + element), 1},
                           NULL);
}

static void assign_in_groups(InstructionSelector *isel, const PackedFormula *formula,
                             HeddleType type, int together) {
    for (int first = 0; first < isel->assign->result.count; first += PACKED_GROUP) {
        Operand parts[PACKED_GROUP] = {0};
        for (int i = 0; type_bits(type) == 32 && i < PACKED_GROUP; i++)
            if (file_of(isel, result_registers(isel, first + i)) == FILE_VGPR)
                parts[i] = result_registers(isel, first + i);
        evaluate_packed(isel, formula, first, parts);
        for (int i = 0; i < PACKED_GROUP; i += together) {
            Operand result = result_registers(isel, first + i);
            if (type_bits(type) < 32)
                pack(isel, type, result, &parts[i], together);
            else if (parts[i].value != result.value || parts[i].first != result.first)
                emit_move(isel, result, parts[i]);
        }
    }
}

static void assign_singly(InstructionSelector *isel, ExprId expr, HeddleType type, int together) {
    for (int first = 0; first < isel->assign->result.count; first += together) {
        Operand result = result_registers(isel, first), parts[8] = {0};
        for (int i = 0; i < together; i++) {
            start_element(isel, first + i);
            if (type_bits(type) >= 32)
                evaluate_into(isel, expr, result);
            else
                parts[i] = evaluate(isel, expr, AS_VGPR);
        }
        if (type_bits(type) < 32)
            pack(isel, type, result, parts, together);
    }
}

void select_assign(InstructionSelector *isel, const Operation *assign) {
    HeddleType type = value_at(isel->graph, assign->result.value)->type;
    const Expr *formula = expr_at(isel->pool, assign->assign.formula);
    isel->effect = true;
    if (formula->op == EXPR_CONSTANT && formula->value == 0) {
        emit_move(isel, slice_registers(isel, assign->result, NULL), constant(0));
        return;
    }
    ExprId expr = type_bits(type) == 8 && type != HEDDLE_E8M0
                      ? saturated(isel->pool, assign->assign.formula, type)
                      : assign->assign.formula;
    int together = MAX(32 / value_element_bits(isel->graph, assign->result.value), 1);
    isel->assign = assign;
    isel->assign_scope = open_scope(isel);
    isel->element_scope = open_scope(isel);
    PackedFormula packed;
    if (!select_widening(isel, assign)) {
        if (together <= PACKED_GROUP && plan_packed_formula(isel, expr, &packed))
            assign_in_groups(isel, &packed, type, together);
        else
            assign_singly(isel, expr, type, together);
    }
    if (layout_of(isel->graph, assign->result.value)->before_trade.index)
        trade_runs(isel, assign->result);
    close_scope(isel, isel->element_scope);
    close_scope(isel, isel->assign_scope);
}
