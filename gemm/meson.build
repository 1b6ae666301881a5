sources += files('arguments.c', 'blocks.c', 'combine.c', 'epilogue.c', 'experts.c', 'finish.c',
  'group_table.c', 'layer.c', 'operand_table.c', 'operands.c', 'overlap.c', 'partial_sums.c',
  'pointers.c', 'problem.c', 'product.c', 'program.c', 'quantise.c', 'reductions.c', 'repack.c',
  'row_major.c', 'sort.c', 'tensors.c', 'tile_scheduler.c', 'training.c')
subdir('plan')
