/* Tools for anyone's gfx950 kernels. Experimental: this header may change between versions. */
#ifndef HEDDLE_TOOLS_H
#define HEDDLE_TOOLS_H

#include "heddle/heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Code objects ---- */

typedef struct HeddleEmuObject HeddleEmuObject;
typedef struct HeddleEmuKernel HeddleEmuKernel;

typedef struct {
    const char *name; /* "" where the metadata has none */
    const char *kind; /* "global_buffer", "by_value", "hidden_block_count_x", ... */
    uint32_t offset, size;
} HeddleEmuArgument;

/* What a code object's metadata says of a kernel. */
typedef struct {
    const char *name;
    const HeddleEmuArgument *arguments;
    uint32_t argument_count;
    uint32_t kernarg_bytes, lds_bytes, scratch_bytes, max_block_threads;
    uint32_t required_block_threads; /* along x; 0: any */
} HeddleEmuKernelInfo;

/* Reads a linked gfx950 code object, and keeps a copy. Objects are thread-safe. */
HEDDLE_API HeddleStatus heddle_emu_load(const void *bytes, size_t size, HeddleEmuObject **out);
HEDDLE_API void heddle_emu_unload(HeddleEmuObject *object);

/* Finds and decodes a kernel, which the object owns. A NULL name asks for the only one. */
HEDDLE_API HeddleStatus heddle_emu_kernel(HeddleEmuObject *object, const char *name,
                                          const HeddleEmuKernel **out);
HEDDLE_API const HeddleEmuKernelInfo *heddle_emu_kernel_info(const HeddleEmuKernel *kernel);

/* ---- Device memory ---- */

/* The allocations that kernels may touch. Device pointers are host pointers. Thread-safe. */
typedef struct HeddleEmuMemory HeddleEmuMemory;

HEDDLE_API HeddleStatus heddle_emu_memory_create(HeddleEmuMemory **out);
/* Also frees what is still allocated. */
HEDDLE_API void heddle_emu_memory_destroy(HeddleEmuMemory *memory);

/* Zeroed, and aligned to 256 bytes. Pages cost nothing until they are touched. */
HEDDLE_API HeddleStatus heddle_emu_allocate(HeddleEmuMemory *memory, size_t bytes, void **out);
/* Makes a range that stays the caller's an allocation. It must not overlap another. */
HEDDLE_API HeddleStatus heddle_emu_register(HeddleEmuMemory *memory, void *start, size_t bytes);
/* An allocation with nothing behind it, for estimates: it reads as zeros and forgets stores. The
 * host must not touch it. */
HEDDLE_API HeddleStatus heddle_emu_reserve(HeddleEmuMemory *memory, size_t bytes, void **out);
/* Undoes any of the three above. */
HEDDLE_API HeddleStatus heddle_emu_release(HeddleEmuMemory *memory, void *start);
/* Whether the range lies within one allocation. */
HEDDLE_API bool heddle_emu_contains(HeddleEmuMemory *memory, const void *start, size_t bytes);

/* ---- Emulation ---- */

/* Zero selects the default of every field from lds_bytes on. */
typedef struct {
    const HeddleEmuKernel *kernel;
    HeddleEmuMemory *memory;
    uint32_t grid[3], block[3]; /* workgroups, and threads in each; none may be zero */
    /* As under HIP, only the bytes that the metadata's arguments cover reach the kernel, and hidden
     * arguments are filled in. Arguments past `kernarg_bytes` are zero. */
    const void *kernarg;
    size_t kernarg_bytes;
    uint32_t lds_bytes; /* dynamic, on top of the kernel's own */
    uint32_t threads;   /* of the host; default: one for each core */
    /* A workgroup that runs more has run away. By default, one that runs 2^26 without reaching
     * further into its memory. */
    uint64_t instruction_limit;
    bool no_preload;    /* start as firmware without kernarg preload does */
    bool reverse_order; /* run the last workgroup and the last wave first */
    /* MFMAs on fp8, bf8 and bf6 cut each product off this many bits below the leading bit of the
     * largest among its eight. The chip loses about as much as with 13. By default none is cut. */
    uint8_t product_bits;
} HeddleEmuLaunch;

#define HEDDLE_NO_COUNTERPART UINT64_MAX

typedef struct {
    /* "waitcnt", "lds-race", "hazard", "unwritten", "out-of-bounds", "register-limit", "lds-limit",
     * "null-pointer", "global-race", "deadlock", "runaway", "illegal"; among warnings also
     * "unconfirmed". */
    const char *kind;
    uint64_t address, counterpart; /* of instructions, as llvm-objdump shows them */
    char message[640];
} HeddleEmuFinding;

/* Each fault is listed once, in order of address. */
typedef struct {
    HeddleEmuFinding *findings, *warnings;
    size_t finding_count, warning_count;
    uint64_t instructions; /* executed, over all waves */
} HeddleEmuReport;

/* Runs the grid to its end. With findings it returns HEDDLE_FINDING, and the first is the error
 * message. Free the report whatever the status. */
HEDDLE_API HeddleStatus heddle_emu_launch(const HeddleEmuLaunch *launch, HeddleEmuReport *report);
HEDDLE_API void heddle_emu_report_free(HeddleEmuReport *report);

/* ---- Main-loop schedules ---- */

/* One instruction of a schedule. */
typedef struct {
    const char *stream; /* NULL: none */
    int32_t index, slot;
} HeddleScheduleEntry;

