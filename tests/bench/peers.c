/* How AITER's and Triton's kernels are launched. */
#include "support/file.h"
#include "support/integers.h"
#include "support/types.h"
#include "tests/bench/bench.h"

#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    HeddleEmuLaunch launch;
    char arguments[512];
} PeerLaunch;

static void start_launch(Arena *arena, PeerLaunch *peer) {
    *peer = (PeerLaunch){.arena = arena};
    require(arena, heddle_emu_memory_create(&peer->launch.memory));
}

static void set_number(PeerLaunch *peer, size_t offset, uint32_t value) {
    memcpy(peer->arguments + offset, &value, sizeof value);
}

static void set_tensor(PeerLaunch *peer, size_t offset, uint64_t bytes) {
    void *start;
    require(peer->arena, heddle_emu_reserve(peer->launch.memory, bytes, &start));
    memcpy(peer->arguments + offset, &start, sizeof start);
}

static PeerTime finish_launch(PeerLaunch *peer, const char *path) {
    Arena *arena = peer->arena;
    size_t size;
    const char *bytes = file_read(arena, path, 1 << 24, &size);
    HeddleEmuObject *object;
    require(arena, heddle_emu_load(bytes, size, &object));
    require(arena, heddle_emu_kernel(object, NULL, &peer->launch.kernel));
    peer->launch.kernarg = peer->arguments;
    peer->launch.kernarg_bytes = heddle_emu_kernel_info(peer->launch.kernel)->kernarg_bytes;
    HeddleEstimate estimate;
    require(arena, heddle_estimate(&peer->launch, NULL, &estimate));
    PeerTime time = {estimate.cycles, estimate.microseconds, estimate.loop.mfma_busy,
                     estimate.rounds};
    heddle_estimate_free(&estimate);
    heddle_emu_unload(object);
    heddle_emu_memory_destroy(peer->launch.memory);
    return time;
}

/* Each of AITER's arguments has a slot of 16 bytes. */
#define SLOT(position) ((size_t)16 * (position))
enum { FLOAT_ONE = 0x3F800000 };

static void set_aiter_bf16(PeerLaunch *peer, uint64_t m, uint64_t n, uint64_t k, uint32_t split_k) {
    set_tensor(peer, SLOT(2), m * k * 2);
    set_tensor(peer, SLOT(3), n * k * 2);
    set_number(peer, SLOT(6), n * 2);
    set_number(peer, SLOT(8), n * 2);
    set_number(peer, SLOT(10), k * 2);
    set_number(peer, SLOT(12), k * 2);
    set_number(peer, SLOT(17), split_k);
    set_number(peer, SLOT(18), 1);    /* the result is bf16 */
    set_tensor(peer, SLOT(21), 4096); /* semaphores */
}

static void set_aiter_mxfp4(PeerLaunch *peer, uint64_t m, uint64_t n, uint64_t k) {
    uint64_t scales = round_up(k / 32, 8);
    set_tensor(peer, SLOT(2), m * k / 2);
    set_tensor(peer, SLOT(3), n * k / 2);
    set_number(peer, SLOT(8), n);
    set_number(peer, SLOT(10), k);
    set_number(peer, SLOT(12), k);
    set_tensor(peer, SLOT(17), round_up(m, 256) * scales);
    set_tensor(peer, SLOT(18), round_up(n, 256) * scales);
    set_number(peer, SLOT(19), scales);
    set_number(peer, SLOT(21), scales);
}

