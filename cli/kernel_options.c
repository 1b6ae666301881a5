/* KERNEL: where a problem runs, and how its kernel is chosen and built. */
#include "cli/command.h"
#include "cli/request.h"
#include "selection/config_name.h"
#include "selection/query.h"

#include <string.h>

static HeddleStatus set_tile(void *field, const char *text) {
    HeddleConfig *config = field;
    int32_t sizes[3] = {0};
    TRY(parse_numbers(text, 'x', 2, 3, sizes));
    config->tile_m = sizes[0];
    config->tile_n = sizes[1];
    config->tile_k = sizes[2];
    return HEDDLE_OK;
}

static HeddleStatus set_waves(void *field, const char *text) {
    HeddleConfig *config = field;
    int32_t counts[3] = {0};
    TRY(parse_numbers(text, 'x', 2, 3, counts));
    config->waves_m = counts[0];
    config->waves_n = counts[1];
    config->waves_k = counts[2];
    return HEDDLE_OK;
}

static HeddleStatus set_cluster(void *field, const char *text) {
    HeddleConfig *config = field;
    int32_t counts[3] = {0};
    TRY(parse_numbers(text, 'x', 2, 3, counts));
    config->cluster_m = counts[0];
    config->cluster_n = counts[1];
    config->cluster_k = counts[2];
    return HEDDLE_OK;
}

static HeddleStatus set_count_or_off(void *field, const char *text) {
    int64_t count = -1;
    if (strcmp(text, "off") != 0)
        TRY(parse_bounded(text, -1, INT32_MAX, &count));
    *(int32_t *)field = (int32_t)count;
    return HEDDLE_OK;
}

static HeddleStatus report_solution_index(void *field, const char *text) {
    (void)field;
    static bool reported; /* a log may have one on every line */
    int64_t index = 0;
    TRY(parse_bounded(text, INT64_MIN, INT64_MAX, &index));
    if (index != 0 && index != -1 && !reported) {
        note("--solution_index %s numbers another library's kernels, and is ignored", text);
        reported = true;
    }
    return HEDDLE_OK;
}

static HeddleStatus set_kernel_name(void *field, const char *text) {
    return config_from_name(text, field);
}

static HeddleStatus add_logic_flag(void *field, const char *text) {
    enum { DEFAULT_NAMES = 2 }; /* these set no flag */
    const char *names[DEFAULT_NAMES + 32 + 1] = {"DeviceEfficiency", "Any"};
    for (int bit = 0; bit < 32; bit++)
        names[DEFAULT_NAMES + bit] = logic_flag_name(1U << bit);
    int choice = 0;
    TRY(parse_choice(text, names, &choice));
    if (choice >= DEFAULT_NAMES)
        *(uint32_t *)field |= 1U << (choice - DEFAULT_NAMES);
    return HEDDLE_OK;
}

#define AT(field) offsetof(Request, field)

const Option kernel_options[] = {
    {"device", 0, "NAME", set_string, AT(device), "auto, emu, hip, cuda or a GPU's number [auto]"},
    {"arch", 0, "NAME", set_string, AT(arch), "architecture [the GPU's, else gfx950]"},
    {"cu-count", 0, "N", set_count, AT(cu_count), "compute units to plan for [all]"},
    {"workspace", 0, "BYTES", set_bytes, AT(gemm.workspace_bytes), "most that may be used [1G]"},
    {"tile", 0, "MxNxK", set_tile, AT(config), "one workgroup's tile, such as 256x256x64"},
    {"waves", 0, "MxN[xK]", set_waves, AT(config), "waves of a workgroup along m, n and k"},
    {"mfma", 0, "16|32|64", set_count, AT(config.mfma), "rows of the matrix instruction"},
    {"stages", 0, "N", set_count, AT(config.stages), "LDS buffers"},
    {"split-k", 0, "N", set_count, AT(config.split_k), "workgroups that share one tile's K"},
    {"stream-k", 0, "N|off", set_count_or_off, AT(config.stream_k),
     "workgroups that share the K of the last round's tiles"},
    {"band", 0, "N|off", set_count_or_off, AT(config.band), "walk tiles in bands of N along m"},
    {"cluster", 0, "MxN[xK]", set_cluster, AT(config),
     "sm_90a: workgroups that share an operand, or K"},
    {"persistent", 0, "N", set_count, AT(config.persistent), "workgroups that take tiles in turn"},
    {"ping-pong", 0, "1|off", set_count_or_off, AT(config.ping_pong),
     "sm_90a: two warpgroups take tiles in turn"},
    {"kernel-name", 0, "NAME", set_kernel_name, AT(config), "all of those, as `select` prints it"},
    {"schedule", 0, "PATH", set_string, AT(schedule),
     "a custom main-loop schedule, or a folder of them to match"},
    {"disable-pass", 0, "NAME", add_word, AT(disabled_passes), "skip a pass; may be repeated"},
    {"verify-passes", 0, NULL, set_flag, AT(verify_passes), "check the graph after every pass"},
    {"cache-folder", 0, "PATH", set_string, AT(cache_folder), "'' for none [~/.cache/heddle]"},
    {"logic", 0, "PATH", add_word, AT(logic_paths), "Tensile logic, a file or a folder of them"},
    {"metric", 0, "NAME", add_logic_flag, AT(gemm.logic_flags),
     "logic's PerfMetric, such as CUEfficiency or ExperimentalDTree"},
    {"logic-flag", 0, "NAME", add_logic_flag, AT(gemm.logic_flags),
     "ask logic for Fp16AltImpl, Deterministic, Assembly, MFMA..."},
    {"override", 0, "FILE", add_word, AT(override_paths), "a rocBLAS or hipBLASLt override file"},

    /* The rest is here so that pasted lines work. */
    {"splitk", 0, "N", set_count, AT(config.split_k), NULL},
    {"wgm", 0, "N", set_count, AT(config.band), NULL},
    {"solution_index", 0, "N", report_solution_index, 0, NULL},
    {"algo", 0, "N", set_nothing, 0, NULL},
    {"algo_method", 0, "NAME", set_nothing, 0, NULL},
    {"requested_solution", 0, "N", set_nothing, 0, NULL},
    {0},
};

HeddleStatus request_machine(const Request *request, Machine *machine) {
    TRY(target_find(request->arch ? request->arch : "gfx950", &machine->target));
    machine->cu_count = request->cu_count ? request->cu_count : machine->target->cu_count;
    return HEDDLE_OK;
}
