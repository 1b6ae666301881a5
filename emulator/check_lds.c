/* LDS races. Two accesses to a byte, one of them a write, are in order if the first one's wave
 * waited for it and then passed a barrier before the second was issued. Within a wave no barrier
 * is needed, and on one queue no wait either. Nothing here depends on which wave ran first. */
#include "emulator/checks.h"

/* Sequence 0 stands for no access. */
typedef struct {
    uint32_t sequence;
    uint32_t instruction : 24, wave : 4, queue : 4;
} Stamp;

/* A cell is the last write, then each wave's last read. */
static size_t cell_bytes(const EmuRun *run) {
    return (1 + run->waves) * sizeof(Stamp);
}

void forget_lds_accesses(EmuWorkgroup *workgroup) {
    for (uint32_t page = 0; page * SHADOW_PAGE_BYTES < workgroup->run->lds_bytes; page++)
        shadow_clear(&workgroup->lds_pages[page], cell_bytes(workgroup->run));
}

static bool is_before(const EmuWave *wave, Stamp earlier, Stamp now) {
    if (earlier.wave != now.wave)
        return earlier.sequence <= wave->workgroup->completed[earlier.wave][earlier.queue];
    return earlier.queue == now.queue || earlier.sequence <= wave->completed[earlier.queue];
}

static bool is_read(const EmuInstruction *in) {
    return in->unit == EMU_LDS && in->traits & IS_LOAD;
}

static const char *verb_of(const EmuInstruction *in) {
    return is_read(in) ? "read" : "written";
}

static void report(const EmuWave *wave, Stamp earlier, Stamp now, uint32_t address) {
    const EmuInstruction *first = &wave->kernel->code[earlier.instruction];
    const EmuInstruction *second = &wave->kernel->code[now.instruction];
    const char *counter = earlier.queue == QUEUE_VMEM ? "vmcnt" : "lgkmcnt";
    if (earlier.wave == now.wave) {
        emu_finding(wave, FINDING_WAITCNT, second, first,
                    "LDS byte %u is %s before s_waitcnt %s(%u) has covered its being %s by",
                    address, verb_of(second), counter,
                    wave->issued[earlier.queue] - earlier.sequence, verb_of(first));
    } else if (earlier.sequence <= wave->workgroup->issued[earlier.wave][earlier.queue]) {
        emu_finding(wave, FINDING_LDS_RACE, second, first,
                    "LDS byte %u is %s, but wave %u passed the last barrier before %s had covered "
                    "its being %s by",
                    address, verb_of(second), earlier.wave, counter, verb_of(first));
    } else {
        /* Either could have come first, so name them in the order of the code. */
        bool swap = first > second;
        const EmuInstruction *in = swap ? first : second, *other = swap ? second : first;
        emu_finding(wave, FINDING_LDS_RACE, in, other,
                    "LDS byte %u is %s by wave %u, with no barrier between that and wave %u having "
                    "it %s by",
                    address, verb_of(in), swap ? earlier.wave : now.wave,
                    swap ? now.wave : earlier.wave, verb_of(other));
    }
}

/* Returns the write, if any, that this one may land before or after. */
static const EmuInstruction *check_write(const EmuWave *wave, Stamp *cell, Stamp now,
                                         uint32_t address) {
    const EmuInstruction *code = wave->kernel->code, *rival = NULL;
    for (const Stamp *earlier = cell; earlier <= cell + wave->workgroup->run->waves; earlier++) {
        if (is_before(wave, *earlier, now))
            continue;
        uint32_t first = code[earlier->instruction].traits, second = code[now.instruction].traits;
        if (is_read(&code[earlier->instruction]) || (first ^ second) & IS_ATOMIC)
            report(wave, *earlier, now, address);
        else if (!rival)
            rival = &code[earlier->instruction];
    }
    /* What follows must wait for both writes. */
    if (!is_before(wave, cell[0], now))
        cell[1 + cell[0].wave] = cell[0];
    cell[0] = now;
    return rival;
}

LdsRival check_lds_access(EmuWave *wave, const EmuInstruction *in, uint32_t address,
                          uint32_t bytes) {
    EmuWorkgroup *workgroup = wave->workgroup;
    Queue queue = in->unit == EMU_LDS ? QUEUE_LDS : QUEUE_VMEM;
    Stamp now = {wave->issued[queue], in->index, wave->id, queue};
    LdsRival found = {0};
    for (uint32_t at = address, end = address + bytes; at < end;) {
        ShadowPage *page = &workgroup->lds_pages[at / SHADOW_PAGE_BYTES];
        uint32_t offset = at % SHADOW_PAGE_BYTES;
        Stamp *cell = shadow_cells(&workgroup->worker->arena, page, cell_bytes(workgroup->run),
                                   offset, MIN(end - at, SHADOW_PAGE_BYTES - offset));
        uint32_t grain = 1U << page->grain_bits;
        const EmuInstruction *rival;
        if (is_read(in)) {
            if (!is_before(wave, cell[0], now))
                report(wave, cell[0], now, at);
            cell[1 + wave->id] = now;
        } else if ((rival = check_write(wave, cell, now, at))) {
            found = (LdsRival){rival, found.bytes | (uint32_t)low_bits(grain) << (at - address)};
        }
        at += grain;
    }
    return found;
}
