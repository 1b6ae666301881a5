/* Instruction selection: walks the control graph in position order, and writes blocks of
 * instructions on virtual registers. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"
#include "support/types.h"

enum { UNIT_SCALE = 127 };

static uint32_t start_block(InstructionSelector *isel) {
    vec_push(isel->arena, isel->program->blocks, (Block){0});
    return isel->at.block = isel->program->blocks.count - 1;
}

/* For 16 rows and for 32. The small floats share instructions, which take a format for each. */
static const struct {
    Opcode opcodes[2];
    uint8_t format;
} matrix_types[TYPE_COUNT] = {
    [HEDDLE_F64] = {{v_mfma_f64_16x16x4_f64}},
    [HEDDLE_F32] = {{v_mfma_f32_16x16x4_f32, v_mfma_f32_32x32x2_f32}},
    [HEDDLE_F16] = {{v_mfma_f32_16x16x32_f16, v_mfma_f32_32x32x16_f16}},
    [HEDDLE_BF16] = {{v_mfma_f32_16x16x32_bf16, v_mfma_f32_32x32x16_bf16}},
    [HEDDLE_I8] = {{v_mfma_i32_16x16x64_i8, v_mfma_i32_32x32x32_i8}},
    [HEDDLE_BF8].format = 1,
    [HEDDLE_F6].format = 2,
    [HEDDLE_BF6].format = 3,
    [HEDDLE_F4].format = 4,
};

static Opcode matrix_opcode(HeddleType type, int rows, bool scaled) {
    static const Opcode small_floats[2][2] = {
        {v_mfma_f32_16x16x128_f8f6f4, v_mfma_f32_32x32x64_f8f6f4},
        {v_mfma_scale_f32_16x16x128_f8f6f4, v_mfma_scale_f32_32x32x64_f8f6f4}};
    Opcode own = matrix_types[type].opcodes[rows == 32];
    return own ? own : small_floats[scaled][rows == 32];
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
        formats[side] = matrix_types[type].format;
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
    Instruction *mfma = emit(isel, opcode, sum, inputs[0], inputs[1],
                             multiply->multiply.overwrites ? constant(0) : sum);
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

static bool is_carried(const Graph *graph, NodeId writer) {
    EACH_EDGE_OUT (id, &graph->control, writer) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        if (edge->kind == EDGE_CARRIED && kind_of(graph, edge->to) != OP_WAIT)
            return true;
    }
    return false;
}

/* A fragment that is made ahead and that no edge carries to the next iteration needs no register
 * between iterations, so the loop gets its own rather than keeping that of the prologue. */
static void forget_local_fragments(InstructionSelector *isel, NodeList body) {
    enum { MADE_AHEAD = 1, CARRIED = 2 };
    uint8_t *uses = arena_new(isel->arena, uint8_t, isel->index.count);
    VEC_EACH (node, body) {
        const Operation *operation = operation_at(isel->graph, *node);
        if (operation->result.value.index)
            uses[fragment_of(&isel->index, operation->result)] |=
                (operation->distance ? MADE_AHEAD : 0) |
                (is_carried(isel->graph, *node) ? CARRIED : 0);
    }
    for (uint32_t fragment = 0; fragment < isel->index.count; fragment++)
        if (uses[fragment] == MADE_AHEAD)
            isel->fragments[fragment] = NO_OPERAND;
}

/* Only innermost loops have work hoisted out: an outer loop's would stay live through them. */
static void select_loop(InstructionSelector *isel, const Bodies *bodies, NodeId node) {
    const Loop *loop = &operation_at(isel->graph, node)->loop;
    Operand count = evaluate(isel, loop->count, AS_COMPUTED);
    Operand counter = emit_scalar(isel, s_mov_b32, NO_OPERAND, constant(0), NO_OPERAND);
    isel->dims[loop->counter.index] = counter;
    if (!holds_loop(isel->graph, bodies, node))
        isel->loop_varies = expr_at(isel->pool, index_of(isel->graph, loop->counter))->varies;
    forget_local_fragments(isel, bodies[node.index].body);
    isel->before_loop = isel->at;
    isel->counter = index_of(isel->graph, loop->counter);
    isel->ring = (StageRing){0};
    uint32_t head = isel->loop_block = start_block(isel);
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
    const Operation *branch = operation_at(isel->graph, node);
    if (branch->conditional.condition.index) {
        evaluate_to_scc(isel, branch->conditional.condition);
    } else {
        Operand lanes =
            emit_vector(isel, v_cmp_lt_i32, new_registers(isel, FILE_SGPR, 2), constant(0),
                        slice_registers(isel, branch->operands[0], NULL), NO_OPERAND);
        emit(isel, s_cmp_lg_u64, NO_OPERAND, lanes, constant(0), NO_OPERAND);
    }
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

static void select_read_scalar(InstructionSelector *isel, const Operation *read) {
    Operand scalar = isel->dims[read->scalar.dim.index] = new_registers(isel, FILE_SGPR, 1);
    isel->effect = true;
    emit_vector(isel, v_readfirstlane_b32, scalar, slice_registers(isel, read->operands[0], NULL),
                NO_OPERAND, NO_OPERAND);
}

static void select_operation(InstructionSelector *isel, NodeId node) {
    const Operation *operation = operation_at(isel->graph, node);
    OpKind kind = kind_of(isel->graph, node);
    vec_push(isel->arena, isel->program->blocks.at[isel->at.block].nodes, node);
    switch (kind) {
    case OP_NOP: break;
    case OP_ASSIGN: select_assign(isel, operation); break;
    case OP_MULTIPLY: select_multiply(isel, operation); break;
    case OP_SHUFFLE: select_shuffle(isel, operation); break;
    case OP_READ_SCALAR: select_read_scalar(isel, operation); break;
    case OP_WAIT: emit_control(isel, s_waitcnt)->effect = true; break;
    case OP_BARRIER: emit_control(isel, s_barrier)->effect = true; break;
    case OP_SIGNAL:
        emit_control(isel, operation->sync.kind == SYNC_RELEASE ? buffer_wbl2 : buffer_inv)
            ->effect = true;
        break;
    default: select_access(isel, kind, operation);
    }
}

static void select_body(InstructionSelector *isel, const Bodies *bodies, NodeList body) {
    uint32_t enclosing = isel->at.body_scope, lasting = isel->at.body_scope = open_scope(isel);
    VEC_EACH (node, body) {
        OpKind kind = kind_of(isel->graph, *node);
        isel->node = kind_has(kind, HAS_BODY) ? (NodeId){0} : *node;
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
    close_scope(isel, lasting);
    isel->at.body_scope = enclosing;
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
    const Bodies *bodies = graph_bodies(graph);
    choose_register_files(isel, bodies);
    /* The first block gathers the loads of arguments. */
    start_block(isel);
    start_block(isel);
    select_in_scope(isel, bodies, bodies[graph->kernel.index].body);
    emit_control(isel, s_endpgm);
}
