/* Code objects between processes, one file each. Nothing here can fail: whatever goes wrong is a
 * miss, and costs a compilation. Safe across threads and processes. */
#pragma once

#include "runtime/compile.h"

#include <limits.h>
#include <stdatomic.h>

/* Everything outside a kernel's class that decides its code. */
typedef struct {
    uint8_t build_id[32]; /* the linker's hash of the file that holds this compiler */
    uint32_t llvm_version[3];
} CompilerIdentity;

typedef struct {
    char folder[PATH_MAX]; /* absolute; empty when the cache is off */
    uint64_t limit_bytes;
    CompilerIdentity compiler;
    atomic_uint_fast64_t bytes_since_pruning;
} DiskCache;

/* Touches no file. `folder` is as in HeddleOptions. */
void disk_init(DiskCache *cache, const char *folder, uint64_t limit_bytes);

/* Fills all of `code` but its passes. */
bool disk_read(const DiskCache *cache, const GemmClass *kernel, Compiled *code);

void disk_write(DiskCache *cache, const GemmClass *kernel, const Compiled *code);
