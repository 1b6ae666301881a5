/* Instruction selection: walks the control graph in position order, and writes blocks of
 * instructions on virtual registers. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"

enum { UNIT_SCALE = 127 };

static uint32_t start_block(InstructionSelector *isel) {
    vec_push(isel->arena, isel->program->blocks, (Block){0});
    return isel->at.block = isel->program->blocks.count - 1;
}

static Opcode matrix_opcode(HeddleType type, int rows, bool scaled) {
    int large = rows == 32;
    switch (type) {
    case HEDDLE_F64: return v_mfma_f64_16x16x4_f64;
    case HEDDLE_F32: return v_mfma_f32_16x16x4_f32 + large;
    case HEDDLE_F16: return v_mfma_f32_16x16x32_f16 + large;
    case HEDDLE_BF16: return v_mfma_f32_16x16x32_bf16 + large;
    case HEDDLE_I8: return v_mfma_i32_16x16x64_i8 + large;
    default:
        return (scaled ? v_mfma_scale_f32_16x16x128_f8f6f4 : v_mfma_f32_16x16x128_f8f6f4) + large;
    }
}

static void select_multiply(InstructionSelector *isel, const Operation *multiply) {
    Graph *graph = isel->graph;
    const Slice *operands = multiply->operands;
    bool scaled = operands[MULTIPLY_SCALE_A].value.index || operands[MULTIPLY_SCALE_B].value.index;
    Operand inputs[2], scales[2] = {0};
    uint8_t formats[2], bytes = 0;
    for (int side = 0; side < 2; side++) {
        HeddleType type = value_at(graph, operands[side].value)->type;
        int bit = 0;
        inputs[side] = slice_registers(isel, operands[side], NULL);
        /* The small floats are numbered in the instruction's order. */
        formats[side] = type >= HEDDLE_F8 && type <= HEDDLE_F4 ? (uint8_t)(type - HEDDLE_F8) : 0;
        if (operands[MULTIPLY_SCALE_A + side].value.index)
            scales[side] = slice_registers(isel, operands[MULTIPLY_SCALE_A + side], &bit);
        else if (scaled)
            scales[side] = evaluate(isel, expr_int(isel->pool, UNIT_SCALE), AS_VGPR);
        bytes |= (uint8_t)(bit / 8 << 2 * side);
    }
    MatrixShape shape = multiply_shape(graph, multiply);
    Opcode opcode =
        matrix_opcode(value_at(graph, operands[MULTIPLY_A].value)->type, shape.rows, scaled);
    Operand sum = slice_registers(isel, multiply->result, NULL);
    isel->effect = true;
    Instruction *mfma = emit(isel, opcode, sum, inputs[0], inputs[1], sum);
    mfma->passes = (uint8_t)(shape.cycles / 4);
    mfma->high = bytes;
    for (int side = 0; side < 2; side++) {
        mfma->sources[MFMA_SCALE_A + side] = scales[side];
        mfma->formats[side] = formats[side];
    }
}

static void select_body(InstructionSelector *isel, const Bodies *bodies, NodeList body);

static void select_in_scope(InstructionSelector *isel, const Bodies *bodies, NodeList body) {
    uint32_t outer = isel->at.scope;
    isel->at.scope = open_scope(isel);
    select_body(isel, bodies, body);
    close_scope(isel, isel->at.scope);
    isel->at.scope = outer;
    isel->node = (NodeId){0};
    isel->effect = false;
}

static Instruction *emit_control(InstructionSelector *isel, Opcode opcode) {
    return emit(isel, opcode, NO_OPERAND, NO_OPERAND, NO_OPERAND, NO_OPERAND);
}

static bool holds_loop(const Graph *graph, const Bodies *bodies, NodeId parent) {
    for (int side = 0; side < 2; side++) {
        NodeList body = side ? bodies[parent.index].otherwise : bodies[parent.index].body;
        VEC_EACH (node, body)
            if (kind_of(graph, *node) == OP_FOR_LOOP || holds_loop(graph, bodies, *node))
                return true;
    }
    return false;
}

/* A fragment that each step writes and is done with in one iteration needs no register between
 * them, so the loop gets its own rather than keeping that of the prologue. */
static void forget_local_fragments(InstructionSelector *isel, NodeList body) {
    enum { UNSEEN, CARRIED, FIRST_LEAD };
    uint8_t *uses = arena_new(isel->arena, uint8_t, isel->index.count);
    VEC_EACH (node, body) {
        const Operation *operation = operation_at(isel->graph, *node);
        OpKind kind = kind_of(isel->graph, *node);
        if (kind_has_body(kind))
            return;
        for (int i = 0; i <= MAX_OPERANDS; i++) {
            bool writes = i == MAX_OPERANDS;
            Slice slice = writes ? operation->result : operation->operands[i];
            if (!slice.value.index)
                continue;
            uint8_t *use = &uses[fragment_of(&isel->index, slice)];
            bool local = *use == UNSEEN ? writes && kind != OP_MULTIPLY
                                        : *use == FIRST_LEAD + operation->distance;
            *use = local ? (uint8_t)(FIRST_LEAD + operation->distance) : CARRIED;
        }
    }
    for (uint32_t fragment = 0; fragment < isel->index.count; fragment++)
        if (uses[fragment] >= FIRST_LEAD)
            isel->fragments[fragment] = NO_OPERAND;
}

