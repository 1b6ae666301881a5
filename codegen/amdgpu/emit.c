/* Registers and single instructions. A VALU instruction reads at most one SGPR or literal, and a
 * literal only in its short encoding; a SALU instruction reads at most one literal. */
#include "codegen/amdgpu/isel.h"

#include "support/integers.h"

Operand new_registers(InstructionSelector *isel, RegisterFile file, int count) {
    Program *program = isel->program;
    vec_push(isel->arena, program->tuples,
             (Tuple){(uint8_t)file, (uint8_t)count, .first_cell = program->cell_count});
    program->cell_count += (uint32_t)count;
    return (Operand){OPERAND_REGISTERS, .count = (uint8_t)count,
                     .value = program->tuples.count - 1};
}

Operand or_new_vgprs(InstructionSelector *isel, Operand result, ScalarType type) {
    return result.kind ? result : new_registers(isel, FILE_VGPR, scalar_dwords(type));
}

Operand fixed_registers(InstructionSelector *isel, RegisterFile file, int number, int count) {
    Operand operand = new_registers(isel, file, count);
    isel->program->tuples.at[operand.value].fixed = true;
    isel->program->tuples.at[operand.value].number = (uint16_t)number;
    return operand;
}

Operand constant(uint32_t bits) {
    return (Operand){OPERAND_CONSTANT, .value = bits};
}

Operand part_of(Operand operand, int first, int count) {
    if (operand.kind == OPERAND_REGISTERS) {
        operand.first = (uint8_t)(operand.first + first);
        operand.count = (uint8_t)count;
    }
    return operand;
}

RegisterFile file_of(const InstructionSelector *isel, Operand operand) {
    return operand.kind == OPERAND_REGISTERS ? isel->program->tuples.at[operand.value].file
                                             : FILE_SGPR;
}

bool is_vector(const InstructionSelector *isel, Operand operand) {
    return file_of(isel, operand) != FILE_SGPR;
}

uint32_t open_scope(InstructionSelector *isel) {
    vec_push(isel->arena, isel->open_scopes, true);
    return isel->open_scopes.count - 1;
}

void close_scope(InstructionSelector *isel, uint32_t scope) {
    isel->open_scopes.at[scope] = false;
}

bool still_known(const InstructionSelector *isel, const Known *known) {
    return known->low.kind && isel->open_scopes.at[known->scope];
}

Instruction *emit(InstructionSelector *isel, Opcode opcode, Operand result, Operand a, Operand b,
                  Operand c) {
    Block *block = &isel->program->blocks.at[isel->at.block];
    vec_reserve(isel->arena, block->code, (size_t)block->code.count + 1);
    Instruction *instruction = &block->code.at[block->code.count++];
    *instruction = (Instruction){(uint16_t)opcode,    .effect = isel->effect, .vmcnt = NO_WAIT,
                                 .lgkmcnt = NO_WAIT,  .node = isel->node,     .result = result,
                                 .sources = {a, b, c}};
    return instruction;
}

bool is_literal(Operand operand) {
    /* The inline floats are 0.5, 1, 2 and 4, of either sign. */
    uint32_t magnitude = operand.value & INT32_MAX;
    bool inline_float = magnitude >= 0x3F000000 && magnitude <= 0x40800000 && !(magnitude << 9);
    return operand.kind == OPERAND_CONSTANT && operand.value + 16 > 80 && !inline_float;
}

static Operand constant_in(InstructionSelector *isel, Operand literal, Form form) {
    return evaluate(isel, expr_constant(isel->pool, SCALAR_I32, literal.value), form);
}

Operand emit_scalar(InstructionSelector *isel, Opcode opcode, Operand result, Operand a,
                    Operand b) {
    if (is_literal(a) && is_literal(b))
        a = constant_in(isel, a, AS_SGPR);
    if (!result.kind)
        result = new_registers(isel, FILE_SGPR, 1);
    emit(isel, opcode, result, a, b, NO_OPERAND);
    return result;
}

void emit_move(InstructionSelector *isel, Operand to, Operand from) {
    RegisterFile file = file_of(isel, to);
    bool from_agpr = file_of(isel, from) == FILE_AGPR;
    bool pair_aligned = from.kind == OPERAND_CONSTANT ? from.value == 0 : from.first % 2 == 0;
    for (int i = 0; i < to.count; i++) {
        Opcode opcode = file == FILE_SGPR   ? s_mov_b32
                        : file == FILE_AGPR ? v_accvgpr_write_b32
                        : from_agpr         ? v_accvgpr_read_b32
                                            : v_mov_b32;
        int count = 1;
        if (opcode == v_mov_b32 && pair_aligned && to.first % 2 == 0 && i + 1 < to.count) {
            opcode = v_mov_b64;
            count = 2;
        }
        emit(isel, opcode, part_of(to, i, count), part_of(from, i, count), NO_OPERAND, NO_OPERAND);
        i += count - 1;
    }
}

Operand in_vgprs(InstructionSelector *isel, Operand operand, int count) {
    if (file_of(isel, operand) == FILE_VGPR)
        return operand;
    Operand copy = new_registers(isel, FILE_VGPR, count);
    copy.negated = operand.negated;
    operand.negated = false;
    emit_move(isel, (Operand){copy.kind, .count = copy.count, .value = copy.value}, operand);
    return copy;
}

static bool same(Operand a, Operand b) {
    return a.kind == b.kind && a.value == b.value && a.first == b.first && a.count == b.count;
}

Operand emit_vector(InstructionSelector *isel, Opcode opcode, Operand result, Operand a, Operand b,
                    Operand c) {
    unsigned flags = opcodes[opcode].flags;
    bool swap = flags & COMMUTES && !is_vector(isel, b);
    Operand sources[] = {swap ? b : a, swap ? a : b, c}, on_bus = NO_OPERAND;
    /* From the last, since a select's mask is last and cannot move. */
    for (int i = 2; i >= 0; i--) {
        Operand *source = &sources[i];
        if (is_literal(*source)) {
            if (flags & TAKES_LITERAL && i == 0 && (!b.kind || is_vector(isel, sources[1])))
                continue;
            Operand scalar = on_bus.kind ? NO_OPERAND : constant_in(isel, *source, AS_SGPR);
            *source = scalar.kind ? scalar : constant_in(isel, *source, AS_VGPR);
        }
        if (source->kind != OPERAND_REGISTERS)
            continue;
        if (!is_vector(isel, *source) && (!on_bus.kind || same(on_bus, *source)))
            on_bus = *source;
        else
            *source = in_vgprs(isel, *source, source->count);
    }
    if (!result.kind)
        result = new_registers(isel, FILE_VGPR, 1);
    emit(isel, opcode, result, sources[0], sources[1], sources[2]);
    return result;
}
