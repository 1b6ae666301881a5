/* Races in memory. Each byte remembers its last write and two readers, so a pair of accesses is
 * found whichever of them ran first. */
#include "emulator/global_order.h"

#include <sched.h>

typedef struct {
    GlobalStamp write, reads[2];
} Cell;

struct GlobalPage {
    atomic_flag busy;
    ShadowPage shadow;
};

/* A thread that loses the race leaves its allocation unused. */
static void *find_or_add(Arena *arena, _Atomic(void *) *entry, size_t bytes) {
    void *found = atomic_load_explicit(entry, memory_order_acquire);
    if (found)
        return found;
    void *added = arena_alloc(arena, 1, bytes);
    return atomic_compare_exchange_strong(entry, &found, added) ? added : found;
}

static GlobalPage *page_at(Arena *arena, Directory *directory, uintptr_t address) {
    void *found = directory;
    for (int level = DIRECTORY_LEVELS - 1; level >= 0; level--) {
        size_t index =
            address >> (SHADOW_PAGE_BITS + level * DIRECTORY_BITS) & low_bits(DIRECTORY_BITS);
        found = find_or_add(arena, &((Directory *)found)->entries[index],
                            level ? sizeof(Directory) : sizeof(GlobalPage));
    }
    return found;
}

static bool writes(const EmuInstruction *in) {
    return in->traits & (IS_STORE | IS_ATOMIC);
}

/* It passes by the caches that workgroups do not share. */
static bool is_coherent(const EmuInstruction *in) {
    return in->modifiers.sc1 || in->traits & IS_ATOMIC;
}

/* What is missing between an earlier access and the one being issued; NULL if nothing is. */
static const char *missing_order(EmuWave *wave, const EmuInstruction *in, GlobalStamp earlier) {
    const EmuWorkgroup *workgroup = wave->workgroup;
    bool same_workgroup = earlier.workgroup == workgroup->id + 1;
    if (!earlier.workgroup ||
        (same_workgroup && (earlier.wave == wave->id ||
                            earlier.sequence <= workgroup->issued[earlier.wave][QUEUE_VMEM])))
        return NULL;
    const EmuInstruction *first = &wave->kernel->code[earlier.instruction];
    if (is_coherent(first) && is_coherent(in) &&
        ((first->traits | in->traits) & IS_POLL || first->traits & in->traits & IS_ATOMIC))
        return NULL;
    if (same_workgroup)
        return "no barrier";
    const Knowledge *knowledge = &wave->knowledge;
    if (!order_covers(wave, knowledge->acquired, earlier, false))
        return "no flag raised after a wait for the first and seen before the second";
    if (writes(first) && !is_coherent(first) &&
        !order_covers(wave, knowledge->acquired, earlier, true))
        return "neither sc1 on the store nor a completed buffer_wbl2 sc1";
    if (writes(first) && !writes(in) && !is_coherent(in) &&
        (in->unit == EMU_SMEM || !order_covers(wave, knowledge->invalidated, earlier, false)))
        return "neither sc1 on the load nor buffer_inv sc1";
    return NULL;
}

static void check_against(EmuWave *wave, const EmuInstruction *in, GlobalStamp earlier) {
    const char *missing = missing_order(wave, in, earlier);
    if (!missing)
        return;
    /* Either could have come first, so name the reader, or else the later in the code. */
    const EmuInstruction *other = &wave->kernel->code[earlier.instruction];
    bool swap = writes(in) && (!writes(other) || other > in);
    emu_finding(wave, FINDING_GLOBAL_RACE, swap ? other : in, swap ? in : other,
                "%s memory that another %s writes, with %s; the write is",
                writes(in) && writes(other) ? "writes" : "reads",
                earlier.workgroup == wave->workgroup->id + 1 ? "wave" : "workgroup", missing);
}

static void record_read(EmuWave *wave, const EmuInstruction *in, Cell *cell, GlobalStamp now) {
    if (cell->write.workgroup)
        check_against(wave, in, cell->write);
    /* Keep two workgroups if there are two, else two waves. */
    GlobalStamp last = cell->reads[0];
    bool has_two_workgroups = cell->reads[1].workgroup && cell->reads[1].workgroup != now.workgroup;
    if (last.workgroup != now.workgroup || (last.wave != now.wave && !has_two_workgroups))
        cell->reads[1] = last;
    cell->reads[0] = now;
}