/* Only innermost loops have work hoisted out: an outer loop's would stay live through them. */
static void select_loop(InstructionSelector *isel, const Bodies *bodies, NodeId node) {
    const Operation *loop = operation_at(isel->graph, node);
    Operand count = evaluate(isel, loop->expr, AS_COMPUTED);
    Operand counter = emit_scalar(isel, s_mov_b32, NO_OPERAND, constant(0), NO_OPERAND);
    isel->dims[loop->counter.index] = counter;
    if (!holds_loop(isel->graph, bodies, node))
        isel->loop_varies = expr_at(isel->pool, index_of(isel->graph, loop->counter))->varies;
    forget_local_fragments(isel, bodies[node.index].body);
    isel->before_loop = isel->at;
    uint32_t head = start_block(isel);
    select_in_scope(isel, bodies, bodies[node.index].body);
    isel->loop_varies = 0;
    emit_scalar(isel, s_add_i32, counter, counter, constant(1));
    emit(isel, s_cmp_lt_i32, NO_OPERAND, counter, count, NO_OPERAND);
    emit_control(isel, s_cbranch_scc1)->offset = head;
    start_block(isel);
}

/* Points the branch that ends `block` at a new block. */
static void land_branch(InstructionSelector *isel, uint32_t block) {
    uint32_t target = start_block(isel);
    Block *from = &isel->program->blocks.at[block];
    from->code.at[from->code.count - 1].offset = target;
}

static void select_conditional(InstructionSelector *isel, const Bodies *bodies, NodeId node) {
    evaluate_to_scc(isel, operation_at(isel->graph, node)->expr);
    emit_control(isel, s_cbranch_scc0);
    uint32_t skipping = isel->at.block;
    start_block(isel);
    select_in_scope(isel, bodies, bodies[node.index].body);
    if (bodies[node.index].otherwise.count) {
        uint32_t leaving = isel->at.block;
        emit_control(isel, s_branch);
        land_branch(isel, skipping);
        select_in_scope(isel, bodies, bodies[node.index].otherwise);
        skipping = leaving;
    }
    land_branch(isel, skipping);
}

static void select_operation(InstructionSelector *isel, NodeId node) {
    const Operation *operation = operation_at(isel->graph, node);
    OpKind kind = kind_of(isel->graph, node);
    vec_push(isel->arena, isel->program->blocks.at[isel->at.block].nodes, node);
    if (kind == OP_ASSIGN)
        select_assign(isel, operation);
    else if (kind == OP_MULTIPLY)
        select_multiply(isel, operation);
    else if (kind == OP_WAIT || kind == OP_BARRIER)
        emit_control(isel, kind == OP_WAIT ? s_waitcnt : s_barrier)->effect = true;
    else if (kind != OP_NOP)
        select_access(isel, kind, operation);
}

static void select_body(InstructionSelector *isel, const Bodies *bodies, NodeList body) {
    VEC_EACH (node, body) {
        OpKind kind = kind_of(isel->graph, *node);
        isel->node = kind_has_body(kind) ? (NodeId){0} : *node;
        isel->effect = false;
        uint32_t outer = isel->at.scope, own = outer;
        if (recomputes(isel->program, isel->loop_varies))
            own = isel->at.scope = open_scope(isel);
        if (kind == OP_FOR_LOOP)
            select_loop(isel, bodies, *node);
        else if (kind == OP_CONDITIONAL)
            select_conditional(isel, bodies, *node);
        else
            select_operation(isel, *node);
        if (own != outer)
            close_scope(isel, own);
        isel->at.scope = outer;
        if (kind == OP_FOR_LOOP && isel->program->scalar_pressure) {
            close_scope(isel, outer);
            isel->at.scope = open_scope(isel);
        }
    }
}

static void receive_inputs(InstructionSelector *isel) {
    const Graph *graph = isel->graph;
    isel->argument_pointer = fixed_registers(isel, FILE_SGPR, 0, 2);
    isel->preloaded = fixed_registers(isel, FILE_SGPR, 2, PRELOADED_DWORDS);
    isel->thread = fixed_registers(isel, FILE_VGPR, FIRST_VGPR, 1);
    isel->m0 = fixed_registers(isel, FILE_SGPR, M0_NUMBER, 1);
    isel->dims = arena_new(isel->arena, Operand, graph->coordinates.dims.count);
    for (int i = 0; i < 3; i++)
        isel->dims[graph->workgroup[i].index] =
            fixed_registers(isel, FILE_SGPR, 2 + PRELOADED_DWORDS + i, 1);
}

void select_instructions(Program *program) {
    Graph *graph = program->graph;
    InstructionSelector *isel = arena_new(program->arena, InstructionSelector, 1);
    *isel = (InstructionSelector){program, graph, &graph->exprs, program->arena,
                                  .index = index_fragments(graph)};
    vec_reserve(isel->arena, isel->known, graph->exprs.nodes.count * 3 / 2);
    isel->at.scope = open_scope(isel);
    receive_inputs(isel);
    choose_register_files(isel);
    /* The first block gathers the loads of arguments. */
    start_block(isel);
    start_block(isel);
    const Bodies *bodies = graph_bodies(graph);
    select_in_scope(isel, bodies, bodies[graph->kernel.index].body);
    emit_control(isel, s_endpgm);
}
