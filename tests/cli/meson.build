foreach cases : ['graphs', 'schedules']
  test(cases + '-cases', find_program('shared_cases.py'), args: [heddle_cli, cases], suite: 'unit',
    env: test_env, workdir: meson.project_source_root())
endforeach
suites += {'workload': files('workload_test.c', '../selection/fixture.c')}
suites += {'rotation': files('rotation_test.c')}
suites += {'reference': files('reference_test.c', 'reference_limits_test.c')}
slow_suites += {'faults-caught': files('faults_caught_test.c', '../gemm/check.c',
  '../gemm/expect.c')}
suites += {'options': files('options_test.c')}
suites += {'progress': files('progress_test.c')}
test('estimate', find_program('estimate_test.py'), args: [heddle_cli, clang_kernels],
  suite: 'unit', env: test_env)
test('emulate', find_program('emulate_test.py'), args: [heddle_cli, clang_kernels], suite: 'unit',
  env: test_env)
test('run-and-compile', find_program('run_test.py'), args: heddle_cli, suite: 'unit', env: test_env)
test('selection-commands', find_program('selection_test.py'), suite: 'slow', timeout: 300,
  args: [heddle_cli, meson.project_build_root() / 'tests/runtime/devices/fake_hip/rocm7'],
  env: test_env, depends: test_needs)
test('schedule-commands', find_program('schedule_test.py'), args: heddle_cli, suite: 'unit',
  env: test_env)
test('selftest', find_program('selftest_test.py'), suite: 'slow', timeout: 300,
  args: [heddle_cli, meson.project_build_root() / 'tests/runtime/devices/fake_hip/rocm7'],
  env: test_env, depends: test_needs)
test('graph-command', find_program('graph_test.py'), args: heddle_cli, suite: 'unit', env: test_env)
test('cut-products', find_program('cut_products_test.py'), suite: 'slow', timeout: 300,
  args: [heddle_cli, meson.project_build_root() / 'tests/runtime/devices/fake_hip/rocm7',
    differential],
  env: test_env, depends: test_needs)
