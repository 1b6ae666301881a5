suites += {'yaml': files('yaml_test.c')}
slow_suites += {'numbers': files('numbers_test.c')}
