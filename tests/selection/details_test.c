/* The words that tuning files keep with each result. */
#include "selection/details.h"
#include "tests/selection/fixture.h"

FIXTURE_SUITE(details);

typedef struct {
    Arena arena;
    Details details;
    const char *text;
} Writing;

static void write_text(void *context) {
    Writing *writing = context;
    writing->text = format("%s", details_text(&writing->arena, &writing->details, -1));
}

static const char *text_of(const Problem *problem) {
    Writing writing = {.details = details_of(problem)};
    cr_assert_eq(arena_run(&writing.arena, write_text, &writing), HEDDLE_OK);
    arena_free(&writing.arena);
    return writing.text;
}

Test(details, words_are_stable_and_give_the_problem_back) {
    static const char words[] =
        "lda=70 ldb=96 ldc=65 ldd=66 stride_a=0 stride_b=9000 stride_c=9001 stride_d=9002 "
        "alpha=0.1 beta=-1e+20 c_type=f32 d_type=bf16 scaleA=vector scaleB=scalar scaleC=scalar "
        "scaleD=scalar bias=f16 activation=clamp low=-0.5 high=inf alignment=2 "
        "flags=Deterministic+CEqualsD workspace=4096";
    Details details;
    cr_assert_eq(details_parse(words, &details), HEDDLE_OK, "%s", heddle_error_message());
    HeddleGemm gemm = gemm_of(64, 64, 64);
    gemm.batch = 2;
    details_apply(&details, &gemm);
    cr_expect(gemm.lda == 70 && gemm.stride_d == 9002 && gemm.type_c == HEDDLE_F32);
    Problem problem = problem_of(gemm);
    cr_expect_str_eq(text_of(&problem), words);
}

Test(details, an_epilogue_keeps_its_hash) {
    HeddleEpilogue epilogue = {0};
    heddle_epilogue_binary(&epilogue, HEDDLE_STEP_ADD, heddle_epilogue_result(&epilogue), 0);
    HeddleGemm gemm = gemm_of(64, 64, 64);
    gemm.epilogue = &epilogue;
    gemm.workspace_bytes = 0;
    Problem problem = problem_of(gemm);
    cr_expect_str_eq(text_of(&problem), "epilogue=1797606403 workspace=0");
}

Test(details, other_words_are_refused) {
    const char *const words[] = {"lda",      "lda=",     "lda=1.5",       "lda=1e30",  "ldz=1",
                                 "bias=f17", "beta=nan", "scaleC=vector", "flags=Fast"};
    Details details;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        cr_expect_eq(details_parse(format("beta=1 %s", words[i]), &details), HEDDLE_INVALID);
        expect_text(heddle_error_message(), words[i]);
    }
}
