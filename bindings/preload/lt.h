/* hipblasLtMatmul and cublasLtMatmul, which differ in little but their numbers. */
#pragma once

#include "product.h"
#include "real_library.h"

/* The attributes of a matmul descriptor or of a layout that bear on a served call. */
typedef enum {
    UNUSED, /* without a reason to forward, the attribute cannot change the result */
    COMPUTE_TYPE,
    COEFFICIENT_TYPE,
    POINTER_MODE,
    OPERATION_A,
    OPERATION_B,
    EPILOGUE,
    BIAS,
    BIAS_TYPE,
    AUX,
    AUX_TYPE,
    AUX_LD,
    AUX_STRIDE,
    AUX_SCALE,
    AUX_AMAX,
    AMAX,
    SCALE_A,
    SCALE_B,
    SCALE_C,
    SCALE_D,
    SCALE_MODE_A,
    SCALE_MODE_B,
    FAST_ACCUMULATION,
    ACTIVATION_LOW, /* the bits of a float, as is the next */
    ACTIVATION_HIGH,
    INPUT_TYPE_A, /* what it is converted to, to be multiplied */
    INPUT_TYPE_B,

    TYPE = 1,
    ORDER,
    ROWS,
    COLUMNS,
    LD,
    BATCH,
    STRIDE,

    FIELD_COUNT = INPUT_TYPE_B + 1
} LtField;

/* A list ends with one of no bytes. */
typedef struct {
    int32_t number;
    uint8_t bytes;
    LtField field;
    int64_t preset;
    const char *unserved; /* the reason to forward if it is not the preset; or NULL */
} LtAttribute;

/* What a descriptor or a layout holds. */
typedef struct {
    int64_t fields[FIELD_COUNT];
    const char *unserved; /* or NULL */
} LtObject;

/* NULL if the list does not have it. */
const LtAttribute *lt_attribute(const LtAttribute *list, int32_t number);
/* Gives every field its preset. */
void lt_clear(LtObject *object, const LtAttribute *list);
int64_t lt_value(const void *bytes, size_t size);
void lt_set(LtObject *object, const LtAttribute *attribute, const void *bytes);

typedef struct {
    const Code *compute_types, *operations, *scale_modes, *activations;
    int32_t unset_type;
    bool has_row_order;    /* else the library ignores it, and only the library can copy that */
    bool has_alpha_vector; /* wherever Heddle has */
    bool has_relu_masks;   /* ReLU's auxiliary matrix has a bit for each element */
    bool needs_c;          /* a pointer even with beta 0, and D's type */
    bool needs_tn;         /* for narrow floats */
} LtDialect;

/* The program's arguments. */
typedef struct {
    const RealLibrary *library;
    void *handle, *descriptor;
    const void *alpha, *a;
    void *layout_a;
    const void *b;
    void *layout_b;
    const void *beta, *c;
    void *layout_c, *d, *layout_d;
    const void *algorithm;
    void *workspace;
    size_t workspace_bytes;
    void *stream;
} LtArguments;

typedef struct {
    const LtObject *descriptor, *a, *b, *c, *d;
} LtObjects;

/* As describe_product. An object that is NULL is one that could not be read. */
const char *describe_lt_call(const LtDialect *dialect, const LtObjects *objects, Call *call);

#define UNKNOWN_ATTRIBUTE "an attribute that Heddle does not know"

/* Both routines have these. */
#define LT_PARAMETERS                                                                            \
    void *handle, void *descriptor, const void *alpha, const void *a, void *layout_a,            \
        const void *b, void *layout_b, const void *beta, const void *c, void *layout_c, void *d, \
        void *layout_d, const void *algorithm, void *workspace, size_t workspace_bytes,          \
        void *stream
#define LT_ARGUMENTS(from)                                                                  \
    from handle, from descriptor, from alpha, from a, from layout_a, from b, from layout_b, \
        from beta, c, from layout_c, d, from layout_d, from algorithm, from workspace,      \
        from workspace_bytes, from stream
