/* hipBLASLt. Its getters cannot recover a problem, so descriptors and layouts are followed as they
 * are made. They stay the library's own, and its C++ API and heuristic work as before. */
#include "lt.h"

#include <stdlib.h>

INTERPOSER int hipblasLtMatmul(LT_PARAMETERS);
INTERPOSER int hipblasLtMatmulDescCreate(void **descriptor, int compute_type, int coefficient_type);
INTERPOSER int hipblasLtMatmulDescSetAttribute(void *descriptor, int number, const void *value,
                                               size_t bytes);
INTERPOSER int hipblasLtMatmulDescDestroy(void *descriptor);
INTERPOSER int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                                           int64_t ld);
INTERPOSER int hipblasLtMatrixLayoutSetAttribute(void *layout, int number, const void *value,
                                                 size_t bytes);
INTERPOSER int hipblasLtMatrixLayoutDestroy(void *layout);
int hipblasLtGetVersion(void *handle, int *version);

#define FUNCTIONS(X)                     \
    X(hipblasLtMatmul)                   \
    X(hipblasLtMatmulDescCreate)         \
    X(hipblasLtMatmulDescSetAttribute)   \
    X(hipblasLtMatmulDescDestroy)        \
    X(hipblasLtMatrixLayoutCreate)       \
    X(hipblasLtMatrixLayoutSetAttribute) \
    X(hipblasLtMatrixLayoutDestroy)      \
    X(hipblasLtGetVersion)
enum { FUNCTIONS(FUNCTION_INDEX) };

/* 1.0 to 1.4, of ROCm 7.0 to 7.14. Releases have given old attributes new meanings. */
enum { FIRST_KNOWN_VERSION = 100000, FIRST_UNKNOWN_VERSION = 100500 };
enum { UNSET_TYPE = 255, OPERATION_N = 111 };

static const LtAttribute descriptor_attributes[] = {
    {0, 4, OPERATION_A, OPERATION_N},
    {1, 4, OPERATION_B, OPERATION_N},
    {2, 4, EPILOGUE, 1},
    {3, 8, BIAS},
    {4, 4, BIAS_TYPE, UNSET_TYPE},
    {5, 8, SCALE_A},
    {6, 8, SCALE_B},
    {7, 8, SCALE_C},
    {8, 8, SCALE_D},
    {9, 8, AUX_SCALE},
    {10, 8, AUX},
    {11, 8, AUX_LD},
    {12, 8, AUX_STRIDE},
    {13, 4, POINTER_MODE},
    {14, 8, AMAX},
    {22, 4, AUX_TYPE, UNSET_TYPE},
    {31, 4, SCALE_MODE_A},
    {32, 4, SCALE_MODE_B},
    {100, 4, INPUT_TYPE_A, UNSET_TYPE},
    {101, 4, INPUT_TYPE_B, UNSET_TYPE},
    {102, 4, ACTIVATION_LOW},
    {103, 4, ACTIVATION_HIGH},
    {0},
};

static const LtAttribute layout_attributes[] = {
    {0, 4, BATCH, 1},
    {1, 8, STRIDE},
    {2, 4, TYPE},
    {3, 4, ORDER},
    {4, 8, ROWS},
    {5, 8, COLUMNS},
    {6, 8, LD},
    {7, 4, .unserved = POINTER_ARRAYS},
    {0},
};

static const LtDialect dialect = {
    .compute_types =
        (const Code[]){{2, HEDDLE_F32}, {6, HEDDLE_XF32}, {7, HEDDLE_F64}, {9, HEDDLE_I32}, {0}},
    .operations = (const Code[]){{OPERATION_N, AS_STORED}, {112, TRANSPOSED}, {0}},
    .scale_modes = (const Code[]){{0, HEDDLE_SCALE_SCALAR},
                                  {2, HEDDLE_SCALE_BLOCK},
                                  {3, HEDDLE_SCALE_VECTOR},
                                  {1001, HEDDLE_SCALE_BLOCK_SWIZZLED},
                                  {0}},
    .activations = (const Code[]){{2, HEDDLE_RELU},
                                  {32, HEDDLE_GELU},
                                  {1024, HEDDLE_SIGMOID},
                                  {65536, HEDDLE_SWISH},
                                  {131072, HEDDLE_CLAMP},
                                  {0}},
    .unset_type = UNSET_TYPE,
    .has_alpha_vector = true,
    .needs_c = true,
};

