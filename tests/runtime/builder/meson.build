if get_option('llvm')
  suites += {'builder': files('kernels_test.c', 'misuse_test.c')}
  slow_suites += {'random-kernels': files('draw.c', 'model.c', 'random_kernels_test.c')}
endif
