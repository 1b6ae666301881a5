suites += {'api': files('api_test.c', 'float_mode_test.c', 'refusals_test.c'), 'graph-api': files('graph_api_test.c')}
slow_suites += {'serving': files('serving_test.c')}
threaded += 'serving'
subdir('builder')
subdir('cache')
subdir('devices')
subdir('faults')
