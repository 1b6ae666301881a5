/* Failures: a status for the program and a message for the person. */
#pragma once

#include "heddle/heddle.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Sets this thread's message. The arguments may include heddle_error_message(). */
void set_error_message(const char *format, ...) PRINTF_LIKE(1);

/* `return fail(HEDDLE_INVALID, "lda is %d, below %d", ...)`. A macro, so that analysers see the
 * status. */
#define fail(status, ...) (set_error_message(__VA_ARGS__), (HeddleStatus)(status))

/* Passes a failure on to the caller. */
#define TRY(call)                         \
    do {                                  \
        HeddleStatus try_status = (call); \
        if (try_status != HEDDLE_OK)      \
            return try_status;            \
    } while (0)

/* Opens a public call: `REQUIRE(graph && out)`. */
#define REQUIRE(pointers)                                                                       \
    do {                                                                                        \
        if (!(pointers))                                                                        \
            return fail(HEDDLE_INVALID, "%s was given NULL: it needs %s", __func__, #pointers); \
    } while (0)