static void record_write(EmuWave *wave, const EmuInstruction *in, Cell *cell, GlobalStamp now,
                         bool unchanged) {
    /* Stores of one value may come in any order. */
    if (!unchanged || !missing_order(wave, in, cell->write)) {
        check_against(wave, in, cell->write);
        check_against(wave, in, cell->reads[0]);
        check_against(wave, in, cell->reads[1]);
    }
    bool could_be_flag =
        wave->kernel->communicates && is_coherent(in) && in->access_bytes <= 8 && !in->type.real;
    if (could_be_flag)
        now.release = order_release(wave, in->traits & IS_ATOMIC ? cell->write.release : 0);
    cell->write = now;
}

static void see_flag(EmuWave *wave, const EmuInstruction *in, GlobalStamp raised) {
    const EmuRun *run = wave->workgroup->run;
    order_acquire(wave, raised.release);
    if (in->traits & IS_LOAD && raised.workgroup != wave->workgroup->id + 1 &&
        run->workgroup_count > run->resident_workgroups)
        emu_finding(wave, WARNING_UNCONFIRMED, in, &wave->kernel->code[raised.instruction],
                    "the chip holds %lu of the %lu workgroups and starts them in no known order, "
                    "yet this waits for another's flag from",
                    run->resident_workgroups, run->workgroup_count);
}

/* Within one page, which the worker holds. */
static void access_page(EmuWave *wave, const EmuInstruction *in, char *memory, uint32_t bytes,
                        char *data) {
    EmuWorker *worker = wave->workgroup->worker;
    ShadowPage *shadow = &worker->held_page->shadow;
    Cell *cell = shadow_cells(&worker->arena, shadow, sizeof *cell,
                              (uintptr_t)memory % SHADOW_PAGE_BYTES, bytes);
    GlobalStamp now = {(uint32_t)wave->workgroup->id + 1, wave->issued[QUEUE_VMEM], in->index,
                       wave->id, 0};
    uint32_t grain = 1U << shadow->grain_bits;
    for (uint32_t at = 0; at < bytes; at += grain, cell++) {
        if (in->traits & IS_POLL && cell->write.release)
            see_flag(wave, in, cell->write);
        if (writes(in))
            record_write(wave, in, cell, now,
                         in->traits & IS_STORE && cell->write.workgroup &&
                             !memcmp(memory + at, data + at, grain));
        else
            record_read(wave, in, cell, now);
    }
    if (in->traits & IS_LOAD) {
        copy_access(data, memory, bytes);
    } else if (in->traits & IS_STORE && memcmp(memory, data, bytes) != 0) {
        copy_access(memory, data, bytes);
        worker->changes++;
    }
}

void end_global_accesses(EmuWorker *worker) {
    if (worker->held_page)
        atomic_flag_clear_explicit(&worker->held_page->busy, memory_order_release);
    worker->held_page = NULL;
}

static void hold_page(EmuWorker *worker, uintptr_t address) {
    if (worker->held_page && worker->held_number == address / SHADOW_PAGE_BYTES)
        return;
    end_global_accesses(worker);
    GlobalPage *page = page_at(&worker->arena, &worker->run->order->pages, address);
    while (atomic_flag_test_and_set_explicit(&page->busy, memory_order_acquire))
        sched_yield();
    worker->held_page = page;
    worker->held_number = address / SHADOW_PAGE_BYTES;
}

static void extend_reach(EmuWorkgroup *workgroup, const EmuInstruction *in, uint64_t address) {
    Reach *reach = &workgroup->reaches[in->index];
    if (address >= reach->lowest && address <= reach->highest)
        return;
    *reach = (Reach){MIN(reach->lowest ?: address, address), MAX(reach->highest, address)};
    workgroup->worker->reached_further_at = workgroup->worker->instructions;
}

void check_global_access(EmuWave *wave, const EmuInstruction *in, char *memory, uint32_t bytes,
                         void *data) {
    extend_reach(wave->workgroup, in, (uintptr_t)memory);
    for (uint32_t at = 0, size; at < bytes; at += size) {
        uintptr_t address = (uintptr_t)memory + at;
        size = MIN(bytes - at, SHADOW_PAGE_BYTES - address % SHADOW_PAGE_BYTES);
        hold_page(wave->workgroup->worker, address);
        access_page(wave, in, memory + at, size, (char *)data + at);
    }
}
