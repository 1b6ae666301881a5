/* Planning for groups, whose sizes only the device knows. A configuration is chosen for usual
 * sizes, and its launches are made for any. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"

#include <math.h>

/* Without a hint, columns fall into groups as if at random; but routers have their favourites. */
static GroupSizes usual_sizes(const HeddleGemm *gemm) {
    const double crowded_share = 0.03;
    int64_t most = gemm->groups_along_k ? gemm->k : gemm->n;
    double groups = (double)gemm->batch, length = (double)most, hint = gemm->usual_group_size;
    if (gemm->grouping == HEDDLE_GROUP_BLOCKS) {
        most = MIN(gemm->group_unit, most);
        return (GroupSizes){ceil(length / (double)most), (double)most, .most = most};
    }
    GroupSizes sizes = {fmin(groups * -expm1(-length / groups), length), .most = most};
    if (gemm->grouping == HEDDLE_GROUP_COUNTS) {
        sizes.most /= gemm->batch;
        sizes.count = groups;
        hint = hint > 0 ? hint : ceil((double)sizes.most / 2);
    } else if (hint > 0 || groups < 2) {
        sizes.count = fmin(groups, ceil(length / fmax(hint, 1)));
    }
    sizes.mean = fmin(hint > 0 ? hint : length / sizes.count, (double)sizes.most);
    sizes.deviation = sqrt(fmin(sizes.mean, length / groups) * (1 - 1 / groups));
    sizes.crowded_columns = crowded_share * fmin(sizes.mean * sizes.count, (double)sizes.most);
    return sizes;
}

const Planner *assume_usual_groups(Planner *planner, UsualGroups *usual) {
    if (!planner->gemm->grouping || !planner->problem->operands[GEMM_A].type)
        return planner;
    GroupSizes sizes = usual_sizes(planner->gemm);
    *usual = (UsualGroups){*planner, *planner->gemm};
    usual->planner.gemm = &usual->gemm;
    if (planner->gemm->groups_along_k) {
        usual->gemm.k = (int64_t)ceil(sizes.mean);
    } else {
        usual->planner.sizes = sizes;
        usual->gemm.batch = MAX(llround(sizes.count), 1);
        usual->planner.operands[1].rows = usual->planner.scales[1].rows = usual->gemm.n =
            MIN((int64_t)ceil(sizes.mean + sizes.deviation), sizes.most);
    }
    return planner->usual = &usual->planner;
}

HeddleStatus keep_groups_whole(const Planner *planner, HeddleConfig *wanted) {
    if (!planner->gemm->grouping)
        return HEDDLE_OK;
    if (wanted->split_k > 1 || wanted->stream_k > 0)
        return fail(HEDDLE_UNSUPPORTED, "a grouped GEMM cannot split K among workgroups");
    wanted->split_k = 1;
    wanted->stream_k = -1;
    return HEDDLE_OK;
}

int64_t tile_columns(const HeddleGemm *gemm, int64_t n, int64_t width) {
    if (!gemm_groups_columns(gemm))
        return ceil_div(n, width);
    if (gemm->grouping == HEDDLE_GROUP_ENDS)
        return (n + MIN(gemm->batch, n) * (width - 1)) / width;
    int64_t room = gemm->grouping == HEDDLE_GROUP_BLOCKS ? gemm->group_unit : n / gemm->batch;
    return ceil_div(n, MAX(room, 1)) * ceil_div(room, width);
}

/* A group has one for each multiple of the width that its size passes. */
int64_t expected_tile_columns(const GroupSizes *sizes, int64_t width) {
    const double logistic_fit = 1.7; /* to the normal distribution */
    const double uneven_share =
        sizes->deviation > 0 ? 0.25 : 0; /* of calls, whose sizes are anything */
    double uneven = sizes->mean / (double)width + 0.5, each = uneven;
    if (sizes->deviation < (double)width) {
        int64_t first = MAX((int64_t)each - 3, 1);
        each = (double)first;
        for (int64_t passed = first * width; passed < MIN((first + 6) * width, sizes->most);
             passed += width)
            each += 1 / (1 + exp(logistic_fit * ((double)passed + 0.5 - sizes->mean) /
                                 fmax(sizes->deviation, 0.01)));
    }
    each += uneven_share * (fmax(uneven, 1) - each);
    return MAX(llround(sizes->count * each + sizes->crowded_columns / (double)width), 1);
}

void classify_indexed(const Planner *planner, GemmOperand operand, OperandClass *class) {
    const Storage *storage = &planner->problem->operands[operand];
    bool is_vector =
        storage->shape == SHAPE_PER_COLUMN ||
        (storage->role == ROLE_BLOCK_SCALE && storage->shape == SHAPE_BLOCKS && !storage->inner);
    int64_t ld_bytes = is_vector ? type_bits(storage->type) / 8 : storage_ld_bytes(storage);
    class->indices = operand_indices(planner->gemm, storage, operand);
    if (!class->indices)
        return;
    bool far = rows_are_far(ld_bytes, 0, is_vector ? storage->rows : storage->columns);
    class->ld_class = far ? LD_FAR : LD_NEAR;
    class->ld_log2 = far ? 0 : (uint8_t)ceil_log2(ld_bytes);
}

void classify_experts(const Planner *planner, GemmClass *kernel) {
    const HeddleGemm *gemm = planner->gemm;
    kernel->gate = gemm->gate;
    kernel->gate_has_limit = gemm->gate_limit > 0;
    kernel->gates_interleave = gemm->gate_order == HEDDLE_GATES_INTERLEAVED;
    kernel->grouping = gemm->grouping;
    kernel->groups_along_k = gemm->groups_along_k;
    kernel->wide_groups = gemm->wide_groups;
    kernel->group_unit = (uint16_t)gemm->group_unit;
    kernel->gather_divisor = (uint16_t)gemm->gather_divisor;
    if (gemm->grouping && gemm->grouping != HEDDLE_GROUP_BLOCKS)
        kernel->groups_log2 = (uint8_t)ceil_log2(gemm->batch);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        OperandClass *class = &kernel->operands[operand];
        if (storage->role == ROLE_INDICES)
            *class = (OperandClass){storage->type, storage->role};
        if (!class->type)
            continue;
        class->has_halves = operand_has_halves(gemm, storage, operand);
        if (gemm->grouping)
            class->strided = storage->stride != 0;
        /* A copy has been gathered already. */
        bool is_copied = planner->repacks[1] && kernel->stages > 1;
        if (operand == GEMM_B && is_copied)
            continue;
        /* A K step's scales start where their operand does. */
        if (operand_indices(gemm, storage, operand) == GEMM_GATHER && repeats_columns(gemm) &&
            !(is_copied && storage->role == ROLE_BLOCK_SCALE))
            class->repeats = true;
        else
            classify_indexed(planner, operand, class);
    }
}
