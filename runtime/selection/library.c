#include "runtime/selection/library.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* It outlives its replacement, emptied, because selections point at its name. */
struct LoadedFile {
    LoadedFile *next;
    LogicFile logic;
    bool replaced;
    const char *real_path;
    char name[];
};

static HeddleStatus read_file(Library *read, const char *name, const HeddleReporter *reporter) {
    char resolved[PATH_MAX];
    const char *real_path = realpath(name, resolved) ? resolved : name;
    LoadedFile *file = calloc(1, sizeof *file + strlen(name) + strlen(real_path) + 2);
    if (!file)
        return fail(HEDDLE_NO_MEMORY, "out of memory reading %s", name);
    file->real_path = memcpy(stpcpy(file->name, name) + 1, real_path, strlen(real_path) + 1);
    file->next = read->files;
    read->files = file;
    return logic_read(file->name, reporter, &file->logic);
}

static bool is_yaml_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && (strcasecmp(suffix, ".yaml") == 0 || strcasecmp(suffix, ".yml") == 0);
}

static int compare_entries(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static HeddleStatus read_entries(Library *read, FTS *walk, const char *folder,
                                 const HeddleReporter *reporter) {
    bool found = false;
    for (FTSENT *entry; (errno = 0, entry = fts_read(walk));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", entry->fts_path,
                        strerror(entry->fts_errno));
        } else if (entry->fts_info == FTS_F && is_yaml_name(entry->fts_name)) {
            TRY(read_file(read, entry->fts_path, reporter));
            found |= read->files->logic.count > 0;
            if (read->files->logic.count == 0)
                report(reporter, "%s: skipped: not library logic", entry->fts_path);
        }
    }
    if (errno)
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", folder, strerror(errno));
    return found
               ? HEDDLE_OK
               : fail(HEDDLE_INVALID, "%s: no .yaml file in this folder is library logic", folder);
}

static HeddleStatus read_folder(Library *read, const char *path, const HeddleReporter *reporter) {
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    HeddleStatus status = read_entries(read, walk, path, reporter);
    fts_close(walk);
    return status;
}

HeddleStatus library_read(Library *read, const char *path, const HeddleReporter *reporter) {
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        return read_folder(read, path, reporter);
    TRY(read_file(read, path, reporter));
    if (read->files->logic.count == 0)
        return fail(HEDDLE_INVALID,
                    "%s: not library logic, which is a list that starts with "
                    "MinimumRequiredVersion or a mapping with ArchitectureName and Solutions",
                    path);
    return HEDDLE_OK;
}

static int compare_files(const void *left, const void *right) {
    return strcmp((*(const LoadedFile *const *)left)->real_path,
                  (*(const LoadedFile *const *)right)->real_path);
}

const Logic **library_list(const Library *library, Arena *arena, uint32_t *count) {
    Vec(const LoadedFile *) files = {0};
    Vec(const Logic *) list = {0};
    for (const LoadedFile *file = library->files; file; file = file->next)
        if (!file->replaced)
            vec_push(arena, files, file);
    if (files.count)
        qsort((void *)files.at, files.count, sizeof *files.at, compare_files);
    VEC_EACH (file, files)
        for (uint32_t part = 0; part < (*file)->logic.count; part++)
            vec_push(arena, list, &(*file)->logic.parts[part]);
    *count = list.count;
    return list.at;
}

static void build_levels(void *context) {
    Library *library = context;
    uint32_t count;
    const Logic **list = library_list(library, &library->arena, &count);
    library->levels = levels_build(&library->arena, list, count);
}

static bool has_path(const Library *library, const char *real_path) {
    for (const LoadedFile *file = library->files; file; file = file->next)
        if (strcmp(file->real_path, real_path) == 0)
            return true;
    return false;
}

HeddleStatus library_merge(Library *library, Library *read) {
    for (LoadedFile *file = library->files; file; file = file->next)
        file->replaced = has_path(read, file->real_path);
    LoadedFile **joint = &read->files;
    while (*joint)
        joint = &(*joint)->next;
    *joint = library->files;
    Library merged = {.files = read->files};
    HeddleStatus status = arena_run(&merged.arena, build_levels, &merged);
    if (status != HEDDLE_OK) {
        *joint = NULL;
        arena_free(&merged.arena);
        return status;
    }
    for (LoadedFile *file = library->files; file; file = file->next)
        if (file->replaced) {
            arena_free(&file->logic.arena);
            file->logic.count = 0;
        }
    arena_free(&library->arena);
    *library = merged;
    read->files = NULL;
    return HEDDLE_OK;
}

void library_free(Library *library) {
    while (library->files) {
        LoadedFile *file = library->files;
        library->files = file->next;
        arena_free(&file->logic.arena);
        free(file);
    }
    arena_free(&library->arena);
}
