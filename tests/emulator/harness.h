/* Runs code objects and snippets of assembly on the emulator. */
#pragma once

#include "heddle/tools.h"
#include "support/text.h"

#include <criterion/criterion.h>

#define expect_ok(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

/* A snippet starts with two buffers of SNIPPET_BYTES: s[4:5] points to the first and s[6:7] to the
 * second, and s[8:11] describes the first. s2 is the workgroup, s3 the wave, v0 the thread and v1
 * four times that. It has 4096 bytes of LDS, and 64 each of SGPRs, VGPRs and AGPRs. */
enum { SNIPPET_BYTES = 1 << 14 };

typedef struct {
    const char *code;
    uint32_t waves, workgroups; /* default: 1 */
    bool replays;               /* the target is not xnack- */
    bool reverse_order;
    bool has_default_limit; /* on instructions; otherwise a low one */
    uint8_t product_bits;
} Snippet;

typedef struct {
    HeddleStatus status;
    HeddleEmuReport report;
    uint64_t start;                    /* the address of the snippet's first instruction */
    uint32_t words[SNIPPET_BYTES / 4]; /* the first buffer, whose word i starts as i */
} Outcome;

/* The code object comes from malloc. */
void *assemble_snippet(const Snippet *snippet, size_t *size);
void run_snippet(const Snippet *snippet, Outcome *outcome);

/* Each kind of finding once, in order of address, then warnings as "?kind". Valid until the next
 * call. */
const char *kinds_of(const HeddleEmuReport *report);

/* Loads the object, and launches one of its kernels on `memory`. Zero dimensions become 1. */
HeddleStatus launch_object(const void *bytes, size_t size, const char *name, HeddleEmuLaunch launch,
                           HeddleEmuReport *report);

/* From malloc, and terminated. */
char *read_whole_file(const char *path, size_t *size);
/* Runs one of those in kernels/, and expects neither finding nor warning. */
void run_clang_kernel(const char *name, HeddleEmuLaunch launch);

/* Creates and destroys `memory`, around a test. */
extern HeddleEmuMemory *memory;
void create_memory(void);
void destroy_memory(void);

/* Zeroed device memory. */
void *device_array(size_t bytes);
/* A repeatable sequence. */
uint32_t next_random(void);
