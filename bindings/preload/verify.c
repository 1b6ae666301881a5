#include "verify.h"

#include "engine.h"
#include "numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 5,
    FLUSH_BYTES = 256 << 20, /* the last cache of gfx950, and five times the H100's */
    POINTER_BITS_KEPT = 255  /* the libraries choose kernels by alignment */
};

bool is_sampled(const LedgerEntry *entry) {
    uint64_t number = entry->calls + 1;
    while (number % 10 == 0)
        number /= 10;
    return number == 1 || !entry->comparison.samples;
}

/* ---- Results ---- */

static size_t offset_in_d(const HeddleGemm *gemm, int64_t row, int64_t column, int64_t matrix) {
    return (row + (column * gemm->ldd) + (matrix * gemm->stride_d)) * element_bytes(gemm->type_d);
}

static bool has_same_bits(const HeddleGemm *gemm, const char *ours, const char *theirs) {
    for (int64_t column = 0; column < gemm->n * gemm->batch; column++) {
        size_t at = offset_in_d(gemm, 0, column % gemm->n, column / gemm->n);
        if (memcmp(ours + at, theirs + at, offset_in_d(gemm, gemm->m, 0, 0)) != 0)
            return false;
    }
    return true;
}

/* The largest difference over the largest of the library's results. Where only one of the two has
 * a NaN or an infinity, it is infinite. */
static double difference_of(const HeddleGemm *gemm, const char *ours, const char *theirs) {
    if (has_same_bits(gemm, ours, theirs)) /* which is common, and far quicker to see */
        return 0;
    double worst = 0, largest = 0;
    for (int64_t matrix = 0; matrix < gemm->batch; matrix++)
        for (int64_t column = 0; column < gemm->n; column++)
            for (int64_t row = 0; row < gemm->m; row++) {
                size_t at = offset_in_d(gemm, row, column, matrix);
                double x = read_element(gemm->type_d, ours + at);
                double y = read_element(gemm->type_d, theirs + at);
                if (isfinite(x) && isfinite(y)) {
                    worst = fabs(x - y) > worst ? fabs(x - y) : worst;
                    largest = fabs(y) > largest ? fabs(y) : largest;
                } else if (x != y && !(isnan(x) && isnan(y))) {
                    return INFINITY;
                }
            }
    return worst == 0 ? 0 : worst / largest;
}

/* What two right answers may differ by. Each rounds D, and cuBLAS also rounds the parts of a split
 * sum to 16 bits. Tensor cores cut TF32 inputs and fp8 sums short. */
static double tolerance_of(const HeddleGemm *gemm) {
    HeddleType summed =
        gemm->type_a == HEDDLE_F64 || gemm->type_a == HEDDLE_I8 ? gemm->type_d : HEDDLE_F32;
    double of_sums = 64 * sqrt((double)gemm->k) * rounding_error(summed);
    if (gemm->compute_type == HEDDLE_XF32 || is_narrow(gemm->type_a))
        of_sums += gemm->fast_accumulation ? 0x1p-5 : 0x1p-8;
    return of_sums + ((is_narrow(gemm->type_d) ? 2 : 4) * rounding_error(gemm->type_d));
}

static void note_difference(Comparison *comparison, const Call *call, double difference) {
    double worst = comparison->difference;
    while (difference > worst &&
           !atomic_compare_exchange_weak(&comparison->difference, &worst, difference)) {
    }
    comparison->failures += difference > tolerance_of(&call->gemm);
    comparison->samples++;
}

/* ---- Runs ---- */

typedef struct {
    Gpu *gpu;
    const Call *call;
    size_t bytes;        /* that D spans */
    char *ours, *theirs; /* on the host */
    void *allocation, *copy_of_d;
} Trial;

static bool heddle_into_copy(const Trial *trial) {
    HeddleOperands operands = trial->call->operands;
    operands.c = operands.c == operands.d ? trial->copy_of_d : operands.c;
    operands.d = trial->copy_of_d;
    return heddle.gemm(trial->gpu->context, &trial->call->gemm, &operands, trial->call->stream) ==
           HEDDLE_OK;
}

static int library_status_into_copy(const Trial *trial) {
    const Call *call = trial->call;
    return forward(call, call->c == call->d ? trial->copy_of_d : call->c, trial->copy_of_d);
}

static bool library_into_copy(const Trial *trial) {
    return library_status_into_copy(trial) == 0;
}

static bool wait_for_stream(const Trial *trial) {
    return heddle.synchronize(trial->gpu->context, trial->call->stream) == HEDDLE_OK;
}

