/* What would corrupt data on the chip. */
#pragma once

#include "emulator/machine.h"

/* ---- report.c ---- */

typedef enum {
    FINDING_WAITCNT,
    FINDING_LDS_RACE,
    FINDING_HAZARD,
    FINDING_UNWRITTEN,
    FINDING_UNWRITTEN_LDS, /* reported as the above, unless a race explains it */
    FINDING_OUT_OF_BOUNDS,
    FINDING_NULL_POINTER,
    FINDING_REGISTER_LIMIT,
    FINDING_LDS_LIMIT,
    FINDING_GLOBAL_RACE,
    FINDING_DEADLOCK,
    FINDING_RUNAWAY,
    FINDING_ILLEGAL,
    WARNING_HAZARD,
    WARNING_UNCONFIRMED
} FindingKind;

/* Records a fault once. The message is put after the text of `in`, and before the counterpart's. */
void emu_finding(const EmuWave *wave, FindingKind kind, const EmuInstruction *in,
                 const EmuInstruction *counterpart, const char *format, ...) PRINTF_LIKE(5);

/* Merges what the workers found in the workgroups that started up to `last_turn`. */
HeddleStatus emu_report(const EmuWorker *const *workers, size_t worker_count, uint64_t last_turn,
                        HeddleEmuReport *report);

typedef struct {
    char text[12];
} RegisterName;

RegisterName register_name(int reg);

/* ---- check_registers.c: declared limits and wait counts ---- */

const EmuOperand *undeclared_operand(const HeddleEmuKernel *kernel, const EmuInstruction *in);
/* Whether an operand of `in` with that access overlaps `registers`. */
bool uses_registers(const EmuInstruction *in, int access, const EmuOperand *registers);
/* Before each instruction; also counts it on its queue. */
void check_registers(EmuWave *wave, const EmuInstruction *in);
void wait_for_counts(EmuWave *wave, int vmcnt, int lgkmcnt);

/* ---- check_hazards.c ---- */

void check_hazards(EmuWave *wave, const EmuInstruction *in);

/* ---- check_taint.c: values that nothing wrote ---- */

/* Runs an instruction that only computes registers from registers, and passes taint on. */
void execute_tracking_taint(EmuWave *wave, const EmuInstruction *in);
/* Reports if the operand is tainted in these lanes; `role` is such as "its address". */
void require_written(EmuWave *wave, const EmuInstruction *in, const EmuOperand *operand,
                     uint64_t lanes, const char *role);
void report_taint(EmuWave *wave, const EmuInstruction *in, Origin origin, const char *role);
/* Of a tainted register that `in` reads. */
Origin register_origin(const EmuWave *wave, const EmuInstruction *in, int reg);
void clear_taint(EmuWave *wave, const EmuOperand *operand);
/* After its taint bits changed. */
void update_tainted(EmuWave *wave, int reg, Origin origin);

static inline Origin origin_at(const EmuInstruction *in, Cause cause, uint32_t place) {
    return (Origin){in->index + 1, cause, place};
}

/* ---- check_lds.c ---- */

/* A write that another is not ordered with. That harms only if they differ and the byte is used,
 * so it is left to taint. */
typedef struct {
    const EmuInstruction *write;
    uint32_t bytes; /* a bit for each byte of the access */
} LdsRival;

/* Before an access within the allocation. */
LdsRival check_lds_access(EmuWave *wave, const EmuInstruction *in, uint32_t address,
                          uint32_t bytes);
void forget_lds_accesses(EmuWorkgroup *workgroup);

/* ---- check_global.c and global_order.c ---- */

/* Its pages live in the arenas of the workers. */
GlobalOrder *global_order_create(void);
void global_order_destroy(GlobalOrder *order);

/* Checks an access, and copies the data between `memory` and `data` in the same breath, since
 * other threads are at it too. An atomic copies nothing. */
void check_global_access(EmuWave *wave, const EmuInstruction *in, char *memory, uint32_t bytes,
                         void *data);
/* After each instruction, and after a failure. */
void end_global_accesses(EmuWorker *worker);
void order_after_wait(EmuWave *wave);
void order_after_barrier(EmuWorkgroup *workgroup);
void order_write_back(EmuWave *wave);
void order_invalidate(EmuWave *wave);
