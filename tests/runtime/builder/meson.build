suites += {'builder': files('kernels_test.c', 'misuse_test.c')}
slow_suites += {'random-kernels': files('draw.c', 'model.c', 'random_kernels_test.c')}
device_suites += {'programs': files('effects_test.c', 'loop_bodies_test.c', 'program.c'),
  'index-arithmetic': files('index_arithmetic_test.c')}
