/* The forms that a GEMM takes in a log. Each read_ function says whether the line was its own. */
#pragma once

#include "cli/logs/reader.h"

/* hipblaslt-bench and rocblas-bench commands. */
bool has_bench_command(const char *text);
bool read_bench_commands(LogReader *reader, LogLine line);

/* The YAML entries of profile logs, in flow or block style. */
bool read_profile_entries(LogReader *reader, LogLine line);

/* PyTorch's TunableOp files, tuned or not. */
bool has_tunable_op(const char *text);
bool read_tunable_op(LogReader *reader, LogLine line);

/* AITER's tables of dense GEMMs and of expert layers. */
/* Without `bare`, a header that has only M, N and K of AITER's columns is not enough. */
bool is_aiter_header(Fields fields, bool bare);
void read_aiter_row(LogReader *reader, Fields header, Fields values, uint32_t line);
