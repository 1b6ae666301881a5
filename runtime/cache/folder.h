/* The disk cache's folder: where it is, who may write it, and how large it grows. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* An entry's name is 16 hex digits and this; while it is being written, more follows. */
#define ENTRY_SUFFIX ".kernel"

/* `wanted` is as in HeddleOptions. `folder` becomes absolute, or empty if there is none. */
void folder_locate(const char *wanted, char folder[PATH_MAX]);

/* Whether it exists, and nobody else can put code there for us to run. */
bool folder_is_private(const char *folder);

/* With its parents. Returns whether it is then private. */
bool folder_create(const char *folder);

/* Removes the entries that were used longest ago, and no other file. */
void folder_prune(const char *folder, uint64_t keep_bytes);
