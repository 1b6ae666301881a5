/* The options that launch anyone's code object, shared by emulate and estimate. */
#pragma once

#include "cli/options.h"
#include "heddle/tools.h"
#include "support/arena.h"

/* Zeroed is none given. */
typedef struct {
    const char *kernel;
    int32_t grid[3], block[3];
    uint64_t lds_bytes;
    Words arguments;
    bool no_preload;
} LaunchOptions;

extern const Option launch_options[];

typedef struct {
    const char *path;
    void *start;
    size_t bytes;
} LaunchOutput;

typedef struct {
    HeddleEmuLaunch launch;
    HeddleEmuObject *object;
    Arena arena;
    Vec(LaunchOutput) outputs;
    const HeddleEmuArgument *missing_pointer; /* the first that was not given; or NULL */
} PreparedLaunch;

/* Loads the object and the arguments. Unless `backed`, out: and zero: buffers are only reserved.
 * Close it whatever the status. */
HeddleStatus launch_prepare(const char *path, const LaunchOptions *options, bool backed,
                            PreparedLaunch *out);
void launch_close(PreparedLaunch *prepared);
