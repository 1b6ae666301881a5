/* One problem's operands, set up to expose faults, and the check of a run on them. Padding holds
 * NaN, D and the workspace are dirty, unused operands are NULL, and pointers are no more aligned
 * than was promised. */
#pragma once

#include "cli/check/image.h"
#include "cli/check/indices.h"
#include "cli/check/inputs.h"
#include "cli/check/reference.h"

typedef struct {
    Initialization initialization;
    uint64_t seed;
    bool c_equal_d; /* C and D must then have one layout */
    IndexOptions indices;
} TrialOptions;

/* Writes an operand that the problem reads, and leaves its padding alone. */
HeddleStatus operand_fill(const Problem *problem, GemmOperand operand, const TrialOptions *options,
                          void *image);

typedef struct {
    HeddleContext *context;
    Problem problem;
    TrialOptions options;
    bool in_place;
    bool has_users_inputs; /* then it is this D that is wanted, and all of it must be judged */
    Image images[GEMM_OPERAND_COUNT];  /* as before the launch; the caller may change the inputs */
    Image results[GEMM_OPERAND_COUNT]; /* of those that it writes, as after it */
    void *allocations[GEMM_OPERAND_COUNT], *pointer_arrays[GEMM_OPERAND_COUNT];
    HeddleOperands operands; /* on the device */
} Trial;

typedef struct {
    Comparison comparison;
    bool padding_changed;
    GemmOperand padding_operand;
    int64_t padding_offset; /* of one such byte, from that operand's first element */
    /* Further runs on INIT_EXACT, where the trial's own data could have hidden a fault. */
    int64_t exact_runs;
    Comparison last_exact_run;
    int64_t hidden_faults; /* of those in coverage.h, that no data tried would have shown */
    bool is_unjudged;      /* it failed only because results could have been anything */
} Verdict;

/* Destroy the trial even after a failure. */
HeddleStatus trial_create(Trial *trial, HeddleContext *context, const Problem *problem,
                          const TrialOptions *options);
void trial_destroy(Trial *trial);

/* Readies `operands` for a launch, or for many that are only timed. */
HeddleStatus trial_upload(Trial *trial, uint64_t workspace_bytes);

/* After a launch on the default stream: fetches the results, and judges their padding. Unless
 * `writes_all`, that includes the columns that the problem's indices do not reach. */
HeddleStatus trial_fetch(Trial *trial, bool writes_all, Verdict *verdict);
/* The inputs' images, and the results. */
HeddleOperands trial_host_operands(const Trial *trial);

/* After one launch on the default stream: fetches the results and judges them. A wrong result is
 * HEDDLE_FINDING, with its first fault as the message. */
HeddleStatus trial_check(Trial *trial, Verdict *verdict);

/* Uploads, launches and checks; then again on exact data, with operands of its own, unless the
 * check would have caught every fault of coverage.h. Results that could not be judged are
 * HEDDLE_FINDING too. `verdict` is filled after the emulator's findings as well. */
HeddleStatus trial_run(Trial *trial, const HeddleKernel *kernel, Verdict *verdict);

enum { MISMATCH_TEXT_BYTES = 256 };

/* "D(3, 0) of batch 1 is 7, not 8" */
void mismatch_describe(const Mismatch *mismatch, char text[MISMATCH_TEXT_BYTES]);
