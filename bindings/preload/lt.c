#include "lt.h"

#include "numbers.h"

#include <string.h>

enum { COLUMN_ORDER = 0, ROW_ORDER = 1 };
enum { ON_HOST = 0, ALPHA_VECTOR = 4 };
enum { PLAIN = 1, WITH_BIAS = 4, WITH_AUXILIARY = 128, GRADIENTS = 8 | 16 | 64 | 256 | 512 };

const LtAttribute *lt_attribute(const LtAttribute *list, int32_t number) {
    while (list->bytes && list->number != number)
        list++;
    return list->bytes ? list : NULL;
}

void lt_clear(LtObject *object, const LtAttribute *list) {
    *object = (LtObject){0};
    for (; list->bytes; list++)
        object->fields[list->field] = list->preset;
}

int64_t lt_value(const void *bytes, size_t size) {
    int64_t value = 0;
    memcpy(&value, bytes, size);
    return size == sizeof(int32_t) ? (int32_t)value : value;
}

void lt_set(LtObject *object, const LtAttribute *attribute, const void *bytes) {
    int64_t value = object->fields[attribute->field] = lt_value(bytes, attribute->bytes);
    if (attribute->unserved && value != attribute->preset)
        object->unserved = attribute->unserved;
}

static const void *pointer_in(const int64_t *fields, LtField field) {
    return (const void *)(uintptr_t)fields[field];
}

static bool is_row_major(const LtObject *layout) {
    return layout->fields[ORDER] == ROW_ORDER;
}

/* ---- The product ---- */

/* A row-major matrix is its own transpose in column-major order. */
static Matrix matrix_of(const LtObject *layout, const void *data) {
    const int64_t *fields = layout->fields;
    return (Matrix){.data = data,
                    .type = meaning_of(data_types, fields[TYPE]),
                    .rows = fields[is_row_major(layout) ? COLUMNS : ROWS],
                    .columns = fields[is_row_major(layout) ? ROWS : COLUMNS],
                    .ld = fields[LD],
                    .stride = fields[STRIDE]};
}

static int operation_of(const LtDialect *dialect, int64_t number, bool is_reversed) {
    int operation = meaning_of(dialect->operations, number);
    return operation && is_reversed ? AS_STORED + TRANSPOSED - operation : operation;
}

static const char *check_layouts(const LtDialect *dialect, const LtObjects *objects) {
    const LtObject *layouts[] = {objects->a, objects->b, objects->c, objects->d};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        const LtObject *layout = layouts[i];
        if (layout->unserved)
            return layout->unserved;
        if (is_row_major(layout) && !dialect->has_row_order)
            return "row order, which the library ignores";
        if (layout->fields[ORDER] != COLUMN_ORDER && !is_row_major(layout))
            return "a swizzled order";
        if (layout->fields[BATCH] != objects->d->fields[BATCH])
            return "batch counts that differ";
    }
    return is_row_major(objects->c) != is_row_major(objects->d) ? INVALID_ARGUMENTS : NULL;
}

/* A row-major D is the transposed product, of B by A. */
static const char *describe_matrices(const LtDialect *dialect, const LtObjects *objects,
                                     Call *call) {
    static const float one = 1;
    const LtArguments *given = call->arguments;
    const int64_t *fields = objects->descriptor->fields;
    bool swaps = is_row_major(objects->d);
    Matrix a = matrix_of(objects->a, given->a), b = matrix_of(objects->b, given->b);
    int operation_a = operation_of(dialect, fields[OPERATION_A], is_row_major(objects->a) != swaps);
    int operation_b = operation_of(dialect, fields[OPERATION_B], is_row_major(objects->b) != swaps);
    Product product = {.a = swaps ? b : a,
                       .b = swaps ? a : b,
                       .c = matrix_of(objects->c, given->c),
                       .d = matrix_of(objects->d, given->d),
                       .operation_a = swaps ? operation_b : operation_a,
                       .operation_b = swaps ? operation_a : operation_b,
                       .batch = objects->d->fields[BATCH],
                       .compute_type = meaning_of(dialect->compute_types, fields[COMPUTE_TYPE]),
                       .coefficient_type = meaning_of(data_types, fields[COEFFICIENT_TYPE]),
                       .alpha = given->alpha,
                       .beta = given->beta,
                       .workspace = given->workspace,
                       .workspace_bytes = given->workspace_bytes};
    if (fields[POINTER_MODE] == ALPHA_VECTOR && given->alpha) {
        if (product.coefficient_type != HEDDLE_F32)
            return "an alpha vector that is not f32";
        product.alpha = &one;
    }
    if (!given->handle || (dialect->needs_c && (!given->c || product.c.type != product.d.type)) ||
        (dialect->needs_tn && is_narrow(a.type) &&
         (product.operation_a != TRANSPOSED || product.operation_b != AS_STORED)))
        return INVALID_ARGUMENTS;
    if ((fields[INPUT_TYPE_A] != dialect->unset_type &&
         fields[INPUT_TYPE_A] != objects->a->fields[TYPE]) ||
        (fields[INPUT_TYPE_B] != dialect->unset_type &&
         fields[INPUT_TYPE_B] != objects->b->fields[TYPE]))
        return "inputs that are converted before they are multiplied";
    return describe_product(&product, call);
}

/* ---- The epilogue ---- */

static HeddleType usual_bias_type(const HeddleGemm *gemm) {
    if (!is_narrow(gemm->type_a))
        return gemm->type_d;
    if (element_bytes(gemm->type_a) != 1 || element_bytes(gemm->type_b) != 1)
        return HEDDLE_TYPE_NONE; /* the sources disagree */
    return gemm->type_c == HEDDLE_F32 || gemm->type_c == HEDDLE_BF16 ? HEDDLE_BF16 : HEDDLE_F16;
}

