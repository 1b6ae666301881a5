sources += files('fault.c', 'moves.c', 'paths.c', 'picture.c', 'schedule.c', 'slot_order.c',
  'syncs.c', 'timeline.c', 'verdict.c',
  'tensilelite/check.c', 'tensilelite/loop.c', 'tensilelite/packs.c', 'tensilelite/reads.c')
subdir('amdgpu')
