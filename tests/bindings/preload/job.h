/* A GEMM in the tests' own terms, and a plain reference for it. */
#pragma once

#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    void *data;
    HeddleType type;
    int64_t rows, columns, ld, stride;
    bool is_row_major, is_transposed;
} JobMatrix;

/* The pointers that are not needed are NULL. */
typedef struct {
    JobMatrix a, b, c, d;
    int64_t batch;
    double alpha, beta;
    HeddleType compute_type, bias_type;
    HeddleActivation activation;
    float clamp[2];
    HeddleScale scale; /* of A and B, where they have one */
    void *bias, *alpha_vector, *scale_a, *scale_b, *scale_c, *scale_d, *amax;
    JobMatrix aux;
    bool is_gradient; /* of the activation at aux, and the bias is written */
    HeddleBiasSource bias_source;
} Job;

int64_t job_index(const JobMatrix *matrix, int64_t row, int64_t column, int64_t in_batch);

/* With pointers to host memory. */
void job_compute(const Job *job);

enum {
    EPILOGUE_PLAIN = 1,
    EPILOGUE_BIAS = 4,
    EPILOGUE_DRELU = 8,
    EPILOGUE_BGRAD = 16,
    EPILOGUE_DGELU = 64,
    EPILOGUE_AUX = 128,
    EPILOGUE_BGRADA = 256,
    EPILOGUE_BGRADB = 512
};

/* What both libraries call the job's epilogue, given their number for its activation. */
int job_epilogue(const Job *job, int activation);

/* hipDataType and cudaDataType, each way. */
int data_type_number(HeddleType type);
HeddleType data_type_of(int number);
/* rocblas_datatype, likewise. */
int rocblas_type_number(HeddleType type);
HeddleType rocblas_type_of(int number);

/* Exits if a call that must work has not. */
#define MUST(call) must_be_zero((int)(call), #call)
static inline void must_be_zero(int status, const char *call) {
    if (status) {
        fprintf(stderr, "%s gave %d\n", call, status);
        exit(3);
    }
}
