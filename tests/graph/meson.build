suites += {'graph': files('coordinates_test.c', 'dump_test.c', 'expr_test.c', 'verify_test.c')}
suites += {'graph-text': files('fields_test.c', 'text_test.c')}
slow_suites += {'round-trip': files('../gemm/draw.c', 'round_trip_test.c')}
