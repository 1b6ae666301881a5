/* The problems to time: random ones like a model's, and those of a file. */
#include "support/integers.h"
#include "support/random.h"
#include "support/types.h"
#include "tests/bench/cublaslt/duel.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, const char *layout, HeddleType operands,
                   HeddleType result) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m, gemm.n = n, gemm.k = k;
    gemm.trans_a = layout[0] == 'T', gemm.trans_b = layout[1] == 'T';
    gemm.type_a = operands, gemm.type_d = result;
    gemm.scale_a = gemm.scale_b = operands == HEDDLE_F8 ? HEDDLE_SCALE_SCALAR : HEDDLE_SCALE_NONE;
    gemm.workspace_bytes = WORKSPACE_BYTES;
    return gemm;
}

/* A layer's weights are A, and n counts tokens. */
static Shape draw_serving(Random *random) {
    int64_t outputs = draw_size(random, 768, 32768, 128),
            inputs = draw_size(random, 768, 32768, 128);
    int64_t tokens = draw_size(random, 1, 4096, 1);
    HeddleType type = random_between(random, 0, 2) ? HEDDLE_BF16 : HEDDLE_F8;
    return (Shape){"serving", "forward", gemm_of(outputs, tokens, inputs, "TN", type, HEDDLE_BF16)};
}

/* A layer's backward pass. The widest are vocabularies. */
static Shape draw_training(Random *random) {
    int64_t inputs = draw_size(random, 1024, 11520, 128),
            outputs = draw_size(random, 1024, 92672, 128);
    int64_t tokens = draw_size(random, 512, 8192, 256), kind = random_between(random, 0, 3);
    if (kind < 2)
        return (Shape){"training", "dgrad",
                       gemm_of(inputs, tokens, outputs, "NN", HEDDLE_BF16, HEDDLE_BF16)};
    Shape shape = {"training", kind == 2 ? "wgrad" : "wgrad_accumulated",
                   gemm_of(inputs, outputs, tokens, "NT", HEDDLE_BF16, HEDDLE_F32)};
    shape.gemm.beta = kind == 3;
    return shape;
}

void shapes_draw(Arena *arena, uint64_t seed, int count, Shapes *shapes) {
    Random serving = {seed}, training = {random_bits(&serving)};
    for (int i = 0; i < 2 * count; i++)
        vec_push(arena, *shapes, i < count ? draw_serving(&serving) : draw_training(&training));
}

static void add_features(Arena *arena, const int64_t size[3], Shapes *shapes) {
#define ADD(name, layout, operands, result, ...)                                        \
    {                                                                                   \
        HeddleGemm gemm = gemm_of(size[0], size[1], size[2], layout, operands, result); \
        __VA_ARGS__;                                                                    \
        vec_push(arena, *shapes, (Shape){"features", name, gemm});                      \
    }
    const HeddleType bf16 = HEDDLE_BF16;
    ADD("plain", "TN", bf16, bf16)
    ADD("plain", "NN", bf16, bf16)
    ADD("plain", "NT", bf16, bf16)
    ADD("plain", "TN", HEDDLE_F8, HEDDLE_F8, gemm.type_c = bf16)
    ADD("amax", "TN", HEDDLE_F8, HEDDLE_F8, gemm.type_c = bf16, gemm.amax = true)
    ADD("gelu_aux_bias", "TN", bf16, bf16, gemm.activation = HEDDLE_GELU,
        gemm.aux_type = gemm.bias_type = bf16)
    ADD("dgelu", "NN", bf16, bf16, gemm.activation = HEDDLE_GELU, gemm.gradient = true,
        gemm.aux_type = bf16)
    ADD("dgelu_bgrad", "NN", bf16, bf16, gemm.activation = HEDDLE_GELU, gemm.gradient = true,
        gemm.aux_type = gemm.bias_gradient_type = bf16)
    ADD("bgrada", "NT", bf16, bf16, gemm.bias_gradient_type = bf16,
        gemm.bias_source = HEDDLE_BIAS_SOURCE_A)
    ADD("bgradb", "NT", bf16, bf16, gemm.bias_gradient_type = bf16,
        gemm.bias_source = HEDDLE_BIAS_SOURCE_B)
    ADD("i8", "TN", HEDDLE_I8, HEDDLE_I32)
    for (const char *const *layout = (const char *[]){"TN", "NN", NULL}; *layout; layout++) {
        ADD("tf32", *layout, HEDDLE_F32, HEDDLE_F32, gemm.compute_type = HEDDLE_XF32)
        ADD("f32", *layout, HEDDLE_F32, HEDDLE_F32)
        ADD("f64", *layout, HEDDLE_F64, HEDDLE_F64)
    }
#undef ADD
}

void shapes_of_features(Arena *arena, Shapes *shapes) {
    add_features(arena, (int64_t[]){4096, 4096, 4096}, shapes);
    add_features(arena, (int64_t[]){5120, 1536, 2304}, shapes);
}

static const char *cell(const Csv *csv, uint32_t row, const char *column) {
    const char *text = csv_text(csv, row, column);
    if (!text)
        arena_fail(csv->arena, HEDDLE_INVALID, "the file of shapes has no column %s", column);
    return text;
}

static HeddleType type_in(const Csv *csv, uint32_t row, const char *column) {
    const char *name = cell(csv, row, column);
    HeddleType type = HEDDLE_TYPE_NONE;
    (void)type_from_name(strcmp(name, "fp8") == 0 ? "f8" : name, &type);
    return type;
}

void shapes_read(Arena *arena, const char *path, Shapes *shapes) {
    Csv csv = csv_read(arena, path);
    for (uint32_t row = 0; row < csv.rows; row++) {
        HeddleType type = type_in(&csv, row, "type_a");
        if (type_bits(type) < 8)
            continue;
        const char layout[] = {*cell(&csv, row, "trans_a"), *cell(&csv, row, "trans_b")};
        HeddleGemm gemm = gemm_of(
            csv_number(&csv, row, "m"), csv_number(&csv, row, "n"), csv_number(&csv, row, "k"),
            layout, type == HEDDLE_XF32 ? HEDDLE_F32 : type, type_in(&csv, row, "type_d"));
        gemm.compute_type = type == HEDDLE_XF32 ? type : HEDDLE_TYPE_NONE;
        gemm.batch = csv_number(&csv, row, "batch");
        gemm.beta = csv_text(&csv, row, "beta") ? csv_number(&csv, row, "beta") : 0;
        if (MIN(MIN(gemm.m, gemm.n), MIN(gemm.k, gemm.batch)) < 1 || !gemm.type_d)
            arena_fail(arena, HEDDLE_INVALID, "row %u of %s is empty or has no type_d", row + 1,
                       path);
        vec_push(arena, *shapes,
                 (Shape){"file", cell(&csv, row, "name"), gemm, csv_text(&csv, row, "kernels")});
    }
}

const char *shape_describe(Arena *arena, const HeddleGemm *gemm) {
    return arena_printf(
        arena, "%" PRId64 "x%" PRId64 "x%" PRId64 "%s %c%c %s to %s%s", gemm->m, gemm->n, gemm->k,
        gemm->batch > 1 ? arena_printf(arena, ", %" PRId64 " times,", gemm->batch) : "",
        "NT"[gemm->trans_a], "NT"[gemm->trans_b], type_name(gemm->type_a), type_name(gemm->type_d),
        gemm->beta != 0 ? arena_printf(arena, ", beta %g", gemm->beta) : "");
}
