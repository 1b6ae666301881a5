/* The state of a running launch, shared by the files that execute and check instructions.
 *
 * Every instruction takes effect when it is issued. What the chip would do later, or in another
 * order, is left to the checks. */
#pragma once

#include "emulator/memory.h"
#include "emulator/shadow.h"
#include "emulator/step.h"
#include "support/arena.h"
#include "support/integers.h"

#include <string.h>

#define ALL_LANES UINT64_MAX
#define EACH_LANE(lane, mask)                                                \
    for (uint64_t lanes_left = (mask), lane = 0;                             \
         lanes_left && (lane = (uint64_t)__builtin_ctzll(lanes_left), true); \
         lanes_left &= lanes_left - 1)

/* For loops over lanes and matrices. */
#if defined(__x86_64__) && !defined(__clang__) /* which cannot flatten clones */
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

typedef struct GlobalOrder GlobalOrder;
typedef struct GlobalPage GlobalPage;
typedef struct Finding Finding;

/* What all workgroups of a launch share. */
typedef struct {
    HeddleEmuLaunch launch;
    const HeddleEmuKernel *kernel;
    bool checks, skip_data;
    uint32_t waves, lds_bytes;
    uint64_t workgroup_count, resident_workgroups; /* the second: how many the chip holds at once */
    Allocations allocations;
    uint8_t *kernarg, *kernarg_taint;
    uint32_t kernarg_bytes;
    uint8_t *packet; /* the dispatch packet */
    GlobalOrder *order;
} EmuRun;

/* A host thread. A failure leaves through its arena. */
typedef struct {
    const EmuRun *run;
    Arena arena;
    Finding **findings;    /* a list for each instruction */
    GlobalPage *held_page; /* locked, until the end of the instruction */
    uint64_t held_number;
    uint64_t instructions;
    uint64_t reached_further_at; /* `instructions` when a Reach last grew */
    uint64_t changes; /* to memory and LDS; without one, a wave that repeats itself is stuck */
} EmuWorker;

/* Why a value cannot be trusted. From DOUBT_FIRST on, it is only unconfirmed. */
typedef enum {
    UNWRITTEN_REGISTER,
    UNWRITTEN_LDS,
    UNWRITTEN_SCRATCH,
    UNWRITTEN_KERNARG,
    RIVAL_WRITES, /* to LDS; `reader` and `place` are the two */
    DOUBT_FIRST,
    DOUBT_PARTIAL_LANE = DOUBT_FIRST,
    DOUBT_UNALIGNED_SOURCE,
    DOUBT_NAN_SCALE,
    DOUBT_NAN_DIVISOR,
    DOUBT_SCALE_OVERFLOW,
    DOUBT_PARTIAL_SWAP
} Cause;

typedef struct {
    uint32_t reader; /* the first instruction to meet the value, plus 1; 0: none yet */
    uint32_t cause : 8, place : 24; /* a register or a byte offset */
} Origin;

/* Each completes in order, except that scalar and flat loads are only known done at a count of 0.
 */
typedef enum { QUEUE_VMEM, QUEUE_LDS, QUEUE_SCALAR, QUEUE_FLAT, QUEUE_COUNT } Queue;

/* An instruction, and the wave's two clocks just after it. */
typedef struct {
    uint32_t instruction, clock, slots;
} Moment;

typedef struct {
    Moment written, read_late; /* read late: by an XDL MFMA as C, or by a wide store */
    uint32_t load, load_sequence;
    uint8_t load_queue;
    bool tainted; /* some bit of it is */
    Origin origin;
} RegisterState;

/* What a wave knows of other workgroups' writes, and has made known of its own workgroup's. */
typedef struct {
    uint32_t acquired, invalidated, arriving, arriving_sequence; /* nodes of the GlobalOrder */
    uint32_t flushed[MAX_WAVES], flushing[MAX_WAVES], flushing_sequence;
} Knowledge;

typedef enum { WAVE_RUNNING, WAVE_AT_BARRIER, WAVE_ENDED } WaveState;

enum {
    VECTOR_SLOT = 192,
    SLOT_COUNT = VECTOR_SLOT + (REG_END - REG_V0) * LANES,
    MAX_OPERAND_REGISTERS = 32,
    MODE_ROUNDING = 0xF,
    MODE_DENORMALS_32 = 4, /* two bits each: inputs are kept, results are kept */
    MODE_DENORMALS_16_64 = 6,
    MODE_DX10_CLAMP = 1 << 8,
    MODE_FP16_OVERFLOW = 1 << 23,
    MODE_INDEXING = 1 << 27,
    MODE_VSKIP = 1 << 28,
    M0_INDEXED_OPERANDS = 12 /* four bits: the three sources, and the result */
};

struct EmuWave {
    EmuWorkgroup *workgroup;
    const HeddleEmuKernel *kernel;
    const EmuInstruction *next;
    uint32_t id, mode;
    WaveState state;
    uint8_t *scratch, *scratch_taint; /* lane after lane */

    uint32_t issued[QUEUE_COUNT], completed[QUEUE_COUNT];
    uint32_t clock;                   /* in wait states, as the ISA counts them */
    uint32_t slots, matrix_free_slot; /* the issue slots that pass meanwhile */
    Moment set_register, last_dgemm;
    struct {
        uint32_t first, last, clock; /* adjacent memory instructions */
    } clause;
    Knowledge knowledge;
    bool probing;
    struct {
        uint64_t lanes[MAX_OPERAND_REGISTERS]; /* of the first operand's registers */
        Cause cause;                           /* 0: there is none */
    } doubt;
    struct {
        uint64_t count, state_hash, changes, barriers;
        bool polled, stuck, alone;
    } loops;

