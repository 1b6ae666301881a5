suites += {'simplify': files('graph_shapes.c', 'simplify_test.c')}
