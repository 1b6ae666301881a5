/* A host program may flush denormals, round otherwise or trap on exceptions. An entry point whose
 * results depend on floating point works between these two calls. Threads that it starts inherit
 * the environment. */
#pragma once

#include <fenv.h>

/* Sets IEEE 754's defaults, and returns what the caller had. */
static inline fenv_t float_environment_enter(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

/* Also puts the caller's exception flags back. */
static inline void float_environment_leave(const fenv_t *callers) {
    fesetenv(callers);
}

static inline femode_t float_mode_enter(void) {
    femode_t callers;
    fegetmode(&callers);
    fesetmode(FE_DFL_MODE);
    return callers;
}

static inline void float_mode_leave(const femode_t *callers) {
    fesetmode(callers);
}

/* The same until the enclosing block ends, for calls as short as a launch. Leaving the exception
 * flags alone makes it several times cheaper. */
#define USE_DEFAULT_FLOAT_MODE() \
    __attribute__((cleanup(float_mode_leave), unused)) femode_t callers_mode = float_mode_enter()
