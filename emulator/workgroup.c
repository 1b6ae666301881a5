/* A workgroup: the state in which its waves start, and one step of a wave. */
#include "emulator/checks.h"

enum { PRELOAD_ENTRY = 256, LONG_AGO = 1 << 10, GARBAGE_BYTE = 0x7B };

EmuWorkgroup *emu_workgroup_new(EmuWorker *worker) {
    Arena *arena = &worker->arena;
    const EmuRun *run = worker->run;
    EmuWorkgroup *workgroup = arena_new(arena, EmuWorkgroup, 1);
    workgroup->worker = worker;
    workgroup->run = run;
    workgroup->waves = arena_new(arena, EmuWave, run->waves);
    workgroup->lds = arena_new(arena, uint8_t, run->lds_bytes);
    if (run->checks) {
        workgroup->lds_taint = arena_new(arena, uint8_t, run->lds_bytes);
        workgroup->lds_origin = arena_new(arena, Origin, run->lds_bytes / 4 + 1);
        workgroup->lds_pages = arena_new(arena, ShadowPage, run->lds_bytes / SHADOW_PAGE_BYTES + 1);
        workgroup->reaches = arena_new(arena, Reach, run->kernel->code_count);
    }
    for (EmuWave *wave = workgroup->waves; wave < workgroup->waves + run->waves; wave++) {
        wave->scratch = arena_alloc(arena, LANES, run->kernel->info.scratch_bytes);
        wave->scratch_taint = arena_alloc(arena, LANES, run->kernel->info.scratch_bytes);
    }
    return workgroup;
}

/* Huge as a float and as an integer, so that a use which slips past the check still shows. */
static void make_unwritten(EmuWave *wave, int first, int count) {
    for (int reg = first; reg < first + count; reg++) {
        for (int slot = slot_of(reg); slot < (is_vector_register(reg) ? slot_of(reg + 1) : reg + 1);
             slot++) {
            wave->value[slot] = 0x7B007B00U + 0x00010001U * (uint8_t)reg;
            wave->taint[slot] = UINT32_MAX;
        }
        wave->registers[reg].tainted = true;
    }
}

static void make_all_unwritten(EmuWave *wave) {
    const HeddleEmuKernel *kernel = wave->kernel;
    make_unwritten(wave, 0, REG_SCC + 1);
    wave->value[REG_SCC] = 0;
    wave->taint[REG_SCC] = 1;
    make_unwritten(wave, REG_V0, (int)kernel->accum_offset);
    make_unwritten(wave, REG_A0,
                   MIN((int)kernel->vector_registers - (int)kernel->accum_offset, 256));
    memset(wave->scratch_taint, 0xFF, (size_t)LANES * kernel->info.scratch_bytes);
}

static void set_scalars(EmuWave *wave, int first, int count, uint64_t value) {
    const EmuOperand registers = {.first = (uint16_t)first, .count = (uint8_t)count};
    scalar_write(wave, &registers, value);
    clear_taint(wave, &registers);
}

static void set_user_sgprs(EmuWave *wave) {
    const EmuRun *run = wave->workgroup->run;
    const HeddleEmuKernel *kernel = wave->kernel;
    /* In the order of their enable bits; the first is not used on this chip. */
    const struct {
        int count;
        const void *pointer;
    } fields[] = {{0, NULL}, {2, run->packet}, {2, NULL}, {2, run->kernarg},
                  {2, NULL}, {2, NULL},        {1, NULL}};
    int next = 0;
    for (size_t bit = 0; bit < COUNT_OF(fields); bit++)
        if (kernel->user_sgpr_enables >> bit & 1) {
            set_scalars(wave, next, fields[bit].count, (uintptr_t)fields[bit].pointer);
            next += fields[bit].count;
        }
    for (uint32_t i = 0; i < kernel->preload_dwords && !run->launch.no_preload; i++, next++) {
        uint32_t offset = 4 * (kernel->preload_offset_dwords + i);
        if (offset >= run->kernarg_bytes || next >= (int)(kernel->rsrc2 >> 1 & 31))
            break;
        memcpy(&wave->value[next], run->kernarg + offset, sizeof(uint32_t));
        if (run->checks) {
            memcpy(&wave->taint[next], run->kernarg_taint + offset, sizeof(uint32_t));
            update_tainted(wave, next, (Origin){0});
        }
    }
}

static void set_ids(EmuWave *wave) {
    const uint32_t *grid = wave->workgroup->run->launch.grid,
                   *block = wave->workgroup->run->launch.block;
    uint32_t rsrc2 = wave->kernel->rsrc2, dimensions = (rsrc2 >> 11 & 3) + 1;
    int next = rsrc2 >> 1 & 31;
    uint64_t id = wave->workgroup->id;
    for (int axis = 0; axis < 3; id /= grid[axis++])
        if (rsrc2 >> (7 + axis) & 1)
            set_scalars(wave, next++, 1, id % grid[axis]);

    uint32_t first = wave->id * LANES, *v0 = lanes_of(wave, REG_V0);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t x = (first + lane) % block[0], rest = (first + lane) / block[0];
        v0[lane] = (x | rest % block[1] << 10 | rest / block[1] << 20) &
                   (uint32_t)low_bits(10 * dimensions);
    }
    clear_taint(wave, &(EmuOperand){.first = REG_V0, .count = 1});
    set_scalars(wave, REG_EXEC, 2, low_bits(block[0] * block[1] * block[2] - first));
}

