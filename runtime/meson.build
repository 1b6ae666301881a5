sources += files('compile.c', 'plan.c')
