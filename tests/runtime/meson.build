suites += {'graph-api': files('graph_api_test.c')}
subdir('selection')
subdir('devices')
subdir('gemm')
subdir('cache')
suites += {'problem': files('problem_test.c', 'reference_test.c')}
subdir('emulator')
