#include "engine.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Engine heddle;
static char failure[256];

static void *find(void *library, const char *name) {
    void *function = library ? dlsym(library, name) : NULL;
    if (!function && !failure[0])
        (void)snprintf(failure, sizeof failure, "%s", dlerror() ?: name);
    return function;
}

/* The one beside this file is of the same build. */
static void open_library(void) {
    Dl_info self;
    char path[PATH_MAX + sizeof HEDDLE_SONAME] = "";
    if (!dladdr(&heddle, &self) || !realpath(self.dli_fname, path))
        path[0] = '\0';
    memcpy(basename(path), HEDDLE_SONAME, sizeof HEDDLE_SONAME);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) heddle.name = (__typeof__(heddle.name))find(library, "heddle_" #name);
    ENGINE_FUNCTIONS(FIND)
}

const char *engine_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return failure[0] ? failure : NULL;
}
