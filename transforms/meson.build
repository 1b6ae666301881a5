sources += files('implied_edges.c', 'reduce_body.c', 'redundant_body.c', 'redundant_nop.c',
  'redundant_sequence.c', 'simplify.c', 'transitive_reduction.c')
sources += files('carried_edges.c', 'lower_addresses.c', 'lower_multiplies.c', 'map_accesses.c',
  'mfma.c', 'modulo_schedule.c', 'order_memory.c', 'pipeline.c', 'prefetch.c', 'promote_sums.c',
  'rewrite.c', 'stage_copies.c', 'stage_lds.c', 'stage_reductions.c', 'stage_scales.c', 'storage.c',
  'swizzle.c', 'synchronise.c', 'tile.c', 'unroll.c', 'unroll_reductions.c')
sources += files('stage_blocks.c', 'stage_block_copies.c')
subdir('warpgroups')
