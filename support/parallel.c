#include "support/parallel.h"

#include "support/integers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 64 };

typedef struct {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} Work;

int core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void *take_jobs(void *shared) {
    Work *work = shared;
    for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->job(work->context, index);
    return NULL;
}

void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context) {
    Work work = {.job = job, .context = context, .count = count};
    pthread_t threads[MAX_THREADS];
    size_t cores = (size_t)core_count(), wanted = MIN(MIN(count, cores), MAX_THREADS), started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, take_jobs, &work) == 0)
        started++;
    take_jobs(&work);
    while (started)
        pthread_join(threads[--started], NULL);
}
