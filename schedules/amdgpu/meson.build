sources += files('apply.c', 'arrange.c', 'dump.c', 'judge.c', 'main_loop.c', 'needs.c', 'splice.c')
