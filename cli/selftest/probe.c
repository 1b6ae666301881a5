#include "cli/selftest/probe.h"

#include "codegen/amdgpu/object/assemble.h"
#include "codegen/amdgpu/program.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *state;
    uint32_t words[PROBE_WORDS];
    uint32_t padding[2];
} Arguments;

WaveState *probe_runs(Probe *probe, const char *title, const char *code) {
    probe->input = probe->state;
    probe->title = title;
    probe->code = code;
    return &probe->state;
}

/* A lane's registers are at v36 from s[2:3], and its share of LDS at v37 from s[32:33]. */
static void add_loads(Text *text, const Probe *probe) {
    text_printf(text,
                "v_mul_u32_u24 v36, %d, v0\nv_mul_u32_u24 v37, %d, v0\n"
                "s_add_u32 s20, s2, %zu\ns_addc_u32 s21, s3, 0\n"
                "s_mov_b32 s22, %u\ns_mov_b32 s23, 0x20000\n"
                "s_add_u32 s32, s2, %zu\ns_addc_u32 s33, s3, 0\n",
                4 * STATE_VGPRS, STATE_BYTES / LANES, offsetof(WaveState, memory),
                probe->buffer_bytes, offsetof(WaveState, lds));
    for (int byte = 0; byte < STATE_BYTES / LANES; byte += 16)
        text_printf(text,
                    "global_load_dwordx4 v[40:43], v37, s[32:33] offset:%d\ns_waitcnt vmcnt(0)\n"
                    "ds_write_b128 v37, v[40:43] offset:%d\n",
                    byte, byte);
    for (int i = 0; i < STATE_VGPRS; i += 4)
        text_printf(text, "global_load_dwordx4 v[%d:%d], v36, s[2:3] offset:%d\n", i, i + 3, 4 * i);
}

static void add_stores(Text *text) {
    for (int i = 0; i < STATE_VGPRS; i += 4)
        text_printf(text, "global_store_dwordx4 v36, v[%d:%d], s[2:3] offset:%d\n", i, i + 3,
                    4 * i);
    for (int byte = 0; byte < STATE_BYTES / LANES; byte += 16)
        text_printf(text,
                    "s_nop 1\nds_read_b128 v[40:43], v37 offset:%d\ns_waitcnt lgkmcnt(0)\n"
                    "global_store_dwordx4 v37, v[40:43], s[32:33] offset:%d\n",
                    byte, byte);
}

/* The entry, descriptor and metadata are the compiler's own, so every probe tries them too. */
static const char *kernel_text(const Probe *probe, const Target *target) {
    static const char settle[] = "s_mov_b64 exec, -1\ns_waitcnt vmcnt(0) lgkmcnt(0)\n"
                                 "s_nop 15\ns_nop 15\n";
    Graph graph = {.name = "probe",
                   .target = target,
                   .waves = {1, 1},
                   .waves_k = 1,
                   .lds_bytes = (uint32_t)target->lds_bytes,
                   .argument_bytes = sizeof(Arguments)};
    Program empty = {&graph, .used = {[FILE_SGPR] = 34, [FILE_VGPR] = 48, [FILE_AGPR] = 32}};
    Text frame = {probe->arena}, text = {probe->arena};
    print_program(&empty, &frame);
    const char *start = text_string(&frame), *end = strstr(start, ".Lend:");
    text_printf(&text, "%.*s.L0:\n%s\n", (int)(end - start), start, probe->entry);
    add_loads(&text, probe);
    text_printf(&text, "%s%s\n%s", settle, probe->code, settle);
    add_stores(&text);
    text_printf(&text, ".Lexit:\ns_endpgm\n%s", end);
    return text_string(&text);
}

static HeddleStatus launch(const Probe *probe, Device *device, DeviceModule *module, void *memory,
                           WaveState *result) {
    Arguments arguments = {memory};
    memcpy(arguments.words, probe->words, sizeof probe->words);
    TRY(device_upload(device, memory, &probe->input, sizeof probe->input));
    TRY(device_launch(device, module,
                      &(DeviceLaunch){.grid = {probe->grid[0], probe->grid[1], probe->grid[2]},
                                      .block_threads = LANES,
                                      .arguments = &arguments,
                                      .argument_bytes = sizeof arguments}));
    TRY(device_synchronize(device, NULL));
    return device_download(device, result, memory, sizeof *result);
}

/* A probe that the emulator warns of would ask more of the chip than our kernels do. */
static void refuse_warning(void *status, const DeviceFinding *finding) {
    if (*(HeddleStatus *)status == HEDDLE_OK)
        *(HeddleStatus *)status = fail(HEDDLE_FINDING, "%s", finding->message);
}

