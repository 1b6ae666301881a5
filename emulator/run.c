/* Checks a launch as HIP would, and lays out what its workgroups share. */
#include "emulator/checks.h"
#include "emulator/decode.h"

#include "support/numbers.h"

#include <stdlib.h>

enum {
    MAX_GRID_YZ = 65536,
    MAX_SCRATCH_BYTES = 1 << 17,
    MAX_USER_SGPRS = 16,
    PACKET_BYTES = 64,
    KERNARG_SLACK = 64, /* compilers widen the load of the last arguments */
    CHIP_CUS = 256,
    SIMDS = 4,
    WAVE_SLOTS = 8,
    LDS_GRANULE = 1280,
    SGPRS_FOR_ALL_SLOTS = 98
};

uint32_t emu_occupancy(const HeddleEmuKernel *kernel, uint32_t waves, uint32_t lds_bytes) {
    uint32_t slots = WAVE_SLOTS - (kernel->scalar_registers >= SGPRS_FOR_ALL_SLOTS);
    uint32_t workgroups = SIMDS * MIN(slots, 512 / kernel->vector_registers) / waves;
    return lds_bytes ? MIN(workgroups, CU_LDS_BYTES / (uint32_t)round_up(lds_bytes, LDS_GRANULE))
                     : workgroups;
}

static HeddleStatus check_shape(EmuRun *run) {
    const uint32_t *grid = run->launch.grid, *block = run->launch.block;
    const HeddleEmuKernelInfo *info = &run->kernel->info;
    uint32_t most = MIN(info->max_block_threads, MAX_WAVES * LANES);
    double threads = (double)block[0] * block[1] * block[2],
           workgroups = (double)grid[0] * grid[1] * grid[2];
    if (threads < 1 || threads > most)
        return fail(HEDDLE_INVALID,
                    "a workgroup of %ux%ux%u threads; the kernel takes from 1 to %u", block[0],
                    block[1], block[2], most);
    if (workgroups < 1 || workgroups >= UINT32_MAX || (uint64_t)grid[0] * block[0] > UINT32_MAX ||
        MAX(grid[1], grid[2]) > MAX_GRID_YZ)
        return fail(HEDDLE_INVALID,
                    "a grid of %ux%ux%u workgroups; it needs from 1 to 2^32 of them, under 2^32 "
                    "threads along x, and at most %d workgroups along y and z",
                    grid[0], grid[1], grid[2], MAX_GRID_YZ);
    uint64_t lds_bytes = (uint64_t)info->lds_bytes + run->launch.lds_bytes;
    if (lds_bytes > CU_LDS_BYTES)
        return fail(HEDDLE_INVALID, "the launch needs %lu bytes of LDS, and a CU has %d", lds_bytes,
                    CU_LDS_BYTES);
    run->waves = (uint32_t)ceil_div((int64_t)threads, LANES);
    run->workgroup_count = (uint64_t)workgroups;
    run->lds_bytes = (uint32_t)lds_bytes;
    run->resident_workgroups =
        CHIP_CUS * (uint64_t)emu_occupancy(run->kernel, run->waves, run->lds_bytes);
    if (!run->resident_workgroups)
        return fail(HEDDLE_INVALID, "%u waves of %u vector registers do not fit on a CU",
                    run->waves, run->kernel->vector_registers);
    return HEDDLE_OK;
}

static HeddleStatus check_descriptor(const HeddleEmuKernel *kernel) {
    uint32_t user_sgprs = kernel->rsrc2 >> 1 & 31;
    if (user_sgprs > MAX_USER_SGPRS)
        return fail(HEDDLE_INVALID,
                    "the descriptor asks for %u user SGPRs, and the chip sets up at most %d",
                    user_sgprs, MAX_USER_SGPRS);
    if (kernel->rsrc1 >> 12 & MODE_ROUNDING)
        return fail(HEDDLE_UNSUPPORTED,
                    "the descriptor sets a rounding mode; the emulator only rounds to nearest");
    if (kernel->info.scratch_bytes > MAX_SCRATCH_BYTES)
        return fail(HEDDLE_UNSUPPORTED,
                    "the kernel wants %u bytes of scratch for each lane; the limit is %d",
                    kernel->info.scratch_bytes, MAX_SCRATCH_BYTES);
    return HEDDLE_OK;
}

