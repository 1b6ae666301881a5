#include "tests/runtime/devices/load_fake_hip.h"
#include "tests/runtime/faults/small_gemm.h"

#include <string.h>

static void fail_each_call(int rocm_version, int32_t split_k) {
    FakeHip *hip = dlsym(load_fake_hip(rocm_version), "fake_hip");
    int failures = 0;
    for (long call = 1;; call++) {
        SmallGemm gemm = {.device = "hip", .options = HEDDLE_OPTIONS_INIT, .split_k = split_k};
        gemm.options.cache_folder = "";
        hip->failed_function = NULL;
        hip->failing_call = hip->calls + call;
        HeddleStatus status = small_gemm_run(&gemm);
        const char *failed = hip->failed_function, *message = heddle_error_message();
        hip->failing_call = 0;
        if (status != HEDDLE_OK) {
            cr_assert(failed && strstr(message, failed), "call %ld: %s", call, message);
            cr_assert_eq(small_gemm_run(&gemm), HEDDLE_OK, "after %s: %s", failed,
                         heddle_error_message());
            failures++;
        }
        small_gemm_close(&gemm);
        expect_nothing_left(hip);
        if (!failed)
            break;
    }
    cr_expect_geq(failures, 20);
}

Test(hip_faults, a_gemm_survives_the_failure_of_each_call) {
    fail_each_call(7, 1);
}

Test(hip_faults, a_prepared_split_gemm_survives_the_failure_of_each_call) {
    fail_each_call(6, 2);
}
