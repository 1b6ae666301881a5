suites += {'schedule': files('paths_test.c', 'schedule_test.c', 'slot_order_test.c')}
schedule_helpers = files('draft.c', '../gemm/check.c', '../gemm/expect.c')
suites += {'custom-schedules': [schedule_helpers, files('blame_test.c', 'custom_test.c')]}
slow_suites += {'schedule-edits': [schedule_helpers, files('edits_test.c')]}
test('schedule-manual', find_program('manual_test.py'), args: heddle_cli, suite: 'unit')
test('schedule-structure', executable('test-structure', schedule_helpers, 'structure_test.c',
    link_args: '-Wl,--wrap=time_step,--wrap=list_schedule', dependencies: test_libraries,
    build_by_default: false),
  suite: 'slow', env: test_env, timeout: 600, workdir: meson.project_source_root())