static void start_wave(EmuWorkgroup *workgroup, uint32_t id) {
    const HeddleEmuKernel *kernel = workgroup->run->kernel;
    EmuWave *wave = &workgroup->waves[id];
    uint8_t *scratch = wave->scratch, *scratch_taint = wave->scratch_taint;
    memset(wave, 0, offsetof(EmuWave, value));
    wave->workgroup = workgroup;
    wave->kernel = kernel;
    wave->id = id;
    wave->scratch = scratch;
    wave->scratch_taint = scratch_taint;
    wave->clock = LONG_AGO;
    wave->mode = (kernel->rsrc1 >> 12 & 0xFF) | (kernel->rsrc1 >> 21 & 1) << 8 |
                 (kernel->rsrc1 >> 23 & 1) << 9 | (kernel->rsrc1 >> 26 & 1) << 23;
    const EmuInstruction *preloaded =
        emu_instruction_at(kernel, kernel->code->address + PRELOAD_ENTRY);
    bool skips = kernel->preload_dwords && !workgroup->run->launch.no_preload;
    wave->next = !skips      ? kernel->code
                 : preloaded ? preloaded
                             : &kernel->code[kernel->code_count - 1];
    if (workgroup->run->checks)
        make_all_unwritten(wave);
    set_user_sgprs(wave);
    set_ids(wave);
}

void emu_workgroup_restart(EmuWorkgroup *workgroup, uint64_t id) {
    const EmuRun *run = workgroup->run;
    workgroup->id = id;
    workgroup->barriers = 0;
    memset(workgroup->issued, 0, sizeof workgroup->issued);
    memset(workgroup->completed, 0, sizeof workgroup->completed);
    if (run->checks) {
        memset(workgroup->lds, GARBAGE_BYTE, run->lds_bytes);
        memset(workgroup->lds_taint, 0xFF, run->lds_bytes);
        if (workgroup->has_lds_origins)
            memset(workgroup->lds_origin, 0,
                   (run->lds_bytes / 4 + 1) * sizeof *workgroup->lds_origin);
        workgroup->has_lds_origins = false;
        forget_lds_accesses(workgroup);
        memset(workgroup->reaches, 0, run->kernel->code_count * sizeof *workgroup->reaches);
    }
    for (uint32_t wave = 0; wave < run->waves; wave++)
        start_wave(workgroup, wave);
}

void emu_pass_barrier(EmuWorkgroup *workgroup) {
    workgroup->barriers++;
    for (EmuWave *wave = workgroup->waves; wave < workgroup->waves + workgroup->run->waves;
         wave++) {
        memcpy(workgroup->issued[wave->id], wave->issued, sizeof wave->issued);
        memcpy(workgroup->completed[wave->id], wave->completed, sizeof wave->completed);
        if (wave->state == WAVE_AT_BARRIER)
            wave->state = WAVE_RUNNING;
    }
    order_after_barrier(workgroup);
}

/* Between s_set_gpr_idx_on and _off, m0 moves some vector operands. */
static EmuInstruction with_indexed_operands(EmuWave *wave, const EmuInstruction *in) {
    EmuInstruction moved = *in;
    uint32_t m0 = wave->value[REG_M0];
    for (int i = 0, source = 0; i < in->named_count; i++) {
        EmuOperand *operand = &moved.operands[i];
        int bit = operand->access & WRITES ? 3 : source++;
        if (!is_vector(operand) || !(m0 >> (M0_INDEXED_OPERANDS + bit) & 1))
            continue;
        int end = operand->first < REG_A0 ? REG_A0 : REG_END;
        operand->first += m0 & 0xFF;
        if (operand->first + operand->count > end)
            emu_unsupported(wave, in, "its index moves a register beyond the last");
    }
    if (undeclared_operand(wave->kernel, &moved))
        moved.traits |= IS_OVER_LIMIT;
    return moved;
}

static void execute_checked(EmuWave *wave, const EmuInstruction *in) {
    bool checks = wave->workgroup->run->checks;
    if (checks) {
        check_registers(wave, in);
        check_hazards(wave, in);
    }
    if (in->locate)
        in->locate(wave, in);
    if (checks && (in->unit == EMU_SALU || in->unit == EMU_VALU || in->unit == EMU_MFMA))
        execute_tracking_taint(wave, in);
    else
        in->execute(wave, in);
    if (wave->workgroup->worker->held_page)
        end_global_accesses(wave->workgroup->worker);
}

void emu_execute(EmuWave *wave) {
    const EmuInstruction *in = wave->next++;
    if (wave->mode & MODE_INDEXING && in->unit == EMU_VALU) {
        EmuInstruction moved = with_indexed_operands(wave, in);
        execute_checked(wave, &moved);
    } else {
        execute_checked(wave, in);
    }
    pass_skipped(wave);
}
