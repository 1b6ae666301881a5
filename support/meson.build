sources += files('arena.c', 'status.c', 'text.c', 'types.c')
sources += files('llvm.c')
