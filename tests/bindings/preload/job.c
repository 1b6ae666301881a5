#include "tests/bindings/preload/job.h"

#include <math.h>
#include <stdlib.h>

int64_t job_index(const JobMatrix *matrix, int64_t row, int64_t column, int64_t in_batch) {
    return (matrix->is_row_major ? (row * matrix->ld) + column : row + (column * matrix->ld)) +
           (in_batch * matrix->stride);
}

static double element(const JobMatrix *matrix, int64_t row, int64_t column, int64_t in_batch) {
    return element_get(matrix->type, matrix->data,
                       matrix->is_transposed ? job_index(matrix, column, row, in_batch)
                                             : job_index(matrix, row, column, in_batch));
}

/* Block scales are those of a TN product. */
static double scale_of(const Job *job, const void *scales, int64_t line, int64_t at, int64_t k) {
    if (!scales)
        return 1;
    if (job->scale == HEDDLE_SCALE_BLOCK)
        return element_get(HEDDLE_E8M0, scales, (line * (k / 32)) + (at / 32));
    return ((const float *)scales)[job->scale == HEDDLE_SCALE_VECTOR ? line : 0];
}

static double activate(const Job *job, double x) {
    switch (job->activation) {
    case HEDDLE_RELU: return fmax(x, 0);
    case HEDDLE_GELU: return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + (0.044715 * x * x * x))));
    case HEDDLE_SWISH: return x / (1 + exp(-x));
    case HEDDLE_SIGMOID: return 1 / (1 + exp(-x));
    case HEDDLE_CLAMP: return fmin(fmax(x, job->clamp[0]), job->clamp[1]);
    default: return x;
    }
}

/* By a difference, which owes nothing to the formula. */
static double slope(const Job *job, double x) {
    if (job->activation == HEDDLE_RELU)
        return x > 0;
    return (activate(job, x + 0x1p-20) - activate(job, x - 0x1p-20)) * 0x1p19;
}

static double finish(const Job *job, double sum, int64_t row, int64_t column, int64_t in_batch) {
    double x = sum * (job->alpha_vector ? ((const float *)job->alpha_vector)[row] : job->alpha);
    if (job->beta != 0)
        x += job->beta * element(&job->c, row, column, in_batch) *
             (job->scale_c ? *(const float *)job->scale_c : 1);
    if (job->bias && !job->is_gradient)
        x += element_get(job->bias_type, job->bias, row);
    if (job->aux.data && !job->is_gradient)
        element_set(job->aux.type, job->aux.data, job_index(&job->aux, row, column, in_batch), x);
    x = job->aux.data && job->is_gradient
            ? x * slope(job, element(&job->aux, row, column, in_batch))
            : activate(job, x);
    if (job->amax)
        *(float *)job->amax = fmaxf(*(float *)job->amax, (float)fabs(x));
    return x * (job->scale_d ? *(const float *)job->scale_d : 1);
}

static void write_bias_gradient(const Job *job, const double *sums_of_d, int64_t k) {
    HeddleBiasSource source = job->bias_source;
    for (int64_t i = 0; i < (source == HEDDLE_BIAS_SOURCE_B ? job->d.columns : job->d.rows); i++) {
        double sum = 0;
        for (int64_t at = 0; at < k && source; at++)
            sum += source == HEDDLE_BIAS_SOURCE_A ? element(&job->a, i, at, 0)
                                                  : element(&job->b, at, i, 0);
        element_set(job->bias_type, job->bias, i, source ? sum : sums_of_d[i]);
    }
}

void job_compute(const Job *job) {
    int64_t m = job->d.rows, n = job->d.columns;
    int64_t k = job->a.is_transposed ? job->a.rows : job->a.columns;
    double *a = calloc((m * k) + k + m + 1, sizeof *a), *b = a + (m * k), *row_sums = b + k;
    if (job->amax)
        *(float *)job->amax = 0;
    for (int64_t matrix = 0; matrix < job->batch; matrix++) {
        for (int64_t i = 0; i < m * k; i++)
            a[i] = element(&job->a, i / k, i % k, matrix) *
                   scale_of(job, job->scale_a, i / k, i % k, k);
        for (int64_t column = 0; column < n; column++) {
            for (int64_t i = 0; i < k; i++)
                b[i] =
                    element(&job->b, i, column, matrix) * scale_of(job, job->scale_b, column, i, k);
            for (int64_t row = 0; row < m; row++) {
                double sum = 0;
                for (int64_t i = 0; i < k; i++)
                    sum += a[(row * k) + i] * b[i];
                double result = finish(job, sum, row, column, matrix);
                element_set(job->d.type, job->d.data, job_index(&job->d, row, column, matrix),
                            result);
                row_sums[row] += result;
            }
        }
    }
    if (job->bias && job->is_gradient)
        write_bias_gradient(job, row_sums, k);
    free(a);
}

int job_epilogue(const Job *job, int activation) {
    if (!job->is_gradient)
        return (activation | (job->bias ? EPILOGUE_BIAS : 0) | (job->aux.data ? EPILOGUE_AUX : 0))
                   ?: EPILOGUE_PLAIN;
    if (job->bias_source)
        return job->bias_source == HEDDLE_BIAS_SOURCE_A ? EPILOGUE_BGRADA : EPILOGUE_BGRADB;
    return (job->activation == HEDDLE_RELU ? EPILOGUE_DRELU : EPILOGUE_DGELU) | EPILOGUE_AUX |
           (job->bias ? EPILOGUE_BGRAD : 0);
}

enum { NO_NUMBER = 255 };

static const struct {
    HeddleType type;
    int data_type, rocblas;
} numbers[] = {{HEDDLE_F32, 0, 151},
               {HEDDLE_F64, 1, 152},
               {HEDDLE_F16, 2, 150},
               {HEDDLE_I8, 3, 160},
               {HEDDLE_I32, 10, 162},
               {HEDDLE_BF16, 14, 168},
               {HEDDLE_F8, 28, NO_NUMBER},
               {HEDDLE_BF8, 29, NO_NUMBER},
               {HEDDLE_F6, 31, NO_NUMBER},
               {HEDDLE_BF6, 32, NO_NUMBER},
               {HEDDLE_F4, 33, NO_NUMBER},
               {HEDDLE_F8_FNUZ, 1000, NO_NUMBER},
               {HEDDLE_BF8_FNUZ, 1001, NO_NUMBER},
               {HEDDLE_TYPE_NONE, NO_NUMBER, NO_NUMBER}};

#define LOOK_UP(from, value, to)                          \
    size_t i = 0;                                         \
    while (numbers[i].type && numbers[i].from != (value)) \
        i++;                                              \
    return numbers[i].to

int data_type_number(HeddleType type) {
    LOOK_UP(type, type, data_type);
}

HeddleType data_type_of(int number) {
    LOOK_UP(data_type, number, type);
}

int rocblas_type_number(HeddleType type) {
    LOOK_UP(type, type, rocblas);
}

HeddleType rocblas_type_of(int number) {
    LOOK_UP(rocblas, number, type);
}
