sources += files('compile.c', 'plan.c')
subdir('devices')
sources += files('epilogue.c', 'operands.c', 'problem.c')
subdir('selection')
