/* Whole layers of experts, through heddle_moe. */
#include "cli/layer.h"
#include "cli/session.h"
#include "runtime/context.h"
#include "support/random.h"
#include "tests/gemm/expect.h"
#include "tests/runtime/requests.h"

typedef struct {
    RequestedLayer layer;
    LayerTrial trial;
} Run;

static void start(Run *run, HeddleContext *context, const Request *request, int top_k) {
    LayerOptions options = {.is_skewed = request->seed % 4 == 3};
    assert_ok(request_layer(request, top_k, &run->layer));
    assert_ok(request_trial_options(request, &options.data));
    run->layer.moe.weight_type = request->seed % 2 ? HEDDLE_BF16 : HEDDLE_F32;
    assert_ok(layer_trial_create(&run->trial, context, &run->layer.moe, &options));
}

static void run_random_layers(HeddleContext *context) {
    enum { DRAWS = 12 };
    int sorted = 0;
    for (int seed = 0; seed < DRAWS; seed++) {
        Random random = {(uint64_t)seed};
        int tokens = (int)random_between(&random, 1, (int[]){2, 150, 150, 700}[seed % 4]);
        int widest = tokens > 150 ? 24 : 140;
        Run run;
        Comparison comparison;
        start(&run, context,
              request_of("-r %s -m %d -k %d -n %d --groups %d --gate %s --seed %d %s %s %s",
                         seed % 3 ? "bf16_r" : "f16_r", 2 * (int)random_between(&random, 1, widest),
                         (int)random_between(&random, 1, widest), tokens,
                         (int)random_between(&random, 1, seed % 2 ? 6 : 80),
                         seed % 5 ? "silu" : "oss", seed,
                         seed % 5 ? "--transA T" : "--bias_vector --gate-order interleaved",
                         seed % 3 == 1 ? "--initialization extreme" : "",
                         seed % 7 > 3 ? "--wide-groups" : ""),
              (int)random_between(&random, 1, 9));
        cr_expect_eq(layer_trial_run(&run.trial, &comparison), HEDDLE_OK, "seed %d on %s: %s", seed,
                     context->machine.target->name, heddle_error_message());
        sorted += run.trial.layer.sorts;
        layer_trial_destroy(&run.trial);
    }
    cr_expect(sorted > 0 && sorted < DRAWS);
}

Test(layer, each_step_is_right_with_good_and_bad_ids) {
    on_each_device(run_random_layers);
}

static void run_twice(HeddleContext *context) {
    Run run;
    Image first;
    start(&run, context,
          request_of("--transA T -r bf16_r -m 128 -k 256 -n 90 --groups 6 --gate silu"), 4);
    const Image *result = &run.trial.gemms[1].results[GEMM_D];
    assert_ok(layer_trial_run(&run.trial, &(Comparison){0}));
    assert_ok(image_create(&first, &result->storage, result->head_bytes, result->head_bytes, 0));
    memcpy(first.memory, result->memory, first.bytes);
    assert_ok(layer_trial_run(&run.trial, &(Comparison){0}));
    cr_expect_eq(memcmp(first.memory, result->memory, first.bytes), 0);
    image_destroy(&first);
    layer_trial_destroy(&run.trial);
}

Test(layer, gives_the_same_bits_on_the_workspace_that_it_left) {
    on_each_device(run_twice);
}

static void refuse_misuse(HeddleContext *context) {
    Run run;
    start(&run, context, request_of("--transA T -r bf16_r -m 64 -k 32 -n 9 --groups 4 --gate silu"),
          2);
    const RequestedLayer good = run.layer;
    HeddleMoeOperands operands;
#define EXPECT_REFUSED(change, words)                                            \
    operands = run.trial.operands, (change);                                     \
    expect_failure(heddle_moe(context, &run.layer.moe, &operands, NULL), words); \
    run.layer = good
    EXPECT_REFUSED(run.layer.moe.top_k = 33, "top_k is 33");
    EXPECT_REFUSED(run.layer.moe.up = NULL, "up GEMM is NULL");
    EXPECT_REFUSED(run.layer.moe.weight_type = HEDDLE_F64, "weight_type");
    EXPECT_REFUSED(run.layer.down.k = 64, "down takes 64");
    EXPECT_REFUSED(run.layer.down.batch = 5, "batch 4 and 5");
    EXPECT_REFUSED(run.layer.down.beta = 1, "can have no");
    EXPECT_REFUSED(run.layer.down.scale_b = HEDDLE_SCALE_VECTOR, "cannot vary by token");
    EXPECT_REFUSED(operands.ids = NULL, "ids is NULL");
    EXPECT_REFUSED(operands.workspace_bytes = 64, "bytes of workspace or more");
    EXPECT_REFUSED(operands.weights = operands.workspace, "overlaps the operand routing_weights");
    EXPECT_REFUSED(operands.up = operands.down, "a pointer is set");
    layer_trial_destroy(&run.trial);
}

Test(layer, misuse_is_refused_with_the_cause) {
    on_each_device(refuse_misuse);
}
