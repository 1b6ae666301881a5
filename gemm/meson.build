sources += files('arguments.c', 'epilogue.c', 'finish.c', 'operands.c', 'order.c', 'overlap.c',
  'pointers.c', 'problem.c', 'product.c', 'program.c', 'repack.c')
subdir('plan')
