suites += {'cache': files('disk_test.c', 'kernels_test.c', 'selections_test.c', 'warm_up_test.c')}
threaded += 'cache'
