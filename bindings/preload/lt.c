#include "lt.h"

#include "numbers.h"

#include <string.h>

enum { COLUMN_ORDER = 0, ROW_ORDER = 1 };
enum { ON_HOST = 0, ON_DEVICE = 1, ALPHA_VECTOR = 4 };
/* Epilogues, and the flags that are added to them. */
enum { PLAIN = 1, DRELU = 136, DGELU = 192, BIAS_GRADIENT_OF_A = 256, BIAS_GRADIENT_OF_B = 512 };
enum { WITH_BIAS = 4, WITH_BIAS_GRADIENT = 16, WITH_AUXILIARY = 128 };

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

static void *pointer_in(const int64_t *fields, LtField field) {
    return (void *)(uintptr_t)fields[field];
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
                       .are_coefficients_on_device = fields[POINTER_MODE] == ON_DEVICE,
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

static const char *read_bias_type(const LtDialect *dialect, const int64_t *fields,
                                  const HeddleGemm *gemm, HeddleType *type) {
    *type = fields[BIAS_TYPE] == dialect->unset_type
                ? usual_bias_type(gemm)
                : (HeddleType)meaning_of(data_types, fields[BIAS_TYPE]);
    return *type ? NULL : "a bias whose type Heddle cannot tell";
}

static const char *describe_bias(const LtDialect *dialect, const int64_t *fields, Call *call) {
    call->operands.bias = pointer_in(fields, BIAS);
    call->gemm.alignments.bias = odd_alignment(call->operands.bias);
    return read_bias_type(dialect, fields, &call->gemm, &call->gemm.bias_type);
}

static const char *describe_bias_gradient(const LtDialect *dialect, const int64_t *fields,
                                          HeddleBiasSource source, Call *call) {
    HeddleGemm *gemm = &call->gemm;
    if (gemm->batch > 1)
        return "a bias gradient in a batch";
    gemm->bias_source = source;
    call->operands.bias_gradient = pointer_in(fields, BIAS);
    gemm->alignments.bias_gradient = odd_alignment(call->operands.bias_gradient);
    return read_bias_type(dialect, fields, gemm, &gemm->bias_gradient_type);
}

static const char *describe_aux(const LtDialect *dialect, const int64_t *fields, Call *call) {
    HeddleGemm *gemm = &call->gemm;
    if (gemm->activation == HEDDLE_RELU && dialect->has_relu_masks)
        return "an auxiliary matrix of bits";
    gemm->aux_type = fields[AUX_TYPE] == dialect->unset_type
                         ? gemm->type_d
                         : (HeddleType)meaning_of(data_types, fields[AUX_TYPE]);
    if (!gemm->aux_type || is_narrow(gemm->aux_type) || fields[AUX_SCALE] || fields[AUX_AMAX])
        return "an auxiliary matrix that is narrow or scaled";
    if (fields[AUX_LD] < gemm->m || (gemm->batch > 1 && fields[AUX_STRIDE] <= 0))
        return INVALID_ARGUMENTS;
    gemm->ld_aux = fields[AUX_LD];
    gemm->stride_aux = gemm->batch > 1 ? fields[AUX_STRIDE] : 0;
    call->operands.aux = pointer_in(fields, AUX);
    gemm->alignments.aux = odd_alignment(call->operands.aux);
    return NULL;
}

static const char *describe_forward_epilogue(const LtDialect *dialect, const int64_t *fields,
                                             Call *call) {
    HeddleGemm *gemm = &call->gemm;
    int64_t code = fields[EPILOGUE];
    gemm->activation = meaning_of(dialect->activations, code & ~(WITH_BIAS | WITH_AUXILIARY));
    if (!gemm->activation && code != WITH_BIAS)
        return "an epilogue that Heddle does not know";
    if (gemm->activation == HEDDLE_CLAMP) {
        memcpy(&gemm->activation_arg[0], &fields[ACTIVATION_LOW], sizeof(float));
        memcpy(&gemm->activation_arg[1], &fields[ACTIVATION_HIGH], sizeof(float));
    } else if (gemm->activation && (fields[ACTIVATION_LOW] || fields[ACTIVATION_HIGH])) {
        return "arguments to an activation other than clamp";
    }
    return (code & WITH_AUXILIARY ? describe_aux(dialect, fields, call) : NULL)
               ?: (code & WITH_BIAS ? describe_bias(dialect, fields, call) : NULL);
}

static const char *describe_epilogue(const LtDialect *dialect, const LtObjects *objects,
                                     Call *call) {
    const int64_t *fields = objects->descriptor->fields;
    HeddleGemm *gemm = &call->gemm;
    int64_t code = fields[EPILOGUE];
    call->operands.amax = pointer_in(fields, AMAX);
    gemm->amax = call->operands.amax;
    if (code == PLAIN && !gemm->amax)
        return NULL;
    if (is_row_major(objects->d) || gemm->type_a == HEDDLE_I8)
        return "an epilogue on integers, or on a row-major D";
    switch (code) {
    case PLAIN: return NULL;
    case BIAS_GRADIENT_OF_A:
        return describe_bias_gradient(dialect, fields, HEDDLE_BIAS_SOURCE_A, call);
    case BIAS_GRADIENT_OF_B:
        return describe_bias_gradient(dialect, fields, HEDDLE_BIAS_SOURCE_B, call);
    case DRELU:
    case DRELU | WITH_BIAS_GRADIENT:
    case DGELU:
    case DGELU | WITH_BIAS_GRADIENT:
        gemm->gradient = true;
        gemm->activation = (code & ~WITH_BIAS_GRADIENT) == DRELU ? HEDDLE_RELU : HEDDLE_GELU;
        return describe_aux(dialect, fields, call)
                   ?: (code & WITH_BIAS_GRADIENT
                           ? describe_bias_gradient(dialect, fields, HEDDLE_BIAS_SOURCE_D, call)
                           : NULL);
    default: return describe_forward_epilogue(dialect, fields, call);
    }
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

    gemm->alpha_vector = fields[POINTER_MODE] == ALPHA_VECTOR;
    if (gemm->alpha_vector) {
        operands->alpha_vector = ((const LtArguments *)call->arguments)->alpha;
        gemm->alignments.alpha_vector = odd_alignment(operands->alpha_vector);
    }
    bool has_many = gemm->scale_a > HEDDLE_SCALE_SCALAR || gemm->scale_b > HEDDLE_SCALE_SCALAR ||
                    gemm->alpha_vector;
    return has_many && gemm->batch > 1 ? "vector or block scales in a batch" : NULL;
}

const char *describe_lt_call(const LtDialect *dialect, const LtObjects *objects, Call *call) {
    if (!objects->descriptor || !objects->a || !objects->b || !objects->c || !objects->d)
        return "a descriptor that Heddle cannot read";
    int64_t pointer_mode = objects->descriptor->fields[POINTER_MODE];
    if (pointer_mode != ON_HOST && pointer_mode != ON_DEVICE &&
        !(pointer_mode == ALPHA_VECTOR && dialect->has_alpha_vector))
        return "a pointer mode that Heddle does not have";
    return objects->descriptor->unserved
               ?: check_layouts(dialect, objects)
               ?: describe_matrices(dialect, objects, call)
               ?: describe_epilogue(dialect, objects, call)
               ?: describe_scales(dialect, objects, call);
}