/* Its version needs a handle, and so waits for the first product. */
static bool make_room_for_version(RealLibrary *library) {
    library->learned = calloc(1, sizeof(atomic_int));
    return library->learned;
}

static bool is_known(const RealLibrary *library, void *handle) {
    if (!library->is_known)
        return false;
    atomic_int *remembered = library->learned;
    int version = *remembered;
    if (!version && REAL(library, hipblasLtGetVersion)(handle, &version) == STATUS_SUCCESS)
        *remembered = version;
    return version >= FIRST_KNOWN_VERSION && version < FIRST_UNKNOWN_VERSION;
}

static LibraryFamily family = LIBRARY_FAMILY("libhipblaslt", FUNCTIONS, make_room_for_version);
static Table descriptors = {sizeof(LtObject)}, layouts = {sizeof(LtObject)};

static LtObject *follow(Table *table, void *made, const LtAttribute *attributes) {
    LtObject *object = table_get(table, made);
    if (object)
        lt_clear(object, attributes);
    return object;
}

/* The library has accepted the value. */
static void follow_change(LtObject *object, const LtAttribute *attribute, const void *value,
                          size_t bytes) {
    if (object && attribute && bytes >= attribute->bytes)
        lt_set(object, attribute, value);
    else if (object)
        object->unserved = UNKNOWN_ATTRIBUTE;
}

int hipblasLtMatmulDescCreate(void **descriptor, int compute_type, int coefficient_type) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    int status =
        CALL_REAL(library, hipblasLtMatmulDescCreate, descriptor, compute_type, coefficient_type);
    LtObject *object = status ? NULL : follow(&descriptors, *descriptor, descriptor_attributes);
    if (object) {
        object->fields[COMPUTE_TYPE] = compute_type;
        object->fields[COEFFICIENT_TYPE] = coefficient_type;
    }
    return status;
}

int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                                int64_t ld) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    int status = CALL_REAL(library, hipblasLtMatrixLayoutCreate, layout, type, rows, columns, ld);
    LtObject *object = status ? NULL : follow(&layouts, *layout, layout_attributes);
    if (object) {
        object->fields[TYPE] = type;
        object->fields[ROWS] = (int64_t)rows;
        object->fields[COLUMNS] = (int64_t)columns;
        object->fields[LD] = ld;
    }
    return status;
}

int hipblasLtMatmulDescSetAttribute(void *descriptor, int number, const void *value, size_t bytes) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    int status =
        CALL_REAL(library, hipblasLtMatmulDescSetAttribute, descriptor, number, value, bytes);
    if (status == STATUS_SUCCESS)
        follow_change(table_find(&descriptors, descriptor),
                      lt_attribute(descriptor_attributes, number), value, bytes);
    return status;
}

int hipblasLtMatrixLayoutSetAttribute(void *layout, int number, const void *value, size_t bytes) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    int status =
        CALL_REAL(library, hipblasLtMatrixLayoutSetAttribute, layout, number, value, bytes);
    if (status == STATUS_SUCCESS)
        follow_change(table_find(&layouts, layout), lt_attribute(layout_attributes, number), value,
                      bytes);
    return status;
}

/* The record goes first: once the library has freed the address, another thread may get it. */
int hipblasLtMatmulDescDestroy(void *descriptor) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    table_remove(&descriptors, descriptor);
    return CALL_REAL(library, hipblasLtMatmulDescDestroy, descriptor);
}

int hipblasLtMatrixLayoutDestroy(void *layout) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    table_remove(&layouts, layout);
    return CALL_REAL(library, hipblasLtMatrixLayoutDestroy, layout);
}

static int call_original(const void *arguments, const void *c, void *d) {
    const LtArguments *given = arguments;
    return CALL_REAL(given->library, hipblasLtMatmul, LT_ARGUMENTS(given->));
}

int hipblasLtMatmul(LT_PARAMETERS) {
    LtArguments given = {CALLERS_LIBRARY(&family), LT_ARGUMENTS()};
    if (is_forwarding())
        return call_original(&given, c, d);
    Call call = {__func__, VENDOR_AMD, call_original, &given, c, d, stream};
    LtObjects objects = {table_find(&descriptors, descriptor), table_find(&layouts, layout_a),
                         table_find(&layouts, layout_b), table_find(&layouts, layout_c),
                         table_find(&layouts, layout_d)};
    call.declined = !handle                           ? INVALID_ARGUMENTS
                    : is_known(given.library, handle) ? describe_lt_call(&dialect, &objects, &call)
                                                      : UNKNOWN_VERSION;
    return serve(&call);
}
