/* Liveness, backwards over the control flow, in which only what steers makes a register live. */
#include "emulator/timing/steering.h"

#include "emulator/machine.h"

enum { REGISTER_WORDS = (REG_END + 63) / 64, MOST_NESTED_MASKS = 8 };

typedef struct {
    uint64_t words[REGISTER_WORDS];
} Registers;

static void set_live(Registers *live, const EmuOperand *operand, bool is_live) {
    for (int reg = operand->first; reg < operand->first + operand->count; reg++) {
        uint64_t bit = 1ULL << reg % 64;
        live->words[reg / 64] = (live->words[reg / 64] & ~bit) | (is_live ? bit : 0);
    }
}

static bool writes_any(const EmuInstruction *in, const Registers *live) {
    for (const EmuOperand *operand = in->operands; operand < in->operands + in->operand_count;
         operand++)
        for (int reg = operand->first; reg < operand->first + operand->count; reg++)
            if (operand->access & WRITES && live->words[reg / 64] >> reg % 64 & 1)
                return true;
    return false;
}

static bool is_named(const EmuInstruction *in, const char *prefix) {
    return strncmp(in->mnemonic, prefix, strlen(prefix)) == 0;
}

static bool falls_through(const EmuInstruction *in) {
    return in->unit != EMU_END && !is_named(in, "s_branch");
}

/* A masked region opens by narrowing EXEC, and closes with an OR or by setting it to -1. */
static int masks_after(const EmuInstruction *in, int masks) {
    Registers exec = {0};
    set_live(&exec, &(EmuOperand){.first = REG_EXEC, .count = 2}, true);
    if (!writes_any(in, &exec))
        return masks;
    if (is_named(in, "s_mov_b64") && in->operands[1].constant == ALL_LANES)
        return 0;
    if (is_named(in, "s_or_b64"))
        return MAX(masks - 1, 0);
    bool nests = is_named(in, "s_and_saveexec") || is_named(in, "s_andn2_b64");
    return nests ? MIN(masks + 1, MOST_NESTED_MASKS) : MAX(masks, 1);
}

/* How many such regions each instruction may be in. Lanes that are off there keep their values. */
static const int *count_masks(Model *model) {
    int *masks = arena_new(&model->arena, int, model->code_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (const EmuInstruction *in = model->code; in < model->code + model->code_count; in++) {
            int after = masks_after(in, masks[in->index]);
            if (falls_through(in))
                masks[in->index + 1] = MAX(masks[in->index + 1], after);
            if (in->target < model->code_count && masks[in->target] < after) {
                masks[in->target] = after;
                changed = true;
            }
        }
    }
    return masks;
}

static bool always_steers(const EmuInstruction *in) {
    return in->unit == EMU_BRANCH || in->unit == EMU_END || in->unit == EMU_UNKNOWN ||
           is_poll(in) || (in->traits & IS_SCRATCH && in->traits & IS_STORE) ||
           is_named(in, "s_set");
}

/* Takes `live` from after the instruction to before it. Returns whether the instruction steers. */
static bool step_back(const EmuInstruction *in, bool is_masked, Registers *live) {
    set_live(live, &(EmuOperand){.first = REG_EXEC, .count = 2}, true);
    bool can_run = !only_moves_data(in) || loads_registers(in);
    bool steers = always_steers(in) || (can_run && writes_any(in, live));
    bool keeps_some =
        is_masked || in->traits & (IS_PARTIAL_WRITE | IS_DPP | IS_LANE_ACCESS | IS_LANE_SWAP);
    const EmuOperand *end = in->operands + in->operand_count;
    for (const EmuOperand *operand = in->operands; operand < end; operand++)
        if (operand->access & WRITES && !(keeps_some && is_vector(operand)))
            set_live(live, operand, false);
    for (const EmuOperand *operand = in->operands; operand < end; operand++) {
        if (!(operand->access & READS) ||
            !(steers || (in->unit == EMU_VMEM && operand != stored_operand(in))))
            continue;
        set_live(live, operand, true);
        if (operand->first == REG_VCCZ)
            set_live(live, &(EmuOperand){.first = REG_VCC, .count = 2}, true);
    }
    return steers;
}

static Registers live_after(const Model *model, const EmuInstruction *in, const Registers *before) {
    Registers live = {0};
    if (falls_through(in))
        live = before[in->index + 1];
    for (int i = 0; in->unit == EMU_BRANCH && i < REGISTER_WORDS; i++)
        live.words[i] |= in->target < model->code_count ? before[in->target].words[i] : UINT64_MAX;
    return live;
}

static bool has_data(const Allocations *allocations) {
    for (size_t i = 0; i < allocations->count; i++)
        if (allocation_is_backed(&allocations->at[i]))
            return true;
    return false;
}

const bool *find_steering(Model *model) {
    if (!has_data(&model->workgroup->run->allocations))
        return NULL;
    bool *steers = arena_new(&model->arena, bool, model->code_count);
    /* With indexed registers, an instruction does not say which it uses. */
    for (const EmuInstruction *in = model->code; in < model->code + model->code_count; in++)
        if (is_named(in, "s_set_gpr_idx"))
            return memset(steers, true, model->code_count);
    const int *masks = count_masks(model);
    Registers *before = arena_new(&model->arena, Registers, model->code_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t index = model->code_count; index--;) {
            Registers live = live_after(model, &model->code[index], before);
            steers[index] = step_back(&model->code[index], masks[index] > 0, &live);
            changed |= memcmp(&live, &before[index], sizeof live) != 0;
            before[index] = live;
        }
    }
    return steers;
}
