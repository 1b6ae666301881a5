sources += files('arguments.c', 'combine.c', 'epilogue.c', 'experts.c', 'finish.c', 'group_table.c',
  'operand_table.c', 'operands.c',
  'overlap.c', 'partial_sums.c', 'pointers.c', 'problem.c', 'product.c', 'program.c', 'repack.c',
  'layer.c', 'sort.c', 'tensors.c', 'tile_scheduler.c')
subdir('plan')
