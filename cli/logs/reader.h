/* What the readers of each form of log share. All of it runs inside arena_run on the workload's
 * arena. */
#pragma once

#include "cli/workload.h"

/* One GEMM that a log names. */
typedef struct {
    Request request;
    int64_t count;
    uint32_t line;
} Call;

typedef struct {
    char *text; /* without terminal escapes; NULL after the last */
    uint32_t number, indent;
} LogLine;

typedef struct {
    Workload *workload;
    const Request *defaults;
    Lines lines;
    LogLine next; /* for forms that go on over several lines */
    uint32_t other_routines;
    uint32_t doubtful, first_doubtful_line;
    bool in_test_suite;
} LogReader;

/* Gives `next`, and moves on. */
LogLine log_take_line(LogReader *reader);

/* Takes the next line, and appends it from `rest` on, after `joint`, to the text that ends at
 * `end`, which lies earlier in the log. Gives the new end. */
char *log_join_line(LogReader *reader, char *end, char joint, const char *rest);

/* Past what launchers put before a line: "[rank0]: ", "(Worker pid=7) ", "3: ", a time. */
char *log_skip_prefix(char *text);

/* Traces, which lack too much to be read, and commands or operators that go by another name. */
bool looks_like_a_gemm(const char *text);

/* Of text that looks like a GEMM, but may be the program's own output. */
void log_doubt(LogReader *reader, uint32_t line);

/* With the command line's options. */
Call call_start(const LogReader *reader, uint32_t line);
HeddleStatus call_set(Call *call, const char *option, const char *text);
/* Adds the call if `status` is HEDDLE_OK; else reports why not, and gives NULL. */
Task *call_finish(LogReader *reader, const Call *call, HeddleStatus status);

/* rocBLAS logs all its routines in one file. Takes "gemm_ex", without a prefix or type letter. */
bool is_gemm_routine(const char *name);

/* As PyTorch and AITER name types: "BFloat16", "torch.float8_e4m3fn", "fp4". */
HeddleStatus torch_type_from_name(const char *name, HeddleType *type);
