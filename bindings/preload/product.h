/* From a library's numbers to a HeddleGemm: what the Lt and the BLAS routines have in common. */
#pragma once

#include "call.h"

/* One of a library's numbers, and its meaning. A list ends with a meaning of 0. */
typedef struct {
    int32_t number, meaning;
} Code;

/* 0 if the list does not have the number. */
int meaning_of(const Code *codes, int64_t number);

enum { AS_STORED = 1, TRANSPOSED };

/* hipDataType and cudaDataType agree. */
extern const Code data_types[];
/* A compute type means the least precision that it allows, or HEDDLE_XF32. */
extern const Code cublas_compute_types[], cublas_operations[];

static inline bool is_known_cublas(int major_version) {
    return major_version == 12 || major_version == 13;
}

typedef struct {
    const void *data;
    HeddleType type;
    int64_t rows, columns, ld, stride; /* as it is stored, column-major */
} Matrix;

/* What any call says. */
typedef struct {
    Matrix a, b, c, d;
    int operation_a, operation_b;
    int64_t batch;
    HeddleType compute_type, coefficient_type;
    const void *alpha, *beta;
    bool are_coefficients_on_device;
    void *workspace;
    size_t workspace_bytes;
} Product;

/* Fills in the call's `gemm` and `operands`, and gives NULL; or gives the reason to forward it. It
 * declines what the libraries hold to be an error, even where Heddle could do it. */
const char *describe_product(const Product *product, Call *call);

/* 0 for a pointer that is as aligned as any kernel needs. */
uint8_t odd_alignment(const void *pointer);

#define UNKNOWN_VERSION "a version of the library that Heddle does not know"
#define POINTER_ARRAYS "arrays of pointers"
#define INVALID_ARGUMENTS "invalid arguments"
