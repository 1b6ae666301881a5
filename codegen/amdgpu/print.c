/* Writes a finished program as assembly for LLVM MC, with its descriptor and metadata. Equal
 * instructions are spelled alike, because the assembler encodes each distinct line once. */
#include "codegen/amdgpu/program.h"

#include "support/integers.h"

enum { LONGEST_NOP = 16, FIRST_WORKGROUP_SGPR = 2 + PRELOADED_DWORDS, HIDDEN_SGPRS = 6 };

static inline void add_field(Text *text, const char *before, int64_t value, const char *after) {
    text_add(text, before);
    text_add_integer(text, value);
    text_add(text, after);
}

static void add_operand(Text *text, Operand operand, bool *first) {
    if (!operand.kind)
        return;
    if (!*first)
        text_add(text, ",");
    text_add(text, " ");
    *first = false;
    if (operand.kind == OPERAND_CONSTANT) {
        if (operand.value + 16 < 1 << 20)
            text_add_integer(text, (int32_t)operand.value);
        else
            text_printf(text, "0x%x", operand.value);
        return;
    }
    if (operand.value == M0_NUMBER) {
        text_add(text, "m0");
        return;
    }
    uint32_t number = operand.value - (operand.value >= FIRST_AGPR   ? FIRST_AGPR
                                       : operand.value >= FIRST_VGPR ? FIRST_VGPR
                                                                     : 0);
    if (operand.negated)
        text_add(text, "-");
    if (operand.absolute)
        text_add(text, "|");
    text_append(text,
                operand.value >= FIRST_AGPR   ? "a"
                : operand.value >= FIRST_VGPR ? "v"
                                              : "s",
                1);
    if (operand.count == 1) {
        text_add_integer(text, number);
        if (operand.absolute)
            text_add(text, "|");
        return;
    }
    add_field(text, "[", number, ":");
    add_field(text, "", number + operand.count - 1, "]");
}

static void add_source_bits(Text *text, const char *name, unsigned bits, int count) {
    for (int i = 0; i < count; i++)
        add_field(text, i ? "," : name, bits >> i & 1, i + 1 < count ? "" : "]");
}

static void add_packed_modifiers(Text *text, const Instruction *instruction) {
    unsigned own_highs = 0, negated = 0;
    int count = 0;
    for (; instruction->sources[count].kind; count++) {
        own_highs |= (unsigned)!instruction->sources[count].broadcast << count;
        negated |= (unsigned)instruction->sources[count].negated << count;
    }
    if (own_highs + 1 < 1U << count)
        add_source_bits(text, " op_sel_hi:[", own_highs, count);
    for (int high = 0; negated && high < 2; high++)
        add_source_bits(text, high ? " neg_hi:[" : " neg_lo:[", negated, count);
}

static void add_modifiers(Text *text, const Instruction *instruction) {
    static const char *const scan_steps[] = {
        " row_shr:1 bound_ctrl:1", " row_shr:2 bound_ctrl:1",    " row_shr:4 bound_ctrl:1",
        " row_shr:8 bound_ctrl:1", " row_bcast:15 row_mask:0xa", " row_bcast:31 row_mask:0xc"};
    unsigned high = instruction->high;
    if (has_flag(instruction, BARE))
        text_add(text, " sc1");
    else if (unit_of(instruction) == UNIT_VMEM)
        text_add(text, has_flag(instruction, FLAT_ADDRESS) ? ", off" : ", 0 offen");
    if (instruction->offset)
        add_field(text, " offset:", instruction->offset, "");
    if (instruction->returns)
        text_add(text, " sc0");
    if (instruction->to_lds)
        text_add(text, " lds");
    if (unit_of(instruction) != UNIT_MFMA) {
        if (has_flag(instruction, PACKED))
            add_packed_modifiers(text, instruction);
        else if (has_flag(instruction, DPP))
            text_add(text, scan_steps[high]);
        else if (high && has_flag(instruction, PICKS_PART))
            text_printf(text,
                        has_flag(instruction, WRITES_PART) ? " op_sel:[0,0,%u,%u]"
                                                           : " op_sel:[%u,%u,0]",
                        high & 1, high >> 1);
        else if (high)
            text_add(text, " op_sel:[0,0,1]");
        return;
    }
    for (unsigned bit = 0; bit < 2; bit++)
        if (high >> bit & 5) {
            add_field(text, bit ? " op_sel_hi:[" : " op_sel:[", high >> bit & 1, ",");
            add_field(text, "", high >> bit >> 2 & 1, ",0]");
        }
    if (instruction->formats[0])
        add_field(text, " cbsz:", instruction->formats[0], "");
    if (instruction->formats[1])
        add_field(text, " blgp:", instruction->formats[1], "");
}

