#include "cli/check/image.h"

#include "support/integers.h"
#include "support/status.h"
#include "support/types.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MARGIN_BYTES = 1024, /* around each column of a sparse image */
    PAGE_BYTES = 4096
};

static size_t column_bytes(const Storage *storage) {
    return (size_t)ceil_div(storage->rows * type_bits(storage->type), 8);
}

/* Columns are numbered through the whole batch. */
static Window column_window(const Image *image, int64_t index) {
    const Storage *storage = &image->storage;
    int64_t first = storage_index(storage, 0, index % storage->columns, index / storage->columns);
    return (Window){image->head_bytes + (size_t)(first * type_bits(storage->type) / 8),
                    column_bytes(storage)};
}

bool image_window(const Image *image, int64_t index, Window *window) {
    if (!image->sparse) {
        *window = (Window){0, image->bytes};
        return index == 0 && image->memory;
    }
    if (index >= image->storage.columns * image->storage.batch)
        return false;
    Window column = column_window(image, index);
    window->offset = column.offset - MIN(column.offset, MARGIN_BYTES);
    window->bytes = MIN(column.offset + column.bytes + MARGIN_BYTES, image->bytes) - window->offset;
    return true;
}

HeddleStatus image_create(Image *image, const Storage *storage, size_t head_bytes,
                          size_t tail_bytes, uint8_t padding) {
    size_t bytes = head_bytes + storage_bytes(storage) + tail_bytes;
    double sparse_bytes = (double)storage->columns * (double)storage->batch *
                          (double)(column_bytes(storage) + 2 * (size_t)PAGE_BYTES);
    double used_bytes = MIN(sparse_bytes, (double)bytes);
    /* Sparse mappings are not counted against memory, so the system would not refuse this. */
    double machine_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    void *memory = used_bytes > machine_bytes / 4
                       ? MAP_FAILED
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return fail(HEDDLE_NO_MEMORY, "the host has no room to check an operand of %zu bytes",
                    bytes);
    *image = (Image){*storage, memory, head_bytes, bytes, sparse_bytes < (double)bytes};
    Window window;
    for (int64_t i = 0; image_window(image, i, &window); i++)
        memset(image->memory + window.offset, padding, window.bytes);
    return HEDDLE_OK;
}

void image_destroy(Image *image) {
    if (image->memory)
        munmap(image->memory, image->bytes);
}

void image_copy_elements(Image *to, const Image *from) {
    for (int64_t i = 0; i < to->storage.columns * to->storage.batch; i++) {
        Window column = column_window(to, i);
        memcpy(to->memory + column.offset, from->memory + column_window(from, i).offset,
               column.bytes);
    }
}

int64_t image_first_difference(const Image *left, const Image *right) {
    Window window;
    for (int64_t i = 0; image_window(left, i, &window); i++)
        for (size_t at = window.offset; at < window.offset + window.bytes; at++)
            if (left->memory[at] != right->memory[at])
                return (int64_t)at;
    return -1;
}