static bool fetch(const Trial *trial, void *to, const void *from) {
    return wait_for_stream(trial) &&
           heddle.download(trial->gpu->context, to, from, trial->bytes) == HEDDLE_OK;
}

typedef struct {
    void *flushed, *start, *stop;
} Stopwatch;

/* The fill empties the caches, and lets the host get ahead so that its time is left out. */
static bool time_once(const Trial *trial, const Stopwatch *watch, bool (*run)(const Trial *),
                      float *milliseconds) {
    const Driver *driver = trial->gpu->driver;
    void *stream = trial->call->stream;
    return !driver->fill(watch->flushed, 0, FLUSH_BYTES, stream) &&
           !driver->record_event(watch->start, stream) && run(trial) &&
           !driver->record_event(watch->stop, stream) && wait_for_stream(trial) &&
           !driver->elapsed_time(milliseconds, watch->start, watch->stop);
}

static int compare_floats(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static double median_microseconds(float milliseconds[ROUNDS]) {
    qsort(milliseconds, ROUNDS, sizeof *milliseconds, compare_floats);
    return 1000.0 * milliseconds[ROUNDS / 2];
}

static void time_both(const Trial *trial, Comparison *comparison) {
    const Driver *driver = trial->gpu->driver;
    Stopwatch watch = {0};
    float ours[ROUNDS], theirs[ROUNDS];
    bool is_timed =
        heddle.allocate(trial->gpu->context, FLUSH_BYTES, &watch.flushed) == HEDDLE_OK &&
        !driver->create_event(&watch.start, 0) && !driver->create_event(&watch.stop, 0);
    for (int round = 0; round < ROUNDS && is_timed; round++)
        is_timed = time_once(trial, &watch, heddle_into_copy, &ours[round]) &&
                   time_once(trial, &watch, library_into_copy, &theirs[round]);
    if (is_timed) {
        comparison->heddle_microseconds = median_microseconds(ours);
        comparison->library_microseconds = median_microseconds(theirs);
    }
    if (watch.start)
        driver->destroy_event(watch.start);
    if (watch.stop)
        driver->destroy_event(watch.stop);
    if (watch.flushed)
        heddle.free(trial->gpu->context, watch.flushed);
}

/* Where D is C, the copy starts as that is. */
static bool make_copy(Trial *trial) {
    HeddleContext *context = trial->gpu->context;
    if (!trial->ours || !trial->theirs ||
        heddle.allocate(context, trial->bytes + POINTER_BITS_KEPT, &trial->allocation) != HEDDLE_OK)
        return false;
    trial->copy_of_d = (char *)trial->allocation + ((uintptr_t)trial->call->d & POINTER_BITS_KEPT);
    if (trial->call->operands.c != trial->call->d)
        return true;
    return fetch(trial, trial->ours, trial->call->d) &&
           heddle.upload(context, trial->copy_of_d, trial->ours, trial->bytes) == HEDDLE_OK;
}

static void compare(const Trial *trial, Comparison *comparison) {
    int status = library_status_into_copy(trial);
    if (status) {
        comparison->library_status = status;
        comparison->samples++;
    } else if (fetch(trial, trial->ours, trial->call->d) &&
               fetch(trial, trial->theirs, trial->copy_of_d)) {
        note_difference(comparison, trial->call,
                        difference_of(&trial->call->gemm, trial->ours, trial->theirs));
        time_both(trial, comparison);
    }
}

HeddleStatus launch_and_verify(Gpu *gpu, const Call *call, Comparison *comparison) {
    const HeddleGemm *gemm = &call->gemm;
    size_t bytes = offset_in_d(gemm, gemm->m, gemm->n - 1, gemm->batch - 1);
    Trial trial = {gpu, call, bytes, malloc(bytes), malloc(bytes)};
    int mode = CAPTURE_RELAXED; /* for the sake of other threads' captures */
    bool is_relaxed = !gpu->driver->exchange_capture_mode(&mode);
    bool has_copy = is_relaxed && make_copy(&trial);
    HeddleStatus status = heddle.gemm(gpu->context, gemm, &call->operands, call->stream);
    if (has_copy && status == HEDDLE_OK)
        compare(&trial, comparison);
    if (trial.allocation)
        heddle.free(gpu->context, trial.allocation);
    if (is_relaxed)
        gpu->driver->exchange_capture_mode(&mode);
    free(trial.ours);
    free(trial.theirs);
    return status;
}
