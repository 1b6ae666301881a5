suites += {'simplify': files('graph_shapes.c', 'simplify_test.c')}
suites += {'lowering': files('layouts_test.c', 'pipeline_test.c')}
suites += {'passes': files('passes_test.c')}
