#include "packed.h"

#include "checks.h"

#include <inttypes.h>

static int64_t blocks_in(int64_t size, int64_t block) {
    return (size + block - 1) / block;
}

static bool covers(const View *scales, const View *factor, int64_t rows, int64_t length) {
    return scales->rank == factor->rank && scales->rank >= 2 &&
           view_sizes_match(scales, factor, scales->rank - 2) &&
           view_size_from_end(scales, 2) == blocks_in(view_size_from_end(factor, 2), rows) &&
           view_size_from_end(scales, 1) == blocks_in(view_size_from_end(factor, 1), length);
}

bool try_block_scale(Scale *scale, const View *factor) {
    int16_t rows = covers(scale->values, factor, 1, FP8_BLOCK) ? 1 : FP8_BLOCK;
    if (!covers(scale->values, factor, rows, FP8_BLOCK))
        return false;
    *scale = (Scale){scale->values, HEDDLE_SCALE_BLOCKWISE, {rows, FP8_BLOCK, HEDDLE_F32}};
    return true;
}

void take_packing(Call *call, const TorchValue *arguments, Packing *packing, Product *product) {
    product->right_scale.values =
        call_take_optional(call, "the tensor of scales", arguments[0], &packing->scales);
    product->zero_points =
        call_take_optional(call, "the tensor of zero points", arguments[1], &packing->zeros);
    packing->type = (HeddleType)arguments[2].integer;
    packing->block = arguments[3].integer;
    product->packing = product->right_scale.values ? packing : NULL;
}

static bool state_codes(Call *call, View *weight, HeddleType type) {
    static const Dtype dtypes[] = {{"int4", HEDDLE_I4}, {"mxfp4", HEDDLE_F4}, {"fp8", HEDDLE_F8}};
    if (!check_dtype(call, weight, "uint8"))
        return false;
    if (weight->rank < 2 || !view_is_contiguous(weight))
        return call_fail(call, "%s is packed, so its codes must be contiguous matrices",
                         weight->name);
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++)
        if (dtypes[i].type == type) {
            weight->dtype = &dtypes[i];
            weight->sizes[weight->rank - 1] *= type == HEDDLE_F8 ? 1 : 2;
            view_pack(weight);
            return true;
        }
    return call_fail(call, "%s is packed in no known format", weight->name);
}

static bool state_weight_scales(Call *call, Product *product) {
    const Packing *packing = product->packing;
    const View *weight = product->right, *zeros = product->zero_points;
    View *scales = product->right_scale.values;
    int16_t rows = packing->type == HEDDLE_F8 ? FP8_BLOCK : 1;
    if (packing->block < 1 || packing->block > FP8_BLOCK ||
        !covers(scales, weight, rows, packing->block))
        return call_fail(call, "%s is %s in blocks of %dx%" PRId64 ", but its scales are %s",
                         weight->name, view_shape(weight).text, rows, packing->block,
                         view_shape(scales).text);
    if (zeros && !covers(zeros, weight, rows, packing->block))
        return call_fail(call, "%s has scales %s, but zero points %s", weight->name,
                         view_shape(scales).text, view_shape(zeros).text);
    bool is_mx = packing->type == HEDDLE_F4;
    product->right_scale =
        (Scale){scales,
                HEDDLE_SCALE_BLOCKWISE,
                {rows, (int16_t)packing->block, is_mx ? HEDDLE_E8M0 : scales->dtype->type}};
    return (is_mx ? check_dtype(call, scales, "uint8") : check_wide_float(call, scales)) &&
           (!zeros || check_dtype(call, zeros, "uint8"));
}

bool state_weight(Call *call, Product *product) {
    const View *x = product->left;
    View *weight = product->right;
    if (!product->packing)
        return check_same_dtype(call, x, weight);
    if (!state_codes(call, weight, product->packing->type) || !state_weight_scales(call, product))
        return false;
    if (!quantises_tokens(product))
        return x->dtype->type == HEDDLE_BF16 || x->dtype->type == HEDDLE_F16 ||
               call_fail(call, "%s is %s, so %s must be bfloat16 or float16, not %s", weight->name,
                         weight->dtype->name, x->name, x->dtype->name);
    View *scales = &product->packing->token_scales;
    *scales = (View){"the tokens' scales", .dtype = dtype_named("float32")};
    view_append(scales, view_count(x, 0, x->rank - 1));
    view_append(scales, blocks_in(view_size_from_end(x, 1), FP8_BLOCK));
    view_pack(scales);
    product->left_scale = (Scale){scales, HEDDLE_SCALE_BLOCKWISE, {1, FP8_BLOCK, HEDDLE_F32}};
    return true;
}

/* A GEMM fetches them fastest with those of a block together, unless a layer gathers its tokens. */
static bool allocate_token_scales(Call *call, const Product *product, HeddleBlocks *blocks) {
    View *scales = product->left_scale.values;
    *blocks = product->left_scale.blocks;
    if (product->groups && !product->ends)
        return call_allocate(call, scales);
    blocks->row_stride = 1;
    blocks->block_stride = scales->sizes[0];
    view_transpose(scales);
    bool allocated = call_allocate(call, scales);
    view_transpose(scales);
    return allocated;
}

bool quantise_tokens(Call *call, const Product *product) {
    if (!quantises_tokens(product))
        return true;
    View *x = product->left, *scales = product->left_scale.values;
    if (!call_make_contiguous(call, x))
        return false;
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    gemm.m = view_size_from_end(x, 1);
    gemm.n = scales->sizes[0];
    gemm.beta = 1;
    gemm.type_c = x->dtype->type;
    gemm.alignments.c = view_alignment(x);
    gemm.type_d = HEDDLE_F8;
    operands.c = x->data;
    x->dtype = dtype_named("float8_e4m3fn");
    if (!call_allocate(call, x) || !allocate_token_scales(call, product, &gemm.blocks_d))
        return false;
    operands.d = x->data;
    operands.block_scale_d = scales->data;
    return call_launch(call, &gemm, operands);
}
