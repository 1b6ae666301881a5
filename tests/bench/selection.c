/* Usage: bench-selection ROUNDS. Selects for 1000 problems that many times; selection_cost.py
 * counts the instructions. */
#include "heddle/heddle.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROBLEMS = 1000 };

static HeddleGemm gemms[PROBLEMS];

static HeddleStatus select_all(HeddleContext *context) {
    HeddleSelection selection = HEDDLE_SELECTION_INIT;
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    HeddleStatus status = HEDDLE_OK;
    for (int i = 0; i < PROBLEMS && status == HEDDLE_OK; i++)
        status = heddle_select(context, &gemms[i], &selection, &config);
    return status;
}

int main(int argc, char **argv) {
    for (int i = 0; i < PROBLEMS; i++) {
        gemms[i] = (HeddleGemm)HEDDLE_GEMM_INIT;
        gemms[i].m = 1024 << i % 4, gemms[i].n = 1 + i * 7, gemms[i].k = 2048 << i % 3;
        gemms[i].type_a = i % 5 ? HEDDLE_BF16 : HEDDLE_F8, gemms[i].type_d = HEDDLE_BF16;
        gemms[i].trans_a = true, gemms[i].workspace_bytes = 1 << 27;
    }
    HeddleContext *context;
    HeddleStatus status = heddle_context_create("emu", NULL, &context);
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0 && status == HEDDLE_OK;
         round--)
        status = select_all(context);
    if (status != HEDDLE_OK)
        (void)fprintf(stderr, "%s\n", heddle_error_message());
    heddle_context_destroy(context);
    return status != HEDDLE_OK;
}
