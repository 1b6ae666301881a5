sources += files('arena.c', 'numbers.c', 'status.c', 'text.c', 'types.c')
sources += files('llvm.c')
sources += files('file.c', 'parse.c', 'yaml.c', 'yaml_load.c')
libraries += dependency('yaml-0.1')
