sources += files('disk.c', 'folder.c', 'kernels.c', 'selections.c', 'table.c')
