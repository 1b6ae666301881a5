benchmarks += {'simplify': files('simplify.c', '../transforms/graph_shapes.c')}
