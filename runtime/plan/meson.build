sources += files('arguments.c', 'cost.c', 'fit.c', 'launches.c', 'search.c', 'support.c')
