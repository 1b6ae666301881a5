/* Everything that decides a GEMM kernel's code. Equal classes have equal bytes, padding included,
 * and hold no pointer, so a class is a cache key in memory and on disk. */
#pragma once

#include "graph/target.h"
#include "heddle/heddle.h"

typedef struct {
    uint8_t target; /* TargetId */
    HeddleEpilogue epilogue;
} GemmClass;
