suites += {'graph': files('coordinates_test.c', 'dump_test.c', 'expr_test.c', 'verify_test.c')}
