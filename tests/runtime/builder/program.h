/* Builds a kernel for a test's device, gathering its arguments on the way, and runs it. */
#pragma once

#include "heddle/graph.h"
#include "tests/devices.h"

typedef struct {
    TestDevice *device; /* NULL: only compile it */
    HeddleBuilder *builder;
    _Alignas(8) char arguments[256];
    size_t argument_bytes;
} Program;

/* With a device, `options.arch` is that device's. */
Program program_start(TestDevice *device, HeddleBuilderOptions options);

/* Each adds an argument, and gives it this value. A pointer gets a copy of `count` elements. */
HeddleExpr program_pointer(Program *program, HeddleType type, int64_t count, const double *values,
                           int alignment, void **memory);
HeddleExpr program_argument(Program *program, int32_t value, int32_t min, int32_t max,
                            int32_t multiple);

/* Shorthand. */
HeddleExpr integer(const Program *program, int32_t value);
HeddleExpr apply(const Program *program, HeddleExpr left, char sign, HeddleExpr right);

/* Fails the test with `label` unless it compiles and runs, or needs too many registers or too much
 * LDS, for which it returns false. Unless NULL, `assembly` gets text to free. */
bool program_run(Program *program, const uint32_t grid[2], const char *label, char **assembly);
