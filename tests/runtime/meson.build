suites += {'graph-api': files('graph_api_test.c')}
subdir('selection')
subdir('devices')
subdir('gemm')
