/* Passes the kernels of random GEMMs through NVIDIA's assembler, which needs no GPU. */
#include "cli/session.h"
#include "runtime/compile.h"
#include "support/parallel.h"
#include "tests/gemm/draw.h"
#include "tests/gemm/expect.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DRAWS = 32 };

/* Warnings of lost speed, such as that matrix instructions were serialised, count as failures. */
#define ASSEMBLE(options)                                                                         \
    "out=$(ptxas " options " -arch=sm_90a -o /dev/null /dev/stdin 2>&1) && [ -z \"$out\" ] || { " \
    "echo \"$out\" >&2; exit 1; }"

typedef struct {
    bool assembles;
    atomic_int kernels, failures;
} Run;

/* The assembler takes a register that nothing has written. One that is new must be a result: in
 * an instruction's first operand, which may be a list. */
static bool writes_before_it_reads(const char *ptx) {
    enum { REGISTERS = 1 << 16 };
    bool is_seen[REGISTERS] = {false}, is_result = true, in_list = false;
    for (const char *at = ptx; *at; at++) {
        in_list = *at == '{' || (in_list && *at != '}' && *at != '\n');
        is_result = *at == '\n' || (is_result && (*at != ',' || in_list));
        if (at[0] != '%' || at[1] != 'r' || !isdigit((unsigned char)at[2]))
            continue;
        bool *seen = &is_seen[strtoul(at + 2, NULL, 10) % REGISTERS];
        if (!*seen && !is_result)
            return false;
        *seen = true;
    }
    return true;
}

static HeddleStatus check_kernel(Run *run, const GemmClass *kernel) {
    Compiled code;
    TRY(compile_gemm(kernel, &(CompileOptions){.verify = true}, &code));
    run->kernels++;
    /* The driver refuses a launch that passes other than the bytes that the kernel declares. */
    size_t argument_bytes = code.arguments.bytes;
    char signature[64];
    (void)snprintf(signature, sizeof signature, " arguments[%zu])", argument_bytes);
    if (!strstr(code.bytes, signature)) {
        free(code.bytes);
        return fail(HEDDLE_FINDING, "%s does not take %zu bytes", code.name, argument_bytes);
    }
    if (!writes_before_it_reads(code.bytes)) {
        free(code.bytes);
        return fail(HEDDLE_FINDING, "%s reads a register before it is written", code.name);
    }
    /* As the driver does: most kernels go through its linker. */
    const char *command = kernel->lends_registers ? ASSEMBLE("") : ASSEMBLE("--compile-only");
    FILE *assembler = run->assembles ? popen(command, "we") : NULL;
    bool written = assembler && fwrite(code.bytes, code.size, 1, assembler) == 1;
    free(code.bytes);
    bool accepted = assembler && pclose(assembler) == 0 && written;
    return accepted || !run->assembles ? HEDDLE_OK
                                       : fail(HEDDLE_FINDING, "ptxas objects to %s", code.name);
}

static HeddleStatus check_kernels_of(Run *run, const Request *request) {
    Problem problem;
    Plan plan;
    TRY(request_problem(request, &problem));
    TRY(plan_gemm(&problem, &(Machine){&target_sm90a, target_sm90a.cu_count}, &request->config,
                  &plan));
    for (uint32_t i = 0; i < plan.launch_count; i++)
        TRY(check_kernel(run, &plan.launches[i].kernel));
    return HEDDLE_OK;
}

static HeddleStatus check_draw(Run *run, uint64_t seed, Case *drawn) {
    TRY(draw_case(seed, 0, &(Machine){&target_sm90a, target_sm90a.cu_count}, drawn));
    return check_kernels_of(run, &drawn->request);
}

static void job(void *context, size_t seed) {
    Run *run = context;
    Case drawn = {0};
    if (check_draw(run, seed, &drawn) == HEDDLE_OK)
        return;
    run->failures++;
    (void)fprintf(stderr, "%s\n  heddle compile --arch sm_90a --verify-passes%s\n",
                  heddle_error_message(), drawn.line);
}

static void check_draws(bool assembles, int count) {
    Run run = {.assembles = assembles};
    parallel_for(count, job, &run);
    cr_expect_eq(run.failures, 0);
    cr_expect_gt(run.kernels, count);
}

Test(ptx, random_problems_compile_and_pass_the_verifier) {
    check_draws(false, 8 * DRAWS);
}

/* Finding the group is uniform work with operands that vary by lane, which the loop also uses. */
Test(ptx, hoisted_work_uses_nothing_from_inside_the_loop) {
    Run run = {0};
    cr_expect_eq(
        check_kernels_of(
            &run, request_of("-r f16_r -m 33 -n 6 -k 62 --groups 721 --gather 114 --stages 1")),
        HEDDLE_OK, "%s", heddle_error_message());
}

Test(ptx, ptxas_accepts_random_kernels) {
    if (system("command -v ptxas >/dev/null") != 0)
        cr_skip_test("ptxas is not on the PATH, so no PTX was assembled");
    check_draws(true, DRAWS);
}
