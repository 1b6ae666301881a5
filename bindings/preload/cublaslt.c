/* cuBLASLt. Descriptors may lie on the caller's stack, so each call reads them through the getters.
 * The library is first asked which attributes it has: one that we do not know is then seen too. */
#include "lt.h"

#include <stdlib.h>

typedef int Getter(void *object, int number, void *value, size_t bytes, size_t *written);

INTERPOSER int cublasLtMatmul(LT_PARAMETERS);
Getter cublasLtMatmulDescGetAttribute, cublasLtMatrixLayoutGetAttribute;
int cublasLtMatmulDescCreate(void **descriptor, int compute_type, int coefficient_type);
int cublasLtMatmulDescDestroy(void *descriptor);
int cublasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                               int64_t ld);
int cublasLtMatrixLayoutDestroy(void *layout);
size_t cublasLtGetVersion(void);

#define FUNCTIONS(X)                    \
    X(cublasLtMatmul)                   \
    X(cublasLtMatmulDescGetAttribute)   \
    X(cublasLtMatrixLayoutGetAttribute) \
    X(cublasLtMatmulDescCreate)         \
    X(cublasLtMatmulDescDestroy)        \
    X(cublasLtMatrixLayoutCreate)       \
    X(cublasLtMatrixLayoutDestroy)      \
    X(cublasLtGetVersion)
enum { FUNCTIONS(FUNCTION_INDEX) };

enum { UNSET_TYPE = -1, COMPUTE_F32 = 68, TYPE_F32 = 0, PROBED_NUMBERS = 128 };

static const LtAttribute descriptor_attributes[] = {
    {0, 4, COMPUTE_TYPE},
    {1, 4, COEFFICIENT_TYPE},
    {2, 4, POINTER_MODE},
    {3, 4, OPERATION_A},
    {4, 4, OPERATION_B},
    {7, 4, EPILOGUE, 1},
    {8, 8, BIAS},
    {10, 8, .unserved = "a bias for each matrix of a batch"},
    {11, 8, AUX},
    {12, 8, AUX_LD},
    {13, 8, AUX_STRIDE},
    {15, 4, .unserved = "a limit on the multiprocessors"},
    {17, 8, SCALE_A},
    {18, 8, SCALE_B},
    {19, 8, SCALE_C},
    {20, 8, SCALE_D},
    {21, 8, AMAX},
    {22, 4, AUX_TYPE, UNSET_TYPE},
    {23, 8, AUX_SCALE},
    {24, 8, AUX_AMAX},
    {25, 1, FAST_ACCUMULATION},
    {26, 4, BIAS_TYPE, UNSET_TYPE},
    {31, 4, SCALE_MODE_A},
    {32, 4, SCALE_MODE_B},
    {35, 4}, /* the mode of the auxiliary scale */
    {0},
};

static const LtAttribute layout_attributes[] = {
    {0, 4, TYPE}, {1, 4, ORDER},    {2, 8, ROWS},   {3, 8, COLUMNS},
    {4, 8, LD},   {5, 4, BATCH, 1}, {6, 8, STRIDE}, {8, 4, .unserved = POINTER_ARRAYS},
    {0},
};

static const LtDialect dialect = {
    .compute_types = cublas_compute_types,
    .operations = cublas_operations,
    .scale_modes = (const Code[]){{0, HEDDLE_SCALE_SCALAR}, {3, HEDDLE_SCALE_VECTOR}, {0}},
    .activations = (const Code[]){{2, HEDDLE_RELU}, {32, HEDDLE_GELU}, {0}},
    .unset_type = UNSET_TYPE,
    .has_row_order = true,
    .has_relu_masks = true,
    .needs_tn = true,
};

/* How to read one kind of object, in one copy of the library. */
typedef struct {
    Getter *get;
    LtObject presets;
    LtAttribute attributes[PROBED_NUMBERS + 1];
} Reader;

typedef struct {
    Reader descriptors, layouts;
} Readers;

