differential = executable('differential', 'check.c', 'differential.c', 'draw.c',
  dependencies: cli_dep, build_by_default: false)

suites += {'problem': files('overlap_test.c', 'problem_test.c'),
  'arguments': files('arguments_test.c')}
device_suites += {
  'extremes': files('extremes_test.c'),
  'invariance': files('check.c', 'expect.c', 'invariance_test.c'),
  'quantised': files('check.c', 'expect.c', 'quantised_test.c'),
  'training': files('training_test.c'),
  'cuda': files('check.c', 'cuda_test.c', 'expect.c'),
  'experts': files('check.c', 'expect.c', 'experts_test.c', 'layer_test.c'),
  'grids': files('check.c', 'draw.c', 'expect.c', 'slices_test.c', 'tile_scheduler_test.c'),
}
slow_suites += {
  'gemm': files('check.c', 'draw.c', 'carried_edges_test.c', 'edges_test.c', 'expect.c', 'gfx950_plan_test.c', 'main_job_test.c',
    'planned_test.c', 'shapes_test.c'),
}

# The last two skip themselves without their GPU.
test('differential', differential, suite: 'slow', timeout: 600)
test('differential-on-hip', differential, args: ['--device', 'hip'], suite: 'slow', timeout: 600)
test('differential-on-cuda', differential, args: ['--device', 'cuda', '--count', '500', '--jobs', '4'],
  suite: 'slow', timeout: 600)
