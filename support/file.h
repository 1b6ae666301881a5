/* Whole files, in and out. */
#pragma once

#include "support/arena.h"

#include <limits.h>

/* The bytes of a file or pipe, followed by a NUL that `size` does not count. Only inside
 * arena_run; fails, naming the file, when it cannot be read or exceeds `limit_bytes`. */
char *file_read(Arena *arena, const char *path, size_t limit_bytes, size_t *size);

/* Where `path` leads through symbolic links, even if no file is there yet. */
HeddleStatus file_follow_links(const char *path, char target[PATH_MAX]);

/* Replaces `path` in one step: a reader, or a crash, finds the old file or the new one. A symbolic
 * link is followed, and an existing file keeps its permissions. */
HeddleStatus file_replace(const char *path, const void *bytes, size_t size);
