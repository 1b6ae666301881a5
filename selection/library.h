/* The logic files that are loaded. What they select follows from their contents and paths, never
 * from when each was loaded. */
#pragma once

#include "selection/level.h"

typedef struct LoadedFile LoadedFile;

/* Zeroed is empty. */
typedef struct {
    LoadedFile *files;
    Arena arena; /* of the levels */
    Levels levels;
} Library;

/* Reads a file, or the .yaml and .yml files below a folder, into a library without levels,
 * which the caller frees even on failure. */
HeddleStatus library_read(Library *read, const char *path, const HeddleReporter *reporter);

/* Moves the files of `read` in. A file that is loaded again replaces its earlier self. On failure
 * neither library has changed. */
HeddleStatus library_merge(Library *library, Library *read);

void library_free(Library *library);

/* The logic in the library, by path. Only inside arena_run. */
const Logic **library_list(const Library *library, Arena *arena, uint32_t *count);
