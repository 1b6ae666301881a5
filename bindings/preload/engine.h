/* libheddle, which is opened at the first GEMM. Every process below a preload inherits it, and most
 * multiply nothing. Nor must Heddle's own dependencies displace the program's. */
#pragma once

#include "heddle/heddle.h"

#define ENGINE_FUNCTIONS(X) \
    X(error_message)        \
    X(context_create)       \
    X(context_arch)         \
    X(load_logic)           \
    X(load_overrides)       \
    X(select)               \
    X(gemm)                 \
    X(statistics)           \
    X(allocate)             \
    X(free)                 \
    X(upload)               \
    X(download)             \
    X(synchronize)

typedef struct {
#define ENGINE_MEMBER(name) __typeof__(&heddle_##name) name;
    ENGINE_FUNCTIONS(ENGINE_MEMBER)
#undef ENGINE_MEMBER
} Engine;

/* Usable once engine_open has succeeded. */
extern Engine heddle;

/* NULL, or what went wrong. */
const char *engine_open(void);