typedef struct {
    /* "valid", or the first fault: "too_early", "too_late", "gap_too_small", "wrong_interleaving",
     * "never_waited", "waited_too_late", "missing_barrier", "out_of_order", "scc_overlap". */
    const char *verdict;
    const char *const *notes; /* on what was not checked */
    size_t note_count;

    /* The rest is of the fault. */
    HeddleScheduleEntry subject, other; /* what is out of place, and what it conflicts with */
    HeddleScheduleEntry done;           /* where the earlier of the two is done, if that matters */
    HeddleScheduleEntry wanted;         /* wrong_interleaving: what should have come next */
    int32_t needed, passed;             /* gap_too_small: quad-cycles */
    int32_t code_path, line;
    const char *loop; /* the copy of the loop in which it shows */
    /* Where the subject would make its path valid, all else staying put; failing that, where it
     * breaks no dependence. If there is no such slot either, `others_must_move` is set, and these
     * are where it is not itself at fault. In rising order. */
    const int32_t *legal_slots;
    size_t legal_slot_count;
    bool others_must_move;
    const char *message, *picture; /* one sentence; lines that show the slots around it */
} HeddleScheduleReport;

/* Each returns HEDDLE_OK for a valid schedule and HEDDLE_FINDING for an invalid one, both with a
 * report. A file that cannot be judged gives another status, and NULL. */
HEDDLE_API HeddleStatus heddle_schedule_check_file(const char *path, HeddleScheduleReport **out);
HEDDLE_API HeddleStatus heddle_schedule_check_text(const char *text, size_t size,
                                                   HeddleScheduleReport **out);
HEDDLE_API void heddle_schedule_report_free(HeddleScheduleReport *report);

/* The compiler's own main loop for the kernel that heddle_prepare would choose, as a file to edit.
 * Release the text with free(). */
HEDDLE_API HeddleStatus heddle_schedule_dump(HeddleContext *context, const HeddleGemm *gemm,
                                             const HeddleConfig *config, char **text);

/* ---- The cycle model. Every figure here is modelled, not measured. ---- */

/* What a wave is doing in a cycle. */
typedef enum {
    HEDDLE_STALL_NONE,   /* it issues */
    HEDDLE_STALL_ISSUE,  /* another wave has the slot, or an MFMA has the registers */
    HEDDLE_STALL_MATRIX, /* the matrix core is busy */
    HEDDLE_STALL_LDS_QUEUE,
    HEDDLE_STALL_LDS_WAIT,
    HEDDLE_STALL_MEMORY_QUEUE,
    HEDDLE_STALL_MEMORY_WAIT,
    HEDDLE_STALL_SCALAR_WAIT,
    HEDDLE_STALL_BARRIER,
    HEDDLE_STALL_BRANCH,
    HEDDLE_STALL_NOP,
    HEDDLE_STALL_COUNT
} HeddleStall;

HEDDLE_API const char *heddle_stall_name(HeddleStall stall);

/* One instruction, over the life of the average wave of a workgroup. */
typedef struct {
    uint64_t address;
    const char *text; /* the kernel's object owns it */
    double executions, cycles[HEDDLE_STALL_COUNT];
    double idle_cycles;         /* those of them in which its SIMD's matrix core had no work */
    double lds_conflict_cycles; /* of all the workgroup's waves */
    bool in_main_loop;
} HeddleInstructionTime;

/* One iteration of the loop with the most matrix work, in its steady state. */
typedef struct {
    /* From 0 to 1, over the CU's four matrix cores. Without a loop it is that of a whole workgroup,
     * and the other fields are zero. */
    double mfma_busy;
    double iterations; /* that the steady state stands for */
    double cycles, lds_conflict_cycles;
    double instructions, mfmas, valus, nops; /* of one wave */
} HeddleLoopTime;

/* A stretch of one wave's time. Long loops show only their first and last iterations. */
typedef struct {
    uint64_t start_cycle;
    uint32_t cycles;
    uint32_t matrix_cycles; /* for which an MFMA that issues here holds the core */
    uint16_t wave, simd;    /* in the CU */
    HeddleStall stall;
    uint64_t address;
    const char *text;
} HeddleTimelineEvent;

typedef struct {
    double cycles, microseconds; /* from launch to end, launch latency included */
    double matrix_cycles;        /* the least it could take, with every matrix core always busy */
    double lds_conflict_cycles;  /* on the busiest CU */
    double l2_bytes, fabric_bytes, hbm_bytes; /* moved at each level */
    double load_latency_cycles;               /* the mean, without time spent in queues */
    uint64_t workgroups;                      /* without those that end at once */
    uint32_t occupancy;                       /* workgroups that fit on a CU */
    double rounds;
    bool follows_null; /* the kernel loads or stores through a null pointer */
    /* The rest describes a typical workgroup in the first round. */
    HeddleLoopTime loop;
    double wave_cycles[HEDDLE_STALL_COUNT]; /* the sums over `instructions` */
    HeddleInstructionTime *instructions;    /* those that ran, in order of address */
    HeddleTimelineEvent *events;
    size_t instruction_count, event_count;
} HeddleEstimate;

typedef struct {
    uint32_t cu_count; /* 0: 256 */
    bool timeline;     /* fill in `events` */
} HeddleEstimateOptions;

/* Reads only the memory that steers the kernel, so tensors may be heddle_emu_reserve'd; their sizes
 * should be true. `options` may be NULL. A failure leaves nothing to free. Thread-safe. */
HEDDLE_API HeddleStatus heddle_estimate(const HeddleEmuLaunch *launch,
                                        const HeddleEstimateOptions *options, HeddleEstimate *out);
HEDDLE_API void heddle_estimate_free(HeddleEstimate *estimate);

/* What was fitted to times measured on an MI355X. */
typedef struct {
    double clock_ghz, launch_cycles;
    double fabric_bytes_per_cycle, hbm_bytes_per_cycle; /* attainable, over the whole chip */
} HeddleModelledChip;

HEDDLE_API const HeddleModelledChip *heddle_modelled_chip(void);

#ifdef __cplusplus
}
#endif

#endif
