#include "tests/emulator/mutants.h"

#include "support/integers.h"
#include "support/numbers.h"
#include "tests/emulator/harness.h"
#include "tests/emulator/orders.h"

#include <elf.h>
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

static size_t count_reports(const char *object, size_t size, const char *name,
                            HeddleEmuLaunch launch) {
    HeddleEmuReport report;
    HeddleStatus status = launch_object(object, size, name, launch, &report);
    cr_assert(status == HEDDLE_OK || status == HEDDLE_FINDING, "%s", heddle_error_message());
    size_t count = report.finding_count + report.warning_count;
    heddle_emu_report_free(&report);
    return count;
}

/* A nop soon after a label may serve a path that this launch does not take. */
static bool follows_label(const HeddleEmuKernel *kernel, const EmuInstruction *nop) {
    enum { LONGEST_HAZARD = 20 };
    for (const EmuInstruction *in = kernel->code; in < kernel->code + kernel->code_count; in++)
        if (in->target <= nop->index && nop->index - in->target < LONGEST_HAZARD)
            return true;
    return false;
}

static bool is_needed(Orders *orders, EmuInstruction in, Mutation mutation) {
    in.modifiers.vmcnt += mutation == LOOSER_VMCNT;
    in.modifiers.lgkmcnt += mutation == LOOSER_LGKMCNT;
    in.unit = mutation == DROPPED_BARRIER ? EMU_NOP : in.unit;
    return !orders_survive(orders, &in);
}

typedef struct {
    Arena arena;
    const char *object, *name;
    size_t size;
    HeddleEmuLaunch launch;
    Mutants mutants;
} Trial;

static void try_each(void *context) {
    Trial *trial = context;
    const HeddleEmuKernel *kernel = trial->launch.kernel;
    Orders *orders = orders_record(&trial->arena, &trial->launch);
    size_t original = count_reports(trial->object, trial->size, trial->name, trial->launch);
    char *mutant = arena_new(&trial->arena, char, trial->size);
    for (const EmuInstruction *in = kernel->code; in < kernel->code + kernel->code_count; in++)
        for (Mutation mutation = 0; mutation < MUTATION_KINDS; mutation++) {
            if (!orders_ran(orders, in) || in->unit < EMU_WAITCNT)
                continue;
            memcpy(mutant, trial->object, trial->size);
            if (!mutate(instruction_bytes(mutant, in->address), in, mutation))
                continue;
            bool reported =
                count_reports(mutant, trial->size, trial->name, trial->launch) > original;
            trial->mutants.tried[mutation]++;
            trial->mutants.reported[mutation] += reported;
            if (mutation == SHORTER_NOP)
                trial->mutants.spare_nops += !reported && !follows_label(kernel, in);
            else
                cr_expect_eq(reported, is_needed(orders, *in, mutation),
                             "%s: mutation %d of 0x%lx %s is %s", kernel->info.name, mutation,
                             in->address, in->text, reported ? "harmless" : "not reported");
        }
}

Mutants try_mutants(const char *object, size_t size, const char *name, HeddleEmuLaunch launch) {
    HeddleEmuObject *loaded;
    expect_ok(heddle_emu_load(object, size, &loaded));
    expect_ok(heddle_emu_kernel(loaded, name, &launch.kernel));
    launch.memory = memory;
    launch.grid[0] = launch.grid[1] = launch.grid[2] = launch.block[1] = launch.block[2] = 1;
    Trial trial = {.object = object, .name = name, .size = size, .launch = launch};
    expect_ok(arena_run(&trial.arena, try_each, &trial));
    const int *tried = trial.mutants.tried, *reported = trial.mutants.reported;
    cr_log_info("%s: vmcnt %d/%d, lgkmcnt %d/%d, barriers %d/%d, nops %d/%d",
                launch.kernel->info.name, reported[0], tried[0], reported[1], tried[1], reported[2],
                tried[2], reported[3], tried[3]);
    arena_free(&trial.arena);
    heddle_emu_unload(loaded);
    return trial.mutants;
}
