#include "real_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef _Atomic(RealLibrary *) LibrarySlot;

/* Wheels add a hash to the names of the libraries that they bundle. */
static bool has_name(const char *path, const char *name) {
    const char *file = basename(path);
    return strcspn(file, ".-") == strlen(name) && strncmp(file, name, strlen(name)) == 0;
}

typedef struct {
    const char *name;
    char path[PATH_MAX];
} FileSearch;

static int try_file(struct dl_phdr_info *file, size_t size, void *context) {
    (void)size;
    FileSearch *search = context;
    return has_name(file->dlpi_name, search->name) &&
           snprintf(search->path, sizeof search->path, "%s", file->dlpi_name) > 0;
}

static void *open_if_loaded(const char *path) {
    return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

void *open_loaded_file(const char *name) {
    FileSearch search = {.name = name};
    return dl_iterate_phdr(try_file, &search) ? open_if_loaded(search.path) : NULL;
}

/* The path of the file that holds an address; "" if none does. */
static const char *file_of(const void *address) {
    Dl_info facts;
    return address && dladdr(address, &facts) && facts.dli_fname ? facts.dli_fname : "";
}

/* Looks in a file and in all that it depends on, and closes it. */
static void *find_below(void *file, const char *name) {
    if (!file)
        return NULL;
    void *function = dlsym(file, name);
    dlclose(file);
    bool is_ours = strcmp(file_of(function), file_of((void *)find_below)) == 0;
    return is_ours ? NULL : function;
}

/* RTLD_NEXT misses what was loaded RTLD_LOCAL, as by Python, and may find another version than the
 * caller was linked with. But where it finds another interposer, that comes first. */
static void *find_first_function(const LibraryFamily *family, void *return_address, bool *is_next) {
    const char *name = family->functions[0];
    void *next = dlsym(RTLD_NEXT, name);
    void *linked = find_below(open_if_loaded(file_of(return_address)), name);
    *is_next = next && (!linked || linked == next || !has_name(file_of(next), family->file));
    return *is_next ? next : linked ?: find_below(open_loaded_file(family->file), name);
}

static RealLibrary *read_copy(const LibraryFamily *family, void *first_function, bool is_next) {
    RealLibrary *library = calloc(1, sizeof *library);
    if (!library)
        return NULL;
    void *file = open_if_loaded(file_of(first_function));
    bool has_all = true;
    for (int i = 0; i < MAX_REAL_FUNCTIONS && family->functions[i]; i++) {
        void **function = &library->functions[i];
        *function = is_next ? dlsym(RTLD_NEXT, family->functions[i]) : NULL;
        if (!*function && file)
            *function = dlsym(file, family->functions[i]);
        has_all &= *function != NULL;
    }
    library->is_known = has_all && family->examine(library);
    return library;
}

/* No lock is held, since the loader's may be: a constructor can multiply too. */
static RealLibrary *find_copy(LibraryFamily *family, void *return_address) {
    bool is_next;
    void *first_function = find_first_function(family, return_address, &is_next);
    LibrarySlot *slot = first_function ? table_get(&family->copies, first_function) : NULL;
    if (!slot || *slot)
        return slot ? *slot : NULL;
    RealLibrary *library = read_copy(family, first_function, is_next), *earlier = NULL;
    if (!atomic_compare_exchange_strong(slot, &earlier, library) && library) {
        free(library->learned);
        free(library);
    }
    return *slot;
}

const RealLibrary *real_library(LibraryFamily *family, void *return_address) {
    static const RealLibrary absent;
    LibrarySlot *slot = table_get(&family->callers, return_address);
    RealLibrary *library = slot ? *slot : NULL;
    if (library)
        return library;
    library = find_copy(family, return_address);
    (void)dlerror(); /* our misses are not the program's */
    if (slot)
        *slot = library;
    return library ?: &absent;
}
