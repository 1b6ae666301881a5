/* CPU time and peak memory of simplify, by shape and size. Each run is a fresh process, as for a
 * user, so that small graphs too pay for their pages. */
#include "transforms/simplify.h"
#include "graph/graph.h"
#include "support/clock.h"
#include "support/integers.h"
#include "tests/transforms/graph_shapes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPEATS = 7 };

typedef struct {
    Graph graph;
    const GraphShape *shape;
    uint32_t size;
    double ms, peak_mb;
} Run;

static void build_and_simplify(void *context) {
    Run *run = context;
    run->shape->build(&run->graph.control, run->size);
    double start_ms = cpu_ms();
    simplify(&run->graph.control);
    run->ms = cpu_ms() - start_ms;
}

static Run best_run(Run *shared, const GraphShape *shape, uint32_t size) {
    Run best = {.ms = 1e9};
    for (int i = 0; i < REPEATS; i++) {
        *shared = (Run){.shape = shape, .size = size};
        graph_init(&shared->graph);
        if (fork() == 0)
            _exit((int)arena_run(&shared->graph.arena, build_and_simplify, shared));
        int status;
        struct rusage usage;
        if (wait3(&status, 0, &usage) < 0 || status != 0)
            exit(1);
        best.ms = MIN(best.ms, shared->ms);
        best.peak_mb = (double)usage.ru_maxrss / 1024;
    }
    return best;
}

int main(void) {
    static const uint32_t sizes[] = {300, 3000, 20000, 200000};
    Run *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 1;
    printf("%-22s %8s %8s %8s %8s  ratio %8s %8s\n", "ms by nodes", "300", "3000", "20000",
           "200000", "MB 20000", "200000");
    for (const GraphShape *shape = graph_shapes; shape->name; shape++) {
        Run runs[COUNT_OF(sizes)];
        printf("%-22s", shape->name);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            runs[i] = best_run(shared, shape, sizes[i]);
            printf(" %8.3f", runs[i].ms);
        }
        printf(" %6.1f %8.1f %8.1f\n", runs[3].ms / runs[2].ms, runs[2].peak_mb, runs[3].peak_mb);
        (void)fflush(stdout);
    }
    return 0;
}
