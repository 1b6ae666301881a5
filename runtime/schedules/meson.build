sources += files('api.c', 'file.c', 'kernel.c', 'set.c')
