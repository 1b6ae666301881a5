suites += {'timing': files('fixture.c', 'grid_test.c', 'issue_test.c', 'steering_test.c',
  '../harness.c')}
