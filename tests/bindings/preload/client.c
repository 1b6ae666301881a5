#include "tests/bindings/preload/client.h"

#include "support/integers.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 8, MAX_BUFFERS = 20 };

/* ---- Arguments, which are words of the form NAME=VALUE ---- */

static char **words;

static const char *word(const char *name, const char *otherwise) {
    for (char **each = words; *each; each++)
        if (strncmp(*each, name, strlen(name)) == 0 && (*each)[strlen(name)] == '=')
            otherwise = *each + strlen(name) + 1;
    return otherwise;
}

static double number(const char *name, double otherwise) {
    return word(name, NULL) ? strtod(word(name, ""), NULL) : otherwise;
}

static HeddleType type(const char *name, HeddleType otherwise) {
    if (word(name, NULL))
        MUST(type_from_name(word(name, ""), &otherwise));
    return otherwise;
}

/* The word's position in a list with blanks between. */
static int choice(const char *name, const char *list) {
    const char *found = strstr(list, word(name, ""));
    MUST(!found);
    int position = 0;
    for (; list < found; list++)
        position += *list == ' ';
    return position;
}

/* ---- One GEMM, with its memory on both sides ---- */

typedef struct {
    Job on_host, on_device;
    Method method;
    struct {
        char *host, *device;
    } buffers[MAX_BUFFERS];
    int buffer_count;
    unsigned seed;
} Case;

static size_t bytes_of(HeddleType element, int64_t count) {
    return ceil_div(count * type_bits(element), 8);
}

/* Small whole numbers, and powers of two other than 1 for scales, so that every sum is exact. */
static void fill(Case *test, void **host, void **device, HeddleType element, int64_t count,
                 bool is_scale) {
    size_t bytes = bytes_of(element, count), offset = bytes_of(element, (int)number("offset", 0));
    char *values = *host = calloc(1, bytes + 1), *memory = vendor_allocate(offset + bytes + 1);
    for (int64_t i = 0; i < count; i++) {
        int drawn = (rand_r(&test->seed) % 5) - 2;
        element_set(element, values, i, is_scale ? ldexp(1, drawn ?: 1) : drawn);
    }
    *device = memory + offset;
    vendor_upload(*device, values, bytes);
    test->buffers[test->buffer_count].host = values;
    test->buffers[test->buffer_count++].device = memory;
}

static JobMatrix shape(char name, HeddleType element, int64_t rows, int64_t columns) {
    JobMatrix matrix = {.type = element,
                        .is_row_major = strchr(word("row_major", ""), name),
                        .is_transposed = strchr(word("transposed", "a"), name)};
    matrix.rows = matrix.is_transposed ? columns : rows;
    matrix.columns = matrix.is_transposed ? rows : columns;
    matrix.ld = (matrix.is_row_major ? matrix.columns : matrix.rows) + (int)number("padding", 0);
    matrix.stride = (matrix.ld * (matrix.is_row_major ? matrix.rows : matrix.columns)) + 32;
    return matrix;
}

static Job read_job(void) {
    int64_t m = (int)number("m", 48), n = (int)number("n", 32), k = (int)number("k", 64);
    HeddleType in = type("type", HEDDLE_BF16), out = type("d_type", in);
    HeddleType usual = in == HEDDLE_F64 ? in : in == HEDDLE_I8 ? HEDDLE_I32 : HEDDLE_F32;
    return (Job){.a = shape('a', in, m, k),
                 .b = shape('b', type("b_type", in), k, n),
                 .c = shape('c', type("c_type", out), m, n),
                 .d = shape('d', out, m, n),
                 .aux = shape('e', type("aux", HEDDLE_TYPE_NONE), m, n),
                 .is_gradient = word("gradient", NULL),
                 .bias_source = choice("gradient", "d a b"),
                 .batch = (int)number("batch", 1),
                 .alpha = number("alpha", 1),
                 .beta = number("beta", 0),
                 .compute_type = type("compute", usual),
                 .bias_type = type("bias", type("default_bias", HEDDLE_TYPE_NONE)),
                 .activation = choice("activation", "none relu gelu swish sigmoid clamp"),
                 .clamp = {-3, 5},
                 .scale = choice("scale", "none scalar vector block")};
}

