#include "runtime/devices/cuda_kernels.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

static HeddleStatus link_text(const GpuApi *api, CudaLink link, void **object, size_t *size) {
    void *binary;
    size_t binary_bytes;
    TRY(CUDA_CALL(api, cuLinkAddData_v2, link, CUDA_INPUT_PTX, *object, *size + 1, "heddle", 0,
                  NULL, NULL));
    TRY(CUDA_CALL(api, cuLinkComplete, link, &binary, &binary_bytes));
    void *copy = malloc(binary_bytes);
    if (!copy)
        return fail(HEDDLE_NO_MEMORY, "no memory for a binary of %zu bytes", binary_bytes);
    free(*object);
    *object = memcpy(copy, binary, binary_bytes);
    *size = binary_bytes;
    return HEDDLE_OK;
}

/* Linking is the one way in which the driver hands its binary over. But what it compiles for
 * linking cannot move registers between warps, so a kernel that does stays text. The driver then
 * compiles that as it loads it, and has its own cache. */
HeddleStatus cuda_assemble(const GpuApi *api, void **object, size_t *size) {
    if (strstr(*object, "setmaxnreg"))
        return HEDDLE_OK;
    char log[512] = "";
    unsigned options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CudaLink link;
    TRY(CUDA_CALL(api, cuLinkCreate_v2, COUNT_OF(options), options, values, &link));
    HeddleStatus status = link_text(api, link, object, size);
    if (status != HEDDLE_OK && *log)
        set_error_message("%s: %s", heddle_error_message(), log);
    cuda_of(api)->cuLinkDestroy(link);
    return status;
}

HeddleStatus cuda_prepare(const GpuApi *api, GpuKernel *kernel) {
    const CudaLibrary *cuda = cuda_of(api);
    /* The driver tells how many arguments there are only by refusing the next. */
    for (size_t i = 0, offset, bytes;
         cuda->cuFuncGetParamInfo(kernel->function, i, &offset, &bytes) == GPU_OK; i++) {
        if (i == 0)
            kernel->padding_bytes = offset;
        kernel->argument_bytes = offset + bytes - kernel->padding_bytes;
    }
    int static_bytes;
    TRY(CUDA_CALL(api, cuFuncGetAttribute, &static_bytes, CUDA_FUNCTION_STATIC_SHARED_BYTES,
                  kernel->function));
    TRY(CUDA_CALL(api, cuFuncSetAttribute, kernel->function,
                  CUDA_FUNCTION_MOST_DYNAMIC_SHARED_BYTES, cuda->most_shared_bytes - static_bytes));
    /* Only kernels that divide the L1 cache alike can overlap on a multiprocessor. */
    return CUDA_CALL(api, cuFuncSetAttribute, kernel->function, CUDA_FUNCTION_SHARED_PERCENT, 100);
}

static HeddleStatus encode_map(const GpuApi *api, const TensorMap *map, char *arguments) {
    uint64_t strides[] = {map->ld_bytes, map->stride_bytes, map->wrapping_stride};
    uint64_t extent[] = {map->extent[0], map->extent[1], map->extent[2], WRAPPING_INDEX + 1};
    uint32_t tma_tile[] = {map->tma_tile[0], map->tma_tile[1], 1, 1},
             element_steps[] = {1, 1, 1, 1};
    unsigned type = map->rounds_to_tf32 ? CUDA_MAP_TF32
                    : map->element_bytes == 8
                        ? CUDA_MAP_UINT64
                        : CUDA_MAP_UINT8 + (unsigned)log2_of(map->element_bytes);
    unsigned swizzle = CUDA_MAP_SWIZZLE_32_BYTES +
                       (unsigned)log2_of((int64_t)tma_tile[0] * map->element_bytes / 32);
    return CUDA_CALL(api, cuTensorMapEncodeTiled, (void *)(arguments + map->argument_offset), type,
                     map->wrapping_stride ? 4 : 3, (void *)(uintptr_t)map->pointer, extent, strides,
                     tma_tile, element_steps, 0, swizzle, CUDA_MAP_FETCH_128_BYTES, 0);
}

HeddleStatus cuda_launch(const GpuApi *api, const GpuKernel *kernel, const DeviceLaunch *launch) {
    _Alignas(CUDA_MAP_BYTES) char buffer[CUDA_MAP_BYTES + CUDA_MAX_ARGUMENT_BYTES];
    char *arguments = buffer + CUDA_MAP_BYTES;
    size_t argument_bytes = launch->argument_bytes;
    if (argument_bytes > CUDA_MAX_ARGUMENT_BYTES || kernel->padding_bytes > CUDA_MAP_BYTES)
        return fail(HEDDLE_UNSUPPORTED,
                    "a launch can have %d bytes of arguments, aligned to %d, not %zu",
                    CUDA_MAX_ARGUMENT_BYTES, CUDA_MAP_BYTES, argument_bytes);
    if (argument_bytes)
        memcpy(arguments, launch->arguments, argument_bytes);
    for (size_t i = 0; i < launch->tensor_map_count; i++) {
        TRY(encode_map(api, &launch->tensor_maps[i], arguments));
        argument_bytes =
            MAX(argument_bytes, launch->tensor_maps[i].argument_offset + CUDA_MAP_BYTES);
    }

    CudaLaunchAttribute early = {.kind = CUDA_LAUNCH_MAY_START_EARLY, .value = 1};
    CudaLaunch config = {.grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
                         .block = {launch->block_threads, 1, 1},
                         .shared_bytes = launch->dynamic_lds_bytes,
                         .stream = launch->stream,
                         .attributes = &early,
                         .attribute_count = launch->may_start_early};
    argument_bytes += kernel->padding_bytes;
    void *extra[] = {(void *)GPU_EXTRA_BUFFER, arguments - kernel->padding_bytes,
                     (void *)GPU_EXTRA_SIZE, &argument_bytes, (void *)CUDA_EXTRA_END};
    return CUDA_CALL(api, cuLaunchKernelEx, (const void *)&config, kernel->function, NULL,
                     argument_bytes ? extra : NULL);
}
