suites += {'selection': files('fixture.c', 'logic_test.c', 'override_test.c', 'details_test.c', 'search_test.c')}
slow_suites += {'real-logic': files('fixture.c', 'real_logic_test.c', '../gemm/check.c')}
threaded += 'selection'
