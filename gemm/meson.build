sources += files('arguments.c', 'epilogue.c', 'finish.c', 'operands.c', 'order.c', 'problem.c',
  'program.c', 'repack.c')
subdir('plan')
