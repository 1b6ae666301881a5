foreach cases : ['graphs', 'schedules']
  test(cases + '-cases', find_program('shared_cases.py'), args: [heddle_cli, cases], suite: 'unit',
    env: test_env, workdir: meson.project_source_root())
endforeach
suites += {'workload': files('workload_test.c', '../runtime/selection/fixture.c')}
suites += {'options': files('options_test.c')}
test('estimate', find_program('estimate_test.py'), args: [heddle_cli, clang_kernels],
  suite: 'unit', env: test_env)
test('emulate', find_program('emulate_test.py'), args: [heddle_cli, clang_kernels], suite: 'unit',
  env: test_env)
test('selection-commands', find_program('selection_test.py'), args: heddle_cli, suite: 'slow',
  env: test_env, timeout: 300)
test('run-and-compile', find_program('run_test.py'), args: heddle_cli, suite: 'unit', env: test_env)
