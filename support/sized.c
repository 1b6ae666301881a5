#include "support/sized.h"

#include "support/integers.h"

#include <string.h>

enum { MAX_STRUCT_BYTES = 4096 };

static HeddleStatus read_size(const void *theirs, size_t least_size, const char *type_name,
                              size_t *size) {
    if (!theirs)
        return fail(HEDDLE_INVALID, "the %s is NULL", type_name);
    *size = *(const size_t *)theirs;
    if (*size < least_size || *size > MAX_STRUCT_BYTES)
        return fail(HEDDLE_INVALID,
                    "the %s's struct_size is %zu, not from %zu to %d: start from its INIT macro",
                    type_name, *size, least_size, MAX_STRUCT_BYTES);
    return HEDDLE_OK;
}

HeddleStatus sized_read(void *ours, size_t our_size, const void *theirs, size_t least_size,
                        const char *type_name) {
    size_t size = 0;
    TRY(read_size(theirs, least_size, type_name, &size));
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return fail(HEDDLE_UNSUPPORTED, "the %s sets a field (byte %zu) newer than Heddle %s",
                        type_name, i, HEDDLE_VERSION);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(size, our_size));
    *(size_t *)ours = our_size;
    return HEDDLE_OK;
}

HeddleStatus sized_write(void *theirs, const void *ours, size_t our_size, size_t least_size,
                         const char *type_name) {
    size_t size = 0;
    TRY(read_size(theirs, least_size, type_name, &size));
    memcpy((size_t *)theirs + 1, (const size_t *)ours + 1, MIN(size, our_size) - sizeof size);
    return HEDDLE_OK;
}
