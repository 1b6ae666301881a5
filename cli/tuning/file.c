#include "support/file.h"
#include "cli/tuning/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void writer_check_timing(Writer *writer, const char *timing) {
    const TuningFile *file = writer->file;
    if (!timing)
        arena_fail(&writer->arena, HEDDLE_INVALID,
                   "%s exists and is not the output of `heddle tune`; name another with -o",
                   file->path);
    if (strcmp(timing, file->timing) != 0)
        arena_fail(&writer->arena, HEDDLE_INVALID,
                   "%s holds %.20s results, and these are %s; name another file with -o",
                   file->path, timing, file->timing);
}

static bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

/* A file keeps its format. That of a new one follows its name, or else the log. */
static bool takes_overrides(Writer *writer) {
    const char *path = writer->file->path;
    if (writer->exists)
        return !strstr(lines_read(&writer->arena, path).rest, "HeddleTiming");
    if (has_suffix(path, ".yaml") || has_suffix(path, ".yml"))
        return false;
    return has_suffix(path, ".csv") || writer->workload->is_override_file;
}

static void write_text(void *context) {
    Writer *writer = context;
    struct stat facts;
    bool found = stat(writer->file->path, &facts) == 0;
    if (found && !S_ISREG(facts.st_mode))
        arena_fail(&writer->arena, HEDDLE_IO_ERROR, "cannot write %s: not a regular file",
                   writer->file->path);
    writer->exists = found && facts.st_size > 0;
    writer->text.arena = &writer->arena;
    writer->file->as_overrides = takes_overrides(writer);
    if (writer->file->as_overrides)
        write_overrides(writer);
    else
        write_logic(writer);
}

/* Runs that share a file take turns through a lock on the folder that really holds it, as the file
 * itself is replaced. */
static HeddleStatus lock_folder(const char *path, int *folder) {
    char target[PATH_MAX];
    TRY(file_follow_links(path, target));
    const char *name = dirname(target);
    *folder = access(name, W_OK) == 0 ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*folder < 0)
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
    (void)flock(*folder, LOCK_EX); /* some network file systems have no locks */
    return HEDDLE_OK;
}

HeddleStatus tuning_file_add(TuningFile *file, const Workload *workload, const Winner *winner) {
    int folder;
    TRY(lock_folder(file->path, &folder));
    Writer writer = {.file = file, .workload = workload, .winner = winner};
    if (winner)
        writer.details = details_of(&winner->task->problem);
    HeddleStatus status = arena_run(&writer.arena, write_text, &writer);
    if (status == HEDDLE_OK && winner)
        status = file_replace(file->path, writer.text.chars.at, writer.text.chars.count);
    arena_free(&writer.old_logic.arena);
    arena_free(&writer.arena);
    close(folder);
    return status;
}
