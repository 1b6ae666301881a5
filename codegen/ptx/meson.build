sources += files('asynchronous.c', 'expressions.c', 'kernel.c', 'memory.c', 'printer.c', 'values.c',
  'widening.c')
