/* An operand's memory on the host, padding included. Where the padding is vast, only the part near
 * each column is ever touched, so a tensor may span far more than the machine's memory. */
#pragma once

#include "gemm/operands.h"

typedef struct {
    Storage storage;
    uint8_t *memory;
    size_t head_bytes; /* before the first element */
    size_t bytes;      /* in all */
    bool sparse;
} Image;

typedef struct {
    size_t offset, bytes;
} Window;

/* Every byte in a window becomes `padding`. */
HeddleStatus image_create(Image *image, const Storage *storage, size_t head_bytes,
                          size_t tail_bytes, uint8_t padding);
/* Also takes a zeroed image. */
void image_destroy(Image *image);

/* NULL for a zeroed image. */
static inline uint8_t *image_elements(const Image *image) {
    return image->memory ? image->memory + image->head_bytes : NULL;
}

/* The parts that are in use, which may overlap: false once `index` is past the last. */
bool image_window(const Image *image, int64_t index, Window *window);

/* For images of one type and size. */
void image_copy_elements(Image *to, const Image *from);

/* For images that were created alike: its offset, or -1. */
int64_t image_first_difference(const Image *left, const Image *right);
