suites += {'schedule': files('paths_test.c', 'schedule_test.c', 'slot_order_test.c')}
schedule_helpers = files('draft.c', '../gemm/check.c', '../gemm/expect.c')
suites += {'custom-schedules': [schedule_helpers, files('custom_test.c')]}
slow_suites += {'schedule-edits': [schedule_helpers, files('edits_test.c')]}
