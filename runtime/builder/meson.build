sources += files('builder.c', 'check_blocks.c', 'check_program.c', 'compile.c', 'numbers.c',
  'tensors.c', 'values.c')
