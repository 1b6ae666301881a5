differential = executable('differential', 'check.c', 'differential.c', 'draw.c',
  dependencies: cli_dep, build_by_default: false)

slow_suites += {
  'gemm': files('check.c', 'edges_test.c', 'expect.c', 'main_job_test.c', 'shapes_test.c'),
}
