#include "gemm/experts.h"

#include "gemm/operands.h"
#include "graph/staging_geometry.h"
#include "graph/tensor_map.h"
#include "support/status.h"

#include <inttypes.h>
#include <math.h>

const char *const gate_names[] = {"none", "silu", "gelu", "oss", NULL};
const char *const gate_order_names[] = {"gates-first", "ups-first", "interleaved", NULL};
const char *const grouping_names[] = {"none", "ends", "counts", "blocks", NULL};

static bool comes_after_gate(OperandRole role) {
    return role == ROLE_INPUT || role == ROLE_RESULT_SCALE || role == ROLE_RESULT ||
           role == ROLE_QUANTISER;
}

bool operand_has_halves(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand) {
    /* Gates and ups that alternate lie in the same blocks. */
    bool is_shared = storage->row_block > 1 && gemm->gate_order == HEDDLE_GATES_INTERLEAVED;
    return gemm->gate && !is_shared && !comes_after_gate(storage->role) &&
           storage_axis_along(storage, operand, AXIS_M) == 0;
}

int64_t half_offset_bytes(const HeddleGemm *gemm, const Storage *storage, int inner,
                          int64_t ld_bytes, int half) {
    int64_t row = gemm->gate_order == HEDDLE_GATES_INTERLEAVED     ? half
                  : half == (gemm->gate_order == HEDDLE_UPS_FIRST) ? 0
                                                                   : gemm->m / 2;
    row /= storage_rows_together(storage, 0);
    return inner ? row * ld_bytes : row * type_bits(storage->type) / 8;
}

GemmOperand operand_indices(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand) {
    if (storage_axis_along(storage, operand, AXIS_N) < 0)
        return 0;
    if (operand_rows[operand].side)
        return gemm_gathers(gemm) ? GEMM_GATHER : 0;
    return gemm->scattered_columns ? GEMM_SCATTER : 0;
}

int64_t group_entries(const HeddleGemm *gemm) {
    return gemm->grouping == HEDDLE_GROUP_BLOCKS ? ceil_div(gemm->n, MAX(gemm->group_unit, 1))
                                                 : gemm->batch;
}

int64_t operand_length(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand,
                       int axis) {
    if (operand == GEMM_GROUPS)
        return group_entries(gemm) << gemm->wide_groups;
    GemmAxis along = operand_axis(operand, storage->role, axis);
    GemmOperand indices = along == AXIS_N ? operand_indices(gemm, storage, operand) : 0;
    if (indices == GEMM_GATHER)
        return gemm->gathered_columns ?: ceil_div(gemm->n, gemm->gather_divisor);
    if (indices == GEMM_SCATTER)
        return gemm->scattered_columns;
    return gemm_size(gemm, along) /
           (along == AXIS_M && comes_after_gate(storage->role) ? gemm_halves(gemm) : 1);
}

bool operand_is_per_group(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand) {
    if (!gemm->grouping || storage->role == ROLE_INDICES)
        return false;
    if (storage->shape == SHAPE_SCALAR)
        return operand == GEMM_SCALE_A && !gemm->groups_along_k;
    return ragged_axis(gemm, storage, operand) < 0;
}

static HeddleStatus settle_gate(HeddleGemm *gemm) {
    const float usual_oss_limit = 7;
    if ((unsigned)gemm->gate > HEDDLE_GATE_OSS)
        return fail(HEDDLE_INVALID, "the gate is %d, which is no HeddleGate", (int)gemm->gate);
    if (!gemm->gate) {
        gemm->gate_order = HEDDLE_GATES_FIRST;
        gemm->gate_limit = 0;
        return HEDDLE_OK;
    }
    if ((unsigned)gemm->gate_order > HEDDLE_GATES_INTERLEAVED)
        return fail(HEDDLE_INVALID, "gate_order is %d, which is no HeddleGateOrder",
                    (int)gemm->gate_order);
    if (gemm->activation)
        return fail(HEDDLE_INVALID, "a gate takes the place of an activation, but both are set");
    if (gemm->m % 2)
        return fail(HEDDLE_INVALID, "a gate needs as many gates as ups, but m is %" PRId64,
                    gemm->m);
    if (!isgreaterequal(gemm->gate_limit, 0))
        return fail(HEDDLE_INVALID, "gate_limit cannot be %g", gemm->gate_limit);
    if (gemm->gate_limit == 0)
        gemm->gate_limit = gemm->gate == HEDDLE_GATE_OSS ? usual_oss_limit : 0;
    return HEDDLE_OK;
}

