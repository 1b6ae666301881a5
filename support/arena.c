#include "support/arena.h"

#include "support/integers.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 32 << 10, LARGEST_BLOCK_BYTES = 1 << 20 };

struct ArenaBlock {
    ArenaBlock *previous;
    alignas(max_align_t) char bytes[];
};

HeddleStatus arena_run(Arena *arena, void (*job)(void *context), void *context) {
    jmp_buf escape;
    jmp_buf *outer = arena->escape;
    arena->escape = &escape;
    int status = _setjmp(escape);
    if (status == HEDDLE_OK)
        job(context);
    arena->escape = outer;
    return (HeddleStatus)status;
}

void arena_escape(Arena *arena, HeddleStatus status) {
    _longjmp(*arena->escape, (int)status);
}

typedef struct {
    Arena *outer, scratch;
    void (*job)(Arena *scratch, void *context);
    void *context;
} ScratchJob;

static void run_scratch_job(void *context) {
    ScratchJob *run = context;
    run->scratch.escape = run->outer->escape;
    run->job(&run->scratch, run->context);
}

void arena_with_scratch(Arena *arena, void (*job)(Arena *scratch, void *context), void *context) {
    ScratchJob run = {.outer = arena, .job = job, .context = context};
    HeddleStatus status = arena_run(arena, run_scratch_job, &run);
    arena_free(&run.scratch);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
}

static char *add_block(Arena *arena, size_t bytes) {
    ArenaBlock *block = malloc(sizeof *block + bytes);
    if (!block)
        arena_fail(arena, HEDDLE_NO_MEMORY, "out of memory asking for %zu bytes", bytes);
    block->previous = arena->block;
    arena->block = block;
    arena->reserved_bytes += bytes;
    return block->bytes;
}

static void *take(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        arena_fail(arena, HEDDLE_NO_MEMORY, "cannot hold %zu items of %zu bytes", count, size);
    bytes = (size_t)round_up((int64_t)MAX(bytes, 1), alignof(max_align_t));
    if (bytes > (uintptr_t)arena->end - (uintptr_t)arena->next) {
        size_t block_bytes =
            MIN(MAX(arena->reserved_bytes, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
        /* A large request gets its own block, so the rest of the current one stays in use. */
        if (bytes > block_bytes / 4)
            return add_block(arena, bytes);
        arena->next = add_block(arena, block_bytes);
        arena->end = arena->next + block_bytes;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    void *memory = take(arena, count, size);
    return memset(memory, 0, count * size);
}

void *arena_copy(Arena *arena, const void *from, size_t count, size_t size) {
    void *memory = take(arena, count, size);
    return count ? memcpy(memory, from, count * size) : memory;
}

char *arena_string(Arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

void arena_free(Arena *arena) {
    while (arena->block) {
        ArenaBlock *previous = arena->block->previous;
        free(arena->block);
        arena->block = previous;
    }
    *arena = (Arena){.escape = arena->escape};
}

void *vec_grow(Arena *arena, const void *at, uint32_t *capacity, size_t needed, size_t size) {
    size_t grown = MAX(MAX(needed, (size_t)*capacity * 2), 8);
    if (grown > UINT32_MAX)
        arena_fail(arena, HEDDLE_NO_MEMORY, "cannot hold %zu items in one array", needed);
    void *memory = take(arena, grown, size);
    if (*capacity)
        memcpy(memory, at, *capacity * size);
    *capacity = (uint32_t)grown;
    return memory;
}
