suites += {'yaml': files('yaml_test.c')}
