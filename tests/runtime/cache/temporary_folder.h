/* A folder for one test, so that none touches the user's cache. */
#pragma once

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char temporary_folder[] = "/tmp/heddle-cache-XXXXXX";

static inline void make_temporary_folder(void) {
    cr_assert(mkdtemp(temporary_folder));
}

static inline int remove_one(const char *path, const struct stat *facts, int kind,
                             struct FTW *where) {
    (void)facts, (void)kind, (void)where;
    return remove(path);
}

static inline void remove_temporary_folder(void) {
    nftw(temporary_folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* Valid until the next call. */
static inline const char *in_temporary_folder(const char *name) {
    static char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", temporary_folder, name);
    return path;
}
