#include "runtime/estimate.h"

#include "gemm/operands.h"
#include "gemm/row_major.h"
#include "support/status.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Problem *problem;
    const Plan *plan;
    CompileOptions compile;
    HeddleEstimateOptions estimate;
    HeddleEmuMemory *memory;
    HeddleOperands operands;
    const HeddleOperands *indices;
} Job;

static HeddleStatus reserve_operands(Job *job) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(job->problem, operand);
        uint64_t bytes = storage_bytes(&storage);
        if (!bytes)
            continue;
        void *start;
        bool steers = storage.role == ROLE_INDICES;
        TRY((steers ? heddle_emu_allocate : heddle_emu_reserve)(job->memory, bytes, &start));
        if (steers)
            memcpy(start, gemm_operand_get(job->indices, operand), bytes);
        if (is_pointer_array(&job->problem->gemm, operand)) {
            const void *first = start;
            TRY(heddle_emu_allocate(job->memory, pointer_array_bytes(&job->problem->gemm), &start));
            fill_pointer_array(job->problem, operand, first, start);
        }
        gemm_operand_set(&job->operands, operand, start);
    }
    if (job->plan->workspace_bytes)
        TRY(heddle_emu_reserve(job->memory, job->plan->workspace_bytes, &job->operands.workspace));
    return HEDDLE_OK;
}

HeddleStatus plan_estimate_add(PlanEstimate *estimate, const HeddleEmuLaunch *launch,
                               const HeddleEstimateOptions *options) {
    HeddleEstimate *added = &estimate->launches[estimate->launch_count];
    TRY(heddle_estimate(launch, options, added));
    estimate->cycles += added->cycles;
    estimate->microseconds += added->microseconds;
    estimate->lds_conflict_cycles += added->lds_conflict_cycles;
    if (added->matrix_cycles > estimate->launches[estimate->main_launch].matrix_cycles)
        estimate->main_launch = estimate->launch_count;
    estimate->launch_count++;
    return HEDDLE_OK;
}

static HeddleStatus estimate_launch(const Job *job, uint32_t index, PlanEstimate *out) {
    const Launch *planned = &job->plan->launches[index];
    Compiled compiled;
    TRY(compile_gemm(&planned->kernel, &job->compile, &compiled));
    HeddleStatus status = heddle_emu_load(compiled.bytes, compiled.size, &out->objects[index]);
    free(compiled.bytes);
    TRY(status);

    GemmCall call = gemm_call(job->problem, job->plan, &job->operands);
    ArgumentBlock arguments;
    plan_arguments(&call, index, &compiled.arguments, &arguments);
    HeddleEmuLaunch launch = {.memory = job->memory,
                              .grid = {planned->grid[0], planned->grid[1], planned->grid[2]},
                              .block = {compiled.block_threads, 1, 1},
                              .kernarg = arguments.bytes,
                              .kernarg_bytes = compiled.arguments.bytes};
    TRY(heddle_emu_kernel(out->objects[index], compiled.name, &launch.kernel));
    return plan_estimate_add(out, &launch, &job->estimate);
}

static HeddleStatus estimate_launches(Job *job, PlanEstimate *out) {
    TRY(reserve_operands(job));
    for (uint32_t i = 0; i < job->plan->launch_count; i++)
        TRY(estimate_launch(job, i, out));
    /* The launches are those of the first slice. */
    const HeddleGemm *gemm = &job->problem->gemm;
    const ProblemSlice *slice = &job->plan->slice;
    if (slice->count > 1) {
        double slices = (double)(gemm->m * gemm->n * gemm->batch) /
                        (double)(slice->size[0] * slice->size[1] * slice->size[2]);
        out->cycles *= slices;
        out->microseconds *= slices;
        out->lds_conflict_cycles *= slices;
    }
    return HEDDLE_OK;
}

HeddleStatus estimate_plan(const Problem *problem, const Machine *machine, const Plan *plan,
                           const HeddleOperands *indices, const CompileOptions *options,
                           bool timeline, PlanEstimate *out) {
    *out = (PlanEstimate){0};
    if (machine->target->id != TARGET_GFX950)
        return fail(HEDDLE_UNSUPPORTED, "the cycle model is of gfx950, not of %s",
                    machine->target->name);
    Problem turned;
    Job job = {.problem = column_major_problem(problem, &turned),
               .plan = plan,
               .compile = options ? *options : (CompileOptions){0},
               .estimate = {.cu_count = machine->cu_count, .timeline = timeline},
               .operands = {.struct_size = sizeof job.operands},
               .indices = indices};
    job.compile.emit = EMIT_OBJECT;
    TRY(heddle_emu_memory_create(&job.memory));
    HeddleStatus status = estimate_launches(&job, out);
    heddle_emu_memory_destroy(job.memory);
    if (status != HEDDLE_OK)
        plan_estimate_free(out);
    return status;
}

void plan_estimate_free(PlanEstimate *estimate) {
    for (uint32_t i = 0; i < MAX_LAUNCHES; i++) {
        heddle_estimate_free(&estimate->launches[i]);
        heddle_emu_unload(estimate->objects[i]);
    }
    *estimate = (PlanEstimate){0};
}