static void add_waits(Text *text, const Instruction *instruction) {
    if (instruction->vmcnt != NO_WAIT || instruction->lgkmcnt != NO_WAIT) {
        text_add(text, "s_waitcnt");
        if (instruction->vmcnt != NO_WAIT)
            add_field(text, " vmcnt(", instruction->vmcnt, ")");
        if (instruction->lgkmcnt != NO_WAIT)
            add_field(text, " lgkmcnt(", instruction->lgkmcnt, ")");
        text_add(text, "\n");
    }
    for (int left = instruction->nops; left > 0; left -= LONGEST_NOP)
        add_field(text, "s_nop ", MIN(left, LONGEST_NOP) - 1, "\n");
}

static void add_instruction(Text *text, const Instruction *instruction) {
    add_waits(text, instruction);
    if (instruction->opcode == s_waitcnt)
        return;
    Operand lanes = instruction->sources[SOURCE_LANES];
    bool first = false;
    if (lanes.kind) {
        text_add(text, "s_mov_b64 exec");
        add_operand(text, lanes, &first);
        text_add(text, "\n");
    }
    first = true;
    text_add(text, opcodes[instruction->opcode].mnemonic);
    add_operand(text, instruction->result, &first);
    /* A buffer store names its data before its address. */
    bool swapped = unit_of(instruction) == UNIT_VMEM && !has_flag(instruction, FLAT_ADDRESS);
    for (int source = 0; source < SOURCE_HIDDEN; source++) {
        Operand operand = instruction->sources[swapped && source < 2 ? !source : source];
        if (operand.negated && has_flag(instruction, PACKED))
            operand.negated = false;
        add_operand(text, operand, &first);
    }
    add_modifiers(text, instruction);
    text_add(text, "\n");
    if (lanes.kind)
        text_add(text, "s_mov_b64 exec, -1\n");
}

/* Firmware that preloads arguments starts 256 bytes in; older firmware starts here. */
static void add_entry(Text *text, const Graph *graph) {
    const char *name = graph->name;
    text_printf(text,
                ".amdgcn_target \"amdgcn-amd-amdhsa--%s\"\n.amdhsa_code_object_version 5\n"
                ".text\n.globl %s\n.type %s,@function\n.p2align 8\n%s:\n",
                graph->target->name, name, name, name);
    for (int first = 2, count = 2; first < FIRST_WORKGROUP_SGPR; first += count, count *= 2)
        text_printf(text, "s_load_dwordx%d s[%d:%d], s[0:1], %d\n", count, first, first + count - 1,
                    4 * (first - 2));
    text_add(text, "s_waitcnt lgkmcnt(0)\ns_branch .L0\n.p2align 8\n");
}

static void add_descriptor(Text *text, const Program *program) {
    const Graph *graph = program->graph;
    const char *name = graph->name;
    int first_agpr = (int)round_up(MAX(program->used[FILE_VGPR], 1), 4);
    int vectors = first_agpr + program->used[FILE_AGPR];
    int scalars = MAX(program->used[FILE_SGPR], FIRST_WORKGROUP_SGPR + 3);
    uint32_t argument_bytes = program_argument_bytes(program);
    text_printf(text,
                ".Lend:\n.size %s, .Lend-%s\n.rodata\n.p2align 6\n.amdhsa_kernel %s\n"
                ".amdhsa_group_segment_fixed_size %u\n.amdhsa_kernarg_size %u\n"
                ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n"
                ".amdhsa_user_sgpr_kernarg_preload_length %d\n"
                ".amdhsa_system_sgpr_workgroup_id_y 1\n.amdhsa_system_sgpr_workgroup_id_z 1\n"
                ".amdhsa_next_free_vgpr %d\n.amdhsa_next_free_sgpr %d\n.amdhsa_accum_offset %d\n"
                ".amdhsa_float_denorm_mode_32 3\n.end_amdhsa_kernel\n",
                name, name, name, graph->lds_bytes, argument_bytes, PRELOADED_DWORDS, vectors,
                scalars, first_agpr);
    text_printf(
        text,
        ".amdgpu_metadata\n{amdhsa.version: [1, 2], amdhsa.target: amdgcn-amd-amdhsa--%s, "
        "amdhsa.kernels: [{.name: !str '%s', .symbol: '%s.kd', .kernarg_segment_size: %u, "
        ".kernarg_segment_align: 8, .group_segment_fixed_size: %u, "
        ".private_segment_fixed_size: 0, .wavefront_size: %d, .sgpr_count: %d, "
        ".vgpr_count: %d, .agpr_count: %d, .max_flat_workgroup_size: %d, "
        ".reqd_workgroup_size: [%d, 1, 1], "
        ".args: [{.offset: 0, .size: %u, .value_kind: by_value}]}]}\n.end_amdgpu_metadata\n",
        graph->target->name, name, name, argument_bytes, graph->lds_bytes, graph->target->lanes,
        scalars + HIDDEN_SGPRS, vectors, program->used[FILE_AGPR], graph_threads(graph),
        graph_threads(graph), MAX(graph->argument_bytes, 4));
}

