sources += files('compile.c', 'plan.c')
subdir('devices')
subdir('selection')
sources += files('graph_api.c')
sources += files('context.c', 'epilogue.c', 'launch.c', 'module.c', 'operands.c', 'problem.c',
  'select.c')
subdir('cache')
subdir('emulator')
sources += files('schedule_api.c')
