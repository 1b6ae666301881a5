sources += files('in_transit.c', 'narrow_producer.c', 'overlap_launches.c', 'specialise.c', 'stage_operands.c',
  'stage_stores.c', 'swizzled_buffers.c', 'tma_loads.c', 'wgmma.c')
