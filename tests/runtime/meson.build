suites += {'graph-api': files('graph_api_test.c')}
subdir('selection')
subdir('gemm')
subdir('devices')
subdir('faults')
subdir('builder')
subdir('cache')
subdir('schedules')
suites += {'problem': files('problem_test.c', 'reference_test.c')}
subdir('emulator')
suites += {'api': files('api_test.c')}
slow_suites += {'serving': files('serving_test.c')}
threaded += 'serving'
