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

/* D, or something else that a call writes. */
typedef struct {
    void *data; /* the program's */
    HeddleType type;
    int64_t rows, columns, batch, ld, stride;
    char *ours, *theirs; /* on the host */
} Output;

enum { MAX_OUTPUTS = 4 };

static int list_outputs(const Call *call, Output outputs[MAX_OUTPUTS]) {
    const HeddleGemm *gemm = &call->gemm;
    const HeddleOperands *operands = &call->operands;
    int64_t m = gemm->m, n = gemm->n, batch = gemm->batch;
    int count = 0;
    outputs[count++] = (Output){call->d, gemm->type_d, m, n, batch, gemm->ldd, gemm->stride_d};
    if (gemm->aux_type && !gemm->gradient)
        outputs[count++] =
            (Output){operands->aux, gemm->aux_type, m, n, batch, gemm->ld_aux, gemm->stride_aux};
    if (gemm->bias_gradient_type)
        outputs[count++] = (Output){operands->bias_gradient, gemm->bias_gradient_type,
                                    gemm->bias_source == HEDDLE_BIAS_SOURCE_B ? n : m, 1, 1};
    if (gemm->amax)
        outputs[count++] = (Output){operands->amax, HEDDLE_F32, 1, 1, 1};
    return count;
}

static size_t offset_in(const Output *output, int64_t row, int64_t column, int64_t matrix) {
    return (row + (column * output->ld) + (matrix * output->stride)) * element_bytes(output->type);
}

static size_t bytes_spanned(const Output *output) {
    return offset_in(output, output->rows, output->columns - 1, output->batch - 1);
}

static bool has_same_bits(const Output *output) {
    for (int64_t column = 0; column < output->columns * output->batch; column++) {
        size_t at = offset_in(output, 0, column % output->columns, column / output->columns);
        if (memcmp(output->ours + at, output->theirs + at, offset_in(output, output->rows, 0, 0)) !=
            0)
            return false;
    }
    return true;
}

/* The largest difference over the largest of the library's results. Where only one of the two has
 * a NaN or an infinity, it is infinite. */
static double difference_of(const Output *output) {
    if (has_same_bits(output)) /* which is common, and far quicker to see */
        return 0;
    double worst = 0, largest = 0;
    for (int64_t matrix = 0; matrix < output->batch; matrix++)
        for (int64_t column = 0; column < output->columns; column++)
            for (int64_t row = 0; row < output->rows; row++) {
                size_t at = offset_in(output, row, column, matrix);
                double x = read_element(output->type, output->ours + at);
                double y = read_element(output->type, output->theirs + at);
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
static double tolerance_of(const HeddleGemm *gemm, HeddleType result) {
    HeddleType summed =
        gemm->type_a == HEDDLE_F64 || gemm->type_a == HEDDLE_I8 ? gemm->type_d : HEDDLE_F32;
    double of_sums = 64 * sqrt((double)gemm->k) * rounding_error(summed);
    if (gemm->compute_type == HEDDLE_XF32 || is_narrow(gemm->type_a))
        of_sums += gemm->fast_accumulation ? 0x1p-5 : 0x1p-8;
    return of_sums + ((is_narrow(result) ? 2 : 4) * rounding_error(result));
}

static void note_differences(Comparison *comparison, const HeddleGemm *gemm, const Output *outputs,
                             int count) {
    bool differs = false;
    for (const Output *output = outputs; output < outputs + count; output++) {
        double difference = difference_of(output), worst = comparison->difference;
        while (difference > worst &&
               !atomic_compare_exchange_weak(&comparison->difference, &worst, difference)) {
        }
        differs |= difference > tolerance_of(gemm, output->type);
    }
    comparison->failures += differs;
    comparison->samples++;
}

/* ---- Runs ---- */

typedef struct {
    Gpu *gpu;
    const Call *call;
    Output outputs[MAX_OUTPUTS]; /* D is the first */
    int output_count;
    char *c; /* on the host, where it is D */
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

static bool fetch(const Trial *trial, const Output *output, void *to, const void *from) {
    return to && wait_for_stream(trial) &&
           heddle.download(trial->gpu->context, to, from, bytes_spanned(output)) == HEDDLE_OK;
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

/* Where D is C, the copy starts as that was. */
static bool reset_copy(const Trial *trial) {
    return !trial->c ||
           (wait_for_stream(trial) && heddle.upload(trial->gpu->context, trial->copy_of_d, trial->c,
                                                    bytes_spanned(trial->outputs)) == HEDDLE_OK);
}

static bool make_copy(Trial *trial) {
    size_t bytes = bytes_spanned(trial->outputs);
    if (heddle.allocate(trial->gpu->context, bytes + POINTER_BITS_KEPT, &trial->allocation) !=
        HEDDLE_OK)
        return false;
    trial->copy_of_d = (char *)trial->allocation + ((uintptr_t)trial->call->d & POINTER_BITS_KEPT);
    if (trial->call->operands.c != trial->call->d)
        return true;
    trial->c = malloc(bytes);
    return fetch(trial, trial->outputs, trial->c, trial->call->d) && reset_copy(trial);
}

static bool fetch_outputs(Trial *trial, bool are_ours) {
    for (int i = 0; i < trial->output_count; i++) {
        Output *output = &trial->outputs[i];
        char *to = *(are_ours ? &output->ours : &output->theirs) = malloc(bytes_spanned(output));
        if (!fetch(trial, output, to, i || are_ours ? output->data : trial->copy_of_d))
            return false;
    }
    return true;
}

static void compare(Trial *trial, Comparison *comparison) {
    if (!fetch_outputs(trial, true))
        return;
    int status = library_status_into_copy(trial);
    if (status) {
        comparison->library_status = status;
        comparison->samples++;
    } else if (fetch_outputs(trial, false)) {
        note_differences(comparison, &trial->call->gemm, trial->outputs, trial->output_count);
        time_both(trial, comparison);
    }
    /* The descriptor names the other outputs, so the library wrote over Heddle's. */
    if (trial->output_count > 1 && reset_copy(trial) && heddle_into_copy(trial))
        wait_for_stream(trial);
}

HeddleStatus launch_and_verify(Gpu *gpu, const Call *call, Comparison *comparison) {
    Trial trial = {gpu, call};
    trial.output_count = list_outputs(call, trial.outputs);
    int mode = CAPTURE_RELAXED; /* for the sake of other threads' captures */
    bool is_relaxed = !gpu->driver->exchange_capture_mode(&mode);
    bool has_copy = is_relaxed && make_copy(&trial);
    HeddleStatus status = heddle.gemm(gpu->context, &call->gemm, &call->operands, call->stream);
    if (has_copy && status == HEDDLE_OK)
        compare(&trial, comparison);
    if (trial.allocation)
        heddle.free(gpu->context, trial.allocation);
    if (is_relaxed)
        gpu->driver->exchange_capture_mode(&mode);
    for (int i = 0; i < trial.output_count; i++) {
        free(trial.outputs[i].ours);
        free(trial.outputs[i].theirs);
    }
    free(trial.c);
    return status;
}
