/* What the libFuzzer targets share. `./dev fuzz` runs them, from the files under seeds/. */
#pragma once

#include "heddle/heddle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition, const char *claim) {
    if (!condition) {
        printf("not true: %s (last error: %s)\n", claim, heddle_error_message());
        fflush(stdout);
        abort();
    }
}

/* Bad input may be refused, but with a reason, and never as a bug of ours. */
static inline bool accepted(HeddleStatus status) {
    require(status != HEDDLE_INTERNAL, "no input is an internal error");
    require(status != HEDDLE_NO_MEMORY, "a small input needs little memory");
    require(status == HEDDLE_OK || *heddle_error_message(), "a refusal has a message");
    return status == HEDDLE_OK;
}

/* The path of a file that holds the input, until the next call. */
static inline const char *as_file(const uint8_t *data, size_t size) {
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size,
            "the input is written");
    return path;
}

static inline void read_note(void *user, const char *message) {
    (void)user;
    require(strlen(message) > 0, "a note says something");
}

static const HeddleReporter reading_reporter = {read_note, NULL};