/* `name` follows "hidden_". The rest point to services of the runtime, which the emulator lacks. */
static uint64_t hidden_value(const HeddleEmuLaunch *launch, const char *name) {
    const char *axis;
    if ((axis = after_prefix(name, "block_count_")) && (unsigned)(*axis - 'x') < 3)
        return launch->grid[*axis - 'x'];
    if ((axis = after_prefix(name, "group_size_")) && (unsigned)(*axis - 'x') < 3)
        return launch->block[*axis - 'x'];
    if (!strcmp(name, "grid_dims"))
        return 3;
    return strcmp(name, "dynamic_lds_size") ? 0 : launch->lds_bytes;
}

static void fill_kernargs(EmuRun *run) {
    const HeddleEmuLaunch *launch = &run->launch;
    const HeddleEmuKernelInfo *info = &run->kernel->info;
    memset(run->kernarg_taint, 0xFF, run->kernarg_bytes);
    for (const HeddleEmuArgument *argument = info->arguments;
         argument < info->arguments + info->argument_count; argument++) {
        uint8_t *to = run->kernarg + argument->offset;
        const char *hidden = after_prefix(argument->kind, "hidden_");
        memset(run->kernarg_taint + argument->offset, 0, argument->size);
        if (hidden) {
            uint64_t value = hidden_value(launch, hidden);
            memcpy(to, &value, MIN(argument->size, sizeof value));
        } else if (argument->offset < launch->kernarg_bytes) {
            memcpy(to, (const char *)launch->kernarg + argument->offset,
                   MIN(argument->size, launch->kernarg_bytes - argument->offset));
        }
    }
}

/* An hsa_kernel_dispatch_packet_t. */
static void fill_packet(const EmuRun *run) {
    packed_set(run->packet, 16, 1, 3);
    for (int axis = 0; axis < 3; axis++) {
        packed_set(run->packet, 16, 2 + axis, run->launch.block[axis]);
        packed_set(run->packet, 32, 3 + axis,
                   (uint64_t)run->launch.grid[axis] * run->launch.block[axis]);
    }
    packed_set(run->packet, 32, 6, run->kernel->info.scratch_bytes);
    packed_set(run->packet, 32, 7, run->lds_bytes);
    packed_set(run->packet, 64, 5, (uintptr_t)run->kernarg);
}

HeddleStatus emu_run_start(const HeddleEmuLaunch *launch, bool checks, EmuRun *run) {
    *run = (EmuRun){.launch = *launch, .kernel = launch->kernel, .checks = checks};
    if (!launch->kernel || !launch->memory || (launch->kernarg_bytes && !launch->kernarg))
        return fail(HEDDLE_INVALID, "the launch lacks a kernel, memory or arguments");
    TRY(check_shape(run));
    TRY(check_descriptor(run->kernel));
    run->kernarg_bytes = (uint32_t)round_up(run->kernel->info.kernarg_bytes, 4) + KERNARG_SLACK;
    /* Aligned as on the chip, or modelled times would follow where the host put it. */
    size_t bytes = (size_t)round_up(PACKET_BYTES + 2 * (int64_t)run->kernarg_bytes, PACKET_BYTES);
    if ((run->packet = aligned_alloc(PACKET_BYTES, bytes)))
        memset(run->packet, 0, bytes);
    run->order = checks ? global_order_create() : NULL;
    if (!run->packet || (checks && !run->order))
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    run->kernarg = run->packet + PACKET_BYTES;
    run->kernarg_taint = run->kernarg + run->kernarg_bytes;
    fill_kernargs(run);
    fill_packet(run);
    const Allocation constants[] = {
        {(char *)run->packet, PACKET_BYTES, ALLOCATION_CONSTANT},
        {(char *)run->kernarg, run->kernarg_bytes, ALLOCATION_CONSTANT},
        {run->kernel->image, run->kernel->image_bytes, ALLOCATION_CONSTANT}};
    return allocations_copy(launch->memory, constants, COUNT_OF(constants), &run->allocations);
}

void emu_run_free(EmuRun *run) {
    global_order_destroy(run->order);
    free(run->allocations.at);
    free(run->packet);
}
