sources += files('implied_edges.c', 'reduce_body.c', 'redundant_body.c', 'redundant_nop.c',
  'redundant_sequence.c', 'simplify.c', 'transitive_reduction.c')
sources += files('lower_addresses.c', 'lower_contraction.c', 'order_memory.c', 'pipeline.c',
  'prefetch.c', 'rewrite.c', 'split_tf32.c', 'stage_copies.c', 'stage_lds.c',
  'stage_scales.c', 'modulo_schedule.c', 'storage.c',
  'swizzle.c', 'synchronise.c', 'map_accesses.c', 'tile.c', 'unroll.c')
subdir('warpgroups')
