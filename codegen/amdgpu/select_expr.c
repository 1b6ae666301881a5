/* Finds or computes the registers of an expression. Each is computed once for as long as its scope
 * is open, and before the loop if the loop leaves it alone. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"

#include <string.h>

Operand value_of(InstructionSelector *isel, ExprId expr) {
    return expr.index ? look_up(isel, expr, AS_COMPUTED).low : NO_OPERAND;
}

/* Groups of arguments are fetched at the kernel's start, where their latencies overlap. */
static Operand argument(InstructionSelector *isel, int dword, int count) {
    if (dword + count <= PRELOADED_DWORDS)
        return part_of(isel->preloaded, dword, count);
    Known *group = &isel->argument_groups[dword / ARGUMENT_GROUP_DWORDS];
    if (!still_known(isel, group)) {
        InsertionPoint here = isel->at;
        if (isel->program->scalar_pressure == PRESSURE_NONE)
            isel->at = (InsertionPoint){0};
        *group =
            (Known){new_registers(isel, FILE_SGPR, ARGUMENT_GROUP_DWORDS), .scope = isel->at.scope};
        emit(isel, s_load_dwordx8, group->low, isel->argument_pointer,
             constant((uint32_t)(dword - dword % ARGUMENT_GROUP_DWORDS) * 4), NO_OPERAND);
        isel->at = here;
    }
    return part_of(group->low, dword % ARGUMENT_GROUP_DWORDS, count);
}

static Operand hardware_index(InstructionSelector *isel, DimId dim) {
    const Graph *graph = isel->graph;
    int lanes = graph->target->lanes;
    if (dim.index == graph->lane.index)
        return graph_threads(graph) == lanes
                   ? isel->thread
                   : emit_integer(isel, EXPR_AND, NO_OPERAND, isel->thread,
                                  constant((uint32_t)lanes - 1));
    if (dim.index != graph->wave.index)
        return isel->dims[dim.index];
    Operand first = emit(isel, v_readfirstlane_b32, new_registers(isel, FILE_SGPR, 1), isel->thread,
                         NO_OPERAND, NO_OPERAND)
                        ->result;
    return emit_shift_right(isel, NO_OPERAND, first, constant((uint32_t)log2_of(lanes)));
}

static Known compute_constant(InstructionSelector *isel, const Expr *node) {
    Known bits = {.low = constant((uint32_t)node->value),
                  .high = constant((uint32_t)((uint64_t)node->value >> 32))};
    if (node->type == SCALAR_F32) {
        float value = (float)expr_float_value(node);
        memcpy(&bits.low.value, &value, sizeof value);
    } else if (node->type == SCALAR_BOOL) {
        bits.low.value = -bits.low.value;
    } else if (node->type == SCALAR_F64 && node->value) {
        bits.low = as_pair(isel, bits);
    }
    return bits;
}

Known compute(InstructionSelector *isel, ExprId expr, Operand result) {
    Expr node = *expr_at(isel->pool, expr);
    Operand value;
    switch (node.op) {
    case EXPR_CONSTANT: return compute_constant(isel, &node);
    case EXPR_ARGUMENT:
        value = argument(isel, (int)node.value / 4, scalar_dwords(node.type));
        return node.type == SCALAR_I64 ? halves(value) : (Known){.low = value};
    case EXPR_INDEX: return (Known){.low = hardware_index(isel, (DimId){(uint32_t)node.value})};
    case EXPR_OPERAND: return (Known){.low = read_operand_element(isel, (int)node.value, result)};
    case EXPR_LOAD: return (Known){.low = select_index_load(isel, &node)};
    default: break;
    }
    if (node.type == SCALAR_I64)
        return compute_wide(isel, &node, result);
    if (node.op == EXPR_CONVERT)
        value = compute_conversion(isel, &node, result);
    else if (node.op == EXPR_SELECT)
        value = compute_select(isel, &node, result);
    else if (scalar_is_float(node.type))
        value = compute_float(isel, &node, result);
    else
        value = compute_integer(isel, expr, &node, result);
    return (Known){.low = value};
}

static Known *entry(InstructionSelector *isel, ExprId expr, Form form) {
    while (isel->known.count <= expr.index)
        vec_push(isel->arena, isel->known, (struct KnownForms){0});
    return &isel->known.at[expr.index].form[form];
}

void declare_known(InstructionSelector *isel, ExprId expr, Operand value) {
    *entry(isel, expr, AS_COMPUTED) = (Known){value, .scope = isel->element_scope};
}

