/* A batch of matrices as TMA needs it described. The device encodes that, in its vendor's private
 * form, into a kernel's arguments. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

/* A ragged map ends at RAGGED_EDGE along one axis, and so has to start that far before its tensor.
 * TMA may touch the address that a map starts at, so a fourth axis goes back in its place: its one
 * index and its stride make an offset that wraps round 2^64. */
enum { RAGGED_EDGE = 1 << 30, WRAPPING_INDEX = 1 << 26 };
#define MAX_RAGGED_STEP (INT64_C(1) << 34)

static inline uint64_t wrapping_stride(uint64_t step_bytes) {
    return (MAX_RAGGED_STEP - step_bytes) * (RAGGED_EDGE / WRAPPING_INDEX);
}

typedef struct {
    size_t argument_offset;
    uint64_t pointer;
    int element_bytes;
    uint64_t extent[3]; /* elements of a row, rows, matrices */
    uint64_t ld_bytes, stride_bytes;
    uint32_t
        tma_tile[2]; /* elements of a row and rows that one copy moves; LDS holds them swizzled */
    uint64_t wrapping_stride; /* 0 unless it is ragged */
    bool rounds_to_tf32;      /* the f32 that it loads */
} TensorMap;
