/* What a call costs the host. */
#include "support/clock.h"
#include "tests/bench/cublaslt/duel.h"

#include <stdio.h>
#include <stdlib.h>

static HeddleStatus call_heddle(Duel *duel, void *gemm, const HeddleOperands *operands) {
    return heddle_gemm(duel->context, gemm, operands, duel->stream);
}

/* Of one call, in a batch that is too short to fill the stream's queue. */
static double host_microseconds(Duel *duel, const HeddleOperands *operands, Contender contender) {
    enum { CALLS = 100 };
    double start_ms = wall_ms();
    for (int i = 0; i < CALLS; i++)
        require(&duel->arena, contender.launch(duel, contender.prepared, operands));
    double each = 1e3 * (wall_ms() - start_ms) / CALLS;
    require(&duel->arena, heddle_synchronize(duel->context, duel->stream));
    return each;
}

void time_host(Duel *duel) {
    enum { BATCHES = 201 };
    HeddleGemm gemm = gemm_of(512, 512, 512, "TN", HEDDLE_BF16, HEDDLE_BF16);
    Contender choices[RIVAL_CHOICES];
    if (!rival_prepare(duel, &gemm, choices))
        arena_fail(&duel->arena, HEDDLE_UNSUPPORTED, "cuBLASLt has no kernel for 512x512x512");
    HeddleOperands operands = duel_operands(duel, &gemm, 0);
    Contender contenders[] = {{call_heddle, &gemm}, {rival_choose_and_launch, choices[0].prepared}};
    double times[2][BATCHES];
    for (int turn = 0; turn < 2 * BATCHES; turn++)
        times[turn % 2][turn / 2] = host_microseconds(duel, &operands, contenders[turn % 2]);
    sort_numbers(times[0], BATCHES);
    sort_numbers(times[1], BATCHES);
    printf("Host time of a cached call: %.2f µs; cuBLASLt's heuristic and matmul, %.2f µs.\n",
           times[0][BATCHES / 2], times[1][BATCHES / 2]);
}

/* The first also loads the driver's compiler. */
void time_first_calls(Duel *duel, const char *triton_script) {
    printf("First call of a new kernel, every cache off:\nHeddle");
    for (HeddleType type = HEDDLE_BF16; type >= HEDDLE_F16; type--) {
        HeddleGemm gemm = gemm_of(4096, 4096, 4096, "TN", type, HEDDLE_BF16);
        HeddleOperands operands = duel_operands(duel, &gemm, 0);
        double start_ms = wall_ms();
        require(&duel->arena, call_heddle(duel, &gemm, &operands));
        require(&duel->arena, heddle_synchronize(duel->context, duel->stream));
        printf(" %s %.0f ms", type == HEDDLE_BF16 ? "first" : "next", wall_ms() - start_ms);
    }
    printf("\n");
    (void)fflush(stdout);
    if (*triton_script && system(arena_printf(&duel->arena, "python3 '%s'", triton_script)))
        printf("Triton did not run.\n");
}
