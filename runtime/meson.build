sources += files('compile.c', 'plan.c')
subdir('devices')
