/* Decoded gfx950 instructions and kernels. */
#pragma once

#include "heddle/tools.h"

enum { LANES = 64, MAX_WAVES = 16, MAX_OPERANDS = 8, CU_LDS_BYTES = 160 * 1024 };

/* All registers in one numbering; the scalar ones have the hardware's. */
enum {
    REG_SGPR_END = 102,
    REG_VCC = 106,
    REG_M0 = 124,
    REG_EXEC = 126,
    REG_SCC = 128,
    REG_VCCZ,
    REG_EXECZ,
    REG_V0 = 132,
    REG_A0 = REG_V0 + 256,
    REG_END = REG_A0 + 256
};

typedef enum {
    EMU_UNKNOWN, /* running it is an error */
    EMU_SALU,
    EMU_BRANCH,
    EMU_SMEM,
    EMU_VALU,
    EMU_MFMA,
    EMU_LDS,
    EMU_VMEM,
    EMU_WAITCNT,
    EMU_NOP,     /* s_nop; `immediate` is its operand */
    EMU_SETPRIO, /* likewise */
    EMU_HINT,    /* s_sleep and others that change no state */
    EMU_BARRIER,
    EMU_END
} EmuUnit;

typedef enum {
    IS_LOAD = 1 << 0, /* LDS, VMEM and SMEM; an atomic has only IS_ATOMIC */
    IS_STORE = 1 << 1,
    IS_ATOMIC = 1 << 2,
    IS_TO_LDS = 1 << 3,     /* a VMEM load whose data go to LDS */
    IS_TRANSPOSED = 1 << 4, /* ds_read_*_tr_* */
    IS_PAIR = 1 << 5,       /* ds_read2 and ds_write2: two accesses a lane */
    IS_TRANSCENDENTAL = 1 << 6,
    IS_PACKED_32 = 1 << 7, /* v_pk_*_f32 and v_pk_mov_b32 */
    IS_DOT = 1 << 8,
    IS_COMPARE = 1 << 9,
    IS_PARTIAL_WRITE = 1 << 10, /* keeps part of its destination */
    IS_LANE_ACCESS = 1 << 11,   /* v_readlane, v_readfirstlane, v_writelane */
    IS_LANE_SWAP = 1 << 12,     /* v_permlane*_swap */
    IS_DPP = 1 << 13,
    IS_SDWA = 1 << 14,
    IS_FLAT = 1 << 15,
    IS_SCRATCH = 1 << 16,
    IS_POLL = 1 << 17, /* a load whose value steers the wave: it reads a flag, not data */
    IS_SIGNED = 1 << 18,
    IS_D16 = 1 << 19,
    IS_HIGH_HALF = 1 << 20,
    IS_BUFFER = 1 << 21,
    IS_PACKED = 1 << 22,    /* works on two halves */
    IS_CARRY = 1 << 23,     /* adds or subtracts with a carry out */
    IS_OVER_LIMIT = 1 << 24 /* names a register that the descriptor does not declare */
} EmuTrait;

enum { READS = 1, WRITES = 2 };

/* How an operand's bits are read: as an integer, or as the float `real`. One bit: a lane mask. */
typedef struct {
    uint8_t bits, real; /* a HeddleType, or 0 */
    bool is_signed;
} EmuType;

typedef struct {
    uint16_t first; /* register */
    uint8_t count;  /* 0: a constant, or "off" */
    uint8_t access; /* READS, WRITES or both */
    EmuType type;
    uint8_t shift, width; /* the part that SDWA or op_sel picks; width 0: all */
    bool negate, absolute, sign_extend, is_off;
    bool is_real, is_literal; /* how the constant was written */
    uint64_t constant;
} EmuOperand;

typedef enum { MFMA_XDL, MFMA_SGEMM, MFMA_DGEMM } EmuMfmaClass;

typedef struct {
    uint8_t m, k, blocks;           /* n equals m */
    uint8_t passes;                 /* of 4 cycles */
    uint8_t type_a, type_b, type_d; /* HeddleType */
    uint8_t mfma_class;             /* EmuMfmaClass */
    bool f8f6f4, scaled;
    bool gfx950_only;
} EmuMfma;

/* What follows the operands in assembly. Lists such as op_sel:[0,1] are bit masks. */
typedef struct {
    int32_t offset, offset0, offset1;
    int32_t vmcnt, lgkmcnt; /* of s_waitcnt; 63 and 15 where it names none */
    int32_t offen, idxen, lds, sc0, sc1, nt, glc;
    int32_t op_sel, op_sel_hi, neg_lo, neg_hi, clamp, multiply, divide, bitop3;
    int32_t cbsz, abid, blgp;
    int32_t dst_sel, dst_unused, src_sel[2];
    int32_t dpp, dpp_argument, row_mask, bank_mask, bound_ctrl;
} EmuModifiers;

typedef struct EmuWave EmuWave;
typedef struct EmuInstruction EmuInstruction;

struct EmuInstruction {
    const char *mnemonic; /* without _e32, _e64, _sdwa or _dpp */
    const char *text;
    uint64_t address;
    uint32_t index; /* in the kernel's code */
    uint32_t traits;
    uint8_t unit, size_bytes;
    uint8_t access_bytes; /* of one access by one lane */
    /* Operands in assembly order (an MFMA's are D, A, B, C and scales), then the registers it uses
     * without naming them. EXEC is listed only where it is data or is written. */
    uint8_t named_count, operand_count;
    EmuOperand operands[MAX_OPERANDS];
    int32_t immediate;
    EmuType type;    /* the last in the mnemonic */
    uint32_t target; /* the index that a direct branch goes to; else UINT32_MAX */
    EmuModifiers modifiers;
    EmuMfma mfma;
    void (*execute)(EmuWave *wave, const EmuInstruction *instruction);
    /* Where an LDS or memory instruction will go; fills the workgroup's EmuAccess. */
    void (*locate)(EmuWave *wave, const EmuInstruction *instruction);
    const void *operation; /* its row in the table of its unit */
};

struct HeddleEmuKernel {
    HeddleEmuKernelInfo info;
    const char *symbol;
    const EmuInstruction *code; /* in order of address, from the entry on */
    uint32_t code_count;
    char *image; /* the object as loaded; addresses count from here */
    uint64_t image_bytes;
    /* From the descriptor. */
    uint32_t vector_registers; /* allocated to each lane, VGPRs and AGPRs together */
    uint32_t accum_offset, scalar_registers;
    uint32_t rsrc1, rsrc2, user_sgpr_enables, preload_dwords, preload_offset_dwords;
    bool replays;      /* the target is not xnack- */
    bool communicates; /* it has atomics or polls, so workgroups may wait for each other */
};

/* NULL if no instruction starts there. */
const EmuInstruction *emu_instruction_at(const HeddleEmuKernel *kernel, uint64_t address);

/* How many workgroups fit on a CU at once. */
uint32_t emu_occupancy(const HeddleEmuKernel *kernel, uint32_t waves, uint32_t lds_bytes);
