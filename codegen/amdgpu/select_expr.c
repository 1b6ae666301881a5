/* Finds or computes the registers of an expression. Each is computed once for as long as its scope
 * is open, and before the loop if the loop leaves it alone. */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"

#include <string.h>

Operand value_of(Selector *selector, ExprId expr) {
    return expr.index ? look_up(selector, expr, AS_COMPUTED).low : NO_OPERAND;
}

/* Groups of arguments are fetched at the kernel's start, where their latencies overlap. */
static Operand argument(Selector *selector, int dword, int count) {
    if (dword + count <= PRELOADED_DWORDS)
        return part_of(selector->preloaded, dword, count);
    Known *group = &selector->argument_groups[dword / ARGUMENT_GROUP_DWORDS];
    if (!still_known(selector, group)) {
        Position here = selector->at;
        if (selector->program->scalar_thrift == THRIFT_NONE)
            selector->at = (Position){0};
        *group = (Known){new_registers(selector, FILE_SGPR, ARGUMENT_GROUP_DWORDS),
                         .scope = selector->at.scope};
        emit(selector, s_load_dwordx8, group->low, selector->argument_pointer,
             constant((uint32_t)(dword - dword % ARGUMENT_GROUP_DWORDS) * 4), NO_OPERAND);
        selector->at = here;
    }
    return part_of(group->low, dword % ARGUMENT_GROUP_DWORDS, count);
}

static Operand hardware_index(Selector *selector, DimId dim) {
    const Graph *graph = selector->graph;
    int lanes = graph->target->lanes;
    if (dim.index == graph->lane.index)
        return graph_threads(graph) == lanes
                   ? selector->thread
                   : emit_integer(selector, EXPR_AND, NO_OPERAND, selector->thread,
                                  constant((uint32_t)lanes - 1));
    if (dim.index != graph->wave.index)
        return selector->dims[dim.index];
    Operand first = emit(selector, v_readfirstlane_b32, new_registers(selector, FILE_SGPR, 1),
                         selector->thread, NO_OPERAND, NO_OPERAND)
                        ->result;
    return emit_shift_right(selector, NO_OPERAND, first, constant((uint32_t)log2_of(lanes)));
}

static Known compute_constant(Selector *selector, const Expr *node) {
    Known bits = {.low = constant((uint32_t)node->value),
                  .high = constant((uint32_t)((uint64_t)node->value >> 32))};
    if (node->type == SCALAR_F32) {
        float value = (float)expr_float_value(node);
        memcpy(&bits.low.value, &value, sizeof value);
    } else if (node->type == SCALAR_BOOL) {
        bits.low.value = -bits.low.value;
    } else if (node->type == SCALAR_F64 && node->value) {
        bits.low = as_pair(selector, bits);
    }
    return bits;
}

/* `result` is a wish: the value may come back elsewhere. */
static Known compute(Selector *selector, ExprId expr, Operand result) {
    Expr node = *expr_at(selector->pool, expr);
    Operand value;
    switch (node.op) {
    case EXPR_CONSTANT: return compute_constant(selector, &node);
    case EXPR_ARGUMENT:
        value = argument(selector, (int)node.value / 4, scalar_dwords(node.type));
        return node.type == SCALAR_I64 ? halves(value) : (Known){.low = value};
    case EXPR_INDEX: return (Known){.low = hardware_index(selector, (DimId){(uint32_t)node.value})};
    case EXPR_OPERAND: return (Known){.low = read_operand_element(selector, (int)node.value)};
    default: break;
    }
    if (node.type == SCALAR_I64)
        return compute_wide(selector, &node, result);
    if (node.op == EXPR_CONVERT)
        value = compute_conversion(selector, &node, result);
    else if (node.op == EXPR_SELECT)
        value = compute_select(selector, &node, result);
    else if (scalar_is_float(node.type))
        value = compute_float(selector, &node, result);
    else
        value = compute_integer(selector, expr, &node, result);
    return (Known){.low = value};
}

static Known *entry(Selector *selector, ExprId expr, Form form) {
    while (selector->known.count <= expr.index)
        vec_push(selector->arena, selector->known, (struct KnownForms){0});
    return &selector->known.at[expr.index].form[form];
}

static bool leaves_loop(const Selector *selector, ExprId expr) {
    return selector->loop_varies &&
           !(expr_at(selector->pool, expr)->varies & (selector->loop_varies | VARIES_BY_OPERAND));
}

/* What is made only of operands with one element holds for a whole Assign. */
static uint32_t operand_scope(Selector *selector, ExprId expr) {
    Expr node = *expr_at(selector->pool, expr);
    bool single = node.op != EXPR_OPERAND || selector->assign->operands[node.value].count == 1;
    for (int i = 0; i < expr_operand_count(node.op); i++)
        single &= !(expr_at(selector->pool, node.operand[i])->varies & VARIES_BY_OPERAND) ||
                  entry(selector, node.operand[i], AS_COMPUTED)->scope == selector->assign_scope;
    return single ? selector->assign_scope : selector->element_scope;
}

static Known change_form(Selector *selector, ExprId expr, Form form) {
    ScalarType type = expr_at(selector->pool, expr)->type;
    Known value = look_up(selector, expr, AS_COMPUTED);
    Operand whole = type == SCALAR_I64 ? as_pair(selector, value) : value.low;
    if (form == AS_VGPR)
        return (Known){.low = in_vgprs(selector, whole, scalar_dwords(type))};
    return (Known){.low = emit_scalar(selector, s_mov_b32, NO_OPERAND, whole, NO_OPERAND)};
}

Known look_up(Selector *selector, ExprId expr, Form form) {
    if (still_known(selector, entry(selector, expr, form)))
        return *entry(selector, expr, form);
    Position here = selector->at;
    bool effect = selector->effect;
    bool of_operands = expr_at(selector->pool, expr)->varies & VARIES_BY_OPERAND;
    if (leaves_loop(selector, expr))
        selector->at = selector->before_loop;
    selector->effect = of_operands;
    Known value = form == AS_COMPUTED ? compute(selector, expr, NO_OPERAND)
                                      : change_form(selector, expr, form);
    value.scope = of_operands ? operand_scope(selector, expr) : selector->at.scope;
    selector->at = here;
    selector->effect = effect;
    bool dropped = selector->program->scalar_thrift && !selector->loop_varies && !of_operands &&
                   expr_at(selector->pool, expr)->type == SCALAR_BOOL;
    return dropped ? value : (*entry(selector, expr, form) = value);
}

Operand evaluate(Selector *selector, ExprId expr, Form form) {
    return look_up(selector, expr, form).low;
}

void evaluate_into(Selector *selector, ExprId expr, Operand result) {
    bool reuse = still_known(selector, entry(selector, expr, AS_COMPUTED)) ||
                 leaves_loop(selector, expr) || file_of(selector, result) == FILE_AGPR;
    Known value = reuse ? look_up(selector, expr, AS_COMPUTED) : compute(selector, expr, result);
    if (value.low.kind == OPERAND_REGISTERS && value.low.value == result.value &&
        value.low.first == result.first)
        return;
    if (expr_at(selector->pool, expr)->type != SCALAR_I64) {
        emit_move(selector, result, value.low);
        return;
    }
    emit_move(selector, part_of(result, 0, 1), value.low);
    emit_move(selector, part_of(result, 1, 1), value.high);
}
