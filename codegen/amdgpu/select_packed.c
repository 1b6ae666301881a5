/* Packed instructions add and multiply two f32 at once, with the same results. A formula is taken
 * node by node for a few elements, so that neighbouring instructions do not wait for each other. */
#include "codegen/amdgpu/isel.h"

typedef Operand Elements[PACKED_GROUP];

static Opcode packed_opcode(const Expr *node) {
    if (node->type != SCALAR_F32)
        return NO_OPCODE;
    switch (node->op) {
    case EXPR_ADD:
    case EXPR_SUBTRACT: return v_pk_add_f32;
    case EXPR_MULTIPLY: return v_pk_mul_f32;
    case EXPR_FMA: return v_pk_fma_f32;
    default: return NO_OPCODE;
    }
}

/* -1 for what all elements share. */
static int place_of(const PackedFormula *formula, ExprId expr) {
    int place = formula->count - 1;
    while (place >= 0 && formula->nodes[place].index != expr.index)
        place--;
    return place;
}

/* False if there are too many, or one is too wide. */
static bool list_nodes(InstructionSelector *isel, ExprId expr, PackedFormula *formula) {
    Expr node = *expr_at(isel->pool, expr);
    if (!(node.varies & VARIES_BY_OPERAND) || place_of(formula, expr) >= 0)
        return true;
    bool differs = node.op == EXPR_OPERAND && isel->assign->operands[node.value].count > 1;
    for (int i = 0; i < expr_operand_count(node.op); i++) {
        ExprId source = modified_source(isel->pool, &node, i);
        if (!list_nodes(isel, source, formula))
            return false;
        differs |= place_of(formula, source) >= 0;
    }
    if (differs &&
        (formula->count == MAX_PACKED_NODES || node.type == SCALAR_F64 || node.type == SCALAR_I64))
        return false;
    if (differs)
        formula->nodes[formula->count++] = expr;
    return true;
}

/* They would hold up a K loop's MFMAs, and they take more registers. */
bool plan_packed_formula(InstructionSelector *isel, ExprId expr, PackedFormula *formula) {
    formula->count = 0;
    if (isel->loop_varies || recomputes(isel->program, false) ||
        isel->assign->result.count % PACKED_GROUP || !list_nodes(isel, expr, formula))
        return false;
    for (int i = 0; i < formula->count; i++)
        if (packed_opcode(expr_at(isel->pool, formula->nodes[i])) != NO_OPCODE)
            return true;
    return false;
}

/* None unless they are a tuple's aligned pair. */
static Operand pair_of(const Operand *halves) {
    bool is_pair = halves[0].kind == OPERAND_REGISTERS && halves[1].kind == OPERAND_REGISTERS &&
                   halves[0].value == halves[1].value && halves[0].first % 2 == 0 &&
                   halves[1].first == halves[0].first + 1;
    return is_pair ? part_of(halves[0], 0, 2) : NO_OPERAND;
}

static Operand shared_source(InstructionSelector *isel, ExprId expr) {
    Operand value = value_of(isel, expr);
    if (value.kind != OPERAND_CONSTANT || is_literal(value))
        return evaluate(isel, expr, AS_TWO_VGPRS);
    value.broadcast = true;
    return value;
}

/* False, having done nothing, if some source would cost as much to copy as is saved. */
static bool compute_pair(InstructionSelector *isel, const PackedFormula *formula, Elements *values,
                         const Expr *node, int element, Operand result) {
    Operand sources[3] = {0};
    int count = expr_operand_count(node->op);
    for (int i = 0; i < count; i++) {
        int place = place_of(formula, node->operand[i]);
        if (place >= 0)
            sources[i] = pair_of(&values[place][element]);
        bool is_shared_widely =
            isel->assign->result.count > PACKED_GROUP ||
            !(expr_at(isel->pool, node->operand[i])->varies & VARIES_BY_OPERAND);
        if (place >= 0 ? !sources[i].kind : !is_shared_widely)
            return false;
    }
    for (int i = 0; i < count; i++)
        if (!sources[i].kind)
            sources[i] = shared_source(isel, node->operand[i]);
    sources[1].negated = node->op == EXPR_SUBTRACT;
    emit(isel, packed_opcode(node), result, sources[0], sources[1], sources[2]);
    return true;
}

static Operand compute_one(InstructionSelector *isel, const PackedFormula *formula,
                           Elements *values, int place, int element, Operand result) {
    Expr node = *expr_at(isel->pool, formula->nodes[place]);
    for (int i = 0; i < expr_operand_count(node.op); i++) {
        ExprId source = modified_source(isel->pool, &node, i);
        if (place_of(formula, source) >= 0)
            declare_known(isel, source, values[place_of(formula, source)][element]);
    }
    return compute(isel, formula->nodes[place], node.type == SCALAR_F32 ? result : NO_OPERAND).low;
}

void evaluate_packed(InstructionSelector *isel, const PackedFormula *formula, int first,
                     Operand results[PACKED_GROUP]) {
    Elements values[MAX_PACKED_NODES];
    for (int place = 0; place < formula->count; place++) {
        Expr node = *expr_at(isel->pool, formula->nodes[place]);
        bool is_last = place == formula->count - 1;
        for (int element = 0; element < PACKED_GROUP; element += 2) {
            Operand pair = is_last ? pair_of(&results[element]) : NO_OPERAND;
            if (!pair.kind && node.type == SCALAR_F32)
                pair = new_registers(isel, FILE_VGPR, 2);
            bool is_packed = packed_opcode(&node) != NO_OPCODE &&
                             compute_pair(isel, formula, values, &node, element, pair);
            for (int i = element; i < element + 2; i++) {
                values[place][i] = part_of(pair, i % 2, 1);
                start_element(isel, first + i);
                if (!is_packed)
                    values[place][i] =
                        compute_one(isel, formula, values, place, i, values[place][i]);
                if (is_last)
                    results[i] = values[place][i];
            }
        }
    }
}
