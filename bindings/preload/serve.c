/* Decides what becomes of a call. Whatever goes wrong, the real library has the last word, so a
 * program sees only that library's errors. */
#include "accounts.h"
#include "engine.h"
#include "gpus.h"
#include "real_library.h"
#include "slower.h"
#include "verify.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A launch takes far less, and a compilation far more. */
enum { LONG_CALL_NANOSECONDS = 200000 };

static _Thread_local bool forwarding;

bool is_forwarding(void) {
    return forwarding;
}

int forward(const Call *call, const void *c, void *d) {
    forwarding = true;
    int status = call->original(call->arguments, c, d);
    forwarding = false;
    return status;
}

static bool serves_slower;

static __attribute__((constructor)) void read_environment(void) {
    serves_slower = strcmp(getenv(SERVE_SLOWER_VARIABLE) ?: "", "1") == 0;
}

static Outcome refusal(HeddleStatus status) {
    return (Outcome){.reason = status == HEDDLE_UNSUPPORTED || status == HEDDLE_INVALID
                                   ? "Heddle refuses it"
                                   : "Heddle failed",
                     .detail = heddle.error_message()};
}

static uint64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000000000ULL) + now.tv_nsec;
}

static void note_compiling(Ledger *ledger, Gpu *gpu, uint64_t nanoseconds) {
    HeddleStatistics statistics = HEDDLE_STATISTICS_INIT;
    if (heddle.statistics(gpu->context, &statistics) != HEDDLE_OK)
        return;
    uint64_t known = gpu->kernels_compiled;
    while (known < statistics.kernels_compiled)
        if (atomic_compare_exchange_weak(&gpu->kernels_compiled, &known,
                                         statistics.kernels_compiled)) {
            ledger->kernels_compiled += statistics.kernels_compiled - known;
            ledger->compiling_nanoseconds += nanoseconds;
            return;
        }
}

static HeddleStatus launch(Gpu *gpu, const Call *call, const Outcome *served) {
    Ledger *ledger = ledger_open();
    if (!ledger)
        return heddle.gemm(gpu->context, &call->gemm, &call->operands, call->stream);
    LedgerEntry *entry = ledger->verify ? ledger_entry(ledger, call, served) : NULL;
    uint64_t start = nanoseconds_now();
    bool is_verified =
        entry && is_sampled(entry) && !driver_is_capturing(gpu->driver, call->stream);
    HeddleStatus status =
        is_verified ? launch_and_verify(gpu, call, &entry->comparison)
                    : heddle.gemm(gpu->context, &call->gemm, &call->operands, call->stream);
    uint64_t elapsed = nanoseconds_now() - start;
    if (status == HEDDLE_OK && elapsed > LONG_CALL_NANOSECONDS && !ledger->verify)
        note_compiling(ledger, gpu, elapsed);
    return status;
}

static Outcome try_to_serve(Call *call) {
    if (call->declined)
        return (Outcome){.reason = call->declined};
    const char *failure;
    Gpu *gpu = current_gpu(call->vendor, &failure);
    if (!gpu)
        return (Outcome){.reason = "Heddle cannot start", .detail = failure, .is_runnable = true};

    if (!call->operands.workspace)
        call->gemm.workspace_bytes = SPARE_WORKSPACE_BYTES;
    HeddleSelection selection = HEDDLE_SELECTION_INIT;
    HeddleStatus status = heddle.select(gpu->context, &call->gemm, &selection, NULL);
    if (status != HEDDLE_OK)
        return refusal(status);
    Outcome outcome = {.is_runnable = true, .is_tuned = selection.source != HEDDLE_FROM_MODEL};
    if (!outcome.is_tuned && !serves_slower)
        outcome.detail = why_slower(heddle.context_arch(gpu->context), &call->gemm);
    bool borrows = !outcome.detail && !call->operands.workspace && selection.workspace_bytes;
    if (borrows && !(call->operands.workspace = gpu_borrow_workspace(gpu, call->stream)))
        outcome.detail = "no workspace for a product that needs one";
    if (outcome.detail) {
        outcome.reason = "Heddle would be slower";
        return outcome;
    }

    status = launch(gpu, call, &outcome);
    if (borrows)
        gpu_return_workspace(gpu);
    return status == HEDDLE_OK ? outcome : refusal(status);
}

int serve(Call *call) {
    int programs_errno = errno;
    Outcome outcome = try_to_serve(call);
    ledger_count(call, &outcome);
    errno = programs_errno;
    return outcome.reason ? forward(call, call->c, call->d) : STATUS_SUCCESS;
}
