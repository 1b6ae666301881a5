/* On an NVIDIA GPU: edges, streams, captured graphs and the disk cache. Skipped without one. */
#include "runtime/cache/folder.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "tests/gemm/expect.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

/* The driver's own functions, all of which take only pointers and integers. */
#define DRIVER(name, ...)                                                    \
    cr_assert_eq(((int (*)(uintptr_t, uintptr_t, uintptr_t))dlsym(           \
                     dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__), \
                 0, #name)

static HeddleContext *open_gpu(HeddleOptions options) {
    HeddleContext *context;
    options.struct_size = sizeof options;
    HeddleStatus status = heddle_context_create("cuda", &options, &context);
    if (status == HEDDLE_NO_DEVICE || status == HEDDLE_UNSUPPORTED)
        cr_skip_test("%s", heddle_error_message());
    MUST(status);
    return context;
}

Test(cuda, edges_are_exact) {
    static const char *const cases[] = {
        "-r bf16_r -m 300 -n 3 -k 48 --ldd 536870920",
        "-r bf16_r --transB T -m 65 -n 3 -k 8 --lda 1073741832",
        "-r bf16_r -m 64 -n 8 -k 32 --batch_count 3 --stride_d 2147483648",
        "-r bf16_r --transA T -m 64 -n 191 -k 64 --tile 64x192",
        "-r bf16_r --transA T -m 64 -n 193 -k 64 --tile 64x192 --cluster 1x2",
        "-r bf16_r --transB T -m 128 -n 16 -k 94 --lda 136 --ldb 24",
        "-r bf16_r --transA T -m 65 -n 33 -k 93 --lda 95 --ldb 95 --alignment 2",
        "-r bf16_r --transA T -m 65 -n 33 -k 93 --lda 95 --ldb 95 --alignment 2 --workspace 0",
        "-r f8_r --d_type f32_r --transB T -m 144 -n 272 -k 300 --tile 128x256 --workspace 0",
        "-r f8_r --d_type f32_r --transB T -m 70 -n 33 -k 300 --workspace 0",
        "-r bf16_r --transA T -m 65 -n 33 -k 93 --lda 96 --ldb 96",
        "-r f16_r -m 33 -n 17 -k 400 --split-k 3",
        ("-r f16_r --transA T -m 704 -n 900 -k 200 --tile 128x136 --cluster 2x4 --ping-pong 1 "
         "--persistent 16"),
        ("-r f16_r --transA T -m 704 -n 300 -k 1000 --tile 128x72 --cluster 2x2 --stream-k 20 "
         "--ping-pong 1"),
        ("-r f16_r --d_type f32_r -m 704 -n 900 -k 200 --beta 1 --c_equal_d --tile 128x88 --stages "
         "5 --ping-pong 1 --persistent 5"),
        ("-r f16_r --transB T -m 704 -n 904 -k 64 --beta -2 --tile 256x192 --cluster 4x1 "
         "--persistent 4"),
        "-r f16_r -m 33 -n 17 -k 40 --alpha 0",
        "-r f16_r -m 33 -n 17 -k 0 --beta 2",
        "-r bf16_r -m 1 -n 1 -k 1",
        "-r bf16_r --transA T -m 2048 -n 4 -k 6144 --workspace 0",
        "-r bf16_r -m 2600 -n 2100 -k 320 --beta 1 --c_equal_d --tile 128x256 --cluster 2x1",
        "-r bf16_r --transB T -m 2601 -n 2100 -k 320 --tile 256x128 --cluster 1x2",
        "-r f8_r --d_type f32_r --transA T -m 48 -n 144 -k 65536 --split-k 1",
        "-r f8_r --d_type bf16_r --transA T -m 2600 -n 2100 -k 384 --tile 192x192",
        "-r f8_r --d_type bf16_r --transA T -m 2600 -n 2100 -k 384 --tile 128x256 --stream-k 132",
    };
    HeddleContext *context = open_gpu((HeddleOptions){.cache_folder = ""});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Verdict verdict;
        cr_expect_eq(check_request(context, request_of("%s", cases[i]), NULL, &verdict), HEDDLE_OK,
                     "%s: %s", cases[i], heddle_error_message());
        cr_expect_eq(verdict.comparison.exact, verdict.comparison.elements, "%s", cases[i]);
    }
    heddle_context_destroy(context);
}

/* Each GEMM rotates the rows of the last one's result by one, so a kernel that started reading or
 * writing before the one before it had ended would leave a wrong element. */
typedef struct {
    HeddleContext *context;
    HeddleGemm gemm;
    void *rotation, *matrices[2], *workspace, *stream;
    int64_t steps;
} Chain;

enum { CHAIN_LENGTH = 40, WORKSPACE_BYTES = 64 << 20 };

static double first_value(int64_t row, int64_t column) {
    return (double)((row * 7 + column * 3) % 251);
}

static void *upload_matrix(const Chain *chain, int64_t columns, bool is_rotation) {
    int64_t rows = chain->gemm.m;
    void *host = calloc(rows * columns, 2), *device;
    for (int64_t column = 0; column < columns; column++)
        for (int64_t row = 0; row < rows; row++)
            element_set(HEDDLE_BF16, host, row + column * rows,
                        is_rotation ? row == (column + 1) % rows : first_value(row, column));
    MUST(heddle_allocate(chain->context, rows * columns * 2, &device));
    MUST(heddle_upload(chain->context, device, host, rows * columns * 2));
    free(host);
    return device;
}

static Chain start_chain(HeddleContext *context, int64_t rows, int64_t columns) {
    enum { NON_BLOCKING = 1 };
    Chain chain = {context, .gemm = HEDDLE_GEMM_INIT};
    chain.gemm.m = chain.gemm.k = rows;
    chain.gemm.n = columns;
    chain.gemm.trans_a = true;
    chain.gemm.type_a = chain.gemm.type_d = HEDDLE_BF16;
    chain.gemm.workspace_bytes = WORKSPACE_BYTES;
    chain.rotation = upload_matrix(&chain, rows, true);
    for (int i = 0; i < 2; i++)
        chain.matrices[i] = upload_matrix(&chain, columns, false);
    MUST(heddle_allocate(context, WORKSPACE_BYTES, &chain.workspace));
    void *primary;
    DRIVER(cuDevicePrimaryCtxRetain, (uintptr_t)&primary, 0, 0);
    DRIVER(cuCtxSetCurrent, (uintptr_t)primary, 0, 0);
    DRIVER(cuStreamCreate, (uintptr_t)&chain.stream, NON_BLOCKING, 0);
    return chain;
}

static void extend_chain(Chain *chain, const HeddleConfig *config) {
    HeddleKernel *kernel;
    MUST(heddle_prepare(chain->context, &chain->gemm, config, &kernel));
    HeddleOperands operands = {sizeof operands, .a = chain->rotation,
                               .workspace = chain->workspace};
    for (int i = 0; i < CHAIN_LENGTH; i++, chain->steps++) {
        operands.b = chain->matrices[i % 2];
        operands.d = chain->matrices[!(i % 2)];
        MUST(heddle_launch(kernel, &operands, chain->stream));
    }
    heddle_release(kernel);
}

static void expect_rotated(const Chain *chain) {
    int64_t rows = chain->gemm.m, count = rows * chain->gemm.n, wrong = 0;
    void *host = calloc(count, 2);
    MUST(heddle_synchronize(chain->context, chain->stream));
    MUST(heddle_download(chain->context, host, chain->matrices[0], count * 2));
    for (int64_t i = 0; i < count; i++)
        wrong +=
            element_get(HEDDLE_BF16, host, i) != first_value((i + chain->steps) % rows, i / rows);
    cr_expect_eq(wrong, 0, "%ld elements of %ldx%ld are wrong", wrong, rows, chain->gemm.n);
    free(host);
}

static const int64_t chain_shapes[][2] = {
    {256, 64}, {1024, 1024}, {4096, 16}, {1001, 37}, {2048, 3000}};
static const HeddleConfig chain_configs[] = {HEDDLE_CONFIG_INIT,
                                             {sizeof(HeddleConfig), .split_k = 2},
                                             {sizeof(HeddleConfig), .stream_k = 100},
                                             {sizeof(HeddleConfig), .stages = 1}};

/* With room for one kernel, each is retired while its launches are pending. */
Test(cuda, dependent_launches_keep_their_order_on_two_streams) {
    HeddleContext *context = open_gpu((HeddleOptions){.cache_folder = "", .max_kernels = 1});
    for (size_t i = 0; i < COUNT_OF(chain_shapes); i++) {
        Chain chains[2];
        for (int j = 0; j < 2; j++)
            chains[j] = start_chain(context, chain_shapes[i][0], chain_shapes[i][1]);
        for (size_t j = 0; j < 2 * COUNT_OF(chain_configs); j++)
            extend_chain(&chains[j % 2], &chain_configs[j / 2]);
        expect_rotated(&chains[0]);
        expect_rotated(&chains[1]);
    }
    heddle_context_destroy(context);
}

/* The kernels are compiled, loaded and retired during the capture. */
Test(cuda, a_captured_graph_can_be_replayed) {
    enum { CAPTURE_GLOBAL = 0, REPLAYS = 3 };
    HeddleContext *context = open_gpu((HeddleOptions){.cache_folder = "", .max_kernels = 1});
    for (size_t i = 0; i < COUNT_OF(chain_shapes); i++) {
        Chain chain = start_chain(context, chain_shapes[i][0], chain_shapes[i][1]);
        void *graph, *runnable;
        DRIVER(cuStreamBeginCapture_v2, (uintptr_t)chain.stream, CAPTURE_GLOBAL, 0);
        for (size_t j = 0; j < COUNT_OF(chain_configs); j++)
            extend_chain(&chain, &chain_configs[j]);
        DRIVER(cuStreamEndCapture, (uintptr_t)chain.stream, (uintptr_t)&graph, 0);
        DRIVER(cuGraphInstantiateWithFlags, (uintptr_t)&runnable, (uintptr_t)graph, 0);
        for (int replay = 0; replay < REPLAYS; replay++)
            DRIVER(cuGraphLaunch, (uintptr_t)runnable, (uintptr_t)chain.stream, 0);
        chain.steps *= REPLAYS;
        expect_rotated(&chain);
        DRIVER(cuGraphExecDestroy, (uintptr_t)runnable, 0, 0);
        DRIVER(cuGraphDestroy, (uintptr_t)graph, 0, 0);
    }
    heddle_context_destroy(context);
}

Test(cuda, the_disk_cache_keeps_the_drivers_binary) {
    heddle_context_destroy(open_gpu((HeddleOptions){.cache_folder = ""}));
    char folder[] = "/tmp/heddle-cuda-XXXXXX";
    cr_assert(mkdtemp(folder));
    const Request *request = request_of("-r f16_r -m 512 -n 512 -k 512");
    for (uint64_t visit = 0; visit < 2; visit++) {
        HeddleContext *context = open_gpu((HeddleOptions){.cache_folder = folder});
        Verdict verdict;
        MUST(check_request(context, request, NULL, &verdict));
        cr_expect_eq(context->kernels.read_count, visit);
        cr_expect_eq(context->kernels.compiled_count, 1 - visit);
        Compiled code;
        HeddleKernel *kernel;
        HeddleGemm gemm;
        MUST(request_gemm(request, &gemm));
        MUST(heddle_prepare(context, &gemm, NULL, &kernel));
        cr_assert(disk_read(&context->kernels.disk, &kernel->code[0]->key, &code));
        cr_expect_eq(memcmp(code.bytes, "\177ELF", 4), 0);
        free(code.bytes);
        heddle_release(kernel);
        heddle_context_destroy(context);
    }
    folder_prune(folder, 0);
    cr_expect_eq(rmdir(folder), 0);
}
