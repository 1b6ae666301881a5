sources += files('builder.c', 'compile.c', 'numbers.c', 'tensors.c', 'values.c')
