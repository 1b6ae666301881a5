#include "selection/library.h"

#include "support/folder.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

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

typedef struct {
    Library *read;
    const HeddleReporter *reporter;
    bool found;
} FolderReader;

static HeddleStatus read_entry(const char *path, void *context) {
    FolderReader *reader = context;
    TRY(read_file(reader->read, path, reader->reporter));
    reader->found |= reader->read->files->logic.count > 0;
    if (reader->read->files->logic.count == 0)
        report(reader->reporter, "%s: skipped: not library logic", path);
    return HEDDLE_OK;
}

static HeddleStatus read_folder(Library *read, const char *folder, const HeddleReporter *reporter) {
    FolderReader reader = {read, reporter, false};
    TRY(visit_yaml_files(folder, read_entry, &reader));
    return reader.found
               ? HEDDLE_OK
               : fail(HEDDLE_INVALID, "%s: no .yaml file in this folder is library logic", folder);
}

HeddleStatus library_read(Library *read, const char *path, const HeddleReporter *reporter) {
    if (is_folder(path))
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