/* An attribute that is not `known` must keep the value that it has in a new object. */
static bool make_reader(Reader *reader, Getter *get, void *new_object, const LtAttribute *known) {
    reader->get = get;
    lt_clear(&reader->presets, known);
    LtAttribute *next = reader->attributes;
    for (int number = 0; number < PROBED_NUMBERS; number++) {
        size_t bytes = 0;
        int64_t value = 0;
        if (get(new_object, number, NULL, 0, &bytes) != STATUS_SUCCESS || !bytes)
            continue;
        const LtAttribute *attribute = lt_attribute(known, number);
        if (attribute ? attribute->bytes != bytes
                      : bytes > sizeof value || get(new_object, number, &value, bytes, NULL))
            return false;
        if (!attribute)
            *next++ = (LtAttribute){number, (uint8_t)bytes, UNUSED, lt_value(&value, bytes),
                                    UNKNOWN_ATTRIBUTE};
        else if (attribute->field || attribute->unserved)
            *next++ = *attribute;
    }
    return true;
}

static bool make_readers(RealLibrary *library) {
    size_t major = REAL(library, cublasLtGetVersion)() / 10000;
    Readers *readers = library->learned = calloc(1, sizeof *readers);
    void *descriptor = NULL, *layout = NULL;
    bool is_known =
        is_known_cublas((int)major) && readers &&
        !REAL(library, cublasLtMatmulDescCreate)(&descriptor, COMPUTE_F32, TYPE_F32) &&
        !REAL(library, cublasLtMatrixLayoutCreate)(&layout, TYPE_F32, 1, 1, 1) &&
        make_reader(&readers->descriptors, REAL(library, cublasLtMatmulDescGetAttribute),
                    descriptor, descriptor_attributes) &&
        make_reader(&readers->layouts, REAL(library, cublasLtMatrixLayoutGetAttribute), layout,
                    layout_attributes);
    if (descriptor)
        REAL(library, cublasLtMatmulDescDestroy)(descriptor);
    if (layout)
        REAL(library, cublasLtMatrixLayoutDestroy)(layout);
    if (is_known) /* it has no such attributes */
        readers->descriptors.presets.fields[INPUT_TYPE_A] =
            readers->descriptors.presets.fields[INPUT_TYPE_B] = UNSET_TYPE;
    return is_known;
}

static LibraryFamily family = LIBRARY_FAMILY("libcublasLt", FUNCTIONS, make_readers);

static const LtObject *read_object(const Reader *reader, void *theirs, LtObject *ours) {
    *ours = reader->presets;
    for (const LtAttribute *attribute = reader->attributes; attribute->bytes; attribute++) {
        int64_t value = 0;
        if (!theirs || reader->get(theirs, attribute->number, &value, attribute->bytes, NULL))
            return NULL;
        lt_set(ours, attribute, &value);
    }
    return ours;
}

static const char *describe(const LtArguments *given, Call *call) {
    const Readers *readers = given->library->learned;
    LtObject descriptor, a, b, c, d;
    LtObjects objects = {.descriptor =
                             read_object(&readers->descriptors, given->descriptor, &descriptor),
                         .a = read_object(&readers->layouts, given->layout_a, &a),
                         .b = read_object(&readers->layouts, given->layout_b, &b),
                         .d = read_object(&readers->layouts, given->layout_d, &d)};
    objects.c = given->layout_c == given->layout_d
                    ? objects.d
                    : read_object(&readers->layouts, given->layout_c, &c);
    return describe_lt_call(&dialect, &objects, call);
}

static int call_original(const void *arguments, const void *c, void *d) {
    const LtArguments *given = arguments;
    return CALL_REAL(given->library, cublasLtMatmul, LT_ARGUMENTS(given->));
}

int cublasLtMatmul(LT_PARAMETERS) {
    LtArguments given = {CALLERS_LIBRARY(&family), LT_ARGUMENTS()};
    if (is_forwarding())
        return call_original(&given, c, d);
    Call call = {__func__, VENDOR_NVIDIA, call_original, &given, c, d, stream};
    call.declined = given.library->is_known ? describe(&given, &call) : UNKNOWN_VERSION;
    return serve(&call);
}
