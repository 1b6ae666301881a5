#include "cli/workload.h"
#include "tests/fuzz/fuzzer.h"

typedef struct {
    Arena arena;
    const char *path;
} Reading;

static void read_log(void *context) {
    Reading *reading = context;
    Request defaults = request_defaults();
    Workload workload = workload_read(&reading->arena, &defaults, reading->path);
    VEC_EACH (task, workload.tasks)
        require((*task)->calls >= 0 && *task_name(&workload, *task),
                "a task has a count and a name");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Reading reading = {.path = as_file(data, size)};
    accepted(arena_run(&reading.arena, read_log, &reading));
    arena_free(&reading.arena);
    return 0;
}
