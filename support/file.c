#include "support/file.h"

#include "support/integers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const char *path;
    size_t limit_bytes;
    int descriptor;
    Vec(char) bytes;
} Reading;

static void check_size(const Reading *reading, size_t size) {
    if (size > reading->limit_bytes)
        arena_fail(reading->arena, HEDDLE_INVALID, "%s: larger than the limit of %zu bytes",
                   reading->path, reading->limit_bytes);
}

static void read_to_end(void *context) {
    Reading *reading = context;
    struct stat facts;
    size_t expected = fstat(reading->descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
    check_size(reading, expected);
    for (;;) {
        /* One byte to find the end with, and one for the NUL. */
        vec_reserve(reading->arena, reading->bytes, MAX(expected, reading->bytes.count) + 2);
        ssize_t got = read(reading->descriptor, reading->bytes.at + reading->bytes.count,
                           reading->bytes.capacity - reading->bytes.count - 1);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            arena_fail(reading->arena, HEDDLE_IO_ERROR, "cannot read %s: %s", reading->path,
                       strerror(errno));
        reading->bytes.count += (uint32_t)MAX(got, 0);
        check_size(reading, reading->bytes.count);
    }
    reading->bytes.at[reading->bytes.count] = '\0';
}

char *file_read(Arena *arena, const char *path, size_t limit_bytes, size_t *size) {
    Reading reading = {.arena = arena, .path = path, .limit_bytes = limit_bytes};
    reading.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (reading.descriptor < 0)
        arena_fail(arena, HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    HeddleStatus status = arena_run(arena, read_to_end, &reading);
    close(reading.descriptor);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    *size = reading.bytes.count;
    return reading.bytes.at;
}

static bool write_new_file(const char *path, const struct stat *like, const void *bytes,
                           size_t size) {
    (void)unlink(path); /* left by a killed thread that had this one's number */
    FILE *file = fopen(path, "wxe");
    if (!file)
        return false;
    bool written = (!like || fchmod(fileno(file), like->st_mode & ACCESSPERMS) == 0) &&
                   fwrite(bytes, 1, size, file) == size && fflush(file) == 0 &&
                   fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written;
}

HeddleStatus file_follow_links(const char *path, char target[PATH_MAX]) {
    int length = snprintf(target, PATH_MAX, "%s", path);
    for (int links = 0; length < PATH_MAX && links <= MAXSYMLINKS; links++) {
        char link[PATH_MAX] = "";
        if (readlink(target, link, sizeof link - 1) < 0)
            return HEDDLE_OK;
        const char *slash = strrchr(target, '/');
        int folder = link[0] == '/' || !slash ? 0 : (int)(slash + 1 - target);
        length = folder + snprintf(target + folder, (size_t)(PATH_MAX - folder), "%s", link);
    }
    return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path,
                strerror(length < PATH_MAX ? ELOOP : ENAMETOOLONG));
}

HeddleStatus file_replace(const char *path, const void *bytes, size_t size) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fail(HEDDLE_IO_ERROR, "cannot write %s: not a regular file", path);
    char target[PATH_MAX];
    TRY(file_follow_links(path, target));
    char temporary[PATH_MAX + 32];
    (void)snprintf(temporary, sizeof temporary, "%s.%d.tmp", target, gettid());
    if (write_new_file(temporary, exists ? &old : NULL, bytes, size) &&
        rename(temporary, target) == 0)
        return HEDDLE_OK;
    set_error_message("cannot write %s: %s", path, strerror(errno));
    (void)unlink(temporary);
    return HEDDLE_IO_ERROR;
}
