#include "tests/emulator/outside.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool shell(const char *command) {
    return system(command) == 0; // NOLINT(bugprone-command-processor)
}

void compile_with_triton(const char *script, const char *options, const char *folder) {
    if (access(script, R_OK) != 0 || !shell("python3 -c 'import triton' 2>/dev/null"))
        cr_skip_test("it needs Triton and %s", script);
    char command[4 * PATH_MAX];
    (void)snprintf(command, sizeof command,
                   "to='%s'; test -d \"$to\" || (python3 %s %s \"$to.new\" >/dev/null && "
                   "mv \"$to.new\" \"$to\")",
                   folder, script, options);
    cr_assert(shell(command));
}

void for_each_aiter_kernel(const char *pattern, void (*check)(const char *path)) {
    const char *checkout = getenv("HEDDLE_AITER");
    if (!checkout)
        cr_skip_test("HEDDLE_AITER does not name a checkout of ROCm/aiter");
    char paths[PATH_MAX];
    (void)snprintf(paths, sizeof paths, "%s/hsa/gfx950/%s", checkout, pattern);
    glob_t found;
    cr_assert_eq(glob(paths, GLOB_BRACE, NULL, &found), 0, "there is no %s", paths);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(found.gl_pathv[i]);
    globfree(&found);
}

void read_aiter_tile(const char *name, int *m, int *n) {
    const char *tile = strrchr(name, 'x');
    while (tile[-1] != '_')
        tile--;
    char *rest;
    *m = (int)strtol(tile, &rest, 10);
    *n = (int)strtol(rest + 1, NULL, 10);
}
