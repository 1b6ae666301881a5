#include "cli/check/inputs.h"

#include "support/numbers.h"
#include "support/random.h"

#include <math.h>

const char *const initialization_names[] = {"hpl",       "rand_int", "trig_float",
                                            "norm_dist", "zero",     NULL};

/* Types that would round most of [-0.5, 0.5] to zero use their whole range. */
static double spread_of(HeddleType type) {
    if (type == HEDDLE_I32)
        return 1 << 16;
    return type == HEDDLE_I8 || type_bits(type) < 8 ? 2 * number_max(type) : 1;
}

static double draw_element(HeddleType type, Initialization initialization, Random *random,
                           int64_t index) {
    switch (initialization) {
    case INIT_UNIFORM: return (random_fraction(random) - 0.5) * spread_of(type);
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
    if (initialization == INIT_INTEGERS)
        return (double)random_between(random, 1, 6) / 4;
    return 0.5 + random_fraction(random);
}

void inputs_fill(const Problem *problem, GemmOperand operand, Initialization initialization,
                 uint64_t seed, void *image) {
    Storage storage = problem_storage(problem, operand);
    Random random = {seed * GEMM_OPERAND_COUNT + operand};
    bool is_scale = operand >= GEMM_SCALE_A && operand <= GEMM_SCALE_D;
    int64_t count = operand;
    for (int64_t batch = 0; batch < storage.batch; batch++)
        for (int64_t column = 0; column < storage.columns; column++)
            for (int64_t row = 0; row < storage.rows; row++)
                element_set(storage.type, image, storage_index(&storage, row, column, batch),
                            is_scale
                                ? draw_scale(storage.type, initialization, &random)
                                : draw_element(storage.type, initialization, &random, count++));
}