static bool leaves_loop(const InstructionSelector *isel, ExprId expr) {
    return isel->loop_varies &&
           !(expr_at(isel->pool, expr)->varies & (isel->loop_varies | VARIES_BY_OPERAND));
}

/* What is made only of operands with one element holds for a whole Assign. */
static uint32_t operand_scope(InstructionSelector *isel, ExprId expr) {
    Expr node = *expr_at(isel->pool, expr);
    bool single = node.op != EXPR_OPERAND || isel->assign->operands[node.value].count == 1;
    for (int i = 0; i < expr_operand_count(node.op); i++)
        single &= !(expr_at(isel->pool, node.operand[i])->varies & VARIES_BY_OPERAND) ||
                  entry(isel, node.operand[i], AS_COMPUTED)->scope == isel->assign_scope;
    return single ? isel->assign_scope : isel->element_scope;
}

/* Of the block at hand, without those that went into values which outlast their operation. */
static uint32_t passing_instructions(const InstructionSelector *isel) {
    return isel->program->blocks.at[isel->at.block].code.count - isel->kept_instructions;
}

/* Even where all else is computed anew for each operation, a few scalars such as a tile's group
 * and corner take too many instructions for that. */
static uint32_t scope_for(InstructionSelector *isel, Known value, uint32_t instructions) {
    enum { WORTH_A_REGISTER = 6 };
    if (isel->program->scalar_pressure != PRESSURE_HIGH || instructions < WORTH_A_REGISTER ||
        value.low.kind != OPERAND_REGISTERS || file_of(isel, value.low) != FILE_SGPR ||
        value.low.count > 1 || value.high.kind)
        return isel->at.scope;
    isel->kept_instructions += instructions;
    return isel->at.body_scope;
}

static Known change_form(InstructionSelector *isel, ExprId expr, Form form) {
    Expr node = *expr_at(isel->pool, expr);
    if (form == AS_RUN)
        return (Known){.low = load_index_run(isel, &node)};
    ScalarType type = node.type;
    Known value = look_up(isel, expr, AS_COMPUTED);
    Operand whole = type == SCALAR_I64 ? as_pair(isel, value) : value.low;
    if (form == AS_TWO_VGPRS) {
        Operand pair = new_registers(isel, FILE_VGPR, 2);
        for (int i = 0; i < 2; i++)
            emit_move(isel, part_of(pair, i, 1), whole);
        return (Known){.low = pair};
    }
    if (form == AS_VGPR)
        return (Known){.low = in_vgprs(isel, whole, scalar_dwords(type))};
    return (Known){.low = emit_scalar(isel, s_mov_b32, NO_OPERAND, whole, NO_OPERAND)};
}

Known look_up(InstructionSelector *isel, ExprId expr, Form form) {
    if (still_known(isel, entry(isel, expr, form)))
        return *entry(isel, expr, form);
    InsertionPoint here = isel->at;
    bool effect = isel->effect;
    bool of_operands = expr_at(isel->pool, expr)->varies & VARIES_BY_OPERAND;
    if (leaves_loop(isel, expr))
        isel->at = isel->before_loop;
    isel->effect = of_operands;
    uint32_t before = passing_instructions(isel);
    Known value =
        form == AS_COMPUTED ? compute(isel, expr, NO_OPERAND) : change_form(isel, expr, form);
    value.scope = of_operands ? operand_scope(isel, expr)
                              : scope_for(isel, value, passing_instructions(isel) - before);
    isel->at = here;
    isel->effect = effect;
    bool dropped = isel->program->scalar_pressure && !isel->loop_varies && !of_operands &&
                   expr_at(isel->pool, expr)->type == SCALAR_BOOL;
    return dropped ? value : (*entry(isel, expr, form) = value);
}

Operand evaluate(InstructionSelector *isel, ExprId expr, Form form) {
    return look_up(isel, expr, form).low;
}

void evaluate_into(InstructionSelector *isel, ExprId expr, Operand result) {
    bool reuse = still_known(isel, entry(isel, expr, AS_COMPUTED)) || leaves_loop(isel, expr) ||
                 file_of(isel, result) == FILE_AGPR;
    Known value = reuse ? look_up(isel, expr, AS_COMPUTED) : compute(isel, expr, result);
    if (value.low.kind == OPERAND_REGISTERS && value.low.value == result.value &&
        value.low.first == result.first)
        return;
    if (expr_at(isel->pool, expr)->type != SCALAR_I64) {
        emit_move(isel, result, value.low);
        return;
    }
    emit_move(isel, part_of(result, 0, 1), value.low);
    emit_move(isel, part_of(result, 1, 1), value.high);
}
