/* The host program may round another way, flush denormals or trap, and none of that may reach our
 * arithmetic. */
#pragma once

#include <fenv.h>

static inline femode_t enter_default_float_mode(void) {
    femode_t callers;
    fegetmode(&callers);
    fesetmode(FE_DFL_MODE);
    return callers;
}

static inline void restore_float_mode(const femode_t *callers) {
    fesetmode(callers);
}

/* Opens a public call, and holds until it returns. Threads that it starts inherit the mode. */
#define USE_DEFAULT_FLOAT_MODE()                                                       \
    __attribute__((cleanup(restore_float_mode), unused)) femode_t callers_float_mode = \
        enter_default_float_mode()
