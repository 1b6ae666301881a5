/* Instruction selection: walks the control graph in position order, and writes blocks of
 * instructions on virtual registers. */
#include "codegen/amdgpu/selector.h"

#include "support/integers.h"

enum { UNIT_SCALE = 127 };

static uint32_t start_block(Selector *selector) {
    vec_push(selector->arena, selector->program->blocks, (Block){0});
    return selector->at.block = selector->program->blocks.count - 1;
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

static void select_multiply(Selector *selector, const Operation *multiply) {
    Graph *graph = selector->graph;
    const Slice *operands = multiply->operands;
    bool scaled = operands[MULTIPLY_SCALE_A].value.index || operands[MULTIPLY_SCALE_B].value.index;
    Operand factors[2], scales[2] = {0};
    uint8_t formats[2], bytes = 0;
    for (int side = 0; side < 2; side++) {
        HeddleType type = value_at(graph, operands[side].value)->type;
        int bit = 0;
        factors[side] = slice_registers(selector, operands[side], NULL);
        /* The small floats are numbered in the instruction's order. */
        formats[side] = type >= HEDDLE_F8 && type <= HEDDLE_F4 ? (uint8_t)(type - HEDDLE_F8) : 0;
        if (operands[MULTIPLY_SCALE_A + side].value.index)
            scales[side] = slice_registers(selector, operands[MULTIPLY_SCALE_A + side], &bit);
        else if (scaled)
            scales[side] = evaluate(selector, expr_int(selector->pool, UNIT_SCALE), AS_VGPR);
        bytes |= (uint8_t)(bit / 8 << 2 * side);
    }
    MatrixShape shape = multiply_shape(graph, multiply);
    Opcode opcode =
        matrix_opcode(value_at(graph, operands[MULTIPLY_A].value)->type, shape.rows, scaled);
    Operand sum = slice_registers(selector, multiply->result, NULL);
    selector->effect = true;
    Instruction *mfma = emit(selector, opcode, sum, factors[0], factors[1], sum);
    mfma->passes = (uint8_t)(shape.cycles / 4);
    mfma->high = bytes;
    for (int side = 0; side < 2; side++) {
        mfma->sources[MFMA_SCALE_A + side] = scales[side];
        mfma->formats[side] = formats[side];
    }
}

static void select_body(Selector *selector, const Bodies *bodies, NodeList body);

static void select_in_scope(Selector *selector, const Bodies *bodies, NodeList body) {
    uint32_t outer = selector->at.scope;
    selector->at.scope = open_scope(selector);
    select_body(selector, bodies, body);
    close_scope(selector, selector->at.scope);
    selector->at.scope = outer;
    selector->node = (NodeId){0};
    selector->effect = false;
}

static Instruction *emit_control(Selector *selector, Opcode opcode) {
    return emit(selector, opcode, NO_OPERAND, NO_OPERAND, NO_OPERAND, NO_OPERAND);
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

/* A piece that each step writes and is done with in one iteration needs no register between them,
 * so the loop gets its own rather than keeping that of the prologue. */
static void forget_local_pieces(Selector *selector, NodeList body) {
    enum { UNSEEN, CARRIED, FIRST_LEAD };
    uint8_t *uses = arena_new(selector->arena, uint8_t, selector->index.count);
    VEC_EACH (node, body) {
        const Operation *operation = operation_at(selector->graph, *node);
        OpKind kind = kind_of(selector->graph, *node);
        if (kind_has_body(kind))
            return;
        for (int i = 0; i <= MAX_OPERANDS; i++) {
            bool writes = i == MAX_OPERANDS;
            Slice slice = writes ? operation->result : operation->operands[i];
            if (!slice.value.index)
                continue;
            uint8_t *use = &uses[piece_of(&selector->index, slice)];
            bool local = *use == UNSEEN ? writes && kind != OP_MULTIPLY
                                        : *use == FIRST_LEAD + operation->lead;
            *use = local ? (uint8_t)(FIRST_LEAD + operation->lead) : CARRIED;
        }
    }
    for (uint32_t piece = 0; piece < selector->index.count; piece++)
        if (uses[piece] >= FIRST_LEAD)
            selector->pieces[piece] = NO_OPERAND;
}

/* Only innermost loops have work hoisted out: an outer loop's would stay live through them. */
static void select_loop(Selector *selector, const Bodies *bodies, NodeId node) {
    const Operation *loop = operation_at(selector->graph, node);
    Operand count = evaluate(selector, loop->expr, AS_COMPUTED);
    Operand counter = emit_scalar(selector, s_mov_b32, NO_OPERAND, constant(0), NO_OPERAND);
    selector->dims[loop->counter.index] = counter;
    if (!holds_loop(selector->graph, bodies, node))
        selector->loop_varies =
            expr_at(selector->pool, index_of(selector->graph, loop->counter))->varies;
    forget_local_pieces(selector, bodies[node.index].body);
    selector->before_loop = selector->at;
    uint32_t head = start_block(selector);
    select_in_scope(selector, bodies, bodies[node.index].body);
    selector->loop_varies = 0;
    emit_scalar(selector, s_add_i32, counter, counter, constant(1));
    emit(selector, s_cmp_lt_i32, NO_OPERAND, counter, count, NO_OPERAND);
    emit_control(selector, s_cbranch_scc1)->offset = head;
    start_block(selector);
}

/* Points the branch that ends `block` at a new block. */
static void land_branch(Selector *selector, uint32_t block) {
    uint32_t target = start_block(selector);
    Block *from = &selector->program->blocks.at[block];
    from->code.at[from->code.count - 1].offset = target;
}

static void select_conditional(Selector *selector, const Bodies *bodies, NodeId node) {
    evaluate_to_scc(selector, operation_at(selector->graph, node)->expr);
    emit_control(selector, s_cbranch_scc0);
    uint32_t skipping = selector->at.block;
    start_block(selector);
    select_in_scope(selector, bodies, bodies[node.index].body);
    if (bodies[node.index].otherwise.count) {
        uint32_t leaving = selector->at.block;
        emit_control(selector, s_branch);
        land_branch(selector, skipping);
        select_in_scope(selector, bodies, bodies[node.index].otherwise);
        skipping = leaving;
    }
    land_branch(selector, skipping);
}

static void select_operation(Selector *selector, NodeId node) {
    const Operation *operation = operation_at(selector->graph, node);
    OpKind kind = kind_of(selector->graph, node);
    vec_push(selector->arena, selector->program->blocks.at[selector->at.block].nodes, node);
    if (kind == OP_ASSIGN)
        select_assign(selector, operation);
    else if (kind == OP_MULTIPLY)
        select_multiply(selector, operation);
    else if (kind == OP_WAIT || kind == OP_BARRIER)
        emit_control(selector, kind == OP_WAIT ? s_waitcnt : s_barrier)->effect = true;
    else if (kind != OP_NOP)
        select_access(selector, kind, operation);
}

static void select_body(Selector *selector, const Bodies *bodies, NodeList body) {
    VEC_EACH (node, body) {
        OpKind kind = kind_of(selector->graph, *node);
        selector->node = kind_has_body(kind) ? (NodeId){0} : *node;
        selector->effect = false;
        uint32_t outer = selector->at.scope, own = outer;
        if (recomputes(selector->program, selector->loop_varies))
            own = selector->at.scope = open_scope(selector);
        if (kind == OP_FOR_LOOP)
            select_loop(selector, bodies, *node);
        else if (kind == OP_CONDITIONAL)
            select_conditional(selector, bodies, *node);
        else
            select_operation(selector, *node);
        if (own != outer)
            close_scope(selector, own);
        selector->at.scope = outer;
        if (kind == OP_FOR_LOOP && selector->program->scalar_thrift) {
            close_scope(selector, outer);
            selector->at.scope = open_scope(selector);
        }
    }
}

static void receive_inputs(Selector *selector) {
    const Graph *graph = selector->graph;
    selector->argument_pointer = fixed_registers(selector, FILE_SGPR, 0, 2);
    selector->preloaded = fixed_registers(selector, FILE_SGPR, 2, PRELOADED_DWORDS);
    selector->thread = fixed_registers(selector, FILE_VGPR, FIRST_VGPR, 1);
    selector->m0 = fixed_registers(selector, FILE_SGPR, M0_NUMBER, 1);
    selector->dims = arena_new(selector->arena, Operand, graph->coordinates.dims.count);
    for (int i = 0; i < 3; i++)
        selector->dims[graph->workgroup[i].index] =
            fixed_registers(selector, FILE_SGPR, 2 + PRELOADED_DWORDS + i, 1);
}

void select_instructions(Program *program) {
    Graph *graph = program->graph;
    Selector *selector = arena_new(program->arena, Selector, 1);
    *selector =
        (Selector){program, graph, &graph->exprs, program->arena, .index = index_pieces(graph)};
    vec_reserve(selector->arena, selector->known, graph->exprs.nodes.count * 3 / 2);
    selector->at.scope = open_scope(selector);
    receive_inputs(selector);
    choose_register_files(selector);
    /* The first block gathers the loads of arguments. */
    start_block(selector);
    start_block(selector);
    const Bodies *bodies = graph_bodies(graph);
    select_in_scope(selector, bodies, bodies[graph->kernel.index].body);
    emit_control(selector, s_endpgm);
}
