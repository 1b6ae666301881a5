/* The API's part of interfaces.py: CPU time of each call, on shapes drawn at random. The argument
 * is an empty folder for the disk cache. */
#include "cli/command.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/bench/bench.h"

#include <stdatomic.h>
#include <sys/resource.h>

enum { SHAPES = 48, REPEATS = 1000 };

/* The linker sends every use of the assembler through here. */
static atomic_int assemblies;
void __real_LLVMSetModuleInlineAsm2(void *module, const char *text, size_t length);
void __wrap_LLVMSetModuleInlineAsm2(void *module, const char *text, size_t length) {
    assemblies++;
    __real_LLVMSetModuleInlineAsm2(module, text, length);
}

typedef struct {
    Arena arena;
    const char *folder;
    HeddleGemm gemms[SHAPES];
    HeddleContext *context;
} Bench;

static void draw_shapes(Bench *bench, int64_t most) {
    static const HeddleType types[] = {HEDDLE_BF16, HEDDLE_F16, HEDDLE_F8, HEDDLE_F32};
    Random random = {(uint64_t)most};
    for (int i = 0; i < SHAPES; i++) {
        HeddleGemm *gemm = &bench->gemms[i];
        *gemm = (HeddleGemm)HEDDLE_GEMM_INIT;
        gemm->m = random_between(&random, 1, most);
        gemm->n = random_between(&random, 1, most);
        gemm->k = random_between(&random, 1, most);
        gemm->type_a = types[i % 4];
        gemm->type_d = gemm->type_a == HEDDLE_F8 ? HEDDLE_BF16 : gemm->type_a;
        gemm->trans_a = i / 4 % 2, gemm->trans_b = i / 8 % 2;
        gemm->workspace_bytes = 1 << 30;
    }
}

static void reopen(Bench *bench, const char *folder) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = folder;
    heddle_context_destroy(bench->context);
    require(&bench->arena, heddle_context_create("emu", &options, &bench->context));
}

static void open_context(Bench *bench, const HeddleGemm *gemm) {
    (void)gemm;
    reopen(bench, bench->folder);
}

static void select_gemm(Bench *bench, const HeddleGemm *gemm) {
    require(&bench->arena, heddle_select(bench->context, gemm, NULL, NULL));
}

static void prepare(Bench *bench, const HeddleGemm *gemm) {
    HeddleKernel *kernel;
    require(&bench->arena, heddle_prepare(bench->context, gemm, NULL, &kernel));
    heddle_release(kernel);
}

static void time_call(Bench *bench, const char *name, void (*call)(Bench *, const HeddleGemm *),
                      int repeats) {
    double us[SHAPES];
    assemblies = 0;
    for (int i = 0; i < SHAPES; i++) {
        double start_ms = cpu_ms();
        for (int repeat = 0; repeat < repeats; repeat++)
            call(bench, &bench->gemms[i]);
        us[i] = 1e3 * (cpu_ms() - start_ms) / repeats;
    }
    sort_numbers(us, SHAPES);
    printf("  %-36s median %9.2f us, worst %9.2f us, %3d assembled\n", name, us[SHAPES / 2],
           us[SHAPES - 1], assemblies);
}

/* Threads that waited for each other would sleep, which shows even on a busy machine. */
static void time_warm_up(Bench *bench) {
    struct rusage before, after;
    reopen(bench, "");
    assemblies = 0;
    getrusage(RUSAGE_SELF, &before);
    double all = -cpu_ms(), own = -thread_cpu_ms();
    double elapsed = -wall_ms();
    require(&bench->arena, heddle_warm_up(bench->context, bench->gemms, SHAPES));
    all += cpu_ms(), own += thread_cpu_ms(), elapsed += wall_ms();
    getrusage(RUSAGE_SELF, &after);
    printf("  %-36s %.0f ms (%.0f on this thread) in %.0f elapsed, %ld sleeps, %d assembled\n",
           "heddle_warm_up, all", all, own, elapsed, after.ru_nvcsw - before.ru_nvcsw, assemblies);
}

static void time_calls(void *context) {
    static const int64_t largest[] = {200, 20000};
    Bench *bench = context;
    for (size_t i = 0; i < COUNT_OF(largest); i++) {
        printf("%d shapes, sizes up to %ld\n", SHAPES, (long)largest[i]);
        draw_shapes(bench, largest[i]);
        time_call(bench, "heddle_context_create and destroy", open_context, 1);
        time_call(bench, "heddle_select, new shape", select_gemm, 1);
        time_call(bench, "heddle_select, again", select_gemm, REPEATS);
        time_call(bench, "heddle_prepare, cold", prepare, 1);
        time_call(bench, "heddle_prepare and release, again", prepare, REPEATS);
        reopen(bench, bench->folder);
        time_call(bench, "heddle_prepare, from the disk cache", prepare, 1);
        time_warm_up(bench);
    }
    heddle_context_destroy(bench->context);
}

int main(int argc, char **argv) {
    static Bench bench;
    if (argc != 2) {
        (void)fputs("usage: bench-api EMPTY_FOLDER\n", stderr);
        return 2;
    }
    bench.folder = argv[1];
    return run_benchmark(&bench.arena, time_calls, &bench);
}