/* A branch reaches 128 KB. A longer kernel is cut into stretches, and a branch that leaves its
 * stretch hops from one cut to the next. That needs no register. */
enum { STRETCH_BYTES = 120 << 10 };

static uint32_t most_bytes(const Instruction *instruction) {
    bool waits = instruction->vmcnt != NO_WAIT || instruction->lgkmcnt != NO_WAIT;
    return (unit_of(instruction) == UNIT_MFMA ? 16 : 8) +
           (instruction->sources[SOURCE_LANES].kind ? 8 : 0) +
           4 * (waits + (uint32_t)ceil_div(instruction->nops, LONGEST_NOP));
}

typedef struct {
    uint32_t block, from, to; /* its target, and the stretches at its ends */
} Branch;
typedef Vec(Branch) Branches;

static Branches list_branches(const Program *program, Arena *arena) {
    Branches branches = {0};
    Vec(uint32_t) stretch_of_block = {0};
    uint32_t bytes = 0;
    VEC_EACH (block, program->blocks) {
        vec_push(arena, stretch_of_block, bytes / STRETCH_BYTES);
        VEC_EACH (instruction, block->code) {
            if (is_branch(instruction))
                vec_push(arena, branches, ((Branch){instruction->offset, bytes / STRETCH_BYTES}));
            bytes += most_bytes(instruction);
        }
    }
    VEC_EACH (branch, branches)
        branch->to = stretch_of_block.at[branch->block];
    return branches;
}

/* Of a branch that has come into this stretch. Cut s comes before stretch s. */
static void add_destination(Text *text, const Branches *branches, const Branch *branch,
                            uint32_t stretch) {
    if (branch->to == stretch)
        add_field(text, " .L", branch->block, "\n");
    else
        text_printf(text, " .Lhop%d_%u\n", (int)(branch - branches->at),
                    stretch + (branch->to > stretch));
}

static void add_cut(Text *text, const Branches *branches, uint32_t cut) {
    text_printf(text, "s_branch .Lcut%u\n", cut);
    VEC_EACH (branch, *branches)
        if ((branch->from < cut) != (branch->to < cut)) {
            text_printf(text, ".Lhop%d_%u:\ns_branch", (int)(branch - branches->at), cut);
            add_destination(text, branches, branch, cut - (branch->to < cut));
        }
    text_printf(text, ".Lcut%u:\n", cut);
}

void print_program(const Program *program, Text *text) {
    enum { BYTES_A_LINE = 48 };
    size_t lines = 64;
    VEC_EACH (block, program->blocks)
        lines += block->code.count;
    vec_reserve(text->arena, text->chars, lines * BYTES_A_LINE);
    add_entry(text, program->graph);
    Branches branches = list_branches(program, text->arena);
    const Branch *branch = branches.at;
    for (uint32_t block = 0, bytes = 0; block < program->blocks.count; block++) {
        add_field(text, ".L", block, ":\n");
        VEC_EACH (instruction, program->blocks.at[block].code) {
            uint32_t stretch = bytes / STRETCH_BYTES;
            if (is_branch(instruction)) {
                add_waits(text, instruction);
                text_add(text, opcodes[instruction->opcode].mnemonic);
                add_destination(text, &branches, branch++, stretch);
            } else {
                add_instruction(text, instruction);
            }
            bytes += most_bytes(instruction);
            if (bytes / STRETCH_BYTES > stretch)
                add_cut(text, &branches, stretch + 1);
        }
    }
    add_descriptor(text, program);
}