static const char *describe_bias(const LtDialect *dialect, const int64_t *fields, Call *call) {
    HeddleGemm *gemm = &call->gemm;
    call->operands.bias = pointer_in(fields, BIAS);
    gemm->alignments.bias = odd_alignment(call->operands.bias);
    gemm->bias_type = fields[BIAS_TYPE] == dialect->unset_type
                          ? usual_bias_type(gemm)
                          : (HeddleType)meaning_of(data_types, fields[BIAS_TYPE]);
    return gemm->bias_type ? NULL : "a bias whose type Heddle cannot tell";
}

static const char *describe_epilogue(const LtDialect *dialect, const LtObjects *objects,
                                     Call *call) {
    const int64_t *fields = objects->descriptor->fields;
    HeddleGemm *gemm = &call->gemm;
    int64_t code = fields[EPILOGUE];
    if (code == PLAIN)
        return NULL;
    if (code & GRADIENTS)
        return "a gradient epilogue";
    if (code & WITH_AUXILIARY)
        return "an auxiliary output";
    gemm->activation = meaning_of(dialect->activations, code & ~WITH_BIAS);
    if (!gemm->activation && code != WITH_BIAS)
        return "an epilogue that Heddle does not know";
    if (is_row_major(objects->d) || gemm->type_a == HEDDLE_I8)
        return "an epilogue on integers, or on a row-major D";
    if (gemm->activation == HEDDLE_CLAMP) {
        memcpy(&gemm->activation_arg[0], &fields[ACTIVATION_LOW], sizeof(float));
        memcpy(&gemm->activation_arg[1], &fields[ACTIVATION_HIGH], sizeof(float));
    } else if (gemm->activation && (fields[ACTIVATION_LOW] || fields[ACTIVATION_HIGH])) {
        return "arguments to an activation other than clamp";
    }
    return code & WITH_BIAS ? describe_bias(dialect, fields, call) : NULL;
}

/* ---- Scales ---- */

static bool describe_scale(const LtDialect *dialect, int64_t number, const void *pointer,
                           HeddleScale *scale) {
    HeddleScale mode = meaning_of(dialect->scale_modes, number);
    *scale = pointer ? mode : HEDDLE_SCALE_NONE;
    return pointer ? mode != HEDDLE_SCALE_NONE : mode == HEDDLE_SCALE_SCALAR;
}

static const char *describe_scales(const LtDialect *dialect, const LtObjects *objects, Call *call) {
    const int64_t *fields = objects->descriptor->fields;
    HeddleGemm *gemm = &call->gemm;
    HeddleOperands *operands = &call->operands;
    bool swaps = is_row_major(objects->d);
    operands->scale_a = pointer_in(fields, swaps ? SCALE_B : SCALE_A);
    operands->scale_b = pointer_in(fields, swaps ? SCALE_A : SCALE_B);
    operands->scale_c = pointer_in(fields, SCALE_C);
    operands->scale_d = pointer_in(fields, SCALE_D);
    gemm->scale_c = operands->scale_c, gemm->scale_d = operands->scale_d;
    gemm->fast_accumulation = fields[FAST_ACCUMULATION] && is_narrow(gemm->type_a);
    if (!describe_scale(dialect, fields[swaps ? SCALE_MODE_B : SCALE_MODE_A], operands->scale_a,
                        &gemm->scale_a) ||
        !describe_scale(dialect, fields[swaps ? SCALE_MODE_A : SCALE_MODE_B], operands->scale_b,
                        &gemm->scale_b))
        return "a scale mode that Heddle does not have";
    if ((gemm->scale_a == HEDDLE_SCALE_VECTOR) != (gemm->scale_b == HEDDLE_SCALE_VECTOR))
        return "a vector scale on only one of A and B";
    /* The libraries ignore or refuse these, by version. */
    if (((gemm->scale_a || gemm->scale_b) && !is_narrow(gemm->type_a)) ||
        (gemm->scale_c && !is_narrow(gemm->type_c)) || (gemm->scale_d && !is_narrow(gemm->type_d)))
        return "a scale on a matrix of more than 8 bits";

    if (fields[POINTER_MODE] == ALPHA_VECTOR) {
        if (gemm->scale_a)
            return "an alpha vector beside a scale of A";
        gemm->scale_a = HEDDLE_SCALE_VECTOR;
        operands->scale_a = ((const LtArguments *)call->arguments)->alpha;
    }
    bool has_many = gemm->scale_a > HEDDLE_SCALE_SCALAR || gemm->scale_b > HEDDLE_SCALE_SCALAR;
    return has_many && gemm->batch > 1 ? "vector or block scales in a batch" : NULL;
}

const char *describe_lt_call(const LtDialect *dialect, const LtObjects *objects, Call *call) {
    if (!objects->descriptor || !objects->a || !objects->b || !objects->c || !objects->d)
        return "a descriptor that Heddle cannot read";
    int64_t pointer_mode = objects->descriptor->fields[POINTER_MODE];
    if (pointer_mode != ON_HOST && !(pointer_mode == ALPHA_VECTOR && dialect->has_alpha_vector))
        return DEVICE_COEFFICIENTS;
    return objects->descriptor->unserved
               ?: check_layouts(dialect, objects)
               ?: describe_matrices(dialect, objects, call)
               ?: describe_epilogue(dialect, objects, call)
               ?: describe_scales(dialect, objects, call);
}
