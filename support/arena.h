/* Memory that is dropped all at once, and the way out of a job that fails.
 *
 * Code that works in an arena does not test its allocations: running out, like any arena_fail,
 * returns from the innermost arena_run. Such code must hold nothing but arena memory, or release
 * the rest in the caller of arena_run. */
#pragma once

#include "support/status.h"

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ArenaBlock ArenaBlock;

/* A zeroed Arena is empty and ready. */
typedef struct {
    ArenaBlock *block;
    char *next, *end;
    size_t reserved_bytes;
    jmp_buf *escape;
} Arena;

/* Calls job(context); returns HEDDLE_OK, or the status with which it failed. Calls may nest. */
HeddleStatus arena_run(Arena *arena, void (*job)(void *context), void *context);
_Noreturn void arena_escape(Arena *arena, HeddleStatus status);
#define arena_fail(arena, status, ...) arena_escape(arena, fail(status, __VA_ARGS__))

/* Calls job with a second arena that is freed afterwards, also when either of the two fails. Only
 * inside arena_run on `arena`, to which a failure is passed on. */
void arena_with_scratch(Arena *arena, void (*job)(Arena *scratch, void *context), void *context);

/* Zeroed and aligned for any type. Only inside arena_run. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define arena_new(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
void *arena_copy(Arena *arena, const void *from, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text);

void arena_free(Arena *arena);

/* A growing array in an arena; zeroed is empty. Growth moves the elements. */
#define Vec(Type)                 \
    struct {                      \
        Type *at;                 \
        uint32_t count, capacity; \
    }

void *vec_grow(Arena *arena, const void *at, uint32_t *capacity, size_t needed, size_t size);

#define vec_reserve(arena, vec, needed)                                                            \
    ((size_t)(needed) > (vec).capacity                                                             \
         ? (void)((vec).at = vec_grow(arena, (vec).at, &(vec).capacity, needed, sizeof *(vec).at)) \
         : (void)0)

/* The element is evaluated first, so it may itself grow the array. */
#define vec_push(arena, vec, ...)                         \
    do {                                                  \
        __typeof__(*(vec).at) vec_element = __VA_ARGS__;  \
        vec_reserve(arena, vec, (size_t)(vec).count + 1); \
        (vec).at[(vec).count++] = vec_element;            \
    } while (0)

/* The array must not grow during the loop. */
#define VEC_EACH(item, vec)                                                                    \
    for (__typeof__(*(vec).at) *item = (vec).at; (vec).count && item < (vec).at + (vec).count; \
         item++)
