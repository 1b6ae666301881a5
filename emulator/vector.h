/* Vector arithmetic: the table in vector_operations.c computes on plain numbers, and vector.c turns
 * operands into those and back. */
#pragma once

#include "emulator/decode.h"

typedef union {
    int64_t integer[LANES];
    double real[LANES];
} Numbers;

typedef struct {
    Numbers source[4], result;
    bool flag[LANES];
    EmuType type;   /* the last in the mnemonic */
    int32_t option; /* a predicate or a truth table */
} Lanes;

typedef struct {
    const char *stem; /* without "v_", "pk_" and the types */
    /* The result, then the named operands; see signature_type. After the result, '>' is a lane mask
     * that receives `flag`. At the end, '+' makes the result a source too, and 'v' adds VCC. */
    const char *signature;
    bool on_reals, gives_real; /* the mnemonic's last type is a float; the result is in `real` */
    void (*compute)(Lanes *lanes);
} VectorOperation;

const VectorOperation *find_vector_operation(const char *stem, bool on_reals);

void execute_vector(EmuWave *wave, const EmuInstruction *in);

/* Makes each lane's denormal zero, unless the wave's mode keeps it. */
void flush_inputs(const EmuWave *wave, const EmuInstruction *in, EmuType type, double *values);

/* The code of a VALU result, with the wave's mode applied to overflow. */
uint64_t encode_result(const EmuWave *wave, HeddleType type, double value);

/* Returns the lanes that DPP lets through, and where each takes its first source from: LANES for 0.
 */
uint64_t dpp_sources(const EmuWave *wave, const EmuInstruction *in, uint8_t *from);
