/* The kernels that a code object's MessagePack note describes. */
#include "emulator/object.h"

#include <msgpack.h>

enum { MAX_KERNARG_BYTES = 1 << 20 };

typedef struct {
    Arena *arena;
    msgpack_object root;
    Kernels *kernels;
} Reader;

/* NULL if the key is absent or its value has another type. */
static const msgpack_object *find(const msgpack_object *map, const char *key,
                                  msgpack_object_type type) {
    for (uint32_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        if (entry->key.type == MSGPACK_OBJECT_STR && entry->key.via.str.size == strlen(key) &&
            !memcmp(entry->key.via.str.ptr, key, strlen(key)) && entry->val.type == type)
            return &entry->val;
    }
    return NULL;
}

static const msgpack_object *require(Arena *arena, const msgpack_object *map, const char *key,
                                     msgpack_object_type type) {
    const msgpack_object *value = find(map, key, type);
    if (!value)
        arena_fail(arena, HEDDLE_INVALID, "the code object's metadata has no valid %s", key);
    return value;
}

static uint32_t number(Arena *arena, const msgpack_object *map, const char *key, uint32_t most) {
    uint64_t value = require(arena, map, key, MSGPACK_OBJECT_POSITIVE_INTEGER)->via.u64;
    if (value > most)
        arena_fail(arena, HEDDLE_INVALID, "%s is %lu in the code object's metadata, above %u", key,
                   value, most);
    return (uint32_t)value;
}

static const char *copy_string(Arena *arena, const msgpack_object *string) {
    if (!string)
        return "";
    char *copy = arena_new(arena, char, (size_t)string->via.str.size + 1);
    return memcpy(copy, string->via.str.ptr, string->via.str.size);
}

static void read_arguments(Arena *arena, const msgpack_object_array *list,
                           HeddleEmuKernelInfo *info) {
    HeddleEmuArgument *arguments = arena_new(arena, HeddleEmuArgument, list->size);
    for (uint32_t i = 0; i < list->size; i++) {
        const msgpack_object *map = &list->ptr[i];
        arguments[i] = (HeddleEmuArgument){
            .name = copy_string(arena, find(map, ".name", MSGPACK_OBJECT_STR)),
            .kind = copy_string(arena, require(arena, map, ".value_kind", MSGPACK_OBJECT_STR)),
            .offset = number(arena, map, ".offset", info->kernarg_bytes)};
        arguments[i].size = number(arena, map, ".size", info->kernarg_bytes - arguments[i].offset);
    }
    info->arguments = arguments;
    info->argument_count = list->size;
}

static HeddleEmuKernel read_kernel(Arena *arena, const msgpack_object *map) {
    HeddleEmuKernel kernel = {
        .symbol = copy_string(arena, require(arena, map, ".symbol", MSGPACK_OBJECT_STR)),
        .info = {.name = copy_string(arena, require(arena, map, ".name", MSGPACK_OBJECT_STR)),
                 .kernarg_bytes = number(arena, map, ".kernarg_segment_size", MAX_KERNARG_BYTES),
                 .lds_bytes = number(arena, map, ".group_segment_fixed_size", UINT32_MAX),
                 .scratch_bytes = number(arena, map, ".private_segment_fixed_size", UINT32_MAX),
                 .max_block_threads = number(arena, map, ".max_flat_workgroup_size", UINT32_MAX)}};
    const msgpack_object *block = find(map, ".reqd_workgroup_size", MSGPACK_OBJECT_ARRAY);
    if (block && block->via.array.size &&
        block->via.array.ptr->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        kernel.info.required_block_threads = (uint32_t)block->via.array.ptr->via.u64;
    const msgpack_object *arguments = find(map, ".args", MSGPACK_OBJECT_ARRAY);
    if (arguments)
        read_arguments(arena, &arguments->via.array, &kernel.info);
    return kernel;
}

static void read_kernels(void *context) {
    Reader *reader = context;
    Arena *arena = reader->arena;
    const msgpack_object_array *list =
        &require(arena, &reader->root, "amdhsa.kernels", MSGPACK_OBJECT_ARRAY)->via.array;
    for (uint32_t i = 0; i < list->size; i++)
        vec_push(arena, *reader->kernels, read_kernel(arena, &list->ptr[i]));
}

void emu_read_metadata(Arena *arena, const char *bytes, size_t size, Kernels *kernels) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    msgpack_unpack_return result = msgpack_unpack_next(&unpacked, bytes, size, NULL);
    Reader reader = {arena, unpacked.data, kernels};
    HeddleStatus status;
    if (result == MSGPACK_UNPACK_SUCCESS)
        status = arena_run(arena, read_kernels, &reader);
    else if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        status = fail(HEDDLE_INVALID,
                      "the code object's %zu bytes of metadata claim more items than memory holds",
                      size);
    else
        status = fail(HEDDLE_INVALID, "the code object's metadata is not valid MessagePack");
    msgpack_unpacked_destroy(&unpacked);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
}
