#include "support/folder.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static bool is_yaml_name(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && (strcasecmp(suffix, ".yaml") == 0 || strcasecmp(suffix, ".yml") == 0);
}

static int compare_entries(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static HeddleStatus cannot_read(const char *path, int error) {
    return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(error));
}

HeddleStatus visit_yaml_files(const char *folder,
                              HeddleStatus (*visit)(const char *path, void *context),
                              void *context) {
    FTS *walk =
        fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return cannot_read(folder, errno);
    HeddleStatus status = HEDDLE_OK;
    for (FTSENT *entry; status == HEDDLE_OK && (errno = 0, entry = fts_read(walk));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            status = cannot_read(entry->fts_path, entry->fts_errno);
        else if (entry->fts_info == FTS_F && is_yaml_name(entry->fts_name))
            status = visit(entry->fts_path, context);
    }
    if (status == HEDDLE_OK && errno)
        status = cannot_read(folder, errno);
    fts_close(walk);
    return status;
}
