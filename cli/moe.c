/* heddle moe: runs and checks a whole layer of experts, or times it. */
#include "runtime/moe.h"
#include "cli/layer.h"
#include "cli/session.h"
#include "cli/subcommands.h"

#include <inttypes.h>

typedef struct {
    int32_t top_k;
    bool times, narrow_weights;
    LayerOptions layer;
} Settings;

static const Option options[] = {
    {"top-k", 0, "N", set_count, offsetof(Settings, top_k), "experts for each of the n tokens [2]"},
    {"narrow-weights", 0, NULL, set_flag, offsetof(Settings, narrow_weights),
     "routing weights have D's type, and not f32"},
    {"skewed", 0, NULL, set_flag, offsetof(Settings, layer.is_skewed),
     "send half of the tokens' choices to one expert"},
    {"time", 0, NULL, set_flag, offsetof(Settings, times),
     "time it on a GPU, or else model it, in place of the check"},
    {0},
};

static const char *const layer_step_names[] = {"sort", "up", "quantise", "down", "combine"};

static HeddleStatus report_model(Command *command, HeddleContext *context, const HeddleMoe *moe,
                                 const Settings *settings) {
    double microseconds[LAYER_STEPS], total = 0;
    TRY(model_layer(context, moe, &settings->layer, microseconds));
    json_t *steps = json_object();
    for (LayerStep step = 0; step < LAYER_STEPS; step++) {
        total += microseconds[step];
        json_object_set_new(steps, layer_step_names[step], json_real(microseconds[step]));
        if (!command->json)
            printf("%-8s %10.2f\n", layer_step_names[step], microseconds[step]);
    }
    json_t *answer =
        json_pack("{sb ss sf so}", "ok", true, "timing", "modelled", "us", total, "steps", steps);
    if (command->json)
        return command_answer(command, answer);
    json_decref(answer);
    printf("%-8s %10.2f us, modelled and not measured\n", "layer", total);
    return HEDDLE_OK;
}

typedef struct {
    LayerTrial *trial;
    int32_t count;
} Launches;

static HeddleStatus enqueue(void *context) {
    const Launches *launches = context;
    const LayerTrial *trial = launches->trial;
    for (int32_t i = 0; i < launches->count; i++)
        TRY(heddle_moe(trial->context, trial->moe, &trial->operands, NULL));
    return HEDDLE_OK;
}

static HeddleStatus report_time(Command *command, const Request *request, LayerTrial *trial) {
    double ms;
    Launches launches = {trial, request->cold_iterations + 1};
    TRY(enqueue(&launches));
    launches.count = request->iterations ? request->iterations : 1;
    TRY(device_time(trial->context->device, NULL, enqueue, &launches, &ms));
    double microseconds = 1e3 * ms / launches.count;
    if (command->json)
        return command_answer(
            command, json_pack("{sb ss sf}", "ok", true, "timing", "measured", "us", microseconds));
    printf("%.2f us, measured; weights that fit in a cache stay there\n", microseconds);
    return HEDDLE_OK;
}

static HeddleStatus report_check(Command *command, LayerTrial *trial) {
    Comparison comparison;
    TRY(layer_trial_run(trial, &comparison));
    const DeviceFacts *facts = device_facts(trial->context->device);
    if (command->json)
        return command_answer(command,
                              json_pack("{sb ss sb sI sI}", "ok", true, "device",
                                        device_kind_name(facts->kind), "sorted", trial->layer.sorts,
                                        "elements", (json_int_t)comparison.elements, "undecided",
                                        (json_int_t)comparison.undecided));
    printf("device: %s (%s)\npassed: %s%" PRId64 " results of both GEMMs (%" PRId64
           " of which could be anything), and their combination\n",
           device_kind_name(facts->kind), facts->name, trial->layer.sorts ? "the sort, " : "",
           comparison.elements, comparison.undecided);
    return HEDDLE_OK;
}

static HeddleStatus run_layer(Command *command, const Request *request, const Settings *settings,
                              HeddleContext *context, const HeddleMoe *moe) {
    if (settings->times && device_facts(context->device)->kind == DEVICE_EMULATOR)
        return report_model(command, context, moe, settings);
    LayerTrial trial;
    HeddleStatus status = layer_trial_create(&trial, context, moe, &settings->layer);
    if (status == HEDDLE_OK)
        status =
            settings->times ? report_time(command, request, &trial) : report_check(command, &trial);
    layer_trial_destroy(&trial);
    return status;
}

HeddleStatus moe_command(Command *command) {
    Request request = request_defaults();
    Settings settings = {.top_k = 2};
    request.gemm.trans_a = true;
    request.gemm.gate = HEDDLE_GATE_SILU;
    TRY(command_parse(
        command, (OptionGroup[]){{"Options", options, &settings}, REQUEST_GROUPS(&request), {0}}, 0,
        0));
    if (memcmp(&request.config, &(HeddleConfig)HEDDLE_CONFIG_INIT, sizeof request.config) != 0)
        return fail(HEDDLE_INVALID, "a layer's kernels are chosen by Heddle, or by --override");
    RequestedLayer layer;
    HeddleContext *context;
    TRY(request_layer(&request, settings.top_k, &layer));
    layer.moe.weight_type = settings.narrow_weights ? layer.down.type_d : HEDDLE_F32;
    TRY(request_trial_options(&request, &settings.layer.data));
    TRY(request_context(&request, &context));
    HeddleStatus status = run_layer(command, &request, &settings, context, &layer.moe);
    heddle_context_destroy(context);
    return status;
}