static Method read_method(void *stream) {
    return (Method){.routine = choice("routine", "lt ex strided_ex batched_ex typed strided_typed"),
                    .stream = stream,
                    .workspace_bytes = (size_t)number("workspace", 0),
                    .names_bias_type = word("bias", NULL),
                    .is_fast = number("fast", 0) != 0,
                    .attribute = (int)number("attribute", 0),
                    .attribute_bytes = (int)number("bytes", 0),
                    .attribute_value = (int64_t)number("value", 0),
                    .math_mode = (int)number("math", 0),
                    .algorithm = (int)number("algorithm", 0),
                    .are_coefficients_on_device = number("on_device", 0) != 0};
}

#define FILL(member, element, count, is_scale) \
    fill(test, &test->on_host.member, &test->on_device.member, element, count, is_scale)

static void fill_operands(Case *test) {
    const Job *job = &test->on_host;
    int64_t m = job->d.rows, n = job->d.columns, k = (int)number("k", 64);
    FILL(a.data, job->a.type, job->a.stride * job->batch, false);
    FILL(b.data, job->b.type, job->b.stride * job->batch, false);
    FILL(d.data, job->d.type, job->d.stride * job->batch, false);
    if (number("in_place", test->method.routine != LT) != 0)
        test->on_host.c = test->on_host.d, test->on_device.c = test->on_device.d;
    else
        FILL(c.data, job->c.type, job->c.stride * job->batch, false);
    if (job->bias_type)
        FILL(bias, job->bias_type, MAX(m, n), false);
    if (job->aux.type)
        FILL(aux.data, job->aux.type, job->aux.stride * job->batch, false);
    if (word("amax", NULL))
        FILL(amax, HEDDLE_F32, 1, true);
    if (number("alpha_vector", 0) != 0)
        FILL(alpha_vector, HEDDLE_F32, m, true);
    if (number("scale_c", 0) != 0)
        FILL(scale_c, HEDDLE_F32, 1, true);
    if (number("scale_d", 0) != 0)
        FILL(scale_d, HEDDLE_F32, 1, true);
    bool has_blocks = job->scale == HEDDLE_SCALE_BLOCK;
    if (job->scale && strchr(word("scaled", "ab"), 'a'))
        FILL(scale_a, has_blocks ? HEDDLE_E8M0 : HEDDLE_F32, has_blocks ? m * k / 32 : m, true);
    if (job->scale && strchr(word("scaled", "ab"), 'b'))
        FILL(scale_b, has_blocks ? HEDDLE_E8M0 : HEDDLE_F32, has_blocks ? n * k / 32 : n, true);
}

static void set_up(Case *test, void *stream) {
    test->on_host = test->on_device = read_job();
    Method *method = &test->method;
    *method = read_method(stream);
    fill_operands(test);
    void *host, *device;
    fill(test, &host, &device, HEDDLE_F64, 2, false);
    HeddleType compute = test->on_host.compute_type;
    element_set(compute == HEDDLE_XF32 ? HEDDLE_F32 : compute, host, 0, test->on_host.alpha);
    element_set(compute == HEDDLE_XF32 ? HEDDLE_F32 : compute, (char *)host + 8, 0,
                test->on_host.beta);
    vendor_upload(device, host, 16);
    method->coefficients = method->are_coefficients_on_device ? device : host;
    if (method->workspace_bytes)
        method->workspace = test->buffers[test->buffer_count++].device =
            vendor_allocate(method->workspace_bytes);
    /* An attribute that is a pointer gets memory to point to. */
    if (method->attribute_bytes == sizeof(void *) && !word("value", NULL))
        method->attribute_value = (intptr_t)device;
    if (word("short_ld", NULL))
        test->on_device.a.ld--;
}

