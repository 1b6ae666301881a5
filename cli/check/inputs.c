#include "cli/check/inputs.h"

#include "cli/check/patterns.h"
#include "cli/progress.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/types.h"

#include <math.h>

const char *const initialization_names[] = {"hpl",  "rand_int", "trig_float", "norm_dist",
                                            "zero", "exact",    "extreme",    NULL};

/* Types that would round most of [-0.5, 0.5] to zero use their whole range. */
static double spread_of(HeddleType type) {
    if (type == HEDDLE_I4)
        return 16;
    if (type == HEDDLE_I32)
        return 1 << 16;
    return type == HEDDLE_I8 || type_bits(type) < 8 ? 2 * number_max(type) : 1;
}

static double draw_element(HeddleType type, Initialization initialization, Random *random,
                           int64_t index) {
    switch (initialization) {
    case INIT_UNIFORM: return (random_fraction(random) - 0.5) * spread_of(type);
    case INIT_EXACT:
        return (double)random_between(random, 1, 3) * (random_bits(random) & 1 ? 1 : -1);
    case INIT_EXTREME:
    case INIT_INTEGERS: return (double)random_between(random, -3, 3);
    case INIT_TRIGONOMETRIC: return sin((double)index) * fmax(spread_of(type) / 2, 1);
    case INIT_NORMAL: {
        double radius = sqrt(-2 * log(1 - random_fraction(random)));
        return radius * cos(2 * M_PI * random_fraction(random)) * fmax(spread_of(type) / 6, 1);
    }
    default: return 0;
    }
}

/* Never zero, which would hide everything else. */
static double draw_scale(HeddleType type, Initialization initialization, Random *random) {
    if (type == HEDDLE_E8M0)
        return ldexp(1, (int)random_between(random, -2, 1));
    if (initialization == INIT_INTEGERS || initialization == INIT_EXACT)
        return (double)random_between(random, 1, 6) / 4;
    return 0.5 + random_fraction(random);
}

/* Zero leaves a term out. Exact data are there to show every term. */
static double draw_coefficient(Initialization initialization, Random *random) {
    return draw_element(HEDDLE_F32, initialization == INIT_EXACT ? INIT_EXACT : INIT_INTEGERS,
                        random, 0);
}

static void count_element(Progress *progress, int64_t *count) {
    enum { ELEMENTS_PER_ADVANCE = 1 << 16 };
    if (++*count % ELEMENTS_PER_ADVANCE == 0)
        progress_advance(progress, ELEMENTS_PER_ADVANCE);
}

static void fill_at_random(const Storage *storage, GemmOperand operand,
                           Initialization initialization, uint64_t seed, void *image,
                           Progress *progress) {
    Random random = {seed * GEMM_OPERAND_COUNT + operand};
    HeddleType type = storage->type;
    bool is_scale = role_is_scale(storage->role);
    int64_t count = operand;
    for (int64_t batch = 0; batch < storage->batch; batch++)
        for (int64_t column = 0; column < storage->columns; column++)
            for (int64_t row = 0; row < storage->rows; row++, count_element(progress, &count)) {
                int64_t index = storage_index(storage, row, column, batch);
                if (storage->role == ROLE_ZERO_POINT)
                    element_set(type, image, index,
                                (double)random_between(&random, 0, LARGEST_ZERO_POINT));
                else if (initialization == INIT_EXTREME && random_bits(&random) & 1)
                    packed_set(image, type_bits(type), index, extreme_code(type, &random));
                else if (storage->role == ROLE_COEFFICIENT)
                    element_set(type, image, index, draw_coefficient(initialization, &random));
                else
                    element_set(type, image, index,
                                is_scale ? draw_scale(type, initialization, &random)
                                         : draw_element(type, initialization, &random, count) +
                                               (type == HEDDLE_I4 ? I4_USUAL_ZERO : 0));
            }
}

static void fill_with_pattern(const Pattern *pattern, const PatternedOperand *operand,
                              const Storage *storage, void *image, Progress *progress) {
    const RowLayout *layout = &operand->layout;
    bool of_blocks = storage->role != ROLE_MULTIPLIED;
    __auto_type code = storage->role == ROLE_ZERO_POINT ? pattern->zero_point
                       : of_blocks                      ? pattern->block_scale
                                                        : pattern->element;
    int64_t length = of_blocks ? ceil_div(layout->k, scale_length(layout)) : layout->k, count = 0;
    for (int64_t batch = 0; batch < storage->batch; batch++)
        for (int64_t row = 0; row < layout->count; row += of_blocks ? scale_rows(layout) : 1) {
            int64_t key = row + (layout->matrix.stride ? batch * layout->count : 0);
            for (int64_t k = 0; k < length; k++, count_element(progress, &count))
                packed_set(image, type_bits(storage->type),
                           (of_blocks ? row_scale_index : row_element_index)(layout, row, k, batch),
                           code(operand, key, k));
        }
}

void inputs_fill(const Problem *problem, GemmOperand operand, Initialization initialization,
                 uint64_t seed, void *image) {
    Storage storage = problem_storage(problem, operand);
    bool of_scales = storage.role == ROLE_BLOCK_SCALE || storage.role == ROLE_ZERO_POINT;
    GemmOperand owner = of_scales ? GEMM_A + (GemmOperand)operand_rows[operand].side : operand;
    Progress progress;
    progress_start(&progress, "making an input",
                   (double)storage.rows * (double)storage.columns * (double)storage.batch);
    if (initialization >= INIT_EXACT && (owner == GEMM_A || owner == GEMM_B))
        fill_with_pattern(
            initialization == INIT_EXACT ? &exact_pattern : &extreme_pattern,
            &(PatternedOperand){row_layout(problem, owner), owner, &problem->gemm, seed}, &storage,
            image, &progress);
    else
        fill_at_random(&storage, operand, initialization, seed, image, &progress);
    progress_finish(&progress);
}
