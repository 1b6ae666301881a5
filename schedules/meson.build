sources += files('fault.c', 'picture.c', 'paths.c', 'schedule.c', 'slot_order.c', 'syncs.c',
  'timeline.c', 'verdict.c',
  'tensilelite/check.c', 'tensilelite/loop.c', 'tensilelite/packs.c', 'tensilelite/reads.c')
subdir('amdgpu')
