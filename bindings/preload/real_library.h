/* Finds the library that a caller would have reached without this one. A process may hold several
 * copies, such as cuBLAS 12 and 13, whose handles must not be mixed. */
#pragma once

#include "table.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Interposers have no symbol version, and so satisfy every one. */
#define INTERPOSER __attribute__((visibility("default")))

/* What all four libraries answer for success, and for a handle that is not initialised. */
enum { STATUS_SUCCESS = 0, STATUS_NO_LIBRARY = 1 };

enum { MAX_REAL_FUNCTIONS = 16 };

/* One loaded copy. It stays loaded. */
typedef struct {
    void *functions[MAX_REAL_FUNCTIONS]; /* NULL where it has none */
    bool is_known;                       /* it has them all, and a version that we understand */
    void *learned;                       /* for its family's own use */
} RealLibrary;

typedef struct {
    const char *file;                          /* its file's name, up to the first . or - */
    const char *functions[MAX_REAL_FUNCTIONS]; /* every copy has the first */
    /* Whether a copy that has all the functions is understood. It may set `learned`. */
    bool (*examine)(RealLibrary *library);
    Table callers, copies;
} LibraryFamily;

/* LIST(X) gives X each function's name. */
#define FUNCTION_INDEX(name) INDEX_OF_##name,
#define FUNCTION_NAME(name) #name,
#define LIBRARY_FAMILY(file, LIST, examine)                       \
    {                                                             \
        file, {LIST(FUNCTION_NAME)}, examine, {sizeof(void *)}, { \
            sizeof(void *)                                        \
        }                                                         \
    }

/* Never NULL: where there is no copy, it has no functions. */
const RealLibrary *real_library(LibraryFamily *family, void *return_address);

/* Only in an interposer's own body. */
#define CALLERS_LIBRARY(family) real_library(family, __builtin_return_address(0))

#define REAL(library, name) ((__typeof__(&name))(library)->functions[INDEX_OF_##name])
#define CALL_REAL(library, name, ...) \
    (REAL(library, name) ? REAL(library, name)(__VA_ARGS__) : STATUS_NO_LIBRARY)

/* A handle of the first loaded file with this name, up to its first . or -; or NULL. */
void *open_loaded_file(const char *name);
