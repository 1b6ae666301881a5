/* The launches that sort a layer's slots and combine their results. sort.c and combine.c say what
 * their operands hold. */
#include "gemm/layer.h"

#include "gemm/operands.h"
#include "gemm/plan/planner.h"

static Launch *add_step(const Layer *layer, const Machine *machine, const Problem *problem,
                        Plan *plan, GemmPart part, TilePolicy policy) {
    Launch *launch =
        add_launch(&(Planner){.machine = machine, .target = machine->target}, plan, part, policy);
    GemmClass *kernel = &launch->kernel;
    kernel->wide_groups = layer->wide_ids;
    kernel->top_k = (uint8_t)layer->top_k;
    kernel->tile[0] = kernel->tile[1] = kernel->waves[1] = 1;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        kernel->operands[operand].type = problem->operands[operand].type;
    return launch;
}

static void plan_sort(const Layer *layer, const Machine *machine, Problem *problem, Plan *plan) {
    enum { SLOTS_OF_FEW_WAVES = 2048, MANY_WAVES = 16 };
    int64_t slots = layer->gemms[0].n;
    Storage *operands = problem->operands;
    operands[GEMM_GATHER] = operands[GEMM_SCATTER] = operands[GEMM_D] =
        layer_slots(layer, GEMM_SCATTER);
    operands[GEMM_D].rows = operands[GEMM_D].ld = layer->experts;
    Launch *launch = add_step(layer, machine, problem, plan, PART_SORT, TILES_GRID);
    launch->kernel.waves[0] =
        (uint8_t)(slots > SLOTS_OF_FEW_WAVES ? MANY_WAVES : machine->target->simds);
    launch->grid[0] = launch->size[AXIS_M] = (int32_t)layer->experts;
    launch->size[AXIS_N] = (int32_t)slots;
}

static HeddleStatus plan_combine(const Layer *layer, const Machine *machine, Problem *problem,
                                 Plan *plan) {
    enum { THREADS = 128 };
    const Target *target = machine->target;
    Storage *operands = problem->operands, *results = &operands[GEMM_C];
    *results = operands[GEMM_D] = layer->down.operands[GEMM_D];
    results->role = ROLE_ADDEND;
    results->columns = layer->gemms[1].n;
    results->ld = layer->gemms[1].ldd;
    operands[GEMM_SCATTER] = layer->sorts ? layer_slots(layer, GEMM_SCATTER) : (Storage){0};
    operands[GEMM_ROUTING] = layer_slots(layer, GEMM_ROUTING);
    problem->gemm.alignments.c = FULL_ALIGNMENT;
    problem->gemm.alignments.routing_weights = 1;

    Launch *launch = add_step(layer, machine, problem, plan, PART_COMBINE, TILES_BANDED);
    GemmClass *kernel = &launch->kernel;
    int run = target->access_bytes * 8 / type_bits(results->type);
    kernel->waves[0] = (uint8_t)(THREADS / target->lanes);
    kernel->tile[0] = (uint16_t)(THREADS * run);
    kernel->multiple[AXIS_M] = (uint16_t)(results->rows % run ? 1 : run);
    for (GemmOperand operand = GEMM_D; operand <= GEMM_C; operand++)
        kernel->operands[operand] = (OperandClass){
            results->type,
            operands[operand].role,
            SHAPE_MATRIX,
            .block = 1,
            .ld_class = storage_ld_bytes(&operands[operand]) > near_ld_limit(1) ? LD_FAR : LD_NEAR,
            .aligned =
                rows_are_aligned(&(Planner){problem, &problem->gemm, machine, target}, operand)};
    launch->size[AXIS_M] = (int32_t)results->rows;
    launch->size[AXIS_N] = launch->tiles[1] = (int32_t)layer->tokens;
    launch->band = launch->tiles[0] = (int32_t)ceil_div(results->rows, kernel->tile[0]);
    if (launch->tiles[0] * layer->tokens >
        most_workgroups(&(Planner){.target = target}, kernel->waves[0]))
        return fail(HEDDLE_UNSUPPORTED, "the layer's result is too large for one launch");
    launch->grid[0] = (uint32_t)(launch->tiles[0] * layer->tokens);
    return HEDDLE_OK;
}

HeddleStatus plan_layer_step(const Layer *layer, LayerStep step, const Machine *machine,
                             Problem *problem, Plan *plan) {
    *problem = (Problem){.gemm = {.alignment = layer->down.gemm.alignment,
                                  .alignments.d = layer->down.gemm.alignments.d}};
    problem->operands[GEMM_GROUPS] = layer_slots(layer, GEMM_GROUPS);
    *plan = (Plan){.slice = {.size[2] = layer->experts, .count = 1}};
    if (step == STEP_COMBINE)
        return plan_combine(layer, machine, problem, plan);
    plan_sort(layer, machine, problem, plan);
    return HEDDLE_OK;
}
