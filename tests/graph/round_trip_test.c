/* Every kernel of seeded GEMMs goes through text. HEDDLE_SEEDS gives another number of them. */
#include "tests/gemm/draw.h"
#include "tests/graph/lowered.h"
#include "tests/graph/round_trip.h"

static void try_seeds(const Target *target) {
    const char *given = getenv("HEDDLE_SEEDS");
    uint64_t count = given ? strtoull(given, NULL, 10) : 40, kernels = 0;
    for (uint64_t seed = 1; seed <= count; seed++) {
        Machine machine = {target, target->cu_count};
        Case drawn;
        HeddleGemm gemm;
        Problem problem;
        Plan plan;
        assert_ok(draw_case(seed, 0, &machine, &drawn));
        assert_ok(request_gemm(&drawn.request, &gemm));
        assert_ok(problem_from_gemm(&gemm, &problem));
        machine.cu_count = drawn.request.cu_count;
        assert_ok(plan_gemm(&problem, &machine, &drawn.request.config, &plan));
        for (int i = 0; i < (int)plan.launch_count; i++, kernels++) {
            Graph graph;
            lower_through(&graph, &plan.launches[i].kernel, "build");
            expect_round_trips(&graph, drawn.line);
            arena_free(&graph.arena);
        }
    }
    cr_expect_geq(kernels, count / 2);
}

Test(round_trip, gfx950) {
    try_seeds(&target_gfx950);
}

Test(round_trip, sm_90a) {
    try_seeds(&target_sm90a);
}
