#include "runtime/cache/folder.h"

#include "support/arena.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_absolute(const char *path) {
    return path && path[0] == '/';
}

void folder_locate(const char *wanted, char folder[PATH_MAX]) {
    const char *xdg = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    char current[PATH_MAX];
    int length = 0;
    if (is_absolute(wanted))
        length = snprintf(folder, PATH_MAX, "%s", wanted);
    else if (wanted && *wanted && getcwd(current, sizeof current))
        length = snprintf(folder, PATH_MAX, "%s/%s", current, wanted);
    else if (!wanted && is_absolute(xdg))
        length = snprintf(folder, PATH_MAX, "%s/heddle", xdg);
    else if (!wanted && is_absolute(home))
        length = snprintf(folder, PATH_MAX, "%s/.cache/heddle", home);
    if (length <= 0 || length >= PATH_MAX)
        folder[0] = '\0';
}

bool folder_is_private(const char *folder) {
    struct stat facts;
    return stat(folder, &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

bool folder_create(const char *folder) {
    if (folder_is_private(folder))
        return true;
    char parent[PATH_MAX];
    for (size_t end = 1, length = strlen(folder); end <= length; end++)
        if (folder[end] == '/' || end == length) {
            (void)snprintf(parent, sizeof parent, "%.*s", (int)end, folder);
            (void)mkdir(parent, S_IRWXU);
        }
    return folder_is_private(folder);
}

typedef struct {
    const char *name;
    uint64_t bytes;
    struct timespec used;
} File;

typedef struct {
    Arena arena;
    DIR *listing;
    uint64_t keep_bytes;
} Pruning;

static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == 16 &&
           strncmp(name + 16, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) == 0;
}

static int newest_first(const void *left, const void *right) {
    struct timespec a = ((const File *)left)->used, b = ((const File *)right)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? 1 : -1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static void prune(void *context) {
    Pruning *pruning = context;
    Arena *arena = &pruning->arena;
    int folder = dirfd(pruning->listing);
    if (folder < 0)
        return;
    Vec(File) files = {0};
    struct stat facts;
    for (const struct dirent *item; (item = readdir(pruning->listing));)
        if (is_entry(item->d_name) &&
            fstatat(folder, item->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0)
            vec_push(arena, files,
                     (File){arena_string(arena, item->d_name), facts.st_size, facts.st_mtim});
    if (files.count)
        qsort(files.at, files.count, sizeof *files.at, newest_first);
    uint64_t bytes = 0;
    VEC_EACH (file, files)
        if ((bytes += file->bytes) > pruning->keep_bytes)
            (void)unlinkat(folder, file->name, 0);
}

void folder_prune(const char *folder, uint64_t keep_bytes) {
    Pruning pruning = {.listing = opendir(folder), .keep_bytes = keep_bytes};
    if (!pruning.listing)
        return;
    (void)arena_run(&pruning.arena, prune, &pruning);
    arena_free(&pruning.arena);
    closedir(pruning.listing);
}
