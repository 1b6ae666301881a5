sources += files('swizzled_buffers.c', 'narrow_producer.c', 'lower_products.c', 'overlap_launches.c', 'specialise.c',
  'stage_operands.c', 'stage_stores.c', 'tile_products.c')
