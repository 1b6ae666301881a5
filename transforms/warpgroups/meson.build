sources += files('feed_multiplies.c', 'in_transit.c', 'mma.c', 'narrow_producer.c',
  'overlap_launches.c', 'ping_pong.c', 'prefetch_to_l2.c', 'result_slots.c', 'send_to_leader.c',
  'share_scratch.c', 'specialise.c', 'stage_loads.c', 'stage_operands.c', 'stage_stores.c',
  'swizzled_buffers.c', 'tma_loads.c', 'wgmma.c')
