/* A context under the load of a serving process. */
#include "runtime/context.h"
#include "support/random.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/runtime/ones.h"
#include "tests/runtime/requests.h"

enum { THREADS = 32, ROUNDS = 6 };

typedef struct {
    HeddleContext *context;
    pthread_barrier_t start;
    atomic_int next_seed, failures;
} Server;

static HeddleStatus launch_prepared(HeddleContext *context, const HeddleGemm *gemm,
                                    const Ones *ones) {
    HeddleKernel *kernel;
    TRY(heddle_prepare(context, gemm, NULL, &kernel));
    HeddleStatus status = heddle_launch(kernel, &ones->operands, NULL);
    heddle_release(kernel);
    return status;
}

static HeddleStatus serve_one(HeddleContext *context, Random *random, const Ones *ones) {
    HeddleGemm gemm = plain_gemm(16, 8 * random_between(random, 1, 3), 32);
    gemm.trans_a = random_between(random, 0, 1);
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    TRY(heddle_select(context, &gemm, NULL, &config));
    switch (random_between(random, 0, 4)) {
    case 0:
        config = (HeddleConfig){sizeof config, .tile_m = 32 << random_between(random, 0, 1),
                                .tile_n = 32};
        return heddle_override(context, &gemm, &config);
    case 1: return heddle_warm_up(context, &gemm, 1);
    case 2: TRY(launch_prepared(context, &gemm, ones)); break;
    default: TRY(heddle_gemm(context, &gemm, &ones->operands, NULL));
    }
    return ones_gave(ones, &gemm, 32) ? HEDDLE_OK : fail(HEDDLE_FINDING, "a wrong result");
}

static void *serve(void *shared) {
    Server *server = shared;
    Random random = {(uint64_t)server->next_seed++};
    Ones ones;
    pthread_barrier_wait(&server->start);
    HeddleStatus status = ones_create(&ones, server->context);
    for (int round = 0; round < ROUNDS && status == HEDDLE_OK; round++)
        status = serve_one(server->context, &random, &ones);
    if (status != HEDDLE_OK && server->failures++ == 0)
        (void)fprintf(stderr, "%s\n", heddle_error_message());
    ones_destroy(&ones);
    return NULL;
}

/* The caches are too small for the work, so entries are evicted while they are in use. */
Test(serving, threads_select_override_compile_and_launch, .init = make_temporary_folder,
     .fini = remove_temporary_folder) {
    HeddleOptions options = {
        .cache_folder = temporary_folder, .max_kernels = 2, .max_selections = 4};
    Server server = {.context = context_with("emu", options)};
    pthread_barrier_init(&server.start, NULL, THREADS);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, serve, &server), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    cr_expect_eq(server.failures, 0);
    cr_expect_eq(statistics_of(server.context).kernels_loaded, 2);
    heddle_context_destroy(server.context);
}

static void change_one_field(HeddleGemm *gemm, Random *random) {
    int64_t size = random_between(random, 1, 8192);
    int64_t *sizes[] = {&gemm->m, &gemm->n, &gemm->k};
    int64_t *lds[] = {&gemm->lda, &gemm->ldb, &gemm->ldc, &gemm->ldd};
    int64_t *strides[] = {&gemm->stride_a, &gemm->stride_b, &gemm->stride_c, &gemm->stride_d};
    bool *flags[] = {&gemm->trans_a, &gemm->trans_b, &gemm->scale_c, &gemm->scale_d};
    switch (random_between(random, 0, 12)) {
    case 0: *lds[size % 4] = 8192 + size / 4; break;
    case 1: *strides[size % 4] = (INT64_C(1) << 28) + size / 4; break;
    case 2: *flags[size % 4] = !*flags[size % 4]; break;
    case 3: gemm->batch = 1 + size % 4; break;
    case 4: gemm->alpha = (double)(size % 8); break;
    case 5: gemm->beta = (double)(size % 3); break;
    case 6:
        gemm->type_a = (HeddleType[]){HEDDLE_F32, HEDDLE_F16, HEDDLE_BF16, HEDDLE_F8}[size % 4];
        break;
    case 7: gemm->type_d = size % 2 ? HEDDLE_F32 : HEDDLE_BF16; break;
    case 8: gemm->alignment = 2 << size % 4; break;
    case 9: gemm->workspace_bytes = (uint64_t)size % 3 << 25; break;
    case 10: gemm->activation = size % HEDDLE_CLAMP; break;
    default: *sizes[size % 3] = size;
    }
}

static bool same_bytes(const void *left, const void *right, size_t size) {
    return memcmp(left, right, size) == 0;
}

static bool same_plan(const Plan *left, const Plan *right) {
    bool same = left->launch_count == right->launch_count &&
                left->workspace_bytes == right->workspace_bytes &&
                same_bytes(&left->config.tile_m, &right->config.tile_m,
                           sizeof left->config - sizeof(size_t));
    for (uint32_t i = 0; same && i < left->launch_count; i++)
        same =
            same_bytes(&left->launches[i].kernel, &right->launches[i].kernel, sizeof(GemmClass)) &&
            same_bytes(left->launches[i].grid, right->launches[i].grid,
                       sizeof left->launches[i].grid);
    return same;
}

Test(serving, cached_and_uncached_selections_agree) {
    enum { PROBLEMS = 100000 };
    HeddleContext *context = emulator_context();
    Random random = {1};
    HeddleGemm gemm = plain_gemm(512, 512, 512);
    int disagreements = 0;
    for (int i = 0; i < PROBLEMS; i++) {
        change_one_field(&gemm, &random);
        Problem problem;
        Plan plan;
        Selection first, second;
        bool agree = problem_from_gemm(&gemm, &problem) == HEDDLE_OK &&
                     plan_gemm(&problem, &context->machine, &(HeddleConfig)HEDDLE_CONFIG_INIT,
                               &plan) == HEDDLE_OK &&
                     context_select(context, &gemm, NULL, &first) == HEDDLE_OK &&
                     context_select(context, &gemm, NULL, &second) == HEDDLE_OK &&
                     same_plan(&plan, &first.plan) && same_plan(&plan, &second.plan) &&
                     same_bytes(&problem, &second.problem, sizeof problem);
        disagreements += !agree;
    }
    cr_expect_eq(disagreements, 0, "%d; %s", disagreements, heddle_error_message());
    uint64_t made = statistics_of(context).selections_made;
    cr_expect(made > PROBLEMS / 2 && made <= PROBLEMS);
    heddle_context_destroy(context);
}
