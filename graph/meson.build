sources += files('graph.c', 'target.c')
