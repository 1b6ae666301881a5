#include "tests/runtime/emulator/mutants.h"

#include "runtime/emulator/step.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "tests/runtime/emulator/harness.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define S_NOP 0xBF800000U
#define S_WAITCNT 0xBF8C0000U
enum { MOST_VMCNT = 63, MOST_LGKMCNT = 15 };

/* Where the instruction at `address` lies in the file. */
static char *instruction_bytes(char *object, uint64_t address) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(object + header->e_phoff);
    while (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
        segment++;
    return object + segment->p_offset + (address - segment->p_vaddr);
}

static uint32_t encode_waitcnt(int vmcnt, int lgkmcnt) {
    return S_WAITCNT | (uint32_t)((vmcnt & 15) | 7 << 4 | lgkmcnt << 8 | vmcnt >> 4 << 14);
}

/* False if the instruction has no such mutant. No instruction is shorter than s_nop 0, so that one
 * changes places with the next, which has the same effect on the pair that it parts. */
static bool mutate(char *bytes, const EmuInstruction *in, Mutation mutation) {
    int vmcnt = in->modifiers.vmcnt, lgkmcnt = in->modifiers.lgkmcnt;
    if (mutation == LOOSER_VMCNT && in->unit == EMU_WAITCNT && vmcnt < MOST_VMCNT) {
        packed_set(bytes, 32, 0, encode_waitcnt(vmcnt + 1, lgkmcnt));
    } else if (mutation == LOOSER_LGKMCNT && in->unit == EMU_WAITCNT && lgkmcnt < MOST_LGKMCNT) {
        packed_set(bytes, 32, 0, encode_waitcnt(vmcnt, lgkmcnt + 1));
    } else if (mutation == DROPPED_BARRIER && in->unit == EMU_BARRIER) {
        packed_set(bytes, 32, 0, S_NOP);
    } else if (mutation == SHORTER_NOP && in->unit == EMU_NOP && in->immediate) {
        packed_set(bytes, 32, 0, S_NOP + (uint32_t)in->immediate - 1);
    } else if (mutation == SHORTER_NOP && in->unit == EMU_NOP && in[1].unit != EMU_BRANCH &&
               in[1].unit != EMU_NOP) {
        memmove(bytes, bytes + 4, in[1].size_bytes);
        packed_set(bytes + in[1].size_bytes, 32, 0, S_NOP);
    } else {
        return false;
    }
    return true;
}

/* The waves go in step, which keeps them together at barriers. */
static bool *find_executed(const HeddleEmuLaunch *launch) {
    bool *executed = calloc(launch->kernel->code_count, sizeof *executed);
    EmuStepper *stepper;
    EmuGroup *group;
    expect_ok(emu_stepper_create(launch, true, &stepper));
    expect_ok(emu_group_create(stepper, 0, &group));
    for (bool running = true; running;) {
        running = false;
        for (uint32_t wave = 0; wave < emu_group_waves(group); wave++)
            for (EmuStep step = {0};
                 emu_peek(group, wave) &&
                 (!step.instruction || step.instruction->unit != EMU_BARRIER);) {
                expect_ok(emu_step(group, wave, &step));
                running = executed[step.instruction->index] = true;
            }
    }
    emu_group_destroy(group);
    emu_stepper_destroy(stepper);
    return executed;
}

static size_t count_reports(const char *object, size_t size, const char *name,
                            HeddleEmuLaunch launch) {
    HeddleEmuReport report;
    HeddleStatus status = launch_object(object, size, name, launch, &report);
    cr_assert(status == HEDDLE_OK || status == HEDDLE_FINDING, "%s", heddle_error_message());
    size_t count = report.finding_count + report.warning_count;
    heddle_emu_report_free(&report);
    return count;
}

Mutants try_mutants(const char *object, size_t size, const char *name, HeddleEmuLaunch launch) {
    HeddleEmuObject *loaded;
    expect_ok(heddle_emu_load(object, size, &loaded));
    expect_ok(heddle_emu_kernel(loaded, name, &launch.kernel));
    launch.memory = memory;
    launch.grid[0] = launch.grid[1] = launch.grid[2] = launch.block[1] = launch.block[2] = 1;
    bool *executed = find_executed(&launch);
    size_t original = count_reports(object, size, name, launch);
    char *mutant = malloc(size);
    cr_assert_not_null(mutant);
    Mutants mutants = {0};
    for (uint32_t i = 0; i < launch.kernel->code_count; i++)
        for (Mutation mutation = 0; executed[i] && mutation < MUTATION_KINDS; mutation++) {
            const EmuInstruction *in = &launch.kernel->code[i];
            if (in->unit < EMU_WAITCNT ||
                !mutate(instruction_bytes(memcpy(mutant, object, size), in->address), in, mutation))
                continue;
            mutants.tried[mutation]++;
            size_t length = strlen(mutants.missed);
            if (count_reports(mutant, size, name, launch) > original)
                mutants.reported[mutation]++;
            else
                (void)snprintf(mutants.missed + length, sizeof mutants.missed - length,
                               "0x%lx %s: mutation %d\n", in->address, in->text, mutation);
        }
    free(mutant);
    free(executed);
    heddle_emu_unload(loaded);
    return mutants;
}