/* Only an activation's result is rounded in more than one way. */
static bool matches(const Case *test, HeddleType element, const void *host, const void *device,
                    int64_t count) {
    if (!host)
        return true;
    int64_t wrong = 0;
    void *found = malloc(bytes_of(element, count) + 1);
    vendor_download(found, device, bytes_of(element, count));
    double slack = test->on_host.activation > HEDDLE_RELU ? 0x1p-7 : 0;
    for (int64_t i = 0; i < count; i++) {
        double expected = element_get(element, host, i);
        wrong +=
            !(fabs(element_get(element, found, i) - expected) <= slack * fmax(1, fabs(expected)));
    }
    free(found);
    if (wrong)
        fprintf(stderr, "client: %lld of %lld results are wrong\n", (long long)wrong,
                (long long)count);
    return !wrong;
}

#define MATCHES(member, element, count) \
    matches(test, element, test->on_host.member, test->on_device.member, count)

/* The padding too. */
static bool is_right(const Case *test) {
    const Job *job = &test->on_host;
    return MATCHES(d.data, job->d.type, job->d.stride * job->batch) &&
           MATCHES(aux.data, job->aux.type, job->aux.stride * job->batch) &&
           MATCHES(bias, job->bias_type, MAX(job->d.rows, job->d.columns)) &&
           MATCHES(amax, HEDDLE_F32, 1);
}

/* A call that fails, or that is only captured, must leave D alone. */
static bool multiply(Case *test) {
    void *stream = test->method.stream;
    bool captures = number("capture", 0) != 0, is_good = true;
    if (captures)
        vendor_begin_capture(stream);
    int status = vendor_multiply(&test->on_device, &test->method);
    if (captures) {
        void *graph = vendor_end_capture(stream);
        vendor_wait(stream);
        is_good = word("unchecked", NULL) || is_right(test);
        vendor_replay(graph, stream);
    }
    if (status)
        printf("status %d\n", status);
    else
        job_compute(&test->on_host);
    vendor_wait(stream);
    return is_good && (word("unchecked", NULL) || is_right(test));
}

/* ---- Threads and processes ---- */

typedef struct {
    pthread_t thread;
    int number;
    void *stream;
    bool is_good;
} Worker;

static void *work(void *context) {
    Worker *worker = context;
    vendor_use_gpu(worker->number % (int)number("gpus", 1));
    vendor_start_thread();
    Case test = {.seed = worker->number + 1};
    set_up(&test, worker->stream);
    worker->is_good = true;
    for (int i = 0; i < (int)number("calls", 1); i++)
        worker->is_good &= multiply(&test);
    for (int i = 0; i < test.buffer_count; i++) {
        free(test.buffers[i].host);
        vendor_free(test.buffers[i].device);
    }
    vendor_end_thread();
    return NULL;
}

static bool run_threads(void) {
    Worker workers[MAX_THREADS];
    int count = MIN((int)number("threads", 1), MAX_THREADS);
    bool is_good = true;
    for (int i = 0; i < count; i++) {
        vendor_use_gpu(i % (int)number("gpus", 1));
        bool shares = i && word("one_stream", NULL);
        workers[i] =
            (Worker){.number = i, .stream = shares ? workers[0].stream : vendor_create_stream()};
    }
    for (int i = 0; i < count; i++)
        MUST(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
    for (int i = 0; i < count; i++) {
        MUST(pthread_join(workers[i].thread, NULL));
        is_good &= workers[i].is_good;
    }
    return is_good;
}

/* One child is forked and skips its exit handlers. Another starts afresh, in another folder and
 * without the descriptors, as Python's launchers have it. */
static bool run_children(char *program) {
    if (fork() == 0)
        _exit(!run_threads());
    if (fork() == 0) {
        MUST(chdir("/"));
        closefrom(3);
        execv("/proc/self/exe", (char *[]){program, NULL});
        _exit(3);
    }
    int first = -1, second = -1;
    return wait(&first) > 0 && wait(&second) > 0 && !first && !second;
}

int client_main(int argc, char **argv) {
    (void)argc;
    words = argv + 1;
    bool is_good = !word("children", NULL) || run_children(argv[0]);
    is_good &= run_threads();
    if (word("reset", NULL)) {
        vendor_reset();
        is_good &= run_threads();
    }
    if (word("pause", NULL)) {
        puts("pausing");
        fflush(stdout);
        pause();
    }
    return is_good ? (int)number("exit", 0) : 1;
}