    RegisterState registers[REG_END];
    /* A set bit of `taint` marks a bit of `value` that the chip could hold otherwise. */
    uint32_t value[SLOT_COUNT], taint[SLOT_COUNT];
};

/* The addresses that one instruction of a workgroup has touched. Zeroed is none. */
typedef struct {
    uint64_t lowest, highest;
} Reach;

struct EmuWorkgroup {
    EmuWorker *worker;
    const EmuRun *run;
    uint64_t id, barriers;
    EmuWave *waves;
    uint8_t *lds, *lds_taint;
    Origin *lds_origin; /* of each dword */
    bool has_lds_origins;
    ShadowPage *lds_pages;
    Reach *reaches; /* of each instruction */
    /* Each wave's counts at the last barrier, which the others may rely on. */
    uint32_t issued[MAX_WAVES][QUEUE_COUNT], completed[MAX_WAVES][QUEUE_COUNT];
    EmuAccess access;
    uint8_t bytes_in_range[LANES];
};

/* When a workgroup starts, counting from 0; and the other way round. */
static inline uint64_t turn_of(const EmuRun *run, uint64_t id) {
    return run->launch.reverse_order ? run->workgroup_count - 1 - id : id;
}

static inline bool is_vector_register(int reg) {
    return reg >= REG_V0;
}

static inline bool is_vector(const EmuOperand *operand) {
    return operand->count && is_vector_register(operand->first);
}

/* The data of a VMEM store or atomic; NULL for other instructions. */
static inline const EmuOperand *stored_operand(const EmuInstruction *in) {
    if (in->unit != EMU_VMEM || !(in->traits & (IS_STORE | IS_ATOMIC)))
        return NULL;
    return &in->operands[in->traits & IS_BUFFER ? 0 : 1 + (in->operands[0].access == WRITES)];
}

/* Where a register lies in a wave's `value` and `taint`. */
static inline int slot_of(int reg) {
    return is_vector_register(reg) ? VECTOR_SLOT + (reg - REG_V0) * LANES : reg;
}

static inline uint32_t *lanes_of(EmuWave *wave, int reg) {
    return wave->value + slot_of(reg);
}

static inline uint64_t pair_of(const uint32_t *words) {
    return words[0] | (uint64_t)words[1] << 32;
}

static inline uint64_t exec_of(const EmuWave *wave) {
    return pair_of(wave->value + REG_EXEC);
}

static inline uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

static inline int64_t sign_extend(uint64_t value, uint64_t bits) {
    return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}

/* memcpy, without a call for the usual sizes of an access. */
static inline void copy_access(void *to, const void *from, uint32_t bytes) {
    switch (bytes) {
    case 16: memcpy(to, from, 16); break;
    case 8: memcpy(to, from, 8); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, bytes);
    }
}

/* A constant, or one or two scalar registers. */
static inline uint64_t scalar_read(const EmuWave *wave, const EmuOperand *operand) {
    if (!operand->count)
        return operand->constant;
    if (operand->first > REG_SCC)
        return !pair_of(wave->value + (operand->first == REG_VCCZ ? REG_VCC : REG_EXEC));
    const uint32_t *words = wave->value + operand->first;
    return operand->count > 1 ? pair_of(words) : words[0];
}

static inline void scalar_write(EmuWave *wave, const EmuOperand *operand, uint64_t value) {
    for (int i = 0; i < operand->count; i++)
        wave->value[operand->first + i] = (uint32_t)(value >> 32 * i);
}

/* Any operand of up to 64 bits, as one lane sees it. */
static inline uint64_t lane_read(const EmuWave *wave, const EmuOperand *operand, uint64_t lane) {
    if (!is_vector(operand))
        return scalar_read(wave, operand);
    const uint32_t *low = wave->value + slot_of(operand->first) + lane;
    return low[0] | (operand->count > 1 ? (uint64_t)low[LANES] << 32 : 0);
}

/* Under VSKIP, vector instructions are never issued: they touch no counter and are no wait state.
 */
static inline void pass_skipped(EmuWave *wave) {
    enum { SKIPPED = 1 << EMU_VALU | 1 << EMU_MFMA | 1 << EMU_LDS | 1 << EMU_VMEM };
    while (wave->mode & MODE_VSKIP && wave->state != WAVE_ENDED && SKIPPED >> wave->next->unit & 1)
        wave->next++;
}

static inline void do_nothing(EmuWave *wave, const EmuInstruction *in) {
    (void)wave, (void)in;
}

/* Leaves the worker with HEDDLE_UNSUPPORTED. */
_Noreturn void emu_unsupported(const EmuWave *wave, const EmuInstruction *in, const char *why);

/* run.c */
HeddleStatus emu_run_start(const HeddleEmuLaunch *launch, bool checks, EmuRun *run);
void emu_run_free(EmuRun *run);

/* workgroup.c. A workgroup lives in its worker's arena. */
EmuWorkgroup *emu_workgroup_new(EmuWorker *worker);
void emu_execute(EmuWave *wave);
void emu_pass_barrier(EmuWorkgroup *workgroup);
