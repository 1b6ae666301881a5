sources += files('apply.c', 'arrange.c', 'bind.c', 'dump.c', 'judge.c', 'main_loop.c', 'needs.c',
  'splice.c', 'version1.c')