static HeddleStatus check_groups(const HeddleGemm *gemm) {
    if (gemm->groups_along_k && gemm->grouping != HEDDLE_GROUP_ENDS)
        return fail(HEDDLE_UNSUPPORTED, "groups along k can be given only by their ends");
    if ((gemm->groups_along_k ? gemm->k : gemm->n) >= RAGGED_EDGE)
        return fail(HEDDLE_UNSUPPORTED, "the axis that groups cut must be shorter than %d",
                    RAGGED_EDGE);
    if (gemm->grouping == HEDDLE_GROUP_BLOCKS)
        return HEDDLE_OK;
    if (gemm->batch > HEDDLE_MAX_GROUPS)
        return fail(HEDDLE_UNSUPPORTED,
                    "there can be %d groups by ends or counts, not %" PRId64
                    "; blocks have no limit",
                    HEDDLE_MAX_GROUPS, gemm->batch);
    if (gemm->grouping == HEDDLE_GROUP_ENDS && !is_power_of_two(gemm->group_unit))
        return fail(HEDDLE_INVALID, "with ends, group_unit is a power of two, not %d",
                    gemm->group_unit);
    if (gemm->grouping == HEDDLE_GROUP_COUNTS && gemm->batch && gemm->n % gemm->batch)
        return fail(HEDDLE_INVALID,
                    "with counts, each of the %" PRId64 " groups has equal room, but n is %" PRId64,
                    gemm->batch, gemm->n);
    return HEDDLE_OK;
}

static HeddleStatus settle_groups(HeddleGemm *gemm) {
    if ((unsigned)gemm->grouping > HEDDLE_GROUP_BLOCKS)
        return fail(HEDDLE_INVALID, "the grouping is %d, which is no HeddleGrouping",
                    (int)gemm->grouping);
    if (!gemm->grouping) {
        gemm->group_unit = gemm->usual_group_size = 0;
        gemm->wide_groups = false;
        return gemm->groups_along_k
                   ? fail(HEDDLE_INVALID, "groups_along_k is set, but the grouping is not")
                   : HEDDLE_OK;
    }
    gemm->group_unit = gemm->grouping == HEDDLE_GROUP_COUNTS ? 1 : MAX(gemm->group_unit, 1);
    return check_groups(gemm);
}

HeddleStatus settle_experts(HeddleGemm *gemm) {
    enum { MOST_TOGETHER = 1 << 15 };
#define COUNT(field, most)        \
    {                             \
        #field, gemm->field, most \
    }
    const struct {
        const char *name;
        int32_t value, most;
    } counts[] = {COUNT(group_unit, MOST_TOGETHER), COUNT(usual_group_size, INT32_MAX),
                  COUNT(gathered_columns, MAX_GEMM_SIZE), COUNT(gather_divisor, MOST_TOGETHER),
                  COUNT(scattered_columns, MAX_GEMM_SIZE)};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].value < 0 || counts[i].value > counts[i].most)
            return fail(HEDDLE_INVALID, "%s is %d, not from 0 to %d", counts[i].name,
                        counts[i].value, counts[i].most);
    if (gemm->gather_divisor == 1)
        gemm->gather_divisor = 0;
    if (gemm_gathers(gemm) && gemm->trans_b)
        return fail(HEDDLE_UNSUPPORTED, "a gathered B cannot be transposed: each of its columns "
                                        "must lie together");
    TRY(settle_gate(gemm));
    return settle_groups(gemm);
}

/* How many elements along the axis share a byte, a scale or a swizzled row. */
static int64_t indivisible_run(const Storage *storage, GemmOperand operand, int axis) {
    bool along_k = operand_axis(operand, storage->role, axis) == AXIS_K;
    if (storage->shape == SHAPE_SWIZZLED)
        return along_k ? SWIZZLED_BLOCKS * storage->block : SWIZZLED_ROWS;
    int64_t in_byte = axis == storage->inner ? 8 / alignment_of(type_bits(storage->type), 8) : 1;
    return in_byte * (along_k ? storage->block : storage_rows_together(storage, axis));
}

HeddleStatus check_expert_operand(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    const Storage *storage = &problem->operands[operand];
    const char *name = gemm_operand_title(operand);
    int ragged = ragged_axis(gemm, storage, operand);
    if (storage->shape == SHAPE_SWIZZLED &&
        (ragged >= 0 || (operand_rows[operand].side && gemm_is_routed(gemm))))
        return fail(HEDDLE_UNSUPPORTED, "%s is pre-swizzled, so groups or indices cannot cut it",
                    name);
    int64_t run = ragged < 0 ? 1 : indivisible_run(storage, operand, ragged);
    if (run > 1 && (gemm->group_unit % run))
        return fail(HEDDLE_UNSUPPORTED,
                    "%s can be cut only at multiples of %" PRId64 ", but groups start at any of %d",
                    name, run, gemm->group_unit);
    if (!operand_has_halves(gemm, storage, operand) || (operand == GEMM_C && gemm->beta == 0))
        return HEDDLE_OK;
    run = indivisible_run(storage, operand, 0);
    if ((gemm->gate_order == HEDDLE_GATES_INTERLEAVED ? 1 : gemm->m / 2) % run)
        return fail(HEDDLE_UNSUPPORTED,
                    "%s keeps %" PRId64 " rows together, so its gates and ups must lie apart, and "
                    "each be a multiple of that",
                    name, run);
    return HEDDLE_OK;
}
