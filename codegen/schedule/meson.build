sources += files('fault.c', 'picture.c', 'schedule.c', 'timeline.c', 'verdict.c',
  'tensilelite/check.c', 'tensilelite/loop.c', 'tensilelite/packs.c', 'tensilelite/reads.c')