PeerTime estimate_aiter(Arena *arena, const char *folder, const char *symbol, uint32_t m,
                        uint32_t n, uint32_t k, uint32_t split_k) {
    /* _ZN5aiter24bf16gemm_bf16_tn_256x256E is in bf16gemm/bf16gemm_bf16_tn_256x256.co. */
    char *name;
    int length = (int)strtol(symbol + strlen("_ZN5aiter"), &name, 10);
    char *tile = strrchr(name, 'x');
    if (!tile)
        arena_fail(arena, HEDDLE_INVALID, "%s does not name its tile", symbol);
    int64_t tile_n = strtol(tile + 1, NULL, 10);
    while (tile > name && tile[-1] != '_')
        tile--;
    int64_t tile_m = strtol(tile, NULL, 10);

    PeerLaunch peer;
    start_launch(arena, &peer);
    set_tensor(&peer, SLOT(0), (uint64_t)m * n * 2);
    set_number(&peer, SLOT(4), FLOAT_ONE);
    set_number(&peer, SLOT(14), m);
    set_number(&peer, SLOT(15), n);
    set_number(&peer, SLOT(16), k);
    if (name[0] == 'b')
        set_aiter_bf16(&peer, m, n, k, split_k);
    else
        set_aiter_mxfp4(&peer, m, n, k);
    memcpy(peer.launch.grid, (uint32_t[]){ceil_div(n, tile_n), ceil_div(m, tile_m), split_k},
           sizeof peer.launch.grid);
    memcpy(peer.launch.block, (uint32_t[]){256, 1, 1}, sizeof peer.launch.block);
    return finish_launch(&peer, arena_printf(arena, "%s/%.*s/%.*s.co", folder,
                                             (int)strcspn(name, "_"), name, length, name));
}

static HeddleType triton_type(const char *name) {
    static const struct {
        const char *name;
        HeddleType type;
    } types[] = {{"fp32", HEDDLE_F32},   {"fp16", HEDDLE_F16}, {"bf16", HEDDLE_BF16},
                 {"fp8e4nv", HEDDLE_F8}, {"e4m3", HEDDLE_F8},  {"e2m1", HEDDLE_F4}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(name, types[i].name) == 0)
            return types[i].type;
    return HEDDLE_TYPE_NONE;
}

static TritonCase read_triton_case(Arena *arena, const char *path) {
    TritonCase peer = {0};
    const char *operand, *result, *mx;
    int k_major;
    json_t *json = json_load_file(path, 0, NULL);
    if (json_unpack(json, "{ss ss ss s[iii] si si sb sF}", "operand", &operand, "result", &result,
                    "mx", &mx, "tile", &peer.tile[0], &peer.tile[1], &peer.tile[2], "waves",
                    &peer.waves, "shared_bytes", &peer.lds_bytes, "k_major", &k_major,
                    "compile_cpu_ms", &peer.compile_ms) != 0)
        arena_fail(arena, HEDDLE_INVALID, "%s does not describe a Triton kernel", path);
    peer.block_scaled = *mx;
    peer.operand = triton_type(*mx ? mx : operand);
    peer.result = triton_type(result);
    peer.k_major = k_major;
    json_decref(json);
    const char *stem = arena_printf(arena, "%.*s", (int)(strlen(path) - strlen(".json")), path);
    peer.name = strrchr(stem, '/') + 1;
    peer.path = arena_printf(arena, "%s.hsaco", stem);
    return peer;
}

TritonCases read_triton_cases(Arena *arena, const char *folder) {
    glob_t found;
    if (glob(arena_printf(arena, "%s/*.json", folder), 0, NULL, &found) != 0)
        arena_fail(arena, HEDDLE_INVALID, "%s holds no Triton kernels", folder);
    TritonCases cases = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        vec_push(arena, cases, read_triton_case(arena, found.gl_pathv[i]));
    globfree(&found);
    return cases;
}

PeerTime estimate_triton(Arena *arena, const TritonCase *peer, uint32_t m, uint32_t n, uint32_t k) {
    PeerLaunch launch;
    start_launch(arena, &launch);
    uint64_t row_bytes = (uint64_t)k * type_bits(peer->operand) / 8;
    set_tensor(&launch, 0, m * row_bytes);
    set_tensor(&launch, 8, n * row_bytes);
    set_tensor(&launch, 16, (uint64_t)m * n * type_bits(peer->result) / 8);
    set_tensor(&launch, 24, (uint64_t)m * k / 32);
    set_tensor(&launch, 32, (uint64_t)n * k / 32);
    set_number(&launch, 40, m);
    set_number(&launch, 44, n);
    set_number(&launch, 48, k);
    memcpy(launch.launch.grid, (uint32_t[]){m / peer->tile[0] * (n / peer->tile[1]), 1, 1},
           sizeof launch.launch.grid);
    memcpy(launch.launch.block, (uint32_t[]){64 * peer->waves, 1, 1}, sizeof launch.launch.block);
    launch.launch.lds_bytes = peer->lds_bytes;
    return finish_launch(&launch, peer->path);
}
