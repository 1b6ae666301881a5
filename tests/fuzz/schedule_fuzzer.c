#include "heddle/tools.h"
#include "tests/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    HeddleScheduleReport *report;
    HeddleStatus status = heddle_schedule_check_text((const char *)data, size, &report);
    bool is_valid = accepted(status);
    require((report != NULL) == (is_valid || status == HEDDLE_FINDING), "a verdict has a report");
    if (report) {
        require(is_valid == (strcmp(report->verdict, "valid") == 0), "the status is the verdict");
        heddle_schedule_report_free(report);
    }
    return 0;
}
