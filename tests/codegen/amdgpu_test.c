/* What the gfx950 back end makes of a GEMM. */
#include "runtime/compile.h"
#include "support/integers.h"
#include "tests/graph/lowered.h"

#include <pthread.h>
#include <stdlib.h>

/* Of the lines of the loop that holds the matrix instructions. */
typedef struct {
    int mfmas, copies, wide_copies, reads, transposed_reads;
    int longest_pause; /* accesses between two matrix instructions */
    int counted_waits, draining_waits;
} LoopText;

static bool starts(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static LoopText read_main_loop(const char *assembly) {
    char *text = strdup(assembly), *rest;
    LoopText loop = {0};
    int pause = 0;
    const char *label = "";
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (starts(line, ".L")) {
            label = line, loop = (LoopText){0}, pause = 0;
            *strchr(line, ':') = '\0';
        }
        if (starts(line, "s_cbranch") && loop.mfmas && strcmp(strchr(line, '.'), label) == 0)
            break;
        bool mfma = starts(line, "v_mfma"), copy = strstr(line, " lds"),
             read = starts(line, "ds_read");
        const char *wait = strstr(line, "vmcnt(");
        loop.mfmas += mfma;
        loop.copies += copy;
        loop.wide_copies += copy && starts(line, "buffer_load_dwordx4");
        loop.reads += read;
        loop.transposed_reads += starts(line, "ds_read_b64_tr_b16");
        loop.counted_waits += wait && !starts(wait, "vmcnt(0)");
        loop.draining_waits += wait && starts(wait, "vmcnt(0)");
        pause = mfma ? 0 : pause + copy + read;
        loop.longest_pause = MAX(loop.longest_pause, pause);
    }
    free(text);
    return loop;
}

Test(amdgpu, the_largest_tile_is_pipelined_in_every_transpose) {
    for (int transposes = 0; transposes < 4; transposes++) {
        HeddleGemm gemm = plain_gemm(4096, 4096, 4096);
        gemm.trans_a = transposes & 1, gemm.trans_b = transposes & 2;
        GemmClass kernel = class_of(gemm, 256, 256, 64);
        Compiled code;
        assert_ok(compile_gemm(&kernel, &(CompileOptions){.emit = EMIT_ASSEMBLY}, &code));
        LoopText loop = read_main_loop(code.bytes);
        int waves = (int)code.block_threads / 64, step_bytes = 2 * 256 * 64 * 2;
        /* The full-rate instructions are 16x16x32 and 32x32x16. */
        int products = kernel.matrix_rows == 16 ? 16 * 16 * 32 : 32 * 32 * 16;
        cr_expect_eq(loop.mfmas * waves * products, 256 * 256 * 64);
        cr_expect_eq(loop.wide_copies * waves * 64 * 16, step_bytes);
        cr_expect_eq(loop.copies, loop.wide_copies);
        cr_expect_eq(loop.transposed_reads > 0, !gemm.trans_a || gemm.trans_b);
        cr_expect(gemm.trans_a || !gemm.trans_b || loop.transposed_reads == loop.reads);
        cr_expect(loop.reads > 0 && loop.longest_pause <= 4, "%d", loop.longest_pause);
        cr_expect(loop.counted_waits > 0 && loop.draining_waits == 0);
        const char *lds = strstr(code.bytes, ".group_segment_fixed_size:");
        cr_expect_geq(strtol(strchr(lds, ' '), NULL, 10), 2 * step_bytes);
        cr_expect(strstr(code.bytes, ".private_segment_fixed_size: 0,") &&
                  !strstr(code.bytes, "scratch_"));
        free(code.bytes);
    }
}

enum { CLASSES = 3, THREADS = 4 };

typedef struct {
    const GemmClass *kernels;
    int first;
    Compiled codes[CLASSES];
} Job;

static void *compile_all(void *context) {
    Job *job = context;
    for (int i = job->first; i < job->first + CLASSES; i++)
        (void)compile_gemm(&job->kernels[i % CLASSES], &(CompileOptions){0},
                           &job->codes[i % CLASSES]);
    return NULL;
}

Test(amdgpu, a_class_gives_the_same_bytes_on_any_thread_in_any_order) {
    HeddleGemm fused = plain_gemm(99, 77, 55);
    fused.beta = 2, fused.bias_type = HEDDLE_F32, fused.activation = HEDDLE_GELU;
    GemmClass kernels[CLASSES] = {class_of(plain_gemm(512, 512, 512), 128, 128, 64),
                                  class_of(fused, 32, 32, 32),
                                  class_of(plain_gemm(64, 64, 64), 64, 64, 32)};
    static Job alone, jobs[THREADS];
    pthread_t threads[THREADS];
    alone.kernels = kernels;
    compile_all(&alone);
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (Job){kernels, .first = i};
        cr_assert_eq(pthread_create(&threads[i], NULL, compile_all, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        for (int k = 0; k < CLASSES; k++) {
            const Compiled *got = &jobs[i].codes[k], *wanted = &alone.codes[k];
            cr_expect(got->bytes && got->size == wanted->size &&
                      memcmp(got->bytes, wanted->bytes, got->size) == 0);
            free(got->bytes);
        }
    }
    for (int k = 0; k < CLASSES; k++)
        free(alone.codes[k].bytes);
}