static HeddleStatus run(const Probe *probe, const char *text, Device *device, WaveState *result) {
    void *object, *memory = NULL;
    size_t size;
    DeviceModule *module;
    TRY(amdgpu_assemble(device_facts(device)->arch, text, strlen(text), &object, &size));
    HeddleStatus status = device_load(device, object, size, "probe", &module);
    free(object);
    TRY(status);
    status = device_allocate(device, sizeof *result, &memory);
    if (status == HEDDLE_OK)
        status = launch(probe, device, module, memory, result);
    device_take_findings(device, refuse_warning, &status);
    device_free(device, memory);
    device_unload(device, module);
    return status;
}

static bool agree(const Probe *probe, uint64_t got, uint64_t expected) {
    bool got_nan = isnan(number_decode(probe->type, got));
    bool expected_nan = isnan(number_decode(probe->type, expected));
    if (got_nan || expected_nan)
        return got_nan && expected_nan;
    return MAX(got, expected) - MIN(got, expected) <= probe->ulps;
}

static const char *register_difference(const Probe *probe, const WaveState *result) {
    int bits = type_bits(probe->type), wrong = 0;
    const char *first = NULL;
    EACH_LANE (lane)
        for (int i = 0; i < STATE_VGPRS * 32 / bits; i++) {
            uint64_t got = packed_get(result->v[lane], bits, i);
            uint64_t expected = packed_get(probe->state.v[lane], bits, i);
            if (!agree(probe, got, expected) && !wrong++)
                first = arena_printf(
                    probe->arena, "lane %d of v%d, from bit %d, is 0x%" PRIx64 ", not 0x%" PRIx64,
                    lane, i * bits / 32, i * bits % 32, got, expected);
        }
    return first ? arena_printf(probe->arena, "%s (%d wrong in all)", first, wrong) : NULL;
}

static const char *byte_difference(Arena *arena, const char *name, const uint8_t *got,
                                   const uint8_t *expected) {
    for (int i = 0; i < STATE_BYTES; i++)
        if (got[i] != expected[i])
            return arena_printf(arena, "byte %d of %s is 0x%02x, not 0x%02x", i, name, got[i],
                                expected[i]);
    return NULL;
}

static const char *fault_on(Device *device, const Probe *probe, const char *text, int *bits) {
    Arena *arena = probe->arena;
    WaveState *result = arena_new(arena, WaveState, 1);
    *bits = -1;
    if (run(probe, text, device, result) != HEDDLE_OK)
        return arena_string(arena, heddle_error_message());
    if (probe->count_bits) {
        *bits = probe->count_bits(probe, result);
        return *bits >= probe->least_bits
                   ? NULL
                   : arena_printf(arena, "%d bits survive, not the %d that results are checked to",
                                  *bits, probe->least_bits);
    }
    const char *fault = register_difference(probe, result);
    if (!fault)
        fault = byte_difference(arena, "memory", result->memory, probe->state.memory);
    return fault ? fault : byte_difference(arena, "LDS", result->lds, probe->state.lds);
}

ProbeOutcome probe_check(Arena *arena, const Fact *fact, int variant, Device *gpu,
                         Device *emulator) {
    const Target *target;
    HeddleStatus status = target_find(device_facts(emulator)->arch, &target);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    Probe *probe = arena_new(arena, Probe, 1);
    *probe = (Probe){arena,
                     {(uint64_t)variant},
                     .entry = "",
                     .grid = {1, 1, 1},
                     .buffer_bytes = STATE_BYTES,
                     .type = HEDDLE_I32};
    for (size_t i = 0; i < sizeof probe->state / sizeof(uint64_t); i++)
        packed_set(&probe->state, 64, (int64_t)i, random_bits(&probe->random));
    fact->set_up(probe, variant);

    const char *text = kernel_text(probe, target);
    ProbeOutcome outcome = {probe->title};
    const char *emulated = fault_on(emulator, probe, text, &outcome.bits);
    const char *real = gpu ? fault_on(gpu, probe, text, &outcome.bits) : NULL;
    if (gpu && (emulated || real))
        outcome.fault =
            arena_printf(arena, "%s: GPU: %s; emulator: %s", probe->title,
                         real ? real : "as expected", emulated ? emulated : "as expected");
    else if (emulated)
        outcome.fault = arena_printf(arena, "%s: emulator: %s", probe->title, emulated);
    return outcome;
}
