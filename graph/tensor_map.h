/* A batch of matrices as TMA needs it described. The device encodes that, in its vendor's private
 * form, into a kernel's arguments. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

typedef struct {
    size_t argument_offset;
    uint64_t pointer;
    int element_bytes;
    uint64_t extent[3]; /* elements of a row, rows, matrices */
    uint64_t ld_bytes, stride_bytes;
    uint32_t
        tma_tile[2]; /* elements of a row and rows that one copy moves; LDS holds them swizzled */
} TensorMap;
